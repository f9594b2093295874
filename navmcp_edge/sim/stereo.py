"""What a stereo depth camera makes of the true depth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from navmcp_edge.core.geometry import Floats, Mask
from navmcp_edge.core.sensing import Intrinsics

BASELINE_M = 0.05
"""Between a D435i's two infrared cameras."""
NOISE_PER_M = 0.08 / (447 * BASELINE_M)
"""Times range squared: a matching error of 0.08 pixel, at the focal length of its 848 x 480 mode."""
RIPPLES = ((0.01, 0.7), (0.05, 0.3))
"""The noise is white noise blurred over these angles, in radians, each with its share of the variance. Assumed."""
EDGE_PER_M = 0.08
"""A step in nearness, which is one over range, that makes an edge: about two pixels of disparity."""
FLYING = 0.3
"""The share of the pixels just behind an edge that read somewhere between its two sides. Assumed."""
MAX_RANGE_M = 10.0
PATCHES = 6
"""Missing from a frame, on average."""
PATCH_RADIUS = (0.008, 0.035)
"""As shares of the frame's width."""
SPECK_PIXELS = 3
SPECK_RANGE_M = (0.4, 1.0)
REFLECTION_GAIN = 1.3
"""A lamp's reflection in the floor reads this many times too far."""
FLOOR_SLOPE = 0.2
FLOOR_BELOW_CAMERA_M = 0.1
"""A surface that is less steep than that, and at least this far below the camera, is floor."""
_SHIFTS = 256
_BESIDE = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True, slots=True)
class CameraFaults:
    """As the `sim` settings of the same names."""

    mount_error_deg: float = 0.0
    depth_specks: float = 0.0
    floor_reflections: float = 0.0


NO_FAULTS = CameraFaults()


def with_flying_pixels(true_m: Floats, chance: np.random.Generator) -> Floats:
    """A matching window that straddles an edge may settle between its sides. Zero stays zero."""
    nearness = np.divide(1, true_m, out=np.zeros_like(true_m), where=true_m > 0)
    step = cv2.dilate(nearness, _BESIDE) - nearness
    behind = np.flatnonzero((step > EDGE_PER_M) & (nearness >= 1 / MAX_RANGE_M))
    flying = behind[chance.random(len(behind)) < FLYING]
    range_m = true_m.copy()
    range_m.flat[flying] = 1 / (nearness.flat[flying] + step.flat[flying] * chance.random(len(flying)))
    return range_m


def with_faults(
    true_m: Floats, lens: Intrinsics, to_scene: Floats, faults: CameraFaults, chance: np.random.Generator
) -> Floats:
    """The depth with its reflections, and perhaps a speck."""
    range_m = true_m.copy()
    if faults.floor_reflections:
        shines = chance.random(true_m.shape) < faults.floor_reflections
        range_m[shines & _is_floor(true_m, lens, to_scene)] *= REFLECTION_GAIN
    if faults.depth_specks and chance.random() < faults.depth_specks:
        speck_m, side = chance.uniform(*SPECK_RANGE_M), SPECK_PIXELS
        # It hangs in mid-air, so it is in front of what is really there, and where both lenses see it.
        fits = true_m[: 1 - side, : 1 - side] > speck_m
        fits[:, : int(lens.fx * BASELINE_M / speck_m) + 1] = False
        if len(corners := np.argwhere(fits)):
            top, left = chance.choice(corners)
            range_m[top : top + side, left : left + side] = speck_m
    return range_m


def _is_floor(true_m: Floats, lens: Intrinsics, to_scene: Floats) -> Mask:
    columns, rows = (np.arange(lens.width) - lens.cx) / lens.fx, (np.arange(lens.height)[:, None] - lens.cy) / lens.fy
    x, y, z = (true_m * (right * columns + down * rows + ahead) for right, down, ahead in to_scene[:3, :3])
    along_x, along_y, rise = (np.gradient(each, axis=0) for each in (x, y, z))
    floor: Mask = (np.abs(rise) < FLOOR_SLOPE * np.hypot(along_x, along_y)) & (z < -FLOOR_BELOW_CAMERA_M)
    return floor


def measured(true_m: Floats, lens: Intrinsics, min_range_m: float, chance: np.random.Generator) -> Floats:
    """Noisy, in whole millimetres, and zero where the camera would have no answer."""
    top, left = chance.integers(_SHIFTS, size=2)
    range_m = true_m + true_m * true_m * _ripples(lens)[top : top + lens.height, left : left + lens.width]
    range_m = np.rint(range_m * 1000) / 1000
    # What the right camera cannot see has no match: a band at the left edge, wider for nearer things.
    matched = true_m * np.arange(0.5, lens.width, dtype=np.float32) >= lens.fx * BASELINE_M
    range_m *= matched & (range_m >= min_range_m) & (range_m <= MAX_RANGE_M)
    for x, y, wide, tall, turn in chance.random((chance.poisson(PATCHES), 5)).tolist():
        smallest, largest = PATCH_RADIUS
        radii = [round((smallest + share * (largest - smallest)) * lens.width) for share in (wide, tall)]
        cv2.ellipse(range_m, (int(x * lens.width), int(y * lens.height)), radii, turn * 180, 0, 360, (0,), cv2.FILLED)
    return range_m


@lru_cache(maxsize=4)
def _ripples(lens: Intrinsics) -> Floats:
    """Noise at 1 m. A frame takes a random window of it, which costs far less than drawing its own."""
    chance, shape = np.random.default_rng(0), (lens.height + _SHIFTS, lens.width + _SHIFTS)
    noise = np.zeros(shape, np.float32)
    for angle_rad, share in RIPPLES:
        ripple = cv2.GaussianBlur(chance.standard_normal(shape, dtype=np.float32), (0, 0), angle_rad * lens.fx)
        noise += NOISE_PER_M * share**0.5 * (ripple - ripple.mean()) / ripple.std()
    return noise
