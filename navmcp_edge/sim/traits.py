"""How one simulated body departs from what it is told, and its odometry from the truth."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass

from navmcp_edge.core.geometry import Twist


@dataclass(frozen=True, slots=True)
class Traits:
    """The defaults are the ideal body's."""

    least_speed_mps: float = 0.0
    least_turn_radps: float = 0.0
    shortest_pulse_s: float = 0.0
    """From rest, the legs start once a command has lasted this long."""
    speed_gain: float = 1.0
    turn_gain: float = 1.0
    distance_scale: float = 1.0
    """True metres for each that odometry counts."""
    heading_scale: float = 1.0
    creep_radps: float = 0.0
    """Of the reported heading, at rest."""
    tilt_sign: int = 1

    def delivered(self, command: Twist) -> Twist:
        speed_gain = self.speed_gain * (command.speed >= self.least_speed_mps)
        turn_gain = self.turn_gain * (abs(command.wz) >= self.least_turn_radps)
        return Twist(command.vx * speed_gain, command.vy * speed_gain, command.wz * turn_gain)


IDEAL = Traits()


def field_traits(seed: int, drift: float = 1.0) -> Traits:
    """A Go2 from the ranges that owners report: see docs/simulator.md. A `drift` under 1 shrinks odometry's errors."""
    chance, share = random.Random(f"body {seed}"), min(drift, 1.0)
    return Traits(
        least_speed_mps=chance.uniform(0.2, 0.25),
        least_turn_radps=chance.uniform(0.35, 0.45),
        shortest_pulse_s=chance.uniform(0.2, 0.3),
        speed_gain=chance.uniform(0.6, 1.0),
        turn_gain=chance.uniform(0.6, 1.0),
        distance_scale=1 + share * chance.uniform(0, 0.25),
        heading_scale=1 / (1 + share * chance.uniform(0, 0.02)),
        creep_radps=share * math.radians(chance.uniform(-2, 2)) / 60,
        tilt_sign=chance.choice((1, -1)),
    )
