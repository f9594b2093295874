"""The value of any query."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from navmcp_edge.agent.evaluator import comparisons, details, phrases, places, presence
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Verdict, joined
from navmcp_edge.agent.language.names import object_name
from navmcp_edge.core import query as q
from navmcp_edge.core.records import Instance
from navmcp_edge.perception.relations import Fit


def evaluate(selection: Selection, query: q.Query) -> Verdict:
    """Not for a query about text or an order to walk, which are judged by signs and by arrival."""
    verdict, labels = _evaluate(selection, query), {instance.label for instance in selection.confirmed}
    kin = ((thing, selection.evidence.kinships.get(thing.name)) for thing in q.parts(query, q.Thing) if not thing.vague)
    taken = [f'I took "{t.name}" to mean {k.same[0]}.' for t, k in kin if k and labels & set(map(object_name, k.same))]
    landmarks = (*verdict.landmarks, *_landmarks(selection, query, verdict))
    return replace(verdict, assumptions=(*verdict.assumptions, *taken), landmarks=landmarks)


def _landmarks(selection: Selection, query: q.Query, verdict: Verdict) -> Iterator[Instance]:
    """For each thing that describes a subject, the one that fits and is nearest to it."""
    subjects, at = q.subjects(query), verdict.objects[0].position if verdict.objects else (0.0, 0.0, 0.0)
    for thing in (thing for thing in q.parts(query, q.Thing) if thing not in subjects and not thing.vague):
        fitting = selection.fitting(thing, Fit.LIKELY)
        yield from sorted(fitting, key=lambda instance: math.dist(instance.position, at))[:1]


def _evaluate(selection: Selection, query: q.Query) -> Verdict:
    match query:
        case q.Exists(thing):
            return presence.exists(selection, thing)
        case q.Count():
            return presence.count(selection, query)
        case q.Is() | q.Attribute():
            return details.detail(selection, query)
        case q.Where():
            return places.where(selection, query)
        case q.WhatIs(thing):
            return places.what_is(selection, thing)
        case q.Measure():
            return comparisons.measure(selection, query)
        case q.Compare() | q.Which():
            return comparisons.compare(selection, query)
        case q.Not(inner):
            verdict = evaluate(selection, inner)
            value, guess = (None if one is None else not one for one in (verdict.value, verdict.guess))
            return replace(verdict, value=value, guess=guess)
        case q.And(queries) | q.Or(queries):
            return _connected([evaluate(selection, inner) for inner in queries], settling=isinstance(query, q.Or))
    raise TypeError(f"{type(query).__name__} has no value")


def _connected(verdicts: Sequence[Verdict], *, settling: bool) -> Verdict:
    """One true part settles "or", and one false part "and"."""
    if decisive := next((verdict for verdict in verdicts if verdict.value is settling), None):
        return decisive
    if unsettled := [verdict for verdict in verdicts if verdict.value is None]:
        guesses = (verdict.guess if verdict.value is None else verdict.value for verdict in verdicts)
        return replace(joined(verdicts, None, unsettled[0].says), guess=(any if settling else all)(guesses))
    return joined(verdicts, not settling, phrases.listed([verdict.says for verdict in verdicts]))
