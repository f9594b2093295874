"""`navmcp report` and `navmcp missions`."""

from __future__ import annotations

import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.result import JSON_SCHEMA
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.options import JsonFlag, with_settings
from navmcp_edge.interfaces.cli.terminal import errors, output

_LISTED = ("mission", "started_at", "question", "status", "reason", "answer", "choice", "basis", "path_m", "duration_s")
_FIRST_YEAR, _LAST_YEAR = 1970, 9000


def _day(text: str) -> Any:
    return typer.Option(metavar="YYYY-MM-DD", formats=["%Y-%m-%d"], help=text)


@with_settings("storage")
def report(
    settings: Settings,
    mission: Annotated[str | None, typer.Argument(metavar="[MISSION]", help="The latest if not given.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.html", help="report-MISSION.html if not given.")] = None,
) -> None:
    """Write a mission's answer, evidence, map and timeline as one HTML file."""
    from navmcp_edge.interfaces.report.pages import report_page
    from navmcp_edge.ledger.history import read_mission

    record = read_mission(settings.storage.state_dir, mission)
    page = report_page(record, settings.storage.state_dir)
    out = (out or Path(f"report-{record.summary['mission']}.html")).absolute()
    try:
        if out.is_file() and out.stat().st_size and out.suffix.lower() not in (".html", ".htm"):
            raise BadInput(f"{out} exists and is not an HTML file. Give --out a name that ends in .html.")
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(page)
    except OSError as error:
        raise BadInput(f"Cannot write the report to {out}: {error.strerror}. Choose another --out.") from None
    output.print(printable(str(out)))


@with_settings("storage")
def missions(
    settings: Settings,
    search: Annotated[str, typer.Option(metavar="WORDS", help="Only those that have all these words.")] = "",
    since: Annotated[datetime | None, _day("Only those of this day or later.")] = None,
    until: Annotated[datetime | None, _day("Only those of this day or earlier.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, max=10**9, help="Only the newest N.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the missions in the ledger, newest first."""
    from navmcp_edge.ledger.history import list_missions

    if not all(_FIRST_YEAR <= day.year <= _LAST_YEAR for day in (since, until) if day):
        raise BadInput(f"Give days from the years {_FIRST_YEAR} to {_LAST_YEAR}.")
    found = list_missions(settings.storage.state_dir, limit or -1, 0, search, since, until and until + timedelta(1))
    if as_json:
        print(json.dumps({"schema": JSON_SCHEMA, "missions": [{key: row[key] for key in _LISTED} for row in found]}))
        return
    if not found:
        errors.print(
            printable(f"There are no {'such ' * any((search, since, until))}missions in {settings.storage.state_dir}.")
        )
    for row in found:
        answer = f"  ->  {row['answer']}" if row["status"] == "answered" else ""
        answer += " (on the planner's word)" * (row["basis"] == "planner")
        output.print(printable(f"{row['mission']}  {row['status']:<11}  {row['question']}{answer}"))
