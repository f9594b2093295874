"""SigLIP 2 in transformers, used as its documentation shows, but for the labels: both sides embed those once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from navmcp_edge.bench.latency.known import SUBJECTS, crops
from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.sensing import Image
from navmcp_edge.models.store import check

_TEXT_TOKENS = 64


class TransformersClassifier:
    """The checkpoint that a bundle was exported from, with the bundle's prompt."""

    def __init__(self, bundle: Path, labels: Sequence[str], threads: int) -> None:
        import torch
        import transformers

        manifest = check(bundle, "classifier")
        name, revision = manifest.source.name, manifest.source.revision
        torch.set_num_threads(threads)
        transformers.logging.disable_progress_bar()
        self._processor: Any = transformers.AutoProcessor.from_pretrained(name, revision=revision)
        self._model: Any = transformers.AutoModel.from_pretrained(name, revision=revision)
        phrases = [f"{manifest.settings['prompt']}{label}" for label in labels]
        tokens = self._processor(text=phrases, padding="max_length", max_length=_TEXT_TOKENS, return_tensors="pt")
        with torch.inference_mode():
            self._labels = torch.nn.functional.normalize(self._model.text_model(**tokens).pooler_output)

    def score(self, image: Image) -> Floats:
        """A cosine for each label."""
        import torch

        with torch.inference_mode():
            seen = self._model.vision_model(**self._processor(images=image, return_tensors="pt")).pooler_output
            return np.asarray((self._labels @ torch.nn.functional.normalize(seen)[0]).numpy())


def auc(score: Callable[[Image], Floats]) -> float:
    """The chance that a crop with its own subject outscores a crop with another's. Scores follow `SUBJECTS`."""
    rows = [(score(image), [subject == each for each in SUBJECTS.values()]) for image, subject in crops()]
    scores, true = (np.concatenate(part) for part in zip(*rows, strict=True))
    return round(float(mannwhitneyu(scores[true], scores[~true]).statistic / true.sum() / (~true).sum()), 4)
