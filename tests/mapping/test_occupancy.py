import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.scan import Scan
from navmcp_edge.mapping.occupancy import OccupancyMap
from navmcp_edge.sim.scene import Person, Scene
from tests.support.driving import Rig
from tests.support.mapping import PROFILE, Explorer
from tests.support.scenes import block, platform, room


def blind_scan(pose):
    origin = np.array([*pose.compose(Pose(0.34)).xy, 0.42])
    flat, solid = np.zeros((0, 2)), np.zeros((0, 3))
    return Scan(0.0, pose, origin, flat, solid, solid, flat, flat)


def near(grid, layer, point, within_m=0.1):
    return bool((np.linalg.norm(grid.centres(*np.nonzero(layer)) - point, axis=1) <= within_m).any())


def look(scene, pose, into, times=1):
    with Explorer(scene, pose, drift=0) as explorer:
        explorer.map = into
        for _ in range(times):
            explorer.sense()
    return into.snapshot()


def test_with_no_depth_only_the_ground_under_the_body_is_free():
    occupancy = OccupancyMap(PROFILE)
    assert not occupancy.snapshot().free.any()
    occupancy.integrate(blind_scan(Pose(3, -2, 1)))
    grid = occupancy.snapshot()
    assert grid.free[grid.cells((3, -2))]
    assert grid.free.sum() * grid.cell_m**2 == pytest.approx(0.7 * 0.31, abs=0.06)


def test_growing_from_several_threads_loses_nothing_and_keeps_the_border_unknown():
    occupancy = OccupancyMap(PROFILE)
    poses = [Pose(i * math.cos(i), i * math.sin(i)) for i in range(20)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda pose: (occupancy.integrate(blind_scan(pose)), occupancy.snapshot()), poses))
    grid = occupancy.snapshot()
    assert all(grid.free[grid.cells(pose.xy)] for pose in poses)
    assert grid.free[1:-1, 1:-1].sum() == grid.free.sum()


def test_a_jump_in_odometry_is_refused_and_the_map_kept():
    occupancy = OccupancyMap(PROFILE)
    occupancy.integrate(blind_scan(Pose()))
    with pytest.raises(NavmcpError, match="odometry"):
        occupancy.integrate(blind_scan(Pose(5000, 0)))
    assert occupancy.snapshot().free.shape[1] < 40


def test_walls_are_told_from_furniture_whose_shadow_stays_unknown():
    grid = look(room(extras=[block(3, 2, (0.4, 1, 0.7))]), Pose(1, 2), OccupancyMap(PROFILE))
    assert near(grid, grid.blocked & grid.seen_over, (2.8, 2))
    assert not near(grid, grid.wall, (2.8, 2), 0.6)
    assert near(grid, grid.wall, (5, 2), 0.15)
    assert not near(grid, grid.free | grid.blocked, (4, 2), 0.3)
    assert grid.free[grid.cells((1.6, 2))], "rays flew over the floor that is too near to see"


def test_a_drop_is_blocked():
    grid = look(platform(3, 4, extras=[block(5, 2, (4, 4, 0.1), z=-0.4)]), Pose(1, 2), OccupancyMap(PROFILE))
    assert near(grid, grid.blocked, (3.05, 2), 0.15)
    assert not near(grid, grid.free, (3.6, 2), 0.3)


def test_what_has_gone_is_erased():
    occupancy = OccupancyMap(PROFILE)
    grid = look(room(extras=[block(3, 2)]), Pose(1, 2), occupancy, times=5)
    assert near(grid, grid.blocked, (2.75, 2))
    grid = look(room(), Pose(1, 2), occupancy, times=7)
    assert not near(grid, grid.blocked, (2.75, 2), 0.6)


def test_people_leave_no_trail_that_closes_a_corridor():
    lanes = [Person(route=((8.5, y), (0.5, y))) for y in (0.55, 2.05)]
    with Rig(Scene(room(9, 2.6).parts, lanes), Pose(1.5, 1.3)) as rig:
        rig.wait(6)
        assert all(person.pose.x < 2 for person in rig.sim.people)
        grid = rig.map.snapshot()
    x, y = grid.centres(*np.nonzero(grid.blocked)).T
    assert ((np.abs(y) < 1.1) & (x < 5)).sum() < 8 < (np.abs(y) > 1.1).sum()


def test_what_is_put_down_on_open_floor_is_mapped_once_it_has_stayed():
    occupancy, scene = OccupancyMap(PROFILE), room(extras=[block(3, 2)])
    look(room(), Pose(1, 2), occupancy, times=20)
    assert [near(g := look(scene, Pose(1, 2), occupancy, times=4), g.blocked, (2.75, 2)) for _ in "12"] == [False, True]


@pytest.mark.parametrize(
    ("size", "then_from"),
    [((0.2, 0.2, 0.1), Pose(4.3, 2)), ((0.015, 0.015, 0.7), Pose(0.5, 2.1))],
    ids=["low box under the rays", "thin leg between the rays"],
)
def test_what_the_rays_can_miss_is_not_erased(size, then_from):
    scene, occupancy = room(7, 4, extras=[block(5, 2, size)]), OccupancyMap(PROFILE)
    look(scene, Pose(3.5, 2), occupancy, times=2)
    grid = look(scene, then_from, occupancy, times=10)
    assert near(grid, grid.blocked, (5 - size[0] / 2, 2))


def test_floor_seen_under_a_cupboard_neither_is_free_nor_erases_its_front():
    scene, occupancy = room(6, 5, extras=[block(3.5, 3, (1.2, 0.6, 1.8), z=0.15)]), OccupancyMap(PROFILE)
    look(scene, Pose(3.5, 1, math.pi / 2), occupancy, times=2)
    grid = look(scene, Pose(0.8, 3), occupancy, times=10)
    assert all(near(grid, grid.blocked, (x, 2.7)) for x in (3.2, 3.5, 3.8))
    assert not near(grid, grid.free, (3.5, 3), 0.15)


def test_only_what_is_near_in_the_colour_view_and_unhidden_is_examined():
    occupancy = OccupancyMap(PROFILE)
    scene = room(7, 6, extras=[block(3, 3.8)])
    look(scene, Pose(4, 5.5, -math.pi / 2), occupancy)
    look(scene, Pose(1, 3), occupancy)
    occupancy.forget_examined()
    assert not occupancy.snapshot().examined.any()
    occupancy.mark_examined(Pose(1, 3))
    grid = occupancy.snapshot()
    ahead, too_far, aside, hidden = (4.5, 3), (5.2, 3), (3.34, 1.35), (4, 4.25)
    assert all(grid.free[grid.cells(point)] for point in (ahead, too_far, aside, hidden))
    assert [bool(grid.examined[grid.cells(point)]) for point in (ahead, too_far, aside, hidden)] == [1, 0, 0, 0]
