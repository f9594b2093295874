"""The doctor on a Jetson made of files. The robot's and the camera's probes are replaced, so no DDS starts."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from navmcp_export import export_classifier, export_detector

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import STILL, Pose
from navmcp_edge.core.perception import Reply
from navmcp_edge.core.profile import CameraProfile, RobotProfile
from navmcp_edge.core.sensing import DepthFrame, Intrinsics, RobotState
from navmcp_edge.core.settings.planner import PlannerSettings
from navmcp_edge.interfaces.doctor import body, computer, inference
from navmcp_edge.interfaces.doctor.examination import examine
from navmcp_edge.interfaces.doctor.findings import Finding, apart, attempt
from navmcp_edge.models import summarizer
from navmcp_edge.robot.realsense import NOT_FOUND
from tests.support.checkpoints import tiny_owlvit, tiny_siglip
from tests.support.jetson import Jetson

STANDING = RobotState(0.0, Pose(), STILL, "test", battery_percent=80.0)
SETTINGS = """profiles = ["orin-nx-16gb", "go2", "d435i-nose"]
hardware.go2.subnet = "127.0.0.0/8"
storage.state_dir = "state"
robot.calibrated = true
models = {{detector = "{}", classifier = "{}", summarizer = "absent", threads = 1, engine = "cpu"}}
"""
UNIT = "printf 'LoadState={}\\nUnitFileState={}\\nActiveState={}\\nExecMainStatus={}\\n'"


def floor(pitch_rad=0.0, roll_rad=0.0, **mount):
    """What a camera so mounted sees of an endless floor."""
    to_body = RobotProfile(camera=CameraProfile(**mount)).camera_to_body(roll_rad, pitch_rad)
    lens = Intrinsics.from_fov((106, 60), (87, 58))
    x, y = np.meshgrid((np.arange(106) - lens.cx) / lens.fx, (np.arange(60) - lens.cy) / lens.fy)
    drop = -(to_body[2, 0] * x + to_body[2, 1] * y + to_body[2, 2])
    return DepthFrame(0.0, Pose(), np.where(drop > 0.05, to_body[2, 3] / np.maximum(drop, 0.05), 0), lens, np.eye(4))


def reader(redness):
    """In place of `load_summarizer`. `redness` weighs the middle pixel."""

    def read(picture, _):
        red = redness(picture[180, 320])
        return [Reply("", (red, 1 - red))]

    return lambda *_, **__: SimpleNamespace(read=read)


def refuse(message):
    def probe(*_):
        raise NavmcpError(message)

    return probe


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    export_detector(str(tiny_owlvit(folder / "source")), folder / "detector")
    export_classifier(str(tiny_siglip(folder / "siglip")), folder / "classifier")
    return folder / "detector"


@pytest.fixture
def jetson(tmp_path, monkeypatch, detector):
    """One in good health, whose `examine` gives the findings by name."""
    commands = {"nvpmodel": "echo 'NV Power Mode: 25W'", "systemctl": UNIT.format("loaded", "enabled", "inactive", 0)}
    jetson = Jetson(tmp_path, commands=commands)
    jetson.write("etc/nvpmodel.conf", "< POWER_MODEL ID=2 NAME=15W >\n< POWER_MODEL ID=3 NAME=25W >\n")
    jetson.write("proc/net/unix", "")
    for name, text in {"idVendor": "8086", "product": "Intel(R) RealSense(TM) 435i", "speed": "5000"}.items():
        jetson.write(f"sys/bus/usb/devices/2-1/{name}", text)
    file = jetson.write("navmcp.toml", SETTINGS.format(detector, detector.with_name("classifier")))
    for name, value in jetson.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(inference, "gpu", lambda: Finding("ok", ""))
    monkeypatch.setattr(inference, "_offloads", lambda: True)
    monkeypatch.setattr(summarizer, "load_summarizer", reader(lambda rgb: rgb[0] / 255))
    monkeypatch.setattr(body, "sdk", lambda: Finding("ok", ""))
    monkeypatch.setattr(body, "hear", lambda _: STANDING)
    monkeypatch.setattr(body, "see", lambda _: floor())
    monkeypatch.setattr(computer, "AMPLE_FREE_GB", 0)
    jetson.examine = lambda: dict(examine(computer.Computer(jetson.root), file, {}))
    return jetson


def amiss(findings):
    """All that is not ok, bar the simulator and a model planner, which this robot does not use."""
    unused = ("simulator", "planner")
    return {name: found.status for name, found in findings.items() if found.status != "ok" and name not in unused}


def test_a_healthy_robot_passes_and_nothing_is_left_behind(jetson):
    findings = jetson.examine()
    assert amiss(findings) == {}
    assert "onnxruntime-cpu" in findings["detector"].detail
    assert not (jetson.root / "state").exists()


def test_a_step_down_from_tensorrt_is_a_warning_with_its_reason(jetson):
    file = jetson.root / "navmcp.toml"
    file.write_text(file.read_text().replace('engine = "cpu"', 'engine = "tensorrt"'))
    found = jetson.examine()["detector"]
    assert (found.status, "tensorrt" in found.detail.lower()) == ("warning", True)


def test_a_missing_classifier_is_a_warning_unless_the_settings_name_it(jetson, detector, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(jetson.root / "cache"))
    jetson.write("navmcp.toml", SETTINGS.replace('classifier = "{}", ', "").format(detector))
    assert amiss(findings := jetson.examine()) == {"classifier": "warning"}
    assert "navmcp export classifier" in findings["classifier"].detail
    jetson.write("navmcp.toml", SETTINGS.format(detector, "absent"))
    assert amiss(jetson.examine()) == {"classifier": "failed", "model_memory": "skipped"}


def test_many_faults_at_once_are_each_found_with_their_remedy(jetson, monkeypatch):
    jetson.write("etc/nv_tegra_release", "# R35 (release), REVISION: 3.1, GCID: 1")
    jetson.write("proc/device-tree/compatible", "nvidia,tegra264\0")
    jetson.write("proc/meminfo", "MemTotal: 7600000 kB\nMemAvailable: 5000000 kB")
    jetson.write("state", "A file in the folder's way.")
    jetson.write("sys/bus/usb/devices/2-1/speed", "480")
    jetson.stand_in("nvpmodel", "echo 'NV Power Mode: 15W'")
    jetson.stand_in("systemctl", UNIT.format("loaded", "enabled", "failed", 2))
    monkeypatch.setattr(inference, "gpu", lambda: os.kill(os.getpid(), signal.SIGKILL))
    monkeypatch.setattr(inference, "_offloads", lambda: False)
    monkeypatch.setattr(summarizer, "load_summarizer", reader(lambda rgb: 0.5))
    monkeypatch.setattr(body, "hear", lambda _: replace(STANDING, events=frozenset({"overheating", "battery_low"})))
    monkeypatch.setattr(body, "see", refuse(NOT_FOUND))
    findings = jetson.examine()
    expected = {
        "board": ("failed", "own profile"),
        "jetpack": ("failed", "Reflash"),
        "power_mode": ("warning", "nvpmodel -m 3"),
        "gpu": ("failed", "crashed (exit status -9)"),
        "gpu_offload": ("warning", "without CUDA"),
        "memory": ("failed", "own profile"),
        "state_folder": ("failed", "storage.state_dir"),
        "summarizer": ("failed", "self-test"),
        "model_memory": ("skipped", "must run first"),
        "posture": ("failed", "cool"),
        "battery": ("failed", "Charge"),
        "usb": ("warning", "USB 3"),
        "camera": ("failed", "--realsense rsusb"),
        "mount": ("skipped", "frame first"),
        "service": ("failed", "refused its settings"),
    }
    assert amiss(findings) == {name: status for name, (status, _) in expected.items()}
    assert [name for name, (_, words) in expected.items() if words not in findings[name].detail] == []


def test_a_silent_robot_does_not_keep_the_camera_from_being_checked(jetson, monkeypatch):
    monkeypatch.setattr(body, "hear", refuse("No answer."))
    monkeypatch.setattr(body, "see", lambda _: floor(height_m=0.2))
    assert amiss(jetson.examine()) == {"dds": "failed", "posture": "skipped", "battery": "skipped", "mount": "warning"}


def test_beside_the_service_it_leaves_the_camera_and_the_memory_alone(jetson, monkeypatch):
    jetson.write("proc/net/unix", "0000: 00000002 00000000 00000000 0001 01 5 @navmcp-edge/robot\n")
    jetson.write("proc/meminfo", "MemTotal: 15600000 kB\nMemAvailable: 1000000 kB")
    monkeypatch.setattr(body, "see", refuse("The camera was opened."))
    findings = jetson.examine()
    assert amiss(findings) == {
        "summarizer": "failed",
        "model_memory": "skipped",
        "camera": "skipped",
        "mount": "skipped",
    }
    assert "holds the robot" in findings["owner"].detail
    assert "was not run" in findings["detector"].detail


def test_bad_settings_leave_the_computer_checked_and_the_rest_named(jetson):
    names = set(jetson.examine())
    jetson.write("navmcp.toml", "robot.max_sped_mps = 1")
    findings = jetson.examine()
    assert set(findings) == names
    assert [findings[name].status for name in ("settings", "jetpack", "dds")] == ["failed", "ok", "skipped"]


@pytest.mark.parametrize(
    ("frame", "state", "status", "words"),
    [
        (floor(height_m=0.46), STANDING, "failed", "height_m = 0.460"),
        (floor(tilt_down_deg=4), STANDING, "failed", "tilt_down_deg = 4.0"),
        (floor(roll_rad=0.07), STANDING, "failed", "Level its bracket"),
        (floor(0.08, -0.05), replace(STANDING, pitch_rad=0.08, roll_rad=-0.05), "ok", "height_m = 0.42"),
        (floor(height_m=0.2), replace(STANDING, events=frozenset({"not_standing"})), "skipped", "not standing"),
        (floor(tilt_down_deg=-40), STANDING, "failed", "Too little floor"),
    ],
)
def test_the_mount_is_measured_apart_from_the_bodys_lean(frame, state, status, words):
    finding = body.mount(frame, state, CameraProfile())
    assert (finding.status, words in finding.detail) == (status, True), finding


def test_a_covered_camera_fails():
    assert body.camera(floor(tilt_down_deg=-40)).status == "failed"


def test_an_unset_clock_fails_only_where_a_certificate_needs_it():
    secure = PlannerSettings(url="https://127.0.0.1/v1", model="any")
    assert computer.clock(datetime(1970, 1, 1), PlannerSettings()).status == "warning"
    assert computer.clock(datetime(1970, 1, 1), secure).status == "failed"
    assert computer.clock(datetime(2026, 1, 1), secure).status == "ok"


def test_a_full_disk_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    assert computer.state_folder(tmp_path).status == "failed"


def test_a_check_that_hangs_or_raises_is_only_a_failure():
    assert apart(lambda: time.sleep(60), 0.05, "Replug.") == Finding("failed", "No result within 0.05 s. Replug.")
    assert "ZeroDivisionError" in attempt(lambda: 1 / 0).detail


def test_a_missing_cuda_driver_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr(inference, "CUDA_DRIVER", str(tmp_path / "libcuda.so.1"))
    assert "nvidia-jetpack" in inference.gpu().detail


def test_on_a_laptop_the_command_checks_the_simulator_and_fails_for_a_missing_model(tmp_path, detector, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "navmcp.toml").write_text(f'models = {{detector = "{detector}", summarizer = "absent"}}')
    options = ["--json", "--config", tmp_path / "navmcp.toml", "--state-dir", tmp_path]
    done = subprocess.run([Path(sys.executable).with_name("navmcp"), "doctor", *options], capture_output=True)
    report = json.loads(done.stdout)
    checks = {check["name"]: check for check in report["checks"]}
    assert (done.returncode, report["ok"]) == (1, False)
    assert [name for name, check in checks.items() if check["status"] == "failed"] == ["summarizer"]
    assert "navmcp export summarizer" in checks["summarizer"]["detail"]
    assert [checks[name]["status"] for name in ("simulator", "detector", "dds")] == ["ok", "ok", "skipped"]
