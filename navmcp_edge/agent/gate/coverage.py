"""Which answers speak of everything in a place, and so need it to have been searched, whoever gives them."""

from __future__ import annotations

from navmcp_edge.agent.language.answers import Meaning
from navmcp_edge.core import query as q


def swept(query: q.Query | None, said: Meaning) -> list[q.Thing]:
    """The things for which this answer needs a full search: it says that there are none, or gives their total."""
    subjects = [subject for subject in q.subjects(query) if isinstance(subject, q.Thing)]
    if not q.asks_yes_or_no(query):
        total = isinstance(query, q.Count) and (said.count is None or said.count[1] is not None)
        compared = isinstance(query, q.Which) and query.aspect == "number"
        return subjects if said.absent or total or compared else []
    return _swept(query, said.yes) if said.yes is not None else subjects


def _swept(query: q.Query | None, yes: bool) -> list[q.Thing]:
    match query:
        case q.Not(inner):
            return _swept(inner, not yes)
        case q.And(inner) | q.Or(inner):
            return [thing for one in inner for thing in _swept(one, yes)]
        case q.Exists(thing) if not yes:
            return [thing]
        case q.Count(thing, least, most) if most is not None if yes else least:
            return [thing]
        case q.Is(q.Thing() as thing) if thing.quantifier == ("all" if yes else "any"):
            return [thing]
        case q.Compare("number", order, one, other):
            return [one, other] if order == "same" else [other if yes == (order == "more") else one]
    return []
