"""What passes between an executor and the control loop."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from navmcp_edge.core.clearance import Clearance
from navmcp_edge.core.geometry import Pose, Twist

OBSTACLE = "obstacle"
UNSEEN_FLOOR = "unseen_floor"
KEEP_OUT = "keep_out"
IN_THE_WAY = (OBSTACLE, UNSEEN_FLOOR, KEEP_OUT)
"""The reasons for being held that moving differently can mend. The others are faults, and can only be waited out."""


@dataclass(frozen=True, slots=True)
class Waypoints:
    """Poses to pass through. The robot ends on the last one, facing as it does."""

    t: float
    """When the observation behind them was made. Old waypoints stop the robot."""
    poses: tuple[Pose, ...]
    shuffle: bool = False
    """Go straight to the last pose, sideways or backwards if need be, instead of walking forward along them all."""
    gaze: float | None = None
    """A heading to hold while walking along them, in place of the way they lead."""
    velocity: Twist | None = None
    """To measure the body: ask for exactly this in place of following them. The guard passes all of it or none."""

    def moved(self, by: Pose) -> Waypoints:
        gaze = None if self.gaze is None else self.gaze + by.yaw
        return replace(self, poses=tuple(map(by.compose, self.poses)), gaze=gaze)


@dataclass(frozen=True, slots=True)
class Situation:
    """How the body is doing, as an executor is told at each step."""

    t: float
    pose: Pose
    velocity: Twist
    held: str | None = None
    """Why the control loop is keeping the robot from following its waypoints, if it is."""
    nearby: Clearance | None = field(default=None, compare=False, repr=False)
    """What the guard knows, once it knows anything."""
    people_about: bool = False
    """Someone has lately been seen walking, so what is in the way may soon not be."""
    can_tilt: bool = True
    """False once the body has ignored a command to."""

    def moved(self, by: Pose) -> Situation:
        return replace(self, pose=by.compose(self.pose), nearby=self.nearby and self.nearby.seen_from(by))
