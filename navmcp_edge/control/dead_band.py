"""A Go2 ignores small commands, so walking and turning are each either zero or at least the profile's least."""

from __future__ import annotations

import math

from navmcp_edge.core.geometry import Twist
from navmcp_edge.core.profile import RobotProfile

_ROUNDING = 1e-9


def raised(velocity: Twist, profile: RobotProfile) -> Twist:
    """The velocity with its speed and turn raised to the least that take effect. Zero stays zero; top speeds hold."""
    vx, vy, wz = velocity.vx, velocity.vy, velocity.wz
    if 0 < velocity.speed < profile.least_speed_mps:
        vx, vy = vx / velocity.speed, vy / velocity.speed  # First, since the inverse of a tiny speed is infinite.
        speed = min(profile.least_speed_mps * (1 + _ROUNDING), 1 / profile.share_of_limit(Twist(vx, vy)))
        vx, vy = vx * speed, vy * speed
    if 0 < abs(wz) < profile.least_turn_radps:
        wz = math.copysign(min(profile.least_turn_radps, profile.max_turn_radps), wz)
    return Twist(vx, vy, wz)


def is_least(velocity: Twist, profile: RobotProfile) -> bool:
    """Whether neither part is faster than it must be to take effect."""
    return velocity.speed <= profile.least_speed_mps + _ROUNDING and abs(velocity.wz) <= profile.least_turn_radps
