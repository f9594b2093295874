"""Layers of cells that grow to hold whatever is drawn on them, and the submaps that they can be redrawn from."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace

import cv2
import numpy as np

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Floats, Ints, Mask, Point, Pose
from navmcp_edge.core.grid import NEARBY_M

CELL_M = 0.05
MAX_SPAN_M = 200.0
"""A square of this side takes 176 MB."""
LAYERS = 11
FREE, EVIDENCE, TOP_CM, TRODDEN, OPEN_SCANS, WAS_OPEN, WALL, SEEN_OVER, EXAMINED, HIGH, TOUCHED = range(LAYERS)
FROM_ABOVE, AT_THE_FLOOR = 1, 2
"""How a cell has been seen since the last submap was cut. From above, only the layers from `WALL` on are fresh."""
_GROW_CELLS = 64
_SUBCELL_BITS = 4


class Window:
    """The few cells that one frame can touch."""

    def __init__(self, outline: Floats) -> None:
        margin = 10
        self.low: Ints = np.floor(outline.min(axis=0) / CELL_M).astype(np.intp) - margin
        self.high: Ints = np.floor(outline.max(axis=0) / CELL_M).astype(np.intp) + margin
        self.shape = int(self.high[1] - self.low[1]), int(self.high[0] - self.low[0])

    def cells(self, points: Floats) -> tuple[Ints, Ints]:
        rows, columns = (np.floor(points[..., axis] / CELL_M).astype(np.intp) - self.low[axis] for axis in (1, 0))
        return rows.clip(0, self.shape[0] - 1), columns.clip(0, self.shape[1] - 1)

    def dots(self, points: Floats) -> Mask:
        mask = np.zeros(self.shape, np.bool_)
        mask[self.cells(points)] = True
        return mask

    def fill(self, polygon: Floats) -> Mask:
        mask = np.zeros(self.shape, np.uint8)
        corners = np.round((polygon / CELL_M - self.low - 0.5) * 2**_SUBCELL_BITS).astype(np.int32)
        cv2.fillPoly(mask, [corners], 1, shift=_SUBCELL_BITS)
        return mask.view(np.bool_)

    def ranges_m(self, eye: Floats) -> Floats:
        x, y = (((np.arange(self.low[i], self.high[i]) + 0.5) * CELL_M - eye[i]).astype(np.float32) for i in (0, 1))
        ranges: Floats = np.sqrt(x[None, :] ** 2 + y[:, None] ** 2)
        return ranges


@dataclass(frozen=True, eq=False)
class Patch:
    """The cells that were seen over a short stretch of the walk, as they then stood."""

    corner: tuple[int, int]
    """The column and row of its first cell."""
    shape: tuple[int, int]
    packed: bytes
    walked_m: float
    search: int = 0
    """The number of the search in which its cells were examined."""
    motion: Pose = Pose()  # noqa: RUF009 (a pose is frozen)
    """How it has been moved since. It is always drawn from the original, so that no blur builds up."""

    @classmethod
    def of(cls, corner: Ints, layers: Ints, walked_m: float, search: int) -> Patch:
        packed = zlib.compress(np.ascontiguousarray(layers).data, 1)
        return cls((int(corner[0]), int(corner[1])), (layers.shape[1], layers.shape[2]), packed, walked_m, search)

    @property
    def layers(self) -> Ints:
        return np.frombuffer(zlib.decompress(self.packed), np.uint8).reshape(LAYERS, *self.shape)

    def moved(self, by: Pose) -> Patch:
        return replace(self, motion=by.compose(self.motion))


class Canvas:
    def __init__(self) -> None:
        self.layers: Ints = np.zeros((LAYERS, 0, 0), np.uint8)
        self._corner: Ints = np.zeros(2, np.intp)
        self._used: tuple[Ints, Ints] | None = None

    def open(self, low: Ints, high: Ints) -> Ints:
        """The layers between two corners, grown to hold them if need be."""
        old = self._used
        least, most = (low, high) if old is None else (np.minimum(old[0], low), np.maximum(old[1], high))
        if (most - least).max() * CELL_M > MAX_SPAN_M:
            raise NavmcpError(
                f"The map would span over {MAX_SPAN_M:g} m, which is its limit. If the building is that large, "
                "give each part a site of its own. If not, odometry has jumped: restart."
            )
        if (least < self._corner).any() or (most > self._corner + self.layers.shape[:0:-1]).any():
            kept = None if old is None else self._slice(*old)
            self._corner = least - _GROW_CELLS
            self.layers = np.zeros((LAYERS, *(most - least + 2 * _GROW_CELLS)[::-1]), np.uint8)
            if old is not None and kept is not None:
                self._slice(*old)[:] = kept
        self._used = least, most
        return self._slice(low, high)

    def known(self, near: Point | None = None) -> tuple[Ints, Ints]:
        """The least box around what is drawn, or what is near a point: its corner, and a view of its layers."""
        low, high = self._used or (self._corner, self._corner)
        if near:
            low, high = [
                np.clip((np.add(near, side) / CELL_M).astype(np.intp), low, high) for side in (-NEARBY_M, NEARBY_M)
            ]
        layers = self._slice(low, high)
        drawn = np.bitwise_or.reduce(layers[:TOUCHED])
        left, bottom, width, height = cv2.boundingRect(drawn) if layers.size else (0, 0, 0, 0)
        return np.add(low, (left, bottom)), layers[:, bottom : bottom + height, left : left + width]

    def paint(self, patch: Patch, search: int) -> None:
        if not all(patch.shape):
            return
        rows, columns = patch.shape
        corners = patch.motion.to_parent(
            (np.array([[0, 0], [columns, 0], [0, rows], [columns, rows]]) + patch.corner) * CELL_M
        )
        low, high = (
            np.floor(corners.min(axis=0) / CELL_M).astype(np.intp),
            np.ceil(corners.max(axis=0) / CELL_M).astype(np.intp),
        )
        back = patch.motion.inverse()
        first = back.to_parent((low + 0.5) * CELL_M) / CELL_M - patch.corner - 0.5
        to_patch, size = np.column_stack([back.matrix()[:2, :2], first]), (high - low).tolist()
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        layers = [cv2.warpAffine(layer, to_patch, size, flags=flags) for layer in patch.layers]
        if patch.search != search:
            layers[EXAMINED][:] = layers[HIGH][:] = 0
        seen, seen_low = (np.greater_equal(layers[TOUCHED], level) for level in (FROM_ABOVE, AT_THE_FLOOR))
        for index, layer in enumerate(self.open(low, high)[:TOUCHED]):
            np.copyto(layer, layers[index], where=seen if index >= WALL else seen_low)

    def _slice(self, low: Ints, high: Ints) -> Ints:
        (left, bottom), (right, top) = low - self._corner, high - self._corner
        return self.layers[:, bottom:top, left:right]
