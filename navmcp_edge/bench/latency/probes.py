"""Stopwatches on the real control loop and its lanes."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeVar

import numpy as np

from navmcp_edge.control.controller import TICK_S, Controller
from navmcp_edge.core.geometry import STILL, Twist
from navmcp_edge.core.ports import LaneName, Lanes, Robot
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.recorded_events import EventSink
from navmcp_edge.core.records import Json
from navmcp_edge.core.scan import LidarScan, Scan
from navmcp_edge.runtime.drive import Drive

T = TypeVar("T")
_SCANS: dict[type, str] = {Scan: "scan", LidarScan: "lidar_scan"}


def spread(seconds: Sequence[float]) -> Json:
    """Each figure is one of the samples, so with fewer than a hundred p99 is the worst. None when there are none."""
    ranks = {"p50_ms": 50, "p99_ms": 99, "worst_ms": 100}
    return {"count": len(seconds)} | {
        name: round(1000 * float(np.percentile(seconds, rank, method="inverted_cdf")), 3) if len(seconds) else None
        for name, rank in ranks.items()
    }


def seconds_for(job: Callable[[], object]) -> float:
    began_t = time.perf_counter()
    job()
    return time.perf_counter() - began_t


class Pulse:
    """Follows a ticker that aims at absolute deadlines and skips those it has missed, as `Drive` does."""

    def __init__(self) -> None:
        self._due_t: float | None = None
        self.last_t: float | None = None

    def beat(self, began_t: float, ended_t: float) -> tuple[float, float]:
        """How late this tick began, and how long after the one before."""
        due_t = began_t if self._due_t is None else min(self._due_t, began_t)
        gap_s = 0.0 if self.last_t is None else began_t - self.last_t
        self._due_t, self.last_t = max(due_t + TICK_S, ended_t), began_t
        return began_t - due_t, gap_s


async def idle_lateness_s(seconds: float) -> list[float]:
    """Of a ticker that does nothing: what this computer and asyncio cost by themselves."""
    clock, lateness_s = asyncio.get_running_loop().time, []
    due_t = clock()
    until_t = due_t + seconds
    while due_t < until_t:
        due_t = max(due_t + TICK_S, clock())
        await asyncio.sleep(due_t - clock())
        lateness_s.append(max(0.0, clock() - due_t))
    return lateness_s


class Probe:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock
        self.pulse = Pulse()
        self.acted_on: list[float] = []
        """When the frames were taken that are behind the command waiting to be sent."""
        self._samples: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, name: str, value: float) -> None:
        self._samples[name].append(value)

    def time(self, stage: str, job: Callable[[], T]) -> T:
        began_t = self.clock()
        outcome = job()
        self.add(stage, self.clock() - began_t)
        return outcome

    def take(self) -> defaultdict[str, list[float]]:
        """The samples since the last call. The time since the last tick counts as a gap, in case none follows."""
        if self.pulse.last_t is not None:
            self.add("gap", self.clock() - self.pulse.last_t)
        samples, self._samples = self._samples, defaultdict(list)
        return samples


class TimedLanes:
    """Times the jobs that only the runtime can reach: scans, the mapper, and handing a command to the body."""

    def __init__(self, lanes: Lanes, probe: Probe) -> None:
        self._lanes, self._probe = lanes, probe

    async def run(self, lane: LaneName, job: Callable[[], T]) -> T:
        probe, frames_t = self._probe, []
        if lane == "body":
            frames_t, probe.acted_on = probe.acted_on, []

        def timed() -> T:
            began_t = probe.clock()
            outcome = job()
            if stage := "mapper" if lane == "localizer" else _SCANS.get(type(outcome)):
                probe.add(stage, probe.clock() - began_t)
            for frame_t in frames_t:
                probe.add("camera_to_command", began_t - frame_t)
            return outcome

        return await self._lanes.run(lane, timed)

    def awaiting_outside(self) -> AbstractContextManager[None]:
        return self._lanes.awaiting_outside()

    def close(self) -> None:
        self._lanes.close()


class _TimedController(Controller):
    def __init__(self, profile: RobotProfile, probe: Probe) -> None:
        super().__init__(profile)
        self._probe = probe
        self._seen_t: list[float] = []

    def see(self, scan: Scan) -> bool:
        began_t = self._probe.clock()
        if taken := super().see(scan):
            self._probe.add("guard_update", self._probe.clock() - began_t)
            self._seen_t.append(scan.t)
        return taken

    def see_lidar(self, scan: LidarScan) -> bool:
        return self._probe.time("guard_lidar", partial(super().see_lidar, scan))

    def tick(self, now: float) -> Twist:
        probe, command = self._probe, super().tick(now)
        ended_t = probe.clock()
        late_s, gap_s = probe.pulse.beat(now, ended_t)
        probe.add("guard_tick", ended_t - now)
        probe.add("late", late_s)
        probe.add("gap", gap_s)
        probe.add("moving", command != STILL)
        if command != STILL:  # A resting robot is sent nothing.
            probe.acted_on += self._seen_t
        self._seen_t = []
        return command


class TimedDrive(Drive):
    def __init__(
        self, probe: Probe, robot: Robot, lanes: Lanes, on_scan: Callable[[Scan], None], emit: EventSink
    ) -> None:
        super().__init__(robot, lanes, lambda scan: probe.time("map", lambda: on_scan(scan)), emit)
        self._controller = _TimedController(robot.profile, probe)
