"""The small moves that longer ones are made of, as generators that are sent situations and yield waypoints."""

from __future__ import annotations

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from navmcp_edge.core.geometry import Pose, wrap
from navmcp_edge.core.motion import IN_THE_WAY, Situation, Waypoints
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.navigation.planning.lattice import clearance_between

T = TypeVar("T")
Move = Generator[Waypoints | None, Situation, T]
"""Is sent a situation about ten times a second, and yields fresh waypoints, or None to stand still."""

THERE_M, THERE_RAD = 0.05, 0.1
"""More than the smallest step of a body that ignores small commands, which would dither about anything finer."""
FAULT_PATIENCE_S = 10.0
"""How long a move waits for a stale sensor, or to be armed, before it gives up."""
_STILL_S = 1.5
_PROGRESS_M, _PROGRESS_RAD = 0.03, 0.08
_GLANCE_RAD = 0.35
_POSES_AHEAD = 10


@dataclass(frozen=True, slots=True)
class Outcome:
    situation: Situation
    """The latest, to go on from."""
    result: Literal["arrived", "no_path", "stuck"]


class Stall:
    """Notices when the robot is getting nowhere: held by the guard for `patience_s`, or not moving for `still_s`."""

    def __init__(self, situation: Situation, patience_s: float, still_s: float = _STILL_S) -> None:
        self._patience_s, self._still_s = patience_s, still_s
        self._moved = situation
        self._free_t = self._faulted_t = situation.t

    def __call__(self, situation: Situation) -> bool:
        step = self._moved.pose.relative(situation.pose)
        if math.hypot(step.x, step.y) > _PROGRESS_M or abs(step.yaw) > _PROGRESS_RAD:
            self._moved = situation
        if situation.held not in IN_THE_WAY:
            self._free_t = situation.t
        if is_faulted(situation):
            self._faulted_t = situation.t
            return situation.t - self._moved.t > FAULT_PATIENCE_S
        still_s = situation.t - max(self._moved.t, self._faulted_t)
        return situation.t - self._free_t > self._patience_s or still_s > self._still_s


def is_faulted(situation: Situation) -> bool:
    return situation.held is not None and situation.held not in IN_THE_WAY


def shuffle_to(situation: Situation, target: Pose, patience_s: float = math.inf) -> Move[Outcome]:
    """Straight there, facing whichever way that takes."""
    stalled = Stall(situation, patience_s)
    deadline = situation.t + FAULT_PATIENCE_S + situation.pose.distance_to(target.xy) * _STILL_S / _PROGRESS_M
    while not _is_at(situation.pose, target):
        if stalled(situation) or situation.t > deadline:
            return Outcome(situation, "stuck")
        situation = yield Waypoints(situation.t, (target,), shuffle=True)
    return Outcome(situation, "arrived")


def shuffle_along(situation: Situation, way: list[Pose], profile: RobotProfile) -> Move[Outcome]:
    """Follow a way of small steps, cutting across them wherever that is no tighter."""
    stalled, deadline = Stall(situation, math.inf), situation.t + 3 + len(way)
    while not _is_at(situation.pose, way[-1]):
        if situation.nearby is None or stalled(situation) or situation.t > deadline:
            return Outcome(situation, "stuck")
        pose = situation.pose
        way = way[int(np.argmin([_apart_m(pose, each, profile) for each in way[:_POSES_AHEAD]])) :]
        ahead = way[1 : _POSES_AHEAD + 1] or way
        clearance_m = clearance_between(situation.nearby, profile, pose, ahead)
        needed_m = np.minimum(np.minimum.accumulate(clearance_m[:, -1]).clip(0, 0.06), clearance_m[0, 0]) - 0.002
        direct = np.flatnonzero(clearance_m.min(axis=1) >= needed_m)
        situation = yield Waypoints(situation.t, (ahead[direct.max(initial=0)],), shuffle=True)
    return Outcome(situation, "arrived")


def glance(situation: Situation, turn_rad: float = _GLANCE_RAD) -> Move[Situation]:
    """Look to each side, as far as there is room."""
    start = situation.pose
    for side in (1, -1):
        situation = (yield from shuffle_to(situation, start.compose(Pose(yaw=side * turn_rad)), 0.3)).situation
    return situation


def pause(situation: Situation, seconds: float) -> Move[Situation]:
    until = situation.t + seconds
    while situation.t < until:
        situation = yield None
    return situation


def _is_at(pose: Pose, target: Pose) -> bool:
    return pose.distance_to(target.xy) <= THERE_M and abs(wrap(target.yaw - pose.yaw)) <= THERE_RAD


def _apart_m(a: Pose, b: Pose, profile: RobotProfile) -> float:
    return math.hypot(a.distance_to(b.xy), wrap(a.yaw - b.yaw) * profile.length_m / 2)
