"""The best answer that the evidence supports now, in words; or `unknown`, with why and a best guess."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from navmcp_edge.agent.causes import with_cause
from navmcp_edge.agent.claims import agreement
from navmcp_edge.agent.descriptions import is_region
from navmcp_edge.agent.evaluator.coverage import searched_places
from navmcp_edge.agent.evaluator.evaluate import evaluate
from navmcp_edge.agent.evaluator.places import where
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Verdict
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language.answers import meaning
from navmcp_edge.agent.language.named_places import PlaceNames
from navmcp_edge.agent.quoting import quote
from navmcp_edge.agent.text_answers import Unread
from navmcp_edge.agent.tools.schemas import GiveAnswer
from navmcp_edge.agent.visual_questions import real_choices
from navmcp_edge.core import query as q
from navmcp_edge.core.question import Cannot
from navmcp_edge.core.records import Instance
from navmcp_edge.perception.relations import Fit

_MAX_CITED = 8
_CANNOT: dict[Cannot, str] = {
    "past": "I can see how things are now, and remember only where I last saw something and what my patrols found",
    "price": "looking does not tell a price",
    "language": "I only understand English",
    "order": "I answer questions, and can walk only to places that are named in the console, such as home",
    "unseen": "looking does not tell that",
}
_EXAMPLE = 'Ask me something such as "Is the TV in the living room on?"'


def judge(selection: Selection) -> Verdict:
    """The verdict on the mission's question, unless that is about text. It has no value while any word is unread."""
    question = selection.evidence.question
    if question.cannot:
        return Verdict(None, f"{_CANNOT[question.cannot]}. {_EXAMPLE}")
    if question.task:
        return Verdict(None, "the patrol was not finished" if question.is_patrol else "that needs the robot's ledger")
    if isinstance(question.query, q.Arrive):
        return Verdict(None, "that is a place to go to, not a question")
    if question.understood and question.query:
        if isinstance(question.query, q.Where) and question.choices:
            return where(selection, question.query, [meaning(one, question).place for one in real_choices(question)])
        return evaluate(selection, question.query)
    unread = f'I did not understand "{" ".join(question.unread)[:200]}"' if question.unread else "I did not understand"
    things = (thing for thing in q.parts(question.query, q.Thing) if not thing.vague and not is_region(thing.name))
    rooms = [room for room in q.parts(question.query, q.Room) if room.name]
    subject = next(
        (q.Thing(thing.name, room=q.Room(rooms[0].name) if thing.room and rooms else None) for thing in things), None
    )
    if (subject or rooms) and not question.text_query:
        glance = evaluate(selection, q.Attribute(subject or rooms[0]))
        says = f'My guess is "{glance.guess}"; please judge by the picture' if glance.guess else glance.says
        return replace(glance, value=None, says=f"{unread}. {says[0].upper()}{says[1:]}", absent=None)
    return Verdict(None, f"{unread}. {_EXAMPLE}")


def conclude(evidence: Evidence) -> GiveAnswer:
    question = evidence.question
    if question.text_query and question.understood:
        try:
            return quote(evidence, question.text_query)
        except Unread as why:
            return unknown(evidence, with_cause(evidence, str(why)))
    selection = Selection(evidence)
    return answer_from(selection, judge(selection))


def answer_from(selection: Selection, verdict: Verdict) -> GiveAnswer:
    evidence, cited = selection.evidence, views_of(verdict)
    if not (verdict.readings or verdict.objects):  # Cite views of furniture in preference to views of bare wall.
        cited = [view for view in cited if evidence.sightings[view]] or cited
    choices = _choices(selection, verdict)
    best = [choice for choice, fit in choices.items() if fit == max(choices.values()) > Fit.NO]
    settled = len(best) == 1 and choices[best[0]] == Fit.YES
    says, guess = PlaceNames(evidence.question.named_places).at_spots(verdict.says), next(iter(best), None)
    if verdict.value is None:
        if settled and verdict.absent and meaning(best[0], evidence.question).absent and verdict.guess is None:
            # One of the choices says that there is none.
            return GiveAnswer(text=f"{says}.", choice=guess, citations=cited)
        return unknown(evidence, says, guess, cited)
    text = f"{'Yes' if verdict.value else 'No'}, {says}." if isinstance(verdict.value, bool) else f"{says}."
    text = f"{text[0].upper()}{text[1:]}"[:2000]
    if choices and not settled:
        why = "does not settle which choice is right" if best else "is none of the choices"
        return unknown(evidence, f'what I saw {why} ("{text}")', guess, cited)
    return GiveAnswer(text=text, choice=guess, citations=cited)


def _choices(selection: Selection, verdict: Verdict) -> dict[str, Fit]:
    question = selection.evidence.question
    choices, value = real_choices(question), verdict.guess if verdict.value is None else verdict.value
    if isinstance(question.query, q.Where) and question.understood and isinstance(value, int):
        return {choice: Fit.YES if index == value else Fit.NO for index, choice in enumerate(choices)}
    if not question.understood:
        return {choice: Fit.YES if choice == value else Fit.MAYBE for choice in choices}
    return {choice: agreement(selection, verdict, value, choice, meaning(choice, question)) for choice in choices}


def unknown(evidence: Evidence, why: str, guess: str | None = None, cited: Sequence[str] = ()) -> GiveAnswer:
    places = ", ".join(f"{place.name} ({place.coverage:.0%})" for place in searched_places(evidence)[:20])
    unmoved = cited or not evidence.question.understood
    looked = f" I looked in: {places}." if places else "" if unmoved else " I have searched no room."
    text = f"I don't know: {why[:800]}{'.' * (not why.endswith(_EXAMPLE))}{looked}"
    guess = guess or next(iter(real_choices(evidence.question)), None)
    return GiveAnswer(text=text, choice=guess, citations=list(cited), unknown=True)


def views_of(verdict: Verdict) -> list[str]:
    """The keyframes to cite: those that were read, then one of each object, or else views of the searched rooms."""
    views = [reading.keyframe for reading in verdict.readings]
    read = {reading.instance for reading in verdict.readings}
    objects = [instance for instance in verdict.objects if instance.id not in read]
    if not views and len(objects) == 1:
        views = _two_views(objects[0])
    views += [instance.best.keyframe for instance in objects]
    if not views and (verdict.value is not None or not verdict.uncovered):
        views = [view for place in verdict.covered for view in place.keyframes[: max(1, 4 // len(verdict.covered))]]
    return list(dict.fromkeys(views))[:_MAX_CITED]


def _two_views(instance: Instance) -> list[str]:
    """An object's best keyframe, and the one taken furthest from it."""
    best = instance.best
    other = max(instance.sightings, key=lambda sighting: sighting.viewpoint.distance_to(best.viewpoint.xy))
    return [best.keyframe, other.keyframe]
