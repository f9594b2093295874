"""Puts questions about a keyframe, or a crop of one object in it, to the models, and stores the readings."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.photometry import weigh_screen
from navmcp_edge.core.perception import Query, Reply
from navmcp_edge.core.recorded_events import Asked
from navmcp_edge.core.records import Reading, Sighting
from navmcp_edge.core.sensing import Box, Image
from navmcp_edge.runtime.parts import Parts

_PADDING = 0.12
_LEAST_CROP = 0.2
"""As a share of the picture's height. A tighter crop has too few pixels to read."""


class DetailReader:
    def __init__(self, parts: Parts, evidence: Evidence) -> None:
        self._parts, self._evidence = parts, evidence

    async def read(self, keyframe: str, asked: Sequence[Query], of: Sighting | None = None) -> list[Reading]:
        await self.ask(keyframe, of, [(query, of.instance if of else None) for query in asked])
        self._parts.emit(Asked(keyframe, tuple(asked), of))
        return self._evidence.readings[keyframe][-len(asked) :]

    async def ask(self, keyframe: str, of: Sighting | None, asked: Sequence[tuple[Query, int | None]]) -> list[Reply]:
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
