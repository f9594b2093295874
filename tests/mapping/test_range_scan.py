from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose
from navmcp_edge.mapping.range_scan import scan_depth
from navmcp_edge.sim.scene import box
from tests.support.driving import PROFILE, depth_frame
from tests.support.scenes import GREY, block, platform, room, slotted

START = Pose(1, 2, 0)
"""The odometry frame begins here, so what is at x = 3 in the scene is 2 m ahead."""


def scan_of(scene):
    return scan_depth(depth_frame(scene, START), PROFILE)


def ahead(points, half_width_m=0.15):
    return points[np.abs(points[:, 1]) < half_width_m]


def test_floor_begins_at_the_blind_distance_and_ends_before_the_wall():
    scan = scan_of(room(4))
    assert scan.floor[:, 0].min() == pytest.approx(1.1, abs=0.03)
    assert 2.5 < ahead(scan.floor)[:, 0].max() < 3.0
    assert len(scan.drops) == 0
    assert scan.origin == pytest.approx([0.34, 0, 0.42], abs=0.01)


def test_a_far_wall_is_placed_within_a_cell_despite_noise():
    scan = scan_of(room(5))
    assert np.abs(ahead(scan.obstacles, 1)[:, 0] - 4).mean() < 0.025
    assert ahead(scan.sight, 1)[:, 0] == pytest.approx(4, abs=0.15)
    assert scan.sight[0, 1] > 0 > scan.sight[-1, 1]


@pytest.mark.parametrize("size", [(0.02, 0.02, 0.7), (0.2, 0.2, 0.1)], ids=["thin leg", "10 cm box"])
def test_small_things_are_obstacles_and_end_the_sight(size):
    scan = scan_of(room(6, extras=[block(3 + size[0] / 2, 2, size)]))
    assert ahead(scan.obstacles)[:, 0].min() == pytest.approx(2, abs=0.04)
    assert ahead(scan.sight)[:, 0].min() == pytest.approx(2, abs=0.04)


def test_a_rug_is_floor_and_a_table_top_is_overhead():
    scan = scan_of(room(5, extras=[block(3, 2, (1, 1, 0.02)), block(3, 2, (1, 1, 0.05), z=0.7)]))
    assert ahead(scan.obstacles)[:, 0].min() > 3.8
    assert (np.abs(ahead(scan.floor)[:, 0] - 2) < 0.2).any()
    assert ahead(scan.overhead)[:, 0].min() == pytest.approx(1.5, abs=0.05)


def test_a_step_down_is_a_drop_from_its_edge():
    scan = scan_of(platform(3, extras=[box((3, 0, -0.3), (9, 4, -0.17), GREY)]))
    assert ahead(scan.drops)[:, 0].min() == pytest.approx(2, abs=0.1)
    assert ahead(scan.floor)[:, 0].max() < 2.05


def test_a_near_slot_with_no_depth_is_a_hole_but_a_crack_or_a_far_slot_is_not():
    def holes_x(x, slot_m):
        return ahead(scan_of(slotted(START.x + x, slot_m)).holes)[:, 0]

    assert len(found := holes_x(1.3, 0.2)) and 1.3 < found.min() <= found.max() < 1.5
    assert len(holes_x(1.3, 0.05)) == len(holes_x(2.2, 0.2)) == 0


def test_a_well_that_goes_on_beneath_a_wall_is_no_reflection():
    tread, wall = box((2.5, 0, -0.3), (9, 4, -0.17), GREY), box((2.85, 0, 0), (2.95, 4, 2.5), GREY)
    scan = scan_of(platform(2.5, extras=[tread, wall]))
    assert ahead(scan.drops)[:, 0].min() == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize("pitch_rad", [-0.017, 0.017])
def test_a_degree_of_pitch_error_invents_nothing(pitch_rad):
    frame = depth_frame(platform(12, 12), Pose(1, 6, 0))
    scan = scan_depth(replace(frame, to_body=PROFILE.camera_to_body(0, pitch_rad)), PROFILE)
    assert len(scan.obstacles) == len(scan.drops) == 0
    assert scan.floor[:, 0].max() > 2.5


def test_a_lone_wrong_pixel_is_not_an_obstacle():
    frame = depth_frame(room(5), START)
    frame.range_m[65, 106] = 1.0
    assert ahead(scan_depth(frame, PROFILE).obstacles)[:, 0].min() > 3.8


@pytest.mark.parametrize(("row", "range_m"), [(62, 0.4), (80, 1.0), (100, 0.85), (20, 0.6)])
def test_a_speck_is_set_apart(row, range_m):
    frame = depth_frame(room(5), START)
    frame.range_m[row : row + 3, 105:108] = range_m
    scan = scan_depth(frame, PROFILE)
    assert ahead(np.concatenate([scan.obstacles, scan.overhead]))[:, 0].min() > 3.5
    assert ahead(scan.sight)[:, 0].min() > 3.5
    assert len(scan.specks) == (9 if row > 60 else 0)


def test_a_slanting_leg_one_pixel_wide_is_no_speck():
    frame = depth_frame(room(5), START)
    for row in range(60, 90):
        frame.range_m[row, 76 + row // 2] = 1.0
    assert (scan_depth(frame, PROFILE).obstacles[:, 0] < 1.4).sum() >= 14


def test_flying_pixels_leave_nothing_behind_an_edge():
    frame = depth_frame(room(5, extras=[block(2.5, 2.25, (0.1, 0.5, 1))]), START)
    edge = 90 + int((np.median(frame.range_m[40:75, 90:], axis=0) > 2).argmax())
    frame.range_m[40:75, edge] = 2.0
    obstacles = ahead(scan_depth(frame, PROFILE).obstacles)
    assert not ((obstacles[:, 0] > 1.7) & (obstacles[:, 0] < 3.7)).any()


@pytest.mark.parametrize("nothing", [0.0, -1.0, np.nan, np.inf])
def test_missing_depth_shows_nothing_at_all(nothing):
    frame = depth_frame(room(), START)
    scan = scan_depth(replace(frame, range_m=np.full_like(frame.range_m, nothing)), PROFILE)
    assert [len(points) for points in (scan.floor, scan.obstacles, scan.overhead, scan.drops, scan.sight)] == [0] * 5
