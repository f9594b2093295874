"""`navmcp doctor`: checks every link from the GPU to DDS, and says how to mend each. It moves nothing."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.options import JsonFlag
from navmcp_edge.interfaces.cli.terminal import output
from navmcp_edge.interfaces.doctor.computer import Computer
from navmcp_edge.interfaces.doctor.examination import examine

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


def doctor(
    as_json: JsonFlag = False,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")] = None,
    state_dir: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the ledger goes.")] = None,
) -> None:
    """Check the computer, the models, the robot and the camera, and say how to mend each. Moves nothing."""
    checks, counts = [], Counter[str]()
    for name, finding in examine(Computer(), config, {"storage.state_dir": state_dir}):
        checks.append({"name": name} | asdict(finding))
        counts[finding.status] += 1
        if not as_json:
            status = (f"{finding.status:8}", _STYLES[finding.status])
            output.print(Text.assemble(status, f"{name:14}", printable(finding.detail)))
    if as_json:
        print(json.dumps({"schema": 1, "ok": not counts["failed"], "checks": checks}))
    else:
        output.print("\n" + ", ".join(f"{counts[status]} {status}" for status in _STYLES))
    raise typer.Exit(1 if counts["failed"] else 0)
