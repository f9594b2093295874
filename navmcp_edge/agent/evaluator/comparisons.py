"""Sizes, distances and numbers, and one thing's against another's. Too close to call is unsettled."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from navmcp_edge.agent.descriptions import loosened, search_for
from navmcp_edge.agent.evaluator import phrases
from navmcp_edge.agent.evaluator.coverage import coverage
from navmcp_edge.agent.evaluator.details import detail
from navmcp_edge.agent.evaluator.picking import pick
from navmcp_edge.agent.evaluator.presence import exists, surely_distinct, tally
from navmcp_edge.agent.evaluator.readings import are_alike
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Need, Verdict, joined
from navmcp_edge.core.query import Attribute, Compare, Measure, Order, Room, Thing, Which
from navmcp_edge.core.records import Instance
from navmcp_edge.perception import sizes
from navmcp_edge.perception.sizes import Range

_COMPARATIVES = {
    "size": ("smaller than", "larger than"),
    "width": ("narrower than", "wider than"),
    "height": ("shorter than", "taller than"),
    "distance": ("closer to {} than", "further from {} than"),
}
_MAX_OBJECTS = 4
_STANDS = ("floor ", "standing ")


def measure(selection: Selection, query: Measure) -> Verdict:
    things = list(filter(None, (query.thing, query.to)))
    picks = [pick(selection, thing) for thing in things]
    if unsettled := _unpicked(picks):
        return unsettled
    if several := next((thing for thing, picked in zip(things, picks, strict=True) if len(picked.objects) > 1), None):
        return joined(picks, None, f"I found more than one that could be {phrases.described(several)}")
    objects = [picked.objects[0] for picked in picks]
    aspects = ("width", "height") if query.aspect == "size" else (query.aspect,)
    ranges = {aspect: _range(aspect, query.thing, objects[0], objects[-1]) for aspect in aspects}
    ends = {"width": "wide", "height": "tall", "distance": f"from the {phrases.noun(things[-1])}"}
    said = " and ".join(f"{measured} {ends[aspect]}" for aspect, measured in ranges.items())
    says = f"the {phrases.noun(query.thing)} is {said}"
    if any(math.isinf(measured.most) for measured in ranges.values()):
        return _with_more_views(selection, joined(picks, None, f"{says}, but I have not seen the whole of it"), things)
    return joined(picks, said, says)


def compare(selection: Selection, query: Compare | Which) -> Verdict:
    """Compare two things. For `Which`, the value is the index of the chosen thing."""
    if query.aspect == "room":
        return _same_room(selection, query.thing, query.other)
    if query.aspect == "colour":
        return _same_colour(selection, query.thing, query.other)
    compared = _numbers(selection, query) if query.aspect == "number" else _lengths(selection, query)
    if isinstance(query, Which) and compared.value == "same":
        return replace(compared, value=None, says=f"{compared.says}, so it is neither")

    def answer(order: object) -> bool | int | None:
        return (
            None if order is None else order == query.order if isinstance(query, Compare) else int(order != query.order)
        )

    return replace(compared, value=answer(compared.value), guess=answer(compared.guess))


def _order(one: Range, other: Range) -> Order | None:
    return "more" if one.least > other.most else "less" if one.most < other.least else None


def _numbers(selection: Selection, query: Compare | Which) -> Verdict:
    things = (query.thing, query.other)
    counts = [tally(selection, thing) for thing in things]
    numbers = [len(counted.objects) for counted in counts]
    ranges = [
        Range(surely_distinct(counted.objects)) if counted.value is None else Range(number, number)
        for counted, number in zip(counts, numbers, strict=True)
    ]
    by_count: Order = "same" if numbers[0] == numbers[1] else "more" if numbers[0] > numbers[1] else "less"
    order = _order(*ranges) or (by_count if all(counted.value is not None for counted in counts) else None)
    if order is None:
        missing = [(thing, c) for thing, c in zip(things, counts, strict=True) if c.value is None][-1]
        says = f"of the {phrases.noun(missing[0], 2)}, {missing[1].says}"
        return replace(joined(counts, None, says), guess=by_count)
    said = [
        f"{'at least ' * math.isinf(known.most)}{known.least:.0f} {phrases.noun(thing, int(known.least))}"
        + phrases.whereabouts(thing)
        for thing, known in zip(things, ranges, strict=True)
    ]
    says = f"I counted {phrases.listed(said)}"
    if isinstance(query, Which) and order != "same":
        chosen = things[order != query.order]
        which = f"{query.order.replace('less', 'fewer')} {phrases.noun(chosen, 2)}{phrases.whereabouts(chosen)}"
        says = f"there are {which}: {says}"
    return replace(joined(counts, order, says), needs=())


def _lengths(selection: Selection, query: Compare | Which) -> Verdict:
    """Compare sizes or distances. If several objects fit a description, the result must hold for all of them."""
    things = list(filter(None, (query.thing, query.other, query.to)))
    picks = [pick(selection, thing) for thing in things]
    if unsettled := _unpicked(picks):
        return unsettled
    choices = product(*(picked.objects[:_MAX_OBJECTS] for picked in picks))
    measured = [
        (
            _range(query.aspect, query.thing, chosen[0], chosen[-1]),
            _range(query.aspect, query.other, chosen[1], chosen[-1]),
        )
        for chosen in choices
        if len({instance.id for instance in chosen}) == len(chosen)
    ]
    if not measured:
        return joined(picks, None, "I found only one object for the two")
    orders, (one, other) = {_order(*pair) for pair in measured}, measured[0]
    names, figures = (
        [phrases.noun(thing) for thing in things],
        "" if query.aspect == "size" else f" ({one}, against {other})",
    )
    if len(orders) > 1 or (order := orders.pop()) is None:
        why = "it depends on which ones are meant" if orders else f"it is too close to call{figures}"
        guess = "same" if query.order == "same" else "more" if one.least > other.least else "less"
        return _with_more_views(selection, replace(joined(picks, None, why), guess=guess), things[:2])
    if isinstance(query, Which) and order != query.order:
        names[:2], figures = names[1::-1], figures and f" ({other}, against {one})"
    said = _COMPARATIVES[query.aspect][(query.order if isinstance(query, Which) else order) == "more"]
    return joined(picks, order, f"the {names[0]} is {said.format(f'the {names[-1]}')} the {names[1]}{figures}")


def _range(aspect: str, thing: Thing, instance: Instance, to: Instance) -> Range:
    if aspect == "distance":
        return sizes.distance(instance, to)
    width, height = sizes.width(instance), sizes.height(instance, standing=thing.name.startswith(_STANDS))
    return {"width": width, "height": height}.get(aspect, Range(width.least * height.least, width.most * height.most))


def _unpicked(picks: Sequence[Verdict]) -> Verdict | None:
    missing = next((picked for picked in picks if not picked.value), None)
    return missing and replace(joined(picks, None, missing.says.replace("there is", "I found", 1)), absent=None)


def _with_more_views(selection: Selection, verdict: Verdict, things: Sequence[Thing]) -> Verdict:
    """The verdict, with a need to search each thing's room, which will show the thing from other sides."""
    there = (replace(thing, room=thing.room or Room(containing=(thing,))) for thing in map(loosened, things))
    needs = (Need(search_for(thing, find_all=True)) for thing in there if coverage(selection, thing).unsearched)
    return replace(verdict, needs=(*verdict.needs, *needs))


def _same_room(selection: Selection, thing: Thing, other: Thing) -> Verdict:
    """Whether two things are in one room. It has no value until both have been found."""
    picks = [pick(selection, one) for one in (thing, other)]
    if unsettled := _unpicked(picks):
        return unsettled
    names = [phrases.noun(one) for one in (thing, other)]
    for one, two in product(picks[0].objects, picks[1].objects):
        if one.id != two.id and one.room is not None and (one.epoch, one.room) == (two.epoch, two.room):
            if one.places[:1] != two.places[:1]:
                return joined(picks, None, "they are in two parts of one open space")
            says = f"the {names[0]} and the {names[1]} are both{phrases.in_its_room(one) or ' in one room'}"
            return replace(joined(picks, True, says), objects=(one, two))
    absent = exists(selection, replace(loosened(thing), room=Room(containing=(replace(other, room=None),))))
    rooms = [phrases.in_its_room(picked.objects[0]) for picked in picks]
    if absent.value is not False or not all(rooms) or rooms[0] == rooms[1]:
        says = absent.says if absent.value is None else "I cannot be sure that a wall is between them"
        return replace(joined([*picks, absent], None, says), guess=False, absent=None)
    return joined(picks, False, f"the {names[0]} is{rooms[0]}, and the {names[1]} is{rooms[1]}")


def _same_colour(selection: Selection, thing: Thing, other: Thing) -> Verdict:
    one, two = read = [detail(selection, Attribute(each, "colour")) for each in (thing, other)]
    if unsettled := next((each for each in read if each.value is None), None):
        return replace(joined(read, None, unsettled.says), absent=None)
    unclear = one.value != two.value and are_alike(str(one.value), str(two.value))
    says = f"{one.says} and {two.says}{', which are too alike to call' * unclear}"
    return joined(read, None if unclear else one.value == two.value, says)
