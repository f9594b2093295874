"""Searches that once proved false things, on stand-in perception."""

import pytest

from navmcp_edge.runtime.mission_manager import MissionManager
from navmcp_edge.sim.traits import Traits
from tests.support.missions import household
from tests.support.scenes import block, room
from tests.support.standins import paint

YES_NO = ["yes", "no"]


def ask(folder, extras, question, prepare=lambda _: None, length=5):
    with household(folder, room(length, 4, extras=extras)) as home:
        prepare(home)
        result = home.ask(question, YES_NO)
        assert home.built.simulation.collisions == 0
    return result


@pytest.mark.slow
def test_a_thing_on_a_high_shelf_is_found_by_looking_up(tmp_path):
    shelf = [block(2.0, 3.85, (0.8, 0.3, 0.03), z=1.37), block(2.0, 3.82, (0.3, 0.2, 0.4), paint("guitar"), z=1.4)]
    result = ask(tmp_path, shelf, "Is there a guitar?", length=4)
    assert (result.status, result.answer.choice) == ("answered", "yes")


def test_a_robot_that_cannot_tilt_still_searches_and_does_not_deny_what_is_high(tmp_path, monkeypatch):
    monkeypatch.setattr("navmcp_edge.sim.traits.field_traits", lambda *_: Traits(tilt_sign=0))
    shelf = [block(2.0, 3.85, (0.8, 0.3, 0.03), z=1.57), block(2.0, 3.82, (0.3, 0.2, 0.2), paint("guitar"), z=1.6)]
    with household(tmp_path, room(4, 4, extras=[*shelf, block(3.5, 0.4, (0.4, 0.4, 0.8), paint("chair"))])) as home:
        high, low = home.ask("Is there a guitar?", YES_NO), home.end() and home.ask("Is there a chair?", YES_NO)
    assert (high.status, high.answer.choice) != ("answered", "no") and high.duration_s < 300
    assert (low.status, low.answer.choice) == ("answered", "yes")


@pytest.mark.parametrize(("label", "choice"), [("sofa", "no"), ("tv", "yes")])
def test_what_is_flat_on_a_wall_is_a_picture_unless_a_real_one_is_flat(tmp_path, label, choice):
    result = ask(tmp_path, [block(4.995, 2.0, (0.01, 1.3, 0.8), paint(label), z=0.3)], f"Is there a {label}?")
    assert (result.status, result.answer.choice) == ("answered", choice)


@pytest.mark.slow
def test_a_keep_out_line_across_the_room_gives_unknown_and_is_named(tmp_path):
    def draw(home):
        marks = MissionManager(home.built, home.runtime).marks
        home.run(marks.add_line(home.runtime.map_epoch, (1.2, -2.0), (1.2, 2.0)))

    result = ask(tmp_path, [], "Is there a bed?", draw)
    assert result.status == "unknown"
    assert "keep-out line" in result.answer.text


def test_the_summarizer_reads_one_view_a_room_and_no_caption_is_cited(tmp_path):
    with household(tmp_path) as home:
        result = home.ask("Is there a sofa?", YES_NO)
        assert result.status == "answered"
        assert 1 <= home.built.parts.summarizer.pictures_read <= 2
        home.start("Is it tidy?")
        view = home.call("execute_action", action="stop")["view"]
        caption = home.call("review_image", keyframe=view)["reply"]
        assert "show=true" in home.call("answer", text="It is tidy.", citations=[view])["error"]
        home.call("review_image", keyframe=view, show=True)
        assert home.call("answer", text="It is tidy.", citations=[view]) == {"status": "answered"}
        assert all(caption not in cited.claim for cited in home.end().answer.citations)
