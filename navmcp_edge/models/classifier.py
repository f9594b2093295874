"""SigLIP 2: weighs words against a picture. The image and text towers are separate graphs behind the engine port."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from pydantic import BaseModel
from tokenizers import Tokenizer

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.sensing import Image
from navmcp_edge.core.settings.models import EngineName
from navmcp_edge.core.text import plain_text
from navmcp_edge.models.engine import Engine, Tensors
from navmcp_edge.models.engine_choice import ChosenEngine, open_engine
from navmcp_edge.models.inputs import require_picture
from navmcp_edge.models.store import check

THRESHOLDS = {"agree": 0.25, "disagree": -2.25, "room": 0.55, "colour": 0.55, "material": 1.0, "state": 1.0}
"""What the exporter writes into a manifest, and what stands in for a key that an older manifest lacks."""
CACHED_LABELS = 1024
"""3 KB each, besides the phrases that come with the bundle."""
_LABEL_CHARS = 400
"""More than the text tower's 64 tokens hold; it bounds the tokenizer's work."""


class ClassifierSettings(BaseModel):
    patch_px: int
    grid: int
    """Patches along each side of the square that a picture is stretched to."""
    prompt: str
    """Goes before each label."""
    logit_scale: float
    logit_bias: float


def picture_inputs(image: Image, side: int, grid: int) -> Tensors:
    """What the image graph takes: the picture stretched to a square as in training, in patches of `side` pixels."""
    square = np.asarray(PIL.Image.fromarray(image).resize((grid * side,) * 2, PIL.Image.Resampling.BILINEAR))
    return {"pixels": square.reshape(grid, side, grid, -1).swapaxes(1, 2).reshape(grid * grid, -1).astype(np.float32)}


class TokenTable:
    """Turns phrases into the text graph's input. The table stays on disk, and only the rows in use are read."""

    def __init__(self, folder: Path, files: Mapping[str, str]) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / files["tokenizer"]))
        self._rows: NDArray[Any] = np.load(folder / files["tokens"], mmap_mode="r")

    def inputs(self, phrases: Sequence[str]) -> Tensors:
        rows = self._rows[np.array([self._tokenizer.encode(phrase).ids for phrase in phrases])]
        return {"words": rows["levels"] * rows["step"][..., None]}


class SiglipClassifier:
    def __init__(
        self,
        image: ChosenEngine,
        text: Engine,
        tokens: TokenTable,
        ready: Mapping[str, Floats],
        settings: ClassifierSettings,
    ) -> None:
        self.engine = image.name
        self.engine_notes = image.notes
        self.thresholds = THRESHOLDS | image.variant.thresholds
        self._image = image
        self._text = text
        self._tokens = tokens
        self._ready = ready
        self._settings = settings
        self._embedded = lru_cache(maxsize=CACHED_LABELS)(self._embed)

    def encode(self, image: Image) -> Floats:
        require_picture(image)
        return self._image.run(picture_inputs(image, self._settings.patch_px, self._settings.grid))["embedding"].ravel()

    def score(self, embedding: Floats, labels: Sequence[str]) -> Floats:
        if not labels:
            return np.zeros(0, np.float32)
        # Unlike `@`, einsum wakes no BLAS threads, which would go on spinning afterwards.
        cosines = np.einsum("qd,d->q", self.embed(labels), embedding)
        logits: Floats = cosines * self._settings.logit_scale + self._settings.logit_bias
        return logits

    def embed(self, phrases: Sequence[str]) -> Floats:
        return np.stack([self._ready[phrase] if phrase in self._ready else self._query(phrase) for phrase in phrases])

    def _query(self, label: str) -> Floats:
        phrase = " ".join(plain_text(label[:_LABEL_CHARS]).lower().split())
        return self._ready[phrase] if phrase in self._ready else self._embedded(phrase)

    def _embed(self, phrase: str) -> Floats:
        return self._text.run(self._tokens.inputs([self._settings.prompt + phrase]))["embeddings"].ravel()


def load_classifier(folder: Path, *, threads: int, engine: EngineName = "cpu") -> SiglipClassifier:
    manifest = check(folder, "classifier")
    image = open_engine(folder, manifest, "image", engine=engine, threads=threads)
    # Most phrases come embedded and the rest are remembered, so the text tower is not worth a GPU's memory.
    text = open_engine(folder, manifest, "text", engine="cpu", threads=threads)
    with np.load(folder / text.variant.files["phrases"]) as stored:
        ready = dict(zip(stored["phrases"].tolist(), stored["embeddings"], strict=True))
    settings = ClassifierSettings.model_validate(manifest.settings)
    return SiglipClassifier(image, text, TokenTable(folder, text.variant.files), ready, settings)
