"""The installer's decisions, with stand-ins for the compilers, pip and the system."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomli

from navmcp_edge.core.settings import load_settings
from navmcp_edge.robot.sport import SDK_SOURCE
from tests.support.checkout import ROOT
from tests.support.jetson import Jetson


@pytest.fixture
def source(tmp_path):
    """A checkout with next to no code, which a test may change to make a new release."""
    for name in ("deploy", "firmware_config", "systemd"):
        shutil.copytree(ROOT / name, tmp_path / "my checkout" / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", "navmcp_edge", "tools"):
        (tmp_path / "my checkout" / name).touch()
    return tmp_path / "my checkout"


@pytest.fixture
def jetson(tmp_path):
    return Jetson(tmp_path)


def succeeds(done):
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_scripts_pass_shellcheck():
    scripts = [*ROOT.glob("deploy/*.sh"), "deploy/navmcp"]
    command = [Path(sys.executable).with_name("shellcheck"), "--external-sources", *scripts]
    succeeds(subprocess.run(command, cwd=ROOT, capture_output=True, text=True))


@pytest.mark.parametrize(
    ("board", "profile", "architecture"),
    [
        ({"memory_gb": 7.6}, "orin-nano-8gb", 87),
        ({"memory_gb": 15.6}, "orin-nx-16gb", 87),
        ({"memory_gb": 125, "soc": "tegra264", "l4t": 38}, "thor", 110),
    ],
)
def test_each_board_gets_its_own_profile_and_cuda_build(tmp_path, source, board, profile, architecture):
    jetson = Jetson(tmp_path, **board)
    succeeds(jetson.install(source=source))
    settings = load_settings(jetson.root / "etc/navmcp/navmcp.toml")
    assert (settings.profiles[0], settings.hardware.robot) == (profile, "go2")
    assert (jetson.root / settings.models.detector.relative_to("/")).parent.is_dir()
    assert jetson.called("pip wheel", "GGML_CUDA=on", f"CUDA_ARCHITECTURES={architecture} ", "--no-cache-dir")


def test_engines_are_built_at_install_and_a_failure_leaves_onnxruntime_gpu_to_serve(jetson, source):
    done = jetson.install(source=source, FAIL_AT="export engines")
    succeeds(done)
    assert jetson.called("setpriv", "export engines")
    assert "no TensorRT engine" in done.stdout
    assert load_settings(jetson.root / "etc/navmcp/navmcp.toml").models.engine == "tensorrt"


def test_it_ends_with_the_gpu_in_use_or_fails_unless_told_otherwise(jetson, source):
    done = jetson.install(source=source, FAIL_AT="gpu_use")
    assert done.returncode == 1 and "GPU is not in use" in done.stderr
    assert jetson.called("apt-get install", "python3-libnvinfer", "nvidia-l4t-dla-compiler")
    assert jetson.called("pip uninstall", "onnxruntime") and jetson.called("pip install", "onnxruntime_gpu-1.whl")
    assert not jetson.called("systemctl")
    succeeds(done := jetson.install("--allow-cpu", source=source, FAIL_AT="gpu_use"))
    assert "WARNING: the GPU is not in use" in done.stdout and jetson.called("systemctl enable")


def test_onnxruntime_gpu_that_cannot_be_fetched_may_be_given_later(jetson, source, tmp_path):
    succeeds(done := jetson.install(source=source, FAIL_AT="pip download"))
    assert "no onnxruntime-gpu" in done.stdout and not jetson.called("pip uninstall")
    (wheel := tmp_path / "onnxruntime_gpu-2.whl").write_text("ours")
    succeeds(jetson.install("--onnxruntime-gpu", wheel, source=source))
    assert jetson.called("pip install", wheel.name)


def test_a_classifier_that_cannot_be_fetched_only_warns(jetson, source):
    succeeds(done := jetson.install(source=source, FAIL_AT="export classifier"))
    assert "no classifier was made" in done.stdout
    assert jetson.called("systemctl enable")


def test_it_installs_the_pins_that_the_package_expects_and_starts_nothing(jetson, source):
    succeeds(jetson.install("--index-url", "http://127.0.0.1/simple", source=source))
    needs = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert jetson.called("pip wheel", next(need for need in needs if need.startswith("llama-cpp-python==")))
    assert jetson.called("git", "fetch", SDK_SOURCE.removeprefix("git+").replace("@", " "))
    assert jetson.called("pip install", "--no-deps", "/sdk-")
    fetching = [call for call in jetson.called(" -m pip ") if "uninstall" not in call]
    assert fetching == jetson.called(" -m pip ", "--index-url http://127.0.0.1/simple")
    assert jetson.called("usermod") == ["usermod --append --groups video navmcp"]
    assert jetson.called("setpriv --reuid=navmcp", "export summarizer")
    assert jetson.called("setpriv --reuid=navmcp", "export classifier")
    assert [call.split()[1] for call in jetson.called("systemctl")] == ["daemon-reload", "enable", "try-restart"]


@pytest.mark.parametrize(
    ("board", "command", "options", "message"),
    [
        ({"l4t": 35}, None, [], "JetPack 5"),
        ({"revision": "3.0"}, None, [], "JetPack 6.1"),
        ({}, None, ["--onnxruntime-gpu", "absent.whl"], "no wheel"),
        ({"soc": "tegra194"}, None, [], "neither an Orin nor a Thor"),
        ({}, ("uname", "echo x86_64"), [], "not a Jetson"),
        ({}, ("id", "echo 1000"), [], "sudo"),
        ({}, ("python3", "echo 3.8"), [], "Python 3.8"),
        ({}, ("date", "echo 1970"), [], "clock is not set"),
        ({}, None, ["--realsense", "usb"], "wheel or rsusb"),
        ({}, None, ["--python"], "needs a value"),
        ({}, None, ["--force"], "Unknown option"),
        ({}, None, ["--from", "nowhere"], "not a finished bundle"),
    ],
)
def test_it_explains_a_refusal_and_changes_nothing(tmp_path, board, command, options, message):
    jetson = Jetson(tmp_path, **board)
    if command:
        jetson.stand_in(*command)
    before = sorted(jetson.root.rglob("*"))
    done = jetson.install(*options)
    assert done.returncode == 1
    assert message in done.stderr
    assert sorted(jetson.root.rglob("*")) == before
    assert {call.split()[0] for call in jetson.calls} <= {"uname", "id", "date", "python3"}


def test_a_second_run_builds_nothing_restarts_nothing_and_keeps_the_labs_settings(jetson, source):
    succeeds(jetson.install(source=source))
    settings = jetson.write("etc/navmcp/navmcp.toml", "# Ours.\n")
    succeeds(jetson.install(source=source))
    assert settings.read_text() == "# Ours.\n"
    for work in ("apt-get", "cmake -S", " -m pip ", "useradd", "restart"):
        assert not jetson.called(work)


@pytest.mark.parametrize(
    ("killed_at", "kept"),
    [
        ("apt-get install", None),
        ("cmake --build", "apt-get"),
        ("llama-cpp-python==", "cmake -S"),
        ("import cv2", "pip wheel"),
        ("systemctl enable", " -m pip "),
    ],
)
def test_after_being_killed_it_redoes_the_broken_step_and_none_before(jetson, source, killed_at, kept):
    assert jetson.install(source=source, KILL_AT=killed_at).returncode != 0
    succeeds(jetson.install(source=source))
    assert jetson.called(killed_at)
    assert not (kept and jetson.called(kept))
    assert (jetson.home / "venv/bin/navmcp").exists()
    assert jetson.called("try-restart")


@pytest.mark.parametrize("failing", ["pip install", "import cv2", "navmcp ask", "export summarizer"])
def test_an_upgrade_leaves_the_old_release_in_place_until_the_new_one_is_whole(jetson, source, failing):
    succeeds(jetson.install(source=source))
    old = (jetson.home / "venv").resolve()
    (source / "navmcp_edge").write_text("newer")
    done = jetson.install(source=source, FAIL_AT=failing)
    assert done.returncode == 1
    assert "run this again" in done.stderr
    assert (jetson.home / "venv").resolve(strict=True) == old
    assert not jetson.called("systemctl")

    succeeds(jetson.install(source=source))
    assert list((jetson.home / "releases").iterdir()) == [(jetson.home / "venv").resolve()] != [old]
    assert jetson.called("try-restart")
    assert not jetson.called("pip wheel")


def test_the_rsusb_build_replaces_the_wheel_until_someone_says_otherwise(jetson, source):
    succeeds(jetson.install("--realsense", "rsusb", source=source))
    assert jetson.called("cmake", "-DFORCE_RSUSB_BACKEND=ON")
    (source / "navmcp_edge").write_text("newer")
    succeeds(jetson.install(source=source))
    assert list(jetson.home.glob("venv/lib/*/site-packages/pyrealsense2.so"))
    assert not jetson.called("pip install", " pyrealsense2")
    succeeds(jetson.install("--realsense", "wheel", source=source))
    assert jetson.called("pip install", " pyrealsense2")


def test_only_one_install_runs_at_a_time(jetson, source):
    with jetson.write("opt/navmcp/install.lock", "").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "Another install" in jetson.install(source=source).stderr


def test_the_robots_command_names_its_settings_and_never_runs_as_root(jetson, tmp_path):
    jetson.stand_in("setpriv", 'echo "$NAVMCP_CONFIG $XDG_CACHE_HOME $TOKEN $*"')
    jetson.write("etc/navmcp/environment", "TOKEN='a b'\n")
    script = (ROOT / "deploy/navmcp").read_text().replace("/etc/navmcp", f"{jetson.root}/etc/navmcp")
    said = subprocess.check_output(["sh", "-c", script, "navmcp", "doctor"], env=jetson.environment, text=True)
    assert said.startswith(f"{jetson.root}/etc/navmcp/navmcp.toml /var/cache/navmcp a b --reuid=navmcp ")
    assert said.endswith("/opt/navmcp/venv/bin/navmcp doctor\n")
