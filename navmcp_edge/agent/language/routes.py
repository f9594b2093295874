"""A route as a person words it, to the legs that the robot walks and the rooms that it keeps out of."""

from __future__ import annotations

import re
from collections.abc import Iterator

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language import measures
from navmcp_edge.agent.language.legs import DOORS, FORBIDDING, MANNER, ORDERS, legs_of, route_mentions
from navmcp_edge.agent.language.words import at, check_text, has, tokens
from navmcp_edge.core.route import Leg, Route

_BREAK = re.compile(
    r"[,;!?\n]|\.(?!\d|[a-z]\.?\d)|\b(?:then|after that|but)\b|"
    r"\band\b(?! a half)|(?=\b(?:without|avoiding|except|while)\b)",
    re.IGNORECASE,
)
_NEW_ORDER = lex.word_set("go walk turn stop take enter leave exit search explore avoid don't don\u2019t dont")
"""Verbs that start a clause even where the comma before them was left out."""
_LEADS_TO_VERB = lex.word_set(
    "to or go don't don\u2019t dont can't cannot mustn't shouldn't ever u half quarter"
).union(lex.DETERMINERS, lex.AUXILIARIES, lex.SUBJECT_PRONOUNS, MANNER, FORBIDDING)
_NEGATIVE_NUMBER = re.compile(r"(?<!\w)(?:[-\u2212]|minus )\d")


def parse_route(text: str) -> Route:
    check_text(text, "route", "go to the kitchen")
    legs: list[Leg] = []
    avoid: list[str] = []
    forbidding = conditional = False
    for said in _clauses(text):
        words = tokens(measures.spaced(said))
        while words and words[0] in MANNER and at(words, 1) not in DOORS:
            words.pop(0)
        if not words:
            continue
        # "Avoid the kitchen and the office": a clause with no verb of its own carries the last one on.
        forbidding = _forbids(words) or (forbidding and words[0] not in ORDERS)
        if forbidding:
            rooms, complete = _forbidden_rooms(words)
            avoid += rooms
            legs += [] if complete else [Leg("unknown", said)]
        elif conditional or _NEGATIVE_NUMBER.search(said):
            legs.append(Leg("unknown", said))
        elif not (legs and _only_stops(words)):
            searching = bool(legs) and legs[-1].action == "search_room" and words[0] == "the"
            legs += legs_of(["search", *words] if searching else words, said) or [Leg("unknown", said)]
        # The robot cannot judge "if the door is open", so it cannot obey what depends on that.
        conditional = words[0] in ("if", "unless")
    legs = [Leg("unknown", leg.text) if leg.place in avoid and leg.action != "leave_room" else leg for leg in legs]
    return Route(tuple(legs) if legs or avoid else (Leg("unknown", text.strip()),), tuple(dict.fromkeys(avoid)))


def _clauses(text: str) -> Iterator[str]:
    start = 0
    for mark in _BREAK.finditer(text):
        before, after = text[start : mark.start()].split(), text[mark.end() : mark.end() + 40].split()
        joins_colours = bool(before and after) and {before[-1].lower(), after[0].lower()} <= lex.SHADES.keys()
        if not joins_colours:
            yield from _at_verbs(text[start : mark.start()])
            start = mark.end()
    yield from _at_verbs(text[start:])


def _at_verbs(text: str) -> Iterator[str]:
    words = text.split()
    lower = [word.lower() for word in words]
    start = 0
    for index, word in enumerate(lower):
        is_noun = (
            word == "turn" and at(lower, index - 1) in ("left", "right") and at(lower, index - 2) in ("a", "sharp")
        )
        if index > start and word in _NEW_ORDER and lower[index - 1] not in _LEADS_TO_VERB and not is_noun:
            yield " ".join(words[start:index])
            start = index
    if words:
        yield " ".join(words[start:])


def _forbids(words: list[str]) -> bool:
    keeps_out = has(words, "stay", "keep", "staying", "keeping", "steer") and has(words, "out", "away", "clear", "off")
    return keeps_out or bool(FORBIDDING.intersection(words)) or has(words, "off limits", "off-limits", "forbidden")


def _forbidden_rooms(words: list[str]) -> tuple[list[str], bool]:
    """The rooms to stay out of, and whether they are all that the clause forbids."""
    if has(words, "leave", "leaving", "exit", "forget", "stop", "stopping", "miss", "not avoid", "not skip"):
        return [], False
    found = route_mentions(words)
    rooms = [mention.room for mention in found if mention.room]
    return rooms, bool(rooms) and len(rooms) == len(found)


def _only_stops(words: list[str]) -> bool:
    """The robot stops after its last leg anyway."""
    return words[0] in ("stop", "wait", "halt", "stay") and set(words[1:]) <= {"there", "here", "please"}
