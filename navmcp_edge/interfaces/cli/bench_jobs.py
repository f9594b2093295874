"""Where `navmcp bench run` plays its episodes: in this process, in several, or on Slurm."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import typer

from navmcp_edge.bench import slurm
from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.runner import Run
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces import startup
from navmcp_edge.interfaces.cli.bench_session import Marking, play_all, sum_up, summing_up_early
from navmcp_edge.interfaces.cli.terminal import STOP_SIGNALS, errors


@dataclass(frozen=True)
class _Part:
    settings: Settings
    episodes: Sequence[Episode]
    signals: Sequence[int]

    def __call__(self, folder: Path) -> None:
        try:
            with suppress(typer.Exit):
                play_all(Run(folder, self.settings, self.episodes), self.episodes, self.signals)
        except NavmcpError as error:
            errors.print(printable(str(error)))
            sys.exit(1)


def run_each(
    settings: Settings,
    folders: Mapping[int, Path],
    planned: Sequence[Episode],
    episodes: Sequence[Episode],
    about: Json,
    jobs: int,
    *,
    slurm: bool,
) -> tuple[list[Json], str | None]:
    """A summary for each seed, and why the judge failed, if it did."""
    marking, summaries = Marking(settings.judge), []
    runs = [Run(folder, settings.changed(sim={"seed": seed}), planned, about) for seed, folder in folders.items()]
    if slurm:
        with summing_up_early(runs[0], episodes):
            _on_slurm(runs, episodes, jobs)
    for one in runs:
        if jobs == 1 and not slurm:
            play_all(one, episodes, marking=marking)
        else:
            with summing_up_early(one, episodes):
                if not slurm:
                    _on_this_machine(one, episodes, jobs)
                for episode in filter(one.finished, episodes):
                    marking.marked(one, episode, one.begun(episode))
        if (summary := sum_up(one, episodes)) is None:
            raise NavmcpError(f"No episode of {one.folder.path} finished. The jobs' own output says why.")
        summaries.append(summary)
    return summaries, marking.failure


def _on_this_machine(run: Run, episodes: Sequence[Episode], jobs: int) -> None:
    """The processes share the run's folder."""
    threads = max(len(os.sched_getaffinity(0)) // jobs, 1)
    context = multiprocessing.get_context("spawn")
    parts = _deal(run, episodes, jobs, threads, STOP_SIGNALS)
    workers = [context.Process(target=part, args=(run.folder.path,)) for part in parts]
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    finally:
        for worker in filter(context.Process.is_alive, workers):
            worker.terminate()
            worker.join()
        signal.signal(signal.SIGTERM, before)


def _on_slurm(runs: Sequence[Run], episodes: Sequence[Episode], jobs: int) -> None:
    """A run whose jobs an earlier command submitted is waited for, and not submitted again."""
    for run in (run for run in runs if not slurm.is_submitted(run.folder)):
        # Slurm's signals are submitit's to handle: they put the job back in the queue.
        if parts := _deal(run, episodes, jobs, run.settings.slurm.cpus, ()):
            logs = slurm.submit(run.folder, parts, run.settings.slurm)
            errors.print(printable(f"Submitted {len(parts)}. Their logs will be in {logs}."))
    for run in (run for run in runs if slurm.is_submitted(run.folder)):
        slurm.collect(run.folder, errors.print)


def _deal(run: Run, episodes: Sequence[Episode], jobs: int, threads: int, signals: Sequence[int]) -> list[_Part]:
    left, settings = [episode for episode in episodes if not run.finished(episode)], run.settings
    if left:
        startup.fetch_models(settings)  # Once, and where there is a network.
    if "threads" not in settings.models.model_fields_set:
        settings = settings.changed(models={"threads": threads})
    return [_Part(settings, left[first::jobs], signals) for first in range(min(jobs, len(left)))]
