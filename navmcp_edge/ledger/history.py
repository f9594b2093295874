"""Reads past missions back for people. It writes nothing, so it may run beside the process that has the robot."""

from __future__ import annotations

import fcntl
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from sqlite_utils import Database

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.files import opened
from navmcp_edge.core.records import Json
from navmcp_edge.core.text import plain_text
from navmcp_edge.ledger.database import FILE_NAME, refuse_if_newer
from navmcp_edge.ledger.pictures import PICTURES

_JSON_COLUMNS = ("choices", "arguments", "result", "box", "names", "citations", "sketch", "before", "after")
_SUMMARY = """SELECT id AS mission, started_at, question, choices, subject, status, reason, answer, choice, citations,
    {basis} AS basis, robot, engine, planner, turns, path_m, duration_s
    FROM missions LEFT JOIN answers ON mission = id"""
_MATCHING = """WHERE started_at >= coalesce(?, '') AND started_at < coalesce(?, '~')
    AND holds_words(printf('%s %s %s %s', id, question, answer, coalesce(status, 'running interrupted')))
    ORDER BY missions.rowid DESC LIMIT ? OFFSET ?"""
_EARLIER = """SELECT k.*, started_at FROM keyframes k JOIN missions m ON m.id = mission
    WHERE mission != ? AND k.id IN (SELECT value FROM json_each(?))"""


@dataclass(frozen=True)
class Record:
    """One mission's rows, in the order in which they were written."""

    summary: Json
    changes: list[Json]
    earlier: list[Json]
    """Other missions' keyframes that it cites, each with when its mission began."""
    calls: list[Json]
    keyframes: list[Json]
    claims: list[Json]
    instances: list[Json]
    places: list[Json]
    goals: list[Json]
    notes: list[Json]
    maps: list[Json]
    text_detections: list[Json]
    cuts: list[Json]


def list_missions(
    state_dir: Path,
    limit: int = -1,
    skip: int = 0,
    search: str = "",
    since: datetime | None = None,
    before: datetime | None = None,
) -> list[Json]:
    """Newest first. One that has not ended has the status `running` or `interrupted`.

    Each word of `search` must be in the question, the answer, the status or the id, in any case.
    """
    if not has_ledger(state_dir):
        return []
    words = plain_text(search).casefold().split()
    first, last = (time and time.astimezone(timezone.utc).isoformat(timespec="seconds") for time in (since, before))
    with reading(state_dir) as db:
        db.conn.create_function("holds_words", 1, lambda text: all(map(text.casefold().__contains__, words)))
        rows = db.query(f"{_summaries(db)} {_MATCHING}", [first, last, limit, skip])
        return [_summary(state_dir, row) for row in rows]


def read_mission(state_dir: Path, mission: str | None = None) -> Record:
    """The latest, if none is named."""
    nothing = BadInput(f"There are no missions in {state_dir}. Ask a question first, or use --state-dir.")
    if not has_ledger(state_dir):
        raise nothing
    with reading(state_dir) as db:
        name = mission and plain_text(mission)
        which = "WHERE ? IS NULL ORDER BY missions.rowid DESC LIMIT 1" if name is None else "WHERE id = ?"
        query = f"{_summaries(db)} {which}"
        if (row := next(db.query(query, [name]), None)) is None:
            unknown = BadInput(f"There is no mission {(name or '')[:80]!r} in {state_dir}. See `navmcp missions`.")
            raise nothing if mission is None else unknown

        def rows(table: str) -> list[Json]:
            """Empty for a table that an older ledger lacks."""
            return [_parsed(row) for row in db.table(table).rows_where("mission = ?", [wanted], order_by="rowid")]

        wanted = row["mission"]
        tables = ("calls", "keyframes", "claims", "instances", "places", "goals", "notes", "maps", "inscriptions")
        summary, changes = _summary(state_dir, row), rows("changes")
        cited = [one["keyframe"] for one in (*summary["citations"], *(change["before"] for change in changes))]
        earlier = list(db.query(_EARLIER, [wanted, json.dumps(cited)]))
        return Record(summary, changes, earlier, *map(rows, (*tables, "cuts")))


def _summaries(db: Database) -> str:
    """A ledger that is only read is not migrated, so it may lack the newest column."""
    return _SUMMARY.format(basis="basis" if "basis" in db.table("answers").columns_dict else "NULL")


def has_ledger(state_dir: Path) -> bool:
    try:
        return (state_dir / FILE_NAME).is_file()
    except OSError as error:
        raise BadInput(f"Cannot read the state folder {state_dir}: {error.strerror}.") from None


@contextmanager
def reading(state_dir: Path) -> Iterator[Database]:
    path = (state_dir / FILE_NAME).absolute()
    # SQLite cannot make its WAL file in a read-only folder, so a ledger with no writer is opened as immutable.
    unchanging = not (os.access(state_dir, os.W_OK) or Path(f"{path}-wal").exists())
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={unchanging:d}", uri=True)) as connection:
            db = Database(connection)
            refuse_if_newer(db, path)
            db.execute("BEGIN")  # So that every table is read as of one moment.
            yield db
    except sqlite3.Error as error:
        raise BadInput(f"Cannot read the ledger {path}: {error}. Check --state-dir, and run as its owner.") from None


def _parsed(row: Json) -> Json:
    return row | {column: json.loads(row[column]) for column in _JSON_COLUMNS if row.get(column) is not None}


def _summary(state_dir: Path, row: Json) -> Json:
    status = row["status"] or ("running" if _is_claimed(state_dir / PICTURES / row["mission"]) else "interrupted")
    return _parsed(row | {"status": status, "citations": row["citations"] or "[]"})


def _is_claimed(folder: Path) -> bool:
    """Whether a process holds the lock of `pictures.claim_folder`."""
    try:
        with opened(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
