"""Fits the thresholds to examined views, and writes them into a bundle's manifest."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from navmcp_edge.bench.perception.boxes import LEAST_SCORE
from navmcp_edge.bench.perception.examine import Examined
from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.files import locked
from navmcp_edge.core.ports import Classifier
from navmcp_edge.models.manifest import read_manifest, write_manifest
from navmcp_edge.perception.confirmation import log_odds

Thresholds = Mapping[str, float]

CHANCE = {"sighting": 0.1, "disagree": 0.15, "agree": 0.75, "room": 0.6}
"""How likely a thing just at each threshold should be to be true. A false sighting costs only a crop. A missed one, or
a true crop that is disagreed with, may cost a wrong "no"; a false one that is agreed to may cost a wrong "yes"."""
_STEPS = {
    "sighting": np.arange(LEAST_SCORE, 0.5, 0.01),
    "disagree": np.arange(-5.5, 0, 0.25),
    "agree": np.arange(0, 5.75, 0.25),
    "room": np.arange(0.2, 1, 0.05),
}
ASPECTS = ("colour", "material", "state")
_RIGHT_SHARE = 0.95
"""Of the readings that are called sure, so that nine in ten are still right in another building."""
_LEAST_SAMPLES = 10
"""Of the true, and of the false. With fewer, a threshold stays as it is."""


def samples_of(examined: Examined, classifier: Classifier) -> dict[str, list[tuple[float, bool]]]:
    """For each threshold, the values that it would be compared with, and whether each is of something true."""
    judged = [d for d in examined.detections if d.embedding is not None]
    crops = [(log_odds(classifier, d.embedding, d.sighting), d.true) for d in judged if d.embedding is not None]
    rooms = []
    if view := examined.room_view:
        name = max(view.sureness, key=view.sureness.__getitem__)
        rooms = [(view.sureness[name] * classifier.thresholds["room"], name == examined.stored.room)]
    boxes = [(detection.sighting.score, detection.true) for detection in examined.detections]
    details = {
        aspect: [(share, r.right) for r in examined.details if r.aspect == aspect and (share := r.choice.probability)]
        for aspect in ASPECTS
    }
    return {"sighting": boxes, "disagree": crops, "agree": crops, "room": rooms} | details


def fit(samples: Sequence[Mapping[str, Sequence[tuple[float, bool]]]], present: Thresholds) -> dict[str, float]:
    fitted = dict(present)
    for name, chance in CHANCE.items():
        pooled = [sample for view in samples for sample in view[name]]
        trues = sum(true for _, true in pooled)
        if min(trues, len(pooled) - trues) >= _LEAST_SAMPLES:
            fitted[name] = best_cut(pooled, chance, _STEPS[name].round(2).tolist())
    for aspect in ASPECTS:
        if len(pooled := [sample for view in samples for sample in view[aspect]]) >= 2 * _LEAST_SAMPLES:
            fitted[aspect] = sure_cut(pooled)
    return fitted


def sure_cut(samples: Sequence[tuple[float, bool]]) -> float:
    """The least share above which enough readings are right. 1 if there is none, so that no reading is sure."""
    for cut in np.arange(0.3, 1, 0.05).round(2).tolist():
        rights = [right for share, right in samples if share > cut]
        # One wrong reading is added, so that a short run of luck does not pass.
        if sum(rights) >= _RIGHT_SHARE * (len(rights) + 1):
            return float(cut)
    return 1.0


def best_cut(samples: Iterable[tuple[float, bool]], chance: float, steps: Sequence[float]) -> float:
    """The threshold among `steps` with the best gain: `1 - chance` for a true sample kept, `-chance` for a false."""
    values, truths = np.array(list(samples)).T
    gains = (values >= np.array(steps)[:, None]) @ (truths - chance)
    best = np.flatnonzero(np.isclose(gains, gains.max()))
    return steps[int(best[len(best) // 2])]


def write_thresholds(bundle: Path, fitted: Thresholds) -> None:
    """Into every variant: those of one bundle were checked at export to give nearly the same outputs."""
    try:
        with locked(bundle.parent):  # As an export does.
            manifest = read_manifest(bundle)
            variants = [v.model_copy(update={"thresholds": v.thresholds | dict(fitted)}) for v in manifest.variants]
            write_manifest(bundle, manifest.model_copy(update={"variants": variants}))
    except OSError as error:
        raise ModelError(f"Cannot write the thresholds into {bundle}: {error.strerror}.") from None
