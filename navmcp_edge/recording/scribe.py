"""Writes events to one file after another. Whatever goes wrong ends the recording, and never the run."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Mapping
from contextlib import suppress

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.recorded_events import Closed, RecordedEvent
from navmcp_edge.recording.file import RecordingFile
from navmcp_edge.recording.folder import Destination
from navmcp_edge.recording.messages import Messages

_log = logging.getLogger(__name__)

FLUSH_S = 1.0
"""The most that a power cut takes."""
_FLUSH_BYTES = 10**6
"""A chunk is copied several times with the interpreter's lock held, so it is kept small."""
LEDGER_RESERVE_BYTES = 200 * 10**6
"""Of the disk. The ledger may share it, and a mission fails if that cannot be written."""


class Scribe:
    """Use it from one thread at a time."""

    def __init__(self, destination: Destination, about: Mapping[str, str], origin_ns: int, now: float) -> None:
        self._destination, self._about, self._messages = destination, about, Messages(origin_ns)
        self._flushed_t = now
        try:
            self._file: RecordingFile | None = self._open()
        except OSError as error:
            raise BadInput(f"Cannot record in {destination.folder}: {error.strerror}.") from None

    @property
    def ended(self) -> bool:
        return self._file is None

    def write(self, t: float, event: RecordedEvent) -> None:
        if self._file is None:
            return
        try:
            self._write(self._file, t, event)
        except Exception as error:
            _log.warning("The recording %s ends here, and the robot goes on: %s", self.path, error)
            file, self._file = self._file, None
            if file:
                with suppress(OSError, ValueError):
                    file.close()

    def close(self, t: float) -> None:
        try:
            self._finish(t, full=False)
        except OSError as error:
            _log.warning("The end of the recording %s could not be written: %s", self.path, error)

    def _write(self, file: RecordingFile, t: float, event: RecordedEvent) -> None:
        messages = self._messages.of(t, event)
        if not file.has_room(messages):
            file.flush()  # Flushing compresses what is waiting, which may make room.
        if not file.has_room(messages):
            self._finish(t, full=True)
            if not self._destination.is_folder:
                _log.warning("The recording %s ends here, at recording.budget_mb. The robot goes on.", self.path)
                return
            file = self._file = self._open()
            if not file.has_room(messages):
                raise ValueError("one picture is larger than recording.budget_mb")
        file.add(self._messages.time_ns(t), messages)
        if t - self._flushed_t >= FLUSH_S or file.waiting_bytes >= _FLUSH_BYTES:
            self._flushed_t = t
            file.flush()
            self._check_disk()

    def _open(self) -> RecordingFile:
        path = self._destination.next_path()
        self._check_disk()
        file, self.path = RecordingFile(path, self._destination.budget_bytes, self._about), path
        _log.info("Recording to %s", path)
        return file

    def _finish(self, t: float, *, full: bool) -> None:
        file, self._file = self._file, None
        if file:
            file.add(self._messages.time_ns(t), self._messages.of(t, Closed(full)))
            file.close()

    def _check_disk(self) -> None:
        if shutil.disk_usage(self._destination.folder).free < LEDGER_RESERVE_BYTES:
            raise OSError(0, f"under {LEDGER_RESERVE_BYTES // 10**6} MB of the disk is free")
