import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from navmcp_edge.assembly import assemble
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.settings import load_settings
from navmcp_edge.core.settings.calibration import calibrated, calibration_file
from navmcp_edge.interfaces.cli.main import app
from navmcp_edge.sim.scene import Scene
from navmcp_edge.sim.shell import empty_room
from navmcp_edge.sim.traits import field_traits
from tests.support.bodies import STATED, errors, measure, misses
from tests.support.scenes import block
from tests.support.standins import standin_models


@pytest.mark.slow
def test_it_recovers_a_seeded_body():
    assert misses(errors(3)) == {}


@pytest.mark.slow
def test_the_command_writes_a_profile_that_only_that_body_then_uses(tmp_path):
    (file := tmp_path / "navmcp.toml").write_text(
        'storage.state_dir = "state"\nsim.mount_error_deg = 2\nrobot.camera.depth_size = [106, 60]\n'
    )
    done = CliRunner().invoke(app, ["calibrate", "--json", "--config", str(file)])
    measured, settings = json.loads(done.stdout)["measured"], load_settings(file)
    with assemble(settings, standin_models) as built:
        robot = built.parts.robot.profile
    assert robot.calibrated and robot.camera.depth_size == (106, 60)
    assert robot.camera.tilt_down_deg == pytest.approx(2, abs=0.3)
    assert robot.least_speed_mps > measured["least_speed_mps"] >= field_traits(0).least_speed_mps
    assert robot.command_hold_s >= settings.robot.command_hold_s
    for other in ({"sim.seed": 1}, {"sim.body": "ideal"}, {"hardware.robot": "go2"}):
        assert not calibrated(load_settings(file, other)).robot.calibrated


@pytest.mark.parametrize(("text", "named"), [("[robot]\nspeed_gain = 9", "robot.speed_gain"), ("[robot", "TOML")])
def test_a_spoilt_profile_is_named(tmp_path, text, named):
    settings = load_settings(None, {"storage.state_dir": tmp_path})
    calibration_file(settings).parent.mkdir()
    calibration_file(settings).write_text(text)
    with pytest.raises(BadInput, match=named):
        calibrated(settings)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ({"start": Pose(1.0)}, "wall is 2.0 m away"),
        ({"scene": Scene([*empty_room().parts, block(2, 0.3, (0.4, 0.6, 1.5))])}, "No flat wall"),
        ({"scene": Scene([*empty_room().parts, block(1.7, 0, (0.2, 0.4, 0.12))])}, r"given up \(obstacle\)"),
        ({"true": STATED.model_copy(update={"command_hold_s": 60})}, "Upgrade its firmware"),
    ],
    ids=["too near", "no wall", "a box on the floor", "a hold that never ends"],
)
def test_it_gives_up_and_says_why(setup, message):
    with pytest.raises(NavmcpError, match=message):
        measure(**setup)


@pytest.mark.slow
def test_a_body_that_cannot_tilt_is_measured_as_that():
    assert measure(traits=replace(field_traits(0), tilt_sign=0)).tilt_sign == 0
