"""The console's page and its data. The page and these routes change together, so they are no public API."""

from __future__ import annotations

import asyncio
import json
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from navmcp_edge.core.geometry import Point
from navmcp_edge.core.records import Json
from navmcp_edge.interfaces.console.live import Live, picture_path
from navmcp_edge.interfaces.report.drawing import draw
from navmcp_edge.interfaces.report.pages import inline, render, report_page
from navmcp_edge.interfaces.report.story import tell
from navmcp_edge.interfaces.service.access import PAGE_PATH
from navmcp_edge.interfaces.service.status import status
from navmcp_edge.interfaces.site_summary import site_summary, with_addresses
from navmcp_edge.ledger.history import list_missions, read_mission
from navmcp_edge.runtime.marks import MAX_NAME_CHARACTERS
from navmcp_edge.runtime.mission_manager import MissionManager
from navmcp_edge.runtime.queue_runner import QueueRunner

_PAGE_MISSIONS = 30
_PRIVATE = {"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin"}
"""An <img> on another site sends no Origin, so only the browser can refuse it the camera."""
_Time = Annotated[AwareDatetime, Field(ge="1900-01-01T00:00:00Z", le="9000-01-01T00:00:00Z")]


class _Pointed(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    epoch: str
    at: Point


class _Line(_Pointed):
    to: Point


class _Place(_Pointed):
    name: str
    is_room: bool | None = None


class _Page(BaseModel):
    skip: int = Field(0, ge=0, le=10**9)
    search: str = Field("", max_length=200)
    since: _Time | None = None
    before: _Time | None = None


class Console:
    def __init__(self, manager: MissionManager, queue_runner: QueueRunner) -> None:
        self._manager, self._queue_runner, self._live = manager, queue_runner, Live(manager)
        self._state_dir = manager.built.parts.settings.storage.state_dir
        self._reading = asyncio.Lock()
        """One look into the ledger at a time, so that browsing never takes more than one thread."""
        self._html, self._policy = _whole_page()
        self.routes = [
            Route(PAGE_PATH, self._page),
            Route("/console/state", self._state),
            Route("/console/map", self._map),
            Route("/console/site", self._site_map),
            Route("/console/site", self._locate, methods=["POST"]),
            Route("/console/camera.jpg", self._camera),
            Route("/console/missions", self._missions),
            Route("/console/missions/{mission}", self._story),
            Route("/console/missions/{mission}/report", self._report),
            Route("/console/patrols", self._patrols),
            Route("/console/walk", self._walk, methods=["POST"]),
            Route("/console/lines", self._add_line, methods=["POST"]),
            Route("/console/places", self._add_place, methods=["POST"]),
            Route("/console/marks/{mark:int}", self._remove, methods=["DELETE"]),
            Route("/console/lost", self._forget_lost, methods=["DELETE"]),
            Route("/console/interrupted", self._forget_interrupted, methods=["DELETE"]),
        ]

    async def _page(self, request: Request) -> Response:
        return HTMLResponse(self._html, headers={"Content-Security-Policy": self._policy, "Cache-Control": "no-cache"})

    async def _state(self, request: Request) -> Response:
        return _json(status(self._manager, self._queue_runner) | self._live.state())

    async def _map(self, request: Request) -> Response:
        return Response(await self._live.map(), media_type="application/json")

    async def _site_map(self, request: Request) -> Response:
        if (drawn := await self._live.site_map()) is None:
            raise HTTPException(404, "No site has been saved.")
        return Response(drawn, media_type="application/json")

    async def _locate(self, request: Request) -> Response:
        point = _Pointed.model_validate_json(await request.body()).at
        if (visit := (await self._manager.runtime.open_map()).visit) is None:
            raise HTTPException(404, "The service was started with no site.")
        await visit.locate(point)
        return self._changed()

    async def _camera(self, request: Request) -> Response:
        if (jpeg := await self._live.frame()) is None:
            raise HTTPException(503, "The camera gives no picture.")
        return Response(jpeg, media_type="image/jpeg", headers=_PRIVATE)

    async def _missions(self, request: Request) -> Response:
        page = _Page.model_validate(dict(request.query_params))
        async with self._reading:
            found = await asyncio.to_thread(list_missions, self._state_dir, _PAGE_MISSIONS + 1, **dict(page))
        return _json({"missions": found[:_PAGE_MISSIONS], "more": len(found) > _PAGE_MISSIONS})

    async def _story(self, request: Request) -> Response:
        def page() -> bytes:
            story = tell(read_mission(self._state_dir, request.path_params["mission"]), _address)
            return render("story.html", story=story, address="data-src")  # An <img> cannot send the token itself.

        async with self._reading:
            return HTMLResponse(await asyncio.to_thread(page))

    async def _report(self, request: Request) -> Response:
        def page() -> bytes:
            return report_page(read_mission(self._state_dir, request.path_params["mission"]), self._state_dir)

        async with self._reading:
            return HTMLResponse(await asyncio.to_thread(page), headers={"Content-Disposition": "attachment"})

    async def _patrols(self, request: Request) -> Response:
        parts = self._manager.built.parts

        def page() -> bytes:
            summary, site = with_addresses(site_summary(parts.settings)), parts.site.saved if parts.site else None
            for patrol in summary["patrols"]:
                for cited in (change[side] for change in patrol["changes"] for side in ("before", "after")):
                    cited |= {"source": cited["image"], "boxes": [cited["box"]]}
            items = [item | {"status": "confirmed", "at": item["position"][:2]} for item in summary["inventory"]]
            drawing = draw(site.contents.sketch | {"objects": items}) if site and items else None
            return render("site.html", map=drawing, address="data-src", **summary)

        async with self._reading:
            return HTMLResponse(await asyncio.to_thread(page))

    async def _walk(self, request: Request) -> Response:
        wanted = _Pointed.model_validate_json(await request.body())
        job = await self._manager.begin(self._manager.marks.order_to(wanted.epoch, wanted.at), "console")
        return _json({"mission": job.id})

    async def _add_line(self, request: Request) -> Response:
        line = _Line.model_validate_json(await request.body())
        await self._manager.marks.add_line(line.epoch, line.at, line.to)
        return self._changed()

    async def _add_place(self, request: Request) -> Response:
        place = _Place.model_validate_json(await request.body())
        await self._manager.marks.add_place(place.epoch, place.name, place.at, is_room=place.is_room)
        return self._changed()

    async def _remove(self, request: Request) -> Response:
        await self._manager.marks.remove(request.path_params["mark"])
        return self._changed()

    async def _forget_lost(self, request: Request) -> Response:
        await self._manager.marks.forget_lost()
        return self._changed()

    async def _forget_interrupted(self, request: Request) -> Response:
        self._manager.interrupted = None
        return _json({})

    def _changed(self) -> Response:
        self._live.maps.spoil()
        return _json({})


def _whole_page() -> tuple[bytes, str]:
    """The page and its security policy.

    It is one response, so that a rate limit cannot cut it in half. The policy forbids framing, by which another site
    could trick someone into pressing Arm.
    """
    style, style_source = inline("story.css", "console.css")
    script, script_source = inline("link.js", "map.js", "history.js", "site.js", "live.js")
    return render("console.html", style=style, script=script, name_characters=MAX_NAME_CHARACTERS), (
        f"default-src 'none'; script-src {script_source}; style-src {style_source}; img-src blob: data:; "
        "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    )


def _address(keyframe: Json, width_px: int) -> str | None:
    return keyframe["image"] and picture_path(keyframe["mission"], keyframe["id"])


def _json(content: Json) -> Response:
    """In ASCII, since a model's arguments may hold half a surrogate pair, which UTF-8 cannot."""
    return Response(json.dumps(content), media_type="application/json")
