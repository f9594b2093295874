"""One call's walking and looking, as steps that a search or a route strings together."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from navmcp_edge.core.geometry import Point, Pose
from navmcp_edge.core.intent import Intent, Look
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.motion import Situation, Waypoints
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.records import Instance
from navmcp_edge.navigation.motion.moves import Move, Mover, Outcome
from navmcp_edge.navigation.planning.tilting import range_for, tilt_to
from navmcp_edge.navigation.planning.viewpoints import view_of
from navmcp_edge.perception.semantic_map import MapSnapshot, SemanticMap, keep_out

T = TypeVar("T")
Behaviour = Generator[Waypoints | Look | None, Situation, T]
Ending = Literal["arrived", "no_path", "stuck", "called_off"]
Unless = Callable[[MapSnapshot], bool]
Strategy = Literal["semantic", "frontier", "random"]
"""How the next place to look is chosen."""

MAX_STUCK = 4
"""A search gives up when it is blocked on the way to this many places in a row."""
_SNAPSHOT_EVERY_S = 1.5
_VIEW_RANGE_M = (1.3, 3.0)
_VIEW_MARGIN = 1.2
_RAISED_RANGE = 3.0
_SECOND_CHANCES = 2


@dataclass
class Attempts:
    """What has been tried in this mission, so that it is not tried for ever."""

    start: Pose
    strategy: Strategy = "semantic"
    turned_round: bool = False
    views: list[Pose] = field(default_factory=list)
    views_up: list[Pose] = field(default_factory=list)
    approaches: Counter[int] = field(default_factory=Counter)
    close_views: dict[int, list[Pose]] = field(default_factory=dict)
    doors: set[int] = field(default_factory=set)
    """The rooms whose door has been searched for a sign."""
    naming_looks: Counter[int] = field(default_factory=Counter)
    """For each room."""
    missed: list[Pose] = field(default_factory=list)
    """Those of `views` that the robot did not get to."""
    second_chances: int = _SECOND_CHANCES
    sweeps: list[Pose] = field(default_factory=list)
    """Where walls were read from; `aims` has each sign with where it was, and `sides` each object."""
    aims: list[tuple[Point, Pose]] = field(default_factory=list)
    sides: dict[int, list[Pose]] = field(default_factory=dict)

    def move(self, shift: MapShift) -> None:
        self.start = shift.pose(self.start)
        for poses in (
            self.views,
            self.views_up,
            self.missed,
            self.sweeps,
            *self.close_views.values(),
            *self.sides.values(),
        ):
            poses[:] = map(shift.pose, poses)
        self.aims = [(shift.point(point), shift.pose(pose)) for point, pose in self.aims]

    def try_again(self) -> bool:
        """Offer the missed views afresh, as the way to them may be open from here. False if there are none."""
        if not self.missed or not self.second_chances:
            return False
        self.views = [view for view in self.views if view not in self.missed]
        self.views_up = [view for view in self.views_up if view not in self.missed]
        self.missed, self.second_chances = [], self.second_chances - 1
        return True


class BehaviourContext:
    def __init__(
        self,
        semantic_map: SemanticMap,
        mover: Mover,
        profile: RobotProfile,
        tried: Attempts,
        intent: Intent,
        now: Situation,
    ):
        self.profile, self.tried, self.intent, self.now = profile, tried, intent, now
        self.activity = "getting its bearings"
        self._semantic_map, self._mover = semantic_map, mover
        self.refresh()

    @property
    def snapshot(self) -> MapSnapshot:
        """The latest, made anew if that was of only the robot's surroundings."""
        return self.refresh() if self._snapshot.plan.beyond else self._snapshot

    def refresh(self, *, walking: bool = False) -> MapSnapshot:
        self._snapshot = self._semantic_map.snapshot(self.now.pose, self.intent.avoid_rooms, walking=walking)
        self._snapshot_t = self.now.t
        return self._snapshot

    def walk(self, goal: Pose, unless: Unless | None = None, *, face: bool = True) -> Behaviour[Ending]:
        move = self._mover.walk_to(
            self.now,
            goal.xy,
            face=goal.yaw if face else None,
            keep_out=lambda grid: keep_out(self._snapshot, self.intent.avoid_rooms, grid),
        )
        return (yield from self._watch(move, unless))

    def turn(self, angle_rad: float, unless: Unless | None = None) -> Behaviour[Ending]:
        """Turn on the spot by any angle, in parts small enough that the direction is never in doubt."""
        start_rad, parts = self.now.pose.yaw, max(1, math.ceil(abs(angle_rad) / 2.2))
        for part in range(1, parts + 1):
            ending = yield from self._watch(self._mover.turn_to(self.now, start_rad + angle_rad * part / parts), unless)
            if ending != "arrived":
                return ending
        return "arrived"

    def nudge(self, local: Pose) -> Behaviour[Ending]:
        return (yield from self._watch(self._mover.nudge(self.now, local), None))

    def get_bearings(self, unless: Unless | None = None) -> Behaviour[None]:
        """Look all round, once a mission: at first the map holds only what is straight ahead."""
        if not self.tried.turned_round:
            self.tried.turned_round = True
            yield from self.look()
            yield from self.turn(math.tau - math.radians(self.profile.camera.colour_fov_deg[0]), unless)
            yield from self.look()

    def look(self, tilt_rad: float = 0.0) -> Behaviour[None]:
        self.now = yield Look(tilt_rad=tilt_rad)

    def inspect(self, instance: Instance, attributes: tuple[str, ...] = ()) -> Behaviour[None]:
        """A close look, tilted as far as it takes to have the object's top in the picture."""
        range_m = self.now.pose.distance_to(instance.position[:2]) - self.profile.camera.forward_m
        self.now = yield Look(instance.id, attributes, tilt_rad=tilt_to(self.profile, _top_m(instance), range_m))

    def approach(self, instance: Instance, unless: Unless | None = None) -> Behaviour[Ending]:
        """Walk to where the whole object is in the picture, from a side not tried before."""
        self.activity = f"going for a close look at the {instance.label}"
        earlier = self.tried.close_views.setdefault(instance.id, [])
        view = view_of(self.snapshot.plan, instance.position[:2], self._viewing_range_m(instance), earlier)
        if view is None:
            return "no_path"
        ending = yield from self.walk(view, unless)
        if ending != "called_off":
            earlier.append(view)
        return ending

    def _viewing_range_m(self, instance: Instance) -> float:
        camera = self.profile.camera
        across, up = (math.tan(math.radians(fov) / 2) for fov in camera.colour_fov_deg)
        whole_m = _VIEW_MARGIN * max(instance.height_m / up, instance.width_m / across) / 2
        # From close by, the edge of a table or a counter hides what is on it.
        raised_m = _RAISED_RANGE * (instance.position[2] - instance.height_m / 2 - camera.height_m)
        needed_m = max(whole_m, raised_m, float(range_for(self.profile, _top_m(instance), self.profile.max_tilt_rad)))
        return min(max(needed_m, _VIEW_RANGE_M[0]), _VIEW_RANGE_M[1])

    def _watch(self, move: Move[Outcome], unless: Unless | None) -> Behaviour[Ending]:
        """Run a move, keeping the snapshot fresh, and call it off if `unless` comes true."""
        try:
            step = next(move)
            while True:
                self.now = yield step
                watching = unless or self.intent.avoid_rooms
                if watching and self.now.t - self._snapshot_t >= _SNAPSHOT_EVERY_S:
                    snapshot = self.refresh(walking=True)
                    if unless and unless(snapshot):
                        return "called_off"
                step = move.send(self.now)
        except StopIteration as end:
            outcome: Outcome = end.value
            return outcome.result


def _top_m(instance: Instance) -> float:
    return instance.position[2] + _VIEW_MARGIN * instance.height_m / 2
