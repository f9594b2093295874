"""The work of a mission, at its busiest, on the runtime's own loop and lanes."""

from __future__ import annotations

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.bench.latency.board import Board
from navmcp_edge.bench.latency.known import drawing_quiz
from navmcp_edge.bench.latency.probes import Probe, TimedDrive, TimedLanes, idle_lateness_s
from navmcp_edge.bench.latency.treadmill import EPOCH, Treadmill, with_signs
from navmcp_edge.core.household import FURNISHINGS
from navmcp_edge.core.ports import LaneName
from navmcp_edge.core.priority import is_real_time
from navmcp_edge.core.records import Sighting
from navmcp_edge.core.result import Brief
from navmcp_edge.core.storage import Shot
from navmcp_edge.core.vocabulary import PHRASES
from navmcp_edge.mapping.range_scan import scan_depth
from navmcp_edge.perception.sightings import Cloud, find_sightings, score_labels
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.runtime import Runtime

_STEP_S = 0.1
"""Between the executor's steps, and the least that a mission leaves between two views for the detector."""
_STEPS_A_SEGMENTATION = 10
_COMMIT_S = _POWER_S = 1.0
_SETTLE_S = 3.0
"""For the body to reach floor that the guard has seen. Until then it is sent no commands."""
_IDLE_SHARE, _UNLOADED_SHARE = 1 / 2, 1 / 6
"""Of the time spent under load."""
_LANES: dict[str, LaneName] = {
    "detector": "detector",
    "classifier": "detector",
    "summarizer": "summarizer",
    "reader": "reader",
    "policy": "policy",
    "ledger_commit": "ledger",
}
"""By stage."""

Samples = defaultdict[str, list[float]]


@dataclass
class Timings:
    idle_late_s: list[float]
    unloaded: Samples
    """Control with no model running, then each model with the computer to itself."""
    loaded: Samples
    idle_w: dict[str, float]
    loaded_w: list[dict[str, float]]
    real_time: bool


class Workload:
    def __init__(self, parts: Parts, treadmill: Treadmill, board: Board, clock: Callable[[], float]) -> None:
        self._parts, self._treadmill, self._board = parts, treadmill, board
        self._probe = Probe(clock)
        self._runtime = Runtime(
            replace(parts, lanes=TimedLanes(parts.lanes, self._probe)), partial(TimedDrive, self._probe)
        )
        self._questions = list(drawing_quiz(parts.robot.profile.camera.colour_size).answers)
        self._mission = parts.ledger.open_mission(Brief(understand("Is there a sofa?", ()), 1.0, EPOCH, EPOCH))
        self._sightings: tuple[Sighting, ...] = ()
        self._watts: list[dict[str, float]] = []
        self._models: dict[str, Callable[[], object]] = {
            "detector": self._detect,
            "classifier": self._classify,
            "summarizer": self._read,
        }
        if (reader := parts.reader) is not None:
            sign = with_signs(parts.robot.profile.camera.still_size)
            self._models["reader"] = lambda: reader.read(sign)
        if (policy := parts.policy) is not None:
            self._models["policy"] = lambda: policy.propose(treadmill.view().rgb, "find the sofa")

    async def run(self, seconds: float, say: Callable[[str], None]) -> Timings:
        say(f"An idle ticker, for {seconds * _IDLE_SHARE:.0f} s")
        # Using a lane raises the loop's priority, so the idle ticker is timed with it too.
        idle_w = await self._parts.lanes.run("planner", self._board.watts)
        idle_late_s = await idle_lateness_s(seconds * _IDLE_SHARE)
        say("Each model by itself")
        alone = await self._each_model_alone(seconds * _UNLOADED_SHARE)
        try:
            async with self._runtime:
                self._semantic_map = (await self._runtime.open_map()).semantic_map
                for frame in self._treadmill.lap():  # A snapshot takes longer the more there is on the map.
                    self._semantic_map.integrate(scan_depth(frame, self._parts.robot.profile))
                await self._runtime.arm()
                say(f"Control with no model running, for {seconds * _UNLOADED_SHARE:.0f} s")
                await self._during(_SETTLE_S)
                unloaded = await self._during(seconds * _UNLOADED_SHARE)
                say(f"Control with every model busy, for {seconds:.0f} s")
                busy = [partial(self._keep_doing, stage, job, _STEP_S) for stage, job in self._models.items()]
                loaded = await self._during(seconds, self._sample_power, *busy)
        finally:
            self._parts.summarizer.interrupt()
        for stage in self._models:  # Whatever is timed next must have the computer to itself.
            await self._parts.lanes.run(_LANES[stage], lambda: None)
        unloaded.update(alone)
        return Timings(idle_late_s, unloaded, loaded, idle_w, self._watts, is_real_time())

    async def _each_model_alone(self, seconds: float) -> Samples:
        for stage in self._models.keys() & {"detector", "reader"}:  # A first call embeds the labels, or loads.
            await self._parts.lanes.run(_LANES[stage], self._models[stage])
        for stage, job in self._models.items():
            until_t = self._probe.clock() + seconds
            await self._timed(stage, job)
            while self._probe.clock() < until_t:
                await self._timed(stage, job)
                await asyncio.sleep(_STEP_S)
        return self._probe.take()

    async def _during(self, seconds: float, *extra: Callable[[], Awaitable[None]]) -> Samples:
        self._probe.take()
        work = (
            self._steer(),
            self._keep_doing("ledger_commit", self._commit, _COMMIT_S),
            *(start() for start in extra),
        )
        tasks = [asyncio.ensure_future(each) for each in work]
        try:
            failed, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            for task in failed:
                task.result()
            return self._probe.take()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _steer(self) -> None:
        def segment() -> None:
            self._probe.time("survey", partial(self._semantic_map.snapshot, self._treadmill.state().pose))

        for step in itertools.count(1):
            self._runtime.drive.follow(self._treadmill.way_ahead())
            if step % _STEPS_A_SEGMENTATION == 1:
                await self._parts.lanes.run("executor", segment)
            await asyncio.sleep(_STEP_S)

    async def _keep_doing(self, stage: str, job: Callable[[], Any], pause_s: float) -> None:
        while True:
            await self._timed(stage, job)
            await asyncio.sleep(pause_s)

    async def _timed(self, stage: str, job: Callable[[], Any]) -> None:
        await self._parts.lanes.run(_LANES[stage], partial(self._probe.time, stage, job))

    async def _sample_power(self) -> None:
        while True:
            await asyncio.sleep(_POWER_S)
            # The sensor is on a slow bus, and no planner is using this lane.
            self._watts.append(await self._parts.lanes.run("planner", self._board.watts))

    def _detect(self) -> None:
        detector, view, labels = self._parts.detector, self._treadmill.view(), list(FURNISHINGS)
        patches = detector.encode(view.rgb)
        scores = score_labels(detector, patches, labels)
        self._sightings = tuple(find_sightings(patches, scores, labels, (), detector.threshold, Cloud.of(view)))

    def _classify(self) -> None:
        classifier = self._parts.classifier
        classifier.score(classifier.encode(self._treadmill.view().rgb), PHRASES)

    def _read(self) -> None:
        self._parts.summarizer.read(self._treadmill.view().rgb, self._questions)

    def _commit(self) -> None:
        view = self._treadmill.view()
        self._parts.ledger.add_keyframe(self._mission, 0, Shot(view.t, view.pose, EPOCH, view.rgb, "", self._sightings))
