import math

import pytest

from navmcp_edge.control.follower import follow
from navmcp_edge.control.smoother import smooth
from navmcp_edge.core.geometry import STILL, Pose, Twist
from navmcp_edge.core.motion import Waypoints
from tests.support.driving import ORIGIN, PROFILE


def wanted(*poses, at=ORIGIN, profile=PROFILE, last=STILL, **how):
    return follow(Waypoints(0.0, poses, **how), at, profile, last)


def test_it_walks_at_full_speed_and_slows_to_rest_on_the_last_pose():
    assert wanted(Pose(1), Pose(2)) == Twist(0.6)
    assert 0 < wanted(Pose(0.1)).vx < 0.3
    assert wanted(ORIGIN) == STILL


def test_it_turns_before_walking_to_a_point_behind():
    assert wanted(Pose(-2, 0.1)) == Twist(wz=0.9)


def test_it_does_not_go_back_for_waypoints_already_passed():
    assert wanted(Pose(0), Pose(1), Pose(2), at=Pose(1.3)) == Twist(0.6)


def test_it_ends_facing_as_the_last_pose_does():
    assert wanted(Pose(yaw=-math.pi / 2)).wz == pytest.approx(-0.9)


def test_a_shuffle_keeps_its_heading_and_the_lower_speed_limits():
    assert wanted(Pose(-1), shuffle=True).vx == pytest.approx(-0.3)
    assert wanted(Pose(0, 1), shuffle=True).vy == pytest.approx(0.3)
    assert wanted(Pose(0, 1), shuffle=True, profile=PROFILE.model_copy(update={"max_sideways_mps": 0})) == STILL


def test_a_gaze_turns_the_body_while_it_walks_on():
    velocity = wanted(Pose(2), gaze=0.3)
    assert (velocity.vx, velocity.wz) == pytest.approx((0.6, 0.75))


def test_the_smoother_limits_acceleration_without_bending_the_path():
    creeping = PROFILE.model_copy(update={"least_speed_mps": 0, "least_turn_radps": 0})
    step = smooth(STILL, Twist(0.6, 0, 0.3), 0.02, creeping)
    assert (step.vx, step.wz) == pytest.approx((0.03, 0.015))
    assert smooth(Twist(0.59), Twist(0.6), 0.02, PROFILE) == Twist(0.6)


def test_the_smoother_jumps_across_the_dead_band_both_ways():
    step = smooth(STILL, Twist(0.6, 0, -0.9), 0.02, PROFILE)
    assert (step.vx, step.wz) == pytest.approx((0.25, -0.5))
    assert smooth(step, STILL, 0.02, PROFILE) == STILL


def test_a_correction_starts_at_a_larger_error_than_it_ends_at():
    assert wanted(Pose(0.02, 0, 0.05), shuffle=True) == STILL
    going = wanted(Pose(0.02, 0, 0.05), shuffle=True, last=Twist(0.25, 0, 0.5))
    assert (going.vx, going.wz) == pytest.approx((0.25, 0.5))
    assert wanted(Pose(-0.02, 0, -0.05), shuffle=True, last=going) == STILL


def test_a_top_speed_under_the_least_is_still_the_top_speed():
    slow = PROFILE.model_copy(update={"max_reverse_mps": 0.2})
    assert wanted(Pose(-0.05), shuffle=True, profile=slow).vx == pytest.approx(-0.2)
