"""Which words of the vocabulary mean what another does, by the classifier's text embeddings."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.ports import Classifier
from navmcp_edge.core.query import FOR_A_USE
from navmcp_edge.core.targets import Kinship
from navmcp_edge.core.vocabulary import OBJECTS

_SAME, _RELATED = 0.78, 0.4
"""Cosines, about the vocabulary's mean. `docs/questions.md` gives how these and the next were chosen."""
_SERVES, _SERVES_BEST, _OF_THE_BEST = 0.31, 0.35, 0.6
_LONGEST_USE = 3
"""In words. A longer one is near whatever it mentions, and not what would serve."""
_WORDINGS = (FOR_A_USE, "a thing used to ", "a place to ")


def kinship(classifier: Classifier, name: str) -> Kinship:
    words = classifier.embed(OBJECTS)
    centre = words.mean(axis=0)

    def meanings(phrases: Sequence[str]) -> Floats:
        return _unit(classifier.embed(phrases) - centre)

    if not name.startswith(FOR_A_USE):
        cosines = np.einsum("wd,d->w", _unit(words - centre), meanings([name])[0])
        # A "table lamp" is very near "lamp" and a "gaming chair" near "office chair", but they are not the same.
        same = [word for word in _above(cosines, _SAME)[:1] if not name.endswith(word.split()[-1])]
        return Kinship(tuple(same), _above(cosines, _RELATED))
    use = name.removeprefix(FOR_A_USE)
    own, any_use = (meanings([wording + verb for wording in _WORDINGS]) for verb in (use, "use"))
    # Every use shares the direction of "something to", which says nothing of this one.
    direction = _unit(own - (own * any_use).sum(axis=1, keepdims=True) * any_use).mean(axis=0)
    cosines = np.einsum("wd,d->w", _unit(words - centre), _unit(direction))
    cosines[[word in use for word in OBJECTS]] = 0
    serving = _above(cosines, max(_SERVES, _OF_THE_BEST * float(cosines.max())))
    clear = cosines.max() >= _SERVES_BEST and len(use.split()) <= _LONGEST_USE
    return Kinship(serving if clear else (), serving)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def _above(cosines: Floats, least: float) -> tuple[str, ...]:
    return tuple(OBJECTS[index] for index in np.argsort(-cosines) if cosines[index] >= least)
