"""What the models are asked. They never abstain, so they are asked for details only of things known to be there."""

from __future__ import annotations

from navmcp_edge.agent.language.answers import meaning, opposite
from navmcp_edge.agent.language.lexicon import COLOURS, MATERIALS, STUFF
from navmcp_edge.agent.language.states import STATES
from navmcp_edge.agent.language.words import tokens
from navmcp_edge.core.perception import YES_NO, Query
from navmcp_edge.core.question import Question
from navmcp_edge.perception.details import Detail

CAPTION = Query("Describe this picture in one short sentence.")
_PART_CHARACTERS = 230
"""Of the question and of its choices, so that the two fit the 500 characters that a tool takes."""


def colour(label: str) -> Query:
    return Query(f"What color is the {label}? Answer with one word.", tuple(COLOURS))


def material(label: str) -> Query:
    return Query(f"What is the {label} made of? Answer with one word.", MATERIALS)


def state(label: str, word: str) -> Query:
    states = tuple(sorted((word, opposite(word)), reverse=True))
    return Query(f"Is the {label} {states[0]} or {states[1]}? Answer with one word.", states)


def trait(label: str, word: str) -> Query:
    if word in COLOURS:
        return colour(label)
    return material(label) if word in STUFF else Query(f"Is the {label} {word}? Answer yes or no.", YES_NO)


def has_trait(word: str, reply: str) -> bool:
    return reply in (word, STUFF.get(word), "yes")


def detail_asked(query: Query) -> Detail | None:
    """What the options choose between, if they are all colours, all materials, or a state and its opposite."""
    options = tuple(option.lower() for option in query.options)
    if len(options) < 2:
        return None
    if set(options) <= set(COLOURS):
        return Detail("colour", options)
    if len(options) == 2 and options[0] in STATES and opposite(options[0]) == options[1]:
        return Detail("state", options)
    named = tuple(next((STUFF[word] for word in tokens(option) if word in STUFF), "") for option in options)
    return Detail("material", named) if all(named) and len(set(named)) == len(named) else None


def real_choices(question: Question) -> tuple[str, ...]:
    return tuple(choice for choice in question.choices if not meaning(choice, question).padding)


def detail(question: Question) -> Query:
    """The query whose reply, from a close crop of the subject, answers the question."""
    subject, choices = question.subject or "object", real_choices(question)
    if question.aspect == "colour":
        return colour(subject)
    if question.kind == "state" and question.aspect and "not " not in question.aspect + opposite(question.aspect):
        return state(subject, question.aspect)
    if question.aspect == "material" and not choices:
        offered = tuple(dict.fromkeys(word for word in tokens(question.core) if word in STUFF))
        asked_between = offered if " or " in question.core and len(offered) > 1 else MATERIALS
        if asked_between is offered or not offered:
            return Query(material(subject).text, asked_between)
    asked = (question.core or question.text).rstrip("?. ")[-_PART_CHARACTERS:]
    if choices:
        return Query(f"{asked}? Answer with one of: {'; '.join(choices)[:_PART_CHARACTERS]}.", choices)
    if question.kind in ("state", "existence"):
        return Query(f"{asked}? Answer yes or no.", YES_NO)
    return Query(f"{asked}? Answer briefly.")
