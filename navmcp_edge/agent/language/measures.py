"""Distances, angles and ordinals as people say them."""

from __future__ import annotations

import math
import re

from navmcp_edge.agent.language.lexicon import synonyms, word_set
from navmcp_edge.agent.language.words import at, has, whole_number

STEP_M = 0.7
"""A person's pace, which is what a person means by a step."""
SHORT_WAY_M = 0.5
"""What "a little", and backing up with no distance, come to: within the last metre, which the robot may retrace."""

_UNITS = synonyms(
    "1 m metre metres meter meters, 0.01 cm centimetre centimetres centimeter centimeters, 0.3048 ft foot feet, "
    f"0.9144 yard yards, {STEP_M} step steps pace paces"
)
_METRES = {word: float(metres) for word, metres in _UNITS.items() if word != metres}
_DEGREES = word_set("degree degrees deg")
_PLACINGS = synonyms(
    "1 first 1st next nearest closest, 2 second 2nd, 3 third 3rd, 4 fourth 4th, 5 fifth 5th, 6 sixth 6th, "
    "7 seventh 7th, 8 eighth 8th, 9 ninth 9th, 10 tenth 10th, -1 last final"
)
_ORDINALS = {word: int(place) for word, place in _PLACINGS.items() if word != place}
_GLUED = re.compile(r"(?<=\d)(?=(?:m|cm|ft|deg)\b)")
_DECIMAL = re.compile(r"\d{1,9}\.\d{1,9}")

MEASURE_WORDS = frozenset(_METRES) | _DEGREES | frozenset(_ORDINALS) | word_set("half quarter couple few little")


def spaced(text: str) -> str:
    """Parts a number from its unit: "2m", "90°"."""
    return _GLUED.sub(" ", text.casefold()).replace("°", " degrees ")


def number(word: str) -> float | None:
    return float(word) if _DECIMAL.fullmatch(word) else whole_number(word)


def _amount_before(words: list[str], unit: int) -> float | None:
    before = words[max(0, unit - 5) : unit]
    if before[-3:] == ["and", "a", "half"]:
        whole = number(at(before, len(before) - 4))
        return None if whole is None else whole + 0.5
    if "half" in before[-3:]:
        return 0.5
    if "couple" in before[-2:]:
        return 2.0
    last = at(before, len(before) - 1)
    if last in ("a", "few"):
        return 1.0 if last == "a" else 3.0
    value, tens = number(last), number(at(before, len(before) - 2))
    return value if value is None or tens is None else tens + value


def distance_m(words: list[str]) -> float | None:
    for index, word in enumerate(words):
        if word in _METRES and (amount := _amount_before(words, index)) is not None:
            half = 0.5 if words[index + 1 : index + 4] == ["and", "a", "half"] else 0.0
            return (amount + half) * _METRES[word]
    return SHORT_WAY_M if has(words, "a bit", "a little", "slightly") else None


def angle_rad(words: list[str]) -> float | None:
    """The size of a turn, without its direction."""
    for index, word in enumerate(words):
        if word in _DEGREES and (amount := _amount_before(words, index)) is not None:
            return math.radians(amount)
    for index, word in enumerate(words):
        if (amount := number(word)) is not None and at(words, index + 1) not in _METRES and amount >= 5:
            return math.radians(amount)
    if has(words, "slightly", "slight", "a bit", "a little", "bear", "veer"):
        return math.radians(30)
    return None


def ordinal(words: list[str]) -> int | None:
    return next((_ORDINALS[word] for word in words if word in _ORDINALS), None)
