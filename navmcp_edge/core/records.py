"""The evidence that a mission gathers, as the ledger stores it. Times are seconds of mission time."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.household import ROOM_KINDS
from navmcp_edge.core.perception import Opinion
from navmcp_edge.core.sensing import Box

Position = tuple[float, float, float]
Json = dict[str, Any]

LEAST_ROOM_M2 = 3.0
"""A smaller patch of floor is a threshold or a gap behind furniture, not a room to be searched."""
COVERED = 0.85
"""The share of a place that must have been examined before anything is said to be absent from it."""

UNNAMED = "unidentified room"
THIS_ROOM = "this room"
"""Among the names of a room: it is the one in which the mission began."""
VISIT_M = 30.0
"""Sightings further apart than this, in distance walked, belong to different visits: odometry drifts between them."""


def moved_position(position: Position, by: Pose) -> Position:
    return *by.place(position[:2]), position[2]


@dataclass(frozen=True, slots=True)
class Keyframe:
    id: str
    t: float
    pose: Pose
    epoch: str
    image: Path
    reason: str
    """What was new in it."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """One box from the detector, placed on the map by depth."""

    label: str
    score: float
    box: Box
    position: Position
    width_m: float
    height_m: float
    viewpoint: Pose
    walked_m: float = 0.0
    keyframe: str = ""
    instance: int = 0
    opinion: Opinion | None = None
    """None if its crop was not shown to the classifier."""
    span_m: float | None = field(default=None, compare=False)
    """Its width along its own face, where depth shows how that is turned. `width_m` is across the view."""

    def moved(self, by: Pose) -> Sighting:
        return replace(self, position=moved_position(self.position, by), viewpoint=by.compose(self.viewpoint))

    @property
    def range_m(self) -> float:
        return self.viewpoint.distance_to(self.position[:2])

    @property
    def cut_off(self) -> bool:
        """Whether the box runs out of the side of the picture, so that its middle is not the object's."""
        return self.box[0] < 0.015 or self.box[2] > 0.985

    @property
    def clarity(self) -> float:
        """How well it shows the object, for comparing views: near, whole and surely detected is best."""
        return (0.6 if self.cut_off else 1.0) * math.sqrt(self.score) / max(self.range_m, 2.0)


ReadingSource = Literal["summarizer", "classifier", "pixels"]


@dataclass(frozen=True, slots=True)
class Reading:
    """What was read of a keyframe, or of one object in it."""

    keyframe: str
    query: str
    reply: str
    probability: float | None = None
    instance: int | None = None
    source: ReadingSource = "summarizer"
    sure: bool = False
    """Whether such readings have measured right nine times in ten. Any other is a guess."""


Status = Literal["candidate", "confirmed", "rejected", "remembered"]


@dataclass(frozen=True)
class Instance:
    """One physical object: the sightings of this mission that agree on a label and a position."""

    id: int
    label: str
    position: Position
    width_m: float
    height_m: float
    epoch: str
    status: Status = "candidate"
    """`remembered` is from an earlier mission or a second scoring: a place to look, never evidence."""
    sightings: tuple[Sighting, ...] = ()
    inspected: bool = False
    """Whether the robot has walked up to it and examined it from close by."""
    traits: dict[str, bool] = field(default_factory=dict)
    """Describing words that were checked against it."""
    room: int | None = None
    places: tuple[str, ...] = ()
    """The names that fit where it stands, best first."""
    score: float = 0.0
    """The detector's best for it, in any mission."""
    age_s: float | None = None
    """Since it was last seen, if it is only remembered."""
    earlier_keyframe: str | None = None
    """The best that an earlier mission took of it."""

    @property
    def best(self) -> Sighting:
        """The sighting that shows it most fully."""
        return max(self.sightings, key=lambda sighting: sighting.clarity)

    @property
    def recognised(self) -> bool:
        """Whether it is confirmed by the classifier or a planner, and not by the detector alone."""
        return self.status == "confirmed" and any(seen.opinion in ("agrees", "marked") for seen in self.sightings)


@dataclass(frozen=True, slots=True)
class Place:
    """A room, and how thoroughly this mission has searched it."""

    id: int
    epoch: str
    names: tuple[str, ...]
    """What its furniture makes it, best first. Empty if nothing tells."""
    area_m2: float
    coverage: float
    open: bool
    """Whether it has an edge beyond which nothing has been seen."""
    keyframes: tuple[str, ...] = ()
    """Views into it."""
    unexplained: int = 0
    """How many large shapes in it have been seen from one side only, and not recognised."""

    @property
    def name(self) -> str:
        return next((name for name in self.names if name != THIS_ROOM), UNNAMED)

    @property
    def searched(self) -> bool:
        return self.coverage >= COVERED and not self.open and not self.unexplained


def is_room(name: str, area_m2: float) -> bool:
    """A place too small to be a room is one all the same if its furniture names it."""
    return area_m2 >= LEAST_ROOM_M2 or name in ROOM_KINDS


def distinct_places(places: Sequence[Place]) -> list[Place]:
    """A room that was mapped both before and after a restart is given once, as it was examined most."""
    examined_m2: defaultdict[tuple[str, str], float] = defaultdict(float)
    for place in places:
        examined_m2[place.name, place.epoch] += place.area_m2 * place.coverage
    fullest = dict(sorted(examined_m2, key=examined_m2.__getitem__))
    # Keep only the latest epoch's unnamed rooms: earlier ones may have names by now.
    fullest[UNNAMED] = places[-1].epoch if places else ""
    return [place for place in places if fullest[place.name] == place.epoch]


@dataclass(frozen=True, slots=True)
class ToolCall:
    tool: str
    arguments: Json


@dataclass(frozen=True, slots=True)
class Turn:
    """A finished call."""

    number: int
    planner: str
    call: ToolCall
    result: Json
    """A refused or invalid call has the key `error`."""
    started_s: float
    ended_s: float


@dataclass(frozen=True, slots=True)
class Note:
    turn: int
    text: str


@dataclass(frozen=True, slots=True)
class Citation:
    keyframe: Keyframe
    claim: str
    box: Box | None = None
    taken_at: datetime | None = None
    """Given where the picture may be of another mission."""

    def as_json(self) -> Json:
        return {
            "keyframe": self.keyframe.id,
            "t": round(self.keyframe.t, 2),
            "image": str(self.keyframe.image),
            "claim": self.claim,
            "box": self.box and [round(edge, 3) for edge in self.box],
            **({"taken_at": self.taken_at.isoformat(timespec="seconds")} if self.taken_at else {}),
        }


Basis = Literal["measured", "read", "planner"]
"""What an answer rests on: detection and depth, a sure reading of a crop or of text, or a planner's own look."""
PLANNERS_WORD = "This rests on the planner's own reading of the pictures, which the robot has not checked."


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    choice: str | None
    citations: tuple[Citation, ...]
    supported: bool
    """True only when the gate accepted it. Otherwise `choice` is a guess."""
    basis: Basis | None = None
