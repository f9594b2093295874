"""The grammar of room numbers, on plates and in questions.

A number is up to three parts, joined by a hyphen or a dot: a building, a wing or a floor, and then the room. Each part
is digits with a few letters before or after, or a wing's letters alone: 214, B01, 3.12, 46-1303, 32-G449, 2.B.14.
"""

from __future__ import annotations

import re

DOTS = "\u00b7\u2022\u2027\u2219\u22c5\u30fb"
"""Raised dots, which engravers set between a building and its room."""
_MARKS = rf".{DOTS}\u2010-\u2013-"
_MARK = rf"(?:[{_MARKS}]|(?<=\d):(?=\d{{3}}))"
"""The reader may take a raised dot for a colon. A time has only two digits after one."""
_PART = r"(?:\d{1,2}[a-z]|[a-z]{1,2})?\d{1,5}(?!st\b|nd\b|rd\b|th\b)[a-z]{0,2}"
NUMBER = rf"(?:(?:{_PART}|(?!no\.|rm\.)[a-z]{{1,2}}){_MARK}){{0,2}}{_PART}(?:-[a-z])?(?![\w/]|[:{_MARKS}]\d)"
"""A pattern for text in lower case, with no groups."""

_NUMBER = re.compile(rf"(?:(?<=no\.)|(?<=rm\.)|(?<![\w:/{_MARKS}])){NUMBER}")
_COUNTED = re.compile(
    r"\b(?:floor|level|capacity|seats|max|ext|tel|est|since)\W*\d[\d-]*"
    rf"|(?<![\w{_MARKS}])\d+(?:\.\d+)? *(?:seats|people|persons|hours|[ap]m|[cm]?m|kg)\b"
)
_RUN_ON = re.compile(r"(room|\brm|\bno)(?=[a-z]?\d)")
_WING_APART = re.compile(r"(?<![\w'])([a-z])\s(?=\d\d)")
_MARK_APART = re.compile(rf"(?<=\d)\s*([{_MARKS}])\s*(?=[a-z]?\d{{3}})")
_BUILDING_APART = re.compile(rf"(?<![\w:{_MARKS}])([a-z]{{0,2}}\d\d)\s(?=\d{{3,4}}[a-z]{{0,2}}\b)")
_WITH_O = re.compile(r"\b([a-z]-?|\d)([\doil]{1,3})\b")
_LONG = 4
"""With this many digits, a number that lacks its mark is still not another room's."""


def numbers_in(text: str) -> list[str]:
    """The room numbers in lower-case text, each once. One that the reader split over two boxes is put together."""
    text = _COUNTED.sub(" ", _RUN_ON.sub(r"\1 ", text))
    text = _BUILDING_APART.sub(r"\1-", _MARK_APART.sub(r"\1", _WING_APART.sub(r"\1", text)))
    found: list[str] = []
    for number in _NUMBER.findall(_WITH_O.sub(_as_digits, text)):
        if not any(same_number(number, other) for other in found):
            found.append(re.sub(r"^([a-z]+)-", r"\1", number).replace(":", DOTS[0]))
    # A pictogram, such as the wheelchair, is often read as one digit.
    return [number for number in found if len(number) > 1] or found


def same_number(one: str, other: str) -> bool:
    """Whichever marks they are written with: 76.155 is 76-155, but 1.11 is not 11.1."""
    first, second = (re.sub(r"(?<!\d) | (?!\d)", "", re.sub(r"\W", " ", number)) for number in (one, other))
    lost_mark = sum(map(str.isdigit, first)) >= _LONG and (
        first == second.replace(" ", "") or second == first.replace(" ", "")
    )
    return first == second or lost_mark


def in_capitals(name: str) -> str:
    """With its number as a plate has it: meeting room B01."""
    return _NUMBER.sub(lambda number: number[0].upper(), name)


def _as_digits(found: re.Match[str]) -> str:
    """In many fonts the 0 of B01 is an O, and its 1 an I."""
    word = found.group()
    return found[1] + found[2].translate(str.maketrans("oil", "011")) if any(map(str.isdigit, word)) else word
