"""The answer gate. Whichever planner offers an answer, it is set against the evaluator's verdict and what it cites."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from navmcp_edge.agent.claims import agreement
from navmcp_edge.agent.conclusion import answer_from, judge, views_of
from navmcp_edge.agent.descriptions import labels_asked, landmarks, search_for
from navmcp_edge.agent.evaluator import phrases
from navmcp_edge.agent.evaluator.coverage import coverage
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Verdict
from navmcp_edge.agent.evidence import MARKED, NAMED, REJECTED, RESTATED, Evidence
from navmcp_edge.agent.gate.citations import cite, unconfirmed
from navmcp_edge.agent.gate.coverage import swept
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.gate.text import check_text, unread_quote
from navmcp_edge.agent.language.answers import Meaning, meaning
from navmcp_edge.agent.ports import RobotActions
from navmcp_edge.agent.text_answers import Unread
from navmcp_edge.agent.tools.schemas import GoTo, ZoomInObject, spelled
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
        raise Refusal("Cite at least one keyframe that shows what you claim. Call analyze_status to learn which.")
    offered = Answer(text, choice, (), True, "planner")
    if isinstance(question.query, q.Arrive):
        return _arrival(evidence, offered, cited)
    if question.text_query:
        _asserted(evidence, text, choice)
        try:
            citations = check_text(evidence, question.text_query, text, choice, cited)
        except Unread as lacking:
            raise Refusal(f"{lacking}, or answer with unknown=true.") from None
        own_words = question.understood and not evidence.corrections(RESTATED)
        return replace(offered, citations=citations, basis="read" if own_words else "planner")

    selection = Selection(evidence)
    verdict = judge(selection)
    own = answer_from(selection, verdict)
    if not own.unknown and (own.text, own.choice) == (text, choice):
        _require_first_question_covered(selection, Meaning(absent=bool(verdict.absent), yes=not verdict.absent))
        return _proven(selection, verdict, offered, cited)
    said = _asserted(evidence, text, choice)
    if quoted := unread_quote(evidence, text):
        raise Refusal(f"{quoted[:80]!r} has not been read from two views. Call read_text, or leave it out.")
    selection, verdict = await judge_after_reading(evidence, robot)
    _require_first_question_covered(selection, said)
    fit = agreement(selection, verdict, verdict.value, choice or text, said) if question.understood else Fit.MAYBE
    try:
        if fit < Fit.YES or (verdict.value is None and not said.absent):
            raise _not_proven(verdict, fit, cited)
        answer = _proven(selection, verdict, offered, cited)
        if name := unconfirmed(selection, meaning(text, question).objects, answer.citations):
            look = f"review_image(keyframe={cited[0]!r}, show=true)"
            raise Refusal(
                f"No {name} is confirmed in a cited picture. Leave it out, or call {look} to see for yourself."
            )
    except Refusal:
        _require_coverage(selection, swept(question.query, said), said)
        if evidence.shown.isdisjoint(cited):
            raise
        return _on_the_planners_word(selection, verdict, said, offered, cited)
    return answer


async def judge_after_reading(evidence: Evidence, robot: RobotActions) -> tuple[Selection, Verdict]:
    """Read the stored crops that the evaluator asks for, then return its verdict."""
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


def require_shown(evidence: Evidence, keyframe: str) -> None:
    require_keyframe(evidence, keyframe)
    if keyframe not in evidence.shown:
        raise Refusal(f"You have not been shown {keyframe}. Call review_image(keyframe={keyframe!r}, show=true).")


def _proven(selection: Selection, verdict: Verdict, offered: Answer, cited: Sequence[str]) -> Answer:
    evidence = selection.evidence
    if not (citations := cite(selection, verdict, cited)):
        what = f"shows the {verdict.objects[0].label}" if verdict.objects else "is a view of the place searched"
        raise Refusal(f"No cited keyframe {what}. Cite {' or '.join(views_of(verdict)[:3])}.")
    corrected = _rests_on_a_correction(evidence, verdict)
    text = _with_caveats(offered.text, verdict.assumptions, verdict.absent)
    return replace(offered, text=text, citations=citations, basis="planner" if corrected else verdict.basis)


def _with_caveats(text: str, assumptions: Sequence[str], absent: str | None) -> str:
    """A "no" is a claim about what was seen, so it says how far that goes, whoever worded it."""
    caveats = [*dict.fromkeys(assumptions), *([reach_in_words(absent)] if absent else [])]
    return " ".join([f"{text}{'.' * text[-1].isalnum()}", *caveats]) if caveats else text


def _rests_on_a_correction(evidence: Evidence, verdict: Verdict) -> bool:
    """Whether a planner's correction could have affected the verdict. One about other objects or rooms cannot."""
    involved = (*verdict.objects, *verdict.landmarks)
    labels = {*labels_asked(evidence), *(instance.label for instance in involved)}
    anything = any(thing.name == q.ANYTHING for thing in evidence.question.things)
    rooms = {name for instance in involved for name in instance.places} | {*evidence.question.places}
    rooms |= {name for place in verdict.covered for name in place.names}
    return bool(
        evidence.corrections(RESTATED)
        or any(anything or label in labels for label in evidence.corrections(MARKED) + evidence.corrections(REJECTED))
        or rooms.intersection(evidence.corrections(NAMED))
    )


def _not_proven(verdict: Verdict, fit: Fit, cited: Sequence[str]) -> Refusal:
    views = views_of(verdict)
    call = f"review_image(keyframe={(views or cited)[0]!r}, show=true) to see for yourself"
    if verdict.value is None:
        call = spelled(verdict.needs[0].call) if verdict.needs and not verdict.objects else call
        return Refusal(f"That is not proven: {verdict.says.rstrip('.')}. Call {call}.")
    lead = "That disagrees with the evidence:" if fit == Fit.NO else "The evidence shows only that"
    return Refusal(f"{lead} {verdict.says} (see {', '.join(views[:3])}). Say that, or call {call}.")


def _require_coverage(selection: Selection, things: Sequence[q.Thing], said: Meaning) -> None:
    """What a planner has seen in a picture says nothing of the places that nobody has looked at."""
    for thing in things:
        covered, found = coverage(selection, thing), selection.fitting(thing)
        lacking = f"Not enough coverage to speak of every {phrases.noun(thing)}"
        # Things that are round a table can be counted from a picture of it, whatever else the room holds.
        at_a_landmark = any(one.quantifier == "the" for one in landmarks(thing)) and bool(said.count and said.count[0])
        if covered.unseen and not (at_a_landmark and selection.evidence.shown):
            call = covered.remedy or spelled(search_for(thing, find_all=not said.absent))
            raise Refusal(f"{lacking}: {covered.unseen}. Call {call}.")
        for instance in covered.unchecked:  # A planner may dismiss a candidate only if it was shown a picture of it.
            if selection.evidence.shown.isdisjoint(sighting.keyframe for sighting in instance.sightings):
                look = spelled(GoTo(object=instance.id, show=bool(selection.evidence.shown)))
                raise Refusal(f"{lacking}: object {instance.id} may be one. Call {look}.")
        most = 0 if said.absent else said.count and said.count[1]
        if most is not None and len(found) > most:
            where = ", ".join(f"object {instance.id} in {instance.best.keyframe}" for instance in found[:8])
            says = f"there {'is' if len(found) == 1 else 'are'} {len(found)} {phrases.noun(thing, len(found))}"
            raise Refusal(
                f"That disagrees with the evidence: {says} ({where}). Call reject_object on any that is wrong."
            )


def _require_first_question_covered(selection: Selection, said: Meaning) -> None:
    """A "no" needs the coverage of the original question, even if the planner has restated it more narrowly."""
    evidence = selection.evidence
    first = evidence.brief.question
    if first.understood and first.query != evidence.question.query and said.absent:
        _require_coverage(selection, swept(first.query, replace(said, yes=False)), said)


def _on_the_planners_word(
    selection: Selection, verdict: Verdict, said: Meaning, offered: Answer, cited: Sequence[str]
) -> Answer:
    """A planner that was shown a picture may read it better than the robot. It cannot cite one that it was not."""
    evidence = selection.evidence
    if said.absent and not evidence.question.understood:
        raise Refusal("The robot cannot tell what place a 'no' would have to cover. Call restate_question.")
    backed = {citation.keyframe.id: citation for citation in cite(selection, replace(verdict, value=None), cited)}
    for keyframe in (keyframe for keyframe in cited if keyframe not in backed):
        require_shown(evidence, keyframe)
    seen = {k: Citation(evidence.keyframes[k], "seen by the planner") for k in cited if k in evidence.shown}
    citations = tuple(backed[k] if k in backed and (backed[k].box or k not in seen) else seen[k] for k in cited)
    text = _with_caveats(offered.text, (), evidence.question.subject if said.absent else None)
    return replace(offered, text=text, citations=citations)


def _arrival(evidence: Evidence, offered: Answer, cited: Sequence[str]) -> Answer:
    if not any(turn.result.get("stop_reason") == "arrived" for turn in evidence.turns):
        raise Refusal("The robot has not arrived. Call navigate_by_instruction.")
    citations = tuple(Citation(evidence.keyframes[keyframe], "the view from there") for keyframe in cited)
    return replace(offered, citations=citations, basis="measured")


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
