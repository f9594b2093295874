"""Puts questions about a keyframe, or a crop of one object in it, to the models, and stores the readings."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.core.recorded_events import Asked
from navmcp_edge.core.records import Reading, Sighting
from navmcp_edge.core.sensing import Image
from navmcp_edge.perception.confirmation import crop
from navmcp_edge.perception.details import read_detail
from navmcp_edge.runtime.parts import Parts


class DetailReader:
    def __init__(self, parts: Parts, evidence: Evidence) -> None:
        self._parts, self._evidence = parts, evidence

    async def read(self, keyframe: str, asked: Sequence[VisualQuestion], of: Sighting | None = None) -> list[Reading]:
        """As `ask`, and recorded so that a replay asks the same."""
        readings = await self.ask(keyframe, asked, of)
        self._parts.emit(Asked(keyframe, tuple(asked), of))
        return readings

    async def ask(self, keyframe: str, asked: Sequence[VisualQuestion], of: Sighting | None = None) -> list[Reading]:
        picture = await self._evidence.picture(keyframe)
        readings = [await self._reading(keyframe, picture, query, of) for query in asked]
        await self._evidence.add_readings(readings)
        return readings

    async def _reading(self, keyframe: str, picture: Image, query: VisualQuestion, of: Sighting | None) -> Reading:
        parts, instance = self._parts, of.instance if of else None
        if of and (detail := visual_questions.detail_asked(query)):
            job = partial(read_detail, parts.classifier, picture, of.box, of.label, detail)
            read = await parts.lanes.run("detector", job)
            reply = query.options[read.index]
            return Reading(keyframe, query.text, reply, read.probability, instance, read.source, read.sure)
        shown = crop(picture, of.box) if of else picture
        (said,) = await parts.lanes.run("summarizer", partial(parts.summarizer.read, shown, [query]))
        return Reading(keyframe, query.text, said.text, max(said.probabilities, default=None), instance)
