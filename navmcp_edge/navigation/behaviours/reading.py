"""Going to read: a place's own sign, what is on its front or in it, or what is on an object."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.core.household import HALLWAY, ROOM_KINDS
from navmcp_edge.core.intent import Done, Look
from navmcp_edge.core.records import THIS_ROOM
from navmcp_edge.core.targets import ObjectTarget, TextTarget
from navmcp_edge.navigation.behaviours.candidates import SearchGoal
from navmcp_edge.navigation.behaviours.context import Behaviour, BehaviourContext
from navmcp_edge.navigation.behaviours.points import walk_to_point
from navmcp_edge.navigation.behaviours.search import explore, find_object
from navmcp_edge.navigation.behaviours.text_search import (
    WRONG_ROOM,
    TextSearch,
    look_closer,
    room_worth,
    search_for_text,
)
from navmcp_edge.navigation.planning.reading_views import FASCIAS, PLATES, Walls
from navmcp_edge.navigation.planning.tilting import tilt_to
from navmcp_edge.navigation.planning.viewpoints import view_of
from navmcp_edge.perception.semantic_map import MapSnapshot
from navmcp_edge.perception.text.matching import (
    matching_signs,
    on_front,
    shop_fronts,
    walk_from_start_m,
)
from navmcp_edge.perception.text.place_names import announces, has_door_plate, known_by_sign, labels_in
from navmcp_edge.perception.text.sign_map import BESIDE_M, door_beside, in_front_of
from navmcp_edge.perception.text.signs import Sign

_MAX_SIDES, _MAX_VIEWS = 5, 3
_BY_A_DOOR, _BARE_WALL = 3.0, 0.03
"""What wall is worth to a search for a door's sign. A closed door is wall to the map, so none is worth nothing."""
_FASCIA_LINE_M = 0.18
_LABEL_RANGE_M = 1.1


def read_target(context: BehaviourContext, text_target: TextTarget) -> Behaviour[Done]:
    if text_target.ahead:
        return (yield from _read_ahead(context))
    if text_target.shop:
        done = yield from search_for_text(
            context, _sign_of(text_target.shop, nearest=text_target.nearest, overhead=True)
        )
        return (
            (yield from _read_front(context, text_target))
            if done.reason == "found" and text_target.particular
            else done
        )
    if text_target.door:
        if text_target.room and text_target.room != THIS_ROOM:
            yield from find_room(context, text_target.room, nearest=text_target.nearest, enter=False)
        return (
            yield from search_for_text(
                context, _by_doors("a door's sign", _fitting(text_target), _settled, nearest=text_target.nearest)
            )
        )
    if (
        text_target.room
        and (done := (yield from find_room(context, text_target.room, nearest=text_target.nearest))).reason != "found"
    ):
        return done
    if text_target.near and (done := (yield from find_object(context, text_target.near))).reason != "found":
        return done
    if text_target.on is None or (text_target.on_a_display and (text_target.room or text_target.particular)):
        done = yield from _read_walls(context, text_target)
        if done.reason == "found" or text_target.on is None:
            return done
    return (yield from _read_object(context, text_target, text_target.on))


def reach_signed_room(context: BehaviourContext, names: Sequence[str]) -> Behaviour[Done]:
    """If a search is confined to rooms that only signs identify, go to one first. Otherwise do nothing."""
    marked = any(place.name in names for place in context.snapshot.named)
    if marked or not names or not all(map(known_by_sign, names)):
        return Done("found")
    done = yield from find_room(context, names[0])
    context.refresh()
    # Only a plate gives a number. A room of some kind that has no sign may yet be told by what is in it.
    return done if len(names) == 1 and labels_in(names[0]) else Done("found")


def find_room(context: BehaviourContext, name: str, *, nearest: bool = False, enter: bool = True) -> Behaviour[Done]:
    """A room of a home by its furniture, and any other by its sign."""

    def known(snapshot: MapSnapshot) -> Done | None:
        return Done("found") if _rooms(context, snapshot, name) else None

    for place in (place for place in context.snapshot.named if place.name.casefold() == name.casefold()):
        done = yield from walk_to_point(context, place.point)
        return Done("found") if done.reason == "arrived" else done
    if name in (THIS_ROOM, HALLWAY, *ROOM_KINDS) and not known_by_sign(name):
        done = known(context.snapshot) or (yield from explore(context, SearchGoal(rooms=(name,)), known))
        return done if done.reason == "found" else replace(done, detail=f"no {name} was found; {done.detail}")
    if nearest or not known(context.snapshot):
        for overhead in (False,) if has_door_plate(name) else (True, False):
            search = replace(_sign_of(name, nearest=nearest, overhead=overhead), needless=lambda now: bool(known(now)))
            if (done := (yield from search_for_text(context, search))).reason != "exhausted":
                break
        if done.reason != "found":
            return replace(done, detail=f"no sign of the {name} was found; {done.detail}")
        if signs := [sign for sign in search.fitting(context.snapshot) if search.enough(sign)]:
            yield from _look_through_door(context, min(signs, key=walk_from_start_m), known)
    if not (rooms := _rooms(context, context.refresh(), name)):
        return Done("exhausted", f"the sign of the {name} was read, but no open door is beside it")
    room = context.snapshot.plan.room(rooms[0])
    if enter and room and not room.entered:
        context.activity = f"going into the {name}"
        yield from context.walk(Pose(*room.centre), face=False)
        context.refresh()
    return Done("found")


def _rooms(context: BehaviourContext, snapshot: MapSnapshot, name: str) -> list[int]:
    """The rooms with this name, the shortest walk from the start first."""
    ids = [snapshot.plan.room_at(context.tried.start.xy)] if name == THIS_ROOM else snapshot.rooms_named((name,))
    rooms = [room for room in snapshot.plan.rooms if room.id in ids]
    return [room.id for room in sorted(rooms, key=lambda room: snapshot.from_start_m(np.array([room.centre]))[0])]


def _look_through_door(
    context: BehaviourContext, sign: Sign, known: Callable[[MapSnapshot], Done | None]
) -> Behaviour[None]:
    """A sign names a room only once its door, and some floor behind that, are on the map."""
    face = Pose(*sign.xy, sign.chief.facing_rad)
    for aside_m in (0.0, 0.9, -0.9):
        if known(snapshot := context.refresh()):
            return
        door = door_beside(snapshot.plan, sign)
        context.activity = "looking through the door"
        aside_m = face.relative(Pose(*door.centre)).y + aside_m / 3 if door else aside_m
        yield from context.walk(face.compose(Pose(1.1, aside_m, math.pi)))


def _sign_of(name: str, *, nearest: bool, overhead: bool) -> TextSearch:
    def fitting(snapshot: MapSnapshot) -> list[Sign]:
        return [sign for sign in snapshot.signs if announces(sign.text, name)]

    def enough(sign: Sign) -> bool:
        return announces(sign.agreed_text, name) and sign.tallest.agreed

    if not overhead:
        return _by_doors(f"the {name}", fitting, enough, nearest=nearest)
    return TextSearch(
        f"the {name}",
        FASCIAS,
        fitting,
        enough,
        lambda snapshot, walls: _of_rooms(room_worth(snapshot), walls),
        lambda snapshot, edge: room_worth(snapshot).get(edge.room, 0.0),
        lambda _, sign: sign.tallest.best.height_m >= _FASCIA_LINE_M,
        nearest,
    )


def _by_doors(
    name: str, fitting: Callable[[MapSnapshot], Sequence[Sign]], enough: Callable[[Sign], bool], *, nearest: bool
) -> TextSearch:
    def wall_worth(snapshot: MapSnapshot, walls: Walls) -> Floats:
        plan, worth = snapshot.plan, np.full(len(walls.points), _BARE_WALL)
        read = [door_beside(plan, sign) for sign in snapshot.signs if not sign.unclear]
        for door in (door for door in plan.doorways if door not in read):
            near = np.linalg.norm(walls.points - door.centre, axis=1) < door.width_m / 2 + BESIDE_M
            parallel = np.abs(walls.normals @ (math.cos(door.normal_rad), math.sin(door.normal_rad))) > 0.7
            worth[near & parallel] = _BY_A_DOOR
        return np.asarray(worth * _of_rooms(room_worth(snapshot), walls) ** 2)

    def by_a_door(snapshot: MapSnapshot, sign: Sign) -> bool:
        return door_beside(snapshot.plan, sign) is not None

    return TextSearch(
        name, PLATES, fitting, enough, wall_worth, lambda c, e: room_worth(c).get(e.room, 0.0), by_a_door, nearest
    )


def _read_front(context: BehaviourContext, text_target: TextTarget) -> Behaviour[Done]:
    """Cards and notices round the shop's name."""
    fronts = [front for front in shop_fronts(text_target, context.snapshot.signs) if front.agreed]

    def wall_worth(_: MapSnapshot, walls: Walls) -> Floats:
        spots = zip(walls.points.tolist(), np.arctan2(*walls.normals.T[::-1]).tolist(), strict=True)
        return np.array([any(on_front(front, (x, y), facing) for front in fronts) for (x, y), facing in spots], float)

    def on_it(_: MapSnapshot, sign: Sign) -> bool:
        return any(on_front(front, sign.xy, sign.chief.facing_rad) for front in fronts)

    def fitting(snapshot: MapSnapshot) -> list[Sign]:
        """The signs that fit, and those on the object that are not yet agreed: part of a word may have been hidden."""
        return [
            *_fitting(text_target)(snapshot),
            *(sign for sign in snapshot.signs if on_it(snapshot, sign) and not sign.settled),
        ]

    search = TextSearch(
        f"a notice on the {text_target.shop}",
        PLATES,
        fitting,
        _settled,
        wall_worth,
        lambda _, edge: float(any(math.dist(edge.point, front.xy) < 2.0 for front in fronts)) * WRONG_ROOM,
        on_it,
    )
    return _over((yield from search_for_text(context, search)), f"the front of the {text_target.shop}")


def _read_walls(context: BehaviourContext, text_target: TextTarget) -> Behaviour[Done]:
    def worth(snapshot: MapSnapshot) -> dict[int | None, float]:
        if text_target.near:
            return {anchor.room: 1.0 for anchor in text_target.near.among(snapshot.instances)}
        if text_target.room:
            return dict.fromkeys(_rooms(context, snapshot, text_target.room)[: 1 if text_target.nearest else None], 1.0)
        return {None: 0.5} | {room: 1.0 if room == snapshot.here else 0.5 for room in snapshot.places}

    def within(snapshot: MapSnapshot, sign: Sign) -> bool:
        return snapshot.plan.room_at(in_front_of(sign.chief)) in worth(snapshot)

    def fitting(snapshot: MapSnapshot) -> list[Sign]:
        return [sign for sign in _fitting(text_target)(snapshot) if within(snapshot, sign)]

    if not context.snapshot.exposures:  # Read what is straight ahead first: "the sign" is often the one faced.
        context.now = yield Look(up_rad=tilt_to(context.profile, PLATES.top_m, 2.0))
    search = TextSearch(
        "lettering",
        PLATES,
        fitting,
        _settled,
        lambda snapshot, walls: _of_rooms(worth(snapshot), walls),
        lambda snapshot, edge: worth(snapshot).get(edge.room, 0.0) / 2,
        within,
        text_target.nearest and not text_target.room,
    )
    done = yield from search_for_text(context, search)
    if done.reason == "exhausted" and text_target.room:  # A code may be shown with no word beside it.
        yield from _settle(context, lambda snapshot: [sign for sign in snapshot.signs if within(snapshot, sign)])
        return _over(done, f"the {text_target.room}")
    return done


def _read_object(context: BehaviourContext, text_target: TextTarget, on: ObjectTarget) -> Behaviour[Done]:
    """Go round it until a side with text shows."""
    known = [instance.id for instance in on.among(context.snapshot.instances) if instance.inspected]
    done = Done("found", instance=known[0]) if known else (yield from find_object(context, on))
    fitting = _fitting(replace(text_target, words=(), code=False))
    while done.reason == "found" and done.instance is not None:
        snapshot = context.refresh()
        yield from _settle(context, fitting)
        if any(sign.agreed for sign in _fitting(text_target)(context.snapshot)):
            return done
        thing = next((instance for instance in snapshot.instances if instance.id == done.instance), None)
        if thing is None:
            break
        sides = context.tried.sides.setdefault(thing.id, [])
        top_m = thing.position[2] + thing.height_m / 2
        range_m = max(_LABEL_RANGE_M, thing.width_m, top_m - context.profile.camera.height_m)
        view = view_of(snapshot.plan, thing.position[:2], range_m, sides)
        if view is None or len(sides) >= _MAX_SIDES or any(view.distance_to(side.xy) < 0.3 for side in sides):
            break
        context.activity = f"looking for lettering on the {thing.label}"
        ending = yield from context.walk(view)
        sides.append(view)
        if ending == "arrived":
            range_m = context.now.pose.distance_to(thing.position[:2]) - context.profile.camera.forward_m
            context.now = yield Look(up_rad=tilt_to(context.profile, top_m, range_m))
    return Done("searched", f"no side of the {on.name} shows it") if done.reason == "found" else done


def _read_ahead(context: BehaviourContext) -> Behaviour[Done]:
    earlier = {seen.keyframe for sign in context.snapshot.signs for seen in sign.readings}
    for up_rad in dict.fromkeys((0.0, context.profile.max_tilt_rad)):
        context.now = yield Look(up_rad=up_rad)
    fresh = {seen.keyframe for sign in context.refresh().signs for seen in sign.readings} - earlier

    def shown(snapshot: MapSnapshot) -> list[Sign]:
        return [sign for sign in snapshot.signs if any(seen.keyframe in fresh for seen in sign.readings)]

    yield from _settle(context, shown)
    if not all(sign.settled for sign in shown(context.snapshot)):
        yield from context.get_bearings()  # Until it has turned, it knows no floor to step aside on.
        yield from _settle(context, shown)
    return (
        Done("found") if any(sign.agreed for sign in shown(context.snapshot)) else _over(Done("exhausted"), "the view")
    )


def _settle(context: BehaviourContext, signs: Callable[[MapSnapshot], Sequence[Sign]]) -> Behaviour[None]:
    """Read each of these again until two views agree, or it has had its tries."""
    while True:
        unsettled = [sign for sign in signs(context.refresh()) if not sign.settled]
        if not (yield from look_closer(context, [(sign, _MAX_VIEWS) for sign in unsettled])):
            return


def _fitting(text_target: TextTarget) -> Callable[[MapSnapshot], list[Sign]]:
    return lambda snapshot: matching_signs(text_target, snapshot.signs, snapshot.instances)


def _settled(sign: Sign) -> bool:
    return sign.settled


def _of_rooms(worth: dict[int | None, float], walls: Walls) -> Floats:
    return np.array([worth.get(room or None, 0.0) for room in walls.rooms.tolist()])


def _over(done: Done, where: str) -> Done:
    return Done("searched", f"{where} has been gone over") if done.reason == "exhausted" else done
