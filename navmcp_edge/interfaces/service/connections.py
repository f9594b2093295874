"""Closes connections that send no request, and keeps their number so low that a stop always finds a descriptor."""

from __future__ import annotations

import asyncio
import resource
from time import monotonic

from uvicorn.protocols.http.h11_impl import H11Protocol

BEGAN = "began_t"
"""In a request's `state`: when its connection opened, or for a later request when its first byte came."""
_HEADERS_WAIT_S = 10.0


def max_connections() -> int:
    return min(256, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4)


class Connection(H11Protocol):
    _deadline: asyncio.TimerHandle
    _since_t: float

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        others = [other for other in self.connections if isinstance(other, Connection)]
        if len(others) >= max_connections():
            oldest = min(others, key=lambda other: (other.is_being_answered, other._since_t))
            self.connections.discard(oldest)
            oldest.transport.abort()
        super().connection_made(transport)
        self.app_state = {BEGAN: monotonic()}
        self._await_request()

    @property
    def is_being_answered(self) -> bool:
        return self.cycle is not None and not (self.cycle.more_body or self.cycle.response_complete)

    def data_received(self, data: bytes) -> None:
        self.app_state.setdefault(BEGAN, monotonic())
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._deadline.cancel()
        self.app_state = {}
        self._await_request()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)

    def _await_request(self) -> None:
        self._since_t, self._deadline = monotonic(), self.loop.call_later(_HEADERS_WAIT_S, self._close_if_idle)

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
