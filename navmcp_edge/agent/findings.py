"""What the evidence establishes about the subject of a question. The gate and the rules planner both judge by this."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language.answers import meaning
from navmcp_edge.agent.language.names import is_kind_of
from navmcp_edge.core.household import FURNISHINGS, HALLWAY, PRIORS, ROOM_KINDS
from navmcp_edge.core.question import SAME_ROOM, Question
from navmcp_edge.core.records import COVERED, VISIT_M, Instance, Place
from navmcp_edge.core.targets import ObjectTarget
from navmcp_edge.perception.reach import too_small_to_rule_out
from navmcp_edge.perception.text.place_names import known_by_sign

_NOOK_M2 = 3.0
"""A smaller patch of floor is a threshold or a gap behind furniture, not a room to be searched."""
_INDEFINITE = r"\b(in|inside|on|under|by|near|to|at|behind) (an?|any|either|each|every|all)( of)?( the)? (\w+ )?"
_NO_LANDMARK = frozenset({"floor", "wall", "ceiling", "ground", "corner"})


def describe(
    name: str, attributes: Sequence[str] = (), rooms: Sequence[str] = (), near: str | None = None
) -> ObjectTarget:
    labels = frozenset({name, *(label for label in FURNISHINGS if is_kind_of(label, name))})
    anchor = describe(near) if near and near not in _NO_LANDMARK else None
    return ObjectTarget(name, labels, tuple(attributes), tuple(rooms), anchor)


def subject_of(question: Question) -> ObjectTarget | None:
    if question.subject is None:
        return None
    wanted = describe(question.subject, question.attributes, question.places, _landmark(question))
    return replace(wanted, same_room=question.relation == SAME_ROOM)


def _landmark(question: Question) -> str | None:
    """Where it only picks out a subject that is taken to exist, any door serves for "the front door"."""
    anchor = question.anchor
    if anchor is None or anchor in PRIORS or question.kind in ("existence", "count"):
        return anchor
    return head if (head := anchor.split()[-1]) in PRIORS else anchor


def asks_of_any_place(question: Question) -> bool:
    """Whether one room cannot settle it, as with "on a table" or "in any of the bedrooms"."""
    names = [name.split()[-1] for name in (question.anchor, *question.places) if name]
    return any(re.search(_INDEFINITE + re.escape(name), question.core) for name in names)


def labels_of(wanted: ObjectTarget) -> list[str]:
    return sorted(wanted.labels | (wanted.near.labels if wanted.near else set()))


def labels_asked(question: Question) -> list[str]:
    """What the detector must look for from a mission's first view."""
    wanted = subject_of(question)
    return [*labels_of(wanted), *things_asked(question)] if wanted else []


def things_asked(question: Question) -> list[str]:
    """Those whose absence an answer might claim, which a landmark is not."""
    return [name for name in question.targets if name != question.anchor]


def rooms_asked(question: Question) -> list[str]:
    offered = (meaning(choice, question).room for choice in question.choices)
    return [*question.places, *filter(None, offered)]


def searched_places(evidence: Evidence) -> list[Place]:
    return [place for place in evidence.places if place.area_m2 >= _NOOK_M2 and place.coverage > 0]


def _fullest_visit(instances: Sequence[Instance]) -> list[Instance]:
    ends_m = {sighting.walked_m for instance in instances for sighting in instance.sightings}
    visits = (
        [i for i in instances if any(0 <= end_m - s.walked_m < VISIT_M for s in i.sightings)]
        for end_m in sorted(ends_m)
    )
    return max(visits, key=len)


class Findings:
    def __init__(self, evidence: Evidence, wanted: ObjectTarget) -> None:
        self.wanted, self._evidence = wanted, evidence
        self._instances = list(evidence.instances.values())
        self.found = sorted(wanted.among(self._instances), key=lambda i: (not i.inspected, -i.best.score))
        """The confirmed objects that fit the description, surest first."""
        self._places = [place for place in evidence.places if place.area_m2 >= _NOOK_M2]
        self.scope = wanted.scope(self._instances, self._places)

    @property
    def counted(self) -> list[Instance]:
        """Those found, taking each room's from the fullest visit to it, and all from one odometry epoch."""
        if not self.found:
            return []
        epoch = max(self.found, key=lambda instance: int(instance.sightings[-1].keyframe[1:])).epoch
        current = [instance for instance in self.found if instance.epoch == epoch]
        rooms = dict.fromkeys(instance.room for instance in current)
        return [instance for room in rooms for instance in _fullest_visit([i for i in current if i.room == room])]

    @property
    def gap(self) -> str | None:
        """Why it cannot be said that those found are all that there are; None if it can."""
        wanted = self.wanted
        if not self.scope:
            if wanted.rooms and not any(wanted.fits_room(place.names) for place in self._places):
                return f"no room has been identified as the {wanted.rooms[0]} yet"
            if wanted.near:
                return f"no {wanted.near.name} has been found {'there ' if wanted.rooms else ''}yet"
            return "nothing is mapped yet"
        # Rooms mapped before a restart cannot be told from those mapped after it, so one epoch must do it all.
        epochs = [[place for place in self.scope if place.epoch == epoch] for epoch in {p.epoch: 0 for p in self.scope}]
        if counted := self.counted:
            epochs = [places for places in epochs if places[0].epoch == counted[0].epoch] or epochs
        gaps = [self._gap_in(places) for places in (epochs if wanted.confined else epochs[-1:])]
        return gaps[-1] if all(gaps) else None

    def _gap_in(self, places: Sequence[Place]) -> str | None:
        for place in sorted(places, key=lambda place: place.coverage):
            if place.coverage < COVERED:
                return f"only {place.coverage:.0%} of the {place.name} has been examined, and {COVERED:.0%} is needed"
            if place.open:
                return f"the {place.name} has a part that has not been explored"
            if place.unexplained:
                return f"something large in the {place.name} has been seen from one side only"
        if too_small_to_rule_out(self.wanted.name):
            return "it is too small for me to be sure of seeing"
        if (not self.wanted.confined or asks_of_any_place(self._evidence.question)) and self._evidence.unexplored:
            return "parts of the building have not been explored"
        rooms = {(place.epoch, place.id) for place in places}
        for instance in self._instances:
            inside = (instance.epoch, instance.room) in rooms
            elsewhere = instance.status == "confirmed" and self.wanted.might_be(instance) and instance not in self.found
            in_another_part = inside and not (instance.places and self.wanted.fits_room(instance.places))
            if elsewhere and (instance.room is None or self._vaguely_placed or in_another_part):
                return f"a {instance.label} was seen in {instance.best.keyframe}, in a room that may be the one meant"
            settled = instance.status == "confirmed" and set(self.wanted.attributes) <= instance.traits.keys()
            if inside and self.wanted.unsettled(instance) and not settled:
                return f"a possible {instance.label} (object {instance.id}) has not been looked at closely"
            if inside and instance.status == "candidate" and self.wanted.might_be(instance):
                return f"I cannot make out whether what is in {instance.best.keyframe} is a {instance.label}"
        return None

    @property
    def _vaguely_placed(self) -> bool:
        """Whether only its look tells the place. A basement may hold a bedroom, so no other name rules it out."""
        named = {place.name for place in self._evidence.question.named_places}
        told = (room in (*ROOM_KINDS, HALLWAY, *named) or known_by_sign(room) for room in self.wanted.rooms)
        return not all(told)
