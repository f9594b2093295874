"""Takes stills while the robot stands, and turns the text in them into evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.recorded_events import Deciphered, SoughtPlaces
from navmcp_edge.core.sensing import View
from navmcp_edge.core.text_detection import TextDetection
from navmcp_edge.mapping.floor import levelled
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.perception.sightings import Cloud
from navmcp_edge.perception.text.placing import place_lines, tilt_of
from navmcp_edge.perception.text.sign_map import Exposure
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.observer import Observer
from navmcp_edge.runtime.parts import Parts


class Reader:
    def __init__(
        self, parts: Parts, drive: Drive, semantic_map: SemanticMap, observer: Observer, evidence: Evidence
    ) -> None:
        self._parts, self._drive, self._semantic_map, self._observer, self._evidence = (
            parts,
            drive,
            semantic_map,
            observer,
            evidence,
        )
        semantic_map.signs.seek(evidence.question.places)

    def seek(self, names: Sequence[str]) -> None:
        """Let the signs beside doors, and views of them, give rooms these names."""
        if names := [name for name in names if name not in self._evidence.question.places]:
            self._semantic_map.signs.seek(names)
            self._semantic_map.room_views.seek(names)
            self._parts.emit(SoughtPlaces(tuple(names)))

    async def read(self, up_rad: float) -> None:
        view, keyframe = await self._observer.look_up(up_rad, "reading", still=True)
        await self.decipher(view, keyframe.id, self._drive.walked_m)

    async def decipher(self, view: View, keyframe: str, walked_m: float) -> None:
        """Read a still that is already a keyframe."""
        parts = self._parts
        found = await parts.lanes.run("reader", partial(self._lines, view))
        found = [replace(seen, epoch=self._semantic_map.epoch, walked_m=walked_m, keyframe=keyframe) for seen in found]
        await self._evidence.put_text_detections(found)
        exposure = Exposure(view.pose, tilt_of(view, parts.robot.profile))
        await parts.lanes.run("evidence", partial(self._semantic_map.signs.absorb, exposure, found))
        parts.emit(Deciphered(keyframe, walked_m))

    def _lines(self, view: View) -> list[TextDetection]:
        if self._parts.reader is None:
            raise ModelError("No text reader is loaded.")
        return place_lines(self._parts.reader.read(view.rgb), Cloud.of(levelled(view, self._parts.robot.profile)))
