"""What a runtime is built from."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from navmcp_edge.agent.ports import PlannerMaker
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.intent import Executor
from navmcp_edge.core.policy import Policy
from navmcp_edge.core.ports import Classifier, Detector, Lanes, Robot, Summarizer, TextReader
from navmcp_edge.core.question import Question
from navmcp_edge.core.recorded_events import EventSink, ignore
from navmcp_edge.core.records import Json
from navmcp_edge.core.result import Result
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.storage import Ledger
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.runtime.sites.folder import SiteKeeper


@dataclass(frozen=True)
class Parts:
    settings: Settings
    robot: Robot
    lanes: Lanes
    ledger: Ledger
    detector: Detector
    summarizer: Summarizer
    classifier: Classifier
    executor: Callable[[SemanticMap, Pose], Executor]
    """Makes one for each mission, given where that starts."""
    policy: Policy | None = None
    """A learned policy that steers in the executor's place, where it can."""
    emit: EventSink = ignore
    """Told what the runtime does, for a recording."""
    reader: TextReader | None = None
    site: SiteKeeper | None = None


class Host(Protocol):
    """What a long-lived process has built round its runtime."""

    @property
    def loop(self) -> asyncio.AbstractEventLoop: ...

    @property
    def parts(self) -> Parts: ...

    @property
    def planner(self) -> PlannerMaker: ...

    @property
    def engine_notes(self) -> tuple[str, ...]: ...

    def recollect(self, question: Question) -> Result:
        """Answer a question about the past from the ledger. It blocks."""

    def score_from(self, elapsed_s: float) -> Callable[[], Json]:
        """For a mission that has run this long. What it returns gives the keys that a simulator adds to the result."""
