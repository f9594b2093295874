import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import StorageError
from navmcp_edge.core.result import Brief
from navmcp_edge.core.storage import Shot
from navmcp_edge.ledger.history import read_mission
from navmcp_edge.ledger.store import SqliteLedger
from tests.support.lettering import LEFT, seen

LINE = seen("B01'); DROP TABLE inscriptions; -- 会议室", epoch="one")


def begin(ledger):
    mission = ledger.open_mission(Brief(understand("What does the sign say?"), 60, "sim", "stand-in"))
    ledger.add_keyframe(mission, 1, Shot(1.0, LEFT, "one", np.zeros((9, 16, 3), np.uint8), "reading", ()))
    return mission


def test_a_line_names_a_stored_keyframe_and_is_recalled_as_it_last_stood(tmp_path):
    placed = replace(LINE, places=("hallway",), door_of=("meeting room b01",), from_start_m=4.5)
    with closing(SqliteLedger(tmp_path)) as ledger:
        mission = begin(ledger)
        ledger.put_text_detections(mission, [LINE])
        ledger.put_text_detections(mission, [placed])
        with pytest.raises(StorageError, match="FOREIGN KEY"):
            ledger.put_text_detections(mission, [replace(LINE, keyframe="k9")])
    with closing(SqliteLedger(tmp_path)) as ledger:
        assert ledger.reopen_mission(mission).text_detections == (placed,)


def test_a_ledger_from_before_reading_is_read_as_it_is_and_migrated_when_next_used(tmp_path):
    with closing(SqliteLedger(tmp_path)) as ledger:
        mission = begin(ledger)
    with closing(sqlite3.connect(tmp_path / "ledger.db", isolation_level=None)) as db:
        db.execute("DROP TABLE inscriptions")
        db.execute("DELETE FROM _sqlite_migrations WHERE name LIKE '%_inscriptions'")
    before = read_mission(tmp_path, mission)
    assert (len(before.keyframes), before.text_detections) == (1, [])
    with closing(SqliteLedger(tmp_path)) as ledger:
        ledger.put_text_detections(mission, [LINE])
    after = read_mission(tmp_path, mission)
    assert after.keyframes == before.keyframes
    assert [(row["text"], tuple(row["box"]), row["z"]) for row in after.text_detections] == [(LINE.text, LINE.box, 1.5)]
