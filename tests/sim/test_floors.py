"""The body rides uneven floors, and a collision says what was touched."""

import math

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose, Twist
from navmcp_edge.sim.scene import Scene, box
from tests.support.scenes import GREY, Rig, block, platform, profiled

AHEAD = Twist(0.5)


def slope(degrees):
    """Level until x = 2, and again from x = 4."""
    rise_m = 2 * math.tan(math.radians(degrees))
    return profiled((0, 0), (2, 0), (4, rise_m), (8, rise_m))


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(profiled((0, 0), (2, 0), (2.02, 0.03), (2.04, 0), (8, 0)), id="steep ridge"),
        pytest.param(profiled((0, 0), (2, 0), (2.03, -0.05), (2.3, -0.05), (2.33, 0), (8, 0)), id="dip"),
        pytest.param(platform(8, extras=[block(2, 2, (0.12, 4, 0.055))]), id="sill"),
        pytest.param(platform(8, extras=[block(3, 2.6, (2, 1.2, 0.05))]), id="rug under one side"),
        pytest.param(platform(8, extras=[block(5, 2, (6, 4, 0.05)), block(6, 2, (5, 4, 0.1))]), id="two low steps"),
        pytest.param(platform(2, extras=[box((2.09, 0, -0.1), (8, 4, 0), GREY)]), id="tear"),
        pytest.param(slope(6), id="up"),
        pytest.param(slope(-6), id="down"),
    ],
)
@pytest.mark.parametrize("yaw", [0, 0.3])
def test_it_crosses_what_is_within_a_step_or_a_gentle_slope(scene, yaw):
    rig = Rig(scene, Pose(1, 2, yaw))
    rig.drive(AHEAD, 8)
    assert rig.sim.contacts == [] and rig.sim.true_pose.x > 4.6


@pytest.mark.parametrize(
    ("scene", "kind", "x", "height_m"),
    [
        pytest.param(platform(8, extras=[block(3, 2, (1, 4, 0.08))]), "obstacle", 2.5, [0.06, 0.08], id="kerb"),
        pytest.param(platform(8, extras=[block(3, 2, (1, 4, 1), z=0.3)]), "obstacle", 2.5, [0.3, 0.45], id="shelf"),
        pytest.param(profiled((0, 0), (2, 0), (2.1, 0.1), (8, 0.1)), "obstacle", 2.07, [0.06, 0.07], id="rounded kerb"),
        pytest.param(profiled((0, 0), (2, 0), (2, -0.08), (8, -0.08)), "fall", 2, None, id="step down"),
        pytest.param(platform(2, extras=[box((2.25, 0, -0.1), (8, 4, 0), GREY)]), "fall", 2.12, None, id="trench"),
    ],
)
def test_what_is_over_a_step_stops_it_and_is_named_and_it_can_back_away(scene, kind, x, height_m):
    rig = Rig(scene, Pose(1, 2, 0))
    rig.drive(AHEAD, 4)
    rig.drive(Twist(-0.2), 3)
    [contact] = [each.as_json() for each in rig.sim.contacts]
    assert (contact["kind"], contact["height_m"]) == (kind, height_m and pytest.approx(height_m, abs=0.011))
    assert (contact["x"], contact["y"]) == (pytest.approx(x, abs=0.12), pytest.approx(2, abs=0.17))
    assert 1 < contact["t"] < 3 and rig.sim.true_pose.x < x - 0.7


@pytest.mark.parametrize(("degrees", "kind"), [(25, "obstacle"), (-25, "fall")])
def test_a_steep_bank_is_not_walked(degrees, kind):
    rig = Rig(slope(degrees), Pose(1, 2, 0))
    rig.drive(AHEAD, 6)
    assert [each.kind for each in rig.sim.contacts] == [kind] and rig.sim.true_pose.x < 2.3


def test_obstacles_are_measured_from_the_floor_that_it_has_climbed_to():
    top_m = 2 * math.tan(math.radians(6))
    things = [block(5, 2, (0.5, 4, 0.1), z=top_m + 0.5), block(6, 2, (0.5, 4, 0.1), z=top_m + 0.35)]
    rig = Rig(Scene([*slope(6).parts, *things]), Pose(1, 2, 0))
    rig.drive(AHEAD, 11)
    [contact] = rig.sim.contacts
    assert (contact.at[0], *contact.height_m) == pytest.approx((5.75, 0.35, 0.45), abs=0.01)


@pytest.mark.parametrize(("yaw", "roll_deg", "pitch_deg"), [(0, 0, -6), (math.pi, 0, 6), (math.pi / 2, -6, 0)])
def test_the_imu_and_the_camera_lean_with_a_slope(yaw, roll_deg, pitch_deg):
    rig = Rig(slope(6), Pose(3, 2, yaw), drift=0)
    state = rig.wait(0.5)
    assert np.degrees([state.roll_rad, state.pitch_rad]) == pytest.approx((roll_deg, pitch_deg), abs=0.5)
    ahead, left, up = rig.camera.depth().points()[-5:].reshape(-1, 3).T
    uphill_m = ahead * math.cos(yaw) - left * math.sin(yaw)
    on_slope = np.isfinite(up)
    assert np.median((up - uphill_m.clip(-1, 1) * math.tan(math.radians(6)))[on_slope]) == pytest.approx(0, abs=0.01)


def test_the_camera_rises_with_the_floor():
    rig = Rig(slope(6), Pose(1, 2, 0))
    rig.drive(AHEAD, 8)
    rig.body.stop()
    rig.wait(2)
    assert np.nanmedian(rig.camera.depth().points()[-20:, :, 2]) == pytest.approx(0, abs=0.01)
