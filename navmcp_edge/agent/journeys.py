"""The observation channel: evidence put into the few words that a planner gets."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.causes import OBSTRUCTION
from navmcp_edge.agent.evaluator.phrases import room_names
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core.geometry import wrap
from navmcp_edge.core.intent import Exit, Intent, Trip
from navmcp_edge.core.records import THIS_ROOM, Instance, Json, Place, Sighting
from navmcp_edge.perception.text.signs import Sign

_MAX_MENTIONS = 12
_MAX_CAPTIONS = 3
_MAX_KEYFRAMES = 16
_MAX_LINES = 8


def journey(evidence: Evidence, intent: Intent, trip: Trip, exits: Sequence[Exit]) -> Json:
    """What one call did and saw."""
    labels = intent.wanted.labels if intent.wanted else frozenset()
    seen = {sighting.instance for keyframe in trip.keyframes for sighting in evidence.sightings[keyframe]}
    instances = [i for i in evidence.instances.values() if i.id in seen or i.label in labels]
    notable = [i for i in instances if i.status == "confirmed" or (i.label in labels and i.status != "rejected")]
    notable.sort(key=lambda i: (i.id != trip.done.instance, i.label not in labels, -len(i.sightings)))
    places = {place.id: place for place in evidence.places}
    done, every = trip.done, max(1, math.ceil(len(trip.keyframes) / _MAX_KEYFRAMES))
    record = {
        "sub_goal": intent.text,
        "met": done.reason in ("found", "arrived") or (done.reason == "searched" and (intent.find_all or not labels)),
        "stop_reason": done.reason,
        "detail": done.detail,
        OBSTRUCTION: "" if done.reason in ("found", "arrived") else trip.obstruction or "",
        "path_m": round(trip.path_m, 1),
        "pose": [round(trip.pose.x, 1), round(trip.pose.y, 1), round(math.degrees(trip.pose.yaw))],
        "route": [place_summary(places[room]) for room in trip.rooms if room in places][-8:],
        "objects": [mention(instance) for instance in notable[:_MAX_MENTIONS]],
        "captions": captions(evidence, trip.keyframes)[-_MAX_CAPTIONS:],
        "exits": exit_summaries(exits),
        "keyframes": list(trip.keyframes[::-every][::-1]),
    }
    withheld = () if trip.analysed else ("route", "objects", "captions", "exits")
    return {key: value for key, value in record.items() if value not in ("", []) and key not in withheld}


def mention(instance: Instance, sighting: Sighting | None = None) -> Json:
    """An object, tied to the keyframe that shows it."""
    record: Json = {"id": instance.id, "name": instance.label, "confidence": instance.status}
    if names := room_names(instance):
        record["place"] = names[0]
    if traits := [word for word, holds in instance.traits.items() if holds]:
        record["is"] = traits
    if not instance.sightings:
        record |= {"earlier_keyframe": instance.earlier_keyframe} if instance.earlier_keyframe else {}
        return record | {"age_s": round(instance.age_s or 0), "caution": "old; look again before relying on it"}
    sighting = sighting or instance.best
    bearing_rad = wrap(sighting.viewpoint.heading_to(sighting.position[:2]) - sighting.viewpoint.yaw)
    return record | {"keyframe": sighting.keyframe, "seen": _relative(sighting.range_m, bearing_rad)}


def sign_summary(sign: Sign) -> Json:
    """Its words are the world's, so they go to a planner only as JSON strings."""
    chief = sign.chief
    record = {
        "reads": [line.text for line in sign.agreed[:_MAX_LINES]],
        "unconfirmed": [line.text for line in sign.lines if line.distinct_readings and not line.agreed][:_MAX_LINES],
        "keyframes": list(dict.fromkeys(seen.keyframe for line in sign.lines for seen in line.distinct_readings[:2]))[
            :4
        ],
        "box": [round(edge, 2) for edge in chief.box],
        "position": [round(metres, 1) for metres in chief.position],
        "place": next((name for name in chief.places if name != THIS_ROOM), None),
        "door_of": next((name for name in chief.door_of if name != THIS_ROOM), None),
        "from_start_m": chief.from_start_m,
    }
    return {key: value for key, value in record.items() if value not in (None, [])}


def place_summary(place: Place) -> str:
    return f"{place.name} #{place.id}, {place.coverage:.0%} examined{', partly unexplored' * place.open}"


def captions(evidence: Evidence, keyframes: Iterable[str]) -> list[str]:
    return [
        f"{keyframe}: {reading.reply}"
        for keyframe in keyframes
        for reading in evidence.readings.get(keyframe, ())
        if reading.query == visual_questions.CAPTION.text
    ]


def exit_summaries(exits: Sequence[Exit]) -> list[str]:
    return [
        f"{'door to' if way.kind == 'door' else 'unexplored edge of'} {way.leads_to}, "
        + f"{_relative(way.distance_m, way.bearing_rad)} ({way.id})"
        for way in exits
    ]


def _relative(distance_m: float, bearing_rad: float) -> str:
    degrees = round(math.degrees(bearing_rad))
    direction = "ahead" if abs(degrees) < 8 else f"{abs(degrees)} deg {'left' if degrees > 0 else 'right'}"
    return f"{distance_m:.1f} m {direction}"
