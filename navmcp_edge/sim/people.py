"""How people walk about a scene, and step round the robot. No clock and no threads: one fixed step at a time."""

from __future__ import annotations

import math

from navmcp_edge.core.geometry import Point, Pose, wrap
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.sim.contact import Ground
from navmcp_edge.sim.scene import Person, Scene

# All assumed.
RADIUS_M = 0.25
"""For contact a person is a disc, which takes in most of a stride."""
REACTION_S = 0.2
PATIENCE_S = 3.0
"""Kept waiting this long, a person turns back."""
TURN_RADPS = 5.0
_BUILD = RobotProfile(length_m=0.42, width_m=0.42, height_m=1.8)
_LOOK_AHEAD_M = (0.25, 0.6, 1.0, 1.4)
_SWERVES_RAD = (0.0, *(side * angle for angle in (0.3, 0.6, 1.0, 1.5) for side in (-1, 1)))
_STEPS_BACK_RAD = (-2.2, 2.2, math.pi)
"""Tried only once the robot has come nearer than they like."""
_THERE_M = 0.3
_AWAY_AT_FIRST_M = 1.5
_APART_M = 0.05


class Pedestrian:
    def __init__(self, person: Person, walls: Ground, robot: Pose) -> None:
        self.person, self._walls = person, walls
        route = person.route
        # Start at the first point of the route that is well clear of the robot.
        first = max(range(len(route)), key=lambda index: min(robot.distance_to(route[index]), _AWAY_AT_FIRST_M))
        self._next, self._onward = (first + 1) % len(route), 1
        self.pose = Pose(*route[first], Pose(*route[first]).heading_to(route[self._next]))
        self.walked_m = 0.0
        self.heading_rad: float | None = None
        """The way that they are going, if they are."""
        self.touching = False
        self._decides_in_s = self._waited_s = 0.0

    def next_spot(self, step_s: float, robot: Pose, profile: RobotProfile) -> Point | None:
        self._decides_in_s -= step_s
        if self._decides_in_s <= 0:
            self._decides_in_s = REACTION_S
            self._decide(robot, profile)
        return None if self.heading_rad is None else self._ahead(self.heading_rad, self.person.speed_mps * step_s)

    def step_to(self, spot: Point, step_s: float) -> None:
        turn_rad, most_rad = wrap(self.pose.heading_to(spot) - self.pose.yaw), TURN_RADPS * step_s
        self.walked_m += self.pose.distance_to(spot)
        self.pose = Pose(*spot, self.pose.yaw + min(max(turn_rad, -most_rad), most_rad))

    def turn_back(self, after_s: float = 0.0) -> None:
        self._onward, self.heading_rad, self._waited_s, self._decides_in_s = -self._onward, None, 0.0, after_s
        self._next = (self._next + self._onward) % len(self.person.route)

    def _decide(self, robot: Pose, profile: RobotProfile) -> None:
        route, berth_m = self.person.route, self.person.berth_m
        if self.pose.distance_to(route[self._next]) < _THERE_M:
            self._next = (self._next + self._onward) % len(route)
        goal = route[self._next]
        reaches_m = [m for m in _LOOK_AHEAD_M if m <= max(self.pose.distance_to(goal), _LOOK_AHEAD_M[0])]
        least_m = min(berth_m, gap_m(robot, profile, self.pose.xy)) if berth_m else -math.inf

        def is_clear(heading_rad: float) -> bool:
            spots = [self._ahead(heading_rad, reach_m) for reach_m in reaches_m]
            return all(gap_m(robot, profile, spot) >= least_m for spot in spots) and all(
                self._walls.place(Pose(*spot), 0.01).collision is None for spot in spots[:2]
            )

        straight_rad = self.pose.heading_to(goal)
        swerves_rad = _SWERVES_RAD + (_STEPS_BACK_RAD if least_m < berth_m else ())
        self.heading_rad = next(filter(is_clear, (straight_rad + swerve for swerve in swerves_rad)), None)
        getting_on = self.heading_rad is not None and abs(self.heading_rad - straight_rad) < 0.7
        self._waited_s = max(self._waited_s + (-REACTION_S if getting_on else REACTION_S), 0.0)
        if self._waited_s > PATIENCE_S:
            self.turn_back()

    def _ahead(self, heading_rad: float, reach_m: float) -> Point:
        return self.pose.x + reach_m * math.cos(heading_rad), self.pose.y + reach_m * math.sin(heading_rad)


class Crowd:
    """Everyone in a scene. They keep clear of its furniture, but pass through each other."""

    def __init__(self, scene: Scene, profile: RobotProfile, robot: Pose) -> None:
        self._profile = profile
        walls = Ground(scene, _BUILD)
        self.people = [Pedestrian(person, walls, robot) for person in scene.people]

    def blocker(self, before: Pose, after: Pose) -> Point | None:
        """Where the person is whom this step of the robot's presses into, if it does."""
        return next((each.pose.xy for each in self.people if self._closing(before, after, each.pose.xy, 0.0)), None)

    def step(self, step_s: float, before: Pose, after: Pose) -> list[tuple[Point, bool]]:
        """Move everyone. For each new contact, returns its place and whether the robot was stepping towards them."""
        contacts = []
        for each in self.people:
            if (spot := each.next_spot(step_s, after, self._profile)) is None:
                continue
            apart_m = gap_m(after, self._profile, spot)
            if apart_m > 0 or apart_m > gap_m(after, self._profile, each.pose.xy):
                each.step_to(spot, step_s)
                each.touching &= apart_m < _APART_M
                continue
            if not each.touching:
                contacts.append((spot, self._closing(before, after, spot, _APART_M)))
            each.touching = True
            each.turn_back(after_s=1.0)
        return contacts

    def _closing(self, before: Pose, after: Pose, spot: Point, within_m: float) -> bool:
        apart_m = gap_m(after, self._profile, spot)
        return apart_m <= within_m and apart_m < gap_m(before, self._profile, spot) - 1e-6


def gap_m(robot: Pose, profile: RobotProfile, spot: Point) -> float:
    """Between the robot's footprint and someone standing at `spot`."""
    local = robot.relative(Pose(*spot))
    beyond = max(abs(local.x) - profile.length_m / 2, 0), max(abs(local.y) - profile.width_m / 2, 0)
    return math.hypot(*beyond) - RADIUS_M
