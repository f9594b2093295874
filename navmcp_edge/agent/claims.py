"""Sets what an answer asserts against a verdict. The same test picks the rules' choice and checks any planner's."""

from __future__ import annotations

import math

from navmcp_edge.agent.descriptions import labels_for
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Value, Verdict
from navmcp_edge.agent.language.answers import Meaning
from navmcp_edge.agent.language.names import is_kind_of
from navmcp_edge.core import query as q
from navmcp_edge.perception.relations import Fit


def agreement(selection: Selection, verdict: Verdict, value: Value | None, words: str, said: Meaning) -> Fit:
    """NO if it contradicts the value, and MAYBE if the value does not decide it."""
    query = selection.evidence.question.query
    if said.absent and not q.asks_yes_or_no(query):
        return Fit.NO if verdict.objects else Fit.YES if verdict.absent and not verdict.uncovered else Fit.MAYBE
    if isinstance(query, q.Where):
        return _placed(selection, verdict, said) if said.place else Fit.MAYBE
    if value is None:
        return Fit.MAYBE
    if isinstance(value, bool):
        if said.yes is None:
            return _number(len(verdict.objects), said) if isinstance(query, q.Count) and verdict.covered else Fit.MAYBE
        too_many = isinstance(query, q.Exists) and said.count and said.count[0] > len(verdict.objects)
        recoloured = said.colour and verdict.readings and all(said.colour != r.reply for r in verdict.readings)
        if said.yes != value or recoloured:
            return Fit.NO
        return min(Fit.MAYBE if too_many else Fit.YES, _placed(selection, verdict, said))
    if isinstance(query, q.Which):
        chosen = (query.thing, query.other)[int(value)] if isinstance(value, int) else None
        if chosen and chosen.room and said.room and query.thing.name == query.other.name:
            return Fit.YES if said.room == chosen.room.name else Fit.NO
        alike = query.thing.name == query.other.name
        if chosen and alike:
            return Fit.YES if any(thing.attributes == chosen.attributes != () for thing in said.things) else Fit.MAYBE
        return _named(selection, (chosen.name,) if chosen else (), said.things[:1], strict=True)
    if isinstance(value, int):
        return _number(value, said)
    if isinstance(value, tuple):
        return _named(selection, value, said.things)
    told = next(filter(None, (said.colour, said.state, said.material, said.room)), None)
    if value.casefold() in (words.casefold().strip(". "), said.colour, said.state, said.material, said.room):
        return Fit.YES
    return Fit.NO if told and not isinstance(query, q.Measure) else Fit.MAYBE


def _number(number: int, said: Meaning) -> Fit:
    if said.count is None:
        return Fit.MAYBE
    least, most = said.count
    return Fit.YES if least <= number <= (math.inf if most is None else most) else Fit.NO


def _placed(selection: Selection, verdict: Verdict, said: Meaning) -> Fit:
    """Whether the place that an answer mentions, if it does, fits one of the verdict's objects."""
    if said.place is None or not verdict.objects:
        return Fit.YES
    return max(selection.fit(said.place, instance) for instance in verdict.objects)


def _named(selection: Selection, labels: tuple[str, ...], things: tuple[q.Thing, ...], *, strict: bool = False) -> Fit:
    """Each object that it names must be among those found."""

    def is_found(thing: q.Thing) -> bool:
        own = labels_for(thing.name, selection.evidence.kinships)
        return any(label in own or is_kind_of(label, thing.name) for label in labels)

    asked = {thing.name for thing in q.parts(selection.evidence.question.query, q.Thing)}
    named = [thing for thing in things if strict or thing.name not in asked]
    return Fit.YES if named and all(map(is_found, named)) else Fit.NO if named and strict else Fit.MAYBE
