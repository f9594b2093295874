"""`navmcp mcp`. The SDK has its own thread and loop, so that its timers are real whichever clock the robot is on."""

from __future__ import annotations

import asyncio
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

from mcp import types
from mcp.server.stdio import stdio_server

from navmcp_edge.assembly import Assembly, assemble
from navmcp_edge.core.ports import Lanes
from navmcp_edge.core.settings import Settings
from navmcp_edge.interfaces import startup
from navmcp_edge.interfaces.mcp.dispatcher import Dispatcher, Request, reply
from navmcp_edge.interfaces.mcp.server import Context, build_server
from navmcp_edge.runtime.mission_manager import MissionManager
from navmcp_edge.runtime.resting import rest_when_idle
from navmcp_edge.runtime.runtime import Runtime


def serve_stdio(settings: Settings) -> None:
    """Until the client disconnects or a signal comes."""
    # First, so that the handshake does not wait for the models, and nothing that they print can reach the wire.
    wire = _Wire(settings)
    with redirect_stdout(sys.stderr), assemble(settings, startup.fetch_and_load_models) as built:
        startup.say_if_builtin_home(settings)
        built.loop.run_until_complete(_serve(built, wire))


async def _serve(built: Assembly, wire: _Wire) -> None:
    async with Runtime(built.parts) as runtime:
        manager, ended = MissionManager(built, runtime), asyncio.Event()

        def end(reason: str) -> None:
            manager.shut(reason)
            ended.set()

        startup.on_stop_signal(lambda: end("interrupted"))
        asyncio.wrap_future(wire.closed).add_done_callback(lambda _: end("disconnected"))
        clock = _Clock(built.parts.lanes)
        wire.ready.set_result((built.loop, Dispatcher(manager, clock.running)))
        resting = asyncio.ensure_future(rest_when_idle(manager))
        await ended.wait()
        resting.cancel()
        clock.release()
        await manager.drain()


class _Clock:
    """Keeps virtual time still except while something is `running`."""

    def __init__(self, lanes: Lanes) -> None:
        self._lanes, self._running, self._hold = lanes, 0, ExitStack()
        self._hold.enter_context(lanes.awaiting_outside())

    def release(self) -> None:
        self._running += 1
        self._hold.close()

    @contextmanager
    def running(self) -> Iterator[None]:
        self.release()
        try:
            yield
        finally:
            self._running -= 1
            if not self._running:
                self._hold.enter_context(self._lanes.awaiting_outside())


class _Wire:
    def __init__(self, settings: Settings) -> None:
        self.ready: Future[tuple[asyncio.AbstractEventLoop, Dispatcher]] = Future()
        self.closed: Future[None] = Future()
        self._server = build_server(self._carry_out, settings.planner)
        self._has_stdout = threading.Event()
        # A daemon, since a read of standard input cannot be interrupted.
        threading.Thread(target=lambda: asyncio.run(self._run()), name="mcp", daemon=True).start()
        self._has_stdout.wait()

    async def _run(self) -> None:
        try:
            async with stdio_server() as (reader, writer):
                self._has_stdout.set()
                await self._server.run(reader, writer, self._server.create_initialization_options())
        finally:
            self._has_stdout.set()
            self.closed.set_result(None)

    async def _carry_out(self, context: Context, request: Request) -> types.CallToolResult:
        ready, overdue = asyncio.wrap_future(self.ready), asyncio.wrap_future(request.overdue)
        either: list[asyncio.Future[Any]] = [ready, overdue]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not self.ready.done():
            return reply({"error": "The models are still loading. Make the same call again."})
        loop, dispatcher = self.ready.result()
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(dispatcher.call(request), loop))
