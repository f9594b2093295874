"""Virtual time: an event loop that never waits for a timer, and lanes whose delays are stated, not suffered."""

from __future__ import annotations

import asyncio
import selectors
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from types import MappingProxyType
from typing import Any, TypeVar

from navmcp_edge.core.errors import LaneFull
from navmcp_edge.core.ports import LaneName

T = TypeVar("T")

DEFAULT_DELAYS_S: Mapping[LaneName, float] = MappingProxyType(
    {
        "body": 0.0,
        "camera": 0.005,
        "lidar": 0.002,
        "map": 0.005,
        "localizer": 0.03,
        "executor": 0.02,
        "policy": 0.2,
        "detector": 0.35,
        "evidence": 0.01,
        "summarizer": 3.0,
        "reader": 0.6,
        "ledger": 0.005,
        "planner": 1.0,
    }
)
"""About what each kind of job takes on a 2-core CPU."""

MAX_JOBS = 32
"""On one lane, counting the one in hand."""


class _JumpingSelector(selectors.DefaultSelector):
    """The loop asks it to sleep until the next timer. It moves the time there instead."""

    now = 0.0
    holds = 0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is None or (timeout > 0 and self.holds):
            return super().select(None)
        events = super().select(0)
        if not events:
            self.now += timeout
        return events


class VirtualLoop(asyncio.SelectorEventLoop):
    """Its time starts at 0 and jumps to the next timer whenever nothing else is ready."""

    def __init__(self) -> None:
        self._jumper = _JumpingSelector()
        super().__init__(self._jumper)

    def time(self) -> float:
        return self._jumper.now

    @contextmanager
    def held(self) -> Iterator[None]:
        """Time stands still meanwhile. Sockets, threads and signals are served as usual."""
        self._jumper.holds += 1
        try:
            yield
        finally:
            self._jumper.holds -= 1


class InlineLanes:
    """Runs each job on the loop's own thread when its turn comes, and delivers the outcome after the lane's delay.

    As with a thread, a job cancelled while it waits never runs, and one cancelled later still occupies its lane.
    """

    def __init__(
        self, loop: VirtualLoop, delays_s: Mapping[LaneName, float] = DEFAULT_DELAYS_S, max_jobs: int = MAX_JOBS
    ) -> None:
        self._loop = loop
        self._delays_s = {**DEFAULT_DELAYS_S, **delays_s}
        self._max_jobs = max_jobs
        self._queues: dict[LaneName, deque[tuple[Callable[[], Any], asyncio.Future[Any]]]] = defaultdict(deque)
        self._deliveries: dict[LaneName, asyncio.TimerHandle] = {}
        self._closed = False

    async def run(self, lane: LaneName, job: Callable[[], T]) -> T:
        if self._closed:
            raise RuntimeError(f"The {lane} lane is closed.")
        queue = self._queues[lane]
        if sum(not waiter.cancelled() for _, waiter in queue) >= self._max_jobs:
            raise LaneFull(f"The {lane} lane has {self._max_jobs} jobs waiting: it has stopped keeping up.")
        outcome: asyncio.Future[T] = self._loop.create_future()
        queue.append((job, outcome))
        if len(queue) == 1:
            self._start(lane)
        return await outcome

    def awaiting_outside(self) -> AbstractContextManager[None]:
        return self._loop.held()

    def close(self) -> None:
        self._closed = True
        for delivery in self._deliveries.values():
            delivery.cancel()
        for queue in self._queues.values():
            while queue:
                waiter = queue.pop()[1]
                if not self._loop.is_closed():
                    waiter.cancel()

    def _start(self, lane: LaneName) -> None:
        queue = self._queues[lane]
        while queue and queue[0][1].cancelled():
            queue.popleft()
        if not queue:
            return
        job, outcome = queue[0]
        settle: Callable[[Any], object] = outcome.cancel
        value: Any = None
        try:
            settle, value = outcome.set_result, job()
        except Exception as error:
            settle, value = outcome.set_exception, error
        finally:  # Even a KeyboardInterrupt must leave the lane free for the command that stops the robot.
            self._deliveries[lane] = self._loop.call_later(self._delays_s[lane], self._deliver, lane, settle, value)

    def _deliver(self, lane: LaneName, settle: Callable[[Any], object], value: Any) -> None:
        if not self._queues[lane].popleft()[1].cancelled():
            settle(value)
        self._start(lane)
