"""What the readings of an object say of the detail asked about: its colour, its state, or anything else."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from navmcp_edge.agent import queries
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language.answers import Meaning, colour_asked, meaning
from navmcp_edge.agent.tools.schemas import ZoomInObject
from navmcp_edge.core.records import Instance, Reading

SURE = 0.6
"""A reading less likely than this, over its views, is only a guess."""
_MAX_READINGS = 3
_SETTLED = 0.8
"""A reading less sure than this is checked against another view."""


@dataclass(frozen=True)
class Told:
    """An answer, or why there is only a guess."""

    text: str = ""
    doubt: str | None = None
    choice: str | None = None
    views: tuple[str, ...] = ()
    fits: Callable[[Meaning], bool] | None = None
    """Which choices agree with the text, unless the reading is itself one of them."""


def reading_of(evidence: Evidence, instance: Instance) -> list[Reading]:
    """What has been read of the detail asked about, from each view of the object."""
    query = queries.detail(evidence.question).text
    readings = (reading for s in instance.sightings for reading in evidence.readings.get(s.keyframe, ()))
    return [reading for reading in readings if (reading.instance, reading.query) == (instance.id, query)]


def consensus(readings: Sequence[Reading]) -> tuple[Reading, float]:
    """The reading that the views favour, and how strongly."""
    weights: defaultdict[str, float] = defaultdict(float)
    for reading in readings:
        weights[reading.reply] += reading.probability or 1.0
    reply = max(weights, key=lambda reply: weights[reply])
    agreeing = [reading for reading in readings if reading.reply == reply]
    doubt = 1.0
    for reading in agreeing:
        doubt *= 1 - (reading.probability or 1.0)
    share = weights[reply] / sum(weights.values())
    return max(agreeing, key=lambda reading: reading.probability or 0), min(share, 1 - doubt)


def looks_wanted(evidence: Evidence, subject: Instance) -> list[ZoomInObject]:
    """The views to read, best first, or none once the detail is settled."""
    readings, query = reading_of(evidence, subject), queries.detail(evidence.question)
    if len(readings) >= _MAX_READINGS or (readings and consensus(readings)[1] >= _SETTLED):
        return []
    return [
        ZoomInObject(
            target=subject.label,
            question=query.text,
            options=list(query.options),
            keyframe=sighting.keyframe,
            instance=subject.id,
        )
        for sighting in sorted(subject.sightings, key=lambda sighting: -sighting.clarity)
    ]


def tell(evidence: Evidence, instance: Instance, noun: str) -> Told:
    question, readings = evidence.question, reading_of(evidence, instance)
    if not readings:
        return Told(doubt=f"I found the {noun} but have not looked at it closely")
    reading, certainty = consensus(readings)
    reply, asked = reading.reply.strip(". "), colour_asked(question)
    read = meaning(reply, question)

    def fits(said: Meaning) -> bool:
        pairs = [
            (read.yes, said.yes) if asked else (read.colour, said.colour),
            (read.state, said.state),
            (read.yes, said.yes),
        ]
        return next((ours == theirs for ours, theirs in pairs if ours is not None and theirs is not None), False)

    views, chosen = (reading.keyframe,), reading.reply in question.choices
    fitting = (choice for choice in queries.real_choices(question) if fits(meaning(choice, question)))
    choice = reading.reply if chosen else next(fitting, None)
    if certainty < SURE or not reply:
        return Told(doubt=f"I found the {noun} but could not make it out", choice=choice, views=views)
    if reply in (read.colour, read.state):
        lead = {True: "Yes, the", False: "No, the", None: "The"}[None if " or " in question.core else read.yes]
        text = f"{lead} {noun} is {reply}."
    else:
        text = f"{reply[0].upper()}{reply[1:]}."
    return Told(text, None, choice, views, None if chosen else fits)
