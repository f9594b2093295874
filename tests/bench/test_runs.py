"""`bench run`, `merge` and `compare`, as a user types them."""

import json
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from navmcp_edge.bench import runner
from navmcp_edge.interfaces import startup
from navmcp_edge.runtime.mission import Mission
from tests.support.endpoints import endpoint, error
from tests.support.episodes import episode_file, made_up_run, sheet


@pytest.mark.slow
def test_shards_merge_into_a_whole_run_that_outlives_them(navmcp, tmp_path, monkeypatch):
    file = episode_file(tmp_path, a={}, b={"answer": "no"}, c={"time_limit_s": 1})
    one, two, whole = (tmp_path / name for name in ("one", "two", "whole"))
    run = ("bench", "run", file, "--seed", 7, "--drift", 2, "--json", "--out")
    assert json.loads(navmcp(*run, one, "--shard", "1/2")[1])["episodes"] == 2
    code, _, err = navmcp("bench", "merge", one, "--out", whole)
    assert (code, "1 missing: b" in err) == (1, True)

    navmcp(*run, two, "--shard", "2/2")
    code, out, _ = navmcp("bench", "merge", one, two, "--out", whole, "--json")
    merged = json.loads(out)
    assert (code, merged["seed"], merged["profile"], merged["missing"]) == (0, 7, "go2", [])
    assert (merged["success"]["count"], merged["wrong_share"]["count"], merged["wrong_share"]["of"]) == (1, 1, 2)
    assert json.loads((whole / "settings.json").read_text())["sim"]["drift"] == 2
    assert [(row["id"], row["success"]) for row in sheet(whole / "results.csv")] == [("a", "1"), ("b", "0"), ("c", "0")]

    shutil.rmtree(one)
    first = json.loads((whole / "episodes/a.json").read_text())
    assert Path(first["result"]["citations"][0]["image"]).is_file()
    assert first["equivalent_steps"] >= first["result"]["turns"] > 1
    monkeypatch.setattr(startup, "fetch_and_load_models", None)
    assert json.loads(navmcp(*run, whole)[1])["success"] == merged["success"]


def test_switches_reach_the_mission_and_name_the_run(navmcp, tmp_path):
    file, out = episode_file(tmp_path, a={"question": "Is there a sofa?", "time_limit_s": 20}), tmp_path / "out"
    navmcp("bench", "run", file, "--out", out, "--ablate", "first-view-only", "--executor", "frontier")
    result = json.loads((out / "episodes/a.json").read_text())["result"]
    assert (result["ablations"], round(result["path_m"])) == (["first-view-only"], 0)
    assert "frontier + first-view-only" in navmcp("bench", "compare", out, "--plot", tmp_path / "p.svg")[1]


def test_a_run_says_when_the_rules_planner_stood_in_for_the_model_under_test(navmcp, tmp_path):
    run = ("bench", "run", episode_file(tmp_path, a={"time_limit_s": 10}), "--out", tmp_path / "out")
    with endpoint(error(401, "wrong key")) as server:
        _, out, err = navmcp(*run, "--planner", "remote", "--planner-url", server.url, "--planner-model", "big")
    assert "the remote planner cannot be used" in err and "finished them: rules 1." in out
    assert json.loads((tmp_path / "out/summary.json").read_text())["planners"] == {"rules": 1}


def test_an_edited_episode_runs_again_but_never_with_other_models(navmcp, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "detector.onnx").write_text("abc")
    (tmp_path / "c.toml").write_text('[models]\ndetector = "detector.onnx"')
    run = ("bench", "run", tmp_path, "--out", tmp_path / "out", "--config", tmp_path / "c.toml", "--json")
    episode_file(tmp_path, a={"time_limit_s": 1}, b={"time_limit_s": 1})
    assert json.loads(navmcp(*run)[1])["models"]["detector"].startswith("ba7816bf8f01cfea")
    before = [row["mission"] for row in sheet(tmp_path / "out/results.csv")]
    episode_file(tmp_path, a={"time_limit_s": 1}, b={"time_limit_s": 2})
    navmcp(*run)
    assert [row["mission"] in before for row in sheet(tmp_path / "out/results.csv")] == [True, False]

    episode_file(tmp_path, a={"time_limit_s": 1}, b={"time_limit_s": 3})
    (tmp_path / "detector.onnx").write_text("retrained")
    code, _, err = navmcp(*run)
    assert (code, "another detector model" in err) == (2, True)


def test_a_run_from_before_the_classifier_is_finished_and_compared_with_one(navmcp, tmp_path, monkeypatch):
    run = ("bench", "run", tmp_path, "--out", tmp_path / "out")
    monkeypatch.setattr(runner, "model_hashes", lambda _: {"detector": "aa"})
    episode_file(tmp_path, a={"time_limit_s": 1})
    navmcp(*run)
    settings = json.loads((tmp_path / "out/settings.json").read_text())
    del settings["models"]["classifier"]
    (tmp_path / "out/settings.json").write_text(json.dumps(settings))
    shutil.copytree(tmp_path / "out", tmp_path / "old")
    for time_limit_s, classifier, code in ((2, "bb", 0), (3, "cc", 2)):
        monkeypatch.setattr(runner, "model_hashes", lambda _, own=classifier: {"detector": "aa", "classifier": own})
        episode_file(tmp_path, a={"time_limit_s": 1}, b={"time_limit_s": time_limit_s})
        assert navmcp(*run)[0] == code
    plot = ("--plot", tmp_path / "plot.svg")
    code, out, _ = navmcp("bench", "compare", tmp_path / "old", tmp_path / "out", "--json", *plot)
    assert (code, json.loads(out)["episodes"]) == (0, 1)


@pytest.mark.parametrize("left", [None, '{"mission": {', '{"editor": "mine"}'], ids=["deleted", "damaged", "foreign"])
def test_results_whose_settings_are_unknown_are_not_given_new_ones(navmcp, tmp_path, left):
    settings = made_up_run(tmp_path / "out", "r") / "settings.json"
    settings.write_text(left) if left else settings.unlink()
    code, _, err = navmcp("bench", "run", episode_file(tmp_path, a={}), "--out", tmp_path / "out", "--seed", 5)
    assert (code, "settings.json" in err, settings.read_text() if settings.exists() else None) == (2, True, left)


def test_the_order_of_the_switches_makes_no_other_run(navmcp, tmp_path):
    one = made_up_run(tmp_path / "one", "r-", mission__ablations=["no-gate", "one-mode"])
    two = made_up_run(tmp_path / "two", "-r", mission__ablations=["one-mode", "no-gate"])
    assert json.loads(navmcp("bench", "merge", one, two, "--out", tmp_path / "whole", "--json")[1])["episodes"] == 2


def test_a_start_inside_a_wall_costs_only_its_own_episode(navmcp, tmp_path):
    file = episode_file(tmp_path, a={"start": [1.1, 3.45, 0]}, b={"time_limit_s": 1})
    code, out, err = navmcp("bench", "run", file, "--out", tmp_path / "out", "--json")
    assert (code, json.loads(out)["episodes"], json.loads(out)["missing"]) == (1, 1, ["a"])
    assert "inside a wall" in err


def test_ctrl_c_keeps_what_is_done(navmcp, tmp_path, monkeypatch):
    file, play = episode_file(tmp_path, a={"time_limit_s": 1}, b={}), runner.Run.play

    def until_b(run, episode, *rest):
        if episode.id == "b":
            raise KeyboardInterrupt
        return play(run, episode, *rest)

    monkeypatch.setattr(runner.Run, "play", until_b)
    assert navmcp("bench", "run", file, "--out", tmp_path / "out")[0] == 4
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["episodes"], summary["missing"]) == (1, ["b"])


@pytest.mark.parametrize(("inherited", "code"), [(signal.SIG_IGN, 0), (signal.SIG_DFL, 4)], ids=["nohup", "plain"])
def test_a_closed_terminal_ends_a_run_unless_it_is_under_nohup(navmcp, tmp_path, monkeypatch, inherited, code):
    file, begin = episode_file(tmp_path, a={"time_limit_s": 2}, b={"time_limit_s": 2}), Mission.begin
    monkeypatch.setattr(Mission, "begin", lambda mission: (signal.raise_signal(signal.SIGHUP), begin(mission))[-1])
    before = signal.signal(signal.SIGHUP, inherited)
    try:
        assert navmcp("bench", "run", file, "--out", tmp_path / "out")[0] == code
    finally:
        signal.signal(signal.SIGHUP, before)


@pytest.mark.parametrize("part", ["0/2", "3/2", "2", "1/0", "2/3"])
def test_a_shard_that_cannot_be_is_refused(navmcp, tmp_path, part):
    code, _, err = navmcp("bench", "run", episode_file(tmp_path, a={}), "--shard", part, "--dry-run")
    assert (code, part in err) == (2, True)


@pytest.mark.parametrize(
    ("other", "cause"), [({"sim__seed": 1}, "another sim.seed"), ({"models": {"detector": "bb"}}, "detector model")]
)
def test_unlike_runs_are_not_merged(navmcp, tmp_path, other, cause):
    runs = made_up_run(tmp_path / "one", "r-"), made_up_run(tmp_path / "two", "-r", **other)
    code, _, err = navmcp("bench", "merge", *runs, "--out", tmp_path / "whole")
    assert (code, cause in err, (tmp_path / "whole").exists()) == (2, True, False)


def test_a_merge_counts_a_doubled_episode_once_and_overwrites_no_run(navmcp, tmp_path):
    runs = made_up_run(tmp_path / "one", "rr-"), made_up_run(tmp_path / "two", "-ww", models__threads=3)
    merged = json.loads(navmcp("bench", "merge", *runs, "--out", tmp_path / "whole", "--json")[1])
    assert (merged["episodes"], merged["successes"], merged["doubled"]) == (3, 2, ["1"])
    assert "a run of its own" in navmcp("bench", "merge", *runs, "--out", runs[0])[2]


def test_a_comparison_pairs_the_common_episodes_and_marks_the_paper_as_another_test(navmcp, tmp_path):
    runs = [
        made_up_run(tmp_path / "full", "rrrrrrrw"),
        made_up_run(tmp_path / "episodic", "wwwwwwr-", mission__ablations=["episodic"]),
        made_up_run(tmp_path / "<b>&", "rrrrrrrr"),
    ]
    compare = ("bench", "compare", *runs, "--plot", tmp_path / "plot.svg")
    compared = json.loads(navmcp(*compare, "--json")[1])
    full, episodic, again = compared["runs"]
    assert (compared["episodes"], full["left_out"], full["success"]["count"]) == (7, 1, 7)
    assert (episodic["label"], episodic["paper_accuracy"]) == ("episodic", 0.591)
    assert episodic["against_first"]["success"] == {"gained": 0, "lost": 6, "p": pytest.approx(2 / 64, abs=1e-4)}
    assert again["against_first"]["success"] == {"gained": 0, "lost": 0, "p": 1}
    for shown in (navmcp(*compare)[1], " ".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())):
        assert all(text in shown for text in ("different test", "59.1%", "1 of 7", "full system (<b>&)"))


def test_a_comparison_needs_runs_with_something_in_common(navmcp, tmp_path):
    runs = made_up_run(tmp_path / "one", "r-"), made_up_run(tmp_path / "two", "-r")
    assert "no finished episode in common" in navmcp("bench", "compare", *runs)[2]
    assert "holds no run" in navmcp("bench", "compare", tmp_path)[2]


def test_each_recorded_episode_names_its_own_recording(navmcp, tmp_path):
    file = episode_file(tmp_path, a={"time_limit_s": 1}, b={"time_limit_s": 1})
    run = ("bench", "run", file, "--out", tmp_path / "out", "--config", tmp_path / "c.toml")
    (tmp_path / "c.toml").write_text('[recording]\nenabled = true\npath = "one.mcap"')
    assert "must be a folder" in navmcp(*run)[2]
    (tmp_path / "c.toml").write_text("recording.enabled = true")
    navmcp(*run)
    named = [json.loads(record.read_text())["result"]["recording"] for record in tmp_path.glob("out/episodes/*")]
    assert sorted(map(Path, named)) == sorted(tmp_path.glob("out/state/recordings/*.mcap")) and len(named) == 2
