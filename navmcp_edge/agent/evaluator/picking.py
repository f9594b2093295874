"""Picks out the object that a question takes to exist. Its description only chooses among candidates."""

from __future__ import annotations

from dataclasses import replace

from navmcp_edge.agent.causes import obstruction, with_cause
from navmcp_edge.agent.descriptions import loosened, search_for
from navmcp_edge.agent.evaluator import phrases
from navmcp_edge.agent.evaluator.coverage import Coverage, coverage
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Need, Verdict
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core.query import Thing
from navmcp_edge.core.records import Instance
from navmcp_edge.perception.relations import Fit

_NO_TIME_S = 15.0
"""With less time left than this, a search is as good as over."""


def pick(selection: Selection, thing: Thing) -> Verdict:
    """Find the objects that a description refers to.

    The value is True if they are found, False if there are surely none, and otherwise None, with the likeliest.
    """
    evidence, loose = selection.evidence, loosened(thing)
    colours, search = selection.colours_wanted(loose), Need(search_for(loose), onward=True)
    for wanted in (thing, loose):
        if sure := selection.fitting(wanted):
            assumed = () if wanted is thing and not thing.vague else (_assumption(selection, thing, sure[0].id),)
            return Verdict(True, "", () if sure[0].inspected else (search,), tuple(sure), assumptions=assumed)
    covered, candidates = coverage(selection, loose), selection.fitting(loose, Fit.UNLIKELY)
    if not candidates and (disputed := _disputed(selection, loose, covered)):
        return Verdict(True, "", (), disputed, assumptions=(_assumption(selection, thing, disputed[0].id),))
    if not candidates:
        none = f"no {phrases.noun(thing)}{phrases.whereabouts(thing)}"
        if gap := covered.gap:
            return Verdict(None, f"I found {none}, but {with_cause(evidence, gap)}", (search,), uncovered=True)
        return Verdict(False, f"there is {none}", (search,), covered=covered.scope, absent=thing.name)

    best = selection.fit(loose, candidates[0])
    likeliest = tuple(instance for instance in candidates if selection.fit(loose, instance) == best)
    first = [] if best == Fit.LIKELY and likeliest[0].inspected else [search]
    needs = (*colours, *first, *[Need(search_for(loose, find_all=True), onward=not covered.confined)])
    needs = needs if covered.unsearched or not likeliest[0].inspected else tuple(colours)
    seen = f"{phrases.a(phrases.spoken(likeliest[0].label))}{phrases.in_its_room(likeliest[0])}"
    unsettled = Verdict(None, "", needs, likeliest, uncovered=bool(covered.unsearched))
    if len(likeliest) > 1 and not (thing.plural and len({(i.epoch, i.room) for i in likeliest}) == 1):
        return replace(unsettled, says=f"I found {len(likeliest)} that could be {phrases.described(thing)}")
    if colours or thing.vague or (covered.unsearched and not _search_is_over(evidence, thing, best)):
        why = covered.unsearched or f"I cannot tell whether it is {phrases.described(thing)}"
        return replace(unsettled, says=f"I saw {seen}, but {with_cause(evidence, why)}")
    return Verdict(True, "", needs, likeliest, assumptions=(_assumption(selection, thing, likeliest[0].id),))


def _disputed(selection: Selection, thing: Thing, covered: Coverage) -> tuple[Instance, ...]:
    """The only unconfirmed candidate in a covered place, if a close look supported it and no view opposed it."""
    if covered.unseen or len(covered.unchecked) != 1 or thing.vague:
        return ()
    instance = covered.unchecked[0]
    opinions = {sighting.opinion for sighting in instance.sightings}
    unopposed = "agrees" in opinions and opinions.isdisjoint(("disagrees", "picture"))
    return (instance,) if instance.inspected and unopposed and selection.fit(thing, instance) >= Fit.MAYBE else ()


def _search_is_over(evidence: Evidence, thing: Thing, fit: Fit) -> bool:
    """Whether to stop looking for a better fit. A candidate in the wrong room needs the whole building searched."""
    walks = (turn for turn in evidence.turns if turn.call.arguments.get("target") == thing.name)
    endings = {turn.result.get("stop_reason") for turn in walks}
    if not evidence.unexplored and evidence.places and all(place.searched for place in evidence.places):
        return True
    if fit == Fit.UNLIKELY:
        return "exhausted" in endings and not obstruction(evidence)
    return "exhausted" in endings or evidence.time_left_s < _NO_TIME_S


def _assumption(selection: Selection, thing: Thing, number: int) -> str:
    instance = selection.evidence.instances[number]
    which = f"the {phrases.spoken(instance.label)} that I found{phrases.in_its_room(instance, thing.room)}"
    if thing == Thing(thing.name, quantifier=thing.quantifier, plural=thing.plural) and not thing.vague:
        return f"I could not be sure that it is {phrases.a(phrases.spoken(instance.label))}, but found no other."
    return f"I took {which} to be {thing.name if thing.vague else phrases.described(thing)}."
