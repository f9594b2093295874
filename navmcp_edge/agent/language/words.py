"""Text to tokens: one spelling whatever the letter case, apostrophes, contractions and blanks."""

from __future__ import annotations

import re
import unicodedata
from itertools import groupby

from navmcp_edge.agent.language.lexicon import AUXILIARIES, DETERMINERS, FUNCTION_WORDS, NUMBERS, PUNCTUATION, synonyms
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.text import check_encodable, without_escapes
from navmcp_edge.perception.text.room_numbers import NUMBER

MAX_TEXT_CHARACTERS = 2000
"""Far more than anyone says in one breath; it bounds the work done on a question or a route."""

_AFTER_A_ROOM = "|".join(rf"(?<={word} )" for word in ("room", "office", "lab", "suite"))
_TOKEN = re.compile(
    rf"(?:{_AFTER_A_ROOM})(?![\d.]+c?m\b){NUMBER}(?!['-])|"
    r"\d+\.\d+|[^\W_]+(?:['-][^\W_]+)*(?:(?<=s)')?|[.,;:?!]"
)
_APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc\u00b4`", "'"))
_DASH = re.compile(r"[\u2013\u2014]| -+ ")
_PLUS = re.compile(r"(?<=\d)\+")
_ENDINGS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'m": "am", "'d": "would"}
_TAKES_IS = frozenset({"it", "that", "there", "here", "what", "where", "who", "how", "he", "she"})
_FOLLOWS_IS = (FUNCTION_WORDS - PUNCTUATION) | {"open", "closed", "shut", "gone", "missing"}
_RESPELLED = synonyms(
    "can_not can't cant cannot, will_not won't wont, let_us let's, i_am im, i_have ive, please pls, you u"
)
_EXPRESSIONS = frozenset(word for word in FUNCTION_WORDS if " " in word)
_LONGEST_EXPRESSION = max(expression.count(" ") for expression in _EXPRESSIONS) + 1


def check_text(text: str, what: str, example: str) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise BadInput(f"The {what} has {len(text):,} characters; shorten it to {MAX_TEXT_CHARACTERS:,} or fewer.")
    check_encodable(text, what)
    if not any(character.isalnum() for character in text):
        raise BadInput(f'The {what} is empty; say something like "{example}".')


def tokens(text: str) -> list[str]:
    """Words and punctuation marks. A fixed expression such as "next to" is one token."""
    plain = unicodedata.normalize("NFKC", without_escapes(text).translate(_APOSTROPHES)).casefold()
    plain = _PLUS.sub(" or more ", _DASH.sub(" , ", plain))
    words = [part for word in _TOKEN.findall(plain) for part in _spell_out(word)]
    words = [part for index, word in enumerate(words) for part in _without_is(word, at(words, index + 1))]
    # "Round the table" is a place, and "a round table" a shape.
    words = ["around" if word == "round" and at(words, i + 1) in DETERMINERS else word for i, word in enumerate(words)]
    joined: list[str] = []
    index = 0
    while index < len(words):
        lengths = range(_LONGEST_EXPRESSION, 1, -1)
        length = next((n for n in lengths if " ".join(words[index : index + n]) in _EXPRESSIONS), 1)
        joined.append(" ".join(words[index : index + length]))
        index += length
    return joined


def _spell_out(word: str) -> list[str]:
    if word in _RESPELLED:
        return _RESPELLED[word].split()
    if word.endswith("s") and (stem := word[:-1].removesuffix("'")) in _TAKES_IS and word != "its":
        return [stem, "is"]
    if word.endswith("nt") and word[:-2] in AUXILIARIES:
        return [word[:-2], "not"]
    for ending, full in _ENDINGS.items():
        if word.endswith(ending):
            return [word.removesuffix(ending), full]
    return [word]


def _without_is(word: str, following: str) -> list[str]:
    """The ending of "the lamp's on" is a verb: a possessive would have a noun after it."""
    is_verb = word.endswith("'s") and following in _FOLLOWS_IS
    return [word[:-2], "is"] if is_verb else [word]


def split(words: list[str], marks: frozenset[str]) -> list[list[str]]:
    """The non-empty runs of words between the marks."""
    return [list(run) for is_mark, run in groupby(words, marks.__contains__) if not is_mark]


def at(words: list[str], index: int) -> str:
    """The word there, or "" beyond either end."""
    return words[index] if 0 <= index < len(words) else ""


def has(words: list[str], *expressions: str) -> bool:
    text = f" {' '.join(words)} "
    return any(f" {expression} " in text for expression in expressions)


def is_possessive(word: str) -> bool:
    return word.endswith(("'s", "s'"))


def whole_number(word: str) -> int | None:
    """The value of "7", "seven" or "twenty-seven"."""
    if word.isdecimal():
        return int(word) if len(word) < 10 else None
    tens, _, units = word.partition("-")
    if NUMBERS.get(tens, 0) >= 20 and 0 < NUMBERS.get(units, 0) < 10:
        return NUMBERS[tens] + NUMBERS[units]
    return NUMBERS.get(word)
