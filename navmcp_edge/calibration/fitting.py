"""Figures from raw measurements: where a wall is, and how a move began and ended."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.sensing import DepthFrame

_WALL_HEIGHTS_M, _WALL_HALF_WIDTH_M = (0.35, 1.1), 0.7
_ON_WALL_M, _ON_WALL_SHARE, _LEAST_POINTS = 0.08, 0.8, 50


@dataclass(frozen=True)
class Wall:
    distance_m: float
    bearing_rad: float
    """Of its nearest point, from the body's heading."""


@dataclass(frozen=True)
class Ramp:
    """A move that speeds up evenly, holds its rate and slows evenly. Lengths are in the unit that was fitted."""

    starts_t: float
    brakes_t: float
    rate: float
    acceleration: float
    braking: float


def find_wall(frame: DepthFrame) -> Wall | None:
    """None unless what is straight ahead is flat."""
    x, y, z = frame.in_body_frame().reshape(3, -1).astype(float)
    ahead = (z > _WALL_HEIGHTS_M[0]) & (z < _WALL_HEIGHTS_M[1]) & (np.abs(y) < _WALL_HALF_WIDTH_M)
    x, y = x[ahead], y[ahead]
    if len(x) < _LEAST_POINTS:
        return None
    fit = least_squares(lambda line: line[0] + line[1] * y - x, (np.median(x), 0.0), loss="cauchy", f_scale=_ON_WALL_M)
    if np.mean(np.abs(fit.fun) < _ON_WALL_M) < _ON_WALL_SHARE:
        return None
    bearing_rad = -math.atan(fit.x[1])
    return Wall(float(fit.x[0]) * math.cos(bearing_rad), bearing_rad)


def fit_ramp(t: Floats, gone: Floats) -> Ramp:
    """`gone` rises from zero, and its samples go on until the body is at rest."""

    def risen(since_s: Floats, rate: float, acceleration: float) -> Floats:
        rising_s = np.clip(since_s, 0, rate / acceleration)
        distance: Floats = acceleration * rising_s**2 / 2 + rate * (np.maximum(since_s, 0) - rising_s)
        return distance

    def errors(figures: Floats) -> Floats:
        starts_s, brakes_s, rate, acceleration, braking = figures
        return risen(since_s - starts_s, rate, acceleration) - risen(since_s - brakes_s, rate, braking) - gone

    since_s = t - t[0]
    early_s, late_s = (since_s[np.argmax(gone >= share * gone[-1])] for share in (0.02, 0.98))
    rate = gone[-1] / max(late_s - early_s, 0.1)
    # Guess an early start: from a late one, the fit would settle on a jump to full rate.
    guess = max(early_s - 0.02 * gone[-1] / rate - 0.3, 0.0), max(late_s - 0.2, early_s), rate, 4 * rate, 4 * rate
    starts_s, brakes_s, *rates = map(float, least_squares(errors, guess, bounds=(0, np.inf)).x)
    return Ramp(float(t[0]) + starts_s, float(t[0]) + brakes_s, *rates)
