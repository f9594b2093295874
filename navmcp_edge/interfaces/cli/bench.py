"""`navmcp bench`."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from navmcp_edge.bench.episodes import Episode, read_episodes, select, shard
from navmcp_edge.bench.published import with_profile
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.bench_plan import missing_scenes, problems, show_plan
from navmcp_edge.interfaces.cli.bench_tables import listed, show_comparison, show_seeds, show_summary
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
    "mission.executor",
    "mission.ablations",
    "mission.strict",
    "bench",
    "planner",
    "judge",
    "habitat",
    "sim.seed",
    "sim.drift",
    "sim.realtime",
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
    seeds: Annotated[str | None, typer.Option(metavar="N,N...", help="A run for each; gives mean and spread.")] = None,
    jobs: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Run in this many processes.")] = 1,
    slurm: Annotated[bool, typer.Option("--slurm", help="Make each of those a Slurm job.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would run, and which scenes are missing.")
    ] = False,
    preflight: Annotated[bool, typer.Option("--preflight", help="A dry run that fails on anything missing.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Run an episode file, HM-EQA, MT-HM3D or EXPRESS-Bench, and score it. Episodes with no scene run on the robot."""
    from navmcp_edge.bench.folder import SEEDS, RunFolder
    from navmcp_edge.bench.protocol import as_in_paper
    from navmcp_edge.bench.seeds import over_seeds, read_seeds
    from navmcp_edge.interfaces.cli.bench_jobs import run_each

    planned = select(read_episodes(file, scenes), only or ())
    episodes, about = shard(planned, part), {}
    folders = {seed: out / f"seed-{seed}" for seed in read_seeds(seeds)} if seeds else {settings.sim.seed: out}
    if settings.bench.protocol == "paper":
        settings, about["differences"] = as_in_paper(settings, episodes[0])
        errors.print("\n- ".join(["What still differs from the paper:", *about["differences"]]))
    elif episodes[0].profile:
        settings = with_profile(settings, episodes[0].profile)
    if dry_run or preflight:
        found = problems(settings, episodes) if preflight else []
        show_plan(episodes, about | ({"problems": found} if preflight else {}), as_json=as_json)
        for problem in found:
            errors.print(printable(problem))
        if found:
            raise NavmcpError("The run could not begin as it is. Mend those first.")
        return
    if missing := missing_scenes(episodes):
        raise BadInput(
            f"The scene {missing[0]} is missing, one of {len(missing)}. --scenes says where to look, "
            "and --dry-run says more."
        )
    for folder in folders.values():
        _check_place(settings, episodes, folder)
    _check_sharing(settings, episodes[0], many_runs=bool(seeds), many_processes=jobs > 1 or slurm)
    summaries, failure = run_each(settings, folders, planned, episodes, about, jobs, slurm=slurm)
    if seeds:
        RunFolder(out).write(SEEDS, spread := over_seeds(summaries))
        _show(spread, as_json=as_json, table=show_seeds)
    else:
        _show(summaries[0], as_json=as_json)
    if failure:
        raise NavmcpError(failure)
    if missing := list(dict.fromkeys(name for summary in summaries for name in summary["missing"])):
        raise NavmcpError(f"These episodes could not begin or did not finish, so are in no figure: {listed(missing)}.")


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
    from navmcp_edge.bench.folder import RunFolder, needs_playing

    first, habitat = episodes[0], settings.habitat.socket or settings.habitat.python
    if first.scene is None and (habitat or settings.sim.scene or not settings.hardware.robot):
        raise BadInput(
            "These episodes name no scene, so they are trials for the real robot. Give each a scene and a start, or "
            "name settings with hardware.robot and no simulator."
        )
    if first.profile and not habitat:
        # Marking them or summing them up needs no simulator.
        records = RunFolder(out).records()
        if any(needs_playing(episode, records.get(episode.id, {})) for episode in episodes):
            raise BadInput(
                f"{first.tier} runs in Habitat. Give --habitat-python PYTHON, or a running shim as --habitat SOCKET."
            )
    recording = settings.recording.path if settings.recording.enabled else None
    if first.scene and len(episodes) > 1 and recording and recording.suffix.lower() == ".mcap":
        raise BadInput("Each simulated episode makes a recording of its own, so recording.path must be a folder.")
    if first.scene and settings.hardware.robot:
        errors.print("These episodes name scenes, so they are simulated. For trials on the robot, leave `scene` out.")


def _check_sharing(settings: Settings, first: Episode, *, many_runs: bool, many_processes: bool) -> None:
    if first.scene is None and (many_runs or many_processes or settings.bench.cache):
        raise BadInput("These episodes are trials on the robot, so they take no --seeds, --jobs, --slurm or --cache.")
    if many_processes and settings.habitat.socket and not settings.habitat.python:
        raise BadInput(
            "A shim serves one process. Give --habitat-python in place of --habitat, and each starts its own."
        )


def _show(summary: Json, *, as_json: bool, table: Callable[[Json], None] = show_summary) -> None:
    if as_json:
        print(json.dumps(summary))
    else:
        table(summary)
