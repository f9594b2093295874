"""Which characters on a sign are a code, and what it is the code of.

A code is displayed as a value after its label, or by itself. Characters inside other prose are only being talked
about, whatever the prose says, so a notice that tells its reader what to answer displays none.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from navmcp_edge.perception.text.place_names import plain, says
from navmcp_edge.perception.text.signs import Line, Sign

_CASTING = ("cast", "casting", "screencast", "share", "sharing", "mirror", "mirroring", "airplay", "pairing", "present")
_ACCESS = (
    (*_CASTING, "projection", "wireless display", "投屏"),
    ("wifi", "wlan", "network", "internet"),
    ("door", "entry", "access", "lock", "keypad", "gate"),
)
"""What a secret gives access to. A sign may also name or number the thing itself, which is not the secret."""
_PURPOSES = (
    *_ACCESS,
    ("phone", "telephone", "tel", "call", "ext", "extension", "fax"),
    ("serial", "s/n"),
    ("meeting id", "zoom", "dial-in"),
)
"""The words for each thing that a code can be for. One that is labelled for one of these is not for another."""
_SECRETS = ("code", "passcode", "password", "passphrase", "pin", "key")
_TOPICS = (*_SECRETS, "id", "number", "no", "combination", "码", *(word for words in _PURPOSES for word in words))
_KEYING = ("enter", "type", "input")
"""What is done with a code. The words after one of these are its label."""
_NOUNS = frozenset({*" ".join(_TOPICS).split(), "room", "screen", "guest"})
_DETERMINERS = frozenset({"the", "this", "that", "a", "your", "our", "today's"})
_LINKS = _DETERMINERS | {"is", "are", "to", "use", "and", "as", "with", "for", "of", "be"}
"""No phrase ends with one of these, so a line that does goes on in the next."""
_TIME_OR_PRICE = re.compile(r"(?<!\d)\d{1,2}[:.]\d\d(?!\d)|\d/\d+/\d|\d ?[ap]m\b|[$£€¥%°]", re.IGNORECASE)
_LABEL_END = re.compile(r"(?<=[^\W\d])[:=\uff1a]|(?<=code|word)(?=\d)|(?<=码)", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.,;:!?](?:\s+|$)")
_LEAST_CHARACTERS, _LEAST_UNLABELLED = 3, 4
_MOST_LABEL_WORDS = 4


@dataclass(frozen=True)
class Code:
    text: str
    line: Line
    sign: Sign
    fit: int
    """3 if its own label says what was asked for, 2 if its sign does, 1 if it is only called a code, else 0."""


def codes_on(sign: Sign, purpose: Sequence[str] = ()) -> list[Code]:
    """The codes that may be for this purpose, whether or not two views agree on them."""
    asked = [*purpose, *(word for words in _PURPOSES if any(_has(own, words) for own in purpose) for word in words)]
    others = [word for words in _PURPOSES for word in words if word not in asked] if asked else []
    topics, codes, secrets = (*_TOPICS, *purpose), [], []
    entries = list(_entries(sign))
    prose = _prose([lead for lead, _, _ in entries], topics)
    for lead, text, line in entries:
        if not text or (_has(lead, others) and not _has(lead, asked)):
            continue
        clause = (_clauses(lead) or [[]])[-1]
        labelled = _is_label(clause, topics)
        if labelled and clause[-1] == "is" and prose:
            continue  # Among other words, "the code is 1234" may be what the reader is told to say.
        fit = 3 if labelled and _has(lead, asked) else 2 if _has(sign.text, asked) else int(labelled)
        if labelled and not asked:
            fit = 2
        # With no label, or one that does not say what it is for, it must have the sign to itself but for a title.
        if (fit < 2 or not labelled) and len(prose) > 1:
            continue
        alone = text == line.text and len(text) >= _LEAST_UNLABELLED and not lead.endswith(":")
        # A screen often shows its casting code with no word of what it is. Any other code is labelled.
        unsaid = not asked or (_CASTING[0] in asked and not _has(sign.text, others))
        if (labelled or alone) and (fit > 1 or unsaid):
            codes.append(Code(text, line, sign, fit))
            if labelled and _has(" ".join(clause), _SECRETS):
                secrets.append(codes[-1])
    return secrets if secrets and any(words[0] in asked for words in _ACCESS) else codes


def _entries(sign: Sign) -> Iterator[tuple[str, str, Line]]:
    """The sign as runs of words, each with the value that follows it, if one does, and its last line."""
    above = ""
    for index, line in enumerate(sign.lines):
        lead, text = _split(line.text, above)
        if above and (not lead or above.split()[-1].casefold() in _LINKS):
            lead = f"{above} {lead}".strip()
        elif above:
            yield above, "", sign.lines[index - 1]
        above = "" if text else lead
        if text or line is sign.lines[-1]:
            yield lead, text, line


def _clauses(text: str) -> list[list[str]]:
    return [words for clause in _CLAUSE_END.split(plain(text).replace("-", "")) if (words := clause.split())]


def _is_label(words: Sequence[str], topics: Sequence[str]) -> bool:
    """Whether a clause is a short phrase that names a code: "Guest Wi-Fi", "your code is", "... enter this code"."""
    keyed = max((index + 1 for index, word in enumerate(words) if word in _KEYING), default=0)
    words = list(words[keyed:])
    if not words:
        return bool(keyed)
    # A phrase that begins with any other word may be a verb and its object: "report the code".
    nominal = words[0] in _DETERMINERS | _NOUNS
    words = words[words[0] in _DETERMINERS : -1 if nominal and words[-1] == "is" else None]
    if not _has(" ".join(words), topics) or words[-1] in _LINKS or "is" in words:
        return False
    unknown = [word for word in words if word not in _NOUNS | _LINKS and not _is_number(word)]
    return len(unknown) <= 2 if nominal else len(words) <= _MOST_LABEL_WORDS and _DETERMINERS.isdisjoint(words)


def _prose(leads: Sequence[str], topics: Sequence[str]) -> list[str]:
    """The words of a sign that are in no label."""
    clauses = (words for lead in leads for words in _clauses(lead) if not _is_label(words, topics))
    return [word for words in clauses for word in words if word not in _NOUNS and not _is_number(word)]


def _has(text: str, words: Sequence[str]) -> bool:
    return any(says(text, word) for word in words)


def _is_number(word: str) -> bool:
    return any(map(str.isdigit, word))


def _is_label_word(word: str) -> bool:
    return plain(word).replace("-", "").strip(".:") in (*_NOUNS, *_KEYING, *_LINKS - {"a"})


def _split(line: str, above: str) -> tuple[str, str]:
    """A line's words, and the value that it ends with, if it does."""
    words = _LABEL_END.sub(": ", line).rstrip(".").split()
    start = len(words)
    while start and _is_group(words[start - 1], first=start == len(words)):
        start -= 1
    if start == len(words) and words and not _is_label_word(words[-1]):
        # Letters alone are a code only right after the word for one.
        before = (" ".join(words[:-1]) or above).removesuffix(" is").split()
        marked = len(words) == 1 or words[-2].endswith(":") or words[-2] == "is" or words[-1].isupper()
        start -= marked and _has(" ".join(before[-1:]), _SECRETS)
    text = " ".join(words[start:])
    usable = sum(map(str.isalnum, text)) >= _LEAST_CHARACTERS and not _TIME_OR_PRICE.search(text)
    return (" ".join(words[:start]), text) if usable else (line, "")


def _is_group(word: str, *, first: bool) -> bool:
    """Codes are often shown in groups: "482 913", "UCW 649"."""
    lettered = not first and word.isupper() and word.isalpha() and len(word) <= 4 and not _is_label_word(word)
    return lettered or (_is_number(word) and not word.endswith(":"))
