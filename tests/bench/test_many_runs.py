"""`bench run` for a publication: a pre-flight, strictness, seeds, the cache, processes and Slurm."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from navmcp_edge.agent.planners.rules import RulesPlanner
from navmcp_edge.bench.seeds import over_seeds
from navmcp_edge.interfaces.cli import bench_session
from tests.support.checkout import ROOT
from tests.support.endpoints import calls, endpoint, error, says
from tests.support.episodes import episode_file, sheet
from tests.support.executors import dead_port
from tests.support.isolation import unshare
from tests.support.missions import NAVMCP
from tests.support.standins import PaintDetector

BRIEF = {"time_limit_s": 1}
GIVES_UP = calls("answer", text="I cannot tell.", unknown=True, choice="yes")


@pytest.fixture
def run(navmcp, tmp_path, monkeypatch):
    monkeypatch.setattr(bench_session, "RETRY_WAITS_S", (0.0,))
    return lambda *options: navmcp("bench", "run", tmp_path, "--out", tmp_path / "out", "--json", *options)


def planned_by(server):
    return "--planner", "remote", "--planner-url", server.url, "--planner-model", "big"


def test_a_preflight_fails_on_each_thing_that_is_missing_and_a_dry_run_on_none(run, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    episode_file(tmp_path, a={"scene": "gone.glb"})
    with endpoint(error(401, "wrong key")) as server:
        options = (*planned_by(server), "--executor", "robotnav", "--habitat-python", tmp_path / "python")
        assert run("--dry-run", *options)[0] == 0 and not server.requests
        code, out, _ = run("--preflight", *options)
    named = [problem.partition(":")[0] for problem in json.loads(out)["problems"]]
    assert (code, named) == (1, ["scenes", "shim", "detector", "summarizer", "classifier", "executor", "planner"])
    assert not (tmp_path / "out").exists() and not list(tmp_path.glob("cache/**/*.onnx"))


def test_a_preflight_passes_when_all_is_there(run, tmp_path, monkeypatch):
    monkeypatch.setattr("navmcp_edge.models.store.check", lambda *_: None)
    episode_file(tmp_path, a={})
    with endpoint(GIVES_UP) as server:
        code, out, _ = run("--preflight", "--strict", *planned_by(server))
    assert (code, json.loads(out)["problems"]) == (0, [])


def test_a_strict_run_plays_an_episode_again_after_an_outage_and_stops_if_it_lasts(run, tmp_path):
    episode_file(tmp_path, a={}, b={})
    with endpoint(error(401), GIVES_UP, error(401)) as server:
        code, _, err = run("--strict", *planned_by(server))
        summary = json.loads((tmp_path / "out/summary.json").read_text())
        assert (code, summary["planners"], summary["missing"]) == (1, {"remote": 1}, ["b"])
        assert "a begins again" in err and "Episode b met an outage" in err
        server.script = (says("Hmm."),)
        summary = json.loads(run("--strict", *planned_by(server))[1])
    assert (summary["planners"], summary["failed"], summary["accuracy"]["count"]) == ({"remote": 2}, 1, 1)


def test_a_strict_run_lets_nothing_stand_in_for_its_executor(run, tmp_path):
    episode_file(tmp_path, a={"question": "Is there a sofa?"})
    with dead_port() as url:
        (tmp_path / "c.toml").write_text(f'streamvln.url = "{url}"')
        code, _, err = run("--strict", "--executor", "streamvln", "--config", tmp_path / "c.toml")
    assert (code, "streamvln.url" in err, list(tmp_path.glob("out/episodes/*"))) == (1, True, [])


def test_a_crashed_episode_counts_alike_everywhere_until_it_has_run_again(run, navmcp, tmp_path, monkeypatch):
    episode_file(tmp_path, a={"shortest_m": 0.01})
    with monkeypatch.context() as patch:
        patch.setattr(RulesPlanner, "decide", lambda *_: crash())
        summary = json.loads(run()[1])
    compare = navmcp("bench", "compare", tmp_path / "out", "--plot", tmp_path / "p.svg", "--json")
    merge = navmcp("bench", "merge", tmp_path / "out", "--out", tmp_path / "merged", "--json")
    for totals in (summary, json.loads(compare[1])["runs"][0], json.loads(merge[1])):
        assert (totals["failed"], totals["success"]["count"], totals["success"]["of"], totals["spl"]) == (1, 0, 1, 0)
    again = json.loads(run()[1])
    assert again["failed"] == 0 and again["spl"] == pytest.approx(100 * min(0.01 / again["mean_path_m"], 1), abs=0.01)


async def crash():
    raise ZeroDivisionError


def test_several_seeds_are_runs_of_their_own_with_a_mean_and_a_spread(run, navmcp, tmp_path):
    episode_file(tmp_path, a=BRIEF)
    spread = json.loads(run("--seeds", "4; 2, 4")[1])
    assert spread["seeds"] == [4, 2] and spread == json.loads((tmp_path / "out/seeds.json").read_text())
    assert json.loads((tmp_path / "out/seed-2/settings.json").read_text())["sim"]["seed"] == 2
    assert "SD" in navmcp("bench", "run", tmp_path, "--out", tmp_path / "out", "--seeds", "4,2")[1]
    assert "a run for each seed" in navmcp("bench", "compare", tmp_path / "out")[2]
    assert run("--seeds", "1..3")[0] == 2
    runs = [spread["runs"][0] | {"accuracy": {"rate": rate}} for rate in (0.5, 0.6, 0.7)]
    assert over_seeds(runs)["measures"]["accuracy"] == {"mean": 0.6, "sd": 0.1, "min": 0.5, "max": 0.7}


@pytest.mark.slow
def test_a_cached_run_repeats_without_the_detector(run, tmp_path, monkeypatch):
    episode_file(tmp_path, a={})
    first = json.loads(run("--cache", tmp_path / "cache")[1])
    shutil.rmtree(tmp_path / "out")
    monkeypatch.setattr(PaintDetector, "encode", None)
    again = json.loads(run("--cache", tmp_path / "cache")[1])
    assert (again["successes"], again["mean_duration_s"]) == (1, first["mean_duration_s"])


def test_jobs_share_a_run_that_one_process_can_go_on_with(run, tmp_path):
    episode_file(tmp_path, a=BRIEF, b=BRIEF, c={"start": [1.1, 3.45, 0]})
    command = [*NAVMCP, "bench", "run", tmp_path, "--out", tmp_path / "out", "--json", "--jobs", "2"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)["missing"]) == (1, ["c"]) and "inside a wall" in done.stderr
    missions = [row["mission"] for row in sheet(tmp_path / "out/results.csv")]
    episode_file(tmp_path, a=BRIEF, b=BRIEF, c=BRIEF)
    assert run()[0] == 0 and [row["mission"] for row in sheet(tmp_path / "out/results.csv")][:2] == missions


PREEMPTING = """
"$@" & waiting=$!
until ls out/slurm/*/part-1/episodes/a.json; do kill -0 $waiting || exit 9; sleep 0.1; done >/dev/null 2>&1
cp out/slurm/*/part-1/episodes/a.json first.json
sbatch --quiet --partition high --cpus-per-task 2 --wrap true
kill -9 $waiting
"$@"
"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("slurmctld") or os.geteuid(), reason="needs Slurm, and root to run it")
def test_slurm_jobs_go_on_after_preemption_and_after_their_command_is_killed(tmp_path):
    if not unshare():
        pytest.skip("cannot make a network namespace with only loopback")
    search = {"question": "Is there a stove?", "time_limit_s": 40}
    episode_file(tmp_path, a=BRIEF, b=BRIEF, c=search)
    (tmp_path / "sitecustomize.py").write_text("from tests.support.standins import stand_in\nstand_in()")
    setup = json.dumps([f"export PYTHONPATH={shlex.quote(str(tmp_path))}:$PYTHONPATH"])
    (tmp_path / "c.toml").write_text(f"[slurm]\ncpus = 1\nsetup = {setup}")
    ask = [*NAVMCP, "bench", "run", "episodes.jsonl", "--out", "out", "--config", "c.toml", "--json", "--slurm"]
    cluster = [*unshare(), sys.executable, "-m", "tests.support.slurm", tmp_path / "cluster"]
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [*cluster, "sh", "-c", PREEMPTING, "sh", *ask, "--jobs", "2"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert (summary["episodes"], summary["missing"], len(list(tmp_path.glob("out/slurm/*")))) == (3, [], 1)
    assert "preempted JobId" in (tmp_path / "cluster/log").read_text()
    first = json.loads((tmp_path / "first.json").read_text())["result"]["mission"]
    assert sheet(tmp_path / "out/results.csv")[0]["mission"] == first
