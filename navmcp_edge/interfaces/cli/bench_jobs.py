"""`navmcp bench run --jobs`: deals a run's episodes to processes, here or on Slurm."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import typer

from navmcp_edge.bench import slurm
from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.runner import Run
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces import startup
from navmcp_edge.interfaces.cli.bench_session import play_all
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


def on_this_machine(run: Run, episodes: Sequence[Episode], jobs: int) -> None:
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


def on_slurm(runs: Sequence[Run], episodes: Sequence[Episode], jobs: int) -> None:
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
