"""The camera port over a stream of exposures: each placed where the body was, and each given out once."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.measure import blur_effect

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import DepthFrame, Image, Intrinsics, RobotState, View
from navmcp_edge.robot.shrinking import resized, shrink_depth

RECENT_S = 0.4
"""Six frames. An older one is not offered at all."""
VIEW_WAIT_S = 0.15
"""For the next frame and the body's report after it. Depth waits behind this, so it is short."""
TURNING_RADPS = 0.2
BLURRED = 0.72
"""Of scikit-image's measure, across the picture. Views of scanned rooms exceed it when smeared by 2% of it."""
_JUDGED_SIZE = (320, 180)


@dataclass(frozen=True, eq=False)
class Calibration:
    """As the device states it."""

    depth: Intrinsics
    colour: Intrinsics
    colour_to_depth: Floats
    step_m: float


@dataclass(frozen=True, eq=False)
class Exposure:
    t: float
    """By the loop's clock, on arrival."""
    steps: NDArray[np.uint16]
    rgb: Image | None
    """None if no new picture came with this depth."""
    calibration: Calibration
    age_s: float | None = None
    """From the middle of the exposure to its arrival, if the device tells."""


class PosedCamera:
    """A frame is offered once the body has reported after it, so its pose is interpolated and never guessed."""

    def __init__(
        self,
        exposures: Callable[[], Sequence[Exposure]],
        state_at: Callable[[float], RobotState | None],
        profile: RobotProfile,
        clock: Callable[[], float],
    ) -> None:
        self._exposures, self._state_at, self._profile, self._clock = exposures, state_at, profile, clock
        self._depth_t = self._view_t = -math.inf

    def depth(self) -> DepthFrame | None:
        if (found := self._newest(self._depth_t, in_colour=False)) is None:
            return None
        self._depth_t = found[0].t
        return self._frame(*found)

    def view(self, *, still: bool = False) -> View | None:
        deadline = time.monotonic() + VIEW_WAIT_S
        while (found := self._newest(self._view_t, in_colour=True)) is None:
            if time.monotonic() > deadline:
                return None
            time.sleep(0.01)
        exposure, depth = found[0], self._frame(*found)
        self._view_t = exposure.t
        rgb, lens = cast(Image, exposure.rgb), exposure.calibration.colour
        if _is_blurred(rgb, found[1]):
            return None
        if not still:
            size = self._profile.camera.colour_size
            rgb, lens = cast(Image, cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)), resized(lens, size)
        return View(rgb, lens, depth.to_body @ exposure.calibration.colour_to_depth, depth)

    def _newest(self, after_t: float, *, in_colour: bool) -> tuple[Exposure, RobotState] | None:
        after_t = max(after_t, self._clock() - RECENT_S)
        for exposure in reversed(self._exposures()):
            wanted = exposure.t > after_t and not (in_colour and exposure.rgb is None)
            if wanted and (state := self._state_at(self._taken_t(exposure))):
                return exposure, state
        return None

    def _frame(self, exposure: Exposure, state: RobotState) -> DepthFrame:
        device, profile = exposure.calibration, self._profile
        range_m, lens = shrink_depth(exposure.steps, device.step_m, device.depth, profile.camera.depth_size[0])
        to_body = profile.camera_to_body(state.roll_rad, state.pitch_rad)
        return DepthFrame(self._taken_t(exposure), state.pose, range_m, lens, to_body)

    def _taken_t(self, exposure: Exposure) -> float:
        """When the frame was exposed. Its time of arrival would put a fast turn's heading out by 3.5 degrees."""
        return exposure.t - (self._profile.camera.delay_s if exposure.age_s is None else exposure.age_s)


def _is_blurred(rgb: Image, state: RobotState) -> bool:
    """A bare wall seems blurred too, so only a picture taken in a turn is judged. Auto-exposure hides its time."""
    if abs(state.velocity.wz) < TURNING_RADPS:
        return False
    grey = cv2.cvtColor(cv2.resize(rgb, _JUDGED_SIZE, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY)
    return bool(blur_effect(grey, h_size=7, reduce_func=None)[1] > BLURRED)
