"""Where to stand to see the rest of a room, or one thing in it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Mask, Point, Pose, turn_sizes, wrap
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.reach import EXAMINED_WIDTH, STANDS_OUT_M, TOP_M
from navmcp_edge.mapping.floorplan import Floorplan
from navmcp_edge.mapping.frontiers import BEYOND_M
from navmcp_edge.mapping.layout import Layout, directions
from navmcp_edge.mapping.occupancy import STAND_BACK_M
from navmcp_edge.mapping.stands import Stands
from navmcp_edge.navigation.planning.stand_choice import reaching_s, repeats, thinned
from navmcp_edge.navigation.planning.tilting import range_for

_AMPLE_COVERAGE = 0.87
"""A little over what "not there" needs."""
_SCRAP_M2, _HOLE_M2, _WORTHWHILE_M2 = 0.05, 0.3, 0.8
"""What a view must add: to a room that has less coverage than that; in a thorough search; and otherwise."""
_LOOK_S = 3.0
"""What a view costs besides getting there: stopping, and the detector."""
_SAME_PLACE_M, _SAME_HEADING_RAD = 0.5, math.radians(30)
_NEW_BEARING_RAD = math.radians(25)
"""Somewhat more than two sightings need between them to confirm each other."""
_BEARINGS = 48
_FACE_M = 0.8
"""A metre of unexamined wall or furniture is worth as much as a strip of floor this wide."""
_SHORTLIST = 16
_FACE_WORTH, _FURNITURE_WORTH, _HIDDEN_WORTH = 3, 4, 0.6
"""A cell of open floor is worth 1. The rest are a wall's face, furniture not made out, and floor behind something."""
_CRAMPED_SHARE, _COMFORT = 0.25, ((0.0, 1.0), (0.7, 1.0))
"""What is left of a view's worth at a cramped stand; and elsewhere, from no clearance to a metre."""
_MORE_VIEWS, _REST_SHARE = 3, 0.5
_ROUGH_SHARE = 0.7
"""A rough gain can be this far below the exact one."""
_FURNITURE_DEPTH_M = 1.1
"""What stands this close to a thing may be the thing itself, or what it rests on."""
_AGAINST_M = 0.5
"""Range is to a thing's centre, so the end of a long one can be this near, and fill the view."""

_Lit = Callable[[Ints, Floats], Mask]
"""Which of the cells along rays, at these ranges from the camera, a view shows."""


class _Cost:
    """Of a stand for looking at one thing. `WALK` is for each metre, and `WRONG_RANGE` for each factor of e."""

    SAME_PLACE, HIDDEN = 5.0, 4.0
    OTHER_ROOM = AGAINST_IT = 3.0
    WRONG_RANGE = SAME_SIDE = 2.5
    CRAMPED = NOT_IN_FRONT = 1.5
    WALK = 0.1


@dataclass(frozen=True, slots=True)
class Viewpoint:
    pose: Pose
    gain_m2: float
    walk_m: float
    tilt_rad: float = 0.0


def next_view(plan: Floorplan, room_id: int, avoid: Sequence[Pose] = (), *, thorough: bool = False) -> Viewpoint | None:
    """The view that adds most to a room's coverage for its time, or None when none is worthwhile."""
    layout, cell_m2 = plan.layout, plan.layout.cell_m**2
    if plan.room(room_id) is None:
        return None
    floor = plan.coverage.floor == room_id
    near_floor = layout.grow(floor, layout.cell_m)
    faces = layout.blocked & near_floor & ~layout.grow(layout.examined, 2 * layout.cell_m)
    # An obstacle's edge stands for the furniture or wall above it, where most things are found.
    missing = plan.coverage.missing == room_id
    wanted = ((floor & missing) + _FACE_WORTH * faces.astype(np.float32)) * cell_m2
    made_out = layout.grow(layout.shrink(plan.grid.examined & plan.grid.blocked), 2 * layout.cell_m)
    wanted[layout.blocked & near_floor & ~made_out & ~layout.grow(layout.solid, layout.cell_m)] = (
        _FURNITURE_WORTH * cell_m2
    )
    wanted[missing & (plan.hidden > 0) & (layout.distance_m(plan.given_up) > BEYOND_M)] = _HIDDEN_WORTH * cell_m2
    ample = plan.coverage.floor_share(room_id) >= _AMPLE_COVERAGE
    least_m2 = (_HOLE_M2 if thorough else _WORTHWHILE_M2) if ample else _SCRAP_M2
    return _best_view(plan, room_id, wanted, partial(_lit, layout), least_m2, avoid)


def next_view_up(plan: Floorplan, room_id: int, avoid: Sequence[Pose] = ()) -> Viewpoint | None:
    """The same for what is on counters, shelves and walls, with the body tilted."""
    if (share := plan.coverage.high_share(room_id)) == 1:
        return None
    wanted = (plan.coverage.missing_high == room_id) * plan.layout.cell_m * _FACE_M
    least_m2 = 2 * _SCRAP_M2 if share < _AMPLE_COVERAGE else _HOLE_M2
    view = _best_view(plan, room_id, wanted, partial(_lit_high, plan), least_m2, avoid)
    return view and replace(view, tilt_rad=plan.profile.max_tilt_rad)


def worth_tilting(plan: Floorplan, pose: Pose) -> bool:
    """Whether looking up from where the robot stands anyway would examine much."""
    wanted = (plan.coverage.missing_high > 0) * plan.layout.cell_m * _FACE_M
    return _gain_m2(plan, pose, wanted, partial(_lit_high, plan)) >= 2 * _WORTHWHILE_M2


def view_of(plan: Floorplan, point: Point, range_m: float, avoid: Sequence[Pose] = ()) -> Pose | None:
    """A pose that faces the point from about `range_m`, square-on and from a new side where it can."""
    if not all(map(math.isfinite, (*point, range_m))):
        return None
    in_room = plan.stand_rooms == plan.room_at(point, avoid[-1].xy if avoid else None)
    return _view_of(plan.layout, plan.stands, plan.profile, in_room, point, max(range_m, 0.3), avoid)


def _best_view(
    plan: Floorplan, room_id: int, wanted: Floats, lit: _Lit, least_m2: float, avoid: Sequence[Pose]
) -> Viewpoint | None:
    """The most gain for its time among the stands in and by a room. `wanted` gives each cell's worth in m2."""
    layout, stands, profile = plan.layout, plan.stands, plan.profile
    by_the_room = layout.spread(plan.coverage.floor == room_id, layout.free, 1.0)
    index = thinned(stands, np.flatnonzero(by_the_room[layout.grid.cells(stands.points)]))
    points = stands.points[index]
    camera = profile.camera
    half_rad = _half_view_rad(profile)
    yaws = np.arange(_BEARINGS) * math.tau / _BEARINGS

    steps_m = np.arange(camera.forward_m, camera.forward_m + plan.grid.reach.range_m - 0.1, layout.cell_m)
    cells = layout.rays(points[:, None], directions(yaws), steps_m)
    cells_per_sample = (steps_m * math.tau / _BEARINGS / layout.cell_m).astype(np.float32)
    by_bearing = (wanted.take(cells) * lit(cells, steps_m - camera.forward_m)) @ cells_per_sample
    in_view = turn_sizes(yaws[:, None] - yaws) <= 0.9 * half_rad
    rough_m2 = by_bearing @ in_view

    time_s = _LOOK_S + reaching_s(profile, stands, index, yaws)
    comfort = np.where(stands.cramped[index], _CRAMPED_SHARE, np.interp(stands.clearance_m[index], *_COMFORT))
    # Having come, the robot can turn for the rest of what is visible from there at little more cost.
    rest_m2 = np.minimum(by_bearing.sum(axis=1, keepdims=True) - rough_m2, _MORE_VIEWS * rough_m2)
    rate = comfort[:, None] * (rough_m2 + _REST_SHARE * rest_m2) / time_s
    rate *= rough_m2 >= _ROUGH_SHARE * least_m2
    rate[repeats(points, yaws, avoid, _SAME_PLACE_M, _SAME_HEADING_RAD)] = 0

    for _ in range(_SHORTLIST):  # Rays from the body's centre only approximate what the camera at the nose sees.
        if not rate.any():
            break
        stand, heading = divmod(int(rate.argmax()), _BEARINGS)
        x, y = points[stand].tolist()
        pose = Pose(x, y, wrap(float(yaws[heading])))
        gain_m2 = _gain_m2(plan, pose, wanted, lit)
        if gain_m2 >= least_m2:
            return Viewpoint(pose, gain_m2, float(stands.walk_m[index[stand]]))
        rate[stand, turn_sizes(yaws - pose.yaw) < _SAME_HEADING_RAD / 2] = 0
    return None


def _gain_m2(plan: Floorplan, pose: Pose, wanted: Floats, lit: _Lit) -> float:
    camera, layout = plan.profile.camera, plan.layout
    eye = np.array(pose.compose(Pose(camera.forward_m, camera.left_m)).xy)
    fan = directions(pose.yaw + np.linspace(-0.95, 0.95, 64) * _half_view_rad(plan.profile))
    ranges_m = np.arange(0.1, plan.grid.reach.range_m - 0.1, 0.6 * layout.cell_m)
    seen = layout.rays(eye, fan, ranges_m)
    return float(wanted.take(np.unique(seen[lit(seen, ranges_m)])).sum())


def _half_view_rad(profile: RobotProfile) -> float:
    return EXAMINED_WIDTH * math.radians(profile.camera.colour_fov_deg[0]) / 2


def _view_of(
    layout: Layout,
    stands: Stands,
    profile: RobotProfile,
    in_room: Mask,
    point: Point,
    range_m: float,
    avoid: Sequence[Pose],
) -> Pose | None:
    """`in_room` says which stands are in the room that holds the point."""
    camera_m = np.linalg.norm(stands.points - point, axis=1) - profile.camera.forward_m
    index = np.flatnonzero((camera_m > 0.3) & (camera_m < range_m + 2.5))
    if not len(index):
        return None
    points, camera_m = stands.points[index], camera_m[index]
    bearings = np.arctan2(points[:, 1] - point[1], points[:, 0] - point[0])

    steps_m = np.arange(0, float(camera_m.max()) + profile.camera.forward_m, 0.7 * layout.cell_m)
    cells = layout.rays(np.array(point), directions(bearings), steps_m)
    before_camera = steps_m <= camera_m[:, None]
    # Outward from the point a ray crosses the thing itself, and after that it must meet nothing.
    outside = np.logical_or.accumulate(layout.open_floor.take(cells) & (steps_m > 0.3), axis=1)
    outside |= steps_m > _FURNITURE_DEPTH_M
    hidden = (layout.blocked.take(cells) & outside & before_camera).any(axis=1)
    walls = layout.wall.take(cells) & before_camera
    walled = (walls & outside).any(axis=1) | ((walls & (steps_m > 0.2)).any(axis=1) & ~in_room[index])
    if walled.all():
        return None

    against_it = camera_m - steps_m[outside.argmax(axis=1)] < _AGAINST_M
    front = _open_side(layout, point)
    cost = (
        _Cost.WRONG_RANGE * np.abs(np.log(camera_m / range_m))
        + _Cost.WALK * stands.walk_m[index]
        + _Cost.CRAMPED * stands.cramped[index]
        + _Cost.HIDDEN * hidden
        + _Cost.OTHER_ROOM * ~in_room[index]
        + _Cost.AGAINST_IT * against_it
        + _Cost.NOT_IN_FRONT * (np.linalg.norm(front) - directions(bearings) @ front)
    )
    for pose in avoid:
        off_rad = turn_sizes(bearings - math.atan2(pose.y - point[1], pose.x - point[0]))
        cost += _Cost.SAME_SIDE * (off_rad < _NEW_BEARING_RAD)
        cost += _Cost.SAME_PLACE * (np.linalg.norm(points - pose.xy, axis=1) < _SAME_PLACE_M)
    return stands.facing(int(index[np.where(walled, np.inf, cost).argmin()]), point)


def _open_side(layout: Layout, point: Point) -> Floats:
    """Towards the floor around a point: of length about 1 against a wall, and 0 in the open."""
    ways = directions(np.arange(_BEARINGS) * math.tau / _BEARINGS)
    steps_m = np.arange(0, 1.8, 0.7 * layout.cell_m)
    cells = layout.rays(np.array(point), ways, steps_m)
    behind_wall = np.logical_or.accumulate(layout.wall.take(cells) & (steps_m > 0.25), axis=1)
    inside = np.logical_or.accumulate(layout.space.take(cells), axis=1)
    behind_wall |= np.logical_or.accumulate(layout.wall.take(cells) & inside, axis=1)
    openness = (layout.space.take(cells) & ~behind_wall).sum(axis=1)
    side: Floats = math.pi / 2 * (openness @ ways) / max(int(openness.sum()), 1)
    return side


def _lit(layout: Layout, cells: Ints, ranges_m: Floats) -> Mask:
    """The cells visible along each ray. The first blocked cell is included, unless it is too near to make out."""
    blocked = layout.blocked.take(cells)
    blocked[..., -1] = True
    ends = blocked.argmax(axis=-1)[..., None]
    return np.asarray(np.arange(cells.shape[-1]) < ends + (ranges_m[ends] >= STAND_BACK_M + layout.cell_m))


def _lit_high(plan: Floorplan, cells: Ints, ranges_m: Floats) -> Mask:
    """The cells along each ray over which `TOP_M` is in view: past furniture, up to a wall, and not too near."""
    solid = plan.layout.solid.take(cells)
    solid[..., -1] = True
    before = np.arange(cells.shape[-1]) <= solid.argmax(axis=-1)[..., None] + 1
    nearest_m = STANDS_OUT_M + range_for(plan.profile, TOP_M, plan.profile.max_tilt_rad)
    return np.asarray(before & (ranges_m >= nearest_m))
