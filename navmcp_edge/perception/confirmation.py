"""The classifier's second opinion on a box, and its vote on a room."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import softmax

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.household import PRIORS
from navmcp_edge.core.ports import Classifier
from navmcp_edge.core.records import Sighting
from navmcp_edge.core.sensing import Box, Image
from navmcp_edge.core.vocabulary import BACKGROUND, OBJECTS

_PADDING = 0.12
_LEAST_CROP = 0.2
"""As a share of the picture's height. A tighter crop has too few pixels to read."""
_MOST_LOG_ODDS = 6.0
"""A softmax over words is overconfident, and one crop must not outweigh any number of others."""
_WRONG_SIZE_LOG_ODDS = 2.0
"""Against a rival that is smaller than depth shows, since a crop has no scale. Depth errs too, so it is no veto."""


def crop(picture: Image, box: Box) -> Image:
    """The box with a margin, made squarer where the picture allows, since the models' input is square."""
    height, width = picture.shape[:2]
    across, down = (box[2] - box[0]) * width, (box[3] - box[1]) * height
    least = max(0.7 * max(across, down), _LEAST_CROP * height)
    spans = []
    for low, high, size, pixels in ((box[1], box[3], down, height), (box[0], box[2], across, width)):
        middle, half = (low + high) / 2 * pixels, max(size, least) * (0.5 + _PADDING)
        spans.append(slice(max(0, round(middle - half)), min(pixels, round(middle + half))))
    return picture[spans[0], spans[1]]


def log_odds(classifier: Classifier, embedding: Floats, sighting: Sighting) -> float:
    """That a sighting's crop shows its label rather than the likeliest other thing in the vocabulary."""
    rivals, longest_m = _rivals(sighting.label), max(sighting.width_m, sighting.height_m)
    too_large = np.array([word in PRIORS and longest_m > PRIORS[word].size_m[1] for word in rivals])
    scores = classifier.score(embedding, (sighting.label, *rivals))
    best_rival = max(scores[1:] - _WRONG_SIZE_LOG_ODDS * too_large)
    return float(np.clip(scores[0] - best_rival, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))


def room_votes(classifier: Classifier, embedding: Floats, names: Sequence[str]) -> dict[str, float]:
    """How likely a whole view is to be of each kind of room."""
    return dict(zip(names, softmax(classifier.score(embedding, names)).tolist(), strict=True))


@lru_cache(maxsize=256)
def _rivals(label: str) -> tuple[str, ...]:
    """The words that compete with a label. Its own kinds do not: a bar stool is no rival to a stool."""
    return (*(word for word in BACKGROUND if word != label), *(word for word in OBJECTS if not _same_kind(word, label)))


def _same_kind(word: str, label: str) -> bool:
    word, label = word.removesuffix("s"), label.removesuffix("s")
    return word.endswith(label) or label.endswith(f" {word}")
