"""Sightings merged into instances, and the rule for believing in one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from navmcp_edge.core.household import FURNISHINGS
from navmcp_edge.core.perception import FAINT_SCORE, Opinion
from navmcp_edge.core.records import VISIT_M, Instance, Position, Sighting, Status
from navmcp_edge.perception.sightings import Cloud, distinct_viewpoints

_DRIFT_SHARE = 0.02
"""How far a position may have moved for each metre walked since it was measured."""
_MISS_RANGE_M = 3.5
_LEAST_HIT_SHARE = 0.25
_MAX_SIGHTINGS = 24
_MAX_TRACKS = 1000


@dataclass(eq=False)
class _Track:
    id: int
    label: str
    position: Position
    width_m: float
    height_m: float
    seen_t: float
    walked_m: float
    sightings: list[Sighting] = field(default_factory=list)
    score: float = 0.0
    nearest_m: float = 0.0
    """The least range at which this mission has seen it, or 0."""
    hits: int = 0
    misses: int = 0
    """Near, unobstructed views of its place in which the detector did not find it."""
    seconded: bool = False
    """Whether the summarizer has agreed, from any view."""
    verdict: bool | None = None
    """The outcome of a close inspection."""
    traits: dict[str, bool] = field(default_factory=dict)
    setting: dict[str, float] = field(default_factory=dict)

    @property
    def support(self) -> float:
        return sum(s.score * _weight(s) for s in self.sightings)

    def reach_m(self, width_m: float, range_m: float, walked_m: float) -> float:
        """How far off a sighting may be and still be of this object."""
        drift_m = _DRIFT_SHARE * abs(walked_m - self.walked_m)
        return max(0.3, 0.55 * max(self.width_m, width_m)) + 0.05 * range_m + drift_m


def _weight(sighting: Sighting) -> float:
    return (0.4 if sighting.cut_off else 1.0) / max(sighting.range_m / 2.5, 1.0) ** 2


class ObjectMap:
    """Change it from one thread; `instances` may be read from any."""

    def __init__(self, epoch: str, first_id: int) -> None:
        self._epoch = epoch
        self._ids = itertools.count(first_id)
        self._tracks: dict[int, _Track] = {}
        self._t = 0.0
        self.instances: tuple[Instance, ...] = ()

    def identify(self, sightings: Sequence[Sighting]) -> list[Sighting]:
        """Give each sighting the id of the object that it shows, or a new id. Two in one picture are two objects."""
        pairs = []
        for index, sighting in enumerate(sightings):
            for track in self._tracks.values():
                if track.label == sighting.label:
                    apart_m = math.dist(track.position, sighting.position)
                    if apart_m < track.reach_m(sighting.width_m, sighting.range_m, sighting.walked_m):
                        pairs.append((apart_m, index, track.id))
        chosen: dict[int, int] = {}
        for _, index, track_id in sorted(pairs):
            if index not in chosen and track_id not in chosen.values():
                chosen[index] = track_id
        return [replace(s, instance=chosen.get(index) or next(self._ids)) for index, s in enumerate(sightings)]

    def news(self, sighting: Sighting) -> float:
        """How much an identified sighting would add: 1 for an object not yet seen, 0 for a repeat."""
        track = self._tracks.get(sighting.instance)
        if track is None or not track.sightings:
            return 1.0
        fresh_view = all(distinct_viewpoints(sighting, earlier) for earlier in track.sightings)
        better = sighting.score * _weight(sighting) > 1.2 * max(s.score * _weight(s) for s in track.sightings)
        return 1 / (1 + len(track.sightings)) if better or (fresh_view and len(track.sightings) < 6) else 0.0

    def absorb(self, t: float, sightings: Sequence[Sighting], cloud: Cloud) -> None:
        """Take in an examined view. Only sightings that name a keyframe become evidence."""
        self._t = t
        for sighting in sightings:
            track = self._track(sighting, t)
            track.nearest_m = min(track.nearest_m or math.inf, sighting.range_m)
            track.hits += 1
            track.score = max(track.score, sighting.score)
            track.seen_t, track.walked_m = t, sighting.walked_m
            if sighting.keyframe:
                self._add(track, sighting)
        found = {sighting.instance for sighting in sightings}
        for track in self._tracks.values():
            near = cloud.pose.distance_to(track.position[:2]) < _MISS_RANGE_M
            if near and track.id not in found and cloud.shows(track.position, track.width_m / 2):
                track.misses += 1
        self._publish()

    def hint(self, t: float, sightings: Sequence[Sighting]) -> None:
        """Note places worth a look, found by scoring an earlier view against new words."""
        for sighting in self.identify(sightings):
            self._track(sighting, t)
        self._publish()

    def second(self, instance: int) -> None:
        """Record that the summarizer saw it too."""
        if track := self._tracks.get(instance):
            track.seconded = True
            self._publish()

    def inspect(
        self, instance: int, opinion: Opinion, traits: Mapping[str, bool], setting: Mapping[str, float] | None = None
    ) -> None:
        """Record a close look."""
        if track := self._tracks.get(instance):
            track.seconded |= opinion == "agrees"
            furniture = (other for other in self._tracks.values() if other.label in FURNISHINGS)
            explained = any(_status(other) == "confirmed" and _explains(other, track) for other in furniture)
            contested = _awaits_a_look(track) and (explained or _is_fleeting(track))
            track.verdict = opinion == "agrees" or (opinion == "unsure" and not contested)
            track.traits.update(traits)
            track.setting = dict(setting or track.setting)
            self._publish()

    def age(self) -> None:
        """A new mission begins: what was confirmed becomes a memory, and the rest is forgotten."""
        keep = [i.id for i in self.instances if i.status in ("confirmed", "remembered")]
        self._tracks = {
            key: replace(
                self._tracks[key], sightings=[], nearest_m=0, hits=0, misses=0, seconded=False, verdict=None, traits={}
            )
            for key in keep
        }
        self._publish()

    def _track(self, sighting: Sighting, t: float) -> _Track:
        if sighting.instance not in self._tracks:
            if len(self._tracks) >= _MAX_TRACKS:
                del self._tracks[min(self._tracks.values(), key=lambda track: track.support).id]
            self._tracks[sighting.instance] = _Track(
                sighting.instance,
                sighting.label,
                sighting.position,
                sighting.width_m,
                sighting.height_m,
                t,
                sighting.walked_m,
            )
        return self._tracks[sighting.instance]

    @staticmethod
    def _add(track: _Track, sighting: Sighting) -> None:
        track.sightings = [*track.sightings, sighting][-_MAX_SIGHTINGS:]
        visit = [s for s in track.sightings if sighting.walked_m - s.walked_m < VISIT_M]
        measures = [(*s.position, s.width_m, s.height_m) for s in visit]
        x, y, z, width_m, height_m = np.average(
            measures, axis=0, weights=[s.score * _weight(s) for s in visit]
        ).tolist()
        track.position, track.width_m, track.height_m = (x, y, z), width_m, height_m

    def _publish(self) -> None:
        standing: list[_Track] = []
        instances = []
        for track in sorted(self._tracks.values(), key=lambda track: (not track.verdict, -track.support)):
            status = _status(track)
            if status != "rejected" and (rivals := [other for other in standing if _explains(other, track)]):
                spared = _awaits_a_look(track) and all(rival.label in FURNISHINGS for rival in rivals)
                status = "candidate" if spared else "rejected"
            if status == "confirmed":
                standing.append(track)
            instances.append(self._instance(track, status))
        self.instances = tuple(sorted(instances, key=lambda instance: instance.id))

    def _instance(self, track: _Track, status: Status) -> Instance:
        shape = track.position, track.width_m, track.height_m
        return Instance(
            track.id,
            track.label,
            *shape,
            self._epoch,
            status,
            tuple(track.sightings),
            inspected=track.verdict is not None,
            traits=dict(track.traits),
            score=track.score,
            age_s=self._t - track.seen_t if status == "remembered" else None,
            setting=track.setting,
        )


def _status(track: _Track) -> Status:
    fleeting = _is_fleeting(track) and not track.verdict
    # Seen only from afar and missing from near by, it is something that was placed wrongly.
    misplaced = track.misses >= 2 and track.nearest_m > _MISS_RANGE_M
    if track.verdict is False:
        return "rejected"
    if misplaced or fleeting:
        return "candidate" if track.sightings and _awaits_a_look(track) else "rejected"
    if not track.sightings:
        return "remembered"
    if track.verdict and track.score < FAINT_SCORE and not track.seconded:
        return "candidate"  # Neither model is sure, as of a mirror that is taken for a TV.
    agreed = any(distinct_viewpoints(*pair) for pair in itertools.combinations(track.sightings, 2))
    return "confirmed" if agreed or track.seconded else "candidate"


def _is_fleeting(track: _Track) -> bool:
    return track.misses >= 3 and track.hits < _LEAST_HIT_SHARE * (track.hits + track.misses)


def _awaits_a_look(track: _Track) -> bool:
    """From most sides the detector may miss a sought thing or take it for furniture, so the summarizer decides."""
    return track.label not in FURNISHINGS and track.verdict is None and track.score >= FAINT_SCORE


def _explains(stronger: _Track, weaker: _Track) -> bool:
    """Whether the weaker is the stronger over again: from another side, or under a wrong name."""
    apart_m = math.dist(stronger.position, weaker.position)
    if apart_m > 2.5 or not weaker.sightings:
        return False
    together = {s.keyframe for s in stronger.sightings} & {s.keyframe for s in weaker.sightings}
    if stronger.label == weaker.label:
        return 2 * len(together) < len(weaker.sightings) and apart_m < stronger.reach_m(
            weaker.width_m, 2, weaker.walked_m
        )
    sizes = sorted(math.hypot(track.width_m, track.height_m) for track in (stronger, weaker))
    alike = sizes[0] > 0.55 * sizes[1] and apart_m < 0.3 * sizes[1]
    return alike and not together and not weaker.verdict and stronger.support > 1.5 * weaker.support
