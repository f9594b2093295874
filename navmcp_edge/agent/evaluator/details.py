"""A colour, a state or another detail, from what was read of an object's crops."""

from __future__ import annotations

from dataclasses import replace

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.causes import with_cause
from navmcp_edge.agent.descriptions import loosened, search_for
from navmcp_edge.agent.evaluator import phrases
from navmcp_edge.agent.evaluator.coverage import coverage
from navmcp_edge.agent.evaluator.picking import pick
from navmcp_edge.agent.evaluator.places import sweep
from navmcp_edge.agent.evaluator.readings import are_alike, looks_wanted, readings_of
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Need, Verdict
from navmcp_edge.agent.tools.schemas import ReviewImage
from navmcp_edge.core.query import Attribute, Is, Room, Thing
from navmcp_edge.core.records import THIS_ROOM, Instance, Reading
from navmcp_edge.perception.details import consensus
from navmcp_edge.perception.relations import Fit

_MAX_OBJECTS = 8
"""Of those that fit the description, which are read in case they differ."""


def detail(selection: Selection, query: Is | Attribute) -> Verdict:
    thing, evidence = query.thing, selection.evidence
    if isinstance(thing, Room):
        return _of_a_room(selection, query, thing)
    picked = pick(selection, thing)
    if not picked.objects:
        return replace(picked, value=None, says=picked.says.replace("there is", "I found", 1))
    asked, objects = visual_questions.detail(evidence.question, query), picked.objects[:_MAX_OBJECTS]
    read = {i.id: consensus(readings) for i in objects if (readings := readings_of(evidence, i, asked))}
    first, noun = read.get(objects[0].id), phrases.noun(thing)
    # For "the lamp", read other candidates only after the first has given a sure reading.
    each = objects if (first and first[1]) or thing.quantifier != "the" else objects[:1]
    looks = tuple(need for instance in each for need in looks_wanted(evidence, instance, asked))
    picked = replace(picked, needs=(*looks, *picked.needs) if objects[0].inspected else (*picked.needs, *looks))
    if first is None:
        return replace(picked, value=None, says=picked.says or f"I found the {noun} but have not looked at it closely")
    reply, picked = _reply(first[0]), replace(picked, readings=(first[0],))
    guess = _holds(query.word, first[0]) if isinstance(query, Is) else reply or None
    if not picked.value:
        return replace(picked, guess=guess)
    sure = [(instance, read[instance.id][0]) for instance in objects if read.get(instance.id, (None, False))[1]]
    if isinstance(query, Is) and thing.quantifier != "the" and sure:
        return replace(_of_several(selection, thing, query.word, picked, sure), guess=guess)
    unsettled = replace(picked, value=None, guess=guess)
    if not reply:
        return replace(unsettled, says=f"I found the {noun} but could not make it out")
    if not first[1] or guess is None:
        why = f'cannot read that reliably. My guess is "{reply}"; please judge by the picture'
        return replace(unsettled, says=f"I found the {noun}, but {why}")
    if unlike := next((reading for _, reading in sure if _reply(reading) != reply), None):
        fitting = f"{len(objects)} {phrases.noun(thing, 2)} that fit"
        says = f'I found {fitting}, and one reads as "{reply}", another as "{_reply(unlike)}"'
        return replace(unsettled, says=says, readings=(first[0], unlike))
    many = thing.plural and len(sure) > 1
    says = f"the {phrases.noun(thing, 1 + many)} {'are' if many else 'is'} {_in_words(query, reply)}"
    return replace(
        picked, value=guess, says=says, objects=tuple(i for i, _ in sure), readings=tuple(r for _, r in sure)
    )


def _reply(reading: Reading) -> str:
    return reading.reply.strip(". ")


def _in_words(query: Is | Attribute, reply: str) -> str:
    if isinstance(query, Is) and reply in ("yes", "no"):
        return f"{'not ' * (reply == 'no')}{query.word}"
    made = isinstance(query, Attribute) and query.aspect == "material"
    return f"made of {reply.lower()}" if made else reply


def _holds(word: str, reading: Reading) -> bool | None:
    reply = _reply(reading).lower()
    return True if reply in (word, "yes") else None if are_alike(word, reply) else False


def _of_several(
    selection: Selection, thing: Thing, word: str, picked: Verdict, sure: list[tuple[Instance, Reading]]
) -> Verdict:
    """One light that is on settles "any", and one that is off settles "all". Anything else speaks of every one."""
    settling = thing.quantifier == "any"
    for instance, reading in sure:
        if _holds(word, reading) is settling:
            says = f"the {phrases.noun(thing)}{phrases.in_its_room(instance, thing.room)} is "
            says += _in_words(Is(thing, word), _reply(reading))
            return replace(picked, value=settling, says=says, objects=(instance,), readings=(reading,), needs=())
    covered = coverage(selection, loosened(thing))
    unread = sum(_holds(word, reading) is not None for _, reading in sure) < len(picked.objects)
    if gap := covered.gap or (unread and "some cannot be read reliably"):
        search = Need(search_for(loosened(thing), find_all=True), onward=not covered.confined)
        says = f"that speaks of every {phrases.noun(thing)}, but {with_cause(selection.evidence, gap)}"
        needs = picked.needs + (search,) * bool(covered.unsearched)
        return replace(picked, value=None, says=says, needs=needs, uncovered=bool(covered.unsearched))
    says = f"{'no' if settling else 'every'} {phrases.noun(thing)}{phrases.whereabouts(thing)} is {word}"
    return replace(picked, value=not settling, says=says, readings=tuple(r for _, r in sure), covered=covered.scope)


def _of_a_room(selection: Selection, query: Is | Attribute, room: Room) -> Verdict:
    """A question about a room itself. Its kind comes from its furniture; anything else is the summarizer's guess."""
    evidence = selection.evidence
    places = [place for place in evidence.places if selection.place_fit(room, place) >= Fit.LIKELY and place.keyframes]
    if not places:
        return Verdict(None, f"no room has been identified as {phrases.room(room)} yet", (sweep(room),))
    names = [name for name in places[0].names if name != THIS_ROOM]
    if query == Attribute(Room(here=True), "kind") and names and places[0].searched:
        return Verdict(names[0], f"this is {phrases.a(names[0])}, by what is in it", covered=(places[0],))
    asked, view = visual_questions.whole(evidence.question), places[0].keyframes[0]
    read = [reading for readings in evidence.readings.values() for reading in readings if reading.query == asked.text]
    if not read:
        review = Need(ReviewImage(keyframe=view, question=asked.text, options=list(asked.options)))
        return Verdict(None, "I have not looked at it closely", (sweep(room), review))
    says = f'I cannot check that, but one view suggests "{read[-1].reply}"'
    return Verdict(None, says, readings=(read[-1],), guess=read[-1].reply)
