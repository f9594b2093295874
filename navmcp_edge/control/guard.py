"""The last word on every command: it must be safe even if no other ever follows it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from navmcp_edge.control.keep_out import keeps_out
from navmcp_edge.core.clearance import MARGIN_M, Clearance, outline
from navmcp_edge.core.geometry import STILL, Floats, Mask, Twist
from navmcp_edge.core.marks import Fence
from navmcp_edge.core.motion import KEEP_OUT, OBSTACLE, UNSEEN_FLOOR
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import RobotState

SLOW_MPS = 0.15
"""The most that any part of the body moves at while it is inside the margin."""
SENDING_S = 0.04
"""From the tick to the body's own delay: a command may wait behind the one before it."""
_CREEP_MPS = 0.01
"""Rather than this the robot stands, or it would close on a wall for ever."""
_STEP_S = 0.08
"""At full speed the outline moves less than the margin in this time."""
_SCALES = np.array([0.94, 0.85, 0.7, 0.55, 0.4, 0.25, 0.12])
_ROUNDING_M = 1e-6


@dataclass(frozen=True, slots=True)
class Verdict:
    velocity: Twist
    reason: str | None = None
    """Why it is less than was asked for."""


def limit(
    command: Twist,
    state: RobotState,
    now: float,
    nearby: Clearance,
    profile: RobotProfile,
    fences: Sequence[Fence] = (),
) -> Verdict:
    """The largest share of `command` whose whole sweep stays on clear floor and off the fences. Zero always passes."""
    if command == STILL:
        return Verdict(STILL)
    asked = np.array([[command.vx, command.vy, command.wz]])
    if not np.isfinite(asked).all():
        return Verdict(STILL, UNSEEN_FLOOR)
    x, y = _sweep(asked, state, now, profile)
    clearance_m = nearby.clearance_at(x, y)
    fenced_off = not keeps_out(x, y, fences)[0]
    if not fenced_off and _passes(asked, clearance_m, profile)[0]:
        return Verdict(command)
    reason = KEEP_OUT if fenced_off else _blame(x[0], y[0], clearance_m[0], nearby)
    lesser = asked * _SCALES[:, None]
    x, y = _sweep(lesser, state, now, profile)
    safe = _passes(lesser, nearby.clearance_at(x, y), profile) & keeps_out(x, y, fences)
    passing = _SCALES[safe & (_corner_mps(lesser, profile) >= _CREEP_MPS)]
    return Verdict(command.scaled(float(passing[0])) if len(passing) else STILL, reason)


def _sweep(commands: Floats, state: RobotState, now: float, profile: RobotProfile) -> tuple[Floats, Floats]:
    """Commands x moments x points: the outline from the last report, through delay, hold and braking, to rest."""
    moving = np.array([state.velocity.vx, state.velocity.vy, state.velocity.wz])
    rates = np.array([profile.acceleration_mps2, profile.acceleration_mps2, profile.turn_acceleration_radps2])
    begins_s = max(now - state.t, 0) + SENDING_S + profile.command_delay_s
    braking_s = float((_sizes(commands) / rates).max())
    steps = math.ceil((begins_s + profile.command_hold_s + braking_s) / _STEP_S)
    t = ((np.arange(steps) + 0.5) * _STEP_S - begins_s)[:, None]

    change = (commands - moving)[:, None]
    held = moving + change * np.clip(t * rates / _sizes(change), 0, 1)
    velocity = held * (1 - np.clip((t - profile.command_hold_s) * rates / _sizes(held), 0, 1))

    turned = velocity[..., 2] * _STEP_S
    yaw = state.pose.yaw + turned.cumsum(axis=1)
    moved = ((velocity[..., 0] + 1j * velocity[..., 1]) * np.exp(1j * (yaw - turned / 2))).cumsum(axis=1) * _STEP_S
    poses = np.empty((3, len(commands), steps + 1))
    poses[:, :, 0] = [[state.pose.x], [state.pose.y], [state.pose.yaw]]
    poses[:, :, 1:] = state.pose.x + moved.real, state.pose.y + moved.imag, yaw
    return outline(profile, poses[0], poses[1], poses[2])


def _sizes(velocities: Floats) -> Floats:
    """Speed, speed again and rate of turn, to go with vx, vy and wz. Never zero."""
    sizes = np.abs(velocities)
    sizes[..., :2] = np.hypot(velocities[..., :1], velocities[..., 1:2])
    return sizes + _ROUNDING_M


def _corner_mps(commands: Floats, profile: RobotProfile) -> Floats:
    """No part of the body moves faster than this."""
    corner_m = math.hypot(profile.length_m, profile.width_m) / 2
    speeds: Floats = np.hypot(commands[:, 0], commands[:, 1]) + np.abs(commands[:, 2]) * corner_m
    return speeds


def _passes(commands: Floats, clearance_m: Floats, profile: RobotProfile) -> Mask:
    """Clear all the way; or slow, never deeper into the margin than now, and less in it by the end."""
    overlap_m = np.maximum(-clearance_m, 0)
    deepest_m = overlap_m.max(axis=2)
    clear: Mask = deepest_m.max(axis=1) == 0
    if deepest_m[0, 0] == 0:
        return clear
    total_m = overlap_m.sum(axis=2)
    easing: Mask = (
        (_corner_mps(commands, profile) <= SLOW_MPS)
        & (deepest_m.max(axis=1) <= deepest_m[:, 0] + _ROUNDING_M)
        & (total_m.max(axis=1) <= total_m[:, 0] + _ROUNDING_M)
        & (total_m[:, -1] < total_m[:, 0])
    )
    return easing


def _blame(x: Floats, y: Floats, clearance_m: Floats, nearby: Clearance) -> str:
    """What the sweep meets first: something that was seen, or floor that was not."""
    moment = int((clearance_m.min(axis=1) < 0).argmax())
    point = int(clearance_m[moment].argmin())
    row, column = (int(index) for index in nearby.cells((x[moment, point], y[moment, point])))
    reach = math.ceil(MARGIN_M / nearby.cell_m)
    around = nearby.blocked[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]
    return OBSTACLE if around.any() else UNSEEN_FLOOR
