"""Shrinking depth, placing frames, and measuring the mount."""

import math
from dataclasses import astuple, replace
from functools import partial

import cv2
import numpy as np
import pytest

from navmcp_edge.core.geometry import STILL, Pose, Twist
from navmcp_edge.core.profile import CameraProfile, RobotProfile
from navmcp_edge.core.sensing import DepthFrame, Intrinsics, RobotState
from navmcp_edge.mapping.range_scan import scan_depth
from navmcp_edge.robot import measure_mount
from navmcp_edge.robot.camera import Calibration, Exposure, PosedCamera
from navmcp_edge.robot.odometry import Odometry
from navmcp_edge.robot.reports import Motion
from navmcp_edge.robot.shrinking import shrink_depth
from navmcp_edge.sim.render import Renderer
from navmcp_edge.sim.robot import Simulation
from navmcp_edge.sim.stereo import measured
from tests.support.scenes import block, room

PROFILE = RobotProfile()
FULL = Intrinsics.from_fov((848, 480), (87, 58))


def seen(scene, start, **camera):
    simulation = Simulation(scene, RobotProfile(camera=CameraProfile(**camera)), start, lambda: 0.0)
    frame = simulation.robot.camera.depth()
    simulation.close()
    return replace(frame, to_body=PROFILE.camera_to_body())  # The settings must not give the answer away.


def test_shrinking_keeps_a_thin_near_thing_but_not_a_speck_or_a_hole():
    steps = np.full((480, 848), 3000, np.uint16)
    steps[:, 401] = 800
    steps[41, 41] = 300
    steps[80:84, 80:82] = 0
    steps[120:124, 120:124] = 0
    steps[160:164, 160:164] = 65535
    range_m, _ = shrink_depth(steps, 0.001, FULL, 212)
    expected = np.full((120, 212), 3.0)
    expected[:, 100], expected[30, 30], expected[40, 40] = 0.8, 0, 0
    assert np.allclose(range_m, expected)


@pytest.mark.parametrize("width", [212, 160, 848])
def test_noisy_full_depth_shrinks_to_a_flat_floor_with_a_thin_leg_on_it(width):
    renderer = Renderer(room(6, 4, extras=[block(2.5, 2.2, (0.01, 0.01, 0.4))]))
    true_m = renderer.depth(Pose(0.6, 2, 0).matrix() @ PROFILE.camera_to_body(), FULL)
    renderer.close()
    steps = np.rint(measured(true_m, FULL, 0.17, np.random.default_rng(0)) * 1000).astype(np.uint16)
    frame = DepthFrame(0, Pose(0.6, 2, 0), *shrink_depth(steps, 0.001, FULL, width), PROFILE.camera_to_body())
    scan = scan_depth(frame, PROFILE)
    x, y = scan.obstacles[:, :2].T
    in_the_open = scan.obstacles[(x < 5) & (abs(y - 2) < 1.5), :2]
    assert len(in_the_open) and np.allclose(in_the_open, (2.5, 2.2), atol=0.06) and not len(scan.drops)
    assert astuple(measure_mount(frame)) == pytest.approx((0.42, 0, 0), abs=0.2)
    assert measure_mount(frame).height_m == pytest.approx(0.42, abs=0.004)


def test_a_frame_is_placed_at_its_exposure_between_two_reports_and_given_once():
    lens, odometry, now = Intrinsics.from_fov((8, 8), (60, 60)), Odometry(3), 10.12
    exposure = Exposure(
        10.08, np.full((8, 8), 900, np.uint16), np.zeros((8, 8, 3), np.uint8), Calibration(lens, lens, np.eye(4), 1e-3)
    )
    camera = PosedCamera(lambda: [exposure], odometry.at, PROFILE, lambda: now)
    odometry.add(10.0, Motion(0, Pose(1, 0, math.pi - 0.01), STILL, 0.0, 0.1, "ready", 0))
    assert camera.depth() is None
    odometry.add(10.04, Motion(0.04, Pose(0.96, 0, -math.pi + 0.07), STILL, 0.04, 0.02, "ready", 0))
    frame = camera.depth()
    assert (frame.t, *astuple(frame.pose)) == pytest.approx((10.01, 0.99, 0, -math.pi + 0.01))
    assert np.allclose(frame.to_body, PROFILE.camera_to_body(0.01, 0.08))
    assert camera.view().t == pytest.approx(10.01)
    assert camera.depth() is None and camera.view() is None
    now = 11
    assert PosedCamera(lambda: [exposure], odometry.at, PROFILE, lambda: now).depth() is None


@pytest.mark.parametrize(("smear_px", "turn_radps", "given"), [(1, 0.9, True), (24, 0.9, False), (24, 0.0, True)])
def test_a_picture_smeared_by_a_turn_is_passed_over_and_each_is_dated_by_its_own_age(smear_px, turn_radps, given):
    tiles = np.random.default_rng(0).integers(256, size=(18, 32, 3), dtype=np.uint8)
    rgb, lens = cv2.blur(tiles.repeat(20, 0).repeat(20, 1), (smear_px, 1)), Intrinsics.from_fov((640, 360), (69, 42))
    exposure = Exposure(10.0, np.ones((360, 640), np.uint16), rgb, Calibration(lens, lens, np.eye(4), 1e-3), 0.12)
    state_at = partial(RobotState, pose=Pose(), velocity=Twist(wz=turn_radps), epoch="")
    camera = PosedCamera(lambda: [exposure], state_at, PROFILE, lambda: 10.0)
    assert (camera.view() is not None) == given
    assert camera.depth().t == pytest.approx(9.88)


@pytest.mark.parametrize(("height_m", "tilt_deg"), [(0.42, 0), (0.35, 15), (0.55, 35), (0.4, -8)])
def test_the_mount_is_measured_past_furniture(height_m, tilt_deg):
    scene = room(extras=[block(2.6, 2.7, (1.2, 0.9, 0.2)), block(2.2, 1.2, (0.4, 0.4, 0.8))])
    mount = measure_mount(seen(scene, Pose(0.6, 2, 0.1), height_m=height_m, tilt_down_deg=tilt_deg))
    assert mount.height_m == pytest.approx(height_m, abs=0.01)
    assert (mount.tilt_down_deg, mount.roll_deg) == pytest.approx((tilt_deg, 0), abs=0.4)


def test_a_rolled_camera_is_measured_with_the_bodys_sign():
    renderer, lens = Renderer(room()), Intrinsics.from_fov((212, 120), (87, 58))
    range_m = renderer.depth(Pose(0.6, 2, 0).matrix() @ PROFILE.camera_to_body(math.radians(6)), lens)
    renderer.close()
    assert measure_mount(DepthFrame(0, Pose(), range_m, lens, np.eye(4))).roll_deg == pytest.approx(6, abs=0.2)


@pytest.mark.parametrize("start", [Pose(4.1, 2, 0), Pose(4.2, 3.2, 0.8)])
def test_no_mount_is_made_up_from_walls_or_from_nothing(start):
    frame = seen(room(), start)
    assert measure_mount(frame) is None
    assert measure_mount(replace(frame, range_m=0 * frame.range_m)) is None
