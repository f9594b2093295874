"""Poses joined by measured steps, solved by Gauss-Newton. A loop closure that the rest contradict loses its weight."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from navmcp_edge.core.geometry import Floats, Pose, wrap

ORIGIN = 0
"""The index of the map's origin, which never moves. An edge from it says where a pose is on the map."""
_OUTLIER_CHI2 = 12.0
"""A right edge has less, 99 times in 100. Beyond it a closure's weight falls (dynamic covariance scaling)."""
_ROUNDS = 8
_SETTLED = 2e-3


class PoseGraph:
    def __init__(self) -> None:
        self.poses: Floats = np.zeros((1, 3))
        self._ends = np.empty((0, 2), np.intp)
        self._steps: Floats = np.empty((0, 3))
        self._information: Floats = np.empty((0, 3, 3))
        self._closures = np.empty(0, np.bool_)
        self._factors: Any = None

    def pose(self, index: int) -> Pose:
        return Pose(*self.poses[index].tolist())

    def add(self, pose: Pose, information: Floats) -> None:
        """A pose that follows the last. All information is given along the map's axes."""
        self.poses = np.vstack([self.poses, (pose.x, pose.y, pose.yaw)])
        self._join(len(self.poses) - 2, len(self.poses) - 1, pose, information, closure=False)

    def close(self, start: int, end: int, pose: Pose, information: Floats) -> None:
        """Add a loop closure, and solve. It says that `end` is at `pose`, given the present estimate of `start`."""
        self._join(start, end, pose, information, closure=True)
        # Until the graph has bent to it, even a right closure looks like an outlier.
        self._step(trusted=len(self._ends) - 1)
        for _ in range(_ROUNDS):
            if self._step() < _SETTLED:
                break

    def place(self, index: int, pose: Pose, information: Floats) -> None:
        """Move the whole graph rigidly so that one pose is here, and hold it by that in place of its first."""
        shift = pose.compose(self.pose(index).inverse())
        self.poses[1:, :2] = shift.to_parent(self.poses[1:, :2])
        self.poses[1:, 2] = wrap(self.poses[1:, 2] + shift.yaw)
        self._information[self._ends[:, 0] == ORIGIN] = 0
        self._join(ORIGIN, index, pose, information, closure=False)

    def uncertainty(self, start: int, end: int) -> tuple[float, float]:
        """One deviation, in metres and radians, of `end` relative to `start`."""
        if self._factors is None:
            self._linearize(None)
        spot, rows = self.poses[end, :2], np.zeros((len(self.poses), 3, 3))
        for index, sign in ((start, -1), (end, 1)):
            x, y = np.subtract(spot, self.poses[index, :2])
            rows[index] += sign * np.array([[1, 0, 0], [0, 1, 0], [-y, x, 1]])
        jacobian = rows[1:].reshape(-1, 3)
        covariance = jacobian.T @ self._factors.solve(jacobian)
        return math.sqrt(max(np.linalg.eigvalsh(covariance[:2, :2])[1], 0)), math.sqrt(max(covariance[2, 2], 0))

    def _join(self, start: int, end: int, pose: Pose, information: Floats, *, closure: bool) -> None:
        step, axes = self.pose(start).relative(pose), np.eye(3)
        axes[:2, :2] = self.pose(start).matrix()[:2, :2]
        self._ends = np.vstack([self._ends, (start, end)])
        self._steps = np.vstack([self._steps, (step.x, step.y, step.yaw)])
        self._information = np.concatenate([self._information, [axes.T @ information @ axes]])
        self._closures, self._factors = np.append(self._closures, closure), None

    def _step(self, trusted: int | None = None) -> float:
        gradient = self._linearize(trusted)
        change = self._factors.solve(-gradient).reshape(-1, 3)
        self.poses[1:] += change
        self.poses[:, 2] = wrap(self.poses[:, 2])
        return float(np.abs(change).max())

    def _linearize(self, trusted: int | None) -> Floats:
        """Factor the normal equations, and give their gradient."""
        start, end = self.poses[self._ends[:, 0]], self.poses[self._ends[:, 1]]
        cos, sin, (dx, dy, turn) = np.cos(start[:, 2]), np.sin(start[:, 2]), (end - start).T
        x, y, zero, one = cos * dx + sin * dy, cos * dy - sin * dx, np.zeros_like(cos), np.ones_like(cos)
        errors = np.stack([x, y, turn], axis=-1) - self._steps
        errors[:, 2] = wrap(errors[:, 2])
        by_row = [
            [-cos, -sin, y, cos, sin, zero],
            [sin, -cos, -x, -sin, cos, zero],
            [zero, zero, -one, zero, zero, one],
        ]
        jacobians = np.moveaxis(np.array(by_row), -1, 0)

        chi2 = np.einsum("ni,nij,nj->n", errors, self._information, errors)
        weights = np.where(self._closures, np.minimum(1, 2 * _OUTLIER_CHI2 / (_OUTLIER_CHI2 + chi2)) ** 2, 1)
        if trusted is not None:
            weights[trusted] = 1
        weighted = jacobians.transpose(0, 2, 1) @ (self._information * weights[:, None, None])
        index, size = (3 * self._ends[:, :, None] + np.arange(3)).reshape(-1, 6), self.poses.size
        where = index.repeat(6, axis=1).ravel(), np.tile(index, 6).ravel()
        hessian = sparse.csc_matrix(((weighted @ jacobians).ravel(), where), shape=(size, size))[3:, 3:]
        self._factors = splu(hessian, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return np.bincount(index.ravel(), (weighted @ errors[..., None]).ravel(), size)[3:].astype(float)
