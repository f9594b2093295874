"""A published benchmark from its file to its score, through the real shim and the stand-in for habitat-sim."""

import json
import math
import sys
import tempfile
from pathlib import Path

import pytest

from navmcp_edge.agent.tools.schemas import GiveAnswer
from navmcp_edge.bench import runner
from navmcp_edge.runtime import mission
from navmcp_edge.runtime.mission import Mission
from tests.support.endpoints import endpoint, pictures_in, says, text_of
from tests.support.habitat import PYTHON, STANDIN, running_shim, save_house, shim_process
from tests.support.missions import flat

QUESTIONS = """scene,floor,question,choices,answer,label
00001-Abc,0,Is there a bed?,"['(Do not choose this option)', 'No', 'Yes']",C,existence"""
POSES = "scene_floor,init_x,init_y,init_z,init_angle\n00001-Abc_0,2.0,0.0,-1.0,0.0"


@pytest.fixture
def run(navmcp, tmp_path):
    (tmp_path / "questions.csv").write_text(QUESTIONS)
    (tmp_path / "scene_init_poses.csv").write_text(POSES)
    save_house(tmp_path / "00001-Abc/Abc.basis.glb", flat())
    return lambda *options: navmcp("bench", "run", tmp_path, "--out", tmp_path / "out", "--json", *options)


def test_hm_eqa_runs_from_its_pose_on_its_own_robot_and_is_summed_up_again_without_habitat(run, tmp_path):
    with running_shim() as socket:
        code, out, err = run("--habitat", socket)
    summary, record = json.loads(out), json.loads((tmp_path / "out/episodes/0.json").read_text())
    assert (code, summary["accuracy"]["count"], summary["profile"]) == (0, 1, "habitat-hm-eqa"), err
    sim = record["result"]["sim"]
    assert sim["trace"][0][1:] == pytest.approx([2, 1, math.pi / 2], abs=0.01)
    budget = math.floor(3 * math.sqrt(sim["area_m2"]))
    assert summary["mean_normalised_steps"] == pytest.approx(record["equivalent_steps"] / budget, abs=1e-3)
    assert json.loads(run()[1]) == summary


def test_a_shim_that_dies_ends_the_run_and_costs_the_robot_nothing(run, tmp_path, monkeypatch):
    begin = Mission.begin
    with tempfile.TemporaryDirectory() as short, shim_process(socket := Path(short, "shim.sock")) as shim:
        monkeypatch.setattr(Mission, "begin", lambda mission: (shim.kill(), shim.wait(), begin(mission))[-1])
        code, out, err = run("--habitat", socket)
    assert (code, out, "Habitat was lost in episode 0" in err) == (1, "", True)
    assert not (tmp_path / "out/summary.json").exists()


@pytest.fixture
def own_shim(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(STANDIN))
    return "--habitat-python", PYTHON


@pytest.mark.parametrize(
    ("name", "camera"), [("questions.csv", (0.75, 1.3, 30)), ("MT-HM3D-filtered-new.csv", (0, 1.5, 0))]
)
def test_the_papers_protocol_has_each_benchmarks_camera_and_says_what_differs(run, tmp_path, own_shim, name, camera):
    (tmp_path / "questions.csv").rename(tmp_path / name)
    code, out, err = run("--protocol", "paper", "--drift", 0.5, *own_shim)
    summary, settings = json.loads(out), json.loads((tmp_path / "out/settings.json").read_text())
    assert tuple(settings["robot"]["camera"][key] for key in ("forward_m", "height_m", "tilt_down_deg")) == camera
    assert (code, summary["successes"], settings["mission"]["max_call_steps"]) == (0, 1, 64)
    assert "sim.drift is 0.5, not 0.0." in summary["differences"] and "What still differs" in err
    assert "another" in run(*own_shim)[2]


def test_the_papers_step_budget_ends_a_search_and_the_agent_must_choose(run, tmp_path, own_shim, monkeypatch):
    monkeypatch.setattr(runner, "step_budget", lambda _: 1)
    (tmp_path / "questions.csv").write_text(QUESTIONS.replace("a bed", "a stove"))
    monkeypatch.setattr(mission, "conclude", lambda _: GiveAnswer(text="I don't know.", unknown=True))
    summary = json.loads(run("--protocol", "paper", *own_shim)[1])
    record = json.loads((tmp_path / "out/episodes/0.json").read_text())
    assert (record["result"]["reason"], record["result"]["path_m"] < 3.5) == ("step_limit", True)
    assert record["blind_choice"] in ("No", "Yes") and (summary["blind_guesses"], summary["successes"]) == (1, 0)


def test_express_bench_shows_the_judge_the_last_frame_guesses_blind_and_gives_d_t(run, tmp_path, own_shim):
    (tmp_path / "questions.csv").unlink()
    row = {"scene_id": "hm3d/train/00001-Abc", "type": "state", "question": "Why is it so?", "answer": "It is."}
    row |= {"start_position": [2, 0, -1], "start_rotation": [1, 0, 0, 0], "goal_position": [6, 0, -1]}
    (tmp_path / "express-bench.json").write_text(json.dumps([row | {"geodesic_distance": 4.3, "actions": {}}]))
    with endpoint(says("Because."), says('{"accuracy": 5, "grounding": 0.5}')) as server:
        summary = json.loads(run("--protocol", "paper", "--judge-url", server.url, "--judge-model", "j", *own_shim)[1])
    guess, marking = server.requests
    assert "It is." not in text_of(guess) and json.loads(text_of(marking))["robot_answer"] == "Because."
    assert (len(pictures_in(marking)), summary["grounded_score"], summary["successes"]) == (1, 50, 0)
    assert 4.1 < summary["mean_d_t_m"] < 4.8, "round the wall, through the door"


def test_a_shim_that_cannot_start_says_why_and_jobs_cannot_share_one(run, tmp_path):
    assert "Cannot import habitat_sim" in run("--habitat-python", sys.executable)[2]
    assert "each starts its own" in run("--habitat", tmp_path / "shim.sock", "--jobs", 2)[2]


def test_a_dry_run_of_many_rows_says_in_a_few_lines_how_to_get_the_scenes(navmcp, run, tmp_path):
    header, row = QUESTIONS.splitlines()
    (tmp_path / "questions.csv").write_text("\n".join([header, *[row] * 300]))
    (tmp_path / "00001-Abc/Abc.basis.glb").unlink()
    code, out, err = navmcp("bench", "run", tmp_path, "--dry-run")
    assert (code, len((out + err).splitlines()) < 16, "datasets_download" in err) == (0, True, True)
