"""A mission over a recording in place of a robot. It ends as any other does: with the gate, and a `Result`."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from navmcp_edge.agent.conclusion import conclude
from navmcp_edge.agent.descriptions import names_asked
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.planners import rules
from navmcp_edge.agent.ports import Planner
from navmcp_edge.agent.tools.schemas import as_call
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.question import Question
from navmcp_edge.core.recorded_events import RecordedMission
from navmcp_edge.core.records import ToolCall
from navmcp_edge.core.result import Brief, Result
from navmcp_edge.core.storage import Ledger
from navmcp_edge.runtime.mission import Mission
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.replay import passes
from navmcp_edge.runtime.replay.player import Player
from navmcp_edge.runtime.replay.robot import NAME, ReplayRobot


@dataclass(frozen=True)
class Request:
    """At least one is given."""

    mission: RecordedMission | None
    """None is the whole recording."""
    question: Question | None
    """None is the mission's own."""


class Replay:
    def __init__(self, parts: Parts, replay_robot: ReplayRobot, scratch: Ledger, report: Callable[[str], None]) -> None:
        """`scratch` takes the evidence of missions that are played only for the map that they left."""
        self._parts, self._scratch, self.player = parts, scratch, Player(parts, replay_robot, report)
        self._playing: asyncio.Future[list[tuple[str, ToolCall]]] | None = None
        self._mission: Mission | None = None
        self._opened = False

    def stop(self) -> None:
        if self._mission:
            self._mission.stop("interrupted")
        elif self._playing:
            self._playing.cancel()

    async def run(self, tape: passes.Tape, request: Request, planner: Planner) -> Result | None:
        """None if it was stopped before the mission in question began."""
        player = self.player
        playing = self._playing = asyncio.ensure_future(self._play(tape, request))
        await asyncio.wait([playing])
        if not (self._opened and player.evidence.epoch):
            if playing.cancelled():
                return None
            playing.result()
            raise BadInput("The recording has no odometry, so nothing in it can be placed. Was the robot connected?")
        player.evidence.walked_before_m = player.replay_robot.walked_m - player.from_m
        held_s, player.replay_robot.held_s = player.replay_robot.held_s, 0.0
        mission = self._mission = Mission(self._parts, player.drive, player.robot, player.evidence, player.report)
        player.replay_robot.held_s, player.robot.walk_until_s = held_s, float("inf")
        if playing.cancelled():
            mission.stop("interrupted")
        mission.watch(playing)
        return await mission.run(_Opening([] if mission.over else playing.result(), planner))

    async def _play(self, tape: passes.Tape, request: Request) -> list[tuple[str, ToolCall]]:
        """Gives the answers to put to the gate before the planner is asked, each with who gave it."""
        player, recorded = self.player, request.mission
        if request.question:
            self._open(request.question, True)
            await passes.browse(player, tape, recorded.began if recorded else None)
            if player.semantic_map:
                await player.robot.commit_findings()
            return []
        assert recorded is not None
        accepted = await passes.repeat(player, tape, recorded.began, self._open)
        await player.robot.relate(names_asked(player.evidence.question))
        answers = []
        if accepted and accepted[0] != rules.NAME:
            name, call = accepted
            cited = [player.keyframes[k] for k in call.arguments.get("citations", ()) if k in player.keyframes]
            answers.append((name, ToolCall(call.tool, call.arguments | {"citations": cited})))
        concluded = recorded.result is not None and recorded.result["status"] in ("answered", "unknown")
        if concluded and not player.views_differing and self._parts.settings.planner.kind == rules.NAME:
            # Nothing has changed, so a further look would give evidence that the robot did not have.
            return [*answers, (rules.NAME, as_call(conclude(player.evidence)))]
        await player.robot.commit_findings()
        return answers

    def _open(self, question: Question, wanted: bool) -> None:
        parts, self._opened = self._parts, wanted
        limit_s = parts.settings.mission.time_limit_s
        brief = Brief(question, limit_s, NAME, parts.detector.engine, parts.robot.profile.name)
        self.player.open(brief, parts.ledger if wanted else self._scratch)


class _Opening:
    """Makes some given calls, and then leaves it to a planner."""

    def __init__(self, calls: list[tuple[str, ToolCall]], planner: Planner) -> None:
        self._calls, self._planner, self.name = calls, planner, planner.name

    @property
    def uplink_bytes(self) -> int:
        return self._planner.uplink_bytes

    async def decide(self, evidence: Evidence) -> ToolCall:
        if self._calls:
            self.name, call = self._calls.pop(0)
            return call
        call = await self._planner.decide(evidence)
        self.name = self._planner.name
        return call
