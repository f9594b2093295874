"""Carries out standing orders when they are due, and records each that it does not."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Callable
from datetime import datetime, timedelta

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.records import Json
from navmcp_edge.runtime.job import Job
from navmcp_edge.runtime.mission_manager import MissionManager, in_words
from navmcp_edge.runtime.orders.book import EARLIEST, KEPT_RUNS, Order, OrderBook, Run
from navmcp_edge.runtime.orders.schedule import next_due

_log = logging.getLogger(__name__)

GRACE = timedelta(minutes=10)
"""How late a run may begin."""
_POLL_S = 1.0
_BUSY = "the robot was on another mission"


class OrderRunner:
    def __init__(
        self,
        manager: MissionManager,
        book: OrderBook,
        on_unexpected: Callable[[Json, str], None],
        now: Callable[[], datetime] = datetime.now,
    ) -> None:
        """`on_unexpected` is given a result, and the answer that was expected."""
        self._manager, self.book, self._on_unexpected, self._now = manager, book, on_unexpected, now
        self._busy_until = EARLIEST

    async def run(self) -> None:
        """Until the mission manager is shut."""
        complaint = ""
        while not self._manager.closed:
            try:
                await self.step()
            except NavmcpError as error:
                if complaint != (complaint := str(error)):
                    _log.warning("The standing orders wait: %s", complaint)
            await asyncio.sleep(_POLL_S)

    async def step(self) -> None:
        for order in (await asyncio.to_thread(self.book.read)).orders:
            if (now := self._now()) < EARLIEST or (order.due and now < order.due) or self._manager.closed:
                continue
            hindrance = self._hindrance()
            if order.due and now - order.due <= GRACE and hindrance is _BUSY:
                continue
            run = await asyncio.to_thread(self._take, order, now, hindrance)
            if run and run.outcome == "begun":
                await self._carry_out(order, run)
                return

    def _hindrance(self) -> str | None:
        manager = self._manager
        if not manager.may_run_queue:
            return f"no person had armed the robot ({in_words(manager.disarmed or 'a question had')})"
        return in_words(manager.unfit) if manager.unfit else _BUSY if manager.busy else None

    def _take(self, order: Order, now: datetime, hindrance: str | None) -> Run | None:
        """Its next time is on disk before it begins, so that no restart runs it twice."""
        with self.book.changing() as book:
            if order not in book.orders:
                return None
            due, run = order.due, None
            for _ in range(KEPT_RUNS):
                if due is None or due > now:
                    break
                later = next_due(order.cron, due)
                outcome, reason = ("skipped", hindrance) if hindrance else ("begun", "")
                if later <= now or now - due > GRACE:
                    busy = hindrance is _BUSY or due <= self._busy_until
                    outcome, reason = (
                        ("skipped", _BUSY)
                        if busy
                        else ("missed", "the service was not running, or its clock was wrong")
                    )
                book.note(
                    run := Run(order=order.number, question=order.question, due=due, outcome=outcome, reason=reason)
                )
                due = later
            book.orders[book.orders.index(order)].due = next_due(order.cron, now)
            return run

    async def _carry_out(self, order: Order, run: Run) -> None:
        try:
            if hindrance := self._hindrance():  # Check first: `ask` would arm the robot as if a person had asked.
                raise NavmcpError(hindrance)
            job = await self._manager.ask(understand(order.question), "schedule")
            if isinstance(job, Job) and job.mission:
                job.mission.go_back = True
            await asyncio.wait([job.result])
            result = job.result.result()
            said = {"outcome": result["status"], **{key: result[key] for key in ("reason", "mission", "answer")}}
            if order.expect and not as_expected(result, order.expect):
                self._on_unexpected(result, order.expect)
        except NavmcpError as error:
            said = {"outcome": "skipped", "reason": str(error)}
        self._busy_until = self._now()
        await asyncio.to_thread(self._note, run.model_copy(update=said))

    def _note(self, run: Run) -> None:
        with self.book.changing() as book:
            book.note(run)


def as_expected(result: Json, expected: str) -> bool:
    """Yes or no must be the answer's first word. Any other words must be in its first sentence, and not denied."""
    answer, wanted = (
        " ".join(re.findall(r"\w+", text.casefold())) for text in (result["answer"].partition(". ")[0], expected)
    )
    if wanted in ("yes", "no"):
        return bool(result["status"] == "answered" and answer.split()[:1] == [wanted])
    return result["status"] == "answered" and f" {wanted} " in f" {answer} " and f"not {wanted}" not in answer
