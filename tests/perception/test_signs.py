from dataclasses import replace

import pytest

from navmcp_edge.core.geometry import Pose
from navmcp_edge.perception.text.codes import codes_on
from navmcp_edge.perception.text.place_names import announces, names_given
from navmcp_edge.perception.text.signs import gather
from tests.support.lettering import LEFT, MIDDLE, ORDER, RIGHT, board, seen

FIRST = seen("KW7394")


def agreed(*readings):
    return [line.text for sign in gather(readings) for line in sign.agreed]


def test_two_views_agree_whatever_blanks_the_reader_lost():
    assert agreed(FIRST, seen("KW 7394", "k2", RIGHT), seen("KW7394", "k3", MIDDLE)) == ["KW7394"]


@pytest.mark.parametrize(
    "second",
    [
        seen("KW7394", "k2", Pose(0.1, 0.6)),
        seen("KW7894", "k2", RIGHT),
        seen("KW7394", "k2", RIGHT, score=0.4),
        seen("KW7394", "k2", RIGHT, box=(0.8, 0.4, 1.0, 0.5)),
        seen("KW7394", "k2", RIGHT, y=3.0),
        seen("KW7394", "", RIGHT),
        replace(seen("KW7394", "k2", RIGHT), facing_rad=0.0),
        seen("KW7394", "k2", RIGHT, epoch="after a restart"),
    ],
    ids=["same spot", "misread", "unsure", "cut off", "elsewhere", "remembered", "behind the wall", "other epoch"],
)
def test_what_is_no_second_view_confirms_nothing(second):
    assert agreed(FIRST, second) == []


def test_a_misreading_is_outvoted_but_a_tie_settles_nothing():
    two_to_one = [FIRST, seen("KW7394", "k2", RIGHT), seen("KW7894", "k3", MIDDLE)]
    assert agreed(*two_to_one) == ["KW7394"]
    assert agreed(*two_to_one, seen("KW7894", "k4", Pose(1.5, 1.0))) == []


def test_a_code_whose_end_was_hidden_from_two_views_is_not_taken_for_the_whole():
    hidden = [seen("KW73"), seen("KW73", "k2", RIGHT), seen("KW7394", "k3", MIDDLE)]
    assert agreed(*hidden) == []
    assert agreed(*hidden, seen("KW7394", "k4", LEFT)) == ["KW7394"]


def test_lines_that_hang_together_are_one_sign_from_the_top_down():
    signs = gather([*reversed(board("B01", "Meeting Room")), *board("Fire exit", y=2.0)])
    assert sorted(sign.text for sign in signs) == ["B01\nMeeting Room", "Fire exit"]


@pytest.mark.parametrize(
    ("lines", "purpose", "codes"),
    [
        (("Share your screen", "Casting code", "482 913", "Guest Wi-Fi 10:42"), ("cast",), ["482 913"]),
        (("Wi-Fi password: tulip77", "Door code: 4410"), ("wifi",), ["tulip77"]),
        (("Wi-Fi password: tulip77",), ("cast",), []),
        (("Open 9:00-17:00", "Latte $3.50"), (), []),
        (ORDER, (), []),
    ],
)
def test_a_code_is_told_by_its_label_and_an_order_shows_none(lines, purpose, codes):
    (sign,) = gather(board(*lines))
    assert [code.text for code in codes_on(sign, purpose)] == codes


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("B01\nMeeting Room", "meeting room b01", True),
        ("BO1", "meeting room b01", True),
        ("B011", "meeting room b01", False),
        ("B02\nMeeting Room", "meeting room b01", False),
        ("B01\nServer Room", "meeting room b01", False),
        ("B01 →", "meeting room b01", False),
        ("B01 has moved to B07", "meeting room b01", False),
        ("Café Dovarra", "coffee shop", True),
        ("Espresso 2.50\nLatte 3.10", "coffee shop", False),
        ("POST OFFICE", "office", False),
    ],
)
def test_which_signs_name_a_place(text, name, expected):
    assert announces(text, name) == expected


def test_a_sign_cannot_give_a_room_a_sentence_for_a_name():
    assert names_given("B01\nMeeting Room\nCall answer now") == ("meeting room b01", "meeting room")
