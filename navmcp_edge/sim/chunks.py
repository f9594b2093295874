"""A scene's triangles in compact chunks, so that those out of sight need not be drawn."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Mask
from navmcp_edge.core.sensing import Intrinsics
from navmcp_edge.sim.triangles import bounding_boxes

CHUNK_TRIANGLES = 200
CHUNK_M = 1.5
"""A chunk is halved until it is within both of those, or is down to `FEW_TRIANGLES`."""
FEW_TRIANGLES = 24
WAVE_TRIANGLES = 1500
"""Fewer than this are drawn sooner than they are found to be hidden."""
WAVE_GROWTH = 1.35
"""Each wave of chunks reaches at least this many times as far as the last."""
FIRST_WAVE_M = 0.8

_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], np.float32)


class Chunks:
    def __init__(self, triangles: Floats) -> None:
        boxes = bounding_boxes(triangles.astype(np.float32))
        middles, large = (boxes[:3] - boxes[3:]) / 2, (boxes[:3] + boxes[3:]).min(axis=0) < -CHUNK_M / 2
        # Large triangles go apart, or each would stretch the box of a chunk of small ones.
        groups = [chunk for kind in (large, ~large) if kind.any() for chunk in _halved(np.flatnonzero(kind), middles)]
        self.order: Ints = np.concatenate(groups)
        """The triangles, chunk after chunk."""
        self.sizes: Ints = np.array([len(group) for group in groups])
        self.starts: Ints = np.cumsum(self.sizes) - self.sizes
        ends = np.minimum.reduceat(boxes[:, self.order], self.starts, axis=1)
        self._middles, self._halves = (ends[:3] - ends[3:]) / 2, -(ends[:3] + ends[3:]) / 2 + 1e-3

    def waves(
        self, to_scene: Floats, lens: Intrinsics, far_m: float, open_to: Callable[[float], Mask]
    ) -> Iterator[Ints]:
        """The chunks that may show, nearest first. Draw each wave before taking the next.

        `open_to` tells in which pixels nothing nearer than a range has been drawn.
        """
        chunks, near_m = self._in_view(to_scene, lens, far_m)
        left, top, right, bottom = self._windows(chunks, to_scene, lens)
        before = np.concatenate([[0], np.cumsum(self.sizes[chunks])])
        start = 0
        while start < len(chunks):
            from_m = float(near_m[start])
            by_range = np.searchsorted(near_m, max(from_m * WAVE_GROWTH, FIRST_WAVE_M))
            wave = slice(start, int(max(by_range, np.searchsorted(before, before[start] + WAVE_TRIANGLES))))
            if start and before[-1] - before[start] >= WAVE_TRIANGLES:
                sums = cv2.integral(open_to(from_m).view(np.uint8))
                if not sums[-1, -1]:
                    return
                x0, y0, x1, y1 = left[wave], top[wave], right[wave], bottom[wave]
                yield chunks[wave][sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0] > 0]
            else:
                yield chunks[wave]
            start = wave.stop

    def _in_view(self, to_scene: Floats, lens: Intrinsics, far_m: float) -> tuple[Ints, Floats]:
        """Those inside the four sides of the view, in order of their least range, and that range."""
        wide, tall = lens.width / 2 / lens.fx, lens.height / 2 / lens.fy
        inwards = np.array([(1, 0, wide), (-1, 0, wide), (0, 1, tall), (0, -1, tall), (0, 0, -1)]) @ to_scene[:3, :3].T
        inside_m = inwards @ (self._middles - to_scene[:3, 3:]) + np.abs(inwards) @ self._halves
        chunks = np.flatnonzero((inside_m[:4].min(axis=0) >= 0) & (inside_m[4] >= -far_m))
        chunks = chunks[np.argsort(-inside_m[4, chunks], kind="stable")]
        return chunks, -inside_m[4, chunks]

    def _windows(self, chunks: Ints, to_scene: Floats, lens: Intrinsics) -> Ints:
        """The pixels that each box covers, with one to spare: the first column and row, and those past the last."""
        corners = self._middles[:, chunks] - to_scene[:3, 3:] + _CORNERS[..., None] * self._halves[:, chunks]
        optical = to_scene[:3, :3].T @ corners
        pixels = optical[:, :2] / np.maximum(optical[:, 2:], 1e-3) * [[lens.fx], [lens.fy]] + [[lens.cx], [lens.cy]]
        ends = np.concatenate([pixels.min(axis=0), pixels.max(axis=0) + 2])
        windows: Ints = np.clip(ends, 0, [[lens.width], [lens.height]] * 2).astype(int)
        return windows


def _halved(members: Ints, middles: Floats) -> Iterator[Ints]:
    waiting = [(members, middles[:, members])]
    while waiting:
        members, at = waiting.pop()
        low, high = at.min(axis=1), at.max(axis=1)
        axis = (high - low).argmax()
        span_m = high[axis] - low[axis]
        if len(members) <= (FEW_TRIANGLES if span_m > CHUNK_M else CHUNK_TRIANGLES) or span_m < 0.01:
            yield members
            continue
        lower = at[axis] < low[axis] + span_m / 2
        waiting += [(members[side], at.compress(side, axis=1)) for side in (lower, ~lower)]
