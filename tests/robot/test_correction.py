"""The field body's odometry, corrected from what its camera sees."""

import math
from dataclasses import replace

import pytest

from navmcp_edge.core.geometry import Pose, Twist, wrap
from navmcp_edge.robot.scales import UNKNOWN_DISTANCE_SCALE
from navmcp_edge.sim.traits import IDEAL, Traits, field_traits
from tests.support.driving import PROFILE, Rig, cluttered, head_for
from tests.support.scenes import platform, room

START = Pose(1, 2, 0)


def walked(rig):
    """By the corrected odometry, over the truth."""
    rig.play(head_for(rig.situation(), 9), until=lambda _: rig.sim.true_pose.x > 3.5)
    return rig.robot.body.state().pose.x / (rig.sim.true_pose.x - START.x)


@pytest.mark.parametrize("scale", [1.0, 1.25])
def test_the_distance_scale_is_learnt_in_the_first_steps(scale):
    with Rig(room(5), START, traits=Traits(distance_scale=scale)) as rig:
        assert walked(rig) == pytest.approx(1, abs=0.05)


def test_with_nothing_in_view_it_counts_too_far_rather_than_too_short():
    with Rig(platform(9), START, traits=IDEAL) as rig:
        assert walked(rig) == pytest.approx(UNKNOWN_DISTANCE_SCALE, abs=0.02)


def test_a_calibrated_scale_is_used_as_it_is():
    with Rig(room(5), START, traits=IDEAL, profile=PROFILE.model_copy(update={"distance_scale": 1.1})) as rig:
        assert walked(rig) == pytest.approx(1.1, abs=0.02)


def test_most_of_an_over_counted_heading_is_taken_back():
    with Rig(cluttered(0), Pose(2, 2, 0), traits=Traits(heading_scale=1 / 1.02)) as rig:
        for _ in range(9):
            rig.play(rig.mover.turn_to(rig.situation(), rig.situation().pose.yaw + math.tau / 3))
        raw, better = (
            wrap(robot.body.state().pose.yaw - rig.sim.true_pose.yaw) for robot in (rig.sim.robot, rig.robot)
        )
        assert raw > 0.3 and abs(better) < raw / 3


def test_creep_at_rest_is_taken_back():
    with Rig(room(), START, traits=Traits(creep_radps=0.0006), armed=False) as rig:
        rig.wait(20)
        assert rig.sim.robot.body.state().pose.yaw > 0.01
        assert rig.robot.body.state().pose.yaw == pytest.approx(0, abs=0.001)


@pytest.mark.parametrize(
    ("command", "seconds", "moves"),
    [(Twist(0.19), 1, False), (Twist(wz=0.34), 1, False), (Twist(wz=0.9), 0.19, False), (Twist(vy=0.25), 0.5, True)],
)
def test_the_field_body_ignores_small_and_short_commands(command, seconds, moves):
    with Rig(room(), START, traits=replace(field_traits(5), creep_radps=0), armed=False, watchdog=False) as rig:
        rig.sim.robot.body.move(command)
        rig.wait(seconds)
        rig.sim.robot.body.stop()
        rig.wait(0.5)
        assert (rig.sim.true_pose != START) == moves
