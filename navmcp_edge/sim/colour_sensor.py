"""What a small colour sensor indoors makes of the ideal picture. The figures are assumed."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.sensing import Image

EXPOSURE_S = 1 / 60
GRAIN = 2.0
"""The spread of each channel of each pixel, in levels of 255."""
_SHIFTS = 1 << 16


def blurred(rgb: Image, streak_px: Floats) -> Image:
    """Each point drawn out into a line, this far to the right and down, with its middle where the point was."""
    if (length_px := float(np.hypot(*streak_px))) < 1:
        return rgb
    points = np.rint(np.linspace(-0.5, 0.5, 8 * round(length_px))[:, None] * streak_px).astype(int)
    reach = np.abs(points).max(axis=0)
    kernel = np.zeros(2 * reach[::-1] + 1, np.float32)
    np.add.at(kernel, tuple((points + reach).T[::-1]), 1 / len(points))
    return np.asarray(cv2.filter2D(rgb, -1, kernel), np.uint8)


def with_grain(rgb: Image, chance: np.random.Generator) -> Image:
    """Add noise from a random stretch of a stored table, since fresh noise would cost more than the picture."""
    grain = _grain(rgb.size)[chance.integers(_SHIFTS) :][: rgb.size].reshape(rgb.shape)
    return np.asarray(cv2.addWeighted(rgb, 1, grain, 1, -128), np.uint8)


@lru_cache(maxsize=4)
def _grain(size: int) -> NDArray[np.uint8]:
    """The table of noise, centred on 128."""
    levels = np.rint(128 + GRAIN * np.random.default_rng(0).standard_normal(8 * _SHIFTS + 1))
    return np.resize(levels.astype(np.uint8), size + _SHIFTS)
