"""Ways out of a tight spot: a search over position and heading, on what the guard itself knows."""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from navmcp_edge.core.clearance import Clearance, blind_m, outline
from navmcp_edge.core.geometry import Floats, Ints, Mask, Pose, wrap
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.navigation.planning.blind_spots import BlindSpot, in_sight

_HEADINGS = 32
_TURN_RAD = math.tau / _HEADINGS
_FINENESS = 3
"""Points of the outline are placed to this fraction of a cell."""
_SPARE_M = 0.01
"""Asked for beyond the guard's margin, to cover that rounding."""
_COMFORT_M = 0.12
"""With less to spare than this the guard slows the body, so a longer way may be quicker."""
_TIGHT_COST = 6.0
_LONGEST_S = 60.0
_VIEW_RAD = 0.45
"""Well inside the depth camera's view."""


class LatticePlanner:
    """Every pose that the body can reach from here by stepping in any direction and turning."""

    def __init__(self, nearby: Clearance, profile: RobotProfile, start: Pose, radius_m: float) -> None:
        self._nearby, self._profile = nearby, profile
        # The lattice passes through the body's own pose, so the search starts from exactly where it is.
        row = column = round(radius_m / nearby.cell_m)
        x, y = (centre + np.arange(-row, row + 1) * nearby.cell_m for centre in start.xy)
        clearance_m = _clearance_by_heading(nearby, profile, start.yaw, x, y)

        fits = clearance_m >= _SPARE_M
        # The body may be inside the margin already, and the guard lets it out by any way that is no tighter.
        around = np.s_[[-1, 0, 1], row - 3 : row + 4, column - 3 : column + 4]
        fits[around] |= clearance_m[around] >= clearance_m[0, row, column]
        number = np.full(fits.shape, -1, np.int32)
        number[fits] = np.arange(fits.sum())
        slowness = 1 + _TIGHT_COST * np.clip(1 - clearance_m[fits] / _COMFORT_M, 0, 2) ** 2
        step_s, turn_s = nearby.cell_m / profile.max_reverse_mps, _TURN_RAD / profile.max_turn_radps
        links = (
            (number, np.roll(number, 1, axis=0), turn_s),
            (number[:, 1:], number[:, :-1], step_s),
            (number[:, :, 1:], number[:, :, :-1], step_s),
        )
        self.seconds: Floats
        self.seconds, self._previous = csgraph.dijkstra(
            _graph(links, slowness),
            directed=False,
            indices=number[0, row, column],
            return_predecessors=True,
            limit=_LONGEST_S,
        )
        headings, rows, columns = np.nonzero(fits)
        self.x: Floats = x[columns]
        self.y: Floats = y[rows]
        self.yaw: Floats = start.yaw + headings * _TURN_RAD
        self.clearance_m: Floats = clearance_m[fits]

    def facing(self, yaw: Floats | float, within_rad: float = _TURN_RAD / 2) -> Mask:
        facing: Mask = np.cos(self.yaw - yaw) >= math.cos(within_rad)
        return facing

    def seeing(self, blind_spot: BlindSpot) -> Mask:
        """The poses from which a gap is in view, and behind nothing that is known."""
        forward_m = self._profile.camera.forward_m
        facing = np.exp(1j * self.yaw)
        eyes = self.x + 1j * self.y + forward_m * facing
        view = (complex(*blind_spot.point) - eyes) / facing
        nearest_m = 0.05 if blind_spot.vouched else blind_m(self._profile) - forward_m + 0.1
        seeing: Mask = (np.abs(np.angle(view)) < _VIEW_RAD) & (view.real > nearest_m) & (view.real < nearest_m + 1.2)
        seeing &= np.isfinite(self.seconds)
        seeing[seeing] = in_sight(self._nearby, np.stack([eyes[seeing].real, eyes[seeing].imag], -1), blind_spot.point)
        return seeing

    def way_to(self, wanted: Mask, penalty_s: Floats | float = 0.0) -> list[Pose] | None:
        """The quickest way to any wanted pose, preferring one with room around it."""
        cramped_s = 2 * np.clip(1 - self.clearance_m / _COMFORT_M, 0, 1)
        seconds = np.where(wanted, self.seconds + penalty_s + cramped_s, np.inf)
        node = int(seconds.argmin())
        if not np.isfinite(seconds[node]):
            return None
        way = []
        while node >= 0:
            way.append(Pose(float(self.x[node]), float(self.y[node]), wrap(float(self.yaw[node]))))
            node = self._previous[node]
        return way[::-1]


def clearance_between(nearby: Clearance, profile: RobotProfile, start: Pose, ends: list[Pose]) -> Floats:
    """Ends x moments: the body's room as it goes straight from `start` to each, turning evenly."""
    steps = np.array([[end.x - start.x, end.y - start.y, wrap(end.yaw - start.yaw)] for end in ends])
    x, y, yaw = steps.T[..., None] * np.linspace(0, 1, 12)
    clearance_m: Floats = nearby.clearance_at(*outline(profile, start.x + x, start.y + y, start.yaw + yaw)).min(axis=-1)
    return clearance_m


def _clearance_by_heading(nearby: Clearance, profile: RobotProfile, first_yaw: float, x: Floats, y: Floats) -> Floats:
    """Headings x rows x columns: the least room along the outline of a body centred on each x and y, a cell apart."""
    yaws = first_yaw + np.arange(_HEADINGS // 2) * _TURN_RAD
    fine_m = nearby.cell_m / _FINENESS
    across, up = (np.rint(part / fine_m).astype(int) for part in outline(profile, 0 * yaws, 0 * yaws, yaws))
    half = max(np.abs(across).max(), np.abs(up).max())
    fine_x, fine_y = (axis[0] + np.arange(-half, len(axis) * _FINENESS + half) * fine_m for axis in (x, y))
    fine = nearby.clearance_at(*np.meshgrid(fine_x, fine_y))
    layers = [
        np.min([fine[half + j :: _FINENESS, half + i :: _FINENESS][: len(y), : len(x)] for i, j in rim], axis=0)
        for rim in np.stack([across, up], axis=-1)
    ]
    return np.array(layers + layers)  # The footprint is the same either way round.


def _graph(links: tuple[tuple[Ints, Ints, float], ...], slowness: Floats) -> sparse.csr_matrix:
    froms, tos, seconds = [], [], []
    for a, b, step_s in links:
        both = (a >= 0) & (b >= 0)
        froms.append(a[both])
        tos.append(b[both])
        seconds.append(step_s * (slowness[froms[-1]] + slowness[tos[-1]]) / 2)
    ends = np.concatenate(froms), np.concatenate(tos)
    return sparse.csr_matrix((np.concatenate(seconds), ends), shape=(len(slowness), len(slowness)))
