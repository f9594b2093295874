import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from navmcp_edge.control.costmap import LocalCostmap
from navmcp_edge.control.dead_band import is_least, raised
from navmcp_edge.control.guard import Verdict, limit
from navmcp_edge.core.geometry import STILL, Pose, Twist
from navmcp_edge.core.sensing import WATCHDOG_S, RobotState
from navmcp_edge.sim.body import STEP_S, Walker
from navmcp_edge.sim.contact import Ground
from navmcp_edge.sim.traits import IDEAL, Traits
from tests.support.driving import ORIGIN, PROFILE, made_up_scan, patch
from tests.support.scenes import block, platform

EVERYWHERE = patch(-2.5, 2.5, -2.5, 2.5)
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)
twists = st.builds(Twist, st.floats(-0.3, 0.5), st.floats(-0.3, 0.3), st.floats(-0.9, 0.9))
commands = twists.map(lambda twist: raised(twist, PROFILE))
gains = st.sampled_from([0.6, 0.8, 1.0])


def known(floor=EVERYWHERE, **seen):
    costmap = LocalCostmap(PROFILE, ORIGIN)
    costmap.see(made_up_scan(floor=floor, **seen), 0.0)
    return costmap.clearance


def wall(x):
    return [(x, y, 0.2) for y in np.arange(-2, 2, 0.02)]


def verdict(command, nearby, *, pose=ORIGIN, moving=STILL, age_s=0.0, watched=True):
    return limit(command, RobotState(0.0, pose, moving, "epoch", watched=watched), age_s, nearby, PROFILE)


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


def test_only_the_least_speed_counts_on_the_watchdog_and_not_before_a_drop():
    near_wall = known(obstacles=wall(0.61))
    assert verdict(Twist(0.6), near_wall).velocity.vx == pytest.approx(PROFILE.least_speed_mps)
    assert verdict(Twist(0.6), near_wall, watched=False) == Verdict(STILL, "obstacle")
    assert verdict(Twist(0.6), known(drops=patch(0.6, 2, -2, 2))) == Verdict(STILL, "obstacle")
    assert verdict(Twist(-0.25), known(drops=patch(0.45, 2, -2, 2))) == Verdict(Twist(-0.25))


def test_a_curve_that_is_clear_only_if_the_body_turns_in_full_is_refused():
    nearby, curve = known(obstacles=[(0.92, 0.22, 0.2)]), Twist(0.6, 0, 0.9)
    obedient = PROFILE.model_copy(update={"turn_gain": 1.0})
    assert limit(curve, RobotState(0.0, ORIGIN, STILL, "epoch"), 0.0, nearby, obedient) == Verdict(curve)
    assert verdict(curve, nearby).reason == "obstacle"


def test_momentum_and_an_old_pose_each_cost_speed():
    nearby = known(obstacles=wall(1.11))
    from_rest = verdict(Twist(0.6), nearby).velocity.vx
    moving = verdict(Twist(0.6), nearby, moving=Twist(0.6)).velocity.vx
    assert from_rest > moving > verdict(Twist(0.6), nearby, moving=Twist(0.6), age_s=0.2).velocity.vx


def test_the_body_fits_lengthwise_where_it_cannot_turn():
    nearby = known(obstacles=[(x, y, 0.2) for x in np.arange(-2, 2, 0.02) for y in (-0.31, 0.31)])
    assert verdict(Twist(0.6), nearby) == Verdict(Twist(0.6))
    assert verdict(Twist(wz=0.9), nearby).velocity.wz == PROFILE.least_turn_radps
    assert verdict(Twist(wz=0.9), nearby, pose=Pose(yaw=0.15)).velocity == STILL
    assert verdict(Twist(0.25, -0.04, 0.9), nearby, pose=Pose(yaw=0.15)).velocity.wz == 0
    assert verdict(Twist(0.25, -0.04, 0.9), nearby, pose=Pose(yaw=0.15)).velocity.vx > 0


def test_inside_the_margin_only_slow_motion_outwards_passes():
    nearby = known(obstacles=wall(0.37))
    assert verdict(Twist(-0.1), nearby) == Verdict(Twist(-0.1))
    assert verdict(Twist(-0.3), nearby).velocity.vx == pytest.approx(-PROFILE.least_speed_mps)
    assert verdict(Twist(0.05), nearby) == Verdict(STILL, "obstacle")
    assert verdict(Twist(wz=0.3), nearby) == Verdict(STILL, "obstacle")


def touches_if_last(command, moving, start, posts, traits=IDEAL, hold_s=PROFILE.command_hold_s):
    """The simulator's own body, which shares no code with the guard, is given one command and then abandoned."""
    scene = platform(10, 10, extras=[block(5 + x, 5 + y, (0.01, 0.01, 1)) for x, y in posts])
    walker = Walker(Ground(scene, PROFILE), PROFILE, Pose(5 + start.x, 5 + start.y, start.yaw), 0, 0, traits)
    walker.velocity, walker.hold_s = moving, hold_s
    walker.command(-PROFILE.command_delay_s, moving)
    walker.command(0.02, command)
    for _ in range(round(2 / STEP_S)):
        walker.step()
    return walker.collisions > 0


@seeded
@given(commands, twists, gains, gains, st.booleans(), st.integers(0, 10_000))
def test_whatever_passes_is_safe_as_the_last_command(command, moving, speed_gain, turn_gain, watched, seed):
    chance = np.random.default_rng(seed)
    start = Pose(*chance.uniform(-0.05, 0.05, 2), chance.uniform(-math.pi, math.pi))
    local = [point for point in chance.uniform((-0.6, -0.7), (1.2, 0.7), (6, 2)) if (abs(point) > (0.39, 0.2)).any()]
    posts = [start.compose(Pose(*point)).xy for point in local]
    allowed = verdict(
        command, known(obstacles=[(*post, 0.2) for post in posts]), pose=start, moving=moving, watched=watched
    ).velocity
    hold_s = WATCHDOG_S if watched and is_least(allowed, PROFILE) else PROFILE.command_hold_s
    traits = Traits(speed_gain=speed_gain, turn_gain=turn_gain)
    assert allowed == STILL or not touches_if_last(allowed, moving, start, posts, traits, hold_s)


def test_the_abandoned_body_does_hit_a_post_without_the_guard():
    assert touches_if_last(Twist(0.6), STILL, ORIGIN, [(0.9, 0.0)])


@seeded
@given(commands, twists, st.floats(0.3, 1.5))
def test_no_part_of_a_command_grows_or_falls_into_the_dead_band_and_it_says_why(command, moving, wall_m):
    result = verdict(command, known(obstacles=wall(wall_m)), moving=moving)
    allowed = result.velocity
    assert allowed.speed == 0 or PROFILE.least_speed_mps <= allowed.speed <= command.speed + 1e-6
    assert allowed.wz == 0 or PROFILE.least_turn_radps <= abs(allowed.wz) <= abs(command.wz)
    assert allowed.vx * command.vy == pytest.approx(allowed.vy * command.vx) and allowed.wz * command.wz >= 0
    assert result.reason is not None or allowed == command
