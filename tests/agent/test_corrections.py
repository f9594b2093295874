"""A planner that sees pictures corrects the robot and steers by reference. One that lies is refused."""

import math
import sqlite3

import pytest

from navmcp_edge.interfaces.report.story import tell
from navmcp_edge.ledger.history import read_mission
from tests.support.missions import household
from tests.support.scenes import room

FACING_SOFA = (5.2, 1.2, math.pi / 2)
ANSWERED = {"status": "answered"}


@pytest.fixture
def home(tmp_path):
    with household(tmp_path, start=FACING_SOFA) as home:
        yield home


def sofa_in_view(home, *, show=True):
    (sofa,) = home.call("detect_objects", labels=["sofa"])["objects"]
    if show:
        home.call("review_image", keyframe=sofa["keyframe"], show=True)
    return sofa


def test_a_marked_box_is_an_object_and_the_answer_says_whose_word_it_is(home, tmp_path):
    home.start("Is there a hammock?")
    sofa = sofa_in_view(home, show=False)
    mark = {"keyframe": sofa["keyframe"], "name": "hammock", "box": sofa["box"]}
    assert "You have not been shown" in home.call("mark_object", **mark)["error"]
    home.call("review_image", keyframe=sofa["keyframe"], show=True)
    assert home.call("mark_object", **mark)["confidence"] == "confirmed"
    assert home.call("answer", **home.call("analyze_status")["supported_answer"]) == ANSWERED
    answer = home.end().as_json()
    assert (answer["basis"], answer["citations"][0]["box"]) == ("planner", sofa["box"])
    query = "SELECT planner, claim FROM claims JOIN calls USING (mission, turn) WHERE source = 'planner'"
    assert sqlite3.connect(tmp_path / "state/ledger.db").execute(query).fetchall() == [("test", "hammock")]
    assert "planner's own reading" in tell(read_mission(tmp_path / "state"), lambda *_: None).caveat


def test_two_boxes_in_one_picture_are_two_objects(home):
    home.start("Are there at least 2 cushions?")
    view, (left, top, _, bottom) = (sofa := sofa_in_view(home))["keyframe"], sofa["box"]
    boxes = ([left + 0.2, top, left + 0.28, bottom], [left + 0.29, top, left + 0.37, bottom])
    assert len({home.call("mark_object", keyframe=view, name="cushion", box=box)["id"] for box in boxes}) == 2
    assert home.call("analyze_status")["supported_answer"]["text"] == "Yes, there are at least 2 cushions."


@pytest.mark.slow
def test_no_needs_coverage_and_the_rejection_of_what_was_confirmed(home):
    home.start("Is there a sofa in here?")
    sofa = sofa_in_view(home)
    no = {"text": "No.", "citations": [sofa["keyframe"]]}
    assert "Not enough coverage" in home.call("answer", **no)["error"]
    home.call("navigate_to_object", target="sofa", rooms=["this room"], find_all=True, max_steps=200)
    assert "Call reject_object" in home.call("answer", **no)["error"]
    assert home.call("reject_object", id=sofa["id"])["rejected"] == "sofa"
    assert home.call("answer", **no) == ANSWERED
    assert home.end().answer.basis == "planner"


def test_a_room_takes_the_name_that_it_is_given(home):
    home.start("Which room is the sofa in?")
    view = sofa_in_view(home)["keyframe"]
    assert home.call("name_room", name="Showroom")["place"].startswith("showroom #")
    assert home.call("answer", text="In the showroom.", citations=[view]) == ANSWERED
    assert home.end().answer.basis == "planner"


def test_a_restated_question_is_judged_in_place_of_the_first(home):
    home.start("Wie viele Sofas gibt es hier?")
    view = sofa_in_view(home, show=False)["keyframe"]
    for wrong, why in [
        ({"type": "Guess"}, "The types are Exists(thing)"),
        ({"type": "Exists", "thing": "a sofa", "why": 1}, "'why' is no field"),
        ({"type": "Exists", "thing": "of of of"}, "was not understood"),
        ({"type": "Compare", "aspect": "distance", "order": "less", "thing": "the tv", "other": "a bed"}, 'needs "to"'),
        ({"type": "Not", "query": {"type": "Where", "thing": "the tv"}}, "yes or no"),
        ({"type": "Thing", "name": "sofa"}, "no query"),
    ]:
        assert why in home.call("restate_question", query=wrong)["error"]
    restated = home.call("restate_question", query='{"type": "Exists", "thing": {"type": "Thing", "name": "Couches"}}')
    assert restated["restated"]["thing"]["name"] == "sofa"
    assert home.call("answer", text="Yes.", citations=[view]) == ANSWERED
    assert home.end().answer.basis == "planner"


@pytest.mark.slow
def test_a_narrower_query_does_not_make_a_no_cheaper(home):
    home.start("Is there a guitar?")
    home.call("restate_question", query={"type": "Exists", "thing": "a guitar in here"})
    home.call("navigate_to_object", target="guitar", rooms=["this room"], max_steps=200)
    no = home.call("analyze_status")["supported_answer"]
    assert "Not enough coverage" in home.call("answer", **no)["error"]


def test_an_invented_object_is_never_measured_and_an_unseen_picture_proves_nothing(home):
    home.start("Is there a sofa?")
    view = sofa_in_view(home, show=False)["keyframe"]
    lie = {"text": "Yes, there is a sofa, and a pizza is on it.", "citations": [view]}
    assert "No pizza is confirmed" in home.call("answer", **lie)["error"]
    behind = home.call("execute_action", action="turn_left", degrees=180)["view"]
    home.call("review_image", keyframe=view, show=True)
    assert f"not been shown {behind}" in home.call("answer", **lie | {"citations": [view, behind]})["error"]
    assert home.call("answer", **lie) == ANSWERED
    assert home.end().answer.basis == "planner"


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Is there a guitar?", "No."),
        ("Is there no guitar?", "Yes."),
        ("How many sofas are there?", "One."),
        ("Are there fewer than 2 sofas?", "Yes."),
        ("Are there more sofas than beds?", "Yes."),
        ("Are all the sofas green?", "Yes."),
    ],
)
def test_a_picture_does_not_speak_for_places_that_were_not_searched(home, question, text):
    home.start(question)
    refusal = home.call("answer", text=text, citations=[sofa_in_view(home)["keyframe"]])["error"]
    assert refusal.startswith("Not enough coverage") and refusal.count("Call navigate_to_object(") == 1


@pytest.mark.slow
def test_it_goes_to_an_exit_a_viewpoint_an_object_and_points(home):
    def pose():
        return home.built.simulation.true_pose

    home.start("Is there a guitar?")
    sofa, around = sofa_in_view(home), home.call("look_around")
    door = next(way for way in around["exits"] if way.startswith("door"))
    assert home.call("go_to", exit=door[door.index("(") + 1 : -1])["stop_reason"] == "arrived"
    assert pose().x < 4
    home.call("go_to", keyframe=sofa["keyframe"])
    assert (*pose().xy, pose().yaw) == pytest.approx(FACING_SOFA, abs=0.4)
    home.call("go_to", point=[0, -1.5])
    assert pose().xy == pytest.approx((6.7, 1.2), abs=0.4)
    middle = [(sofa["box"][axis] + sofa["box"][axis + 2]) / 2 for axis in (0, 1)]
    for reference in ({"object": sofa["id"]}, {"keyframe": sofa["keyframe"], "point": middle}):
        view = home.call("go_to", **reference, show=True)["picture"]
        assert "sofa" in [seen.label for seen in home.runtime.mission.evidence.sightings[view]]
    assert "no way nearer" in home.call("go_to", point=[40, 0])["detail"]
    for wrong in ({}, {"object": 999}, {"exit": "e99"}, {"keyframe": "k999"}, {"object": 1, "exit": "e1"}):
        assert "error" in home.call("go_to", **wrong)
    assert home.built.simulation.collisions == 0


@pytest.mark.slow
def test_a_point_beyond_the_map_is_reached_in_stages(tmp_path):
    with household(tmp_path, room(20, 3), (1, 1.5, 0)) as home:
        home.start("Is there a guitar?")
        assert home.call("go_to", point=[16, 0], max_steps=120)["stop_reason"] == "arrived"


@pytest.mark.slow
def test_the_map_a_sheet_a_crop_and_an_earlier_picture_can_be_shown(home):
    home.start("Is there a sofa?")
    old = sofa_in_view(home, show=False)["keyframe"]
    evidence = home.start("Is there a sofa?").evidence
    earlier = home.call("review_image", keyframe=old, show=True)
    assert earlier["age_s"] >= 0 and earlier["picture"] in evidence.made_pictures
    assert "does not exist in this mission" in home.call("answer", text="Yes.", citations=[old])["error"]

    read = home.built.parts.summarizer.pictures_read
    around = home.call("look_around", show=True)
    assert set(around["views"].values()) < set(around["sheet"])
    assert home.built.parts.summarizer.pictures_read == read
    home.call("navigate_to_object", target="tv")
    assert set(home.call("show_walk")["sheet"]) <= evidence.keyframes.keys()
    drawn = evidence.made_pictures[picture] if (picture := home.call("show_map")["picture"]) else None
    assert (drawn == (255, 0, 0)).all(axis=-1).any() and (drawn == 40).all(axis=-1).any()
    assert not evidence.shown

    raised = home.call("execute_action", action="look_up", degrees=15)["view"]
    crop = home.call("review_image", keyframe=raised, show=True, box=[0, 0, 0.25, 1])["picture"]
    assert evidence.made_pictures[crop].shape[0] > evidence.made_pictures[crop].shape[1]
    assert evidence.shown == {raised}
