"""Whether a screen or a lamp gives light, from its pixels. The small models barely tell on from off."""

from __future__ import annotations

from typing import Literal

import numpy as np

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.sensing import Box, Image

_BRIGHT = 0.4
_COLOURED = 0.15
_TEXTURED = 0.15
_GLARE = 0.96
_GLARING_SHARE = 0.02


def screen_state(picture: Image, box: Box) -> Literal["on", "off"] | None:
    """Bright with colour or detail is on, and dark is off. A plain pale panel says nothing."""
    # The box also takes in the bezel, the stand, and wall beside a screen that is seen askew.
    panel = _part(picture, box, (0.2, 0.2, 0.8, 0.7))
    if not len(panel):
        return None
    value = panel.max(axis=1)
    lit_share = (value > _BRIGHT).mean()
    if lit_share < 0.05:
        return "off"
    vivid = (value - panel.min(axis=1)).mean() > _COLOURED or value.std() > _TEXTURED
    return "on" if lit_share > 0.3 and vivid else None


def lamp_state(picture: Image, box: Box) -> Literal["on", "off"] | None:
    """On if part of it glares and its surroundings glare less, as they do not before a window."""
    inside, around = (_part(picture, box, part).max(axis=1) for part in ((0, 0, 1, 1), (-0.5, -0.5, 1.5, 1.5)))
    if not len(inside):
        return None
    glaring = int((inside > _GLARE).sum())
    if glaring > _GLARING_SHARE * len(inside) and 2 * glaring > (around > _GLARE).sum():
        return "on"
    return "off" if not glaring and inside.max() < np.median(around) + _TEXTURED else None


def _part(picture: Image, box: Box, shares: Box) -> Floats:
    """The pixels, from 0 to 1, of a part of the box that is given in shares of its sides."""
    (left, top, right, bottom), (height, width) = box, picture.shape[:2]
    rows = slice(*(max(0, round((top + share * (bottom - top)) * height)) for share in shares[1::2]))
    columns = slice(*(max(0, round((left + share * (right - left)) * width)) for share in shares[::2]))
    return np.asarray(picture[rows, columns].reshape(-1, 3) / 255)
