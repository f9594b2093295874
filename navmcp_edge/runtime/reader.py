"""Takes stills while the robot stands, and turns the text in them into evidence."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core.errors import ModelError, NavmcpError
from navmcp_edge.core.recorded_events import Deciphered, SoughtPlaces
from navmcp_edge.core.sensing import View
from navmcp_edge.core.text_detection import TextDetection
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.perception.sightings import Cloud
from navmcp_edge.perception.text.placing import place_lines, tilt_of
from navmcp_edge.perception.text.sign_map import Exposure
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.observer import CAMERA_WAIT_S, NO_PICTURE, Observer
from navmcp_edge.runtime.parts import Parts

_POLL_S = 0.05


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
        """Let the signs beside doors give rooms these names."""
        if names := [name for name in names if name not in self._evidence.question.places]:
            self._semantic_map.signs.seek(names)
            self._parts.emit(SoughtPlaces(tuple(names)))

    async def read(self, up_rad: float) -> None:
        """A body that will not tilt is read from as it stands: the view says where the camera really pointed."""
        async with self._drive.tilted(-up_rad):
            view = await self._still()
        keyframe = await self._observer.keep(view, "reading")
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
        return place_lines(self._parts.reader.read(view.rgb), Cloud.of(view))

    async def _still(self) -> View:
        """One exposed after now. The camera's newest may be from when the body still moved, and blurred."""
        clock = asyncio.get_running_loop().time
        steady_t = clock()
        while clock() < steady_t + CAMERA_WAIT_S:
            view = await self._parts.lanes.run("camera", partial(self._parts.robot.camera.view, still=True))
            if view and view.t >= steady_t:
                return view
            await asyncio.sleep(_POLL_S)
        raise NavmcpError(NO_PICTURE)
