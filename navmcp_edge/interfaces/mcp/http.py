"""MCP over streamable HTTP, as an ASGI application on the runtime's loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from mcp import types
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.requests import Request as HttpRequest
from starlette.types import Receive, Scope, Send

from navmcp_edge.core.records import Json
from navmcp_edge.interfaces.mcp.dispatcher import Dispatcher, Request
from navmcp_edge.interfaces.mcp.server import Context, build_server
from navmcp_edge.runtime.mission_manager import MissionManager

_GONE = "navmcp.gone"
_MAX_SESSIONS = 256


class McpEndpoint:
    """Serves only inside `sessions.run()`. It checks nothing about the caller."""

    def __init__(self, manager: MissionManager, publish: Callable[[HttpRequest, Json], Json]) -> None:
        self._dispatcher, self._publish = Dispatcher(manager), publish
        server = build_server(self._carry_out, manager.built.parts.settings.planner)
        self.sessions = StreamableHTTPSessionManager(server, max_sessions=_MAX_SESSIONS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "DELETE":
            self._dispatcher.leave(Headers(scope=scope).get(MCP_SESSION_ID_HEADER, "no session"))
        # Within a session the SDK lets a call run on after its connection has dropped. A robot must not.
        gone = scope[_GONE] = asyncio.get_running_loop().create_future()
        try:
            await self.sessions.handle_request(scope, receive, send)
        finally:
            gone.set_result(None)

    async def _carry_out(self, context: Context, request: Request) -> types.CallToolResult:
        http = context.request
        assert isinstance(http, HttpRequest)
        # The protocol's 2026 revision has no sessions, which leaves the address to tell clients apart.
        client = http.headers.get(MCP_SESSION_ID_HEADER) or (http.client.host if http.client else "")
        publish = partial(self._publish, http)
        return await self._dispatcher.call(replace(request, client=client, gone=http.scope[_GONE], publish=publish))
