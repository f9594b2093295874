"""Nothing lost: kills, a full disk and the storage budget."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.records import Answer, Citation
from navmcp_edge.core.result import Brief, Result
from navmcp_edge.core.storage import Shot
from navmcp_edge.ledger.store import SqliteLedger
from tests.support.kills import SOFA_AHEAD, losses
from tests.support.missions import NAVMCP, household, scene_options

BRIEF = Brief(understand("Is there a sofa?"), 60, "sim", "stand-in")
NOISE = Shot(0.0, Pose(), "epoch", np.random.default_rng(0).integers(0, 256, (360, 640, 3), np.uint8), "test", ())


def column(folder, query):
    with closing(sqlite3.connect(folder / "ledger.db")) as db:
        return [value for (value,) in db.execute(query)]


def two_pictures(ledger, *, finish=True, shot=NOISE):
    """A mission that cites the first of its two keyframes."""
    mission = ledger.open_mission(BRIEF)
    cited, _ = (ledger.add_keyframe(mission, 1, shot) for _ in range(2))
    if finish:
        answer = Answer("Yes.", None, (Citation(cited, "sofa"),), True)
        ledger.close_mission(Result(mission, BRIEF, "answered", "evidence_found", answer, (), "test", 1, 0, 0, 0, 0))
    return cited


def kept(folder):
    on_disk = {path.stem for path in folder.glob("pictures/*/*.jpg")}
    assert on_disk == set(column(folder, "SELECT id FROM keyframes WHERE image IS NOT NULL"))
    return sorted(on_disk)


@pytest.mark.slow
def test_killed_missions_lose_nothing_that_they_had_committed():
    command = [sys.executable, "-m", "tests.support.kills", "--kills", "6"]
    outcome = json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=300).stdout)
    assert outcome["losses"] == []
    assert outcome["inside_a_write"] >= 3
    assert {"keyframes", "claims", "calls"} <= outcome["acknowledged"].keys()


def test_the_check_after_a_kill_notices_a_lost_row_and_a_torn_picture(tmp_path):
    with closing(SqliteLedger(tmp_path)) as ledger:
        picture = two_pictures(ledger).image
    assert losses(tmp_path, [("keyframes", {"id": "k2"})]) == []
    picture.write_bytes(picture.read_bytes()[:5000])
    lost, torn = losses(tmp_path, [("keyframes", {"id": "k3"})])
    assert ("lost from keyframes" in lost, "no picture" in torn) == (True, True)


def test_a_disk_that_fills_ends_the_mission_cleanly_and_leaves_the_ledger_whole(tmp_path):
    isolated = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("This machine allows no mount namespace to put a small disk in.")
    (tmp_path / "state").mkdir()
    script = 'mount -t tmpfs -o size=600k small "$0/state" && "$@"; code=$?; cp -r "$0/state" "$0/after"; exit $code'
    ask = [*NAVMCP, "ask", "Is there a stove?", "--json", *scene_options(tmp_path)]
    run = subprocess.run([*isolated, "sh", "-c", script, tmp_path, *ask], capture_output=True, text=True, timeout=300)

    assert "Traceback" not in run.stderr
    result = json.loads(run.stdout)
    assert (run.returncode, result["status"], result["reason"]) == (1, "failed", "storage_failed")
    assert "disk" in result["answer"]
    assert losses(tmp_path / "after", [("keyframes", {"id": "k1"})]) == []
    with closing(SqliteLedger(tmp_path / "after")) as ledger:
        assert ledger.interrupted().mission == result["mission"]


@pytest.mark.parametrize(
    ("pictures", "left"),
    [(4, ["k1", "k2", "k3", "k4"]), (3, ["k1", "k3", "k4"]), (2, ["k1", "k3"]), (1, ["k3"])],
)
def test_the_budget_takes_the_oldest_uncited_pictures_first_and_cited_ones_last(tmp_path, pictures, left):
    with closing(SqliteLedger(tmp_path)) as ledger:
        two_pictures(ledger)
        size = two_pictures(ledger).image.stat().st_size
    with closing(SqliteLedger(tmp_path, pictures * size + (tmp_path / "ledger.db").stat().st_size)) as ledger:
        ledger.open_mission(BRIEF)
    assert kept(tmp_path) == left
    assert len(column(tmp_path, "SELECT id FROM keyframes")) == 4


def test_the_budget_spares_a_running_mission_and_the_one_to_be_resumed(tmp_path):
    with closing(SqliteLedger(tmp_path)) as cut_off:
        two_pictures(cut_off, finish=False)
    with closing(SqliteLedger(tmp_path)) as running, closing(SqliteLedger(tmp_path)) as finished:
        two_pictures(running, finish=False)
        two_pictures(finished)
        with closing(SqliteLedger(tmp_path, 1)) as ledger:
            ledger.open_mission(BRIEF)
    assert kept(tmp_path) == ["k1", "k2", "k3", "k4"]


def test_the_budget_in_the_settings_is_applied_as_a_mission_begins(tmp_path):
    with closing(SqliteLedger(tmp_path / "state")) as ledger:
        for _ in range(3):
            size = two_pictures(ledger).image.stat().st_size
    assert 3 * size < 10**6 - (tmp_path / "state" / "ledger.db").stat().st_size < 4 * size
    with household(tmp_path, SOFA_AHEAD, storage__budget_mb=1) as home:
        home.start("Is there a sofa?")
        assert kept(tmp_path / "state")[:3] == ["k1", "k3", "k5"]


def test_the_work_of_beginning_a_mission_does_not_grow_with_the_ledger(tmp_path, monkeypatch):
    def work(missions):
        """SQLite's instructions and the files looked at, with one picture too many."""
        folder, counts = tmp_path / str(missions), [0, 0]
        with closing(SqliteLedger(folder)) as ledger:
            ledger._db.execute("PRAGMA synchronous = OFF")
            for _ in range(missions):
                two_pictures(ledger, shot=replace(NOISE, image=NOISE.image[:8, :8]))
        used = sum(path.stat().st_size for path in (folder / "ledger.db", *folder.glob("pictures/*/*.jpg")))
        with closing(SqliteLedger(folder, used - 1)) as ledger, monkeypatch.context() as patch:
            ledger._db.conn.set_progress_handler(lambda: counts.__setitem__(0, counts[0] + 1), 1)
            stat = os.stat
            patch.setattr(
                os, "stat", lambda *given, **more: counts.__setitem__(1, counts[1] + 1) or stat(*given, **more)
            )
            ledger.last_instance()
            ledger.open_mission(BRIEF)
        assert len(kept(folder)) == 2 * missions - 1
        return counts

    assert work(60) == pytest.approx(work(3), rel=0.05)
