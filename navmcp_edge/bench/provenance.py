"""What a run was made with, and whether two runs were made with the same."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from navmcp_edge.assembly.policies import robotnav_bundle
from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.profiles import merge
from navmcp_edge.models.manifest import MANIFEST, read_manifest
from navmcp_edge.models.store import check, chosen_model, sha256

_UNRECORDED: Any = dict.fromkeys(("storage", "habitat", "judge", "service", "recording", "slurm"), True)
_UNRECORDED |= {"models": {"threads"}, "bench": {"cache"}}
"""What differs from shard to shard, or from day to day, without changing what the robot does."""
LOCATIONS = frozenset(
    ("models.detector", "models.summarizer", "models.projector", "planner.projector", "robotnav.bundle")
) | {"models.classifier", "planner.key_file", "planner.key_env", "profiles"}
"""These may differ between machines. What they lead to is compared instead: a model's hash, a profile's values."""
_LIBRARIES = ("navmcp-edge", "onnxruntime", "onnxruntime-gpu", "llama-cpp-python", "rapidocr")


def recorded(settings: Settings) -> Json:
    return settings.model_dump(mode="json", exclude=_UNRECORDED)


def flattened(settings: Json) -> Json:
    """By dotted name. A setting that a later release added has the value that it had in effect."""
    defaults = merge(recorded(Settings()), {"sim": {"body": "ideal"}})
    flat = dict(_leaves(merge(defaults, {section: settings[section] for section in defaults if section in settings})))
    return flat | {"mission.ablations": sorted(set(flat["mission.ablations"]))}


def carried_on(earlier: Json, settings: Settings) -> Settings:
    """A run from before the field body goes on with the ideal one, and the speeds that it had then."""
    if "body" in earlier.get("sim", {"body": None}) or "body" in settings.sim.model_fields_set:
        return settings
    speeds = {name: flattened(earlier)[f"robot.{name}"] for name in ("max_reverse_mps", "max_sideways_mps")}
    return settings.changed(sim={"body": "ideal"}, robot=speeds)


def differences(one: Json, other: Json) -> list[str]:
    first, second = flattened(one), flattened(other)
    return sorted(name for name in first.keys() | second.keys() if first.get(name) != second.get(name))


def model_hashes(settings: Settings) -> dict[str, str | None]:
    """SHA-256 of each model that the settings use; None for one that is not on this machine."""
    models, planner = settings.models, settings.planner
    paths = {
        "detector": chosen_model(models, "detector"),
        "summarizer": chosen_model(models, "summarizer"),
        "projector": models.projector,
        "robotnav": robotnav_bundle(settings) if settings.mission.executor == "robotnav" else None,
        "planner": Path(planner.model).expanduser() if planner.kind == "local" and planner.model else None,
        "planner_projector": planner.projector if planner.kind == "local" else None,
    }
    hashes = {name: _hash(path) for name, path in paths.items() if path}
    return hashes | {"classifier": _classifier_hash(chosen_model(models, "classifier"))}


def versions() -> dict[str, str]:
    found = {}
    for library in _LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found


def _classifier_hash(folder: Path) -> str | None:
    """Of its files and thresholds. None for a damaged one too, since the detector then served in its place."""
    try:
        thresholds = [sorted(variant.thresholds.items()) for variant in check(folder, "classifier").variants]
    except ModelError:
        return None
    return hashlib.sha256(f"{_hash(folder)} {thresholds}".encode()).hexdigest()


def _hash(path: Path) -> str | None:
    if path.is_file():
        return sha256(path)
    if not (path / MANIFEST).is_file():
        return None
    # Loading checks each file against the manifest. What was computed at export varies with the processor.
    manifest = read_manifest(path)
    samples = {graph.reference for variant in manifest.variants for graph in variant.graphs.values()}
    samples |= {variant.files["phrases"] for variant in manifest.variants if "phrases" in variant.files}
    lines = [f"{file.sha256}  {name}\n" for name, file in sorted(manifest.files.items()) if name not in samples]
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _leaves(table: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
