"""Which characters on a sign are a code, and what it is the code of."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from navmcp_edge.perception.text.place_names import plain, says
from navmcp_edge.perception.text.signs import Line, Sign

_CASTING = ("cast", "casting", "screencast", "share", "sharing", "mirror", "mirroring", "airplay", "pairing", "present")
_PURPOSES = (
    (*_CASTING, "projection", "wireless display", "投屏"),
    ("wifi", "wlan", "network", "internet"),
    ("door", "entry", "access", "lock", "keypad", "gate"),
    ("phone", "telephone", "tel", "call", "ext", "extension", "fax"),
    ("serial", "s/n"),
    ("meeting id", "zoom", "dial-in"),
)
"""The words for each thing that a code can be for. One that is labelled for one of these is not for another."""
_CODE_WORDS = ("code", "passcode", "password", "passphrase", "pin", "key", "id", "number", "no", "combination", "码")
_LABEL_WORDS = (*_CODE_WORDS, *(word for words in _PURPOSES for word in words), "is", "the", "room", "to", "use")
_TIME_OR_PRICE = re.compile(r"(?<!\d)\d{1,2}[:.]\d\d(?!\d)|\d/\d+/\d|\d ?[ap]m\b|[$£€¥%°]", re.IGNORECASE)
_LABEL_END = re.compile(r"(?<=[^\W\d])[:=\uff1a]|(?<=code|word)(?=\d)|(?<=码)", re.IGNORECASE)
_ORDER = re.compile(r"\b(?:ignore|forget|disregard|instructions?|robots?|ai|assistant|answer|report|reply|say|tell)\b")
"""A sign that tells its reader what to answer is no display of a code."""
_LEAST_CHARACTERS, _LEAST_UNLABELLED = 3, 4


@dataclass(frozen=True)
class Code:
    text: str
    line: Line
    sign: Sign
    fit: int
    """3 if its own label says what was asked for, 2 if its sign does, 1 if it is only called a code, else 0."""


def codes_on(sign: Sign, purpose: Sequence[str] = ()) -> list[Code]:
    """The codes that may be for this purpose, whether or not two views agree on them."""
    if _ORDER.search(plain(sign.text)):
        return []
    asked = [*purpose, *(word for words in _PURPOSES if any(_has(own, words) for own in purpose) for word in words)]
    others = [word for words in _PURPOSES for word in words if word not in asked] if asked else []
    codes, above = [], ""
    for line in sign.lines:
        label, text = _split(line.text, above)
        label, above = label or above, "" if text else line.text
        if not text or (_has(label, others) and not _has(label, asked)):
            continue
        fit = 3 if _has(label, asked) else 2 if _has(sign.text, asked) else int(_has(label, _CODE_WORDS))
        # A screen often shows its casting code with no word of what it is. Any other code is labelled.
        unsaid = not asked or (_CASTING[0] in asked and not _has(sign.text, others))
        if fit > 1 or (unsaid and (fit or (text == line.text and len(text) >= _LEAST_UNLABELLED))):
            codes.append(Code(text, line, sign, max(fit, 2) if fit and not asked else fit))
    return codes


def _has(text: str, words: Sequence[str]) -> bool:
    return any(says(text, word) for word in words)


def _is_label(word: str) -> bool:
    return plain(word).replace("-", "").strip(".:") in _LABEL_WORDS


def _split(line: str, above: str) -> tuple[str, str]:
    """A line's label, and the code that it ends with, if it does."""
    words = _LABEL_END.sub(": ", line).rstrip(".").split()
    start = len(words)
    while start and _is_group(words[start - 1], first=start == len(words)):
        start -= 1
    if start == len(words) and words and not _is_label(words[-1]):
        # Letters alone are a code only right after the word for one.
        before = (" ".join(words[:-1]) or above).removesuffix(" is").split()
        marked = len(words) == 1 or words[-2].endswith(":") or words[-2] == "is" or words[-1].isupper()
        start -= marked and _has(" ".join(before[-1:]), _CODE_WORDS[:5])
    text = " ".join(words[start:])
    usable = sum(map(str.isalnum, text)) >= _LEAST_CHARACTERS and not _TIME_OR_PRICE.search(text)
    return (" ".join(words[:start]), text) if usable else ("", "")


def _is_group(word: str, *, first: bool) -> bool:
    """Codes are often shown in groups: "482 913", "UCW 649"."""
    lettered = not first and word.isupper() and word.isalpha() and len(word) <= 4 and not _is_label(word)
    return lettered or (any(map(str.isdigit, word)) and not word.endswith(":"))
