"""What the runtime says that it has just done. A recording keeps these in order, and a replay does the same again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from navmcp_edge.core.geometry import STILL, Point, Pose, Twist
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.marks import NamedPlace
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.core.records import Json, Position, Sighting
from navmcp_edge.core.sensing import Box, DepthFrame, RobotState, View


@dataclass(frozen=True, slots=True)
class RecordedEvent:
    pass


EventSink = Callable[[RecordedEvent], None]
"""Takes an event from any thread. It touches only memory, so the control tick may call it."""


def ignore(event: RecordedEvent) -> None:
    """The `EventSink` of a runtime that nothing records."""


@dataclass(frozen=True, slots=True)
class Guarded(RecordedEvent):
    """The velocity asked for in one tick, and the one allowed."""

    armed: bool
    wanted: Twist
    allowed: Twist
    reason: str
    """Why the robot is slowed, held or disarmed. Empty if it is not."""
    held: bool


@dataclass(frozen=True, slots=True)
class Ticked(RecordedEvent):
    state: RobotState | None
    walked_m: float
    guard: Guarded


@dataclass(frozen=True, slots=True)
class Sent(RecordedEvent):
    """A command that really left for the body."""

    kind: str
    velocity: Twist = STILL
    pitch_rad: float = 0.0


@dataclass(frozen=True, slots=True)
class Sensed(RecordedEvent):
    frame: DepthFrame


@dataclass(frozen=True, slots=True)
class NewMap(RecordedEvent):
    epoch: str


@dataclass(frozen=True, slots=True)
class Mapped(RecordedEvent):
    """The depth frame of this time went into the map."""

    frame_t: float
    traces: tuple[tuple[float, float], ...] = ()
    walked_m: float = 0.0
    frame: Pose = Pose()  # noqa: RUF009 (a pose is frozen)
    """Where odometry's origin was on the map."""


@dataclass(frozen=True, slots=True)
class Shifted(RecordedEvent):
    """The map was redrawn."""

    shift: MapShift
    frame: Pose


@dataclass(frozen=True, slots=True)
class JoinedSite(RecordedEvent):
    """From here on the map holds a saved site, which the recording does not."""

    name: str


@dataclass(frozen=True, slots=True)
class Charted(RecordedEvent):
    """A snapshot of the map was made. Each follows from the last, so those of the executor count too."""

    pose: Pose
    avoid_rooms: tuple[str, ...]
    walking: bool = False


@dataclass(frozen=True, slots=True)
class Committed(RecordedEvent):
    """The snapshot from this pose went into the ledger."""

    pose: Pose


@dataclass(frozen=True, slots=True)
class Sought(RecordedEvent):
    labels: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Shown(RecordedEvent):
    """A view, and what was done with it."""

    view: View
    still: bool
    event: RecordedEvent


@dataclass(frozen=True, slots=True)
class Filmed(RecordedEvent):
    """The view was taken only for the recording."""


@dataclass(frozen=True, slots=True)
class Examined(RecordedEvent):
    mission_s: float
    walked_m: float
    asked: str
    """Why it was to be kept whatever it showed. Empty if that was left to the observer."""
    keyframe: str
    """Empty if it was not kept."""
    sightings: tuple[Sighting, ...]


@dataclass(frozen=True, slots=True)
class Deciphered(RecordedEvent):
    """The reader searched a still, which was the last view examined at full resolution, for text."""

    keyframe: str
    walked_m: float


@dataclass(frozen=True, slots=True)
class SoughtPlaces(RecordedEvent):
    names: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Captioned(RecordedEvent):
    keyframe: str


@dataclass(frozen=True, slots=True)
class Inspected(RecordedEvent):
    label: str
    position: Position
    attributes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Marked(RecordedEvent):
    keyframe: str
    box: Box
    label: str


@dataclass(frozen=True, slots=True)
class Dismissed(RecordedEvent):
    label: str
    position: Position


@dataclass(frozen=True, slots=True)
class RoomNamed(RecordedEvent):
    name: str
    point: Point


@dataclass(frozen=True, slots=True)
class Asked(RecordedEvent):
    """The summarizer was asked about a keyframe, or about one object in it."""

    keyframe: str
    queries: tuple[VisualQuestion, ...]
    of: Sighting | None


@dataclass(frozen=True, slots=True)
class Began(RecordedEvent):
    mission: str
    question: str
    choices: tuple[str, ...]
    epoch: str
    start: Pose
    resumed: bool
    named: tuple[NamedPlace, ...] = ()
    """The operator's places on its map."""


@dataclass(frozen=True, slots=True)
class Called(RecordedEvent):
    planner: str
    tool: str
    arguments: Json


@dataclass(frozen=True, slots=True)
class Returned(RecordedEvent):
    turn: int
    result: Json


@dataclass(frozen=True, slots=True)
class Reported(RecordedEvent):
    """A line of progress."""

    line: str


@dataclass(frozen=True, slots=True)
class Ended(RecordedEvent):
    result: Json
    """In its public form."""


@dataclass(frozen=True, slots=True)
class Lost(RecordedEvent):
    """The disk fell behind, and so many events were left out."""

    cues: int


@dataclass(frozen=True, slots=True)
class Closed(RecordedEvent):
    """The last of a recording that was not cut off."""

    full: bool


@dataclass(frozen=True)
class RecordedMission:
    began: Began
    result: Json | None
    """None if the recording ends first."""
    whole: bool
    """False if it began with a map or evidence from before the recording."""
