"""Patrols of the flat, on stand-in perception."""

import json
import math
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.patrol import PatrolReport
from navmcp_edge.core.records import ToolCall
from navmcp_edge.core.result import Brief
from navmcp_edge.core.storage import Shot
from navmcp_edge.interfaces.mcp.dispatcher import Dispatcher, Request
from navmcp_edge.ledger.store import SqliteLedger
from navmcp_edge.runtime.mission_manager import MissionManager
from navmcp_edge.sim.scene import Person
from tests.support.browser import PHONE, fits_the_width, open_page
from tests.support.command import navmcp
from tests.support.missions import START, flat, household
from tests.support.scenes import block, room
from tests.support.service import serving
from tests.support.standins import paint

pytestmark = pytest.mark.slow

GREY_BOX, MIDDLE_CHAIR, CHAIR_NOW = (3.2, 0.6), (6.3, 0.3), (7.5, 1.6)


def later():
    """A box that no model has a word for has come, the guitar has gone, and a chair has been moved."""
    parts = [part for part in flat().parts if math.dist(part.vertices.mean(axis=0)[:2], MIDDLE_CHAIR) > 0.1]
    parts = [part for part in parts if part.rgb != paint("guitar")]
    return replace(
        flat(), parts=[*parts, block(*GREY_BOX, (0.35, 0.35, 0.35)), block(*CHAIR_NOW, (0.4, 0.4, 0.8), paint("chair"))]
    )


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    with household(folder, site__name="flat") as home:
        return folder, home.ask("Patrol the site").as_json()


@pytest.fixture(scope="module")
def second(first, tmp_path_factory):
    folder = tmp_path_factory.mktemp("second")
    shutil.copytree(first[0] / "state", folder / "state")
    with household(folder, later(), (5.6, 2.2, 1.0), site__name="flat", sim__seed=1) as home:
        return folder, home.ask("patrol").as_json()


def remembered(capsys, folder, question):
    return json.loads(navmcp(capsys, "ask", question, "--site", "flat", "--state-dir", folder / "state", "--json")[1])


def test_the_first_patrol_takes_the_inventory(first):
    result = first[1]
    assert (result["status"], result["changes"], result["not_entered"]) == ("answered", [], [])
    assert sorted(item["label"] for item in result["inventory"]) == ["bed", *["chair"] * 3, "guitar", "sofa", "tv"]


def test_a_later_one_reports_what_was_added_removed_and_moved_with_both_pictures(first, second):
    changes = {change["kind"]: change for change in second[1]["changes"]}
    named = sorted((one["kind"], one["label"], one["place"]) for one in second[1]["changes"])
    assert named == [
        ("added", "object", "bedroom"),
        ("moved", "chair", "living room"),
        ("removed", "guitar", "bedroom"),
    ]
    assert math.dist(Pose(*START).place(changes["added"]["position"][:2]), GREY_BOX) < 0.3
    for change in changes.values():
        missions = [Path(change[side]["image"]).parent.name for side in ("before", "after")]
        assert missions == [first[1]["mission"], second[1]["mission"]] and Path(change["before"]["image"]).is_file()
    before, after = ({item["id"] for item in result["inventory"]} for _, result in (first, second))
    assert before - after == {changes["removed"]["item"]} and changes["moved"]["item"] in before & after


def test_people_are_no_change_and_a_shut_room_is_reported_as_not_entered(first, tmp_path):
    shutil.copytree(first[0] / "state", tmp_path / "state")
    walker = Person(route=((0.6, 0.8), (3.4, 0.8)), speed_mps=0.8)
    shut = replace(flat(), parts=[*flat().parts, block(4.0, 2.0, (0.04, 0.9, 2.0))], people=[walker])
    with household(tmp_path, shut, site__name="flat", sim__seed=2) as home:
        result = home.ask("Patrol the site").as_json()
    assert result["not_entered"] == ["living room"] and "did not get into: living room" in result["answer"]
    spots = [Pose(*START).place(change["position"][:2]) for change in result["changes"]]
    assert all(math.dist(spot, (4.0, 2.0)) < 0.4 for spot in spots)
    assert sum(item["label"] == "chair" for item in result["inventory"]) == 3


def test_memory_answers_at_once_with_the_time_of_each_picture(second, capsys):
    folder, _ = second
    seen = remembered(capsys, folder, "Where did you last see the guitar?")
    assert (seen["status"], seen["path_m"], seen["planner"]) == ("answered", 0, "memory")
    assert "in the bedroom, on 20" in seen["answer"] and all(cited["taken_at"] for cited in seen["citations"])
    changed = remembered(capsys, folder, "What has changed since yesterday?")
    assert changed["status"] == "answered" and len(changed["changes"]) == 3
    assert [one["kind"] for one in remembered(capsys, folder, "What changed in the living room?")["changes"]] == [
        "moved"
    ]
    for question in ("When did you last see the stove?", "Has anything changed in the kitchen?"):
        assert remembered(capsys, folder, question)["status"] == "unknown"
    report = folder / "memory.html"
    assert navmcp(capsys, "report", seen["mission"], "--out", report, "--state-dir", folder / "state")[0] == 0
    assert "data:image/jpeg" in report.read_text()


def test_one_patrol_alone_cannot_say_that_nothing_changed(first, capsys):
    assert remembered(capsys, first[0], "What has changed?")["status"] == "unknown"


def test_a_patrol_needs_a_site(tmp_path, capsys):
    code, _, errors = navmcp(capsys, "patrol", "--state-dir", tmp_path)
    assert code == 2 and "--site" in errors


def test_pruning_spares_what_the_next_patrol_and_the_changes_need(second, tmp_path):
    state = shutil.copytree(second[0] / "state", tmp_path / "state")
    sizes = {path: path.stat().st_size for path in state.glob("*/*/*.jpg")}
    budget = int(0.8 * sum(sizes.values())) + (state / "ledger.db").stat().st_size
    with closing(SqliteLedger(state, budget)) as ledger:
        ledger.open_mission(Brief(understand("Is there a bed?"), 1, "sim", "none"))
    kept = {path.stem for path in sizes if path.exists()}
    assert len(kept) < len(sizes) and all(change["before"]["keyframe"] in kept for change in second[1]["changes"])
    assert all(path.exists() for path in sizes if path.parent.name == second[1]["mission"])


def test_a_hundred_patrols_stay_within_the_budget_and_the_next_has_its_pictures(second, tmp_path):
    state, budget = shutil.copytree(second[0] / "state", tmp_path / "state"), 4 * 10**6
    with closing(sqlite3.connect(state / "ledger.db")) as db:
        (epoch,) = db.execute("SELECT epoch FROM keyframes ORDER BY number DESC").fetchone()
    brief, sizes = Brief(understand("patrol"), 1, "sim", "none"), []
    with closing(SqliteLedger(state, budget)) as ledger:
        ledger._db.execute("PRAGMA synchronous = OFF")
        views = ledger.baseline("flat", epoch).views[-12:]
        shots = [Shot(0.0, one.keyframe.pose, epoch, ledger.picture(one.keyframe), "test", ()) for one in views]
        for _ in range(100):
            mission = ledger.open_mission(brief)
            sizes.append(sum(path.stat().st_size for path in (state / "ledger.db", *state.glob("*/*/*.jpg"))))
            keyframes = [ledger.add_keyframe(mission, 1, shot) for shot in shots]
            seen = [replace(view, keyframe=keyframe) for view, keyframe in zip(views, keyframes, strict=True)]
            ledger.put_patrol(mission, "flat", epoch, PatrolReport(False, (), (), ()), seen)
        assert 0.9 * budget < max(sizes) <= budget
        assert [view.keyframe.image.is_file() for view in ledger.baseline("flat", epoch).views] == [True] * 12


def test_an_mcp_client_reads_the_site_and_its_memory_and_can_send_it_on_a_patrol(second, tmp_path):
    shutil.copytree(second[0] / "state", tmp_path / "state")
    with household(tmp_path, later(), site__name="flat", sim__seed=3) as home:
        dispatcher = Dispatcher(MissionManager(home.built, home.runtime))

        def call(tool, **arguments):
            return json.loads(
                home.run(dispatcher.call(Request(ToolCall(tool, arguments), lambda _: None))).content[0].text
            )

        assert [len(patrol["changes"]) for patrol in call("read_site")["patrols"]] == [3, 0]
        assert call("start_mission", question="Where did you last see the sofa?")["result"]["status"] == "answered"
        assert home.runtime.drive.walked_m == 0
        again = call("patrol")
    assert (again["status"], again["changes"]) == ("answered", [])


def test_the_console_shows_the_changes_as_pairs_and_takes_an_order(second, tmp_path):
    shutil.copytree(second[0] / "state", tmp_path / "state")
    with serving(tmp_path, more=["--site", "flat"]) as service, open_page(service.url, PHONE) as page:
        page.click("#to-site")
        page.locator("#inventory .object").first.wait_for()
        assert page.locator(".change figure").count() == 6 and fits_the_width(page)
        page.fill("#order", "weekdays at 19:00: is there a bed?")
        page.click("#ordering button.primary")
        page.locator("#orders li", has_text="is there a bed?").wait_for()
        site = service.get("/v1/site")
        assert site["orders"][0]["cron"] == "0 19 * * 1-5"
        assert site["patrols"][0]["changes"][0]["before"]["image"].startswith(service.url)
        page.click("#to-live")
        page.fill("#question", "Where did you last see the guitar?")
        page.click("#ask")
        page.locator("#story h1", has_text="I last saw the guitar").wait_for()
        assert not service.get("/v1/status")["armed"]


def test_a_patrol_in_another_building_looks_about_and_gives_up(first, tmp_path):
    shutil.copytree(first[0] / "state", tmp_path / "state")
    with household(tmp_path, room(), (1.0, 2.0, 0.0), site__name="flat") as home:
        result = home.ask("patrol")
    assert (result.status, result.reason) == ("failed", "not_localized") and result.path_m > 0
