"""One ONNX graph of a bundle, with what was stored at export to build it and to check what runs it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from navmcp_edge.core.errors import ModelError
from navmcp_edge.models.engine import Engine, Tensors
from navmcp_edge.models.manifest import GraphRecord, Manifest, Variant

GPU_PRECISIONS = ("fp16", "fp32")
"""Fastest first. TensorRT cannot read ONNX Runtime's quantized operators."""

Case = tuple[Tensors, Tensors]
"""Inputs, and the outputs that they should give."""


class WrongOutputs(ModelError):
    """An engine runs, but does not reproduce the reference."""


@dataclass(frozen=True)
class BundledGraph:
    folder: Path
    manifest: Manifest
    variant: Variant
    part: str

    @property
    def path(self) -> Path:
        return self.folder / self.variant.files[self.part]

    @property
    def record(self) -> GraphRecord:
        return self.variant.graphs[self.part]

    @property
    def hashes(self) -> list[str]:
        """Of the graph and of the weights that it keeps in other files."""
        return [self.manifest.files[name].sha256 for name in (self.variant.files[self.part], *self.record.data)]

    def prove(self, engine: Engine) -> None:
        """Raises `ModelError` unless the engine reproduces the reference. A CPU graph may come without one."""
        if self.part not in self.variant.graphs:
            return
        for inputs, expected in read_cases(self.folder / self.record.reference):
            name, error = worst_error(engine.run(inputs), expected)
            if error > self.record.tolerance:
                raise WrongOutputs(
                    f"{engine.name} does not reproduce the reference of {self.path}: {name!r} is off by {error:.3g} "
                    f"where {self.record.tolerance:g} is allowed. Export the {self.manifest.kind} again with --force."
                )


def gpu_graph(folder: Path, manifest: Manifest, part: str) -> BundledGraph:
    for precision in GPU_PRECISIONS:
        for variant in manifest.variants:
            if variant.precision == precision and part in _for_gpu(variant):
                return BundledGraph(folder, manifest, variant, part)
    raise _no_gpu_graph(folder, manifest)


def gpu_graphs(folder: Path, manifest: Manifest) -> list[BundledGraph]:
    """The parts of its fastest variant for a GPU."""
    for precision in GPU_PRECISIONS:
        for variant in manifest.variants:
            if variant.precision == precision and _for_gpu(variant):
                return [BundledGraph(folder, manifest, variant, part) for part in _for_gpu(variant)]
    raise _no_gpu_graph(folder, manifest)


def _for_gpu(variant: Variant) -> list[str]:
    return [part for part, record in variant.graphs.items() if not record.cpu_only]


def _no_gpu_graph(folder: Path, manifest: Manifest) -> ModelError:
    remedy = "llama.cpp needs none" if manifest.kind == "summarizer" else f"run `navmcp export {manifest.kind}`"
    return ModelError(f"The {manifest.kind} in {folder} has no graph for a GPU: {remedy}.")


def cpu_graph(folder: Path, manifest: Manifest, part: str) -> BundledGraph:
    for variant in manifest.variants:
        if variant.precision != "fp16" and part in variant.files:
            return BundledGraph(folder, manifest, variant, part)
    kind = manifest.kind
    raise ModelError(f"The {kind} in {folder} has no variant for a CPU: run `navmcp export {kind} --force`.")


def worst_error(outputs: Tensors, expected: Tensors) -> tuple[str, float]:
    """The output that differs most, and the norm of its difference over the norm of what was expected."""

    def error(name: str) -> float:
        found, wanted = outputs.get(name), expected[name].astype(np.float64)
        if found is None or found.shape != wanted.shape or not np.isfinite(found).all():
            return math.inf
        return math.sqrt(np.square(found - wanted).sum() / (np.square(wanted).sum() or 1))

    return max(((name, error(name)) for name in expected), key=lambda pair: pair[1])


def write_cases(path: Path, cases: Sequence[Case]) -> None:
    arrays = {
        f"{index}:{side}:{name}": array
        for index, case in enumerate(cases)
        for side, tensors in zip(("in", "out"), case, strict=True)
        for name, array in tensors.items()
    }
    np.savez_compressed(path, **arrays)  # type: ignore[arg-type]


def read_cases(path: Path) -> Iterator[Case]:
    with np.load(path) as arrays:

        def named(prefix: str) -> Tensors:
            return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}

        for index in dict.fromkeys(key.partition(":")[0] for key in arrays):
            yield named(f"{index}:in:"), named(f"{index}:out:")
