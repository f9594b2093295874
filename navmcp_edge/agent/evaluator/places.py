"""Where a thing is, and what is at a place."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from navmcp_edge.agent.descriptions import STEPS, is_region, landmarks, loosened, search_for
from navmcp_edge.agent.evaluator import phrases
from navmcp_edge.agent.evaluator.picking import pick
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Need, Verdict
from navmcp_edge.agent.language.names import is_kind_of
from navmcp_edge.agent.language.tagging import plural
from navmcp_edge.agent.tools.schemas import NavigateByInstruction
from navmcp_edge.core.query import ANYTHING, Room, Thing, Where, parts
from navmcp_edge.core.records import Instance
from navmcp_edge.perception.relations import Fit, holds

_MAX_NAMED = 8


def sweep(room: Room | None = None) -> Need:
    """The call that searches a room: with no name, the one that the robot is in."""
    name = f"the {room.name}"[:400] if room and room.name and not room.here else "this room"
    return Need(NavigateByInstruction(instruction=f"search {name}", max_steps=STEPS))


def where(selection: Selection, query: Where, offered: Sequence[Thing | None] = ()) -> Verdict:
    """With places on offer, the value is the index of the one that it is in."""
    thing, picked = query.thing, pick(selection, query.thing)
    if not picked.value:
        return replace(picked, value=None, says=picked.says.replace("there is", "I found", 1))
    instance, place = picked.objects[0], selection.place_of(picked.objects[0])
    # The room is named from the furniture round the object, so more of it may have to be seen.
    if instance.epoch != selection.evidence.epoch:
        picked = picked if instance.places else replace(picked, needs=(Need(search_for(loosened(thing)), onward=True),))
    elif not (place and place.searched and place.names):
        picked = replace(picked, needs=(*picked.needs, sweep()))
    name = phrases.spoken(instance.label) if thing.vague else phrases.noun(thing)
    if options := offered or query.options:
        return _among(selection, picked, options, name)
    # For "where in the kitchen is it?", "in the kitchen" is no answer.
    room = "" if thing.room and thing.room.name and not query.room_only else phrases.in_its_room(instance, thing.room)
    if room:
        return replace(picked, value=room.strip(), says=f"the {name} is{room}", objects=(instance,))
    for kind, other in () if query.room_only else _by_what(selection, instance)[:1]:
        said = f"{kind} the {phrases.spoken(other.label)}"
        return replace(picked, value=said, says=f"the {name} is {said}", objects=(instance,), landmarks=(other,))
    says = f"I found the {name}{phrases.in_its_room(instance)}, but cannot name the place"
    return replace(picked, value=None, says=says)


def _among(selection: Selection, picked: Verdict, options: Sequence[Thing | None], name: str) -> Verdict:
    """Choose among the places offered. A sure fit is enough; a likely one needs the others ruled out."""
    guess = None
    for instance in picked.objects:
        fits = [selection.fit(option, instance) if option else Fit.NO for option in options]
        best = max(fits)
        index, option = fits.index(best), options[fits.index(best)]
        alone = sum(fit >= (Fit.YES if best == Fit.YES else Fit.MAYBE) for fit in fits) == 1
        if option and alone and best >= Fit.LIKELY:
            said = phrases.whereabouts(option) if best == Fit.YES else phrases.in_its_room(instance)
            said = said or phrases.whereabouts(option)
            return replace(picked, value=index, says=f"the {name} is{said}", objects=(instance,))
        guess = index if guess is None and best else guess
    colours = tuple(need for option in filter(None, options) for need in selection.colours_wanted(option))
    why = "is none of the choices" if guess is None else "does not settle which choice is right"
    says = f"I found the {name}{phrases.in_its_room(picked.objects[0])}, which {why}"
    return replace(picked, value=None, says=says, guess=guess, needs=picked.needs + colours)


def _by_what(selection: Selection, instance: Instance) -> list[tuple[str, Instance]]:
    others = sorted(selection.confirmed, key=lambda other: -other.score)
    return [(kind, one) for kind in ("on", "next to") for one in others if holds(kind, instance, [one]) == Fit.YES]


def what_is(selection: Selection, thing: Thing) -> Verdict:
    """Only what the classifier has recognised is named, so a list is true but may not be whole."""
    if thing.vague and thing.name != ANYTHING:
        return _for_a_use(selection, thing)
    loose = loosened(thing)
    anchors = [pick(selection, replace(landmark, room=thing.room)) for landmark in _landmarks_of(thing)]
    needs = tuple(need for anchor in anchors for need in anchor.needs) if anchors else (sweep(thing.room),)
    if missing := next((anchor for anchor in anchors if not anchor.value), None):
        return replace(missing, value=None, needs=needs, says=missing.says.replace("there is", "I found", 1))
    hosts = tuple(anchor.objects[0] for anchor in anchors)
    loose = _as_picked(loose) if any(anchor.assumptions for anchor in anchors) and len(anchors) == 1 else loose
    needs += tuple(selection.colours_wanted(loose))
    # "What food is on the table?" is not answered by "food".
    likely = [i for i in selection.fitting(loose, Fit.LIKELY) if i.recognised and i.label != thing.name]
    likely = [i for i in likely if not is_region(i.label) and not any(is_kind_of(i.label, h.label) for h in hosts)]
    found = [instance for instance in likely if selection.fit(loose, instance) == Fit.YES][:_MAX_NAMED]
    there = phrases.whereabouts(thing)
    if not found or (thing.quantifier == "the" and not thing.plural and len({i.label for i in found}) > 1):
        guess = tuple(dict.fromkeys(instance.label for instance in likely[:_MAX_NAMED]))
        says = f"I recognised nothing{there}"
        says = (
            f"it may be {_names(likely[:_MAX_NAMED])}, but I cannot be sure; please judge by the picture"
            if guess
            else says
        )
        more = (sweep(),) if hosts and not likely else ()
        return Verdict(None, says, needs + more, (*likely[:2], *hosts), guess=guess or None)
    assumptions = tuple(assumption for anchor in anchors for assumption in anchor.assumptions)
    labels = Counter(instance.label for instance in found)
    says = f"there {'is' if labels[found[0].label] == 1 else 'are'} {_names(found)}{there}"
    return Verdict(tuple(labels), says, needs, tuple(found), assumptions=assumptions)


def _landmarks_of(thing: Thing) -> list[Thing]:
    """For "on the wall next to the stairs", the stairs."""
    nested = [one for one in parts(thing.relations, Thing) if not is_region(one.name) and not one.vague]
    return landmarks(thing) or nested[:1]


def _as_picked(thing: Thing) -> Thing:
    """The thing without its room, if the room served only to choose its landmark."""
    return replace(thing, room=None) if thing.room and thing.relations else thing


def _for_a_use(selection: Selection, thing: Thing) -> Verdict:
    kin = selection.evidence.kinships.get(thing.name)
    if kin is None or not kin.related:
        return Verdict(None, f"I do not know what would serve as {thing.name}")
    picked = pick(selection, thing)
    if not picked.value:
        return replace(picked, value=None, guess=tuple({instance.label: 0 for instance in picked.objects}) or None)
    instance = picked.objects[0]
    says = f"there is {_names([instance])}{phrases.in_its_room(instance, thing.room)}"
    return replace(picked, value=(instance.label,), says=says, objects=(instance,))


def _names(instances: Sequence[Instance]) -> str:
    labels = Counter(phrases.spoken(instance.label) for instance in instances)
    return phrases.listed([phrases.a(label) if number == 1 else plural(label) for label, number in labels.items()])
