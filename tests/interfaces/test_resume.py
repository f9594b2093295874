"""`navmcp resume`, on stand-in perception."""

import json
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import pytest
from typer.testing import CliRunner

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.result import Brief
from navmcp_edge.interfaces import startup
from navmcp_edge.interfaces.cli.main import app
from navmcp_edge.interfaces.report.story import tell
from navmcp_edge.ledger.history import read_mission
from navmcp_edge.ledger.store import SqliteLedger
from tests.support.kills import FAR_BACK, SMALL_PICTURES, SOFA_AHEAD, read_the_sofa
from tests.support.missions import NAVMCP, household, scene_options
from tests.support.scenes import block, room
from tests.support.standins import paint, standin_models

TWO_CHAIRS = room(3.6, 3.6, extras=[block(3.35, y, (0.4, 0.4, 0.8), paint("chair")) for y in (1.4, 2.6)])


def rows(folder, query):
    with closing(sqlite3.connect(f"file:{folder}/state/ledger.db?mode=ro", uri=True)) as db:
        return db.execute(query).fetchall()


@pytest.fixture
def resume(tmp_path, monkeypatch):
    """Runs the command in this process, with the robot set down at `start`."""
    monkeypatch.setattr(startup, "fetch_and_load_models", standin_models)

    def run(start=None):
        (tmp_path / "moved.toml").write_text(f"[sim]\nstart = {list(start)}" if start else "")
        options = ["--state-dir", str(tmp_path / "state"), "--config", str(tmp_path / "moved.toml")]
        return json.loads(CliRunner().invoke(app, ["resume", "--json", *options], catch_exceptions=False).stdout)

    return run


def wait_for_a_confirmed_object(folder, process):
    while process.poll() is None:
        with suppress(sqlite3.OperationalError):
            if rows(folder, "SELECT id FROM instances WHERE status = 'confirmed'"):
                return
        time.sleep(0.02)
    pytest.fail("The mission ended before it could be killed.")


@pytest.mark.slow
def test_a_killed_count_is_finished_from_elsewhere_and_nothing_is_counted_twice(tmp_path, resume):
    ask = [*NAVMCP, "ask", "How many chairs are there?", *scene_options(tmp_path, TWO_CHAIRS)]
    with subprocess.Popen(ask, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for_a_confirmed_object(tmp_path, process)
            with pytest.raises(BadInput, match="no interrupted mission"):
                resume()
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    before = rows(tmp_path, "SELECT * FROM keyframes")

    result = resume(start=(1.2, 1.2, 0.5))
    assert (result["status"], result["answer"]) == ("answered", "There are 2 chairs.")
    assert rows(tmp_path, "SELECT id, status FROM missions") == [(result["mission"], "answered")]
    assert rows(tmp_path, "SELECT * FROM keyframes")[: len(before)] == before
    assert len(rows(tmp_path, "SELECT DISTINCT epoch FROM instances WHERE status = 'confirmed'")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("cut_s", [4, 14, 24, 34])
def test_a_count_in_a_room_survives_a_cut_and_its_report_tells_both_parts(tmp_path, resume, cut_s):
    with household(tmp_path) as home:
        mission = home.run(home.runtime.start(understand("How many chairs are in the living room?"), time_limit_s=400))
        home.built.loop.call_later(cut_s, mission.stop, "shutdown")
        assert home.run(mission.run(home.built.planner(print))).reason == "shutdown"
    first = {name for (name,) in rows(tmp_path, "SELECT id FROM keyframes")}

    result = resume(start=(2.5, 1.5, 0.5))
    assert result["answer"] == "There are 3 chairs in the living room."
    assert len(result["searched"]) == len({room["place"] for room in result["searched"]})
    story = tell(read_mission(tmp_path / "state"), lambda *_: "picture")
    assert len(story.rooms) == len({room.name for room in story.rooms})
    cut = next(number for number, step in enumerate(story.steps) if "ended (shutdown)" in step.get("cut", ""))
    assert first == {name for step in story.steps[: cut + 1] for name in step.get("keyframes", ())}
    assert any("views" in step for step in story.steps[: cut + 1])
    assert story.steps[cut + 1]["tool"] == "navigate to object"


def test_a_time_limit_that_came_with_the_question_still_holds(tmp_path, resume):
    with household(tmp_path) as home:
        home.run(home.runtime.start(understand("Is there a stove?"), time_limit_s=8))
    result = resume()
    assert result["status"] == "unknown" and result["duration_s"] < 9


def test_evidence_that_already_settles_it_is_cited_without_a_step(tmp_path, resume):
    with household(tmp_path, SOFA_AHEAD, **SMALL_PICTURES) as home:
        home.start("What colour is the sofa?", ["red", "green"])
        home.call("navigate_to_object", target="sofa")
        mission = home.end().mission
    old = {name for (name,) in rows(tmp_path, "SELECT id FROM keyframes")}

    result = resume(start=(1.0, 1.0, 3.0))
    assert (result["mission"], result["status"], result["choice"]) == (mission, "answered", "green")
    assert {cited["keyframe"] for cited in result["citations"]} & old
    assert {tuple(pose) for _, *pose in result["sim"]["trace"]} == {(1.0, 1.0, 3.0)}
    with pytest.raises(BadInput, match="no interrupted mission"):
        resume()


def test_it_finds_an_object_again_rather_than_walk_to_its_old_position(tmp_path):
    with household(tmp_path, SOFA_AHEAD, FAR_BACK, **SMALL_PICTURES) as home:
        read_the_sofa(home)
        question, mission = home.runtime.mission.evidence.question, home.end().mission
    # By its old coordinates the sofa is straight ahead, where now there is a bare wall.
    with household(tmp_path, SOFA_AHEAD, start=(2.0, 2.0, 1.57), **SMALL_PICTURES) as home:
        evidence = home.run(home.runtime.start(question, resume=mission)).evidence
        (old,) = evidence.instances.values()
        assert (old.epoch != evidence.epoch, home.runtime.semantic_map.objects.instances) == (True, ())
        assert home.call("navigate_to_object", target="sofa")["stop_reason"] == "found"
        pose = home.built.simulation.true_pose
        assert abs(pose.heading_to((3.5, 2.0)) - pose.yaw) < 0.5
        assert evidence.instances[old.id] == old


def test_with_no_ledger_it_refuses_in_one_line_and_makes_none(tmp_path):
    run = subprocess.run([*NAVMCP, "resume", "--state-dir", tmp_path], capture_output=True, text=True)
    assert (run.returncode, run.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert run.stderr.startswith("navmcp: There is no interrupted mission")


def test_a_real_robots_mission_is_not_finished_in_the_simulator(tmp_path, resume):
    with closing(SqliteLedger(tmp_path / "state")) as ledger:
        ledger.open_mission(Brief(understand("Is there a sofa?"), 60, "go2", "stand-in"))
    with pytest.raises(BadInput, match="ran on a go2"):
        resume()
