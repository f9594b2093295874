"""The process that owns the robot. It keeps control running, and remembers the place from one mission to the next."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.ports import Planner
from navmcp_edge.control.controller import TICK_S
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.events import RESPONSES, Event
from navmcp_edge.core.question import Question
from navmcp_edge.core.recorded_events import Began, Mapped, NewMap, Reported
from navmcp_edge.core.result import Brief, Result
from navmcp_edge.core.scan import Scan
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.runtime.ablation import AblatedRobot
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.mission import Mission
from navmcp_edge.runtime.mission_robot import MissionRobot
from navmcp_edge.runtime.observer import KEPT_VIEWS, KeptView
from navmcp_edge.runtime.parts import Parts

_FIRST_STATE_S = 5.0
_NO_STATE = "The robot reports no state. Check that it is on and connected."


class Runtime:
    """An async context manager. It comes up still: only `arm` lets a mission move the robot."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.drive = Drive(parts.robot, parts.lanes, self._map, parts.emit)
        self.semantic_map: SemanticMap | None = None
        self.mission: Mission | None = None
        """The one in progress, or the latest."""
        self._kept: deque[KeptView] = deque(maxlen=KEPT_VIEWS)
        self._starting = asyncio.Lock()
        self._stops = 0
        self.events: frozenset[Event] = frozenset()
        self.on_event: Callable[[Event], None] = lambda _: None
        """Told of each event as it begins. Only whoever sets this acts on `remote_arm`."""

    async def __aenter__(self) -> Runtime:
        # The first picture can take a second, which must not fall while the robot moves.
        await self.parts.lanes.run("camera", self.parts.robot.camera.view)
        self._driving = asyncio.ensure_future(self.drive.run())
        self._driving.add_done_callback(self._control_ended)
        self._supervising = asyncio.ensure_future(self._supervise())
        self._supervising.add_done_callback(self._control_ended)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._driving.cancel()
        self._supervising.cancel()
        await asyncio.gather(self._driving, self._supervising, return_exceptions=True)

    async def arm(self) -> None:
        """Allow motion, on a person's word."""
        loop = asyncio.get_running_loop()
        deadline, stops = loop.time() + _FIRST_STATE_S, self._stops
        while self.drive.epoch is None:
            if loop.time() > deadline:
                raise NavmcpError(_NO_STATE)
            await asyncio.sleep(0.05)
        for task in (self._driving, self._supervising):
            if task.done():
                raise NavmcpError(f"The control loop has failed ({task.exception()!r}). Restart navmcp.")
        if not self.drive.armed:
            await self.parts.lanes.run("body", self.parts.robot.prepare)
            if stops == self._stops:  # A stop that came while it was standing up is the later word.
                self.drive.arm()

    def stop(self, reason: str) -> None:
        """Stop the robot at once, and end any mission."""
        self._stops += 1
        self.drive.disarm(reason)
        if self.mission:
            self.mission.stop(reason)

    async def ask(self, question: Question, planner: Planner, report: Callable[[str], None] = lambda _: None) -> Result:
        return await (await self.start(question, report)).run(planner)

    async def start(
        self,
        question: Question,
        report: Callable[[str], None] = lambda _: None,
        time_limit_s: float | None = None,
        *,
        resume: str | None = None,
    ) -> Mission:
        """Open a mission for a planner to drive. `report` is told of its progress.

        `resume` names an unfinished mission to go on with. It gets the whole time limit again, having lost its map.
        """
        parts, loop = self.parts, asyncio.get_running_loop()
        async with self._starting:
            if self.mission and not self.mission.closed:
                raise BadInput("A mission is already running. Wait for it, or stop it.")
            if reasons := [event for event in self.events if RESPONSES[event] == "go_back"]:
                raise NavmcpError(f"No mission can begin: {reasons[0].replace('_', ' ')}.")
            semantic_map = await self._current_map()
            await parts.lanes.run("evidence", semantic_map.begin_mission)
            limit_s = time_limit_s or parts.settings.mission.time_limit_s
            recalled = await parts.lanes.run("ledger", partial(parts.ledger.reopen_mission, resume)) if resume else None
            elapsed_s = recalled.elapsed_s if recalled else 0.0
            body, engine, ablations = parts.robot, parts.detector.engine, parts.settings.mission.ablations
            brief = Brief(question, elapsed_s + limit_s, body.name, engine, body.profile.name, ablations)
            name = resume or await parts.lanes.run("ledger", partial(parts.ledger.open_mission, brief))
            started_t = loop.time() - elapsed_s
            evidence = Evidence(name, brief, parts.ledger, parts.lanes, lambda: loop.time() - started_t)
            evidence.epoch = semantic_map.epoch
            if recalled:
                evidence.restore(recalled)

            def tell(line: str) -> None:
                parts.emit(Reported(line))
                report(line)

            robot = (AblatedRobot if ablations else MissionRobot)(
                parts, self.drive, semantic_map, self._kept, evidence, tell
            )
            resumed = recalled is not None
            parts.emit(
                Began(
                    name, question.text, question.choices, semantic_map.epoch, robot.start, resumed, semantic_map.named
                )
            )
            self.mission = Mission(parts, self.drive, robot, evidence, tell)
            await self.mission.begin()
            return self.mission

    async def open_map(self) -> None:
        """Begin mapping with no mission, so that an operator can mark the map before the robot walks."""
        async with self._starting:
            await self._current_map()

    async def _current_map(self) -> SemanticMap:
        lanes, epoch = self.parts.lanes, self.drive.epoch
        if epoch is None:
            raise NavmcpError(_NO_STATE)
        if self.semantic_map is None or self.semantic_map.epoch != epoch:
            self._kept.clear()
            first_instance = await lanes.run("ledger", self.parts.ledger.last_instance) + 1
            self.semantic_map = SemanticMap(self.parts.robot.profile, epoch, first_instance, self.parts.emit)
            self.parts.emit(NewMap(epoch))
        self.semantic_map.occupancy.fences = self.drive.fences()
        return self.semantic_map

    async def _supervise(self) -> None:
        while True:
            state = self.parts.robot.body.state()
            before, self.events = self.events, state.events if state else frozenset()
            for event in (event for event in RESPONSES if event in self.events):
                if RESPONSES[event] == "stop" and self.drive.armed:
                    self.stop(event)
                elif RESPONSES[event] == "go_back" and self.mission and not self.mission.over:
                    self.mission.call_off(event)
                if event not in before:
                    self.on_event(event)
            await asyncio.sleep(TICK_S)

    def _control_ended(self, task: asyncio.Future[None]) -> None:
        if self.mission:
            self.mission.watch(task)
        if not task.cancelled():
            self.drive.disarm("fault")

    def _map(self, scan: Scan) -> None:
        # A change of epoch disarms the robot, so scans in a new frame never reach the old frame's map.
        if self.semantic_map is not None and self.drive.armed:
            self.semantic_map.occupancy.integrate(scan)
            self.semantic_map.occupancy.fences = self.drive.fences()
            self.parts.emit(Mapped(scan.t, scan.traces))
