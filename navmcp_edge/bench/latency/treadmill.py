"""A robot made of arrays. It circles through four furnished rooms whatever it is told, and can touch no hardware.

Its frames are made beforehand, so that the camera costs about as little as a real one.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import cv2
import numpy as np

from navmcp_edge.core.geometry import Floats, Pose, Twist, wrap
from navmcp_edge.core.motion import Waypoints
from navmcp_edge.core.ports import Robot
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.scan import NOISE_PER_M2
from navmcp_edge.core.sensing import DepthFrame, Image, Intrinsics, RobotState, Sweep, View

EPOCH = "treadmill"
_RADIUS_M, _SPEED_MPS = 2.5, 0.4
_STATIONS = 64
"""Depth frames in a lap."""
_SWEEP_POINTS, _SWEEP_NOISE_M = 1350, 0.02
_HALF_M, _CEILING_M = 5.0, 2.5
_QUARTER = (
    ((0.0, -0.05, 0.0), (1.8, 0.05, 2.5)),
    ((3.2, -0.05, 0.0), (5.0, 0.05, 2.5)),
    ((2.8, 4.1, 0.0), (4.8, 5.0, 0.8)),
    ((4.4, 1.2, 0.0), (5.0, 2.6, 1.8)),
    ((0.3, 0.3, 0.0), (0.9, 0.9, 0.5)),
)
"""Opposite corners of a wall's two parts, either side of a doorway, and of three pieces of furniture."""


class Treadmill:
    """Both the body and the camera."""

    def __init__(self, profile: RobotProfile, clock: Callable[[], float]) -> None:
        self._clock, self._began_t = clock, clock()
        camera, chance = profile.camera, np.random.default_rng(0)
        self._to_body = profile.camera_to_body()
        self._depth_lens = Intrinsics.from_fov(camera.depth_size, camera.depth_fov_deg)
        self._colour_lens = Intrinsics.from_fov(camera.colour_size, camera.colour_fov_deg)
        self._picture = picture(camera.colour_size)
        # The rooms are alike, so a quarter of a lap has every frame.
        ranges = (_ranges_m(_station(i).matrix() @ self._to_body, self._depth_lens) for i in range(_STATIONS // 4))
        self._frames = [(m + NOISE_PER_M2 * m**2 * chance.standard_normal(m.shape)).astype(np.float32) for m in ranges]
        self._sweeps = [_sweep_points(_station(i), profile, chance) for i in range(_STATIONS // 4)]
        self.robot = Robot(EPOCH, profile, self, self, lidar=self.sweep if profile.lidar.enabled else None)

    def state(self) -> RobotState:
        now = self._clock()
        return RobotState(now, _on_circle(self._angle_rad(now)), Twist(_SPEED_MPS, 0, _SPEED_MPS / _RADIUS_M), EPOCH)

    def move(self, velocity: Twist) -> None:
        """It keeps to its circle, so that every run does the same work."""

    def stop(self) -> None:
        """As `move`."""

    def depth(self) -> DepthFrame:
        now = self._clock()
        return self._frame(self._nearest_station(now), now)

    def sweep(self) -> Sweep:
        station = self._nearest_station(now := self._clock())
        return Sweep(now, _station(station), self._sweeps[station % len(self._sweeps)])

    def view(self, *, still: bool = False) -> View:
        return View(self._picture, self._colour_lens, self._to_body, self.depth())

    def lap(self) -> list[DepthFrame]:
        return [self._frame(station, self._began_t) for station in range(_STATIONS)]

    def way_ahead(self) -> Waypoints:
        now = self._clock()
        return Waypoints(now, tuple(_on_circle(self._angle_rad(now) + 0.04 * step) for step in range(1, 21)))

    def _nearest_station(self, t: float) -> int:
        return round(self._angle_rad(t) / math.tau * _STATIONS)

    def _angle_rad(self, t: float) -> float:
        return (t - self._began_t) * _SPEED_MPS / _RADIUS_M

    def _frame(self, station: int, t: float) -> DepthFrame:
        range_m = self._frames[station % len(self._frames)]
        return DepthFrame(t, _station(station), range_m, self._depth_lens, self._to_body)


def picture(size: tuple[int, int]) -> Image:
    """A drawing about which there is no doubt: a green sofa and a red ball on a brown floor, by a white wall."""
    image = np.full((360, 640, 3), (240, 240, 236), np.uint8)
    image[260:] = (135, 90, 50)
    for left, top, right, bottom, rgb in (
        (110, 130, 410, 230, (40, 135, 60)),
        (120, 215, 258, 275, (60, 165, 80)),
        (262, 215, 400, 275, (60, 165, 80)),
        (80, 180, 122, 280, (30, 115, 50)),
        (398, 180, 440, 280, (30, 115, 50)),
        (95, 280, 110, 300, (50, 35, 25)),
        (410, 280, 425, 300, (50, 35, 25)),
    ):
        image[top:bottom, left:right] = rgb
    cv2.circle(image, (535, 285), 42, (215, 30, 30), cv2.FILLED, cv2.LINE_AA)
    cv2.circle(image, (520, 270), 8, (245, 150, 150), cv2.FILLED, cv2.LINE_AA)
    # Grain, as a camera has: without it a JPEG would be unfairly quick to write.
    grain = np.random.default_rng(0).normal(0, 3, (size[1], size[0], 3))
    grainy: Image = np.clip(cv2.resize(image, size) + grain, 0, 255).astype(np.uint8)
    return grainy


def with_signs(size: tuple[int, int]) -> Image:
    """The drawing, with three lines of text on its wall."""
    image = picture(size)
    for row, text in enumerate(("MEETING ROOM B01", "Screen code UCW649", "Open 9:00 - 17:00"), 1):
        cv2.putText(
            image, text, (size[0] // 3, row * size[1] // 12), cv2.FONT_HERSHEY_SIMPLEX, size[0] / 1000, (0, 0, 0), 4
        )
    return image


def _sweep_points(pose: Pose, profile: RobotProfile, chance: np.random.Generator) -> Floats:
    around, up = chance.uniform((-2.3, -1.0), (2.3, 0.5), (_SWEEP_POINTS, 2)).T
    rays = np.array([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)])
    origin = np.array([profile.lidar.forward_m, 0, profile.body_height_m + profile.lidar.up_m])
    to_world = pose.matrix()
    range_m = _cast((to_world @ [*origin, 1])[:3], (to_world[:3, :3] @ rays)[:, None])[0]
    return np.asarray(origin + (rays * (range_m + chance.normal(0, _SWEEP_NOISE_M, _SWEEP_POINTS))).T)


def _on_circle(angle_rad: float) -> Pose:
    return Pose(_RADIUS_M * math.cos(angle_rad), _RADIUS_M * math.sin(angle_rad), wrap(angle_rad + math.pi / 2))


def _station(index: int) -> Pose:
    return _on_circle(math.tau * index / _STATIONS)


def _ranges_m(to_world: Floats, lens: Intrinsics) -> Floats:
    across, down = np.meshgrid(np.arange(lens.width) - lens.cx, np.arange(lens.height) - lens.cy)
    rays = np.tensordot(to_world[:3, :3], [across / lens.fx, down / lens.fy, np.ones_like(across)], 1)
    return _cast(to_world[:3, 3], rays)


def _cast(origin: Floats, rays: Floats) -> Floats:
    """How far along each of 3 x rows x columns rays the first surface is."""
    per_m = 1 / np.where(rays == 0, 1e-9, rays)

    def crossing(corners: Floats) -> tuple[Floats, Floats]:
        """The depths at which each ray enters and leaves a box."""
        one, other = (corners - origin)[:, :, None, None] * per_m
        return np.minimum(one, other).max(axis=0), np.maximum(one, other).min(axis=0)

    _, range_m = crossing(np.array([(-_HALF_M, -_HALF_M, 0), (_HALF_M, _HALF_M, _CEILING_M)]))
    for quarter in range(4):
        for corners in np.array(_QUARTER) @ Pose(yaw=quarter * math.pi / 2).matrix()[:3, :3].T:
            enters, leaves = crossing(corners)
            range_m = np.where((enters > 0) & (enters < leaves), np.minimum(enters, range_m), range_m)
    return range_m
