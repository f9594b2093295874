"""Planar poses and velocities. Metres and radians; x forward, y left, z up, yaw anticlockwise."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Point = tuple[float, float]
Angles = TypeVar("Angles", float, Floats)

APART_M, APART_RAD = 0.5, math.radians(20)
"""Two views confirm each other from this far apart, in position or in bearing."""


def path_length_m(path: Floats) -> float:
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def wrap(angle_rad: Angles) -> Angles:
    """The same angle in [-pi, pi)."""
    return (angle_rad + math.pi) % math.tau - math.pi


def turn_sizes(angles_rad: Floats) -> Floats:
    """How far each turns by the shorter way, from 0 to pi."""
    return np.asarray(np.abs((angles_rad + math.pi) % math.tau - math.pi))


@dataclass(frozen=True, slots=True)
class Pose:
    """Where the centre of the body is, and which way it faces."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    @property
    def xy(self) -> Point:
        return self.x, self.y

    def compose(self, local: Pose) -> Pose:
        """`local`, given relative to this pose, in this pose's own parent frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(
            self.x + cos * local.x - sin * local.y, self.y + sin * local.x + cos * local.y, wrap(self.yaw + local.yaw)
        )

    def relative(self, other: Pose) -> Pose:
        """`other` as seen from this pose: the inverse of `compose`."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        dx, dy = other.x - self.x, other.y - self.y
        return Pose(cos * dx + sin * dy, cos * dy - sin * dx, wrap(other.yaw - self.yaw))

    def place(self, point: Point) -> Point:
        """A point given relative to this pose, in its parent frame."""
        return self.compose(Pose(*point)).xy

    def to_parent(self, points: Floats) -> Floats:
        """Points given relative to this pose, in its parent frame. Columns after x and y are kept."""
        moved = np.array(points, float)
        moved[..., :2] = moved[..., :2] @ self.matrix()[:2, :2].T + self.xy
        return moved

    def to_local(self, points: Floats) -> Floats:
        return self.inverse().to_parent(points)

    def inverse(self) -> Pose:
        return self.relative(Pose())

    def distance_to(self, point: Point) -> float:
        return math.dist(self.xy, point)

    def heading_to(self, point: Point) -> float:
        """The yaw at which a robot standing here would face `point`."""
        return math.atan2(point[1] - self.y, point[0] - self.x)

    def matrix(self) -> Floats:
        """The 4 x 4 transform from the body's frame, on the floor under its centre, to the parent frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin, 0, self.x], [sin, cos, 0, self.y], [0, 0, 1, 0], [0, 0, 0, 1.0]])


@dataclass(frozen=True, slots=True)
class Twist:
    """A velocity in the body's frame, in m/s and rad/s."""

    vx: float = 0.0
    vy: float = 0.0
    wz: float = 0.0

    @property
    def speed(self) -> float:
        return math.hypot(self.vx, self.vy)

    def scaled(self, factor: float) -> Twist:
        return Twist(self.vx * factor, self.vy * factor, self.wz * factor)


STILL = Twist()


def distinct_views(one: Pose, at_one: Point, other: Pose, at_other: Point) -> bool:
    """Whether two views of a thing can confirm each other, each being a viewpoint and where it placed the thing."""
    turned = math.cos(one.heading_to(at_one) - other.heading_to(at_other)) <= math.cos(APART_RAD)
    return turned or one.distance_to(other.xy) >= APART_M
