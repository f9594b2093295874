"""The `[hardware]` settings."""

from __future__ import annotations

from ipaddress import IPv4Network
from typing import Literal

from pydantic import Field, PositiveInt, model_validator

from navmcp_edge.core.profile import Section


class Go2Settings(Section):
    subnet: IPv4Network = IPv4Network("192.168.123.0/24")
    """DDS uses the one interface that has an address in this."""
    connect_s: float = Field(30.0, ge=0, le=600)
    """How long to wait for that interface, which comes up late at boot."""
    state_lost_s: float = Field(3.0, ge=0.5, le=30)
    battery_low_percent: float = Field(20.0, ge=0, le=90)
    battery_critical_percent: float = Field(8.0, ge=0, le=90)
    motor_limit_c: float = Field(80.0, ge=40, le=100)
    rest_after_s: float = Field(120.0, ge=0)
    """With nothing to do for this long, it lies down. Zero is never."""

    @model_validator(mode="after")
    def _low_comes_first(self) -> Go2Settings:
        if self.battery_critical_percent > self.battery_low_percent:
            raise ValueError("battery_critical_percent must not be above battery_low_percent")
        return self


class RealSenseSettings(Section):
    serial: str | None = None
    """Which camera, when there are several."""
    depth_size: tuple[PositiveInt, PositiveInt] = (848, 480)
    """As the camera streams it. Frames are reduced to about `robot.camera.depth_size`."""
    fps: int = Field(15, ge=15, le=60)


class HardwareSettings(Section):
    robot: Literal["go2"] | None = None
    """None is no robot: `ask` then uses the simulator."""
    go2: Go2Settings = Go2Settings()
    realsense: RealSenseSettings = RealSenseSettings()
