"""The last word on every command: it must be safe even if no other ever follows it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from navmcp_edge.control.dead_band import is_least, raised
from navmcp_edge.control.keep_out import keeps_out, stops_short
from navmcp_edge.core.clearance import MARGIN_M, Clearance, outline
from navmcp_edge.core.geometry import STILL, Floats, Mask, Twist
from navmcp_edge.core.marks import Fence
from navmcp_edge.core.motion import KEEP_OUT, OBSTACLE, UNSEEN_FLOOR
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import WATCHDOG_S, RobotState

SLOW_MPS = 0.15
"""For a body that can creep: the most that any part of it moves at in a slow command."""
SENDING_S = 0.04
"""From the tick to the body's own delay: a command may wait behind the one before it."""
_CREEP_MPS = 0.01
"""Rather than this the robot stands, or it would close on a wall for ever."""
_STEP_S = 0.08
"""At full speed the outline moves less than the margin in this time."""
_SCALES = (0.94, 0.85, 0.7, 0.55, 0.4, 0.25, 0.12)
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
    """The nearest thing to `command` whose whole sweep stays on clear floor and off the fences. Zero always passes."""
    if command == STILL:
        return Verdict(STILL)
    if not math.isfinite(command.vx + command.vy + command.wz):
        return Verdict(STILL, UNSEEN_FLOOR)
    reason = _Sweeps([command], state, now, nearby, profile, fences).objection()
    if reason is None:
        return Verdict(command)
    lesser = _lesser(command, profile)
    safe = _Sweeps(lesser, state, now, nearby, profile, fences).safe if lesser else ()
    return Verdict(next(compress(lesser, safe), STILL), reason)


def _lesser(command: Twist, profile: RobotProfile) -> list[Twist]:
    """Gentler commands to try, in order: slower down to the dead band, then only the turn, then only the walk."""
    slower = [raised(command.scaled(scale), profile) for scale in _SCALES]
    options = dict.fromkeys([*slower, Twist(wz=slower[-1].wz), Twist(slower[-1].vx, slower[-1].vy)])
    return [each for each in options if each != command and _corner_mps(each, profile) >= _CREEP_MPS]


class _Sweeps:
    """Where each command could take the body if it were the last, at either end of what the body may deliver."""

    def __init__(
        self,
        commands: list[Twist],
        state: RobotState,
        now: float,
        nearby: Clearance,
        profile: RobotProfile,
        fences: Sequence[Fence],
    ) -> None:
        gains = _gains(profile, curving=bool(commands[0].speed and commands[0].wz))
        delivered = (np.array([[each.vx, each.vy, each.wz] for each in commands])[:, None] * gains).reshape(-1, 3)
        slow = np.repeat([_is_slow(each, profile) for each in commands], len(gains))
        # A power cut kills the watchdog too. So only slow commands rely on it, and never at a drop or keep-out line.
        whole_s = np.full(len(slow), profile.command_hold_s)
        hold_s = np.where(slow & state.watched, np.minimum(WATCHDOG_S, whole_s), whole_s)
        self._nearby = nearby
        self._x, self._y = _sweep(delivered, hold_s, state, now, profile)
        self._clearance_m = nearby.clearance_at(self._x, self._y)
        self._on_floor = _stays_clear(self._clearance_m, slow)
        self._off_fences = keeps_out(self._x, self._y, fences)
        safe = self._on_floor & self._off_fences
        if (nearby.drop_m is not None or fences) and (safe & (hold_s < whole_s)).any():
            x, y = _sweep(delivered, whole_s, state, now, profile)
            self._off_fences &= stops_short(x, y, fences)
            safe &= self._off_fences
            if nearby.drop_m is not None:
                gap_m = nearby.sample(nearby.drop_m, x, y).min(axis=2)
                safe &= gap_m.min(axis=1) >= np.minimum(gap_m[:, 0], MARGIN_M / 2) - _ROUNDING_M
        self.safe: Mask = np.asarray(safe.reshape(len(commands), -1).all(axis=1))

    def objection(self) -> str | None:
        if self.safe.all():
            return None
        if not self._off_fences.all():
            return KEEP_OUT
        if self._on_floor.all():
            return OBSTACLE
        first = int(self._on_floor.argmin())
        return _blame(self._x[first], self._y[first], self._clearance_m[first], self._nearby)


def _gains(profile: RobotProfile, *, curving: bool) -> Floats:
    """Rows of gains on vx, vy and wz to sweep: the longest path, and for a curve also the widest and the tightest."""
    (slow, fast), (wide, tight) = (sorted((gain, 1.0)) for gain in (profile.speed_gain, profile.turn_gain))
    return np.array([(fast, fast, tight), (fast, fast, wide), (slow, slow, tight)][: 3 if curving else 1])


def _sweep(
    delivered: Floats, hold_s: Floats, state: RobotState, now: float, profile: RobotProfile
) -> tuple[Floats, Floats]:
    """Velocities x moments x points: the outline from the last report, through delay, hold and braking, to rest."""
    moving = np.array([state.velocity.vx, state.velocity.vy, state.velocity.wz])
    rates = np.array([profile.acceleration_mps2, profile.acceleration_mps2, profile.turn_acceleration_radps2])
    begins_s = max(now - state.t, 0) + SENDING_S + profile.command_delay_s
    braking_s = float((np.maximum(_sizes(delivered), _sizes(moving)) / rates).max())
    steps = math.ceil((begins_s + hold_s.max() + braking_s) / _STEP_S)
    t = ((np.arange(steps) + 0.5) * _STEP_S - begins_s)[:, None]

    change = (delivered - moving)[:, None]
    # Earlier commands may already be speeding the body up, so assume that at once. Slowing waits out the delay.
    changing_s = t + begins_s * (np.abs(delivered) > np.abs(moving))[:, None] * (delivered * moving >= 0)[:, None]
    held = moving + change * np.clip(changing_s * rates / _sizes(change), 0, 1)
    velocity = held * (1 - np.clip((t - hold_s[:, None, None]) * rates / _sizes(held), 0, 1))

    turned = velocity[..., 2] * _STEP_S
    yaw = state.pose.yaw + turned.cumsum(axis=1)
    moved = ((velocity[..., 0] + 1j * velocity[..., 1]) * np.exp(1j * (yaw - turned / 2))).cumsum(axis=1) * _STEP_S
    poses = np.empty((3, len(delivered), steps + 1))
    poses[:, :, 0] = [[state.pose.x], [state.pose.y], [state.pose.yaw]]
    poses[:, :, 1:] = state.pose.x + moved.real, state.pose.y + moved.imag, yaw
    return outline(profile, poses[0], poses[1], poses[2])


def _sizes(velocities: Floats) -> Floats:
    """The magnitudes that go with vx, vy and wz: speed, speed and rate of turn. Never zero, so safe to divide by."""
    sizes = np.abs(velocities)
    sizes[..., :2] = np.hypot(velocities[..., :1], velocities[..., 1:2])
    return sizes + _ROUNDING_M


def _corner_mps(command: Twist, profile: RobotProfile) -> float:
    """No part of the body moves faster than this."""
    return command.speed + abs(command.wz) * math.hypot(profile.length_m, profile.width_m) / 2


def _is_slow(command: Twist, profile: RobotProfile) -> bool:
    return is_least(command, profile) or _corner_mps(command, profile) <= SLOW_MPS


def _stays_clear(clearance_m: Floats, slow: Mask) -> Mask:
    """Clear all the way; or slow, never deeper into the margin than now, and less in it by the end."""
    overlap_m = np.maximum(-clearance_m, 0)
    deepest_m = overlap_m.max(axis=2)
    clear: Mask = deepest_m.max(axis=1) == 0
    if deepest_m[0, 0] == 0:
        return clear
    total_m = overlap_m.sum(axis=2)
    easing: Mask = (
        slow
        & (deepest_m.max(axis=1) <= deepest_m[:, 0] + _ROUNDING_M)
        & (total_m.max(axis=1) <= total_m[:, 0] + _ROUNDING_M)
        & (total_m[:, -1] < total_m[:, 0])
    )
    return easing


def _blame(x: Floats, y: Floats, clearance_m: Floats, nearby: Clearance) -> str:
    """The reason for refusing a sweep: whether it first meets an obstacle or unseen floor."""
    moment = int((clearance_m.min(axis=1) < 0).argmax())
    point = int(clearance_m[moment].argmin())
    row, column = (int(index) for index in nearby.cells((x[moment, point], y[moment, point])))
    reach = math.ceil(MARGIN_M / nearby.cell_m)
    around = nearby.blocked[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]
    return OBSTACLE if around.any() else UNSEEN_FLOOR
