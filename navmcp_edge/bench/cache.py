"""Keeps what a model gave for each exact input, so that a second run over the same views skips the models."""

from __future__ import annotations

import copy
import hashlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from navmcp_edge.assembly.models import Models
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.perception import Patches, Reply, VisualQuestion
from navmcp_edge.core.ports import Classifier, Detector, Summarizer
from navmcp_edge.core.sensing import Image
from navmcp_edge.core.settings.models import ModelSettings
from navmcp_edge.models.manifest import MANIFEST, Kind, read_manifest
from navmcp_edge.models.store import chosen_model


class Cache:
    def __init__(self, folder: Path, model: str) -> None:
        """`model` must change whenever the model's outputs might."""
        self._folder, self._model = folder, model
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise NavmcpError(f"Cannot keep a cache in {folder}: {error.strerror}.") from None

    def get(self, array: Any, words: object, compute: Callable[[], Sequence[Any]]) -> list[Any]:
        key = hashlib.sha256(repr((self._model, array.shape, words)).encode() + array.tobytes())
        file = self._folder / f"{key.hexdigest()[:32]}.npz"
        try:
            with np.load(file) as kept:
                return list(kept.values())
        except (OSError, ValueError, EOFError, BadZipFile):
            arrays = compute()
        # Other processes may be reading it, so it appears whole.
        with suppress(OSError), tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            np.savez(partial := Path(scratch, file.name), *arrays)
            partial.replace(file)
        return list(arrays)


def cached(models: Models, chosen: ModelSettings, folder: Path) -> Models:
    def cache(kind: Kind, model: object) -> Cache:
        return Cache(folder, _identity(chosen, kind, model))

    return replace(
        models,
        detector=CachedDetector(models.detector, cache("detector", models.detector)),
        summarizer=CachedSummarizer(models.summarizer, cache("summarizer", models.summarizer)),
        classifier=CachedClassifier(models.classifier, cache("classifier", models.classifier)),
    )


def _identity(chosen: ModelSettings, kind: Kind, model: object) -> str:
    """What a model's outputs depend on. Its thresholds are left out, so that writing them keeps the cache."""
    path: Path = chosen_model(chosen, kind)
    if (path / MANIFEST).is_file():
        made_of: object = read_manifest(path).model_dump(include={"files", "settings"})
    else:
        made_of = [(file, file.stat().st_mtime_ns) for file in (path, chosen.projector) if file and file.exists()]
    return repr((type(model).__name__, getattr(model, "engine", None), made_of))


class CachedDetector:
    def __init__(self, detector: Detector, cache: Cache) -> None:
        self._detector, self._cache = detector, cache
        self.engine, self.threshold = detector.engine, detector.threshold

    def encode(self, image: Image) -> Patches:
        return Patches(*self._cache.get(image, None, lambda: astuple(self._detector.encode(image))))

    def score(self, patches: Patches, labels: Sequence[str]) -> Floats:
        return self._detector.score(patches, labels)


class CachedClassifier:
    def __init__(self, classifier: Classifier, cache: Cache) -> None:
        self._classifier, self._cache = classifier, cache
        self.thresholds = classifier.thresholds

    def with_thresholds(self, thresholds: Mapping[str, float]) -> CachedClassifier:
        changed = copy.copy(self)
        changed.thresholds = thresholds
        return changed

    def encode(self, image: Image) -> Floats:
        return np.asarray(self._cache.get(image, None, lambda: [self._classifier.encode(image)])[0])

    def score(self, embedding: Floats, labels: Sequence[str]) -> Floats:
        kept = self._cache.get(embedding, tuple(labels), lambda: [self._classifier.score(embedding, labels)])
        return np.asarray(kept[0])

    def embed(self, phrases: Sequence[str]) -> Floats:
        return self._classifier.embed(phrases)


class CachedSummarizer:
    def __init__(self, summarizer: Summarizer, cache: Cache) -> None:
        self._summarizer, self._cache = summarizer, cache
        self.interrupt = summarizer.interrupt

    def read(self, image: Image, queries: Sequence[VisualQuestion]) -> list[Reply]:
        def compute() -> list[Any]:
            return [np.array(part) for reply in self._summarizer.read(image, queries) for part in astuple(reply)]

        kept = self._cache.get(image, tuple(queries), compute)
        return [Reply(str(text), tuple(shares.tolist())) for text, shares in zip(kept[::2], kept[1::2], strict=True)]
