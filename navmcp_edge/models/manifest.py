"""A bundle's `manifest.json`: where the model came from, its files, and the variants that they make up."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from navmcp_edge.core.errors import ModelError

MANIFEST = "manifest.json"
FORMAT = 1
"""Raised only when an older release would misread a bundle. New keys, files and variants are passed over."""

Kind = Literal["detector", "summarizer", "classifier", "robotnav"]


class NewerBundle(ModelError):
    """The bundle is not damaged, so nothing may replace it unasked."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class FileRecord(_Record):
    size_bytes: int
    sha256: str


class Source(_Record):
    name: str
    """A name on the hub, or an absolute path."""
    revision: str | None
    """The hub's commit; None for a folder."""
    sha256: dict[str, str]
    """Of each checkpoint file."""


class ShapeRange(_Record):
    least: tuple[int, ...]
    usual: tuple[int, ...]
    """TensorRT picks its kernels for this shape."""
    most: tuple[int, ...]


class GraphRecord(_Record):
    """What an engine for one ONNX graph is built from and checked against."""

    data: list[str] = []
    """The files beside the graph that hold its weights."""
    profile: dict[str, ShapeRange] = {}
    """For each input whose shape varies."""
    reference: str
    """The file of inputs and the outputs that they gave at export."""
    tolerance: float
    """For each output: the norm of its difference from the reference, over the norm of the reference."""
    cpu_only: bool = False
    """No GPU is offered it, and no engine is built for it."""


class Variant(_Record):
    """One way to run the model. Scores move with precision, so each variant has thresholds of its own."""

    precision: str
    files: dict[str, str]
    """File names by the part that they play."""
    thresholds: dict[str, float] = {}
    graphs: dict[str, GraphRecord] = {}
    """By the same parts as `files`."""


class Manifest(_Record):
    format: int = FORMAT
    kind: Kind
    source: Source
    variants: list[Variant]
    settings: dict[str, JsonValue]
    """What the loader of this kind needs besides the files."""
    files: dict[str, FileRecord] = {}


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


def write_manifest(folder: Path, manifest: Manifest) -> None:
    fields = manifest.model_dump(mode="json")
    (folder / MANIFEST).write_text(json.dumps({**fields, "checksum": _checksum(fields)}, indent=2) + "\n", "utf-8")


def read_manifest(folder: Path) -> Manifest:
    """Raises OSError when there is none, and ValueError when it is damaged or someone else's."""
    fields = json.loads((folder / MANIFEST).read_bytes())
    if not isinstance(fields, dict):
        raise ValueError("not a bundle's manifest")
    if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
        raise NewerBundle(
            f"The model in {folder} was exported by a newer release (format {fields['format']}; this one reads "
            f"{FORMAT}): upgrade navmcp-edge, or remove that folder and run `navmcp export` again."
        )
    # One flipped bit in a threshold is still valid JSON.
    if fields.pop("checksum", None) != _checksum(fields):
        raise ValueError("wrong checksum")
    return Manifest.model_validate(fields)
