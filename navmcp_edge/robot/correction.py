"""A robot whose odometry is rid of its steady errors: a scale on distance, one on heading, and creep at rest."""

from __future__ import annotations

import math
import threading
from dataclasses import dataclass, replace
from typing import NamedTuple

from navmcp_edge.core.geometry import Pose, Twist
from navmcp_edge.core.ports import Body, Camera, Robot
from navmcp_edge.core.sensing import DepthFrame, RobotState, Sweep, View
from navmcp_edge.robot.scales import Scales

_RESTING_M, _RESTING_RAD = 0.003, 0.005
"""From one frame to the next."""
_CREEP_RADPS = 0.002
"""At rest, a change of heading up to this fast is taken back. A real turn is a hundred times faster."""


def corrected(robot: Robot) -> Robot:
    """A better scale applies to steps from then on, so the pose stays smooth."""
    body = _Body(robot.body, Scales(robot.profile))

    def spectator() -> Camera:
        return _Camera(robot.spare_camera(), body, teaches=False)

    def lidar() -> Sweep | None:
        sweep = robot.lidar() if robot.lidar else None
        return sweep and replace(sweep, pose=body.place(sweep.pose))

    camera = _Camera(robot.camera, body, teaches=True)
    return replace(robot, body=body, camera=camera, spectator=spectator, lidar=robot.lidar and lidar)


class _Anchor(NamedTuple):
    t: float
    counted: Pose
    corrected: Pose
    crept_rad: float = 0.0
    """Since it came to rest, and not yet taken back."""


class _Body:
    """Poses are reckoned from the control loop's latest depth frame, so that asking for one changes nothing."""

    def __init__(self, body: Body, scales: Scales) -> None:
        self._body, self.scales = body, scales
        self._lock = threading.Lock()
        self._epoch: str | None = None
        self._anchor = _Anchor(-math.inf, Pose(), Pose())

    def move(self, velocity: Twist) -> None:
        self._body.move(velocity)

    def stop(self) -> None:
        self._body.stop()

    def state(self) -> RobotState | None:
        with self._lock:
            if (state := self._body.state()) is None:
                return None
            if state.epoch != self._epoch:
                self._epoch, self._anchor = state.epoch, _Anchor(state.t, state.pose, state.pose)
        rates = self.scales.apply(Pose(state.velocity.vx, state.velocity.vy, state.velocity.wz))
        return replace(state, pose=self.place(state.pose), velocity=Twist(rates.x, rates.y, rates.yaw))

    def place(self, counted: Pose) -> Pose:
        anchor = self._anchor
        return anchor.corrected.compose(self.scales.apply(anchor.counted.relative(counted)))

    def see(self, frame: DepthFrame) -> None:
        with self._lock:
            last = self._anchor
            if frame.t > last.t:
                step, pose = last.counted.relative(frame.pose), self.place(frame.pose)
                most_rad, crept_rad = _CREEP_RADPS * (frame.t - last.t), 0.0
                if math.hypot(step.x, step.y) < _RESTING_M and abs(step.yaw) < _RESTING_RAD + most_rad:
                    crept_rad = last.crept_rad + step.yaw * self.scales.heading
                back_rad = min(max(crept_rad, -most_rad), most_rad)
                self._anchor = _Anchor(frame.t, frame.pose, pose.compose(Pose(yaw=-back_rad)), crept_rad - back_rad)
        self.scales.see(frame)


@dataclass(frozen=True)
class _Camera:
    _camera: Camera
    _body: _Body
    teaches: bool

    def depth(self) -> DepthFrame | None:
        if (frame := self._camera.depth()) is None:
            return None
        if self.teaches:
            self._body.see(frame)
        return self._placed(frame)

    def view(self, *, still: bool = False) -> View | None:
        view = self._camera.view(still=still)
        return view and replace(view, depth=self._placed(view.depth))

    def _placed(self, frame: DepthFrame) -> DepthFrame:
        return replace(frame, pose=self._body.place(frame.pose))
