"""The legs of a route that are grounded in walls and doors: out of a room, straight on, the second door."""

from __future__ import annotations

import math

import numpy as np

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.intent import Done
from navmcp_edge.core.route import Leg
from navmcp_edge.mapping.floorplan import Doorway
from navmcp_edge.navigation.behaviours.candidates import SearchGoal
from navmcp_edge.navigation.behaviours.context import Behaviour, BehaviourContext
from navmcp_edge.navigation.behaviours.search import explore
from navmcp_edge.perception.semantic_map import MapSnapshot

_STRIDE_M = 2.0
"""How far to go before the next snapshot: doors in a side wall show only from near by."""
_NUDGE_M = 0.6
_ROOM_TO_TURN_M = 0.45
_THROUGH_M = 0.85
_DOOR_OFFSET_M = 2.5


def walk_ahead(context: BehaviourContext, distance_m: float | None) -> Behaviour[Done]:
    """Keep the present heading for that far, or for as long as the way goes."""
    line = context.now.pose
    if distance_m is not None and distance_m <= _NUDGE_M:
        yield from context.nudge(Pose(distance_m))
    else:
        yield from context.get_bearings()
        while (yield from _stride(context, line, math.inf if distance_m is None else distance_m)):
            pass
    walked_m = line.relative(context.now.pose).x
    short = walked_m < _NUDGE_M if distance_m is None else abs(walked_m - distance_m) > 0.3
    return Done("stuck", f"the way ends after {abs(walked_m):.1f} m") if short else Done("arrived")


def leave_room(context: BehaviourContext) -> Behaviour[Done]:
    """By the nearest door, ending just outside it and facing away."""
    yield from context.get_bearings()
    room = context.refresh().here
    if room is None:
        return Done("ungrounded", "the robot is not inside any mapped room")

    def doors(snapshot: MapSnapshot) -> list[Doorway]:
        closed = snapshot.rooms_named(context.intent.avoid_rooms)
        return [d for d in snapshot.plan.doorways if room in d.rooms and d.rooms[d.rooms[0] == room] not in closed]

    yield from explore(
        context, SearchGoal(only=frozenset({room})), lambda snapshot: Done("found") if doors(snapshot) else None
    )
    if not doors(context.snapshot):
        return Done("ungrounded", "no door was found in this room")
    return (
        yield from _go_through(
            context, min(doors(context.snapshot), key=lambda d: context.snapshot.plan.walk_m(d.centre))
        )
    )


def to_door(context: BehaviourContext, leg: Leg) -> Behaviour[Done]:
    """Count doors while walking straight on. One is settled on only once the robot is near enough to have seen
    every door before it."""
    line, ordinal, going = context.now.pose, leg.ordinal or 1, True
    yield from context.get_bearings()
    while True:
        doors = _doors_along(context.refresh(), line, leg.side)
        door = doors[ordinal - 1 if ordinal > 0 else -1] if len(doors) >= abs(ordinal) else None
        along_m = line.relative(Pose(*door.centre)).x if door else math.inf
        near = ordinal > 0 and along_m - line.relative(context.now.pose).x < _STRIDE_M
        if door and (near or not going):
            break
        if not going:
            return Done("ungrounded", f"only {len(doors)} such doors were seen before the way ended")
        going = yield from _stride(context, line, along_m if ordinal > 0 else math.inf)
    if leg.enter:
        return (yield from _go_through(context, door))
    before = _facing_through(context, door).compose(Pose(-_THROUGH_M))
    ending = yield from context.walk(before)
    return Done("arrived") if ending == "arrived" else Done("stuck", "the way to that door is blocked")


def _doors_along(snapshot: MapSnapshot, line: Pose, side: str | None) -> list[Doorway]:
    placed = [(line.relative(Pose(*door.centre)), door) for door in snapshot.plan.doorways]
    return [
        door
        for spot, door in sorted(placed, key=lambda pair: pair[0].x)
        if snapshot.here in door.rooms
        and spot.x > door.width_m / 2
        and abs(spot.y) < _DOOR_OFFSET_M
        and side in (None, "left" if spot.y > 0 else "right")
    ]


def _stride(context: BehaviourContext, line: Pose, until_m: float) -> Behaviour[bool]:
    """Go on along a line, over floor that is known to be open. False when no ground was gained."""
    plan, from_m = context.refresh().plan, line.relative(context.now.pose).x
    goal = None
    for along_m in np.arange(from_m + 0.25, min(from_m + _STRIDE_M, until_m) + 0.01, 0.05).tolist():
        # A corridor is seldom exactly along the heading, so the line may be left by a little.
        spots = [line.compose(Pose(along_m, aside_m)) for aside_m in (0, 0.2, -0.2, 0.4, -0.4, 0.6, -0.6)]
        cells = plan.grid.cells(np.array([spot.xy for spot in spots]))
        direct = plan.roadmap.walk_m[cells] < along_m - from_m + 1.0
        if not direct.any():
            break
        roomy = direct & (plan.roadmap.clearance_m[cells] >= _ROOM_TO_TURN_M)
        goal = spots[int(roomy.argmax())] if roomy.any() else goal
    if goal is None:
        return False
    yield from context.walk(goal)
    return line.relative(context.now.pose).x - from_m > 0.15


def _facing_through(context: BehaviourContext, door: Doorway) -> Pose:
    """On the threshold, facing away from the robot's side."""
    threshold = Pose(*door.centre, door.normal_rad)
    return threshold if threshold.relative(context.now.pose).x < 0 else threshold.compose(Pose(yaw=math.pi))


def _go_through(context: BehaviourContext, door: Doorway) -> Behaviour[Done]:
    threshold = _facing_through(context, door)
    beyond = threshold.compose(Pose(_THROUGH_M))
    ending = yield from context.walk(beyond)
    if ending != "arrived":  # What lies beyond may be unmapped until it has been faced.
        yield from context.walk(threshold.compose(Pose(-_THROUGH_M)))
        ending = yield from context.walk(beyond)
    return Done("arrived") if ending == "arrived" else Done("stuck", "the doorway is blocked")
