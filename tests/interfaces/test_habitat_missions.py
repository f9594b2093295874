"""Whole missions through the real Habitat shim, on the stand-in for habitat-sim and stand-in perception."""

import asyncio
import json
import os
import tempfile
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from navmcp_edge.assembly.models import Models
from navmcp_edge.interfaces import startup
from navmcp_edge.sim.scene import Scene, box
from tests.support.checkout import ROOT
from tests.support.command import navmcp
from tests.support.habitat import running_shim, save_house, shim_process
from tests.support.mcp_client import Planner
from tests.support.missions import NAVMCP, flat
from tests.support.service import serving
from tests.support.standins import PaintClassifier, PaintDetector, PaintSummarizer, standin_models

UPSTAIRS_M = 2.8
BED = ("What colour is the bed?", "--choice", "yellow", "--choice", "blue")


@pytest.fixture(scope="module")
def socket():
    with running_shim() as path:
        yield path


@pytest.fixture(autouse=True)
def standins(monkeypatch):
    monkeypatch.setattr(startup, "fetch_and_load_models", standin_models)


def options(folder, socket, profile="habitat-hm-eqa"):
    """In the flat, raised by a storey."""
    rise = (0, 0, UPSTAIRS_M)
    raised = Scene([box(p.vertices.min(axis=0) + rise, p.vertices.max(axis=0) + rise, p.rgb) for p in flat().parts])
    (folder / "robot.toml").write_text(f'profiles = ["{profile}"]')
    given = ["--habitat", socket, "--scene", save_house(folder / "house.glb", raised), "--floor-z", UPSTAIRS_M]
    given += ["--start=1.6,1.3,1.7", "--config", folder / "robot.toml", "--state-dir", folder / "state"]
    return [str(word) for word in given]


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["habitat-hm-eqa", "habitat-express"])
def test_the_tall_agent_walks_to_another_room_and_counts(capsys, tmp_path, socket, profile):
    question = "How many chairs are there in the living room?"
    code, output, _ = navmcp(capsys, "ask", question, "--json", *options(tmp_path, socket, profile))
    result = json.loads(output)
    assert (code, result["answer"]) == (0, "There are 3 chairs in the living room.")
    assert (result["robot"], result["profile"], result["sim"]["collisions"]) == ("habitat", profile, 0)
    assert max(x for _, x, _, _ in result["sim"]["trace"]) > 4.2
    assert 20 < result["sim"]["area_m2"] < result["sim"]["bounds_m2"]


def test_a_seeded_run_repeats_exactly_however_long_the_shim_takes(capsys, tmp_path, socket):
    first, second = (json.loads(navmcp(capsys, "ask", *BED, "--json", *options(tmp_path, socket))[1]) for _ in range(2))
    assert first["choice"] == "yellow"
    assert (first["sim"], first["duration_s"]) == (second["sim"], second["duration_s"])


def test_a_shim_that_dies_fails_the_mission_which_another_can_resume(capsys, tmp_path, monkeypatch):
    class Fatal(PaintDetector):
        def encode(self, image):
            process.kill()
            return super().encode(image)

    with tempfile.TemporaryDirectory() as short:
        path = Path(short) / "shim.sock"
        with shim_process(path) as process, monkeypatch.context() as patch:
            patch.setattr(
                startup, "fetch_and_load_models", lambda _: Models(Fatal(), PaintSummarizer(), PaintClassifier())
            )
            code, output, _ = navmcp(capsys, "ask", *BED, "--json", *options(tmp_path, path))
        result = json.loads(output)
        assert (code, result["status"], result["reason"]) == (1, "failed", "simulator_lost")
        assert "died" in result["answer"]

        with shim_process(path):
            resumed = json.loads(navmcp(capsys, "resume", "--json", "--state-dir", tmp_path / "state")[1])
    assert (resumed["mission"], resumed["choice"]) == (result["mission"], "yellow")
    assert (resumed["robot"], resumed["profile"]) == ("habitat", "habitat-hm-eqa")


def test_an_mcp_client_drives_it(tmp_path, socket):
    async def plan():
        arguments = [*NAVMCP[1:], "mcp", *options(tmp_path, socket)]
        server = StdioServerParameters(command=NAVMCP[0], args=arguments, cwd=ROOT, env=dict(os.environ))
        async with Client(server) as client:
            robot = Planner(client)
            await robot.call("start_mission", question=BED[0], choices=["yellow", "blue"])
            await robot.call("navigate_to_object", target="bed")
            return await robot.call("answer", **(await robot.call("analyze_status"))["supported_answer"])

    result = asyncio.run(plan())
    assert (result["choice"], result["robot"], result["sim"]["collisions"]) == ("yellow", "habitat", 0)


@pytest.mark.slow
def test_the_service_runs_it_on_the_real_clock(capsys, tmp_path, socket):
    with serving(tmp_path, more=options(tmp_path, socket)) as service:
        navmcp(capsys, "arm", "--server", service.url)
        result = json.loads(navmcp(capsys, "ask", *BED, "--json", "--server", service.url)[1])
    assert (result["status"], result["choice"], result["robot"]) == ("answered", "yellow", "habitat")
