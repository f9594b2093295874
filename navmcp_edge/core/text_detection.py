"""One line of text in one picture, as the ledger stores it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from navmcp_edge.core.geometry import Pose, wrap
from navmcp_edge.core.records import Position, moved_position
from navmcp_edge.core.sensing import Box

LEGIBLE = 0.6
"""A reading in which some character is less likely than this confirms nothing."""
MOST_SLANT_RAD = math.radians(58)
"""From square-on. Beyond this the reader may be sure of a line and yet drop a letter, so it confirms nothing."""


@dataclass(frozen=True, slots=True)
class TextDetection:
    """One line of text in one picture, placed on the map by depth."""

    text: str
    score: float
    """The reader's confidence in its least certain character."""
    box: Box
    position: Position
    facing_rad: float
    """The way that the surface under it faces."""
    width_m: float
    height_m: float
    viewpoint: Pose
    obscured: bool = False
    """Whether something nearer, such as a door's jamb or a person, is right at one of its ends."""
    epoch: str = ""
    walked_m: float = 0.0
    keyframe: str = ""
    """Empty if it is remembered from an earlier mission, which makes it a place to look and never evidence."""
    places: tuple[str, ...] = ()
    """The names of the room that it is in."""
    door_of: tuple[str, ...] = ()
    """The names of the room whose door it is beside."""
    from_start_m: float | None = None
    """The walk to it from where the mission began."""

    def moved(self, by: Pose, epoch: str) -> TextDetection:
        position, facing_rad = moved_position(self.position, by), wrap(self.facing_rad + by.yaw)
        return replace(
            self, position=position, facing_rad=facing_rad, viewpoint=by.compose(self.viewpoint), epoch=epoch
        )

    @property
    def range_m(self) -> float:
        return self.viewpoint.distance_to(self.position[:2])

    @property
    def cut_off(self) -> bool:
        """Whether the line may go on beyond the edge of the picture, or behind something."""
        return self.obscured or min(self.box[:2]) < 0.004 or max(self.box[2:]) > 0.996

    @property
    def askew(self) -> bool:
        return -math.cos(self.viewpoint.heading_to(self.position[:2]) - self.facing_rad) < math.cos(MOST_SLANT_RAD)

    @property
    def legible(self) -> bool:
        return self.score >= LEGIBLE and not self.cut_off
