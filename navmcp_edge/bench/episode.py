"""One question of a benchmark, with where it starts and its ground truth."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from navmcp_edge.core.question import Question


@dataclass(frozen=True)
class Episode:
    """Only `question` and `time_limit_s` reach the robot."""

    id: str
    scene: Path | None
    """None in a trial on the real robot."""
    start: tuple[float, float, float] | str | None
    """A trial's may be in words, for whoever places the robot."""
    question: Question
    time_limit_s: float | None
    answer: str | None
    """A trial may leave it to the operator."""
    tier: str
    category: str
    shortest_m: float | None = None
    """The reference walk, for SPL and E_path."""
    floor_z: float = 0.0
    profile: str | None = None
    """The Habitat robot that a published benchmark assumes."""
    needs_judge: bool = False
    """The answer is a sentence, which no rule can hold another against."""
    goal: tuple[float, float, float] | None = None
    """Where the reference walk ends, for d_T."""

    @property
    def fingerprint(self) -> str:
        """Changes with anything that would make an earlier result void."""
        question, scene = self.question, self.scene and self.scene.name
        asked: list[object] = [scene, self.start, question.text, question.choices, self.time_limit_s, self.answer]
        if self.profile and isinstance(self.start, tuple):  # A spreadsheet drops a pose's last digits.
            asked[1] = [round(value, 2) for value in (*self.start, self.floor_z)]
        elif self.floor_z:
            asked.append(self.floor_z)
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:16]
