"""Where exported models are kept, and the check that they are whole. Nothing here touches the network."""

from __future__ import annotations

import hashlib
import os
import shlex
import time
from functools import lru_cache
from pathlib import Path

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.settings.models import ModelSettings
from navmcp_edge.models.manifest import MANIFEST, Kind, Manifest, read_manifest

DEFAULT_SOURCES: dict[Kind, str] = {
    "detector": "google/owlvit-base-patch32",
    "summarizer": "HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
    "classifier": "google/siglip2-base-patch16-224",
}

_CHUNK_BYTES = 1 << 20
_SETTLED_S = 2.0
"""The coarsest step of a file system's clock. Within it, a second write could leave a file's times unchanged."""


class ModelStore:
    def __init__(self, root: Path | None = None) -> None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.root = root or cache / "navmcp-edge" / "models"
        self.detector_dir = self.root / "detector"
        self.summarizer_dir = self.root / "summarizer"

    def folder(self, kind: Kind) -> Path:
        return self.root / kind

    def check(self, folder: Path) -> Manifest:
        return check(folder, {self.folder(kind): kind for kind in DEFAULT_SOURCES}.get(folder))


def chosen_model(settings: ModelSettings, kind: Kind) -> Path:
    """The detector, summarizer or classifier that the settings name, or else the store's."""
    named = {"detector": settings.detector, "summarizer": settings.summarizer, "classifier": settings.classifier}
    return named[kind] or ModelStore().folder(kind)


def check(folder: Path, kind: Kind | None = None) -> Manifest:
    """The bundle's manifest, once every byte of every file has been checked against it."""

    def unusable(problem: str) -> ModelError:
        command = f"navmcp export {kind or '|'.join(DEFAULT_SOURCES)}"
        if kind is None or folder != ModelStore().folder(kind):
            command += f" --out {shlex.quote(str(folder))}"
        return ModelError(f"The {kind or 'model'} in {folder} {problem}: run `{command}`.")

    try:
        manifest = read_manifest(folder)
    except FileNotFoundError:
        raise unusable("is missing") from None
    except (OSError, ValueError):
        raise unusable(f"is damaged ({MANIFEST} cannot be read)") from None
    if kind not in (None, manifest.kind):
        raise ModelError(f"{folder} holds a {manifest.kind}: give the folder that `navmcp export {kind}` wrote.")
    for name, record in manifest.files.items():
        try:
            whole = (folder / name).stat().st_size == record.size_bytes and sha256(folder / name) == record.sha256
        except OSError as error:
            raise unusable(f"is damaged ({name}: {error.strerror})") from None
        if not whole:
            raise unusable(f"is damaged ({name} is not as it was exported)")
    return manifest


def sha256(path: Path) -> str:
    """A process reads a file only once while it stays unchanged, however many of its parts ask."""
    status = path.stat()
    if time.time() - status.st_ctime < _SETTLED_S:
        return _sha256.__wrapped__(path, ())
    return _sha256(path, (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=64)
def _sha256(path: Path, version: tuple[int, ...]) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()
