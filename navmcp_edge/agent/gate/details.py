"""The gate's check of a colour, a state or another detail of an object."""

from __future__ import annotations

from collections.abc import Sequence

from navmcp_edge.agent import queries
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.language.answers import Meaning, meaning
from navmcp_edge.agent.language.lexicon import FUNCTION_WORDS
from navmcp_edge.agent.language.words import tokens
from navmcp_edge.agent.ports import RobotActions
from navmcp_edge.core.records import Instance, Reading, Sighting
from navmcp_edge.perception.details import consensus


async def check_detail(
    evidence: Evidence, robot: RobotActions, shown: Sequence[tuple[Instance, Sighting]], said: Meaning, words: str
) -> Reading | None:
    """A planner that has not seen the picture needs a sure reading that agrees. One that has may well read it better,
    and is overruled only on a colour or a state that was read surely."""
    question, query = evidence.question, queries.detail(evidence.question)
    seen = any(sighting.keyframe in evidence.shown for _, sighting in shown)
    if seen and said.colour is None and said.state is None:
        return None
    readings = [
        reading
        for instance, sighting in shown
        for reading in evidence.readings.get(sighting.keyframe, ())
        if reading.instance == instance.id and reading.query == query.text
    ] or await robot.read(shown[0][1].keyframe, [query], shown[0][1])
    reading, sure = consensus(readings)
    read = meaning(reading.reply, question)
    pairs = [(read.colour, said.colour), (read.state, said.state), (read.yes, said.yes)]
    if reading.reply in question.choices:
        pairs.append((reading.reply, words))
    # With nothing to compare by meaning, the answer must at least repeat something that was read.
    unrelated = (
        _telling_words(reading.reply, question.core).isdisjoint(tokens(words))
        and reading.reply.strip(". ") not in words
    )
    differs = next((ours != theirs for ours, theirs in pairs if ours is not None and theirs is not None), unrelated)
    look = f"look for yourself with review_image(keyframe={reading.keyframe!r}, show=true)"
    if differs and seen and sure:
        raise Refusal(f"A close crop of {reading.keyframe} clearly reads as {reading.reply!r}. Cite a better view.")
    if not seen and not sure:
        raise Refusal(
            f"A close crop of {reading.keyframe} reads as {reading.reply!r}, but such a reading is only a guess. "
            f"Answer unknown with that guess, or {look}."
        )
    if not seen and differs:
        raise Refusal(f"A close crop of {reading.keyframe} reads as {reading.reply!r}. Give that, or {look}.")
    return None if differs else reading


def _telling_words(reply: str, asked: str) -> set[str]:
    return {word for word in tokens(reply) if word.isalnum()} - FUNCTION_WORDS - set(tokens(asked))
