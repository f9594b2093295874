import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from navmcp_edge.control.costmap import LocalCostmap
from navmcp_edge.control.guard import SLOW_MPS, Verdict, limit
from navmcp_edge.core.geometry import STILL, Pose, Twist
from navmcp_edge.core.sensing import RobotState
from navmcp_edge.sim.body import STEP_S, Walker
from navmcp_edge.sim.contact import Ground
from tests.support.driving import ORIGIN, PROFILE, made_up_scan, patch
from tests.support.scenes import block, platform

EVERYWHERE = patch(-2.5, 2.5, -2.5, 2.5)
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)
twists = st.builds(Twist, st.floats(-0.2, 0.6), st.floats(-0.2, 0.2), st.floats(-0.9, 0.9))


def known(floor=EVERYWHERE, **seen):
    costmap = LocalCostmap(PROFILE, ORIGIN)
    costmap.see(made_up_scan(floor=floor, **seen), 0.0)
    return costmap.clearance


def wall(x):
    return [(x, y, 0.2) for y in np.arange(-2, 2, 0.02)]


def verdict(command, nearby, *, pose=ORIGIN, moving=STILL, age_s=0.0):
    return limit(command, RobotState(0.0, pose, moving, "epoch"), age_s, nearby, PROFILE)


def test_open_floor_allows_everything():
    assert verdict(Twist(0.6, 0.1, 0.9), known()) == Verdict(Twist(0.6, 0.1, 0.9))


def test_zero_passes_where_nothing_is_known():
    assert verdict(STILL, known(floor=()), moving=Twist(0.6)) == Verdict(STILL)


def test_nothing_else_passes_where_nothing_is_known():
    for command in (Twist(0.1), Twist(-0.1), Twist(vy=0.1), Twist(wz=0.2)):
        assert verdict(command, known(floor=())) == Verdict(STILL, "unseen_floor")


def test_a_command_that_is_not_a_number_is_refused():
    assert verdict(Twist(math.nan), known()).velocity == STILL


def test_speed_falls_as_a_wall_comes_nearer():
    verdicts = [verdict(Twist(0.6), known(obstacles=wall(x))) for x in (1.21, 0.91, 0.61, 0.41)]
    speeds = [each.velocity.vx for each in verdicts]
    assert 0.6 == speeds[0] > speeds[1] > speeds[2] > speeds[3] == 0
    assert [each.reason for each in verdicts] == [None, "obstacle", "obstacle", "obstacle"]


def test_a_drop_and_unseen_floor_each_limit_speed_as_a_wall_does():
    by_wall = verdict(Twist(0.6), known(obstacles=wall(0.81))).velocity
    assert verdict(Twist(0.6), known(drops=patch(0.8, 2, -2, 2))) == Verdict(by_wall, "obstacle")
    assert verdict(Twist(0.6), known(floor=patch(-2, 0.8, -2, 2))) == Verdict(by_wall, "unseen_floor")


def test_momentum_and_an_old_pose_each_cost_speed():
    nearby = known(obstacles=wall(1.11))
    from_rest = verdict(Twist(0.6), nearby).velocity.vx
    moving = verdict(Twist(0.6), nearby, moving=Twist(0.6)).velocity.vx
    assert from_rest > moving > verdict(Twist(0.6), nearby, moving=Twist(0.6), age_s=0.2).velocity.vx


def test_the_body_fits_lengthwise_where_it_cannot_turn():
    nearby = known(obstacles=[(x, y, 0.2) for x in np.arange(-2, 2, 0.02) for y in (-0.31, 0.31)])
    assert verdict(Twist(0.6), nearby) == Verdict(Twist(0.6))
    assert verdict(Twist(wz=0.9), nearby).velocity.wz < 0.3


def test_inside_the_margin_only_slow_motion_outwards_passes():
    nearby = known(obstacles=wall(0.37))
    assert verdict(Twist(-0.1), nearby) == Verdict(Twist(-0.1))
    assert -SLOW_MPS <= verdict(Twist(-0.2), nearby).velocity.vx < 0
    assert verdict(Twist(0.05), nearby) == Verdict(STILL, "obstacle")
    assert verdict(Twist(wz=0.3), nearby) == Verdict(STILL, "obstacle")


def touches_if_last(command, moving, start, posts):
    """The simulator's own body, which shares no code with the guard, is given one command and then abandoned."""
    scene = platform(10, 10, extras=[block(5 + x, 5 + y, (0.01, 0.01, 1)) for x, y in posts])
    walker = Walker(Ground(scene, PROFILE), PROFILE, Pose(5 + start.x, 5 + start.y, start.yaw), 0, 0)
    walker.velocity = moving
    walker.command(-PROFILE.command_delay_s, moving)
    walker.command(0.02, command)
    for _ in range(round(2 / STEP_S)):
        walker.step()
    return walker.collisions > 0


@seeded
@given(twists, twists, st.integers(0, 10_000))
def test_whatever_passes_is_safe_as_the_last_command(command, moving, seed):
    chance = np.random.default_rng(seed)
    start = Pose(*chance.uniform(-0.05, 0.05, 2), chance.uniform(-math.pi, math.pi))
    local = [point for point in chance.uniform((-0.6, -0.7), (1.2, 0.7), (6, 2)) if (abs(point) > (0.39, 0.2)).any()]
    posts = [start.compose(Pose(*point)).xy for point in local]
    allowed = verdict(command, known(obstacles=[(*post, 0.2) for post in posts]), pose=start, moving=moving).velocity
    assert allowed == STILL or not touches_if_last(allowed, moving, start, posts)


def test_the_abandoned_body_does_hit_a_post_without_the_guard():
    assert touches_if_last(Twist(0.6), STILL, ORIGIN, [(0.9, 0.0)])


@seeded
@given(twists, twists, st.floats(0.3, 1.5))
def test_a_command_is_only_ever_scaled_down_and_says_why(command, moving, wall_m):
    result = verdict(command, known(obstacles=wall(wall_m)), moving=moving)
    asked, given_ = (np.array([each.vx, each.vy, each.wz]) for each in (command, result.velocity))
    share = np.abs(given_).max() / (np.abs(asked).max() or 1)
    assert share <= 1
    assert given_ == pytest.approx(asked * share)
    assert result.reason is not None or result.velocity == command
