"""Whole missions with the rules planner, on stand-in perception."""

import asyncio
import math
import sqlite3
from dataclasses import replace

import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.assembly.models import Models
from navmcp_edge.core.errors import ModelError, NavmcpError, StorageError
from tests.support.missions import START, household
from tests.support.scenes import block, room, rooms
from tests.support.standins import PaintClassifier, PaintDetector, PaintSummarizer, paint


@pytest.fixture
def home(tmp_path):
    with household(tmp_path) as home:
        yield home
        assert home.built.simulation.collisions == 0


def ask_and_then(home, after_s, act, text="What colour is the sofa?"):
    home.built.loop.call_later(after_s, act)
    return home.ask(text)


def rests(home):
    home.run(asyncio.sleep(1))
    before = home.built.simulation.true_pose
    home.run(asyncio.sleep(3))
    return home.built.simulation.true_pose == before


def test_it_walks_to_another_room_answers_and_needs_half_the_walk_when_asked_again(home, tmp_path):
    first = home.ask("what colour is my couch", ["Red", "Green"])
    assert (first.status, first.answer.choice) == ("answered", "Green")
    assert [cited.claim for cited in first.answer.citations] == ["sofa (green), living room"]
    assert first.answer.citations[0].keyframe.image.is_file()

    again = home.ask("Is there a sofa?")
    assert again.status == "answered"
    assert again.path_m <= first.path_m / 2
    with sqlite3.connect(tmp_path / "state/ledger.db") as db:
        own = {name for (name,) in db.execute("SELECT id FROM keyframes WHERE mission = ?", [again.mission])}
        assert db.execute("SELECT status FROM missions").fetchall() == [("answered",)] * 2
    assert {cited.keyframe.id for cited in again.answer.citations} <= own


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "choices", "choice", "answer"),
    [
        (
            "How many chairs are in the living room?",
            ["two", "three"],
            "three",
            "There are 3 chairs in the living room.",
        ),
        (
            "Is there a guitar in the living room?",
            ["Yes", "No"],
            "No",
            "No, there is no guitar in the living room. "
            "None was in view up to 1.8 m; I cannot see into cupboards or behind closed doors.",
        ),
        ("Where did I leave my guitar?", ["kitchen", "bedroom"], "bedroom", "The guitar is in the bedroom."),
        ("IS THE TELEVISION OFF", ["yes", "no"], "no", "No, the TV is on."),
    ],
)
def test_each_kind_of_question_is_answered(home, text, choices, choice, answer):
    result = home.ask(text, choices)
    assert (result.status, result.answer.choice, result.answer.text) == ("answered", choice, answer)


@pytest.mark.slow
def test_a_room_that_is_not_there_gives_unknown_with_where_it_looked(tmp_path):
    with household(tmp_path, room(4, 4, extras=[block(1.1, 3.45, (2.0, 1.0, 0.55), paint("bed"))])) as home:
        result = home.ask("Is there a guitar in the kitchen?", ["yes", "no"])
    assert (result.status, result.answer.supported) == ("unknown", False)
    assert "no room has been identified as the kitchen" in result.answer.text
    assert [(place.name, place.searched) for place in result.searched] == [("bedroom", True)]


@pytest.mark.slow
def test_what_was_seen_before_does_not_prove_the_present(tmp_path):
    class Fickle(PaintDetector):
        gone = False

        def score(self, patches, labels):
            return super().score(patches, ["" if self.gone and label == "guitar" else label for label in labels])

    detector = Fickle()
    with household(tmp_path, models=lambda _: Models(detector, PaintSummarizer(), PaintClassifier())) as home:
        assert home.ask("Is there a guitar in the bedroom?", ["yes", "no"]).answer.choice == "yes"
        detector.gone = True
        result = home.ask("Is there a guitar in the bedroom?", ["yes", "no"])
    assert (result.status, result.answer.choice) == ("answered", "no")


def test_the_time_limit_holds_and_gives_a_guess(tmp_path):
    with household(tmp_path, mission__time_limit_s=6) as home:
        result = home.ask("Is there a guitar in the living room?", ["yes", "no"])
        assert rests(home)
    assert (result.status, result.reason) == ("unknown", "time_limit")
    assert result.duration_s <= 6
    assert result.answer.text.startswith("I don't know: I found no guitar in the living room, but ")
    assert result.answer.text.endswith("Then time ran out.")
    assert result.answer.choice in ("yes", "no")


@pytest.mark.slow
def test_a_seeded_mission_repeats_exactly(tmp_path):
    traces = []
    for seed in (1, 1, 2):
        with household(tmp_path, sim__seed=seed, mission__time_limit_s=14) as home:
            home.ask("What colour is the sofa?")
            traces.append(home.built.simulation.trace)
    assert traces[0] == traces[1] != traces[2]


def test_a_stop_halts_the_robot_and_it_stays_disarmed(home):
    result = ask_and_then(home, 3, lambda: home.runtime.stop("operator"))
    assert (result.status, result.reason) == ("stopped", "operator")
    assert home.ask("Where is the sofa?").status == "stopped"
    assert rests(home)


@pytest.mark.parametrize(
    ("part", "method", "error", "reason"),
    [
        ("ledger", "add_keyframe", StorageError("No space left on device."), "storage_failed"),
        ("detector", "encode", ModelError("The detector gave NaN."), "model_failed"),
    ],
)
def test_a_failing_part_ends_the_mission_cleanly(home, part, method, error, reason):
    def fail(*_):
        raise error

    result = ask_and_then(home, 2, lambda: setattr(getattr(home.built.parts, part), method, fail))
    assert (result.status, result.reason) == ("failed", reason)
    assert str(error) in result.answer.text
    assert rests(home)


def report(home, **changes):
    body = home.built.parts.robot.body
    state = body.state
    object.__setattr__(body, "state", lambda: replace(state(), **changes))


@pytest.mark.parametrize("event", ["remote_takeover", "fall"])
def test_an_event_of_the_body_stops_the_mission_by_name(home, event):
    result = ask_and_then(home, 2, lambda: report(home, events=frozenset({event})))
    assert (result.status, result.reason) == ("stopped", event)


def test_a_new_odometry_frame_stops_the_mission_and_the_map_is_not_reused(home):
    assert ask_and_then(home, 9, lambda: report(home, epoch="rebooted")).status == "stopped"
    home.run(home.runtime.arm())
    assert home.start("Where is the bed?").evidence.instances == {}
    assert home.runtime.semantic_map.objects.instances == ()


def test_low_battery_brings_it_back_and_no_other_mission_begins(home):
    result = ask_and_then(home, 15, lambda: report(home, events=frozenset({"battery_low"})), "Is there a stove?")
    assert (result.status, result.reason) == ("unknown", "battery_low")
    assert result.path_m > 1
    assert math.dist(home.built.simulation.true_pose.xy, START[:2]) < 0.4
    with pytest.raises(NavmcpError, match="battery low"):
        home.run(home.runtime.start(understand("Is there a stove?")))


@pytest.mark.slow
def test_a_room_whose_furniture_was_only_glimpsed_is_looked_at_again_to_name_it(tmp_path):
    class Faint(PaintDetector):
        def score(self, patches, labels):
            return super().score(patches, labels) * 0.55

    class ShortSighted(PaintClassifier):
        def encode(self, image):
            return super().encode(image) * (len(image) > 360)  # Only a close look gives so large a crop.

        def score(self, embedding, labels):
            return super().score(embedding, labels) * embedding.max()

    things = [block(3.7, 2, (0.5, 0.6, 0.9), paint("stove")), block(2, 3.9, (0.35, 0.15, 1.0), paint("guitar"))]
    with household(
        tmp_path, room(4, 4, extras=things), models=lambda _: Models(Faint(), PaintSummarizer(), ShortSighted())
    ) as home:
        assert home.ask("Where is the guitar?").answer.text == "The guitar is in the kitchen."
        assert "going for a close look at the stove" in home.reports


class TakesChairsForSofas(PaintDetector):
    def score(self, patches, labels):
        faint = 0.22 / 0.6 * super().score(patches, ["chair" if label == "sofa" else "" for label in labels])
        return faint + super().score(patches, [label.replace("chair", "") for label in labels])


def test_a_faint_look_alike_does_not_end_the_search_while_a_clearer_one_is_in_sight(tmp_path):
    alike, real = block(3.6, 1.4, (0.5, 1.3, 0.8), paint("chair")), block(6.4, 3.1, (0.8, 1.8, 0.8), paint("sofa"))
    models = Models(TakesChairsForSofas(), PaintSummarizer(), PaintClassifier())
    with household(tmp_path, room(7, 5, extras=[alike, real]), (1.0, 2.0, 0.0), lambda _: models) as home:
        assert home.ask("What colour is the sofa?").answer.text == "The sofa is green."


def test_a_faint_sofa_in_a_bedroom_does_not_end_the_search_of_the_next_room(tmp_path):
    alike, bed = block(1.2, 0.3, (1.3, 0.5, 0.8), paint("chair")), block(1.1, 3.45, (2.0, 1.0, 0.55), paint("bed"))
    scene = rooms(extras=[alike, bed, block(5.2, 3.55, (1.8, 0.8, 0.8), paint("sofa"))])
    models = Models(TakesChairsForSofas(), PaintSummarizer(), PaintClassifier())
    with household(tmp_path, scene, (2.0, 2.0, math.pi), lambda _: models) as home:
        assert home.ask("What colour is the sofa?").answer.text == "The sofa is green."
