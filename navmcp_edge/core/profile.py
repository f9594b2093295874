"""A robot's size, limits and camera. The defaults are a Unitree Go2 with a RealSense D435i at its nose."""

from __future__ import annotations

import math
import re
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt
from pydantic_core import PydanticCustomError

from navmcp_edge.core.geometry import Floats, Mask, Twist

_OPTICAL_TO_FORWARD = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])


class Section(BaseModel):
    """A group of settings. An unknown name is an error, since a misspelt limit would otherwise not apply."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def matching(pattern: str, wanted: str) -> AfterValidator:
    """Refuses in words, where pydantic would show the pattern."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise PydanticCustomError("text", "give {wanted}", {"wanted": wanted})
        return text

    return AfterValidator(check)


class CameraProfile(Section):
    forward_m: float = 0.34
    left_m: float = 0.0
    height_m: PositiveFloat = 0.42
    tilt_down_deg: float = Field(0.0, ge=-45, le=60)
    depth_fov_deg: tuple[PositiveFloat, PositiveFloat] = (87.0, 58.0)
    depth_size: tuple[PositiveInt, PositiveInt] = (212, 120)
    min_range_m: PositiveFloat = 0.17
    colour_fov_deg: tuple[PositiveFloat, PositiveFloat] = (69.0, 42.0)
    colour_size: tuple[PositiveInt, PositiveInt] = (640, 360)
    still_size: tuple[PositiveInt, PositiveInt] = (1920, 1080)
    delay_s: float = Field(0.07, ge=0, le=0.2)
    """From a frame's exposure to its arrival: about one frame, at 15 a second."""


class LidarProfile(Section):
    """The defaults are those of the Go2's own, whose dome points down and a little forward."""

    enabled: bool = True
    forward_m: float = 0.289
    up_m: float = -0.047
    """Both are from the body's centre."""
    pitch_deg: float = Field(164.9, ge=-180, le=180)
    range_m: float = Field(5.0, ge=1, le=10)
    """Points further off are not used."""
    legs_m: tuple[PositiveFloat, PositiveFloat] = (0.45, 0.32)
    """Points within this of the body's centre, along it and across it, are taken for the robot itself."""

    def among_legs(self, x: Floats, y: Floats) -> Mask:
        """Of points in the body's frame."""
        return np.asarray((np.abs(x) < self.legs_m[0]) & (np.abs(y) < self.legs_m[1]))


class RobotProfile(Section):
    name: Annotated[str, matching(r"[\w.+-][\w .+-]{0,63}", "1 to 64 letters, digits, spaces and . + - _")] = "go2"
    """Results carry it, since figures from different bodies and cameras do not compare."""
    calibrated: bool = False
    """`navmcp calibrate` sets it."""
    length_m: PositiveFloat = 0.70
    width_m: PositiveFloat = 0.31
    height_m: PositiveFloat = 0.45
    """With the camera on top: the robot passes under anything higher."""
    body_height_m: PositiveFloat = 0.32
    """Of the point that the body rolls and pitches about."""
    step_height_m: PositiveFloat = 0.06
    """Anything that rises or falls by more than this is an obstacle."""
    command_hold_s: PositiveFloat = 1.0
    command_delay_s: float = Field(0.1, ge=0)
    max_speed_mps: float = Field(0.6, gt=0, le=1.0)
    max_reverse_mps: float = Field(0.3, gt=0, le=0.5)
    max_sideways_mps: float = Field(0.3, ge=0, le=0.5)
    max_turn_radps: float = Field(0.9, gt=0, le=2.0)
    least_speed_mps: float = Field(0.25, ge=0, le=0.5)
    least_turn_radps: float = Field(0.5, ge=0, le=1.2)
    """No command is between zero and these two, since the body might ignore it."""
    shortest_pulse_s: float = Field(0.3, ge=0, le=1.0)
    """From rest, a briefer command may do nothing."""
    speed_gain: float = Field(0.6, ge=0.2, le=2.0)
    turn_gain: float = Field(0.6, ge=0.2, le=2.0)
    """The body delivers between these two shares of a command and the whole of it."""
    distance_scale: float | None = Field(None, ge=0.5, le=2.0)
    heading_scale: float | None = Field(None, ge=0.9, le=1.1)
    """True metres, and true radians, for each that odometry counts. If not set, each is learnt from depth."""
    acceleration_mps2: PositiveFloat = 1.5
    turn_acceleration_radps2: PositiveFloat = 3.0
    max_tilt_deg: float = Field(25.0, ge=0, le=30)
    """How far the standing body may pitch to look up or down. A Go2 accepts 43 degrees, with nothing on its back."""
    tilt_sign: Literal[1, -1] = 1
    """1 if a positive pitch command lowers the nose."""
    camera: CameraProfile = CameraProfile()
    lidar: LidarProfile = LidarProfile()

    @property
    def max_tilt_rad(self) -> float:
        return math.radians(self.max_tilt_deg)

    def share_of_limit(self, velocity: Twist) -> float:
        """The largest share of any top speed that it takes. Over 1 is too fast."""
        return max(
            velocity.speed / self.max_speed_mps,
            -velocity.vx / self.max_reverse_mps,
            abs(velocity.vy) / (self.max_sideways_mps or 1e-12),
            abs(velocity.wz) / self.max_turn_radps,
        )

    def camera_to_body(self, roll_rad: float = 0.0, pitch_rad: float = 0.0) -> Floats:
        """From the depth camera's optical frame to the level frame on the floor. Positive pitch is nose down."""
        camera = self.camera
        mount = _pitched(math.radians(camera.tilt_down_deg))
        mount[:3, 3] = camera.forward_m, camera.left_m, camera.height_m - self.body_height_m
        transform: Floats = self._body_to_level(roll_rad, pitch_rad) @ mount @ _OPTICAL_TO_FORWARD
        return transform

    def lidar_to_body(self, roll_rad: float = 0.0, pitch_rad: float = 0.0) -> Floats:
        """The same from the lidar's own frame."""
        mount = _pitched(math.radians(self.lidar.pitch_deg))
        mount[:3, 3] = self.lidar.forward_m, 0, self.lidar.up_m
        transform: Floats = self._body_to_level(roll_rad, pitch_rad) @ mount
        return transform

    def _body_to_level(self, roll_rad: float, pitch_rad: float) -> Floats:
        cos, sin = math.cos(roll_rad), math.sin(roll_rad)
        body: Floats = _pitched(pitch_rad) @ np.array(
            [[1, 0, 0, 0], [0, cos, -sin, 0], [0, sin, cos, 0], [0, 0, 0, 1.0]]
        )
        body[2, 3] = self.body_height_m
        return body


def _pitched(angle_rad: float) -> Floats:
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return np.array([[cos, 0, sin, 0], [0, 1, 0, 0], [-sin, 0, cos, 0], [0, 0, 0, 1.0]])
