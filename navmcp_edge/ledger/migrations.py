"""The ledger's schema. Append a migration to change it; never edit one that has been released."""

from __future__ import annotations

import json
from pathlib import Path

from sqlite_utils import Database, Migrations

migrations = Migrations("ledger")

_FIRST_SCHEMA = (
    """CREATE TABLE missions (
    id TEXT PRIMARY KEY,
    started_at TEXT NOT NULL, -- UTC by the robot's clock, which may be unset; rowid gives the true order
    question TEXT NOT NULL,
    choices TEXT NOT NULL, -- JSON list
    kind TEXT NOT NULL,
    subject TEXT,
    time_limit_s REAL NOT NULL,
    robot TEXT NOT NULL,
    engine TEXT NOT NULL,
    setup TEXT NOT NULL, -- JSON: the settings that it is resumed with
    status TEXT, -- null while it runs, and if it was cut off
    reason TEXT,
    planner TEXT,
    turns INTEGER,
    path_m REAL,
    duration_s REAL,
    held_s REAL,
    uplink_bytes INTEGER
)""",
    """CREATE TABLE calls (
    mission TEXT NOT NULL REFERENCES missions(id),
    turn INTEGER NOT NULL,
    planner TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL, -- JSON
    result TEXT NOT NULL, -- JSON
    started_s REAL NOT NULL,
    ended_s REAL NOT NULL,
    PRIMARY KEY (mission, turn)
)""",
    """CREATE TABLE keyframes (
    id TEXT PRIMARY KEY,
    number INTEGER NOT NULL UNIQUE,
    mission TEXT NOT NULL REFERENCES missions(id),
    turn INTEGER NOT NULL,
    t REAL NOT NULL,
    epoch TEXT NOT NULL, -- the odometry frame of x, y and yaw
    x REAL NOT NULL,
    y REAL NOT NULL,
    yaw REAL NOT NULL,
    reason TEXT NOT NULL,
    image TEXT -- relative to the state folder; null once pruned
)""",
    "CREATE INDEX keyframes_by_mission ON keyframes (mission)",
    """CREATE TABLE claims (
    id INTEGER PRIMARY KEY,
    mission TEXT NOT NULL REFERENCES missions(id),
    turn INTEGER NOT NULL,
    keyframe TEXT NOT NULL REFERENCES keyframes(id),
    source TEXT NOT NULL, -- detector or summarizer
    claim TEXT NOT NULL, -- the detector's label, or the summarizer's reply
    query TEXT, -- what the summarizer was asked
    score REAL,
    instance INTEGER,
    box TEXT, -- JSON: left, top, right, bottom, as fractions of the picture
    epoch TEXT,
    x REAL,
    y REAL,
    z REAL,
    width_m REAL,
    height_m REAL,
    walked_m REAL
)""",
    "CREATE INDEX claims_by_mission ON claims (mission)",
    """CREATE TABLE instances (
    mission TEXT NOT NULL REFERENCES missions(id),
    id INTEGER NOT NULL,
    label TEXT NOT NULL,
    status TEXT NOT NULL, -- candidate, confirmed, rejected or remembered
    inspected INTEGER NOT NULL,
    traits TEXT NOT NULL, -- JSON
    room INTEGER, -- places.id
    places TEXT NOT NULL, -- JSON list of names, best first
    epoch TEXT NOT NULL,
    x REAL NOT NULL,
    y REAL NOT NULL,
    z REAL NOT NULL,
    width_m REAL NOT NULL,
    height_m REAL NOT NULL,
    PRIMARY KEY (mission, id)
)""",
    """CREATE TABLE places (
    mission TEXT NOT NULL REFERENCES missions(id),
    epoch TEXT NOT NULL,
    id INTEGER NOT NULL,
    names TEXT NOT NULL, -- JSON list, best first
    area_m2 REAL NOT NULL,
    coverage REAL NOT NULL,
    open INTEGER NOT NULL,
    keyframes TEXT NOT NULL, -- JSON list
    PRIMARY KEY (mission, epoch, id)
)""",
    """CREATE TABLE goals (
    mission TEXT NOT NULL REFERENCES missions(id),
    goal TEXT NOT NULL,
    turn INTEGER NOT NULL, -- when it last changed
    resolved INTEGER NOT NULL,
    PRIMARY KEY (mission, goal)
)""",
    """CREATE TABLE notes (
    mission TEXT NOT NULL REFERENCES missions(id),
    turn INTEGER NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (mission, note)
)""",
    """CREATE TABLE answers (
    mission TEXT PRIMARY KEY REFERENCES missions(id),
    answer TEXT NOT NULL,
    choice TEXT,
    supported INTEGER NOT NULL, -- whether the gate accepted it
    citations TEXT NOT NULL -- JSON list of keyframe, claim and box
)""",
)


@migrations()
def m001_evidence(db: Database) -> None:
    for statement in _FIRST_SCHEMA:
        db.execute(statement)


@migrations()
def m002_maps(db: Database) -> None:
    db.execute("""CREATE TABLE maps (
    mission TEXT NOT NULL REFERENCES missions(id),
    epoch TEXT NOT NULL,
    sketch TEXT NOT NULL, -- JSON: outlines of the map, and the path walked, for drawing
    PRIMARY KEY (mission, epoch)
)""")


@migrations()
def m003_inscriptions(db: Database) -> None:
    db.execute("""CREATE TABLE inscriptions (
    mission TEXT NOT NULL REFERENCES missions(id),
    keyframe TEXT NOT NULL REFERENCES keyframes(id),
    box TEXT NOT NULL, -- JSON: left, top, right, bottom, as fractions of the picture
    text TEXT NOT NULL, -- one line, as the reader got it
    score REAL NOT NULL, -- its confidence in the least certain character
    epoch TEXT NOT NULL,
    x REAL NOT NULL,
    y REAL NOT NULL,
    z REAL NOT NULL,
    facing_rad REAL NOT NULL,
    width_m REAL NOT NULL,
    height_m REAL NOT NULL,
    obscured INTEGER NOT NULL, -- 1 if something nearer may hide an end of the line
    walked_m REAL NOT NULL,
    places TEXT NOT NULL, -- JSON list: the names of the room that it is in
    door_of TEXT NOT NULL, -- JSON list: the names of the room whose door it is beside
    from_start_m REAL, -- the walk to it from where the mission began
    PRIMARY KEY (mission, keyframe, box)
)""")


@migrations()
def m004_second_opinions(db: Database) -> None:
    db.execute("ALTER TABLE claims ADD COLUMN opinion TEXT")
    db.execute("ALTER TABLE places ADD COLUMN unexplained INTEGER NOT NULL DEFAULT 0")


@migrations()
def m005_sure_readings(db: Database) -> None:
    db.execute("ALTER TABLE claims ADD COLUMN sure INTEGER NOT NULL DEFAULT 0")


@migrations()
def m006_basis_and_spans(db: Database) -> None:
    db.execute("ALTER TABLE answers ADD COLUMN basis TEXT")
    db.execute("ALTER TABLE claims ADD COLUMN span_m REAL")


@migrations()
def m007_patrols(db: Database) -> None:
    db.execute("""CREATE TABLE patrols (
    mission TEXT PRIMARY KEY REFERENCES missions(id),
    site TEXT NOT NULL,
    epoch TEXT NOT NULL,
    first INTEGER NOT NULL, -- 1 if there was no earlier one to compare with
    not_entered TEXT NOT NULL -- JSON list of rooms
)""")
    db.execute("""CREATE TABLE changes (
    mission TEXT NOT NULL REFERENCES patrols(mission),
    kind TEXT NOT NULL, -- added, removed or moved
    label TEXT NOT NULL,
    place TEXT NOT NULL,
    moved_from TEXT,
    item INTEGER, -- inventory.id
    position TEXT NOT NULL, -- JSON: x, y and z
    before TEXT NOT NULL, -- JSON: keyframe, claim and box
    after TEXT NOT NULL
)""")
    db.execute("CREATE INDEX changes_by_mission ON changes (mission)")
    db.execute("""CREATE TABLE inventory (
    site TEXT NOT NULL,
    id INTEGER NOT NULL,
    label TEXT NOT NULL,
    place TEXT NOT NULL,
    position TEXT NOT NULL, -- JSON: x, y and z
    width_m REAL NOT NULL,
    keyframe TEXT NOT NULL REFERENCES keyframes(id),
    box TEXT NOT NULL,
    missed INTEGER NOT NULL, -- patrols in a row that neither found it nor saw its spot empty
    PRIMARY KEY (site, id)
)""")
    db.execute("""CREATE TABLE depth_views (
    site TEXT NOT NULL,
    keyframe TEXT NOT NULL REFERENCES keyframes(id),
    optics TEXT NOT NULL, -- JSON: the camera's 4 x 4 place on the body, its half-tangents, and the picture's shape
    depth BLOB NOT NULL, -- zlib of little-endian 16-bit millimetres, for the next patrol to compare with
    PRIMARY KEY (site, keyframe)
)""")


@migrations()
def m008_picture_sizes(db: Database) -> None:
    """This is the one time that every picture's file is looked at."""
    db.execute("""CREATE TABLE pictures (
    number INTEGER PRIMARY KEY REFERENCES keyframes(number), -- gone once pruned
    bytes INTEGER NOT NULL,
    cited INTEGER NOT NULL DEFAULT 0 -- 1 if an answer or a patrol's change cites it
)""")
    db.execute("CREATE INDEX pictures_by_cited ON pictures (cited)")
    db.execute("CREATE TABLE pictures_total (bytes INTEGER NOT NULL)")
    db.execute("INSERT INTO pictures_total VALUES (0)")
    for event, change in (("INSERT", "+ new.bytes"), ("DELETE", "- old.bytes")):
        update = f"UPDATE pictures_total SET bytes = bytes {change}"
        db.execute(f"CREATE TRIGGER pictures_{event.lower()} AFTER {event} ON pictures BEGIN {update}; END")
    cited = {each["keyframe"] for (row,) in db.execute("SELECT citations FROM answers") for each in json.loads(row)}
    cited |= {json.loads(side)["keyframe"] for row in db.execute("SELECT before, after FROM changes") for side in row}
    folder = Path(db.execute("SELECT file FROM pragma_database_list WHERE name = 'main'").fetchone()[0]).parent
    for number, name, image in db.execute("SELECT number, id, image FROM keyframes WHERE image != ''").fetchall():
        size = (folder / image).stat().st_size if (folder / image).is_file() else 0
        db.execute("INSERT INTO pictures VALUES (?, ?, ?)", [number, size, name in cited])
    db.execute("CREATE INDEX missions_cut_off ON missions (status) WHERE status IS NULL")
    db.execute("CREATE INDEX instances_by_id ON instances (id)")
    db.execute("CREATE INDEX claims_by_instance ON claims (instance)")


@migrations()
def m009_cuts(db: Database) -> None:
    db.execute("""CREATE TABLE cuts (
    mission TEXT NOT NULL REFERENCES missions(id),
    turn INTEGER NOT NULL, -- the turn in progress, which has no call; the mission was resumed with the next
    t REAL NOT NULL,
    reason TEXT, -- why the mission had ended; null if its process died
    PRIMARY KEY (mission, turn)
)""")
