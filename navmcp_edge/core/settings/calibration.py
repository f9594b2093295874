"""What `navmcp calibrate` measured. It is kept in the state folder, and overrides the settings."""

from __future__ import annotations

from pathlib import Path

from pydantic import ValidationError

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.profiles import merge, read_toml


def calibration_file(settings: Settings) -> Path:
    """Each simulated body has its own, so that none is ever applied to the real robot."""
    body = settings.hardware.robot if settings.real_robot else f"sim-{settings.sim.body}-{settings.sim.seed}"
    return settings.storage.state_dir / "calibration" / f"{body}.toml"


def calibrated(settings: Settings) -> Settings:
    file = calibration_file(settings)
    if settings.habitat.socket or not file.exists():
        return settings
    values = merge({"robot": settings.robot.model_dump(exclude_unset=True)}, read_toml(file, "calibration"))
    try:
        return settings.model_copy(update={"robot": RobotProfile.model_validate(values["robot"])})
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, ("robot", *problem["loc"])))
        raise BadInput(f"Setting {name} in {file}: {problem['msg']}. Mend it, or run `navmcp calibrate`.") from None
