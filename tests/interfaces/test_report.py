import json
import sqlite3
import subprocess
from datetime import datetime, timedelta

import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.result import Brief
from navmcp_edge.interfaces.report.story import tell
from navmcp_edge.ledger.history import read_mission
from navmcp_edge.ledger.store import SqliteLedger
from tests.support.browser import DESKTOP, MARKUP, PHONE, fits_the_width, open_page, overlapping, stayed_text
from tests.support.command import navmcp
from tests.support.missions import NAVMCP, household


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    """A state folder, and the results of an answered mission and of one that ran out of time."""
    folder = tmp_path_factory.mktemp("past")
    with household(folder, start=(1.6, 1.3, 1.7), mission__time_limit_s=25) as home:
        answered = home.ask("What colour is the bed?", ["yellow", MARKUP])
        home.start(f"Is there a stove in the kitchen? {MARKUP}")
        home.call("write_notebook", notes=[f"note {MARKUP}"])
        home.call(f"tool {MARKUP}", half="\ud83d")
        unknown = home.run(home.runtime.mission.run(home.built.planner(print)))
    assert (answered.status, unknown.status) == ("answered", "unknown")
    return folder / "state", answered, unknown


def report(capsys, state, out, *mission):
    assert navmcp(capsys, "report", *mission, "--state-dir", state, "--out", out)[:2] == (0, f"{out}\n")
    return out


@pytest.mark.slow
def test_missions_are_listed_newest_first(past, capsys):
    state, answered, unknown = past
    listed = json.loads(navmcp(capsys, "missions", "--json", "--state-dir", state)[1])["missions"]
    assert [(row["mission"], row["status"]) for row in listed] == [
        (unknown.mission, "unknown"),
        (answered.mission, "answered"),
    ]
    lines = navmcp(capsys, "missions", "--state-dir", state)[1].splitlines()
    assert MARKUP in lines[0] and lines[1].endswith("The bed is yellow.")


def test_missions_are_chosen_by_words_days_and_number(past, capsys):
    state, answered, unknown = past

    def listed(*options):
        code, printed, _ = navmcp(capsys, "missions", "--json", "--state-dir", state, *options)
        return code or [row["mission"] for row in json.loads(printed)["missions"]]

    today = datetime.fromisoformat(read_mission(state).summary["started_at"]).astimezone().date()
    assert listed("--search", "YELLOW bed") == listed("--search", "answered") == [answered.mission]
    assert listed("--limit", 1) == listed("--since", today, "--until", today, "--limit", 1) == [unknown.mission]
    assert listed("--search", "' OR 1=1 --") == listed("--search", "b_d") == []
    assert listed("--until", today - timedelta(2)) == listed("--since", today + timedelta(1)) == []
    assert listed("--since", "soon") == listed("--until", "9999-12-31") == listed("--limit", 0) == 2


def test_a_read_only_folder_can_be_read(past, tmp_path):
    isolated = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("This machine allows no mount namespace.")
    script = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && "$@" --state-dir "$0"'
    for command in (["missions"], ["report", "--out", tmp_path / "r.html"]):
        subprocess.run([*isolated, "sh", "-c", script, past[0], *NAVMCP, *command], check=True)
    assert "stove" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(("names", "listed"), [(["bathroom"], True), ([], False)])
def test_a_tiny_place_is_among_the_rooms_only_if_it_has_a_name(past, names, listed):
    record = read_mission(past[0], past[1].mission)
    record.places.append(record.places[0] | {"id": 99, "names": names, "area_m2": 2.0})
    assert (99 in [room.id for room in tell(record, lambda *_: "picture").rooms]) == listed


def test_a_reply_about_a_crop_is_shown_with_its_box_and_what_became_of_the_object(past):
    story = tell(read_mission(past[0], past[1].mission), lambda *_: "picture")
    views = [view for step in story.steps for view in step.get("views", ()) if view["said"][0]["instance"]]
    assert views and all(len(view["boxes"]) == 1 and view["about"].endswith("bed (confirmed)") for view in views)


@pytest.mark.slow
def test_on_a_phone_no_pin_or_label_of_the_proof_hides_another_and_a_long_question_is_folded(capsys, tmp_path):
    with household(tmp_path) as home:
        counted = home.ask("I am planning a dinner for some friends. " * 8 + "How many chairs are in the living room?")
        absent = home.ask("Is there a stove in the bedroom?")
    assert len(counted.answer.citations) >= 3 and absent.answer.text.startswith("No")
    seen = {claim["keyframe"] for claim in read_mission(tmp_path / "state").claims if claim["box"]}
    assert {cited.keyframe.id for cited in absent.answer.citations} <= seen
    with open_page(report(capsys, tmp_path / "state", tmp_path / "r.html", counted.mission).as_uri(), PHONE) as page:
        assert page.locator(".question").bounding_box()["height"] < 100
        assert "where a picture was taken" in page.inner_text(".legend")
        assert page.locator(".map .view circle").count() == len(counted.answer.citations)
        assert not overlapping(page, ".map .view circle, .map .label")


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_report_holds_the_answer_its_boxed_picture_the_map_and_the_timeline(past, capsys, tmp_path, size):
    state, answered, _ = past
    with open_page(report(capsys, state, tmp_path / "new" / "r.html", answered.mission).as_uri(), size) as page:
        assert page.inner_text("h1") == "The bed is yellow."
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        picture, box = (page.locator(f"#evidence-1 {part}").bounding_box() for part in ("img", ".box"))
        left, top, *_ = answered.answer.citations[0].box
        drawn = box["x"] - picture["x"], box["y"] - picture["y"]
        assert drawn == pytest.approx((left * picture["width"], top * picture["height"]), abs=8)
        assert page.locator(".cells .floor").bounding_box()["width"] > 50
        assert "bed" in page.text_content(".map .cited") and "navigate to object bed" in page.inner_text(".timeline")
        assert stayed_text(page, ".choices") and fits_the_width(page)
        assert [address for address in page.fetched if address != page.url] == []


def test_an_unknown_says_what_was_and_was_not_searched_and_its_words_stay_text(past, capsys, tmp_path):
    state, _, unknown = past
    with open_page(report(capsys, state, tmp_path / "latest.html").as_uri(), PHONE) as page:
        assert page.inner_text("h1") == unknown.answer.text
        assert f"{unknown.searched[0].coverage:.0%}" in page.inner_text("#searched")
        assert "No room was identified as the kitchen" in page.inner_text("#not-searched")
        assert stayed_text(page, ".question") and stayed_text(page, ".note") and fits_the_width(page)


def test_a_caption_stays_text_and_a_pruned_picture_is_said_to_be_gone(past, capsys, tmp_path):
    state, answered, _ = past
    with sqlite3.connect(state / "ledger.db") as source, sqlite3.connect(tmp_path / "ledger.db") as copy:
        source.backup(copy)
        copy.execute("UPDATE claims SET claim = ?", [MARKUP])
        copy.execute("UPDATE maps SET sketch = replace(sketch, '\"bed\"', ?)", [json.dumps(MARKUP)])
    with open_page(report(capsys, tmp_path, tmp_path / "r.html", answered.mission).as_uri()) as page:
        assert stayed_text(page, ".views") and stayed_text(page, ".map .cited title")
        assert "no longer stored" in page.inner_text("#evidence-1")


def test_a_ledger_from_before_maps_is_read_as_it_is_and_migrated_when_next_used(past, capsys, tmp_path):
    state, answered, _ = past
    with sqlite3.connect(state / "ledger.db") as source, sqlite3.connect(tmp_path / "ledger.db") as copy:
        source.backup(copy)
        copy.execute("DROP TABLE maps")
        copy.execute("DELETE FROM _sqlite_migrations WHERE name LIKE '%_maps'")
    assert "No map was stored" in report(capsys, tmp_path, tmp_path / "r.html").read_text()
    SqliteLedger(tmp_path).put_map(answered.mission, "epoch", {"path": []})
    assert read_mission(tmp_path, answered.mission).maps[0]["sketch"] == {"path": []}


def test_an_unfinished_mission_is_running_only_while_a_process_has_it(capsys, tmp_path):
    ledger = SqliteLedger(tmp_path)
    ledger.open_mission(Brief(understand("Is there a \x1b[31m sofa?"), 60, "sim", "stand-in"))
    assert "ended" not in report(capsys, tmp_path, tmp_path / "r.html").read_text()
    assert "running" in (printed := navmcp(capsys, "missions", "--state-dir", tmp_path)[1]) and "\x1b" not in printed
    ledger.close()
    assert "cut off before it had an answer" in report(capsys, tmp_path, tmp_path / "r.html").read_text()


def test_bad_input_is_refused_and_nothing_is_made_or_lost(past, capsys, tmp_path):
    state = past[0]
    assert navmcp(capsys, "missions", "--state-dir", tmp_path / "none")[:2] == (0, "")
    for arguments, why in (
        (["--state-dir", tmp_path / "none"], "no missions"),
        (["' OR 1=1 --", "--state-dir", state], "navmcp missions"),
        (["--state-dir", state, "--out", state / "ledger.db"], "not an HTML file"),
        (["--state-dir", state, "--out", tmp_path], "Cannot write"),
    ):
        code, _, complaint = navmcp(capsys, "report", *arguments)
        assert code == 2 and why in complaint
    assert list(tmp_path.iterdir()) == [] and read_mission(state).calls
