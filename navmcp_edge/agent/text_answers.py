"""What the text that two views agree on establishes. The gate and the rules planner both judge by this."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.text_targets import text_target_of
from navmcp_edge.core.records import THIS_ROOM
from navmcp_edge.core.targets import TextTarget
from navmcp_edge.core.text_query import DOOR_SIGN, SIGN, TextQuery
from navmcp_edge.perception.text.codes import codes_on
from navmcp_edge.perception.text.matching import (
    has_words,
    owner,
    shop_fronts,
    signs_in_place,
    walk_from_start_m,
)
from navmcp_edge.perception.text.place_names import (
    SHOPS,
    announces,
    heading,
    labels_in,
    opposed_notices,
    plain,
    says,
    spoken_room,
)
from navmcp_edge.perception.text.room_numbers import same_number
from navmcp_edge.perception.text.signs import Line, Sign, spelling

_SOMETIMES = re.compile(
    r"\d|\b(?:mon|tue|wed|thu|fri|sat|sun)|\b(?:hours|daily|weekends?|holidays?|soon|keep|door|not)\b"
)
"""A line with one of these gives hours, or says something else, and not how things stand now."""
_ALWAYS = re.compile(r"24 ?(?:hours|hrs|h|/7)")
_NO_NAME = ("shop", "store", "house", "bar", "the", "&", "-")


class Unread(Exception):
    """The text does not settle the question. The message says why, and quotes nothing from a sign."""


@dataclass(frozen=True)
class TextAnswer:
    sign: Sign
    lines: tuple[Line, ...]
    """The agreed lines that carry the answer."""
    value: str
    """The code, the name, the state, or all the words."""
    naming: tuple[Line, ...] = ()
    """The agreed lines that name the room or shop where it is."""


def text_answers(evidence: Evidence, text_query: TextQuery) -> list[TextAnswer]:
    """Each answer that is supported, the best first. Raises `Unread` if there is none."""
    text_target, signs = text_target_of(text_query), evidence.signs
    there = signs_in_place(text_target, signs, list(evidence.instances.values()))
    fronts = [
        front for front in shop_fronts(text_target, signs) if announces(front.agreed_text, text_target.shop or "")
    ]
    place = text_target.shop or text_target.room
    if text_target.shop and not fronts:
        raise Unread(f"no sign of the {text_target.shop} has been read alike from two views")
    if text_target.room not in (None, THIS_ROOM) and not any(
        text_target.room in room.names for room in evidence.places
    ):
        raise Unread(f"no room has been identified as the {text_target.room}")
    if text_target.nearest:
        if (place or SIGN) not in evidence.nearest_settled:
            raise Unread(f"there may be a {place or SIGN} that is a shorter walk away")
        there = (
            there
            if text_target.shop
            else sorted((sign for sign in there if has_words(text_target, sign)), key=walk_from_start_m)[:1]
        )
    if text_query.asks == "code":
        found = _codes(there, text_target)
    elif text_query.asks == "state":
        found = _states(there, text_query)
    else:
        found = list(_wordings([sign for sign in there if has_words(text_target, sign)], text_query, text_target))
    if not found:
        what = {"code": "code", "state": f"sign that says whether it is {text_query.claim}", "name": "name"}
        unagreed = any(has_words(text_target, sign) and not sign.settled for sign in there)
        how = "has been read alike from two views" if unagreed else "has been found"
        raise Unread(
            f"no {what.get(text_query.asks, 'lettering')} {whereabouts(text_query, text_target)} {how}".replace(
                "  ", " "
            )
        )
    return [replace(one, naming=_naming(one.sign, text_target, signs, fronts)) for one in found]


def whereabouts(text_query: TextQuery, text_target: TextTarget) -> str:
    """Such as "on the red backpack in the office"."""
    room = text_target.room if text_target.room in (None, THIS_ROOM) else spoken_room(text_target.room or "")
    words = (
        []
        if text_query.target in (SIGN, DOOR_SIGN)
        else [f"on the {'nearest ' * text_target.nearest}{text_query.target}"]
    )
    words += [f"by the {text_target.near.name}"] if text_target.near else []
    words += ["by the door"] * text_target.door
    return " ".join([*words, *([f"{'of' if text_target.door else 'in'} {room}"] if room else [])])


def _codes(signs: Sequence[Sign], text_target: TextTarget) -> list[TextAnswer]:
    own = labels_in(text_target.room or "")
    codes = [
        c
        for sign in signs
        for c in codes_on(sign, text_target.words)
        if c.line.distinct_readings and not any(same_number(plain(c.text), number) for number in own)
    ]
    # With no word beside it, only its place can say that it is the code asked for.
    codes = [code for code in codes if code.fit or text_target.room or text_target.on or text_target.door]
    best = [code for code in codes if code.fit == max(other.fit for other in codes)]
    # Anyone can put up a notice with a better label, so one sign does not outrank another that shows a code.
    rivals = [c for c in codes if c.line.agreed and all(c.sign is not other.sign for other in best)]
    if len({spelling(code.text) for code in (*best, *rivals)}) > 1:
        raise Unread("more than one code is shown there, and nothing says which is meant")
    return [TextAnswer(code.sign, (code.line,), code.text) for code in best if code.line.agreed]


def _states(signs: Sequence[Sign], text_query: TextQuery) -> list[TextAnswer]:
    pair = opposed_notices(text_query.claim)
    found = [
        TextAnswer(sign, (line,), state)
        for sign in signs
        for line in sign.lines
        for state, wordings in pair.items()
        if line.distinct_readings and any(says(line.text, word) for word in wordings) and _is_of_now(line.text)
    ]
    if len({one.value for one in found}) > 1:
        raise Unread(f"its signs disagree on whether it is {text_query.claim}")
    return [one for one in found if one.lines[0].agreed]


def _is_of_now(text: str) -> bool:
    return len(text.split()) <= 5 and not _SOMETIMES.search(_ALWAYS.sub("", plain(text)))


def _wordings(signs: Sequence[Sign], text_query: TextQuery, text_target: TextTarget) -> Iterator[TextAnswer]:
    """What each sign says, in the order of reading: the first is the one that the robot was facing."""
    for sign in sorted(signs, key=lambda s: (min(int(seen.keyframe[1:]) for seen in s.readings), -s.chief.height_m)):
        if not sign.tallest.agreed or not (
            not text_target.words or any(says(sign.agreed_text, w) for w in text_target.words)
        ):
            continue
        if text_query.asks != "name":
            yield TextAnswer(sign, sign.agreed, " / ".join(line.text for line in sign.agreed))
        elif name := _name_on(sign, text_target.shop):
            yield TextAnswer(sign, sign.agreed, name)


def _name_on(sign: Sign, shop: str | None) -> str | None:
    """Its largest words, less those that only say what kind of shop it is."""
    kinds = SHOPS.get(shop or "", ())
    for line in sorted(sign.agreed, key=lambda line: -line.best.height_m):
        words = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", line.text).split() if kinds else line.text.split()
        while kinds and words and any(plain(words[end]) in (*kinds, *_NO_NAME) for end in (0, -1)):
            words.pop(0 if plain(words[0]) in (*kinds, *_NO_NAME) else -1)
        if words and (not kinds or heading(line.text)):
            return " ".join(words)
    return None


def _naming(sign: Sign, text_target: TextTarget, signs: Sequence[Sign], fronts: Sequence[Sign]) -> tuple[Line, ...]:
    if text_target.shop:
        named = [front] if (front := owner(sign, signs, fronts)) else []
    else:
        named = [
            s for s in signs if text_target.room in s.chief.door_of and announces(s.agreed_text, text_target.room or "")
        ]
    return tuple(other.tallest for other in named[:1] if other is not sign and other.tallest.agreed)
