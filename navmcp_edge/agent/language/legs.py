"""One clause of a route, to its legs."""

from __future__ import annotations

import math
from dataclasses import replace

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language import measures
from navmcp_edge.agent.language.mentions import Mention, mentions
from navmcp_edge.agent.language.rooms import room_called
from navmcp_edge.agent.language.words import at, has
from navmcp_edge.core.route import Leg, Side

_GOING = lex.word_set(
    "go walk head move come proceed continue drive navigate travel get run return enter visit approach reach step "
    "keep carry follow take cross back reverse find locate stop wait stand halt advance make"
)
_TURNING = lex.word_set("turn rotate spin face veer bear")
_SEARCHING = lex.word_set("search look check scan inspect explore sweep survey")
_LEAVING = lex.word_set("leave exit")
ORDERS = _GOING | _TURNING | _SEARCHING | _LEAVING
FORBIDDING = lex.word_set("not never avoid avoiding without except skip no")
DOORS = lex.word_set("door doors doorway opening")
MANNER = lex.word_set(
    "please now then first next finally lastly afterwards just slowly carefully and but also can could would will "
    "you should must robot ok okay thanks thank_you"
)
_PATH_WORDS = lex.word_set(
    "left right straight ahead forward forwards backward backwards on up down along around round about to the a an "
    "your for by of in at it this end way going walking moving all as far until sharp sharply slight slightly a_bit "
    "clockwise anticlockwise counterclockwise counter-clockwise anti-clockwise u-turn off there here"
).union(_GOING, _TURNING, MANNER, measures.MEASURE_WORDS)


def route_mentions(words: list[str]) -> list[Mention]:
    """The things and rooms in an order. Its verb names nothing; what follows "to" or the verb is a noun."""
    marked: list[str] = []
    for index, word in enumerate(words):
        is_verb = word in ORDERS | FORBIDDING | {"stay", "steer", "entering", "going", "passing"} and (
            at(words, index - 1) not in lex.DETERMINERS and (index < 3 or word not in ("stand", "step", "back"))
        )
        marked.append("go" if is_verb else word)
        if word == "to" and at(words, index + 1) not in lex.DETERMINERS | ORDERS:
            marked.append("the")
    return [mention for mention in mentions(marked) if not set(mention.words) <= _PATH_WORDS]


def _side(words: list[str]) -> Side | None:
    if has(words, "left", "left-hand", "anticlockwise", "counterclockwise", "counter-clockwise", "anti-clockwise"):
        return "left"
    return "right" if has(words, "right", "right-hand", "clockwise") else None


def legs_of(words: list[str], said: str) -> list[Leg]:
    """No legs if the clause is not understood."""
    verb = words[0]
    found = route_mentions(words)
    if has(words, "if", "whether", "unless"):
        return []
    if verb in _LEAVING or (verb in _GOING and at(words, 1) in ("out", "out of", "outside")):
        return _leave(words, said, found)
    if _returns(words) and not any(mention.room for mention in found):
        return [Leg("return_to_start", said)]
    if verb in _SEARCHING and not (verb == "look" and at(words, 1) in ("left", "right", "behind")):
        return _search(words, said, found)
    if verb not in ORDERS | _PATH_WORDS | {"through", "into"} and measures.number(verb) is None:
        room = room_called(words)
        return [Leg("go_to_room", said, place=room)] if room and len(words) <= 2 else []
    split = next((i for i, word in enumerate(words) if word in ("to", "into", "until", "toward", "towards")), 0)
    if split > 1 and found and not DOORS.intersection(words[:split]):
        lead, goal = _move(words[:split], said), _goal(["go", *words[split:]], said)
        if lead and goal:
            # "Walk ahead to the sofa" ends at the sofa, not as far as the way goes.
            return [leg for leg in lead if leg.action == "turn" or (leg.distance_m or 0) > 0] + goal
    return _move(words, said) or _goal(words, said)


def _returns(words: list[str]) -> bool:
    origin = has(words, "start", "started", "starting", "began", "beginning", "came from", "home", "base", "were")
    bare = [word for word in words if word not in ("here", "to", "me", "again", "please")]
    return (words[0] in _GOING and origin) or bare in (["return"], ["come", "back"], ["go", "back"], ["head", "back"])


def _leave(words: list[str], said: str, found: list[Mention]) -> list[Leg]:
    if any(mention.thing and mention.thing.name not in DOORS for mention in found) or has(words, "house", "building"):
        return []
    if DOORS.intersection(words) and (_side(words) or measures.ordinal(words)):
        return [replace(leg, enter=True) for leg in _door(words, said)]
    rooms = [mention for mention in found if mention.room]
    goals = [mention.room for mention in rooms if mention.before in ("to", "into", "for")]
    left = next((mention.room for mention in rooms if mention.room not in goals), None)
    turn = _move(["turn", side], said) if (side := _side(words)) else []
    return [Leg("leave_room", said, place=left), *turn, *(Leg("go_to_room", said, place=room) for room in goals)]


def _search(words: list[str], said: str, found: list[Mention]) -> list[Leg]:
    rooms: list[str | None] = [mention.room for mention in found if mention.room]
    thing = next((mention.thing for mention in found if mention.thing), None)
    if has(words, "upstairs", "downstairs", "outside", "next room", "other room"):
        return []
    if rooms or has(words, "this room", "the room", "current room", "here") or words == ["look", "around"]:
        target, attributes = (thing.name, thing.attributes) if thing else (None, ())
        return [Leg("search_room", said, room, target, attributes) for room in rooms or [None]]
    if thing:
        return [Leg("go_to_object", said, thing.room.name if thing.room else None, thing.name, thing.attributes)]
    return [Leg("explore", said)]


def _move(words: list[str], said: str) -> list[Leg]:
    """A turn, a walk, or one and then the other."""
    along = has(words, "down", "along", "follow", "end", "up")
    passage = {"hallway", "hall", "corridor", "passage"} if along else set()
    plain = [part for word in words for part in ([word] if word in _PATH_WORDS else word.split())]
    if any(word not in _PATH_WORDS | passage | {"look", "behind"} and measures.number(word) is None for word in plain):
        return []
    side, distance_m = _side(words), measures.distance_m(words)
    turning = words[0] in _TURNING or has(words, "turn", "u-turn", "look")
    if has(words, "left") and has(words, "right"):
        return []
    if side and (measures.ordinal(words) or has(words, "end")):
        return [Leg("walk", said), *_move(["turn", side], said)] if has(words, "end") else _door(words, said)
    about = (turning and has(words, "around", "round", "u-turn", "back", "behind")) or words == ["turn", "about"]
    if side or about or turning:
        size_rad = measures.angle_rad(words)
        if size_rad is None and not side and not about:
            return []
        size_rad = (math.pi if about else math.pi / 2) if size_rad is None else size_rad
        turn = Leg("turn", said, angle_rad=-size_rad if side == "right" else size_rad)
        walks = distance_m is not None and not has(words, "slightly", "a bit", "a little")
        if walks:
            return [turn, Leg("walk", said, distance_m=distance_m)]
        return [turn, Leg("walk", said)] if passage.intersection(words) else [turn]
    if distance_m is None and any(measures.number(word) is not None for word in words):
        return []
    if has(words, "back", "backward", "backwards", "reverse") and not passage.intersection(words):
        return [Leg("walk", said, distance_m=-(measures.SHORT_WAY_M if distance_m is None else distance_m))]
    onward = has(words, "forward", "forwards", "straight", "ahead", "on", "going", "walking", "continue", "end")
    stays = words[0] in ("stop", "wait", "halt") and not has(words, "end")
    goes = distance_m is not None or onward or passage.intersection(words)
    return [Leg("walk", said, distance_m=distance_m)] if goes and not stays else []


def _door(words: list[str], said: str) -> list[Leg]:
    enter = words[0] not in ("stop", "wait", "stand", "halt") and has(
        words, "through", "take", "enter", "into", "in", "turn"
    )
    return [Leg("door", said, ordinal=measures.ordinal(words) or 1, side=_side(words), enter=enter)]


def _goal(words: list[str], said: str) -> list[Leg]:
    named = route_mentions(words)
    is_door = [bool(mention.thing and mention.thing.name in DOORS and not mention.thing.room) for mention in named]
    if has(words, "past", "away", "upstairs", "downstairs", "from") and not has(words, "to"):
        return []
    if not named:
        counted = has(words, "room") and (measures.ordinal(words) or _side(words))
        return _door(["enter", *words], said) if counted else []
    if is_door[0]:
        beyond = [Leg("go_to_room", said, place=m.room) for m in named if m.room and m.before == "into"]
        if words[0] in _TURNING and not has(words, "into", "through") and (side := _side(words)):
            return [Leg("door", said, ordinal=measures.ordinal(words) or 1), *_move(["turn", side], said)]
        return _door(words, said) + beyond
    if words[0] in ("take", "get", "make", "carry", "follow") and named[0].before == "go":
        return []
    goals = [named[0], *(m for m in named[1:] if m.before in ("to", "into"))]
    within = next((m.room for m in named[1:] if m.room and m.relation == "in" and m not in goals), None)
    legs = [
        Leg("go_to_object", said, m.thing.room.name if m.thing.room else within, m.thing.name, m.thing.attributes)
        if m.thing
        else Leg("go_to_room", said, place=m.room)
        for m in goals
        if m.before != "from"
    ]
    if words[0] in _TURNING:
        side = _side(words)
        return [*legs, *_move(["turn", side], said)] if side else []
    return legs
