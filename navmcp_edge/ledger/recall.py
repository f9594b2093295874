"""Reads an unfinished mission back, so that another process can finish it."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from sqlite_utils import Database

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.records import Instance, Json, Keyframe, Note, Place, Reading, Sighting, ToolCall, Turn
from navmcp_edge.core.storage import Recalled, Unfinished
from navmcp_edge.ledger.text_rows import text_detection_of

_MAX_UNFINISHED = 100
"""More than can be running at once."""


def unfinished(db: Database) -> Iterator[Unfinished]:
    """Newest first: the latest mission if it was stopped or failed, and those that were cut off. No replay counts."""
    walked = "SELECT * FROM missions WHERE robot != 'replay' AND planner IS NOT 'memory'"
    latest = next(db.query(f"{walked} ORDER BY rowid DESC LIMIT 1"), None)
    ended = [latest] if latest and latest["status"] in ("stopped", "failed") else []
    for row in (*ended, *db.query(f"{walked} AND status IS NULL ORDER BY rowid DESC LIMIT ?", [_MAX_UNFINISHED])):
        choices, setup = tuple(json.loads(row["choices"])), json.loads(row["setup"])
        is_latest = latest is not None and row["id"] == latest["id"]
        yield Unfinished(
            row["id"], row["question"], choices, row["robot"], setup, row["time_limit_s"], row["reason"], is_latest
        )


def recall(db: Database, folder: Path, mission: str) -> Recalled:
    def rows(table: str) -> list[Json]:
        return list(db.table(table).rows_where("mission = ?", [mission], order_by="rowid"))

    keyframes = {row["id"]: keyframe_of(row, folder) for row in rows("keyframes") if row["image"]}
    claims = [row for row in rows("claims") if row["keyframe"] in keyframes]
    sightings = [_sighting(row, keyframes[row["keyframe"]]) for row in claims if row["box"]]
    instances = (_instance(row, tuple(s for s in sightings if s.instance == row["id"])) for row in rows("instances"))
    turns = [
        Turn(
            r["turn"],
            r["planner"],
            ToolCall(r["tool"], json.loads(r["arguments"])),
            json.loads(r["result"]),
            r["started_s"],
            r["ended_s"],
        )
        for r in rows("calls")
    ]
    steps = itertools.pairwise(keyframes.values())
    return Recalled(
        mission,
        elapsed_s=max([0.0, *(keyframe.t for keyframe in keyframes.values()), *(turn.ended_s for turn in turns)]),
        walked_m=sum(one.pose.distance_to(other.pose.xy) for one, other in steps if one.epoch == other.epoch),
        keyframes=tuple(keyframes.values()),
        sightings=tuple(sightings),
        readings=tuple(
            Reading(r["keyframe"], r["query"], r["claim"], r["score"], r["instance"], r["source"], bool(r["sure"]))
            for r in claims
            if not r["box"]
        ),
        instances=tuple(instance for instance in instances if instance.sightings),
        places=tuple(place_of(row) for row in rows("places")),
        turns=tuple(turns),
        notes=tuple(Note(row["turn"], row["note"]) for row in rows("notes")),
        open_goals={row["goal"]: row["turn"] for row in rows("goals") if not row["resolved"]},
        text_detections=tuple(
            text_detection_of(row, keyframes[row["keyframe"]])
            for row in rows("inscriptions")
            if row["keyframe"] in keyframes
        ),
        cut_turn=max((row["turn"] for row in (*rows("calls"), *rows("cuts"))), default=0) + 1,
    )


def keyframe_of(row: Json, folder: Path) -> Keyframe:
    pose = Pose(row["x"], row["y"], row["yaw"])
    return Keyframe(row["id"], row["t"], pose, row["epoch"], folder / row["image"], row["reason"])


def _sighting(row: Json, keyframe: Keyframe) -> Sighting:
    box, position = tuple(json.loads(row["box"])), (row["x"], row["y"], row["z"])
    sizes = row["width_m"], row["height_m"]
    return Sighting(
        row["claim"],
        row["score"],
        box,
        position,
        *sizes,
        keyframe.pose,
        row["walked_m"],
        keyframe.id,
        row["instance"],
        row["opinion"],
        row["span_m"],
    )


def _instance(row: Json, sightings: tuple[Sighting, ...]) -> Instance:
    same = {column: row[column] for column in ("id", "label", "width_m", "height_m", "epoch", "status", "room")}
    return Instance(
        **same,
        position=(row["x"], row["y"], row["z"]),
        sightings=sightings,
        score=max((sighting.score for sighting in sightings), default=0.0),
        inspected=bool(row["inspected"]),
        traits=json.loads(row["traits"]),
        places=tuple(json.loads(row["places"])),
    )


def place_of(row: Json) -> Place:
    names, keyframes = (tuple(json.loads(row[column])) for column in ("names", "keyframes"))
    return Place(
        row["id"],
        row["epoch"],
        names,
        row["area_m2"],
        row["coverage"],
        bool(row["open"]),
        keyframes,
        row.get("unexplained", 0),
    )
