"""Moves on the real guard, map and simulated body: the robot gets through, and touches nothing."""

import math
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose, wrap
from navmcp_edge.navigation.motion.steps import THERE_RAD
from tests.support.driving import Rig, cluttered
from tests.support.scenes import block, room, rooms


def walk(rig, x, y, **how):
    """To a point in the scene."""
    outcome = rig.play(rig.mover.walk_to(rig.situation(), rig.in_odometry(Pose(x, y)).xy, **how))
    assert rig.sim.collisions == 0
    if outcome.result == "arrived":
        assert rig.sim.true_pose.distance_to((x, y)) < how.get("within_m", 0.2) + 0.2
    return outcome.result


def turn(rig, yaw):
    outcome = rig.play(rig.mover.turn_to(rig.situation(), rig.in_odometry(Pose(yaw=yaw)).yaw))
    assert rig.sim.collisions == 0
    if outcome.result == "arrived":
        assert abs(wrap(rig.sim.true_pose.yaw - yaw)) < THERE_RAD + 0.06  # Odometry may over-count half a turn by that.
    return outcome.result


def dead_end(depth_m, width_m=0.8):
    """An alley along y = 2, from x = 3 to the far wall."""
    side = (depth_m, 2 - width_m / 2, 1.0)
    return room(3 + depth_m, extras=[block(3 + depth_m / 2, y, side) for y in (side[1] / 2, 4 - side[1] / 2)])


@pytest.mark.parametrize("yaw", [0, 0.9, math.pi])
def test_the_first_move_from_55_cm_off_furniture(yaw):
    with Rig(room(extras=[block(3.85, 2, (0.6, 2, 0.8))]), Pose(3, 2, yaw)) as rig:
        assert turn(rig, math.pi) == "arrived"
        assert walk(rig, 1.5, 2) == "arrived"


def test_through_an_80_cm_doorway_at_an_angle_and_back():
    with Rig(rooms(door_m=0.8), Pose(2.4, 1, 0.5)) as rig:
        assert walk(rig, 5.5, 2.3) == "arrived"
        assert walk(rig, 2.4, 3) == "arrived"


@pytest.mark.parametrize("seed", [2, 4])
def test_through_a_70_cm_doorway_and_back_on_a_slow_body_and_a_quick_one(seed):
    with Rig(rooms(door_m=0.7), Pose(2.4, 1, 0.5), seed=seed) as rig:
        assert walk(rig, 5.5, 2.3) == "arrived"
        assert walk(rig, 2.4, 3) == "arrived"


def test_into_an_80_cm_doorway_and_back_out():
    with Rig(rooms(door_m=0.8), Pose(2.2, 2, 0)) as rig:
        assert walk(rig, 4.1, 2) == "arrived"
        assert walk(rig, 2.2, 2) == "arrived"


@pytest.mark.slow
@pytest.mark.parametrize(("depth_m", "width_m"), [(1.5, 0.8), (4.5, 0.7)])
def test_into_and_back_out_of_a_dead_end_too_narrow_to_turn_in(depth_m, width_m):
    with Rig(dead_end(depth_m, width_m), Pose(1.5, 2, 0)) as rig:
        assert walk(rig, 2.5 + depth_m, 2) == "arrived"
        assert walk(rig, 1.5, 2) == "arrived"


def test_a_turn_that_does_not_fit_is_made_where_it_does():
    with Rig(dead_end(1.5), Pose(1.2, 2, 0)) as rig:
        assert walk(rig, 3.7, 2) == "arrived"
        assert turn(rig, math.pi / 2) == "arrived"
        assert rig.sim.true_pose.x < 3


def test_a_turn_that_fits_nowhere_near_is_given_up_on_the_spot():
    with Rig(dead_end(3), Pose(1.5, 2, 0)) as rig:
        assert walk(rig, 5.3, 2) == "arrived"
        assert turn(rig, math.pi) == "stuck"
        assert rig.sim.true_pose.x > 5


def test_out_of_a_doorway_and_along_a_corridor_never_seen_before():
    corridor = rooms(width=6, door_m=0.8, door_y=1.5, extras=[block(6.8, 3, (2.3, 6, 2.4))])
    with Rig(corridor, Pose(2.2, 1.5, 0)) as rig:
        assert walk(rig, 4.85, 1.5) == "arrived"
        assert turn(rig, math.pi / 2) == "arrived"
        assert walk(rig, 4.85, 4) == "arrived"


def test_among_thin_legs_and_low_boxes_and_ending_as_asked():
    with Rig(cluttered(1), Pose(0.8, 2, 0)) as rig:
        for x in (3.4, 4.7, 7.3):
            assert walk(rig, x, 2, within_m=0.4) == "arrived"
        outcome = rig.play(rig.mover.walk_to(rig.situation(), rig.situation().pose.xy, face=2.0))
        assert outcome.situation.pose.yaw == pytest.approx(2.0, abs=THERE_RAD)


def test_a_goal_in_a_wall_or_in_a_barred_place_has_no_path():
    def beyond_a_metre(grid):
        return grid.centres(*np.indices(grid.free.shape))[..., 0] > 1

    with Rig(room(4), Pose(1, 2, 0)) as rig:
        assert walk(rig, 4, 2) == "no_path"
        assert walk(rig, 3, 2, keep_out=beyond_a_metre) == "no_path"
        assert rig.drive.walked_m == 0


def test_a_nudge_goes_backwards_only_over_known_floor():
    with Rig(room(), Pose(2, 2, 0)) as rig:
        assert rig.play(rig.mover.nudge(rig.situation(), Pose(-0.5))).result == "stuck"
        assert walk(rig, 3.2, 2) == "arrived"
        rig.wait(0.5)
        before = rig.sim.true_pose
        assert rig.play(rig.mover.nudge(rig.situation(), Pose(-0.5))).result == "arrived"
        step = before.relative(rig.sim.true_pose)
        assert (step.x, step.y, step.yaw) == pytest.approx((-0.5, 0, 0), abs=0.08)


def test_it_gives_up_on_floor_that_never_shows():
    def without_floor(frame):
        frame.range_m[62:] = 0
        return frame

    with Rig(room(), Pose(1, 2, 0), armed=False) as rig:
        rig.link.alter_depth = without_floor
        rig.link.alter_state = lambda state: replace(state, epoch="forgetting the floor seen so far")
        rig.drive.arm()
        assert walk(rig, 4, 2) == "stuck"
        assert rig.sim.true_pose.x < 2


def test_a_walk_waits_out_a_gap_in_depth():
    with Rig(room(), Pose(1, 2, 0)) as rig:
        rig.link.alter_depth = lambda frame: None if 2 < frame.t < 6 else frame
        assert walk(rig, 4, 2) == "arrived"
        assert rig.drive.held_s > 3


def test_a_move_gives_up_when_the_robot_stays_disarmed():
    with Rig(room(), Pose(1, 2, 0), armed=False) as rig:
        rig.link.alter_depth = lambda frame: None
        assert walk(rig, 3, 2) == turn(rig, 2.0) == "stuck"
        assert rig.link.sent == []
