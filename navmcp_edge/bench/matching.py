"""Whether an answer in free words says what the ground truth does."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence

from navmcp_edge.agent.language.answers import meaning
from navmcp_edge.core.question import Question

_DENIALS = frozenset({"not", "isnt", "no", "never", "neither", "nor"})
_ARTICLES = frozenset({"a", "an", "the"})
_KEYFRAME = re.compile(r"k\d+")
_FIELDS = {"existence": ("yes",), "count": ("count",), "location": ("room", "anchor"), "state": ("state",)}


def says(answer: str, expected: str, question: Question) -> bool:
    """Codes must be exact, and names whole. Anything that the grammar knows is compared by meaning."""
    said, wanted = _words(answer), _words(expected)
    if question.kind != "count":
        asked = set(_words(question.text))
        if codes := [word for word in wanted if _is_code(word) and word not in asked]:
            # "AB 4821 07" is one code, while "It is 4821" is a sentence with one in it.
            in_groups = all(_is_code(word) or word.isdigit() or word.upper() in expected for word in wanted)
            codes = ["".join(wanted)] if in_groups else codes
            return all(_has(said, code) for code in codes) and not _rivals(said, codes, asked)
    truth, claim = vars(meaning(expected, question)), vars(meaning(answer, question))
    fields = [name for name in _fields(question, wanted) if truth[name] is not None]
    if "count" in fields and claim["count"] is not None:
        (least, most), (said_least, said_most) = truth["count"], claim["count"]
        return bool(least <= said_least and (most is None or (said_most is not None and said_most <= most)))
    if fields and all(claim[name] is not None for name in fields):
        return all(claim[name] == truth[name] for name in fields)
    if wanted in (["yes"], ["no"]):  # The "no" of "no idea" settles nothing.
        return False
    name = wanted[1:] if len(wanted) > 1 and wanted[0] in _ARTICLES else wanted
    return bool(name) and _has(said, "".join(name))


def _fields(question: Question, wanted: Sequence[str]) -> tuple[str, ...]:
    """Only what was asked for counts, or Blue Moon would pass for Blue Bottle by its colour."""
    if wanted[:1] in (["yes"], ["no"]):
        return ("yes",)
    if question.aspect == "colour":
        return ("colour",)
    return _FIELDS.get(question.kind, ("count", "room", "colour", "state") if len(wanted) == 1 else ())


def _words(text: str) -> list[str]:
    """Without case, accents or inner punctuation, which a reader of signs cannot be held to."""
    words = re.split(r"[\s,;/]+", unicodedata.normalize("NFKD", text).casefold().replace("&", " and "))
    return [bare for word in words if (bare := "".join(filter(str.isalnum, word)))]


def _is_code(word: str) -> bool:
    return any(map(str.isdigit, word)) and (len(word) > 2 or not word.isdigit())


def _spans(words: Sequence[str], target: str) -> Iterator[range]:
    """Runs of whole words that spell `target`, however it is spaced."""
    for start in range(len(words)):
        spelled, end = "", start
        while end < len(words) and len(spelled) < len(target):
            spelled, end = spelled + words[end], end + 1
        if spelled == target or (spelled == f"{target}s" and not _is_code(target)):
            yield range(start, end)


def _has(words: Sequence[str], target: str) -> bool:
    before = ([word for word in words[: span.start] if word not in _ARTICLES][-1:] for span in _spans(words, target))
    return any(_DENIALS.isdisjoint(word) for word in before)


def _rivals(words: Sequence[str], codes: Sequence[str], asked: set[str]) -> bool:
    """Whether it offers a second code as well: two guesses are no answer."""
    spelling = {index for code in codes for span in _spans(words, code) for index in span}
    others = (word for index, word in enumerate(words) if index not in spelling and word not in asked)
    return any(
        _is_code(word) and not _KEYFRAME.fullmatch(word) and any(abs(len(word) - len(code)) <= 1 for code in codes)
        for word in others
    )
