"""How a mission is asked for and how it ends."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Literal

from navmcp_edge.core.ablations import Ablation
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.patrol import Change, PatrolReport
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import Answer, Json, Place

Outcome = Literal["answered", "unknown", "stopped", "failed"]
EXIT_CODES: dict[Outcome, int] = {"answered": 0, "failed": 1, "unknown": 3, "stopped": 4}
JSON_SCHEMA = 1


@dataclass(frozen=True)
class Brief:
    question: Question
    time_limit_s: float
    robot: str
    engine: str
    profile: str = RobotProfile().name
    ablations: tuple[Ablation, ...] = ()


@dataclass(frozen=True)
class SiteStatus:
    name: str
    localized: bool
    """Whether the robot has recognised the saved map."""


@dataclass(frozen=True)
class Result:
    mission: str
    brief: Brief
    status: Outcome
    reason: str
    answer: Answer
    searched: tuple[Place, ...]
    planner: str
    turns: int
    path_m: float
    duration_s: float
    held_s: float
    """How long the guard kept the robot from moving as it wanted."""
    uplink_bytes: int
    warnings: tuple[str, ...] = ()
    trajectory: tuple[tuple[float, Pose], ...] = ()
    """The robot's own final estimate of its path, in the map frame."""
    site: SiteStatus | None = None
    changes: tuple[Change, ...] | None = None
    patrol: PatrolReport | None = None

    def as_json(self) -> Json:
        """The public form. Keys may be added, never changed."""
        if_any = {"ablations": self.brief.ablations, "warnings": self.warnings}
        return {
            "schema": JSON_SCHEMA,
            "mission": self.mission,
            "status": self.status,
            "reason": self.reason,
            "answer": self.answer.text,
            "choice": self.answer.choice,
            "basis": self.answer.basis,
            "citations": [cited.as_json() for cited in self.answer.citations],
            "searched": [{"place": place.name, "coverage": round(place.coverage, 2)} for place in self.searched],
            "robot": self.brief.robot,
            "profile": self.brief.profile,
            "engine": self.brief.engine,
            "planner": self.planner,
            "turns": self.turns,
            "path_m": round(self.path_m, 2),
            "duration_s": round(self.duration_s, 2),
            "held_s": round(self.held_s, 2),
            "uplink_bytes": self.uplink_bytes,
            "trajectory": [[round(value, 3) for value in (t, at.x, at.y, at.yaw)] for t, at in self.trajectory],
            **{key: list(items) for key, items in if_any.items() if items},
            **({"site": asdict(self.site)} if self.site else {}),
            **({} if self.changes is None else {"changes": [change.as_json() for change in self.changes]}),
            **(self.patrol.as_json() if self.patrol else {}),
        }
