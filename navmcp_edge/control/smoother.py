"""Keeps commands within what the legs can follow."""

from __future__ import annotations

import math

from navmcp_edge.control.dead_band import raised
from navmcp_edge.core.geometry import Twist
from navmcp_edge.core.profile import RobotProfile


def smooth(last: Twist, wanted: Twist, elapsed_s: float, profile: RobotProfile) -> Twist:
    """One step from the last command towards the wanted one. It jumps across the dead band."""
    vx, vy, wz = wanted.vx - last.vx, wanted.vy - last.vy, wanted.wz - last.wz
    needs_s = max(math.hypot(vx, vy) / profile.acceleration_mps2, abs(wz) / profile.turn_acceleration_radps2)
    if needs_s <= elapsed_s:
        return raised(wanted, profile)
    share = elapsed_s / needs_s
    vx, vy, wz = last.vx + vx * share, last.vy + vy * share, last.wz + wz * share
    if math.hypot(vx, vy) < profile.least_speed_mps:
        excess = max(wanted.speed / profile.least_speed_mps, 1.0)
        vx, vy = wanted.vx / excess, wanted.vy / excess
    if abs(wz) < profile.least_turn_radps:
        wz = min(max(wanted.wz, -profile.least_turn_radps), profile.least_turn_radps)
    return raised(Twist(vx, vy, wz), profile)
