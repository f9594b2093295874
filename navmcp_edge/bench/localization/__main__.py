"""`python -m navmcp_edge.bench.localization`. It prints a line of JSON for each trial."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from navmcp_edge.bench.localization import trials
from navmcp_edge.bench.localization.trials import Building
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.profile import LidarProfile, RobotProfile
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import SimSettings
from navmcp_edge.runtime.sites.folder import SiteFolder
from navmcp_edge.sim.floorplan import LAYOUTS
from navmcp_edge.sim.homes import generate_home
from navmcp_edge.sim.offices.building import generate_office
from navmcp_edge.sim.placing import open_scene


def main(
    buildings: Annotated[list[str], typer.Argument(help="Each is home:SEED, office:SEED or FILE.glb:X,Y,YAW.")],
    out: Annotated[Path, typer.Option(help="Keeps their sites. One that is there is not mapped again.")],
    metres: Annotated[float, typer.Option(help="To walk in mapping each.")] = 160.0,
    restarts: Annotated[int, typer.Option(help="In each, with its own site.")] = 0,
    strangers: Annotated[int, typer.Option(help="Starts in each, with the next one's site.")] = 0,
    line: Annotated[float, typer.Option(help="Metres to walk in the first, with a keep-out line.")] = 0.0,
    seed: int = 0,
    lidar: bool = True,
) -> None:
    """Measure localization in the simulator."""
    profile = RobotProfile(lidar=LidarProfile(enabled=lidar))
    opened = [_open(name, out) for name in buildings]
    for index, building in enumerate(opened):
        if not SiteFolder(building.state_dir).names():
            _say("survey", building, trials.survey(building, profile, metres, seed + index))
    for index, building in enumerate(opened):
        first = seed + 1000 * (index + 1)
        for number in range(first, first + restarts):
            _say("restart", building, trials.restart(building, building, profile, number))
        for number in range(first + restarts, first + restarts + strangers * (len(opened) > 1)):
            _say("stranger", building, trials.restart(building, opened[(index + 1) % len(opened)], profile, number))
    if line:
        _say("line", opened[0], trials.keep_out(opened[0], profile, line, seed))


def _open(name: str, out: Path) -> Building:
    kind, _, rest = name.rpartition(":")
    if kind in ("home", "office"):
        seed = int(rest)
        home = generate_office(seed) if kind == "office" else generate_home(seed, LAYOUTS[seed % len(LAYOUTS)], 5)
        return Building(name, home.scene, home.start, out / f"{kind}-{seed}", home)
    start = Pose(*map(float, rest.split(",")))
    return Building(Path(kind).stem, open_scene(Path(kind), SimSettings(), start.xy), start, out / Path(kind).stem)


def _say(trial: str, building: Building, figures: Json) -> None:
    print(json.dumps({"trial": trial, "building": building.name} | figures), flush=True)


if __name__ == "__main__":
    try:
        typer.run(main)
    except (NavmcpError, ValueError) as error:
        sys.exit(str(error))
