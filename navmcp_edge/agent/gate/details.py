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

_SURE_READING, _CERTAIN_READING = 0.6, 0.85


async def check_detail(
    evidence: Evidence, robot: RobotActions, shown: Sequence[tuple[Instance, Sighting]], said: Meaning, words: str
) -> Reading | None:
    """A detail is checked against the summarizer's reading. A planner that has seen the picture may well read it
    better, and is overruled only on a colour or a state that was read beyond doubt."""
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
    reading = max(readings, key=lambda reading: reading.probability or 0)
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
    if differs and seen and (reading.probability or 0) >= _CERTAIN_READING:
        raise Refusal(f"A close crop of {reading.keyframe} clearly reads as {reading.reply!r}. Cite a better view.")
    if differs and not seen and (reading.probability or 1) >= _SURE_READING:
        raise Refusal(
            f"A close crop of {reading.keyframe} reads as {reading.reply!r}. Give that, or look for yourself with "
            f"review_image(keyframe={reading.keyframe!r}, show=true)."
        )
    return None if differs else reading


def _telling_words(reply: str, asked: str) -> set[str]:
    return {word for word in tokens(reply) if word.isalnum()} - FUNCTION_WORDS - set(tokens(asked))
