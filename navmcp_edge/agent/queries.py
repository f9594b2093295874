"""What the summarizer is asked. It never abstains, so it is asked for details only of things known to be there."""

from __future__ import annotations

from navmcp_edge.agent.language.answers import meaning, opposite
from navmcp_edge.agent.language.names import COLOURS
from navmcp_edge.core.perception import YES_NO, Query
from navmcp_edge.core.question import Question

CAPTION = Query("Describe this picture in one short sentence.")
_PART_CHARACTERS = 230
"""Of the question and of its choices, so that the two fit the 500 characters that a tool takes."""


def colour(label: str) -> Query:
    return Query(f"What color is the {label}? Answer with one word.", tuple(COLOURS))


def trait(label: str, word: str) -> Query:
    return colour(label) if word in COLOURS else Query(f"Is the {label} {word}? Answer yes or no.", YES_NO)


def has_trait(word: str, reply: str) -> bool:
    return reply in (word, "yes")


def real_choices(question: Question) -> tuple[str, ...]:
    return tuple(choice for choice in question.choices if not meaning(choice, question).padding)


def detail(question: Question) -> Query:
    """The query whose reply, from a close crop of the subject, answers the question."""
    subject, choices = question.subject or "object", real_choices(question)
    if question.aspect == "colour":
        return colour(subject)
    if question.kind == "state" and question.aspect:
        states = tuple(sorted((question.aspect, opposite(question.aspect)), reverse=True))
        if not any(state.startswith("not ") for state in states):
            return Query(f"Is the {subject} {states[0]} or {states[1]}? Answer with one word.", states)
    asked = (question.core or question.text).rstrip("?. ")[-_PART_CHARACTERS:]
    if choices:
        return Query(f"{asked}? Answer with one of: {'; '.join(choices)[:_PART_CHARACTERS]}.", choices)
    if question.kind in ("state", "existence"):
        return Query(f"{asked}? Answer yes or no.", YES_NO)
    return Query(f"{asked}? Answer briefly.")
