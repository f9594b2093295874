"""What the lettering that two views agree on establishes. The gate and the rules planner both judge by this."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.text_targets import legend_of
from navmcp_edge.core.targets import THIS_ROOM, Legend
from navmcp_edge.core.text_query import DOOR_SIGN, SIGN, Inquiry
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
from navmcp_edge.perception.text.signs import Line, Sign, spelling

_SOMETIMES = re.compile(
    r"\d|\b(?:mon|tue|wed|thu|fri|sat|sun)|\b(?:hours|daily|weekends?|holidays?|soon|keep|door|not)\b"
)
"""A line with one of these gives hours, or says something else, and not how things stand now."""
_ALWAYS = re.compile(r"24 ?(?:hours|hrs|h|/7)")
_NO_NAME = ("shop", "store", "house", "bar", "the", "&", "-")


class Unread(Exception):
    """The lettering does not settle the question. The message says why, and quotes nothing from a sign."""


@dataclass(frozen=True)
class Transcript:
    sign: Sign
    lines: tuple[Line, ...]
    """The agreed lines that carry the answer."""
    value: str
    """The code, the name, the state, or all the words."""
    naming: tuple[Line, ...] = ()
    """The agreed lines that name the room or shop where it is."""


def transcripts(evidence: Evidence, inquiry: Inquiry) -> list[Transcript]:
    """Each answer that is supported, the best first. Raises `Unread` if there is none."""
    legend, signs = legend_of(inquiry), evidence.signs
    there = signs_in_place(legend, signs, list(evidence.instances.values()))
    fronts = [front for front in shop_fronts(legend, signs) if announces(front.agreed_text, legend.shop or "")]
    place = legend.shop or legend.room
    if legend.shop and not fronts:
        raise Unread(f"no sign of the {legend.shop} has been read alike from two views")
    if legend.room not in (None, THIS_ROOM) and not any(legend.room in room.names for room in evidence.places):
        raise Unread(f"no room has been identified as the {legend.room}")
    if legend.nearest:
        if (place or SIGN) not in evidence.nearest_settled:
            raise Unread(f"there may be a {place or SIGN} that is a shorter walk away")
        there = (
            there
            if legend.shop
            else sorted((sign for sign in there if has_words(legend, sign)), key=walk_from_start_m)[:1]
        )
    if inquiry.asks == "code":
        found = _codes(there, legend)
    elif inquiry.asks == "state":
        found = _states(there, inquiry)
    else:
        found = list(_wordings([sign for sign in there if has_words(legend, sign)], inquiry, legend))
    if not found:
        what = {"code": "code", "state": f"sign that says whether it is {inquiry.claim}", "name": "name"}
        unagreed = any(has_words(legend, sign) and not sign.settled for sign in there)
        how = "has been read alike from two views" if unagreed else "has been found"
        raise Unread(
            f"no {what.get(inquiry.asks, 'lettering')} {whereabouts(inquiry, legend)} {how}".replace("  ", " ")
        )
    return [replace(one, naming=_naming(one.sign, legend, signs, fronts)) for one in found]


def whereabouts(inquiry: Inquiry, legend: Legend) -> str:
    """Such as "on the red backpack in the office"."""
    room = legend.room if legend.room in (None, THIS_ROOM) else spoken_room(legend.room or "")
    words = [] if inquiry.target in (SIGN, DOOR_SIGN) else [f"on the {'nearest ' * legend.nearest}{inquiry.target}"]
    words += [f"by the {legend.near.name}"] if legend.near else []
    words += ["by the door"] * legend.door
    return " ".join([*words, *([f"{'of' if legend.door else 'in'} {room}"] if room else [])])


def _codes(signs: Sequence[Sign], legend: Legend) -> list[Transcript]:
    own = labels_in(legend.room or "")
    codes = [c for sign in signs for c in codes_on(sign, legend.words) if c.line.witnesses and plain(c.text) not in own]
    # With no word beside it, only its place can say that it is the code asked for.
    codes = [code for code in codes if code.fit or legend.room or legend.on or legend.door]
    best = [code for code in codes if code.fit == max(other.fit for other in codes)]
    if len({spelling(code.text) for code in best}) > 1:
        raise Unread("more than one code is shown there, and nothing says which is meant")
    return [Transcript(code.sign, (code.line,), code.text) for code in best if code.line.agreed]


def _states(signs: Sequence[Sign], inquiry: Inquiry) -> list[Transcript]:
    pair = opposed_notices(inquiry.claim)
    found = [
        Transcript(sign, (line,), state)
        for sign in signs
        for line in sign.lines
        for state, wordings in pair.items()
        if line.witnesses and any(says(line.text, word) for word in wordings) and _is_of_now(line.text)
    ]
    if len({one.value for one in found}) > 1:
        raise Unread(f"its signs disagree on whether it is {inquiry.claim}")
    return [one for one in found if one.lines[0].agreed]


def _is_of_now(text: str) -> bool:
    return len(text.split()) <= 5 and not _SOMETIMES.search(_ALWAYS.sub("", plain(text)))


def _wordings(signs: Sequence[Sign], inquiry: Inquiry, legend: Legend) -> Iterator[Transcript]:
    """What was read first comes first, since that is what the robot faced."""
    for sign in sorted(signs, key=lambda s: (min(int(seen.keyframe[1:]) for seen in s.readings), -s.chief.height_m)):
        if not sign.tallest.agreed or not (not legend.words or any(says(sign.agreed_text, w) for w in legend.words)):
            continue
        if inquiry.asks != "name":
            yield Transcript(sign, sign.agreed, " / ".join(line.text for line in sign.agreed))
        elif name := _name_on(sign, legend.shop):
            yield Transcript(sign, sign.agreed, name)


def _name_on(sign: Sign, shop: str | None) -> str | None:
    """Its largest words, less those that only say what kind of shop it is."""
    kinds = [word for word in SHOPS.get(shop or "", ()) if word != "starbucks"]
    for line in sorted(sign.agreed, key=lambda line: -line.best.height_m):
        words = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", line.text).split() if kinds else line.text.split()
        while kinds and words and any(plain(words[end]) in (*kinds, *_NO_NAME) for end in (0, -1)):
            words.pop(0 if plain(words[0]) in (*kinds, *_NO_NAME) else -1)
        if words and (not kinds or heading(line.text)):
            return " ".join(words)
    return None


def _naming(sign: Sign, legend: Legend, signs: Sequence[Sign], fronts: Sequence[Sign]) -> tuple[Line, ...]:
    if legend.shop:
        named = [front] if (front := owner(sign, signs, fronts)) else []
    else:
        named = [s for s in signs if legend.room in s.chief.door_of and announces(s.agreed_text, legend.room or "")]
    return tuple(other.tallest for other in named[:1] if other is not sign and other.tallest.agreed)
