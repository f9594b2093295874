"""An object's outline, from its box and the depth inside it."""

from __future__ import annotations

import cv2
import numpy as np

from navmcp_edge.core.sensing import Box
from navmcp_edge.perception.sightings import Cloud, surface

_MASK_SIZE = (128, 72)
"""About as fine as the depth that falls inside the colour picture."""


def outline(box: Box, cloud: Cloud) -> list[tuple[float, float]]:
    """A polygon, as fractions of the picture, round the nearest layer in the box. Empty where there is no depth."""
    mask = np.zeros(_MASK_SIZE[::-1], np.uint8)
    pixels = np.minimum(cloud.across_down[surface(box, cloud)] * _MASK_SIZE, np.subtract(_MASK_SIZE, 1)).astype(int)
    mask[pixels[:, 1], pixels[:, 0]] = 1
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return []
    largest = max(contours, key=cv2.contourArea)
    corners = cv2.approxPolyDP(largest, 0.012 * cv2.arcLength(largest, True), True)
    return [(x, y) for x, y in ((corners.reshape(-1, 2) + 0.5) / _MASK_SIZE).tolist()]
