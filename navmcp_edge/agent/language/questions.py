"""A question as a person words it, to what the planner needs to know."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.clauses import CHAT, QUESTION, SEARCH, Clause, clauses
from navmcp_edge.agent.language.inflection import singular
from navmcp_edge.agent.language.kinds import is_padding, kind_of, property_asked, settled_by_choices
from navmcp_edge.agent.language.mentions import Mention, Scene, first_state, mentions, scene
from navmcp_edge.agent.language.premises import with_room_word
from navmcp_edge.agent.language.text_queries import with_text_query
from navmcp_edge.agent.language.words import at, check_encodable, check_text, has, tokens
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.question import Kind, Question

MAX_CHOICES = 26
"""A model is shown the choices lettered from A to Z."""
MAX_CHOICE_CHARACTERS = 200
"""With MAX_CHOICES, this keeps the choices within a small model's context."""


def understand(text: str, choices: Sequence[str] = ()) -> Question:
    check_text(text, "question", "Is the TV on?")
    _check_choices(choices)
    return with_text_query(_by_grammar(text, choices))


def _by_grammar(text: str, choices: Sequence[str]) -> Question:
    said = clauses(with_room_word(text))
    if not said:
        return Question(text, tuple(choices), "other", ())
    scenes = [scene(clause.words) for clause in said]
    main = max(range(len(said)), key=lambda index: _weight(said[index], scenes[index]))
    clause, about = said[main], scenes[main]
    kind, aspect = kind_of(clause, about)
    words = clause.words

    if has(words, "what time") or words == ["what", "is", "the", "time"]:
        return Question(text, tuple(choices), "other", ("clock",), about.places, core="what time does the clock show?")
    if about.subject is None and not _asks_for_contents(words, about):
        source = _antecedent(said, scenes, main)
        if source is not None:
            about = _merged(about, _chosen_among(said[source], scenes[source]) if "which" in words else scenes[source])
            words = _with_noun(words, about.subject)
            if kind in ("other", "existence") and (asked := property_asked(said[source].words)):
                kind, aspect, words = "attribute", asked, []
    if about.subject and about.subject.thing and about.subject.thing.name in lex.PEOPLE:
        # "Has my wife left? Look for her bicycle."
        checks = (other for told, other in zip(said, scenes, strict=True) if told.force == SEARCH and other.subject)
        about = next(checks, about)
    if about.subject is None and about.anchor:
        kind, aspect, about = "other", None, replace(about, subject=about.anchor, anchor=None)
    apart = _said_apart(said, scenes, main)
    places = about.places or apart.places
    if about.subject and not about.anchor and apart.anchor:
        about = replace(about, anchor=apart.anchor)
    if about.subject is None or about.subject.thing is None:
        return Question(text, tuple(choices), "other", (), places, core=_spoken(words))

    kind, aspect = settled_by_choices(kind, aspect, choices)
    if kind == "existence" and not about.anchor and lex.VAGUE.intersection(words) and has(words, "have", "has"):
        kind = "other"
    things = [mention.thing for mention in (about.subject, *about.others, about.anchor) if mention and mention.thing]
    return Question(
        text=text,
        choices=tuple(choices),
        kind=kind,
        targets=tuple(dict.fromkeys(thing.name for thing in things)),
        places=places,
        attributes=things[0].attributes,
        anchor=things[-1].name if about.anchor else None,
        relation=about.anchor.relation if about.anchor else None,
        aspect=aspect,
        core=_core(words if clause.force == QUESTION else [], kind, aspect, about.subject) or _spoken(words),
    )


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
        # Question sets fill unused places with one and the same "do not choose this option".
        if plain in seen and not is_padding(tokens(plain)):
            raise BadInput(f"Choice {number}, {plain!r}, is a duplicate; give each choice once.")
        seen.add(plain)


def _weight(clause: Clause, about: Scene) -> tuple[int, bool, bool, bool]:
    """The clause that weighs most is the question; of equals, the first."""
    words = clause.words
    counts = has(words, "how many")
    has_topic = bool(about.subject or about.anchor or about.places or counts or lex.BACK_POINTERS.intersection(words))
    is_open = words[0] in lex.QUESTION_WORDS and clause.force == QUESTION
    # "Can you see it?" adds nothing to what came before it.
    adds = bool(about.subject or about.anchor or about.places or is_open or first_state(words))
    is_direct = adds and not clause.embedded
    return clause.force if has_topic or is_open else CHAT, has_topic, counts, is_direct


def _asks_for_contents(words: list[str], about: Scene) -> bool:
    """ "What is on the desk?" has no subject but the desk, whatever was said before it."""
    return (
        about.anchor is not None
        and (words[0] in ("what", "who") or bool(lex.VAGUE.intersection(words)))
        and (property_asked(words) is None)
    )


def _antecedent(said: list[Clause], scenes: list[Scene], main: int) -> int | None:
    """The clause that names what "it" stands for: a search before small talk, then the nearest, earlier first."""
    candidates = [index for index, about in enumerate(scenes) if about.subject]
    return max(
        candidates,
        key=lambda index: (min(said[index].force, SEARCH), index < main, -abs(index - main)),
        default=None,
    )


def _chosen_among(clause: Clause, about: Scene) -> Scene:
    """ "Which one?" picks from "one of the rugs", whatever the subject of that clause was."""
    for mention in mentions(clause.words):
        if mention.thing and mention.phrase.before == "of" and at(clause.words, mention.phrase.start - 2) == "one":
            return Scene(mention, (), None, about.places)
    return about


def _merged(about: Scene, source: Scene) -> Scene:
    return Scene(source.subject, source.others, about.anchor or source.anchor, about.places or source.places)


def _said_apart(said: list[Clause], scenes: list[Scene], main: int) -> Scene:
    """Whereabouts given in a clause of their own: "Go to the kitchen and ...", "... It is on the desk"."""
    for index, (clause, about) in enumerate(zip(said, scenes, strict=True)):
        locates = clause.words[0] in ("it", "they", "in", "go", "check", "look", "walk", "head", "the")
        if index != main and locates and (about.places or about.anchor) and about.subject is None:
            return Scene(None, (), None, ()) if "not" in clause.words else about
    return Scene(None, (), None, ())


def _with_noun(words: list[str], subject: Mention | None) -> list[str]:
    noun = list(subject.phrase.words) if subject else []
    for index, word in enumerate(words):
        if word in ("it", "they", "them"):
            return [*words[:index], "the", *noun, *words[index + 1 :]]
        if word in ("one", "ones"):
            article = [] if words[index - 1] in lex.DETERMINERS | lex.DESCRIBERS else ["any"]
            return [*words[:index], *article, *noun, *words[index + 1 :]]
        if word == "many":
            return [*words[: index + 1], *noun, *words[index + 1 :]]
    return words


def _core(words: list[str], kind: Kind, aspect: str | None, subject: Mention) -> str:
    """The clause itself if it is a direct question, else one made up to ask the same; "" if none can be."""
    direct = bool(words) and words[0] not in ("if", "whether") and not has(words, "you remember", "you know")
    is_reported = direct and kind != "count" and words[-1] in lex.COPULAS
    if direct and not is_reported and lex.AUXILIARIES.intersection(words[:2] if words[0] == "where" else words):
        return _spoken(words)
    noun = " ".join(subject.phrase.words)
    verb = "is" if singular(noun) == noun else "are"
    if kind == "location":
        return f"where {verb} the {noun}?"
    if kind == "existence" and words[:1] not in (["if"], ["whether"]):
        return f"{verb} there any {noun}?"
    if kind == "state":
        return f"{verb} the {noun} {aspect}?"
    if kind == "attribute" and aspect and (not words or property_asked(words)) and subject.thing:
        return f"what {aspect} is the {subject.thing.name}?"
    return ""


def _spoken(words: list[str]) -> str:
    if words and words[0] in ("if", "whether"):
        verb = next((index for index, word in enumerate(words) if word in lex.COPULAS), None)
        words = [words[verb], *words[1:verb], *words[verb + 1 :]] if verb else ["is it true that", *words[1:]]
    return " ".join(words).replace(" ,", ",") + "?"
