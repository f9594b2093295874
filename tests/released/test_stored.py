"""What the release left on disk still opens, whole. It made these files itself: see `make_fixtures.py`."""

import html
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from navmcp_edge.assembly.models import load_models
from navmcp_edge.core.settings import load_settings
from navmcp_edge.runtime.mission_queue import MissionQueue
from tests.released.stored import ARCHIVE, NOTE, model_outputs
from tests.released.surface import SMALL_CAMERA
from tests.support.kills import FAR_BACK, SOFA_AHEAD
from tests.support.lettering import CODES
from tests.support.missions import household
from tests.support.recordings import navmcp
from tests.support.service import serving


@pytest.fixture(autouse=True)
def then(tmp_path, monkeypatch):
    """Unpacks the files into the working folder, and gives what the release printed about them."""
    shutil.unpack_archive(ARCHIVE, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return json.loads(Path("then.json").read_text())


def printed(*arguments):
    ran = navmcp(*arguments, "--json")
    assert ran.code == 0, ran.out + ran.err
    return ran.json


def as_far_as(then, now):
    """`now`, less the keys that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(then[key], value) for key, value in now.items() if key in then}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def tables(*names):
    with closing(sqlite3.connect("state/ledger.db")) as db:
        db.row_factory = sqlite3.Row
        return {name: [dict(row) for row in db.execute(f"SELECT * FROM {name}")] for name in names}


def test_the_ledger_is_listed_and_reported(then):
    assert as_far_as(then["missions"], printed("missions", "--state-dir", "state")) == then["missions"]
    for mission in then["missions"]["missions"]:
        assert navmcp("report", mission["mission"], "--state-dir", "state", "--out", "page.html").code == 0
        page = html.unescape(Path("page.html").read_text())
        assert mission["question"] in page and mission["answer"] in page and "data:image/jpeg" in page


def test_the_ledger_keeps_every_row_and_takes_a_new_mission(tmp_path):
    names = ("missions", "keyframes", "claims", "instances", "places", "calls", "notes", "answers", "inscriptions")
    before = tables(*names)
    with household(tmp_path, SOFA_AHEAD, FAR_BACK) as home:
        assert all(before.values()) and as_far_as(before, tables(*names)) == before
        home.start("Is there a sofa?")
    after = tables(*names)
    assert len(after["missions"]) == len(before["missions"]) + 1
    assert NOTE in str(after["notes"]) and CODES["B02"] in str(after["inscriptions"])


def test_an_interrupted_mission_is_resumed(then):
    Path("moved.toml").write_text('[sim]\nscene = "scene.glb"')
    result = printed("resume", "--state-dir", "state", "--config", "moved.toml")
    assert (result["mission"], result["choice"]) == (then["missions"]["missions"][0]["mission"], "green")


def test_the_queue_keeps_its_answer_and_its_waiting_question(then):
    assert as_far_as(then["queue"], printed("queue", "--state-dir", "state")) == then["queue"]
    waiting = MissionQueue(Path("state")).take()
    assert (waiting.question, waiting.time_limit_s) == ("Is the TV on?", 60)


def test_the_service_knows_which_marks_were_lost_and_serves_the_old_pictures(then, tmp_path):
    cited = then["ask"]["citations"][0]
    picture = Path("state", *Path(cited["image"]).parts[-3:])
    with serving(tmp_path, settings=SMALL_CAMERA) as server:
        assert server.get()["locked"]
        assert server.get("/console/state")["lost"] == {"lines": 1, "places": ["Kids' Den"]}
        route = f"/v1/missions/{then['ask']['mission']}/keyframes/{cited['keyframe']}.jpg"
        assert server.get(route) == picture.read_bytes()


def test_settings_and_profiles_mean_what_they_meant(then):
    now = {name: load_settings(Path(f"{name}.toml")).model_dump(mode="json") for name in then["settings"]}
    for file, settings in then["settings"].items():  # Two defaults rose above the least speed that a Go2 obeys.
        unset = (
            name for name in ("max_reverse_mps", "max_sideways_mps") if name not in Path(f"{file}.toml").read_text()
        )
        robot = settings.get("robot", {})
        robot |= {name: 0.3 for name in unset if robot.get(name) == 0.2}
        if "budget_mb" not in Path(f"{file}.toml").read_text().partition("[recording]")[2]:
            settings.get("recording", {}).pop("budget_mb", None)  # The default fell to what viewers can open.
    assert as_far_as(then["settings"], now) == then["settings"]


def test_the_bundles_load_and_give_the_same_outputs(then):
    for model, outputs in model_outputs(load_models(load_settings())).items():
        assert outputs == pytest.approx(then["models"][model], abs=0.03)  # Int8 kernels differ between processors.


def test_the_recording_replays_to_the_same_answer_and_takes_another_question(then):
    now = printed("replay", "run.mcap", "--state-dir", "replayed")
    same = ("status", "answer", "choice", "path_m", "duration_s")
    assert [now[key] for key in same] == [then["ask"][key] for key in same]
    assert now["replay"]["complete"] and now["replay"]["views"] and not now["replay"]["views_differing"]
    assert printed("replay", "run.mcap", "Is there a sofa?", "--state-dir", "replayed")["answer"].startswith("Yes")


def test_a_benchmark_run_is_merged_compared_and_carried_on(then):
    merged = printed("bench", "merge", "run", "--out", "merged")
    assert as_far_as(then["bench"], merged) == then["bench"]
    assert Path(json.loads(Path("merged/episodes/a.json").read_text())["result"]["citations"][0]["image"]).is_file()
    first = json.loads(Path("run/episodes/a.json").read_text())["result"]["mission"]
    whole = printed("bench", "run", "episodes", "--config", "small.toml", "--out", "run")
    assert (whole["episodes"], whole["success"]["count"]) == (2, 1)
    assert json.loads(Path("run/episodes/a.json").read_text())["result"]["mission"] == first
    assert printed("bench", "compare", "run", "merged")["episodes"] == 1
