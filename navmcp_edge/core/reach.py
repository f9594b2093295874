"""How closely, and how high, a place must be examined before a thing is said not to be there."""

from __future__ import annotations

from dataclasses import dataclass

TOP_M = 1.8
"""Counters, shelves and walls are examined up to here."""
STANDS_OUT_M = 0.3
"""A thing on a shelf stands this far before the wall, so it leaves the top of the picture before the wall does."""
EXAMINED_WIDTH = 0.85
"""The share of a picture's width that counts as examined. A thing at its very edge is half out of it."""


@dataclass(frozen=True, slots=True)
class Reach:
    range_m: float = 3.5
    """Beyond this the detector misses the thing too often for its absence to mean anything."""
    look_up: bool = False
    """Whether the thing may be above the floor."""
    least_m: float = 0.0
    """Its least size. A gap or a shape that is much smaller cannot be it."""
