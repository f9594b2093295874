"""Exact commands through the control loop and its guard, with a record of what the body did."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from navmcp_edge.control.controller import TICK_S
from navmcp_edge.control.follower import resting_pose
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.events import RESPONSES
from navmcp_edge.core.geometry import STILL, Floats, Pose, Twist, wrap
from navmcp_edge.core.motion import Waypoints
from navmcp_edge.core.ports import Body, Lanes, Robot
from navmcp_edge.core.sensing import DepthFrame, RobotState
from navmcp_edge.robot.correction import corrected
from navmcp_edge.runtime.drive import Drive

_SETTLE_S = 1.2
_FRAME_WAIT_S = 3.0
_LONGEST_S = 30.0
_FACING_RAD = 0.2


@dataclass(frozen=True)
class Run:
    """One command, by the body's own odometry. The samples begin before it and end at rest."""

    t: Floats
    walked_m: Floats
    turned_rad: Floats
    first_t: float
    last_t: float
    """When the command was first and last sent."""
    stop_t: float
    """When the first zero after it was."""


class Moves:
    def __init__(self, robot: Robot, lanes: Lanes) -> None:
        self.profile, self._robot, self._lanes, self._camera = robot.profile, robot, lanes, robot.spare_camera()
        driven = corrected(robot)
        self._body = _LoggedBody(driven.body)
        self.drive = Drive(replace(driven, body=self._body), lanes, lambda _: None)

    def state(self) -> RobotState:
        """Uncorrected. Raises if the robot may not go on."""
        state = self._robot.body.state()
        if state is None or self.drive.disarmed:
            raise NavmcpError(_given_up(self.drive.disarmed or "state_lost"))
        if events := [event for event in RESPONSES if event in state.events and RESPONSES[event] == "stop"]:
            raise NavmcpError(_given_up(events[0]))
        return state

    async def frames(self, count: int) -> list[DepthFrame]:
        frames: list[DepthFrame] = []
        deadline = self.state().t + _FRAME_WAIT_S
        while len(frames) < count:
            if self.state().t > deadline:
                raise NavmcpError(_given_up("stale_depth"))
            await asyncio.sleep(0.1)
            if frame := await self._lanes.run("camera", self._camera.depth):
                frames.append(frame)
        return frames

    async def run(
        self,
        velocity: Twist,
        seconds: float = _LONGEST_S,
        until: Callable[[Pose, float], bool] = lambda *_: False,
        silent_after_s: float = math.inf,
    ) -> Run:
        """`until` is given where the body would come to rest, and how far it would have turned by then."""
        clock, states, turned_rad = asyncio.get_running_loop().time, [self.state()], [0.0]

        async def tick() -> None:
            await asyncio.sleep(TICK_S)
            if (state := self.state()).t > states[-1].t:
                turned_rad.append(turned_rad[-1] + wrap(state.pose.yaw - states[-1].pose.yaw))
                states.append(state)

        began_t, self._body.sent = clock(), []
        try:
            while (since_s := clock() - began_t) < seconds:
                rest = resting_pose(states[-1], clock(), self.profile)
                if until(rest, turned_rad[-1] + wrap(rest.yaw - states[-1].pose.yaw)):
                    break
                self._body.silent = since_s > silent_after_s
                self.drive.follow(Waypoints(clock(), (self._pose(),), velocity=velocity))
                await tick()
                if (situation := self.drive.situation()) and situation.held:
                    raise NavmcpError(_given_up(situation.held))
        finally:
            self._body.silent = False
            self.drive.follow(Waypoints(clock(), (self._pose(),), velocity=STILL))
        ended_t = clock()
        while clock() < ended_t + _SETTLE_S:
            self.drive.follow(Waypoints(clock(), (self._pose(),), velocity=STILL))
            await tick()
        self.drive.halt()
        sent_t = [t for t, each in self._body.sent if each != STILL] or [began_t]
        stop_t = next((t for t, each in self._body.sent if t > sent_t[-1]), ended_t)
        walked_m = [states[0].pose.relative(each.pose).x for each in states]
        t = np.array([each.t for each in states])
        return Run(t, np.array(walked_m), np.array(turned_rad), sent_t[0], sent_t[-1], stop_t)

    async def turn(self, angle_rad: float) -> Run:
        velocity = Twist(wz=math.copysign(self.profile.max_turn_radps, angle_rad))
        run = await self.run(velocity, until=lambda _, turned_rad: abs(turned_rad) >= abs(angle_rad))
        if abs(run.turned_rad[-1]) < abs(angle_rad) / 2:
            raise NavmcpError("The robot does not turn at robot.max_turn_radps. Raise that, and calibrate again.")
        return run

    async def face(self, yaw: float) -> None:
        if abs(angle_rad := wrap(yaw - self.state().pose.yaw)) > _FACING_RAD:
            await self.turn(angle_rad)

    async def back_to(self, home: Pose) -> None:
        """Straight back, until it is level with `home`."""
        if self.state().pose.relative(home).x < -0.1:
            await self.run(Twist(-self.profile.max_reverse_mps), 10.0, lambda rest, _: rest.relative(home).x >= 0)
        if self.state().pose.relative(home).x < -0.3:
            raise NavmcpError("The robot does not back up at robot.max_reverse_mps. Raise that, and calibrate again.")

    def _pose(self) -> Pose:
        return situation.pose if (situation := self.drive.situation()) else Pose()


class _LoggedBody:
    def __init__(self, body: Body) -> None:
        self._body, self._clock = body, asyncio.get_running_loop().time
        self.sent: list[tuple[float, Twist]] = []
        self.silent = False
        """Meanwhile only a zero gets through."""

    def state(self) -> RobotState | None:
        return self._body.state()

    def move(self, velocity: Twist) -> None:
        if velocity == STILL or not self.silent:
            self.sent.append((self._clock(), velocity))
            self._body.move(velocity)

    def stop(self) -> None:
        self._body.stop()


def _given_up(reason: str) -> str:
    return (
        f"Calibration was given up ({reason.replace('_', ' ')}), and nothing was written. It needs level, "
        "clear floor for 1 m all round, and on to a flat wall 3 m ahead."
    )
