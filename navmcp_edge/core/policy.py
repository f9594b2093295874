"""The port for learned navigation policies, which turn a picture and an instruction into waypoints."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.sensing import Image


class PolicyLost(NavmcpError):
    """The policy gives no usable reply. The mission goes on with the `semantic` executor."""

    reason = "executor_lost"


@dataclass(frozen=True)
class Proposal:
    poses: tuple[Pose, ...]
    """Relative to the body at the moment of the picture. Untrusted: they pass through the guard like any others."""
    stop: bool = False
    stepwise: bool = False
    """Whether the policy counts on each pose being reached before its next picture."""


class Policy(Protocol):
    """Both calls may block; they run on the policy's own lane."""

    @property
    def uplink_bytes(self) -> int:
        """Sent off the robot since it was made."""

    def reset(self) -> None:
        """Forget the pictures so far."""

    def propose(self, image: Image, instruction: str) -> Proposal | None:
        """None when this picture has no reply, such as when it came too late. Raises `PolicyLost`."""

    def close(self) -> None: ...
