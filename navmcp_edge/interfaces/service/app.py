"""The web application, and the server that carries it."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Route

from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.settings.service import ServiceSettings
from navmcp_edge.interfaces.console.routes import Console
from navmcp_edge.interfaces.mcp.http import McpEndpoint
from navmcp_edge.interfaces.service.access import MCP_PATH, Access, is_loopback
from navmcp_edge.interfaces.service.api import Api, explain, with_urls
from navmcp_edge.interfaces.service.connections import Connection, max_connections
from navmcp_edge.interfaces.service.status import Metrics
from navmcp_edge.interfaces.tokens import VARIABLE
from navmcp_edge.runtime.mission_manager import MissionManager
from navmcp_edge.runtime.queue_runner import QueueRunner

_GRACE_S = 2
"""For open connections, at shutdown."""


class WebServer(uvicorn.Server):
    def __init__(self, manager: MissionManager, queue_runner: QueueRunner, token: str | None) -> None:
        mcp, metrics = McpEndpoint(manager, with_urls), Metrics(manager, queue_runner)
        manager.listeners.append(metrics.count_result)
        routes = [*Api(manager, queue_runner).routes, *Console(manager, queue_runner).routes]
        app = Starlette(
            routes=[*routes, Route("/metrics", metrics.serve), Route(MCP_PATH, mcp)],
            exception_handlers=dict.fromkeys((HTTPException, NavmcpError, ValidationError), explain),
        )
        self.mcp_sessions = mcp.sessions
        rate = manager.built.parts.settings.service.requests_per_s
        guarded = Access(app, token, rate, metrics.count_refusal, lambda: manager.stopped_t)
        super().__init__(
            uvicorn.Config(
                guarded,
                interface="asgi3",
                http=Connection,  # Uvicorn's own limit on connections would refuse a stop too.
                backlog=max_connections() // 4,  # This many may be accepted at once, before any can be closed.
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=_GRACE_S,
            )
        )

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are not the web server's: the robot must stop first."""
        yield


def bind(settings: ServiceSettings, token: str | None) -> socket.socket:
    """It does not listen yet, so a question sent while the models load is refused rather than obeyed late."""
    host, port = settings.address
    if token is None and not is_loopback(host):
        raise BadInput(f"Listening on {settings.listen} needs a token. Set {VARIABLE} or service.token_file.")
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        # Not bad input: the interface may still be on its way up, and systemd should try again.
        raise cannot_listen(settings, error) from None
    return listener


def cannot_listen(settings: ServiceSettings, error: OSError) -> NavmcpError:
    return NavmcpError(f"Cannot listen on {settings.listen}: {error.strerror}. Choose another with --listen.")
