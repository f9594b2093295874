"""What is wrong with every frame, with no fault set."""

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose, Twist
from navmcp_edge.core.sensing import Intrinsics
from navmcp_edge.sim.colour_sensor import blurred
from navmcp_edge.sim.stereo import measured, with_flying_pixels
from tests.support.scenes import Rig, block, room

LENS = Intrinsics.from_fov((212, 120), (87, 58))


def correlation(one, other):
    known = (one > 0) & (other > 0)
    return np.corrcoef(one[known], other[known])[0, 1]


def test_depth_noise_is_alike_in_neighbouring_pixels_but_not_far_apart_or_between_frames():
    wall = np.full((120, 212), 3, np.float32)
    frames = np.array([measured(wall, LENS, 0.17, np.random.default_rng(seed)) for seed in range(8)])
    assert correlation(frames[:, 1:], frames[:, :-1]) > 0.75 < correlation(frames[..., 1:], frames[..., :-1])
    assert abs(correlation(frames[..., 30:], frames[..., :-30])) < 0.1 > abs(correlation(frames[1:], frames[:-1]))


def test_pixels_fly_only_just_behind_an_edge_and_a_thin_leg_stays():
    true_m = np.full((120, 212), 3, np.float32)
    true_m[:, 100], true_m[:, 99:101][:5], true_m[:, 150:] = 1, 1, 0
    range_m = with_flying_pixels(true_m, np.random.default_rng(0))[10:]
    flying = range_m != true_m[10:]
    assert set(np.nonzero(flying)[1]) == {99, 101} and flying[:, [99, 101]].mean() == pytest.approx(0.3, abs=0.1)
    assert 1 <= range_m[flying].min() < 1.2 and 2.5 < range_m[flying].max() <= 3


def test_the_camera_has_flying_pixels_round_a_box_and_none_on_the_floor():
    frame = Rig(room(extras=[block(2.5, 2, (0.2, 0.6, 1))]), Pose(1, 2, 0)).camera.depth()
    ahead, left, up = frame.points().reshape(-1, 3).T
    mid_air = (ahead > 1.7) & (ahead < 3.5) & (abs(left) < 1.5) & (up > 0.06) & (up < 2.2)
    assert 10 < mid_air.sum() < 100 and np.nanmin(up) > -0.05


def test_a_frame_shows_the_moment_of_its_stamp_which_is_a_frame_ago():
    rig = Rig(room(), Pose(1, 2, 0), drift=0)
    state, frame = rig.drive(Twist(0, 0, 0.9), 0.7), rig.camera.depth()
    assert (state.t - frame.t, state.pose.yaw - frame.pose.yaw) == pytest.approx((0.07, 0.063))
    _, left, up = frame.points()[30:60, :40].reshape(-1, 3).T
    assert np.median(left[up > 0.2]) == pytest.approx(2, abs=0.02)


def test_colour_has_grain_that_differs_between_frames():
    rig = Rig(room(), Pose(1, 2, 0))
    first, second = (rig.wait(0.2) and rig.camera.view().rgb.astype(float) for _ in range(2))
    assert ((first - second).mean(), (first - second).std()) == pytest.approx((0, 2 * 2**0.5), abs=0.1)


def test_turning_blurs_an_edge_and_standing_does_not():
    def edge_px(rig):
        row = rig.camera.view().rgb[150:200, :, 0].astype(float)
        return ((row > 25) & (row < 0.85 * np.median(row.max(axis=1)) - 15)).sum(axis=1).mean()

    black, white = (0, 0, 0), (1, 1, 1)
    rig = Rig(
        room(8, 12, extras=[block(3, 3.2, (0.01, 6, 2), black), block(3, 9, (0.01, 5.6, 2), white)]), Pose(1, 6, 0)
    )
    sharp = edge_px(rig)
    rig.drive(Twist(0, 0, 0.9), 0.5)
    assert sharp < 1.5 < 4 < edge_px(rig) < 9


def test_blur_spreads_a_point_along_the_motion_and_keeps_its_light():
    dot = np.zeros((21, 21, 3), np.uint8)
    dot[10, 10] = 250
    streak = blurred(dot, np.array([6.0, -6.0]))[..., 0]
    assert streak.sum() == pytest.approx(250, abs=4) and streak[7, 13] and streak[13, 7] and not streak[7, 7]
