"""Patrols to rows, and back. Only the latest inventory and depth of each site are kept."""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from sqlite_utils import Database

from navmcp_edge.core.patrol import Baseline, Change, DepthView, Item, PatrolReport
from navmcp_edge.core.records import Citation, Json, Keyframe
from navmcp_edge.ledger.pictures import PICTURES
from navmcp_edge.ledger.recall import keyframe_of

_MILLIMETRES = np.dtype("<u2")


def put_patrol(
    db: Database, mission: str, site: str, epoch: str, report: PatrolReport, views: Sequence[DepthView]
) -> None:
    row = {"mission": mission, "site": site, "epoch": epoch, "first": report.first}
    db.table("changes").delete_where("mission = ?", [mission])
    db.table("patrols").insert(row | {"not_entered": json.dumps(report.not_entered)}, replace=True)
    for table in ("inventory", "depth_views"):
        db.table(table).delete_where("site = ?", [site])
    db.table("inventory").insert_all(asdict(item) | {"site": site} for item in report.inventory)
    db.table("depth_views").insert_all(_view_row(view) | {"site": site} for view in views)
    db.table("changes").insert_all(_change_row(change) | {"mission": mission} for change in report.changes)


def baseline(db: Database, folder: Path, site: str, epoch: str) -> Baseline | None:
    latest = next(db.table("patrols").rows_where("site = ?", [site], order_by="rowid DESC", limit=1), None)
    if latest is None or latest["epoch"] != epoch:
        return None
    query = """SELECT k.*, optics, depth FROM depth_views v JOIN keyframes k ON k.id = keyframe
        WHERE site = ? ORDER BY v.rowid"""
    return Baseline(tuple(_view(row, folder) for row in db.query(query, [site])), inventory_of(db, site))


def inventory_of(db: Database, site: str) -> tuple[Item, ...]:
    rows = db.table("inventory").rows_where("site = ?", [site], order_by="place, label, id")
    return tuple(
        Item(
            r["id"],
            r["label"],
            r["place"],
            _tuple(r["position"]),
            r["width_m"],
            r["keyframe"],
            _tuple(r["box"]),
            r["missed"],
        )
        for r in rows
    )


def changes_of(db: Database, folder: Path, mission: str) -> tuple[Change, ...]:
    return tuple(
        Change(
            row["kind"],
            row["label"],
            row["place"],
            _tuple(row["position"]),
            citation(db, folder, json.loads(row["before"])),
            citation(db, folder, json.loads(row["after"])),
            row["item"],
            row["moved_from"],
        )
        for row in db.table("changes").rows_where("mission = ?", [mission], order_by="rowid")
    )


def citation(db: Database, folder: Path, cited: Json) -> Citation:
    """With the time of its picture, which may have been pruned."""
    query = "SELECT k.*, started_at FROM keyframes k JOIN missions m ON m.id = mission WHERE k.id = ?"
    row = next(db.query(query, [cited["keyframe"]]))
    taken_at = datetime.fromisoformat(row["started_at"]) + timedelta(seconds=row["t"])
    return Citation(_keyframe(row, folder), cited["claim"], cited["box"] and tuple(cited["box"]), taken_at)


def _keyframe(row: Json, folder: Path) -> Keyframe:
    return keyframe_of(row | {"image": Path(PICTURES, row["mission"], f"{row['id']}.jpg")}, folder)


def _tuple(text: str) -> Any:
    return tuple(json.loads(text))


def _change_row(change: Change) -> Json:
    cited = {"before": change.before, "after": change.after}
    plain = {name: getattr(change, name) for name in ("kind", "label", "place", "moved_from", "item", "position")}
    return plain | {
        name: {"keyframe": one.keyframe.id, "claim": one.claim, "box": one.box} for name, one in cited.items()
    }


def _view_row(view: DepthView) -> Json:
    depth = zlib.compress(np.rint(view.depth_m.clip(0, 60) * 1000).astype(_MILLIMETRES).tobytes())
    optics = {"to_body": view.to_body.tolist(), "half_tangents": view.half_tangents, "shape": view.depth_m.shape}
    return {"keyframe": view.keyframe.id, "optics": optics, "depth": depth}


def _view(row: Json, folder: Path) -> DepthView:
    optics = json.loads(row["optics"])
    depth_m = (
        np.frombuffer(zlib.decompress(row["depth"]), _MILLIMETRES).reshape(optics["shape"]).astype(np.float32) / 1000
    )
    return DepthView(_keyframe(row, folder), np.array(optics["to_body"]), tuple(optics["half_tangents"]), depth_m)
