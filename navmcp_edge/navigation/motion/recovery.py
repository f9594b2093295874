"""What to do when the guard will not let the robot go on as it meant to."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import KDTree

from navmcp_edge.core.geometry import Floats, Point, Pose, wrap
from navmcp_edge.core.motion import Situation
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.navigation.motion.steps import Move, Outcome, glance, pause, shuffle_along, shuffle_to
from navmcp_edge.navigation.planning.blind_spots import first_blind_spot
from navmcp_edge.navigation.planning.lattice import LatticePlanner

_RADII_M = (1.2, 2.6)
"""Most ways out are short, and the nearer search costs a fifth as much."""
_TURN_RADIUS_M = 1.5
"""Whoever asks for a turn wants the view from about here."""
_PART_TURN_RAD = 0.5
_ONWARD_M = 0.5
"""A way round must rejoin the path at least this much further on."""
_SHORT_WAY = 20
"""Steps. A goal further off than this is better walked to than shuffled to."""
_BESIDE_PATH_M = 0.3
_OFF_PATH_S_PER_M = 20.0
_RETREAT_S_PER_M = 12.0
"""More than backing up takes, so that a retreat goes as far as there is easy room."""
_ALIGNED_RAD = 0.3
_SETTLE_S = 0.3
"""For the body to stop, and for what it then sees to reach the guard."""
_STEPS_OUT = (Pose(-0.3, 0), Pose(0, 0.15), Pose(0, -0.15), Pose(0.2, 0))


def regain_path(
    situation: Situation, path: Floats, goal: Point, within_m: float, profile: RobotProfile, attempt: int
) -> Move[Situation]:
    """Get moving again by small steps: past the obstacle, to a view of unseen floor, or sideways along the path."""
    situation = yield from pause(situation, _SETTLE_S)
    nearby, way = situation.nearby, None
    if nearby is not None:
        blind_spot = first_blind_spot(nearby, situation.pose, path, profile)
        for radius_m in _RADII_M:
            lattice = LatticePlanner(nearby, profile, situation.pose, radius_m)
            way = lattice.way_to(np.hypot(lattice.x - goal[0], lattice.y - goal[1]) <= within_m)
            if way and len(way) > _SHORT_WAY:
                way = None
            look = (
                lattice.way_to(lattice.seeing(blind_spot))
                if blind_spot and (blind_spot.too_near or blind_spot.vouched)
                else None
            )
            if blind_spot and (blind_spot.vouched or blind_spot.off_path_m < profile.width_m / 2):
                way = way or look
            if way := way or _onward(lattice, path, _ALIGNED_RAD) or look:
                break
        way = way or _onward(lattice, path, math.pi, _RETREAT_S_PER_M)
    return (yield from _take(situation, way, profile, attempt))


def make_room_to_face(situation: Situation, yaw: float, profile: RobotProfile, attempt: int) -> Move[Outcome]:
    """Turn the other way round, or step to where the turn fits."""
    situation = yield from pause(situation, _SETTLE_S)
    way = None
    if situation.nearby is not None:
        lattice = LatticePlanner(situation.nearby, profile, situation.pose, _TURN_RADIUS_M)
        if way := lattice.way_to(lattice.facing(yaw, 0.12)):
            way.append(Pose(way[-1].x, way[-1].y, yaw))
        else:
            # Part of the turn may show the floor that the rest of it needs.
            left_rad = abs(wrap(yaw - situation.pose.yaw)) - _PART_TURN_RAD
            way = lattice.way_to(lattice.facing(yaw, max(left_rad, 0)))
    if way is None:
        return Outcome(situation, "no_path")
    return Outcome((yield from _take(situation, way, profile, attempt)), "arrived")


def _take(situation: Situation, way: list[Pose] | None, profile: RobotProfile, attempt: int) -> Move[Situation]:
    """Follow a way of small steps. If there is none, or it gains no ground, step aside and look again."""
    start = situation.pose
    if way:
        situation = (yield from shuffle_along(situation, way, profile)).situation
        step = start.relative(situation.pose)
        if math.hypot(step.x, step.y) > 0.05 or abs(step.yaw) > 0.15:
            return situation
    if attempt:
        target = situation.pose.compose(_STEPS_OUT[(attempt - 1) % len(_STEPS_OUT)])
        situation = (yield from shuffle_to(situation, target, 0.5)).situation
    return (yield from glance(situation))


def _onward(lattice: LatticePlanner, path: Floats, aligned_rad: float, worth_s_per_m: float = 0.0) -> list[Pose] | None:
    """The way to a pose further along the path. Each metre further is worth so many seconds of shuffling."""
    along_m = np.concatenate([[0], np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()])
    index = np.arange(len(path))
    dx, dy = (path[np.minimum(index + 4, len(path) - 1)] - path[np.maximum(index - 1, 0)]).T
    off_m, nearest = KDTree(path).query(np.stack([lattice.x, lattice.y], -1), distance_upper_bound=_BESIDE_PATH_M)
    nearest = np.minimum(nearest, len(path) - 1)
    wanted = np.isfinite(off_m) & (along_m[nearest] >= min(_ONWARD_M, along_m[-1]))
    wanted &= lattice.facing(np.arctan2(dy, dx)[nearest], aligned_rad)
    return lattice.way_to(
        wanted, np.minimum(off_m, _BESIDE_PATH_M) * _OFF_PATH_S_PER_M - along_m[nearest] * worth_s_per_m
    )
