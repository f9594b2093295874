"""Which kind of question a clause asks, and what about."""

from __future__ import annotations

from collections.abc import Sequence

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.clauses import QUESTION, SEARCH, WISH, Clause, opens_with_preposition
from navmcp_edge.agent.language.mentions import Scene, first_state, mentions
from navmcp_edge.agent.language.phrases import is_participle, spanned
from navmcp_edge.agent.language.states import STATE_VERBS, opposite
from navmcp_edge.agent.language.words import at, has, tokens, whole_number
from navmcp_edge.core.question import Kind

_WHICH_PLACE = [f"{word} {place}" for word in ("which", "what") for place in ("room", "rooms", "side", "floor", "part")]
_PLACING = lex.word_set(
    "placed located stored parked hanging hanged mounted standing sitting lying leaning resting situated installed "
    "positioned sleeping moved dropped delivered arrived missing misplaced noticed spotted wondering looking"
)
_PRESENT = lex.word_set("available present visible back")
_PADDING = ("do not choose", "do not select", "do not pick", "not an option")


def is_padding(words: list[str]) -> bool:
    return has(words, *_PADDING)


def property_asked(words: list[str]) -> str | None:
    if has(words, "made of", "made from", "made out of"):
        return "material"
    if has(words, "how big", "how large", "how tall", "how long", "how wide", "how small"):
        return "size"
    for index, word in enumerate(words):
        is_hedge = word in ("kind", "sort", "type") and at(words, index - 1) not in ("what", "which", "the")
        is_part = word == "shade" and at(words, index - 1) not in ("what", "which")
        if word in lex.PROPERTIES and not is_hedge and not is_part:
            return lex.PROPERTIES[word]
    return None


def predicate_words(words: list[str]) -> list[str]:
    """The words that are no part of the name of a thing or room: "green" in "is the red bag green"."""
    inside = spanned(mention.phrase for mention in mentions(words) if mention.concrete)
    return [word for index, word in enumerate(words) if index not in inside]


def kind_of(clause: Clause, about: Scene) -> tuple[Kind, str | None]:
    """The kind and the aspect, by the wording alone."""
    words = clause.words
    first = words[0]
    if has(words, "how many", "number of") or first == "count":
        return "count", None
    if first in ("where", "whereabouts") or has(words, *_WHICH_PLACE, "location", "whereabouts"):
        return "location", None
    if aspect := property_asked(words):
        return "attribute", aspect
    if first == "which" or (first == "what" and about.subject and about.subject.phrase.start == 0):
        return "attribute", None
    if opens_with_preposition(words):
        return "location", None
    if first in lex.QUESTION_WORDS or first == "describe":
        return "other", None
    if clause.force in (SEARCH, WISH) and first not in ("check", "see", "verify", "confirm") and not _state(words):
        return "location", None
    return _yes_or_no(clause, about)


def _state(words: list[str]) -> str | None:
    found = first_state(words)
    if found and (words[0] in lex.AUXILIARIES or not has(words[: found[0]], "to")):
        return found[1]
    return None


def _yes_or_no(clause: Clause, about: Scene) -> tuple[Kind, str | None]:
    words = clause.words
    rest = predicate_words(words)
    is_existential = has(words, "is there", "are there", "there is", "there are", "we have", "i have")
    state = _state(words)
    if is_existential and _asks_for_number(words, about):
        return "count", None
    owns = has(words, "we have", "i have") and words[0] != "do"
    if is_existential and not owns and state not in ("on", "off", "open", "closed"):
        return "existence", None
    for index, word in enumerate(words):
        acts = word in STATE_VERBS and at(words, index + 1) in lex.DETERMINERS | lex.BACK_POINTERS
        if acts and index and state not in ("on", "off"):
            forgot = has(words, "forget to", "forgot to")
            return "state", opposite(STATE_VERBS[word]) if forgot else STATE_VERBS[word]
    if state:
        undone = has(words, "forget to", "forgot to", "need to be", "needs to be")
        return "state", opposite(state) if undone else state
    if any(word in lex.SHADES for word in rest):
        return "attribute", "colour"
    if any(word in lex.STUFF for word in rest):
        return "attribute", "material"
    if "or" in rest and not about.others and not has(words, "or not") and lex.RELATIONS.keys() & set(rest):
        return "location", None
    if words[0] in lex.COPULAS or words[0] in ("if", "whether"):
        for word in rest:
            if is_participle(word) and word not in _PLACING:
                return "state", word
    if words[0] in lex.COPULAS and about.subject and about.subject.phrase.end == len(words) - 1:
        said_of_it = words[-1]
        if said_of_it not in lex.FUNCTION_WORDS | lex.VERBS | _PLACING | _PRESENT and about.subject.phrase.start == 1:
            return "state", said_of_it
    if has(words, "where") or (clause.force == QUESTION and has(words, "find", "locate") and "my" in words):
        return "location", None
    return "existence", None


def _asks_for_number(words: list[str], about: Scene) -> bool:
    """Finding one chair does not answer "are there four chairs?"."""
    said = about.subject.phrase.words if about.subject else ("",)
    return (whole_number(said[0]) or 0) > 1 or has(words, "more than", "fewer than", "less than")


def settled_by_choices(kind: Kind, aspect: str | None, choices: Sequence[str]) -> tuple[Kind, str | None]:
    """What most of the choices answer is what was really asked."""
    options = [words for words in map(tokens, choices) if words and not is_padding(words)]
    sorts = [_sort_of(words) for words in options]
    most = next((sort for sort in sorts if sort and sorts.count(sort) * 2 > len(sorts)), None)
    if most == "count" and kind in ("existence", "other", "location"):
        return "count", None
    if most == "location" and kind in ("existence", "attribute") and aspect is None:
        return "location", None
    if most in ("colour", "material") and kind in ("attribute", "existence", "location"):
        return "attribute", "material" if aspect == "material" else most
    if most == "yes or no" and kind == "count":
        return "other", None
    if most == "yes or no" and kind == "location":
        return "existence", None
    return kind, aspect


def _sort_of(words: list[str]) -> str | None:
    bare = [word for word in words if word not in ("it", "they", "is", "are", "the", "a", ".")] or words
    found = mentions(words)
    if bare[0] in ("yes", "no"):
        return "yes or no"
    if bare[0] in lex.RELATIONS or (found and found[0].room):
        return "location"
    if any(word in lex.SHADES for word in bare):
        return "colour"
    if bare[0] in lex.STUFF:
        return "material"
    if bare[0] == "none" or (len(bare) <= 3 and any(whole_number(word) is not None for word in bare)):
        return "count"
    return None
