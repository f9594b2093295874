import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from navmcp_edge.control.controller import Controller
from navmcp_edge.control.guard import Verdict, limit
from navmcp_edge.core.clearance import outline
from navmcp_edge.core.geometry import STILL, Pose, Twist
from navmcp_edge.core.marks import LINE_MARGIN_M, Fence, KeepOutLine
from navmcp_edge.core.sensing import RobotState
from tests.control.test_guard import known, seeded, touches_if_last, twists, wall
from tests.support.driving import ORIGIN, PROFILE, Rig, head_for, lunge
from tests.support.scenes import room

OPEN_FLOOR = known()


def across(x, margin_m=LINE_MARGIN_M):
    return Fence((x, -2), (x, 2), margin_m)


def verdict(command, *fences, nearby=OPEN_FLOOR, pose=ORIGIN, moving=STILL):
    return limit(command, RobotState(0.0, pose, moving, "epoch", watched=True), 0.0, nearby, PROFILE, fences)


def draw(rig, start, end):
    """Between two points of the scene. Gives the line as it truly lies."""
    ends = (rig.in_odometry(Pose(*point)).xy for point in (start, end))
    rig.drive.keep_out(rig.drive.epoch, (KeepOutLine(*ends, rig.drive.walked_m),))
    return Fence(start, end, 0.0)


def least_gap_m(rig, line):
    _, x, y, yaw = np.array(rig.sim.trace).T
    return line.distance_m(*outline(PROFILE, x, y, yaw)).min()


def test_speed_falls_as_a_line_comes_nearer_though_the_floor_beyond_looks_clear():
    verdicts = [verdict(Twist(0.6), across(x)) for x in (5.0, 1.3, 1.0, 0.7, 0.51)]
    speeds = [each.velocity.vx for each in verdicts]
    assert 0.6 == speeds[0] == speeds[1] > speeds[2] > speeds[3] > speeds[4] == 0
    assert [each.reason for each in verdicts] == [None, None, "keep_out", "keep_out", "keep_out"]


def test_inside_a_margin_only_moving_away_passes():
    line = across(0.6, margin_m=0.5)
    assert verdict(Twist(-0.2), line) == Verdict(Twist(-0.2))
    for command in (Twist(0.1), Twist(vy=0.2), Twist(wz=0.5)):
        assert verdict(command, line) == Verdict(STILL, "keep_out")


def test_a_line_drawn_through_the_body_is_left_on_the_side_of_its_centre():
    assert verdict(Twist(-0.2), across(0.1)) == Verdict(Twist(-0.2))
    assert verdict(Twist(0.6), across(0.1)) == Verdict(STILL, "keep_out")


def test_neither_a_line_nor_a_wall_excuses_nearing_the_other():
    by_wall, behind = known(obstacles=wall(0.37)), across(-0.45)
    assert verdict(Twist(-0.1), behind, nearby=by_wall).velocity == STILL
    assert verdict(Twist(0.1), behind, nearby=by_wall).velocity == STILL


@seeded
@example(Twist(0.5, 0.0, 0.5), Twist(-0.125, 0.125, 0.0), 0.5, 0.5625)
@example(Twist(-0.25), Twist(0.25), 3.0, 0.40625)
@example(Twist(vy=5e-324), STILL, 0.0, 0.4375)
@given(twists, twists, st.floats(-math.pi, math.pi), st.floats(0.4, 1.2))
def test_whatever_passes_stays_off_the_glass_as_the_last_command(command, moving, bearing, off_m):
    pane = [Pose(yaw=bearing).compose(Pose(off_m, y)).xy for y in np.linspace(-1, 1, 11)]
    allowed = verdict(command, Fence(pane[0], pane[-1], LINE_MARGIN_M), moving=moving).velocity
    assert allowed == STILL or not touches_if_last(allowed, moving, ORIGIN, pane)


def test_a_margin_grows_with_the_way_walked_and_a_new_frame_has_no_lines():
    controller, state = Controller(PROFILE), RobotState(0.0, ORIGIN, STILL, "first")
    lines = (KeepOutLine((1, 1), (2, 1), 0.0),)
    controller.keep_out("first", lines)
    controller.report(state)
    controller.keep_out("another", lines)
    assert controller.fences() == ()
    controller.keep_out("first", lines)
    controller.report(replace(state, pose=Pose(-10)))
    assert controller.situation(0.0).nearby.fences[0].margin_m == pytest.approx(0.35)
    controller.report(replace(state, epoch="second"))
    assert controller.fences() == () and controller.disarmed == "odometry_reset"


def test_an_executor_that_walks_at_a_line_is_held_short_of_it():
    with Rig(room(), Pose(1, 2, 0)) as rig:
        line = draw(rig, (3, 0), (3, 4))
        rig.play(head_for(rig.situation(), 3.5), until=lambda now: now.t > 6)
        assert rig.situation().held == "keep_out" and LINE_MARGIN_M < least_gap_m(rig, line) < 0.35


def test_a_reckless_executor_with_drifting_odometry_never_touches_a_line():
    with Rig(room(), Pose(1.8, 2, 0), seed=3, drift=2) as rig:
        line = draw(rig, (3, 0), (3, 4))
        rig.play(lunge(rig.situation(), seed=1), until=lambda now: now.t > 25)
        assert rig.drive.walked_m > 1.5 and 0.1 < least_gap_m(rig, line) < 0.4


def test_a_path_goes_round_a_line_even_one_drawn_at_the_nose_and_none_crosses_one_from_wall_to_wall():
    with Rig(room(6, 4), Pose(0.8, 1.3, 0)) as rig:
        rig.play(rig.mover.walk_to(rig.situation(), (1.2, 0), within_m=0.05))
        rig.drive.halt()
        rig.wait(0.5)
        goal = rig.in_odometry(Pose(4.5, 1.3)).xy
        x = rig.sim.true_pose.x + PROFILE.length_m / 2 + 0.1
        line = draw(rig, (x, 0), (x, 2.2))
        assert rig.play(rig.mover.walk_to(rig.situation(), goal)).result == "arrived"
        assert least_gap_m(rig, line) > 0.09 and rig.sim.collisions == 0
        draw(rig, (3, -9), (3, 9))
        assert rig.play(rig.mover.walk_to(rig.situation(), (0, 0))).result == "no_path"
