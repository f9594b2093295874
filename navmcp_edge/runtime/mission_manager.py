"""Where a long-lived process takes questions: one mission at a time, and whose word arms the robot.

After a start, or after an asker has cancelled, a question is a person's word, unless the settings say otherwise.
After an operator's stop, a takeover or a fault the robot is locked, in the next process too, and only `arm` or the
remote is.
"""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from time import monotonic

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.agent.planners.walk import WalkPlanner
from navmcp_edge.agent.ports import PlannerMaker
from navmcp_edge.control.controller import TICK_S
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.events import RESPONSES, Event
from navmcp_edge.core.map_shift import FIXED
from navmcp_edge.core.patrol import NEEDS_SITE
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import Json
from navmcp_edge.core.storage import Unfinished
from navmcp_edge.runtime.job import Job, Recollected, Steps
from navmcp_edge.runtime.locks import SavedLock
from navmcp_edge.runtime.marks import Marks
from navmcp_edge.runtime.parts import Host
from navmcp_edge.runtime.runtime import Runtime

_log = logging.getLogger(__name__)

KEPT_JOBS = 16
"""Older results are only in the ledger."""
SHUTDOWN = "shutdown"
RESTING = "resting"
REPLACED = "replaced"
RESUMED = "resume"
LINES_LOST = "keep_out_lines_lost"
_SAVING_S = 1.0


class Unavailable(NavmcpError):
    """The robot is busy, locked or unfit to walk. The same request may work later."""


class Locked(Unavailable):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"The robot is disarmed ({in_words(reason)}). A person must check that it can move safely, then arm it "
            "with the remote, the console's Arm or `navmcp arm` (with no service running, `navmcp arm --direct`)."
        )


class MissionManager:
    """Call its methods on the runtime's loop."""

    def __init__(self, built: Host, runtime: Runtime) -> None:
        self.built, self.runtime = built, runtime
        self.jobs: deque[Job] = deque(maxlen=KEPT_JOBS)
        self.recollected: deque[Recollected] = deque(maxlen=KEPT_JOBS)
        self.listeners: list[Callable[[Json], None]] = []
        """Each is told every result."""
        self.stops = 0
        """Counts stops and cancellations, so that work begun before one can tell."""
        self._armed = self._by_arm = self._stood = self._arming = self._beginning = self.closed = False
        self.stopped_t = monotonic()
        """Of the latest of those, or the start."""
        self._saved_lock = SavedLock(built.parts.settings)
        self._lock = self._saved_lock.read()
        self.interrupted: Unfinished | None = None
        """What the last process left unfinished, until another mission begins or the operator lets it go."""
        self.disk_fault: str | None = None
        self._why = "not_armed_yet"
        self._remote_arming: asyncio.Task[None] | None = None
        self.marks = Marks(runtime, self._lose_lines)
        runtime.on_event, runtime.on_tick = self._on_event, self._notice_faults

    @property
    def job(self) -> Job | None:
        """The one that has the robot."""
        return self.jobs[-1] if self.jobs and not self.jobs[-1].result.done() else None

    @property
    def busy(self) -> bool:
        return self._beginning or self.job is not None

    @property
    def lock(self) -> str | None:
        """Why the robot is locked, if it is. A question cannot lift a lock."""
        self._notice_faults()
        return self._lock

    @property
    def needs_person(self) -> bool:
        """Whether the robot is disarmed, and no question may arm it."""
        by_question = self.built.parts.settings.service.arm_on_question or self._why == REPLACED
        return self.lock is not None or not (self._armed or by_question)

    @property
    def resting(self) -> bool:
        """Lying down between missions, and still armed: the next one stands it up."""
        return self._armed and self.runtime.drive.disarmed == RESTING

    @property
    def may_rest(self) -> bool:
        """Whether the robot may be told to lie down: this process stood it up, and it is not locked."""
        return self._stood and not (self.lock or self.resting or self._arming)

    @property
    def disarmed(self) -> str | None:
        """Why the robot is not armed, if it is not."""
        return self.lock or (None if self._armed else self._why)

    @property
    def may_run_queue(self) -> bool:
        """A question arms the robot for that question, not for whatever else is waiting."""
        return self._by_arm and not self.disarmed

    @property
    def unfit(self) -> Event | None:
        """What keeps any mission from beginning, armed or not."""
        return next((event for event in self.runtime.events if RESPONSES[event] == "go_back"), None)

    def stop(self, reason: str) -> None:
        """Stop the robot now, end any mission, and lock."""
        self.cancel(reason)
        self._set_lock(self._lock or reason)

    async def lock_is_saved(self) -> None:
        """Returns once a kill could not lift the lock, or the disk has had its time."""
        if saving := self._saved_lock.saving:
            await asyncio.wait([asyncio.wrap_future(saving)], timeout=_SAVING_S)

    def cancel(self, reason: str) -> None:
        """Stop the robot now and end any mission. A lock stays, but none is added."""
        self._notice_faults()
        self.runtime.stop(reason)
        self.stops, self.stopped_t = self.stops + 1, monotonic()
        self._armed, self._why = False, reason

    def shut(self, reason: str = SHUTDOWN) -> None:
        """Stop the robot for good."""
        self.cancel(reason)
        self.closed = True

    async def drain(self) -> None:
        """After `shut`: return once the last result is committed."""
        if self._remote_arming:
            self._remote_arming.cancel()
        while self.busy:  # noqa: ASYNC110 - a mission that is still opening has nothing to wait on yet.
            await asyncio.sleep(TICK_S)

    async def recall(self) -> None:
        """At start-up: learn what the last process lost and left unfinished."""
        self.marks.recall()
        parts = self.built.parts
        found = await parts.lanes.run("ledger", parts.ledger.interrupted)
        if found and found.is_latest and found.reason in (None, SHUTDOWN) and found.robot == parts.robot.name:
            self.interrupted = found

    async def resume(self, mission: str) -> Job:
        if (found := self.interrupted) is None or found.mission != mission:
            raise Unavailable("That mission is not waiting to be resumed. Ask its question again.")
        return await self.begin(understand(found.question, found.choices), RESUMED, None, found.time_limit_s, mission)

    async def arm(self) -> None:
        """On a person's explicit word. It lifts the lock and lets the queue run."""
        await self._arm()
        self._by_arm = True
        await self.runtime.open_map()

    async def ask(self, question: Question, source: str, time_limit_s: float | None = None) -> Job | Recollected:
        """As `begin`, but a question about the past is answered at once, whatever the robot is doing."""
        read = self.marks.read(question)[0]
        if read.task is None or read.is_patrol:
            return await self.begin(question, source, time_limit_s=time_limit_s)
        self.recollected.append(done := Recollected((await asyncio.to_thread(self.built.recollect, read)).as_json()))
        self._finished(done.result.result())
        return done

    async def begin(
        self,
        question: Question,
        source: str,
        planner: PlannerMaker | None = None,
        time_limit_s: float | None = None,
        resume: str | None = None,
    ) -> Job:
        """Arm if a question may, and set a mission going. Do not cancel this: use `cancel`."""
        if question.is_patrol and self.built.parts.site is None:
            raise BadInput(NEEDS_SITE)
        if self.busy:
            raise Unavailable("A mission is already running. Wait for it, or stop it.")
        if self.closed:
            raise Unavailable("The service is shutting down.")
        if self.needs_person:
            raise Locked(self._lock or self._why)
        if unfit := self.unfit:
            raise Unavailable(f"No mission can begin: {in_words(unfit)}.")
        (question, destination), epoch = self.marks.read(question), self.runtime.map_epoch
        self._beginning, runtime, steps = True, self.runtime, Steps()
        try:
            if not self._armed or self.resting:
                await self._arm()
            if epoch != runtime.map_epoch and any(place.walked_m != FIXED for place in question.named_places):
                raise Unavailable("The robot began a new map as it stood up, so its named places are gone.")
            walking = WalkPlanner(destination) if destination and not planner else None
            chosen = walking or (planner or self.built.planner)(steps.add)
            mission, self.interrupted = await runtime.start(question, steps.add, time_limit_s, resume=resume), None
            if why := self.disarmed:  # A stop that came while it was opening found no mission to end.
                mission.stop(why)
            _log.info("Mission %s begins, from %s.", mission.evidence.mission, source)
            self.jobs.append(Job(self.built, runtime.drive, mission, chosen, source, steps, self._finished))
            return self.jobs[-1]
        except Exception:
            if runtime.mission and not runtime.mission.closed:
                await runtime.mission.close("none")
            raise
        finally:
            self._beginning = False

    async def _arm(self) -> None:
        if self.closed:
            raise Unavailable("The service is shutting down.")
        self.marks.expire()
        stops, drive = self.stops, self.runtime.drive
        self._by_arm = self.may_run_queue
        if self.job and self.disarmed:  # Armed again while it closes, a stopped mission would walk back to its start.
            await asyncio.wait([self.job.result])
        if stops == self.stops:
            self._arming = True
            try:
                await self.runtime.arm()
            finally:
                self._arming = False
        await asyncio.sleep(2 * TICK_S)  # An event that still holds disarms it again within a tick.
        self.marks.expire()  # Keep-out lines lost while it stood up must lock it again.
        if stops != self.stops or not drive.armed:
            events = [event for event in self.runtime.events if RESPONSES[event] == "stop"]
            raise Unavailable(f"The robot was not armed: {in_words(events[0] if events else self._why)}.")
        self._armed, self._stood = True, True
        self._set_lock(None)

    def _notice_faults(self) -> None:
        self.marks.expire()
        # The runtime disarmed it, for a fault.
        if self._armed and (why := self.runtime.drive.disarmed) not in (None, RESTING):
            self._armed, self.stopped_t = False, monotonic()
            self._set_lock(why)

    def _set_lock(self, reason: str | None) -> None:
        if reason != self._lock:
            self._lock = reason
            self._saved_lock.save(reason)

    def _lose_lines(self) -> None:
        _log.warning("The keep-out lines are lost with their map. Draw them again in the console.")
        self.stop(LINES_LOST)
        self._set_lock(LINES_LOST)

    def _finished(self, result: Json) -> None:
        _log.info("Mission %(mission)s ends: %(status)s (%(reason)s).", result)
        for listener in self.listeners:
            listener(result)

    def _on_event(self, event: Event) -> None:
        _log.info("The robot reports: %s", in_words(event))
        if RESPONSES[event] == "arm" and (self._remote_arming is None or self._remote_arming.done()):
            self._remote_arming = asyncio.ensure_future(self._arm_by_remote())
        # A robot that lies down while disarmed is only resting; arming stands it up.
        elif RESPONSES[event] == "stop" and event != "not_standing":
            self.stop(event)

    async def _arm_by_remote(self) -> None:
        try:
            await self.arm()
        except NavmcpError as error:
            _log.warning("%s", error)


def in_words(reason: str) -> str:
    return reason.replace("_", " ")
