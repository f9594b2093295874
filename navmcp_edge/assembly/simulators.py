"""Opens the simulator that the settings choose: the built-in one, or Habitat through its shim."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Protocol

from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.ports import Robot
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.settings import Settings
from navmcp_edge.sim.collision import Collision


class Simulator(Protocol):
    """A robot, and the truth about it, which is only for scoring."""

    robot: Robot
    area_m2: float | None
    bounds_m2: float | None

    @property
    def collisions(self) -> int: ...

    @property
    def contacts(self) -> list[Collision]: ...

    @property
    def bumped(self) -> int: ...

    @property
    def true_pose(self) -> Pose: ...

    @property
    def trace(self) -> list[tuple[float, float, float, float]]: ...

    def trace_since(self, t: float) -> list[tuple[float, float, float, float]]: ...

    def close(self) -> None: ...


@contextmanager
def open_simulator(
    settings: Settings, clock: Callable[[], float], believed: RobotProfile | None = None, *, calibrating: bool = False
) -> Iterator[Simulator]:
    """The settings say how the simulated robot really is, and `believed` what it takes itself to be."""
    try:
        simulator = (
            _habitat(settings, clock) if settings.habitat.socket else _built_in(settings, clock, believed, calibrating)
        )
    except ModuleNotFoundError as error:
        raise NavmcpError(f"The simulator needs {error.name}. Run: pip install 'navmcp-edge[sim]'") from None
    with closing(simulator):
        yield simulator


@contextmanager
def with_own_shim(settings: Settings) -> Iterator[Settings]:
    """The same settings, with the socket of a new shim if they name Habitat's Python."""
    if settings.habitat.python is None:
        yield settings
        return
    from navmcp_edge.sim.habitat.process import own_shim

    with own_shim(settings.habitat.python) as socket:
        yield settings.changed(habitat={"socket": socket})


def _built_in(
    settings: Settings, clock: Callable[[], float], believed: RobotProfile | None, calibrating: bool
) -> Simulator:
    from navmcp_edge.sim.homes import builtin_home
    from navmcp_edge.sim.placing import open_scene
    from navmcp_edge.sim.robot import Simulation
    from navmcp_edge.sim.shell import empty_room
    from navmcp_edge.sim.stereo import CameraFaults
    from navmcp_edge.sim.traits import IDEAL, field_traits

    sim = settings.sim
    if sim.scene:
        start = Pose(*sim.start or ())
        scene = open_scene(sim.scene, sim, start.xy)
        gc.collect()  # Cycles hold the file's decoded textures and any earlier scene: hundreds of MB for a scan.
    elif calibrating:
        scene, start = empty_room(), Pose(*sim.start or ())
    else:
        home = builtin_home()
        scene, start = home.scene, Pose(*sim.start) if sim.start else home.start
    faults = CameraFaults(sim.mount_error_deg, sim.depth_specks, sim.floor_reflections)
    traits = field_traits(sim.seed, sim.drift) if sim.body == "field" else IDEAL
    return Simulation(
        scene,
        settings.robot,
        start,
        clock,
        seed=sim.seed,
        drift=sim.drift,
        faults=faults,
        traits=traits,
        watchdog=not calibrating,
        believed=believed,
    )


def _habitat(settings: Settings, clock: Callable[[], float]) -> Simulator:
    from navmcp_edge.sim.habitat.link import ShimLink
    from navmcp_edge.sim.habitat.robot import HabitatSimulation

    if settings.sim.scene is None:
        raise BadInput("Habitat needs a scene. Give --scene, or leave out habitat.socket.")
    for name in ("mount_error_deg", "depth_specks", "floor_reflections"):
        if getattr(settings.sim, name):
            raise BadInput(f"sim.{name} needs the built-in simulator: Habitat's camera is perfect. Leave it out.")
    if settings.sim.up_axis or settings.sim.scale != 1:
        raise BadInput(
            "sim.up_axis and sim.scale need the built-in simulator: Habitat reads the scene. Leave them out."
        )
    link = ShimLink(settings.habitat)
    try:
        return HabitatSimulation(link, settings.sim.scene, settings.sim, settings.robot, clock)
    except BaseException:
        link.close()  # Otherwise the shim would refuse the next episode as a second client.
        raise
