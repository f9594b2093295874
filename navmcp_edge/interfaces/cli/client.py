"""Talks to `navmcp serve`. It uses only the standard library, so that `navmcp stop` starts quickly."""

from __future__ import annotations

import json
import re
import signal
import time
import urllib.request
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError

import typer

from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.service import ServiceSettings
from navmcp_edge.interfaces.cli.terminal import STOP_SIGNALS, errors, progress
from navmcp_edge.interfaces.tokens import STAMP_HEADER, read_token

_ARMING_S = 45.0
"""The robot may have to stand up first."""
_TIMEOUT_S = 5.0
_POLL_S = 0.5
_RECONNECT_S = 120.0
_URL = re.compile(r"https?://([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?(/[\w./-]*)?", re.ASCII | re.IGNORECASE)


class TryAgain(NavmcpError):
    """The service could not be reached, or asked for a pause."""


class NotStopped(NavmcpError):
    """A stop did not get through."""


class Client:
    def __init__(self, url: str | None, settings: ServiceSettings) -> None:
        """With no `url`, the service that these settings would start on this machine."""
        own = re.sub(r"^\[::\]:", "[::1]:", re.sub(r"^0\.0\.0\.0:", "127.0.0.1:", settings.listen))
        self._url, self._token = (f"http://{own}" if url is None else url).rstrip("/"), read_token(settings)
        if not _URL.fullmatch(self._url):
            raise BadInput("--server takes a URL such as http://127.0.0.1:8470.")
        # The token is for the robot, not for whichever proxy the environment names.
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def request(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        timeout_s: float = _TIMEOUT_S,
        stamp: float | None = None,
    ) -> Json:
        data = json.dumps(body or {}).encode() if method == "POST" else None
        request = urllib.request.Request(self._url + path, data, {"Content-Type": "application/json"}, method=method)
        if stamp is not None:
            request.add_header(STAMP_HEADER, repr(stamp))
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            try:
                with self._opener.open(request, timeout=timeout_s) as response:
                    return dict(json.load(response))
            except HTTPError as refusal:
                kinds: dict[int, type[NavmcpError]] = dict.fromkeys((400, 401, 403, 413), BadInput)
                kinds[HTTPStatus.TOO_MANY_REQUESTS] = TryAgain
                raise kinds.get(refusal.code, NavmcpError)(json.load(refusal)["error"]) from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise TryAgain(f"Cannot reach {self._url}: {cause}. Check that `navmcp serve` runs there.") from None
        except (ValueError, KeyError, TypeError):
            raise NavmcpError(f"{self._url} did not answer as `navmcp serve` does. Check the address.") from None

    def arm(self) -> Json:
        return self.request("POST", "/v1/arm", None, _ARMING_S, self._stamp())

    def _stamp(self) -> float | None:
        """With it, the service refuses a command that arrives late or after a stop. An older service gives none."""
        return self.request("GET", "/v1/status").get("stamp")

    def halt(self, path: str = "/v1/stop") -> Json:
        try:
            return self.request("POST", path)
        except NavmcpError as error:
            raise NotStopped(f"The robot was NOT stopped: if it is moving, use the remote. {error}") from None

    def ask(self, body: Json) -> Json:
        """Follow a mission to its result. A signal stops the robot; a second one gives up waiting."""
        path, interrupted = "", False

        def interrupt(*_: object) -> None:
            nonlocal interrupted
            if interrupted:
                raise typer.Abort
            interrupted = True
            self.halt(f"{path}/cancel" if path else "/v1/stop")  # With no mission id yet, only a stop can end it.

        stamp = self._stamp()
        handlers = {number: signal.signal(number, interrupt) for number in STOP_SIGNALS}
        try:
            path = "/v1/missions/" + self.request("POST", "/v1/missions", body, _ARMING_S, stamp)["mission"]
            return self._follow(path)
        except NavmcpError as error:
            if interrupted and not path and not isinstance(error, NotStopped):
                raise typer.Abort from None
            raise
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def _follow(self, path: str) -> Json:
        latest: Json = {"duration_s": 0, "path_m": 0, "next": 0, "result": None}
        with progress(lambda: "{duration_s:4.0f} s {path_m:5.1f} m".format_map(latest)) as report:
            while latest["result"] is None:
                latest = _patiently(partial(self.request, "GET", f"{path}?after={latest['next']}&wait={_POLL_S}"))
                for step in latest["steps"]:
                    report(step)
        return dict(latest["result"])


def question_body(question: Question, settings: Settings) -> Json:
    """The service's own time limit holds unless one was set here."""
    limit_s = settings.mission.time_limit_s if "time_limit_s" in settings.mission.model_fields_set else None
    return {"question": question.text, "choices": question.choices, "time_limit_s": limit_s}


def _patiently(attempt: Callable[[], Json]) -> Json:
    """A robot walks out of Wi-Fi range and back, and its mission goes on meanwhile."""
    deadline = None
    while True:
        try:
            return attempt()
        except TryAgain as error:
            if deadline is None:
                deadline = time.monotonic() + _RECONNECT_S
                errors.print(f"Lost touch with the robot, which may still be walking. Trying for {_RECONNECT_S:.0f} s.")
            if time.monotonic() > deadline:
                raise NavmcpError(f"{error} The mission may still be running; see `navmcp status`.") from None
            time.sleep(2 * _POLL_S)
