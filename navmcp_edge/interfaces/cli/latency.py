"""`navmcp bench latency`."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.options import JsonFlag, with_settings
from navmcp_edge.interfaces.cli.terminal import errors

if TYPE_CHECKING:
    from navmcp_edge.bench.latency.robotnav_peer import Exporter

LEAST_S, MOST_S = 1.0, 3600.0


@with_settings("mission.executor", "storage")
def latency(
    settings: Settings,
    as_json: JsonFlag = False,
    peers: Annotated[bool, typer.Option("--peers", help="Also time the usual ways to run each model.")] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the JSON and the plot go.")] = Path("latency-out"),
    seconds: Annotated[float, typer.Option(metavar="N", help="How long every model is kept busy.")] = 60.0,
) -> None:
    """Time each stage and the control tick on this computer. No robot is opened."""
    from navmcp_edge.assembly.policies import check_policy
    from navmcp_edge.bench.latency.board import Board
    from navmcp_edge.bench.latency.measure import measure
    from navmcp_edge.bench.latency.peers import Peers, compare
    from navmcp_edge.bench.latency.tables import render
    from navmcp_edge.interfaces.startup import fetch_and_load_models

    if not LEAST_S <= seconds <= MOST_S:
        raise BadInput(f"--seconds must be from {LEAST_S:g} to {MOST_S:g}.")
    if settings.mission.executor == "robotnav":
        check_policy(settings)
    with _writing_in(out):
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    settings = settings.changed(sim={"realtime": True})
    models = fetch_and_load_models(settings)
    report = measure(settings, models, Board(), seconds, errors.print)
    _save(report, out)  # A peer can run a small board out of memory.
    if peers:
        with redirect_stdout(errors.file):
            report |= compare(Peers(settings, models).contests(_robotnav_exporter), errors.print)
        _save(report, out)
    print(json.dumps(report) if as_json else "\n".join(map(printable, render(report).splitlines())))
    errors.print(f"Wrote latency.json and latency.svg in {printable(str(out))}.")


def _robotnav_exporter() -> Exporter:
    from navmcp_export import robotnav

    return robotnav


def _save(report: Json, out: Path) -> None:
    from navmcp_edge.bench.latency.plot import plot

    with _writing_in(out):
        (out / "latency.json").write_text(json.dumps(report, indent=1) + "\n", "utf-8")
        (out / "latency.svg").write_text(plot(report), "utf-8")


@contextmanager
def _writing_in(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot write in {out}: {error.strerror}. Give another --out.") from None
