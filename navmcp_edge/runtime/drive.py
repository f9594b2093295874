"""The control loop: ticks at 50 Hz, with the body and the camera each behind its own lane."""

from __future__ import annotations

import asyncio
import math
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from navmcp_edge.control.controller import DISARMED, STALE_DEPTH, TICK_S, TILTED, Controller
from navmcp_edge.core.errors import LaneFull
from navmcp_edge.core.geometry import STILL, Pose
from navmcp_edge.core.marks import Fence, KeepOutLine
from navmcp_edge.core.motion import Situation, Waypoints
from navmcp_edge.core.ports import Lanes, Robot
from navmcp_edge.core.recorded_events import EventSink, ignore
from navmcp_edge.core.scan import LidarScan, Scan
from navmcp_edge.core.sensing import SWEEP_PERIOD_S, DepthFrame, Sweep
from navmcp_edge.mapping.lidar_scan import scan_lidar
from navmcp_edge.mapping.range_scan import scan_depth

DEPTH_PERIOD_S = 0.1
TIMING_S = 5.0
"""How far back the times of ticks and scans are kept."""
LAST_STOP_S = 0.5
"""How long the stop on exit waits for the body's lane before it goes round it."""
TILT_WAIT_S = 5.0
"""To come to rest from full speed, change mode, lean all the way and steady, twice over."""
NO_TILT = "The body ignored the command to tilt, so pictures are taken level."
_STILL_REPEATS = 5
"""A zero velocity is sent this often, in case one is lost. After that a resting robot is left alone."""
_MOVED_M, _MOVED_RAD = 0.02, 0.02
"""More than a standing robot's odometry trembles."""


class Drive:
    """Owns the body while `run` runs. Call its methods from the loop's thread only.

    Control works in the odometry frame. Situations, waypoints and fences are in the map frame.
    """

    def __init__(self, robot: Robot, lanes: Lanes, on_scan: Callable[[Scan], None], emit: EventSink = ignore) -> None:
        self._robot, self._lanes, self._on_scan, self._emit = robot, lanes, on_scan, emit
        self._controller = Controller(robot.profile)
        self.on_lidar: Callable[[LidarScan], None] = lambda _: None
        self.frame = Pose()
        """Where odometry's origin is on the map."""
        self._mailbox: Callable[[], None] | None = None
        self._must_stop = False
        self._posted = asyncio.Event()
        self.last_tick_t: float | None = None
        """By the loop's clock. It advances only while control really runs, so a watchdog can trust it."""
        self.ticks_t: deque[float] = deque(maxlen=round(TIMING_S / TICK_S))
        self.scans_t: deque[float] = deque(maxlen=round(TIMING_S / DEPTH_PERIOD_S))
        self.sweeps_t: deque[float] = deque(maxlen=round(TIMING_S / SWEEP_PERIOD_S))

    @property
    def armed(self) -> bool:
        return self._controller.disarmed is None

    @property
    def disarmed(self) -> str | None:
        """Why it is not armed, if it is not."""
        return self._controller.disarmed

    @property
    def epoch(self) -> str | None:
        """The odometry frame, or None before the body's first report."""
        state = self._listen().state
        return state.epoch if state else None

    @property
    def walked_m(self) -> float:
        return self._controller.walked_m

    @property
    def held_s(self) -> float:
        """How long, in all, the robot had waypoints and was kept from following them."""
        return self._controller.held_s

    @property
    def tilt_sign(self) -> int:
        """The sign with which the body takes a tilt, as far as is known. Zero once it has ignored one."""
        return self._controller.lean.sign * self._controller.lean.able

    @property
    def warnings(self) -> tuple[str, ...]:
        """What a person should put right, though the robot can go on."""
        return tuple(filter(None, (self._controller.mount.warning, None if self._controller.lean.able else NO_TILT)))

    def arm(self) -> None:
        """Allow motion, on a person's word that the floor right around the robot is clear."""
        self._listen().arm()

    def disarm(self, reason: str) -> None:
        """Stop now, without waiting for a tick, and stay so until armed again."""
        self._controller.disarm(reason)
        self._post_stop()

    def follow(self, waypoints: Waypoints, frame: Pose | None = None) -> None:
        """`frame` is the one that they were planned in, if that may have changed since."""
        self._controller.follow(waypoints.moved((frame or self.frame).inverse()))

    def halt(self) -> None:
        """Drop the waypoints and come to rest, still armed."""
        self._controller.follow(None)

    @asynccontextmanager
    async def tilted(self, pitch_rad: float) -> AsyncIterator[bool]:
        """Stand with the body pitched, as far as the profile allows. Negative looks up.

        Gives whether it got there. However the block is left, the body is level before it next walks.
        """
        lean = self._controller.lean
        self._controller.tilt(pitch_rad if self._robot.tilt else 0.0)
        try:
            await self._until(lambda: lean.settled)
            yield lean.settled and bool(lean.wanted_rad or not pitch_rad)
        finally:
            lean.ask(0.0)
        await self._until(lambda: (now := self.situation()) is None or now.held not in (TILTED, STALE_DEPTH))

    async def _until(self, done: Callable[[], bool]) -> None:
        for _ in range(round(TILT_WAIT_S / TICK_S)):
            if done() or not self.armed:
                return
            await asyncio.sleep(TICK_S)

    def keep_out(self, epoch: str | None, lines: tuple[KeepOutLine, ...], *, confined: bool = False) -> None:
        """Lines on the map, for this odometry epoch. A confined robot only turns on the spot."""
        self._listen().keep_out(epoch, tuple(line.moved(self.frame.inverse()) for line in lines))
        self._controller.confined = confined

    def fences(self) -> tuple[Fence, ...]:
        """The keep-out lines, with the margins that they have now. Any thread may ask."""
        return tuple(fence.moved(self.frame) for fence in self._controller.fences())

    def situation(self) -> Situation | None:
        situation = self._listen().situation(asyncio.get_running_loop().time())
        return situation and situation.moved(self.frame)

    async def run(self) -> None:
        """Until cancelled, or until the body, the camera or `on_scan` raises. Either way the body is stopped."""
        tasks = [asyncio.ensure_future(work) for work in (self._tick(), self._send(), self._sense())]
        tasks += [asyncio.ensure_future(self._sweep(self._robot.lidar))] if self._robot.lidar else []
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self._controller.disarm(self._controller.disarmed or DISARMED)
            self._mailbox = None
            for task in tasks:
                task.cancel()
            await self._stop_for_good()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _stop_for_good(self) -> None:
        stopped = False
        try:
            # Through the lane if possible, so that the stop cannot overtake a move that is on its way.
            with suppress(asyncio.TimeoutError, LaneFull):
                await asyncio.wait_for(self._lanes.run("body", self._robot.body.stop), LAST_STOP_S)
                stopped = True
        finally:
            if not stopped:
                self._robot.body.stop()

    def _listen(self) -> Controller:
        was_armed, last = self.armed, self._controller.state
        self._controller.report(self._robot.body.state())
        if last and self._controller.state and last.epoch != self._controller.state.epoch:
            self.frame = Pose()
        if was_armed and not self.armed:
            self._post_stop()
        return self._controller

    def _post_stop(self) -> None:
        self._mailbox, self._must_stop = None, True
        self._posted.set()

    async def _tick(self) -> None:
        repeats = 0
        async for now in _every(TICK_S):
            command = self._listen().tick(now)
            repeats = _STILL_REPEATS if command != STILL else repeats - 1
            pitch_rad, tilt = self._controller.lean.command_rad, self._robot.tilt
            if self.armed and tilt and pitch_rad is not None:
                self._mailbox = partial(tilt, pitch_rad * self._controller.lean.sign)
                self._posted.set()
            elif self.armed and repeats >= 0:
                self._mailbox = partial(self._robot.body.move, command)
                self._posted.set()
            self._emit(self._controller.account())
            self.last_tick_t = now
            self.ticks_t.append(now)

    async def _send(self) -> None:
        body = self._robot.body
        while True:
            await self._posted.wait()
            self._posted.clear()
            if self._must_stop:
                self._must_stop = False
                await self._lanes.run("body", body.stop)
            command, self._mailbox = self._mailbox, None
            if command is not None:
                await self._lanes.run("body", command)

    async def _sense(self) -> None:
        first: DepthFrame | None = None
        async for _ in _every(DEPTH_PERIOD_S):
            # A frame that cannot be queued is dropped. If that goes on, stale depth stops the robot.
            with suppress(LaneFull):
                frame = await self._lanes.run("camera", self._robot.camera.depth)
                if frame is None:
                    continue
                if first is None or not np.array_equal(frame.range_m, first.range_m):
                    first = frame
                elif _is_frozen(frame, first):
                    continue
                scan = await self._lanes.run("map", partial(scan_depth, frame, self._robot.profile))
                if self._listen().see(scan):
                    self.scans_t.append(asyncio.get_running_loop().time())
                    scan = replace(scan, traces=self._controller.pedestrians.traces(scan.t), walked_m=self.walked_m)
                    await self._lanes.run("map", partial(self._on_scan, scan))

    async def _sweep(self, lidar: Callable[[], Sweep | None]) -> None:
        def read() -> LidarScan | None:
            sweep = lidar()
            return scan_lidar(sweep, self._robot.profile) if sweep else None

        async for now in _every(SWEEP_PERIOD_S):
            if (scan := await self._lanes.run("lidar", read)) and self._listen().see_lidar(scan):
                self.sweeps_t.append(now)
                self.on_lidar(replace(scan, walked_m=self.walked_m))


def _is_frozen(frame: DepthFrame, first: DepthFrame) -> bool:
    """Whether a picture that repeats `first` is a stuck camera's, which would carry clear floor along with the body.

    No real picture stays the same to the millimetre while the body moves, unless it is blank, and so clears nothing.
    """
    step = first.pose.relative(frame.pose)
    moved = math.hypot(step.x, step.y) > _MOVED_M or abs(step.yaw) > _MOVED_RAD
    return moved and bool(frame.range_m.any())


async def _every(period_s: float) -> AsyncIterator[float]:
    """The time, at absolute deadlines. Those that were missed are skipped rather than made up in a burst."""
    loop = asyncio.get_running_loop()
    deadline = loop.time()
    while True:
        yield loop.time()
        deadline = max(deadline + period_s, loop.time())
        await asyncio.sleep(deadline - loop.time())
