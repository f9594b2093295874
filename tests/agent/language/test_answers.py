import pytest

from navmcp_edge.agent.language.answers import Meaning, meaning
from navmcp_edge.agent.language.lexicon import opposite
from navmcp_edge.agent.language.questions import understand

ON, OFF = Meaning(yes=True, state="on"), Meaning(yes=False, state="off")
NOT_THERE = Meaning(yes=False, absent=True)
CASES = {
    "Is the TV on?": {
        "Yes, it is on": ON,
        "It isn't off": ON,
        "no": OFF,
        "No, it is not on": OFF,
        "The lamp is on but the TV is off": OFF,
        "The lamp is on and the TV is off": OFF,
        "I did not find any TV": Meaning(absent=True),
        "I can't tell if it is on": Meaning(),
        "(Do not choose this option)": Meaning(padding=True),
    },
    "Is the TV off?": {"No": Meaning(yes=False, state="on"), "It is on": Meaning(yes=False, state="on")},
    "Is there a guitar in the kitchen?": {
        "No": NOT_THERE,
        "there isn't one": NOT_THERE,
        "I did not find any guitar": NOT_THERE,
        "There is a stove but no guitar": NOT_THERE,
        "Yes, next to the sofa": Meaning(yes=True, anchor="sofa"),
        "There is no doubt that there is a guitar": Meaning(yes=True),
        "It is not in the bedroom": Meaning(),
        "I don't know": Meaning(),
        "": Meaning(),
    },
    "How many chairs do we own?": {
        "None": Meaning(count=(0, 0), absent=True),
        "no chairs": Meaning(count=(0, 0), absent=True),
        "Two": Meaning(count=(2, 2)),
        "twenty one": Meaning(count=(21, 21)),
        "In room 2 there are 4 chairs": Meaning(count=(4, 4), room="room 2"),
        "More than three": Meaning(count=(4, None)),
        "3+": Meaning(count=(3, None)),
        "no more than 3": Meaning(count=(0, 3)),
        "2-3": Meaning(count=(2, 3)),
        "fewer than two": Meaning(count=(0, 1)),
        "Not three but four": Meaning(count=(4, 4)),
        "2 tables and 6 chairs": Meaning(count=(6, 6)),
        "two armchairs and three office chairs": Meaning(count=(5, 5)),
        "I saw four chairs from 6 sides": Meaning(count=(4, 4)),
    },
    "Where is the bag?": {
        "Next to the sofa": Meaning(anchor="sofa"),
        "Not in the kitchen, it's in the study": Meaning(room="office"),
        "It is not in the kitchen": Meaning(),
        "It is nowhere to be found": Meaning(absent=True),
    },
    "What colour is the sofa?": {
        "grey": Meaning(colour="gray"),
        "It is not red, it is blue": Meaning(colour="blue"),
        "The sofa next to the red lamp is green": Meaning(colour="green", anchor="lamp"),
        "There is no sofa": Meaning(absent=True),
    },
    "Is the sofa green?": {"yes": Meaning(yes=True, colour="green"), "It is not green": Meaning(yes=False)},
}


@pytest.mark.parametrize(
    ("question", "answer"), [(question, answer) for question in CASES for answer in CASES[question]]
)
def test_an_answer_asserts_only_what_it_says(question, answer):
    assert meaning(answer, understand(question)) == CASES[question][answer]


@pytest.mark.parametrize(
    ("state", "other"), [("on", "off"), ("open", "closed"), ("full", "empty"), ("made", "not made")]
)
def test_opposites_go_both_ways(state, other):
    assert (opposite(state), opposite(other)) == (other, state)
