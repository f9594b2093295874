"""Whether a screen or a lamp gives light, from its pixels. The small models barely tell on from off."""

from __future__ import annotations

from typing import Literal

import numpy as np

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.sensing import Box, Image

_BRIGHT = 0.4
_COLOURED = 0.15
_TEXTURED = 0.15
_OVER_ROOM, _OVER_WALL = 1.35, 1.15
_WHOLE, _SHADE, _SURROUNDINGS = (0.0, 0.0, 1.0, 1.0), (0.35, 0.1, 0.65, 0.35), (-0.5, -0.5, 1.5, 1.5)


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


def lamp_state(picture: Image, box: Box) -> Literal["on"] | None:
    """On if its shade outshines the room and the wall behind it. A dark shade may hide a bulb, so it says nothing."""
    shade, around = (_part(picture, box, part).max(axis=1) for part in (_SHADE, _SURROUNDINGS))
    beyond = np.ones(picture.shape[:2], bool)
    beyond[_window(picture, box, _WHOLE)] = False
    room = picture[beyond].max(axis=1) / 255
    if not len(shade) or not len(room):
        return None
    rivals = np.percentile(room, 90), _OVER_ROOM * np.median(room), _OVER_WALL * np.median(around)
    return "on" if np.median(shade) > max(rivals) else None


def _part(picture: Image, box: Box, shares: Box) -> Floats:
    """The pixels, from 0 to 1, of a part of the box that is given in shares of its sides."""
    return np.asarray(picture[_window(picture, box, shares)].reshape(-1, 3) / 255)


def _window(picture: Image, box: Box, shares: Box) -> tuple[slice, slice]:
    (left, top, right, bottom), (height, width) = box, picture.shape[:2]
    rows = slice(*(max(0, round((top + share * (bottom - top)) * height)) for share in shares[1::2]))
    columns = slice(*(max(0, round((left + share * (right - left)) * width)) for share in shares[::2]))
    return rows, columns
