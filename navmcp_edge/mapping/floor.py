"""Finds the floor in one depth frame: a plane through the nearest of it, and then its rise and fall beyond."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from navmcp_edge.core.clearance import blind_m
from navmcp_edge.core.geometry import Floats, Ints
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.scan import NOISE_PER_M2
from navmcp_edge.core.sensing import DepthFrame, View

MAX_SLOPE = math.tan(math.radians(7))
"""The steepest floor is 6 degrees, and the body's own pitch is known to one."""
_MAX_PLANE_SLOPE = math.tan(math.radians(11))
"""The same, seen by a camera that is 4 degrees off."""
_NEAR_M = 2.0
"""From the camera. The plane is fitted within this."""
_FIT_GRID = (40, 26)
"""Rows and columns of pixels."""
_LEAST_SHARE = 0.02
"""Of the frame, on the plane. Less is a sliver, whose slope means nothing."""
_ON_PLANE_M = 0.02
_SAME_LEVEL = 0.75
"""Of step height. Two stretches of floor this near in height are one floor."""
_LEVEL_SHARE = 0.25
"""Of the near part of a stretch, for it to be floor. A few pixels on the riser of a platform are not enough."""
_STRIDE_M = 0.12
"""Slopes are taken over about this much floor. Over less, noise would hide them."""
_BANK_ROWS = 4
_SILL_M = 0.5
"""The floor is followed across a sill or a rug's edge that interrupts it for so long."""


@dataclass(frozen=True, slots=True)
class Plane:
    """Heights in the level frame under the body."""

    ahead: float = 0.0
    left: float = 0.0
    """The rise for each metre that way."""
    offset_m: float = 0.0

    def height_m(self, x: Floats, y: Floats) -> Floats:
        return self.ahead * x + self.left * y + self.offset_m


def levelled(view: View, profile: RobotProfile) -> View:
    """The same view, placed so that the floor in it is level at height 0. Unchanged if it shows none."""
    frame = view.depth
    if (plane := floor_plane(frame, profile)) is None:
        return view
    camera = frame.to_body[:3, 3]
    up = np.array([-plane.ahead, -plane.left, 1]) / math.hypot(plane.ahead, plane.left, 1)
    change = np.eye(4)
    change[:3, :3] = cv2.Rodrigues(np.cross(up, (0, 0, 1)))[0]
    change[:3, 3] = (*camera[:2], up @ camera - up[2] * plane.offset_m) - change[:3, :3] @ camera
    return replace(view, to_body=change @ view.to_body, depth=replace(frame, to_body=change @ frame.to_body))


def floor_plane(frame: DepthFrame, profile: RobotProfile) -> Plane | None:
    """None if too little is in view that could be the floor on which the robot stands."""
    points = frame.in_body_frame(
        *(max(size // count, 1) for size, count in zip(frame.range_m.shape, _FIT_GRID, strict=True))
    )
    least = max(_LEAST_SHARE * points[0].size, 6)
    here = points[:, 1:, :-1]
    (ax, ay, az), (bx, by, bz) = points[:, :-1, :-1] - here, here - points[:, 1:, 1:]
    rise_x, rise_y, area = az * by - ay * bz, ax * bz - az * bx, ax * by - ay * bx
    flat = (np.hypot(rise_x, rise_y) < 1.5 * _MAX_PLANE_SLOPE * area) & (here[0] < frame.to_body[0, 3] + _NEAR_M)
    if np.count_nonzero(flat) < least:
        return None
    # The top of a bed is parallel to the floor, so it does no harm to the slope. Only the height tells them apart.
    (x, y, z), aheads, lefts = here[:, flat], rise_x[flat] / area[flat], rise_y[flat] / area[flat]
    parallel = np.abs(aheads - _middle(aheads[x <= _middle(x)])) < MAX_SLOPE / 2  # Further off, a ramp may begin.
    ahead, left = _middle(aheads[parallel]), _middle(lefts[parallel])
    offsets_m = z - ahead * x - left * y
    low_m, high_m = _offsets_that_meet_the_feet(ahead, frame, profile)
    possible = np.flatnonzero((offsets_m >= low_m) & (offsets_m <= high_m))
    if len(possible) < least:
        return None
    nearest = possible[np.argsort(x[possible])[: 2 * round(least)]]
    on = np.abs(offsets_m - _middle(offsets_m[nearest])) < _ON_PLANE_M
    terms = np.stack([x, y, np.ones(len(x))])[:, on]
    # The damping keeps a narrow strip of floor from setting the slope across it.
    nudge = np.linalg.solve(terms @ terms.T + np.diag([0.1, 0.1, 0]), terms @ offsets_m[on])
    plane = Plane(*(nudge + np.array([ahead, left, 0])).tolist())
    return plane if math.hypot(plane.ahead, plane.left) <= _MAX_PLANE_SLOPE else None


def _middle(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 2])


def _offsets_that_meet_the_feet(ahead: float, frame: DepthFrame, profile: RobotProfile) -> tuple[float, float]:
    """The lowest and highest plane of this slope that the unseen floor before the feet could lead to without a step.

    That floor is level, or slopes as the body does, or as the plane does. So a level platform or landing is ruled out.
    """
    underfoot = math.tan(math.asin(frame.to_body[2, 2]) + math.radians(profile.camera.tilt_down_deg))
    slopes = 0.0, ahead, underfoot if abs(underfoot) <= _MAX_PLANE_SLOPE else 0.0
    slack_m = _SAME_LEVEL * profile.step_height_m
    return (min(slopes) - ahead) * blind_m(profile) - slack_m, (max(slopes) - ahead) * blind_m(profile) + slack_m


def follow_floor(
    frame: DepthFrame, plane: Plane, depth: Floats, height: Floats, profile: RobotProfile
) -> tuple[Floats, Floats]:
    """For each pixel, the height and the depth of the last floor before it in its column. Heights are over `plane`.

    Floor is whatever joins the plane by gentle slopes. A riser or an edge ends it, so what lies beyond one is
    measured from this side.
    """
    rows, lens = _sample_rows(frame, plane), frame.intrinsics
    far_m, up_m = depth[rows], height[rows]
    noise_m = 2 * NOISE_PER_M2 * profile.camera.height_m * far_m
    steepest = MAX_SLOPE * np.hypot(1, (np.arange(lens.width, dtype=np.float32) - lens.cx) / lens.fx)
    same_level_m = _SAME_LEVEL * profile.step_height_m
    gentle = np.zeros(far_m.shape, np.bool_)
    most_m = np.minimum(steepest * (far_m[1:] - far_m[:-1]) + noise_m[:-1], same_level_m)
    gentle[:-1] = np.abs(up_m[1:] - up_m[:-1]) <= most_m
    # A bank that faces the camera fills many rows, so noise hides its slope between any two of them.
    rise_m, run_m = (each[_BANK_ROWS:] - each[:-_BANK_ROWS] for each in (up_m, far_m))
    unbroken = np.logical_and.reduce([gentle[back : back - _BANK_ROWS] for back in range(_BANK_ROWS)])
    bank = unbroken & (rise_m > steepest * run_m + 1.5 * noise_m[:-_BANK_ROWS])
    for back in range(_BANK_ROWS):
        gentle[back : back - _BANK_ROWS] &= ~bank
    if not gentle.any():
        return np.zeros_like(depth), np.zeros_like(depth)
    # Odd columns are inserted, which say whether the pixels on either side are connected.
    joins = np.zeros((len(rows), 2 * far_m.shape[1] - 1), np.uint8)
    joins[:, ::2] = gentle
    joins[:, 1::2] = gentle[:, 1:] & gentle[:, :-1] & (np.abs(np.diff(up_m, axis=1)) <= 1.5 * noise_m[:, 1:])
    count, labels = cv2.connectedComponents(joins, connectivity=4)
    stretches, is_floor = np.asarray(labels[:, ::2], np.intp), np.zeros(count, np.bool_)

    # Row 0 stands for the floor at the feet.
    floor_m, floor_depth_m = np.zeros((2, len(rows) + 1, lens.width), np.float32)
    numbers = np.arange(1, far_m.size + 1, dtype=np.int32).reshape(far_m.shape)
    for _ in range(2):
        near = gentle & (far_m <= np.maximum(floor_depth_m[:-1] + _SILL_M, _NEAR_M))
        level = near & (np.abs(up_m - floor_m[:-1]) <= same_level_m)
        votes, voters = (np.bincount(stretches[samples], minlength=count) for samples in (level, near))
        joined = ~is_floor & (votes > _LEVEL_SHARE * voters)
        if not joined.any():
            break
        is_floor |= joined
        last = is_floor.take(stretches) * numbers
        # The last pixel before a gap in the depth takes the label of the row beyond it.
        last[:-1] = np.where(np.isnan(up_m[:-1]), last[1:], last[:-1])
        last = np.maximum.accumulate(last, axis=0)
        floor_m[1:], floor_depth_m[1:] = (np.append(np.float32(0), layer).take(last) for layer in (up_m, far_m))
    before = np.searchsorted(-rows, -np.arange(lens.height), side="left")
    return floor_m[before], floor_depth_m[before]


def _sample_rows(frame: DepthFrame, plane: Plane) -> Ints:
    """From the bottom up: a stride apart on the plane, and then every row in which a ramp could show."""
    lens, axes = frame.intrinsics, frame.to_body[:3, :3]
    rows = np.arange(lens.height)[::-1]
    rays = axes[:, 1:2] * (rows - lens.cy) / lens.fy + axes[:, 2:]
    falls = plane.ahead - rays[2] / np.maximum(rays[0], 1e-3)
    least = falls - max(plane.ahead, 0)  # Beyond the top of a ramp, the floor is seen more nearly edge on.
    strides = np.floor(frame.to_body[2, 3] / np.maximum(least, 1e-3) / _STRIDE_M)
    chosen: Ints = rows[(falls > -MAX_SLOPE / 2) & ((np.diff(strides, prepend=-1) > 0) | (least < MAX_SLOPE))]
    return chosen
