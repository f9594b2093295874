"""Where to stand to read: one sign from a new side, or the most wall that has not been searched for text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from navmcp_edge.core.geometry import APART_M, Floats, Ints, Mask, Pose, turn_sizes, wrap
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.text_detection import MOST_SLANT_RAD
from navmcp_edge.mapping.floorplan import Floorplan
from navmcp_edge.mapping.layout import directions
from navmcp_edge.navigation.planning.stand_choice import reaching_s, repeats, thinned
from navmcp_edge.navigation.planning.tilting import EDGE_RAD, range_for, tilt_to
from navmcp_edge.perception.text.sign_map import Exposure
from navmcp_edge.perception.text.signs import Sign

_SPACING_M = 0.4
_LEAST_RANGE_M, _AMPLE_RANGE_M = 0.6, 3.0
"""Large letters could be read from further, but from there a corner or a passer-by more often hides some."""
_LINE_PIXELS = 45
"""A line this tall in the picture is read as well as it can be: the recogniser takes 48."""
_STOP_S = 5.0
"""Stopping, tilting and reading."""
_BEARINGS = 24
_NEAR_M, _OFF_SPARSENESS = 2.0, 6.0
"""Stands are thinned with the square of their walk beyond the first, and by the second away from the best walls."""
_CRAMPED_SHARE = 0.3
_SAME_HEADING_RAD = 0.5
_BEFORE_SIGN_M = 0.45
"""A line of sight ends this far short of a sign, whose own wall would block it."""
_LEAST_SPOTS = 3
"""A still is not taken for less wall than this, unless that is worth much."""
_OVER_FURNITURE = 0.4
"""The share of the way to a sign in which furniture hides it."""


class _Cost:
    """Of a stand for reading one sign. `WALK` is for each metre, and `SLANT` for each square radian."""

    HIDDEN = TOO_NEAR = 3.0
    TOO_FAR = LOW_BEHIND_FURNITURE = 2.0
    SLANT, CRAMPED = 1.2, 1.0
    WALK = HIGH_BEHIND_FURNITURE = 0.3


@dataclass(frozen=True)
class Band:
    """How high on a wall some kind of text may be, and from how far and how askew it can be found."""

    top_m: float
    reach_m: float
    slant_rad: float


PLATES = Band(top_m=1.8, reach_m=4.0, slant_rad=math.radians(62))
"""Door plates, screens, boards and notices, which are hung for standing people to read."""
FASCIAS = Band(top_m=2.6, reach_m=6.5, slant_rad=math.radians(76))
"""So askew, a shop's name is only seen to be text, which earns it a closer look."""


@dataclass(frozen=True, eq=False)
class Walls:
    """Spots along the faces of the walls."""

    points: Floats
    normals: Floats
    rooms: Ints
    worth: Floats

    def weighted(self, worth: Floats) -> Walls:
        """Without the spots that are worth nothing."""
        kept = worth > 0
        return Walls(self.points[kept], self.normals[kept], self.rooms[kept], worth[kept])


@dataclass(frozen=True)
class Sweep:
    pose: Pose
    up_rad: float
    gain: float
    """The worth of the spots that it shows."""
    time_s: float


def wall_spots(plan: Floorplan) -> Walls:
    layout = plan.layout
    # A thin wall has rooms on both sides, so the spots are the cells of open space that touch it.
    rim = layout.space & layout.grow(layout.solid, layout.cell_m) & (plan.labels > 0)
    rise_y, rise_x = np.gradient(cv2.GaussianBlur(np.minimum(layout.to_solid_m, 0.5) * layout.space, (0, 0), 0.8))
    points, normals = layout.points(rim), np.stack([rise_x[rim], rise_y[rim]], axis=-1)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-6)
    quarter = np.round(np.arctan2(normals[:, 1], normals[:, 0]) / (math.pi / 2)) % 4
    _, first = np.unique(np.column_stack([np.floor(points / _SPACING_M), quarter]), axis=0, return_index=True)
    return Walls(points[first], normals[first], plan.labels[rim][first], np.ones(len(first)))


def unread(plan: Floorplan, profile: RobotProfile, walls: Walls, band: Band, past: Sequence[Exposure]) -> Walls:
    """The spots that no still has shown well enough."""
    if not past or not len(walls.points):
        return walls
    poses = np.array([(e.pose.x, e.pose.y, e.pose.yaw, e.up_rad) for e in past])
    # With some slack, or a spot at the edge of what a still was planned to show would need another.
    lenient = Band(band.top_m - 0.15, band.reach_m + 0.3, band.slant_rad + EDGE_RAD)
    shown, bearings = _legible(plan, profile, poses[:, :2], walls, lenient, poses[:, 3:])
    shown &= _framed(profile, bearings - poses[:, 2:3], walls, poses[:, :2], 0.0)
    return walls.weighted(walls.worth * ~shown.any(axis=0))


def best_sweep(
    plan: Floorplan, profile: RobotProfile, walls: Walls, band: Band, tried: Sequence[Pose], least_gain: float
) -> Sweep | None:
    """The still that shows most of these spots for its time, or None when only scraps are left."""
    stands = plan.stands
    if not len(walls.points) or not len(stands.points):
        return None
    best = walls.points[walls.worth >= walls.worth.max() / 2]
    off = KDTree(best).query(stands.points)[0] > band.reach_m
    in_reach = np.flatnonzero(KDTree(walls.points).query(stands.points)[0] < band.reach_m)
    index = thinned(stands, in_reach, (_NEAR_M + stands.walk_m) ** 2 * np.where(off, _OFF_SPARSENESS, 1))
    if not len(index):
        return None
    points, yaws = stands.points[index], np.arange(_BEARINGS) * math.tau / _BEARINGS
    shown, bearings = _legible(plan, profile, points, walls, band, np.array(profile.max_tilt_rad))
    # Read a room's walls only from inside it: a doorway shows too little.
    shown &= plan.labels[plan.layout.grid.cells(points)][:, None] == walls.rooms
    framed = np.stack([shown & _framed(profile, bearings - yaw, walls, points, EDGE_RAD) for yaw in yaws], axis=1)
    gain = (framed @ walls.worth) * (framed.sum(axis=2) >= _LEAST_SPOTS - (framed @ walls.worth > _LEAST_SPOTS))
    time_s = _STOP_S + reaching_s(profile, stands, index, yaws)
    rate = gain * (gain >= least_gain) / time_s * np.where(stands.cramped[index], _CRAMPED_SHARE, 1.0)[:, None]
    rate[repeats(points, yaws, tried, APART_M, _SAME_HEADING_RAD)] = 0
    if not rate.any():
        return None
    stand, heading = divmod(int(rate.argmax()), _BEARINGS)
    x, y = points[stand].tolist()
    nearest_m = float(np.linalg.norm(walls.points[framed[stand, heading]] - (x, y), axis=1).min())
    up_rad = tilt_to(profile, band.top_m, nearest_m - profile.camera.forward_m - 0.2)
    return Sweep(
        Pose(x, y, wrap(float(yaws[heading]))), up_rad, float(gain[stand, heading]), float(time_s[stand, heading])
    )


def line_up(plan: Floorplan, profile: RobotProfile, sign: Sign, tried: Sequence[Pose]) -> Pose | None:
    """Where all of a sign is in the picture, large and square-on, well away from where it has been read before."""
    stands, camera, chief = plan.stands, profile.camera, sign.chief
    lines = [line.best for line in sign.lines]
    across_rad, up_rad = (math.radians(fov) / 2 - EDGE_RAD for fov in camera.colour_fov_deg)
    top_m = max(seen.position[2] + seen.height_m for seen in lines) + 0.1
    # What is cut off may be wider than it has seemed.
    half_m = max(math.dist(seen.position[:2], sign.xy) + seen.width_m / (2 - seen.cut_off) for seen in lines) + 0.1
    least_m = max(_LEAST_RANGE_M, half_m / math.tan(across_rad), float(range_for(profile, top_m, profile.max_tilt_rad)))
    low_m = camera.height_m - min(seen.position[2] - seen.height_m for seen in lines)
    least_m = max(least_m, low_m / math.tan(max(up_rad + math.radians(camera.tilt_down_deg), EDGE_RAD)))
    focal = camera.still_size[1] / 2 / math.tan(up_rad + EDGE_RAD)
    ample_m = max(1.2 * least_m, min(min(seen.height_m for seen in lines) * focal / _LINE_PIXELS, _AMPLE_RANGE_M))

    way = stands.points - sign.xy
    range_m = np.linalg.norm(way, axis=1) - camera.forward_m
    slant_rad = turn_sizes(np.arctan2(way[:, 1], way[:, 0]) - chief.facing_rad)
    usable = (range_m >= 0.9 * least_m) & (range_m < ample_m + 2.0) & (slant_rad < MOST_SLANT_RAD - EDGE_RAD)
    for pose in tried:
        usable &= np.linalg.norm(stands.points - pose.xy, axis=1) > APART_M + 0.2  # A walk ends within 0.2 m.
    index = np.flatnonzero(usable)
    low = chief.position[2] < camera.height_m * 2
    index = index[plan.layout.in_sight(stands.points[index], sign.xy, plan.layout.solid, _BEFORE_SIGN_M)]
    if not len(index):
        return None
    points, layout = stands.points[index], plan.layout
    behind_furniture = ~layout.in_sight(points, sign.xy, layout.bulk, _BEFORE_SIGN_M)
    cost = (
        _Cost.TOO_FAR * np.log(np.maximum(range_m[index] / ample_m, 1))
        + _Cost.TOO_NEAR * (range_m[index] < least_m)
        + _Cost.SLANT * slant_rad[index] ** 2
        + _Cost.WALK * stands.walk_m[index]
        + _Cost.CRAMPED * stands.cramped[index]
        + (_Cost.LOW_BEHIND_FURNITURE if low else _Cost.HIGH_BEHIND_FURNITURE) * behind_furniture
        + _Cost.HIDDEN * ~_in_view(plan, points, np.array(sign.xy), _BEFORE_SIGN_M)
    )
    return stands.facing(int(index[cost.argmin()]), sign.xy)


def tilt_for(profile: RobotProfile, pose: Pose, sign: Sign) -> float:
    """Enough to show some wall over the sign, where it may have more lines."""
    top_m = max(line.best.position[2] + line.best.height_m for line in sign.lines) + 0.35
    return tilt_to(profile, top_m, pose.distance_to(sign.xy) - profile.camera.forward_m)


def _legible(
    plan: Floorplan, profile: RobotProfile, places: Floats, walls: Walls, band: Band, up_rad: Floats
) -> tuple[Mask, Floats]:
    """Places x spots: whether the robot could read there if it faced it, and the bearing."""
    way = walls.points - places[:, None]
    apart_m = np.maximum(np.linalg.norm(way, axis=-1), 1e-6)
    range_m = apart_m - profile.camera.forward_m
    shown = (range_m >= range_for(profile, band.top_m, up_rad)) & (range_m <= band.reach_m)
    shown &= -(way * walls.normals).sum(axis=-1) >= apart_m * math.cos(band.slant_rad)
    place, spot = np.nonzero(shown)
    shown[place, spot] = _in_view(plan, places[place], walls.points[spot], 0.25)
    return shown, np.arctan2(way[..., 1], way[..., 0])


def _in_view(plan: Floorplan, places: Floats, ends: Floats, short_m: float) -> Mask:
    """Which lines of sight are clear. The camera is low, so furniture close to it hides even high signs."""
    layout, part_way = plan.layout, places + _OVER_FURNITURE * (ends - places)
    return layout.in_sight(places, ends, layout.solid, short_m) & layout.in_sight(places, part_way, layout.bulk)


def _framed(profile: RobotProfile, off_rad: Floats, walls: Walls, places: Floats, margin_rad: float) -> Mask:
    """Whether a spot so far off the body's heading is in the picture of the camera, which is ahead of the centre."""
    apart_m = np.linalg.norm(walls.points - places[:, None], axis=-1)
    ahead_m, aside_m = np.moveaxis(directions(off_rad) * apart_m[..., None], -1, 0)
    half_rad = math.radians(profile.camera.colour_fov_deg[0]) / 2 - EDGE_RAD - margin_rad
    return np.asarray(np.abs(aside_m) <= (ahead_m - profile.camera.forward_m) * math.tan(half_rad))
