"""Named places and keep-out lines. The odometry frame begins at the start, (2, 2) in the flat."""

import asyncio
import math
from dataclasses import replace

import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import BadInput, NavmcpError, StorageError
from navmcp_edge.core.records import ToolCall
from navmcp_edge.interfaces.mcp.dispatcher import Dispatcher, Request
from navmcp_edge.runtime.marks import MAX_LINES
from navmcp_edge.runtime.mission_manager import LINES_LOST, MissionManager, Unavailable
from tests.support.browser import MARKUP
from tests.support.missions import household

BEYOND_THE_DOOR = (4.0, 0.0)
ACROSS_THE_DOOR = ((2.0, -1.0), (2.0, 1.0))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """With a mission manager, a disarmed robot, and `reset_odometry`."""
    with household(tmp_path, mission__time_limit_s=90) as home:
        home.runtime.stop("boot")
        home.manager, body, resets = MissionManager(home.built, home.runtime), home.built.parts.robot.body, []
        home.marks, state = home.manager.marks, body.state
        monkeypatch.setattr(type(body), "state", lambda _: replace(state(), epoch=f"frame-{len(resets)}"))
        home.epoch, home.reset_odometry = home.runtime.drive.epoch, lambda: resets.append(1)
        yield home
        home.manager.shut()
        home.run(home.manager.drain())


def finish(home, wanted):
    """The result of a question, or of a walk to a point."""

    async def mission():
        question = understand(wanted) if isinstance(wanted, str) else home.marks.order_to(home.epoch, wanted)
        return await (await home.manager.begin(question, "test")).result

    return home.run(mission())


@pytest.mark.slow
def test_a_named_place_is_walked_to_and_asked_about(home):
    home.run(home.marks.add_place(home.epoch, "the  Kids' Den", BEYOND_THE_DOOR))
    walk = finish(home, "please go to the kids\u2019 den!")
    assert (walk["status"], walk["answer"], len(walk["citations"])) == ("answered", "I am at the Kids' Den.", 1)
    assert home.built.simulation.true_pose.distance_to((6.0, 2.0)) < 0.6
    found = finish(home, "Is there a sofa in the kids' den?")
    assert found["status"] == "answered" and found["citations"][0]["claim"] == "sofa, Kids' Den"
    assert finish(home, "Where is the TV?")["answer"].endswith("Kids' Den.")
    assert finish(home, "Is there a bed in the kids' den?")["answer"].startswith("No")


def test_an_mcp_client_is_told_the_names_and_can_use_one_in_a_route(home):
    home.run(home.marks.add_place(home.epoch, "bay 7", (1.0, 0.0)))
    dispatcher = Dispatcher(home.manager)

    def call(tool, **arguments):
        return home.run(dispatcher.call(Request(ToolCall(tool, arguments), lambda _: None))).content[0].text

    assert '"named_places": ["bay 7"]' in call("start_mission", question="What is in bay 7?")
    assert '"arrived"' in call("navigate_by_instruction", instruction="go to bay 7, then turn left")
    pose = home.built.simulation.true_pose
    assert pose.distance_to((3.0, 2.0)) < 0.5 and pose.yaw > 1


def test_a_line_across_the_door_keeps_the_robot_in_until_it_is_removed(home):
    home.run(home.marks.add_line(home.epoch, *ACROSS_THE_DOOR))
    barred = finish(home, BEYOND_THE_DOOR)
    assert barred["status"] == "unknown" and barred["answer"].endswith("point: the way is barred by keep-out line 1.")
    assert max(x for _, x, *_ in barred["sim"]["trace"]) < 3.7
    home.run(home.marks.remove(next(iter(home.marks.lines))))
    assert finish(home, BEYOND_THE_DOOR)["status"] == "answered"


@pytest.mark.slow
def test_an_answer_and_a_refused_step_name_the_line_that_was_in_the_way(home):
    home.run(home.marks.add_line(home.epoch, (-1.5, -1.5), (-1.5, -1.2)))
    home.run(home.marks.add_line(home.epoch, (0.8, -2.0), (0.8, 2.0)))
    home.run(home.manager.arm())
    home.start("Is there a sofa?")
    assert home.call("execute_action", action="forward", metres=1.0)["detail"].endswith("keep-out line 2")
    home.end()
    home.run(home.manager.arm())
    assert "keep-out line 2" in finish(home, "Is there a stove?")["answer"]


@pytest.mark.slow
def test_a_spot_is_walked_to_and_is_no_name_for_its_room(home):
    home.run(home.marks.add_place(home.epoch, "charger", (-0.8, -1.2)))
    assert finish(home, "Where is the bed?")["answer"] == "The bed is in the bedroom."
    assert finish(home, "Is there a guitar near the charger?")["answer"] == "Yes, there is a guitar at the charger."
    assert not finish(home, "Is there a bed at the charger?")["answer"].startswith("Yes")
    for order in ("Take me to the charger", "Go home", "Could you go back to your charger, please?"):
        assert finish(home, order)["answer"] == "I am at the charger."
    home.run(home.marks.add_place(home.epoch, "Home", (0.5, 0.0)))
    assert home.marks.read(understand("go home"))[1].name == "Home"
    assert "Home" not in home.marks.read(understand("Is there a sofa at home?"))[0].places


def test_a_lost_place_stays_refused_once_its_loss_is_acknowledged(home):
    home.run(home.marks.add_place(home.epoch, "charger", BEYOND_THE_DOOR))
    home.reset_odometry()
    home.marks.expire()
    home.run(home.marks.forget_lost())
    (restarted := MissionManager(home.built, home.runtime).marks).recall()
    for marks in (home.marks, restarted):
        with pytest.raises(BadInput, match="charger was named on an earlier map"):
            marks.read(understand("Take me to the charger"))
        assert not marks.lost.places


def test_losing_a_line_locks_the_robot_even_at_rest_and_a_point_of_the_old_map_is_refused(home):
    home.run(home.marks.add_line(home.epoch, *ACROSS_THE_DOOR))
    home.run(home.marks.add_place(home.epoch, "lab", BEYOND_THE_DOOR))
    home.reset_odometry()
    with pytest.raises(Unavailable, match="keep out lines lost"):
        finish(home, "Is there a sofa?")
    with pytest.raises(NavmcpError, match="new map"):
        home.run(home.marks.add_line(home.epoch, *ACROSS_THE_DOOR))
    home.run(home.manager.arm())
    with pytest.raises(BadInput, match="lab was named on an earlier map"):
        finish(home, "Go to the lab")
    home.run(home.marks.add_place(home.runtime.map_epoch, "Lab", BEYOND_THE_DOOR))
    assert home.marks.lost.model_dump() == {"lines": 1, "places": []} and home.runtime.drive.armed


@pytest.mark.parametrize("line", [True, False], ids=["line", "place"])
def test_marks_lost_while_the_robot_stands_up_keep_it_from_setting_off(home, line):
    marks, epoch = home.marks, home.epoch
    home.run(marks.add_line(epoch, *ACROSS_THE_DOOR) if line else marks.add_place(epoch, "lab", BEYOND_THE_DOOR))
    object.__setattr__(home.built.parts.robot, "prepare", home.reset_odometry)
    with pytest.raises(Unavailable, match="lines lost" if line else "named places are gone"):
        finish(home, "Go to the lab")
    home.run(asyncio.sleep(2))
    assert home.manager.job is None and home.runtime.drive.walked_m < 0.01


def test_each_restart_is_locked_until_the_loss_of_the_lines_is_acknowledged_and_a_person_arms(home):
    def restart():
        manager = MissionManager(home.built, home.runtime)
        manager.marks.recall()
        home.run(manager.lock_is_saved())
        return manager

    home.run(home.marks.add_place(home.epoch, "lab", BEYOND_THE_DOOR))
    assert (restart().lock, restart().marks.lost.places) == (None, ["lab"])
    home.run(home.marks.add_line(home.epoch, *ACROSS_THE_DOOR))
    assert restart().lock == restart().lock == LINES_LOST
    home.run((manager := restart()).marks.forget_lost())
    assert restart().lock == LINES_LOST
    home.run(manager.arm())
    home.run(manager.lock_is_saved())
    assert restart().lock is None
    (home.built.parts.settings.storage.state_dir / "marks.json").write_text('{"lines": ')
    assert restart().lock == LINES_LOST


def test_bad_marks_are_refused_and_a_line_holds_though_the_disk_fails(home):
    marks, epoch = home.marks, home.epoch
    for name in ("", " ?! ", "a" * 41, "red\x1b[31m", "the left", "Sofa"):
        with pytest.raises(BadInput):
            home.run(marks.add_place(epoch, name, (1, 0)))
    for end in ((0, 0.01), (0, 31), (0, 1e300), (0, math.nan)):
        with pytest.raises(BadInput):
            home.run(marks.add_line(epoch, (0, 0), end))
    assert not marks.lines and not marks.places
    home.run(marks.add_place(epoch, MARKUP, (1, 0)))
    home.run(marks.add_place(epoch, MARKUP.upper(), (0, 1)))
    assert [place.point for place in marks.places.values()] == [(0, 1)]
    for _ in range(MAX_LINES - 1):
        home.run(marks.add_line(epoch, *ACROSS_THE_DOOR))
    (file := home.built.parts.settings.storage.state_dir / "marks.json").unlink()
    file.mkdir()
    with pytest.raises(StorageError, match="The change holds"):
        home.run(marks.add_line(epoch, *ACROSS_THE_DOOR))
    with pytest.raises(BadInput, match="Remove one first"):
        home.run(marks.add_line(epoch, *ACROSS_THE_DOOR))
    assert len(home.runtime.drive.fences()) == MAX_LINES
