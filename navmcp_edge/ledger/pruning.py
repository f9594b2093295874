"""Keeps the pictures within the storage budget. Rows are never removed."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

from sqlite_utils import Database

from navmcp_edge.ledger.database import transaction
from navmcp_edge.ledger.pictures import PICTURES


def prune(db: Database, folder: Path, budget_bytes: int, in_use: Callable[[str], bool]) -> None:
    """Remove the oldest missions' uncited pictures first, and those that an answer or a patrol needs only after."""
    sizes = {path: path.stat().st_size for path in (folder / PICTURES).glob("*/*.jpg")}
    excess = sum(sizes.values()) - budget_bytes
    if excess <= 0:
        return
    age = {row[0]: index for index, row in enumerate(db.execute("SELECT id FROM missions ORDER BY rowid"))}
    cited = {each["keyframe"] for (row,) in db.execute("SELECT citations FROM answers") for each in json.loads(row)}
    cited |= {json.loads(side)["keyframe"] for row in db.execute("SELECT before, after FROM changes") for side in row}
    cited |= {row[0] for row in db.execute("SELECT keyframe FROM depth_views UNION SELECT keyframe FROM inventory")}
    spared = {mission for mission in {path.parent.name for path in sizes} if mission not in age or in_use(mission)}
    doomed = []
    for path in sorted(
        (p for p in sizes if p.parent.name not in spared), key=lambda p: (p.stem in cited, age[p.parent.name], p)
    ):
        if excess <= 0:
            break
        doomed.append(path)
        excess -= sizes[path]
    # The rows let go first: a crash in between leaves a spare file, never a row that names a missing one.
    with transaction(db):
        for path in doomed:
            db.execute("UPDATE keyframes SET image = NULL WHERE id = ? AND mission = ?", [path.stem, path.parent.name])
    for path in doomed:
        path.unlink(missing_ok=True)
