"""Opens the real robot: to drive it, to stop it, or only to look."""

from __future__ import annotations

import asyncio
import errno
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import TypeVar

from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.geometry import STILL, Pose
from navmcp_edge.core.ports import LaneName, Robot
from navmcp_edge.core.sensing import DepthFrame, RobotState
from navmcp_edge.core.settings import Settings
from navmcp_edge.robot.camera import PosedCamera
from navmcp_edge.robot.go2 import ANSWER_S, NO_SERVICE, Go2
from navmcp_edge.robot.lidar import PosedLidar
from navmcp_edge.robot.realsense import NO_FRAMES, NOT_FOUND, RealSense
from navmcp_edge.robot.sport import NO_REPLY, NOT_SENT, Sport
from navmcp_edge.robot.watchdog import Watchdog
from navmcp_edge.runtime.lanes import ThreadLanes

T = TypeVar("T")

LOCK_NAME = "\0navmcp-edge/robot"
"""An abstract socket: it needs no writable folder, holds across users, and is freed however its process ends."""
CAMERA_WAIT_S = 8.0
SETTLING_S = 1.0
"""A camera's first frames come before its exposure has settled."""


@contextmanager
def open_robot(settings: Settings, clock: Callable[[], float], *, watched: bool = True) -> Iterator[Robot]:
    """Own the robot. Only the network interface must be there: `prepare` says what else is missing."""
    _require_robot(settings)
    hardware, profile = settings.hardware, settings.robot
    with ExitStack() as stack:
        stack.enter_context(_lock())
        body, lidar = stack.enter_context(_open_body(settings, clock, hardware.go2.connect_s, watched=watched))
        body.stop()  # On older firmware, a velocity may outlive the process that sent it.
        source = RealSense(hardware.realsense, profile.camera.still_size, clock, body.at_rest)
        stack.callback(source.close)
        stack.callback(body.close)  # Before the camera, which may hang.
        camera = partial(PosedCamera, source.exposures, body.state_at, profile, clock)
        prepare = partial(body.prepare, source.trouble)
        yield Robot(
            "go2", profile, body, camera(), prepare, body.tilt, camera, body.lie_down, lidar.sweep if lidar else None
        )


class RobotLanes(ThreadLanes):
    """The Go2 has threads of its own, so its moves and stops need no lane, and must not queue behind standing up."""

    def __init__(self, robot: Robot) -> None:
        super().__init__()
        self._blocking: tuple[object, ...] = (robot.prepare, robot.lie_down)

    async def run(self, lane: LaneName, job: Callable[[], T]) -> T:
        if lane != "body":
            return await super().run(lane, job)
        if job not in self._blocking:
            return job()
        await asyncio.sleep(0)  # A stop that was asked for earlier goes first, and so does not cut this short.
        return await asyncio.to_thread(job)


def stop_directly(settings: Settings) -> None:
    """Stop the robot, whoever owns it. Gives up within about 6 s, with `NavmcpError`."""
    _require_robot(settings)
    with closing(Sport(settings.hardware.go2, wait_s=0)) as link:
        deadline = time.monotonic() + ANSWER_S
        while True:
            link.move(STILL)
            if link.request("StopMove") not in (NOT_SENT, NO_REPLY):
                return
            if time.monotonic() > deadline:
                raise NavmcpError(NO_SERVICE)


def probe_body(settings: Settings) -> RobotState:
    """A fresh report. Sends no command, so it may run beside the process that owns the robot."""
    _require_robot(settings)
    with _open_body(settings, time.monotonic, wait_s=0) as (body, _):
        return body.check()


def probe_camera(settings: Settings) -> DepthFrame:
    """A frame, taking the body to be level at the origin. It needs no robot, but the camera must be free."""
    profile, clock = settings.robot, time.monotonic
    with closing(RealSense(settings.hardware.realsense, profile.camera.still_size, clock, lambda: True)) as source:
        camera = PosedCamera(source.exposures, lambda t: RobotState(t, Pose(), STILL, "probe"), profile, clock)
        deadline, first_t = clock() + CAMERA_WAIT_S, None
        while clock() < deadline and source.trouble() != NOT_FOUND:
            if frame := camera.depth():
                first_t = first_t or frame.t
                if frame.t - first_t >= SETTLING_S:
                    return frame
            time.sleep(0.1)
        raise NavmcpError(source.trouble() or NO_FRAMES)


def _require_robot(settings: Settings) -> None:
    if settings.hardware.robot is None:
        raise BadInput('No robot is configured. Set robot = "go2" under [hardware] in the settings file.')


@contextmanager
def _open_body(
    settings: Settings, clock: Callable[[], float], wait_s: float, *, watched: bool = False
) -> Iterator[tuple[Go2, PosedLidar | None]]:
    go2 = settings.hardware.go2
    with ExitStack() as stack:
        link = stack.enter_context(closing(Sport(go2, wait_s)))
        watchdog = stack.enter_context(closing(Watchdog(go2, clock))) if watched else None
        body = stack.enter_context(closing(Go2(link, settings.robot, go2, clock, watchdog)))
        link.listen(body)
        lidar = PosedLidar(body.state_at, settings.robot, clock) if settings.robot.lidar.enabled else None
        if lidar:
            link.listen_to_lidar(lidar.on_cloud)
        yield body, lidar


@contextmanager
def _lock() -> Iterator[None]:
    with socket.socket(socket.AF_UNIX) as holder:
        try:
            holder.bind(LOCK_NAME)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            raise NavmcpError(
                "Another navmcp process owns the robot. Ask through it with --server, or end it first; "
                "`sudo ss -xap | grep navmcp-edge/robot` shows which it is."
            ) from None
        yield
