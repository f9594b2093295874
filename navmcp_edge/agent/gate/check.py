"""The answer gate. Whichever planner offers an answer, it is set against the evaluator's verdict and what it cites."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from navmcp_edge.agent.claims import agreement
from navmcp_edge.agent.conclusion import answer_from, judge, views_of
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Verdict
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.gate.citations import cite
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.gate.text import check_text, unread_quote
from navmcp_edge.agent.language.answers import Meaning, meaning
from navmcp_edge.agent.ports import RobotActions
from navmcp_edge.agent.text_answers import Unread
from navmcp_edge.agent.tools.schemas import ZoomInObject, spelled
from navmcp_edge.core import query as q
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.core.records import Answer, Citation
from navmcp_edge.perception.reach import reach_in_words
from navmcp_edge.perception.relations import Fit

_MAX_READINGS = 12


async def check_answer(
    evidence: Evidence, robot: RobotActions, text: str, choice: str | None, cited: Sequence[str]
) -> Answer:
    """The answer with its citations, its basis and what it assumes. Raises `Refusal` if the evidence falls short."""
    question, cited = evidence.question, list(dict.fromkeys(cited))
    for keyframe in cited:
        require_keyframe(evidence, keyframe)
    if not cited:
        raise Refusal("Cite at least one keyframe that shows what you claim, or answer with unknown=true.")
    if isinstance(question.query, q.Arrive):
        return _arrival(evidence, text, cited)
    if question.text_query:
        _asserted(evidence, text, choice)
        try:
            citations = check_text(evidence, question.text_query, text, choice, cited)
        except Unread as lacking:
            raise Refusal(f"{lacking}, or answer with unknown=true.") from None
        return Answer(text, choice, citations, True, "read" if question.understood else "planner")

    selection = Selection(evidence)
    verdict = judge(selection)
    own = answer_from(selection, verdict)
    if not own.unknown and (own.text, own.choice) == (text, choice):
        return _accepted(evidence, verdict, text, choice, cited)
    said = _asserted(evidence, text, choice)
    if quoted := unread_quote(evidence, text):
        raise Refusal(f"{quoted[:80]!r} has not been read from two views. Call read_text, or leave it out.")
    selection, verdict = await judge_after_reading(evidence, robot)
    fit = agreement(selection, verdict, verdict.value, choice or text, said) if question.understood else Fit.MAYBE
    if fit == Fit.YES and (verdict.value is not None or said.absent):
        return _accepted(evidence, verdict, text, choice, cited)
    return _on_the_planners_word(evidence, verdict, fit, said, Answer(text, choice, (), True, "planner"), cited)


async def judge_after_reading(evidence: Evidence, robot: RobotActions) -> tuple[Selection, Verdict]:
    """The verdict once the stored views that it wants read have been."""
    for _ in range(_MAX_READINGS):
        verdict = judge(selection := Selection(evidence))
        zoom = next((need.call for need in verdict.needs if isinstance(need.call, ZoomInObject)), None)
        if zoom is None:
            break
        sighting = next(s for s in evidence.instances[zoom.instance or 0].sightings if s.keyframe == zoom.keyframe)
        await robot.read(sighting.keyframe, [VisualQuestion(zoom.question, tuple(zoom.options))], sighting)
    return selection, verdict


def require_keyframe(evidence: Evidence, keyframe: str) -> None:
    if keyframe not in evidence.keyframes:
        newest = ", ".join(list(evidence.keyframes)[-3:]) or "none yet"
        raise Refusal(f"Keyframe {keyframe!r} does not exist in this mission (newest: {newest}). Look again.")


def _accepted(evidence: Evidence, verdict: Verdict, text: str, choice: str | None, cited: Sequence[str]) -> Answer:
    """A "no" is a claim about what was seen, so it says how far that goes, whoever worded it."""
    if not (citations := cite(evidence, verdict, cited)):
        what = f"shows the {verdict.objects[0].label}" if verdict.objects else "is a view of the place searched"
        raise Refusal(f"No cited keyframe {what}. Cite {' or '.join(views_of(verdict)[:3])}.")
    caveats = [*dict.fromkeys(verdict.assumptions), *([reach_in_words(verdict.absent)] if verdict.absent else [])]
    text = " ".join([f"{text}{'.' * text[-1].isalnum()}", *caveats]) if caveats else text
    return Answer(text, choice, citations, True, verdict.basis)


def _on_the_planners_word(
    evidence: Evidence, verdict: Verdict, fit: Fit, said: Meaning, answer: Answer, cited: Sequence[str]
) -> Answer:
    """A planner that was shown a picture may read it better than the robot. It is overruled by what was measured or
    surely read, and what it has not seen, it cannot speak for."""
    question, shown = evidence.question, [keyframe for keyframe in cited if keyframe in evidence.shown]
    if fit == Fit.NO:
        fact = verdict.says if verdict.value is not None or not verdict.objects else "it is not where that puts it"
        raise Refusal(f"That disagrees with the evidence: {fact} (see {', '.join(views_of(verdict)[:4])}).")
    total = question.kind == "count" and (said.count is None or said.count[1] is not None)
    sweeping = any(thing.quantifier == ("all" if said.yes else "any") for thing in question.things)
    if said.absent or (verdict.uncovered and (total or (sweeping and question.kind == "state"))):
        _refuse(verdict, "Not enough coverage" if verdict.uncovered else "That cannot be ruled out")
    if verdict.value is not None and not shown:
        raise Refusal(f"The evidence shows only that {verdict.says}. Say so plainly.")
    needs_object = question.understood and any(not thing.vague for thing in question.things)
    if needs_object and not verdict.objects:
        _refuse(verdict, "No cited keyframe shows what was asked about")
    if not shown:
        look = f"review_image(keyframe={(views_of(verdict) or list(cited))[0]!r}, show=true)"
        _refuse(verdict, "That is not proven", f"look for yourself with {look}")
    citations = cite(evidence, verdict, shown)
    if needs_object and not citations:
        raise Refusal(f"No picture that you saw shows the {verdict.objects[0].label}. See {views_of(verdict)[0]}.")
    seen = tuple(Citation(evidence.keyframes[keyframe], "seen by the planner") for keyframe in shown)
    return Answer(answer.text, answer.choice, citations or seen, True, "planner")


def _refuse(verdict: Verdict, why: str, *otherwise: str) -> NoReturn:
    remedies = [*(f"call {spelled(need.call)}" for need in verdict.needs[:1]), *otherwise, "answer with unknown=true"]
    remedy = ", or ".join(remedies)
    raise Refusal(f"{why}: {verdict.says.rstrip('.')}. {remedy[0].upper()}{remedy[1:]}.")


def _arrival(evidence: Evidence, text: str, cited: Sequence[str]) -> Answer:
    if not any(turn.result.get("stop_reason") == "arrived" for turn in evidence.turns):
        raise Refusal("The robot has not arrived. Call navigate_by_instruction, or answer with unknown=true.")
    citations = tuple(Citation(evidence.keyframes[keyframe], "the view from there") for keyframe in cited)
    return Answer(text, None, citations, True, "measured")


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
    exact = chosen.count if chosen.count and chosen.count[0] == chosen.count[1] else None
    pairs = (
        (chosen.yes, written.yes),
        (chosen.colour, written.colour),
        (exact, written.count),
        (chosen.room, written.room),
    )
    if any(None not in pair and pair[0] != pair[1] for pair in pairs) or (written.absent and not chosen.absent):
        raise Refusal(f"The text contradicts the choice {choice!r}. Make them agree.")
    return chosen
