import asyncio
import base64
import errno
import json
import os
import threading
from unittest import mock

import cv2
import jsonschema
import numpy as np
import pytest
from mcap.reader import make_reader
from scipy.spatial.transform import Rotation

from navmcp_edge.core.geometry import Twist
from navmcp_edge.core.settings import load_settings
from navmcp_edge.recording import recorder, scribe
from navmcp_edge.recording.reader import Recording
from navmcp_edge.recording.topics import SCHEMAS
from tests.support.endpoints import calls, endpoint, error
from tests.support.missions import household, scene_options
from tests.support.recordings import drive_by_remote, evidence, messages, navmcp
from tests.support.service import serving, until

KEY = "made-up/Key-0123456789"
FACING_THE_BED = (1.6, 1.3, 1.7)
TURN = Twist(wz=0.9)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A short mission, and then a body tilted and stopped: the file, the result, and the state folder."""
    folder = tmp_path_factory.mktemp("recorded")
    with household(folder, start=FACING_THE_BED, recording__path=folder / "run.mcap") as home:
        result = home.ask("Is there a bed?")
        home.start("Is there a stove?")
        home.call("execute_action", action="turn_left", degrees=40)
        home.built.parts.robot.tilt(-0.2)
    return folder / "run.mcap", result, folder / "state"


def only_what_foxglove_parses(schema):
    assert schema.keys() <= {"title", "type", "properties", "required", "items", "contentEncoding"}
    if schema["type"] == "object":
        assert all(map(only_what_foxglove_parses, schema["properties"].values()))
    if schema["type"] == "array":
        assert schema["items"]["type"] != "array"
        return only_what_foxglove_parses(schema["items"])
    return schema["type"] in ("object", "string", "number", "integer", "boolean")


def test_every_topic_is_written_and_fits_the_schema_that_the_file_gives_it(recorded):
    found = messages(recorded[0])
    assert found.keys() == SCHEMAS.keys()
    with recorded[0].open("rb") as file:
        summary = make_reader(file).get_summary()
    for channel in summary.channels.values():
        stated = summary.schemas[channel.schema_id]
        schema = json.loads(stated.data)
        assert (channel.message_encoding, stated.encoding, stated.name) == ("json", "jsonschema", schema["title"])
        assert only_what_foxglove_parses(schema)
        jsonschema.Draft202012Validator(schema | {"additionalProperties": False}).validate(found[channel.topic][-1])


def test_the_topics_tell_what_was_wanted_sent_and_decided(recorded):
    found = messages(recorded[0])
    assert [call["tool"] for call in found["/planner/call"]] == ["navigate_to_object", "answer", "execute_action"]
    assert json.loads(found["/planner/call"][0]["arguments"])["target"] == "bed"
    assert found["/mission/result"][0]["answer"] == recorded[1].answer.text
    assert {command["kind"] for command in found["/command"]} == {"move", "stop", "tilt"}
    allowed = [tick["allowed"] for tick in found["/guard"]]
    assert all(command["velocity"] in allowed for command in found["/command"])
    assert max(command["velocity"]["wz"] for command in found["/command"]) > 0.3
    assert "disarmed" in {tick["reason"] for tick in found["/guard"]}


def test_depth_placed_by_its_calibration_and_transform_shows_the_floor_at_height_zero(recorded):
    found = messages(recorded[0])
    image, lens = found["/depth/image"][0], found["/depth/calibration"][0]
    mount = next(each for each in found["/tf"] if each["child_frame_id"] == image["frame_id"])
    range_m = np.frombuffer(base64.b64decode(image["data"]), "<u2").reshape(image["height"], -1) / 1000
    row, columns = image["height"] - 2, np.flatnonzero(range_m[-2])
    rays = np.linalg.inv(np.reshape(lens["K"], (3, 3))) @ np.stack([columns, 0 * columns + row, 0 * columns + 1])
    points = Rotation.from_quat(list(mount["rotation"].values())).apply((rays * range_m[row, columns]).T)
    assert np.median(points[:, 2]) + mount["translation"]["z"] == pytest.approx(0, abs=0.02)


def test_a_picture_keeps_its_colours_and_its_box_lies_on_the_object(recorded):
    found = messages(recorded[0])
    boxes = found["/examined/boxes"][0]
    assert boxes["texts"][0]["text"].startswith("bed")
    x, y = np.mean([list(corner.values()) for corner in boxes["points"][0]["points"]], axis=0).astype(int)
    for topic in ("/examined/image", "/colour/image"):
        data = np.frombuffer(base64.b64decode(found[topic][0]["data"]), np.uint8)
        bgr = cv2.resize(cv2.imdecode(data, cv2.IMREAD_COLOR), (640, 360))
        assert 3 * int(bgr[y, x, 0]) < min(bgr[y, x, 1:])  # Yellow.


def test_odometry_is_the_robot_s_own_and_not_the_simulator_s_truth(recorded):
    found = messages(recorded[0])
    assert found["/odometry"][0]["pose"]["position"] == {"x": 0, "y": 0, "z": 0}
    assert not any(f'"{word}"' in json.dumps(found["/replay"]) for word in ("scene", "collisions", "trace"))


def test_recording_does_not_change_a_seeded_mission(recorded, tmp_path):
    with household(tmp_path, start=FACING_THE_BED) as home:
        plain = home.ask("Is there a bed?")
    assert (plain.duration_s, plain.path_m) == (recorded[1].duration_s, recorded[1].path_m)
    assert evidence(tmp_path / "state", plain.mission)["claims"] == evidence(recorded[2], recorded[1].mission)["claims"]


def test_no_key_or_address_of_the_planner_is_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with endpoint(calls("write_notebook", notes=[KEY]), error(401, f"Incorrect API key: {KEY}")) as server:
        options = ["--planner-url", f"{server.url}?key={KEY}", "--planner-model", "m", "--time-limit", 8, "--json"]
        ran = navmcp("ask", "--record", "Is there a bed?", *options, *scene_options(tmp_path))
    (path,) = (tmp_path / "state/recordings").iterdir()
    found = messages(path)
    assert (ran.json["recording"], found["/planner/call"][0]["tool"]) == (str(path), "write_notebook")
    for secret in (KEY, server.url):
        assert secret not in json.dumps(found) and secret.encode() not in path.read_bytes()


def test_a_named_file_ends_within_its_budget_and_the_robot_goes_on(tmp_path, caplog):
    path = tmp_path / "run.mcap"
    with household(tmp_path, start=FACING_THE_BED, recording__path=path, recording__budget_mb=1) as home:
        assert home.ask("What colour is the bed?").status == "answered"
    assert 0.7e6 < path.stat().st_size <= 1e6
    assert "budget" in messages(path)["/log"][-1]["message"]
    assert Recording(path).contents().closed.full
    assert "recording.budget_mb" in caplog.text


def test_a_folder_keeps_the_newest_within_its_budget_and_spares_what_it_did_not_name(tmp_path):
    folder = tmp_path / "runs"
    folder.mkdir()
    old, kept = folder / "navmcp-20200101-000000-abcdef.mcap", folder / "the good one.mcap"
    for path in (old, kept):
        path.write_bytes(bytes(900_000))
    with household(tmp_path, recording__path=folder, recording__budget_mb=1, recording__folder_budget_mb=2) as home:
        drive_by_remote(home, (TURN, 5))
    ours = set(folder.glob("navmcp-*"))
    assert (old.exists(), kept.exists(), len(ours), home.built.recorder.path in ours) == (False, True, 2, True)
    assert sum(path.stat().st_size for path in ours) <= 2e6
    assert all(list(Recording(path).events()) for path in ours)


def test_a_robot_that_waits_is_recorded_slowly_after_one_still(tmp_path):
    with household(tmp_path, recording__path=tmp_path / "run.mcap") as home:
        home.run(asyncio.sleep(10))
    found = messages(tmp_path / "run.mcap")
    assert len(found["/guard"]) < 20 and 9 <= len(found["/colour/image"]) <= 11
    assert [lens["width"] for lens in found["/colour/calibration"]].count(1920) == 1


@pytest.mark.parametrize("fault", ["broken", "full"])
def test_a_failing_disk_ends_the_recording_and_not_the_mission(tmp_path, caplog, monkeypatch, fault):
    with household(tmp_path, start=FACING_THE_BED, recording__path=tmp_path / "run.mcap") as home:
        drive_by_remote(home)
        if fault == "full":
            monkeypatch.setattr(scribe, "LEDGER_RESERVE_BYTES", 10**18)
        else:
            broken = mock.Mock(fsync=mock.Mock(side_effect=OSError(errno.EIO, "Input/output error")))
            monkeypatch.setattr("navmcp_edge.recording.file.os", broken)
        assert home.ask("Is there a bed?").status == "answered"
    assert caplog.text.count("ends here") == 1
    assert Recording(tmp_path / "run.mcap").contents().views > 0


def test_control_ticks_on_while_the_disk_hangs_and_the_gap_is_noted(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_WAITING_BYTES", 300_000)
    hanging, freed = threading.Event(), threading.Event()

    def hang(descriptor):
        hanging.set()
        freed.wait()
        os.fsync(descriptor)

    async def tick_on(drive):
        while not hanging.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        for _ in range(60):
            ticked_t = drive.last_tick_t
            while drive.last_tick_t == ticked_t:  # noqa: ASYNC110
                await asyncio.sleep(0.05)

    with household(tmp_path, sim__realtime=True, recording__path=tmp_path / "run.mcap") as home:
        monkeypatch.setattr("navmcp_edge.recording.file.os", mock.Mock(fsync=hang))
        rescue = threading.Timer(60, freed.set)
        rescue.start()
        home.start("Is there a bed?")
        home.run(tick_on(home.runtime.drive))
        assert not freed.is_set()
        rescue.cancel()
        freed.set()
    contents = Recording(tmp_path / "run.mcap").contents()
    assert contents.lost > 0 and contents.missions[0].result["reason"] == "closed"


TOPICS = {"/colour/image", "/depth/image", "/odometry", "/guard"}


def saved(file):
    """The topics so far. The camera is filmed from before the runtime starts, and a flush may be under way."""
    try:
        return messages(file).keys()
    except Exception:
        return ()


@pytest.mark.slow
def test_a_killed_service_leaves_a_file_that_the_usual_reader_opens_and_that_has_no_token(tmp_path):
    path, token = tmp_path / "runs", "a-made-up-token-0123456789"
    with serving(tmp_path, token, more=["--record", path]) as service:
        assert service.send("POST", "/v1/arm")[0] == 200
        (file,) = path.iterdir()
        until(lambda: Recording(file).contents().views >= 2 and all(topic in saved(file) for topic in TOPICS))
        service.process.kill()
        service.process.wait()
    found = messages(file)
    assert found.keys() >= TOPICS
    assert token not in json.dumps(found) and token.encode() not in file.read_bytes()
    assert Recording(file).contents().closed is None
    assert str(file) in service.log.read_text()


@pytest.mark.parametrize(("name", "complaint"), [("old.mcap", "exists"), ("old.mcap/inside", "Cannot record")])
def test_a_place_that_cannot_take_a_recording_is_refused_before_a_model_is_loaded(tmp_path, name, complaint):
    (tmp_path / "old.mcap").write_text("precious")
    ran = navmcp("ask", "Is there a bed?", "--record", tmp_path / name, *scene_options(tmp_path), models=pytest.fail)
    assert (ran.code, complaint in ran.err, (tmp_path / "old.mcap").read_text()) == (2, True, "precious")


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["Is it on?", "--record"], None),
        (["--record", "Is the tv on"], None),
        (["--record", "--json", "Is it on?"], None),
        (["--record", "my run.MCAP", "Is it on?"], "my run.MCAP"),
        (["Is it on?", "--record", "my runs"], "my runs"),
        (["Is it on?", "--record=runs"], "runs"),
    ],
)
def test_record_stands_alone_or_takes_a_path(words, name):
    with mock.patch("navmcp_edge.interfaces.cli.ask.run_and_show", side_effect=SystemExit) as run:
        navmcp("ask", *words)
    chosen = run.call_args.args[0].recording
    assert (chosen.enabled, chosen.path and chosen.path.name) == (True, name)


def test_a_path_in_a_settings_file_switches_recording_on_beside_that_file(tmp_path):
    (tmp_path / "c.toml").write_text('[recording]\npath = "runs"\n')
    chosen = load_settings(tmp_path / "c.toml").recording
    assert (chosen.enabled, chosen.path, load_settings().recording.enabled) == (True, tmp_path / "runs", False)
