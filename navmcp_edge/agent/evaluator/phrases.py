"""Things and places in words."""

from __future__ import annotations

from collections.abc import Sequence

from navmcp_edge.agent.language.tagging import plural
from navmcp_edge.core.query import ANYTHING, FOR_A_USE, Relation, Room, Thing
from navmcp_edge.core.records import THIS_ROOM, Instance
from navmcp_edge.perception.text.place_names import spoken_room

_SAID = {"bearing": "under", "nearest": "nearest to"}


def spoken(name: str) -> str:
    return " ".join("TV" if word == "tv" else word for word in name.split())


def noun(thing: Thing, number: int = 1) -> str:
    if thing.name.startswith(FOR_A_USE):
        return thing.name.replace("something", "thing" if number == 1 else "things", 1)
    words = " ".join([*thing.attributes, spoken(thing.name)])
    return words if number == 1 else plural(words)


def a(words: str) -> str:
    return words if plural(words) == words else f"{'an' if words[0] in 'aeiou' else 'a'} {words}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def whereabouts(thing: Thing) -> str:
    """Where the question says that the thing is, with a leading blank: " on the desk in the office"."""
    return "".join(f" {_relation(one)}" for one in thing.relations) + (f" in {room(thing.room)}" if thing.room else "")


def described(thing: Thing | Room) -> str:
    if isinstance(thing, Room):
        return room(thing)
    words = noun(thing, 2 if thing.plural else 1)
    bare = words if thing.plural else "something" if words == ANYTHING else a(words)
    return (bare if thing.quantifier == "any" else f"the {words}") + whereabouts(thing)


def room(one: Room) -> str:
    name = " ".join([*one.attributes, one.name or "room"])
    words = f"this {name}" if one.here else f"any {name}" if one.quantifier == "any" else spoken_room(name)
    words += f" with {listed([described(thing) for thing in one.containing])}" if one.containing else ""
    return words + "".join(f" {_relation(relation)}" for relation in one.relations)


def _relation(relation: Relation) -> str:
    others = " and ".join(map(described, relation.others))
    part = f"the {relation.part}{' of' * bool(others)}" if relation.part else ""
    return " ".join(filter(None, (_SAID.get(relation.kind, relation.kind), part, others)))


def room_names(instance: Instance) -> list[str]:
    return [name for name in instance.places if name != THIS_ROOM]


def in_its_room(instance: Instance, asked: Room | None = None) -> str:
    """A room with two names is called what the question called it."""
    names = sorted(room_names(instance), key=lambda name: not asked or name != asked.name)
    return f" in {spoken_room(names[0])}" if names else ""
