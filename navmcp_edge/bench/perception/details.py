"""Reads the colour, material and state of the things whose details are known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.language.lexicon import SHADES, STUFF
from navmcp_edge.bench.perception.views import Thing
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.core.ports import Classifier
from navmcp_edge.core.records import Sighting
from navmcp_edge.core.sensing import Image
from navmcp_edge.perception.details import Aspect, Choice, read_detail


@dataclass(frozen=True)
class Read:
    aspect: Aspect
    choice: Choice
    right: bool


def read_things(
    classifier: Classifier, picture: Image, things: Sequence[tuple[Thing, Sighting | None]]
) -> Iterator[Read]:
    """From the detector's box, as on the robot, or from the labelled one where the detector gave none."""
    for thing, sighting in things:
        asked: list[tuple[VisualQuestion, set[str | None]]] = [
            (visual_questions.colour(thing.label), {SHADES.get(word) for word in thing.colour}),
            (visual_questions.material(thing.label), {STUFF.get(word) for word in thing.material}),
        ]
        if thing.state:
            asked.append((visual_questions.state(thing.label, thing.state), {thing.state}))
        for query, truths in asked:
            if truths & set(query.options) and (detail := visual_questions.detail_asked(query)):
                choice = read_detail(classifier, picture, (sighting or thing).box, thing.label, detail)
                yield Read(detail.aspect, choice, query.options[choice.index] in truths)
