import math
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.sensing import DepthFrame, Intrinsics, View
from navmcp_edge.mapping.floor import levelled
from navmcp_edge.mapping.range_scan import scan_depth
from tests.support.driving import PROFILE
from tests.support.terrain import ramp, terrain_frame

SLOPE = math.tan(math.radians(6))


def level(x, y):
    return 0 * x


def scan_of(terrain, pose=Pose(), **options):  # noqa: B008
    return scan_depth(terrain_frame(terrain, pose, **options), PROFILE)


def hazards(scan, within_m=3.0):
    points = np.concatenate([scan.obstacles[:, :2], scan.drops])
    return points[np.linalg.norm(points - scan.pose.xy, axis=1) < within_m]


@pytest.mark.parametrize("error_deg", [-3, -2, 2, 3])
def test_a_knocked_mount_sees_floor_and_its_slope_is_measured(error_deg):
    scan = scan_of(level, mount_error_deg=error_deg)
    assert len(hazards(scan, 9)) == 0
    assert scan.floor[:, 0].max() > 3.5
    assert math.degrees(math.atan(scan.floor_slope)) == pytest.approx(error_deg, abs=0.3)


@pytest.mark.parametrize("error_deg", [-2, 0, 2])
def test_a_sagging_floor_is_floor(error_deg):
    for x in (0, 0.7, 1.4, 2.1):
        scan = scan_of(lambda x, y: 0.025 * np.cos(2 * x) * np.cos(y), Pose(x), mount_error_deg=error_deg)
        assert len(hazards(scan)) == 0


@pytest.mark.parametrize("rise", [SLOPE, -SLOPE], ids=["up", "down"])
@pytest.mark.parametrize("yaw", [0, 0.8, 1.57, 2.6])
def test_a_ramp_is_floor_from_before_it_on_it_and_beyond_it(rise, yaw):
    for x in np.arange(-2, 3, 0.45):
        scan = scan_of(ramp(0, 2, rise), Pose(x, 0, yaw), mount_error_deg=1)
        assert len(hazards(scan)) == 0, x
        assert len(scan.floor) > 1000


@pytest.mark.parametrize("error_deg", [-3, 0, 3])
@pytest.mark.parametrize("step_m", [-0.17, -0.09, 0.09, 0.17, 0.3])
@pytest.mark.parametrize("edge_m", [1.35, 2.0])
def test_a_step_is_found_at_its_edge_and_nothing_beyond_it_is_floor(step_m, edge_m, error_deg):
    scan = scan_of(lambda x, y: step_m * (x > edge_m), mount_error_deg=error_deg)
    assert (scan.drops if step_m < 0 else scan.obstacles)[:, 0].min() == pytest.approx(edge_m, abs=0.12)
    assert scan.floor[:, 0].max() < edge_m + 0.08


@pytest.mark.parametrize("step_m", [-0.17, -0.1, 0.1, 0.25])
def test_a_bed_or_a_landing_that_fills_the_view_is_not_floor(step_m):
    scan = scan_of(lambda x, y: step_m * (x > 0.6))
    assert len(scan.floor) == 0
    assert scan.floor_slope is None
    assert len(hazards(scan, 1.3)) > 20


@pytest.mark.parametrize("sign", [1, -1], ids=["up", "down"])
def test_stairs_and_a_steep_slope_are_not_floor(sign):
    stairs = scan_of(lambda x, y: sign * 0.17 * np.ceil((x - 1.6) / 0.28).clip(0, 6))
    assert hazards(stairs)[:, 0].min() == pytest.approx(1.6, abs=0.1)
    assert stairs.floor[:, 0].max() < 1.65
    for foot_m in (1.5, 1.6, 1.8, 2.0):
        steep = scan_of(ramp(foot_m, 4, sign * math.tan(math.radians(15))))
        assert foot_m - 0.1 < hazards(steep)[:, 0].min() < foot_m + 0.4


def test_a_low_box_on_a_ramp_is_an_obstacle():
    slope = ramp(0.8, 4, SLOPE)
    scan = scan_of(lambda x, y: slope(x, y) + 0.1 * ((np.abs(x - 2.1) < 0.1) & (np.abs(y) < 0.1)))
    assert np.abs(hazards(scan) - (2.1, 0)).max() < 0.2


def test_a_ramp_beyond_a_sill_is_floor():
    slope = ramp(1.9, 4, SLOPE)
    assert len(hazards(scan_of(lambda x, y: slope(x, y) + 0.035 * (np.abs(x - 1.6) < 0.06)))) == 0


@pytest.mark.parametrize("size", [1, 5], ids=["pixels", "patches"])
def test_reflections_are_no_drops(size):
    frame = terrain_frame(level, Pose())
    rows, columns = frame.range_m.shape
    shiny = np.random.default_rng(0).random((rows // size + 1, columns // size + 1)) < 0.04
    frame.range_m[shiny.repeat(size, 0).repeat(size, 1)[:rows, :columns]] *= 1.3
    assert len(hazards(scan_depth(frame, PROFILE))) == 0


def test_a_trench_is_a_drop_though_floor_is_seen_beyond_it():
    scan = scan_of(lambda x, y: -0.5 * (np.abs(x - 1.6) < 0.15))
    assert scan.drops[:, 0].min() == pytest.approx(1.45, abs=0.06)


def test_levelling_puts_the_floor_at_zero_and_moves_both_cameras_alike():
    frame = terrain_frame(level, Pose(), mount_error_deg=3)
    beside = np.eye(4)
    beside[0, 3] = -0.015
    view = levelled(View(np.zeros((2, 2, 3), np.uint8), frame.intrinsics, frame.to_body @ beside, frame), PROFILE)
    assert np.nanmax(frame.points()[70:, :, 2]) > 0.1
    assert np.nanmax(np.abs(view.depth.points()[70:, :, 2])) < 0.04
    assert view.to_body == pytest.approx(view.depth.to_body @ beside)


@pytest.mark.parametrize("pitch_rad", [0, -0.44, -0.7])
def test_a_frame_without_floor_is_left_as_it_is(pitch_rad):
    lens = Intrinsics.from_fov(PROFILE.camera.depth_size, PROFILE.camera.depth_fov_deg)
    wall = DepthFrame(0, Pose(), np.full((lens.height, lens.width), 0.5), lens, PROFILE.camera_to_body(0, pitch_rad))
    view = View(np.zeros((2, 2, 3), np.uint8), lens, wall.to_body, wall)
    assert levelled(view, PROFILE) is view
    assert len(scan_depth(replace(wall, range_m=wall.range_m * 0), PROFILE).floor) == 0
