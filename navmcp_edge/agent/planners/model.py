"""The `remote` and `local` planners: a model decides while it can, and the rules planner whenever it cannot."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.planners.dialogue import Abilities, Dialogue
from navmcp_edge.agent.planners.link import PlannerLink
from navmcp_edge.agent.planners.loops import LoopWatch
from navmcp_edge.agent.planners.rules import RulesPlanner
from navmcp_edge.agent.planners.wording import NotACall
from navmcp_edge.core.chat import Chat, ChatFailure
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.ports import Lanes
from navmcp_edge.core.records import ToolCall
from navmcp_edge.core.settings import Settings

_MAX_OUTAGE_TURNS = 4
"""The most turns between two tries of a link that is down."""
_SHARE_OF_TIME_LEFT = 1 / 3
"""What one decision may take. The rest is kept for the rules planner to walk in."""


class PlannerLost(NavmcpError):
    """In a strict mission: its endpoint is down or refuses it, which says nothing of the model."""

    reason = "planner_lost"


class PlannerFailed(NavmcpError):
    """In a strict mission: the model makes no call."""

    reason = "planner_failed"


class ModelPlanner:
    """Plans one mission."""

    def __init__(
        self, chat: Chat, abilities: Abilities, settings: Settings, lanes: Lanes, report: Callable[[str], None]
    ) -> None:
        self.name: str = settings.planner.kind
        self._kind, self._report, self._strict = settings.planner.kind, report, settings.mission.strict
        self._link = PlannerLink(chat, lanes, settings.planner)
        self._dialogue = Dialogue(self._link, abilities, settings, report)
        self._rules, self._watch = RulesPlanner(), LoopWatch(self._kind)
        self._next_try: float = 0
        """The number of the turn at which the model is asked again."""
        self._outages = self._loops = 0

    @property
    def uplink_bytes(self) -> int:
        return self._link.sent_bytes

    async def decide(self, evidence: Evidence) -> ToolCall:
        if self._strict:
            return await self._insist(evidence)
        if self._watch.looping(evidence.turns):
            self._loops += 1
            self._stand_down(evidence, "keeps making repeated or refused calls", 2**self._loops)
        if evidence.turn >= self._next_try and not self._link.told_to_wait and (call := await self._consult(evidence)):
            if self.name != self._kind:
                self._report(f"planner: the {self._kind} planner has the mission again")
            self.name, self._outages = self._kind, 0
            return call
        self.name = self._rules.name
        return await self._rules.decide(evidence)

    async def _insist(self, evidence: Evidence) -> ToolCall:
        try:
            return await self._dialogue.next_call(evidence, retry=True)
        except NotACall as bad:
            raise PlannerFailed(f"The {self._kind} planner sends {bad} in place of a call.") from None
        except ChatFailure as failure:
            raise PlannerLost(f"The {self._kind} planner cannot be used: {failure}") from None

    async def _consult(self, evidence: Evidence) -> ToolCall | None:
        asking = self._dialogue.next_call(evidence, retry=self._outages == 0)
        try:
            return await asyncio.wait_for(asking, evidence.time_left_s * _SHARE_OF_TIME_LEFT)
        except asyncio.TimeoutError:
            self._stand_down(evidence, "is too slow for the time that is left", math.inf)
        except NotACall as bad:
            self._stand_down(evidence, f"sends {bad} in place of a call", 2 ** (self._outages + 1))
        except ChatFailure as failure:
            if failure.fault == "misconfigured":
                self._stand_down(evidence, f"cannot be used: {failure}", math.inf)
            elif failure.fault in ("link", "timeout"):
                self._stand_down(evidence, f"is not answering: {failure}", min(2**self._outages, _MAX_OUTAGE_TURNS))
            else:
                self._stand_down(evidence, f"rejects every form of request: {failure}", 2 ** (self._outages + 2))
        self._outages += 1
        return None

    def _stand_down(self, evidence: Evidence, why: str, turns: float) -> None:
        self._next_try = evidence.turn + turns
        span = "finishes the mission" if turns == math.inf else "carries on meanwhile"
        self._report(f"planner: the {self._kind} planner {why.rstrip('.')}. The rules planner {span}.")
