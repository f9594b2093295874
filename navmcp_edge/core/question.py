"""A question as it was understood."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from navmcp_edge.core import query as q
from navmcp_edge.core.marks import NamedPlace
from navmcp_edge.core.patrol import Patrol, Task
from navmcp_edge.core.records import THIS_ROOM, Json
from navmcp_edge.core.text_query import TextQuery

Kind = Literal["existence", "attribute", "state", "location", "count", "other"]
Cannot = Literal["past", "price", "language", "order", "unseen"]
_KINDS: dict[type, Kind] = {q.Exists: "existence", q.Count: "count", q.Where: "location", q.Attribute: "attribute"}
_TEXT_KINDS: dict[str, Kind] = {"state": "state", "presence": "existence", "name": "attribute"}


@dataclass(frozen=True)
class Question:
    text: str
    """As it was asked."""
    choices: tuple[str, ...]
    query: q.Query | None = None
    """If words are unread, this is only as much as was read."""
    unread: tuple[str, ...] = ()
    """The words that are not in the query, and could change the answer."""
    aside: tuple[str, ...] = ()
    """What the speaker said of themselves, which cannot."""
    cannot: Cannot | None = None
    """Why looking would not tell."""
    core: str = ""
    """The question proper, in lower case, without small talk: fit to put to a model that is shown the subject."""
    named_places: tuple[NamedPlace, ...] = ()
    """Those that the operator had named when it was asked."""
    task: Task | None = None
    """In place of a query: it is carried out with no planner."""

    @property
    def is_patrol(self) -> bool:
        return isinstance(self.task, Patrol)

    @property
    def understood(self) -> bool:
        return (self.query or self.task) is not None and not self.unread and not self.cannot

    @property
    def text_query(self) -> TextQuery | None:
        return self.query if isinstance(self.query, TextQuery) else None

    @property
    def things(self) -> list[q.Thing]:
        return [subject for subject in q.subjects(self.query) if isinstance(subject, q.Thing)]

    @property
    def kind(self) -> Kind:
        query = self.query
        if isinstance(query, q.Not) and isinstance(query.query, q.Is):
            query = query.query
        if isinstance(query, q.And | q.Or) and all(isinstance(inner, q.Exists) for inner in query.queries):
            return "existence"
        if isinstance(query, TextQuery):
            return "location" if query.asks == "presence" and query.where else _TEXT_KINDS.get(query.asks, "other")
        if not self.things:
            return "other"
        if isinstance(query, q.Is) or (isinstance(query, q.Attribute) and query.aspect == "state"):
            return "attribute" if self.aspect in ("colour", "material") else "state"
        return _KINDS.get(type(query), "other")

    @property
    def aspect(self) -> str | None:
        """What an attribute or state question wants: "colour" or "material"; or the state asked about: "on", "open"."""
        match self.query.query if isinstance(self.query, q.Not) else self.query:
            case q.Is(_, word):
                return word if q.aspect_of(word) == "state" else q.aspect_of(word)
            case q.Attribute(_, aspect, options):
                return options[0] if aspect == "state" and options else aspect
            case q.Measure(aspect) | q.Compare(aspect) | q.Which(aspect):
                return aspect
            case TextQuery("state", claim=claim):
                return claim
        return None

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of what there is to look at, the subject first."""
        if self.text_query:
            return (self.text_query.subject,)
        named = (thing.name for thing in (*self.things, *q.parts(self.query, q.Thing)))
        return tuple(name for name in dict.fromkeys(named) if name != q.ANYTHING)

    @property
    def subject(self) -> str | None:
        return next(iter(self.targets), None)

    @property
    def places(self) -> tuple[str, ...]:
        """The rooms in which the question puts its subjects, by their usual names."""
        rooms = (one.room if isinstance(one, q.Thing) else one for one in q.subjects(self.query))
        names = [self.text_query.room] if self.text_query else [room.name for room in rooms if room]
        return tuple(name for name in dict.fromkeys(names) if name and name != THIS_ROOM)

    @property
    def place(self) -> str | None:
        return next(iter(self.places), None)

    @property
    def anchor(self) -> str | None:
        """What the subject is said to be on, near or in a room with."""
        return next((thing.name for thing in q.parts(tuple(self.things[:1]), q.Thing) if thing != self.things[0]), None)

    def as_json(self) -> Json:
        """The public form. Keys may be added, never changed."""
        return {
            "kind": self.kind,
            "targets": self.targets,
            "places": self.places,
            "attributes": self.things[0].attributes if self.things else (),
            "anchor": self.anchor,
            "aspect": self.aspect,
            "understood": self.understood,
            "unread": self.unread,
            "aside": self.aside,
            "cannot": self.cannot,
            "query": q.as_json(self.query or self.task),
        }
