"""Door plates as real buildings have them, and as the reader returns them."""

from dataclasses import replace

import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.agent.language.routes import parse_route
from navmcp_edge.perception.text.place_names import announces, names_given, spoken_room
from navmcp_edge.perception.text.signs import gather
from tests.support.lettering import RIGHT, board, seen

NUMBERS = ["214", "B01", "3.12", "46-1303", "76·155", "76·100SC", "76.100SC", "E14-633", "32-G449", "2.B.14", "G.01"]


@pytest.mark.parametrize("number", NUMBERS)
def test_a_question_and_a_plate_name_the_same_room(number):
    name = f"room {number.lower()}"
    for question in ("Is there a chair in room {}?", "What is the wifi password in room {}?", "Go to room {}. Any TV?"):
        assert understand(question.format(number)).places == (name,)
    assert [leg.place for leg in parse_route(f"go to room {number}, then turn left").legs] == [name, None]
    assert [plate for plate in NUMBERS if announces(f"{plate}\nSeminar", name)] in ([number], ["76·100SC", "76.100SC"])
    assert names_given(number) == (name,) and spoken_room(name) == f"room {number}"


@pytest.mark.parametrize(
    ("question", "places"),
    [
        ("Is there a chair in 46-1303?", ("room 46-1303",)),
        ("What is the casting code in 76·155?", ("room 76·155",)),
        ("How many chairs are in office E14-633?", ("office e14-633",)),
        ("In 50-100 words, is there a chair?", ()),
        ("Is there a sink in the men's room?", ("bathroom",)),
    ],
)
def test_other_ways_to_ask(question, places):
    assert understand(question).places == places


@pytest.mark.parametrize(
    ("plate", "number", "expected"),
    [
        ("76·155", "76-155", True),
        ("76:100SC", "76·100sc", True),
        ("76155", "76.155", True),
        ("46 - 1303", "46-1303", True),
        ("46-\n1303", "46-1303", True),
        ("46\n1303\nLaboratory", "46-1303", True),
        ("76\n·100SC", "76-100sc", True),
        ("46-1303M", "46-1303m", True),
        ("B\n01", "b01", True),
        ("Rm.214", "214", True),
        ("214\n2nd floor\nCapacity 12", "214", True),
        ("6\n76·155\nWOMEN", "76·155", True),
        ("46-1303 8", "46-1303", True),
        ("6\n76·155", "6", False),
        ("6\nWOMEN", "6", False),
        ("6\nSeminar", "6", True),
        ("76·100SC", "76·100", False),
        ("46-1303", "46", False),
        ("46-1303", "47-1303", False),
        ("46\n1303", "1303", False),
        ("1.11", "11.1", False),
        ("2.1", "21", False),
        ("214\n216", "214", False),
        ("9:00-17:00", "17", False),
    ],
)
def test_which_plates_bear_a_number(plate, number, expected):
    assert announces(plate, f"room {number}") == expected


@pytest.mark.parametrize("lower_m", [-0.01, 0.01])
def test_two_boxes_on_one_level_are_read_from_left_to_right(lower_m):
    boxes = [*board("1303", y=-0.1), *board("46", y=0.1, z=1.6 - lower_m)]
    (sign,) = gather(replace(box, width_m=0.15) for box in boxes)
    assert names_given(sign.agreed_text) == ("room 46-1303",)


def test_two_views_agree_though_one_took_the_raised_dot_for_a_colon():
    (sign,) = gather([seen("76:100SC"), seen("76·100SC", "k2", RIGHT)])
    assert names_given(sign.agreed_text) == ("room 76·100sc",)


@pytest.mark.parametrize(
    "plate", ["MEN", "& WOMEN", "Ladies", "Men's Room", "ALL GENDER\nRESTROOM", "WC", "Toilet", "6\n76·155\nWOMEN"]
)
def test_a_bathroom_is_told_by_whom_it_is_for(plate):
    assert "bathroom" in names_given(plate)


@pytest.mark.parametrize(
    "plate", ["MEN AT WORK", "Women's\nStudies", "WOMEN\nin science", "Toilets →", "MEN →", "Menu"]
)
def test_other_signs_with_those_words_are_no_bathrooms(plate):
    assert "bathroom" not in names_given(plate)
