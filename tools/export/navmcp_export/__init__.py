"""Checkpoints to ONNX and GGUF, without torch."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from navmcp_edge.models.store import ModelStore

# The converters are imported on use, so that a start which only checks the store does not load their libraries.


def export_detector(
    source: str,
    out: Path,
    *,
    precision: str = "int8",
    gpu: bool = False,
    force: bool = False,
    store: ModelStore | None = None,
) -> bool:
    """`source` is a name on the hub or a folder; `gpu` adds the FP16 graph. False when `out` was up to date already."""
    from navmcp_export.bundle import export_bundle
    from navmcp_export.detector import DETECTOR

    recipe = DETECTOR if gpu else replace(DETECTOR, add_gpu=None)
    return export_bundle(recipe, source, precision, out, force=force, store=store or ModelStore())


def export_classifier(
    source: str,
    out: Path,
    *,
    precision: str = "int8",
    gpu: bool = False,
    force: bool = False,
    store: ModelStore | None = None,
) -> bool:
    """As `export_detector`."""
    from navmcp_export.bundle import export_bundle
    from navmcp_export.classifier import CLASSIFIER

    recipe = CLASSIFIER if gpu else replace(CLASSIFIER, add_gpu=None)
    return export_bundle(recipe, source, precision, out, force=force, store=store or ModelStore())


def export_summarizer(
    source: str, out: Path, *, precision: str = "q8_0", force: bool = False, store: ModelStore | None = None
) -> bool:
    """`source` is a name on the hub or a folder. False when `out` was up to date already."""
    from navmcp_export.bundle import export_bundle
    from navmcp_export.summarizer import SUMMARIZER

    return export_bundle(SUMMARIZER, source, precision, out, force=force, store=store or ModelStore())
