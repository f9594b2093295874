"""What a clause mentions: the thing that it is about, what that stands on or near, and the rooms."""

from __future__ import annotations

from dataclasses import dataclass, replace

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.names import Named, named
from navmcp_edge.agent.language.phrases import Phrase, noun_phrases, spanned
from navmcp_edge.agent.language.rooms import room_called
from navmcp_edge.agent.language.states import SWITCH_VERBS, state_at
from navmcp_edge.agent.language.words import at, has, whole_number
from navmcp_edge.core.question import SAME_ROOM

_NOT_THINGS = lex.ABSTRACT | lex.BUILDINGS | lex.PORTIONS | lex.VAGUE | frozenset(lex.PROPERTIES)
_WITHIN = lex.word_set("in on at around")
_SEEKS_FOR = lex.word_set("look looking search searching check hunting around")


@dataclass(frozen=True)
class Mention:
    phrase: Phrase
    thing: Named | None
    """None if the phrase names a room, or nothing that can be seen."""
    room: str | None
    relation: str | None
    """The spatial preposition that governs it."""

    @property
    def concrete(self) -> bool:
        """Whether it names a thing or a room."""
        return bool(self.thing or self.room)


@dataclass(frozen=True)
class Scene:
    subject: Mention | None
    others: tuple[Mention, ...]
    """Joined to the subject by "and" or "or"."""
    anchor: Mention | None
    places: tuple[str, ...]


def mentions(words: list[str]) -> list[Mention]:
    found: list[Mention] = []
    for phrase in noun_phrases(words):
        relation = lex.RELATIONS.get(phrase.before)
        if phrase.before == "on" and at(words, phrase.start - 2) in SWITCH_VERBS:
            relation = None
        elif found and phrase.before in ("and", "or", "of") and found[-1].phrase.end == phrase.start - 1:
            relation = found[-1].relation
        room = room_called(phrase.words)
        found.append(Mention(phrase, None if room else _thing(phrase), room, relation))
    return found


def _thing(phrase: Phrase) -> Named | None:
    words = phrase.words
    # "What colour sofa do we have?"
    if len(words) > 1 and words[0] in lex.PROPERTIES and words[1] != "of":
        words = words[1:]
    if len(words) > 1 and words[-1] in ("colour", "color", "location", "status"):
        words = (*words[:-2], words[-2].removesuffix("'s"))
    thing = named(words)
    is_adjective = thing.name in lex.DESCRIBERS and not (
        thing.name in ("orange", "glass", "lime", "stone", "cream") and (phrase.determiner or words[-1] != thing.name)
    )
    if is_adjective or thing.name in _NOT_THINGS or whole_number(thing.name) is not None:
        return None
    is_vague = words[-1] in lex.VAGUE or words[-1] in lex.BUILDINGS - {"place"} or words[-1] == "position"
    return None if is_vague else thing


def scene(words: list[str]) -> Scene:
    found = mentions(words)
    free = [
        mention
        for index, mention in enumerate(found)
        if mention.thing and not mention.relation and not _is_aside(words, found, index)
    ]
    subject = free[0] if free else None
    if subject and len(free) > 1 and has(words[: subject.phrase.start], "side of", "part of", "end of"):
        return Scene(free[1], (), replace(subject, relation="next to"), _places(words, found))
    anchor = None
    if subject and subject.thing:
        following = next((mention for mention in free if mention.phrase.start > subject.phrase.end), None)
        between = words[subject.phrase.end : following.phrase.start] if following else []
        if following and subject.thing.name in lex.PEOPLE and not lex.PREPOSITIONS.intersection(between[:1]):
            subject = following
        elif (
            following
            and at(between, len(between) - 1) in ("have", "has", "got", "contain", "hold")
            and words[0] != "what"
        ):
            subject, anchor = following, replace(subject, relation="at" if "around" in words else "on")
        elif following and following.phrase.end == len(words) - 1 and words[-1] == "have":
            anchor = replace(following, relation="on")
    others = _joined(found, subject)
    return Scene(subject, others, anchor or _anchor(words, found, subject), _places(words, found))


def _is_aside(words: list[str], found: list[Mention], index: int) -> bool:
    """Whether the phrase only describes something else: "the room with the piano"."""
    phrase = found[index].phrase
    if phrase.before == "for" and index == 1 and found[0].room and words[0] in ("check", "search", "scan"):
        return False
    if phrase.before == "for":
        return at(words, phrase.start - 2) not in _SEEKS_FOR
    if phrase.before in ("and", "or") and index:
        return found[index - 1].phrase.before == "with"
    return phrase.before in ("with", "after", "before", "during", "from", "without") and bool(index)


def _joined(found: list[Mention], subject: Mention | None) -> tuple[Mention, ...]:
    chain = [subject] if subject else []
    for mention in found if subject else ():
        if (
            mention.thing
            and mention.phrase.before in ("and", "or")
            and mention.phrase.start == chain[-1].phrase.end + 1
        ):
            chain.append(mention)
    return tuple(chain[1:])


def _anchor(words: list[str], found: list[Mention], subject: Mention | None) -> Mention | None:
    for mention in found:
        if mention is subject or not mention.thing:
            continue
        if (
            subject
            and mention.phrase.start > subject.phrase.end
            and "with" in words[subject.phrase.end : mention.phrase.start]
        ):
            if mention.phrase.before != "with" or not mention.phrase.determiner:
                return None
            of_room = at(words, mention.phrase.start - 2) == "room" or found[found.index(mention) - 1].room
            # "The chair with the coat over it."
            laid = at(words, mention.phrase.end) in lex.RELATIONS and at(words, mention.phrase.end + 1) in (
                "it",
                "them",
            )
            return replace(mention, relation=SAME_ROOM if of_room else "next to") if of_room or laid else None
        if mention.relation:
            return mention
        if subject and mention.phrase.before == "of" and mention.phrase.start == subject.phrase.end + 1:
            return replace(mention, relation="on")
    return None


def _places(words: list[str], found: list[Mention]) -> tuple[str, ...]:
    places: list[str] = []
    for mention in found:
        before = mention.phrase.before
        is_elsewhere = before in ("to", "from", "with", "outside", "except", "out of") and not (
            before == "to" and at(words, mention.phrase.start - 2) in ("go", "walk", "head")
        )
        if mention.room and not is_elsewhere and (mention.relation is None or mention.relation in _WITHIN):
            if at(words, mention.phrase.start - 2) != "not" or words[0] in lex.AUXILIARIES:
                places.append(mention.room)
        elif mention.thing and mention.thing.room:
            places.append(mention.thing.room)
    return tuple(dict.fromkeys(places))


def first_state(words: list[str]) -> tuple[int, str] | None:
    """The first state named outside any noun phrase, and where."""
    inside = spanned(noun_phrases(words))
    for index in range(len(words)):
        if index not in inside and (state := state_at(words, index)):
            return index, state
    return None
