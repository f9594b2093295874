"""The text known on one map, and the rooms that it names."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from navmcp_edge.core.geometry import Point, Pose
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.records import THIS_ROOM, UNNAMED, Place
from navmcp_edge.core.text_detection import TextDetection
from navmcp_edge.mapping.floorplan import Doorway, Floorplan
from navmcp_edge.mapping.roadmap import Roadmap
from navmcp_edge.perception.text.place_names import labels_in, names_given
from navmcp_edge.perception.text.signs import Line, Sign, gather

BESIDE_M = 0.8
"""The widest gap between a door's jamb and its sign."""
_MAX_REMEMBERED, _MAX_EXPOSURES = 300, 400
_IN_WALL_M = 0.55
_UNDECIDED_M = 0.1
"""A sign no nearer than this to one door than to another is the sign of neither."""
_STEP_OUT_M = 0.5
"""A sign is in the room that holds the air this far in front of it, which allows for drift."""


@dataclass(frozen=True, slots=True)
class Exposure:
    """A still that the reader has searched for text."""

    pose: Pose
    up_rad: float


class SignMap:
    """Change it from one thread; `signs` and `exposures` may be read from any."""

    def __init__(self) -> None:
        self.signs: tuple[Sign, ...] = ()
        self.exposures: tuple[Exposure, ...] = ()
        self.start: Pose | None = None
        """Where the mission began."""
        self._read: list[TextDetection] = []
        self._sought: tuple[str, ...] = ()

    def seek(self, names: Iterable[str]) -> None:
        """Let signs give rooms these names too."""
        self._sought = tuple(dict.fromkeys([*self._sought, *names]))

    def absorb(self, exposure: Exposure, text_detections: Sequence[TextDetection]) -> None:
        self.exposures = (*self.exposures[1 - _MAX_EXPOSURES :], exposure)
        if text_detections:
            self._read += text_detections
            self.signs = gather(self._read)

    def age(self) -> None:
        """A new mission begins. A code may have changed since, so what was read becomes only a place to look."""
        self._read, self.exposures, self._sought = self.memories(), (), ()
        self.signs = gather(self._read)

    def memories(self) -> list[TextDetection]:
        lines = [line.best for sign in self.signs for line in sign.lines if line.best.legible]
        return [replace(seen, keyframe="") for seen in lines[-_MAX_REMEMBERED:]]

    def recall(self, text_detections: Iterable[TextDetection]) -> None:
        """Take in what was read before this process."""
        self._read = [*text_detections, *self._read]
        self.signs = gather(self._read)

    def move(self, shift: MapShift) -> None:
        self._read = [seen.moved(shift.at(seen.walked_m), shift.epoch) for seen in self._read]
        self.exposures = tuple(replace(each, pose=shift.pose(each.pose)) for each in self.exposures)
        self.signs, self.start = gather(self._read), self.start and shift.pose(self.start)

    def room_names(self, plan: Floorplan) -> dict[int, tuple[str, ...]]:
        """For each room that has any, the names that the signs by its doors give it."""
        named: dict[int, tuple[str, ...]] = {}
        for sign in self.signs:
            names = names_given(sign.agreed_text, self._sought)
            if names and (room := room_behind(plan, sign)) is not None:
                named[room] = tuple(dict.fromkeys([*named.get(room, ()), *names]))
        # Two numbers on one room mean that the map has run two rooms together.
        return {room: names for room, names in named.items() if len(labels_in("; ".join(names))) < 2}

    def located(self, plan: Floorplan, places: dict[int, Place], ways: Roadmap | None) -> tuple[Sign, ...]:
        """The signs, each with its room, the room whose door it is beside, and the walk to it along `ways`."""
        first = plan.room_at(self.start.xy) if self.start and self.signs else None

        def names(room: int | None) -> tuple[str, ...]:
            return (*(places[room].names if room in places else ()), *[THIS_ROOM] * (room == first is not None))

        signs = []
        for sign in self.signs:
            behind = room_behind(plan, sign)
            inside = names(plan.room_at(in_front_of(sign.chief)))
            door_of = names(behind) or (UNNAMED,) * (door_beside(plan, sign) is not None)
            walk_m = _walk_m(ways, sign.chief) if ways else None
            lines = (
                Line(tuple(replace(s, places=inside, door_of=door_of, from_start_m=walk_m) for s in readings), agreed)
                for readings, agreed in ((line.readings, line.agreed) for line in sign.lines)
            )
            signs.append(Sign(tuple(lines)))
        return tuple(signs)


def _walk_m(ways: Roadmap, seen: TextDetection) -> float | None:
    """To the nearest floor straight out from it. Floor behind its wall may be nearer, and a long walk away."""
    face = Pose(*seen.position[:2], seen.facing_rad)
    for out_m in (0.5, 0.8, 1.1, 1.5, 2.0):
        spots = np.array([face.compose(Pose(out_m, aside_m)).xy for aside_m in (-0.4, -0.2, 0, 0.2, 0.4)])
        if math.isfinite(walk_m := float(ways.walk_to_m(spots).min())):
            return round(walk_m + out_m - _STEP_OUT_M, 1)
    return None


def in_front_of(seen: TextDetection) -> Point:
    return Pose(*seen.position[:2], seen.facing_rad).compose(Pose(_STEP_OUT_M)).xy


def door_beside(plan: Floorplan, sign: Sign) -> Doorway | None:
    """The doorway that a sign is beside or over."""
    gaps = []
    for door in plan.doorways:
        spot = Pose(*door.centre, door.normal_rad).relative(Pose(*sign.xy))
        gap_m = abs(spot.y) - (door.width_m + sign.chief.width_m) / 2
        parallel = abs(math.cos(door.normal_rad - sign.chief.facing_rad)) > 0.6
        if abs(spot.x) < _IN_WALL_M and gap_m < BESIDE_M and parallel:
            gaps.append((gap_m, door))
    gaps.sort(key=lambda pair: pair[0])
    return None if not gaps or (len(gaps) > 1 and gaps[1][0] - gaps[0][0] < _UNDECIDED_M) else gaps[0][1]


def room_behind(plan: Floorplan, sign: Sign) -> int | None:
    """The room that a sign would name. A notice inside a room, by its door, does not name the corridor outside."""
    if (door := door_beside(plan, sign)) is None:
        return None
    faces_second = math.cos(door.normal_rad - sign.chief.facing_rad) > 0
    behind, before = door.rooms if faces_second else door.rooms[::-1]
    room = plan.room(behind) if behind is not None else None
    if room is None or (room.corridor and room.entered) or door_count(plan, behind) > max(door_count(plan, before), 2):
        return None
    return behind


def door_count(plan: Floorplan, room: int | None) -> int:
    return sum(room in door.rooms for door in plan.doorways) if room is not None else 0
