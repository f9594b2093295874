"""Reads what the ledger remembers across missions. It writes nothing."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from navmcp_edge.core.patrol import Change, Item
from navmcp_edge.core.records import COVERED, Citation
from navmcp_edge.ledger import patrols
from navmcp_edge.ledger.history import has_ledger, reading

_SEEN = """SELECT i.label, i.places, c.keyframe, c.box FROM instances i
    JOIN missions m ON m.id = i.mission JOIN claims c ON c.mission = i.mission AND c.instance = i.id
    JOIN keyframes k ON k.id = c.keyframe
    WHERE i.status = 'confirmed' AND c.opinion IN ('agrees', 'marked') AND m.robot = :robot
    AND i.label IN (SELECT value FROM json_each(:labels))
    AND (:room IS NULL OR :room IN (SELECT value FROM json_each(i.places)))
    AND (:epoch IS NULL OR i.epoch = :epoch)
    ORDER BY m.rowid DESC, k.image IS NULL, k.number DESC LIMIT 1"""
_GONE_OVER = f"SELECT names FROM places WHERE mission = ? AND coverage >= {COVERED}"


@dataclass(frozen=True)
class PastPatrol:
    mission: str
    started_at: datetime
    first: bool
    not_entered: tuple[str, ...]
    entered: frozenset[str]
    """The names of the rooms that it went over."""
    changes: tuple[Change, ...]
    citations: tuple[Citation, ...]


def last_sighting(
    state_dir: Path, labels: Collection[str], room: str | None, robot: str, epoch: str | None
) -> tuple[str, str | None, Citation] | None:
    """The label, room and picture of the latest confirmed one. With `epoch`, only in that frame."""
    with reading(state_dir) as db:
        wanted = {"labels": json.dumps(sorted(labels)), "room": room, "robot": robot, "epoch": epoch}
        if (row := next(db.query(_SEEN, wanted), None)) is None:
            return None
        place = room or next(iter(json.loads(row["places"])), None)
        cited = {
            "keyframe": row["keyframe"],
            "claim": ", ".join(filter(None, (row["label"], place))),
            "box": json.loads(row["box"]),
        }
        return row["label"], place, patrols.citation(db, state_dir.absolute(), cited)


def past_patrols(state_dir: Path, site: str | None, limit: int) -> list[PastPatrol]:
    """Newest first, of this site or else of the one last patrolled, since it was last begun afresh."""
    if not has_ledger(state_dir):
        return []
    with reading(state_dir) as db:
        query = """SELECT p.*, started_at, citations FROM patrols p JOIN missions m ON m.id = p.mission
            LEFT JOIN answers a ON a.mission = p.mission WHERE (site, epoch) =
            (SELECT site, epoch FROM patrols WHERE site = coalesce(?, site) ORDER BY rowid DESC LIMIT 1)
            ORDER BY p.rowid DESC LIMIT ?"""
        folder = state_dir.absolute()
        return [
            PastPatrol(
                row["mission"],
                datetime.fromisoformat(row["started_at"]),
                bool(row["first"]),
                tuple(json.loads(row["not_entered"])),
                frozenset(name for (names,) in db.execute(_GONE_OVER, [row["mission"]]) for name in json.loads(names)),
                patrols.changes_of(db, folder, row["mission"]),
                tuple(patrols.citation(db, folder, cited) for cited in json.loads(row["citations"] or "[]")),
            )
            for row in list(db.query(query, [site, limit]))
        ]


def inventory(state_dir: Path, site: str) -> tuple[Item, ...]:
    with reading(state_dir) as db:
        return patrols.inventory_of(db, site)
