"""Comparisons, descriptions and lists, from the question to the answer that the gate accepts."""

import asyncio
from dataclasses import replace

import pytest

from navmcp_edge.agent.conclusion import conclude
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.planners.rules import RulesPlanner
from navmcp_edge.core.records import THIS_ROOM
from navmcp_edge.core.targets import Kinship
from tests.support.evidence import Case


def lounge(text, choices=()):
    case = Case(text, choices).room("bedroom").put("sofa", size=(2.2, 0.8), colour="green")
    case.put("table", 3, 0.35, size=(1.0, 0.7)).put("vase", 3, 0.85, size=(0.2, 0.3), colour="red")
    return case.put("plant", -2, 0.8, size=(0.9, 1.6)).put("bed", 9, room=2, size=(2.0, 0.6), colour="green")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Is the table wider than the sofa?", "No, the table is narrower than the sofa (0.7 to 1.2 m, against"),
        ("Is the bed wider than the sofa?", None),
        ("Which is taller, the table or the plant?", "The plant is taller than the table"),
        ("Is the plant closer to the table than the sofa is?", "No, the plant is further from the table than the"),
        ("Is the plant in the same room as the bed?", "No, the plant is in the living room, and the bed is in the bed"),
        ("Is the plant in the same room as the sofa?", "Yes, the plant and the sofa are both in the living room."),
        ("Is the bed the same colour as the sofa?", "Yes, the bed is green and the sofa is green."),
        ("Are there more pianos than plants?", "No, I counted 0 pianos and 1 plant."),
        ("Is the sofa any colour but green?", "No, the sofa is green."),
        ("Is there a bed in the room with the green sofa?", "No, there is no bed in the room with the green sofa."),
        ("Is there a plant in the room with the blue sofa?", None),
        ("Is there a red vase?", "Yes, there is a red vase in the living room."),
        ("Is there a blue vase?", "No, there is no blue vase."),
        ("Is there a pink vase?", None),
        ("Is there a Chinese vase on the table?", None),
        ("Is there a book on the table?", None),
        ("What is on the table?", "There is a vase on the table."),
        ("Where is the vase in the living room?", "The vase is on the table."),
        ("How tall is the table?", "The table is 0.6 to 0.8 m tall."),
        ("Is the sofa in tune?", None),
        ("Is there a sofa bed?", None),
        ("Which room has more beds, the lounge or the bedroom?", "There are more beds in the bedroom: I counted 0"),
    ],
)
def test_the_whole_question_is_answered_or_none_is(text, answer):
    said = lounge(text).concludes()
    assert said is None if answer is None else said.startswith(answer)


def test_a_range_is_a_choice():
    assert lounge("How many beds are there?", ["none", "1-2", "more than 2"]).concludes() == "1-2"


def test_a_lower_bound_needs_no_coverage_but_an_upper_one_does():
    for bound, conclusion in (("at least 2", "yes"), ("at most 1", "no"), ("at least 3", None), ("exactly 2", None)):
        assert Case(f"Are there {bound} chairs?", ["yes", "no"]).put("chair").put("chair", 2).concludes() == conclusion


def test_the_only_candidate_is_taken_once_the_search_is_over_and_the_answer_says_so():
    case = Case("What colour is the TV in the living room?", room="kitchen").put("tv", colour="black")
    assert case.concludes() is None
    assert case.room("bedroom").concludes() == "The TV is black."
    assert (
        case.offer("Black.").text == "Black. I took the TV that I found in the kitchen to be the TV in the living room."
    )
    assert case.put("tv", 9, room=2, colour="white").concludes() is None


def test_in_here_is_the_room_in_which_it_was_asked():
    case = Case("Is there a bed in here?", ["yes", "no"])
    case.evidence.places = [replace(case.evidence.places[0], names=("living room", THIS_ROOM))]
    assert case.room("bedroom").put("bed", 9, room=2).concludes() == "no"


def test_a_name_outside_the_vocabulary_stands_for_its_kin():
    for kin, conclusion in ((Kinship(("sofa",), ("sofa",)), "yes"), (Kinship((), ("sofa",)), None), (Kinship(), "no")):
        case = lounge("Is there a divan?", ["yes", "no"])
        case.evidence.kinships["divan"] = kin
        assert case.concludes() == conclusion


def test_a_list_may_name_only_what_was_recognised_there():
    case = lounge("What is on the table?")
    view = case.evidence.instances[3].best.keyframe
    assert case.offer("A vase is on the table.", cited=[view]).basis == "measured"
    with pytest.raises(Refusal, match="shows only that there is a vase"):
        case.offer("A vase and a pizza are on the table.", cited=[view])


def test_with_unread_words_only_a_planner_that_has_seen_the_picture_may_answer():
    case = Case("Is the piano in tune?").put("piano")
    assert 'did not understand "in tune"' in conclude(case.evidence).text
    with pytest.raises(Refusal, match="show=true"):
        case.offer("Yes.")
    case.evidence.shown.add("k2")
    assert case.offer("Yes.").basis == "planner"


@pytest.mark.parametrize("text", ["Was the sofa here last week?", "Fetch the ball", "Why?"])
def test_what_looking_cannot_tell_is_said_at_once_with_an_example(text):
    call = asyncio.run(RulesPlanner().decide(Case(text).evidence))
    assert (call.tool, call.arguments["unknown"]) == ("answer", True)
    assert "Ask me something such as" in call.arguments["text"]


def test_the_one_unconfirmed_thing_in_a_covered_room_is_taken_for_the_one_meant_but_proves_no_yes():
    for text, conclusion in (("What colour is the TV in the lounge?", "The TV is black."), ("Is there a TV?", None)):
        case = Case(text).put("tv", colour="black")
        case.evidence.instances[1] = replace(case.evidence.instances[1], status="candidate")
        assert case.concludes() == conclusion


def test_things_at_a_landmark_can_be_counted_from_a_picture_of_it():
    case = Case("How many chairs are round the table?").put("table").put("chair", 0.6)
    case.evidence.places = [replace(case.evidence.places[0], coverage=0.3)]
    with pytest.raises(Refusal, match="Not enough coverage"):
        case.offer("Four.")
    case.evidence.shown.add("k2")
    assert case.offer("Four.").basis == "planner"
    with pytest.raises(Refusal, match="Not enough coverage"):
        case.offer("None.")
