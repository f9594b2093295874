"""Checks of the robot, its camera, and the simulator that stands in for both. None sends a command."""

from __future__ import annotations

import importlib
from dataclasses import astuple
from importlib import metadata

from navmcp_edge.core.profile import CameraProfile
from navmcp_edge.core.sensing import DepthFrame, RobotState
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.hardware import Go2Settings
from navmcp_edge.interfaces.doctor.findings import Finding

HEIGHT_TOLERANCE_M, TILT_TOLERANCE_DEG, ROLL_TOLERANCE_DEG = 0.02, 1.0, 2.0
"""Two metres ahead, the first two together move the floor by 0.055 m, which is just under a step."""
MIN_KNOWN_SHARE = 0.25
"""Of a depth frame's pixels."""
DDS_REMEDY = "Check the cable to the robot, and install the SDK again."
CAMERA_REMEDY = "Unplug the camera and plug it in again."
RSUSB_REMEDY = "The kernel does see it: run `sudo bash deploy/install.sh --realsense rsusb`."
SIMULATOR_REMEDY = "Install navmcp-edge with its `sim` extra, and libosmesa6 or an EGL driver."


def network(go2: Go2Settings) -> Finding:
    from navmcp_edge.robot.network import find_address

    return Finding("ok", f"{find_address(go2.subnet, wait_s=0)} is on a connected interface in {go2.subnet}.")


def sdk() -> Finding:
    from navmcp_edge.robot.sport import SDK_SOURCE

    remedy = (
        "On a Jetson run deploy/install.sh; elsewhere, "
        f"`pip install cyclonedds==0.10.2 && pip install --no-deps {SDK_SOURCE}`."
    )
    try:
        importlib.import_module("unitree_sdk2py.go2.sport.sport_client")
    except Exception as error:  # The binding raises its own kind when the C library is missing.
        return Finding("failed", f"Unitree's SDK will not load ({' '.join(str(error).split())}). {remedy}")
    version = metadata.version("cyclonedds")
    if not version.startswith("0.10."):
        return Finding("warning", f"CycloneDDS {version} may not find the robot, which runs 0.10.2. {remedy}")
    return Finding("ok", f"Unitree's SDK loads, on CycloneDDS {version}.")


def hear(settings: Settings) -> RobotState:
    from navmcp_edge.assembly.robots import probe_body

    return probe_body(settings)


def see(settings: Settings) -> DepthFrame:
    from navmcp_edge.assembly.robots import probe_camera

    return probe_camera(settings)


def posture(state: RobotState) -> Finding:
    if "fall" in state.events:
        return Finding("failed", "The robot has fallen. Set it upright, by hand or with the remote.")
    if "overheating" in state.events:
        return Finding("failed", "A motor is too hot. Lay the robot down to cool.")
    if "not_standing" in state.events:
        return Finding("warning", "Not standing ready. Arming stands it up; for the mount check, use the remote.")
    return Finding("ok", "Standing, ready to walk.")


def battery(state: RobotState) -> Finding:
    if state.battery_percent is None:
        return Finding("failed", "The robot reports no charge. Seat the battery again.")
    charge = f"{state.battery_percent:.0f}%"
    if state.events & {"battery_low", "battery_critical"}:
        return Finding("failed", f"{charge} is too little to start a mission. Charge or change the battery.")
    return Finding("ok", f"{charge}.")


def calibration(settings: Settings) -> Finding:
    robot = settings.robot
    if min(robot.max_speed_mps, robot.max_reverse_mps) < robot.least_speed_mps:
        return Finding(
            "warning",
            "robot.max_speed_mps or max_reverse_mps is under robot.least_speed_mps, so it may not move.",
        )
    if not robot.calibrated:
        return Finding(
            "warning", "The robot is uncalibrated, so its body's figures are assumed. Run `navmcp calibrate`."
        )
    return Finding("ok", "Calibrated.")


def camera(frame: DepthFrame) -> Finding:
    known = float((frame.range_m > 0).mean())
    seen = f"Frames arrive, with depth at {known:.0%} of the pixels."
    if known < MIN_KNOWN_SHARE:
        return Finding("failed", f"{seen} Uncover and clean the lenses, and face it at a room from a metre away.")
    return Finding("ok", seen)


def mount(frame: DepthFrame, state: RobotState | None, expected: CameraProfile) -> Finding:
    """`state` is None when the robot could not be heard, so that its posture is unknown."""
    from navmcp_edge.robot import measure_mount

    if state and state.events & {"not_standing", "fall"}:
        return Finding("skipped", "The robot is not standing. Stand it on level floor with the remote, and run again.")
    measured = measure_mount(frame)
    if measured is None:
        return Finding("failed", "Too little floor is in view. Face the robot at 3 m of clear, level floor.")
    height_m, tilt_deg, roll_deg = astuple(measured.on_level_body(state, expected.forward_m) if state else measured)

    seen = f"Measured height_m = {height_m:.3f} and tilt_down_deg = {tilt_deg:.1f}"
    if abs(roll_deg) > ROLL_TOLERANCE_DEG:
        problem = f"{seen}, but the camera leans {roll_deg:.1f} degrees to the right. Level its bracket."
    elif (
        abs(height_m - expected.height_m) > HEIGHT_TOLERANCE_M
        or abs(tilt_deg - expected.tilt_down_deg) > TILT_TOLERANCE_DEG
    ):
        problem = (
            f"{seen}, but the settings have {expected.height_m:g} and {expected.tilt_down_deg:g}. "
            "Run `navmcp calibrate`, or put the measured values under [robot.camera]."
        )
    else:
        return Finding("ok", f"{seen}, as in the settings.")
    if state is None:
        return Finding("warning", f"{problem} This holds only if the robot is standing, which could not be checked.")
    return Finding("failed", problem)


def simulator(settings: Settings) -> Finding:
    try:
        from navmcp_edge.sim.homes import builtin_home
        from navmcp_edge.sim.robot import Simulation
    except ImportError as error:
        return Finding("failed", f"The simulator will not load ({error}). {SIMULATOR_REMEDY}")
    home = builtin_home()
    view = Simulation(home.scene, settings.robot, home.start, lambda: 0.0).robot.camera.view()
    if view is None or not view.rgb.any() or not view.depth.range_m.any():
        return Finding("failed", f"The simulator draws nothing. {SIMULATOR_REMEDY}")
    return Finding("ok", "It draws the built-in home in colour and depth.")
