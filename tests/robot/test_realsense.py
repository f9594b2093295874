"""The real pyrealsense2 pipeline, playing a recording made here. Only the choice of device is replaced."""

import re
import sys
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from navmcp_edge.assembly.robots import probe_camera
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import STILL, Pose
from navmcp_edge.core.sensing import Intrinsics, RobotState
from navmcp_edge.core.settings import Settings
from navmcp_edge.robot import realsense
from navmcp_edge.robot.camera import PosedCamera
from navmcp_edge.robot.realsense import NO_FRAMES, NOT_FOUND, RealSense
from tests.support.hardware import eventually

rs = pytest.importorskip("pyrealsense2")

SETTINGS = Settings()
DEPTH, COLOUR = Intrinsics(848, 480, 430, 431, 420.5, 236), Intrinsics(1920, 1080, 1380, 1382, 950, 547)
STEP_M = 0.00025
FRAMES = 12
TWIST_RAD = 0.02
ROTATION = np.array([[np.cos(TWIST_RAD), -np.sin(TWIST_RAD), 0], [np.sin(TWIST_RAD), np.cos(TWIST_RAD), 0], [0, 0, 1]])
"""From the colour camera's frame to the depth camera's."""
SHIFT_M = [-0.021, 0.001, 0.002]


def add_stream(device, uid, kind, pixel_format, bytes_per_pixel, lens):
    sensor, stream, own = device.add_sensor(str(kind)), rs.video_stream(), rs.intrinsics()
    own.width, own.height, own.fx, own.fy = lens.width, lens.height, lens.fx, lens.fy
    own.ppx, own.ppy, own.model = lens.cx, lens.cy, rs.distortion.brown_conrady
    stream.type, stream.uid, stream.index, stream.fps, stream.intrinsics = kind, uid, 0, 15, own
    stream.width, stream.height, stream.fmt, stream.bpp = lens.width, lens.height, pixel_format, bytes_per_pixel
    return sensor, sensor.add_video_stream(stream)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A wall at 3 m, with a red box at 1 m and a hole."""
    steps = np.full((480, 848), 3 / STEP_M, np.uint16)
    steps[200:280, 400:480], steps[:80, :80] = 1 / STEP_M, 0
    rgb = np.zeros((1080, 1920, 3), np.uint8)
    rgb[420:690, 900:1200, 0] = 255
    modern = tuple(map(int, getattr(rs, "__version__", "0.0").split(".")[:2])) >= (2, 58)
    path = tmp_path_factory.mktemp("camera") / ("room.db3" if modern else "room.bag")

    device = rs.software_device()
    depth_sensor, depth = add_stream(device, 0, rs.stream.depth, rs.format.z16, 2, DEPTH)
    colour_sensor, colour = add_stream(device, 1, rs.stream.color, rs.format.rgb8, 3, COLOUR)
    depth_sensor.add_read_only_option(rs.option.depth_units, STEP_M)
    extrinsics = rs.extrinsics()
    extrinsics.rotation, extrinsics.translation = ROTATION.flatten("F").tolist(), SHIFT_M
    colour.register_extrinsics_to(depth, extrinsics)
    device.create_matcher(rs.matchers.default)
    recorder = rs.recorder(str(path), device)
    streams = (depth_sensor, depth, steps), (colour_sensor, colour, rgb)
    for sensor, stream, _ in streams:
        sensor.open(stream)
        sensor.start(lambda _: None)
    for number in range(1, FRAMES + 1):
        for sensor, stream, pixels in streams:
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride = pixels, pixels.strides[1], pixels.strides[0]
            frame.timestamp, frame.domain = number * 1000 / 15, rs.timestamp_domain.hardware_clock
            frame.frame_number, frame.profile, frame.depth_units = number, stream.as_video_stream_profile(), STEP_M
            sensor.on_video_frame(frame)
        time.sleep(1 / 15)
    for sensor, _, _ in streams:
        sensor.stop()
        sensor.close()
    del recorder
    yield path
    path.unlink()


@pytest.fixture
def port(recording, monkeypatch):
    """Unless it repeats, the recording runs out, which looks just like a pulled cable."""
    port = SimpleNamespace(plugged=True, repeats=True, looks=0)

    def choose(_, context, config):
        port.looks += 1
        if not port.plugged:
            raise NavmcpError(NOT_FOUND)
        config.enable_device_from_file(str(recording), port.repeats)

    monkeypatch.setattr(RealSense, "_choose_device", choose)
    monkeypatch.setattr(realsense, "RETRY_S", 0.05)
    return port


def streaming(at_rest=lambda: True, size=(1920, 1080)):
    return closing(RealSense(SETTINGS.hardware.realsense, size, time.monotonic, at_rest))


def posed(source):
    def state_at(t):
        return RobotState(t, Pose(1, 2, 0.5), STILL, "test", 0.05, -0.1)

    return PosedCamera(source.exposures, state_at, SETTINGS.robot, time.monotonic)


def test_frames_carry_the_devices_own_calibration(port):
    began = time.monotonic()
    with streaming() as source:
        camera = posed(source)
        frame, view = eventually(camera.depth), eventually(camera.view)
        still = eventually(lambda: camera.view(still=True))
    assert began < frame.t <= view.t < still.t < time.monotonic()
    assert frame.intrinsics == Intrinsics(212, 120, 107.5, 107.75, 104.75, 58.625)
    assert frame.range_m[[60, 100, 5], [110, 20, 5]] == pytest.approx([1, 3, 0], abs=1e-4)
    assert frame.pose == Pose(1, 2, 0.5) and np.allclose(frame.to_body, SETTINGS.robot.camera_to_body(0.05, -0.1))
    colour_to_depth = np.linalg.inv(frame.to_body) @ view.to_body
    assert np.allclose(colour_to_depth[:3], np.column_stack([ROTATION, SHIFT_M]), atol=1e-5)
    assert (still.rgb.shape, still.intrinsics, view.rgb.shape) == ((1080, 1920, 3), COLOUR, (360, 640, 3))

    def ray_to_red(picture):
        (rows, columns), lens = np.nonzero(picture.rgb[..., 0] > 127), picture.intrinsics
        return (columns.mean() - lens.cx) / lens.fx, (rows.mean() - lens.cy) / lens.fy

    assert ray_to_red(view) == pytest.approx(ray_to_red(still), abs=1e-6)


def test_an_unplugged_camera_gives_nothing_and_is_started_again_only_at_rest(port, monkeypatch):
    monkeypatch.setattr(realsense, "SILENT_S", 1.0)
    port.repeats, resting = False, True
    with streaming(lambda: resting) as source:
        camera = posed(source)
        eventually(camera.depth)
        port.plugged = False
        eventually(lambda: source.trouble() == NOT_FOUND)
        assert camera.depth() is None and camera.view() is None

        resting = False
        time.sleep(0.3)
        port.plugged, port.repeats, looks = True, True, port.looks
        time.sleep(0.3)
        assert port.looks == looks and camera.depth() is None
        resting = True
        assert eventually(camera.depth).range_m[60, 110] == pytest.approx(1)


def test_a_size_that_the_camera_lacks_is_explained(port):
    with streaming(size=(1280, 800)) as source:
        eventually(lambda: source.trouble() != NO_FRAMES)
        assert "colour at 1280 x 800" in source.trouble() and "USB 3" in source.trouble()


def test_a_driver_that_hangs_does_not_hold_up_closing(port, monkeypatch):
    hanging, released = threading.Event(), threading.Event()
    monkeypatch.setattr(RealSense, "_stream", lambda *_: (hanging.set(), released.wait(60)))
    monkeypatch.setattr(realsense, "CLOSE_S", 0.1)
    with streaming() as source:
        eventually(hanging.is_set)
    assert source._thread.is_alive() and source._thread.daemon
    released.set()
    source._thread.join()


def test_a_camera_that_starts_and_sends_nothing_is_reset_though_not_at_every_try(port, monkeypatch):
    resets = []
    monkeypatch.setattr(realsense, "SILENT_S", 0.1)
    monkeypatch.setattr(realsense, "RESET_S", 600)
    monkeypatch.setattr(rs.device, "hardware_reset", lambda device: resets.append(device))
    monkeypatch.setattr(rs.pipeline, "poll_for_frames", lambda _: None)
    with streaming() as source:
        eventually(lambda: port.looks > 2)
        assert (len(resets), source.trouble()) == (1, NO_FRAMES)


def test_a_frames_age_comes_from_the_devices_stamps_unless_they_are_absurd(port, monkeypatch):
    def frame(sent_ago_s, domain=rs.timestamp_domain.global_time):
        stamps = {rs.frame_metadata_value.frame_timestamp: 50_000, rs.frame_metadata_value.sensor_timestamp: 30_000}
        return SimpleNamespace(
            get_frame_timestamp_domain=lambda: domain,
            get_timestamp=lambda: (1000 - sent_ago_s) * 1e3,
            supports_frame_metadata=stamps.__contains__,
            get_frame_metadata=stamps.get,
        )

    with streaming() as source:
        monkeypatch.setattr(realsense, "time", SimpleNamespace(time=lambda: 1000))
        assert source._age_s(frame(0.04)) == pytest.approx(0.06)
        assert source._age_s(frame(1e9)) is source._age_s(frame(0.04, rs.timestamp_domain.system_time)) is None


def test_the_frame_rate_is_held_on_the_sensor_that_could_lower_it(port):
    device = rs.software_device()
    colour, limits = device.add_sensor("colour"), rs.option_range()
    device.add_sensor("depth")
    limits.min, limits.max, limits.step, limits.default = 0, 1, 1, 1
    colour.add_option(rs.option.auto_exposure_priority, limits, True)
    with streaming() as source:
        source._hold_frame_rate(device)
    assert colour.get_option(rs.option.auto_exposure_priority) == 0


def test_the_probe_gives_a_level_frame(port):
    assert np.allclose(probe_camera(SETTINGS).to_body, SETTINGS.robot.camera_to_body())


@pytest.mark.parametrize(
    ("serials", "message"), [([], r"No RealSense.*RSUSB"), (["11", "22"], r"realsense\.serial.*11, 22")]
)
def test_no_pipeline_is_made_without_exactly_one_camera(monkeypatch, serials, message):
    devices = [SimpleNamespace(get_info=lambda _, serial=serial: serial) for serial in serials]
    monkeypatch.setattr(rs, "context", lambda: SimpleNamespace(query_devices=lambda: devices))
    monkeypatch.delattr(rs, "pipeline")
    with streaming() as source:
        eventually(lambda: source.trouble() != NO_FRAMES)
        assert re.search(message, source.trouble())


def test_a_missing_library_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    with pytest.raises(NavmcpError, match="pip install pyrealsense2"):
        probe_camera(SETTINGS)
