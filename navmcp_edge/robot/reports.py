"""What a Go2 says about itself, in plain values. Samples that say nothing usable become None."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from typing import Any, Literal

from navmcp_edge.core.geometry import Pose, Twist, wrap

Posture = Literal["ready", "posing", "standing", "lying", "sitting", "busy"]
"""Only `ready` obeys a velocity. `standing` is locked, or in a gait too wild for the guard."""

_BY_STATE: dict[int, Posture] = {
    **dict.fromkeys((100, 1013, 1015, 1017, 2007, 2010), "ready"),
    **dict.fromkeys((1002, 1016, 2008, 2009), "standing"),
    **dict.fromkeys((1001, 1004, 2006), "lying"),
    1007: "sitting",
    1091: "posing",
}
"""From firmware 1.1.6 on, the field `error_code` holds one of these, from 100 up."""
_BY_MODE: dict[int, Posture] = {
    **dict.fromkeys((0, 1, 3), "ready"),
    2: "posing",
    6: "standing",
    **dict.fromkeys((5, 7), "lying"),
    10: "sitting",
}
"""Earlier firmware uses the field `mode`."""
_FIRST_STATE = 100
_STANDING_M = 0.2
"""Between the body's height lying, under 0.1 m, and standing, 0.32 m."""
_LEG_MOTORS = 12
_REMOTE_BYTES = struct.Struct("<2xH3f4xf")
"""Keys, then the sticks lx, rx, ry and ly."""


@dataclass(frozen=True, slots=True)
class Motion:
    stamp_s: float
    """By the robot's own clock, so good only for telling that it has restarted."""
    pose: Pose
    velocity: Twist
    """As reported. Unitree does not say in which frame."""
    roll_rad: float
    pitch_rad: float
    posture: Posture
    foot_load: float
    """The four feet together, in the sensors' own units."""


@dataclass(frozen=True, slots=True)
class Handset:
    keys: int = 0
    sticks: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Vitals:
    battery_percent: float
    hottest_motor_c: float
    handset: Handset
    foot_load: float = 0.0
    """As in `Motion`, where MCF firmware gives zero."""


def read_motion(sample: Any) -> Motion | None:
    """From a `SportModeState_`."""
    imu = sample.imu_state
    numbers = (*sample.position[:2], *sample.velocity[:2], sample.yaw_speed, *imu.rpy)
    if not any(imu.quaternion) or not math.isfinite(sum(numbers)):
        return None
    x, y, vx, vy, wz, roll, pitch, yaw = numbers
    stamp_s = sample.stamp.sec + sample.stamp.nanosec * 1e-9
    pose, velocity = Pose(x, y, wrap(yaw)), Twist(vx, vy, wz)
    return Motion(stamp_s, pose, velocity, wrap(roll), pitch, _posture(sample), sum(sample.foot_force))


def _posture(sample: Any) -> Posture:
    """The state 100 has been seen lying down, so standing must also show in the body's height."""
    if sample.error_code >= _FIRST_STATE:
        posture = _BY_STATE.get(sample.error_code, "busy")
    else:
        posture = _BY_MODE.get(sample.mode, "busy")
    return "lying" if posture in ("ready", "standing") and sample.body_height < _STANDING_M else posture


def read_vitals(sample: Any) -> Vitals | None:
    """From a `LowState_`."""
    if not (sample.power_v or sample.bms_state.soc):
        return None
    keys, *sticks = _REMOTE_BYTES.unpack_from(bytes(sample.wireless_remote))
    hottest_c = max(motor.temperature for motor in sample.motor_state[:_LEG_MOTORS])
    return Vitals(float(sample.bms_state.soc), float(hottest_c), Handset(keys, tuple(sticks)), sum(sample.foot_force))


def read_handset(sample: Any) -> Handset:
    """From a `WirelessController_`."""
    return Handset(sample.keys, (sample.lx, sample.rx, sample.ry, sample.ly))
