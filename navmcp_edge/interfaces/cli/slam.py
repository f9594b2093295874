"""`navmcp bench slam`."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Annotated

import typer

from navmcp_edge.interfaces.cli.options import JsonFlag
from navmcp_edge.interfaces.cli.terminal import output


def slam(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="A laser log in CARMEN's format.", show_default=False)],
    max_range: Annotated[float, typer.Option(metavar="METRES", help="Leave out returns from further off.")] = 80.0,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Score against its x and y, a row for each scan.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the robot's mapper on a recorded laser log."""
    from navmcp_edge.bench.slam import read_log, read_reference, report

    began_s, scans = time.perf_counter(), read_log(log, max_range)
    result = report(scans, read_reference(reference, len(scans)) if reference else None)
    result["wall_s"] = round(time.perf_counter() - began_s, 1)
    if as_json:
        print(json.dumps(result))
        return
    output.print(
        "{scans} scans along {path_m} m, recorded in {recorded_s} s and mapped in {wall_s} s.".format_map(result)
    )
    if reference:
        output.print("RMS error: {rms_m} m. Odometry alone: {odometry_rms_m} m.".format_map(result))
