"""The connection to the shim, and what a person is told when it fails."""

from __future__ import annotations

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings.habitat import HabitatSettings
from navmcp_edge.sim.habitat.shim import MAX_REPLY_BYTES, PROTOCOL, receive, send

T = TypeVar("T")

_GET_THE_SHIM = "Write this release's shim with `navmcp habitat-shim > shim.py`"


class ShimLost(NavmcpError):
    """The shim is dead, stuck or not ours."""

    reason = "simulator_lost"


class ShimLink:
    """Every call blocks, so a virtual clock stands still for it. Use it from one thread at a time."""

    def __init__(self, settings: HabitatSettings) -> None:
        self._settings, self._shim = settings, f"The Habitat shim at {settings.socket}"
        self._socket = socket.socket(socket.AF_UNIX)
        self._lost: str | None = None
        with self._waiting("reply_s", "greeting"):
            try:
                self._socket.connect(str(settings.socket))
            except OSError as error:
                raise ShimLost(
                    f"No Habitat shim listens at {settings.socket} ({error.strerror or error}). "
                    f"{_GET_THE_SHIM}, and run `python shim.py {settings.socket}` in Habitat's environment."
                ) from None
            greeting = receive(self._socket, MAX_REPLY_BYTES)
            if (protocol := greeting.get("protocol")) != PROTOCOL:
                raise ShimLost(f"{self._shim} speaks protocol {protocol!r:.20}, not {PROTOCOL}. {_GET_THE_SHIM}.")
            if greeting.get("busy"):
                raise ShimLost(f"{self._shim} is serving another navmcp. Start a shim for each, on its own socket.")

    def ask(self, action: str, read: Callable[[Json], T], **arguments: object) -> T:
        """`read` turns the reply into a value. Raises `BadInput` if the shim refuses, and otherwise `ShimLost`."""
        if self._lost:
            raise ShimLost(self._lost)
        with self._waiting(*(("load_s", "loading the scene") if action == "load" else ("reply_s", "running"))):
            send(self._socket, {"do": action, **arguments})
            reply = receive(self._socket, MAX_REPLY_BYTES)
            if "refused" in reply:
                raise BadInput(str(reply["refused"]))
            if "failed" in reply:
                raise ShimLost(f"{self._shim} failed: {reply['failed']!s:.300}. Its own output has the traceback.")
            return read(reply)

    def close(self) -> None:
        self._socket.close()

    @contextmanager
    def _waiting(self, setting: str, doing: str) -> Iterator[None]:
        """Any failure is final, since a late reply would be taken for the next request's."""
        limit_s = getattr(self._settings, setting)
        try:
            self._socket.settimeout(limit_s)
            yield
            return
        except ShimLost as error:
            self._lost = str(error)
        except TimeoutError:
            self._lost = (
                f"{self._shim} was silent for {limit_s:g} s while {doing}. Restart it, or raise habitat.{setting}."
            )
        except OSError as error:
            self._lost = f"{self._shim} died while {doing} ({error.strerror or error}). See its output, and restart it."
        except (ValueError, TypeError, KeyError) as error:
            self._lost = f"{self._shim} sent something that makes no sense ({error!s:.100}). {_GET_THE_SHIM}."
        self.close()
        raise ShimLost(self._lost)
