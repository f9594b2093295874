"""The detector in the classifier's place, for a robot that has no classifier and cannot fetch one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.perception import Patches
from navmcp_edge.core.ports import Detector
from navmcp_edge.core.sensing import Image
from navmcp_edge.models.classifier import THRESHOLDS

_BOXES = 32
"""How many are kept of a picture, largest first."""
_LEAST_SCORE = 1e-6


class DetectorClassifier:
    """A label's logit is that of its best box, with each box's score weighed by how much of the crop it spans."""

    def __init__(self, detector: Detector) -> None:
        self.thresholds = THRESHOLDS
        self._detector = detector

    def encode(self, image: Image) -> Floats:
        patches = self._detector.encode(image)
        rows = np.column_stack([patches.boxes, patches.shift, patches.scale, patches.embeddings])
        # Too few boxes are repeated, so that every embedding has the same length.
        return rows[np.resize(np.argsort(-_spans(patches.boxes)), _BOXES)].astype(np.float32).ravel()

    def score(self, embedding: Floats, labels: Sequence[str]) -> Floats:
        boxes, shift, scale, embeddings = np.split(embedding.reshape(_BOXES, -1), [4, 5, 6], axis=1)
        scores = self._detector.score(Patches(boxes, embeddings, shift.ravel(), scale.ravel()), labels)
        best = (scores * _spans(boxes)[:, None]).max(axis=0)
        logits: Floats = logit(best.clip(_LEAST_SCORE, 1 - _LEAST_SCORE))
        return logits

    def embed(self, phrases: Sequence[str]) -> Floats:
        """No phrase is near another: the limits for that were measured on the classifier alone."""
        return np.zeros((len(phrases), 1), np.float32)


def _spans(boxes: Floats) -> Floats:
    spans: Floats = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
    return spans
