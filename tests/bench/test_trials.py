"""Trials through Unitree's real SDK and a simulated sport service, with a scripted operator."""

import json
import signal
import sys
import threading
from types import SimpleNamespace

import pytest

from tests.support.episodes import episode_file, sheet
from tests.support.hardware import camera_of, eventually
from tests.support.isolation import isolated

ROBOT = '[hardware]\nrobot = "go2"\ngo2.subnet = "127.0.0.0/8"'


@pytest.fixture
def service(sport_service):
    sport_service.reset()
    return sport_service


@pytest.fixture
def session(navmcp, service, tmp_path, monkeypatch):
    """Runs the trials. Each step is a line that the operator types, or something that they do before the next."""
    (tmp_path / "robot.toml").write_text(ROBOT)

    def run(rows, *steps):
        (tmp_path / "trials.csv").write_text("\n".join(["id;start;question;answer;time_limit_s", *rows]))
        left = list(steps)

        def readline():
            while left and callable(left[0]):
                left.pop(0)()
            return f"{left.pop(0)}\n".encode() if left else b""

        monkeypatch.setattr(
            sys, "stdin", SimpleNamespace(isatty=lambda: False, buffer=SimpleNamespace(readline=readline))
        )
        with camera_of(service):
            options = ("--config", tmp_path / "robot.toml", "--out", tmp_path / "out", "--json")
            code, out, err = navmcp("bench", "run", tmp_path / "trials.csv", *options)
        assert left == [], err
        return code, json.loads(out) if out else None, err

    return run


def has_stopped(service):
    """A stop is sent twice over, as StopMove and as a zero velocity, in either order."""
    velocities = [given for name, given in service.calls() if name == "Move"]
    return "StopMove" in service.names()[-3:] and not any(velocities[-1].values())


def once_walking(service, act):
    return threading.Thread(target=lambda: (eventually(lambda: "Move" in service.names()), act()), daemon=True).start


@pytest.mark.slow
@isolated
def test_it_waits_for_the_word_and_scores_by_the_operators_verdict(session, service, tmp_path):
    def has_not_moved():
        assert set(service.names()) <= {"StopMove"}

    def has_walked_and_stopped():
        eventually(lambda: has_stopped(service))
        assert "Move" in service.names() and service.truth()[1] == 0
        service.reset()

    service.reset(posture="lying")
    code, summary, err = session(
        ["0042;tape mark A;Is there a bed?;yes;120", "b;;Is there a sofa?;;1"],
        *("", "yes", has_not_moved, "GO", has_walked_and_stopped, "fine", "right", "", "", "=1+1"),
        *(has_not_moved, "go", "right", "-1", "2", "1", ""),
    )
    assert (code, "tape mark A" in err, summary["interventions"], summary["collisions"]) == (0, True, 2, 1)
    first, second = sheet(tmp_path / "out/results.csv")
    assert (first["id"], first["status"], first["success"], first["note"]) == ("'0042", "answered", "1", "'=1+1")
    assert (second["correct"], second["success"]) == ("1", "0")
    total = sheet(tmp_path / "out/summary.csv")[-1]
    assert [total[f"success_{key}"] for key in ("rate", "low", "high")] == ["0.5", "0.0945", "0.9055"]


@isolated
def test_ctrl_c_stops_the_robot_and_the_owed_verdict_is_asked_for_next_time(session, service, tmp_path):
    rows = ["a;;Is there a stove?;no;120"]
    assert session(rows, once_walking(service, lambda: signal.raise_signal(signal.SIGINT)), "go")[0] == 4
    eventually(lambda: has_stopped(service))
    service.reset()
    code, summary, err = session(rows, "wrong", "1", "0", "")
    assert (code, summary["success"]["of"], summary["successes"], service.names()) == (0, 1, 0, [])
    assert "stopped (interrupted)" in err


@isolated
def test_an_unfit_robot_is_asked_again_and_a_void_trial_is_kept_when_redone(session, service, tmp_path):
    rows = ["a;;Is there a stove?;no;3"]
    service.reset(battery=1)

    def charge():
        service.set(battery=80)

    code, _, err = session(rows, "go", charge, "quit")
    assert (code, "did not begin" in err, "Move" in service.names()) == (4, True, False)
    code, summary, err = session(rows, "go", "redo", "a door was shut", "go", "wrong", "", "", "")
    assert (code, summary["episodes"], summary["repeats"]) == (0, 1, 1)
    assert json.loads((tmp_path / "out/episodes/a.json").read_text())["discarded"][0]["why"] == "a door was shut"


@isolated
def test_editing_the_row_of_a_finished_trial_loses_neither_its_walk_nor_its_verdict(session, tmp_path):
    blank, filled_in = ["a;;Is there a stove?;;1"], ["a;;Is there a stove?;no;1"]
    session(blank, "go", "wrong", "2", "", "the first")
    assert "undo the edit" in session(filled_in, "quit")[2]
    assert session(blank)[1]["interventions"] == 2
    assert session(filled_in, "go", "right", "", "", "")[1]["repeats"] == 1
    (first,) = json.loads((tmp_path / "out/episodes/a.json").read_text())["discarded"]
    assert (first["operator"]["note"], first["result"]["status"]) == ("the first", "unknown")


@isolated
def test_the_remote_ends_a_trial_but_not_the_session(session, service):
    steps = (once_walking(service, lambda: service.set(stick=0.6)), "go", lambda: service.set(stick=0.0))
    code, summary, err = session(["a;;Is there a stove?;no;120"], *steps, "wrong", "1", "", "")
    assert (code, summary["interventions"], "stopped (remote_takeover)" in err) == (0, 1, True)


@isolated
def test_trials_need_a_robot_and_scenes_never_reach_one(navmcp, service, tmp_path):
    (tmp_path / "t.csv").write_text("id,question\na,Is there a bed?")
    code, _, err = navmcp("bench", "run", tmp_path / "t.csv", "--out", tmp_path / "out")
    assert (code, "hardware.robot" in err) == (2, True)
    (tmp_path / "robot.toml").write_text(ROBOT)
    file = episode_file(tmp_path, a={"time_limit_s": 1})
    code, _, err = navmcp("bench", "run", file, "--out", tmp_path / "out", "--config", tmp_path / "robot.toml")
    assert (code, "simulated" in err, service.names()) == (0, True, [])
