"""Listens at the robot port, so that what is recorded is what really crossed it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from navmcp_edge.core.geometry import Twist
from navmcp_edge.core.ports import Body, Camera, Robot
from navmcp_edge.core.recorded_events import EventSink, Sensed, Sent
from navmcp_edge.core.sensing import DepthFrame, RobotState, View


def tapped(robot: Robot, emit: EventSink) -> Robot:
    """The same robot. A command is noted only after it has left."""

    tilt = partial(_tilt, robot.tilt, emit) if robot.tilt else None
    return replace(robot, body=_Body(robot.body, emit), camera=_Camera(robot.camera, emit), tilt=tilt)


def _tilt(send: Callable[[float], None], emit: EventSink, pitch_rad: float) -> None:
    send(pitch_rad)
    emit(Sent("tilt", pitch_rad=pitch_rad))


@dataclass(frozen=True)
class _Body:
    _body: Body
    _emit: EventSink

    def state(self) -> RobotState | None:
        return self._body.state()

    def move(self, velocity: Twist) -> None:
        self._body.move(velocity)
        self._emit(Sent("move", velocity))

    def stop(self) -> None:
        self._body.stop()
        self._emit(Sent("stop"))


@dataclass(frozen=True)
class _Camera:
    _camera: Camera
    _emit: EventSink

    def depth(self) -> DepthFrame | None:
        if frame := self._camera.depth():
            self._emit(Sensed(frame))
        return frame

    def view(self, *, still: bool = False) -> View | None:
        return self._camera.view(still=still)
