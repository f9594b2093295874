"""The latency benchmark's logic. Its stopwatches are checked on a virtual clock, where every delay is known."""

import json
import sys
import time
from contextlib import closing
from functools import partial
from xml.etree import ElementTree

import pytest
import typer

from navmcp_edge.bench.latency import peers, tables
from navmcp_edge.bench.latency.board import Board
from navmcp_edge.bench.latency.measure import STAGES, summarise
from navmcp_edge.bench.latency.probes import spread
from navmcp_edge.bench.latency.treadmill import Treadmill
from navmcp_edge.bench.latency.workload import Workload
from navmcp_edge.core.errors import BadInput, ModelError
from navmcp_edge.core.settings import Settings
from navmcp_edge.interfaces import startup
from navmcp_edge.interfaces.cli.latency import latency
from navmcp_edge.ledger.store import SqliteLedger
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.sim.clock import InlineLanes, VirtualLoop
from tests.support.executors import scripted
from tests.support.standins import standin_models


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def orin(root):
    rail = {"name": "ina3221\n", "in1_label": "VDD_IN\n", "in1_input": "5000\n", "curr1_input": "1500\n"}
    write(root, {f"sys/class/hwmon/hwmon1/{name}": text for name, text in rail.items()})
    write(root, {"proc/device-tree/model": "NVIDIA Jetson Orin NX\0", "etc/nv_tegra_release": "# R36"})
    return Board(root)


def virtual_run(folder, seconds, when_loaded=lambda loop, models: None):
    settings, models = Settings(), standin_models()
    with closing(VirtualLoop()) as loop, closing(SqliteLedger(folder / "state")) as ledger:
        lanes, treadmill = InlineLanes(loop, {"camera": 0.011, "map": 0.012}), Treadmill(settings.robot, loop.time)
        parts = Parts(
            settings, treadmill.robot, lanes, ledger, models.detector, models.summarizer, models.classifier, None
        )
        workload = Workload(parts, treadmill, orin(folder), loop.time)
        run = workload.run(seconds, lambda step: "busy" in step and when_loaded(loop, models))
        return summarise(loop.run_until_complete(run))


def command(*arguments):
    app = typer.Typer()
    app.command()(latency)
    app([str(argument) for argument in arguments], standalone_mode=False)


def test_percentiles_are_samples_and_a_stage_that_never_finished_has_none():
    assert spread([ms / 1000 for ms in range(200, 0, -1)]) == {
        "count": 200,
        "p50_ms": 100,
        "p99_ms": 198,
        "worst_ms": 200,
    }
    assert spread([]) == {"count": 0, "p50_ms": None, "p99_ms": None, "worst_ms": None}


def test_a_stall_on_the_loop_shows_once_as_lateness_and_as_the_worst_gap(tmp_path):
    def stall(loop, _):
        def block():
            loop._jumper.now += 0.07

        loop.call_later(2.01, block)

    report = virtual_run(tmp_path, 6, stall)
    control = report["control"]
    assert 50 <= control["late_worst_ms"] <= 70
    assert control["worst_gap_ms"] == pytest.approx(control["late_worst_ms"] + 20, abs=0.01)
    assert control["late_p99_ms"] == control["idle_late_p99_ms"] == 0
    assert 295 <= control["ticks"] <= 300
    assert control["moving_share"] == 1
    # 11 ms in the camera's lane and 12 in the map's, and then the next tick.
    assert report["stages"]["camera_to_command"]["count"] in (59, 60, 61)
    assert report["unloaded"]["camera_to_command"]["worst_ms"] == pytest.approx(40, abs=0.01)
    assert [stage for stage in STAGES if not report["stages"][stage]["count"]] == []
    assert [stage for stage in STAGES if not report["unloaded"][stage]["count"]] in ([], ["mapper"]), (
        "1 s may add no node"
    )
    assert report["power"] == {"VDD_IN": {"idle_w": 7.5, "mean_w": 7.5, "peak_w": 7.5}}


def test_a_model_that_fails_under_load_fails_the_run_rather_than_flatter_it(tmp_path):
    def fail(*_):
        raise ModelError("out of memory")

    with pytest.raises(ModelError, match="out of memory"):
        virtual_run(tmp_path, 1, lambda _, models: setattr(models.detector, "encode", fail))


def test_a_jetson_gives_its_name_mode_and_rails_and_another_computer_gives_none(tmp_path, monkeypatch):
    write(tmp_path, {"bin/nvpmodel": "#!/bin/sh\necho 'NV Power Mode: MAXN_SUPER'\necho 0\n"})
    write(tmp_path, {"sys/class/hwmon/hwmon2/name": "ina238", "sys/class/hwmon/hwmon2/power1_input": "41000000"})
    (tmp_path / "bin/nvpmodel").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    board, other = orin(tmp_path), Board(tmp_path / "nothing")
    assert board.describe().items() >= {"model": "NVIDIA Jetson Orin NX", "power_mode": "MAXN_SUPER"}.items()
    assert board.watts() == {"VDD_IN": 7.5, "hwmon2": 41.0}
    assert (other.describe()["power_mode"], other.watts()) == (None, {})


@pytest.mark.slow
def test_the_command_reports_on_real_threads_opens_no_robot_and_names_the_peers_it_lacks(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(startup, "fetch_and_load_models", standin_models)
    monkeypatch.setattr("navmcp_edge.assembly.robots.open_robot", pytest.fail)
    for library in ("navmcp_edge.robot", "torch"):
        monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.setenv("PATH", str(tmp_path))
    same = {"ours_s": 2.0, "peer_s": 30.0, "ours_right": 1, "peer_right": 2, "answers": [{}, {}]}
    monkeypatch.setattr(peers.Peers, "handler", lambda _: print("a peer's chatter") or same)
    (state := tmp_path / "state").mkdir()
    with scripted() as server:
        config = f'hardware.robot = "go2"\nmission.executor = "lightnav"\nlightnav.url = "{server.url}"'
        write(tmp_path, {"robot.toml": config})
        files = ("--out", tmp_path / "out", "--state-dir", state, "--config", tmp_path / "robot.toml")
        command("--json", "--peers", "--seconds", 1, *files)
        assert not server.links
    report = json.loads(capsys.readouterr().out)
    assert report == json.loads((tmp_path / "out/latency.json").read_text())
    assert report["control"].keys() >= {"late_p99_ms", "idle_late_p99_ms", "worst_gap_ms"}
    assert (report["engine"], list(state.iterdir())) == ("stand-in", [])
    assert report["peak_rss_mb"] > 0
    assert report["speedup"] == dict.fromkeys(("detector", "classifier", "llama_server", "robotnav")) | {
        "summarizer": 15
    }

    shown = tables.render(report)
    assert "not run: torch is not installed" in shown
    assert "not run: llama-server is not on PATH" in shown
    assert "1 of 2 right against 2 | 13 x: missed" in " ".join(shown.split())
    report["peers"]["summarizer"]["ours_right"] = 2
    assert "13 x: met" in tables.render(report)
    assert "camera to command" in "".join(ElementTree.parse(tmp_path / "out/latency.svg").getroot().itertext())


@pytest.mark.parametrize("option", [("--seconds", "0"), ("--seconds", "nan"), ("--seconds", "1e9"), ("--out", "file")])
def test_bad_options_are_refused_before_the_models_load(tmp_path, monkeypatch, option):
    monkeypatch.setattr(startup, "fetch_and_load_models", pytest.fail)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match=option[0]):
        command(*option)


def test_a_race_takes_turns_and_leaves_out_each_first_call(monkeypatch):
    now, order = [0.0], []

    def run(name, costs):
        order.append(name)
        now[0] += costs.pop(0)

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    timing = peers.race(partial(run, "ours", [50, 1, 2, 9]), partial(run, "peer", [90, 8, 7, 8]), 3)
    assert (timing, peers.speedup(timing), order) == ({"ours_s": 2, "peer_s": 8}, 4, ["ours", "peer"] * 4)
