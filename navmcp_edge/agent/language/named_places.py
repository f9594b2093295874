"""Places that the operator has named. A name may be any text, so it is swapped for a word that reads as a room."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import is_dataclass, replace
from typing import Any

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.agent.language.routes import parse_route
from navmcp_edge.core.marks import NamedPlace
from navmcp_edge.core.query import Arrive, Room
from navmcp_edge.core.question import Question
from navmcp_edge.core.route import Route
from navmcp_edge.perception.text.place_names import spoken_room

_STAND_IN = re.compile(r"named(\d{1,3})room")
_ONLY_GOING = re.compile(
    r"(?i)\W*(?:(?:please|(?:can|could|would|will) you)\W+)*"
    r"(?:go|walk|head|come|return|move|navigate|(?:take|bring|lead|guide|walk) (?:me|us)|show (?:me|us) the way)"
    r"(?: back| over)? (?:(?:in)?to the (named\d+room)|(?:to (?:the |your )?)?(home))(?:\W+(?:please|now))*\W*"
)
_HOMES = ("home", "base", "dock", "charger", "charging station", "charging dock", "docking station")
"""The first of these that is named is where "go home" leads."""
_BESIDE = r"near|by|beside|around|next\s+to|close\s+to"
_LEADS = "in|inside|at|to|into|of|or|and|search|check|enter|visit|avoid"
"""Elsewhere in a sentence the words may mean a thing: "is the printer on?"."""


class PlaceNames:
    def __init__(self, places: Sequence[NamedPlace]) -> None:
        self._places = {f"named{number}room": place for number, place in enumerate(places)}

    def mask(self, text: str, *, anywhere: bool = False) -> str:
        lead = r"(?<!\w)" if anywhere else rf"(?:^(?=(?:the\s+)?NAME\W*$)|\b(?!at\s+home)(?:{_LEADS})\s+)"
        for word, place in sorted(self._places.items(), key=lambda pair: -len(pair[1].name)):
            name = re.sub("['\u2019]", "['\u2019]", r"\s+".join(map(re.escape, place.name.split())))
            if not place.is_room:
                text = re.sub(rf"\b(?:{_BESIDE}|at)\s+the\s+{name}(?!\w)", f"in the {word}", text, flags=re.IGNORECASE)
            pattern = rf"({lead.replace('NAME', name)})(?:the\s+|your\s+)?{name}(?!\w)"
            text = re.sub(pattern, rf"\1the {word}", text, flags=re.IGNORECASE)
        return text

    def unmask(self, text: str) -> str:
        return _STAND_IN.sub(lambda word: self._places[word[0]].name if word[0] in self._places else word[0], text)

    def at_spots(self, text: str) -> str:
        """Things are in a room, but at a spot."""
        for spot in (place for place in self._places.values() if not place.is_room):
            text = text.replace(f" in {spoken_room(spot.name)}", f" at {spoken_room(spot.name)}")
        return text

    def unmasked(self, value: Any) -> Any:
        """A query, or any part of one, with the operator's names put back."""
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{name: self.unmasked(inner) for name, inner in vars(value).items()})
        if isinstance(value, tuple):
            return tuple(map(self.unmasked, value))
        return self.unmask(value) if isinstance(value, str) else value

    def called(self, phrase: str) -> str | None:
        """The name, as the operator wrote it, if the phrase is one."""
        place = self._places.get(self.mask(phrase.strip(), anywhere=True).removeprefix("the "))
        return place.name if place else None

    def question(self, text: str, choices: Sequence[str]) -> Question:
        read, places = understand(self.mask(text), choices), tuple(self._places.values())
        if place := self.destination(text):
            return Question(text, tuple(choices), Arrive(Room(place.name)), named_places=places)
        return replace(
            read,
            text=text,
            query=self.unmasked(read.query),
            task=self.unmasked(read.task),
            unread=self.unmasked(read.unread),
            aside=self.unmasked(read.aside),
            # This text goes to a model, which would not know the operator's name for the place.
            core=_STAND_IN.sub("room", read.core),
            named_places=places,
        )

    def route(self, text: str) -> Route:
        route = parse_route(self.mask(text))
        legs = [
            replace(leg, place=place.name, point=place.point) if (place := self._places.get(leg.place or "")) else leg
            for leg in route.legs
        ]
        return Route(
            tuple(replace(leg, text=self.unmask(leg.text)) for leg in legs), tuple(map(self.unmask, route.avoid_rooms))
        )

    def read(self, question: Question) -> tuple[Question, NamedPlace | None]:
        """The question with these places in mind; and the place, if it says only to go to one."""
        placed = self.question(question.text, question.choices) if self._places else question
        return placed, self.destination(question.text)

    def destination(self, text: str) -> NamedPlace | None:
        """The named place, if the text says only to go there."""
        order = _ONLY_GOING.fullmatch(" ".join(self.mask(text).split()))
        if order and order[2]:
            named = {place.name.casefold(): place for place in self._places.values()}
            return next((named[name] for name in _HOMES if name in named), None)
        return self._places.get(order[1]) if order else None
