"""The intent channel: what a planner wants of an executor, and what comes back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Protocol

from navmcp_edge.core.geometry import Point, Pose
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.motion import Situation, Waypoints
from navmcp_edge.core.route import Route
from navmcp_edge.core.targets import ObjectTarget, TextTarget

STEP_S = 1.0
"""A call's budget is counted in steps of this long."""


@dataclass(frozen=True)
class Destination:
    point: Point
    yaw: float | None = None
    to_see: bool = False
    """Whether to stand off and face the point, and not on it."""
    instance: int | None = None
    """The object that is there."""


@dataclass(frozen=True)
class Intent:
    """One sub-goal. At most one of `wanted`, `route`, `nudge`, `text_target`, `destination` and `look_round` is set."""

    text: str
    steps: int
    wanted: ObjectTarget | None = None
    route: Route | None = None
    nudge: Pose | None = None
    find_all: bool = False
    preferred_rooms: tuple[str, ...] = ()
    avoid_rooms: tuple[str, ...] = ()
    text_target: TextTarget | None = None
    destination: Destination | None = None
    look_round: bool = False

    @property
    def can_restart(self) -> bool:
        """Whether it means the same in any frame, and from wherever the robot has got to."""
        touring = self.route is not None and [leg.action for leg in self.route.legs] == ["tour"]
        return bool(self.wanted or self.text_target or self.look_round or touring)

    @property
    def places(self) -> tuple[str, ...]:
        """The rooms that the sub-goal is confined to, or goes to."""
        legs = self.route.legs if self.route else ()
        named = (
            *(self.wanted.rooms if self.wanted else ()),
            self.text_target and self.text_target.room,
            *(x.place for x in legs),
        )
        return tuple(name for name in named if isinstance(name, str))


@dataclass(frozen=True)
class Look:
    """An executor's request to stand still until the present view is examined; closely, if it names an instance."""

    instance: int | None = None
    attributes: tuple[str, ...] = ()
    up_rad: float | None = None
    """With it, a still is taken with the body tilted up so far, and its text is read."""
    tilt_rad: float = 0.0
    """How far up to tilt for a view that is only examined."""


StopReason = Literal["found", "arrived", "searched", "exhausted", "ungrounded", "stuck", "budget"]
"""`searched`: the rooms asked for are covered. `exhausted`: nowhere that the robot can reach is left."""
ACHIEVED: tuple[StopReason, ...] = ("found", "arrived", "searched")


@dataclass(frozen=True)
class Done:
    reason: StopReason
    detail: str = ""
    instance: int | None = None


Step = Waypoints | Look | Done | None
"""None is standing still."""


class Executor(Protocol):
    """Turns one sub-goal into waypoints. It runs on its own lane, up to ten steps a second."""

    @property
    def activity(self) -> str:
        """What it is doing, in a few words."""

    @property
    def obstruction(self) -> str | None:
        """What has kept it from some of the building, in plain words."""

    def begin(self, intent: Intent) -> None: ...

    def step(self, situation: Situation) -> Step: ...

    def reset(self) -> None:
        """Forget what has been tried."""

    def move(self, shift: MapShift) -> None:
        """Keep what has been tried in step with the map."""


@dataclass(frozen=True)
class Exit:
    """A doorway or an unexplored edge, as seen from where the robot stands."""

    kind: Literal["door", "unexplored"]
    bearing_rad: float
    distance_m: float
    leads_to: str
    point: Point
    through: Destination
    """Where to stand to see what is beyond it."""
    id: str = ""


@dataclass(frozen=True)
class Trip:
    """The trajectory record of one call."""

    done: Done
    path_m: float
    pose: Pose
    keyframes: tuple[str, ...]
    rooms: tuple[int, ...]
    """Those passed through, in order."""
    analysed: bool = True
    """False leaves the planner with this record alone, and no journey."""
    obstruction: str | None = None
