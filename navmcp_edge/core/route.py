"""A spoken route as it was understood."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from navmcp_edge.core.geometry import Point

Action = Literal[
    "leave_room",
    "go_to_room",
    "go_to_object",
    "search_room",
    "turn",
    "walk",
    "door",
    "explore",
    "tour",
    "return_to_start",
    "unknown",
]
Side = Literal["left", "right"]


@dataclass(frozen=True)
class Leg:
    action: Action
    text: str
    """The clause as it was said. A clause such as "go left two metres" makes more than one leg."""
    place: str | None = None
    """The room to go to, search or leave, or in which the target stands. None is the room that the robot is in."""
    target: str | None = None
    """The object to go to, or to search a room for."""
    attributes: tuple[str, ...] = ()
    """Words that pick the target out from others of its kind."""
    angle_rad: float | None = None
    """How far to turn: left is positive."""
    distance_m: float | None = None
    """How far to walk: negative is backwards, and None is forwards as far as the way goes."""
    ordinal: int | None = None
    """Which door: 1 is the first that the robot comes to, and -1 the last."""
    side: Side | None = None
    enter: bool = False
    """Whether to go through the door, rather than stop at it."""
    point: Point | None = None
    """Where `place` is, if the operator named it."""
    labels: frozenset[str] = frozenset()
    """The detector's other labels that count as the target: an armchair is a chair."""


@dataclass(frozen=True)
class Route:
    legs: tuple[Leg, ...]
    avoid_rooms: tuple[str, ...] = ()
    """Rooms to stay out of, by their usual names."""
