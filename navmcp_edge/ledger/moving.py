"""Keeps a running mission's stored positions in step with its map."""

from __future__ import annotations

import math
from collections.abc import Mapping

from sqlite_utils import Database

from navmcp_edge.core.geometry import Pose

_MOVED = "x = :x + :cos * x - :sin * y, y = :y + :sin * x + :cos * y, epoch = :epoch"
_UPDATES = (
    f"UPDATE keyframes SET {_MOVED}, yaw = yaw + :yaw WHERE id = :keyframe",
    f"UPDATE claims SET {_MOVED} WHERE mission = :mission AND keyframe = :keyframe AND box IS NOT NULL",
    f"UPDATE inscriptions SET {_MOVED}, facing_rad = facing_rad + :yaw "
    "WHERE mission = :mission AND keyframe = :keyframe",
)


def move_keyframes(db: Database, mission: str, motions: Mapping[str, Pose], old_epoch: str, epoch: str) -> None:
    rows = [
        {"x": by.x, "y": by.y, "yaw": by.yaw, "cos": math.cos(by.yaw), "sin": math.sin(by.yaw)}
        | {"mission": mission, "keyframe": keyframe, "epoch": epoch}
        for keyframe, by in motions.items()
    ]
    for update in _UPDATES:
        db.conn.executemany(update, rows)
    if epoch != old_epoch:
        for table in ("places", "maps"):
            db.table(table).delete_where("mission = ? AND epoch = ?", [mission, old_epoch])
