"""The built-in planner. It fetches what the evaluator lacks, and keeps no state, so it can take over at any turn."""

from __future__ import annotations

from collections.abc import Sequence

from navmcp_edge.agent.conclusion import conclude, judge, unknown
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Need
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.gate.text import arguments_for
from navmcp_edge.agent.tools import schemas
from navmcp_edge.core.records import ToolCall, Turn
from navmcp_edge.core.text_query import TextQuery

NAME = "rules"
_MAX_STUCK_CALLS = 3
_MAX_FINDS = 2
"""What was found may be rejected later, so a search that has found something may be made once more."""


class RulesPlanner:
    name = NAME
    uplink_bytes = 0

    async def decide(self, evidence: Evidence) -> ToolCall:
        return schemas.as_call(_next_step(evidence))


def _next_step(evidence: Evidence) -> schemas.Arguments:
    own = [turn for turn in evidence.turns if turn.planner == NAME and "cut_short" not in turn.result]
    if (text_query := evidence.question.text_query) and evidence.question.understood:
        return _read(evidence, text_query, own) or _answer(evidence, own)
    needs = judge(Selection(evidence)).needs
    return next((need.call for need in needs if not _spent(need, own)), None) or _answer(evidence, own)


def _spent(need: Need, own: Sequence[Turn]) -> bool:
    """Whether making the call again would add nothing."""
    endings = _endings(own, need.call)
    if not isinstance(need.call, schemas.NavigateToObject):
        return any(ending != "budget" for ending in endings)
    either = {*endings, *_endings(own, need.call.model_copy(update={"find_all": not need.call.find_all}))}
    return (
        "exhausted" in either
        or endings.count("stuck") >= _MAX_STUCK_CALLS
        or endings.count("found") >= _MAX_FINDS
        or ("searched" in either and not need.onward)
    )


def _read(evidence: Evidence, text_query: TextQuery, own: Sequence[Turn]) -> schemas.Arguments | None:
    read = schemas.ReadText.model_validate(arguments_for(text_query))
    endings = _endings(own, read)
    over = not {"found", "searched", "exhausted"}.isdisjoint(endings) or endings.count("stuck") >= _MAX_STUCK_CALLS
    return None if over or (endings[-1:] != ["budget"] and not conclude(evidence).unknown) else read


def _answer(evidence: Evidence, own: Sequence[Turn]) -> schemas.Arguments:
    answer = conclude(evidence)
    if _endings(own, answer):  # The mission would have ended had the gate accepted it.
        return unknown(evidence, "the evidence does not bear out my answer", answer.choice, answer.citations)
    return answer


def _endings(turns: Sequence[Turn], arguments: schemas.Arguments) -> list[str]:
    call = schemas.as_call(arguments)
    return [turn.result.get("stop_reason", "stuck") for turn in turns if turn.call == call]
