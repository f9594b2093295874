"""The grammar of descriptions: a thing or a room, and where it is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.names import is_known, named
from navmcp_edge.agent.language.parser import Grammar, Parser, any_of, one_of, words_of
from navmcp_edge.agent.language.rooms import room_called, room_described
from navmcp_edge.agent.language.tagging import is_noun, is_participle, is_verb, lemmas, singular, singular_word
from navmcp_edge.agent.language.words import at, whole_number
from navmcp_edge.core.query import ANYTHING, FOR_A_USE, Quantifier, Relation, Room, Thing

Modifiers = tuple[Relation | Room, ...]
_LONGEST_NAME = 9
_NO_NAMES = lex.ABSTRACT | lex.BUILDINGS | lex.PORTIONS | lex.VERBS | {*lex.STATES}
_IN_NO_NAME = lex.word_set(
    "more most least fewer less same different than enough neither metre metres meter meters m cm"
)
_ALSO_NOUNS = lex.word_set("orange glass lime stone cream safe top cloth set shade")
CONVERSE = {"on": "bearing", "above": "bearing", "under": "above", "in": "with"}
_FLOORS = {f"{at} the {n} floor" for at in ("in", "on") for n in ("ground", "first", "second", "top", "upper", "above")}
_QUANTIFIERS: dict[str, Quantifier] = {
    **dict.fromkeys(lex.word_set("the my our your his her their its this that these those"), "the"),
    **dict.fromkeys(lex.word_set("a an any some either a_few"), "any"),
    **dict.fromkeys(lex.word_set("all both each every"), "all"),
}


def nouns(parser: Parser, start: int) -> Iterator[tuple[int, list[str]]]:
    """Each run of words that could be a name with its describing words."""
    words = parser.words
    for end in range(start + 1, min(start + _LONGEST_NAME, len(words)) + 1):
        word, before, after = words[end - 1], at(words, end - 2) * (end - 1 > start), at(words, end)
        joins = word in ("and", "or") and before in lex.DESCRIBERS and after in lex.DESCRIBERS
        if joins or (word == "of" and before and after not in lex.FUNCTION_WORDS):
            continue
        opens = not before and at(words, start - 1) in lex.DETERMINERS
        is_verb_here = word in lex.VERBS and not opens
        is_can = word == "can" and after not in lex.SUBJECT_PRONOUNS | {"be"} and (before or start)
        is_small = word in lex.FUNCTION_WORDS and not is_can and not (opens and word in lex.STOREYS)
        if is_small or is_verb_here or word in _IN_NO_NAME:
            return
        # After a noun, these begin what is said of it.
        if before and is_known(before) and before != "light" and (word in lex.PLACED or word in lex.STATES):
            return
        if before and (
            word == "back"
            or (word, after) == ("set", "up")
            or (word == "light" and after in lex.SHADES and is_known(before))
        ):
            return
        if is_verb(word) and is_known(before) and singular_word(before) != before:
            return
        if not before and whole_number(word) is not None:
            return
        yield end, words[start:end]


def thing_called(words: list[str]) -> Thing | None:
    """None if the words end in no noun, or name a room."""
    last, head = words[-1], singular_word(words[words.index("of") - 1] if "of" in words else words[-1])
    if last in lex.VAGUE:
        return Thing(ANYTHING, tuple(word for word in words[:-1] if word != "and"), plural=last.endswith("s"))
    describes = last in lex.DESCRIBERS or last in lex.PROPERTIES or singular_word(last) in _NO_NAMES
    if room_called(words) or not is_noun(last) or (describes and last not in _ALSO_NOUNS and not is_known(*words)):
        return None
    if "of" in words and head not in lex.PORTIONS and (head in _NO_NAMES.union(lex.PROPERTIES) or not is_noun(head)):
        return None
    found, many = named(words), singular(" ".join(words)) != " ".join(words)
    portion = (head,) * ("of" in words and head in lex.PORTIONS - {"piece", "kind", "type", "sort"})
    if found.name in lex.PEOPLE - {"person"}:
        return Thing("person", (*found.attributes, found.name), plural=many)
    return replace(found, attributes=portion + found.attributes, plural=many)


def placed(thing: Thing, modifiers: Modifiers | None) -> Thing | None:
    """A thing is in the room of what it is by. None if it is given two rooms."""
    for modifier in modifiers or ():
        if isinstance(modifier, Relation):
            other = modifier.others[-1] if modifier.others and modifier.kind != "nearest" else None
            if isinstance(other, Thing) and other.room and (room := _one_room(thing.room, other.room)):
                thing = replace(thing, room=room)
                modifier = replace(modifier, others=(*modifier.others[:-1], replace(other, room=None)))
            thing = replace(thing, relations=(*thing.relations, modifier))
        elif room := _one_room(thing.room, modifier):
            thing = replace(thing, room=room)
        elif thing.room and not thing.relations:  # "The balcony door in the bedroom."
            thing = replace(thing, attributes=(*thing.attributes, str(thing.room.name)), room=modifier)
        else:
            return None
    return thing


def _one_room(known: Room | None, added: Room) -> Room | None:
    if known is None or (known.name and added.name and known.name != added.name):
        return None if known else added
    base, other = (added, known) if added.name or added.containing else (known, added)
    attributes = tuple(dict.fromkeys(base.attributes + other.attributes))
    return replace(base, attributes=attributes, containing=base.containing or other.containing)


def _noun_phrase(quantifier: Quantifier | None, number: int | None, words: list[str]) -> Thing | None:
    thing = thing_called(words)
    counts = thing and (not number or number == 1 or thing.plural)  # Not so in "the four blade fan".
    return replace(thing, quantifier=quantifier or "any", number=number) if thing and counts else None


def _landmarks(parser: Parser, start: int) -> Iterator[tuple[int, Thing]]:
    """With no determiner, only a plural or a known name is a place: "in tune" and "on fire" are none."""
    for end, thing in parser.read("thing", start).items():
        placed_by = thing.plural or is_known(thing.name) or any(e > start + 1 for e in parser.read("head", start))
        if placed_by and thing.quantifier != "all":
            yield end, thing


def _uses(parser: Parser, start: int) -> Iterator[tuple[int, str]]:
    """A verb and all that follows it, but for a room at the end."""
    words = parser.words
    last = next((i for i in range(len(words)) if words[i : i + 2] in (["or", "not"], ["if", "so"])), len(words))
    if is_verb(at(words, start)) and words[start] not in (
        "be",
        "do",
        "find",
        "see",
        "locate",
        "get",
        "look",
        "go",
        "use",
        "have",
    ):
        end = next((end for end in range(start + 1, last) if last in parser.read("in_room", end)), last)
        yield end, FOR_A_USE + " ".join(words[start:end])


def _qualities(parser: Parser, start: int) -> Iterator[tuple[int, str]]:
    """A colour, a material, a state, or any other word that can be said of a thing."""
    for said, end in parser.ahead[start]:
        if usual := lex.SHADES.get(said) or lex.STUFF.get(said) or lex.STATES.get(said):
            yield end, usual
        elif said not in lex.FUNCTION_WORDS | lex.PLACED | lex.VERBS | lex.PARTS | _IN_NO_NAME and (
            is_participle(said) or said in lex.DESCRIBERS or ("ADJ" in lemmas(said) and not is_noun(said))
        ):
            yield end, said


def _room(quantifier: Quantifier | None, words: list[str]) -> Room | None:
    room = room_described(words) if quantifier != "all" else None
    some = quantifier == "any" or singular_word(words[-1]) != words[-1]
    return replace(room, quantifier="any", here=False) if room and some else room


def _furnished(room: Room, things: Sequence[Thing]) -> Room:
    return replace(room, containing=tuple(things), here=room.here and bool(room.name))


def _by(kind: str, *others: Thing | Room, part: str | None = None) -> Modifiers:
    return (Relation(kind, others, part),)


def _related(kind: str, other: Thing | Room) -> Modifiers | None:
    return _by(kind, other) if kind != "between" or (isinstance(other, Thing) and other.plural) else None


def _part_of(kind: str, side: str | None, part: str, whole: Thing | Room) -> Modifiers:
    part = " ".join(filter(None, (side, part)))
    if isinstance(whole, Room):
        return (*_by("in", part=part), whole)
    return _by({"in": "at"}.get(kind, kind), whole, part=part)


THINGS: Grammar = {
    "nouns": nouns,
    "landmark": _landmarks,
    "use": _uses,
    "word": _qualities,
    "degree": words_of({word: word for word in lex.word_set("fully completely partly slightly half wide light dark")}),
    "quality": [*one_of("{word}"), ("{degree} {word}", lambda *words: " ".join(words))],
    "number": lambda parser, start: [(start + 1, whole_number(at(parser.words, start)))],
    "relation": words_of(lex.RELATIONS),
    "part": words_of({word: word for word in lex.PARTS}),
    "side": words_of({word: word for word in lex.word_set("left right top bottom upper lower far back front")}),
    "storey": words_of({said: Room(attributes=(said,)) for said in lex.STOREYS | _FLOORS}),
    "placed": words_of(dict.fromkeys(lex.PLACED, True)),
    "quantifier": words_of(_QUANTIFIERS),
    "determiner": [
        *one_of("{quantifier}"),
        ("one|any|either|some of the|my|our|these|those", lambda: "any"),
        ("all|both|each of? the|my|our|these|those", lambda: "all"),
    ],
    "be": any_of("is|are"),
    "link": any_of("<which_is>? <placed>? up|down|back|set_up|around?", "that|which? i|we <placed>"),
    "which_is": any_of("that|which <be>"),
    "head": [
        ("anyone|anybody|someone|somebody", lambda: Thing("person", quantifier="any")),
        ("anything|something|a_place <for_use> {use}", lambda use: Thing(use, quantifier="any")),
        ("{determiner}? {number}? {nouns}", _noun_phrase),
    ],
    "for_use": any_of("to", "that|which? i|we? can|could use_to?"),
    "thing": [("{head} {where}?", placed)],
    "things": [("{thing} and {things}", lambda one, rest: (one, *rest)), ("{thing}", lambda one: (one,))],
    "where": [
        ("{modifier} {where}?", lambda first, rest: first + (rest or ())),
        ("{modifier} and <relation_ahead> {where}", lambda first, rest: first + rest),
    ],
    "relation_ahead": lambda parser, start: [(start, bool(parser.read("relation", start)) or None)],
    "modifier": [
        ("<link> {in_room}", lambda rooms: rooms),
        ("of|for {room}", lambda room: (room,)),
        ("<link> {relation} the? {side}? {part} of {whole}", _part_of),
        ("<link> on|at|to|in the {side} side?", lambda side: _by("in", part=side)),
        ("<link> between|in_between|in-between {whole} and {whole}", lambda one, other: _by("between", one, other)),
        ("<link> right? {relation} {whole}", _related),
        ("with {thing} on top", lambda other: _by("bearing", other)),
        ("with {thing} {relation} it|them", lambda other, kind: _by(CONVERSE.get(kind, "next to"), other)),
        ("with {things}", lambda others: tuple(Relation("with", (other,)) for other in others)),
        ("to|leading_to {room}", lambda room: _by("to", room)),
        ("of {landmark}", lambda other: _by("of", other)),
        ("to|for {landmark}", lambda other: _by("to", other) if other.quantifier == "the" else None),
    ],
    "whole": one_of("{room}", "{landmark}"),
    "in_room": [
        ("in|on|inside|around|at|of|throughout the|this|my|our whole|entire? house|home|apartment|flat|building|"
         "scene|place", lambda: ()),
        ("in here", lambda: (Room(here=True),)),
        ("here", lambda: ()),
        ("{storey}", lambda room: (room,)),
        ("in|inside|within|at|on|around {room}", lambda room: (room,)),
    ],
    "room_name": [
        ("this {nouns}", lambda words: (room := _room("the", words)) and replace(room, here=True)),
        ("{determiner}? {nouns}", _room),
    ],
    "room": [
        ("{room_name} with|that_has|which_has {things}", _furnished),
        ("{room_name} where {things} <be>", _furnished),
        ("{room_name} {relation} {room}", lambda room, kind, other: _room_by(room, kind, other)),
        ("{room_name} nearest|nearest_to|closest_to {landmark}", lambda room, other: _room_by(room, "nearest", other)),
        *one_of("{room_name}"),
    ],
}  # fmt: skip


def _room_by(room: Room, kind: str, other: Thing | Room) -> Room | None:
    return None if kind in ("in", "on") else replace(room, relations=(Relation(kind, (other,)),), here=False)
