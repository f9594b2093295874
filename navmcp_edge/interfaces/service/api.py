"""The HTTP API. Its handlers share the loop with control, so they only touch memory or hand work to a thread."""

from __future__ import annotations

import asyncio
import re
from datetime import datetime
from functools import partial

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import BadInput, StorageError, first_problem
from navmcp_edge.core.patrol import PATROL
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import MAX_TIME_LIMIT_S
from navmcp_edge.interfaces.service.status import faults, status
from navmcp_edge.interfaces.site_summary import schedule, site_summary, with_addresses
from navmcp_edge.ledger.pictures import PICTURES
from navmcp_edge.runtime.job import Job, Recollected
from navmcp_edge.runtime.mission_manager import Locked, MissionManager
from navmcp_edge.runtime.orders.book import OrderBook
from navmcp_edge.runtime.queue_runner import QueueRunner

_MAX_WAIT_S = 30.0
_NAME = re.compile(r"[\w-]{1,80}", re.ASCII)


class _Ask(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    question: str
    choices: list[str] = []
    time_limit_s: float | None = Field(None, gt=0, le=MAX_TIME_LIMIT_S)


class _Patrol(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    time_limit_s: float | None = Field(None, gt=0, le=MAX_TIME_LIMIT_S)


class _Order(BaseModel):
    model_config = ConfigDict(extra="forbid")

    order: str
    expect: str | None = None


class _Follow(BaseModel):
    after: int = Field(0, ge=0)
    wait: float = Field(0, ge=0, le=_MAX_WAIT_S)


class Api:
    def __init__(self, manager: MissionManager, queue_runner: QueueRunner) -> None:
        self._manager, self._queue_runner = manager, queue_runner
        self.routes = [
            Route("/v1/stop", self._stop, methods=["POST"]),
            Route("/v1/missions/{mission}/cancel", self._cancel, methods=["POST"]),
            Route("/v1/missions/{mission}/resume", self._resume, methods=["POST"]),
            Route("/v1/arm", self._arm, methods=["POST"]),
            Route("/v1/missions", self._ask, methods=["POST"]),
            Route("/v1/missions/{mission}", self._follow),
            Route("/v1/missions/{mission}/keyframes/{keyframe}.jpg", self._picture),
            Route("/v1/queue", self._queue, methods=["GET", "POST", "DELETE"]),
            Route("/v1/patrols", self._patrol, methods=["POST"]),
            Route("/v1/site", self._site),
            Route("/v1/orders", self._orders, methods=["GET", "POST"]),
            Route("/v1/orders/{number:int}", self._orders, methods=["DELETE"]),
            Route("/v1/status", self._status),
            Route("/health", self._health),
        ]

    async def _stop(self, request: Request) -> Response:
        self._manager.stop("operator_stop")
        await self._manager.lock_is_saved()
        return await self._status(request)

    async def _cancel(self, request: Request) -> Response:
        job = self._job(request)
        if running := job is self._manager.job:
            self._manager.cancel("cancelled")
        return JSONResponse({"mission": job.id, "cancelled": running})

    async def _resume(self, request: Request) -> Response:
        return _accepted(await self._manager.resume(request.path_params["mission"]))

    async def _arm(self, request: Request) -> Response:
        await self._manager.arm()
        return await self._status(request)

    async def _ask(self, request: Request) -> Response:
        question, time_limit_s = await _asked(request)
        return _accepted(await self._manager.ask(question, "http", time_limit_s))

    async def _patrol(self, request: Request) -> Response:
        limit_s = _Patrol.model_validate_json(await request.body() or b"{}").time_limit_s
        return _accepted(await self._manager.ask(understand(PATROL), "http", limit_s))

    async def _site(self, request: Request) -> Response:
        return JSONResponse(
            with_urls(request, await asyncio.to_thread(site_summary, self._manager.built.parts.settings))
        )

    async def _orders(self, request: Request) -> Response:
        book = OrderBook(self._manager.built.parts.settings.storage.state_dir)
        if request.method == "POST":
            wanted = _Order.model_validate_json(await request.body())
            await asyncio.to_thread(book.add, wanted.order, wanted.expect, datetime.now())
        elif request.method == "DELETE":
            await asyncio.to_thread(book.remove, request.path_params["number"])
        return JSONResponse(await asyncio.to_thread(schedule, book))

    async def _follow(self, request: Request) -> Response:
        job, wanted = self._job(request), _Follow.model_validate(dict(request.query_params))
        await asyncio.wait([job.result], timeout=wanted.wait)
        result = with_urls(request, job.result.result()) if job.result.done() else None
        progress = {"steps": job.steps.after(wanted.after), "next": job.steps.count}
        return JSONResponse({"mission": job.id, **job.vitals(), **progress, "result": result})

    async def _picture(self, request: Request) -> Response:
        mission, keyframe = request.path_params["mission"], request.path_params["keyframe"]
        path = self._manager.built.parts.settings.storage.state_dir / PICTURES / mission / f"{keyframe}.jpg"
        if not (_NAME.fullmatch(mission) and _NAME.fullmatch(keyframe) and await asyncio.to_thread(path.is_file)):
            raise HTTPException(404, "There is no such keyframe.")
        # An <img> on another site sends no Origin, so only the browser can refuse it.
        return FileResponse(path, media_type="image/jpeg", headers={"Cross-Origin-Resource-Policy": "same-origin"})

    async def _queue(self, request: Request) -> Response:
        queue = self._queue_runner.queue
        if request.method == "POST":
            question, time_limit_s = await _asked(request)
            await asyncio.to_thread(partial(queue.add, question.text, question.choices, time_limit_s))
        elif request.method == "DELETE":
            await asyncio.to_thread(queue.clear)
        return JSONResponse({"queue": [entry.model_dump(mode="json") for entry in await self._queue_runner.refresh()]})

    async def _status(self, request: Request) -> Response:
        return JSONResponse(status(self._manager, self._queue_runner))

    async def _health(self, request: Request) -> Response:
        found = faults(self._manager)
        return JSONResponse({"healthy": not found, "faults": found}, 503 if found else 200)

    def _job(self, request: Request) -> Job | Recollected:
        known: tuple[Job | Recollected, ...] = (*self._manager.jobs, *self._manager.recollected)
        for job in known:
            if job.id == request.path_params["mission"]:
                return job
        raise HTTPException(404, "The service does not have that mission; it may have restarted. See the ledger.")


def _accepted(job: Job | Recollected) -> Response:
    more = {"from_memory": True} if isinstance(job, Recollected) else {}
    return JSONResponse({"mission": job.id, **more}, 202, {"Location": f"/v1/missions/{job.id}"})


def with_urls(request: Request, result: Json) -> Json:
    return dict(with_addresses(result, str(request.base_url)))


async def explain(request: Request, error: Exception) -> Response:
    """Every refusal has the same form."""
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, ValidationError):
        return JSONResponse({"error": first_problem(error)}, 400)
    code = 400 if isinstance(error, BadInput) else 507 if isinstance(error, StorageError) else 409
    return JSONResponse({"error": str(error)} | ({"locked": True} if isinstance(error, Locked) else {}), code)


async def _asked(request: Request) -> tuple[Question, float | None]:
    asked = _Ask.model_validate_json(await request.body())
    return understand(asked.question, asked.choices), asked.time_limit_s
