"""Settings, validated. A TOML file gives them, over the profiles that it names and under the command line."""

from __future__ import annotations

import difflib
import os
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt, ValidationError

from navmcp_edge.core.ablations import Ablation
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.profile import RobotProfile, Section
from navmcp_edge.core.settings.bench import BenchSettings, SlurmSettings
from navmcp_edge.core.settings.board import BoardSettings
from navmcp_edge.core.settings.habitat import HabitatSettings
from navmcp_edge.core.settings.hardware import HardwareSettings
from navmcp_edge.core.settings.judge import JudgeSettings
from navmcp_edge.core.settings.lightnav import LightNavSettings, StreamVlnSettings
from navmcp_edge.core.settings.models import ModelSettings
from navmcp_edge.core.settings.paths import FilePath
from navmcp_edge.core.settings.planner import PlannerSettings
from navmcp_edge.core.settings.profiles import Layer, Table, blame, merge, read_layers
from navmcp_edge.core.settings.recording import RecordingSettings
from navmcp_edge.core.settings.robotnav import RobotNavSettings
from navmcp_edge.core.settings.service import ServiceSettings
from navmcp_edge.core.settings.site import SiteSettings
from navmcp_edge.core.settings.storage import StorageSettings

MAX_TIME_LIMIT_S = 7200.0


class SimSettings(Section):
    scene: FilePath | None = None
    start: tuple[float, float, float] | None = None
    floor_z: float = Field(0.0, ge=-1000, le=1000)
    """The height of the floor under the start."""
    up_axis: Literal["y", "z"] | None = None
    """Of the scene's file. If not set, y, unless the file has no floor that way up and looks upright with z."""
    scale: float = Field(1.0, ge=1e-4, le=1000)
    """The scene file's unit, in metres."""
    body: Literal["field", "ideal"] = "field"
    """A Go2 as owners report it, drawn from the seed; or one that obeys any command in full."""
    seed: int = Field(0, ge=0)
    drift: float = Field(1.0, ge=0, le=100)
    realtime: bool = False
    mount_error_deg: float = Field(0.0, ge=-30, le=30)
    """How much further down the camera really looks than its setting says."""
    depth_specks: float = Field(0.0, ge=0, le=1)
    """The share of frames with a false patch of depth in mid-air."""
    floor_reflections: float = Field(0.0, ge=0, le=1)
    """The share of floor pixels that read too far."""


class MissionSettings(Section):
    time_limit_s: float = Field(900.0, gt=0, le=MAX_TIME_LIMIT_S)
    max_turns: PositiveInt = 50
    max_call_steps: PositiveInt | None = None
    """The most that one call may take, whatever the planner asks for."""
    executor: Literal["semantic", "lightnav", "streamvln", "robotnav", "frontier", "random"] = "semantic"
    strict: bool = False
    """Whether the mission fails when its planner or its executor is lost, and nothing takes over."""
    ablations: tuple[Ablation, ...] = ()
    return_to_start: bool = False


class Settings(Section):
    profiles: tuple[str, ...] = ()
    board: BoardSettings = BoardSettings()
    robot: RobotProfile = RobotProfile()
    hardware: HardwareSettings = HardwareSettings()
    service: ServiceSettings = ServiceSettings()
    site: SiteSettings = SiteSettings()
    sim: SimSettings = SimSettings()
    habitat: HabitatSettings = HabitatSettings()
    mission: MissionSettings = MissionSettings()
    planner: PlannerSettings = PlannerSettings()
    judge: JudgeSettings = JudgeSettings()
    lightnav: LightNavSettings = LightNavSettings()
    streamvln: StreamVlnSettings = StreamVlnSettings()
    robotnav: RobotNavSettings = RobotNavSettings()
    bench: BenchSettings = BenchSettings()
    slurm: SlurmSettings = SlurmSettings()
    recording: RecordingSettings = RecordingSettings()
    models: ModelSettings = Field(default_factory=ModelSettings)
    storage: StorageSettings = Field(default_factory=StorageSettings)

    @property
    def real_robot(self) -> bool:
        """A scene, or Habitat, is simulated even where a robot is configured."""
        return self.hardware.robot is not None and not (self.sim.scene or self.habitat.socket)

    def changed(self, **sections: Mapping[str, object]) -> Settings:
        """A copy with these values in those sections. They are not validated."""
        return self.model_copy(
            update={name: getattr(self, name).model_copy(update=new) for name, new in sections.items()}
        )


def settings_file(given: Path | None) -> Path | None:
    """No folder is ever searched, so that a robot is only ever driven by a file that someone named."""
    named = os.environ.get("NAVMCP_CONFIG")
    return given or (Path(named) if named else None)


def load_settings(file: Path | None = None, overrides: Mapping[str, object] | None = None) -> Settings:
    """`overrides` maps names such as `sim.seed` to values; None leaves a setting as it is."""
    file = settings_file(file)
    layers = read_layers(file, Settings) if file else []
    layers += [_override(name, value) for name, value in (overrides or {}).items() if value is not None]
    raw: Table = reduce(merge, (layer.values for layer in layers), {})
    try:
        return Settings.model_validate(raw, context={"folder": file.absolute().parent} if file else None)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(str(part) for part in problem["loc"])
        origin = blame(layers, problem["loc"], problem["input"])
        where = f" in {origin}" if origin else ""
        if problem["type"] != "extra_forbidden":
            raise BadInput(f"Setting {name}{where}: {problem['msg']}.") from None
        close = difflib.get_close_matches(name, setting_names(), n=1)
        hint = f"Did you mean {close[0]}?" if close else "See docs/commands.md."
        raise BadInput(f"Unknown setting {name}{where}. {hint}") from None


def setting_names(section: type[Section] = Settings, prefix: str = "") -> list[str]:
    """Every setting, by its dotted name."""
    names = []
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            names += setting_names(field.annotation, f"{prefix}{name}.")
        else:
            names.append(prefix + name)
    return names


def _override(name: str, value: Any) -> Layer:
    if isinstance(value, Path):
        value = value.expanduser().absolute()
    for key in reversed(name.split(".")):
        value = {key: value}
    return Layer("", value)
