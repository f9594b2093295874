"""A mission as those who follow it see it."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable

from navmcp_edge.agent.ports import Planner
from navmcp_edge.core.records import Json
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.mission import Mission
from navmcp_edge.runtime.parts import Host

_KEPT_STEPS = 200


class Steps:
    """The latest lines of progress. Readers fetch them, so a slow one misses lines and holds nothing up."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_KEPT_STEPS)
        self.count = 0
        self.listener: Callable[[str], None] | None = None

    def add(self, line: str) -> None:
        self._lines.append(line)
        self.count += 1
        if self.listener:
            self.listener(line)

    def after(self, count: int) -> list[str]:
        return list(self._lines)[count - self.count :] if count < self.count else []


class Recollected:
    """A question that was answered from memory. It is followed as a job is, but never had the robot."""

    def __init__(self, result: Json) -> None:
        self.id, self.steps = result["mission"], Steps()
        self.result: asyncio.Future[Json] = asyncio.Future()
        self.result.set_result(result)

    def vitals(self) -> Json:
        return {"duration_s": 0.0, "path_m": 0.0}


class Job:
    def __init__(
        self,
        built: Host,
        drive: Drive,
        mission: Mission,
        planner: Planner,
        source: str,
        steps: Steps,
        on_result: Callable[[Json], None],
    ) -> None:
        self.id, self.question = mission.evidence.mission, mission.evidence.question
        self.source, self.steps = source, steps
        self.mission: Mission | None = mission
        """Let go at the end, with all its evidence."""
        self._drive, self._from_m = drive, drive.walked_m
        self._last_vitals: Json = {}
        self.result = asyncio.ensure_future(self._run(built, mission, planner, on_result))
        """In its JSON form. Wait for it with `asyncio.wait`, which cannot cancel it."""

    def vitals(self) -> Json:
        if self.mission is None:
            return self._last_vitals
        path_m = self._drive.walked_m - self._from_m
        return {"duration_s": round(self.mission.evidence.now(), 1), "path_m": round(path_m, 2)}

    async def _run(self, built: Host, mission: Mission, planner: Planner, tell: Callable[[Json], None]) -> Json:
        scored = built.score_from(mission.evidence.now())
        try:
            result = (await mission.run(planner)).as_json()
        finally:
            self._last_vitals, self.mission = self.vitals(), None
        result |= scored()
        tell(result)
        return result
