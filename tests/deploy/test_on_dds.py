"""The doctor and calibration, on the real SDK against the simulated sport service."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from navmcp_edge.assembly import robots
from tests.support.isolation import isolated

SETTINGS = """profiles = ["go2"]
hardware.go2.subnet = "127.0.0.0/8"
storage.state_dir = "state"
models = {detector = "absent", summarizer = "absent"}
"""


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "navmcp.toml").write_text(SETTINGS)
    return tmp_path / "navmcp.toml"


@pytest.mark.slow
@isolated
def test_the_doctor_hears_a_robot_that_another_process_owns_and_sends_it_nothing(sport_service, settings):
    sport_service.reset(posture="lying", battery=63)
    with robots._lock():
        command = [Path(sys.executable).with_name("navmcp"), "doctor", "--json", "--config", settings]
        checks = {
            check["name"]: check
            for check in json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)["checks"]
        }
    statuses = [checks[name]["status"] for name in ("network", "dds", "posture", "camera")]
    assert (statuses, checks["battery"]["detail"]) == (["ok", "ok", "warning", "skipped"], "63%."), checks
    assert checks["calibration"]["status"] == "warning" and "navmcp calibrate" in checks["calibration"]["detail"]
    assert sport_service.calls() == []


@isolated
def test_calibration_moves_the_robot_only_on_a_persons_word(sport_service, settings):
    sport_service.reset()
    command = [Path(sys.executable).with_name("navmcp"), "calibrate", "--config", settings]
    done = subprocess.run(command, input="\n", capture_output=True, text=True)
    assert done.returncode != 0 and "remote in your hand" in done.stderr
    assert sport_service.calls() == []
