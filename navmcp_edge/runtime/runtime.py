"""The process that owns the robot. It keeps control running, and remembers the place from one mission to the next."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.ports import Planner
from navmcp_edge.control.controller import TICK_S
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.events import RESPONSES, Event
from navmcp_edge.core.marks import NamedPlace
from navmcp_edge.core.patrol import NEEDS_SITE
from navmcp_edge.core.question import Question
from navmcp_edge.core.recorded_events import Began, NewMap, Reported
from navmcp_edge.core.result import Brief, Result
from navmcp_edge.core.scan import LidarScan, Scan
from navmcp_edge.core.settings import MAX_TIME_LIMIT_S
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.runtime.ablation import AblatedRobot
from navmcp_edge.runtime.active_map import ActiveMap
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.mission import Mission
from navmcp_edge.runtime.mission_robot import MissionRobot
from navmcp_edge.runtime.parts import Parts

_log = logging.getLogger(__name__)

_FIRST_STATE_S = 5.0
_NO_STATE = "The robot reports no state. Check that it is on and connected."


class Runtime:
    """An async context manager. It comes up still: only `arm` lets a mission move the robot."""

    def __init__(self, parts: Parts, make_drive: Callable[..., Drive] = Drive) -> None:
        self.parts = parts
        self.drive = make_drive(parts.robot, parts.lanes, self._map, parts.emit)
        self.drive.on_lidar = self._hear_lidar
        self._latest_map: ActiveMap | None = None
        self._failed: asyncio.Future[None] | None = None
        self.mission: Mission | None = None
        """The one in progress, or the latest."""
        self._starting = asyncio.Lock()
        self._stops = 0
        self.events: frozenset[Event] = frozenset()
        self.on_event: Callable[[Event], None] = lambda _: None
        """Told of each event as it begins. Only whoever sets this acts on `remote_arm`."""
        self.on_tick: Callable[[], None] = lambda: None

    @property
    def active_map(self) -> ActiveMap | None:
        """None until one is opened, and again once odometry has been reset."""
        return self._latest_map if self._latest_map and self._latest_map.localizer.current else None

    @property
    def semantic_map(self) -> SemanticMap | None:
        return self._latest_map.semantic_map if self._latest_map else None

    @property
    def map_epoch(self) -> str | None:
        """Names the frame that the robot's situation is in."""
        return active.semantic_map.epoch if (active := self.active_map) else self.drive.epoch

    @property
    def named_places(self) -> tuple[NamedPlace, ...]:
        """The named places of this map, and those of a saved site that the robot has yet to recognise."""
        active, site = self.active_map, self.parts.site and self.parts.site.saved
        saved = site.contents.places if site and self.map_epoch != site.contents.epoch else []
        own = active.semantic_map.named if active else ()
        return tuple({place.name.casefold(): place for place in (*saved, *own)}.values())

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
        if self._latest_map:
            await self._latest_map.close()

    async def arm(self) -> None:
        """Allow motion, on a person's word."""
        loop = asyncio.get_running_loop()
        deadline, stops = loop.time() + _FIRST_STATE_S, self._stops
        while self.drive.epoch is None:
            if loop.time() > deadline:
                raise NavmcpError(_NO_STATE)
            await asyncio.sleep(0.05)
        for task in (self._driving, self._supervising, self._failed):
            if task and task.done():
                raise NavmcpError(f"The control loop has failed ({task.exception()!r}). Restart navmcp.")
        if not self.drive.armed:
            await self.parts.lanes.run("body", self.parts.robot.prepare)
            if stops == self._stops:  # A stop that came while it was standing up overrides the arming.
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

        `resume` names an unfinished mission to go on with. It gets the whole time limit again.
        """
        parts, loop = self.parts, asyncio.get_running_loop()
        async with self._starting:
            if self.mission and not self.mission.closed:
                raise BadInput("A mission is already running. Wait for it, or stop it.")
            if reasons := [event for event in self.events if RESPONSES[event] == "go_back"]:
                raise NavmcpError(f"No mission can begin: {reasons[0].replace('_', ' ')}.")
            if question.is_patrol and parts.site is None:
                raise BadInput(NEEDS_SITE)
            active = await self._current_map()
            semantic_map = active.semantic_map
            await active.begin_mission()
            limits = parts.settings.mission
            unlimited = question.is_patrol and "time_limit_s" not in limits.model_fields_set
            limit_s = time_limit_s or (MAX_TIME_LIMIT_S if unlimited else limits.time_limit_s)
            recalled = await parts.lanes.run("ledger", partial(parts.ledger.reopen_mission, resume)) if resume else None
            elapsed_s = recalled.elapsed_s if recalled else 0.0
            body, engine, ablations = parts.robot, parts.detector.engine, parts.settings.mission.ablations
            brief = Brief(question, elapsed_s + limit_s, body.name, engine, body.profile.name, ablations)
            name = resume or await parts.lanes.run("ledger", partial(parts.ledger.open_mission, brief))
            started_t = loop.time() - elapsed_s
            evidence = Evidence(name, brief, parts.ledger, parts.lanes, lambda: loop.time() - started_t)
            if recalled:
                evidence.restore(recalled)

            def tell(line: str) -> None:
                parts.emit(Reported(line))
                report(line)

            async with active.localizer.mapping:  # The map stays put until the mission follows it.
                evidence.epoch = semantic_map.epoch
                kind = AblatedRobot if ablations else MissionRobot
                robot = active.localizer.follower = kind(
                    parts, self.drive, semantic_map, active.kept, evidence, tell, active
                )
            if active.visit:
                active.visit.mission = name
            where = semantic_map.odometry, robot.start
            parts.emit(Began(name, question.text, question.choices, *where, recalled is not None, semantic_map.named))
            self.mission = Mission(parts, self.drive, robot, evidence, tell, active.localizer)
            await self.mission.begin()
            return self.mission

    async def open_map(self) -> ActiveMap:
        """Begin mapping with no mission, so that an operator can mark the map before the robot walks."""
        async with self._starting:
            return await self._current_map()

    async def _current_map(self) -> ActiveMap:
        parts = self.parts
        if self.drive.epoch is None:
            raise NavmcpError(_NO_STATE)
        if (active := self.active_map) is None:
            if self._latest_map:
                await self._latest_map.close()
            saved = parts.site.saved.contents.objects if parts.site and parts.site.saved else []
            last = max([await parts.lanes.run("ledger", parts.ledger.last_instance), *(known.id for known in saved)])
            semantic_map = SemanticMap(parts.robot.profile, self.drive.epoch, last + 1, parts.emit)
            active = self._latest_map = ActiveMap(parts, self.drive, semantic_map, self._mapping_ended)
            parts.emit(NewMap(semantic_map.epoch))
        return active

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
            self.on_tick()
            await asyncio.sleep(TICK_S)

    def _control_ended(self, task: asyncio.Future[None]) -> None:
        if self.mission:
            self.mission.watch(task)
        if not task.cancelled():
            self.drive.disarm("fault")

    def _mapping_ended(self, task: asyncio.Future[None]) -> None:
        if not task.cancelled() and task.exception():
            _log.error("Localization failed", exc_info=task.exception())
            self._control_ended(task)
            self._failed = task

    def _map(self, scan: Scan) -> None:
        active, state = self._latest_map, self.parts.robot.body.state()
        if active and state and state.epoch == active.semantic_map.odometry:
            active.localizer.see(scan)
            if self.drive.armed:
                active.semantic_map.integrate(scan)

    def _hear_lidar(self, scan: LidarScan) -> None:
        if active := self.active_map:
            active.localizer.see_lidar(scan)
