"""Things with text on them. Sizes and heights are those of real buildings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image as Pictures
from PIL import ImageDraw, ImageFont

from navmcp_edge.core.sensing import Image
from navmcp_edge.sim.furniture.paint import BLACK, IRON
from navmcp_edge.sim.furniture.shapes import about, panel, slab
from navmcp_edge.sim.scene import TEXTURE_SIDE, Part, Rgb

TEXELS_PER_M = 1400
"""What a 1920 x 1080 still resolves from 1 m."""
FASCIA_M = (2.14, 2.62)
_LEADING = 1.25
_FILLED = 0.88
"""The share of a sign's width that its longest line may take."""

Line = tuple[str, float]
"""Words, and the size of their type in metres. Capitals are about 0.7 of that high."""


@dataclass(frozen=True)
class Ink:
    ground: Rgb
    letters: Rgb
    bold: bool = False


def lettered(lines: Sequence[Line], width_m: float, height_m: float, ink: Ink) -> Image:
    """Centred lines in Pillow's own font, so no system font is needed. One that is too long is set smaller."""
    scale = min(TEXELS_PER_M, TEXTURE_SIDE / max(width_m, height_m))
    picture = Pictures.new("RGB", (round(width_m * scale), round(height_m * scale)), _bytes(ink.ground))
    pen = ImageDraw.Draw(picture)
    top = (height_m - _LEADING * sum(size_m for _, size_m in lines)) / 2 * scale
    for words, size_m in lines:
        size = size_m * scale
        middle, top = (picture.width / 2, top + _LEADING * size / 2), top + _LEADING * size
        size *= min(1, _FILLED * picture.width / ImageFont.load_default(size).getlength(words))
        stroke = round(size / 50) if ink.bold else 0
        pen.text(middle, words, _bytes(ink.letters), ImageFont.load_default(size), "mm", stroke_width=stroke)
    return np.asarray(picture)


def _bytes(rgb: Rgb) -> tuple[int, ...]:
    return tuple(round(channel * 255) for channel in rgb)


def plate(
    lines: Sequence[Line], size_m: tuple[float, float], middle_m: float, ink: Ink, *, glows: bool = False
) -> list[Part]:
    """A flat sign on a wall, with its middle that high."""
    x, z = about(0, size_m[0]), about(middle_m, size_m[1])
    return [slab(x, (0, 0.015), z, IRON), panel(x, 0.018, z, lettered(lines, *size_m, ink), glows=glows)]


def fascia(lines: Sequence[Line], width_m: float, ink: Ink) -> list[Part]:
    """The lit board over a shop's door."""
    x, picture = about(0, width_m), lettered(lines, width_m, FASCIA_M[1] - FASCIA_M[0], ink)
    return [slab(x, (0, 0.08), FASCIA_M, ink.ground), panel(x, 0.085, FASCIA_M, picture, glows=True)]


def wall_screen(lines: Sequence[Line], middle_m: float, ink: Ink) -> list[Part]:
    """A 65-inch display, with a sound bar under it."""
    width_m, height_m = 1.43, 0.8
    picture = lettered(lines, width_m, height_m, ink)
    return [
        slab(about(0, width_m + 0.07), (0.02, 0.07), about(middle_m, height_m + 0.07), BLACK),
        panel(about(0, width_m), 0.074, about(middle_m, height_m), picture, glows=True),
        slab(about(0, 0.8), (0, 0.09), about(middle_m - height_m / 2 - 0.11, 0.07), BLACK),
    ]
