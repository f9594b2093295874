"""`navmcp bench faults`."""

from __future__ import annotations

import json
import time
from typing import Annotated

import typer
from rich.table import Table

from navmcp_edge.core.records import Json
from navmcp_edge.interfaces.cli.options import JsonFlag
from navmcp_edge.interfaces.cli.terminal import errors, output

MAX_RUNS = 100_000
"""Most of a day."""


def faults(
    runs: Annotated[int, typer.Option(min=1, max=MAX_RUNS, help="How many. The twelve faults take turns.")] = 500,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the rooms, the moments and the noise.")] = 0,
    first: Annotated[int, typer.Option(min=0, help="The first run's number, to repeat one alone.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Strike the simulated robot with faults while it walks. Fails if it ever collides or falls."""
    from navmcp_edge.bench.faults.campaign import campaign, summarise

    began_s, done = time.process_time(), []
    for run in campaign(seed, range(first, first + runs)):
        done.append(run)
        errors.print(f"run {run.number}: {run.fault} at {run.speed_mps:.2f} m/s, {'HURT' if run.collisions else 'ok'}")
    summary = {"seed": seed, **summarise(done), "cpu_s": round(time.process_time() - began_s)}
    if as_json:
        print(json.dumps(summary))
    else:
        _show(summary)
    raise typer.Exit(1 if summary["misses"] else 0)


def _show(summary: Json) -> None:
    table = Table("Fault", "Runs", "Slowest strike", "Collided or fell", "With the guard off", "Arrive without it")
    cells = (
        "{runs}",
        "{slowest_mps:.3f} m/s",
        "{hurt}",
        "{unguarded_hurt} of {unguarded_runs}",
        "{arrive_without_fault}",
    )
    for name, totals in (summary["by_fault"] | {"total": summary}).items():
        table.add_row(name.replace("_", " "), *(cell.format_map(totals) for cell in cells))
    output.print(table)
    output.print("\n".join(summary["misses"]) or f"No misses, in {summary['cpu_s']} s of CPU time.")
