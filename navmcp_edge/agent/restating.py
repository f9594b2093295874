"""A query as a planner writes it in JSON, to one that the evaluator can take."""

from __future__ import annotations

from dataclasses import MISSING, fields, replace
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.language.lexicon import RELATIONS, SHADES, STATES, STUFF
from navmcp_edge.agent.language.names import object_name, room_name
from navmcp_edge.agent.language.parser import Parser
from navmcp_edge.agent.language.sentences import MAX_WORDS
from navmcp_edge.agent.language.things import THINGS
from navmcp_edge.agent.language.words import tokens
from navmcp_edge.core import query as q
from navmcp_edge.core.errors import first_problem

_TYPES = {kind.__name__: kind for kind in (*get_args(q.Query), q.Thing, q.Room, q.Relation) if kind is not q.Arrive}
_DESCRIPTIONS = ("thing", "other", "to", "others", "containing", "room")
"""Fields for which a phrase may stand: "the red chair in the kitchen"."""
_LENGTHS = ("size", "width", "height", "distance")
_MAX_DEPTH = 8
_MAX_CHARACTERS = 80


def query_from(written: Any) -> q.Query:
    """Raises `Refusal`."""
    query = _built(written, "query", 0)
    if not isinstance(query, q.Query):
        raise Refusal(f"That is no query. {_types()}")
    for inner in q.parts(query, object):
        if problem := _problem(inner):
            raise Refusal(f"In {type(inner).__name__}, {problem}.")
    return query


def _built(value: Any, field: str, depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise Refusal("The query is nested too deeply. Call restate_question with a simpler one.")
    if isinstance(value, list):
        return tuple(_built(inner, field, depth + 1) for inner in value)
    if isinstance(value, str) and field in _DESCRIPTIONS:
        parser = Parser(THINGS, tokens(value)[: MAX_WORDS + 1])
        if (read := parser.whole("room") or (None if field == "room" else parser.whole("thing"))) is None:
            raise Refusal(f"{value[:_MAX_CHARACTERS]!r} was not understood. Write it as a Thing or a Room. {_types()}")
        return read
    if not isinstance(value, dict):
        return value
    if (kind := _TYPES.get(str(value.get("type")))) is None:
        raise Refusal(f"Each part of a query needs a known type. {_types()}")
    plain = kind.__name__ == "TextQuery"
    given = {key: inner if plain else _built(inner, key, depth + 1) for key, inner in value.items() if key != "type"}
    if strange := given.keys() - {one.name for one in fields(kind)}:
        raise Refusal(f"{min(strange)[:_MAX_CHARACTERS]!r} is no field of {_signature(kind)}.")
    try:
        return _usual(TypeAdapter(kind).validate_python(given))
    except ValidationError as error:
        raise Refusal(f"In {_signature(kind)}: {first_problem(error)}") from None


def _usual(part: Any) -> Any:
    """A part of a query with its words normalised as the grammar does: "couch" becomes "sofa"."""
    match part:
        case q.Thing(name, attributes):
            return replace(part, name=object_name(name), attributes=tuple(word.casefold() for word in attributes))
        case q.Room(str(name)):
            return replace(part, name=room_name(name) or name.casefold())
        case q.Relation(kind):
            return replace(part, kind=RELATIONS.get(kind, kind))
        case q.Is(_, word):
            return replace(part, word=(STATES | STUFF | SHADES).get(word.casefold(), word.casefold()))
        case q.Attribute(_, "color") | q.Compare("color"):
            return replace(part, aspect="colour")
    return part


def _problem(part: object) -> str | None:
    match part:
        case str() if not part.strip() or len(part) > _MAX_CHARACTERS:
            return f"each word must have from 1 to {_MAX_CHARACTERS} characters"
        case q.Measure(aspect) | q.Compare(aspect) | q.Which(aspect):
            more = {q.Compare: ("number", "room", "colour"), q.Which: ("number",)}.get(type(part), ())
            if aspect not in _LENGTHS + more:
                return f"aspect must be one of {', '.join(_LENGTHS + more)}"
            if aspect in ("room", "colour") and getattr(part, "order", None) != "same":
                return 'order must be "same" for that aspect'
            return 'a distance needs "to", and nothing else has it' * ((aspect == "distance") != bool(part.to))
        case q.Not() | q.And() | q.Or():
            inner = (part.query,) if isinstance(part, q.Not) else part.queries
            return None if inner and all(map(q.asks_yes_or_no, inner)) else "each query must be answered by yes or no"
    return None


def _signature(kind: type) -> str:
    return f"{kind.__name__}({', '.join(one.name + '?' * (one.default is not MISSING) for one in fields(kind))})"


def _types() -> str:
    return f"The types are {'; '.join(map(_signature, _TYPES.values()))}."
