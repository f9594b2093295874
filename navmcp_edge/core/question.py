"""A question as it was understood."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from navmcp_edge.core.marks import NamedPlace
from navmcp_edge.core.text_query import TextQuery

Kind = Literal["existence", "attribute", "state", "location", "count", "other"]
SAME_ROOM = "in the room with"
"""The relation to an anchor that tells only which room is meant."""


@dataclass(frozen=True)
class Question:
    text: str
    """As it was asked."""
    choices: tuple[str, ...]
    kind: Kind
    targets: tuple[str, ...]
    """What to look at, the subject first: singular, lower case, by its usual name, with no describing words."""
    places: tuple[str, ...] = ()
    """Rooms in which the question puts the subject, by their usual names."""
    attributes: tuple[str, ...] = ()
    """Words that pick the subject out from others of its kind: "red" in "where is my red bag"."""
    anchor: str | None = None
    """What the subject is said to be on or near: "bed" in "the lamp next to the bed"."""
    relation: str | None = None
    """How: "on", "in", "under", "above", "next to" and the like."""
    aspect: str | None = None
    """What an attribute or state question wants: "colour" or "material"; or the state asked about: "on", "open"."""
    core: str = ""
    """The question proper, in lower case, without small talk: fit to put to a model that is shown the subject."""
    named_places: tuple[NamedPlace, ...] = ()
    """Those that the operator had named when it was asked."""
    text_query: TextQuery | None = None
    """What must be read, if it is a question about text."""

    @property
    def subject(self) -> str | None:
        return self.targets[0] if self.targets else None

    @property
    def place(self) -> str | None:
        return self.places[0] if self.places else None
