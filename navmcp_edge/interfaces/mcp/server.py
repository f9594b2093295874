"""The MCP server, whatever carries it."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from itertools import count
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from navmcp_edge.core.records import ToolCall
from navmcp_edge.core.settings.planner import PlannerSettings
from navmcp_edge.interfaces.mcp.catalogue import INSTRUCTIONS, tools
from navmcp_edge.interfaces.mcp.dispatcher import Request

Context = ServerRequestContext[Any, Any]

_POLL_S = 0.1
_HEARTBEAT_POLLS = 20
"""Clients give up on a call that reports nothing, and one step of a walk can be long."""
_MAX_UNSENT = 32


def build_server(
    carry_out: Callable[[Context, Request], Awaitable[types.CallToolResult]], settings: PlannerSettings
) -> Server[Any]:
    listed = types.ListToolsResult(tools=tools(send_pictures=settings.send_pictures))

    async def list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return listed

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        progress = _Progress(context)
        sending = asyncio.ensure_future(progress.keep_sending())
        request = Request(ToolCall(params.name, params.arguments or {}), progress.add)
        timer = asyncio.get_running_loop().call_later(settings.mcp_call_s, request.overdue.set_result, None)
        try:
            reply = await carry_out(context, request)
        finally:
            timer.cancel()
            sending.cancel()
        await progress.flush()
        return reply

    return Server(
        "navmcp-edge",
        version=version("navmcp-edge"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


class _Progress:
    """Lines may be added from any thread, and never wait for the client."""

    def __init__(self, context: Context) -> None:
        self._session, self._numbers = context.session, count(1)
        self._unsent: deque[str] = deque(maxlen=_MAX_UNSENT)
        self.add = self._unsent.append

    async def flush(self) -> None:
        while self._unsent:
            await self._session.report_progress(next(self._numbers), message=self._unsent.popleft())

    async def keep_sending(self) -> None:
        quiet = 0
        while True:
            await asyncio.sleep(_POLL_S)
            if (quiet := 0 if self._unsent else quiet + 1) >= _HEARTBEAT_POLLS:
                quiet = 0
                self.add("still working")
            await self.flush()
