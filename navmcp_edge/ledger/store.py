"""The ledger: evidence records to rows."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from navmcp_edge.core.errors import BadInput, StorageError
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.patrol import Baseline, DepthView, PatrolReport
from navmcp_edge.core.records import Instance, Json, Keyframe, Note, Place, Reading, Sighting, Turn
from navmcp_edge.core.result import Brief, Result
from navmcp_edge.core.sensing import Image
from navmcp_edge.core.storage import Recalled, Shot, Unfinished
from navmcp_edge.core.text import plain_text
from navmcp_edge.core.text_detection import TextDetection
from navmcp_edge.ledger import patrols
from navmcp_edge.ledger.database import open_database, storing, transaction
from navmcp_edge.ledger.moving import move_keyframes
from navmcp_edge.ledger.pictures import PICTURES, claim_folder, read_picture, write_picture
from navmcp_edge.ledger.pruning import mark_cited, prune
from navmcp_edge.ledger.recall import keyframe_of, recall, unfinished
from navmcp_edge.ledger.text_rows import text_detection_row


class SqliteLedger:
    """Use it from one thread at a time."""

    def __init__(self, state_dir: Path, budget_bytes: int | None = None, setup: Json | None = None) -> None:
        """`setup` is kept with each mission for whoever resumes it."""
        self._folder, self._budget_bytes, self._setup = state_dir.absolute(), budget_bytes, setup or {}
        self._claim: int | None = None
        self._db = open_database(self._folder)

    def close(self) -> None:
        self._release()
        self._db.close()

    def interrupted(self) -> Unfinished | None:
        with storing():
            return next((found for found in unfinished(self._db) if not self._is_running(found.mission)), None)

    def reopen_mission(self, mission: str) -> Recalled:
        with transaction(self._db):
            self._hold(mission)
            recalled, reason = (
                recall(self._db, self._folder, mission),
                self._db.table("missions").get(mission)["reason"],
            )
            cut = {"mission": mission, "turn": recalled.cut_turn, "t": recalled.elapsed_s, "reason": reason}
            self._db.table("cuts").insert(cut)
            self._db.table("missions").update(mission, {"status": None, "reason": None})
            self._db.table("answers").delete_where("mission = ?", [mission])
            return recalled

    def open_mission(self, brief: Brief) -> str:
        now, question = datetime.now(timezone.utc), brief.question
        mission = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        row = {
            "id": mission,
            "started_at": now.isoformat(timespec="seconds"),
            "question": question.text,
            "choices": question.choices,
            "kind": question.kind,
            "subject": question.subject,
            "time_limit_s": brief.time_limit_s,
            "robot": brief.robot,
            "engine": brief.engine,
            "setup": self._setup,
        }
        with storing():
            if self._budget_bytes is not None:
                waiting = self.interrupted()
                spared = {waiting.mission} if waiting else set()
                prune(self._db, self._folder, self._budget_bytes, lambda old: old in spared or self._is_running(old))
            self._hold(mission)
        self._put("missions", [row])
        return mission

    def last_instance(self) -> int:
        query = "SELECT max(id) FROM (SELECT max(id) AS id FROM instances UNION ALL SELECT max(instance) FROM claims)"
        return self._db.execute(query).fetchone()[0] or 0

    def add_keyframe(self, mission: str, turn: int, shot: Shot) -> Keyframe:
        with transaction(self._db):
            number = (self._db.execute("SELECT max(number) FROM keyframes").fetchone()[0] or 0) + 1
            name = f"k{number}"
            image = Path(PICTURES, mission, f"{name}.jpg")
            write_picture(self._folder / image, shot.image)
            source = {"mission": mission, "turn": turn, "epoch": shot.epoch}
            pose = {"x": shot.pose.x, "y": shot.pose.y, "yaw": shot.pose.yaw}
            row = {"id": name, "number": number, "t": shot.t, "reason": shot.reason, "image": str(image)}
            self._db.table("keyframes").insert(row | source | pose)
            self._db.table("pictures").insert({"number": number, "bytes": (self._folder / image).stat().st_size})
            self._db.table("claims").insert_all(_sighting_row(s) | source | {"keyframe": name} for s in shot.sightings)
        return Keyframe(name, shot.t, shot.pose, shot.epoch, self._folder / image, shot.reason)

    def picture(self, keyframe: Keyframe) -> Image:
        try:
            return read_picture(keyframe.image)
        except OSError as error:
            raise StorageError(f"Cannot read the picture of {keyframe.id}: {error}.") from error

    def earlier_keyframe(self, name: str) -> tuple[Keyframe, float] | None:
        query = (
            "SELECT k.*, started_at FROM keyframes k JOIN missions m ON m.id = mission WHERE k.id = ? AND image != ''"
        )
        with storing():
            row = next(self._db.query(query, [plain_text(name)]), None)
        if row is None:
            return None
        age_s = (datetime.now(timezone.utc) - datetime.fromisoformat(row["started_at"])).total_seconds() - row["t"]
        return keyframe_of(row, self._folder), max(age_s, 0.0)

    def add_mark(self, mission: str, turn: int, epoch: str, sighting: Sighting) -> None:
        source = {"mission": mission, "turn": turn, "epoch": epoch, "keyframe": sighting.keyframe, "source": "planner"}
        self._put("claims", [_sighting_row(sighting) | source])

    def add_readings(self, mission: str, turn: int, readings: Sequence[Reading]) -> None:
        rows = [
            {"keyframe": r.keyframe, "claim": r.reply, "query": r.query, "score": r.probability, "instance": r.instance}
            | {"mission": mission, "turn": turn, "source": r.source, "sure": r.sure}
            for r in readings
        ]
        self._put("claims", rows)

    def put_text_detections(self, mission: str, text_detections: Sequence[TextDetection]) -> None:
        self._put("inscriptions", [text_detection_row(seen) | {"mission": mission} for seen in text_detections])

    def put_findings(self, mission: str, instances: Sequence[Instance], places: Sequence[Place], epoch: str) -> None:
        with transaction(self._db):
            rows = [_instance_row(instance) | {"mission": mission} for instance in instances]
            self._db.table("instances").insert_all(rows, replace=True)
            self._db.table("places").delete_where("mission = ? AND epoch = ?", [mission, epoch])
            self._db.table("places").insert_all(_place_row(place) | {"mission": mission} for place in places)

    def move_keyframes(self, mission: str, motions: Mapping[str, Pose], old_epoch: str, epoch: str) -> None:
        with transaction(self._db):
            move_keyframes(self._db, mission, motions, old_epoch, epoch)

    def put_map(self, mission: str, epoch: str, sketch: Json) -> None:
        self._put("maps", [{"mission": mission, "epoch": epoch, "sketch": json.dumps(sketch, separators=(",", ":"))}])

    def baseline(self, site: str, epoch: str) -> Baseline | None:
        with storing():
            return patrols.baseline(self._db, self._folder, site, epoch)

    def put_patrol(
        self, mission: str, site: str, epoch: str, report: PatrolReport, views: Sequence[DepthView]
    ) -> PatrolReport:
        with transaction(self._db):
            patrols.put_patrol(self._db, mission, site, epoch, report, views)
            mark_cited(self._db, (side.keyframe.id for one in report.changes for side in (one.before, one.after)))
            return replace(report, changes=patrols.changes_of(self._db, self._folder, mission))

    def add_turn(self, mission: str, turn: Turn) -> None:
        row = {
            "mission": mission,
            "turn": turn.number,
            "planner": turn.planner,
            "tool": plain_text(turn.call.tool),
            "arguments": json.dumps(turn.call.arguments),
            "result": json.dumps(turn.result),
            "started_s": turn.started_s,
            "ended_s": turn.ended_s,
        }
        self._put("calls", [row])

    def add_note(self, mission: str, note: Note) -> None:
        self._put("notes", [{"mission": mission, "turn": note.turn, "note": note.text}])

    def put_goal(self, mission: str, turn: int, text: str, *, resolved: bool) -> None:
        self._put("goals", [{"mission": mission, "goal": text, "turn": turn, "resolved": resolved}])

    def close_mission(self, result: Result) -> None:
        answer, public = result.answer, result.as_json()
        citations = [{key: cited[key] for key in ("keyframe", "claim", "box")} for cited in public["citations"]]
        columns = ("status", "reason", "planner", "turns", "path_m", "duration_s", "held_s", "uplink_bytes")
        row = {"answer": answer.text, "choice": answer.choice, "supported": answer.supported, "citations": citations}
        with transaction(self._db):
            self._db.table("answers").insert(row | {"mission": result.mission, "basis": answer.basis}, replace=True)
            mark_cited(self._db, (cited["keyframe"] for cited in citations))
            self._db.table("missions").update(result.mission, {column: public[column] for column in columns})
        self._release()

    def _hold(self, mission: str) -> None:
        self._release()
        self._claim = claim_folder(self._folder / PICTURES / mission)
        if self._claim is None:
            raise BadInput(f"Another process is running mission {mission}.")

    def _release(self) -> None:
        if self._claim is not None:
            os.close(self._claim)
            self._claim = None

    def _is_running(self, mission: str) -> bool:
        claim = claim_folder(self._folder / PICTURES / mission)
        if claim is not None:
            os.close(claim)
        return claim is None

    def _put(self, table: str, rows: Sequence[Json]) -> None:
        with transaction(self._db):
            self._db.table(table).insert_all(rows, replace=True)


def _placed(thing: Sighting | Instance) -> Json:
    x, y, z = (round(value, 3) for value in thing.position)
    return {"x": x, "y": y, "z": z, "width_m": round(thing.width_m, 3), "height_m": round(thing.height_m, 3)}


def _sighting_row(sighting: Sighting) -> Json:
    return _placed(sighting) | {
        "source": "detector",
        "claim": sighting.label,
        "score": round(sighting.score, 4),
        "instance": sighting.instance,
        "box": [round(edge, 4) for edge in sighting.box],
        "walked_m": round(sighting.walked_m, 2),
        "opinion": sighting.opinion,
        "span_m": sighting.span_m and round(sighting.span_m, 3),
    }


def _instance_row(instance: Instance) -> Json:
    columns = ("id", "label", "status", "inspected", "traits", "room", "places", "epoch")
    return _placed(instance) | {column: getattr(instance, column) for column in columns}


def _place_row(place: Place) -> Json:
    columns = ("id", "epoch", "names", "area_m2", "coverage", "open", "keyframes", "unexplained")
    return {column: getattr(place, column) for column in columns}
