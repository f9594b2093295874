"""Turning, walking and nudging, as generators for executors to compose with `yield from`."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from navmcp_edge.core.clearance import Clearance
from navmcp_edge.core.geometry import Floats, Mask, Point, Pose, path_length_m, wrap
from navmcp_edge.core.grid import Grid
from navmcp_edge.core.marks import lines_near
from navmcp_edge.core.motion import UNSEEN_FLOOR, Situation, Waypoints
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.mapping.roadmap import Roadmap
from navmcp_edge.navigation.motion.margins import leave_margins
from navmcp_edge.navigation.motion.recovery import make_room_to_face, regain_path
from navmcp_edge.navigation.motion.steps import THERE_M, THERE_RAD, Move, Outcome, Stall, is_faulted, pause, shuffle_to
from navmcp_edge.navigation.planning.blind_spots import BlindSpot, first_blind_spot, gaze, must_face, too_near_to_see
from navmcp_edge.navigation.planning.lattice import clearance_between

__all__ = ["Move", "Mover", "Outcome"]

KeepOut = Callable[[Grid], Mask | None]

SNAG = "snag"
REPLAN_S = 1.5
TRIES_AT_A_SPOT = 4
"""Recoveries that end near where they began, before the spot is shunned and another way is sought."""
TRIES_AT_THE_GOAL = 3
SPOTS_A_WALK = 2
DETOURS_A_WALK = 4
TURN_TRIES = 3
SHUN_S = 120.0
"""What was in the way may have moved by then."""
NO_PROGRESS_S = 45.0
"""A walk that has come no nearer to its goal for this long is going round in circles."""
WAITS_A_WALK, _WAIT_S = 12, 0.7
"""With people about, a way that is closed is tried again before it is given up."""
_LONGEST_TURN_S = 25.0
"""Half a turn at the least rate, and a wait for a stale sensor. A longer one is swinging to and fro."""
_SOONEST_REPLAN_S = 0.35
_PATIENCE_S = 0.4
_NEARER_M, _DETOUR_M = 0.3, 3.0
_SPOT_M = 0.8
_SIDESTEP_M = 0.8
"""To a view this near, stepping sideways or back is quicker than two turns. It is blind, so not done among people."""
_SHUN_AHEAD_POINTS, _SHUN_M = 7, 0.3
_POINTS_SENT = 20
_NEAR_POINTS, _REJOIN_M = 50, 0.3


class Mover:
    """One for a mission, since it remembers where it got stuck. A move may be abandoned at any step."""

    def __init__(self, profile: RobotProfile, snapshot: Callable[[Point | None], Grid]) -> None:
        """`snapshot` gives the map, or its part near a point."""
        self._large = False
        self._profile, self._snapshot = profile, snapshot
        self._shunned: deque[tuple[float, Floats]] = deque(maxlen=16)
        self.held_by: str | None = None
        """What last held up the latest walk that failed: a reason of the guard's, or `SNAG`."""
        self._held_by: str | None = None
        self.barring_lines: tuple[int, ...] = ()
        """The keep-out lines that lay across the way of the latest walk, if it failed."""

    def nudge(self, situation: Situation, local: Pose) -> Move[Outcome]:
        """A small move relative to the body, in any direction, as far as the guard allows."""
        return shuffle_to(situation, situation.pose.compose(local))

    def turn_to(self, situation: Situation, yaw: float) -> Move[Outcome]:
        """Turn on the spot, or on the nearest spot that has room for it."""
        for attempt in range(TURN_TRIES + 1):
            situation = yield from leave_margins(situation, self._profile)
            stalled, deadline = Stall(situation, _PATIENCE_S), situation.t + _LONGEST_TURN_S
            while abs(wrap(yaw - situation.pose.yaw)) > THERE_RAD and not stalled(situation) and situation.t < deadline:
                situation = yield Waypoints(situation.t, (Pose(*situation.pose.xy, yaw),), shuffle=True)
            if abs(wrap(yaw - situation.pose.yaw)) <= THERE_RAD:
                return Outcome(situation, "arrived")
            if is_faulted(situation) or attempt == TURN_TRIES:
                break
            outcome = yield from make_room_to_face(situation, yaw, self._profile, attempt)
            situation = outcome.situation
            if outcome.result == "no_path":
                break
        return Outcome(situation, "stuck")

    def walk_to(
        self,
        situation: Situation,
        goal: Point,
        *,
        face: float | None = None,
        within_m: float = 0.2,
        keep_out: KeepOut | None = None,
    ) -> Move[Outcome]:
        """Walk until the body's centre is `within_m` of `goal`, then turn to the yaw `face`."""
        self._held_by, pose, nearby = None, situation.pose, situation.nearby
        near = within_m < pose.distance_to(goal) < _SIDESTEP_M and not situation.people_about
        if face is not None and nearby and near:
            there = Pose(*goal, face)
            if clearance_between(nearby, self._profile, pose, [there]).min() > 0:
                situation = (yield from shuffle_to(situation, there, _PATIENCE_S)).situation
        outcome = yield from self._walk(situation, goal, max(within_m, THERE_M), keep_out)
        self.barring_lines = ()
        if outcome.result != "arrived":
            self.barring_lines = self._lines_across(outcome.situation, goal, within_m)
            nearby = outcome.situation.nearby
            snagged = nearby and any(fence.snag for fence in nearby.fences)
            self.held_by = SNAG if snagged else self._held_by or self.held_by
        elif face is not None:
            return (yield from self.turn_to(outcome.situation, face))
        return outcome

    def _lines_across(self, situation: Situation, goal: Point, within_m: float) -> tuple[int, ...]:
        """The numbers of the keep-out lines across the path that the robot would take if there were none."""
        if situation.nearby is None or all(fence.snag for fence in situation.nearby.fences):
            return ()
        unfenced = replace(situation, nearby=replace(situation.nearby, fences=()))
        path = self._plan(unfenced, self._snapshot(None), goal, within_m, None)
        return () if path is None else lines_near(situation.nearby.fences, path, self._profile.width_m / 2)

    def _walk(self, situation: Situation, goal: Point, within_m: float, keep_out: KeepOut | None) -> Move[Outcome]:
        progress = _Progress(situation.t)
        spot, tries, spots, waits = situation.pose, 0, 0, 0
        stalled, path = Stall(situation, _PATIENCE_S), None
        while not situation.pose.distance_to(goal) <= within_m:
            situation = yield from leave_margins(situation, self._profile)
            path = self._replan(situation, path, goal, within_m - THERE_M, keep_out)
            # A spot shunned after an earlier walk stuck there may be the only way out.
            if path is None and self._shunned and not spots:
                self._shunned.clear()
                continue
            if path is None and situation.people_about and waits < WAITS_A_WALK:
                situation, waits = (yield from pause(situation, _WAIT_S)), waits + 1
                stalled = Stall(situation, _PATIENCE_S)
                continue
            if path is None:
                return Outcome(situation, "stuck" if spots else "no_path")
            if progress.is_lost(situation.t, path):
                return Outcome(situation, "stuck")

            situation, path, held = yield from self._follow(situation, path, goal, within_m, stalled)
            if not held or situation.pose.distance_to(goal) <= within_m:
                continue
            if is_faulted(situation):
                return Outcome(situation, "stuck")
            if situation.pose.distance_to(spot.xy) > _SPOT_M:
                spot, tries = situation.pose, 0
            near_goal = len(path) <= _SHUN_AHEAD_POINTS
            if tries < (TRIES_AT_THE_GOAL if near_goal else TRIES_AT_A_SPOT):
                situation = yield from regain_path(situation, path, goal, within_m - THERE_M, self._profile, tries)
                tries += 1
            elif spots < SPOTS_A_WALK and not near_goal:
                self._shunned.append((situation.t, path[_SHUN_AHEAD_POINTS]))
                tries, spots = 0, spots + 1
            else:
                return Outcome(situation, "stuck")
            stalled = Stall(situation, _PATIENCE_S)
        return Outcome(situation, "arrived")

    def _follow(
        self, situation: Situation, path: Floats, goal: Point, within_m: float, stalled: Stall
    ) -> Move[tuple[Situation, Floats, bool]]:
        """Walk a path until it needs planning again. Also gives what is left of it, and whether it led no further."""
        profile, planned_t = self._profile, situation.t
        while situation.t < planned_t + REPLAN_S and situation.pose.distance_to(goal) > within_m:
            nearby, pose = situation.nearby, situation.pose
            waypoints = _waypoints(situation, path)
            if nearby is not None and (blind_spot := first_blind_spot(nearby, pose, path, profile)):
                if (
                    blind_spot.off_path_m < profile.width_m / 4
                    and situation.t == planned_t
                    and not is_faulted(situation)
                ):
                    self._held_by = UNSEEN_FLOOR
                    return situation, path, True
                if blind_spot.too_near and situation.t > planned_t + _SOONEST_REPLAN_S:
                    break
                waypoints = self._looking(waypoints, nearby, pose, path, blind_spot)
            situation = yield waypoints
            path = _ahead(path, situation.pose)
            if stalled(situation):
                self._held_by = situation.held or self._held_by
                return situation, path, True
        return situation, path, False

    def _looking(
        self, waypoints: Waypoints, nearby: Clearance, pose: Pose, path: Floats, blind_spot: BlindSpot
    ) -> Waypoints:
        """The same waypoints, facing a blind spot on the way, if that would show it and there is room to turn."""
        first = must_face(nearby, pose, blind_spot, self._profile)
        heading = pose.heading_to(blind_spot.point) if first else gaze(nearby, pose, path, blind_spot, self._profile)
        if heading is None or clearance_between(nearby, self._profile, pose, [Pose(*pose.xy, heading)]).min() < 0:
            return waypoints
        if first:
            return Waypoints(waypoints.t, (Pose(*pose.xy, heading),), shuffle=True)
        return replace(waypoints, gaze=heading)

    def _replan(
        self, situation: Situation, last: Floats | None, goal: Point, within_m: float, keep_out: KeepOut | None
    ) -> Floats | None:
        """On a large map only the near part of the last path is planned again, unless that needs a long way round."""
        if last is not None and self._large:
            near, grid = last[:_NEAR_POINTS], self._snapshot(situation.pose.xy)
            aim, off_m = (goal, within_m) if len(near) == len(last) else ((near[-1, 0], near[-1, 1]), _REJOIN_M)
            path = self._plan(situation, grid, aim, off_m, keep_out)
            if path is not None and path_length_m(path) < path_length_m(near) + _DETOUR_M:
                return np.concatenate([path, last[_NEAR_POINTS:]])
        grid = self._snapshot(None)
        self._large = grid.large
        return self._plan(situation, grid, goal, within_m, keep_out)

    def _plan(
        self, situation: Situation, grid: Grid, goal: Point, within_m: float, keep_out: KeepOut | None
    ) -> Floats | None:
        barred = keep_out(grid) if keep_out else None
        rows, columns = np.ogrid[: grid.free.shape[0], : grid.free.shape[1]]
        for t, point in self._shunned:
            if situation.t - t < SHUN_S:
                row, column = grid.cells(point)
                disc = np.hypot(rows - row, columns - column) * grid.cell_m <= _SHUN_M
                barred = disc if barred is None else barred | disc
        blind = np.zeros_like(grid.free)
        if situation.nearby is not None:
            blind[grid.cells(too_near_to_see(situation.nearby, situation.pose, self._profile))] = True
            # Near the body the guard's grid overrides the map: it decides what is allowed, and has drifted less.
            blocked = grid.blocked.copy()
            blocked[grid.cells(situation.nearby.centres(situation.nearby.clear))] = False
            blocked[grid.cells(situation.nearby.centres(situation.nearby.blocked))] = True
            grid = replace(grid, blocked=blocked, fences=situation.nearby.fences)
        for through_unseen in (False, True):
            roadmap = Roadmap(grid, self._profile, situation.pose, barred, through_unseen=through_unseen, avoid=blind)
            if path := roadmap.path_to(goal, within_m):
                return np.array(path)
        return None


class _Progress:
    """Bounds a walk in time. Finding that it must go another, longer way starts the count again, a few times."""

    def __init__(self, t: float) -> None:
        self._least_m, self._since_t, self._detours = math.inf, t, 0

    def is_lost(self, t: float, path: Floats) -> bool:
        left_m = path_length_m(path)
        detour = left_m > self._least_m + _DETOUR_M and self._detours < DETOURS_A_WALK
        if detour or left_m < self._least_m - _NEARER_M:
            self._least_m, self._since_t, self._detours = left_m, t, self._detours + detour
        return t - self._since_t > NO_PROGRESS_S


def _ahead(path: Floats, pose: Pose) -> Floats:
    """What is left of a path, from its point nearest the body."""
    nearest = int(np.linalg.norm(path[:_POINTS_SENT] - pose.xy, axis=1).argmin())
    return path[min(nearest, len(path) - 2) :]


def _waypoints(situation: Situation, path: Floats) -> Waypoints:
    points = path[1:_POINTS_SENT].tolist()
    far = situation.pose.distance_to(points[-1]) > 0.3
    yaw = situation.pose.heading_to(points[-1]) if far else situation.pose.yaw
    return Waypoints(situation.t, tuple(Pose(x, y, yaw) for x, y in points))
