"""Names the differences between two patrols, pairs them into moves, and carries the inventory on."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from navmcp_edge.core.geometry import Floats, Point
from navmcp_edge.core.household import PRIORS
from navmcp_edge.core.patrol import UNNAMED_OBJECT, Change, Item
from navmcp_edge.core.ports import Classifier
from navmcp_edge.core.records import Instance, Keyframe
from navmcp_edge.core.sensing import Image
from navmcp_edge.core.vocabulary import BACKGROUND, OBJECTS
from navmcp_edge.perception.confirmation import crop
from navmcp_edge.perception.differences import Difference

PERSON = "person"
_SAME_SPOT_M = 0.45
_SURE = 0.6
"""The classifier's likelihood for a word, from which a crop is called by it."""
_ALIKE = 0.85
"""The cosine between two crops' embeddings, from which they may show one thing."""
_MOST_MISSED = 2


@dataclass(frozen=True, eq=False)
class Named:
    difference: Difference
    label: str
    place: str
    item: Item | None
    embedding: Floats | None
    """None if its picture is no longer stored."""


class Namer:
    def __init__(
        self,
        classifier: Classifier,
        picture: Callable[[Keyframe], Image | None],
        place_at: Callable[[Point, Point], str],
    ) -> None:
        """`place_at` names the room of a point, given where it was seen from."""
        self._classifier, self._picture, self._place_at = classifier, picture, place_at

    def name(self, found: Sequence[Difference], own: Sequence[Item], other: Sequence[Item]) -> list[Named]:
        """Label each difference, leaving out people.

        It takes the label of an object detected there in only this patrol, or else the classifier's.
        """
        unmatched = [item for item in own if not any(same_spot(item, twin) for twin in other)]
        named: list[Named] = []
        for difference in sorted(found, key=lambda one: -len(one.points)):
            item = min(unmatched, key=lambda one: _off_m(one, difference), default=None)
            item = item if item and _off_m(item, difference) < _SAME_SPOT_M else None
            if item and any(one.item is item for one in named):
                continue
            label, embedding = self._classify(difference)
            if label != PERSON or item:
                place = self._place_at(difference.position[:2], difference.there.keyframe.pose.xy)
                named.append(Named(difference, item.label if item else label, place, item, embedding))
        return named

    def _classify(self, difference: Difference) -> tuple[str, Floats | None]:
        cited = difference.cite("")
        if cited.box is None or (picture := self._picture(cited.keyframe)) is None:
            return UNNAMED_OBJECT, None
        embedding = self._classifier.encode(crop(picture, cited.box))
        likelihoods = softmax(self._classifier.score(embedding, (*OBJECTS, *BACKGROUND)))[: len(OBJECTS)]
        return OBJECTS[likelihoods.argmax()] if likelihoods.max() >= _SURE else UNNAMED_OBJECT, embedding


def distinct_objects(instances: Sequence[Instance]) -> list[Instance]:
    """The recognised objects, each once.

    Two of a kind that overlap, and were never in one picture, are taken for two ends of one object.
    """
    kept: list[Instance] = []
    for one in sorted((i for i in instances if i.recognised and i.label != PERSON), key=lambda i: -i.width_m):
        views = {seen.keyframe for seen in one.sightings}
        least_m = PRIORS[one.label].size_m[0] if one.label in PRIORS else 0.0
        if not any(
            wider.label == one.label
            and math.dist(wider.position, one.position) < max((wider.width_m + one.width_m) / 2, least_m)
            and views.isdisjoint(seen.keyframe for seen in wider.sightings)
            for wider in kept
        ):
            kept.append(one)
    return kept


def same_spot(one: Item, other: Item) -> bool:
    return one.label == other.label and math.dist(one.position, other.position) < max(_SAME_SPOT_M, one.width_m / 3)


def changes_and_inventory(
    gone: Sequence[Named], come: Sequence[Named], before: Sequence[Item], now: Sequence[Item]
) -> tuple[list[Change], list[Item]]:
    """What has gone from one spot and come to another has moved, and keeps its id."""
    moves: list[tuple[Named, Named]] = []
    for old, new in sorted(itertools.product(gone, come), key=lambda pair: -_likeness(*pair)):
        if _likeness(old, new) > 0 and not any(old is one or new is other for one, other in moves):
            moves.append((old, new))
    ids = {new.item: old.item.id for old, new in moves if old.item and new.item}
    left = [item for item in before if not any(one.item is item for one in gone)]
    fresh = itertools.count(max((item.id for item in (*before, *now)), default=0) + 1)
    for item in (item for item in now if item not in ids):
        twins = [twin for twin in left if same_spot(twin, item)]
        if twin := min(twins, key=lambda twin: math.dist(twin.position, item.position), default=None):
            left.remove(twin)
        taken = any(item.id == old.id for old in before)
        ids[item] = twin.id if twin else next(fresh) if taken else item.id
    inventory = [replace(item, id=ids[item]) for item in now]
    inventory += [replace(item, missed=item.missed + 1) for item in left if item.missed < _MOST_MISSED]

    paired = {one for move in moves for one in move}
    changes = [_moved(old, new, ids[new.item] if new.item else old.item.id if old.item else None) for old, new in moves]
    changes += [_removed(old) for old in gone if old not in paired]
    changes += [_added(new, ids[new.item] if new.item else None) for new in come if new not in paired]
    return changes, inventory


def _likeness(old: Named, new: Named) -> float:
    """A score above zero if two differences may be one object. A shared label outweighs similar crops."""
    cosine = 0.0
    if old.embedding is not None and new.embedding is not None:
        cosine = float(old.embedding @ new.embedding / np.linalg.norm(old.embedding) / np.linalg.norm(new.embedding))
    if old.label == new.label != UNNAMED_OBJECT:
        return 2 + cosine
    smaller_m, larger_m = sorted((old.difference.size_m, new.difference.size_m))
    return cosine if cosine >= _ALIKE and smaller_m > larger_m / 2 and not (old.item and new.item) else 0.0


def _off_m(item: Item, difference: Difference) -> float:
    """Roughly how far an item is from a difference. Infinite for a far larger item, such as the table under it."""
    apart_m = float(np.linalg.norm(difference.points - item.position, axis=1).min())
    return apart_m - item.width_m / 4 if item.width_m < 2.5 * difference.size_m else math.inf


def _moved(old: Named, new: Named, item: int | None) -> Change:
    label = min((new, old), key=lambda one: (one.item is None, one.label == UNNAMED_OBJECT)).label
    before, after = old.difference.cite(f"{label}, {old.place}"), new.difference.cite(f"{label}, {new.place}")
    return Change("moved", label, new.place, new.difference.position, before, after, item, old.place)


def _removed(old: Named) -> Change:
    before, after = (
        old.difference.cite(f"{old.label}, {old.place}"),
        old.difference.cite(f"no {old.label}, {old.place}", empty=True),
    )
    return Change(
        "removed", old.label, old.place, old.difference.position, before, after, old.item.id if old.item else None
    )


def _added(new: Named, item: int | None) -> Change:
    before, after = (
        new.difference.cite(f"no {new.label}, {new.place}", empty=True),
        new.difference.cite(f"{new.label}, {new.place}"),
    )
    return Change("added", new.label, new.place, new.difference.position, before, after, item)
