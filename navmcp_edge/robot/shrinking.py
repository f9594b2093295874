"""Makes a camera's frames smaller, with the intrinsics to match."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.scan import NOISE_PER_M2
from navmcp_edge.core.sensing import Intrinsics

_SATURATED = 65535


def shrink_depth(steps: NDArray[np.uint16], step_m: float, lens: Intrinsics, width: int) -> tuple[Floats, Intrinsics]:
    """Each square of pixels becomes its median, unless two of them agree on something clearly nearer.

    A median alone would lose a chair's leg. A minimum alone would keep every speck and lift the floor.
    """
    side = max(1, round(lens.width / width))
    rows, columns = lens.height // side, lens.width // side
    squares = steps[: rows * side, : columns * side].reshape(rows, side, columns, side).swapaxes(1, 2)
    # Taking one off wraps unknown pixels round to the far end, out of the way.
    ordered = np.sort(squares.reshape(rows, columns, -1) - np.uint16(1), axis=-1)
    known = (ordered < _SATURATED - 1).sum(axis=-1)
    distinct_readings = min(2, side)
    near_m = (ordered[..., distinct_readings - 1].astype(np.float32) + 1) * np.float32(step_m)
    middle = np.take_along_axis(ordered, (known // 2)[..., None], axis=-1)[..., 0]
    middle_m = (middle.astype(np.float32) + 1) * np.float32(step_m)
    range_m = np.where(middle_m - near_m > 0.02 + 5 * NOISE_PER_M2 * near_m**2, near_m, middle_m)
    range_m[known < distinct_readings] = 0
    return range_m, _scaled(lens, (columns, rows), 1 / side, 1 / side)


def resized(lens: Intrinsics, size: tuple[int, int]) -> Intrinsics:
    return _scaled(lens, size, size[0] / lens.width, size[1] / lens.height)


def _scaled(lens: Intrinsics, size: tuple[int, int], across: float, down: float) -> Intrinsics:
    cx, cy = (lens.cx + 0.5) * across - 0.5, (lens.cy + 0.5) * down - 0.5
    return Intrinsics(*size, lens.fx * across, lens.fy * down, cx, cy)
