"""The gate for text. A summarizer asked for a code will invent one, and so will a planner, so an answer may
spell out only what the reader got alike from two views."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.answers import meaning
from navmcp_edge.agent.text_answers import TextAnswer, Unread, text_answers
from navmcp_edge.agent.text_targets import text_target_of
from navmcp_edge.agent.tools.schemas import ReadText, spelled
from navmcp_edge.core.records import THIS_ROOM, Citation
from navmcp_edge.core.text_query import TextQuery
from navmcp_edge.perception.text.place_names import opposed_notices, plain, says
from navmcp_edge.perception.text.signs import Line

_CODE_LIKE = re.compile(r"(?<![\w.:#])(?!k\d+\b|\d+(?:st|nd|rd|th|[cm]?m|s)\b)(?=[\w-]*\d)[^\W_][\w-]{2,}")
_QUOTED = re.compile(r"""(?<!\w)["\u201c'\u2018](.+?)["\u201d'\u2019](?!\w)""")
_CAPITALISED = re.compile(r"(?<=[^.!?:\s] )[A-Z][\w'-]+")
_REPORTED = re.compile(r"\b(?:says?|reads?|saying|reading|written|labell?ed|words?|text|code|password|named?)\b")


def check_text(
    evidence: Evidence, text_query: TextQuery, text: str, choice: str | None, cited: Sequence[str]
) -> tuple[Citation, ...]:
    """Both views of each line that carries the answer, and of the sign that names its place. Raises `Unread`."""
    try:
        supported = text_answers(evidence, text_query)
    except Unread as why:
        raise Unread(f"{str(why)[0].upper()}{str(why)[1:]}. Call {call_for(text_query)}") from None
    fitting = [one for one in supported if fits(evidence, text_query, one, choice or text)]
    if not fitting:
        raise Unread(f"That is not what two views agree on, which is {supported[0].value[:200]!r}. Give that")
    one = next((one for one in fitting if not set(cited).isdisjoint(_keyframes(one.lines))), None)
    if one is None:
        raise Unread(f"No cited keyframe shows that lettering. Cite {' and '.join(views_of(fitting[0])[:2])}")
    read = [line.text for line in (*(one.lines if text_query.asks == "code" else one.sign.agreed), *one.naming)]
    if text_query.asks == "code":
        text = _however_spaced(one.value).sub(lambda _: one.value, text)
    strange = [*_CODE_LIKE.findall(text), *_QUOTED.findall(text), *_CAPITALISED.findall(text)]
    if word := _first_unread(
        strange, [*read, " ".join(read), one.sign.agreed_text * (text_query.asks != "code")], evidence, one
    ):
        raise Unread(f"{word[:80]!r} was not read there from two views. Leave it out")
    citations: dict[str, Citation] = {}
    for line in (*one.lines, *one.naming):
        for seen in line.distinct_readings[:2]:
            claim = ", ".join([f'reads "{line.text}"', *(name for name in seen.places[:1] if name != THIS_ROOM)])
            citations.setdefault(seen.keyframe, Citation(evidence.keyframes[seen.keyframe], claim, seen.box))
    return tuple(citations.values())


def unread_quote(evidence: Evidence, text: str) -> str | None:
    """In an answer to any other question: a code or a quotation that the reader has not confirmed."""
    codes = [code for code in _CODE_LIKE.findall(text) if len(code) > 3 and not re.fullmatch(r"\d+-[a-z-]+", code)]
    quotes = _QUOTED.findall(text) if _REPORTED.search(text.casefold()) else []
    return _first_unread([*codes, *quotes], [sign.agreed_text for sign in evidence.signs], evidence)


def _first_unread(
    words: Iterable[str], read: Sequence[str], evidence: Evidence, one: TextAnswer | None = None
) -> str | None:
    known = [*read, evidence.question.text, *(name for place in evidence.places for name in place.names)]
    for word in words:
        # The other words on a sign with a code may be quoted, but no other code.
        labels = [one.sign.agreed_text] if one and not any(map(str.isdigit, word)) else []
        parts = word.split(" / ")
        if not all(any(_spells(text, part) for text in (*known, *labels)) for part in parts):
            return word
    return None


def _spells(text: str, word: str) -> bool:
    """Whether the text has this word, in any case. Punctuation alone always passes."""
    return says(text, word) or says(text.casefold(), word.casefold()) or not any(map(str.isalnum, word))


def fits(evidence: Evidence, text_query: TextQuery, one: TextAnswer, words: str) -> bool:
    """Whether an answer, or a choice, asserts what the text does."""
    said = meaning(words, evidence.question)
    if text_query.asks == "state":
        pair = opposed_notices(text_query.claim)
        stated = [state for state, wordings in pair.items() if said.state in wordings]
        agrees = [said.yes == (one.value == text_query.claim)] * (said.yes is not None)
        return all(agrees := agrees + [state == one.value for state in stated]) and bool(agrees)
    if text_query.asks == "presence":
        return not said.absent and said.yes is not False
    if text_query.claim:
        return said.yes == says(one.sign.agreed_text, text_query.claim) and (said.yes or one.sign.settled)
    if text_query.asks == "code":
        return _however_spaced(one.value).search(words) is not None
    if text_query.asks == "name":
        return _spells(words, one.value) or (words in evidence.question.choices and says(one.value, words))
    telling = [word for word in plain(words).split() if word.strip(".,") not in lex.FUNCTION_WORDS]
    whole = bool(telling) and all(says(one.sign.agreed_text, word) for word in telling)
    return whole or any(_spells(words, line.text) for line in one.lines)


def _however_spaced(code: str) -> re.Pattern[str]:
    """Case counts only in a code that has small letters."""
    exact = r"[\W_]*".join(re.escape(character) for character in code if character.isalnum())
    return re.compile(rf"(?<![^\W_]){exact}(?![^\W_])", re.IGNORECASE if code == code.upper() else 0)


def views_of(one: TextAnswer) -> list[str]:
    return list(dict.fromkeys(seen.keyframe for line in one.lines for seen in line.distinct_readings[:2]))[:8]


def _keyframes(lines: Iterable[Line]) -> set[str]:
    return {seen.keyframe for line in lines for seen in line.readings}


def arguments_for(text_query: TextQuery) -> dict[str, object]:
    """The arguments of the `read_text` call that would settle the query."""
    given = {
        "target": text_query.target[:80],
        "room": text_query.room and text_query.room[:80],
        "near": text_query.near and text_query.near[:80],
        "words": [word[:80] for word in text_query.words[:12]],
        "code": text_target_of(text_query).code,
        "nearest": text_query.nearest,
    }
    return {key: value for key, value in given.items() if value}


def call_for(text_query: TextQuery) -> str:
    return spelled(ReadText.model_validate(arguments_for(text_query)))
