"""From measurements to the profile that the settings then use."""

from __future__ import annotations

import json
from pathlib import Path

from pydantic import ValidationError

from navmcp_edge.calibration.procedure import Measured
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.files import writing_whole
from navmcp_edge.core.profile import RobotProfile

SPARE = 1.1
"""For other floors and a lower battery."""


def save_profile(measured: Measured, stated: RobotProfile, file: Path) -> None:
    """Delay, hold and braking only ever become more cautious than the settings have them."""
    robot = {
        "least_speed_mps": measured.least_speed_mps * SPARE,
        "least_turn_radps": measured.least_turn_radps * SPARE,
        "shortest_pulse_s": measured.shortest_pulse_s * SPARE,
        "speed_gain": measured.speed_gain if measured.speed_gain > 1 else measured.speed_gain / SPARE,
        "turn_gain": measured.turn_gain if measured.turn_gain > 1 else measured.turn_gain / SPARE,
        "command_delay_s": max(measured.command_delay_s, stated.command_delay_s),
        "command_hold_s": max(measured.command_hold_s, stated.command_hold_s),
        "acceleration_mps2": min(measured.acceleration_mps2, stated.acceleration_mps2),
        "turn_acceleration_radps2": min(measured.turn_acceleration_radps2, stated.turn_acceleration_radps2),
        "distance_scale": measured.distance_scale,
        "heading_scale": measured.heading_scale,
        "calibrated": True,
    }
    if measured.tilt_sign is not None:
        robot |= {"tilt_sign": measured.tilt_sign} if measured.tilt_sign else {"max_tilt_deg": 0.0}
    camera = {"height_m": measured.camera_height_m, "tilt_down_deg": measured.camera_tilt_down_deg}
    try:
        RobotProfile.model_validate({**robot, "camera": camera})
    except ValidationError as error:
        problem = error.errors()[0]
        raise NavmcpError(
            f"The measured {problem['loc'][-1]}, {problem['input']:.3g}, cannot be right, so nothing was written. "
            "Check the floor and the wall, and run this again."
        ) from None
    lines = ["# Written by `navmcp calibrate`. These figures override the settings."]
    for name, table in (("robot", robot), ("robot.camera", camera)):
        lines += ["", f"[{name}]"]
        lines += [f"{key} = {json.dumps(round(v, 4) if isinstance(v, float) else v)}" for key, v in table.items()]
    with writing_whole(file) as stream:
        stream.write("\n".join([*lines, ""]).encode())
