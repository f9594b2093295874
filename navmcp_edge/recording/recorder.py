"""Takes events from the runtime, and films. On the real clock it has its own threads, and drops rather than waits."""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from navmcp_edge.core.ports import Camera, Robot
from navmcp_edge.core.recorded_events import Filmed, Lost, RecordedEvent, Sensed, Shown
from navmcp_edge.recording.folder import Destination
from navmcp_edge.recording.pace import FILM_S, Pace
from navmcp_edge.recording.scribe import Scribe
from navmcp_edge.recording.taps import tapped
from navmcp_edge.recording.topics import FORMAT

_log = logging.getLogger(__name__)

MAX_WAITING_BYTES = 64 * 10**6
_FRAMES_SHARE = 0.75
"""Of that. The rest is kept for the small events, which say why things happened."""
_SMALL_BYTES = 1000
_CLOSE_S = 5.0


class Recorder:
    def __init__(
        self, destination: Destination, robot: Robot, engine: str, clock: Callable[[], float], *, threads: bool
    ) -> None:
        """Without `threads`, for a virtual clock, each event is written as it comes, so none is lost."""
        # No setting but the robot's profile goes in, so that no key or token can.
        about = {"format": FORMAT, "version": version("navmcp-edge"), "robot": robot.name, "engine": engine}
        about["profile"] = robot.profile.model_dump_json()
        self._scribe = Scribe(destination, about, time.time_ns() - round(clock() * 1e9), clock())
        self._clock, self._pace = clock, Pace()
        self._camera: Camera | None = robot.spare_camera()
        self.robot = tapped(robot, self.emit)
        self._waiting: queue.SimpleQueue[tuple[float, RecordedEvent, int] | None] = queue.SimpleQueue()
        self._waiting_bytes = self._lost = 0
        self._counting, self._closing = threading.Lock(), threading.Event()
        works = (self._keep_filming, self._keep_writing) if threads else ()
        self._threads = [threading.Thread(target=work, name="recorder", daemon=True) for work in works]
        for thread in self._threads:
            thread.start()

    @property
    def path(self) -> Path:
        """Of the latest file."""
        return self._scribe.path

    def emit(self, event: RecordedEvent) -> None:
        t = self._clock()
        if self._scribe.ended or self._closing.is_set() or not self._pace.keeps(t, event):
            return
        if self._threads:
            self._post(t, event)
            return
        self._scribe.write(t, event)
        if isinstance(event, Sensed):  # A timer of its own would reorder the loop's, and so change a seeded run.
            self._film()

    def close(self) -> None:
        """Waits only so long for a disk that hangs. The file is then as after a power cut."""
        self._closing.set()
        self._waiting.put(None)
        deadline = time.monotonic() + _CLOSE_S
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        if not self._threads:
            self._scribe.close(self._clock())

    def _post(self, t: float, event: RecordedEvent) -> None:
        size = _size(event)
        with self._counting:
            if self._waiting_bytes + size > MAX_WAITING_BYTES * (_FRAMES_SHARE if size > _SMALL_BYTES else 1):
                self._lost += 1
                return
            self._waiting_bytes += size
        self._waiting.put((t, event, size))

    def _keep_writing(self) -> None:
        while (item := self._waiting.get()) is not None:
            t, event, size = item
            self._scribe.write(t, event)
            with self._counting:
                self._waiting_bytes -= size
                lost, self._lost = self._lost, 0
            if lost:
                self._scribe.write(t, Lost(lost))
        self._scribe.close(self._clock())

    def _keep_filming(self) -> None:
        while not self._closing.wait(FILM_S):
            if not self._scribe.ended:
                self._film()

    def _film(self) -> None:
        now = self._clock()
        if self._camera is None or not self._pace.wants_picture(now):
            return
        still = self._pace.wants_still(now)
        try:
            view = self._camera.view(still=still)
        except Exception as error:
            _log.warning("The recording goes on without its colour stream: %s", error)
            self._camera = None
            return
        if view:
            self.emit(Shown(view, still, Filmed()))


def _size(event: RecordedEvent) -> int:
    match event:
        case Sensed(frame):
            return frame.range_m.nbytes
        case Shown(view):
            return view.rgb.nbytes + view.depth.range_m.nbytes
    return _SMALL_BYTES
