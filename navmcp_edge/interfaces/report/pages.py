"""Stories and maps as HTML. Every value is escaped by the templates, so text from people and models stays text."""

from __future__ import annotations

import base64
import hashlib
import io
from functools import partial
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from PIL import Image

from navmcp_edge.core.records import COVERED, Json
from navmcp_edge.interfaces.report.story import tell
from navmcp_edge.ledger.history import Record

_PACKAGE = "navmcp_edge.interfaces"
_JPEG_QUALITY = 80


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


_templates = Environment(loader=PackageLoader(_PACKAGE), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_templates.filters["clock"] = _clock
_templates.filters["date"] = lambda time: str(time)[:16].replace("T", " ") + " UTC"
_templates.globals["COVERED"] = COVERED


def render(template: str, **values: object) -> bytes:
    # A model's arguments may hold half a surrogate pair.
    return _templates.get_template(template).render(values).encode(errors="replace")


def inline(*names: str) -> tuple[Markup, str]:
    """These static files as one text to put in a page, and the source by which its security policy allows that."""
    text = "\n".join((files(_PACKAGE) / "static" / name).read_text(encoding="utf-8") for name in names)
    return Markup(text), f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def report_page(record: Record, state_dir: Path) -> bytes:
    """A whole file. It holds its pictures, runs no script, and its own policy forbids it to fetch anything."""
    style, source = inline("story.css")
    story = tell(record, partial(_embedded, state_dir))
    return render("report.html", story=story, style=style, style_source=source, address="src")


def _embedded(state_dir: Path, keyframe: Json, width_px: int) -> str | None:
    if keyframe["image"] is None:
        return None
    try:
        with Image.open(state_dir / keyframe["image"]) as picture:
            picture.thumbnail((width_px, width_px))
            picture.save(jpeg := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    except OSError:
        return None
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
