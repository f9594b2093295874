"""What the readings of an object say of the detail asked about: its colour, its state, or anything else."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from navmcp_edge.agent import queries
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language.answers import Meaning, colour_asked, meaning
from navmcp_edge.agent.language.names import plural
from navmcp_edge.agent.tools.schemas import ZoomInObject
from navmcp_edge.core.records import Instance, Reading
from navmcp_edge.perception.details import consensus

_MAX_VIEWS = 3
_MAX_OTHERS = 3
"""Of the other objects that fit the question, which are read in case they differ."""
_QUANTIFIERS = frozenset({"any", "all", "every", "both", "each"})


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
    """What has been read of the detail asked about: the latest from each view of the object."""
    query = queries.detail(evidence.question).text
    readings = (reading for s in instance.sightings for reading in evidence.readings.get(s.keyframe, ()))
    return list({r.keyframe: r for r in readings if (r.instance, r.query) == (instance.id, query)}.values())


def looks_wanted(evidence: Evidence, subject: Instance, found: Sequence[Instance]) -> list[ZoomInObject]:
    """The views to read, best first, or none once the detail is settled."""
    readings = reading_of(evidence, subject)
    # The summarizer takes seconds, and more of its readings would still be a guess.
    guessed = any(reading.source == "summarizer" and not reading.sure for reading in readings)
    settled = max(Counter(reading.reply for reading in readings if reading.sure).values(), default=0) >= 2
    looks = [] if guessed or settled or len(readings) >= _MAX_VIEWS else _looks(evidence, subject)
    if readings and consensus(readings)[1]:
        unread = [other for other in found if other is not subject][:_MAX_OTHERS]
        looks += [_looks(evidence, other)[0] for other in unread if not reading_of(evidence, other)]
    return looks


def _looks(evidence: Evidence, instance: Instance) -> list[ZoomInObject]:
    query = queries.detail(evidence.question)
    return [
        ZoomInObject(
            target=instance.label,
            question=query.text,
            options=list(query.options),
            keyframe=sighting.keyframe,
            instance=instance.id,
        )
        for sighting in sorted(instance.sightings, key=lambda sighting: -sighting.clarity)
    ]


def tell(evidence: Evidence, found: Sequence[Instance], noun: str) -> Told:
    """Of the first of those found that has been read."""
    question = evidence.question
    verdicts = [consensus(readings) for instance in found if (readings := reading_of(evidence, instance))]
    if not verdicts:
        return Told(doubt=f"I found the {noun} but have not looked at it closely")
    reading, sure = verdicts[0]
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
    if not reply:
        return Told(doubt=f"I found the {noun} but could not make it out", choice=choice, views=views)
    if not sure:
        why = f'I found the {noun}, but cannot read that reliably. My guess is "{reply}"; please judge by the picture'
        return Told(doubt=why, choice=choice, views=views)
    unlike = [other for other, firm in verdicts[1:] if firm and other.reply != reading.reply]
    if unlike and _QUANTIFIERS.isdisjoint(question.core.split()):
        why = (
            f'I found {len(found)} {plural(noun)} that fit, and one reads as "{reply}", another as "{unlike[0].reply}"'
        )
        return Told(doubt=why, choice=choice, views=tuple(dict.fromkeys((*views, unlike[0].keyframe))))
    if reply in (read.colour, read.state):
        lead = {True: "Yes, the", False: "No, the", None: "The"}[None if " or " in question.core else read.yes]
        text = f"{lead} {noun} is {reply}."
    else:
        text = f"{reply[0].upper()}{reply[1:]}."
    return Told(text, None, choice, views, None if chosen else fits)
