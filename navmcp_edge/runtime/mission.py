"""One question, from its first turn to its result, whoever plans it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from navmcp_edge.agent.conclusion import conclude, unknown
from navmcp_edge.agent.evaluator.coverage import searched_places
from navmcp_edge.agent.evidence import RESTATED, Evidence
from navmcp_edge.agent.planners import rules
from navmcp_edge.agent.ports import Planner
from navmcp_edge.agent.restating import query_from
from navmcp_edge.agent.tools.schemas import as_call
from navmcp_edge.agent.tools.toolbox import Toolbox
from navmcp_edge.core.errors import LaneFull, ModelError, NavmcpError, StorageError
from navmcp_edge.core.patrol import PatrolReport
from navmcp_edge.core.recorded_events import Called, Ended, Returned
from navmcp_edge.core.records import Answer, ToolCall, Turn
from navmcp_edge.core.result import Outcome, Result
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.localizer import Localizer
from navmcp_edge.runtime.mission_robot import Halted, MissionRobot
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.patrol import NAME as PATROLLER
from navmcp_edge.runtime.patrol import Patroller

T = TypeVar("T")
_log = logging.getLogger(__name__)

_WRAP_UP_S = 12.0
"""Walking ends this long before the time limit, which leaves time to read a crop and answer."""
_COMPARING_S = 90.0
"""The same for a patrol, which then has two sets of views to compare."""
_LAST_WORD_S = 0.5
_OUT_OF_TIME: tuple[Outcome, str, str] = "unknown", "time_limit", "time ran out"
_FAILURES = {StorageError: "storage_failed", ModelError: "model_failed", LaneFull: "overloaded"}


class MissionOver(Exception):
    """The mission has ended before an answer. `Mission.close` gives the result."""


class Mission:
    def __init__(
        self,
        parts: Parts,
        drive: Drive,
        robot: MissionRobot,
        evidence: Evidence,
        report: Callable[[str], None],
        localizer: Localizer | None = None,
    ) -> None:
        self._localizer = localizer
        self.evidence, self.robot = evidence, robot
        self._parts, self._drive, self._report = parts, drive, report
        self._toolbox = Toolbox(evidence, robot, may_show_pictures=parts.settings.planner.send_pictures)
        self._from_m, self._from_held_s = drive.walked_m - evidence.walked_before_m, drive.held_s
        self.calling: ToolCall | None = None
        """The call in progress."""
        self._ending: tuple[Outcome, str, str] | None = None
        self._ended = asyncio.Event()
        self._background: list[asyncio.Task[None]] = []
        self._result: Result | None = None
        self._patroller = Patroller(parts, robot, evidence) if evidence.question.is_patrol and robot.visit else None
        self._patrolled: tuple[Answer, PatrolReport] | None = None
        self._closing = asyncio.Lock()
        self._from_bytes = self._policy_bytes()
        self.go_back = parts.settings.mission.return_to_start
        wrap_up_s = _COMPARING_S if self._patroller else _WRAP_UP_S
        robot.walk_until_s = evidence.brief.time_limit_s - min(wrap_up_s, evidence.time_left_s / 4)

    @property
    def over(self) -> bool:
        return self._ending is not None

    @property
    def closed(self) -> bool:
        """Whether it has let go of the robot, which comes after `over` if it walks back to its start."""
        return self._result is not None

    async def begin(self) -> None:
        for written in self.evidence.corrections(RESTATED)[-1:]:  # A resumed mission keeps its restated query.
            self.evidence.restate(query_from(written))
        await self.robot.seek_what_is_asked()
        robot = self.robot
        for work in (
            robot.observer.run,
            robot.tracer.run,
            robot.keep_committing,
            self._time_out,
        ):
            self._background.append(asyncio.ensure_future(work()))
            self._background[-1].add_done_callback(self.watch)

    def stop(self, reason: str) -> None:
        """Stop the robot now, also on its way back to the start, and end the mission."""
        if not self.closed:
            self._drive.disarm(reason)
        self._end("stopped", reason, f"I was stopped ({reason.replace('_', ' ')})")

    def call_off(self, reason: str) -> None:
        """End the mission with the best answer so far, and walk back to its start."""
        self.go_back = True
        self.wrap_up(reason, f"I had to turn back ({reason.replace('_', ' ')})")

    def wrap_up(self, reason: str, why: str) -> None:
        """End the mission with the best answer so far."""
        self._end("unknown", reason, why)

    def watch(self, task: asyncio.Future[Any]) -> None:
        """End the mission if this finished task, which it depends on, failed."""
        if not task.cancelled() and (error := task.exception()):
            self._fail(error)

    async def run(self, planner: Planner) -> Result:
        """Let a planner drive the mission to its end."""
        try:
            await self._unless_over(self.robot.find_itself())
            if self._patroller:
                self._patrolled = await self._unless_over(self._patroller.run())
                self._end("answered", "evidence_found", "")
            while not self.over:
                call = await self._unless_over(planner.decide(self.evidence))
                await self.call(call, planner.name)
        except MissionOver:
            pass
        except asyncio.CancelledError:
            self.stop("cancelled")
            await self.close(planner.name, planner.uplink_bytes)
            raise
        return await self.close(planner.name, planner.uplink_bytes)

    async def call(self, call: ToolCall, planner: str) -> Turn:
        """Take one turn. Raises `MissionOver` if the mission ends first. Cancelling it halts the robot."""
        self._report(_in_words(call))
        self._parts.emit(Called(planner, call.tool, call.arguments))
        self.calling = call
        try:
            turn = await self._unless_over(self._toolbox.run(call, planner))
        finally:
            self.calling = None
        self._parts.emit(Returned(turn.number, turn.result))
        if "error" in turn.result:
            self._report(f"refused: {turn.result['error']}")
        if answer := self._toolbox.answer:
            self._end(*(("answered", "evidence_found") if answer.supported else ("unknown", self._why_unknown())), "")
        elif turn.number >= self._parts.settings.mission.max_turns:
            self.wrap_up("turn_limit", "I ran out of turns")
        elif turn.started_s >= self.robot.walk_until_s and turn.result.get("stop_reason") == "budget":
            self._end(*_OUT_OF_TIME)
        return turn

    async def close(self, planner: str, uplink_bytes: int = 0) -> Result:
        """End the mission if it is still going, and commit its result."""
        async with self._closing:
            if self._result is None:
                if not self.over:
                    self.stop("closed")
                for task in self._background:
                    task.cancel()
                await asyncio.gather(*self._background, return_exceptions=True)
                result = await self._commit(planner, uplink_bytes)
                self._parts.emit(Ended(result.as_json()))
                try:
                    if self.go_back and self._drive.armed:
                        await self.robot.go_back()
                finally:
                    self._result = result
                    if self._localizer:
                        self._localizer.follower = None
            return self._result

    async def _commit(self, planner: str, uplink_bytes: int) -> Result:
        assert self._ending is not None
        evidence, (status, reason, why) = self.evidence, self._ending
        if self._toolbox.answer is None:
            with suppress(NavmcpError, Halted, asyncio.TimeoutError):
                await self.robot.commit_findings()
                if status == "unknown":  # Out of time or turns: the best supported answer, if there is one.
                    last_word = self._toolbox.run(as_call(conclude(evidence)), rules.NAME)
                    await asyncio.wait_for(last_word, max(evidence.time_left_s, _LAST_WORD_S))
        answer, report = self._patrolled if self._patrolled and status == "answered" else (self._toolbox.answer, None)
        planner = PATROLLER if self._patroller else planner
        if answer and answer.supported and status == "unknown":
            status, reason, planner = "answered", "evidence_found", rules.NAME
        elif why:
            best = conclude(evidence) if status == "unknown" else None
            text = f"{best.text} Then {why}." if best and best.unknown else unknown(evidence, why).text
            answer = Answer(text, best.choice if best else None, answer.citations if answer else (), supported=False)
        assert answer is not None
        if visit := self.robot.visit:
            await visit.save_or_warn()
        result = Result(
            evidence.mission,
            evidence.brief,
            status,
            reason,
            answer,
            tuple(searched_places(evidence)),
            planner,
            len(evidence.turns),
            self._drive.walked_m - self._from_m,
            evidence.now(),
            self._drive.held_s - self._from_held_s,
            uplink_bytes + self._policy_bytes() - self._from_bytes,
            (*self._drive.warnings, *([visit.warning] if visit and visit.warning else [])),
            self.robot.tracer.trajectory(),
            visit.status if visit else None,
            report.changes if report else () if self._patroller else None,
            report,
        )
        for warning in result.warnings:
            _log.warning(warning)
        with suppress(NavmcpError):  # An answer stands without its map.
            await self.robot.tracer.commit()
        try:
            await self._parts.lanes.run("ledger", partial(self._parts.ledger.close_mission, result))
        except StorageError as error:
            return replace(result, status="failed", reason="storage_failed", answer=Answer(str(error), None, (), False))
        return result

    async def _unless_over(self, work: Coroutine[Any, Any, T]) -> T:
        if self.over:
            work.close()
            raise MissionOver
        task, ended = asyncio.ensure_future(work), asyncio.ensure_future(self._ended.wait())
        try:
            await asyncio.wait([task, ended], return_when=asyncio.FIRST_COMPLETED)
        finally:
            ended.cancel()
            if task.cancel():
                self._drive.halt()
                await asyncio.wait([task])
        self.watch(task)
        if task.cancelled() or task.exception():
            raise MissionOver
        return task.result()

    async def _time_out(self) -> None:
        await asyncio.sleep(self.evidence.time_left_s - _LAST_WORD_S)
        self._end(*_OUT_OF_TIME)

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, Halted):
            self.stop(str(error))
        elif isinstance(error, NavmcpError):
            self._end("failed", getattr(error, "reason", _FAILURES.get(type(error), "fault")), str(error).rstrip("."))
        else:
            _log.error("The mission failed", exc_info=error)
            self._end("failed", "internal_error", f"something went wrong inside ({error!r})")

    def _end(self, status: Outcome, reason: str, why: str) -> None:
        if self._ending is None:
            self._ending = status, reason, why
            if status in ("stopped", "failed"):
                self._drive.disarm(reason)
                self._parts.summarizer.interrupt()
            self._drive.halt()
            self._ended.set()

    def _policy_bytes(self) -> int:
        return self._parts.policy.uplink_bytes if self._parts.policy else 0

    def _why_unknown(self) -> str:
        walks = [turn.result["stop_reason"] for turn in self.evidence.turns if "stop_reason" in turn.result]
        return "stuck" if walks and walks[-1] == "stuck" else "insufficient_evidence"


def _in_words(call: ToolCall) -> str:
    subject = next((call.arguments[key] for key in ("target", "instruction", "action") if key in call.arguments), "")
    return f"{call.tool} {subject}".strip()[:120]
