"""The rules planner's conclusions and the gate, on evidence that is written out."""

import asyncio
from dataclasses import replace

import pytest

from navmcp_edge.agent.conclusion import conclude
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.planners.rules import RulesPlanner
from navmcp_edge.core.records import Place
from tests.support.evidence import Case


def test_of_several_yeses_only_one_that_is_borne_out_is_given():
    choices = ["Yes, next to the shower", "Yes, next to a bed", "No"]
    assert Case("Is there a fan?", choices).put("fan").concludes() is None
    assert Case("Is there a fan?", choices).put("fan").put("bed", 0.8).concludes() == "Yes, next to a bed"


def test_two_choices_that_the_map_cannot_tell_apart_give_unknown():
    assert Case("Where is the fan?", ["Master bedroom", "Guest bedroom"], "bedroom").put("fan").concludes() is None
    assert Case("Where is the fan?", ["Kitchen", "Guest bedroom"], "bedroom").put("fan").concludes() == "Guest bedroom"


def test_a_count_is_of_the_fullest_visit_and_cites_each_one():
    case = (
        Case("How many chairs are in the living room?")
        .put("chair", 0, walked_m=(0, 45))
        .put("chair", 1)
        .put("chair", 2)
    )
    assert case.concludes() == "There are 3 chairs in the living room."
    assert len(case.offer("Three.").citations) == 3
    assert len(case.put("chair", 0.7, walked_m=(45, 46)).offer("Three.").citations) == 3


def test_a_count_of_faint_sightings_is_only_a_guess():
    assert Case("How many chairs are in the living room?").put("chair", score=0.17).concludes() is None


def test_two_that_overlap_are_not_counted_until_a_picture_shows_them_apart():
    case = Case("How many plants are in the living room?", ["one", "two"]).put("plant").put("plant", 0.4)
    assert case.concludes() is None
    assert "I counted 1, but one of them may be two" in conclude(case.evidence).text
    with pytest.raises(Refusal):
        case.offer("Two.", "two")
    instances = case.evidence.instances
    first, last = instances[2].sightings
    for left, conclusion in ((0.35, None), (0.58, "two")):
        beside = replace(first, keyframe=instances[1].sightings[0].keyframe, box=(left, 0.2, left + 0.4, 0.6))
        instances[2] = replace(instances[2], sightings=(beside, last))
        assert case.concludes() == conclusion


def test_one_above_another_is_two_but_one_that_overlaps_is_not_surely_a_second():
    assert Case("Are there at least two plants?", ["yes", "no"]).put("plant").put("plant", z=1.2).concludes() == "yes"
    assert Case("Are there at least two plants?", ["yes", "no"]).put("plant").put("plant", 0.4).concludes() is None


def test_things_that_stand_under_a_larger_one_may_hide_more():
    case = Case("How many chairs are in the living room?").put("chair").put("dining table", 1.0)
    instances = case.evidence.instances
    instances[2] = replace(instances[2], width_m=1.6, position=(1.0, 0, 0.4))
    assert case.concludes() == "There is 1 chair in the living room."
    instances[2] = replace(instances[2], position=(0.6, 0, 0.4))
    assert case.concludes() is None
    assert "the dining table may hide more" in conclude(case.evidence).text


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"unexplained": 1}, "seen from one side only"),
        ({"coverage": 0.83}, "only 83%"),
        ({"open": True}, "not been explored"),
    ],
)
def test_no_needs_the_place_covered_and_nothing_unexplained_in_it(change, why):
    case = Case("Is there a sofa in the living room?", ["yes", "no"])
    assert case.concludes() == "no"
    case.evidence.places = [replace(case.evidence.places[0], **change)]
    assert case.concludes() is None
    assert why in conclude(case.evidence).text


@pytest.mark.parametrize(("name", "conclusion"), [("bathroom", None), (None, "no")])
def test_a_tiny_room_must_be_covered_before_a_no_but_a_scrap_of_floor_need_not(name, conclusion):
    case = Case("Is there a guitar?", ["yes", "no"]).room(name, coverage=0.4)
    case.evidence.places[-1] = replace(case.evidence.places[-1], area_m2=2)
    assert case.concludes() == conclusion


def test_a_tiny_room_is_not_enough_for_a_no_by_itself():
    case = Case("Is there a guitar in the living room?", ["yes", "no"])
    assert case.concludes() == "no"
    case.evidence.places = [replace(case.evidence.places[0], area_m2=2)]
    assert case.concludes() is None


def test_what_could_not_be_made_out_stands_in_the_way_of_a_no():
    case = Case("Is there a sofa in the living room?", ["yes", "no"]).put("sofa")
    case.evidence.instances[1] = replace(case.evidence.instances[1], status="candidate")
    assert case.concludes() is None


def test_a_tiny_thing_is_never_ruled_out():
    assert Case("Are my keys in the living room?", ["yes", "no"]).concludes() is None


@pytest.mark.parametrize(("room", "conclusion"), [("kitchen", "no"), ("basement", None)])
def test_a_bedroom_is_not_the_kitchen_but_may_be_in_the_basement(room, conclusion):
    case = Case(f"Is there a guitar in the {room}?", ["yes", "no"], room).put("guitar", room=2)
    case.evidence.instances[1] = replace(case.evidence.instances[1], places=("bedroom",))
    assert case.concludes() == conclusion


def test_a_thing_in_another_part_of_the_room_gives_neither_yes_nor_no():
    case = Case("Is there a guitar in the kitchen?", ["yes", "no"], "kitchen").put("guitar")
    case.evidence.instances[1] = replace(case.evidence.instances[1], places=("living room",))
    assert case.concludes() is None


def test_one_lamp_settles_any_but_not_none():
    assert Case("Did I leave any lamps on?").put("lamp").offer("Yes.", reply="on")
    with pytest.raises(Refusal, match="every lamp"):
        Case("Did I leave any lamps on?").put("lamp").offer("No.")


@pytest.mark.parametrize(("word", "conclusion"), [("or", "yes"), ("and", "no")])
def test_the_first_of_two_subjects_does_not_speak_for_both(word, conclusion):
    for present in ("piano", "sofa"):
        case = Case(f"Is there a piano {word} a sofa in the living room?", ["yes", "no"]).put(present)
        assert case.concludes() == conclusion
        case.evidence.places = [replace(case.evidence.places[0], coverage=0.5)]
        assert case.concludes() == ("yes" if word == "or" else None)


@pytest.mark.parametrize(
    ("x", "z", "conclusion"), [(0.1, 0.8, "yes"), (0.7, 0.8, None), (1.3, 0.8, "no"), (0.1, 0.1, "no")]
)
def test_on_means_over_it_and_higher(x, z, conclusion):
    assert Case("Is the cat on the sofa?", ["yes", "no"]).put("sofa").put("cat", x, z).concludes() == conclusion


def test_one_bedroom_settles_the_bedroom_but_not_any_bedroom():
    assert Case("Is there a guitar in the bedroom?", ["yes", "no"], "bedroom").concludes() == "no"
    assert Case("Is there a guitar in any of the bedrooms?", ["yes", "no"], "bedroom").concludes() is None


def test_one_seen_in_no_known_room_stands_in_the_way_of_a_no():
    assert Case("Is there a guitar in the living room?", ["yes", "no"]).put("guitar", room=None).concludes() is None


def test_free_text_must_agree_with_what_was_read():
    case = Case("What is the sofa made of?").put("sofa")
    assert case.offer("It is leather.", reply="Leather.")
    with pytest.raises(Refusal, match="made of leather"):
        case.offer("It is made of glass.", reply="Leather.")
    with pytest.raises(Refusal, match="cannot read that reliably"):
        Case("What is the sofa made of?").put("sofa").offer("It is leather.", reply="Leather.", sure=False)


def test_a_question_about_a_room_itself_sends_the_robot_there():
    call = asyncio.run(RulesPlanner().decide(Case("Is the kitchen tidy?").evidence))
    assert (call.tool, call.arguments["instruction"]) == ("navigate_by_instruction", "search the kitchen")


@pytest.mark.parametrize(("room", "said"), [("kitchen", "the kitchen"), ("meeting room b01", "meeting room B01")])
def test_a_room_with_two_names_is_called_what_the_question_called_it(room, said):
    case = Case(f"Is there a plant in {said}?")
    case.evidence.places = [Place(1, "", ("dining room", room), 12, 1.0, False, ("k1",))]
    case.put("plant")
    assert conclude(case.evidence).text == f"Yes, there is a plant in {said}."


def test_any_door_picks_out_the_lamp_by_the_front_door_but_does_not_prove_that_there_is_one():
    def beside_a_door(text):
        return Case(text).put("lamp", colour="red").put("door", 1).concludes()

    assert beside_a_door("What colour is the lamp by the front door?") == "The lamp is red."
    assert beside_a_door("Is there a lamp by the front door?") is None


def test_a_landmark_missing_from_a_known_room_is_named_as_the_cause():
    case = Case("Is there a stool by the table in the kitchen?", room="kitchen").put("stool").put("table", 9, room=0)
    assert "I saw a stool in the kitchen, but no table has been found there yet" in conclude(case.evidence).text


def test_a_room_that_is_more_like_an_office_does_not_show_that_the_living_room_lacks_something():
    case = Case("Is there a plant in the living room?", ("yes", "no"))
    assert case.concludes() == "no"
    case.evidence.places[0] = replace(case.evidence.places[0], names=("office", "living room"))
    assert case.concludes() is None
    assert case.room("kitchen").concludes() == "no"
