"""A simulated D435i: the ideal pictures of a moment, with the camera's errors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import DepthFrame, Intrinsics, View
from navmcp_edge.sim.body import STEP_S, Sway
from navmcp_edge.sim.colour_sensor import EXPOSURE_S, blurred, with_grain
from navmcp_edge.sim.figures import Stance
from navmcp_edge.sim.render import Renderer
from navmcp_edge.sim.stereo import CameraFaults, measured, with_faults, with_flying_pixels

COLOUR_OFFSET_M = 0.015
"""A D435i's colour camera is this far to the left of the origin of its depth."""

_COLOUR_TO_DEPTH = np.array([[1, 0, 0, -COLOUR_OFFSET_M], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1.0]])


class Moment(NamedTuple):
    """The truth after one step of the body, and what the body believed."""

    step: int
    pose: Pose
    sway: Sway
    odometry: Pose
    sensed_sway: Sway
    people: list[Stance]


class Exposure(NamedTuple):
    t: float
    moment: Moment
    step_before: Moment
    renderer: Renderer


@dataclass(frozen=True)
class SimulatedCamera:
    _expose: Callable[[], Exposure]
    _profile: RobotProfile
    _believed: RobotProfile
    _faults: CameraFaults
    _seed: int

    def depth(self) -> DepthFrame | None:
        return self._depth(self._expose())

    def view(self, *, still: bool = False) -> View | None:
        exposure, camera = self._expose(), self._profile.camera
        lens = Intrinsics.from_fov(camera.still_size if still else camera.colour_size, camera.colour_fov_deg)
        to_scene, before = (self._to_scene(each) @ _COLOUR_TO_DEPTH for each in (exposure.moment, exposure.step_before))
        depth, rgb = self._depth(exposure), exposure.renderer.colour(to_scene, lens, exposure.moment.people)
        if depth is None or rgb is None:
            return None
        rgb = blurred(rgb, _flow_px(before, to_scene, lens, depth.range_m) * EXPOSURE_S / STEP_S)
        return View(with_grain(rgb, self._chance(exposure)), lens, depth.to_body @ _COLOUR_TO_DEPTH, depth)

    def _chance(self, exposure: Exposure) -> np.random.Generator:
        """The frame's own random generator, so that taking an extra frame does not change the noise of the others."""
        return np.random.default_rng((self._seed, exposure.moment.step))

    def _depth(self, exposure: Exposure) -> DepthFrame | None:
        moment, camera, chance = exposure.moment, self._profile.camera, self._chance(exposure)
        to_scene, lens = self._to_scene(moment), Intrinsics.from_fov(camera.depth_size, camera.depth_fov_deg)
        if (true_m := exposure.renderer.depth(to_scene, lens, moment.people)) is None:
            return None
        range_m = with_faults(with_flying_pixels(true_m, chance), lens, to_scene, self._faults, chance)
        to_body = self._believed.camera_to_body(moment.sensed_sway.roll_rad, moment.sensed_sway.pitch_rad)
        range_m = measured(range_m, lens, camera.min_range_m, chance)
        return DepthFrame(exposure.t, moment.odometry, range_m, lens, to_body)

    def _to_scene(self, moment: Moment) -> Floats:
        """The true transform from the depth camera's optical frame."""
        to_scene = moment.pose.matrix() @ self._profile.camera_to_body(moment.sway.roll_rad, moment.sway.pitch_rad)
        to_scene[2, 3] += moment.sway.lift_m
        if error_rad := np.radians(self._faults.mount_error_deg):
            cos, sin = np.cos(error_rad), np.sin(error_rad)
            to_scene[:3, 1:3] = to_scene[:3, 1:3] @ [[cos, sin], [-sin, cos]]
        return to_scene


def _flow_px(before: Floats, after: Floats, lens: Intrinsics, range_m: Floats) -> Floats:
    """How far right and down the middle of the picture moves between two poses of the camera."""
    known_m = range_m[::8, ::8][range_m[::8, ::8] > 0]
    x, y, z, _ = np.linalg.solve(after, before[:, 3] + before[:, 2] * (np.median(known_m) if len(known_m) else 10.0))
    return np.array([lens.fx * x / z, lens.fy * y / z])
