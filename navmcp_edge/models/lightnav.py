"""A policy behind LightNav-0's WebSocket protocol. Its server is trusted neither to answer nor to make sense."""

from __future__ import annotations

import base64
import json
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import Annotated, Any

import cv2
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect
from websockets.uri import parse_uri

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.policy import PolicyLost, Proposal
from navmcp_edge.core.sensing import Image
from navmcp_edge.core.settings.lightnav import LightNavSettings
from navmcp_edge.core.text import printable
from navmcp_edge.models.inputs import require_picture

MAX_REPLY_BYTES = 1 << 16
"""The protocol's replies are a few KiB, and parsing a large one would make a control tick late."""
MAX_ROWS = 64
MAX_REACH = 20.0
"""Metres, or radians. A real trajectory spans a few steps; more is a mistake of units."""
_RETRY_WAIT_S = 0.2
"""How long a call waits for a server that was lost. The attempt goes on behind it, for the next call to find."""
_CLOSE_S = 0.2
_SHOWN_CHARS = 120
_BROKEN = (OSError, ValueError, WebSocketException)

_Number = Annotated[float, Field(allow_inf_nan=False, ge=-MAX_REACH, le=MAX_REACH)]
_Row = Annotated[list[_Number], Field(min_length=3, max_length=3)]


class _Wire(BaseModel):
    model_config = ConfigDict(strict=True)


class _Status(_Wire):
    rc: int
    seq: int | None = None
    msg: str | None = None


class _Reply(_Wire):
    action: str
    data: _Status


class _Rows(_Wire):
    actions: list[_Row] = Field(max_length=MAX_ROWS)


class _Trajectory(_Wire):
    stop: bool
    stepwise: bool = False
    actions: _Rows


class _Prediction(_Wire):
    data: _Trajectory


class _Miss(Exception):
    """A request has no usable reply, though the connection may serve the next. The message says why."""


class _Session:
    """One connection, logged in and reset."""

    def __init__(self, url: str, seconds: float, on_sent: Callable[[int], None]) -> None:
        self._on_sent = on_sent
        address, until_t = parse_uri(url), time.monotonic() + seconds
        with ExitStack() as self._cleanup:
            # Given a socket, the library takes no proxy and no redirect: pictures go only where the user said.
            link = self._cleanup.enter_context(socket.create_connection((address.host, address.port), seconds))
            link.settimeout(None)
            self._handle = self._cleanup.enter_context(link.dup())  # TLS takes the original over.
            with self._cut_at(until_t):
                options: dict[str, Any] = {"compression": None, "ping_interval": None, "close_timeout": _CLOSE_S}
                opening = connect(url, sock=link, open_timeout=seconds, max_size=MAX_REPLY_BYTES, **options)
                self._socket = self._cleanup.enter_context(opening)
            self.ask("login", {"clientId": "navmcp-edge"}, until_t)
            self.ask("reset", {}, until_t)
            self._cleanup = self._cleanup.pop_all()

    def ask(self, action: str, data: dict[str, Any], until_t: float) -> str | bytes:
        """The successful reply to this very request. Replies to earlier ones are dropped."""
        request = json.dumps({"action": action, "data": data})
        self._on_sent(len(request))
        with self._cut_at(until_t):
            self._socket.send(request)
        while (left_s := until_t - time.monotonic()) > 0:
            try:
                text: str | bytes = self._socket.recv(left_s)
                reply = _Reply.model_validate_json(text)
            except TimeoutError:
                break
            except ValidationError as error:
                raise _malformed(error) from None
            status = reply.data
            ours = reply.action == action and status.seq == data.get("seq")
            # An error has no `seq` when the server could not read that far.
            if status.rc != 0 and (ours or status.seq is None):
                raise _Miss(f"error {status.rc}, {(status.msg or '')[:_SHOWN_CHARS]!r}")
            if ours:
                return text
        raise _Miss("no reply in time")

    def close(self) -> None:
        with self._cut_at(time.monotonic() + _CLOSE_S):
            self._cleanup.close()

    @contextmanager
    def _cut_at(self, until_t: float) -> Iterator[None]:
        """The library's `send` has no time limit, and blocks for minutes once a dead link has filled its buffer."""
        timer = threading.Timer(until_t - time.monotonic(), self._cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _cut(self) -> None:
        with suppress(OSError):
            self._handle.shutdown(socket.SHUT_RDWR)


class LightNavPolicy:
    """Connects when first used, so a server that is down delays no start."""

    def __init__(self, url: str, settings: LightNavSettings, section: str = "lightnav") -> None:
        self.uplink_bytes = 0
        self.engine_notes: tuple[str, ...] = ()
        self._url, self._settings, self._section = url, settings, section
        self._instruction: str | None = None
        """The one that the server's history is of."""
        self._session: _Session | None = None
        self._attempt: Future[_Session] | None = None
        self._seq = self._misses = 0
        self._lost: str | None = None
        self._retry_t = 0.0

    def reset(self) -> None:
        self._instruction = None
        if self._session is not None:
            try:
                self._session.ask("reset", {}, time.monotonic() + self._settings.reply_s)
            except (_Miss, *_BROKEN):
                self._hang_up()
        self._connected()

    def propose(self, image: Image, instruction: str) -> Proposal | None:
        require_picture(image)
        if self._instruction not in (None, instruction):
            self.reset()
        session, self._instruction = self._connected(), instruction
        quality = (cv2.IMWRITE_JPEG_QUALITY, self._settings.jpeg_quality)
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), quality)[1]
        self._seq += 1
        data = {"seq": self._seq, "image": base64.b64encode(jpeg.tobytes()).decode(), "instruction": instruction}
        try:
            proposal = _proposal(session.ask("next", data, time.monotonic() + self._settings.reply_s))
        except (_Miss, *_BROKEN) as error:
            if not isinstance(error, _Miss):
                self._hang_up()
            self._misses += 1
            if self._misses >= self._settings.max_misses:
                raise self._give_up(f"gave no waypoints for {self._misses} pictures ({_cause(error)})") from None
            return None
        self._misses, self._lost = 0, None
        return proposal

    def close(self) -> None:
        self._lost, self._retry_t = "has been closed", float("inf")
        attempt, self._attempt = self._attempt, None
        if attempt is not None:
            attempt.add_done_callback(_discard)
        self._hang_up()

    def _connected(self) -> _Session:
        if self._session is not None:
            return self._session
        if self._lost and time.monotonic() < self._retry_t:
            raise self._loss()
        if self._attempt is None or (self._attempt.done() and self._attempt.exception()):
            # On a thread of its own, since looking a name up has no time limit.
            self._attempt = Future()
            threading.Thread(target=self._dial, args=(self._attempt,), name="lightnav-dial", daemon=True).start()
        attempt = self._attempt
        if not wait([attempt], _RETRY_WAIT_S if self._lost else self._settings.connect_s).done:
            raise self._loss() if self._lost else self._give_up("does not answer")
        self._attempt = None
        if error := attempt.exception():
            raise self._give_up(f"cannot be used ({_cause(error)})")
        self._session = attempt.result()
        return self._session

    def _dial(self, attempt: Future[_Session]) -> None:
        try:
            attempt.set_result(_Session(self._url, self._settings.connect_s, self._count))
        except Exception as error:
            attempt.set_exception(error)

    def _count(self, size_bytes: int) -> None:
        self.uplink_bytes += size_bytes

    def _hang_up(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            session.close()

    def _give_up(self, why: str) -> PolicyLost:
        self._hang_up()
        self._lost, self._misses = why, 0
        self._retry_t = max(self._retry_t, time.monotonic() + self._settings.retry_s)
        return self._loss()

    def _loss(self) -> PolicyLost:
        return PolicyLost(f"The executor at {self._url} {self._lost}. Check its server and {self._section}.url.")


def _discard(attempt: Future[_Session]) -> None:
    if attempt.exception() is None:
        attempt.result().close()


def _proposal(text: str | bytes) -> Proposal:
    try:
        trajectory = _Prediction.model_validate_json(text).data
    except ValidationError as error:
        raise _malformed(error) from None
    if trajectory.stop:
        return Proposal((), stop=True)
    if not trajectory.actions.actions:
        raise _Miss("a reply with neither waypoints nor a stop")
    return Proposal(tuple(Pose(*row) for row in trajectory.actions.actions), stepwise=trajectory.stepwise)


def _malformed(error: ValidationError) -> _Miss:
    problem = error.errors()[0]
    return _Miss(f"a malformed reply, {'.'.join(map(str, problem['loc'])) or 'as a whole'}: {problem['msg']}")


def _cause(error: BaseException) -> str:
    """Part of it may be the server's own words."""
    return printable(str(error)[: 2 * _SHOWN_CHARS]) or type(error).__name__
