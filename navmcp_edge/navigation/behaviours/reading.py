"""Going to read: a place's own sign, what is on its front or in it, or what is on an object."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.core.household import HALLWAY, ROOM_KINDS
from navmcp_edge.core.intent import Done, Look
from navmcp_edge.core.targets import THIS_ROOM, Legend, Wanted
from navmcp_edge.navigation.behaviours.candidates import Quest
from navmcp_edge.navigation.behaviours.context import Behaviour, Errand
from navmcp_edge.navigation.behaviours.points import walk_to_point
from navmcp_edge.navigation.behaviours.search import explore, find_object
from navmcp_edge.navigation.behaviours.text_search import WRONG_ROOM, Quarry, hunt, look_closer, room_worth
from navmcp_edge.navigation.planning.sightlines import FASCIAS, PLATES, Walls, tilt_to
from navmcp_edge.navigation.planning.viewpoints import view_of
from navmcp_edge.perception.semantic_map import Chart
from navmcp_edge.perception.text.matching import (
    matching_signs,
    on_front,
    shop_fronts,
    walk_from_start_m,
)
from navmcp_edge.perception.text.place_names import LIFT_HALL, announces, known_by_sign
from navmcp_edge.perception.text.sign_map import BESIDE_M, door_beside, in_front_of
from navmcp_edge.perception.text.signs import Sign

_MAX_SIDES, _MAX_VIEWS = 5, 3
_BY_A_DOOR, _BARE_WALL = 3.0, 0.03
"""What wall is worth to a search for a door's sign. A closed door is wall to the map, so none is worth nothing."""
_FASCIA_LINE_M = 0.18
_LABEL_RANGE_M = 1.1


def read_legend(errand: Errand, legend: Legend) -> Behaviour[Done]:
    if legend.ahead:
        return (yield from _read_ahead(errand))
    if legend.shop:
        done = yield from hunt(errand, _sign_of(legend.shop, nearest=legend.nearest, shop=True))
        return (yield from _read_front(errand, legend)) if done.reason == "found" and legend.particular else done
    if legend.door:
        if legend.room and legend.room != THIS_ROOM:
            yield from find_room(errand, legend.room, nearest=legend.nearest, enter=False)
        return (yield from hunt(errand, _by_doors("a door's sign", _fitting(legend), _settled, nearest=legend.nearest)))
    if legend.room and (done := (yield from find_room(errand, legend.room, nearest=legend.nearest))).reason != "found":
        return done
    if legend.near and (done := (yield from find_object(errand, legend.near))).reason != "found":
        return done
    if legend.on is None or (legend.on_a_screen and (legend.room or legend.particular)):
        done = yield from _read_walls(errand, legend)
        if done.reason == "found" or legend.on is None:
            return done
    return (yield from _read_object(errand, legend, legend.on))


def reach_signed_room(errand: Errand, names: Sequence[str]) -> Behaviour[Done]:
    """Before a search that is confined to rooms that only their signs tell apart. Any other search needs nothing."""
    marked = any(place.name in names for place in errand.chart.named)
    if marked or not names or not all(map(known_by_sign, names)):
        return Done("found")
    done = yield from find_room(errand, names[0])
    errand.resurvey()
    return Done("found") if names[0] == LIFT_HALL or len(names) > 1 else done  # Lifts tell a hall that has no sign.


def find_room(errand: Errand, name: str, *, nearest: bool = False, enter: bool = True) -> Behaviour[Done]:
    """By its furniture if that can tell it, else by its sign."""

    def known(chart: Chart) -> Done | None:
        return Done("found") if _rooms(errand, chart, name) else None

    for place in (place for place in errand.chart.named if place.name.casefold() == name.casefold()):
        done = yield from walk_to_point(errand, place.point)
        return Done("found") if done.reason == "arrived" else done
    if name in (THIS_ROOM, HALLWAY, *ROOM_KINDS):
        done = known(errand.chart) or (yield from explore(errand, Quest(rooms=(name,)), known))
        return done if done.reason == "found" else replace(done, detail=f"no {name} was found; {done.detail}")
    if nearest or not known(errand.chart):
        quarry = _sign_of(name, nearest=nearest, shop=not known_by_sign(name) or name == LIFT_HALL)
        if (done := (yield from hunt(errand, quarry))).reason != "found":
            return replace(done, detail=f"no sign of the {name} was found; {done.detail}")
        sign = min((sign for sign in quarry.fitting(errand.chart) if quarry.enough(sign)), key=walk_from_start_m)
        yield from _look_through_door(errand, sign, known)
    if not (rooms := _rooms(errand, errand.resurvey(), name)):
        return Done("exhausted", f"the sign of the {name} was read, but no open door is beside it")
    room = errand.chart.plan.room(rooms[0])
    if enter and room and not room.entered:
        errand.activity = f"going into the {name}"
        yield from errand.walk(Pose(*room.centre), face=False)
        errand.resurvey()
    return Done("found")


def _rooms(errand: Errand, chart: Chart, name: str) -> list[int]:
    """The shortest walk from the start first."""
    ids = [chart.plan.room_at(errand.tried.start.xy)] if name == THIS_ROOM else chart.rooms_named((name,))
    rooms = [room for room in chart.plan.rooms if room.id in ids]
    return [room.id for room in sorted(rooms, key=lambda room: chart.from_start_m(np.array([room.centre]))[0])]


def _look_through_door(errand: Errand, sign: Sign, known: Callable[[Chart], Done | None]) -> Behaviour[None]:
    """A sign names a room only once its door, and some floor behind that, are on the map."""
    face = Pose(*sign.xy, sign.chief.facing_rad)
    for aside_m in (0.0, 0.9, -0.9):
        if known(chart := errand.resurvey()):
            return
        door = door_beside(chart.plan, sign)
        errand.activity = "looking through the door"
        aside_m = face.relative(Pose(*door.centre)).y + aside_m / 3 if door else aside_m
        yield from errand.walk(face.compose(Pose(1.1, aside_m, math.pi)))


def _sign_of(name: str, *, nearest: bool, shop: bool) -> Quarry:
    def fitting(chart: Chart) -> list[Sign]:
        return [sign for sign in chart.signs if announces(sign.text, name)]

    def enough(sign: Sign) -> bool:
        return announces(sign.agreed_text, name) and sign.tallest.agreed

    if not shop:
        return _by_doors(f"the {name}", fitting, enough, nearest=nearest)
    return Quarry(
        f"the {name}",
        FASCIAS,
        fitting,
        enough,
        lambda chart, walls: _of_rooms(room_worth(chart), walls),
        lambda chart, edge: room_worth(chart).get(edge.room, 0.0),
        lambda _, sign: sign.tallest.best.height_m >= _FASCIA_LINE_M,
        nearest,
    )


def _by_doors(
    name: str, fitting: Callable[[Chart], Sequence[Sign]], enough: Callable[[Sign], bool], *, nearest: bool
) -> Quarry:
    def wall_worth(chart: Chart, walls: Walls) -> Floats:
        plan, worth = chart.plan, np.full(len(walls.points), _BARE_WALL)
        read = [door_beside(plan, sign) for sign in chart.signs if not sign.unclear]
        for door in (door for door in plan.doorways if door not in read):
            near = np.linalg.norm(walls.points - door.centre, axis=1) < door.width_m / 2 + BESIDE_M
            parallel = np.abs(walls.normals @ (math.cos(door.normal_rad), math.sin(door.normal_rad))) > 0.7
            worth[near & parallel] = _BY_A_DOOR
        return np.asarray(worth * _of_rooms(room_worth(chart), walls) ** 2)

    def by_a_door(chart: Chart, sign: Sign) -> bool:
        return door_beside(chart.plan, sign) is not None

    return Quarry(
        name, PLATES, fitting, enough, wall_worth, lambda c, e: room_worth(c).get(e.room, 0.0), by_a_door, nearest
    )


def _read_front(errand: Errand, legend: Legend) -> Behaviour[Done]:
    """Cards and notices round the shop's name."""
    fronts = [front for front in shop_fronts(legend, errand.chart.signs) if front.agreed]

    def wall_worth(_: Chart, walls: Walls) -> Floats:
        spots = zip(walls.points.tolist(), np.arctan2(*walls.normals.T[::-1]).tolist(), strict=True)
        return np.array([any(on_front(front, (x, y), facing) for front in fronts) for (x, y), facing in spots], float)

    def on_it(_: Chart, sign: Sign) -> bool:
        return any(on_front(front, sign.xy, sign.chief.facing_rad) for front in fronts)

    def fitting(chart: Chart) -> list[Sign]:
        """With whatever was read only once, which may be the end of a word that something hid."""
        return [*_fitting(legend)(chart), *(sign for sign in chart.signs if on_it(chart, sign) and not sign.settled)]

    quarry = Quarry(
        f"a notice on the {legend.shop}",
        PLATES,
        fitting,
        _settled,
        wall_worth,
        lambda _, edge: float(any(math.dist(edge.point, front.xy) < 2.0 for front in fronts)) * WRONG_ROOM,
        on_it,
    )
    return _over((yield from hunt(errand, quarry)), f"the front of the {legend.shop}")


def _read_walls(errand: Errand, legend: Legend) -> Behaviour[Done]:
    def worth(chart: Chart) -> dict[int | None, float]:
        if legend.near:
            return {anchor.room: 1.0 for anchor in legend.near.among(chart.instances)}
        if legend.room:
            return dict.fromkeys(_rooms(errand, chart, legend.room)[: 1 if legend.nearest else None], 1.0)
        return {None: 0.5} | {room: 1.0 if room == chart.here else 0.5 for room in chart.places}

    def within(chart: Chart, sign: Sign) -> bool:
        return chart.plan.room_at(in_front_of(sign.chief)) in worth(chart)

    def fitting(chart: Chart) -> list[Sign]:
        return [sign for sign in _fitting(legend)(chart) if within(chart, sign)]

    if not errand.chart.exposures:  # Whoever asks about "the sign" often has the robot face it.
        errand.now = yield Look(up_rad=tilt_to(errand.profile, PLATES.top_m, 2.0))
    quarry = Quarry(
        "lettering",
        PLATES,
        fitting,
        _settled,
        lambda chart, walls: _of_rooms(worth(chart), walls),
        lambda chart, edge: worth(chart).get(edge.room, 0.0) / 2,
        within,
        legend.nearest and not legend.room,
    )
    done = yield from hunt(errand, quarry)
    if done.reason == "exhausted" and legend.room:  # A code may be shown with no word beside it.
        yield from _settle(errand, lambda chart: [sign for sign in chart.signs if within(chart, sign)])
        return _over(done, f"the {legend.room}")
    return done


def _read_object(errand: Errand, legend: Legend, on: Wanted) -> Behaviour[Done]:
    """Go round it until a side with lettering shows."""
    known = [instance.id for instance in on.among(errand.chart.instances) if instance.inspected]
    done = Done("found", instance=known[0]) if known else (yield from find_object(errand, on))
    fitting = _fitting(replace(legend, words=(), code=False))
    while done.reason == "found" and done.instance is not None:
        chart = errand.resurvey()
        yield from _settle(errand, fitting)
        if any(sign.agreed for sign in _fitting(legend)(errand.chart)):
            return done
        thing = next((instance for instance in chart.instances if instance.id == done.instance), None)
        if thing is None:
            break
        sides = errand.tried.sides.setdefault(thing.id, [])
        top_m = thing.position[2] + thing.height_m / 2
        range_m = max(_LABEL_RANGE_M, thing.width_m, top_m - errand.profile.camera.height_m)
        view = view_of(chart.plan, thing.position[:2], range_m, sides)
        if view is None or len(sides) >= _MAX_SIDES or any(view.distance_to(side.xy) < 0.3 for side in sides):
            break
        errand.activity = f"looking for lettering on the {thing.label}"
        ending = yield from errand.walk(view)
        sides.append(view)
        if ending == "arrived":
            range_m = errand.now.pose.distance_to(thing.position[:2]) - errand.profile.camera.forward_m
            errand.now = yield Look(up_rad=tilt_to(errand.profile, top_m, range_m))
    return Done("searched", f"no side of the {on.name} shows it") if done.reason == "found" else done


def _read_ahead(errand: Errand) -> Behaviour[Done]:
    earlier = {seen.keyframe for sign in errand.chart.signs for seen in sign.readings}
    for up_rad in dict.fromkeys((0.0, errand.profile.max_tilt_rad)):
        errand.now = yield Look(up_rad=up_rad)
    fresh = {seen.keyframe for sign in errand.resurvey().signs for seen in sign.readings} - earlier

    def shown(chart: Chart) -> list[Sign]:
        return [sign for sign in chart.signs if any(seen.keyframe in fresh for seen in sign.readings)]

    yield from _settle(errand, shown)
    if not all(sign.settled for sign in shown(errand.chart)):
        yield from errand.get_bearings()  # Until it has turned, it knows no floor to step aside on.
        yield from _settle(errand, shown)
    return Done("found") if any(sign.agreed for sign in shown(errand.chart)) else _over(Done("exhausted"), "the view")


def _settle(errand: Errand, signs: Callable[[Chart], Sequence[Sign]]) -> Behaviour[None]:
    """Read each of these again until two views agree, or it has had its tries."""
    while True:
        unsettled = [sign for sign in signs(errand.resurvey()) if not sign.settled]
        if not (yield from look_closer(errand, [(sign, _MAX_VIEWS) for sign in unsettled])):
            return


def _fitting(legend: Legend) -> Callable[[Chart], list[Sign]]:
    return lambda chart: matching_signs(legend, chart.signs, chart.instances)


def _settled(sign: Sign) -> bool:
    return sign.settled


def _of_rooms(worth: dict[int | None, float], walls: Walls) -> Floats:
    return np.array([worth.get(room or None, 0.0) for room in walls.rooms.tolist()])


def _over(done: Done, where: str) -> Done:
    return Done("searched", f"{where} has been gone over") if done.reason == "exhausted" else done
