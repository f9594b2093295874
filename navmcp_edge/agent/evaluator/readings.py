"""What has been read of one object, and which views of it are still worth reading."""

from __future__ import annotations

from collections import Counter

from navmcp_edge.agent.evaluator.verdict import Need
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.tools.schemas import ZoomInObject
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.core.records import Instance, Reading

_MAX_VIEWS = 3
_ALIKE = (
    *({"white", "gray", "beige"}, {"black", "gray"}, {"brown", "beige", "orange"}, {"yellow", "beige", "orange"}),
    *({"red", "pink"}, {"red", "orange", "brown"}, {"purple", "pink"}, {"purple", "blue"}),
)


def are_alike(colour: str, other: str) -> bool:
    """Whether people might call one thing by either colour."""
    return any({colour, other} <= group for group in _ALIKE)


def readings_of(evidence: Evidence, instance: Instance, asked: VisualQuestion) -> list[Reading]:
    """The latest reading of this object, for this question, from each keyframe."""
    readings = (reading for s in instance.sightings for reading in evidence.readings.get(s.keyframe, ()))
    return list({r.keyframe: r for r in readings if (r.instance, r.query) == (instance.id, asked.text)}.values())


def looks_wanted(evidence: Evidence, instance: Instance, asked: VisualQuestion) -> list[Need]:
    """The views to read, best first, or none once it is settled."""
    readings = readings_of(evidence, instance, asked)
    # One guess from the summarizer is enough: more would take seconds each, and still be guesses.
    guessed = any(reading.source == "summarizer" and not reading.sure for reading in readings)
    settled = max(Counter(reading.reply for reading in readings if reading.sure).values(), default=0) >= 2
    if guessed or settled or len(readings) >= _MAX_VIEWS:
        return []
    unread = {sighting.keyframe for sighting in instance.sightings} - {reading.keyframe for reading in readings}
    zoom = {"target": instance.label, "question": asked.text, "options": list(asked.options), "instance": instance.id}
    views = sorted((s for s in instance.sightings if s.keyframe in unread), key=lambda sighting: -sighting.clarity)
    return [Need(ZoomInObject.model_validate(zoom | {"keyframe": view.keyframe})) for view in views[:_MAX_VIEWS]]
