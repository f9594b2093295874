"""Reads an object's colour, material or state from its crop, and says whether the reading can be relied on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from scipy.special import softmax

from navmcp_edge.core.household import PRIORS
from navmcp_edge.core.ports import Classifier
from navmcp_edge.core.records import Reading, ReadingSource
from navmcp_edge.core.sensing import Box, Image
from navmcp_edge.perception.brightness import lamp_state, screen_state
from navmcp_edge.perception.confirmation import crop

Aspect = Literal["colour", "material", "state"]


@dataclass(frozen=True)
class Detail:
    """What is asked of a crop. Each word stands for the option in its place."""

    aspect: Aspect
    words: tuple[str, ...]


@dataclass(frozen=True)
class Choice:
    index: int
    probability: float | None
    source: ReadingSource
    sure: bool


def read_detail(classifier: Classifier, picture: Image, box: Box, label: str, detail: Detail) -> Choice:
    """By its light, for a thing that shines when on. Otherwise by which wording the classifier prefers."""
    if sorted(detail.words) == ["off", "on"] and (state := _by_light(picture, box, label)):
        return Choice(detail.words.index(state), None, "pixels", sure=True)
    # "Leather sofa" is so common a phrase that it would win for any sofa.
    wordings = [f"something made of {w}" if detail.aspect == "material" else f"{w} {label}" for w in detail.words]
    shares = softmax(classifier.score(classifier.encode(crop(picture, box)), wordings))
    best = int(shares.argmax())
    return Choice(best, float(shares[best]), "classifier", bool(shares[best] > classifier.thresholds[detail.aspect]))


def consensus(readings: Sequence[Reading]) -> tuple[Reading, bool]:
    """The reading that the views of one object come to, and whether the sure ones bear it out by two to one."""
    sure = Counter(reading.reply for reading in readings if reading.sure)
    weights: Counter[str] = Counter()
    for reading in readings:
        weights[reading.reply] += round(100 * (reading.probability or 0.5))
    best = max(readings, key=lambda r: (sure[r.reply], weights[r.reply], r.sure, r.probability or 0))
    return best, best.sure and 3 * sure[best.reply] >= 2 * sure.total()


def _by_light(picture: Image, box: Box, label: str) -> str | None:
    prior = PRIORS.get(label) or PRIORS.get(label.rpartition(" ")[2])
    if prior is None or prior.shines is None:
        return None
    return {"screen": screen_state, "lamp": lamp_state}[prior.shines](picture, box)
