"""Waypoints to the velocity that would follow them, were nothing in the way."""

from __future__ import annotations

import math
from itertools import pairwise

from navmcp_edge.control.dead_band import raised
from navmcp_edge.core.geometry import STILL, Point, Pose, Twist, wrap
from navmcp_edge.core.motion import Waypoints
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import RobotState

_STEP_AHEAD_M = 0.25
"""The feet aim this far along the path, which keeps the body on it."""
_LOOK_AHEAD_M = 0.55
"""The nose aims further, which starts a bend early and shows it to the camera."""
_WALK_GAIN_PER_S = 2.0
_TURN_GAIN_PER_S = 2.5
"""Both gains are as high as a command delay of 0.2 s allows without overshoot."""
_FULL_SPEED_RAD, _TURN_FIRST_RAD = 0.3, 0.9
"""Between these errors of heading, walking gives way to turning on the spot."""
_START_M, _START_RAD = 0.035, 0.085
_END_M, _END_RAD = 0.01, 0.02
"""A correction is a pulse. It starts once the error is about the body's smallest step, and ends when none is left."""


def resting_pose(state: RobotState, now: float, profile: RobotProfile) -> Pose:
    """Where the body would come to rest if it were told to now. Steering by this ends each pulse in time."""
    velocity, late_s = state.velocity, max(now - state.t, 0) + profile.command_delay_s
    walks_s = late_s + velocity.speed / 2 / profile.acceleration_mps2
    turns_s = late_s + abs(velocity.wz) / 2 / profile.turn_acceleration_radps2
    return state.pose.compose(Pose(velocity.vx * walks_s, velocity.vy * walks_s, velocity.wz * turns_s))


def follow(waypoints: Waypoints, pose: Pose, profile: RobotProfile, last: Twist = STILL) -> Twist:
    """`last` is what this gave a tick ago."""
    poses = waypoints.poses
    nearest = min(range(len(poses)), key=lambda index: pose.distance_to(poses[index].xy))
    if nearest + 1 < len(poses) and _is_past(pose, poses[nearest], poses[nearest + 1]):
        nearest += 1
    way = [pose.xy, *(waypoint.xy for waypoint in poses[nearest:])]
    left_m = sum(map(math.dist, way, way[1:]))
    if waypoints.shuffle or left_m < _STEP_AHEAD_M:
        return _straight_to(pose.relative(poses[-1]), profile, last)

    heading = pose.heading_to(_along(way, _LOOK_AHEAD_M)) if waypoints.gaze is None else waypoints.gaze
    error_rad = wrap(heading - pose.yaw)
    bearing_rad = pose.heading_to(_along(way, _STEP_AHEAD_M)) - pose.yaw
    facing = min(max((_TURN_FIRST_RAD - abs(error_rad)) / (_TURN_FIRST_RAD - _FULL_SPEED_RAD), 0), 1)
    speed_mps = min(profile.max_speed_mps, _WALK_GAIN_PER_S * left_m) * facing
    speed_mps *= speed_mps > profile.least_speed_mps / 4
    walk = _within_limits(Twist(speed_mps * math.cos(bearing_rad), speed_mps * math.sin(bearing_rad)), profile)
    turn = _within_limits(Twist(wz=_TURN_GAIN_PER_S * _to_turn(error_rad, last)), profile)
    return Twist(walk.vx, walk.vy, turn.wz)


def effort(velocity: Twist, profile: RobotProfile) -> float:
    """The velocity's share of top speed or of top rate of turn, whichever is greater."""
    return max(velocity.speed / profile.max_speed_mps, abs(velocity.wz) / profile.max_turn_radps)


def _straight_to(local: Pose, profile: RobotProfile, last: Twist) -> Twist:
    """Position and heading arrive together, as far as the least speeds allow."""
    under_way = local.x * last.vx + local.y * last.vy > 0
    walks = math.hypot(local.x, local.y) > (_END_M if under_way else _START_M)
    error = Twist(local.x * walks, local.y * walks, _to_turn(local.yaw, last))
    return _within_limits(error.scaled(_TURN_GAIN_PER_S), profile)


def _to_turn(error_rad: float, last: Twist) -> float:
    return error_rad if abs(error_rad) > (_END_RAD if error_rad * last.wz > 0 else _START_RAD) else 0.0


def _within_limits(velocity: Twist, profile: RobotProfile) -> Twist:
    velocity = Twist(velocity.vx, velocity.vy if profile.max_sideways_mps else 0.0, velocity.wz)
    return raised(velocity.scaled(1 / max(profile.share_of_limit(velocity), 1.0)), profile)


def _is_past(pose: Pose, waypoint: Pose, following: Pose) -> bool:
    return pose.distance_to(following.xy) <= waypoint.distance_to(following.xy) + _STEP_AHEAD_M / 2


def _along(way: list[Point], distance_m: float) -> Point:
    """The point so far along a line of points, or its end."""
    for a, b in pairwise(way):
        length_m = math.dist(a, b)
        if length_m > distance_m:
            share = distance_m / length_m
            return a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share
        distance_m -= length_m
    return way[-1]
