"""The grammar of questions. Of two rules that both take in every word, the earlier wins."""

from __future__ import annotations

from dataclasses import replace

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.names import is_known
from navmcp_edge.agent.language.parser import Grammar, Rule, any_of, one_of, words_of
from navmcp_edge.agent.language.things import CONVERSE, THINGS, Modifiers, placed
from navmcp_edge.core import query as q
from navmcp_edge.core.query import Query, Relation, Room, Thing

Bounds = tuple[int | None, int | None]
_ANY = Thing(q.ANYTHING, quantifier="any")
_SCALES = lex.synonyms(
    "size_more big bigger biggest large larger largest, size_less small smaller smallest, width_more wide wider widest "
    "long longer longest, width_less narrow narrower narrowest, height_more tall taller tallest, height_less short "
    "shorter shortest, distance_less close closer closest near nearer nearest, distance_more far farther farthest "
    "further furthest"
)
_SIDES = ("left of", "right of")
_SAME = {"colour": "colour", "color": "colour", "size": "size", "height": "height", "width": "width"}


def _at(subject: Thing | Room, where: Modifiers | None) -> Thing | Room | None:
    return placed(subject, where) if isinstance(subject, Thing) else None if where else subject


def _is(subject: Thing | Room, word: str, where: Modifiers | None = None) -> Query | None:
    completes_it = where and isinstance(where[0], Relation) and where[0].kind in ("of", "with", "to")  # "Full of toys."
    return q.Is(there, word) if not completes_it and (there := _at(subject, where)) else None


def _either(subject: Thing | Room, one: str, other: str, where: Modifiers | None) -> Query | None:
    said = _is(subject, other, where)
    return q.Attribute(said.thing, q.aspect_of(one), (one, other)) if isinstance(said, q.Is) else None


def _exists(subject: Thing | Room, where: Modifiers | None = None) -> Query | None:
    thing = _at(subject, where)
    if not isinstance(thing, Thing) or thing == _ANY or thing.quantifier == "all":
        return None
    if thing.number and thing.quantifier == "any":
        return _count(thing, (thing.number, thing.number))
    return q.Exists(thing)


def _count(thing: Thing | None, bounds: Bounds = (None, None)) -> Query | None:
    return q.Count(replace(thing, quantifier="any", number=None), *bounds) if thing else None


def _shared(one: Thing, other: Thing) -> tuple[Thing, Thing]:
    """In "a piano or a sofa in the lounge", the place is said once of both."""
    return (one if one.room or one.relations else replace(one, room=other.room, relations=other.relations)), other


def _joined(join: type[q.And | q.Or], one: Thing, other: Thing) -> Query | None:
    first, second = map(_exists, _shared(one, other))
    return first and second and join((first, second))


def _compare(one: Thing | Room, scale: tuple[str, q.Order], other: Thing, to: Thing | None = None) -> q.Compare | None:
    fits = isinstance(one, Thing) and (scale[0] == "distance") == (to is not None)
    return q.Compare(*scale, one, other, to) if fits and isinstance(one, Thing) else None


def _numbers(kind: type[q.Compare | q.Which], order: q.Order, thing: Thing, *rooms: Room | None) -> Query | None:
    things = [replace(thing, room=room) for room in rooms if room]
    return kind("number", order, things[0], things[1]) if len(things) == 2 else None


def _which(scale: tuple[str, q.Order], one: Thing, other: Thing, to: Thing | None = None) -> Query | None:
    return _compare(one, scale, other, to) and q.Which(*scale, one, other, to)


def _where(subject: Thing | Room, where: Modifiers | None = None, *, room_only: bool = False) -> Query | None:
    thing = _at(subject, where)
    return q.Where(thing, room_only=room_only) if isinstance(thing, Thing) and _exists(thing) else None


def _where_of(subject: Thing | Room, one: Modifiers, other: Modifiers) -> Query | None:
    first, second = placed(_ANY, one), placed(_ANY, other)
    return q.Where(subject, (first, second)) if first and second and isinstance(subject, Thing) else None


def _what(thing: Thing, where: Modifiers | None = None) -> Query | None:
    there = placed(thing, where)
    return q.WhatIs(there) if there and (there.relations or there.room or there.attributes or there.vague) else None


def _attribute(aspect: str | None, subject: Thing | Room, where: Modifiers | None = None) -> Query | None:
    return q.Attribute(there, aspect) if (there := _at(subject, where)) else None


def _host(host: Thing, thing: Thing, kind: str) -> Query | None:
    relation = Relation(CONVERSE.get(kind, "next to"), (thing,))
    return _attribute(None, replace(host, quantifier="the"), (relation,))


def _nearest(thing: Thing, scale: tuple[str, q.Order], to: Thing) -> Query | None:
    nearest = (Relation("nearest", (to,)),)
    return _attribute(None, replace(thing, quantifier="the"), nearest) if scale == ("distance", "less") else None


def _has(owner: Thing | Room, kind: str = "of") -> Modifiers:
    return (owner if isinstance(owner, Room) else Relation(kind, (owner,)),)


def _negated(query: Query | None) -> Query | None:
    return query and q.Not(query)


_YES_OR_NO: list[Rule] = [
    ("{subject} in the same room as {thing}", lambda one, other: _compare(one, ("room", "same"), other)),
    ("{subject} and {thing} in the same room", lambda one, other: _compare(one, ("room", "same"), other)),
    ("{subject} the same {same} as {thing}", lambda one, aspect, other: _compare(one, (aspect, "same"), other)),
    ("{subject} and {thing} the same {same}", lambda one, other, aspect: _compare(one, (aspect, "same"), other)),
    ("{subject} {scale} than {thing} <be>?", _compare),
    ("{subject} {scale} to|from {thing} than {thing} <be>?", lambda one, s, to, other: _compare(one, s, other, to)),
    ("{subject} {scale} to|from {thing} than it_is? to|from {thing}", lambda to, s, a, b: _compare(a, s, b, to)),
    ("<there_is> {more} {thing} than {thing}", lambda order, a, b: q.Compare("number", order, *_shared(a, b))),
    ("<there_is> {more} {thing} than {in_room}", lambda order, a, room: _numbers(q.Compare, order, a, a.room, *room)),
    ("<there_is> {bounds} {thing}", lambda bounds, thing: _count(thing, bounds)),
    ("<there_is> {number} or more {thing}", lambda least, thing: _count(thing, (least, None))),
    ("<there_is> {thing} <made>? {switch} {where}?", _is),
    ("<there_is> {thing} <present>? {where}? or_not?", _exists),
    ("<there_is> no {thing}", lambda thing: _negated(_exists(thing))),
    ("<there_is> {thing} or {thing}", lambda one, other: _joined(q.Or, one, other)),
    ("<there_is> both? {thing} and {thing}", lambda one, other: _joined(q.And, one, other)),
    ("any {thing}", lambda thing: _exists(replace(thing, quantifier="any"))),
    ("{subject} free|clear of {thing}", lambda s, thing: _negated(_exists(thing, _has(s, "at")))),
    ("{subject} <made>? {quality} {where}? or_not?", _is),
    ("{subject} not <made>? {quality}", lambda subject, word: _negated(_is(subject, word))),
    ("{subject} any|some|a colour|color but|except|other_than {quality}", lambda s, word: _negated(_is(s, word))),
    ("{subject} {quality} and {quality}", lambda s, one, other: q.And((q.Is(s, one), q.Is(s, other)))),
    ("{subject} and {thing} both? {quality}", lambda one, other, word: q.And((q.Is(one, word), q.Is(other, word)))),
    ("<did> {action} {thing}", lambda word, thing: _is(thing, word)),
    ("<did> turn|turned|switch|switched|shut|put|pull|pulled {thing} {particle} {where}?", _is),
    ("<did> forget to {action} {thing}", lambda word, thing: _is(thing, lex.opposite(word))),
    ("does|do {thing} need to be {quality}", lambda thing, word: _is(thing, lex.opposite(word))),
    ("does|do {whole} have|contain {thing} {relation} it|them", lambda by, thing, kind: _exists(thing, _has(by, kind))),
    ("does|do {whole} have|contain {thing}", lambda owner, thing: _exists(thing, _has(owner))),
    ("<be> {thing} <present> {where}?", _exists),
    ("<opening> {thing}", lambda thing: _exists(thing) if thing.relations or thing.room else None),
    ("{subject} {where} or_not|or_elsewhere?", _exists),
    ("{thing} {switch}", lambda thing, word: _is(thing, word) if is_known(thing.name) else None),
    ("{thing}", lambda thing: _exists(thing) if is_known(thing.name) else None),
    ("{subject} not {where}", lambda subject, where: _negated(_exists(subject, where))),
]

_OPEN: list[Rule] = [
    ("{subject} <made>? {quality} or is_it|are_they? <made>? {quality} {where}?", _either),
    ("{subject} {where} or is_it|are_they? {where}", _where_of),
    ("{subject} in {room} or {room}", lambda subject, one, other: _where_of(subject, (one,), (other,))),
    ("which room has {more} {thing} {room} or {room}", lambda *parts: _numbers(q.Which, *parts)),
    ("<how_many> {thing} <counted>? {where}?", lambda thing, where: _count(placed(thing, where))),
    ("how many {thing} does|do {whole} have", lambda thing, owner: _count(placed(thing, _has(owner)))),
    ("where|whereabouts {subject} <placed>? at|to? {where}?", _where),
    ("where|whereabouts {where} {subject}", lambda where, subject: _where(subject, where)),
    ("where can|could|do|would|should? i|you|we can? find|see|get {thing}", _where),
    ("where can|could|should? i|we|you can? {use} {where}?", lambda use, where: _where(replace(_ANY, name=use), where)),
    ("in? which|what room {subject} <placed>? in?", lambda subject: _where(subject, room_only=True)),
    ("which|what room has|contains {thing}", lambda thing: _where(thing, room_only=True)),
    ("which side of {thing} <be> {landmark} on?", lambda b, t: _where_of(t, *(_has(b, s) for s in _SIDES))),
    ("<seek> {thing}", _where),
    ("what|which kind_of|type_of? {aspect} {subject} made_of|made_from|made_out_of? {where}?", _attribute),
    ("what|which {aspect} of? {thing} <counted>? {where}?", _attribute),
    ("what|which {aspect} of? {thing} does|do the|this house|home have", _attribute),
    ("what_is|what_are? the? {aspect} of {whole}", _attribute),
    ("what {subject} made of|from|out_of", lambda subject: _attribute("material", subject)),
    ("what_is? {thing} {aspect}", lambda thing, aspect: _attribute(aspect, thing)),
    ("what|which type|kind|sort of room is this", lambda: q.Attribute(Room(here=True), "kind")),
    ("what <be> {thing} showing", lambda thing: q.Attribute(thing, "picture")),
    ("what time_is_it|is_the_time", lambda: q.Attribute(Thing("clock"), "time")),
    ("how {scale} {subject}", lambda s, t: q.Measure(s[0], t) if s[0] != "distance" and isinstance(t, Thing) else None),
    ("how far|close away? <be> {thing} from|to {thing}", lambda one, other: q.Measure("distance", one, other)),
    ("what is the distance between {thing} and {thing}", lambda one, other: q.Measure("distance", one, other)),
    ("which|what one? <be> the? {scale} {thing} or {thing}", _which),
    ("which|what one? <be> {scale} to|from {thing} {thing} or {thing}", lambda s, to, a, b: _which(s, a, b, to)),
    ("<be> {thing} or {thing} {scale} to|from? {thing}?", lambda one, other, s, to: _which(s, one, other, to)),
    ("<there_is> {more} {thing} or more? {thing}", lambda order, a, b: q.Which("number", order, *_shared(a, b))),
    ("what <counted> {where}", lambda where: _what(_ANY, where)),
    ("what <be> {thing}", lambda thing: _what(thing) if thing.vague or thing.relations else None),
    ("what|which {thing} <counted> {where}", lambda thing, where: _what(thing, where) if thing.vague else None),
    ("what {thing} <counted> {where}", _what),
    ("which {thing} <counted> {where}", lambda thing, where: _attribute(None, replace(thing, quantifier="the"), where)),
    ("which|what {thing} <be> {scale} to {thing}", _nearest),
    ("which|what {thing} <be> {thing} {relation}", _host),
    ("which|what {thing} has {thing} {relation} it", _host),
    ("<means> {use} {where}?", lambda use, where: _what(replace(_ANY, name=use), where)),
]

QUESTIONS: Grammar = {
    **THINGS,
    "scale": words_of({word: tuple(scale.split()) for word, scale in _SCALES.items()}),
    "same": words_of(_SAME),
    "more": words_of({"more": "more", "fewer": "less", "less": "less"}),
    "aspect": words_of(lex.PROPERTIES),
    "particle": words_of({word: word for word in ("on", "off", "up", "down")}),
    "switch": words_of({said: state for said, state in lex.STATES.items() if state in ("on", "off", "open", "closed")}),
    "verb": words_of({said: state for said, state in lex.STATE_VERBS.items() if said not in lex.PREPOSITIONS}),
    "action": one_of("turn|turned|switch|switched|shut|pull|pulled|put {particle}", "{verb}"),
    "bounds": [
        ("at_least|no_fewer_than|no_less_than {number}", lambda number: (number, None)),
        ("more_than|over {number}", lambda number: (number + 1, None)),
        ("at_most|no_more_than|up_to {number}", lambda number: (None, number)),
        ("fewer_than|less_than {number}", lambda number: (None, number - 1)),
        ("exactly|only|just {number}", lambda number: (number, number)),
        ("between {number} and {number}", lambda least, most: (least, most)),
    ],
    "who": any_of("i|we|you|someone|somebody|anyone|anybody", "<determiner> <nouns>"),
    "did": any_of("did|does|have|has|if|whether <who> remember_to?", "i|we have?"),
    "did_leave": any_of("<did> leave|left|put|place|placed|keep|hang|hung|park|move|moved", "do i|we keep|store"),
    "opening": any_of("<be>", "<did_leave>", "was|were|has|have <left_ahead>"),
    "left_ahead": lambda parser, start: [(start, {"left", "been"} & set(parser.words[start:]) or None)],
    "made": any_of("been", "been? left|kept|turned|switched|pulled|put", "made of|from|out_of", "left turned|switched"),
    "present": any_of("available|present|visible|left|around"),
    "subject": one_of("<opening> {thing}", "<be> {room}", "<be> {thing} <be>", "if|whether|that? {whole} <be>"),
    "there_is": any_of(
        "is_there|are_there", "if|whether? there <be>", "do|did|can|if|whether i|we|you have|own|see|spot",
        "have i|we|you got|seen",
    ),
    "how_many": any_of("how_many|count|count_the_number_of|what_is_the_number_of"),
    "counted": any_of(
        "<be> there|available|present|visible? <placed>?", "there <be>", "do? i|we have|own", "can|do you see|find",
        "are we using", "can be seen|found", "<did_leave>", "stand|sit|lie|hang|stands|sits|lies|hangs|leans",
    ),
    "means": any_of("what|how can|could|do|should i|we|you use_to|do_to?", "what can be used to"),
    "seek": any_of(
        "find|find_me|locate|look_for|search_for", "i|we am|are? looking|searching for",
        "i|we can_not|can_not_seem_to|need_to|want_to|am_trying_to|have_to find|locate|retrieve|grab",
        "i|we seem_to? have? lost|misplaced", "i|we remember leaving|putting",
    ),
    "yes_or_no": _YES_OR_NO,
    "question": [
        ("{yes_or_no} if so what", lambda query: _what(query.thing) if isinstance(query, q.Exists) else None),
        ("{yes_or_no} if so where is_it?", lambda query: _where(query.thing) if isinstance(query, q.Exists) else None),
        *_OPEN[:2],
        *one_of("{yes_or_no}"),
        *_OPEN[2:],
        ("{yes_or_no} and {yes_or_no}", lambda *queries: q.And(queries)),
        ("{yes_or_no} or {yes_or_no}", lambda *queries: q.Or(queries)),
    ],
}  # fmt: skip
