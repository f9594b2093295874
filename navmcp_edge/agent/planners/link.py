"""Requests to a model, bounded in time and in number.

The model is outside the process's clock, so these waits are in real seconds, and a virtual clock stands still for them.
"""

from __future__ import annotations

import asyncio
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from navmcp_edge.core.chat import Chat, ChatFailure, Completion, Exchange, Prompt
from navmcp_edge.core.ports import Lanes
from navmcp_edge.core.settings.planner import PlannerSettings

BACK_OFF_S = 0.5
"""Before the first retry. It doubles for each one after."""
_LONGEST_WAIT_S = 10.0
"""If a server asks for more, the robot does better to walk on with the rules planner meanwhile."""
_MAX_TIMEOUTS = 2


class PlannerLink:
    def __init__(self, chat: Chat, lanes: Lanes, settings: PlannerSettings) -> None:
        self._chat, self.lanes, self._settings = chat, lanes, settings
        self._quiet_until = 0.0
        self.sent_bytes = 0

    @property
    def told_to_wait(self) -> bool:
        """Whether the server's Retry-After has yet to pass."""
        return time.monotonic() < self._quiet_until

    async def ask(self, prompt: Prompt, *, retry: bool) -> Completion:
        retries, timeouts, back_off_s = self._settings.retries if retry else 0, 0, BACK_OFF_S
        while True:
            try:
                return await self._try(prompt)
            except ChatFailure as failure:
                self._quiet_until = time.monotonic() + failure.retry_after_s
                timeouts += failure.fault == "timeout"
                hopeless = timeouts >= _MAX_TIMEOUTS or failure.retry_after_s > _LONGEST_WAIT_S
                if failure.fault not in ("link", "timeout") or not retries or hopeless:
                    raise
                wait_s = max(failure.retry_after_s, min(back_off_s, _LONGEST_WAIT_S) * random.uniform(0.75, 1))
            await self._wait(Future(), wait_s)
            retries, back_off_s = retries - 1, 2 * back_off_s

    async def _try(self, prompt: Prompt) -> Completion:
        """On a thread of its own rather than the lane's: one that hangs must hold up neither a stop nor the next."""
        exchange, timeout_s = Exchange(self._count), self._settings.timeout_s
        outcome: Future[Completion] = Future()

        def work() -> None:
            try:
                outcome.set_result(self._chat.complete(prompt, exchange))
            except ChatFailure as failure:
                outcome.set_exception(failure)
            # No error in a client may end the mission. Its text is dropped, as it may hold the key.
            except Exception as error:
                outcome.set_exception(ChatFailure("link", f"the request failed with {type(error).__name__}"))

        threading.Thread(target=work, name="planner-request", daemon=True).start()
        try:
            await self._wait(outcome, timeout_s)
            in_time = outcome.done()
        finally:
            exchange.over.set_result(None)

        def deliver() -> Completion:
            if not in_time:
                raise ChatFailure("timeout", f"no whole reply within {timeout_s:g} s")
            return outcome.result()

        return await self.lanes.run("planner", deliver)  # A virtual clock charges the lane's stated delay here.

    async def _wait(self, outcome: Future[Completion], seconds: float) -> None:
        woken: Future[None] = Future()

        def wake(_: object = None) -> None:
            with suppress(InvalidStateError):  # Whichever of the outcome, the timer and a cancellation is first wins.
                woken.set_result(None)

        outcome.add_done_callback(wake)
        timer = _start_timer(seconds, wake)
        try:
            with self.lanes.awaiting_outside():
                await asyncio.wrap_future(woken)
        finally:
            timer.cancel()

    def _count(self, size_bytes: int) -> None:
        self.sent_bytes += size_bytes


def _start_timer(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer
