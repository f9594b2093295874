"""Counts what the robot would have made of examined views, under given thresholds."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from navmcp_edge.bench.cache import CachedClassifier
from navmcp_edge.bench.perception.examine import Examined
from navmcp_edge.bench.perception.thresholds import ASPECTS, Thresholds
from navmcp_edge.perception.room_names import count_votes, room_names
from navmcp_edge.perception.room_views import RoomView
from navmcp_edge.perception.second_opinion import opinion

Counts = dict[str, Counter[str]]


def score(views: Sequence[Examined], classifier: CachedClassifier, thresholds: Thresholds) -> Counts:
    """Of one building."""
    return {
        "detection": _detection(views, thresholds["sighting"]),
        "confirmation": _confirmation(views, classifier.with_thresholds(thresholds)),
        "rooms": _rooms(views, classifier.thresholds["room"] / thresholds["room"]),
        **_details(views, thresholds),
    }


def _detection(views: Sequence[Examined], threshold: float) -> Counter[str]:
    best = [sighting for view in views for thing, sighting in view.things if not thing.proposed]
    boxes = [detection for view in views for detection in view.detections if detection.sighting.score >= threshold]
    return Counter(
        views=len(views),
        things=len(best),
        found=sum(sighting is not None and sighting.score >= threshold for sighting in best),
        true_boxes=sum(box.true for box in boxes),
        false_boxes=sum(not box.true for box in boxes),
    )


def _confirmation(views: Sequence[Examined], classifier: CachedClassifier) -> Counter[str]:
    counts = Counter(dict.fromkeys((f"{t}{o}" for t in ("true", "false") for o in ("", "_agreed", "_rejected")), 0))
    for detection in (detection for view in views for detection in view.detections):
        if detection.embedding is not None:
            said = opinion(classifier, detection.embedding, detection.sighting, detection.shape)
            truth = "true" if detection.true else "false"
            counts[truth] += 1
            counts[f"{truth}_agreed"] += said == "agrees"
            counts[f"{truth}_rejected"] += said in ("disagrees", "picture")
    return counts


def _rooms(views: Sequence[Examined], scale: float) -> Counter[str]:
    """Named from the classifier's votes alone. On the robot the furniture votes too."""
    rooms: defaultdict[tuple[str, str, str | None], list[RoomView]] = defaultdict(list)
    for view in views:
        if seen := view.room_view:
            scaled = replace(seen, sureness={name: sureness * scale for name, sureness in seen.sureness.items()})
            rooms[view.stored.scene, view.stored.room_id, view.stored.room].append(scaled)
    counts = Counter(views=0, views_right=0, rooms=len(rooms), named=0, named_right=0)
    for (*_, truth), votes in rooms.items():
        counts["views"] += len(votes)
        counts["views_right"] += sum(max(vote.sureness, key=vote.sureness.__getitem__) == truth for vote in votes)
        names = room_names(count_votes((), votes, votes[0].sureness))
        counts["named"] += bool(names)
        counts["named_right"] += names[:1] == (truth,)
    return counts


def _details(views: Sequence[Examined], thresholds: Thresholds) -> Counts:
    """A state that was read by its light is counted apart, as `brightness`."""
    counts = {part: Counter(read=0, right=0, sure=0, sure_right=0) for part in (*ASPECTS, "brightness")}
    for read in (read for view in views for read in view.details):
        share = read.choice.probability
        sure = read.choice.sure if share is None else share > thresholds[read.aspect]
        part = "brightness" if share is None else read.aspect
        counts[part].update(read=1, right=int(read.right), sure=int(sure), sure_right=int(sure and read.right))
    return counts
