"""`python -m navmcp_edge.bench.patrols`: patrols of generated homes, some days apart, a line of JSON each."""

from __future__ import annotations

import json
import math
import shutil
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.assembly import assemble
from navmcp_edge.assembly.models import Models, load_models
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.patrol import PATROL
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings, load_settings
from navmcp_edge.runtime.runtime import Runtime
from navmcp_edge.sim.floorplan import LAYOUTS
from navmcp_edge.sim.gltf import save_scene
from navmcp_edge.sim.homes import Home, generate_home
from navmcp_edge.sim.rearranging import TrueChange, some_days_later

_SLACK_M = 0.4


def patrol(home: Home, seed: int, folder: Path, config: Path | None, models: Callable[[Settings], Models]) -> Json:
    """Its result is kept in the folder, and not made again."""
    if not (kept := folder / "result.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        save_scene(home.scene, folder / "home.glb")
        given = {"sim.scene": folder / "home.glb", "sim.start": (*home.start.xy, home.start.yaw), "sim.seed": seed}
        with assemble(
            load_settings(config, given | {"storage.state_dir": folder / "state", "site.name": "home"}), models
        ) as built:

            async def run() -> Json:
                async with Runtime(built.parts) as runtime:
                    await runtime.arm()
                    return built.as_json(await runtime.ask(understand(PATROL), built.planner(lambda _: None)))

            kept.write_text(json.dumps(built.loop.run_until_complete(run())))
    return dict(json.loads(kept.read_text()))


def score(result: Json, truth: Sequence[TrueChange], origin: Pose) -> Json:
    """Score a patrol's changes against the truth.

    A change is found if one of its kind is reported at its spot. A move reported as only an addition or a removal is
    neither found nor false.
    """
    reported = [(change, origin.place(change["position"][:2])) for change in result["changes"]]

    def at(true: TrueChange) -> list[Json]:
        return [
            one for one, point in reported if any(math.dist(point, c) < true.reach_m + _SLACK_M for c in true.centres)
        ]

    found = [(true, one) for true in truth for one in [one for one in at(true) if one["kind"] == true.kind][:1]]
    return {
        "changes": len(truth),
        "found": len(found),
        "noticed": sum(bool(at(true)) for true in truth),
        "named": sum(one["label"] == true.label for true, one in found),
        "false": sum(not any(one in at(true) for true in truth) for one, _ in reported),
    }


def main(
    homes: Annotated[list[int], typer.Argument(help="The seeds of the homes.")],
    out: Annotated[Path, typer.Option(help="Keeps each patrol's state and result.")],
    pairs: Annotated[int, typer.Option(help="Later days for each home, each compared with its first.")] = 3,
    rooms: int = 4,
    config: Path | None = None,
) -> None:
    """Measure what patrols find, with the real models."""
    loaded = cache(lambda: load_models(load_settings(config)))
    for seed in homes:
        home = generate_home(seed, LAYOUTS[seed % len(LAYOUTS)], rooms)
        first = patrol(home, seed, out / f"{seed}-0", config, lambda _: loaded())
        for day in range(1, pairs + 1):
            (later, truth), folder = some_days_later(home, 100 * seed + day), out / f"{seed}-{day}"
            if not (folder / "result.json").exists():
                shutil.rmtree(folder, ignore_errors=True)
                shutil.copytree(out / f"{seed}-0" / "state", folder / "state")
            result = patrol(later, 100 * seed + day, folder, config, lambda _: loaded())
            walks = {
                "path_m": result["path_m"],
                "first_path_m": first["path_m"],
                "collisions": result["sim"]["collisions"],
            }
            print(
                json.dumps(
                    {"home": seed, "day": day, "status": result["status"]} | score(result, truth, home.start) | walks
                ),
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
