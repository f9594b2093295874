"""A second process that stops the body when this one dies or hangs, sooner than the body's own hold runs out."""

from __future__ import annotations

import logging
import math
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from navmcp_edge.core.geometry import STILL
from navmcp_edge.core.sensing import WATCHDOG_S
from navmcp_edge.core.settings.hardware import Go2Settings
from navmcp_edge.robot.sport import Sport

log = logging.getLogger(__name__)

SILENCE_S = WATCHDOG_S / 2
"""Five missed ticks. The other half is for the watchdog to wake and its stop to arrive."""
_PULSE_S = 0.025
_STOPPING_S = 0.3
"""The stop is repeated for this long, in case one is lost. No longer, or it would fight the remote."""
_RESTART_S, _CLOSE_S = 2.0, 1.0
_MOVING, _RESTING = b"m", b"r"


class Watchdog:
    """This process's end. It tells the child of each command, and hears the child's pulse."""

    def __init__(self, settings: Go2Settings, clock: Callable[[], float]) -> None:
        self._command, self._clock = [sys.executable, "-m", __name__, str(settings.subnet)], clock
        self._heard_t = -math.inf
        self._closing = threading.Event()
        self.process = self._start()
        self._thread = threading.Thread(target=self._listen, name="go2-watchdog", daemon=True)
        self._thread.start()

    def alive(self) -> bool:
        return self._clock() - self._heard_t <= SILENCE_S

    def tell(self, moving: bool) -> None:
        """Before each velocity is sent, and after each stop. Never blocks."""
        if pipe := self.process.stdin:
            with suppress(OSError, ValueError):
                pipe.write(_MOVING if moving else _RESTING)

    def close(self) -> None:
        self._closing.set()
        if pipe := self.process.stdin:
            pipe.close()
        self._thread.join(_CLOSE_S)
        self.process.kill()
        self._thread.join(_CLOSE_S)

    def _start(self) -> subprocess.Popen[bytes]:
        # In a session of its own, so that a signal to this process's group does not reach it.
        pipe = subprocess.PIPE
        process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, bufsize=0, start_new_session=True)
        assert process.stdin is not None
        os.set_blocking(process.stdin.fileno(), False)
        return process

    def _listen(self) -> None:
        while True:
            with self.process as process:
                while process.stdout and process.stdout.read(64):
                    self._heard_t = self._clock()
                self._heard_t = -math.inf
            if not self._closing.is_set():
                log.warning("The watchdog has ended. Until it is back, the robot keeps further from things.")
            if self._closing.wait(_RESTART_S):
                return
            self.process = self._start()


def _watch(link: Sport) -> None:
    """Until the pipe from the parent closes."""
    due_t, orphaned = math.inf, False
    while (now := time.monotonic()) < due_t + _STOPPING_S or not orphaned:
        if due_t <= now < due_t + _STOPPING_S:
            link.move(STILL)
        with suppress(OSError):
            os.write(sys.stdout.fileno(), b".")
        wait_s = min(_PULSE_S, due_t - now) if due_t > now else _PULSE_S
        if not select.select([] if orphaned else [sys.stdin], [], [], wait_s)[0]:
            continue
        if heard := os.read(sys.stdin.fileno(), 4096):
            due_t = time.monotonic() + SILENCE_S if heard.endswith(_MOVING) else math.inf
        elif due_t == math.inf:
            return
        else:
            due_t, orphaned = time.monotonic(), True


def _main(subnet: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd sends it to every process of a unit that has crashed.
    os.set_blocking(sys.stdout.fileno(), False)
    link, parent = Sport(Go2Settings.model_validate({"subnet": subnet}), wait_s=0), os.getppid()
    while link.version() is None and os.getppid() == parent:  # Send no pulse until the robot can be reached.
        time.sleep(_PULSE_S)
    _watch(link)


if __name__ == "__main__":
    _main(sys.argv[1])
