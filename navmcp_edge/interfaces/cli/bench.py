"""`navmcp bench`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from navmcp_edge.bench.episodes import Episode, read_episodes, select, shard
from navmcp_edge.bench.published import with_profile
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.bench_tables import listed, show_comparison, show_summary
from navmcp_edge.interfaces.cli.faults import faults
from navmcp_edge.interfaces.cli.latency import latency
from navmcp_edge.interfaces.cli.options import JsonFlag, with_settings
from navmcp_edge.interfaces.cli.perception import perception
from navmcp_edge.interfaces.cli.slam import slam
from navmcp_edge.interfaces.cli.terminal import errors

Runs = Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders that --out named.", show_default=False)]

bench_app = typer.Typer(help="Measure the product.")
bench_app.command()(faults)
bench_app.command()(slam)
bench_app.command()(latency)
bench_app.command()(perception)


@bench_app.command("run")
@with_settings(
    "mission.executor", "mission.ablations", "planner", "judge", "habitat", "sim.seed", "sim.drift", "sim.realtime"
)
def run(
    settings: Settings,
    file: Annotated[Path, typer.Argument(metavar="EPISODES", help="A file, or its folder.", show_default=False)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where results go. A run there is resumed.")] = Path(
        "bench-out"
    ),
    only: Annotated[list[str] | None, typer.Option(metavar="ID_OR_TIER", help="Run just these; repeat it.")] = None,
    part: Annotated[str, typer.Option("--shard", metavar="I/N", help="Run part I of N, counting from 1.")] = "1/1",
    scenes: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the scenes are, such as HM3D.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would run, and missing scenes.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Run an episode file, HM-EQA, MT-HM3D or EXPRESS-Bench, and score it. Episodes with no scene run on the robot."""
    planned = select(read_episodes(file, scenes), only or ())
    episodes = shard(planned, part)
    missing = sorted({str(episode.scene) for episode in episodes if episode.scene and not episode.scene.is_file()})
    if dry_run:
        _show_plan(episodes, missing, as_json=as_json)
        return
    if missing:
        raise BadInput(
            f"The scene {missing[0]} is missing. --dry-run lists all {len(missing)} that are, "
            "and --scenes says where to look."
        )
    from navmcp_edge.bench.runner import Run
    from navmcp_edge.interfaces.cli.bench_session import Marking, run_all

    marking, profile = Marking(settings.judge), episodes[0].profile
    _check_place(settings, episodes, out)
    summary = run_all(Run(out, with_profile(settings, profile) if profile else settings, planned), episodes, marking)
    _show(summary, as_json=as_json)
    if marking.failure:
        raise NavmcpError(marking.failure)
    if summary["missing"]:
        raise NavmcpError(f"These episodes could not begin, so are in no figure: {listed(summary['missing'])}.")


@bench_app.command()
def merge(
    runs: Runs,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the whole run goes.")] = Path("bench-merged"),
    as_json: JsonFlag = False,
) -> None:
    """Join the shards of a run, if their settings and models are the same."""
    from navmcp_edge.bench.merge import merge_runs

    summary = merge_runs(runs, out)
    _show(summary, as_json=as_json)
    if summary["doubled"]:
        errors.print(f"Doubled, and counted once, from the first run that has each: {listed(summary['doubled'])}.")
    if missing := summary["missing"]:
        raise NavmcpError(f"{len(missing)} missing: {listed(missing)}. Finish their shards, then merge again.")


@bench_app.command()
def compare(
    runs: Runs,
    plot: Annotated[Path, typer.Option(metavar="FILE.svg", help="Where the plot goes.")] = Path("comparison.svg"),
    as_json: JsonFlag = False,
) -> None:
    """Set runs side by side over the episodes that they all have, and against the first."""
    from navmcp_edge.bench import comparison, comparison_plot

    if plot.suffix.lower() != ".svg":
        raise BadInput(f"The plot is an SVG, so its name must end in .svg; got {plot.name!r}.")
    compared = comparison.compare(runs)
    try:
        plot.write_text(comparison_plot.plot(compared), encoding="utf-8")
    except OSError as error:
        raise BadInput(f"Cannot write {plot}: {error.strerror}. Choose another --plot.") from None
    if as_json:
        print(json.dumps(compared))
    else:
        show_comparison(compared)
    errors.print(printable(f"The plot is in {plot}."))


def _check_place(settings: Settings, episodes: Sequence[Episode], out: Path) -> None:
    """That there is a simulator or a robot for these episodes, and no doubt which."""
    from navmcp_edge.bench.folder import RunFolder

    first, simulator = episodes[0], settings.habitat.socket or settings.sim.scene
    if first.scene is None and (simulator or not settings.hardware.robot):
        raise BadInput(
            "These episodes name no scene, so they are trials for the real robot. Give each a scene and a start, or "
            "name settings with hardware.robot and no simulator."
        )
    if first.profile and not settings.habitat.socket:
        done = RunFolder(out).records()  # Marking them or summing them up needs no simulator.
        if any(done.get(episode.id, {}).get("fingerprint") != episode.fingerprint for episode in episodes):
            raise BadInput(
                f"{first.tier} runs in Habitat. Start the shim (docs/habitat.md), and give --habitat SOCKET."
            )
    recording = settings.recording.path if settings.recording.enabled else None
    if first.scene and len(episodes) > 1 and recording and recording.suffix.lower() == ".mcap":
        raise BadInput("Each simulated episode makes a recording of its own, so recording.path must be a folder.")
    if first.scene and settings.hardware.robot:
        errors.print("These episodes name scenes, so they are simulated. For trials on the robot, leave `scene` out.")


def _show_plan(episodes: Sequence[Episode], missing: Sequence[str], *, as_json: bool) -> None:
    lines = [f"{episode.id}  {episode.question.text}" for episode in episodes] + [f"missing: {m}" for m in missing]
    plan = {"episodes": len(episodes), "missing_scenes": missing}
    print(json.dumps(plan) if as_json else "\n".join(map(printable, lines)))
    errors.print(f"Episodes: {len(episodes)}. Missing scenes: {len(missing)}.")


def _show(summary: Json, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary))
    else:
        show_summary(summary)
