"""Extra looks that settle what a room is, taken only when its name matters."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from navmcp_edge.navigation.behaviours.candidates import Quest
from navmcp_edge.navigation.behaviours.context import Behaviour, Errand
from navmcp_edge.perception.room_names import is_told_by_sight, keystone, piece_to_read
from navmcp_edge.perception.semantic_map import Chart

_MAX_NAMING_LOOKS = 3
_HALF_SEEN = 0.5
_HINT = 0.15
"""A vote of this much for the room that is sought is worth a few steps."""


def seek_a_name(errand: Errand, room: int) -> Behaviour[bool]:
    """Furniture glimpsed from one side says too little, so if a room has no name, go and face the most telling.
    False when there is nothing to go to."""
    chart, tried = errand.resurvey(), errand.tried
    if room not in chart.places or chart.places[room].names or tried.naming_looks[room] >= _MAX_NAMING_LOOKS:
        return False
    if (telling := keystone(i for i in chart.instances if i.room == room and not tried.approaches[i.id])) is None:
        return False
    tried.naming_looks[room] += 1
    tried.approaches[telling.id] += 1
    tried.close_views[telling.id] = [sighting.viewpoint for sighting in telling.sightings]
    if (yield from errand.approach(telling)) == "arrived":
        yield from errand.look(telling.id)
    return True


def check_names(errand: Errand, rooms: Collection[int], quest: Quest | None = None) -> Behaviour[bool]:
    """Have the summarizer check what a room's name rests on, since a bed taken for a sofa makes a living room.
    False when there is nothing left to check."""
    chart = errand.resurvey()
    for room in sorted(set(rooms) & chart.places.keys()):
        key = keystone((i for i in chart.instances if i.room == room), chart.places[room].name)
        if key and key.sightings and not key.inspected:
            errand.activity = f"checking the {key.label}"
            yield from errand.look(key.id)
            return True
    return (yield from _read_a_piece(errand, sorted(rooms), quest or Quest()))


def name_rooms_left(errand: Errand, quest: Quest, next_room: int | None) -> Behaviour[bool]:
    """Before walking on, make sure that the room sought is none of those already seen. False if that is done."""
    chart = errand.chart
    if not quest.lacks_its_room(chart):
        return False
    left = [room for room, place in chart.places.items() if room != next_room and place.coverage >= _HALF_SEEN]
    if any(map(is_told_by_sight, quest.rooms)) and (yield from _read_a_piece(errand, left, quest)):
        return True
    for room in left:
        if not chart.places[room].names and _might_be_it(chart, room, quest) and (yield from seek_a_name(errand, room)):
            return True
    return False


def _might_be_it(chart: Chart, room: int, quest: Quest) -> bool:
    inside = (i for i in chart.instances if i.room == room and i.status == "confirmed")
    holds_it = quest.wanted is not None and any(map(quest.wanted.might_be, inside))
    return holds_it or any(chart.votes[room].get(kind, 0.0) >= _HINT for kind in quest.rooms)


def _read_a_piece(errand: Errand, rooms: Iterable[int], quest: Quest) -> Behaviour[bool]:
    """Show the summarizer one piece from a room whose name is in doubt. False if there is none to show."""
    # What is sought is judged from close by, and not from whatever view there is of it so far.
    sought = filter(None, (quest.wanted, quest.wanted and quest.wanted.near))
    spared = {label for wanted in sought for label in wanted.labels}
    for room in rooms:
        piece = piece_to_read([instance for instance in errand.chart.instances if instance.room == room], spared)
        if piece and piece.id not in errand.tried.read:
            errand.tried.read.add(piece.id)
            errand.activity = "working out which room this is"
            yield from errand.look(piece.id)
            return True
    return False
