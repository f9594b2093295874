"""Which sightings get the classifier's opinion, and what that opinion is."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.household import PRIORS
from navmcp_edge.core.perception import Opinion
from navmcp_edge.core.ports import Classifier
from navmcp_edge.core.records import Sighting
from navmcp_edge.core.sensing import Box, Image
from navmcp_edge.perception.confirmation import crop, log_odds
from navmcp_edge.perception.objects import ObjectMap
from navmcp_edge.perception.relief import Relief, relief
from navmcp_edge.perception.room_names import tells_of_its_room
from navmcp_edge.perception.sightings import Cloud, same_box

_MOST_CROPS = 5
"""Of one sought object, until the robot goes to look at it."""
_MOST_FURNITURE_CROPS = 3
_MOST_CROPS_A_VIEW = 4


def worth_judging(
    objects: ObjectMap, sighting: Sighting, sought: Collection[str], *, is_news: bool, close_look: bool
) -> bool:
    """Whatever may be the object sought, and furniture that would name its room, until the crops have settled it."""
    crops = objects.crops_judged(sighting.instance)
    if sighting.label in sought:
        return close_look or (is_news and crops < _MOST_CROPS)
    undecided = not crops or objects.status(sighting.instance) == "candidate"
    due = close_look or (is_news and crops < _MOST_FURNITURE_CROPS)
    return due and undecided and tells_of_its_room(sighting.label)


def judge_sightings(
    classifier: Classifier, picture: Image, cloud: Cloud, sightings: Sequence[Sighting], chosen: Sequence[bool]
) -> tuple[Sighting, ...]:
    """The sightings, with the classifier's opinion added to the `chosen` ones. Each box is encoded only once."""
    encoded: list[tuple[Box, Floats]] = []
    judged = []
    for sighting, wanted in zip(sightings, chosen, strict=True):
        embedding = next((known for box, known in encoded if same_box(box, sighting.box)), None)
        if wanted and embedding is None and len(encoded) < _MOST_CROPS_A_VIEW:
            encoded.append((sighting.box, embedding := classifier.encode(crop(picture, sighting.box))))
        if wanted and embedding is not None:
            sighting = replace(sighting, opinion=opinion(classifier, embedding, sighting, relief(sighting, cloud)))
        judged.append(sighting)
    return tuple(judged)


def opinion(classifier: Classifier, embedding: Floats, sighting: Sighting, shape: Relief = "solid") -> Opinion:
    label = sighting.label
    odds, prior = log_odds(classifier, embedding, sighting), PRIORS.get(label)
    if odds <= classifier.thresholds["disagree"]:
        return "disagrees"
    if shape != "solid" and prior and not prior.flush:
        return "picture" if shape == "flat" else "unsure"
    if shape != "solid" and not prior:  # With no prior, depth cannot tell it from a poster, so ask the classifier.
        real, pictured = classifier.score(embedding, (label, f"poster of a {label}"))
        if pictured > real:
            return "unsure"
    return "agrees" if odds >= classifier.thresholds["agree"] else "unsure"
