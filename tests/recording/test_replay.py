import asyncio
import math
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
from mcap.writer import Writer

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.assembly import assemble
from navmcp_edge.assembly.models import Models
from navmcp_edge.bench.runner import Run
from navmcp_edge.core.geometry import Twist
from navmcp_edge.core.settings import load_settings
from navmcp_edge.ledger.store import SqliteLedger
from navmcp_edge.runtime.marks import Marks
from navmcp_edge.sim.gltf import save_scene
from tests.support.episodes import made_up
from tests.support.missions import START, flat, household, scene_options
from tests.support.recordings import drive_by_remote, evidence, navmcp
from tests.support.standins import PaintClassifier, PaintDetector, PaintSummarizer, standin_models

pytestmark = pytest.mark.slow

QUESTION = ("What colour is the sofa?", "--choice", "red", "--choice", "green")
TURN_ROUND = (Twist(wz=0.9), 7.5)


@pytest.fixture(scope="module")
def sofa(tmp_path_factory):
    """A mission into the next room: its recording, its state folder and its result."""
    folder = tmp_path_factory.mktemp("sofa")
    ran = navmcp("ask", *QUESTION, "--json", "--record", folder / "run.mcap", *scene_options(folder))
    assert ran.code == 0
    return folder / "run.mcap", folder / "state", ran.json


def replay(folder, *arguments, **given):
    return navmcp("replay", *arguments, "--json", "--state-dir", folder / "replayed", **given)


def test_a_replay_reproduces_the_evidence_and_the_result(sofa, tmp_path):
    path, state, then = sofa
    ran = replay(tmp_path, path)
    now = ran.json
    rows = evidence(state, then["mission"])
    assert all(rows.values())
    assert evidence(tmp_path / "replayed", now["mission"]) == rows
    same = ("schema", "status", "reason", "answer", "choice", "searched", "profile", "path_m", "duration_s", "held_s")
    assert (ran.code, now["robot"], [now[key] for key in same]) == (0, "replay", [then[key] for key in same])
    for one, other in zip(now["citations"], then["citations"], strict=True):
        assert Path(one.pop("image")).read_bytes() == Path(other["image"]).read_bytes()
        assert one.items() <= other.items()
    assert (now["replay"]["views_differing"], now["replay"]["complete"]) == (0, True)
    assert then.keys() - now.keys() == {"sim", "recording"}


def test_a_replay_runs_the_models_it_is_given_rather_than_repeat_the_recorded_findings(sofa, tmp_path):
    blind = PaintDetector()
    blind.threshold = 0.9
    ran = replay(tmp_path, sofa[0], models=lambda _: Models(blind, PaintSummarizer(), PaintClassifier()))
    assert (ran.code, ran.json["status"], ran.json["replay"]["recorded"]["status"]) == (3, "unknown", "answered")
    assert ran.json["replay"]["views_differing"] > 0


def test_another_question_is_answered_from_what_was_seen_on_the_way(sofa, tmp_path):
    ran = replay(tmp_path, sofa[0], "What colour is the chair?", "--choice", "red", "--choice", "green")
    assert (ran.code, ran.json["choice"], ran.json["replay"]["recorded"]) == (0, "red", None)


def test_what_was_never_looked_at_is_not_said_to_be_absent(sofa, tmp_path):
    ran = replay(tmp_path, sofa[0], "--question", "Is there a stove?")
    assert (ran.code, ran.json["status"]) == (3, "unknown")


def test_another_camera_mount_moves_the_evidence_and_a_configured_robot_is_not_opened(sofa, tmp_path):
    (tmp_path / "c.toml").write_text('[hardware]\nrobot = "go2"\n[robot.camera]\nheight_m = 0.45\nforward_m = 0.24\n')
    with mock.patch("navmcp_edge.assembly.robots.Sport", side_effect=AssertionError):
        ran = replay(tmp_path, sofa[0], "--config", tmp_path / "c.toml")
    places = []
    for state in (sofa[1], tmp_path / "replayed"):
        with closing(sqlite3.connect(state / "ledger.db")) as db:
            places.append(db.execute("SELECT x, y, z FROM claims WHERE claim = 'sofa' ORDER BY id").fetchone())
    assert ran.code == 0
    assert math.dist(places[0][:2], places[1][:2]) == pytest.approx(0.1, abs=0.02)
    assert places[1][2] == pytest.approx(places[0][2], abs=0.01)  # Heights are measured from the floor in the depth.


@pytest.mark.parametrize("tail", [b"", bytes(4096), b"\x06" + b"\xff" * 40], ids=["torn", "zeroed", "garbled"])
def test_a_recording_torn_by_a_power_cut_is_replayed_as_far_as_it_goes(sofa, tmp_path, tail):
    whole = sofa[0].read_bytes()
    (tmp_path / "cut.mcap").write_bytes(whole[: len(whole) // 8] + tail)
    ran = replay(tmp_path, tmp_path / "cut.mcap")
    assert (ran.code, ran.json["replay"]["complete"], ran.json["replay"]["recorded"]) == (3, False, None)
    assert 0 < ran.json["duration_s"] < sofa[2]["duration_s"]
    assert ran.json["replay"]["views"] > 0
    assert "cut short" in ran.err


def test_a_drive_by_remote_with_no_mission_can_be_asked_about_even_across_an_odometry_reset(tmp_path):
    path = tmp_path / "drive.mcap"
    with household(tmp_path, recording__path=path) as home:
        home.runtime.stop("remote_takeover")
        drive_by_remote(home, TURN_ROUND)
        body = home.built.simulation.robot.body
        state = body.state
        with mock.patch.object(type(body), "state", lambda _: replace(state(), epoch="after the reset")):
            drive_by_remote(home, (Twist(0.3), 1))
    unasked = replay(tmp_path, path)
    assert (unasked.code, "Give a question" in unasked.err) == (2, True)
    ran = replay(tmp_path, path, "What colour is the bed?")
    assert (ran.code, ran.json["answer"]) == (0, "The bed is yellow.")


def test_a_later_mission_is_replayed_on_the_map_of_the_earlier_and_a_client_s_answer_meets_the_gate_again(tmp_path):
    path = tmp_path / "two.mcap"
    with household(tmp_path, start=(2.5, 1.5, 2.2), recording__path=path) as home:
        first = home.ask("Is there a bed?")
        home.start("What colour is the bed?")
        home.call("navigate_to_object", target="bed")
        seen = home.call("zoom_in_object", target="bed", question="What colour is the bed?")
        assert home.call("answer", text="It looks yellow.", citations=[seen["keyframe"]]) == {"status": "answered"}
        second = home.end()
        home.run(asyncio.sleep(1))
    ran = replay(tmp_path, path)
    assert (ran.json["answer"], ran.json["planner"]) == ("It looks yellow.", "test")
    assert ran.json["searched"] == second.as_json()["searched"]
    assert ran.json["citations"][0]["keyframe"] != seen["keyframe"]
    assert replay(tmp_path, path, "--mission", first.mission).json["answer"] == first.answer.text
    wrong = replay(tmp_path, path, "--mission", "nope")
    assert (wrong.code, first.mission in wrong.err, second.mission in wrong.err) == (2, True, True)


def test_a_replay_knows_the_places_that_the_operator_named(tmp_path):
    path = tmp_path / "run.mcap"
    with household(tmp_path, start=(2.5, 1.5, 2.2), recording__path=path) as home:
        marks = Marks(home.runtime, pytest.fail)
        home.run(marks.add_place(home.runtime.map_epoch, "Kids' Den", (0.3, 0.0)))
        question, _ = marks.read(understand("Is there a bed in the kids' den?"))
        then = home.run(home.runtime.ask(question, home.built.planner(print)))
    assert replay(tmp_path, path).json["answer"] == then.answer.text == "Yes, there is a bed in the Kids' Den."
    assert replay(tmp_path, path, "What colour is the bed in the kids' den?").code == 0


def test_each_trial_of_a_session_is_replayed_on_its_own_empty_map(tmp_path):
    path, episode = tmp_path / "trials.mcap", made_up()
    save_scene(flat(), tmp_path / "scene.glb")
    given = {"sim.scene": tmp_path / "scene.glb", "sim.start": START, "recording.path": path}
    run = Run(tmp_path / "out", load_settings(None, given))
    with assemble(run.settings, standin_models) as built:  # One robot, and so one odometry epoch, for both.
        *_, second = (run.attempt(built, episode, lambda _: None, lambda _: None)["result"] for _ in range(2))
    ran = replay(tmp_path, path)
    assert (ran.json["searched"], ran.json["path_m"]) == (second["searched"], second["path_m"])
    assert (ran.json["replay"]["views_differing"], "first replaying" in ran.err) == (0, False)


def test_a_stopped_mission_can_still_be_resumed_after_its_replay(tmp_path):
    with household(tmp_path, recording__path=tmp_path / "run.mcap") as home:
        mission = home.start("Is there a stove?")
        home.run(asyncio.sleep(1))
        home.runtime.stop("remote_takeover")
    ran = navmcp("replay", tmp_path / "run.mcap", "--state-dir", tmp_path / "state")
    assert (ran.code, "stopped, remote_takeover" in ran.err) == (3, True)
    with closing(SqliteLedger(tmp_path / "state")) as ledger:
        assert ledger.interrupted().mission == mission.evidence.mission


def foreign(path, metadata=None):
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        if metadata:
            writer.add_metadata("navmcp", metadata)
        writer.finish()


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda path: None, "No such file"),
        (Path.mkdir, "Is a directory"),
        (Path.touch, "not a recording"),
        (lambda path: path.write_text("some text, and no recording"), "not a recording"),
        (foreign, "not a recording"),
        (lambda path: foreign(path, {"format": "2", "version": "9.0"}), "navmcp 9.0"),
    ],
)
def test_what_is_no_recording_is_refused_before_a_model_is_loaded(tmp_path, make, complaint):
    make(tmp_path / "x.mcap")
    ran = replay(tmp_path, tmp_path / "x.mcap", models=pytest.fail)
    assert (ran.code, ran.out, complaint in ran.err, ran.err.count("\n")) == (2, "", True, 1)
