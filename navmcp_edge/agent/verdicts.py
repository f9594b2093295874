"""The best answer that the evidence supports now, in words; or `unknown`, with why and a best guess."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from navmcp_edge.agent import details, queries
from navmcp_edge.agent.causes import with_cause
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.findings import Findings, describe, searched_places, subject_of
from navmcp_edge.agent.language.answers import Meaning, meaning
from navmcp_edge.agent.language.names import plural
from navmcp_edge.agent.quoting import quote
from navmcp_edge.agent.text_answers import Unread
from navmcp_edge.agent.tools.schemas import GiveAnswer
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import Instance
from navmcp_edge.core.targets import ObjectTarget, beside
from navmcp_edge.perception.text.place_names import spoken_room

_MAX_CITED = 8
_FAINT_SCORE = 0.25


def verdict(evidence: Evidence) -> GiveAnswer:
    question, wanted = evidence.question, subject_of(evidence.question)
    if question.text_query:
        try:
            return quote(evidence, question.text_query)
        except Unread as why:
            return unknown(evidence, str(why))
    if wanted is None:
        return _impression(evidence)
    findings = Findings(evidence, wanted)
    if not findings.found:
        return _not_found(evidence, findings)
    match question.kind:
        case "existence":
            text = f"Yes, there is {_article(_noun(wanted))}{_where(findings.found[0], wanted)}."
            return _offer(evidence, text, lambda said: bool(said.yes), _views(findings.found[0]), findings.found[0])
        case "count":
            return _count(evidence, findings)
        case "location":
            return _location(evidence, findings)
    return _detail(evidence, findings)


def unknown(evidence: Evidence, why: str, guess: str | None = None, cited: Sequence[str] = ()) -> GiveAnswer:
    places = ", ".join(f"{place.name} ({place.coverage:.0%})" for place in searched_places(evidence)[:20])
    looked = f" I looked in: {places}." if places else "" if cited else " I have searched no room."
    text = f"I don't know: {why[:800]}.{looked}"
    guess = guess or next(iter(queries.real_choices(evidence.question)), None)
    return GiveAnswer(text=text, choice=guess, citations=list(cited), unknown=True)


def _impression(evidence: Evidence) -> GiveAnswer:
    """With no object to confirm, what the summarizer makes of a view is only ever a guess."""
    query = queries.detail(evidence.question).text
    read = [reading for readings in evidence.readings.values() for reading in readings if reading.query == query]
    if not read:
        return unknown(evidence, "the question names no object that I can look for")
    reply = read[-1].reply
    guess = reply if reply in evidence.question.choices else None
    return unknown(evidence, f'I cannot check that, but one view suggests "{reply}"', guess, [read[-1].keyframe])


def _not_found(evidence: Evidence, findings: Findings) -> GiveAnswer:
    question, wanted = evidence.question, findings.wanted
    noun, place = _noun(wanted), f" in the {wanted.rooms[0]}" if wanted.rooms else ""
    place = f" by the {wanted.near.name}{place}" if wanted.near else place
    absent = _choose(question, lambda said: said.absent)
    if gap := findings.gap:
        seen = describe(wanted.name).among(list(evidence.instances.values()))
        elsewhere = sorted(seen, key=lambda instance: not wanted.fits_room(instance.places))
        if elsewhere and not findings.scope:
            why = f"I saw {_article(wanted.name)}{_where(elsewhere[0], wanted)}, but {with_cause(evidence, gap)}"
            return unknown(evidence, why, _choose(question, lambda said: bool(said.yes)), _views(elsewhere[0]))
        return unknown(evidence, f"I found no {noun}{place}, but {with_cause(evidence, gap)}", absent)
    views = [keyframe for place in findings.scope for keyframe in place.keyframes[: max(1, 4 // len(findings.scope))]]
    if question.kind not in ("existence", "count") and absent is None:
        return unknown(evidence, f"I found no {noun}{place}", cited=views[:_MAX_CITED])
    text = f"{'No, there' if question.kind == 'existence' else 'There'} is no {noun}{place}."
    return _offer(evidence, text, lambda said: said.absent, views)


def _count(evidence: Evidence, findings: Findings) -> GiveAnswer:
    counted, wanted = findings.counted, findings.wanted
    number = len(counted)
    things = f"is 1 {_noun(wanted)}" if number == 1 else f"are {number} {plural(_noun(wanted))}"
    views = list(dict.fromkeys(instance.best.keyframe for instance in counted))

    def fits(said: Meaning) -> bool:
        return said.count == number or (said.count_at_least and said.count is not None and said.count <= number)

    if gap := findings.gap or _doubt_of_count(evidence, findings):
        return unknown(
            evidence,
            f"I counted {number}, but {with_cause(evidence, gap)}",
            _choose(evidence.question, fits),
            views[:_MAX_CITED],
        )
    return _offer(evidence, f"There {things}{_where(counted[0], wanted) if wanted.confined else ''}.", fits, views)


def _doubt_of_count(evidence: Evidence, findings: Findings) -> str | None:
    """Where the detector barely finds any, or they stand within a larger thing's outline, it has missed others."""
    counted = findings.counted
    if max(instance.score for instance in counted) < _FAINT_SCORE:
        return "I could hardly make them out"
    larger = [i for i in evidence.instances.values() if i.status == "confirmed" and i not in counted]
    for thing in counted:
        for other in (other for other in larger if other.epoch == thing.epoch and other.width_m > 2 * thing.width_m):
            under = thing.position[2] - thing.height_m / 2 < other.position[2]
            if under and math.dist(thing.position[:2], other.position[:2]) < other.width_m / 2:
                return f"the {other.label} may hide more"
    return None


def _location(evidence: Evidence, findings: Findings) -> GiveAnswer:
    question, noun, offers = evidence.question, _noun(findings.wanted), []
    for instance in findings.found:
        # Asked where in a given room it is, the room is no answer.
        places = instance.places if len(findings.wanted.rooms) != 1 else ()
        landmarks = _landmarks(evidence, instance) if question.choices or findings.wanted.rooms else []
        claims = [(f"in the {place}", partial(_names_room, place)) for place in places]
        claims += [(f"by the {label}", partial(_names_landmark, label)) for label in landmarks]
        offers += [
            _offer(evidence, f"The {noun} is {where}.", fits, _views(instance), instance)
            for where, fits in claims
            if not question.choices or _choose(question, fits)
        ]
    first = findings.found[0]
    why = f"I found the {noun}{_where(first, findings.wanted)}, " + (
        "which is none of the choices" if first.places and question.choices else "but cannot name the place"
    )
    return min(offers, key=lambda offer: offer.unknown, default=unknown(evidence, why, cited=_views(first)))


def _detail(evidence: Evidence, findings: Findings) -> GiveAnswer:
    question, instance, noun = evidence.question, findings.found[0], _noun(findings.wanted)
    told = details.tell(evidence, findings.found, noun)
    if told.doubt:
        return unknown(evidence, told.doubt, told.choice, told.views or _views(instance))
    if question.choices and told.fits:
        return _offer(evidence, told.text, told.fits, told.views, instance)
    return GiveAnswer(text=told.text, choice=told.choice, citations=list(told.views))


def _offer(
    evidence: Evidence, text: str, fits: Callable[[Meaning], bool], views: Sequence[str], about: Instance | None = None
) -> GiveAnswer:
    """The answer with its one fitting choice. A choice that adds a place must be right about that too."""
    question, views = evidence.question, views[:_MAX_CITED]
    if not question.choices:
        return GiveAnswer(text=text, citations=list(views))
    places, landmarks = (about.places, _landmarks(evidence, about)) if about else (question.places, [])

    def borne_out(said: Meaning) -> bool:
        by = said.anchor in (None, question.anchor, question.subject) or any(
            _names_landmark(name, said) for name in landmarks
        )
        return by and said.room in (None, *places)

    fitting = {choice: said for choice in queries.real_choices(question) if fits(said := meaning(choice, question))}
    proven = [choice for choice, said in fitting.items() if borne_out(said)]
    if len(proven) == 1:
        return GiveAnswer(text=text, choice=proven[0], citations=list(views))
    why = "does not settle which choice is right" if fitting else "is none of the choices"
    return unknown(evidence, f'what I saw {why} ("{text}")', next(iter(proven or fitting), None), views)


def _choose(question: Question, fits: Callable[[Meaning], bool]) -> str | None:
    return next((choice for choice in queries.real_choices(question) if fits(meaning(choice, question))), None)


def _names_room(place: str, said: Meaning) -> bool:
    return said.room == place


def _names_landmark(label: str, said: Meaning) -> bool:
    return said.anchor is not None and label in describe(said.anchor).labels


def _landmarks(evidence: Evidence, instance: Instance) -> list[str]:
    near = (other for other in evidence.instances.values() if other.status == "confirmed" and beside(instance, other))
    return [other.label for other in sorted(near, key=lambda other: -other.score)]


def _views(instance: Instance) -> list[str]:
    """Its best view, and the one from furthest away from that."""
    best = instance.best
    other = max(instance.sightings, key=lambda sighting: sighting.viewpoint.distance_to(best.viewpoint.xy))
    return list(dict.fromkeys([best.keyframe, other.keyframe]))


def _noun(wanted: ObjectTarget) -> str:
    return " ".join([*wanted.attributes, "TV" if wanted.name == "tv" else wanted.name])


def _article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def _where(instance: Instance, wanted: ObjectTarget) -> str:
    """A room with two names is called what the question called it."""
    names = sorted(instance.places, key=lambda name: name not in wanted.rooms)
    return f" in {spoken_room(names[0])}" if names else ""
