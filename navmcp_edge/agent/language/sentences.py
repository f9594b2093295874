"""Finds the question in what a person said, and sets the small talk aside."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.grammar import QUESTIONS
from navmcp_edge.agent.language.mentions import mentions
from navmcp_edge.agent.language.parser import Grammar, Parser, any_of, one_of
from navmcp_edge.agent.language.tagging import is_verb
from navmcp_edge.agent.language.words import at, split, whole_number
from navmcp_edge.core.query import Attribute, Query, Where

MAX_WORDS = 48
"""Of one sentence. It bounds the parser's work."""
_OPENERS = lex.QUESTION_WORDS | lex.AUXILIARIES | {"if", "whether", "any"}
_PRONOUNS = lex.word_set("it they them one ones")
_NARROWING = lex.word_set("only except excluding ignore ignoring besides other mean")
_FRAMES: Grammar = {
    "frame": any_of(
        "hi|hello|hey|ok|okay|sorry|thanks|thank_you|excuse_me|good_morning|good_evening|by_the_way|robot|and|but|so",
        "can|could|would|will you mind?",
        "go and?",
        "tell|show me|us",
        "let me|us know",
        "do you know|remember",
        "check|checking|see|find_out|confirm|verify",
        "i am? do_not|can_not|not|need_to|want_to|would_like_to|trying_to? "
        "know|remember|recall|forgot|forget|wonder|wondering|sure|make_sure|check|confirm",
    )
}
_PLACES: Grammar = {
    **QUESTIONS,
    "rest": lambda parser, start: [(end, parser.words[start:end]) for end in parser.read("where", start)],
    "room_words": lambda parser, start: [(end, parser.words[start:end]) for end in parser.read("room", start)],
    "place": [
        ("go_to|to|walk_to|head_to|go_into|into|search? {room_words}", lambda words: ["in", *words]),
        *one_of("it_is|they_are|look? {rest}"),
    ],
}


@dataclass(frozen=True)
class Said:
    words: list[str]
    """The question proper, with its pronouns spelled out."""
    query: Query | None
    """Of as many of its words as could be read."""
    unread: tuple[str, ...] = ()
    aside: tuple[str, ...] = ()


def read(tokens: list[str]) -> Said:
    sentences = [words for words in map(_without_fillers, _sentences(tokens)) if _unframed(words)[-1]]
    if not sentences:
        return Said([], None, tuple(word for word in tokens if word not in lex.PUNCTUATION))
    said = [_read(words) for words in sentences]
    main = max(range(len(said)), key=lambda index: _weight(said[index], index))
    words, others = said[main].words, {index: one for index, one in enumerate(said) if index != main}
    for index in sorted(others, key=lambda index: (not isinstance(said[index].query, Where), abs(index - main))):
        if _dangles(words) and (noun := _only_thing(said[index].words)):
            words = _with_noun(words, noun)
            rest = " ".join(said[index].words).replace(" ".join(noun), "", 1).split()
            others[index] = replace(said[index], words=rest)
            if isinstance(said[index].query, Attribute) and words[:2] == ["what", "is"]:
                words = said[index].words  # "I forgot the colour of my sofa. What is it?"
                del others[index]
    for index, other in list(others.items()):
        if place := Parser(_PLACES, other.words[:MAX_WORDS]).whole("place"):
            words = [*words, *place]
            del others[index]
    asked = _read(words)
    chat = [one for one in others.values() if _is_chat(one, asked)]
    unread = [word for one in others.values() if one not in chat for word in one.words]
    aside = tuple(" ".join(sentences[index]) for index, one in others.items() if one in chat)
    return replace(asked, unread=(*asked.unread, *unread), aside=aside)


def _sentences(tokens: list[str]) -> list[list[str]]:
    """People leave the full stops out, so one also ends wherever a question begins."""
    tokens = ["," if word in (";", ":") else word for word in tokens]
    # "If so, what?" belongs to the question before it.
    tokens = [word for index, word in enumerate(tokens) if tokens[index + 1 : index + 3] != ["if", "so"] or word != "?"]
    marked = tokens[:1]
    for index, (before, word) in enumerate(pairwise(tokens), 1):
        after, opened = at(tokens, index + 1), split(marked, lex.SENTENCE_ENDS)[-1:]
        asking = bool(opened) and opened[0][0] in _OPENERS
        relative = word == "which" and after in lex.COPULAS
        begins = before in (",", "so") and word in _OPENERS | {"i", "they"} and not relative
        begins |= not asking and word in ("where", "what") and after in lex.COPULAS and before not in ("me", "know")
        begins |= not asking and before == "and" and word in ("tell", "check", "see", "count", "look", "find")
        if not asking and before in ("and", "but") and word in ("can", "need", "want", "forgot") and marked[0] == "i":
            marked += [".", "i"]  # "I was cleaning and can't find my keys."
        marked += [".", word] if begins and "if" not in tokens[max(0, index - 3) : index - 1] else [word]
    return split(marked, lex.SENTENCE_ENDS)


def _without_fillers(words: list[str]) -> list[str]:
    for tag in ([",", "right"], ["for", "me"], ["and"], ["thanks"], ["thank you"]):
        words = words[: -len(tag)] if words[-len(tag) :] == tag else words
    # "The bedroom, the one with the red pillows."
    ones = {i for i, word in enumerate(words) if word in ("one", "ones") and words[i - 2 : i] == [",", "the"]}
    kept = [word for i, word in enumerate(words) if word not in lex.FILLERS and ones.isdisjoint((i, i + 1))]
    kept = [word for i, word in enumerate(kept) if word != "exactly" or whole_number(at(kept, i + 1)) is not None]
    # "Isn't the door open?" is answered as "is the door open?" is.
    return (
        [kept[0], *kept[2:]]
        if at(kept, 0) in lex.AUXILIARIES and kept[1:2] == ["not"] and not is_verb(at(kept, 2))
        else kept
    )


def _unframed(words: list[str]) -> list[list[str]]:
    """The words, then the same with one frame such as "can you tell me" taken off the front, and so on."""
    parser, start, stages = Parser(_FRAMES, words[:MAX_WORDS]), 0, [words]
    while start := next(iter(parser.read("frame", start)), 0):
        stages.append(words[start:])
    return stages


def _read(sentence: list[str]) -> Said:
    stages = _unframed(sentence)
    for words in stages:
        leaving = not lex.PLACED.isdisjoint(words) or not {"leave", "turn", "switch", "forget"}.isdisjoint(words)
        # "Did I leave it on yesterday?" asks whether it is on now, so the time is dropped.
        words = words[:-1] if leaving and words[-1] in lex.PAST and words[0] not in ("was", "were") else words
        parser = Parser(QUESTIONS, words[:MAX_WORDS])
        if len(words) <= MAX_WORDS and (query := parser.whole("question")):
            return Said(words, query)
    end, query = next(iter(parser.read("question").items()), (0, None))
    return Said(words, query, tuple(words[end:]))


def _weight(said: Said, index: int) -> tuple[bool, bool, int]:
    """A sort key for choosing the question: the last sentence that asks something, other than "can you see it?"."""
    words = said.words
    adds = not (len(words) <= 3 and words[-1] in _PRONOUNS and words[0] not in lex.QUESTION_WORDS)
    asks = words[0] in _OPENERS or at(words, 1) in ("which", "what") or (words[0] == "count" and bool(said.query))
    return asks and adds, not asks and not said.unread, index


def _dangles(words: list[str]) -> bool:
    return bool(_read(words).unread) and "other" not in words and (bool(_PRONOUNS & {*words}) or "many" in words[:2])


def _only_thing(words: list[str]) -> list[str] | None:
    """The words for the thing that a sentence seeks, or the only one that it speaks of, with all that describes it."""
    parser, spans = Parser(QUESTIONS, words[:MAX_WORDS]), list[tuple[int, int]]()
    for mention in mentions(parser.words):
        if mention.thing and not mention.thing.vague and mention.start >= (spans[-1][1] if spans else 0):
            spans.append((mention.start, next(iter(parser.read("thing", mention.start)), mention.end)))
    sought = bool(spans) and any(spans[0][0] in parser.read(part) for part in ("seek", "did_leave"))
    return words[slice(*spans[0])] if len(spans) == 1 or sought else None


def _with_noun(words: list[str], noun: list[str]) -> list[str]:
    bare = noun[noun[0] in lex.DETERMINERS :]
    if words[:2] == ["how", "many"]:
        return [*words[:2], *bare, *words[2:]]
    index = next(index for index, word in enumerate(words) if word in _PRONOUNS)
    return [*words[:index], *(bare if words[index] in ("one", "ones") else ["the", *bare]), *words[index + 1 :]]


def _is_chat(other: Said, asked: Said) -> bool:
    """Whether it cannot change the answer: it is about the speaker, or asks only what the question does."""
    words = other.words
    if (
        words in ([], ["there", "is"], ["there", "are"])
        or other.query == asked.query
        or (len(words) <= 3 and words[-1] in _PRONOUNS)
    ):
        return True
    narrows = not _NARROWING.isdisjoint(words) or any(mention.room for mention in mentions(words))
    things = {mention.thing.name for mention in mentions(words) if mention.thing}
    of_people = things == {"person"} and words[0] not in _OPENERS
    return not narrows and (words[0] in ("i", "we", "my") or of_people or (words[0] == "where" and not things))
