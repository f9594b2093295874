"""What a choice, or a planner's free-text answer, asserts."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.grammar import QUESTIONS
from navmcp_edge.agent.language.mentions import Mention, mentions
from navmcp_edge.agent.language.named_places import PlaceNames
from navmcp_edge.agent.language.names import is_kind_of
from navmcp_edge.agent.language.parser import Parser
from navmcp_edge.agent.language.questions import is_padding
from navmcp_edge.agent.language.sentences import MAX_WORDS
from navmcp_edge.agent.language.things import placed
from navmcp_edge.agent.language.words import at, has, split, tokens, whole_number
from navmcp_edge.core.query import ANYTHING, Is, Not, Thing, parts
from navmcp_edge.core.question import Question

_BREAKS = lex.PUNCTUATION | lex.word_set("but although though however because while whereas")
_ASSURANCE = re.compile(r"\b(?:there is no doubt that|no doubt|without a doubt|not only)\b", re.IGNORECASE)
_RANGE = re.compile(r"\b(\d{1,3}) ?(?:[-\u2013]|to|or) ?(\d{1,3})\b")
_YES = lex.word_set("yes yeah yep yup correct true affirmative indeed")
_NO = lex.word_set("no nope nah false negative incorrect")
_DENIALS = lex.NEGATIONS - {"without"} | lex.word_set("no_longer failed absent missing gone")
_DOUBTS = (
    *("not know", "not sure", "not certain", "not tell", "not determine", "not say", "not confirm", "no idea"),
    *("unable to tell", "unable to determine", "unknown", "unsure", "unclear", "uncertain", "whether", "maybe"),
)
_PRESENCE = lex.word_set(
    "there here find found see saw seen any have present locate detected visible no none nowhere absent missing gone"
)
_LABELLED = lex.word_set("room keyframe frame picture image photo number bedroom bathroom turn step")
_UNITS = lex.word_set("m cm metre metres meter meters feet seconds minutes percent degrees views times sides rooms")
_EVIDENCE = re.compile(r"^(k\d+|keyframe|view|picture|image|photo|crop|evidence|answer|search|look|camera|robot)s?$")
_AMOUNTS = {"single": 1, "couple": 2, "pair": 2, "dozen": 12}


@dataclass(frozen=True)
class Meaning:
    """Each field is None, or False, unless the answer asserts it. What an answer denies is not asserted."""

    yes: bool | None = None
    count: tuple[int, int | None] | None = None
    """The least and the most."""
    room: str | None = None
    colour: str | None = None
    state: str | None = None
    anchor: str | None = None
    material: str | None = None
    absent: bool = False
    """The subject is not there."""
    padding: bool = False
    """A choice that says not to choose it."""
    place: Thing | None = field(default=None, compare=False)
    """Anything that is where the answer puts the subject."""
    things: tuple[Thing, ...] = field(default=(), compare=False)
    """Those that it names, other than as a place. `objects` has those too."""
    objects: tuple[Thing, ...] = field(default=(), compare=False)


@lru_cache(maxsize=256)
def meaning(text: str, question: Question) -> Meaning:
    names = PlaceNames(question.named_places)
    said: Meaning = names.unmasked(_meaning(names.mask(text), question))
    return said


def _meaning(text: str, question: Question) -> Meaning:
    text = _RANGE.sub(r"between \1 and \2", text) if question.kind == "count" else text
    words = tokens(_ASSURANCE.sub(" ", text))
    if is_padding(words):
        return Meaning(padding=True)
    clauses = [clause[:MAX_WORDS] for clause in _clauses(words) if not has(clause, *_DOUBTS)]
    yes = _interjection(clauses[0]) if clauses else None
    if yes is not None:
        clauses = [clause for clause in (clauses[0][1:], *clauses[1:]) if clause]
    named = {m: m.thing for c in clauses if not _is_denied(c) for m in mentions(c) if m.thing and _is_object(c, m)}
    things, objects = tuple(thing for m, thing in named.items() if not m.relation), tuple(named.values())
    clauses = [clause for clause in clauses if _is_about_subject(clause, question)]
    affirmed = [clause for clause in clauses if not _is_denied(clause)]

    count, state = _count(clauses, question), _state(clauses, question)
    place = next(filter(None, map(_place, affirmed)), None)
    room = place.room.name if place and place.room else None
    anchor = next((thing.name for thing in parts(place.relations, Thing)), None) if place else None
    said = [word for clause in affirmed for word in (*clause, ",")]
    colour, material = _word_of(said, lex.SHADES), _word_of(said, lex.STUFF)
    denied = any(_denies_presence(clause, question) for clause in clauses)
    if question.kind == "existence":
        if yes is None:
            yes = False if denied or count == (0, 0) else _affirms_presence(affirmed, room, question)
        absent = yes is False
    else:
        told = place or count or colour or state
        absent = count == (0, 0) or (not told and (denied or (yes is False and question.kind == "location")))
    query, negated = (question.query.query, True) if isinstance(question.query, Not) else (question.query, False)
    asked = query.word if isinstance(query, Is) else question.aspect if question.kind == "state" else None
    if asked and not absent:
        told_word = {"colour": colour, "material": material}.get(question.aspect or "", state)
        refused = any(_is_denied(clause) and _word_of(clause, lex.SHADES) == asked for clause in clauses)
        relevant = question.kind != "state" or state in (asked, lex.opposite(asked))
        if yes is None and (told_word or refused) and relevant:
            yes = (told_word == asked) != negated
        elif yes is not None and question.kind == "state":
            state = state or (asked if yes != negated else lex.opposite(asked))
        elif yes is not None and yes != negated and question.aspect == "colour":
            colour = colour or asked
    count = (0, 0) if absent and question.kind == "count" else count
    return Meaning(yes, count, room, colour, state, anchor, material, absent, False, place, things, objects)


def _clauses(words: list[str]) -> list[list[str]]:
    """Split into clauses, so that a negation or a state applies only within its own."""

    def joins(index: int) -> bool:
        sides = (words[max(0, index - 6) : index], words[index + 1 : index + 6])
        verb_on_each_side = all(lex.COPULAS.intersection(side) for side in sides)
        return verb_on_each_side or at(words, index + 1) in ("it", "they", "there", "i", "not", "found", "no")

    return split(["," if word == "and" and joins(index) else word for index, word in enumerate(words)], _BREAKS)


def _interjection(clause: list[str]) -> bool | None:
    """A leading yes or no. The "no" of "no chairs" is neither."""
    after = at(clause, 1)
    is_determiner = clause[0] == "no" and after and (after in ("one", "more") or after not in lex.FUNCTION_WORDS)
    return True if clause[0] in _YES else False if clause[0] in _NO and not is_determiner else None


def _is_object(clause: list[str], mention: Mention) -> bool:
    """Whether a mention names an object, rather than a part ("its screen") or the evidence ("the picture")."""
    return clause[mention.start] != "its" and not _EVIDENCE.search(mention.words[-1])


def _is_subject(name: str, question: Question) -> bool:
    subjects = [thing.name for thing in question.things] or question.targets
    return not subjects or any(is_kind_of(name, s) or is_kind_of(s, name) or name in s.split() for s in subjects)


def _names_subject(clause: list[str], question: Question) -> bool:
    return any(mention.thing and _is_subject(mention.thing.name, question) for mention in mentions(clause))


def _is_about_subject(clause: list[str], question: Question) -> bool:
    """False for "the lamp is off" when the TV was asked about."""
    if _names_subject(clause, question) or question.kind == "other" or has(clause, "the screen", "its"):
        return True
    other = any(mention.thing and mention.determined and not mention.relation for mention in mentions(clause))
    return not (other and (lex.AUXILIARIES | _PRESENCE).intersection(clause)) or clause[0] in ("it", "they")


def _is_denied(clause: list[str]) -> bool:
    """Whether the clause is negated. The "no" of "a sofa with no cushions" does not count."""
    return any(word in _DENIALS and at(clause, index - 1) != "with" for index, word in enumerate(clause))


def _denies_presence(clause: list[str], question: Question) -> bool:
    if not _is_denied(clause) or has(clause, "not missing", "not gone", "not absent", "than"):
        return False
    if _word_of(clause, lex.STATES) or _word_of(clause, lex.SHADES):
        return False
    rooms = {mention.room for mention in mentions(clause) if mention.room}
    if question.kind == "existence":
        return not (rooms and question.places and rooms.isdisjoint(question.places))
    numbered = any(whole_number(word) for word in clause if word != "one")
    return not numbered and (not _PRESENCE.isdisjoint(clause) or question.place in rooms)


def _affirms_presence(affirmed: list[list[str]], room: str | None, question: Question) -> bool | None:
    for clause in () if room and question.places and room not in question.places else affirmed:
        searched = has(clause, "looked", "searched", "checked", "looking") and not has(clause, "found", "saw")
        states = clause[0] in ("it", "they", "there") or has(clause, "found it", "saw it", "i did", "you did")
        if not searched and (states or has(clause, "found one") or _names_subject(clause, question)):
            return True
    return None


def _count(clauses: list[list[str]], question: Question) -> tuple[int, int | None] | None:
    for clause in clauses:
        counted = [index for index in range(len(clause)) if _counts_subject(clause, index, question)]
        if not counted:
            continue
        parser, index = Parser(QUESTIONS, clause), counted[0]
        values = [_AMOUNTS.get(clause[at_index]) or whole_number(clause[at_index]) or 0 for at_index in counted]
        for start in range(max(0, index - 3), index):
            if bounds := next((b for end, b in parser.read("bounds", start).items() if end > index), None):
                return bounds[0] or 0, bounds[1]
        if clause[index + 1 : index + 3] == ["or", "more"]:
            return values[0], None
        if not _is_denied(clause[:index]):
            # "Two red chairs and three blue chairs" are five, and "twenty one" is 21.
            total = sum(values) if "and" in clause[index:] or values[0] >= 20 else values[0]
            return total, total
    denied = len(clauses) == 1 and (clauses[0] == ["none"] or clauses[0][0] == "no")
    return (0, 0) if denied and question.kind == "count" else None


def _counts_subject(clause: list[str], index: int, question: Question) -> bool:
    word, before, after = clause[index], at(clause, index - 1), at(clause, index + 1)
    if (whole_number(word) is None and word not in _AMOUNTS) or after in _UNITS:
        return False
    if before in _LABELLED and after not in ("is", "are") and (word.isdecimal() or before == "room"):
        return False
    if word in ("one", "single", "pair") and (question.kind != "count" or before in lex.DESCRIBERS | {"the"}):
        return False
    counted = next(
        (mention for mention in mentions(["the", *clause[index + 1 : index + 7]]) if not mention.start), None
    )
    return counted is None or (counted.thing is not None and _is_subject(counted.thing.name, question))


def _state(clauses: list[list[str]], question: Question) -> str | None:
    """The state asked about comes before any other that is mentioned."""
    asked = [question.aspect, lex.opposite(question.aspect)] if question.kind == "state" and question.aspect else []
    usual = {word: word for word in asked} | lex.STATES
    states = [lex.opposite(s) if _is_denied(clause) else s for clause in clauses if (s := _word_of(clause, usual))]
    return next((state for state in states if state in asked), next(iter(states), None))


def _place(clause: list[str]) -> Thing | None:
    found = mentions(clause)
    bare_room = bool(found) and found[0].start == 0 and found[0].room
    parser = Parser(QUESTIONS, ["in", *clause] if bare_room else clause)
    for start, word in enumerate(parser.words):
        for where in parser.read("where", start).values() if word in lex.RELATIONS else ():
            place = placed(Thing(ANYTHING), where)
            if place and where and not any(thing.name in _LABELLED - {"picture"} for thing in parts(place, Thing)):
                return place
    return None


def _word_of(clause: list[str], usual: dict[str, str]) -> str | None:
    """One of these that is said of the subject, and not of what it stands by. The "on" of "on the sofa" is none."""
    others = [mention for mention in mentions(clause) if mention.relation or mention.before == "with"]
    skipped = {index for mention in others for index in range(mention.start - 1, mention.end)}
    kept = [index for index in range(len(clause)) if index not in skipped]
    said = (word for i in kept for word in (" ".join(clause[i : i + 2]), *clause[i].split("-")))
    return next((usual[word] for word in said if word in usual), None)
