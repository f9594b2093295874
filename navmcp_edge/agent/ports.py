"""What the agent needs of the runtime, and what the runtime needs of a planner."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core.geometry import Point
from navmcp_edge.core.intent import Exit, Intent, Trip
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.core.records import Instance, Keyframe, Reading, Sighting, ToolCall
from navmcp_edge.core.sensing import Box, Image


class RobotActions(Protocol):
    """The robot as the tools use it. Whatever a call finds is in the evidence when it returns."""

    async def seek(self, labels: Sequence[str]) -> None:
        """Have the detector look for these too from now on, and in the views that it has kept."""

    async def relate(self, names: Sequence[str]) -> None:
        """Put in the evidence what those of these names that are outside the vocabulary may stand for."""

    async def seek_what_is_asked(self) -> None:
        """Have the detector and the map look for whatever the question, as it now stands, speaks of."""

    async def travel(self, intent: Intent) -> Trip: ...

    async def look(self, *, still: bool = False) -> Keyframe:
        """Examine the view straight ahead."""

    async def look_up(self, up_rad: float) -> Keyframe:
        """Examine the view with the body tilted, as far as it can be."""

    async def mark(self, keyframe: str, box: Box, label: str) -> Sighting | None:
        """Take a box for a confirmed object. None if depth does not place it."""

    async def dismiss(self, instance: Instance) -> None: ...

    async def name_room(self, name: str, room: int | None) -> int | None:
        """With no `room`, the one that the robot is in. Gives its id, or None if there is no such room."""

    def point_in(self, keyframe: str, across: float, down: float) -> Point | None:
        """Where a point of its picture is. None if its depth is no longer kept."""

    async def draw_map(self) -> Image: ...

    def exit_called(self, name: str) -> Exit | None: ...

    async def read(self, keyframe: str, queries: Sequence[VisualQuestion], of: Sighting | None = None) -> list[Reading]:
        """Put questions to the summarizer about a keyframe, or about a padded crop of one object in it."""

    async def outline(self, sighting: Sighting) -> list[tuple[float, float]]:
        """The polygon around an object in the newest view, as fractions of the picture."""

    async def reset(self) -> None: ...

    def exits(self) -> Sequence[Exit]: ...


class Planner(Protocol):
    @property
    def name(self) -> str:
        """Which planner made the latest decision."""

    @property
    def uplink_bytes(self) -> int: ...

    async def decide(self, evidence: Evidence) -> ToolCall: ...


PlannerMaker = Callable[[Callable[[str], None]], Planner]
"""Makes the planner of one mission, given where to report its progress."""
