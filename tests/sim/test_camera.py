import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Pose, Twist
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import Intrinsics
from navmcp_edge.sim import opengl, render
from navmcp_edge.sim.chunks import Chunks
from navmcp_edge.sim.furniture.shapes import panel, placed
from navmcp_edge.sim.homes import builtin_home
from navmcp_edge.sim.scene import Scene
from navmcp_edge.sim.stereo import MAX_RANGE_M, measured
from tests.support.scenes import BLUE, RED, Rig, block, platform, room

DEPTH_LENS = Intrinsics.from_fov((212, 120), (87, 58))
LEVEL = RobotProfile().camera_to_body()


def photograph(parts):
    """From the origin, along +x."""
    renderer = render.Renderer(Scene(parts))
    rgb = renderer.colour(LEVEL, Intrinsics.from_fov((64, 36), (69, 42)))
    renderer.close()
    return rgb


def test_depth_points_lie_on_the_boxes_that_made_them(monkeypatch):
    monkeypatch.setattr("navmcp_edge.sim.stereo.FLYING", 0)  # Those lie on nothing, and have a test of their own.
    rig = Rig(room(8, 8, extras=[block(3.1, 4.5, (0.2, 0.6, 0.5), z=0.3)]), Pose(1, 4, 0))
    points = np.concatenate([rig.wait(0.1) and rig.camera.depth().points().reshape(-1, 3) for _ in range(10)])
    face = points[(np.abs(points[:, 0] - 2) < 0.08) & (points[:, 2] > 0.1)]
    assert np.median(face[:, 0]) == pytest.approx(2, abs=0.003)
    assert face[:, 1:].min(axis=0) == pytest.approx((0.2, 0.3), abs=0.025)
    assert face[:, 1:].max(axis=0) == pytest.approx((0.8, 0.8), abs=0.025)
    assert np.nanmin(points[:, 0]) == pytest.approx(1.1, abs=0.03)  # Where the floor is first seen.


def test_the_reported_rocking_keeps_the_floor_level_while_walking():
    rig = Rig(platform(20, 20), Pose(2, 10, 0))
    rig.drive(Twist(0.5), 1)
    corrected, uncorrected = [], []
    for _ in range(10):
        rig.drive(Twist(0.5), 0.05)
        frame = rig.camera.depth()
        corrected.append(np.nanmax(np.abs(frame.points()[90:, :, 2])))
        uncorrected.append(np.nanmax(np.abs(replace(frame, to_body=LEVEL).points()[90:, :, 2])))
    assert max(corrected) < 0.035 < 0.05 < max(uncorrected)


@pytest.mark.parametrize(("still", "shape"), [(False, (360, 640, 3)), (True, (1080, 1920, 3))])
def test_colour_has_its_own_lens_and_place(still, shape):
    view = Rig(room(extras=[block(2.001, 2.2, (0.002, 0.2, 0.2), RED, z=0.4)]), Pose(1, 2, 0)).camera.view(still=still)
    assert view.rgb.shape == shape
    assert view.to_body[:3, 3] - view.depth.to_body[:3, 3] == pytest.approx((0, 0.015, 0), abs=1e-4)
    rows, columns = np.nonzero((view.rgb[..., 0] > 120) & (view.rgb[..., 1] < 60))
    lens = view.intrinsics
    assert lens.horizontal_fov_rad == pytest.approx(np.radians(69))
    for pick, corner in ((np.min, (1, 0.3, 0.6)), (np.max, (1, 0.1, 0.4))):
        ray = ((pick(columns) - lens.cx) / lens.fx * 0.66, (pick(rows) - lens.cy) / lens.fy * 0.66, 0.66, 1)
        assert (view.to_body @ ray)[:3] == pytest.approx(corner, abs=0.006)


def sensed(range_m, seed=0):
    return measured(np.full((120, 212), range_m, np.float32), DEPTH_LENS, 0.17, np.random.default_rng(seed))


def test_depth_noise_grows_with_the_square_of_range():
    near, far = (frame[frame > 0].std() for frame in (sensed(1), sensed(4)))
    assert (near, far) == pytest.approx((0.0036, 0.057), rel=0.05)


@pytest.mark.parametrize("range_m", [0.16, 11.5, 60])
def test_depth_is_unknown_outside_the_cameras_range(range_m):
    assert np.mean(sensed(range_m) > 0) < 0.002


def test_depth_has_a_blind_left_band_that_widens_close_up_and_patches_that_move():
    assert [int(sensed(range_m).any(axis=0).argmax()) for range_m in (0.3, 2)] == [19, 3]
    missing = np.array([sensed(2, seed)[:, 3:] == 0 for seed in range(20)])
    assert 0.005 < missing.mean() < 0.04
    assert not missing.all(axis=0).any()


def test_a_seed_repeats_its_frames_exactly():
    rigs = [Rig(room(), Pose(1, 2, 0.3), seed=seed) for seed in (1, 1, 2)]
    rigs[0].camera.depth()
    for rig in rigs:
        rig.drive(Twist(0.4, 0, 0.2), 1)
    first, again, other = (rig.camera.view() for rig in rigs)
    assert np.array_equal(first.rgb, again.rgb)
    assert np.array_equal(first.depth.range_m, again.depth.range_m)
    assert not np.array_equal(first.depth.range_m, other.depth.range_m)


def test_a_triangle_looks_the_same_from_behind_and_keeps_its_hue():
    wall = block(3, 0, (0.1, 9, 9), BLUE, z=-4)
    front, back = (photograph([part])[18, 32] for part in (wall, replace(wall, faces=wall.faces[:, ::-1])))
    assert front == pytest.approx(back, abs=1)
    assert front == pytest.approx(np.array(BLUE) * 255 * 0.85, rel=0.15)


def test_a_screen_shows_its_picture_the_right_way_round_and_at_full_brightness():
    quarters = np.array([[(250, 0, 0), (0, 250, 0)], [(0, 0, 250), (250, 250, 0)]], np.uint8)
    screen = panel((-1, 1), 0, (-0.08, 0.92), quarters.repeat(16, 0).repeat(16, 1), glows=True)
    rgb = photograph(placed([screen], Pose(2, 0, np.pi / 2)))
    assert rgb[11::14, 18::28] == pytest.approx(quarters, abs=3)


def test_leaving_out_hidden_meshes_changes_no_pixel(monkeypatch):
    home = builtin_home()
    renderer = render.Renderer(home.scene)
    poses = [Pose(*room.centre, yaw).matrix() @ LEVEL for room in home.plan.rooms for yaw in (0.1, 1.7, 3.3, 4.9)]

    def pictures():
        depths = [np.minimum(renderer.depth(pose, DEPTH_LENS), MAX_RANGE_M) for pose in poses]
        return np.array(depths), np.array([renderer.colour(pose, DEPTH_LENS) for pose in poses])

    culled = pictures()
    monkeypatch.setattr(Chunks, "waves", lambda self, *_: [np.arange(len(self.sizes))])
    for quick, whole in zip(culled, pictures(), strict=True):
        assert np.array_equal(quick, whole)


def test_one_thread_can_draw_and_another_close_without_harm_to_other_simulations():
    closing, staying = Rig(room(), Pose(1, 2, 0)), Rig(room(), Pose(3, 2, 0))
    with ThreadPoolExecutor(1) as camera_thread:
        assert camera_thread.submit(closing.camera.view).result() is not None
        before = camera_thread.submit(staying.camera.view).result()
        closing.sim.close()
        closing.sim.close()
        assert camera_thread.submit(closing.camera.depth).result() is None
        assert np.array_equal(camera_thread.submit(staying.camera.view).result().rgb, before.rgb)
    assert closing.sim.collisions == 0


def test_the_check_passes_and_a_simulation_left_open_exits_in_silence():
    program = """
import runpy, threading
runpy.run_module("navmcp_edge.sim.render", run_name="__main__")
from navmcp_edge.core.geometry import Pose
from tests.support.scenes import Rig, room
rig = Rig(room(), Pose(1, 2, 0))
threading.Thread(target=rig.camera.view).start()
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, cwd=Path(__file__).parents[2])
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"", b"")


def test_without_opengl_the_error_names_the_package(monkeypatch):
    monkeypatch.setattr(opengl, "LIBRARY", "libAbsent.so")
    with pytest.raises(NavmcpError, match=r"apt-get install libosmesa6$"):
        render.check_rendering()


def test_freeing_one_context_in_the_middle_of_anothers_frame_does_not_spoil_it(monkeypatch):
    abandoned = render.Renderer(room())
    abandoned.depth(LEVEL, DEPTH_LENS)
    waves = Chunks.waves
    monkeypatch.setattr(Chunks, "waves", lambda *args: abandoned.close() or waves(*args))
    assert photograph([block(3, 0, (0.1, 9, 9), RED, z=-4)])[18, 32, 0] > 150


def test_a_scene_may_have_over_a_thousand_textures():
    tiles = [panel((-9, 9), -index / 1000, (-9, 9), np.full((2, 2, 3), (0, 0, 200), np.uint8)) for index in range(1100)]
    red, _, blue = photograph(placed(tiles[::-1], Pose(2, 0, np.pi / 2)))[18, 32]
    assert red == 0
    assert 150 < blue <= 200


def test_mid_grey_stays_grey():
    assert photograph([block(3, 0, (0.1, 9, 9), (0.5, 0.5, 0.5), z=-4)])[18, 32] == pytest.approx([115] * 3, abs=13)
