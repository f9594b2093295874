"""Keeps a RealSense streaming, through being unplugged and plugged in again. Nothing else imports pyrealsense2."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.sensing import Intrinsics
from navmcp_edge.core.settings.hardware import RealSenseSettings
from navmcp_edge.robot.camera import RECENT_S, Calibration, Exposure

log = logging.getLogger(__name__)

POLL_S = 0.005
"""The library's waiting calls can block for 15 s on an unplugged camera. Polling cannot, and stamps to within this."""
SILENT_S = 3.0
"""With no frame for this long, the stream is closed and the camera looked for again."""
RETRY_S = 1.0
RESET_S = 10.0
"""Between resets. A camera takes a few seconds to come back from one."""
OLDEST_S = 0.3
"""A stamp that makes a frame older than this is wrong: the library's fit of the two clocks has jumped by decades."""
CLOSE_S = 2.0
"""Stopping a stream can hang for good."""
_KEPT = 3
"""Enough that one is older than the body's newest report."""

NOT_FOUND = (
    "No RealSense camera was found. Plug it into a USB 3 port and install the udev rules; on JetPack 6, "
    "a D435i or D455 may need librealsense built with -DFORCE_RSUSB_BACKEND=ON."
)
NO_FRAMES = "The RealSense camera sends no frames. Check its cable, or unplug it and plug it in again."


class RealSense:
    """Its thread is a daemon, and whoever reads judges a frame's age, so a hung driver only looks unplugged."""

    def __init__(
        self,
        settings: RealSenseSettings,
        colour_size: tuple[int, int],
        clock: Callable[[], float],
        at_rest: Callable[[], bool],
    ) -> None:
        try:
            import pyrealsense2
        except ImportError as error:
            raise NavmcpError(
                f"The RealSense library cannot be loaded ({error}). "
                "Run: sudo apt install libusb-1.0-0 && pip install pyrealsense2"
            ) from None
        self._rs = pyrealsense2
        self._settings, self._colour_size, self._clock, self._at_rest = settings, colour_size, clock, at_rest
        self._exposures: tuple[Exposure, ...] = ()
        self._trouble, self._reset_t = NO_FRAMES, -math.inf
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="realsense", daemon=True)
        self._thread.start()

    def exposures(self) -> tuple[Exposure, ...]:
        """The last few, oldest first."""
        return self._exposures

    def trouble(self) -> str | None:
        """Why frames are not arriving, and what to do; None while they are."""
        exposures = self._exposures
        return None if exposures and self._clock() - exposures[-1].t <= RECENT_S else self._trouble

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_S)

    def _run(self) -> None:
        while not self._closing.is_set():
            # Starting a stream holds the interpreter's lock, and with it the control loop.
            if self._at_rest():
                try:
                    self._connect()
                except NavmcpError as error:
                    self._note(str(error))
                except RuntimeError as error:
                    self._note(
                        f"The RealSense camera failed ({' '.join(str(error).split())}). Close any other program "
                        "that uses it, the navmcp service included, or plug it in again."
                    )
            self._closing.wait(RETRY_S)

    def _note(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.info("%s", trouble)
        self._trouble = trouble

    def _connect(self) -> None:
        rs, settings = self._rs, self._settings
        context, config = rs.context(), rs.config()
        self._choose_device(context, config)
        # No motion stream: it is what keeps these cameras from working on JetPack 6.
        config.enable_stream(rs.stream.depth, *settings.depth_size, rs.format.z16, settings.fps)
        config.enable_stream(rs.stream.color, *self._colour_size, rs.format.rgb8, settings.fps)
        pipeline = rs.pipeline(context)
        if not config.can_resolve(rs.pipeline_wrapper(pipeline)):
            raise NavmcpError(
                "The RealSense camera cannot stream depth at {} x {} with colour at {} x {}".format(
                    *settings.depth_size, *self._colour_size
                )
                + f" and {settings.fps} frames a second. Use a USB 3 port and cable, "
                "or change hardware.realsense.depth_size or robot.camera.still_size."
            )
        streams = pipeline.start(config)
        try:
            self._trouble = NO_FRAMES
            self._hold_frame_rate(streams.get_device())
            wedged = not self._stream(pipeline, self._calibration(streams))
        finally:
            with suppress(RuntimeError):
                pipeline.stop()
        # After a kill or a power cut, a camera can start and then send nothing.
        if wedged and not self._closing.is_set() and self._clock() - self._reset_t > RESET_S:
            self._reset_t = self._clock()
            log.info("Resetting the RealSense camera, which sent no frames.")
            streams.get_device().hardware_reset()

    def _hold_frame_rate(self, device: Any) -> None:
        """Otherwise dim light lengthens the colour exposure past a frame, which slows both streams and blurs."""
        for sensor in device.query_sensors():
            if sensor.supports(self._rs.option.auto_exposure_priority):
                sensor.set_option(self._rs.option.auto_exposure_priority, 0)

    def _age_s(self, frame: Any) -> float | None:
        """Its stamp is of when sending began. The metadata, where the kernel passes it on, leads back from there."""
        if frame.get_frame_timestamp_domain() != self._rs.timestamp_domain.global_time:
            return None
        age_s: float = time.time() - frame.get_timestamp() / 1e3
        sent, exposed = self._rs.frame_metadata_value.frame_timestamp, self._rs.frame_metadata_value.sensor_timestamp
        if frame.supports_frame_metadata(sent) and frame.supports_frame_metadata(exposed):
            age_s += (frame.get_frame_metadata(sent) - frame.get_frame_metadata(exposed)) / 1e6
        return age_s if 0 <= age_s <= OLDEST_S else None

    def _choose_device(self, context: Any, config: Any) -> None:
        """Before any start, which with no camera would freeze every thread for 15 s."""
        serials = [device.get_info(self._rs.camera_info.serial_number) for device in context.query_devices()]
        if not serials:
            raise NavmcpError(NOT_FOUND)
        wanted = self._settings.serial or (serials[0] if len(serials) == 1 else None)
        if wanted not in serials:
            raise NavmcpError(f"Set hardware.realsense.serial to the forward camera's, one of: {', '.join(serials)}.")
        config.enable_device(wanted)

    def _calibration(self, streams: Any) -> Calibration:
        kinds = self._rs.stream.depth, self._rs.stream.color
        depth, colour = (streams.get_stream(kind).as_video_stream_profile() for kind in kinds)
        extrinsics, colour_to_depth = colour.get_extrinsics_to(depth), np.eye(4)
        colour_to_depth[:3, :3] = np.reshape(extrinsics.rotation, (3, 3), order="F")
        colour_to_depth[:3, 3] = extrinsics.translation
        step_m = streams.get_device().first_depth_sensor().get_depth_scale()
        return Calibration(_lens(depth), _lens(colour), colour_to_depth, step_m)

    def _stream(self, pipeline: Any, calibration: Calibration) -> bool:
        """Until the frames stop. Gives whether there were any."""
        began_t, last_t, depth_number, colour_number = self._clock(), -math.inf, None, None
        while not self._closing.wait(POLL_S):
            frames, now = pipeline.poll_for_frames(), self._clock()
            depth, colour = (frames.get_depth_frame(), frames.get_color_frame()) if frames else (None, None)
            # When one stream stalls, the library goes on pairing its last frame with the other's new ones.
            if not depth or depth.get_frame_number() == depth_number:
                if now - max(began_t, last_t) > SILENT_S:
                    break
                continue
            # The first frame after a silence may have been taken before it.
            if now - last_t <= RECENT_S:
                # Copied, since the library stops delivering when its own buffers are kept.
                rgb = np.array(colour.get_data()) if colour and colour.get_frame_number() != colour_number else None
                exposure = Exposure(now, np.array(depth.get_data()), rgb, calibration, self._age_s(depth))
                self._exposures = (*self._exposures[1 - _KEPT :], exposure)
            last_t, depth_number = now, depth.get_frame_number()
            colour_number = colour.get_frame_number() if colour else colour_number
        return depth_number is not None


def _lens(stream: Any) -> Intrinsics:
    lens = stream.get_intrinsics()
    return Intrinsics(lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy)
