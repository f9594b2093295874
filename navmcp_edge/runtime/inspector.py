"""Settles a close look at one object: what it is, and which of the describing words fit it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core.perception import Opinion
from navmcp_edge.core.recorded_events import Inspected
from navmcp_edge.core.records import Sighting
from navmcp_edge.core.sensing import Image
from navmcp_edge.perception.confirmation import crop
from navmcp_edge.perception.objects import ObjectMap
from navmcp_edge.perception.second_opinion import opinion
from navmcp_edge.runtime.detail_reader import DetailReader
from navmcp_edge.runtime.parts import Parts


class Inspector:
    def __init__(self, parts: Parts, objects: ObjectMap, evidence: Evidence, details: DetailReader) -> None:
        self._parts, self._objects, self._evidence, self._details = parts, objects, evidence, details

    async def inspect(self, instance: int, attributes: Sequence[str]) -> None:
        """Call it once the view from close by has been examined."""
        lanes = self._parts.lanes
        known = next((known for known in self._objects.instances if known.id == instance), None)
        if known is None:
            return
        judged, traits = None, {}
        if known.sightings and not self._objects.crops_judged(instance):
            picture = await self._evidence.picture(known.best.keyframe)
            judged = await lanes.run("detector", partial(self._judge, picture, known.best))
        if known.sightings and known.status != "rejected" and attributes:
            asked = [visual_questions.trait(known.label, word) for word in attributes]
            readings = await self._details.ask(known.best.keyframe, asked, known.best)
            traits = {
                word: visual_questions.has_trait(word, read.reply)
                for word, read in zip(attributes, readings, strict=True)
            }
        await lanes.run("evidence", partial(self._objects.inspect, instance, traits, judged))
        self._parts.emit(Inspected(known.label, known.position, tuple(attributes)))

    def _judge(self, picture: Image, sighting: Sighting) -> Opinion:
        classifier = self._parts.classifier
        return opinion(classifier, classifier.encode(crop(picture, sighting.box)), sighting)
