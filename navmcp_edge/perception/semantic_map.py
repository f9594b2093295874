"""Everything known of the building in one frame: the map, its rooms and the objects in them."""

from __future__ import annotations

import itertools
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from navmcp_edge.core.geometry import Floats, Mask, Point, Pose, wrap
from navmcp_edge.core.grid import Grid
from navmcp_edge.core.intent import Destination, Exit
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.marks import SPOT_M, NamedPlace
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.recorded_events import Charted, EventSink, Mapped, Shifted, ignore
from navmcp_edge.core.records import THIS_ROOM, Instance, Keyframe, Place
from navmcp_edge.core.scan import Scan
from navmcp_edge.mapping.canvas import Patch
from navmcp_edge.mapping.coverage import Shape
from navmcp_edge.mapping.floorplan import Floorplan, Frontier, RoomSegmenter
from navmcp_edge.mapping.occupancy import OccupancyMap
from navmcp_edge.mapping.roadmap import Roadmap
from navmcp_edge.perception.objects import ObjectMap
from navmcp_edge.perception.room_names import Votes, count_votes, names_at, room_names, zone_seeds
from navmcp_edge.perception.room_views import RoomView, RoomViews
from navmcp_edge.perception.text.sign_map import Exposure, SignMap
from navmcp_edge.perception.text.signs import Sign

_MAX_EXITS = 8
_VIEW_DEPTH_M = 3.5
_BARE_RANK, _OUTSIDE_RANK = 100, 1000
"""Views with no object in them come after those with one, and views from outside the room come last."""
_PAST_A_DOOR_M = 0.9
_ABOUT_M = np.array(list(itertools.product((-0.3, 0, 0.3), repeat=2)))


@dataclass(frozen=True, eq=False)
class MapSnapshot:
    """A floor plan with its rooms named and its objects placed, made with the robot at `pose`."""

    pose: Pose
    plan: Floorplan
    instances: tuple[Instance, ...]
    places: dict[int, Place]
    votes: dict[int, Votes]
    named: tuple[NamedPlace, ...] = ()
    signs: tuple[Sign, ...] = ()
    exposures: tuple[Exposure, ...] = ()
    ways: Roadmap | None = None
    """From where the mission began. Only a mission that reads has them."""
    shapes: tuple[Shape, ...] = ()
    """Those seen from one side that no confirmed object explains."""

    @property
    def unexplored(self) -> bool:
        """Whether some of the building is unseen, whether or not the robot can get to it."""
        return bool(self.plan.frontiers) or self.plan.fenced_off or any(room.open for room in self.plan.rooms)

    def from_start_m(self, points: Floats) -> Floats:
        """The walking distance from the start to near each point."""
        if self.ways is None:
            return np.zeros(len(points))
        return np.asarray(self.ways.walk_to_m(points[:, None] + _ABOUT_M).min(axis=1))

    @property
    def here(self) -> int | None:
        return self.plan.room_at(self.pose.xy)

    def rooms_named(self, names: tuple[str, ...]) -> list[int]:
        """The rooms that have one of these names, or that hold a spot so named."""
        holding = {self.plan.room_at(spot.point) for spot in self.named if spot.name in names}
        return [
            room for room, place in self.places.items() if room in holding or not set(names).isdisjoint(place.names)
        ]

    def rooms_along(self, poses: Iterable[Pose]) -> tuple[int, ...]:
        rooms = (self.plan.room_at(pose.xy) for pose in poses)
        return tuple(room for room, _ in itertools.groupby(room for room in rooms if room is not None))

    def views_into_rooms(self, keyframes: Iterable[Keyframe]) -> dict[int, tuple[str, ...]]:
        """For each room, the keyframes that look into it. The first few face different ways, and show something."""
        ranked: dict[int, list[tuple[int, str]]] = {}
        facings: Counter[tuple[int, int]] = Counter()
        confirmed = (instance for instance in self.instances if instance.status == "confirmed")
        objects = Counter(seen.keyframe for instance in confirmed for seen in instance.sightings)
        measured = ((self._open_ahead_m(keyframe.pose), keyframe) for keyframe in keyframes)
        for open_m, keyframe in sorted(measured, key=lambda pair: (-objects[pair[1].id], -pair[0])):
            for room in {self.plan.room_at(keyframe.pose.compose(Pose(share * open_m)).xy) for share in (0, 0.8)}:
                if room is not None:
                    facing = room, round(keyframe.pose.yaw / (math.pi / 2)) % 4
                    outside = self.plan.room_at(keyframe.pose.compose(Pose(open_m / 2)).xy) != room
                    rank = facings[facing] + _BARE_RANK * (not objects[keyframe.id]) + _OUTSIDE_RANK * outside
                    ranked.setdefault(room, []).append((rank, keyframe.id))
                    facings[facing] += not outside
        return {
            room: tuple(name for _, name in sorted(views, key=lambda view: view[0])) for room, views in ranked.items()
        }

    def _open_ahead_m(self, pose: Pose) -> float:
        steps_m = np.arange(0, _VIEW_DEPTH_M, self.plan.grid.cell_m)
        ray = np.outer(steps_m, (math.cos(pose.yaw), math.sin(pose.yaw))) + pose.xy
        blocked = self.plan.grid.blocked[self.plan.grid.cells(ray)]
        return float(steps_m[blocked.argmax()]) if blocked.any() else _VIEW_DEPTH_M

    def exits(self) -> list[Exit]:
        """The doors of the room that the robot is in, then each room's nearest unexplored edge."""
        here, spots = self.here, []
        for door in (door for door in self.plan.doorways if here in door.rooms):
            room = door.rooms[door.rooms[0] == here]
            beyond = self.plan.room(room) if room is not None else None
            inwards = Pose(*door.centre, Pose(*door.centre).heading_to(beyond.centre if beyond else door.centre))
            spots.append(("door", door.centre, room, inwards.compose(Pose(_PAST_A_DOOR_M))))
        nearest: dict[int | None, Frontier] = {}
        for edge in sorted(self.plan.frontiers, key=lambda frontier: frontier.walk_m):
            nearest.setdefault(edge.room, edge)
        edges = [("unexplored", edge.point, room, edge.view) for room, edge in nearest.items()]
        return [
            Exit(
                "door" if kind == "door" else "unexplored",
                wrap(self.pose.heading_to(point) - self.pose.yaw),
                self.pose.distance_to(point),
                self.places[room].name if room in self.places else "unknown",
                point,
                Destination(view.xy, view.yaw),
            )
            for kind, point, room, view in [*spots, *edges][:_MAX_EXITS]
        ]


class SemanticMap:
    def __init__(self, profile: RobotProfile, epoch: str, first_instance: int, emit: EventSink = ignore) -> None:
        self.epoch, self._emit, self._profile = epoch, emit, profile
        self.odometry = epoch
        """The odometry epoch that it is drawn in. On recognising a site, `epoch` becomes the site's."""
        self.frame = Pose()
        """Where odometry's origin is on it."""
        self.occupancy = OccupancyMap(profile)
        self.objects = ObjectMap(epoch, first_instance)
        self.signs = SignMap()
        self.room_views = RoomViews()
        self.named: tuple[NamedPlace, ...] = ()
        """The operator's rooms and spots."""
        self.renamed: tuple[NamedPlace, ...] = ()
        """A planner's, for one mission. Each takes the place of the names that the room's furniture gives it."""
        self.asked_at: Point | None = None
        """If a mission speaks of "this room", it is the one that this is in."""
        self.latest: MapSnapshot | None = None
        """For drawing, since a snapshot made only to be looked at would change the next one."""
        self._segmenter = RoomSegmenter(profile)
        self._segmenting = threading.Lock()
        self._drawing = threading.Lock()

    def integrate(self, scan: Scan) -> None:
        """Take a scan in the odometry frame."""
        with self._drawing:
            frame = self.frame
            self.occupancy.integrate(scan.moved(frame))
            self._emit(Mapped(scan.t, scan.traces, scan.walked_m, frame))

    def redraw(self, shift: MapShift, frame: Pose, beneath: Patch | None = None) -> Callable[[], None]:
        """Do the slow part of a shift. Call the result on the thread that changes objects, to move everything."""
        use_redrawn = self.occupancy.redraw(shift, beneath)

        def move() -> None:
            with self._segmenting:
                with self._drawing:
                    use_redrawn()
                    self.epoch, self.frame = shift.epoch, frame
                    self._emit(Shifted(shift, frame))
                for part in (self.objects, self.signs, self.room_views, self._segmenter):
                    part.move(shift)
                self.named = tuple(place.moved(shift.at(place.walked_m)) for place in self.named)
                self.renamed = tuple(place.moved(shift.near(place.point)) for place in self.renamed)
                self.asked_at, self.latest = (
                    self.asked_at and shift.point(self.asked_at),
                    None if beneath else self.latest,
                )

        return move

    def begin_mission(self) -> None:
        """Keep the map and the rooms, but nothing seen before counts as seen now."""
        self.occupancy.forget_examined()
        self.objects.age()
        self.signs.age()
        self.room_views.sought, self.renamed = (), ()

    def snapshot(self, pose: Pose, avoid_rooms: tuple[str, ...] = (), *, walking: bool = False) -> MapSnapshot:
        """Segment the map afresh. Nothing in a room to avoid is reachable in the result.

        While `walking` on a large map, only the robot's surroundings are done again.
        """
        with self._segmenting:
            older = self.latest.plan if self.latest and walking and not avoid_rooms else None
            older = older if older and (older.beyond or older.grid.large) else None
            grid = self.occupancy.snapshot(pose.xy if older else None)
            self._emit(Charted(pose, avoid_rooms, walking))
            seeds = zone_seeds(self.objects.instances)
            snapshot = self.latest = self._furnish(self._segmenter.segment(grid, pose, None, seeds, older), pose)
            if (closed := keep_out(snapshot, avoid_rooms, grid)) is not None:
                snapshot = self._furnish(self._segmenter.segment(grid, pose, closed, seeds), pose)
        return snapshot

    def _furnish(self, plan: Floorplan, pose: Pose) -> MapSnapshot:
        contents: dict[int | None, list[Instance]] = {}
        for instance in self.objects.instances:
            viewpoint = instance.best.viewpoint.xy if instance.sightings else None
            contents.setdefault(plan.room_at(instance.position[:2], viewpoint), []).append(instance)
        views: dict[int | None, list[RoomView]] = {}
        for view in self.room_views.views:
            views.setdefault(plan.room_at(view.focus, view.viewpoint), []).append(view)
        shapes = tuple(shape for shape in plan.shapes if not any(_explains(i, shape) for i in self.objects.instances))
        instances, places, votes = list(contents.pop(None, [])), {}, {}
        signed = self.signs.room_names(plan)
        asked_in = plan.room_at(self.asked_at) if self.asked_at and THIS_ROOM in self.room_views.sought else None
        for room in plan.rooms:
            inside, shown = contents.get(room.id, []), views.get(room.id, [])
            votes[room.id] = count_votes(inside, shown, self.room_views.sought)
            ruled = tuple({place.name: 0 for place in reversed(self.renamed) if plan.room_at(place.point) == room.id})
            names = ruled or room_names(votes[room.id], corridor=room.corridor)
            marked = [place for place in self.named if plan.room_at(place.point) == room.id]
            # A named spot does not name its room, except for a question about the spot, which must search that room.
            spots = {
                spot.name: spot.point for spot in marked if not spot.is_room and spot.name in self.room_views.sought
            }
            given = tuple(place.name for place in marked if place.is_room)
            given += tuple(name for name in signed.get(room.id, ()) if name not in names + given)
            here = (THIS_ROOM,) * (room.id == asked_in)
            unexplained = sum(shape.room == room.id for shape in shapes)
            measures = room.area_m2, room.coverage, room.open
            places[room.id] = Place(
                room.id, self.epoch, (*given, *names, *spots, *here), *measures, unexplained=unexplained
            )
            for instance in inside:
                point = instance.position[:2]
                own = () if plan.between_zones(point) else names_at(point, names, inside, shown, room.area_m2)
                own = ruled or own
                parts = [point, *(sighting.position[:2] for sighting in instance.sightings)] if spots else []
                near = [name for name, at in spots.items() if any(math.dist(at, part) < SPOT_M for part in parts)]
                instances.append(replace(instance, room=room.id, places=(*given, *own, *near, *here)))
        instances.sort(key=lambda instance: instance.id)
        exposures, start = self.signs.exposures, self.signs.start
        if plan.beyond and self.latest:
            ways = self.latest.ways
        else:
            ways = Roadmap(plan.grid, self._profile, start) if exposures and start else None
        signs = self.signs.located(plan, places, ways)
        return MapSnapshot(pose, plan, tuple(instances), places, votes, self.named, signs, exposures, ways, shapes)


def _explains(instance: Instance, shape: Shape) -> bool:
    there = math.dist(instance.position[:2], shape.point) < shape.width_m / 2
    return instance.recognised and there and instance.width_m > shape.width_m / 2


def keep_out(snapshot: MapSnapshot, avoid_rooms: tuple[str, ...], grid: Grid) -> Mask | None:
    """The cells of the rooms to stay out of. The one that the robot is in stays open, or it could never leave."""
    rooms = [room for room in snapshot.rooms_named(avoid_rooms) if room != snapshot.here]
    return np.asarray(snapshot.plan.room_mask(rooms, grid)) if rooms else None
