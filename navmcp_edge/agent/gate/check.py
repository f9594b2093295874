"""The answer gate. Whichever planner offers an answer, code checks it against the evidence that it cites."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from navmcp_edge.agent import queries
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.findings import Findings, describe, subject_of
from navmcp_edge.agent.gate.demands import unmet_demand
from navmcp_edge.agent.gate.details import check_detail
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.gate.text import check_text, unread_quote
from navmcp_edge.agent.language.answers import Meaning, meaning
from navmcp_edge.agent.language.names import plural
from navmcp_edge.agent.ports import RobotActions
from navmcp_edge.agent.text_answers import Unread
from navmcp_edge.core.household import HALLWAY, ROOM_KINDS
from navmcp_edge.core.records import Citation, Instance, Reading, Sighting
from navmcp_edge.core.targets import beside
from navmcp_edge.perception.reach import reach_in_words

Shown = list[tuple[Instance, Sighting]]


async def check_answer(
    evidence: Evidence, robot: RobotActions, text: str, choice: str | None, cited: Sequence[str]
) -> tuple[Citation, ...]:
    """The citations, each with what it proves. Raises `Refusal` if they do not carry the answer."""
    question, cited = evidence.question, list(dict.fromkeys(cited))
    for keyframe in cited:
        require_keyframe(evidence, keyframe)
    if not cited:
        raise Refusal("Cite at least one keyframe that shows what you claim, or answer with unknown=true.")
    said = _asserted(evidence, text, choice)
    if question.text_query:
        try:
            return check_text(evidence, question.text_query, text, choice, cited)
        except Unread as lacking:
            raise Refusal(f"{lacking}, or answer with unknown=true.") from None
    if quoted := unread_quote(evidence, text):
        raise Refusal(f"{quoted[:80]!r} has not been read from two views. Call read_text, or leave it out.")
    wanted = subject_of(question)
    if wanted is None:
        return _what_was_read(evidence, cited)
    if not evidence.shown.isdisjoint(cited):  # The planner may know a porch when it sees one, though the map cannot.
        nameable = all(room in (*ROOM_KINDS, HALLWAY) for room in wanted.rooms)
        wanted = wanted if nameable or said.absent or question.kind == "count" else replace(wanted, rooms=())
    findings = Findings(evidence, wanted)
    citations = await _support(evidence, robot, findings, said, choice or text, cited)
    if why := unmet_demand(evidence, findings, said, cited):
        raise Refusal(f"{why}. Look further, or answer with unknown=true.")
    return citations


def with_reach(evidence: Evidence, text: str, choice: str | None) -> str:
    """An accepted answer. A "no" is a claim about what was seen, so it says how far that goes, whoever worded it."""
    question = evidence.question
    if question.subject is None or question.text_query or not meaning(choice or text, question).absent:
        return text
    return f"{text}{'.' * text[-1].isalnum()} {reach_in_words(question.subject)}"


async def _support(
    evidence: Evidence, robot: RobotActions, findings: Findings, said: Meaning, words: str, cited: Sequence[str]
) -> tuple[Citation, ...]:
    question = evidence.question
    if said.absent:
        return _absence(evidence, findings, cited)
    if question.kind == "count":
        return _count(evidence, findings, said, cited)
    if question.kind == "existence" and said.yes is None:
        raise Refusal("Say plainly yes or no.")
    shown = _shown(findings, cited)
    if question.kind == "existence" and (said.count or 0) > len(findings.found):
        raise Refusal(f"Only {len(findings.found)} can be confirmed, not {said.count}.")
    if question.kind == "location" or (said.room and findings.wanted.rooms == question.places):
        shown = _located(evidence, shown, said)
    if question.kind in ("existence", "location"):
        return _cite(evidence, shown)
    reading = await check_detail(evidence, robot, shown, said, words)
    return _cite(evidence, shown, reading)


def require_keyframe(evidence: Evidence, keyframe: str) -> None:
    if keyframe not in evidence.keyframes:
        newest = ", ".join(list(evidence.keyframes)[-3:]) or "none yet"
        raise Refusal(f"Keyframe {keyframe!r} does not exist in this mission (newest: {newest}). Look again.")


def _asserted(evidence: Evidence, text: str, choice: str | None) -> Meaning:
    question = evidence.question
    written = meaning(text, question)
    if choice is None:
        if question.choices:
            raise Refusal(f"Give one of the choices: {list(question.choices)}.")
        return written
    chosen = meaning(choice, question)
    if chosen.padding:
        raise Refusal(f"{choice!r} is not a real choice.")
    clashes = [
        ours is not None and theirs is not None and ours != theirs
        for ours, theirs in (
            (chosen.yes, written.yes),
            (chosen.colour, written.colour),
            (None if chosen.count_at_least else chosen.count, written.count),
            (chosen.room, written.room),
        )
    ]
    if any(clashes) or (written.absent and not chosen.absent):
        raise Refusal(f"The text contradicts the choice {choice!r}. Make them agree.")
    return chosen


def _shown(findings: Findings, cited: Sequence[str]) -> Shown:
    shown = [(i, s) for keyframe in cited for i in findings.found for s in i.sightings if s.keyframe == keyframe]
    if shown:
        return shown
    name = findings.wanted.name
    if findings.found:
        raise Refusal(f"No cited keyframe shows the {name}. Cite {findings.found[0].best.keyframe}, which does.")
    raise Refusal(
        f"No cited keyframe shows a confirmed {name} that fits the question. {_to_search(findings)}, "
        "or answer with unknown=true."
    )


def _to_search(findings: Findings, *, find_all: bool = False) -> str:
    wanted = findings.wanted
    arguments = {
        "attributes": list(wanted.attributes),
        "rooms": list(wanted.rooms),
        "near": wanted.near and wanted.near.name,
    }
    given = "".join(f", {key}={value!r}" for key, value in arguments.items() if value)
    return f"Call navigate_to_object(target={wanted.name!r}{given}{', find_all=true' * find_all})"


def _absence(evidence: Evidence, findings: Findings, cited: Sequence[str]) -> tuple[Citation, ...]:
    name = findings.wanted.name
    if findings.found:
        raise Refusal(f"A {name} was confirmed there: see {findings.found[0].best.keyframe}.")
    if gap := findings.gap:
        raise Refusal(f"Not enough coverage to say that there is no {name}: {gap}. {_to_search(findings)}.")
    citations = tuple(
        Citation(evidence.keyframes[keyframe], f"no {name} in this view of the {place.name}")
        for keyframe in cited
        for place in [place for place in findings.scope if keyframe in place.keyframes][:1]
    )
    if not citations:
        views = ", ".join(keyframe for place in findings.scope for keyframe in place.keyframes[:3])
        raise Refusal(f"No cited keyframe is a view of the place that was searched. Cite some of {views}.")
    return citations


def _count(evidence: Evidence, findings: Findings, said: Meaning, cited: Sequence[str]) -> tuple[Citation, ...]:
    if said.count is None:
        raise Refusal("Give the number.")
    things, counted = plural(findings.wanted.name), findings.counted
    if said.count > len(counted):
        # Objects close together can merge into one instance, but two boxes in one picture are two objects.
        rooms = {place.id for place in findings.scope}
        for keyframe in cited:
            boxes = [(evidence.instances.get(s.instance), s) for s in evidence.sightings[keyframe]]
            there = [(i, s) for i, s in boxes if i and findings.wanted.might_be(i) and i.room in rooms]
            if counted and len(there) == said.count:
                return _cite(evidence, there)
    if said.count != len(counted) and not (said.count_at_least and said.count < len(counted)):
        views = ", ".join(f"object {instance.id} in {instance.best.keyframe}" for instance in counted) or "none"
        raise Refusal(
            f"The count {said.count} disagrees with the {len(counted)} distinct {things} confirmed ({views}), and no "
            f"cited picture shows {said.count}. {_to_search(findings, find_all=True)}, or give that count."
        )
    if not said.count_at_least and (gap := findings.gap):
        raise Refusal(f"There may be more {things}: {gap}. {_to_search(findings, find_all=True)}.")
    shown = _shown(findings, cited)
    uncited = [instance for instance in counted if all(instance is not other for other, _ in shown)]
    return _cite(evidence, shown + [(instance, instance.best) for instance in uncited])


def _located(evidence: Evidence, shown: Shown, said: Meaning) -> Shown:
    first = shown[0][0]
    if said.room:
        shown = [(instance, sighting) for instance, sighting in shown if said.room in instance.places]
        if not shown and first.places:
            raise Refusal(f"The cited {first.label} is in the {first.places[0]}, not the {said.room}.")
        if not shown:
            raise Refusal("Its room has not been identified. Call navigate_by_instruction('search this room').")
    elif said.anchor:
        anchors = describe(said.anchor).among(list(evidence.instances.values()))
        seen = [(i, s) for i, s in shown if s.keyframe in evidence.shown or any(beside(i, a) for a in anchors)]
        if not seen:
            raise Refusal(f"No {said.anchor} is confirmed by the {first.label}. Look for one, or name the room.")
        return seen
    elif evidence.question.kind == "location" and not any(s.keyframe in evidence.shown for _, s in shown):
        raise Refusal("Say which room it is in, or what it is next to.")
    return shown


def _what_was_read(evidence: Evidence, cited: Sequence[str]) -> tuple[Citation, ...]:
    """With no subject to detect, all that can be checked is that the pictures were looked at."""
    citations = []
    for keyframe in cited:
        readings = evidence.readings.get(keyframe)
        if not readings and keyframe not in evidence.shown:
            raise Refusal(f"Nobody has read {keyframe}. Call review_image on it first.")
        # A caption is often invented, so it is never a claim.
        asked = [f"{r.query} {r.reply}" for r in readings or () if r.query != queries.CAPTION.text]
        seen = "seen by the planner" if keyframe in evidence.shown else "the view from there"
        citations.append(Citation(evidence.keyframes[keyframe], asked[-1] if asked else seen))
    return tuple(citations)


def _cite(evidence: Evidence, shown: Shown, reading: Reading | None = None) -> tuple[Citation, ...]:
    citations: dict[str, Citation] = {}
    for instance, sighting in shown:
        together = sum(other.keyframe == sighting.keyframe for _, other in shown)
        claim = instance.label if together == 1 else f"{together} {plural(instance.label)}"
        if reading and reading.instance == instance.id:
            claim += f" ({reading.reply})"
        citation = Citation(
            evidence.keyframes[sighting.keyframe], ", ".join([claim, *instance.places[:1]]), sighting.box
        )
        citations.setdefault(sighting.keyframe, citation)
    return tuple(citations.values())
