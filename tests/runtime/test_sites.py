"""Sites, on stand-in perception. The site's frame begins at (2, 2) in the flat."""

import asyncio
import json
import math
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.geometry import Pose
from navmcp_edge.interfaces import startup
from navmcp_edge.mapping.canvas import CELL_M, EVIDENCE
from navmcp_edge.runtime import active_map
from navmcp_edge.runtime.mission_manager import MissionManager
from navmcp_edge.runtime.sites import folder as site_folder
from navmcp_edge.runtime.sites.folder import SiteFolder
from tests.support.command import navmcp
from tests.support.missions import START, flat, household, scene_options
from tests.support.scenes import BLUE, RED, block, room
from tests.support.standins import paint, standin_models

pytestmark = pytest.mark.slow

ORIGIN, ELSEWHERE = Pose(*START), (6.4, 1.7, 2.2)
ACROSS_THE_DOOR = ((2.0, -1.0), (2.0, 1.0))
OTHER_BUILDING = room(4.0, 4.0, extras=[block(3.5, 0.6, (0.8, 0.8, 0.7), paint("sofa")), block(0.4, 2, rgb=BLUE)])


@pytest.fixture(scope="module")
def first_day(tmp_path_factory):
    """The state folder after one question from the bedroom, with a place named in the living room."""
    folder = tmp_path_factory.mktemp("first")
    with household(folder, site__name="Flat") as home:
        result = home.ask("How many chairs are there?")
        home.run(MissionManager(home.built, home.runtime).marks.add_place(home.runtime.map_epoch, "den", (4.3, 0.2)))
    assert result.status == "answered" and result.as_json()["site"] == {"name": "flat", "localized": False}
    return folder / "state"


@pytest.fixture
def state(first_day, tmp_path):
    return shutil.copytree(first_day, tmp_path / "state")


@pytest.fixture
def fenced(state, tmp_path):
    with household(tmp_path, site__name="flat") as home:
        assert home.ask("Is there a bed?").site.localized
        marks = MissionManager(home.built, home.runtime).marks
        home.run(marks.add_line(home.runtime.map_epoch, *ACROSS_THE_DOOR))
    assert json.loads((state / "marks.json").read_text())["lines"] == 0
    return state


def saved(state):
    return SiteFolder(state).file("flat").read_bytes()


def off_m(home):
    situation = home.run(_situation(home))
    return ORIGIN.compose(situation.pose).distance_to(home.built.simulation.true_pose.xy)


async def _situation(home):
    return home.runtime.drive.situation()


def test_after_a_restart_elsewhere_it_finds_itself_and_goes_straight_to_what_it_knows(state, tmp_path):
    with household(tmp_path, start=ELSEWHERE, site__name="flat", sim__seed=3) as home:
        result = home.ask("Is there a guitar?")
        trace = {round(t, 1): (x, y) for t, x, y, _ in home.built.simulation.trace}
        assert (result.status, result.site.localized) == ("answered", True) and off_m(home) < 0.15
        assert result.path_m < 1.5 * 4.0 + 3
    assert len(result.trajectory) > result.duration_s
    assert ORIGIN.compose(result.trajectory[0][1]).distance_to(trace[0.0]) < 0.15
    with closing(sqlite3.connect(state / "ledger.db")) as db:
        assert len(db.execute("SELECT DISTINCT epoch FROM keyframes").fetchall()) == 1
        x, y = db.execute("SELECT x, y FROM keyframes WHERE mission = ? LIMIT 1", [result.mission]).fetchone()
    assert math.dist(ORIGIN.place((x, y)), ELSEWHERE[:2]) < 0.15


def test_a_named_place_is_walked_to_from_the_command_line(state, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(startup, "fetch_and_load_models", standin_models)
    options = scene_options(tmp_path, start=(2.6, 1.4, 1.0))
    result = json.loads(navmcp(capsys, "ask", "Go to the den", "--site", " FLAT", "--json", *options)[1])
    assert result["answer"] == "I am at the den." and math.dist(result["sim"]["trace"][-1][1:3], (6.3, 2.2)) < 0.6


def test_another_building_is_treated_as_new_and_the_site_is_left_as_it_was(state, tmp_path):
    before = saved(state)
    with household(tmp_path, OTHER_BUILDING, site__name="flat") as home:
        result = home.ask("Is there a sofa?")
        assert (result.status, result.site.localized) == ("answered", False)
        assert "guitar" not in {known.label for known in home.runtime.semantic_map.objects.instances}
    assert saved(state) == before


def test_a_keep_out_line_holds_after_a_restart(fenced, tmp_path):
    with household(tmp_path, start=(2.8, 1.3, 3.0), site__name="flat", sim__seed=2, mission__time_limit_s=70) as home:
        result = home.ask("Is there a stove?")
        assert result.site.localized and result.status == "unknown"
        assert max(x for _, x, *_ in home.built.simulation.trace) < 3.7
        assert [0.15 <= fence.margin_m < 0.4 for fence in home.runtime.drive.fences()] == [True]


def test_lost_on_a_site_with_lines_it_only_turns_and_asks_for_help(fenced, tmp_path):
    with household(tmp_path, OTHER_BUILDING, site__name="flat") as home:
        result = home.ask("Is there a bed?")
        assert (result.status, result.reason) == ("failed", "not_localized") and "console" in result.answer.text
        assert home.built.simulation.true_pose.distance_to(START[:2]) < 0.05


def test_an_operator_can_show_it_where_it_is_when_the_colours_have_changed(fenced, tmp_path):
    repainted = replace(flat(), parts=[replace(part, rgb=(BLUE, RED)[i % 2]) for i, part in enumerate(flat().parts)])
    with household(tmp_path, repainted, (2.4, 1.6, 1.0), site__name="flat") as home:
        assert home.ask("Is there a stove?").reason == "not_localized"
        visit = home.runtime.active_map.visit
        with pytest.raises(NavmcpError, match="does not clearly fit"):
            home.run(visit.locate((9.0, 6.0)))
        home.run(visit.locate((0.8, -0.1)))
        assert visit.localized and off_m(home) < 0.15 and len(home.runtime.drive.fences()) == 1


def test_after_being_carried_it_finds_itself_again_and_keeps_its_lines(fenced, tmp_path, monkeypatch):
    with household(tmp_path, site__name="flat") as home:
        manager, body = MissionManager(home.built, home.runtime), home.built.parts.robot.body
        assert home.ask("Is there a bed?").site.localized
        state = body.state
        monkeypatch.setattr(type(body), "state", lambda _: replace(state(), epoch="carried"))
        home.run(asyncio.sleep(0.2))
        assert not home.runtime.drive.fences() and manager.marks.lost.lines == 0
        home.run(home.runtime.arm())
        assert home.ask("Is there a bed?").site.localized and off_m(home) < 0.15
        assert len(home.runtime.drive.fences()) == 1


def test_a_resumed_count_keeps_its_positions(tmp_path):
    question = understand("How many chairs are there?")

    async def until_two_chairs(home):
        mission = await home.runtime.start(question)
        running = asyncio.ensure_future(mission.run(home.built.planner(lambda _: None)))
        while sum(i.label == "chair" and i.status == "confirmed" for i in mission.evidence.instances.values()) < 2:  # noqa: ASYNC110
            await asyncio.sleep(0.5)
        home.runtime.stop("interrupted")
        return await running

    with household(tmp_path, site__name="flat") as home:
        cut = home.run(until_two_chairs(home))
    with household(tmp_path, start=(2.5, 1.5, 2.0), site__name="flat", sim__seed=1) as home:
        mission = home.run(home.runtime.start(question, resume=cut.mission))
        result = home.run(mission.run(home.built.planner(lambda _: None)))
    assert cut.status == "stopped" and result.site.localized and result.answer.text == "There are 3 chairs."
    assert len({instance.epoch for instance in mission.evidence.instances.values()}) == 1


def test_furniture_that_has_gone_leaves_the_map(state, tmp_path):
    def middle_chair():
        site = SiteFolder(state).load("flat")
        column, row = np.floor(np.array([4.3, -1.5]) / CELL_M).astype(int) - site.occupancy.corner
        cells = site.occupancy.layers[EVIDENCE, row - 1 : row + 2, column - 3 : column + 3]
        return sum(known.label == "chair" for known in site.contents.objects), bool(cells.any())

    assert middle_chair() == (3, True)
    kept = [part for part in flat().parts if math.dist(part.vertices.mean(axis=0)[:2], (6.3, 0.3)) > 0.1]
    with household(tmp_path, replace(flat(), parts=kept), (6.0, 2.0, 0.0), site__name="flat") as home:
        result = home.ask("How many chairs are in the living room?")
    assert result.site.localized and result.answer.text.startswith("There are 2") and middle_chair() == (2, False)


def test_a_long_run_fixes_its_past_and_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(active_map, "MAX_NODES", 10)
    with household(tmp_path, site__name="flat") as home:
        home.ask("Is there a sofa?")
        assert home.ask("Is there a guitar?").status == "answered" and off_m(home) < 0.15
        assert home.runtime.active_map.localizer.mapper.fixed


def test_a_save_that_is_cut_off_leaves_the_site_whole_and_the_answer_stands(state, tmp_path, monkeypatch):
    def cut_off(site, file):
        file.write(b"PK")
        raise OSError(28, "No space left on device")

    before = saved(state)
    monkeypatch.setattr(site_folder, "write_site", cut_off)
    with household(tmp_path, site__name="flat") as home:
        result = home.ask("Is there a bed?")
    assert result.status == "answered" and "No space left" in result.warnings[0] and saved(state) == before


def test_a_site_is_listed_exported_for_ros_and_taken_to_another_robot(fenced, tmp_path, capsys):
    here, there, out = ("--state-dir", fenced), ("--state-dir", tmp_path / "other" / "state"), tmp_path / "out"
    (listed,) = json.loads(navmcp(capsys, "sites", "list", "--json", *here)[1])["sites"]
    assert (listed["name"], listed["places"], listed["lines"]) == ("flat", 1, 1) and "bedroom" in listed["rooms"]
    assert navmcp(capsys, "sites", "export", "Flat", out, *here)[0] == 0
    yaml = {
        key: value for key, _, value in (line.partition(": ") for line in (out / "flat.yaml").read_text().splitlines())
    }
    picture, origin = np.array(Image.open(out / json.loads(yaml["image"]))), json.loads(yaml["origin"])

    def shade(x, y):
        return picture[-1 - int((y - origin[1]) / 0.05), int((x - origin[0]) / 0.05)]

    assert (shade(0, 0), shade(2.0, 0), shade(-0.9, 1.6)) == (254, 0, 205)
    assert navmcp(capsys, "sites", "import", out / "flat.site", *there)[0] == 0
    assert "already" in navmcp(capsys, "sites", "import", out / "flat.site", *there)[2]
    with household(tmp_path / "other", site__name="flat", sim__seed=4) as home:
        assert home.ask("Is there a bed?").site.localized
    assert navmcp(capsys, "sites", "forget", "flat", *there)[0] == 0
    assert "no site called" in navmcp(capsys, "sites", "forget", "flat", *there)[2]


@pytest.mark.parametrize("keep", [0, 100, -200])
def test_a_damaged_site_is_refused_and_kept(state, tmp_path, capsys, keep):
    SiteFolder(state).file("flat").write_bytes(damaged := saved(state)[:keep])
    with pytest.raises(BadInput, match="damaged"), household(tmp_path, site__name="flat"):
        pass
    assert "damaged" in navmcp(capsys, "sites", "list", "--state-dir", state)[1] and saved(state) == damaged


@pytest.mark.parametrize("name", ["../ledger", "", ".new", "a/b", "x" * 65])
def test_a_name_that_is_no_file_name_is_refused(tmp_path, capsys, name):
    code, _, errors = navmcp(capsys, "ask", "Is there a bed?", "--site", name, "--state-dir", tmp_path)
    assert code == 2 and "site's name" in errors
