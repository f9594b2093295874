import pytest

from navmcp_edge.agent.language.named_places import PlaceNames
from navmcp_edge.agent.language.questions import understand
from navmcp_edge.agent.text_targets import text_target_of
from navmcp_edge.core.marks import NamedPlace


@pytest.mark.parametrize(
    ("text", "asks", "target", "room"),
    [
        ("What is the screen-cast code in meeting room B01?", "code", "sign", "meeting room b01"),
        ("Go to room 214 and tell me the wifi password.", "code", "sign", "room 214"),
        ("What is the casting code in the Orion meeting room?", "code", "sign", "orion meeting room"),
        ("What is the logo on the red backpack?", "name", "red backpack", None),
        ("What brand is the nearest coffee shop?", "name", "coffee shop", None),
        ("Can you check whether the post office is open?", "state", "post office", None),
        ("Is there a pharmacy?", "presence", "pharmacy", None),
        ("What does the sign in the kitchen say?", "wording", "sign", "kitchen"),
        ("What is written on the whiteboard?", "wording", "whiteboard", None),
        ("What is the room number of this office?", "wording", "door sign", "this room"),
    ],
)
def test_questions_that_are_answered_by_reading(text, asks, target, room):
    text_query = understand(text).text_query
    assert (text_query.asks, text_query.target, text_query.room, text_target_of(text_query).room) == (
        asks,
        target,
        room,
        room,
    )
    assert text_query.nearest == ("nearest" in text)


@pytest.mark.parametrize(
    "text",
    [
        "Is the bedroom door open?",
        "What colour is the sign?",
        "Where is my power bank?",
        "Where do I store the towels?",
        "Is there a brand new sofa?",
        "How many chairs are in meeting room B01?",
    ],
)
def test_questions_that_are_not(text):
    assert understand(text).text_query is None


def test_a_place_that_the_operator_named_keeps_its_name():
    question = PlaceNames([NamedPlace("Ana's Lab", (1.0, 2.0))]).question("What is the door code in Ana's Lab?", ())
    assert text_target_of(question.text_query).room == "Ana's Lab"
