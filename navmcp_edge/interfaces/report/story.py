"""A mission's rows, arranged as people read them: the answer, its proof, where it looked, and what it did."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from navmcp_edge.core.marks import lines_in_words
from navmcp_edge.core.records import COVERED, PLANNERS_WORD, Json, Place, distinct_places, is_room
from navmcp_edge.core.text_detection import LEGIBLE
from navmcp_edge.interfaces.report.drawing import Drawing, draw
from navmcp_edge.ledger.history import Record
from navmcp_edge.ledger.recall import place_of

Source = Callable[[Json, int], str | None]
"""Gives the address of a keyframe's picture, at least so many pixels wide; None if the picture is gone."""

_EVIDENCE_PX, _THUMBNAIL_PX = 1280, 320
_MAX_THUMBNAILS = 48
"""Keeps the report of a long mission small enough to mail. Later views are listed without their pictures."""
_MAX_WORDS_CHARACTERS = 300
_VERDICTS = {"confirmed": "confirmed", "rejected": "rejected: it is no {label}", "candidate": "never confirmed"}
_UNFINISHED = {
    "running": "This mission is still running.",
    "interrupted": "This mission was cut off before it had an answer.",
}


@dataclass(frozen=True)
class Story:
    summary: Json
    answer: str
    citations: list[Json]
    maps: list[Drawing]
    """One for each epoch."""
    has_floor: bool
    rooms: list[Place]
    gaps: list[str]
    """What was not searched."""
    steps: list[Json]
    changes: list[Json]

    @property
    def caveat(self) -> str:
        return PLANNERS_WORD if self.summary["basis"] == "planner" else ""


def tell(record: Record, source: Source) -> Story:
    summary, keyframes = record.summary, {keyframe["id"]: keyframe for keyframe in (*record.earlier, *record.keyframes)}
    citations = [
        _citation(number, cited, keyframes[cited["keyframe"]], source)
        for number, cited in enumerate(summary["citations"], 1)
    ]
    shown = {claim["instance"] for claim in record.claims for cited in citations if _shows(cited, claim)}
    sketches = {epoch: _rough_sketch(record, epoch) for epoch in dict.fromkeys(k["epoch"] for k in record.keyframes)}
    sketches |= {row["epoch"]: row["sketch"] for row in record.maps}
    for epoch, sketch in sketches.items() if record.cuts else ():
        # A resumed mission that recognised its site has replaced the first part's sketch with its own.
        own = [row for row in record.keyframes if row["epoch"] == epoch]
        if any(row["turn"] > record.cuts[-1]["turn"] for row in own):
            sketch["earlier_path"] = [(row["x"], row["y"]) for row in own if row["turn"] <= record.cuts[-1]["turn"]]
    rooms = distinct_places([place for place in map(_place, record.places) if is_room(place.name, place.area_m2)])
    return Story(
        summary,
        summary["answer"] or _UNFINISHED.get(summary["status"], ""),
        citations,
        [draw(sketch, [c for c in citations if c["epoch"] == epoch], shown) for epoch, sketch in sketches.items()],
        bool(record.maps),
        sorted(rooms, key=lambda room: -room.coverage),
        _gaps(record, rooms, list(sketches.values())),
        _steps(record, source),
        [
            change
            | {
                side: _citation(0, change[side], keyframes[change[side]["keyframe"]], source)
                for side in ("before", "after")
            }
            for change in record.changes
        ],
    )


def call_in_words(tool: str, arguments: Json, result: Json) -> Json:
    """A planner's call as one line of a timeline. Its arguments may be anything that a model wrote."""
    asked = " · ".join(
        _plain(value) if number == 0 else f"{name.replace('_', ' ')}: {_plain(value)}"
        for number, (name, value) in enumerate(arguments.items())
        if value not in (None, [], False) and name != "max_steps"
    )
    outcome = result.get("error") or ": ".join(
        _plain(result[key]) for key in ("stop_reason", "status", "reply", "detail", "missing") if result.get(key)
    )
    if result.get("path_m"):
        outcome += f", after {result['path_m']} m"
    return {
        "tool": tool.replace("_", " ")[:_MAX_WORDS_CHARACTERS],
        "asked": asked[:_MAX_WORDS_CHARACTERS],
        "outcome": outcome[:_MAX_WORDS_CHARACTERS],
        "refused": "error" in result,
    }


def _plain(value: object) -> str:
    return " / ".join(map(str, value)) if isinstance(value, list) else str(value)


def _citation(number: int, cited: Json, keyframe: Json, source: Source) -> Json:
    return cited | {
        "number": number,
        "anchor": f"evidence-{number}",
        "t": keyframe["t"],
        "taken_at": keyframe.get("started_at")
        and datetime.fromisoformat(keyframe["started_at"]) + timedelta(seconds=keyframe["t"]),
        "epoch": keyframe["epoch"],
        "pose": (keyframe["x"], keyframe["y"], keyframe["yaw"]),
        "source": source(keyframe, _EVIDENCE_PX),
        "boxes": [cited["box"]] if cited["box"] else [],
    }


def _shows(cited: Json, claim: Json) -> bool:
    """Whether a citation has this claim's keyframe and box, allowing for rounding."""
    if claim["keyframe"] != cited["keyframe"] or not (claim["box"] and cited["box"]):
        return False
    return all(abs(ours - theirs) < 0.002 for ours, theirs in zip(claim["box"], cited["box"], strict=True))


def _rough_sketch(record: Record, epoch: str) -> Json:
    """Where no map was stored, the keyframes still tell the way, and the objects stand where they were seen."""
    poses = [(row["x"], row["y"], row["yaw"]) for row in record.keyframes if row["epoch"] == epoch]
    things = [row for row in record.instances if row["epoch"] == epoch and row["status"] != "rejected"]
    return {"path": poses, "pose": poses[-1], "objects": [row | {"at": (row["x"], row["y"])} for row in things]}


def _place(row: Json) -> Place:
    return place_of(row | {"names": json.dumps(row["names"])})


def _gaps(record: Record, rooms: list[Place], sketches: list[Json]) -> list[str]:
    if not rooms:
        return ["No room has been mapped yet." if record.summary["status"] == "running" else "No room was mapped."]
    asked = [call["arguments"].get("rooms") or [] for call in record.calls if "stop_reason" in call["result"]]
    known = {name.casefold() for place in record.places for name in place["names"]}
    gaps = [
        f"No room was identified as the {name}."
        for name in dict.fromkeys(name for names in asked for name in names)
        if name.casefold() not in known
    ]
    for room in sorted((room for room in rooms if not room.searched), key=lambda room: room.coverage):
        left = f"about {(1 - room.coverage) * room.area_m2:.0f} of its {room.area_m2:.0f} m² not examined"
        parts = [left] * (room.coverage < COVERED) + ["an edge that was never explored"] * room.open
        parts += ["something large that was seen from one side only"] * bool(room.unexplained)
        gaps.append(f"The {room.name}: {', and '.join(parts)}.")
    if edges := len(sketches[-1].get("frontiers", [])) if sketches else 0:
        gaps.append(f"Whatever lies beyond the {edges} unexplored edge{'s' * (edges > 1)} marked on the map.")
    if numbers := {line.get("number") for sketch in sketches for line in sketch.get("lines", [])} - {0}:
        lines = "the keep-out lines" if None in numbers else lines_in_words(list(numbers))
        gaps.append(f"Whatever can be seen only from beyond {lines}.")
    subject = record.summary["subject"]
    unsure = (row for row in record.instances if row["label"] == subject and row["status"] == "candidate")
    if glimpses := sum(row["epoch"] == record.keyframes[-1]["epoch"] for row in unsure):
        gaps.append(f"{glimpses} glimpse{'s' * (glimpses > 1)} of a possible {subject}, never confirmed.")
    return gaps


def _steps(record: Record, source: Source) -> list[Json]:
    """Each turn, with the pictures that were read during it. A turn that was cut off has pictures but no call."""
    keyframes = {keyframe["id"]: keyframe for keyframe in record.keyframes}
    steps: dict[int, Json] = {
        call["turn"]: call
        | call_in_words(call["tool"], call["arguments"], call["result"])
        | {"raw": json.dumps({key: call[key] for key in ("arguments", "result")}, indent=1, ensure_ascii=False)}
        for call in record.calls
    }

    def step(turn: int) -> Json:
        words = "in progress" if record.summary["status"] == "running" else "unfinished turn"
        return steps.setdefault(turn, {"turn": turn, "tool": words, "started_s": None})

    for cut in record.cuts:
        why = f"ended ({cut['reason'].replace('_', ' ')})" if cut["reason"] else "was cut off"
        step(cut["turn"]).update(tool="interrupted", cut_s=cut["t"], cut=f"The mission {why} here, and was resumed.")
    boxes = {(claim["keyframe"], claim["instance"]): claim for claim in record.claims if claim["box"]}
    statuses = {row["id"]: row["status"] for row in record.instances}
    views: dict[tuple[int, str, int | None], Json] = {}
    lettering = [
        {"turn": keyframes[row["keyframe"]]["turn"], "query": None, "claim": row["text"]} | row
        for row in record.text_detections
        if row["score"] >= LEGIBLE
    ]
    for claim in (*lettering, *(claim for claim in record.claims if claim["source"] != "detector")):
        keyframe, about = keyframes[claim["keyframe"]], None if claim["box"] else claim["instance"]
        key = claim["turn"], claim["keyframe"], about
        if key not in views:
            picture = source(keyframe, _THUMBNAIL_PX) if len(views) < _MAX_THUMBNAILS else None
            views[key] = {"keyframe": keyframe["id"], "t": keyframe["t"], "source": picture, "boxes": [], "said": []}
            if about is not None:
                views[key] |= _crop(boxes.get((claim["keyframe"], about)), statuses.get(about))
            step(claim["turn"]).setdefault("views", []).append(views[key])
        views[key]["said"].append(claim)
        views[key]["boxes"] += [claim["box"]] if claim["box"] else []
    for keyframe in record.keyframes:
        step(keyframe["turn"]).setdefault("keyframes", []).append(keyframe["id"])
    for note in record.notes:
        step(note["turn"]).setdefault("notes", []).append(note["note"])
    for goal in (goal for goal in record.goals if not goal["resolved"] and record.summary["status"] != "answered"):
        step(goal["turn"]).setdefault("open_goals", []).append(goal["goal"])
    for cut in (*record.cuts, *(call for call in record.calls if "cut_short" in call["result"])):
        _add_thumbnails(steps[cut["turn"]], keyframes, source)
    return [steps[turn] for turn in sorted(steps)]


def _crop(sighting: Json | None, status: str | None) -> Json:
    """A reply about one object is shown with its box, and with what became of it."""
    if sighting is None:
        return {"about": "Asked of one object in this picture"}
    verdict = _VERDICTS.get(status or "", "").format(label=sighting["claim"])
    about = f"Asked of the box, a possible {sighting['claim']}" + f" ({verdict})" * bool(verdict)
    return {"boxes": [sighting["box"]], "about": about}


def _add_thumbnails(step: Json, keyframes: dict[str, Json], source: Source) -> None:
    """A turn that was cut off has no result to tell where it went, so its first and last pictures do."""
    for name in dict.fromkeys(step.get("keyframes", [])[:1] + step.get("keyframes", [])[-1:]):
        view = {"keyframe": name, "t": keyframes[name]["t"], "source": source(keyframes[name], _THUMBNAIL_PX)}
        step.setdefault("views", []).append(view | {"boxes": [], "said": []})
