"""`navmcp bench perception`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.options import JsonFlag, with_settings
from navmcp_edge.interfaces.cli.terminal import errors, output

_ROWS = (
    ("detection", "Things found", "{found} of {things}"),
    ("detection", "Boxes: true, false", "{true_boxes}, {false_boxes}"),
    ("confirmation", "True crops: agreed, rejected", "{true_agreed}, {true_rejected} of {true}"),
    ("confirmation", "False crops: agreed, rejected", "{false_agreed}, {false_rejected} of {false}"),
    ("rooms", "Views that vote rightly", "{views_right} of {views}"),
    ("rooms", "Rooms: named, rightly", "{named}, {named_right} of {rooms}"),
    *(
        (part, f"{part.capitalize()}: right; right of the sure", "{right} of {read}; {sure_right} of {sure}")
        for part in ("colour", "material", "state", "brightness")
    ),
)


@with_settings()
def perception(
    settings: Settings,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[EPISODES]...", help="Files or folders whose scenes to render.")
    ] = None,
    generated: Annotated[int, typer.Option(min=0, max=100, metavar="N", help="Render N generated homes.")] = 0,
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="More views of the scenes, labelled.")] = None,
    views: Annotated[Path, typer.Option(metavar="DIR", help="Where views are stored.")] = Path("perception-views"),
    write: Annotated[bool, typer.Option("--write", help="Put the fitted thresholds into the bundles.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Score detection, confirmation, room names, colour and state on stored views, and fit the thresholds."""
    from navmcp_edge.bench.perception.run import measure, store_views
    from navmcp_edge.bench.perception.truth import sites_named
    from navmcp_edge.bench.perception.views import ViewStore
    from navmcp_edge.interfaces.startup import fetch_and_load_models

    def report(line: str) -> None:
        errors.print(printable(line))

    store, sites = ViewStore(views), sites_named(files or (), generated, labels)
    try:
        if not (stored := store_views(store, sites, settings.robot, report)):
            raise BadInput(f"There are no views in {views}. Name an episode file, or give --generated 4.")
        if write and len({view.building for view in stored}) < 2:
            raise BadInput("--write needs views of two buildings or more, so that the fit is checked on another.")
        summary = measure(fetch_and_load_models(settings), settings.models, store, stored, report)
    except OSError as error:
        raise BadInput(f"Cannot write in {views}: {error.strerror}. Give another --views.") from None
    if as_json:
        print(json.dumps(summary))
    else:
        _show(summary)
    if write:
        _write(settings, summary["thresholds"]["fitted"])


def _write(settings: Settings, fitted: dict[str, float]) -> None:
    from navmcp_edge.bench.perception.thresholds import write_thresholds
    from navmcp_edge.models.store import chosen_model

    detector, classifier = (chosen_model(settings.models, kind) for kind in ("detector", "classifier"))
    write_thresholds(classifier, {name: value for name, value in fitted.items() if name != "sighting"})
    write_thresholds(detector, {"sighting": fitted["sighting"]})
    errors.print(printable(f"Wrote the thresholds into {detector} and {classifier}."))


def _show(summary: Json) -> None:
    for source, scored in summary["sources"].items():
        table = Table(printable(source), "Present thresholds", "Fitted on other buildings")
        for part, title, cell in _ROWS:
            table.add_row(title, *(cell.format_map(scored[column][part]) for column in ("present", "held_out")))
        output.print(table)
    table, thresholds = Table("Threshold", "Present", "Fitted on all"), summary["thresholds"]
    for name, present in thresholds["present"].items():
        table.add_row(name, f"{present:g}", f"{thresholds['fitted'][name]:g}")
    output.print(table)
    output.print(f"{summary['views']} views of {len(summary['buildings'])} buildings, in {summary['cpu_s']} CPU s.")
