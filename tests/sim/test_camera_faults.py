import math
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.assembly.simulators import open_simulator
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.settings import Settings
from navmcp_edge.sim.stereo import CameraFaults
from tests.support.scenes import Rig, block, room


def frames(count, **faults):
    rig = Rig(room(), Pose(2, 2, 0), faults=CameraFaults(**faults))
    return [rig.wait(0.1) and rig.camera.depth() for _ in range(count)]


def test_a_camera_that_looks_lower_than_its_setting_makes_the_floor_seem_to_rise():
    points = np.concatenate([each.points()[85:, 90:120].reshape(-1, 3) for each in frames(5, mount_error_deg=2)])
    ahead, _, up = points[np.isfinite(points[:, 0])].T
    assert math.degrees(math.atan(np.polyfit(ahead, up, 1)[0])) == pytest.approx(2, abs=0.3)


def test_specks_are_three_pixels_square_and_in_mid_air_in_their_share_of_frames():
    sizes = []
    for frame in frames(100, depth_specks=0.3):
        points = frame.points()
        rows, columns = np.nonzero((frame.range_m < 1.05) & (points[..., 2] > 0.03))
        if len(rows):
            assert np.ptp(rows) <= 2 and np.ptp(columns) <= 2 and frame.range_m[rows, columns].min() > 0.39
            sizes.append(len(rows))
    assert 18 <= len(sizes) <= 42 and np.median(sizes) == 9


def test_reflections_put_their_share_of_the_floor_too_far_and_leave_the_walls():
    [shiny], [matt] = frames(1, floor_reflections=0.04), frames(1)
    ratio = np.where(shiny.range_m * matt.range_m > 0, shiny.range_m / np.maximum(matt.range_m, 0.1), 1)
    too_far = ratio[90:][ratio[90:] > 1.15]
    assert (len(too_far) / ratio[90:].size, np.median(too_far)) == pytest.approx((0.04, 1.3), abs=0.012)
    assert ratio[:75].max() < 1.15


def test_a_black_mat_gives_no_depth_but_shows_in_colour_and_hides_nothing_before_it():
    mat = replace(block(2.6, 2, (0.8, 1, 0.005), (0.02, 0.02, 0.02)), gives_depth=False)
    view = Rig(room(extras=[mat, block(2.1, 2.2, (0.05, 0.05, 1))]), Pose(1, 2, 0)).camera.view()
    ahead, left, _ = view.depth.points().reshape(-1, 3).T
    assert not np.any((abs(ahead - 1.6) < 0.35) & (left > -0.45) & (left < 0))
    assert np.sum((abs(ahead - 1.1) < 0.05) & (abs(left - 0.2) < 0.04)) > 500 and view.rgb[330, 340].max() < 30


def test_the_settings_reach_the_camera_and_habitat_refuses_them():
    def middle_m(settings):
        with open_simulator(settings, lambda: 0.0) as sim:
            return np.median(sim.robot.camera.depth().range_m[58:62])

    knocked = Settings().changed(sim={"mount_error_deg": 30})
    assert middle_m(knocked) == pytest.approx(0.84, abs=0.03) != middle_m(Settings())
    with pytest.raises(BadInput, match=r"sim\.mount_error_deg needs the built-in simulator"):
        middle_m(knocked.changed(sim={"scene": "/scene.glb"}, habitat={"socket": "/absent"}))
