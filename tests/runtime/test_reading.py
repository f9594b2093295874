"""Whole missions that read, in the simulator, with the real OCR library."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from PIL import Image

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.profile import RobotProfile
from tests.support.lettering import CODES, FACING_B02S_SCREEN, IN_THE_CORRIDOR, numbered_rooms
from tests.support.mcp_client import over_stdio
from tests.support.missions import household, scene_options
from tests.support.recordings import evidence, navmcp

pytestmark = pytest.mark.slow

QUESTION = "What is the screen-cast code in meeting room B01?"


@pytest.fixture(scope="module")
def b01(tmp_path_factory):
    """A recorded mission that has to pass B02: its folder and its result."""
    folder = tmp_path_factory.mktemp("b01")
    options = scene_options(folder, numbered_rooms(), IN_THE_CORRIDOR)
    ran = navmcp("ask", QUESTION, "--json", "--record", folder / "run.mcap", *options)
    assert ran.code == 0, ran.err
    return folder, ran.json


def test_the_code_comes_from_the_room_that_its_door_sign_names_and_the_other_is_not_entered(b01):
    _, result = b01
    assert CODES["B01"] in result["answer"] and result["sim"]["collisions"] == 0
    claims = [cited["claim"] for cited in result["citations"]]
    assert sum(CODES["B01"] in claim for claim in claims) == sum('"B01"' in claim for claim in claims) == 2
    assert [(x, y) for _, x, y, _ in result["sim"]["trace"] if x < 3.2 and y > 2.6] == []
    for cited in result["citations"]:
        with Image.open(cited["image"]) as picture:
            assert picture.size == RobotProfile().camera.still_size


def test_the_ledger_puts_a_line_where_it_really_is(b01):
    with closing(sqlite3.connect(b01[0] / "state" / "ledger.db")) as db:
        rows = db.execute("SELECT x, y, z, places FROM inscriptions WHERE text = ?", [CODES["B01"]]).fetchall()
    truth = Pose(*IN_THE_CORRIDOR).relative(Pose(4.8, 5.33))
    assert len(rows) >= 2
    for *position, places in rows:
        assert position == pytest.approx((truth.x, truth.y, 1.25), abs=0.25) and "meeting room b01" in places


def test_a_replay_reads_the_same_lines_and_gives_the_same_answer(b01, tmp_path):
    folder, then = b01
    now = navmcp("replay", folder / "run.mcap", "--json", "--state-dir", tmp_path).json
    rows = evidence(folder / "state", then["mission"], "inscriptions")
    assert rows["inscriptions"] and evidence(tmp_path, now["mission"], "inscriptions") == rows
    assert (now["status"], now["answer"]) == ("answered", then["answer"])


def test_a_replay_does_not_take_one_rooms_code_for_anothers(b01, tmp_path):
    def asked(number):
        question = f"Tell me the casting code in room {number}."
        return navmcp("replay", b01[0] / "run.mcap", question, "--json", "--state-dir", tmp_path).json

    assert CODES["B01"] in asked("B01")["answer"]
    assert asked("B07")["status"] == "unknown"


def test_the_report_shows_what_was_read(b01, tmp_path):
    assert navmcp("report", "--state-dir", b01[0] / "state", "--out", tmp_path / "r.html").code == 0
    assert "Text read:</span> Screen cast code" in (tmp_path / "r.html").read_text()


def test_any_planner_can_go_to_a_numbered_room(tmp_path):
    with household(tmp_path, numbered_rooms(), IN_THE_CORRIDOR) as home:
        home.start("Is there a chair?")
        walk = home.call("navigate_by_instruction", instruction="go to meeting room B02", max_steps=96)
        assert walk["stop_reason"] == "arrived"
        pose = home.built.simulation.true_pose
        assert pose.x < 3.2 and pose.y > 2.3


def test_an_mcp_client_reads_what_is_ahead_and_cannot_invent_a_code(tmp_path):
    async def plan():
        async with over_stdio(tmp_path, scene=numbered_rooms(), start=FACING_B02S_SCREEN) as robot:
            await robot.call("start_mission", question="What is the screen-cast code?")
            view = (await robot.call("detect_objects", labels=["screen"]))["keyframe"]
            assert "read_text" in await robot.refused("answer", text=CODES["B02"], citations=[view])
            (sign,) = (await robot.call("read_text"))["signs"]
            assert sign["reads"] == ["Screen cast code", CODES["B02"]]
            assert "not what two views" in await robot.refused("answer", text="RT4468", citations=sign["keyframes"])
            assert (await robot.call("answer", text=CODES["B02"], citations=sign["keyframes"]))["status"] == "answered"

    asyncio.run(plan())
