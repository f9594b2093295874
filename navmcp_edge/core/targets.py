"""Descriptions of what is sought: an object, or text."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from navmcp_edge.core.records import Instance, Place

_NEAR_M = 0.9
"""The widest gap between two things of which one is said to be by the other."""


@dataclass(frozen=True)
class Kinship:
    """The words of the vocabulary that a name outside it may stand for, likeliest first."""

    same: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    """Near enough in meaning that one of them stands in the way of a "no"."""


@dataclass(frozen=True)
class ObjectTarget:
    """A description that picks out objects."""

    name: str
    labels: frozenset[str]
    """The detector's labels that count as `name`: an armchair is a chair."""
    attributes: tuple[str, ...] = ()
    rooms: tuple[str, ...] = ()
    """It must be in one of these, if any are given."""
    near: ObjectTarget | None = None
    same_room: bool = False
    """Whether it need only share a room with `near`."""

    def might_be(self, instance: Instance) -> bool:
        """Whether nothing yet known of the object itself rules it out."""
        return (
            instance.label in self.labels
            and instance.status != "rejected"
            and all(instance.traits.get(word, True) for word in self.attributes)
        )

    def fits_room(self, names: Iterable[str]) -> bool:
        return not self.rooms or not set(self.rooms).isdisjoint(names)

    def among(self, instances: Sequence[Instance]) -> list[Instance]:
        """The confirmed objects that fit the whole description."""
        found = [
            instance
            for instance in instances
            if instance.status == "confirmed"
            and self.might_be(instance)
            and all(word in instance.traits for word in self.attributes)
            and self.fits_room(instance.places)
        ]
        if self.near is None:
            return found
        anchors = self.near.among(instances)
        return [instance for instance in found if any(self.is_by(instance, anchor) for anchor in anchors)]

    def is_by(self, instance: Instance, anchor: Instance) -> bool:
        together = instance.room is not None and (instance.epoch, instance.room) == (anchor.epoch, anchor.room)
        return together if self.same_room else beside(instance, anchor)

    @property
    def confined(self) -> bool:
        """Whether the description says where to look, so that the whole building need not be searched."""
        return bool(self.rooms or self.near)

    def scope(self, instances: Sequence[Instance], places: Iterable[Place]) -> list[Place]:
        """The places known so far in which it would have to be."""
        fitting = [place for place in places if self.fits_room(place.names)]
        if self.near is None:
            return fitting
        anchored = {(anchor.epoch, anchor.room) for anchor in self.near.among(instances)}
        return [place for place in fitting if (place.epoch, place.id) in anchored]

    def unsettled(self, instance: Instance) -> bool:
        """Whether it may be the object wanted, but has yet to be looked at closely."""
        checked = instance.inspected and all(word in instance.traits for word in self.attributes)
        return self.might_be(instance) and not checked


def gap_m(one: Instance, other: Instance) -> float:
    return math.dist(one.position[:2], other.position[:2]) - (one.width_m + other.width_m) / 2


def beside(one: Instance, other: Instance) -> bool:
    return one.id != other.id and (one.epoch, one.room) == (other.epoch, other.room) and gap_m(one, other) <= _NEAR_M


@dataclass(frozen=True)
class TextTarget:
    """With nothing set, any text fits."""

    on: ObjectTarget | None = None
    """The object that bears it."""
    shop: str | None = None
    """The place on whose front it is."""
    words: tuple[str, ...] = ()
    """It has one of these."""
    code: bool = False
    """It shows a code, and `words` say what that is for."""
    room: str | None = None
    near: ObjectTarget | None = None
    nearest: bool = False
    """Whether the search must go on until nothing a shorter walk from the start is left unseen."""
    door: bool = False
    """It is beside a door: that of `room`, if one is given."""
    ahead: bool = False
    """It is what the robot faces now, so there is no search."""
    on_a_display: bool = False
    """`on` is there to show text, and is easier to read than to detect. So the right words stand in for finding it."""

    @property
    def particular(self) -> bool:
        """Whether the text is described by its content, and not only by its place."""
        return self.code or bool(self.words)
