"""What a simulated body touched, and where. It is for scoring, and never reaches the robot."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from navmcp_edge.core.geometry import Point
from navmcp_edge.core.records import Json


@dataclass(frozen=True, slots=True)
class Collision:
    kind: Literal["obstacle", "fall", "person", "navmesh edge"]
    at: Point
    """In the scene's frame: the point touched, or the point of the body that had no floor under it."""
    height_m: tuple[float, float] | None = None
    """Of an obstacle: the lowest and highest that it touched the body, above the floor."""
    t: float = 0.0

    def as_json(self, started_t: float = 0.0) -> Json:
        return {
            "t": round(self.t - started_t, 2),
            "kind": self.kind,
            "x": round(self.at[0], 2),
            "y": round(self.at[1], 2),
            "height_m": self.height_m and [round(end, 2) for end in self.height_m],
        }


def in_words(contact: Json) -> str:
    """One of a result's `sim.contacts`."""
    heights = " {:.2f} to {:.2f} m above the floor,".format(*contact["height_m"]) if contact["height_m"] else ""
    return f"Collision after {contact['t']:.0f} s: {contact['kind']},{heights} at {contact['x']:.2f},{contact['y']:.2f}"
