"""Progress and results in a terminal. Text from users and models is printed as text, never as markup."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from rich.color import Color
from rich.console import Console
from rich.style import Style
from rich.text import Text

from navmcp_edge.core.records import PLANNERS_WORD, Json
from navmcp_edge.core.text import printable

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_THUMBNAIL_COLUMNS = 72
_MAX_THUMBNAILS = 3
_STATUS_STYLES = {"answered": "bold green", "unknown": "bold yellow"}

errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
output = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(vitals: Callable[[], str]) -> Iterator[Callable[[str], None]]:
    """Yields a function that logs one step. A terminal also gets a live line of `vitals`."""

    class Vitals:
        def __rich__(self) -> Text:
            return Text(vitals(), "dim")

    # Printing has a thread of its own: a stalled terminal must not stall the loop that controls the robot.
    with errors.status(Vitals(), refresh_per_second=4), ThreadPoolExecutor(1) as printer:

        def log(step: str) -> None:
            printer.submit(errors.print, Text.assemble((f"[{vitals()}] ", "dim"), printable(step)))

        yield log


def show_result(result: Json) -> None:
    """Print a result, given in its JSON form."""
    output.print(Text(printable(result["answer"]), _STATUS_STYLES.get(result["status"], "bold red")))
    if result["choice"] is not None:
        output.print(f"{'Choice' if result['status'] == 'answered' else 'Best guess'}: {printable(result['choice'])}")
    if basis := result.get("basis"):  # An older service gives none.
        output.print(f"Basis: {basis}. {PLANNERS_WORD * (basis == 'planner')}".rstrip(". ") + ".")
    pairs = [change[side] for change in result.get("changes", ()) for side in ("before", "after")]
    for number, cited in enumerate(pairs or result["citations"]):
        when = cited.get("taken_at") or f"{cited['t']:.0f} s"
        output.print(f"\n  {cited['keyframe']} at {when}: {printable(cited['claim'])}\n  {cited['image']}")
        if output.color_system and number < _MAX_THUMBNAILS and Path(cited["image"]).is_file():
            output.print(_thumbnail(Path(cited["image"]), cited["box"]))
    searched = ", ".join(f"{place['place']} {place['coverage']:.0%}" for place in result["searched"])
    output.print(f"\nSearched: {searched or 'nothing'}", style="dim")
    totals = "{status} ({reason}) in {duration_s:.0f} s, {path_m:.1f} m and {turns} turns; mission {mission}"
    output.print(totals.format_map(result), style="dim")


def _thumbnail(path: Path, box: list[float] | None) -> Text:
    """The picture in half-block characters, two pixels to a cell."""
    with Image.open(path) as picture:
        columns = min(_THUMBNAIL_COLUMNS, output.width - 2)
        small = picture.convert("RGB").resize((columns, 2 * round(columns * picture.height / picture.width / 2)))
    if box:
        ImageDraw.Draw(small).rectangle((np.array(box) * (small.size * 2)).tolist(), outline="yellow")
    pixels, text = np.asarray(small).tolist(), Text()
    for upper, lower in zip(pixels[::2], pixels[1::2], strict=True):
        text.append("  ")
        for top, bottom in zip(upper, lower, strict=True):
            text.append("▀", Style(color=Color.from_rgb(*top), bgcolor=Color.from_rgb(*bottom)))
        text.append("\n")
    text.rstrip()
    return text
