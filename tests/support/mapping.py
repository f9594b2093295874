"""Painted maps, and an explorer that knows only geometry and glides along its paths instead of walking them."""

import math

import numpy as np

from navmcp_edge.core.geometry import Pose, wrap
from navmcp_edge.core.grid import Grid
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import DepthFrame, Intrinsics
from navmcp_edge.mapping.floorplan import RoomSegmenter
from navmcp_edge.mapping.occupancy import OccupancyMap
from navmcp_edge.mapping.range_scan import scan_depth
from navmcp_edge.navigation.planning.viewpoints import next_view
from navmcp_edge.sim.render import Renderer
from navmcp_edge.sim.stereo import measured

PROFILE = RobotProfile()
TURN_STEP_RAD = math.radians(15)


class Sketch:
    """A map painted from boxes (left, bottom, right, top) within 13 m of the origin, all turned by `yaw`."""

    def __init__(self, yaw=0.0):
        self._frame = Pose(0, 0, yaw)
        x, y = np.meshgrid(*[(np.arange(560) + 0.5) * 0.05 - 14] * 2)
        self._x, self._y = math.cos(yaw) * x + math.sin(yaw) * y, math.cos(yaw) * y - math.sin(yaw) * x
        self.free, self.blocked, self.wall, self.seen_over, self.examined = np.zeros((5, *x.shape), bool)

    def at(self, x, y):
        return self._frame.compose(Pose(x, y)).xy

    def within(self, left, bottom, right, top):
        return (self._x >= left) & (self._x < right) & (self._y >= bottom) & (self._y < top)

    def paint(self, kind, *box):
        cells = self.within(*box)
        self.free[cells] = kind == "floor"
        self.blocked[cells] = kind in ("wall", "furniture")
        self.wall[cells] = kind == "wall"
        self.seen_over[cells] = kind in ("floor", "furniture", "shadow")
        return self

    def room(self, left, bottom, right, top):
        self.paint("wall", left - 0.06, bottom - 0.06, right + 0.06, top + 0.06)
        return self.paint("floor", left + 0.06, bottom + 0.06, right - 0.06, top - 0.06)

    def grid(self):
        rows, columns = np.nonzero(self.free | self.blocked)
        crop = np.s_[rows.min() - 3 : rows.max() + 4, columns.min() - 3 : columns.max() + 4]
        layers = self.free, self.blocked, self.wall, self.examined & (self.free | self.blocked), self.seen_over
        origin = (columns.min() - 3) * 0.05 - 14, (rows.min() - 3) * 0.05 - 14
        return Grid(origin, 0.05, *(layer[crop].copy() for layer in layers))

    def segment(self, x, y, yaw=0.0, segmenter=None, seeds=()):
        pose = self._frame.compose(Pose(x, y, yaw))
        return (segmenter or RoomSegmenter(PROFILE)).segment(self.grid(), pose, seeds=seeds)


class Explorer:
    """Its odometry frame is the scene's at the start, turned by `frame_yaw`, and drifts as the simulator's does."""

    def __init__(self, scene, start, *, seed=0, drift=1.0, frame_yaw=0.0):
        self.true_pose, self._frame = start, Pose(0, 0, frame_yaw)
        self.pose = self._frame.compose(start)
        self.map, self.segmenter = OccupancyMap(PROFILE), RoomSegmenter(PROFILE)
        self.walked_m, self.views = 0.0, []
        self._renderer, self._chance, self._drift = Renderer(scene), np.random.default_rng(seed), drift
        self._lens = Intrinsics.from_fov(PROFILE.camera.depth_size, PROFILE.camera.depth_fov_deg)
        self._examined_from = None
        self.sense()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._renderer.close()

    def mapped(self, point):
        """Where a point of the scene would be on a map with no drift."""
        return self._frame.compose(Pose(*point)).xy

    def sense(self, *, examine=False):
        sway = self._chance.normal(0, 0.015, 2)
        true_m = self._renderer.depth(self.true_pose.matrix() @ PROFILE.camera_to_body(*sway), self._lens)
        range_m = measured(true_m, self._lens, PROFILE.camera.min_range_m, self._chance)
        to_body = PROFILE.camera_to_body(*(sway + self._chance.normal(0, 0.003, 2)))
        self.map.integrate(scan_depth(DepthFrame(0.0, self.pose, range_m, self._lens, to_body), PROFILE))
        moved = None if self._examined_from is None else self._examined_from.relative(self.pose)
        if examine or moved is None or math.hypot(moved.x, moved.y) >= 0.5 or abs(moved.yaw) >= math.radians(29):
            self.map.mark_examined(self.pose)
            self._examined_from = self.pose

    def segment(self):
        return self.segmenter.segment(self.map.snapshot(), self.pose)

    def step(self, to):
        move = self.pose.relative(to)
        step_m = math.hypot(move.x, move.y)
        slip_rad = math.radians(0.3) * math.sqrt(step_m) * self._chance.normal() + 0.003 * move.yaw
        scale = 1 + 0.01 * self._drift
        self.true_pose = self.true_pose.compose(Pose(move.x * scale, move.y * scale, move.yaw + self._drift * slip_rad))
        self.pose = to
        self.walked_m += step_m
        self.sense()

    def turn(self, by_rad):
        steps = int(abs(by_rad) / TURN_STEP_RAD + 0.5)
        for _ in range(steps):
            self.step(Pose(*self.pose.xy, wrap(self.pose.yaw + by_rad / steps)))

    def go(self, plan, view, most_m=math.inf):
        """Towards a pose, stopping after `most_m`."""
        path = plan.roadmap.path_to(view.xy, 0.3)
        until_m = self.walked_m + most_m
        for point in [*path[3:-2:3], path[-1]]:
            if self.walked_m >= until_m:
                return
            if self.pose.distance_to(point) > 0.1:
                self.turn(wrap(self.pose.heading_to(point) - self.pose.yaw))
                self.step(Pose(*point, self.pose.heading_to(point)))
        self.turn(wrap(view.yaw - self.pose.yaw))
        self.pose, self.true_pose = (
            Pose(*self.pose.xy, view.yaw),
            self.true_pose.compose(Pose(0, 0, view.yaw - self.pose.yaw)),
        )
        self.sense(examine=True)
        self.views.append(view)

    def explore(self, most_views=200):
        """Finish the room that it is in, frontiers first. Then take the nearest frontier or unfinished room."""
        plan = self.segment()
        for _ in range(most_views):
            if (view := self.choose(plan)) is None:
                break
            self.go(plan, view, most_m=3.0 if plan.walk_m(view.xy) < 4.5 else plan.walk_m(view.xy) - 1.5)
            plan = self.segment()
        return plan

    def choose(self, plan):
        here = plan.room_at(self.pose.xy)
        options = [(one.walk_m + 3 * (one.room != here), one.view) for one in plan.frontiers]
        unfinished = [room for room in plan.rooms if room.coverage < 0.88]
        unfinished = [room for room in unfinished if all(one.room != room.id for one in plan.frontiers)]
        for room in sorted(unfinished, key=lambda room: (room.id != here, plan.walk_m(room.centre))):
            if view := next_view(plan, room.id, self.views):
                options.append((view.walk_m + 3 * (room.id != here) - 1.5, view.pose))
                break
        return min(options, key=lambda option: option[0])[1] if options else None
