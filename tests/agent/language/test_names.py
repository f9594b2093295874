import pytest

from navmcp_edge.agent.language.names import describe_object, is_kind_of, object_name, room_name
from navmcp_edge.agent.language.tagging import plural
from navmcp_edge.core.household import FURNISHINGS, ROOM_KINDS


@pytest.mark.parametrize("name", [*FURNISHINGS, "box", "battery", "knife", "bottle of wine", "vase", "cookie"])
def test_a_usual_name_survives_the_plural(name):
    assert object_name(name) == object_name(plural(name)) == name


@pytest.mark.parametrize(
    ("phrase", "name"),
    [
        ("The Couches", "sofa"),
        ("my wife's keys", "key"),
        ("bedside tables", "nightstand"),
        ("a pair of shoes", "shoe"),
        ("chest of drawers", "dresser"),
        ("the houseplant by the window", "plant"),
        ("sunglasses", "sunglasses"),
        ("light switch", "light switch"),
    ],
)
def test_objects_get_their_usual_name(phrase, name):
    assert object_name(phrase) == name


def test_describing_words_become_attributes():
    assert describe_object("my red couch") == ("sofa", ("red",))
    assert describe_object("a light grey teddy bear") == ("teddy bear", ("light", "gray"))


@pytest.mark.parametrize(
    ("phrase", "room"),
    [
        *((room, room) for room in ROOM_KINDS),
        ("lounge", "living room"),
        ("In the master bedroom", "bedroom"),
        ("Meeting Room B01", "meeting room b01"),
        ("conference room A", "conference room a"),
        ("Next to the sofa", None),
        ("the other room", None),
        ("broom", None),
        ("", None),
    ],
)
def test_rooms_get_their_usual_name(phrase, room):
    assert room_name(phrase) == room


def test_a_kind_is_its_general_name_but_not_the_reverse():
    for name, general in [("armchair", "chair"), ("office chair", "chair"), ("floor lamp", "lamp"), ("couch", "sofa")]:
        assert is_kind_of(name, general)
    for name, general in [("pool table", "dining table"), ("chair", "armchair"), ("tv stand", "tv")]:
        assert not is_kind_of(name, general)
