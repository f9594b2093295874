"""The detector's boxes in a stored view, each with the truth about it and what the classifier is shown of it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from random import Random

from navmcp_edge.bench.perception.views import StoredView, Thing
from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.ports import Classifier, Detector
from navmcp_edge.core.records import Sighting
from navmcp_edge.core.sensing import Box, Image
from navmcp_edge.perception.confirmation import crop
from navmcp_edge.perception.relief import Relief, relief
from navmcp_edge.perception.sightings import Cloud, find_sightings, overlap, same_box, score_labels

LEAST_SCORE = 0.08
"""No threshold is tried below this."""
_PART_SHARE = 0.8
_CROPS_OF_A_COMPLETE_VIEW = 2
"""Every box in such a view has a known truth, and would crowd out the few that are labelled in scans."""


@dataclass(frozen=True, eq=False)
class Detection:
    sighting: Sighting
    true: bool
    embedding: Floats | None
    """Of its crop, if that was judged."""
    shape: Relief


def detect(detector: Detector, picture: Image, cloud: Cloud, labels: Sequence[str]) -> list[Sighting]:
    """As if a question had asked for each of the labels."""
    patches = detector.encode(picture)
    return find_sightings(patches, score_labels(detector, patches, labels), labels, labels, LEAST_SCORE, cloud)


def with_truth(
    sightings: Sequence[Sighting], stored: StoredView, listed: Collection[str]
) -> list[tuple[Sighting, bool]]:
    """Each sighting whose truth is known, with that truth. `listed` are the labels for which the truth is complete."""
    return [(s, true) for s in sightings if (true := _is_true(s, stored, listed)) is not None]


def judge(
    classifier: Classifier,
    stored: StoredView,
    picture: Image,
    cloud: Cloud,
    known: Sequence[tuple[Sighting, bool]],
    threshold: float,
) -> list[Detection]:
    """As on the robot, only a box from `threshold` up is cropped, and one under several names is encoded once."""
    boxes: list[Box] = []
    for sighting, _ in known:
        if sighting.score >= threshold and not any(same_box(sighting.box, box) for box in boxes):
            boxes.append(sighting.box)
    if stored.complete:
        boxes = sorted(boxes, key=lambda box: Random(str(box)).random())[:_CROPS_OF_A_COMPLETE_VIEW]
    embeddings = {box: classifier.encode(crop(picture, box)) for box in boxes}
    detections = []
    for sighting, true in known:
        same = [embeddings[box] for box in boxes if sighting.score >= threshold and same_box(sighting.box, box)]
        detections.append(
            Detection(sighting, true, same[0] if same else None, relief(sighting, cloud) if same else "solid")
        )
    return detections


def sighting_of(thing: Thing, sightings: Sequence[Sighting]) -> Sighting | None:
    """The highest-scoring sighting that has this thing's box and one of its names."""
    fitting = (s for s in sightings if same_box(s.box, thing.box) and thing.is_a(s.label))
    return max(fitting, key=lambda sighting: sighting.score, default=None)


def _is_true(sighting: Sighting, stored: StoredView, listed: Collection[str]) -> bool | None:
    """None for a box that is on part of the right thing, or on something that nobody has labelled."""
    matched = [thing for thing in stored.things if same_box(thing.box, sighting.box)]
    if any(thing.is_a(sighting.label) for thing in matched):
        return True
    for thing in stored.things:
        shared, *areas = overlap(thing.box, sighting.box)
        if (thing in matched or shared > _PART_SHARE * min(areas)) and thing.may_be(sighting.label):
            return None
    return False if matched or (stored.complete and sighting.label in listed) else None
