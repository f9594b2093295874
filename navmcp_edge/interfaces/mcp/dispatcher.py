"""Carries out MCP calls on the runtime's loop, with the client as the mission's planner."""

from __future__ import annotations

import asyncio
import base64
import io
import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial

import PIL.Image
from mcp import types
from pydantic import ValidationError

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import BadInput, NavmcpError, StorageError, first_problem
from navmcp_edge.core.patrol import PATROL
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import Json, ToolCall
from navmcp_edge.interfaces.mcp.catalogue import StartMission
from navmcp_edge.interfaces.site_summary import site_summary
from navmcp_edge.runtime.job import Job, Recollected
from navmcp_edge.runtime.mission import MissionOver
from navmcp_edge.runtime.mission_manager import REPLACED, MissionManager, Unavailable, in_words

LEASE_S = 30.0
"""How long a call goes on with nobody waiting for it."""
_JPEG_QUALITY = 85
_Outcome = tuple[types.CallToolResult, Callable[[], None]]
"""A reply, and what to do once it is on its way to the client."""
_BRAKING_S = 1.0
"""After a cancelled call, so that the next begins at rest."""
_GRACE_S = 1.0
"""Over HTTP a call can overtake the cancellation of the one before it, so it waits this long before it is refused."""


@dataclass(frozen=True)
class Request:
    call: ToolCall
    report: Callable[[str], None]
    """Takes a line of progress, and must not block."""
    client: str = ""
    gone: asyncio.Future[None] | None = None
    """Done once the connection has dropped, where the transport does not cancel the call for that."""
    publish: Callable[[Json], Json] = lambda result: result
    """Gives a result's pictures the addresses by which this client can reach them."""
    overdue: Future[None] = field(default_factory=Future)
    """Done when the client must have a reply, whether or not the call has finished."""


@dataclass
class _Client:
    """A planner that never decides, since its calls come from outside. The mission runs until one of them ends it."""

    id: str
    name: str = "mcp"
    uplink_bytes: int = 0

    async def decide(self, evidence: Evidence) -> ToolCall:
        never: asyncio.Future[ToolCall] = asyncio.Future()
        return await never


class Dispatcher:
    def __init__(
        self, manager: MissionManager, working: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        """All work is done inside `working`, which is when a virtual clock should run."""
        self._manager, self._working = manager, working
        self._client = _Client("")
        self._job: Job | None = None
        self._turn: asyncio.Task[_Outcome] | None = None
        self._parked: Request | None = None
        """A call that outlasted its request, and goes on until its lease ends."""
        self._lease: threading.Timer | None = None
        self._report: Callable[[str], None] = lambda _: None
        self._abandoned = False

    async def call(self, request: Request) -> types.CallToolResult:
        """Cancelling it halts the robot."""
        if request.call.tool == "stop":
            return await self._stop(request)
        if request.call.tool == "read_site":
            return await self._read_site(request)
        stops, parked = self._manager.stops, self._parked
        if parked and request.client == parked.client and request.call in (ToolCall("wait", {}), parked.call):
            return await self._await(self._unpark(), request)
        if request.call.tool == "wait":
            return reply({"error": "No call is waiting to be continued."})
        if parked and request.client == parked.client:
            self._give_up(parked)
        if self._turn and not self._turn.done():
            await asyncio.wait([self._turn], timeout=_GRACE_S)
        if self._turn and self._abandoned:
            await asyncio.wait([self._turn])
        if self._turn and not self._turn.done():
            return reply({"error": "Another call is still running. Wait for it, cancel it, or call stop."})
        self._turn, self._abandoned, self._parked = asyncio.ensure_future(self._take_turn(request, stops)), False, None
        return await self._await(request, request)

    async def _await(self, made: Request, request: Request) -> types.CallToolResult:
        """Wait for the turn that `made` began, for as long as `request` may take."""
        turn, overdue = self._turn, asyncio.wrap_future(request.overdue)
        assert turn is not None
        self._report = request.report
        try:
            await asyncio.wait([turn, overdue, request.gone or turn], return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not turn.done() and not overdue.done():
                self._abandon(made.call.tool, turn)
        if turn.done():
            if turn.cancelled():
                return reply({"error": "That call was halted, since nobody was waiting for it. Make it again."})
            result, delivered = turn.result()
            delivered()
            return result
        if not overdue.done():
            return reply({"error": "The connection dropped."})
        self._park(made)
        return reply({"status": "running", "detail": f"Call wait within {LEASE_S:g} s, or the robot halts."})

    def _park(self, made: Request) -> None:
        """On a real timer, as the robot's clock may be virtual."""
        loop = asyncio.get_running_loop()
        self._parked, self._lease = made, threading.Timer(LEASE_S, loop.call_soon_threadsafe, (self._lapse, made))
        self._lease.daemon = True
        self._lease.start()

    def _unpark(self) -> Request:
        assert self._parked and self._lease
        self._lease.cancel()
        made, self._parked = self._parked, None
        return made

    def _lapse(self, made: Request) -> None:
        if self._parked is made and self._turn and not self._turn.done():
            self._abandon(made.call.tool, self._turn)

    def _give_up(self, made: Request) -> None:
        self._lapse(made)
        self._unpark()

    def leave(self, client: str) -> None:
        """The client has disconnected."""
        if self._owns_the_robot(client):
            self._manager.cancel("disconnected")

    def _owns_the_robot(self, client: str) -> bool:
        return self._job is not None and self._job is self._manager.job and client == self._client.id

    def _abandon(self, tool: str, turn: asyncio.Task[_Outcome]) -> None:
        mission, self._abandoned = self._job and self._job.mission, True
        if tool == "start_mission":
            return  # It walks nowhere, and half a start would leave a mission that nobody closes.
        if mission and (mission.over or tool == "patrol"):
            self._manager.cancel("cancelled")  # It may be walking back to its start.
        else:
            turn.cancel()

    async def _stop(self, request: Request) -> types.CallToolResult:
        manager, job = self._manager, self._job
        own = self._owns_the_robot(request.client)
        if manager.job and not own:
            manager.stop("operator_stop")  # Else a client could stop another's mission and take the robot.
        else:
            manager.cancel("client_stop")
        with self._working():
            await manager.lock_is_saved()
            return reply({"stopped": True} | ({"result": await _result(job, request)} if job and own else {}))

    async def _read_site(self, request: Request) -> types.CallToolResult:
        try:
            return reply(request.publish(await asyncio.to_thread(site_summary, self._manager.built.parts.settings)))
        except NavmcpError as error:
            return reply({"error": str(error)})

    async def _patrol(self, request: Request, stops: int) -> Json:
        self._job = job = await self._begin(understand(PATROL), request, stops)
        job.steps.listener = lambda line: self._report(line)
        return await _result(job, request)

    async def _take_turn(self, request: Request, stops: int) -> _Outcome:
        with self._working():
            try:
                if request.call.tool == "start_mission":
                    result, delivered = reply(await self._start(request, stops)), _nothing
                elif request.call.tool == "patrol":
                    result, delivered = reply(await self._patrol(request, stops)), _nothing
                else:
                    result, delivered = await self._use_tool(request)
            except NavmcpError as error:
                result, delivered = reply({"error": str(error)}), _nothing
            except asyncio.CancelledError:
                await asyncio.sleep(_BRAKING_S)
                raise
        if request.client == self._client.id:
            self._client.uplink_bytes += len(result.model_dump_json(by_alias=True, exclude_none=True).encode())
        return result, delivered

    async def _start(self, request: Request, stops: int) -> Json:
        try:
            asked = StartMission.model_validate(request.call.arguments)
        except ValidationError as error:
            raise BadInput(f"Invalid arguments, so nothing was done. {first_problem(error)}") from None
        manager, question = self._manager, understand(asked.question, asked.choices or ())
        if question.is_patrol:
            raise BadInput("That is an order to patrol. Call patrol.")
        if question.task:
            return {"result": await _result(await manager.ask(question, "mcp"), request)}
        self._job = await self._begin(question, request, stops)
        limits, question = manager.built.parts.settings.mission, self._job.question
        return {
            "mission": self._job.id,
            "understood": {key: question.as_json()[key] for key in ("kind", "targets", "places", "unread", "query")},
            "time_left_s": round(limits.time_limit_s),
            "max_turns": limits.max_turns,
            "turns_left": limits.max_turns,
        } | ({"named_places": [place.name for place in question.named_places]} if question.named_places else {})

    async def _begin(self, question: Question, request: Request, stops: int) -> Job:
        manager, client = self._manager, _Client(request.client)
        if self._job and self._owns_the_robot(request.client):
            manager.cancel(REPLACED)
            stops += 1
            await asyncio.wait([self._job.result])
        if stops != manager.stops:
            raise Unavailable("The robot was stopped before the mission began.")
        job, self._client = await manager.begin(question, "mcp", lambda _: client), client
        return job

    async def _use_tool(self, request: Request) -> _Outcome:
        job, call = self._job, request.call
        if job is None or request.client != self._client.id:
            raise Unavailable("There is no mission. Call start_mission first.")
        if call.tool == "review_image":  # Whoever calls it over MCP expects to see the picture.
            call = ToolCall(
                call.tool, {"show": self._manager.built.parts.settings.planner.send_pictures} | call.arguments
            )

        def report(line: str) -> None:
            line = "{duration_s:.0f} s, {path_m:.1f} m: ".format_map(job.vitals()) + line
            self._client.uplink_bytes += len(line.encode())
            self._report(line)

        mission, turn = job.mission, None
        job.steps.listener = report
        try:
            with suppress(MissionOver):
                turn = await mission.call(call, self._client.name) if mission and not mission.over else None
            if mission and turn and not mission.over:
                evidence, parts, picture = mission.evidence, self._manager.built.parts, turn.result.get("picture", "")
                jpeg = await parts.lanes.run("ledger", partial(_jpeg, evidence, picture)) if picture else None
                left = {
                    "time_left_s": round(evidence.time_left_s),
                    "turns_left": parts.settings.mission.max_turns - turn.number,
                }
                return reply(turn.result | left, jpeg), partial(evidence.delivered, picture)
            result = await _result(job, request)
        finally:
            job.steps.listener = None
        if turn and call.tool == "answer" and "error" not in turn.result:
            return reply(result), _nothing
        ended = f"The mission has ended ({in_words(result['reason'])}). Call start_mission for another."
        return reply({"error": ended, "result": result}), _nothing


async def _result(job: Job | Recollected, request: Request) -> Json:
    await asyncio.wait([job.result])
    result = request.publish({key: value for key, value in job.result.result().items() if key != "trajectory"})
    # The trace is ground truth, which no planner may have; and it is long.
    return result | ({"sim": {"collisions": result["sim"]["collisions"]}} if "sim" in result else {})


def _nothing() -> None:
    pass


def _jpeg(evidence: Evidence, picture: str) -> bytes:
    if picture in evidence.made_pictures:
        encoded = io.BytesIO()
        PIL.Image.fromarray(evidence.made_pictures[picture]).save(encoded, "JPEG", quality=_JPEG_QUALITY)
        return encoded.getvalue()
    try:
        return evidence.keyframes[picture].image.read_bytes()
    except OSError as error:
        raise StorageError(f"Cannot read the picture of {picture}: {error.strerror}.") from None


def reply(body: Json, jpeg: bytes | None = None) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=json.dumps(body, ensure_ascii=False))]
    if jpeg:
        content.append(types.ImageContent(data=base64.b64encode(jpeg).decode(), mime_type="image/jpeg"))
    return types.CallToolResult(content=content, is_error="error" in body)
