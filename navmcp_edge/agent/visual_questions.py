"""What the models are asked. They never abstain, so they are asked for details only of things known to be there."""

from __future__ import annotations

from navmcp_edge.agent.language.answers import meaning
from navmcp_edge.agent.language.lexicon import STATES, STUFF, opposite
from navmcp_edge.agent.language.words import tokens
from navmcp_edge.core.perception import YES_NO, VisualQuestion
from navmcp_edge.core.query import Attribute, Is, aspect_of
from navmcp_edge.core.question import Question
from navmcp_edge.core.vocabulary import COLOURS, MATERIALS
from navmcp_edge.perception.details import Detail

CAPTION = VisualQuestion("Describe this picture in one short sentence.")
_PART_CHARACTERS = 230
"""Of the question and of its choices, so that the two fit the 500 characters that a tool takes."""


def colour(label: str) -> VisualQuestion:
    return VisualQuestion(f"What color is the {label}? Answer with one word.", tuple(COLOURS))


def material(label: str) -> VisualQuestion:
    return VisualQuestion(f"What is the {label} made of? Answer with one word.", MATERIALS)


def state(label: str, word: str) -> VisualQuestion:
    states = tuple(sorted((word, opposite(word)), reverse=True))
    return VisualQuestion(f"Is the {label} {states[0]} or {states[1]}? Answer with one word.", states)


def trait(label: str, word: str) -> VisualQuestion:
    if word in COLOURS:
        return colour(label)
    return material(label) if word in STUFF else VisualQuestion(f"Is the {label} {word}? Answer yes or no.", YES_NO)


def has_trait(word: str, reply: str) -> bool:
    return reply in (word, STUFF.get(word), "yes")


def detail_asked(query: VisualQuestion) -> Detail | None:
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


def detail(question: Question, query: Is | Attribute) -> VisualQuestion:
    """The question to ask of a close crop of the subject, whose reply answers the query."""
    subject, choices = query.thing.name or "room", real_choices(question)
    words = (query.word,) if isinstance(query, Is) else query.options
    aspect = query.aspect if isinstance(query, Attribute) else aspect_of(query.word)
    if aspect == "colour":
        return colour(subject)
    if aspect == "material" and (words or not choices):
        return VisualQuestion(material(subject).text, words if len(words) > 1 else MATERIALS)
    if words and words[0] in STATES and not opposite(words[0]).startswith("not "):
        return state(subject, words[0])
    if isinstance(query, Is):
        return trait(subject, query.word)
    return whole(question)


def whole(question: Question) -> VisualQuestion:
    """The question in the words in which it was asked."""
    asked, choices = (question.core or question.text).rstrip("?. ")[-_PART_CHARACTERS:], real_choices(question)
    if choices:
        return VisualQuestion(f"{asked}? Answer with one of: {'; '.join(choices)[:_PART_CHARACTERS]}.", choices)
    return VisualQuestion(f"{asked}? Answer briefly.")
