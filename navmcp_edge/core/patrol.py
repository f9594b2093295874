"""Patrols, what they find, and the questions that are answered from memory."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.records import Citation, Json, Keyframe, Position
from navmcp_edge.core.sensing import Box

PATROL = "Patrol the site"
NEEDS_SITE = "A patrol needs a site, to remember what it saw. Give --site NAME, or set site.name."
UNNAMED_OBJECT = "object"
"""The label of a change that depth found, and that no model has a word for."""


@dataclass(frozen=True)
class Patrol:
    pass


@dataclass(frozen=True)
class LastSeen:
    name: str
    room: str | None = None


@dataclass(frozen=True)
class ChangesSince:
    """With no time, it is what the latest patrol found."""

    days_back: int | None = None
    """From the start of the day so many before today."""
    weekday: int | None = None
    """From the start of the last such day. Monday is 0."""
    hours_back: float | None = None
    room: str | None = None


Recollection = LastSeen | ChangesSince
Task = Patrol | Recollection


@dataclass(frozen=True, eq=False)
class DepthView:
    """A keyframe's depth, as its colour camera saw it. Zero is unknown."""

    keyframe: Keyframe
    to_body: Floats
    half_tangents: tuple[float, float]
    """Of the field of view, across and down."""
    depth_m: Floats


@dataclass(frozen=True)
class Item:
    """An object of a site's inventory. Its id lasts from one patrol to the next, even if it is moved."""

    id: int
    label: str
    place: str
    position: Position
    width_m: float
    keyframe: str
    box: Box
    missed: int = 0
    """How many patrols in a row have neither found it nor seen its spot empty."""

    def as_json(self) -> Json:
        at = [round(value, 2) for value in self.position]
        return {"id": self.id, "label": self.label, "place": self.place, "position": at, "keyframe": self.keyframe}


@dataclass(frozen=True)
class Change:
    kind: Literal["added", "removed", "moved"]
    label: str
    place: str
    """Where it is now, or was."""
    position: Position
    before: Citation
    after: Citation
    item: int | None = None
    moved_from: str | None = None

    def in_words(self) -> str:
        if self.kind != "moved":
            return f"{self.label} {'added to' if self.kind == 'added' else 'removed from'} the {self.place}"
        within = self.moved_from == self.place
        return f"{self.label} moved {'within' if within else f'from the {self.moved_from} to'} the {self.place}"

    def as_json(self) -> Json:
        return {
            "kind": self.kind,
            "label": self.label,
            "place": self.place,
            "moved_from": self.moved_from,
            "item": self.item,
            "position": [round(value, 2) for value in self.position],
            "before": self.before.as_json(),
            "after": self.after.as_json(),
        }


@dataclass(frozen=True)
class Baseline:
    """What a patrol leaves for the next to compare with."""

    views: tuple[DepthView, ...]
    inventory: tuple[Item, ...]


@dataclass(frozen=True)
class PatrolReport:
    first: bool
    changes: tuple[Change, ...]
    inventory: tuple[Item, ...]
    not_entered: tuple[str, ...]

    def as_json(self) -> Json:
        return {"inventory": [item.as_json() for item in self.inventory], "not_entered": list(self.not_entered)}
