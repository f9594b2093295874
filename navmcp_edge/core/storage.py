"""The ledger's port. Every call blocks until its rows are committed, or raises `StorageError`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.patrol import Baseline, DepthView, PatrolReport
from navmcp_edge.core.records import Instance, Json, Keyframe, Note, Place, Reading, Sighting, Turn
from navmcp_edge.core.result import Brief, Result
from navmcp_edge.core.sensing import Image
from navmcp_edge.core.text_detection import TextDetection


@dataclass(frozen=True)
class Shot:
    """A picture on its way to becoming a keyframe, with what the detector found in it."""

    t: float
    pose: Pose
    epoch: str
    image: Image
    reason: str
    sightings: tuple[Sighting, ...]


@dataclass(frozen=True)
class Unfinished:
    mission: str
    question: str
    choices: tuple[str, ...]
    robot: str
    setup: Json
    time_limit_s: float
    reason: str | None
    """Why it was stopped or failed. None if its process died."""
    is_latest: bool


@dataclass(frozen=True)
class Recalled:
    """All that a mission had committed when it was cut off."""

    mission: str
    elapsed_s: float
    walked_m: float
    """From keyframe to keyframe, so a little short."""
    keyframes: tuple[Keyframe, ...]
    sightings: tuple[Sighting, ...]
    readings: tuple[Reading, ...]
    instances: tuple[Instance, ...]
    places: tuple[Place, ...]
    turns: tuple[Turn, ...]
    notes: tuple[Note, ...]
    open_goals: dict[str, int]
    text_detections: tuple[TextDetection, ...] = ()
    cut_turn: int = 0
    """The turn that was in progress. It keeps what it had stored, and the mission goes on with the next."""


class Ledger(Protocol):
    def open_mission(self, brief: Brief) -> str:
        """Returns the mission's id."""

    def interrupted(self) -> Unfinished | None:
        """The latest mission that is unfinished and that no process is running."""

    def reopen_mission(self, mission: str) -> Recalled: ...

    def last_instance(self) -> int:
        """The highest instance id in use."""

    def add_keyframe(self, mission: str, turn: int, shot: Shot) -> Keyframe: ...

    def picture(self, keyframe: Keyframe) -> Image: ...

    def earlier_keyframe(self, name: str) -> tuple[Keyframe, float] | None:
        """Of any mission, with its age in seconds. None if there is none, or its picture has been pruned."""

    def add_mark(self, mission: str, turn: int, epoch: str, sighting: Sighting) -> None: ...

    def add_readings(self, mission: str, turn: int, readings: Sequence[Reading]) -> None: ...

    def put_text_detections(self, mission: str, text_detections: Sequence[TextDetection]) -> None:
        """Add them, or update those with the same keyframe and box."""

    def put_findings(self, mission: str, instances: Sequence[Instance], places: Sequence[Place], epoch: str) -> None:
        """Update these instances, and replace the mission's places of this epoch."""

    def move_keyframes(self, mission: str, motions: Mapping[str, Pose], old_epoch: str, epoch: str) -> None:
        """Move each keyframe and its sightings. If the epoch changes, the old epoch's places and sketch are deleted."""

    def put_map(self, mission: str, epoch: str, sketch: Json) -> None:
        """Replace the mission's sketch of the map of this epoch."""

    def baseline(self, site: str, epoch: str) -> Baseline | None:
        """None if no patrol of that site has been made in this frame."""

    def put_patrol(
        self, mission: str, site: str, epoch: str, report: PatrolReport, views: Sequence[DepthView]
    ) -> PatrolReport:
        """Replace the site's baseline. Gives the report with its pictures dated."""

    def add_turn(self, mission: str, turn: Turn) -> None: ...

    def add_note(self, mission: str, note: Note) -> None: ...

    def put_goal(self, mission: str, turn: int, text: str, *, resolved: bool) -> None: ...

    def close_mission(self, result: Result) -> None: ...
