"""Feeds the summarizer: batches of keyframes while the robot walks, and close crops on demand."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from functools import partial

from navmcp_edge.agent import queries
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.photometry import weigh_screen
from navmcp_edge.core.perception import Opinion, Query, Reply
from navmcp_edge.core.recorded_events import Asked, Captioned, Inspected
from navmcp_edge.core.records import Keyframe, Reading, Sighting
from navmcp_edge.core.sensing import Box, Image
from navmcp_edge.perception.objects import ObjectMap
from navmcp_edge.perception.room_names import tells_of_its_room
from navmcp_edge.runtime.parts import Parts

_BATCH = 10
"""Of this many keyframes, the one with most that is new is read: a CPU manages about one in that time."""
_WORTH_READING = 0.25
_MAX_CHECKS = 4
_PADDING = 0.12
_LEAST_CROP = 0.2
"""As a share of the picture's height. A tighter crop has too few pixels to read."""


class SummarizerWorker:
    def __init__(self, parts: Parts, objects: ObjectMap, evidence: Evidence) -> None:
        self._parts, self._objects, self._evidence = parts, objects, evidence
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
        replies = await self._ask(keyframe, None, asked)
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
            present, named, *rest = await self._ask(seen.keyframe, seen, [(query, instance) for query in asked])
            opinion = queries.opinion(label, present, named, known.score)
            traits = {w: queries.has_trait(w, reply.text) for w, reply in zip(attributes, rest, strict=False)}
            if tells_of_its_room(label):
                setting = dict(zip(queries.SETTING.options, rest[-1].probabilities, strict=True))
        await self._parts.lanes.run("evidence", partial(self._objects.inspect, instance, opinion, traits, setting))
        if known:
            self._parts.emit(Inspected(known.label, known.position, tuple(attributes)))

    async def read(self, keyframe: str, asked: Sequence[Query], of: Sighting | None = None) -> list[Reading]:
        await self._ask(keyframe, of, [(query, of.instance if of else None) for query in asked])
        self._parts.emit(Asked(keyframe, tuple(asked), of))
        return self._evidence.readings[keyframe][-len(asked) :]

    async def _ask(self, keyframe: str, of: Sighting | None, asked: Sequence[tuple[Query, int | None]]) -> list[Reply]:
        picture = await self._evidence.picture(keyframe)
        job = partial(
            self._parts.summarizer.read, crop(picture, of.box) if of else picture, [query for query, _ in asked]
        )
        replies = await self._parts.lanes.run("summarizer", job)
        if of:
            replies = [
                weigh_screen(reply, query, picture, of) for (query, _), reply in zip(asked, replies, strict=True)
            ]
        readings = [
            Reading(keyframe, query.text, reply.text, max(reply.probabilities, default=None), instance)
            for (query, instance), reply in zip(asked, replies, strict=True)
        ]
        await self._evidence.add_readings(readings)
        return replies


def crop(picture: Image, box: Box) -> Image:
    """The box with a margin, made squarer where the picture allows, since the summarizer's input is square."""
    height, width = picture.shape[:2]
    across, down = (box[2] - box[0]) * width, (box[3] - box[1]) * height
    least = max(0.7 * max(across, down), _LEAST_CROP * height)
    spans = []
    for low, high, size, pixels in ((box[1], box[3], down, height), (box[0], box[2], across, width)):
        middle, half = (low + high) / 2 * pixels, max(size, least) * (0.5 + _PADDING)
        spans.append(slice(max(0, round(middle - half)), min(pixels, round(middle + half))))
    return picture[spans[0], spans[1]]
