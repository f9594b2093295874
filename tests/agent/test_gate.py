"""The gate, as any planner meets it: through the `answer` tool, in the simulator."""

import re

import pytest

from tests.support.missions import household

LIVING_ROOM = (6.0, 2.0, 0.0)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with household(tmp_path_factory.mktemp("gate"), start=LIVING_ROOM) as home:
        yield home


def view_of(journey, name):
    return next(found["keyframe"] for found in journey["objects"] if found["name"] == name)


def refusal(home, text, citations, choice=None):
    result = home.call("answer", text=text, choice=choice, citations=citations)
    assert not home.runtime.mission.over
    return result["error"]


def test_an_answer_must_cite_a_keyframe_that_shows_what_it_says(home):
    home.start("What colour is the sofa?", ["red", "green"])
    elsewhere = home.call("detect_objects", labels=["sofa"])["keyframe"]
    assert "Cite at least one" in refusal(home, "Green.", [], "green")
    assert "'k999' does not exist" in refusal(home, "Green.", ["k999"], "green")
    assert "navigate_to_object(target='sofa')" in refusal(home, "Green.", [elsewhere], "green")

    sofa = view_of(home.call("navigate_to_object", target="couch"), "sofa")
    offered = re.search(r"Cite (k\d+)", refusal(home, "Green.", [elsewhere], "green"))[1]
    assert "sofa" in {seen.label for seen in home.runtime.mission.evidence.sightings[offered]}
    assert "the sofa is green" in refusal(home, "Red.", [sofa], "red")
    assert "contradicts" in refusal(home, "It is red.", [sofa], "green")
    assert "not one of the choices" in refusal(home, "Blue.", [sofa], "blue")
    assert "support the answer 'red'" in home.runtime.mission.evidence.open_goals
    assert home.call("answer", text="Green.", choice="GREEN", citations=[sofa]) == {"status": "answered"}
    answer = home.end().answer
    assert (answer.choice, answer.basis) == ("green", "read")

    home.start("What colour is the sofa?")
    assert "does not exist in this mission" in refusal(home, "Green.", [sofa])


@pytest.mark.slow
def test_no_needs_coverage_of_the_place(home):
    home.start("Is there a guitar in the living room?")
    glance = home.call("detect_objects", labels=["guitar"])["keyframe"]
    assert "Not enough coverage" in refusal(home, "No.", [glance])
    assert "Not enough coverage" in refusal(home, "I did not see any guitar.", [glance])
    assert home.call("navigate_to_object", target="guitar", rooms=["lounge"])["stop_reason"] == "searched"
    assert "there is no guitar" in refusal(home, "Yes.", [glance])
    status = home.call("analyze_status")
    assert status["status"] == "negative_evidence"
    assert home.call("answer", **status["supported_answer"]) == {"status": "answered"}


@pytest.mark.slow
def test_chairs_seen_from_many_sides_are_counted_once(home):
    home.start("How many chairs are in the living room?")
    journey = home.call("navigate_to_object", target="chair", rooms=["living room"], find_all=True)
    home.call("detect_objects_360", labels=["chair"])
    chairs = [found["keyframe"] for found in journey["objects"] if found["name"] == "chair"]
    boxes = [s for seen in home.runtime.mission.evidence.sightings.values() for s in seen if s.label == "chair"]
    assert len(boxes) >= 6
    for wrong in ("Two.", "There are 6 chairs."):
        assert "there are 3 chairs" in refusal(home, wrong, chairs)
    assert "there are 3 chairs" in refusal(home, "None.", chairs)
    assert home.call("answer", text="Three.", citations=chairs) == {"status": "answered"}


def test_a_location_must_be_the_room_that_it_is_in(home):
    home.start("Where is the TV?")
    tv = view_of(home.call("navigate_to_object", target="tv"), "tv")
    assert "the TV is in the living room" in refusal(home, "In the kitchen.", [tv])
    assert home.call("answer", text="It is in the lounge.", citations=[tv]) == {"status": "answered"}


def test_giving_up_needs_no_evidence_and_is_not_an_answer(home):
    home.start("Is there a cat?", ["yes", "no"])
    home.call("answer", text="I could not tell.", choice="no", unknown=True)
    result = home.end()
    assert (result.status, result.answer.choice, result.answer.supported) == ("unknown", "no", False)
