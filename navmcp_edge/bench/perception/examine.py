"""Shows the models each stored view, through the code that the robot runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from navmcp_edge.assembly.models import Models
from navmcp_edge.bench.perception.boxes import Detection, detect, judge, sighting_of, with_truth
from navmcp_edge.bench.perception.details import Read, read_things
from navmcp_edge.bench.perception.views import StoredView, Thing, ViewStore
from navmcp_edge.core.household import FURNISHINGS
from navmcp_edge.core.records import Sighting
from navmcp_edge.perception.room_views import RoomView, RoomViews
from navmcp_edge.perception.sightings import MAX_RANGE_M, Cloud
from navmcp_edge.perception.text.placing import tilt_of

_LEVEL_RAD = 0.1


@dataclass(frozen=True, eq=False)
class Examined:
    stored: StoredView
    detections: list[Detection]
    things: list[tuple[Thing, Sighting | None]]
    """Those in clear view, each with the detector's best box on it."""
    room_view: RoomView | None
    """None if the room is not known, or the robot would take no vote from such a view."""
    details: list[Read]


def examine(models: Models, store: ViewStore, views: Sequence[StoredView]) -> Iterator[Examined]:
    listed: dict[str, set[str]] = {}
    for stored in views:
        listed.setdefault(stored.source, set()).update(thing.label for thing in stored.things if not thing.proposed)
    for stored in views:
        view = store.load(stored)
        cloud, labels = Cloud.of(view), sorted(listed[stored.source].union(() if stored.complete else FURNISHINGS))
        sightings = detect(models.detector, view.rgb, cloud, labels)
        known = with_truth(sightings, stored, listed[stored.source])
        detections = judge(models.classifier, stored, view.rgb, cloud, known, models.detector.threshold)
        clear = [thing for thing in stored.things if thing.clear and _in_range(thing, cloud)]
        rooms = RoomViews()
        if stored.room and tilt_of(view, stored.profile) < _LEVEL_RAD:
            rooms.seek(sorted({other.room for other in views if other.room and other.building == stored.building}))
            rooms.see(models.classifier, view.rgb, cloud)
        things = [(thing, sighting_of(thing, sightings)) for thing in clear]
        details = list(read_things(models.classifier, view.rgb, things))
        yield Examined(stored, detections, things, next(iter(rooms.views), None), details)


def _in_range(thing: Thing, cloud: Cloud) -> bool:
    return bool((cloud.depth_m[cloud.within(thing.box, 0.5)] < MAX_RANGE_M).any())
