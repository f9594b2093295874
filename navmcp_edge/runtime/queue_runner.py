"""Runs the queued questions, one after another, while a person has the robot armed."""

from __future__ import annotations

import asyncio
import logging

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.runtime.job import Job, Recollected
from navmcp_edge.runtime.mission_manager import RESUMED, SHUTDOWN, MissionManager, Unavailable
from navmcp_edge.runtime.mission_queue import Entry, MissionQueue, failure

_log = logging.getLogger(__name__)

_POLL_S = 1.0


class QueueRunner:
    def __init__(self, manager: MissionManager, queue: MissionQueue) -> None:
        self._manager, self.queue = manager, queue
        self.waiting = 0
        """As of the last look at the disk."""
        self._adopted: Job | None = None

    async def refresh(self) -> list[Entry]:
        entries = await asyncio.to_thread(self.queue.entries)
        self.waiting = sum(entry.outcome is None for entry in entries)
        return entries

    async def run(self) -> None:
        """Until the mission manager is shut."""
        complaint = ""
        while not self._manager.closed:
            try:
                await self._adopt(await self.refresh())
                if self.waiting and self._may_begin() and (entry := await asyncio.to_thread(self.queue.take)):
                    await self._play(entry)
                    continue
            except NavmcpError as error:
                if complaint != (complaint := str(error)):
                    _log.warning("The queue waits: %s", complaint)
            await asyncio.sleep(_POLL_S)

    async def _adopt(self, entries: list[Entry]) -> None:
        """A queued question that was cut off, and that a person has resumed, must not run again."""
        job = next((job for job in self._manager.jobs if job.source == RESUMED), None)
        if job and job is not self._adopted:
            self._adopted = job
            begun = (entry for entry in entries if entry.attempts and entry.outcome is None)
            if entry := next((entry for entry in begun if entry.question == job.question.text), None):
                await self._follow(entry, job)

    def _may_begin(self) -> bool:
        return self._manager.may_run_queue and not self._manager.busy and not self._manager.unfit

    async def _play(self, entry: Entry) -> None:
        try:
            question = understand(entry.question, entry.choices)
            if not self._may_begin():  # Check first: `ask` would arm the robot as if a person had asked.
                raise Unavailable("The robot was stopped or taken meanwhile.")
            job = await self._manager.ask(question, "queue", time_limit_s=entry.time_limit_s)
        except BadInput as error:
            await asyncio.to_thread(self.queue.finish, entry, failure("bad_input", str(error)))
            return
        except Unavailable:
            await asyncio.to_thread(self.queue.put_back, entry)
            raise
        await self._follow(entry, job)

    async def _follow(self, entry: Entry, job: Job | Recollected) -> None:
        while not job.result.done():
            await asyncio.wait([job.result], timeout=_POLL_S)
            await self.refresh()
        # One that a person stopped is over: arming again must not send the robot back into the same trouble.
        if (result := job.result.result())["reason"] != SHUTDOWN:
            await asyncio.to_thread(self.queue.finish, entry, result)
