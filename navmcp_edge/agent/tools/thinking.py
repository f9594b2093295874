"""The tools that weigh, note and look up evidence without moving."""

from __future__ import annotations

import json
from collections.abc import Iterator

from navmcp_edge.agent.conclusion import answer_from, conclude
from navmcp_edge.agent.evaluator.coverage import searched_places
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.gate.check import judge_after_reading
from navmcp_edge.agent.gate.text import call_for
from navmcp_edge.agent.journeys import mention, place_summary, sign_summary
from navmcp_edge.agent.language.names import object_name
from navmcp_edge.agent.ports import RobotActions
from navmcp_edge.agent.tools.schemas import SearchLedger, WriteNotebook, spelled
from navmcp_edge.core.records import Json

_MAX_MATCHES = 12
_MATCH_CHARACTERS = 280


async def analyze_status(evidence: Evidence, robot: RobotActions) -> Json:
    if text_query := evidence.question.text_query:
        if (answer := conclude(evidence)).unknown:
            return {"status": "insufficient", "missing": f"{answer.text} Call {call_for(text_query)}."}
        return {"status": "complete", "supported_answer": answer.model_dump(exclude_defaults=True)}
    selection, verdict = await judge_after_reading(evidence, robot)
    answer = answer_from(selection, verdict)
    seen = {
        "objects": [mention(instance) for instance in verdict.objects[:_MAX_MATCHES]],
        "searched": [place_summary(place) for place in searched_places(evidence)][:_MAX_MATCHES],
    }
    if answer.unknown:
        calls = "".join(f" Call {spelled(need.call)}." for need in verdict.needs[:1])
        return {"status": "insufficient", "missing": answer.text + calls} | seen
    status = "negative_evidence" if verdict.absent else "complete"
    return {"status": status, "supported_answer": answer.model_dump(exclude_defaults=True)} | seen


async def write_notebook(evidence: Evidence, call: WriteNotebook) -> Json:
    added = [await evidence.add_note(note) for note in call.notes]
    return {"added": sum(added), "duplicates": len(added) - sum(added)}


def search_ledger(evidence: Evidence, call: SearchLedger) -> Json:
    wordings = [call.query.casefold().split(), object_name(call.query).split() or [call.query]]
    matches = [
        line for line in _entries(evidence) if any(all(w in line.casefold() for w in words) for words in wordings)
    ]
    return {"total": len(matches), "matches": [line[:_MATCH_CHARACTERS] for line in matches[:_MAX_MATCHES]]}


def _entries(evidence: Evidence) -> Iterator[str]:
    """Everything in the mission's ledger, a line each: the most telling kinds first, and in each the newest."""
    for note in reversed(evidence.notes.values()):
        yield f"note, turn {note.turn}: {note.text}"
    for instance in reversed(evidence.instances.values()):
        if instance.status != "rejected":
            yield f"object: {json.dumps(mention(instance), ensure_ascii=False)}"
    for sign in (sign for sign in evidence.signs if sign.legible_text):
        yield f"sign: {json.dumps(sign_summary(sign), ensure_ascii=False)}"
    for place in evidence.places:
        yield f"place: {place_summary(place)}; views {' '.join(place.keyframes)}"
    for goal, turn in evidence.open_goals.items():
        yield f"unresolved goal, turn {turn}: {goal}"
    for readings in reversed(evidence.readings.values()):
        yield from (f"reading of {reading.keyframe}: {reading.query} {reading.reply}" for reading in readings)
    for past in reversed(evidence.turns):
        if past.call.tool != "search_ledger":
            exchange = json.dumps([past.call.arguments, past.result], ensure_ascii=False)
            yield f"turn {past.number}: {past.call.tool} {exchange}"
