"""The seams between the runtime and everything that blocks: robot, models, worker lanes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

from navmcp_edge.core.geometry import Floats, Twist
from navmcp_edge.core.perception import Patches, Reply, TextLine, VisualQuestion
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import DepthFrame, Image, RobotState, Sweep, View

T = TypeVar("T")

LaneName = Literal[
    "body",
    "camera",
    "lidar",
    "map",
    "localizer",
    "executor",
    "policy",
    "detector",
    "evidence",
    "summarizer",
    "reader",
    "ledger",
    "planner",
]


class Lanes(Protocol):
    """One worker for each blocking resource, so that a slow one never holds up another or the loop."""

    async def run(self, lane: LaneName, job: Callable[[], T]) -> T:
        """Run `job` after the lane's earlier jobs. Raises `LaneFull` rather than queue without bound."""

    def awaiting_outside(self) -> AbstractContextManager[None]:
        """Wrap a wait for something outside the process. A virtual clock stands still meanwhile."""

    def close(self) -> None: ...


class Body(Protocol):
    def state(self) -> RobotState | None:
        """The newest report, or None before the first. Reads memory only, so the control tick may call it."""

    def move(self, velocity: Twist) -> None:
        """The body holds this for the profile's `command_hold_s`. May block."""

    def stop(self) -> None:
        """May block."""


class Camera(Protocol):
    """Both calls may block briefly, and give None when there is no frame."""

    def depth(self) -> DepthFrame | None: ...

    def view(self, *, still: bool = False) -> View | None:
        """Colour with its depth; at full resolution when `still`."""


@dataclass(frozen=True)
class Robot:
    name: str
    profile: RobotProfile
    body: Body
    camera: Camera
    prepare: Callable[[], None] = lambda: None
    """Make the body ready to walk, on a person's word. May block; raises `NavmcpError` saying why it cannot."""
    tilt: Callable[[float], None] | None = None
    """Pitch the standing body, nose down being positive, until the next such call or stop. None if it cannot."""
    spectator: Callable[[], Camera] | None = None
    """Makes another source of the same pictures, where `camera` gives each only once."""
    lie_down: Callable[[], None] | None = None
    """Until the next `prepare`. May block; raises `NavmcpError` if the body does not obey."""
    lidar: Callable[[], Sweep | None] | None = None
    """Gives the newest sweep, each only once. None if there is no lidar."""

    def spare_camera(self) -> Camera:
        """For a recording or a viewer, which must take no picture away from the mission."""
        return self.spectator() if self.spectator else self.camera


class Detector(Protocol):
    """Finds objects named in words."""

    @property
    def engine(self) -> str:
        """What really runs it, such as `onnxruntime-cpu`."""

    @property
    def threshold(self) -> float:
        """The score from which a box counts as a sighting, for this variant of the model."""

    def encode(self, image: Image) -> Patches: ...

    def score(self, patches: Patches, labels: Sequence[str]) -> Floats:
        """Patches x labels, from 0 to 1. Labels are bare noun phrases."""


class Classifier(Protocol):
    """Weighs words against a picture or a crop: the second opinion on a box, and a vote on a room's name."""

    @property
    def thresholds(self) -> Mapping[str, float]:
        """From its manifest, for this variant of the model."""

    def encode(self, image: Image) -> Floats:
        """The picture's embedding. It can be scored against any words later."""

    def score(self, embedding: Floats, labels: Sequence[str]) -> Floats:
        """A logit for each label, fit for a softmax. Labels are bare noun phrases."""

    def embed(self, phrases: Sequence[str]) -> Floats:
        """A row for each, to compare their meanings by."""


class Summarizer(Protocol):
    """A vision-language model that reads pictures."""

    def read(self, image: Image, queries: Sequence[VisualQuestion]) -> list[Reply]:
        """Encode the picture once and answer every query from that."""

    def interrupt(self) -> None:
        """Make a `read` in another thread give up soon, with `ModelError`."""


class TextReader(Protocol):
    def read(self, image: Image) -> list[TextLine]:
        """The lines of text in a picture, in no order."""
