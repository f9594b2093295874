"""Sightings merged into instances, and the rule for believing in one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.household import PRIORS
from navmcp_edge.core.map_shift import FIXED, MapShift
from navmcp_edge.core.perception import Opinion
from navmcp_edge.core.records import VISIT_M, Instance, Position, Sighting, Status, moved_position
from navmcp_edge.perception.sightings import Cloud, distinct_viewpoints, same_box

_DRIFT_SHARE, _MOST_DRIFT_M = 0.02, 0.6
"""How far a position may have moved for each metre walked since it was measured, and at most on a corrected map."""
_SITE_M = 10.0
"""On a site that it has recognised, the robot is about as sure of a position as after this long a walk."""
_CLEAR_RANGE_M = 3.5
"""From further off, neither a miss nor a poor crop says much against an object."""
_LEAST_HIT_SHARE = 0.25
_SHORT_BY = 1.3
"""The least ratio of ranges, and of widths, at which one sighting may be another placed too near."""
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
    just_missed: bool = False
    """Whether the latest view was one of those."""
    failed_looks: int = 0
    """Close looks that did not find it."""
    judged: list[Sighting] = field(default_factory=list)
    """Those with the classifier's opinion, one for each distinct viewpoint."""
    inspected: bool = False
    traits: dict[str, bool] = field(default_factory=dict)
    ruling: Status | None = None
    """A planner's, which stands whatever the models make of it."""
    earlier_keyframe: str | None = None

    @property
    def support(self) -> float:
        return sum(s.score * _weight(s) for s in self.sightings)

    @property
    def agreeing(self) -> list[Sighting]:
        return [sighting for sighting in self.judged if sighting.opinion == "agrees"]

    @property
    def against(self) -> float:
        """The weight of evidence against the label. A far or partial crop counts half, and flatness in depth twice."""
        crops = sum(1 if _is_clear(s) else 0.5 for s in self.judged if s.opinion == "disagrees")
        return crops + 2 * sum(s.opinion == "picture" for s in self.judged) + self.failed_looks

    def reach_m(self, width_m: float, range_m: float, walked_m: float) -> float:
        """How far off a sighting may be and still be of this object."""
        since_m = _SITE_M if FIXED in (walked_m, self.walked_m) else abs(walked_m - self.walked_m)
        drift_m = min(_DRIFT_SHARE * since_m, _MOST_DRIFT_M)
        return max(0.3, 0.55 * max(self.width_m, width_m)) + 0.05 * range_m + drift_m

    def judge(self, sighting: Sighting) -> None:
        """Add a crop's opinion.

        It replaces an earlier one from the same viewpoint, so that standing still adds no votes. A cut-off crop does
        not replace a whole one, nor an unsure opinion a sure one.
        """
        elsewhere = [other for other in self.judged if distinct_viewpoints(sighting, other)]
        if sighting.opinion == "unsure" and any(o.opinion != "unsure" for o in self.judged if o not in elsewhere):
            return
        if not sighting.cut_off or all(other.cut_off for other in self.judged if other not in elsewhere):
            self.judged = [*elsewhere, sighting]


def _weight(sighting: Sighting) -> float:
    return (0.4 if sighting.cut_off else 1.0) / max(sighting.range_m / 2.5, 1.0) ** 2


def _whole_width_m(sighting: Sighting) -> float:
    """A sighting's width; for one that the picture cuts off, at least the smallest usual size of its kind."""
    partial = sighting.cut_off and sighting.label in PRIORS
    return max(sighting.width_m, PRIORS[sighting.label].size_m[0] if partial else 0.0)


def _is_clear(sighting: Sighting) -> bool:
    return sighting.range_m <= _CLEAR_RANGE_M and not sighting.cut_off


class ObjectMap:
    """Change it from one thread; `instances` may be read from any."""

    def __init__(self, epoch: str, first_id: int) -> None:
        self._epoch = epoch
        self._ids = itertools.count(first_id)
        self._tracks: dict[int, _Track] = {}
        self._t = 0.0
        self.instances: tuple[Instance, ...] = ()
        self.sure_score = math.inf
        """From this score on the detector has a vote of its own, so that one poor crop does not overrule it."""

    def identify(self, sightings: Sequence[Sighting]) -> list[Sighting]:
        """Give each sighting the id of the object that it shows, or a new id. Two in one picture are two objects."""
        pairs = []
        for index, sighting in enumerate(sightings):
            for track in self._tracks.values():
                beside_it = any(
                    s.keyframe == sighting.keyframe and not same_box(s.box, sighting.box) for s in track.sightings
                )
                if track.label == sighting.label and not beside_it:
                    apart_m = math.dist(track.position, sighting.position)
                    if apart_m < track.reach_m(_whole_width_m(sighting), sighting.range_m, sighting.walked_m):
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

    def crops_judged(self, instance: int) -> int:
        track = self._tracks.get(instance)
        return len(track.judged) if track else 0

    def status(self, instance: int) -> Status | None:
        return next((known.status for known in self.instances if known.id == instance), None)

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
            near = cloud.pose.distance_to(track.position[:2]) < _CLEAR_RANGE_M
            track.just_missed = near and track.id not in found and cloud.shows(track.position, track.width_m / 2)
            track.misses += track.just_missed
        self._publish()

    def hint(self, t: float, sightings: Sequence[Sighting]) -> None:
        """Note places worth a look, found by scoring an earlier view against new words."""
        for sighting in self.identify(sightings):
            self._track(sighting, t)
        self._publish()

    def inspect(self, instance: int, traits: Mapping[str, bool], opinion: Opinion | None = None) -> None:
        """Record a close look, once its view has been absorbed. `opinion` is of the best sighting, if that had none."""
        if track := self._tracks.get(instance):
            track.inspected = True
            track.failed_looks += track.just_missed or not track.sightings
            track.just_missed = False
            track.traits.update(traits)
            if opinion and track.sightings:
                track.judge(replace(max(track.sightings, key=lambda sighting: sighting.clarity), opinion=opinion))
            self._publish()

    def mark(self, sighting: Sighting) -> None:
        track = self._track(sighting, self._t)
        track.ruling, track.inspected, track.score = "confirmed", True, sighting.score
        self._add(track, sighting)
        self._publish()

    def dismiss(self, instance: int) -> None:
        self._tracks[instance].ruling = "rejected"
        self._publish()

    def age(self) -> None:
        """A new mission begins: what was confirmed becomes a memory, and the rest is forgotten."""
        kept = [self._tracks[i.id] for i in self.instances if i.status in ("confirmed", "remembered")]
        self._tracks = {track.id: _remembered(track) for track in kept}
        self._publish()

    def memories(self) -> list[Instance]:
        """What `age` would keep. Any thread may ask."""
        return [
            replace(
                known,
                status="remembered",
                sightings=(),
                inspected=False,
                traits={},
                age_s=known.age_s or 0.0,
                earlier_keyframe=known.best.keyframe if known.sightings else known.earlier_keyframe,
            )
            for known in self.instances
            if known.status in ("confirmed", "remembered")
        ]

    def move(self, shift: MapShift) -> None:
        self._epoch = shift.epoch
        for track in self._tracks.values():
            track.position = moved_position(track.position, shift.at(track.walked_m))
            track.sightings, track.judged = (
                [s.moved(shift.at(s.walked_m)) for s in seen] for seen in (track.sightings, track.judged)
            )
            if track.sightings:
                self._place(track)
        self._publish()

    def recall(self, instances: Iterable[Instance]) -> None:
        """Take in objects from before this process. Those with sightings are a resumed mission's, and are evidence."""
        for known in instances:
            shape, seen_t = (known.position, known.width_m, known.height_m), self._t - (known.age_s or 0.0)
            track = _Track(
                known.id, known.label, *shape, seen_t, FIXED, score=known.score, earlier_keyframe=known.earlier_keyframe
            )
            track.inspected, track.traits, track.hits = known.inspected, dict(known.traits), len(known.sightings)
            track.ruling = "rejected" if known.status == "rejected" else None
            for sighting in known.sightings:
                self._add(track, replace(sighting, walked_m=FIXED))
                track.ruling = track.ruling or ("confirmed" if sighting.opinion == "marked" else None)
            seen_again = any(
                other.label == track.label
                and math.dist(other.position, track.position) < track.reach_m(other.width_m, 2, FIXED)
                for other in self._tracks.values()
                if other.walked_m != FIXED
            )
            if track.sightings or not (seen_again or track.id in self._tracks):
                self._tracks[track.id] = track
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
        track.sightings.append(sighting)
        if len(track.sightings) > _MAX_SIGHTINGS:
            track.sightings.remove(min(track.sightings, key=lambda seen: seen.opinion == "marked"))
        if sighting.opinion:
            track.judge(sighting)
        ObjectMap._place(track)

    @staticmethod
    def _place(track: _Track) -> None:
        visit = [s for s in track.sightings if track.sightings[-1].walked_m - s.walked_m < VISIT_M]
        measures = [(*s.position, s.width_m, s.height_m) for s in visit]
        x, y, z, width_m, height_m = np.average(
            measures, axis=0, weights=[s.score * _weight(s) for s in visit]
        ).tolist()
        track.position, track.width_m, track.height_m = (x, y, z), width_m, height_m

    def _publish(self) -> None:
        standing: list[_Track] = []
        instances = []
        for track in sorted(
            self._tracks.values(), key=lambda t: (not t.ruling, t.against - len(t.agreeing), -t.support)
        ):
            status = self._status(track)
            rivals = (
                [] if status == "rejected" or track.ruling else [one for one in standing if _same_object(one, track)]
            )
            if rivals:
                status = "rejected" if any(_overrules(rival, track) for rival in rivals) else "candidate"
            if status == "confirmed":
                standing.append(track)
            instances.append(self._instance(track, status))
        self.instances = tuple(sorted(instances, key=lambda instance: instance.id))

    def _status(self, track: _Track) -> Status:
        if track.ruling:
            return track.ruling
        agreeing, against = track.agreeing, track.against
        if against >= 1 + len(agreeing) + (bool(track.sightings) and track.score >= self.sure_score):
            return "rejected"
        fleeting = track.misses >= 3 and track.hits < _LEAST_HIT_SHARE * (track.hits + track.misses)
        # Seen only from afar and missing from near by, it is something that was placed wrongly.
        misplaced = track.misses >= 2 and track.nearest_m > _CLEAR_RANGE_M
        if (fleeting or misplaced) and not agreeing:
            return "rejected"
        if not track.sightings:
            return "remembered"
        if track.judged:
            believed = len(agreeing) > against and (len(agreeing) > 1 or any(map(_is_clear, agreeing)))
        else:
            believed = any(distinct_viewpoints(*pair) for pair in itertools.combinations(track.sightings, 2))
        return "confirmed" if believed else "candidate"

    def _instance(self, track: _Track, status: Status) -> Instance:
        shape = track.position, track.width_m, track.height_m
        return Instance(
            track.id,
            track.label,
            *shape,
            self._epoch,
            status,
            tuple(track.sightings),
            inspected=track.inspected,
            traits=dict(track.traits),
            score=track.score,
            age_s=self._t - track.seen_t if status == "remembered" else None,
            earlier_keyframe=track.earlier_keyframe,
        )


def _remembered(track: _Track) -> _Track:
    best = max(track.sightings, key=lambda sighting: sighting.clarity, default=None)
    where = track.position, track.width_m, track.height_m, track.seen_t, track.walked_m
    keyframe = best.keyframe if best else track.earlier_keyframe
    return _Track(track.id, track.label, *where, score=track.score, earlier_keyframe=keyframe)


def _same_object(one: _Track, other: _Track) -> bool:
    """Whether `other` is `one` over again: from another side, or under another name."""
    apart_m = math.dist(one.position, other.position)
    if apart_m > 2.5 or not other.sightings:
        return False
    boxes = {sighting.keyframe: sighting.box for sighting in one.sightings}
    shared = [same_box(boxes[s.keyframe], s.box) for s in other.sightings if s.keyframe in boxes]
    side_by_side = shared.count(False)
    if one.label == other.label:
        if apart_m < min(one.width_m, other.width_m) / 2:  # Two objects this close would overlap.
            return True
        near = apart_m < one.reach_m(other.width_m, 2, other.walked_m)
        return 2 * side_by_side < len(other.sightings) and (near or _placed_short(one, other))
    sizes = sorted(math.hypot(track.width_m, track.height_m) for track in (one, other))
    return 2 * side_by_side <= len(shared) and sizes[0] > 0.55 * sizes[1] and apart_m < 0.3 * sizes[1]


def _placed_short(one: _Track, other: _Track) -> bool:
    """Seen under a table or through bars, a thing gets their depth: it seems nearer and smaller, on the same ray."""

    def covers(seen: Sighting) -> bool:
        there, here = (seen.viewpoint.relative(Pose(*position[:2])) for position in (one.position, seen.position))
        scale = there.x / max(here.x, 0.1)
        in_line = abs(here.y * scale - there.y) < one.width_m / 2
        return scale > _SHORT_BY and in_line and 1 / _SHORT_BY < seen.width_m * scale / one.width_m < _SHORT_BY

    return _SHORT_BY * other.width_m < one.width_m and 2 * sum(map(covers, other.sightings)) > len(other.sightings)


def _overrules(stronger: _Track, weaker: _Track) -> bool:
    """Whether the stronger of two labels for one object replaces the weaker.

    Not if the classifier supports the weaker, unless they are of one kind or a planner has ruled.
    """
    heads = sorted((track.label.split()[-1] for track in (stronger, weaker)), key=len)
    same_kind = heads[1].endswith(heads[0])
    return same_kind or bool(stronger.ruling) or (not weaker.agreeing and bool(stronger.agreeing or not weaker.judged))
