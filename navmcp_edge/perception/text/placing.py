"""From the reader's lines and a depth frame to text detections placed in the world."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.perception import TextLine
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import Box, View
from navmcp_edge.core.text_detection import TextDetection
from navmcp_edge.perception.sightings import Cloud

MAX_RANGE_M = 9.0
_PADDINGS = (0.004, 0.02, 0.06)
"""Round a box, as shares of the picture. A glossy screen or a window gives no depth, but its frame does."""
_SURFACE_M = 0.45
"""The surface this far round a line says which way it faces."""
_MOST_SLANT = 4.0
_LEAST_SCORE = 0.1
_LEAST_POINTS, _MOST_DEPTH_RATIO = 2, 1.6
_STEP_M, _STEP_SHARE = 0.2, 0.15
"""More than noise, or the slant of the sign's own wall, makes within a letter's width."""


def place_lines(lines: Sequence[TextLine], cloud: Cloud) -> list[TextDetection]:
    """Place the lines that have a depth. Lone characters are dropped, as misread handles or legs, but for digits."""
    worded = [
        line
        for line in _joined(lines, cloud.lens.width / cloud.lens.height)
        if line.score >= _LEAST_SCORE and (sum(map(str.isalnum, line.text)) > 1 or _is_sure_digit(line))
    ]
    return [placed for line in worded if (placed := _place(line, cloud))]


def _is_sure_digit(line: TextLine) -> bool:
    return line.text in tuple("23456789") and line.score > 0.95


def _joined(lines: Sequence[TextLine], aspect: float) -> list[TextLine]:
    """The reader cuts a line at a wide blank in one view and not in the next, and the two must compare equal."""
    rows: list[TextLine] = []
    for line in sorted(lines, key=lambda line: float(line.corners[:, 0].min())):
        for index, left in enumerate(rows):
            end, start = left.corners[1:3] * (aspect, 1), line.corners[[0, 3]] * (aspect, 1)
            tall, other = (float(np.linalg.norm(edge[1] - edge[0])) for edge in (end, start))
            across, down = np.abs(start.mean(axis=0) - end.mean(axis=0))
            if across < tall and down < 0.35 * tall and 0.6 < other / tall < 1.6:
                corners = np.array([left.corners[0], line.corners[1], line.corners[2], left.corners[3]])
                rows[index] = TextLine(f"{left.text} {line.text}", min(left.score, line.score), corners)
                break
        else:
            rows.append(line)
    return rows


def _place(line: TextLine, cloud: Cloud) -> TextDetection | None:
    (left, top), (right, bottom) = (np.clip(edge, 0, 1).tolist() for edge in (line.corners.min(0), line.corners.max(0)))
    box: Box = (left, top, right, bottom)
    if (depth_m := _depth_m(box, cloud)) is None or depth_m > MAX_RANGE_M:
        return None
    corners = np.array([depth_m * cloud.ray(*corner) for corner in line.corners.tolist()])
    centre = (cloud.to_map @ (*corners.mean(axis=0), 1.0))[:3]
    to_eye = cloud.to_map[:2, 3] - centre[:2]
    to_eye /= np.linalg.norm(to_eye)
    normal = _normal(cloud.points, centre, to_eye)
    slant = 1 / max(float(normal @ to_eye), 1 / _MOST_SLANT)
    width_m, height_m = (float(np.linalg.norm(corners[end] - corners[0])) for end in (1, 3))
    x, y, z = centre.tolist()
    facing_rad = math.atan2(normal[1], normal[0])
    obscured = any(_is_obscured(line.corners[end], side, cloud, depth_m) for end, side in (([0, 3], -1), ([1, 2], 1)))
    return TextDetection(
        line.text, line.score, box, (x, y, z), facing_rad, width_m * slant, height_m, cloud.pose, obscured
    )


def _depth_m(box: Box, cloud: Cloud) -> float | None:
    """The depth of a line of text.

    None unless both halves have about the same, since a sign beyond the camera's range would take the depth of a door
    frame beside it.
    """
    left, top, right, bottom = box
    middle = (left + right) / 2
    for pad in _PADDINGS:
        spans = (left - pad, middle), (middle, right + pad)
        halves = [cloud.depth_m[cloud.within((start, top - pad, end, bottom + pad))] for start, end in spans]
        if min(map(len, halves)) >= _LEAST_POINTS:
            near_m, far_m = sorted(float(np.median(half)) for half in halves)
            return (near_m + far_m) / 2 if far_m < _MOST_DEPTH_RATIO * near_m else None
    return None


def _is_obscured(end: Floats, side: int, cloud: Cloud, depth_m: float) -> bool:
    """Whether the depth steps towards the camera within a letter of one end of a line."""
    across, down = end.mean(axis=0).tolist()
    half = max(float(np.ptp(end[:, 1])) / 2, 0.01)
    letter = max(2 * half * cloud.lens.height / cloud.lens.width, 0.01)
    inside, outside = (
        cloud.depth_m[cloud.within((centre - letter, down - half, centre + letter, down + half), 0.6)]
        for centre in (across - 1.5 * side * letter, across + 0.3 * side * letter)
    )
    own_m = float(np.median(inside)) if len(inside) else depth_m
    return int((outside < own_m * (1 - _STEP_SHARE) - _STEP_M).sum()) >= _LEAST_POINTS


def _normal(points: Floats, centre: Floats, to_eye: Floats) -> Floats:
    """Level, and towards the eye's side; straight at the eye where the surface is not flat enough to tell."""
    near = points[np.linalg.norm(points - centre, axis=1) < _SURFACE_M]
    near = near[np.abs(near[:, 2] - centre[2]) < _SURFACE_M / 3, :2]
    if len(near) < 12:
        return to_eye
    spreads, axes = np.linalg.eigh(np.cov(near.T))
    normal: Floats = axes[:, 0] * np.sign(axes[:, 0] @ to_eye)
    return normal if spreads[0] < 0.3 * spreads[1] else to_eye


def tilt_of(view: View, profile: RobotProfile) -> float:
    """How far the body was tilted up for a picture."""
    return math.asin(float(view.to_body[2, 2])) + math.radians(profile.camera.tilt_down_deg)
