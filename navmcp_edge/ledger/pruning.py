"""Keeps the ledger and its pictures within the storage budget. Only pictures are ever removed."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache
from pathlib import Path

from sqlite_utils import Database

from navmcp_edge.ledger.database import transaction

_log = logging.getLogger(__name__)

_USED_BYTES = "SELECT page_count * page_size, bytes FROM pragma_page_count, pragma_page_size, pictures_total"
_OLDEST_FIRST = """SELECT number, id, mission, image, bytes FROM pictures JOIN keyframes USING (number)
    ORDER BY cited, number"""


def mark_cited(db: Database, keyframes: Iterable[str]) -> None:
    numbers = "SELECT number FROM keyframes WHERE id IN (SELECT value FROM json_each(?))"
    db.execute(f"UPDATE pictures SET cited = 1 WHERE number IN ({numbers})", [json.dumps(list(keyframes))])


def prune(db: Database, folder: Path, budget_bytes: int, in_use: Callable[[str], bool]) -> None:
    """Remove the oldest missions' uncited pictures first, and those that an answer or a patrol needs only after.

    The work depends on how much is removed, and not on how much is stored.
    """
    rows_bytes, pictures_bytes = db.execute(_USED_BYTES).fetchone()
    if (excess := rows_bytes + pictures_bytes - budget_bytes) <= 0:
        return
    if 2 * rows_bytes > budget_bytes:
        _log.warning("The ledger's rows take %.0f MB, which leaves little of storage.budget_mb.", rows_bytes / 1e6)
    needed = {name for (name,) in db.execute("SELECT keyframe FROM depth_views UNION SELECT keyframe FROM inventory")}
    spared, doomed = cache(in_use), {}
    for last_resort in (False, True):
        with closing(db.execute(_OLDEST_FIRST)) as pictures:
            for number, name, mission, image, size in pictures:
                if excess <= 0:
                    break
                if (name in needed) == last_resort and not spared(mission):
                    doomed[number] = image
                    excess -= size
    # Update the rows first: a crash then leaves a spare file, never a row that names a missing one.
    with transaction(db):
        for number in doomed:
            db.execute("UPDATE keyframes SET image = NULL WHERE number = ?", [number])
            db.execute("DELETE FROM pictures WHERE number = ?", [number])
    for image in doomed.values():
        (folder / image).unlink(missing_ok=True)
