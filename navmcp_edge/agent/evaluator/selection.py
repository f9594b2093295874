"""Which objects and rooms fit a description, and how surely."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.descriptions import colour_of, is_region, labels_for
from navmcp_edge.agent.evaluator.readings import are_alike, looks_wanted, readings_of
from navmcp_edge.agent.evaluator.verdict import Need
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language.lexicon import SHADES
from navmcp_edge.core.household import HALLWAY, ROOM_KINDS
from navmcp_edge.core.query import ANYTHING, FOR_A_USE, Relation, Room, Thing, parts
from navmcp_edge.core.records import THIS_ROOM, Instance, Place
from navmcp_edge.core.targets import Kinship
from navmcp_edge.core.vocabulary import COLOURS
from navmcp_edge.perception.details import consensus
from navmcp_edge.perception.relations import Fit, holds, in_region
from navmcp_edge.perception.room_names import is_runner_up
from navmcp_edge.perception.sizes import distance
from navmcp_edge.perception.text.place_names import known_by_sign

_MAX_READ = 6
"""Objects whose colour is read, to tell which of them is meant."""


class Selection:
    """Matches descriptions against the evidence, and caches the results. Make a new one when the evidence changes."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.confirmed = [instance for instance in evidence.instances.values() if instance.status == "confirmed"]
        self._places = {(place.epoch, place.id): place for place in evidence.places}
        self._fits: dict[tuple[Thing, int], Fit] = {}
        self._named: dict[str, list[Instance]] = {}

    def named(self, name: str) -> list[Instance]:
        """The confirmed objects with this name.

        For "anything", only those that the classifier or a planner recognised.
        """
        if name not in self._named:
            labels = labels_for(name, self.evidence.kinships)
            self._named[name] = [i for i in self.confirmed if (i.recognised if name == ANYTHING else i.label in labels)]
        return self._named[name]

    def fitting(self, thing: Thing, least: Fit = Fit.YES) -> list[Instance]:
        """Best first."""
        found = [instance for instance in self.named(thing.name) if self.fit(thing, instance) >= least]
        epoch = self.evidence.epoch
        return sorted(found, key=lambda i: (-self.fit(thing, i), not i.inspected, i.epoch != epoch, -i.best.score))

    def fit(self, thing: Thing, instance: Instance) -> Fit:
        """How well an object fits a description's attributes, relations and room. The name is not checked."""
        if (thing, instance.id) not in self._fits:
            fits = [self._word_fit(word, thing, instance) for word in thing.attributes]
            fits += [self._relation_fit(relation, thing, instance) for relation in thing.relations]
            fits += [self._room_fit(thing.room, instance)] if thing.room else []
            if thing.name.startswith(FOR_A_USE) and not self.evidence.kinships.get(thing.name, Kinship()).same:
                fits.append(Fit.UNLIKELY)
            self._fits[thing, instance.id] = min(fits, default=Fit.YES)
        return self._fits[thing, instance.id]

    def colours_wanted(self, thing: Thing) -> list[Need]:
        """The readings that would tell which objects have the colours in a description."""
        coloured = (one for one in parts(thing, Thing) if colour_of(one))
        instances = (instance for one in coloured for instance in self.fitting(one, Fit.UNLIKELY)[:_MAX_READ])
        return [need for i in instances for need in looks_wanted(self.evidence, i, visual_questions.colour(i.label))]

    def place_of(self, instance: Instance) -> Place | None:
        return None if instance.room is None else self._places.get((instance.epoch, instance.room))

    def place_fit(self, room: Room, place: Place) -> Fit:
        doubt = Fit.LIKELY if is_runner_up(room.name, place) else Fit.YES
        return min(self._name_fit(room, place.names), self._contents_fit(room, place), doubt)

    def _word_fit(self, word: str, thing: Thing, instance: Instance) -> Fit:
        if word not in SHADES:
            return Fit.LIKELY
        if not (readings := readings_of(self.evidence, instance, visual_questions.colour(instance.label))):
            return Fit.MAYBE
        (reading, sure), colour = consensus(readings), colour_of(thing)
        if reading.reply in (SHADES.get(one) for one in thing.attributes):
            return Fit.YES if sure and colour and word in COLOURS else Fit.LIKELY
        return Fit.NO if sure and colour and not are_alike(colour, reading.reply) else Fit.MAYBE

    def _room_fit(self, room: Room, instance: Instance) -> Fit:
        if instance.room is None:
            return Fit.MAYBE
        place, by_name = self.place_of(instance), self._name_fit(room, instance.places)
        if place and self._name_fit(room, place.names) > max(by_name, Fit.MAYBE):
            by_name = Fit.MAYBE  # It is in another part of that room.
        return min(by_name, self._contents_fit(room, place) if place else Fit.MAYBE if room.containing else Fit.YES)

    def _name_fit(self, room: Room, names: Sequence[str]) -> Fit:
        name = THIS_ROOM if room.here else room.name
        if name is None or name in names:
            return Fit.LIKELY if room.attributes or room.relations else Fit.YES
        given = (place.name for place in self.evidence.question.named_places)
        # A name that no furniture implies is not ruled out by another name: a basement may hold a bedroom.
        if name not in (*ROOM_KINDS, HALLWAY, THIS_ROOM, *given) and not known_by_sign(name):
            return Fit.MAYBE
        identified = any(name in place.names for place in self.evidence.places)
        if set(names) - {THIS_ROOM}:
            return Fit.NO if identified else Fit.UNLIKELY
        return Fit.NO if identified and room.quantifier == "the" else Fit.MAYBE

    def _contents_fit(self, room: Room, place: Place) -> Fit:
        fits = []
        for thing in room.containing:
            best = self._best(thing, (i for i in self.named(thing.name) if self.place_of(i) is place))
            if is_region(thing.name) or (best == Fit.YES and thing.number):
                best = Fit.LIKELY
            elif best == Fit.NO and not (room.quantifier == "the" and self.fitting(replace(thing, room=None))):
                best = Fit.UNLIKELY if place.searched else Fit.MAYBE
            fits.append(best)
        return min(fits, default=Fit.YES)

    def _best(self, thing: Thing, instances: Iterable[Instance]) -> Fit:
        return max((self.fit(thing, instance) for instance in instances), default=Fit.NO)

    def _relation_fit(self, relation: Relation, thing: Thing, instance: Instance) -> Fit:
        others = [other for other in relation.others if isinstance(other, Thing)]
        if not others or len(others) < len(relation.others):
            return Fit.LIKELY
        if region := next((other for other in others if is_region(other.name)), None):
            rest = self.fit(replace(region, attributes=()), instance)  # "On the floor under the desk."
            fit = in_region(region.name, instance) if relation.kind == "on" else Fit.LIKELY
            return min(fit, rest, Fit.LIKELY if region.attributes else Fit.YES)
        if relation.kind == "nearest":
            return self._nearest_fit(replace(thing, relations=()), others[0], instance)
        others *= 2 if relation.kind == "between" and len(others) == 1 else 1
        anchors = [self.fitting(other, Fit.UNLIKELY) for other in others]
        fits = (
            min(holds(relation.kind, instance, chosen), *map(self.fit, others, chosen)) for chosen in product(*anchors)
        )
        best = max(fits, default=Fit.NO)
        if best > Fit.NO:
            return min(best, Fit.LIKELY) if relation.part else best
        # It is near none of the landmarks found so far. Another may turn up, unless "the" landmark is already found.
        place = self.place_of(instance)
        identified = all(other.quantifier == "the" and self.fitting(other) for other in others)
        known = identified or (all(anchors) and place is not None and place.searched)
        return Fit.NO if known and relation.kind not in ("with", "of") else Fit.MAYBE

    def _nearest_fit(self, thing: Thing, other: Thing, instance: Instance) -> Fit:
        """Never sure, since a nearer one may not have been found."""
        anchors = self.fitting(other)
        if len(anchors) != 1 or not instance.sightings:
            return Fit.MAYBE
        if instance.id == anchors[0].id:
            return Fit.NO
        own = distance(instance, anchors[0])
        rivals = [distance(i, anchors[0]) for i in self.fitting(thing) if i.id not in (instance.id, anchors[0].id)]
        if own.least > min((rival.most for rival in rivals), default=math.inf):
            return Fit.NO
        return Fit.LIKELY if all(own.most < rival.least for rival in rivals) else Fit.MAYBE
