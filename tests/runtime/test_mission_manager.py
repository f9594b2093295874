import asyncio
import gc
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.perception import Reply
from navmcp_edge.core.records import ToolCall
from navmcp_edge.core.settings import load_settings
from navmcp_edge.interfaces.cli.ask import run_and_show
from navmcp_edge.interfaces.mcp.dispatcher import Dispatcher, Request
from navmcp_edge.interfaces.selftest import check_detector, check_reader, check_summarizer
from navmcp_edge.models.ocr import RapidOcrReader
from navmcp_edge.runtime.job import Job, Steps
from navmcp_edge.runtime.locks import SavedLock
from navmcp_edge.runtime.mission import Mission
from navmcp_edge.runtime.mission_manager import KEPT_JOBS, MissionManager, Unavailable
from tests.support.command import navmcp
from tests.support.missions import household
from tests.support.standins import PaintDetector, PaintSummarizer

STOVE = understand("Is there a stove?")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """With a mission manager, a disarmed robot, and `happen` to make its body report events for a moment."""
    with household(tmp_path) as home:
        home.runtime.stop("boot")
        home.manager, body, events = MissionManager(home.built, home.runtime), home.built.parts.robot.body, set()
        state = body.state
        monkeypatch.setattr(type(body), "state", lambda _: replace(state(), events=frozenset(events)))

        def happen(event, *, lasting=False):
            events.add(event)
            home.run(asyncio.sleep(0.1))
            if not lasting:
                events.clear()
            home.run(asyncio.sleep(0.1))

        home.happen = happen
        yield home
        home.manager.shut()
        home.run(home.manager.drain())


def mcp(dispatcher, tool, client="", **arguments):
    return dispatcher.call(Request(ToolCall(tool, arguments), lambda _: None, client))


@pytest.mark.parametrize("event", ["remote_takeover", "not_standing"])
def test_a_takeover_or_fault_is_undone_by_the_remote_and_never_by_a_question(home, event):
    job = home.run(home.manager.begin(STOVE, "test"))
    assert home.runtime.drive.armed and not home.manager.may_run_queue
    home.happen(event)
    assert home.run(job.result)["reason"] == event
    dispatcher = Dispatcher(home.manager)
    home.run(mcp(dispatcher, "stop"))
    assert home.run(mcp(dispatcher, "start_mission", question="A bed?")).is_error
    assert home.manager.disarmed == event and not home.runtime.drive.armed
    home.happen("remote_arm")
    assert home.runtime.drive.armed and home.manager.may_run_queue


@pytest.mark.parametrize("cause", ["operator_stop", "remote_takeover", "fall", "fault"])
def test_a_lock_outlasts_the_process_until_a_person_arms_the_robot(home, cause):
    def restart():
        home.run(home.manager.lock_is_saved())
        home.manager.shut()
        home.manager = MissionManager(home.built, home.runtime)

    home.run(home.manager.arm())
    {"operator_stop": home.manager.stop, "fault": home.runtime.drive.disarm}.get(cause, home.happen)(cause)
    home.run(asyncio.sleep(0.1))
    restart()
    with pytest.raises(Unavailable, match=cause.replace("_", " ")):
        home.run(home.manager.begin(STOVE, "test"))
    home.run(home.manager.arm())
    restart()
    assert home.run(home.manager.begin(STOVE, "test")) and home.runtime.drive.armed


def test_arming_a_simulated_robot_leaves_a_real_one_locked(home, capsys, tmp_path):
    (config := tmp_path / "go2.toml").write_text('hardware.robot = "go2"\nstorage.state_dir = "state"')
    (saved := SavedLock(load_settings(config))).save("fall")
    saved.saving.result()
    home.manager.stop("operator_stop")
    home.run(home.manager.arm())
    home.run(home.manager.lock_is_saved())
    with pytest.raises(Unavailable, match="fall"):
        run_and_show(load_settings(config), STOVE, as_json=False)
    assert navmcp(capsys, "arm", "--direct", "--config", config)[0] == 0 and saved.read() is None


def test_with_arming_left_to_people_no_question_arms_the_robot(tmp_path):
    with household(tmp_path, service__arm_on_question=False) as home:
        home.runtime.stop("boot")
        manager = MissionManager(home.built, home.runtime)
        dispatcher = Dispatcher(manager)
        for _ in ("at the start", "after a cancel"):
            assert (
                home.run(mcp(dispatcher, "start_mission", question="A bed?")).is_error and not home.runtime.drive.armed
            )
            home.run(manager.arm())
            for question in ("A bed?", "A sofa, in place of that?"):
                assert not home.run(mcp(dispatcher, "start_mission", question=question)).is_error
            home.run(mcp(dispatcher, "stop"))


def test_lying_down_at_boot_is_no_fault_but_a_touch_of_the_remote_is(home):
    home.happen("not_standing")
    assert home.manager.lock is None
    home.happen("remote_takeover", lasting=True)
    for attempt in (home.manager.begin(STOVE, "test"), home.manager.arm()):
        with pytest.raises(Unavailable, match="remote takeover"):
            home.run(attempt)
    assert not home.runtime.drive.armed


def test_a_question_after_a_cancel_does_not_restart_the_queue_and_a_low_battery_admits_none(home):
    home.run(home.manager.arm())
    home.manager.cancel("cancelled")
    job = home.run(home.manager.begin(STOVE, "test"))
    assert not home.manager.may_run_queue
    home.manager.cancel("cancelled")
    home.run(job.result)
    home.happen("battery_low", lasting=True)
    with pytest.raises(Unavailable, match="battery low"):
        home.run(home.manager.begin(STOVE, "test"))
    assert not home.runtime.drive.armed


def test_a_stop_at_any_moment_of_a_start_is_the_last_word(home):
    outcomes = set()
    for delay_s in np.arange(0.001, 0.08, 0.004):
        home.run(home.manager.arm())
        home.manager.cancel("cancelled")
        home.built.loop.call_later(delay_s, home.manager.stop, "operator_stop")
        try:
            outcomes.add(home.run(home.run(home.manager.begin(STOVE, "test")).result)["reason"])
        except Unavailable:
            outcomes.add("refused")
        assert home.manager.lock == "operator_stop" and not home.runtime.drive.armed
    assert outcomes == {"refused", "operator_stop"}


def test_an_mcp_client_can_stop_anothers_mission_but_not_take_it_over(home):
    dispatcher = Dispatcher(home.manager)
    assert not home.run(mcp(dispatcher, "start_mission", "one", question="A bed?")).is_error
    assert home.run(mcp(dispatcher, "reset_navigation", "other")).is_error
    assert home.run(mcp(dispatcher, "start_mission", "other", question="A sofa?")).is_error
    dispatcher.leave("other")
    assert not home.run(mcp(dispatcher, "reset_navigation", "one")).is_error
    home.run(mcp(dispatcher, "stop", "other"))
    assert home.manager.lock == "operator_stop"


def test_cancelling_a_walk_brings_the_body_to_rest(home):
    dispatcher, body = Dispatcher(home.manager), home.built.parts.robot.body
    home.run(mcp(dispatcher, "start_mission", question="A stove?"))
    walk = home.built.loop.create_task(mcp(dispatcher, "execute_action", action="turn_left", degrees=180))
    home.run(asyncio.sleep(1.2))
    assert abs(body.state().velocity.wz) > 0.3
    walk.cancel()
    assert not home.run(mcp(dispatcher, "reset_navigation")).is_error
    assert abs(body.state().velocity.wz) < 0.05 and home.runtime.drive.armed


def test_fifty_missions_leave_only_the_latest_in_memory(home):
    def alive():
        gc.collect()
        kinds = [type(thing) for thing in gc.get_objects()]
        return np.array([kinds.count(Mission), kinds.count(Job), len(asyncio.all_tasks(home.built.loop))])

    home.run(home.runtime.open_map())
    before = alive()
    for _ in range(50):
        job = home.run(home.manager.begin(STOVE, "test"))
        home.manager.cancel("cancelled")
        home.run(job.result)
    assert (alive() - before <= (1, KEPT_JOBS, 0)).all()


def test_a_slow_reader_misses_old_steps_and_repeats_none():
    steps = Steps()
    for number in range(1000):
        steps.add(str(number))
    assert steps.after(998) == ["998", "999"] and steps.after(1000) == steps.after(2000) == []
    assert len(steps.after(0)) < 1000 and steps.after(0)[-1] == "999"


@pytest.mark.parametrize(
    ("model", "check", "method", "broken"),
    [
        (PaintDetector, check_detector, "score", lambda patches, labels: np.full((len(patches.boxes), 2), np.nan)),
        (PaintDetector, check_detector, "encode", lambda _: PaintDetector().encode(np.zeros((9, 9, 3), np.uint8))),
        (PaintSummarizer, check_summarizer, "read", lambda *_: [Reply("red", (np.nan, np.nan))]),
        (PaintSummarizer, check_summarizer, "read", lambda *_: [Reply("red", (0.9, 0.1))]),
        (RapidOcrReader, check_reader, "read", lambda _: []),
    ],
)
def test_the_self_test_fails_a_model_that_gives_nonsense_or_ignores_its_picture(model, check, method, broken):
    model = model()
    check(model)
    setattr(model, method, broken)
    with pytest.raises(ModelError, match="self-test"):
        check(model)
