import math

import pytest

from navmcp_edge.core.geometry import wrap
from navmcp_edge.sim.scene import Scene, box
from tests.support.missions import household
from tests.support.scenes import PLASTER, block, room, rooms
from tests.support.standins import paint

FACING_SOFA = (5.2, 1.2, math.pi / 2)


@pytest.fixture
def home(tmp_path):
    with household(tmp_path, start=FACING_SOFA) as home:
        home.start("What colour is the sofa?")
        yield home


def pose(home):
    return home.built.simulation.true_pose


def test_the_front_view_is_detected_measured_outlined_and_read(home):
    (sofa,) = home.call("detect_objects", labels=["couch"])["objects"]
    assert (sofa["name"], sofa["confidence"]) == ("sofa", "confirmed")
    assert home.call("estimate_depth", target="sofa")["distance_m"] == pytest.approx(1.95, abs=0.15)
    across = [x for x, _ in home.call("segment", target="sofa")["polygon"]]
    assert (min(across), max(across)) == pytest.approx(sofa["box"][::2], abs=0.05)
    zoomed = home.call("zoom_in_object", target="sofa", question="Colour of the sofa?", options=["red", "green"])
    assert zoomed["reply"] == "green"
    assert "sofa" in home.call("review_image", keyframe=sofa["keyframe"])["reply"]
    assert "sees no guitar" in home.call("zoom_in_object", target="guitar", question="What colour?")["error"]


def test_looking_around_reads_four_views_notes_the_door_and_restores_the_heading(home):
    result = home.call("look_around")
    assert list(result["views"]) == ["front", "left", "back", "right"]
    assert {"sofa", "tv", "chair"} <= {found["name"] for found in result["objects"]}
    assert any(way.startswith("door") for way in result["exits"])
    assert abs(wrap(pose(home).yaw - FACING_SOFA[2])) < 0.2


def test_a_small_action_moves_by_that_much_and_an_invalid_one_not_at_all(home):
    for arguments in ({"action": "forward", "metres": 9}, {"action": "jump"}, {"action": "forward", "fast": True}):
        assert "nothing was done" in home.call("execute_action", **arguments)["error"]
    assert "no tool 'backflip'" in home.call("backflip")["error"]
    assert pose(home).xy == FACING_SOFA[:2]
    home.call("execute_action", action="forward", metres=0.4)
    assert pose(home).y == pytest.approx(1.6, abs=0.1)
    home.call("execute_action", action="turn_right", degrees=45)
    assert pose(home).yaw == pytest.approx(math.pi / 4, abs=0.15)


def test_notes_are_kept_once_and_can_be_looked_up(home):
    assert home.call("write_notebook", notes=["Try the attic", "try  the ATTIC"]) == {"added": 1, "duplicates": 1}
    assert home.call("search_ledger", query="attic")["matches"][0] == "note, turn 1: Try the attic"


def test_a_picture_is_given_only_if_the_settings_allow(tmp_path):
    for allowed in (True, False):
        with household(tmp_path, planner__send_pictures=allowed) as home:
            home.start("Is there a sofa?")
            keyframe = home.call("detect_objects", labels=["sofa"])["keyframe"]
            assert ("picture" in home.call("review_image", keyframe=keyframe, show=True)) == allowed


@pytest.mark.slow
def test_an_object_is_picked_out_by_its_attributes(home):
    wrong = home.call("navigate_to_object", target="red sofa", rooms=["living room"])
    assert (wrong["met"], wrong["stop_reason"]) == (False, "searched")
    assert home.call("navigate_to_object", target="sofa", attributes=["green"])["stop_reason"] == "found"


def test_it_goes_to_a_room_by_name_and_says_which_part_it_could_not_ground(home):
    result = home.call("navigate_by_instruction", instruction="go to the bedroom, then do a pirouette", max_steps=120)
    assert pose(home).x < 4
    assert result["stop_reason"] == "ungrounded"
    assert 'part 2 of 2, "do a pirouette"' in result["detail"]


@pytest.mark.slow
def test_a_room_to_stay_out_of_is_not_entered(tmp_path):
    bed = block(7.4, 2.0, (1.0, 2.0, 0.55), paint("bed"))
    with household(tmp_path, rooms(extras=[bed])) as home:
        home.start("Is there a guitar?")
        assert "cannot recognise" in home.call("navigate_to_object", target="guitar", avoid_rooms=["crypt"])["error"]
        result = home.call("navigate_to_object", target="guitar", avoid_rooms=["bedroom"], max_steps=120)
        assert result["stop_reason"] == "exhausted"
        assert max(x for _, x, _, _ in home.built.simulation.trace) < 4


def corridor():
    """Four rooms along the south side of a corridor, with doors at x = 1.5, 4.5, 7.5 and 10.5."""
    walls = [box((3 * n - 0.05, 0, 0), (3 * n + 0.05, 3, 2.5), PLASTER) for n in (1, 2, 3)]
    walls += [box((max(3 * n - 1, 0), 2.95, 0), (min(3 * n + 1, 12), 3.05, 2.5), PLASTER) for n in range(5)]
    return Scene([*room(12, 4.7).parts, *walls, box((0, 2.95, 2.05), (12, 3.05, 2.5), PLASTER)])


@pytest.mark.slow
def test_a_route_of_doors_and_turns_is_followed(tmp_path):
    with household(tmp_path, corridor(), (10.5, 1.5, 0)) as home:
        home.start("Is there a guitar?")
        route = "leave this room, turn left and stop at the second door"
        assert home.call("navigate_by_instruction", instruction=route, max_steps=120)["stop_reason"] == "arrived"
        assert pose(home).xy == pytest.approx((4.5, 3.85), abs=0.5)
        assert home.built.simulation.collisions == 0
