"""What the robot senses. Nothing else crosses the robot port."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from navmcp_edge.core.events import Event
from navmcp_edge.core.geometry import Floats, Pose, Twist

SWEEP_PERIOD_S = 1 / 15
WATCHDOG_S = 0.2

Image = NDArray[np.uint8]
"""Height x width x 3, RGB."""

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of a picture's width and height."""


@dataclass(frozen=True, slots=True)
class Intrinsics:
    """A pinhole camera in the optical convention: x right, y down, z forward, pixel centres at whole numbers."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_fov(cls, size: tuple[int, int], fov_deg: tuple[float, float]) -> Intrinsics:
        fx, fy = (pixels / 2 / math.tan(math.radians(fov) / 2) for pixels, fov in zip(size, fov_deg, strict=True))
        return cls(*size, fx, fy, (size[0] - 1) / 2, (size[1] - 1) / 2)

    @property
    def horizontal_fov_rad(self) -> float:
        return 2 * math.atan(self.width / 2 / self.fx)


@dataclass(frozen=True, slots=True)
class RobotState:
    """The body's own report, stamped with the loop's clock on arrival."""

    t: float
    pose: Pose
    velocity: Twist
    epoch: str
    """Names the odometry frame. Poses from different epochs cannot be compared."""
    roll_rad: float = 0.0
    pitch_rad: float = 0.0
    battery_percent: float | None = None
    events: frozenset[Event] = frozenset()
    """Those that hold now."""
    watched: bool = False
    """A watchdog will stop the body within `WATCHDOG_S` of our last command."""
    posing: bool = False
    """The body is in the mode in which it tilts, and ignores velocities."""


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """One unaligned depth image, with the odometry at the moment it was taken."""

    t: float
    pose: Pose
    range_m: Floats
    """Distance along the optical axis. Zero means unknown, which is never the same as clear."""
    intrinsics: Intrinsics
    to_body: Floats
    """4 x 4, from the optical frame to the level frame on the floor under the body. Includes roll and pitch."""

    def in_body_frame(self, row_stride: int = 1, column_stride: int = 1) -> Floats:
        """3 x rows x columns; NaN where the depth is unknown, so that every comparison leaves it out."""
        lens, to_body = self.intrinsics, self.to_body.astype(np.float32)[:3, :, None, None]
        range_m = self.range_m[::row_stride, ::column_stride].astype(np.float32)
        range_m[(range_m <= 0) | (range_m == np.inf)] = np.nan
        right = (np.arange(0, lens.width, column_stride, dtype=np.float32) - lens.cx) / lens.fx
        down = (np.arange(0, lens.height, row_stride, dtype=np.float32)[:, None] - lens.cy) / lens.fy
        points: Floats = (to_body[:, 0] * right + (to_body[:, 1] * down + to_body[:, 2])) * range_m + to_body[:, 3]
        return points

    def points(self, stride: int = 1) -> Floats:
        """Rows x columns x 3 positions in the odometry frame; NaN where the depth is unknown."""
        lens = self.intrinsics
        z = self.range_m[::stride, ::stride].astype(np.float32)
        z[z <= 0] = np.nan
        x = (np.arange(0, lens.width, stride, dtype=np.float32) - lens.cx) / lens.fx
        y = (np.arange(0, lens.height, stride, dtype=np.float32) - lens.cy) / lens.fy
        to_odometry = (self.pose.matrix() @ self.to_body).astype(np.float32)
        optical = np.stack([x[None, :] * z, y[:, None] * z, z], axis=-1)
        points: Floats = optical @ to_odometry[:3, :3].T + to_odometry[:3, 3]
        return points


@dataclass(frozen=True, eq=False)
class View:
    """A colour picture and the depth frame taken with it. The two have their own lenses and positions."""

    rgb: Image
    intrinsics: Intrinsics
    to_body: Floats
    depth: DepthFrame

    @property
    def t(self) -> float:
        return self.depth.t

    @property
    def pose(self) -> Pose:
        return self.depth.pose

    def moved(self, by: Pose) -> View:
        return replace(self, depth=replace(self.depth, pose=by.compose(self.pose)))


@dataclass(frozen=True, eq=False)
class Sweep:
    """One turn of a lidar, with the odometry at its end."""

    t: float
    pose: Pose
    points: Floats
    """N x 3, in the level frame on the floor under the body. The robot's own legs are among them."""
