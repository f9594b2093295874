"""The loop on the real clock, and its worker lanes on real threads."""

from __future__ import annotations

import asyncio
import queue
import selectors
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, nullcontext
from time import monotonic
from typing import Any, TypeVar

from navmcp_edge.core.errors import LaneFull
from navmcp_edge.core.ports import LaneName
from navmcp_edge.core.priority import give_way_to_control, running_control

T = TypeVar("T")
_Job = tuple[Callable[[], Any], "Future[Any]"]

_MAX_WAITING = 32
_CLOSE_S = 5.0
_ROUNDING_S = 0.001
_HEAVY_LANES = ("detector", "summarizer", "reader", "policy")


def real_loop() -> asyncio.AbstractEventLoop:
    return asyncio.SelectorEventLoop(_Punctual())


class _Punctual(selectors.EpollSelector):
    """Python rounds a wait up to milliseconds twice, which makes one of 9, 13 or 18 ms a millisecond longer."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        # A loop that wakes early waits again for the rest.
        return super().select(timeout - _ROUNDING_S if timeout and timeout > 2 * _ROUNDING_S else timeout)


class ThreadLanes:
    """The threads are daemons: a camera driver that hangs must not keep the process from exiting."""

    def __init__(self) -> None:
        self._priority = ExitStack()
        self._lanes: dict[LaneName, tuple[queue.SimpleQueue[_Job | None], threading.Thread]] = {}

    async def run(self, lane: LaneName, job: Callable[[], T]) -> T:
        if not self._lanes:  # Raise the loop's priority at the first job, so that models do not load at that priority.
            self._priority.enter_context(running_control())
        if lane not in self._lanes:
            jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
            self._lanes[lane] = (
                jobs,
                threading.Thread(target=_work, args=(lane, jobs), name=f"lane-{lane}", daemon=True),
            )
            self._lanes[lane][1].start()
        jobs = self._lanes[lane][0]
        if jobs.qsize() >= _MAX_WAITING:
            raise LaneFull(f"The {lane} lane has {_MAX_WAITING} jobs waiting: it has stopped keeping up.")
        outcome: Future[T] = Future()
        jobs.put((job, outcome))
        return await asyncio.wrap_future(outcome)

    def awaiting_outside(self) -> AbstractContextManager[None]:
        return nullcontext()

    def close(self) -> None:
        """Let jobs in hand finish, so that nothing is freed under them, but wait only so long."""
        self._priority.close()
        deadline = monotonic() + _CLOSE_S
        for jobs, _ in self._lanes.values():
            jobs.put(None)
        for name, (_, thread) in self._lanes.items():
            if name != "planner":  # It holds nothing of ours, and may be waiting on a dead link.
                thread.join(max(0.0, deadline - monotonic()))


def _work(lane: LaneName, jobs: queue.SimpleQueue[_Job | None]) -> None:
    if lane in _HEAVY_LANES:
        give_way_to_control()
    while (item := jobs.get()) is not None:
        job, outcome = item
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(job())
            except Exception as error:
                outcome.set_exception(error)
        del item, job, outcome  # An idle lane should not keep its last frame alive.
