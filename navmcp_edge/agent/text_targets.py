"""From the words of a `read_text` call, or of a question, to the description that picks out text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from navmcp_edge.agent.descriptions import describe
from navmcp_edge.agent.language.names import describe_object, is_kind_of, object_name, room_name
from navmcp_edge.agent.language.premises import is_shop, shop_in, signed_room
from navmcp_edge.agent.language.text_queries import DISPLAYS, NOTICES
from navmcp_edge.agent.language.words import tokens
from navmcp_edge.core.records import THIS_ROOM
from navmcp_edge.core.targets import TextTarget
from navmcp_edge.core.text_query import DOOR_SIGN, TextQuery
from navmcp_edge.perception.text.place_names import OPPOSED_NOTICES, known_by_sign

_TEXT_WORDS = NOTICES | {"text", "lettering", "writing", "code", "logo"}


def place_name(phrase: str, known: Sequence[str] = ()) -> str:
    """The usual name of a room or a shop. One of `known` is kept whole: "orion meeting room" is no other."""
    words = tokens(phrase)
    if exact := next((name for name in known if tokens(name) in (words, words[words[:1] == ["the"] :])), None):
        return exact
    if words in (["here"], THIS_ROOM.split()):
        return THIS_ROOM
    shop = shop_in(words if words[:1] == ["the"] else ["the", *words])
    return signed_room(f"in {phrase}")[0] or (shop and shop[0]) or room_name(phrase) or " ".join(words)


def text_target_for(
    target: str | None,
    room: str | None = None,
    near: str | None = None,
    words: Sequence[str] = (),
    *,
    code: bool = False,
    nearest: bool = False,
    known: Sequence[str] = (),
) -> TextTarget:
    if not (target or room or near or words or code or nearest):
        return TextTarget(ahead=True)
    rooms = (place_name(room, known),) if room else ()
    rooms_to_search = tuple(name for name in rooms if name != THIS_ROOM)
    anchor = describe(object_name(near), rooms=rooms_to_search) if near else None
    text_target = TextTarget(words=tuple(words), code=code, room=next(iter(rooms), None), near=anchor, nearest=nearest)
    name, attributes = describe_object(target or "sign")
    if name == DOOR_SIGN:
        return replace(text_target, door=True)
    if not name or (name in _TEXT_WORDS and not attributes):
        return text_target
    place = place_name(target or "", known)
    states = {said for pair in OPPOSED_NOTICES for wordings in pair.values() for said in wordings}
    signed = known_by_sign(place) and place in (*known, room_name(place), signed_room(place)[0])
    if is_shop(place) or signed or (words and states.issuperset(words)):
        return replace(text_target, shop=place, room=None)
    display = any(is_kind_of(name, kind) for kind in DISPLAYS)
    return replace(text_target, on=describe(name, attributes, rooms_to_search), on_a_display=display)


def text_target_of(text_query: TextQuery) -> TextTarget:
    return text_target_for(
        text_query.target,
        text_query.room,
        text_query.near,
        text_query.words,
        code=text_query.asks == "code",
        nearest=text_query.nearest,
        known=[text_query.room] if text_query.room else [],
    )
