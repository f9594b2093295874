"""An order to patrol, and questions about the past that the ledger can answer."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language import sentences
from navmcp_edge.agent.language.words import whole_number
from navmcp_edge.core import query as q
from navmcp_edge.core.patrol import ChangesSince, LastSeen, Patrol, Task

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_POLITE = r"(?:(?:hi|hey|hello|robot|please|can you|could you|do you remember|do you know|tell me) )*"
_PATROL = r"(?:go |go on |do |make |start |walk )?(?:a |the |your )?(?:patrol|rounds)(?: the (?:site|building|house))?"
_LAST_SEEN = (
    r"(?:where|when|where and when) (?:did you last see|have you last seen|you last saw) (.+)",
    r"(?:where|when) (?:did you see|you saw) (.+) last(?: time)?",
    r"(?:where|when) (?:was|were) (.+?) (?:last seen|seen last|when you last saw (?:it|them))",
    r"when was the last time (?:that )?you saw (.+)",
)
_CHANGED = (
    r"(?:what (?:has |is )?(?:changed|different|new)|(?:has|did|is) (?:anything|something) (?:changed?|different)"
    r"|(?:(?:are|were|have) there (?:been )?)?any changes)"
)
_DAYS_BACK = {"today": 0, "this morning": 0, "yesterday": 1, "last night": 1, "this week": 7, "last week": 7}
_LATEST = r"(?:(?:the|your) )?(?:last|previous) (?:time|patrol|round|visit)"
_HOURS = {"hour": 1, "day": 24, "week": 168}


def task_in(words: Sequence[str]) -> Task | None:
    """The patrol or the question about the past that these words make. None unless every word is used."""
    said = " ".join(word for word in words if word not in lex.PUNCTUATION)
    said = re.sub(f"^{_POLITE}| please$", "", said)
    if re.fullmatch(_PATROL, said):
        return Patrol()
    for wording in _LAST_SEEN:
        if (found := re.fullmatch(wording, said)) and (thing := _plain_thing(found[1])):
            return LastSeen(thing.name, thing.room.name if thing.room else None)
    if found := re.fullmatch(
        rf"{_CHANGED}(?: here)?(?: in (?!the (?:last|past) )(.+?))?(?: ((?:since|in|today|this)\b.*))?", said
    ):
        place, since = _plain_thing(f"the chair in {found[1]}") if found[1] else q.Thing(""), _since(found[2] or "")
        return replace(since, room=place.room.name if place.room else None) if place and since else None
    return None


def _plain_thing(phrase: str) -> q.Thing | None:
    """The ledger has a thing's kind and its room, and nothing else that could pick it out."""
    read = sentences.read(["where", "is", *phrase.split()])
    if read.unread or not isinstance(read.query, q.Where):
        return None
    thing = read.query.thing
    plain_room = thing.room is None or thing.room == q.Room(thing.room.name, quantifier=thing.room.quantifier)
    return thing if plain_room and not (thing.attributes or thing.relations or thing.vague) else None


def _since(phrase: str) -> ChangesSince | None:
    when = phrase.removeprefix("since ")
    if not when or re.fullmatch(_LATEST, when):
        return ChangesSince()
    if when in _DAYS_BACK:
        return ChangesSince(days_back=_DAYS_BACK[when])
    if (day := when.removeprefix("last ")) in WEEKDAYS:
        return ChangesSince(weekday=WEEKDAYS.index(day))
    if found := re.fullmatch(r"(?:in the (?:last|past) )?(?:(\w{1,9}) )?(hour|day|week)s?(?: ago)?", when):
        count = 1 if found[1] in (None, "a", "an") else whole_number(found[1])
        return ChangesSince(hours_back=min(count, 10_000) * _HOURS[found[2]]) if count else None
    return None
