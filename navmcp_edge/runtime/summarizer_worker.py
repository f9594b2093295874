"""Has the summarizer describe one view of each room, for the journey that the planner reads."""

from __future__ import annotations

from collections.abc import Iterable

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.evaluator.coverage import searched_places
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.journeys import captions
from navmcp_edge.core.recorded_events import Captioned
from navmcp_edge.runtime.detail_reader import DetailReader
from navmcp_edge.runtime.parts import Parts


class SummarizerWorker:
    def __init__(self, parts: Parts, evidence: Evidence, details: DetailReader) -> None:
        self._parts, self._evidence, self._details = parts, evidence, details

    async def caption_rooms(self, rooms: Iterable[int], keyframes: Iterable[str], until_s: float) -> None:
        """Those of a walk's rooms that have no caption yet, each from the best of the walk's own keyframes."""
        evidence, walked, taken = self._evidence, set(rooms), set(keyframes)
        for place in searched_places(evidence):
            views = [keyframe for keyframe in place.keyframes if keyframe in taken]
            wanted = place.epoch == evidence.epoch and place.id in walked and not captions(evidence, place.keyframes)
            if wanted and views and evidence.now() < until_s:
                await self.caption(views[0])

    async def caption(self, keyframe: str) -> None:
        await self._details.ask(keyframe, [visual_questions.CAPTION])
        self._parts.emit(Captioned(keyframe))
