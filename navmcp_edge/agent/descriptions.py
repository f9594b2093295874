"""From the things and rooms of a query to what the detector and the executor look for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language.answers import meaning
from navmcp_edge.agent.language.lexicon import SHADES
from navmcp_edge.agent.language.names import is_kind_of, is_known, object_name
from navmcp_edge.agent.tools.schemas import NavigateToObject
from navmcp_edge.core.household import FURNISHINGS, PRIORS
from navmcp_edge.core.query import ANYTHING, FOR_A_USE, REGIONS, Relation, Room, Thing, parts
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import THIS_ROOM
from navmcp_edge.core.targets import Kinship, ObjectTarget

STEPS = 120


def is_region(name: str) -> bool:
    return name.rpartition(" ")[2] in REGIONS


def labels_for(name: str, kinships: Mapping[str, Kinship]) -> frozenset[str]:
    """The detector's labels that count as `name`: an armchair is a chair."""
    kin = kinships.get(name, Kinship())
    if name.startswith(FOR_A_USE):  # For "something to sit on", look for anything that may serve.
        return frozenset(map(object_name, kin.related))
    names = {name, *map(object_name, kin.same)}
    return frozenset({*names, *(label for label in FURNISHINGS for one in names if is_kind_of(label, one))})


def describe(
    name: str,
    attributes: Sequence[str] = (),
    rooms: Sequence[str] = (),
    kinships: Mapping[str, Kinship] | None = None,
) -> ObjectTarget:
    return ObjectTarget(name, labels_for(name, kinships or {}), tuple(attributes), tuple(rooms))


def labels_of(wanted: ObjectTarget) -> list[str]:
    return sorted(wanted.labels | (wanted.near.labels if wanted.near else set()))


def landmarks(thing: Thing) -> list[Thing]:
    """The objects that the thing is said to be on or near, which must therefore be in its room."""
    others = (other for relation in thing.relations if relation.kind != "nearest" for other in relation.others)
    return [other for other in others if isinstance(other, Thing) and not is_region(other.name) and not other.vague]


def colour_of(thing: Thing) -> str | None:
    colours = {SHADES[word] for word in thing.attributes if word in SHADES}
    return colours.pop() if len(colours) == 1 else None


def loosened(thing: Thing) -> Thing:
    """The thing with its landmarks cut down to what can be checked: "the front door" becomes any door."""

    def plain(other: Thing) -> Thing:
        head = other.name.rpartition(" ")[2]
        name = head if head in PRIORS and not is_known(other.name) else other.name
        return replace(loosened(other), name=name, attributes=tuple(filter(None, [colour_of(other)])))

    relations = tuple(
        Relation(relation.kind, tuple(plain(one) if isinstance(one, Thing) else one for one in relation.others))
        for relation in thing.relations
    )
    room = thing.room and replace(thing.room, containing=tuple(map(plain, thing.room.containing)))
    return replace(thing, relations=relations, room=room)


def search_for(thing: Thing, *, find_all: bool = False) -> NavigateToObject:
    """Of its describing words, only a colour can be checked."""
    room = thing.room or Room()
    near, contents = landmarks(thing), [one for one in room.containing if not is_region(one.name) and not one.vague]
    return NavigateToObject(
        target=thing.name[:80],
        attributes=list(filter(None, [colour_of(thing)])),
        rooms=[THIS_ROOM] if room.here else [room.name[:80]] if room.name else [],
        near=_in_short(near[0]) if near else None,
        room_with=_in_short(contents[0]) if contents and not near else None,
        find_all=find_all,
        max_steps=STEPS,
    )


def _in_short(thing: Thing) -> str:
    return " ".join(filter(None, (colour_of(thing), thing.name)))[-80:]


def names_asked(question: Question) -> list[str]:
    """The names of all the objects in the question and its choices, the subject first."""
    offered = [meaning(choice, question) for choice in question.choices]
    described = (question.query, tuple(map(loosened, question.things)), tuple(said.place for said in offered))
    names = [*question.targets[:1], *(thing.name for thing in parts(described, Thing))]
    names += [thing.name for said in offered for thing in said.things if question.kind == "other"]
    return [name for name in dict.fromkeys(names) if name != ANYTHING and (not is_region(name) or name == names[0])]


def labels_asked(evidence: Evidence) -> list[str]:
    """What the detector must look for from a mission's first view."""
    return labels_of_all(names_asked(evidence.question), evidence.kinships)


def labels_of_all(names: Iterable[str], kinships: Mapping[str, Kinship]) -> list[str]:
    return list(dict.fromkeys(label for name in names for label in sorted(labels_for(name, kinships))))


def things_asked(question: Question) -> list[str]:
    """The names of the things that an answer might say are absent. Landmarks are left out."""
    return [thing.name for thing in question.things if not thing.vague] or list(question.targets[:1])


def rooms_asked(question: Question) -> list[str]:
    offered = (meaning(choice, question).room for choice in question.choices)
    described = (THIS_ROOM if room.here else room.name for room in parts(question.query, Room))
    return [*question.places, *filter(None, (*described, *offered))]
