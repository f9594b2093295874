"""The rules planner's conclusions and the gate, on evidence written out by hand."""

import asyncio
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.findings import subject_of
from navmcp_edge.agent.gate.check import check_answer
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.language.questions import understand
from navmcp_edge.agent.planners.rules import RulesPlanner
from navmcp_edge.agent.verdicts import verdict
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.records import Instance, Keyframe, Place, Reading, Sighting
from navmcp_edge.core.result import Brief


class Case:
    """One room that has been covered, in a building that has not."""

    def __init__(self, text, choices=(), room="living room"):
        self.evidence = Evidence("m", Brief(understand(text, choices), 900, "sim", "none"), Mock(), Mock(), lambda: 0)
        self.evidence.places = [Place(1, "", (room,), 12, 1.0, False, (self.keyframe(),))]

    def keyframe(self):
        name = f"k{len(self.evidence.keyframes) + 1}"
        self.evidence.keyframes[name] = Keyframe(name, 0, Pose(), "", Path(name), "")
        self.evidence.sightings[name] = ()
        return name

    def put(self, label, x=0.0, z=0.4, walked_m=(0, 1), score=0.5, room=1):
        number, box, names = len(self.evidence.instances) + 1, (0.2, 0.2, 0.6, 0.6), self.evidence.places[0].names
        seen = [
            Sighting(label, score, box, (x, 0, z), 0.5, 0.4, Pose(x - 2), m, self.keyframe(), number) for m in walked_m
        ]
        self.evidence.instances[number] = Instance(
            number,
            label,
            (x, 0, z),
            0.5,
            0.4,
            "",
            "confirmed",
            tuple(seen),
            True,
            {},
            room,
            names if room else (),
            score,
        )
        return self

    def offer(self, text, choice=None, cited=("k2",), reply="off", sure=True):
        async def read(keyframe, queries, of):
            return [Reading(keyframe, queries[0].text, reply, 0.95, of.instance, "classifier", sure)]

        return asyncio.run(check_answer(self.evidence, SimpleNamespace(read=read), text, choice, cited))

    def concludes(self):
        """The choice or text that the rules give and the gate accepts, or None."""
        answer = verdict(self.evidence)
        try:
            accepted = not answer.unknown and self.offer(answer.text, answer.choice, answer.citations)
        except Refusal:
            return None
        return (answer.choice or answer.text) if accepted else None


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
    assert len(case.offer("Three.")) == 3
    assert len(case.put("chair", 0.7, walked_m=(45, 46)).offer("Three.")) == 3


def test_a_count_of_faint_sightings_is_only_a_guess():
    assert Case("How many chairs are in the living room?").put("chair", score=0.17).concludes() is None


def test_things_that_stand_under_a_larger_one_may_hide_more():
    case = Case("How many chairs are in the living room?").put("chair").put("dining table", 1.0)
    instances = case.evidence.instances
    instances[2] = replace(instances[2], width_m=1.6, position=(1.0, 0, 0.4))
    assert case.concludes() == "There is 1 chair in the living room."
    instances[2] = replace(instances[2], position=(0.6, 0, 0.4))
    assert case.concludes() is None
    assert "the dining table may hide more" in verdict(case.evidence).text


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
    assert why in verdict(case.evidence).text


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
    case = Case("Did I leave any lamps on?").put("lamp")
    assert case.offer("Yes.", reply="on")
    with pytest.raises(Refusal, match="every lamp"):
        case.offer("No.")


@pytest.mark.parametrize(("word", "present"), [("or", "sofa"), ("and", "piano")])
def test_the_first_of_two_subjects_does_not_speak_for_both(word, present):
    assert Case(f"Is there a piano {word} a sofa in the living room?", ["yes", "no"]).put(present).concludes() is None


@pytest.mark.parametrize(("x", "z", "conclusion"), [(0.1, 0.8, "yes"), (1.3, 0.8, None), (0.1, 0.1, None)])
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
    with pytest.raises(Refusal, match="reads as"):
        case.offer("It is made of glass.", reply="Leather.")
    with pytest.raises(Refusal, match="only a guess"):
        case.offer("It is leather.", reply="Leather.", sure=False)


def test_a_question_about_a_room_itself_sends_the_robot_there():
    call = asyncio.run(RulesPlanner().decide(Case("Is the kitchen tidy?").evidence))
    assert (call.tool, call.arguments["instruction"]) == ("navigate_by_instruction", "search the kitchen")


@pytest.mark.parametrize(("room", "said"), [("kitchen", "the kitchen"), ("meeting room b01", "meeting room B01")])
def test_a_room_with_two_names_is_called_what_the_question_called_it(room, said):
    case = Case(f"Is there a plant in {said}?")
    case.evidence.places = [Place(1, "", ("dining room", room), 12, 1.0, False, ("k1",))]
    case.put("plant")
    assert verdict(case.evidence).text == f"Yes, there is a plant in {said}."


def test_any_door_picks_out_the_lamp_by_the_front_door_but_does_not_prove_that_there_is_one():
    def landmark(text):
        return subject_of(understand(text, ())).near.name

    assert landmark("What colour is the lamp by the front door?") == "door"
    assert landmark("Is there a lamp by the front door?") == "front door"


def test_a_landmark_missing_from_a_known_room_is_named_as_the_cause():
    case = Case("Is there a stool by the table in the kitchen?", room="kitchen").put("stool").put("table", 9, room=0)
    assert "I saw a stool in the kitchen, but no table has been found there yet" in verdict(case.evidence).text
