"""Who may talk to the service, and how much. Every request passes through here first."""

from __future__ import annotations

import asyncio
import hmac
import ipaddress
import json
import re
from collections.abc import Callable
from time import monotonic

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from navmcp_edge.interfaces.service.connections import BEGAN
from navmcp_edge.interfaces.tokens import STAMP_HEADER

MCP_PATH = "/mcp"
PAGE_PATH = "/"
"""The console's page. A browser cannot send the token for it, and it holds nothing of the robot's."""
MAX_BODY_BYTES = 64 * 1024
"""Holds the longest question and choices even if every character is escaped."""
_BODY_WAIT_S = 10.0
_BURST_S = 2.0
_STAMP_AGE_S = 6.0
_STOPS = re.compile(r"/v1/stop|/v1/missions/[^/]+/cancel")
_VIEWS_RESERVE = {"/console/camera.jpg": 0.5, "/console/map": 0.5, "/console/state": 0.25}
"""The share of the allowance that viewers must leave, so that however many watch, a command finds some."""


class Refused(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        self.status, self.response = status, JSONResponse({"error": message}, status, headers)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Access:
    """ASGI middleware."""

    def __init__(
        self,
        app: ASGIApp,
        token: str | None,
        requests_per_s: float,
        on_refusal: Callable[[int], None],
        stopped_t: Callable[[], float],
    ) -> None:
        self._stopped_t = stopped_t
        self._app, self._token, self._rate, self._on_refusal = app, token, requests_per_s, on_refusal
        self._allowance, self._allowance_t = requests_per_s * _BURST_S, monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._check_site(headers := Headers(scope=scope))
            # The page is not counted, or a caller with no token could use up the allowance.
            if (scope["method"], scope["path"]) != ("GET", PAGE_PATH):
                self._check_token(headers)
                # A stop skips the rate limit, and its body is not read, so that nothing can delay it.
                if not (scope["method"] == "POST" and _STOPS.fullmatch(scope["path"])):
                    receive = await self._admit(Request(scope, receive))
        except Refused as refusal:
            self._on_refusal(refusal.status)
            await refusal.response(scope, receive, send)
        except ClientDisconnect:
            pass
        else:
            await self._app(scope, receive, send)

    def _check_site(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        # Against DNS rebinding: such a page is same-origin, but its Host header is not localhost.
        if self._token is None and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            raise Refused(403, "Without a token the service answers only as localhost. Use that name, or set a token.")
        if (origin := headers.get("origin")) is not None and origin.lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            raise Refused(403, "A web page from another origin may not use the robot.")

    def _check_token(self, headers: Headers) -> None:
        if self._token is not None:
            scheme, _, offered = headers.get("authorization", "").partition(" ")
            if not (hmac.compare_digest(offered.encode(), self._token.encode()) and scheme.lower() == "bearer"):
                message = "The token is missing or wrong. Set NAVMCP_TOKEN, or send Authorization: Bearer TOKEN."
                raise Refused(401, message, {"WWW-Authenticate": "Bearer"})

    async def _admit(self, request: Request) -> Receive:
        """Returns a `receive` that gives the body again."""
        body = await _read(request)
        is_mcp = request.scope["path"] == MCP_PATH
        if not (is_mcp and (request.method == "DELETE" or _halts(body))):
            self._spend(_VIEWS_RESERVE.get(request.scope["path"], 0.0))
            if request.method != "GET" and (not is_mcp or b"tools/call" in body):
                self._check_age(request)
        # A page can post a form anywhere without asking, but not JSON.
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if request.method == "POST" and kind != "application/json":
            raise Refused(415, "Send Content-Type: application/json.")
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        return receive

    def _check_age(self, request: Request) -> None:
        """Refuse a command that is old, or was sent before a stop.

        It is dated by its stamp, which is from the sender's last status, or else by when it began to arrive.
        """
        stamp, now = request.headers.get(STAMP_HEADER), monotonic()
        try:
            sent_t = request.scope["state"].get(BEGAN, now) if stamp is None else float(stamp)
        except ValueError:
            raise Refused(400, f"{STAMP_HEADER} must be the `stamp` of a recent status.") from None
        if sent_t < self._stopped_t():
            raise Refused(409, "That was sent before the robot was last stopped, so it was not done.")
        if stamp is not None and not 0 <= now - sent_t <= _STAMP_AGE_S:
            raise Refused(409, f"That took over {_STAMP_AGE_S:g} s to reach the robot, so it was not done.")

    def _spend(self, reserve: float) -> None:
        """One allowance for all who got past the token, since it guards the control loop, not fairness."""
        now, before = monotonic(), self._allowance_t
        self._allowance_t = now
        self._allowance = min(self._allowance + (now - before) * self._rate, self._rate * _BURST_S)
        if self._allowance < 1 + reserve * (self._rate * _BURST_S - 1):
            raise Refused(429, f"More than {self._rate:g} requests a second. Slow down.", {"Retry-After": "1"})
        self._allowance -= 1


async def _read(request: Request) -> bytes:
    async def gather() -> bytes:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise Refused(413, f"The request is larger than {MAX_BODY_BYTES // 1024} KiB.")
        return bytes(body)

    try:
        return await asyncio.wait_for(gather(), _BODY_WAIT_S)
    except asyncio.TimeoutError:
        raise Refused(408, f"The request took more than {_BODY_WAIT_S:.0f} s to arrive.") from None


def _halts(body: bytes) -> bool:
    """Whether this MCP message stops the robot."""
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        return False
    match message:
        case {"method": "notifications/cancelled"} | {"method": "tools/call", "params": {"name": "stop"}}:
            return True
    return False
