"""On ledgers made from buildings with known contents, the evaluator never gives a wrong true or false.

The ledgers are as honest as the robot's claim to be: what is in a covered room has been found, sure readings are right,
and measurements are a little off. Everything else is missing, unnamed or guessed at random.
"""

import math
import random
from collections import Counter
from dataclasses import dataclass

import pytest

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.evaluator.evaluate import evaluate
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.core import query as q
from tests.support.evidence import Case

ROOMS = ("kitchen", "bedroom", "office", "bathroom")
FURNITURE = ("sofa", "bed", "piano", "desk")
LABELS = (*FURNITURE, "guitar")
COLOURS = ("red", "green", "blue", "white")


@dataclass(frozen=True, eq=False)
class Real:
    label: str
    room: str
    xy: tuple
    bottom_m: float
    width_m: float
    height_m: float
    colour: str
    on: "Real | None" = None


class NoSuchThing(Exception):
    """The question takes for granted something that is not so, and has no right answer."""


def building(dice):
    things = []
    for number, room in enumerate(ROOMS):
        for spot in dice.sample(range(9), dice.randint(0, 3)):
            xy, size = (
                (20 * number + 2.5 * (spot % 3), 2.5 * (spot // 3)),
                (dice.uniform(0.6, 2.2), dice.uniform(0.5, 1.4)),
            )
            things.append(host := Real(dice.choice(LABELS), room, xy, 0, *size, dice.choice(COLOURS)))
            if host.label in FURNITURE and dice.random() < 0.25:
                things.append(Real("guitar", room, xy, host.height_m, 0.4, 0.6, dice.choice(COLOURS), host))
    return things


def ledger(dice, things):
    case, thorough = Case("Is there a sofa?"), dice.choice((0.5, 1))
    case.evidence.places.clear()
    entered = [room for room in ROOMS if dice.random() < thorough + 0.3]
    for room in entered:
        covered = dice.random() < thorough
        case.room(room if covered or dice.random() < 0.5 else None, 1.0 if covered else 0.5)
        for thing in (thing for thing in things if thing.room == room and (covered or dice.random() < 0.5)):
            x, y = (value + dice.uniform(-0.04, 0.04) for value in thing.xy)
            size = [value * dice.uniform(0.93, 1.07) for value in (thing.width_m, thing.height_m)]
            z = thing.bottom_m + size[1] / 2
            case.put(thing.label, x, z, room=len(case.evidence.places), y=y, size=size)
            sure = dice.random() < 0.8
            case.read(visual_questions.colour(thing.label), thing.colour if sure else dice.choice(COLOURS), sure)
    case.evidence.unexplored = len(entered) < len(ROOMS)
    return case.evidence


def description(dice, quantifier, depth=1):
    def other():
        return description(dice, dice.choice(("the", "any")), 0)

    room, relations, chance = None, (), dice.random()
    if depth and chance < 0.3:
        room = q.Room(dice.choice(ROOMS))
    elif depth and chance < 0.45:
        room = q.Room(containing=(description(dice, "the", 0),))
    elif depth and chance < 0.6:
        relations = (q.Relation("on", (other(),)),)
    colours = (dice.choice(COLOURS),) * (dice.random() < 0.25)
    return q.Thing(dice.choice(LABELS), colours, relations, room, quantifier)


def query(dice):
    the, some = (lambda depth=1: description(dice, "the", depth)), (lambda: description(dice, "any"))
    order = dice.choice(("more", "less"))
    return dice.choice(
        [
            lambda: q.Exists(some()),
            lambda: q.Count(some(), *dice.choice([(1, None), (2, None), (None, 1), (1, 1), (2, 3)])),
            lambda: q.Is(description(dice, dice.choice(("the", "any", "all"))), dice.choice(COLOURS)),
            lambda: q.Compare(dice.choice(("width", "height")), order, the(), the(0)),
            lambda: q.Compare("distance", order, the(0), the(0), the(0)),
            lambda: q.Compare("number", order, some(), some()),
            lambda: q.Compare(dice.choice(("room", "colour")), "same", the(0), the(0)),
            lambda: q.Not(query(dice)),
            lambda: dice.choice((q.And, q.Or))((query(dice), query(dice))),
        ]
    )()


def fitting(things, thing):
    found = [one for one in things if one.label == thing.name and set(thing.attributes) <= {one.colour}]
    for relation in thing.relations:
        hosts = fitting(things, relation.others[0])
        found = [one for one in found if one.on in hosts]
    if thing.room:
        room = thing.room.name or fitting(things, thing.room.containing[0])[0].room
        found = [one for one in found if one.room == room]
    if (thing.quantifier == "the" and len(found) != 1) or (thing.quantifier == "all" and not found):
        raise NoSuchThing
    return found


def truth(things, asked):
    match asked:
        case q.Exists(thing):
            return bool(fitting(things, thing))
        case q.Count(thing, least, most):
            return (least or 0) <= len(fitting(things, thing)) <= (most or math.inf)
        case q.Is(thing, word):
            if not (found := fitting(things, thing)):
                raise NoSuchThing
            return (any if thing.quantifier == "any" else all)(one.colour == word for one in found)
        case q.Not(inner):
            return not truth(things, inner)
        case q.And(inner) | q.Or(inner):
            return (all if isinstance(asked, q.And) else any)([truth(things, one) for one in inner])
    one, other = fitting(things, asked.thing), fitting(things, asked.other)
    if asked.aspect != "number" and one == other:
        raise NoSuchThing
    if asked.order == "same":
        return getattr(one[0], asked.aspect) == getattr(other[0], asked.aspect)
    amount = {
        "number": len,
        "width": lambda found: found[0].width_m,
        "height": lambda found: found[0].height_m,
        "distance": lambda found: math.dist(found[0].xy, fitting(things, asked.to)[0].xy),
    }[asked.aspect]
    return amount(one) > amount(other) if asked.order == "more" else amount(one) < amount(other)


@pytest.mark.slow
def test_no_verdict_is_wrong_and_every_kind_of_query_gets_both():
    settled = Counter()
    for seed in range(500):
        dice = random.Random(seed)
        things = building(dice)
        selection = Selection(ledger(dice, things))
        for asked in [query(dice) for _ in range(30)]:
            verdict = evaluate(selection, asked)
            try:
                right = truth(things, asked)
            except NoSuchThing:
                continue
            assert verdict.value in (None, right), (seed, asked, verdict.says)
            settled[getattr(asked, "aspect", type(asked)), verdict.value] += 1
    assert all(settled[kind, value] for kind, _ in list(settled) for value in (True, False))
