"""Which signs fit a description of text. The executor, the planner and the gate all judge by this."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from navmcp_edge.core.geometry import Point
from navmcp_edge.core.records import Instance
from navmcp_edge.core.targets import TextTarget
from navmcp_edge.core.text_detection import TextDetection
from navmcp_edge.perception.text.codes import codes_on
from navmcp_edge.perception.text.place_names import ANY_SHOP, announces, says
from navmcp_edge.perception.text.signs import Sign

FRONTAGE_M = 3.0
"""What hangs this near a shop's name, facing the same way, may be that shop's."""
_ON_M, _BESIDE_M = 0.2, 1.0
_OVERHEAD_M = 1.95
"""Text higher than this is over a door, and so names what is under it."""


def matching_signs(target: TextTarget, signs: Sequence[Sign], instances: Sequence[Instance]) -> list[Sign]:
    """Those that fit by what has been read of them so far, agreed or not."""
    return [sign for sign in signs_in_place(target, signs, instances) if has_words(target, sign)]


def has_words(target: TextTarget, sign: Sign) -> bool:
    if target.code:
        return any(code.fit > 1 or target.on for code in codes_on(sign, target.words))
    return not target.words or any(says(sign.text, word) for word in target.words)


def signs_in_place(target: TextTarget, signs: Sequence[Sign], instances: Sequence[Instance]) -> list[Sign]:
    """Those that are where it is said to be, whatever their words."""
    if target.shop:
        fronts = shop_fronts(target, signs)
        return [sign for sign in signs if owner(sign, signs, fronts)] if target.particular else fronts
    if target.door:
        signs = [s for s in signs if (target.room in s.chief.door_of if target.room else s.chief.door_of)]
    elif target.room:
        signs = [sign for sign in signs if target.room in sign.chief.places]
    if target.near:
        anchors = [instance for instance in instances if target.near.might_be(instance)]
        signs = [sign for sign in signs if any(_within(sign.chief, anchor, _BESIDE_M) for anchor in anchors)]
    if target.on is None:
        return list(signs)
    return [sign for sign in signs if _bearer(target, sign, instances) or _told_by_its_words(target, sign)]


def _told_by_its_words(target: TextTarget, sign: Sign) -> bool:
    """Outside a named room a bare number is not enough, since it may be a door's."""
    return (
        target.on_a_display
        and target.particular
        and has_words(target if target.room else replace(target, on=None), sign)
    )


def shop_fronts(target: TextTarget, signs: Sequence[Sign]) -> list[Sign]:
    """The signs that name the shop, the shortest walk from the start first. For "the nearest", only that one."""
    named = sorted((s for s in signs if target.shop and announces(s.text, target.shop)), key=walk_from_start_m)
    # Of several on one front, such as a fascia and a board by the door, the largest is the name.
    fronts = [s for s in named if not any(same_front(s, o) and o.chief.height_m > s.chief.height_m for o in named)]
    return fronts[:1] if target.nearest else fronts


def _bearer(target: TextTarget, sign: Sign, instances: Sequence[Instance]) -> Instance | None:
    """The object of the kind wanted on which a sign is, if there is one."""
    if (on := target.on) is None:
        return None
    fitting = filter(on.might_be, instances) if target.on_a_display and not on.attributes else on.among(instances)
    return next((i for i in fitting if any(_bears(i, seen) for seen in sign.readings)), None)


def walk_from_start_m(sign: Sign) -> float:
    return math.inf if sign.chief.from_start_m is None else sign.chief.from_start_m


def owner(card: Sign, signs: Sequence[Sign], fronts: Iterable[Sign]) -> Sign | None:
    """The shop front that a card belongs to. None if it hangs nearer to a neighbouring shop's name."""
    for front in (front for front in fronts if same_front(card, front)):
        gap_m = math.dist(card.xy, front.xy)
        nearer = (s for s in signs if s is not card and same_front(card, s) and math.dist(card.xy, s.xy) < gap_m - 0.2)
        if not any(s.chief.position[2] > _OVERHEAD_M or announces(s.text, ANY_SHOP) for s in nearer):
            return front
    return None


def same_front(one: Sign, other: Sign) -> bool:
    return one.chief.epoch == other.chief.epoch and on_front(other, one.xy, one.chief.facing_rad)


def on_front(front: Sign, point: Point, facing_rad: float) -> bool:
    return math.dist(point, front.xy) <= FRONTAGE_M and math.cos(facing_rad - front.chief.facing_rad) > 0.3


def _bears(instance: Instance, seen: TextDetection) -> bool:
    """A picture that shows both settles it: a poster behind a bag is near it, but not in its box."""
    across, down = (seen.box[0] + seen.box[2]) / 2, (seen.box[1] + seen.box[3]) / 2
    for sighting in instance.sightings:
        if seen.keyframe and sighting.keyframe == seen.keyframe:
            left, top, right, bottom = sighting.box
            return left <= across <= right and top <= down <= bottom and _within(seen, instance, _BESIDE_M / 2)
    return _within(seen, instance, _ON_M)


def _within(seen: TextDetection, instance: Instance, margin_m: float) -> bool:
    beside = math.dist(seen.position[:2], instance.position[:2]) <= instance.width_m / 2 + margin_m
    level = abs(seen.position[2] - instance.position[2]) <= instance.height_m / 2 + margin_m
    return beside and level and seen.epoch == instance.epoch
