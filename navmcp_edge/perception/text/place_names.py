"""Common knowledge of signs: the words by which a place announces itself.

A room is only ever given a name from these tables, a number, or a name that the caller asked for, so that no
sentence on a wall can reach a planner unquoted.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from navmcp_edge.core.household import ROOM_KINDS
from navmcp_edge.perception.text.room_numbers import in_capitals, numbers_in, same_number

ANY_SHOP = "shop"

SIGNED_ROOMS: dict[str, tuple[str, ...]] = {
    "meeting room": ("meeting", "conference", "boardroom", "board room", "seminar", "huddle", "会议室"),
    "break room": ("break room", "staff room", "tea room", "tea point"),
    "print room": ("print room", "copy room", "printer room"),
    "server room": ("server room",),
    "mail room": ("mail room", "post room"),
    "classroom": ("classroom", "lecture"),
    "reception": ("reception",),
    "cafeteria": ("cafeteria", "canteen"),
    "lab": ("lab", "laboratory"),
    "elevator hall": ("elevator", "elevators", "lift", "lifts", "电梯"),
}
"""Rooms of public buildings that are found by their signs, each with what its sign may say."""

_BATHROOM = "bathroom"
_BATHROOM_SIGNS = ("restroom", "washroom", "lavatory", "toilets", "wc", "洗手间", "卫生间", "厕所")
_BATHROOM_USERS = re.compile(r"(?:(?:wo)?m[ae]ns?|ladies|gents|gentlemen|(?:fe)?male|unisex|allgenders?|toilet)+")
_BATHROOM_FILLER = re.compile(r"\S*\d\S*|room|only|accessible|\band\b|\b\w\b|\W")

SHOPS: dict[str, tuple[str, ...]] = {
    "coffee shop": ("coffee", "cafe", "caffe", "kaffee", "espresso", "roasters", "roastery", "咖啡"),
    "post office": ("post office", "postal", "邮局", "邮政"),
    "pharmacy": ("pharmacy", "chemist", "drugstore"),
    "bakery": ("bakery", "bakers", "bakehouse", "patisserie"),
    "bookshop": ("bookshop", "bookstore", "books"),
    "bank": ("bank",),
    "restaurant": ("restaurant", "bistro", "diner", "grill", "pizzeria"),
    "florist": ("florist", "flowers"),
    "supermarket": ("supermarket", "grocery", "groceries", "market", "mart"),
}
"""Each trade, with the words that show it on a shop's front."""

OPPOSED_NOTICES = (
    {"open": ("open", "营业中"), "closed": ("closed", "休息中", "暂停营业")},
    {"free": ("free", "vacant", "available"), "occupied": ("occupied", "engaged", "in use", "busy", "booked")},
)
"""The pairs of states that a place puts up a card for, each with its wordings."""

_ARROWS = re.compile(r"[\u2190-\u21ff\u25b2-\u25c5\u2794-\u27be\u2b05-\u2b07<>]")
_PRICE = re.compile(r"\d[.,]\d\d\b|[$£€¥]")
_NO_NAME = re.compile(
    r"\b(?:is|are|please|do|not|free|only|machine|moved|ignore|menu|try|visit|at|in|to|no(?!\W*\d))\b"
)
"""A line with one of these words talks about a place, and does not name the one where it hangs."""
_MOST_NAME_WORDS = 5
_FILLER = frozenset({"the", "room", "number", "no", "shop", "store"})


def opposed_notices(state: str | None) -> dict[str, tuple[str, ...]]:
    """The pair that has this state."""
    return next(pair for pair in OPPOSED_NOTICES if state in pair)


def plain(text: str) -> str:
    """In lower case, without accents, and with a blank wherever a capital shows that the reader lost one."""
    parted = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", text)
    return "".join(c for c in unicodedata.normalize("NFKD", parted.casefold()) if not unicodedata.combining(c))


def says(text: str, phrase: str) -> bool:
    """Whether a phrase is in a text as whole words. Blanks and marks do not count, since a reader loses them."""
    letters = [re.escape(character) for character in plain(phrase) if character.isalnum()]
    # Lost blanks run words together, and a long word is unlikely to be inside another by chance.
    loose = (len(letters) >= 6 and phrase.isalpha()) or not phrase.isascii()
    before, after = ("", "") if loose else ("(?<![a-z0-9])", "(?![a-z0-9])")
    return bool(letters) and re.search(before + r"[\W_]*".join(letters) + after, plain(text)) is not None


def labels_in(text: str) -> list[str]:
    """The room numbers in a text, such as b01, 3.12 and 46-1303."""
    return numbers_in(plain(text))


def heading(text: str) -> str:
    """The lines of a sign that could name the place where it hangs: none, if it gives directions or prices."""
    lines = text.splitlines()
    directs = _ARROWS.search(text) or any(says(text, words) for words in ("this way", "directory"))
    if directs or sum(bool(_PRICE.search(line)) for line in lines) > 1:
        return ""
    return "\n".join(s for s in lines if len(s.split()) <= _MOST_NAME_WORDS and not _NO_NAME.search(plain(s)))


def known_by_sign(name: str) -> bool:
    """Whether a room of this name is to be found by reading doors."""
    return bool(labels_in(name)) or name in SHOPS or _kind_in(name) is not None or len(name.split()[-1]) == 1


def has_door_plate(name: str) -> bool:
    """Whether such a place has a plate beside its door. A hall or a shop has its name over its entrance instead."""
    last = name.split()[-1]
    return bool(labels_in(name)) or len(last) == 1 or last.endswith(("room", "lab", "laboratory"))


def _kind_in(text: str) -> str | None:
    return next((kind for kind, phrases in SIGNED_ROOMS.items() if any(says(text, p) for p in phrases)), None)


def announces(text: str, name: str) -> bool:
    """Whether a sign with this text is that of the place so named. Of a numbered room, the number is enough."""
    if name == _BATHROOM and _marks_a_bathroom(text):
        return True
    whole, text = text, heading(text)
    if wanted := labels_in(name):
        kinds = {_kind_in(words) or ("office" if says(words, "office") else None) for words in (text, name)}
        shown = _numbers_on(whole)
        return len(shown) == len(wanted) and all(map(same_number, shown, wanted)) and len(kinds - {None}) < 2
    if name in SHOPS:
        return any(says(text, phrase) for phrase in SHOPS[name])
    trades = [trade for trade in SHOPS if announces(text, trade)]
    if name == ANY_SHOP:
        return bool(trades) or says(text, "shop") or says(text, "store")
    if name in ROOM_KINDS and name not in SIGNED_ROOMS:
        return not trades and says(text, name)
    kind = _kind_in(name)
    own = [
        word for word in name.split() if word not in _FILLER and word not in (kind or "").split() and not _kind_in(word)
    ]
    if not own:
        return kind is not None and _kind_in(text) == kind
    return all(_has_word(text, word) for word in own)


def _numbers_on(plate: str) -> list[str]:
    """A bathroom's plate has a pictogram, which the reader may take for a digit."""
    return [number for number in labels_in(heading(plate)) if len(number) > 1 or not _marks_a_bathroom(plate)]


def _marks_a_bathroom(text: str) -> bool:
    """By a word for one, or by saying no more than whom it is for: MEN, but not MEN AT WORK."""
    named = any(says(heading(text), word) for word in _BATHROOM_SIGNS)
    return named or bool(heading(text) and _BATHROOM_USERS.fullmatch(_BATHROOM_FILLER.sub("", plain(text))))


def _has_word(text: str, word: str) -> bool:
    return says(text, word) or (len(word) > 2 and says(text, f"{word}s"))


def names_given(text: str, sought: Iterable[str] = ()) -> tuple[str, ...]:
    """What a sign beside a door calls the room, most exact first."""
    kinds = [kind for kind in (*SHOPS, *SIGNED_ROOMS, *ROOM_KINDS) if announces(text, kind)]
    labels = _numbers_on(text)
    numbered = [f"{kinds[0] if kinds else 'room'} {labels[0]}"] if len(labels) == 1 else []
    return tuple(dict.fromkeys([*numbered, *(name for name in sought if announces(text, name)), *kinds]))


def spoken_room(name: str) -> str:
    """As in a sentence: "the kitchen", but "meeting room B01"."""
    return in_capitals(name) if numbers_in(name) else f"the {name}"
