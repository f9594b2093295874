"""The executor goes first: the summarizer pauses while the detector or a policy is running.

Lowering the summarizer's thread priority would not reach a GPU, and an unprivileged thread cannot raise it again.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class RightOfWay:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._holders: list[int] = []

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Never waits for those who give way."""
        thread = threading.get_ident()
        with self._changed:
            self._holders.append(thread)
        try:
            yield
        finally:
            with self._changed:
                self._holders.remove(thread)
                self._changed.notify_all()

    def give_way(self, longest_s: float, unless: Callable[[], bool]) -> float:
        """Wait while another thread has the right of way; returns the seconds waited.

        Call `wake` if `unless` changes.
        """
        thread = threading.get_ident()

        def clear() -> bool:
            return not self._holders or thread in self._holders or unless()

        with self._changed:
            if clear():
                return 0.0
            began_t = time.monotonic()
            self._changed.wait_for(clear, longest_s)
            return time.monotonic() - began_t

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()


RIGHT_OF_WAY = RightOfWay()
"""One for the process, as are the cores and the GPU that the models compete for."""
