"""What every choice of a view shares: which stands to try, how long each view takes, and which have been tried."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Mask, Pose, turn_sizes
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.mapping.stands import Stands

_MOST_STANDS = 120
_LATTICE_M, _IRRATIONALS = 0.2, (0.7549, 0.5698)
"""They put stands in a low-discrepancy order, which thins them evenly, and alike each time."""
_PACE = 0.6
"""The share of its top speeds that the robot averages indoors."""
_SETTING_OFF_S = 2.0
_SHORT_WALK_M = 0.3
"""For less than this the robot does not turn to face its way."""


def thinned(stands: Stands, index: Ints, sparseness: Floats | float = 1.0) -> Ints:
    """Of these stands, the robot's own and an even spread of the rest. Fewer are kept where `sparseness` is high."""
    if len(index) <= _MOST_STANDS:
        return index
    order = ((np.round(stands.points / _LATTICE_M) @ _IRRATIONALS) % 1) * sparseness
    return index[np.argsort(np.where(stands.here, -1, order)[index])[:_MOST_STANDS]]


def reaching_s(profile: RobotProfile, stands: Stands, index: Ints, yaws: Floats) -> Floats:
    """Stands x headings: the time to walk there and face that way."""
    way, walk_m = stands.points[index] - stands.pose.xy, stands.walk_m[index]
    arrival = np.where(walk_m > _SHORT_WALK_M, np.arctan2(way[:, 1], way[:, 0]), stands.pose.yaw)
    turn_rad = turn_sizes(arrival - stands.pose.yaw)[:, None] + turn_sizes(yaws - arrival[:, None])
    walk_s = walk_m / (_PACE * profile.max_speed_mps) + _SETTING_OFF_S * ~stands.here[index]
    return np.asarray(walk_s[:, None] + turn_rad / (_PACE * profile.max_turn_radps))


def repeats(points: Floats, yaws: Floats, tried: Sequence[Pose], within_m: float, within_rad: float) -> Mask:
    """Points x headings: which views are as good as one of these."""
    repeated = np.zeros((len(points), len(yaws)), np.bool_)
    for pose in tried:
        near = np.linalg.norm(points - pose.xy, axis=1) < within_m
        repeated |= near[:, None] & (turn_sizes(yaws - pose.yaw) < within_rad)
    return repeated
