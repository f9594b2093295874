"""The typed query language, between English and everything else. `docs/questions.md` describes it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal, TypeVar

from navmcp_edge.core.text_query import TextQuery
from navmcp_edge.core.vocabulary import COLOURS, MATERIALS

T = TypeVar("T")

ANYTHING = "thing"
"""The name of a thing of any kind."""
FOR_A_USE = "something to "
"""Begins the name of a thing that is known only by what it is for."""
REGIONS = frozenset({"floor", "ground", "wall", "ceiling", "corner", "alcove", "middle", "centre", "center", "back"})
"""Parts of any room. They say where a thing is, and are not looked for."""

Quantifier = Literal["the", "any", "all"]
Order = Literal["more", "less", "same"]


@dataclass(frozen=True)
class Relation:
    kind: str
    """Such as "on", "under", "next to", "between" or "nearest"."""
    others: tuple[Thing | Room, ...]
    part: str | None = None
    """Of the other: "foot", in "at the foot of the bed"."""


@dataclass(frozen=True)
class Room:
    name: str | None = None
    attributes: tuple[str, ...] = ()
    containing: tuple[Thing, ...] = ()
    relations: tuple[Relation, ...] = ()
    here: bool = False
    """It is the one in which the question was asked."""
    quantifier: Quantifier = "the"


@dataclass(frozen=True)
class Thing:
    name: str
    """Singular, lower case, and the usual one."""
    attributes: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()
    room: Room | None = None
    quantifier: Quantifier = "the"
    plural: bool = False
    number: int | None = None

    @property
    def vague(self) -> bool:
        """Whether its name is no label for the detector."""
        return self.name == ANYTHING or self.name.startswith(FOR_A_USE)


@dataclass(frozen=True)
class Exists:
    thing: Thing


@dataclass(frozen=True)
class Count:
    """With no bounds it asks for the number; with any, whether the number is within them."""

    thing: Thing
    least: int | None = None
    most: int | None = None


@dataclass(frozen=True)
class Is:
    """Whether a colour, a material, a state or any other word holds of it."""

    thing: Thing | Room
    word: str


@dataclass(frozen=True)
class Attribute:
    """Its colour, material, state, shape and so on. With no aspect, what tells it from others: "which rug?"."""

    thing: Thing | Room
    aspect: str | None = None
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Where:
    thing: Thing
    options: tuple[Thing, ...] = ()
    """Each is anything in one of the places offered."""
    room_only: bool = False


@dataclass(frozen=True)
class WhatIs:
    """The names of what fits a description."""

    thing: Thing


@dataclass(frozen=True)
class Measure:
    """Its size, width or height, or its distance from `to`."""

    aspect: str
    thing: Thing
    to: Thing | None = None


@dataclass(frozen=True)
class Compare:
    """In size, width, height, distance from `to`, number, room or colour."""

    aspect: str
    order: Order
    thing: Thing
    other: Thing
    to: Thing | None = None


@dataclass(frozen=True)
class Which:
    """The one of two that `Compare` would find to be more, or less."""

    aspect: str
    order: Order
    thing: Thing
    other: Thing
    to: Thing | None = None


@dataclass(frozen=True)
class Not:
    query: Query


@dataclass(frozen=True)
class And:
    queries: tuple[Query, ...]


@dataclass(frozen=True)
class Or:
    queries: tuple[Query, ...]


@dataclass(frozen=True)
class Arrive:
    """An order to walk to a place that the operator has named."""

    room: Room


Query = (
    Exists | Count | Is | Attribute | Where | WhatIs | Measure | Compare | Which | Not | And | Or | Arrive | TextQuery
)


def parts(value: object, kind: type[T]) -> Iterator[T]:
    """Each part of a query that is of this kind, outermost first."""
    if isinstance(value, kind):
        yield value
    if is_dataclass(value):
        value = tuple(getattr(value, field.name) for field in fields(value))
    for inner in value if isinstance(value, tuple) else ():
        yield from parts(inner, kind)


def subjects(query: Query | None) -> list[Thing | Room]:
    """What it asks about, as against what only describes those."""
    match query:
        case Not():
            return subjects(query.query)
        case And() | Or():
            return [subject for inner in query.queries for subject in subjects(inner)]
        case Compare() | Which() | Measure():
            return list(filter(None, (query.thing, getattr(query, "other", None), query.to)))
        case Arrive():
            return [query.room]
        case None | TextQuery():
            return []
    return [query.thing]


def aspect_of(word: str) -> str:
    return "colour" if word in COLOURS else "material" if word in MATERIALS else "state"


def asks_yes_or_no(query: Query | None) -> bool:
    bounded = isinstance(query, Count) and (query.least, query.most) != (None, None)
    return bounded or isinstance(query, Exists | Is | Compare | Not | And | Or)


def as_json(value: object) -> Any:
    """A query or a part of one, without the fields that have their defaults."""
    if isinstance(value, tuple):
        return [as_json(inner) for inner in value]
    if not is_dataclass(value):
        return value
    given = (field.name for field in fields(value) if getattr(value, field.name) != field.default)
    return {"type": type(value).__name__} | {name: as_json(getattr(value, name)) for name in given}
