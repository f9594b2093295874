import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from navmcp_edge.interfaces import startup
from tests.support.checkout import ROOT
from tests.support.missions import NAVMCP, START, scene_options


def test_json_is_one_object_with_the_public_keys(navmcp, tmp_path):
    code, out, err = navmcp(
        "ask", "Is there a bed?", "--choice", "Yes", "--choice", "No", "--json", *scene_options(tmp_path)
    )
    result = json.loads(out)
    expected = {"schema": 1, "status": "answered", "reason": "evidence_found", "choice": "Yes", "robot": "sim"}
    assert (code, result | expected | {"planner": "rules", "uplink_bytes": 0}) == (0, result)
    assert {"mission", "answer", "searched", "engine", "turns", "path_m", "duration_s"} <= result.keys()
    assert "navigate_to_object bed" in err
    for cited in result["citations"]:
        assert Image.open(cited["image"]).format == "JPEG"
        assert cited["claim"] == "bed, bedroom"
    trace = np.array(result["sim"]["trace"])
    assert (tuple(trace[0, 1:]), result["sim"]["collisions"]) == (START, 0)
    assert np.diff(trace[:, 0]).max() <= 0.2001


def test_unknown_exits_with_3_and_markup_in_a_choice_stays_text(navmcp, tmp_path):
    choice = "[red]\x1b[2Jpurple\x07[/red]"
    code, out, _ = navmcp(
        "ask", "What is on the sofa?", "--choice", choice, "--time-limit", 2, *scene_options(tmp_path)
    )
    assert code == 3
    assert "I don't know" in out
    assert "[red]purple [/red]" in out


def test_a_dry_run_shows_the_understanding_whatever_the_case_and_stores_nothing(navmcp, tmp_path):
    texts = ("What colour is the couch in the living room?", "WHAT COLOUR IS THE COUCH IN THE LIVING ROOM")
    one, other = (json.loads(navmcp("ask", text, "--dry-run", "--json")[1]) for text in texts)
    assert one == other == one | {"kind": "attribute", "targets": ["sofa"], "places": ["living room"]}
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("question", "options", "cause"),
    [
        ("  ", [], "empty"),
        ("sofa " * 500, [], "2,000"),
        ("Is it?", ["--choice", "yes", "--choice", "Yes"], "yes"),
        ("Is there a bed?", ["--scene", "{}/missing.glb"], "missing.glb"),
        ("Is there a bed?", ["--scene", "{}/damaged.glb"], "damaged.glb"),
        ("Is there a bed?", ["--start=4,0.5,0"], "inside a wall"),
        ("Is there a bed?", ["--start=1,2"], "three numbers"),
        ("Is there a bed?", ["--config", "{}/typo.toml"], "Did you mean mission.max_turns?"),
        ("Is there a bed?", ["--config", "{}/damaged.glb"], "not valid TOML"),
        ("Is there a bed?", ["--state-dir", "{}/typo.toml/state"], "Cannot write to the state folder"),
        ("Is there a bed?", ["--time-limit", "nan"], "time_limit_s"),
        ("Is there a bed?", ["--executor", "magic"], "semantic"),
        ("Is there a bed?", ["--frobnicate"], "--frobnicate"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2_before_a_mission_begins(navmcp, tmp_path, question, options, cause):
    (tmp_path / "damaged.glb").write_bytes(b"glTF\x02\x00\x00\x00\xff")
    (tmp_path / "typo.toml").write_text("[mission]\nmax_turn = 3\n")
    code, out, err = navmcp("ask", question, *scene_options(tmp_path), *(option.format(tmp_path) for option in options))
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause.lower() in err.lower()
    assert not (tmp_path / "state/pictures").exists()


@pytest.mark.parametrize("clock", [[], ["--realtime"]])
def test_ctrl_c_stops_the_mission_and_still_gives_its_result(tmp_path, clock):
    command = [*NAVMCP, "ask", "Is there a cat?", "--json", *scene_options(tmp_path), *clock]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "bearings" in line)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, result["status"], result["reason"]) == (4, "stopped", "interrupted")


@pytest.mark.slow
@pytest.mark.models
def test_the_real_models_answer_in_the_built_in_home_with_no_torch(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from navmcp_edge.interfaces.cli.main import main; main()"
    arguments = [
        "ask",
        "Is there a bed in the bedroom?",
        "--choice=no",
        "--choice=yes",
        "--json",
        "--state-dir",
        tmp_path,
    ]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["choice"], result["engine"], result["sim"]["collisions"]) == ("yes", "onnxruntime-cpu", 0)
    assert "built-in simulated home" in done.stderr


def episode(name, **changes):
    row = {"id": name, "scene": "scene.glb", "start": START, "question": "Is there a bed?", "choices": ["yes", "no"]}
    return json.dumps(row | {"answer": "yes", "tier": "room", "category": "existence"} | changes)


@pytest.mark.slow
def test_a_benchmark_scores_by_tier_and_resumes(navmcp, tmp_path, monkeypatch):
    scene_options(tmp_path)
    file = tmp_path / "episodes.jsonl"
    lines = [episode("a/1"), "", episode("b", answer="No", tier="far"), episode("c", time_limit_s=1, tier="far")]
    file.write_text("\r\n".join(lines), encoding="utf-8-sig")
    run = ("bench", "run", file, "--out", tmp_path / "out")
    assert json.loads(navmcp(*run, "--only", "ROOM", "--json")[1])["episodes"] == 1
    summary = json.loads(navmcp(*run, "--json")[1])
    assert {tier: totals["successes"] for tier, totals in summary["by_tier"].items()} == {"room": 1, "far": 0}
    assert (summary["answered"], summary["wrong_while_answered"], summary["collisions"]) == (2, 1, 0)

    monkeypatch.setattr(startup, "fetch_and_load_models", None)
    code, out, _ = navmcp(*run)
    assert (code, "1 of 3" in out) == (0, True)
    assert "another sim.seed" in navmcp(*run, "--seed", 5)[2]


@pytest.mark.parametrize(
    ("second", "cause"),
    [("{broken", "line 2"), (episode("a"), "used twice"), (episode("b", answer="maybe"), "none of the choices")],
)
def test_a_bad_episode_is_named_by_its_line(navmcp, tmp_path, second, cause):
    (tmp_path / "e.jsonl").write_text(f"{episode('a')}\n{second}\n")
    code, _, err = navmcp("bench", "run", tmp_path / "e.jsonl", "--dry-run")
    assert (code, "line 2" in err, cause in err) == (2, True, True)


def test_a_dry_benchmark_lists_missing_scenes(navmcp, tmp_path):
    (tmp_path / "e.jsonl").write_text(episode("a"))
    out = navmcp("bench", "run", tmp_path / "e.jsonl", "--dry-run", "--json")[1]
    assert json.loads(out) == {"episodes": 1, "missing_scenes": [str(tmp_path / "scene.glb")]}


@pytest.mark.parametrize("command", [(), ("ask",), ("bench", "run")])
def test_help_shows_no_type_beside_a_flag(navmcp, command):
    code, shown, _ = navmcp(*command, "--help")
    assert (code, "--help" in shown, "bool" in shown) == (0, True, False)
