import numpy as np
import pytest

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.perception import YES_NO, VisualQuestion
from navmcp_edge.core.records import Reading
from navmcp_edge.perception.details import Detail, consensus, read_detail

BOX = (0.24, 0.18, 0.76, 0.8)
ON_OR_OFF = Detail("state", ("on", "off"))


class Leaning:
    """A classifier that prefers the last wording by a given margin."""

    def __init__(self, margin=1.0):
        self.margin, self.thresholds = margin, {"colour": 0.8, "state": 1.0}

    def encode(self, image):
        return np.zeros(1)

    def score(self, embedding, labels):
        return np.eye(len(labels))[-1] * self.margin


def read(label, panel, wall=150):
    picture = np.full((90, 160, 3), wall, np.uint8)
    picture[18:63, 40:120] = panel
    choice = read_detail(Leaning(), picture, BOX, label, ON_OR_OFF)
    return ON_OR_OFF.words[choice.index], choice.source, choice.sure


@pytest.mark.parametrize(
    ("label", "panel", "state"),
    [("tv", (80, 150, 230), "on"), ("computer monitor", (25, 25, 30), "off"), ("table lamp", (255, 250, 220), "on")],
)
def test_a_screen_or_a_lamp_is_read_by_its_light(label, panel, state):
    assert read(label, panel) == (state, "pixels", True)


@pytest.mark.parametrize(
    ("label", "panel", "wall"), [("tv", (200, 200, 200), 150), ("fan", (80, 150, 230), 150), ("lamp", 255, 255)]
)
def test_a_pale_panel_a_lamp_before_a_window_and_a_thing_that_never_shines_are_only_guessed(label, panel, wall):
    assert read(label, panel, wall) == ("off", "classifier", False)


@pytest.mark.parametrize(("margin", "sure"), [(1.0, False), (3.0, True)])
def test_a_colour_is_sure_only_above_the_bundles_threshold(margin, sure):
    picture = np.zeros((90, 160, 3), np.uint8)
    assert read_detail(Leaning(margin), picture, BOX, "sofa", Detail("colour", ("red", "blue"))).sure is sure


@pytest.mark.parametrize(
    ("replies", "settled"),
    [
        ([("red", True), ("blue", False), ("blue", False)], ("red", True)),
        ([("red", True), ("blue", True), ("red", True)], ("red", True)),
        ([("red", True), ("blue", True)], ("red", False)),
        ([("red", False), ("blue", False), ("blue", False)], ("blue", False)),
    ],
)
def test_views_settle_a_detail_only_through_sure_readings_that_mostly_agree(replies, settled):
    reading, sure = consensus([Reading("k", "?", reply, 0.7, 1, "classifier", sure) for reply, sure in replies])
    assert (reading.reply, sure) == settled


@pytest.mark.parametrize(
    ("options", "detail"),
    [
        (("Red", "blue"), Detail("colour", ("red", "blue"))),
        (("open", "closed"), Detail("state", ("open", "closed"))),
        (("It is wooden", "Steel"), Detail("material", ("wood", "metal"))),
        (("marble", "granite"), None),
        (YES_NO, None),
        ((), None),
    ],
)
def test_the_options_say_what_is_read(options, detail):
    assert visual_questions.detail_asked(VisualQuestion("Which?", options)) == detail


def test_a_question_between_two_materials_is_read_between_those():
    question = understand("Is the sofa leather or fabric?")
    assert visual_questions.detail(question, question.query).options == ("leather", "fabric")
