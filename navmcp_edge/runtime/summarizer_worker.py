"""Feeds the summarizer: batches of keyframes while the robot walks, and close crops on demand."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from functools import partial

from navmcp_edge.agent import queries
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core.perception import Opinion
from navmcp_edge.core.recorded_events import Captioned, Inspected
from navmcp_edge.core.records import Keyframe
from navmcp_edge.perception.objects import ObjectMap
from navmcp_edge.perception.room_names import tells_of_its_room
from navmcp_edge.runtime.detail_reader import DetailReader
from navmcp_edge.runtime.parts import Parts

_BATCH = 10
"""Of this many keyframes, the one with most that is new is read: a CPU manages about one in that time."""
_WORTH_READING = 0.25
_MAX_CHECKS = 4


class SummarizerWorker:
    def __init__(self, parts: Parts, objects: ObjectMap, evidence: Evidence) -> None:
        self._parts, self._objects, self._evidence = parts, objects, evidence
        self._details = DetailReader(parts, evidence)
        self._batch: list[tuple[float, str]] = []
        self._full = asyncio.Event()
        self._busy = asyncio.Lock()

    def offer(self, keyframe: Keyframe, news: float) -> None:
        self._batch.append((news, keyframe.id))
        if len(self._batch) >= _BATCH:
            self._full.set()

    @property
    def full(self) -> bool:
        return self._full.is_set()

    async def run(self) -> None:
        while True:
            await self._full.wait()
            await self.flush()

    async def flush(self) -> None:
        """Caption the best of the batch."""
        async with self._busy:
            batch, self._batch = self._batch, []
            self._full.clear()
            news, keyframe = max(batch, default=(0.0, ""))
            if news >= _WORTH_READING:
                await self.caption(keyframe)

    async def caption(self, keyframe: str) -> None:
        """Describe a keyframe, and ask whether the objects detected in it are really there."""
        found = sorted(self._evidence.sightings[keyframe], key=lambda sighting: -sighting.score)
        # "Is there a chair?" says nothing of which chair, so it is asked only where there is one.
        sole = [s for s in found if sum(other.label == s.label for other in found) == 1][:_MAX_CHECKS]
        asked = [(queries.CAPTION, None), *((queries.presence(s.label), s.instance) for s in sole)]
        replies = await self._details.ask(keyframe, None, asked)
        for sighting, reply in zip(sole, replies[1:], strict=True):
            if queries.opinion(sighting.label, reply) == "agrees":
                await self._parts.lanes.run("evidence", partial(self._objects.second, sighting.instance))
        self._parts.emit(Captioned(keyframe))

    async def inspect(self, instance: int, attributes: Sequence[str]) -> None:
        """Settle whether an object is what the detector took it for, from a crop of its best view."""
        known = next((known for known in self._objects.instances if known.id == instance), None)
        seen = known.best if known and known.sightings else None
        opinion: Opinion = "disagrees"  # If it was only remembered, it has not been found again.
        traits, setting = {}, {}
        if known and seen:
            label = seen.label
            asked = [queries.presence(label), queries.identity(label), *(queries.trait(label, w) for w in attributes)]
            asked += [queries.SETTING] * tells_of_its_room(label)
            present, named, *rest = await self._details.ask(seen.keyframe, seen, [(query, instance) for query in asked])
            opinion = queries.opinion(label, present, named, known.score)
            traits = {w: queries.has_trait(w, reply.text) for w, reply in zip(attributes, rest, strict=False)}
            if tells_of_its_room(label):
                setting = dict(zip(queries.SETTING.options, rest[-1].probabilities, strict=True))
        await self._parts.lanes.run("evidence", partial(self._objects.inspect, instance, opinion, traits, setting))
        if known:
            self._parts.emit(Inspected(known.label, known.position, tuple(attributes)))
