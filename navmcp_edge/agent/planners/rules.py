"""The built-in planner. It keeps no state: each decision comes from the ledger, so it can take over at any turn."""

from __future__ import annotations

from collections.abc import Sequence

from navmcp_edge.agent import details, queries
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.findings import Findings, asks_of_any_place, subject_of
from navmcp_edge.agent.gate.text import arguments_for
from navmcp_edge.agent.tools import schemas
from navmcp_edge.agent.verdicts import unknown, verdict
from navmcp_edge.core.records import Instance, ToolCall, Turn
from navmcp_edge.core.targets import ObjectTarget
from navmcp_edge.core.text_query import TextQuery

NAME = "rules"
_STEPS = 120
_MAX_STUCK_CALLS = 3


class RulesPlanner:
    name = NAME
    uplink_bytes = 0

    async def decide(self, evidence: Evidence) -> ToolCall:
        return schemas.as_call(_next_step(evidence))


def _next_step(evidence: Evidence) -> schemas.Arguments:
    wanted = subject_of(evidence.question)
    own = [turn for turn in evidence.turns if turn.planner == NAME and "cut_short" not in turn.result]
    if text_query := evidence.question.text_query:
        return _read(evidence, text_query, own) or _answer(evidence, own)
    if wanted is None:
        return _glance(evidence, own) or verdict(evidence)
    findings, kind = Findings(evidence, wanted), evidence.question.kind
    search = _search(wanted, find_all=kind == "count")
    endings = [turn.result.get("stop_reason", "stuck") for turn in _made(own, search)]
    may_search = "exhausted" not in endings and endings.count("stuck") < _MAX_STUCK_CALLS
    # Where something stood before a restart is known only by the name that its room had then.
    usable = (i for i in findings.found if kind != "location" or i.places or i.epoch == evidence.epoch)
    subject = next((instance for instance in usable if instance.inspected), None)
    if kind == "count" or (subject is None and kind == "existence"):
        # A second call after "searched" would look for another room of the same name, which one "no" does not need.
        unchecked = any(not instance.inspected for instance in findings.found)
        if (
            may_search
            and (findings.gap or unchecked)
            and ("searched" not in endings or asks_of_any_place(evidence.question))
        ):
            return search
    elif subject is None:
        if may_search:
            return search
    elif step := _study(evidence, subject, findings.found, own):
        return step
    return _answer(evidence, own)


def _read(evidence: Evidence, text_query: TextQuery, own: Sequence[Turn]) -> schemas.Arguments | None:
    read = schemas.ReadText.model_validate(arguments_for(text_query))
    endings = [turn.result.get("stop_reason", "stuck") for turn in _made(own, read)]
    over = not {"found", "searched", "exhausted"}.isdisjoint(endings) or endings.count("stuck") >= _MAX_STUCK_CALLS
    return None if over or (endings[-1:] != ["budget"] and not verdict(evidence).unknown) else read


def _answer(evidence: Evidence, own: Sequence[Turn]) -> schemas.Arguments:
    answer = verdict(evidence)
    if refused := [turn for turn in _made(own, answer) if "error" in turn.result]:
        return unknown(
            evidence, refused[-1].result["error"].split(". ")[0].rstrip("."), answer.choice, answer.citations
        )
    return answer


def _search(wanted: ObjectTarget, *, find_all: bool) -> schemas.NavigateToObject:
    return schemas.NavigateToObject(
        target=wanted.name[:80],
        attributes=[word[:80] for word in wanted.attributes[:8]],
        rooms=[room[:80] for room in wanted.rooms[:8]],
        near=wanted.near.name[:80] if wanted.near else None,
        find_all=find_all,
        max_steps=_STEPS,
    )


def _glance(evidence: Evidence, own: Sequence[Turn]) -> schemas.Arguments | None:
    """For a question about a room itself: go there, and put it to the summarizer."""
    if (place := evidence.question.place) is None:
        return None
    go = schemas.NavigateByInstruction(instruction=f"search the {place}"[:500], max_steps=_STEPS)
    if all(turn.result.get("stop_reason") == "budget" for turn in _made(own, go)):
        return go
    query = queries.detail(evidence.question)
    views = [room.keyframes[0] for room in evidence.places if place in room.names and room.keyframes]
    if not views or any(turn.call.tool == "review_image" for turn in own):
        return None
    return schemas.ReviewImage(keyframe=views[0], question=query.text, options=list(query.options))


def _study(
    evidence: Evidence, subject: Instance, found: Sequence[Instance], own: Sequence[Turn]
) -> schemas.Arguments | None:
    """What is left to learn about the subject once it has been found."""
    kind = evidence.question.kind
    if kind == "existence":
        return None
    if kind == "location":
        # A stray object says nothing of its room: the furniture round it does.
        sweep = schemas.NavigateByInstruction(instruction="search this room", max_steps=_STEPS)
        swept = any(p.searched and p.names for p in evidence.places if (p.epoch, p.id) == (subject.epoch, subject.room))
        return None if swept or subject.epoch != evidence.epoch or _made(own, sweep) else sweep
    return next((zoom for zoom in details.looks_wanted(evidence, subject, found) if not _made(own, zoom)), None)


def _made(turns: Sequence[Turn], arguments: schemas.Arguments) -> list[Turn]:
    call = schemas.as_call(arguments)
    return [turn for turn in turns if turn.call == call]
