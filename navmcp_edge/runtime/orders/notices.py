"""Tells the user's webhook of changes and unexpected answers. A notice waits on disk until it has been taken."""

from __future__ import annotations

import asyncio
import base64
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import httpx2

from navmcp_edge.core.files import writing_whole
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings

_log = logging.getLogger(__name__)

MAX_WAITING = 200
_MAX_PICTURES = 8
_TIMEOUT_S = 5.0
_POLL_S, _LONGEST_WAIT_S = 1.0, 300.0
_KEYS = ("mission", "status", "reason", "answer", "site", "not_entered")


class Notices:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._robot = settings.service, settings.robot.name
        self._folder = settings.storage.state_dir / "notices"
        self._fresh: list[Json] = []

    def of_changes(self, result: Json) -> None:
        if result.get("changes") and "inventory" in result:
            self._add("changes", result, {"changes": result["changes"]})

    def of_unexpected(self, result: Json, expected: str) -> None:
        self._add("unexpected_answer", result, {"expected": expected, "citations": result["citations"]})

    async def run(self, over: Callable[[], bool]) -> None:
        clock, wait_s, retry_t = asyncio.get_running_loop().time, _POLL_S, 0.0
        while True:
            ending = over()
            await asyncio.to_thread(self._store)
            if ending:
                return
            if self._settings.webhook_url and clock() >= retry_t:
                wait_s = _POLL_S if await self.deliver() else min(2 * wait_s, _LONGEST_WAIT_S)
                retry_t = clock() + wait_s
            await asyncio.sleep(_POLL_S)

    async def deliver(self) -> bool:
        """The oldest notice, if there is one. False if it must be tried again."""
        try:
            if waiting := await asyncio.to_thread(self.waiting):
                await asyncio.to_thread(self._post, waiting[0])
        except (httpx2.HTTPError, OSError) as error:  # Its text would show the address, which may hold a secret.
            _log.warning("The webhook did not take a notice (%s). It will be tried again.", type(error).__name__)
            return False
        return True

    def waiting(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*.json"))

    def _add(self, kind: str, result: Json, more: Json) -> None:
        if self._settings.webhook_url:
            about = {"kind": kind, "robot": self._robot, "text": result["answer"]}
            self._fresh.append(about | {key: result[key] for key in _KEYS if key in result} | more)

    def _store(self) -> None:
        with suppress(OSError):  # They stay in memory until the disk has room.
            while self._fresh:
                self._folder.mkdir(parents=True, exist_ok=True)
                waiting = self.waiting()
                with writing_whole(self._folder / f"{int(waiting[-1].stem) + 1 if waiting else 1:09}.json") as file:
                    file.write(json.dumps(self._fresh[0]).encode())
                self._fresh.pop(0)
                for old in waiting[: 1 - MAX_WAITING]:
                    old.unlink()

    def _post(self, file: Path) -> None:
        try:
            notice = json.loads(file.read_bytes())
        except ValueError:
            _log.warning("%s is not a notice. It is now %s.", file, file.replace(file.with_suffix(".bad")).name)
            return
        pairs = (change[side] for change in notice.get("changes", ()) for side in ("before", "after"))
        for index, cited in enumerate((*notice.get("citations", ()), *pairs)):
            picture = Path(cited.pop("image"))
            if self._settings.webhook_pictures and index < _MAX_PICTURES and picture.is_file():
                cited["jpeg_base64"] = base64.b64encode(picture.read_bytes()).decode()
        httpx2.post(str(self._settings.webhook_url), json=notice, timeout=_TIMEOUT_S).raise_for_status()
        file.unlink()
