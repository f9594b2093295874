"""A question as a person words it, to a query and the words that are not in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language import sentences
from navmcp_edge.agent.language.mentions import mentions
from navmcp_edge.agent.language.names import is_known, respelled
from navmcp_edge.agent.language.premises import with_room_word
from navmcp_edge.agent.language.tagging import is_verb, lemmas
from navmcp_edge.agent.language.tasks import task_in
from navmcp_edge.agent.language.text_queries import with_text_query
from navmcp_edge.agent.language.words import check_text, has, tokens, whole_number
from navmcp_edge.core import query as q
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.question import Cannot, Question
from navmcp_edge.core.text import check_encodable, without_escapes

MAX_CHOICES = 26
"""A model is shown the choices lettered from A to Z."""
MAX_CHOICE_CHARACTERS = 200
"""With MAX_CHOICES, this keeps the choices within a small model's context."""
MAX_WORDS = 120
"""Any after these are left unread, which bounds the parser's work."""
_PRICES = lex.word_set("cost costs price prices worth expensive cheap cheaper")
_UNSEEN = lex.word_set("need needs smell smells taste tastes weigh weighs sound sounds work works")


def understand(text: str, choices: Sequence[str] = ()) -> Question:
    text, choices = without_escapes(text), [without_escapes(choice) for choice in choices]
    check_text(text, "question", "Is the TV on?")
    _check_choices(choices)
    words = tokens(with_room_word(text))
    if len(words) <= MAX_WORDS and not choices and (task := task_in([respelled(word) for word in words])):
        return Question(text, (), task=task)
    said = sentences.read([respelled(word) for word in words[:MAX_WORDS]])
    unread, query = (*said.unread, *words[MAX_WORDS:]), said.query
    cannot = _cannot(said.words) if unread or _PRICES.intersection(said.words) else None
    if {"not", "avoid", "stay", "keep"} & {*unread} and any(mention.room for mention in mentions(list(unread))):
        cannot = "order"  # It may say to keep out of a room, so the robot must not walk off for a picture.
    if query is None and (first := next(iter(mentions(said.words)), None)):
        # The subject is clear enough to bring back its picture.
        query = q.Attribute(replace(first.thing, quantifier="the") if first.thing else q.Room(first.room))
        unread = (*unread[said.words[0] in lex.AUXILIARIES : first.start], *unread[first.end :]) or unread
    query = None if cannot else _settled_by_choices(query, choices)
    content = tuple(word for word in unread if word not in lex.PUNCTUATION)
    core = " ".join(said.words) + "?"
    return with_text_query(Question(text, tuple(choices), query, content, said.aside, cannot, core))


def is_padding(words: list[str]) -> bool:
    """Question sets fill unused places with a choice that says not to choose it."""
    return has(words, "do not choose", "do not select", "do not pick", "not an option")


def _cannot(words: list[str]) -> Cannot | None:
    english = [word for word in words if lemmas(word) or word in lex.FUNCTION_WORDS or is_known(word)]
    if 2 * len(english) <= len(words):
        return "language" if words else None
    if _PRICES.intersection(words):
        return "price"
    # "Did I leave it there yesterday?" can still be answered by looking.
    dated = not lex.PAST.isdisjoint(words) and lex.PLACED.isdisjoint(words)
    if words[0] in ("when", "will") or dated or has(words[:2], "was", "were", "who did"):
        return "past"
    if words[0] in ("to", "into") or (is_verb(words[0]) and words[0] not in lex.AUXILIARIES and not is_known(words[0])):
        return "order"
    return "unseen" if words[0] in ("does", "do") and _UNSEEN.intersection(words) and "that" not in words else None


def _settled_by_choices(query: q.Query | None, choices: Sequence[str]) -> q.Query | None:
    """What most of the choices answer is what was really asked: "have you seen a harp?" may want a room."""
    sorts = [_sort_of(words) for words in map(tokens, choices) if words and not is_padding(words)]
    most = next((sort for sort in sorts if sort and sorts.count(sort) * 2 > len(sorts)), None)
    if isinstance(query, q.Exists) and most == "place" and "yes or no" not in sorts:
        return q.Where(query.thing)
    if isinstance(query, q.Exists) and most == "count":
        return q.Count(query.thing)
    if isinstance(query, q.Attribute) and query.aspect in (None, "kind") and most in ("colour", "material"):
        return replace(query, aspect=most)
    return query


def _sort_of(words: list[str]) -> str | None:
    bare = [word for word in words if word not in ("it", "they", "is", "are", "the", "a", ".")] or words
    if bare[0] in ("yes", "no"):
        return "yes or no"
    if bare[0] in lex.RELATIONS or any(mention.room for mention in mentions(words)[:1]):
        return "place"
    if any(word in lex.SHADES for word in bare) or bare[0] in lex.STUFF:
        return "material" if bare[0] in lex.STUFF else "colour"
    return "count" if bare[0] == "none" or any(whole_number(word) is not None for word in bare[:3]) else None


def _check_choices(choices: Sequence[str]) -> None:
    if len(choices) > MAX_CHOICES:
        raise BadInput(f"There are {len(choices):,} choices; give at most {MAX_CHOICES}.")
    seen: set[str] = set()
    for number, choice in enumerate(choices, 1):
        if len(choice) > MAX_CHOICE_CHARACTERS:
            raise BadInput(f"Choice {number} is too long; shorten it to {MAX_CHOICE_CHARACTERS} characters or fewer.")
        check_encodable(choice, "choice")
        plain = " ".join(choice.casefold().split())
        if not plain:
            raise BadInput(f"Choice {number} is empty; give it some text or leave it out.")
        if plain in seen and not is_padding(tokens(plain)):
            raise BadInput(f"Choice {number}, {plain!r}, is a duplicate; give each choice once.")
        seen.add(plain)
