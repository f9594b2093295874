"""Each switch takes away what it says, seen in whole missions with stand-in perception."""

import pytest

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.settings import load_settings
from tests.support.missions import household

LIVING_ROOM = (6.0, 2.0, 0.0)
FACING_THE_BED = (2.0, 1.0, 2.0)


def ablated(folder, *names, **settings):
    return household(folder, mission__ablations=names, **settings)


def labels(home):
    return {instance.label for instance in home.runtime.mission.evidence.instances.values()}


def test_an_unknown_switch_is_refused_with_the_known_ones():
    with pytest.raises(BadInput, match=r"mission\.ablations.*'first-view-only'"):
        load_settings(None, {"mission.ablations": ["no-guard"]})


def test_from_the_first_view_it_answers_only_what_is_in_front_of_it(tmp_path):
    with ablated(tmp_path, "first-view-only", start=FACING_THE_BED) as home:
        ahead, elsewhere = home.ask("Is there a bed?"), home.ask("Is there a sofa?")
        assert (ahead.status, elsewhere.status) == ("answered", "unknown")
        assert home.built.simulation.true_pose.yaw == pytest.approx(FACING_THE_BED[2])
        assert ahead.path_m == elsewhere.path_m == 0
        assert ahead.as_json()["ablations"] == ["first-view-only"]


def test_an_episodic_call_gives_its_last_view_and_forgets_the_one_before(tmp_path):
    with ablated(tmp_path, "episodic", start=LIVING_ROOM) as home:
        home.start("Is there a sofa?")
        home.call("write_notebook", notes=["remember this"])
        result = home.call("navigate_to_object", target="sofa")
        assert result["stop_reason"] == "found"
        assert len(result["keyframes"]) == 1
        assert not result.keys() & {"route", "objects", "captions", "exits"}
        assert "sofa" in labels(home)
        assert "tv" not in labels(home), "it was seen only on the way"
        assert not home.runtime.mission.evidence.notes

        home.call("navigate_to_object", target="chair")
        assert "sofa" not in labels(home)
        assert "error" in home.call("answer", text="Yes.", citations=result["keyframes"])


def test_sparse_keyframes_report_a_quarter_of_a_walk(tmp_path):
    with ablated(tmp_path, "sparse-keyframes", start=LIVING_ROOM) as home:
        home.start("Is there a stove?")
        told = home.call("navigate_to_object", target="stove", max_steps=15)["keyframes"]
        evidence = home.runtime.mission.evidence
        assert 1 < len(told) <= (len(evidence.keyframes) + 3) // 4
        assert {s.keyframe for instance in evidence.instances.values() for s in instance.sightings} <= set(told)


def test_with_one_mode_a_route_is_refused(tmp_path):
    with ablated(tmp_path, "one-mode") as home:
        home.start("Is there a sofa?")
        assert "object mode" in home.call("navigate_by_instruction", instruction="leave this room")["error"]


def test_without_merging_one_sofa_seen_from_several_sides_is_several(tmp_path):
    with ablated(tmp_path, "no-instance-merging", start=LIVING_ROOM) as home:
        home.start("Is there a sofa?")
        objects = home.call("navigate_to_object", target="sofa")["objects"]
        sofas = [thing for thing in objects if thing["name"] == "sofa"]
        assert len({sofa["keyframe"] for sofa in sofas}) == len(sofas) > 1


def test_with_no_gate_an_invented_answer_goes_through(tmp_path):
    with ablated(tmp_path, "no-gate") as home:
        home.start("Is there a stove?")
        assert home.call("answer", text="Yes.", citations=["k999"]) == {"status": "answered"}
        assert home.end().as_json()["ablations"] == ["no-gate"]


@pytest.mark.slow
def test_the_baselines_find_things_each_by_its_own_way(tmp_path):
    ends = set()
    for executor in ("frontier", "random"):
        (tmp_path / executor).mkdir()
        with household(tmp_path / executor, start=(5.0, 1.3, 0.0), mission__executor=executor) as home:
            result = home.ask("Is there a guitar?")
            assert (result.status, home.built.simulation.collisions) == ("answered", 0)
            ends.add(round(result.path_m, 1))
    assert len(ends) == 2


def test_a_single_round_turns_once_and_answers_what_that_showed(tmp_path):
    with ablated(tmp_path, "single-round") as home:
        behind, elsewhere = home.ask("Is there a guitar?"), home.ask("Is there a stove?")
    assert (behind.status, elsewhere.status) == ("answered", "unknown") and behind.path_m + elsewhere.path_m < 0.6


@pytest.mark.slow
def test_a_reactive_agent_walks_the_same_way_whatever_it_is_asked_for(tmp_path):
    ends = []
    for target in ("sofa", "stove"):
        (tmp_path / target).mkdir()
        with ablated(tmp_path / target, "reactive") as home:
            home.start("Is there a sofa?")
            assert home.call("navigate_to_object", target=target)["path_m"] > 1
            ends.append(home.built.simulation.true_pose)
    assert ends[0].distance_to(ends[1].xy) < 0.5


def test_with_no_zoom_a_colour_is_only_guessed(tmp_path):
    with ablated(tmp_path, "no-zoom", start=FACING_THE_BED) as home:
        assert home.ask("What colour is the bed?").status == "unknown"
        assert any("switched off" in turn.result.get("error", "") for turn in home.runtime.mission.evidence.turns)
