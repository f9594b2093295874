"""The shops and numbered rooms that a sentence names. Furniture tells none of these; only their signs do."""

from __future__ import annotations

import re

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.perception.text.place_names import ANY_SHOP, SHOPS
from navmcp_edge.perception.text.room_numbers import DOTS, NUMBER

_TRADES = {name: name for name in SHOPS} | lex.synonyms(
    "coffee_shop cafe café coffeeshop coffee-shop coffee_house coffeehouse coffee_bar coffee_place coffee_store "
    "coffee_stand coffee_chain espresso_bar, post_office postoffice post-office, pharmacy chemist chemist's drugstore "
    "drug_store, bookshop bookstore book_shop book_store, florist florist's flower_shop, supermarket grocery_store "
    "grocer's, shop store"
)
_AFTER_A_NAME = lex.word_set(
    "open opened opens close closes closed opening called named sign logo brand name door window hours nearest closest "
    "front"
).union(lex.FUNCTION_WORDS, lex.VERBS)
_NO_PART_OF_A_NAME = _AFTER_A_NAME | lex.DESCRIBERS | lex.VERBS_OR_NOUNS | lex.word_set("local nearby read visit")
_ROOM_HEAD = r"(?:(?:meeting|conference|seminar|board|break|class|server|print|mail) ?)?room|office|lab|suite|classroom"
_NUMBERED = re.compile(rf"\b({_ROOM_HEAD}) (?:(?:number|no\.?) )?#?({NUMBER})", re.IGNORECASE)
_LETTERED = re.compile(rf"\b((?i:{_ROOM_HEAD})) ([A-HJ-Z])\b(?! ?\d)")
_NUMBER_FIRST = re.compile(rf"\bthe ({NUMBER}) ({_ROOM_HEAD})\b", re.IGNORECASE)
_BARE = re.compile(
    rf"\b(?:in|inside|to|of|for|outside|at|enter) (?=[a-z]{{1,2}}-?\d\d|\d[a-z]\d|\d\d?[-{DOTS}][a-z]?\d{{3}})"
    rf"({NUMBER})(?=\W*(\w*))",
    re.IGNORECASE,
)
"""A number that needs no word for a room before it, and the word after it."""
_INTO = re.compile(r"\b(?:in|inside|enter|(?:go|walk|head) to) $", re.IGNORECASE)
_NAMED = re.compile(r"\b(?i:the) ([A-Z][a-z]+) ((?i:(?:meeting|conference|seminar|board) room)|[Rr]oom)\b")
_NAMED_AFTER = re.compile(r"\b((?i:(?:meeting|conference) room)) [\"']?([A-Z][a-z]+)\b")
_PROPER = re.compile(r"\b(?i:is|whether|if|does|has) ((?:[A-Z][\w'&]*[a-z][\w']* ){1,3})")
_ORDINARY = lex.DESCRIBERS - frozenset(lex.SHADES) | lex.word_set(
    "living dining sitting family guest spare laundry utility game games meeting conference seminar board break "
    "server print mail front bed bath"
)
"""Words that may come before "room" with a capital, and yet are not its proper name."""


def signed_room(text: str) -> tuple[str | None, str]:
    """The room that a text calls by a number or a proper name, and the text with "the room" in its place."""
    for pattern, order in ((_NUMBERED, (1, 2)), (_LETTERED, (1, 2)), (_NUMBER_FIRST, (2, 1)), (_NAMED_AFTER, (2, 1))):
        if found := pattern.search(text):
            return " ".join(found.group(*order)).casefold(), pattern.sub("the room", text, 1)
    if (found := _NAMED.search(text)) and found[1].casefold() not in _ORDINARY:
        return " ".join(found.groups()).casefold(), _NAMED.sub("the room", text, 1)
    if found := _bare_number(text):
        return f"room {found[1].casefold()}", text[: found.start(1)] + "the room" + text[found.end(1) :]
    return None, text


def with_room_word(text: str) -> str:
    """ "Is there a chair in 46-1303?" as "Is there a chair in room 46-1303?"."""
    found = _bare_number(text)
    if found and _INTO.search(before := text[: found.start(1)]):
        return f"{before}room {text[found.start(1) :]}"
    return text


def _bare_number(text: str) -> re.Match[str] | None:
    """Before a noun it is no room: "in 50-100 words"."""
    ends = (found for found in _BARE.finditer(text) if text[found.end() :][:1] != " " or _ends_a_name(found[2]))
    return next(ends, None)


def _ends_a_name(word: str) -> bool:
    return not word or word.casefold() in _AFTER_A_NAME | lex.VERBS_OR_NOUNS | {"say", "says", "free", "occupied"}


def shop_in(words: list[str]) -> tuple[str, int, int] | None:
    """The first shop named, with where its words begin and end. "The bakery box" is no shop."""
    for start in range(len(words)):
        for end in (min(start + 2, len(words)), start + 1):
            said = " ".join(words[start:end]).removesuffix("'s")
            trade = _TRADES.get(said) or _TRADES.get(f"{said}'s")
            ends = end == len(words) or words[end - 1].endswith("'s") or words[end] in _AFTER_A_NAME
            if trade and ends:
                first = start
                while first and start - first < 2 and words[first - 1] not in _NO_PART_OF_A_NAME:
                    first -= 1
                # "I store the towels", "my power bank".
                if words[first - 1 : first] in (["the"], ["a"], ["that"], ["this"], ["which"], ["what"]) or (
                    words[first - 1] in ("nearest", "closest", "local", "nearby", "any", "is") and first
                ):
                    own = words[first:start]
                    return None if own and trade == "bank" else (" ".join([*own, trade]), first, end)
    return None


def proper_name(text: str) -> str | None:
    """The name in "is Morvolo Coffee open?"."""
    found = _PROPER.search(text)
    words = found[1].casefold().split() if found else []
    return " ".join(words) if words and words[0] not in lex.FUNCTION_WORDS and "'" not in "".join(words[:-1]) else None


def is_shop(name: str) -> bool:
    return any(name == trade or name.endswith(f" {trade}") for trade in (*SHOPS, ANY_SHOP))
