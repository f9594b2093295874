"""A policy steering whole missions: the example server over its socket, and scripted policies."""

import asyncio
import math
import subprocess
import sys
from contextlib import contextmanager, nullcontext

import pytest

from navmcp_edge import assembly
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.policy import PolicyLost, Proposal
from navmcp_edge.core.settings import load_settings
from tests.support.command import navmcp
from tests.support.executors import dead_port, example_server
from tests.support.missions import household
from tests.support.scenes import block, room
from tests.support.standins import paint

START = (1.2, 2.0, 0.0)
AHEAD, STOP = Proposal((Pose(0.5), Pose(1.0))), Proposal((), stop=True)
FALLBACK = "going on with the semantic executor"


def lounge():
    sofa, chair = block(4.4, 3.0, (0.8, 1.2, 0.8), paint("sofa")), block(4.4, 0.9, (0.4, 0.4, 0.8), paint("chair"))
    return room(extras=[sofa, chair])


class Scripted:
    uplink_bytes = 0

    def __init__(self, decide):
        self.decide, self.pictures, self.resets = decide, 0, 0

    def reset(self):
        self.resets += 1

    def propose(self, image, instruction):
        self.pictures += 1
        return self.decide(self.pictures)


@pytest.fixture
def steered(tmp_path, monkeypatch):
    @contextmanager
    def by(decide):
        policy = Scripted(decide)
        monkeypatch.setattr(assembly, "open_policy", lambda _: nullcontext(policy))
        with household(tmp_path, lounge(), START) as home:
            home.start("Is there a sofa?")
            yield home, policy
            assert home.built.simulation.collisions == 0

    return by


def lightnav(folder, url):
    patient = {"lightnav__connect_s": 30, "lightnav__reply_s": 30}
    return household(folder, lounge(), START, mission__executor="lightnav", lightnav__url=url, **patient)


def walked_m(home):
    return home.built.simulation.true_pose.distance_to(START[:2])


def test_the_example_server_walks_the_robot_to_the_thing_named_and_its_traffic_is_uplink(tmp_path):
    with example_server() as (url, _), lightnav(tmp_path, url) as home:
        home.start("Is there a red chair?")
        journey = home.call("navigate_to_object", target="red chair")
        pose, result = home.built.simulation.true_pose, home.end()
        assert journey["stop_reason"] == "found"
        assert pose.distance_to((4.4, 0.9)) < 2.0
        assert abs(pose.heading_to((4.4, 0.9)) - pose.yaw) < 0.2
        assert result.uplink_bytes == home.built.parts.policy.uplink_bytes > 10_000
        assert home.built.simulation.collisions == 0


def test_a_server_killed_in_mid_walk_leaves_the_mission_to_the_semantic_executor(tmp_path):
    with example_server() as (url, server), lightnav(tmp_path, url) as home:
        home.built.loop.call_later(3.0, lambda: (server.kill(), server.wait()))
        result = home.ask("Is there a red chair?")
        assert (result.status, home.built.simulation.collisions) == ("answered", 0)
        assert result.uplink_bytes > 10_000
        assert any(FALLBACK in line for line in home.reports)


def test_a_server_that_was_never_there_is_sent_nothing_and_the_question_is_answered(tmp_path):
    with dead_port() as url, lightnav(tmp_path, url) as home:
        result = home.ask("Is there a red chair?")
        assert (result.status, result.uplink_bytes) == ("answered", 0)
        assert any(FALLBACK in line and url in line for line in home.reports)


@pytest.mark.parametrize(("executor", "setting"), [("lightnav", "lightnav.url"), ("robotnav", "robotnav.bundle")])
def test_an_executor_with_nothing_behind_it_is_refused_before_the_models_load(tmp_path, monkeypatch, executor, setting):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    settings = load_settings(None, {"mission.executor": executor, "storage.state_dir": tmp_path})
    with pytest.raises(BadInput, match=setting), assembly.assemble(settings, pytest.fail):
        pass


def test_the_guard_stops_a_policy_that_walks_at_a_wall_and_the_call_ends_as_stuck(steered):
    with steered(lambda _: AHEAD) as (home, _):
        assert home.call("navigate_by_instruction", instruction="go to the kitchen")["stop_reason"] == "stuck"
        assert walked_m(home) > 2


def test_waypoints_are_anchored_where_their_picture_was_taken_not_where_the_reply_finds_the_robot(steered):
    with steered(lambda _: AHEAD) as (home, _):
        drive, pairs = home.runtime.drive, []
        follow = drive.follow
        drive.follow = lambda waypoints: (pairs.append((waypoints, drive.situation())), follow(waypoints))
        assert home.call("navigate_to_object", target="sofa", max_steps=3)["stop_reason"] == "budget"
        waypoints, now = pairs[-1]
        since_m = now.velocity.vx * (now.t - waypoints.t)
        assert since_m > 0.08
        assert now.pose.distance_to(waypoints.poses[-1].xy) == pytest.approx(1.0 - since_m, abs=0.03)


def test_the_robot_comes_to_rest_when_replies_stop_coming(steered):
    with steered(lambda picture: AHEAD if picture <= 2 else None) as (home, _):
        assert home.call("navigate_to_object", target="sofa", max_steps=4)["stop_reason"] == "budget"
        assert 0.1 < walked_m(home) < 0.9


def test_a_policys_stop_counts_only_if_the_object_is_seen_there(steered):
    with steered(lambda _: STOP) as (home, _):
        assert home.call("navigate_to_object", target="guitar")["stop_reason"] == "stuck"
        assert home.call("navigate_to_object", target="sofa")["stop_reason"] == "found"


def test_a_policy_is_reset_for_each_mission_on_request_and_after_a_loss_but_not_between_calls(steered):
    def decide(picture):
        if picture == 4:
            raise PolicyLost("gone")
        return STOP

    with steered(decide) as (home, policy):

        def resets_after_a_call():
            home.call("navigate_by_instruction", instruction="turn left", max_steps=1)
            return policy.resets

        assert [resets_after_a_call(), resets_after_a_call()] == [1, 1]
        home.call("reset_navigation")
        assert [resets_after_a_call() for _ in range(3)] == [2, 2, 3]
        home.start("Is there a bed?")
        assert resets_after_a_call() == 4


def test_calls_that_need_the_map_never_reach_the_policy(steered):
    with steered(lambda _: AHEAD) as (home, policy):
        home.call("navigate_to_object", target="chair", find_all=True, max_steps=1)
        home.call("navigate_to_object", target="chair", avoid_rooms=["kitchen"], max_steps=1)
        home.call("execute_action", action="turn_left", degrees=15)
        assert policy.pictures == 0


def test_a_stop_ends_the_mission_while_a_policy_steers_and_no_more_pictures_go_to_it(steered):
    with steered(lambda _: AHEAD) as (home, policy):
        home.end()
        home.built.loop.call_later(3.0, home.runtime.stop, "operator")
        assert home.ask("Is there a guitar?").status == "stopped"
        home.run(asyncio.sleep(1))
        pictures, pose = policy.pictures, home.built.simulation.true_pose
        home.run(asyncio.sleep(1))
        assert policy.pictures == pictures > 0
        assert math.dist(home.built.simulation.true_pose.xy, pose.xy) == 0


def test_a_turn_of_more_than_half_a_circle_is_made_the_way_that_it_was_given(steered):
    left_300_degrees = Proposal(tuple(Pose(yaw=math.radians(30 * row)) for row in range(1, 11)))
    with steered(lambda picture: left_300_degrees if picture < 7 else STOP) as (home, _):
        home.call("navigate_by_instruction", instruction="turn left")
        assert 0.4 < home.built.simulation.true_pose.yaw < 2


STREAMVLN = {
    "torch.py": "bfloat16 = 'bfloat16'",
    "transformers.py": "from unittest.mock import Mock\nAutoConfig, AutoTokenizer = Mock(), Mock()",
    "streamvln/streamvln_agent.py": """
from unittest.mock import Mock
StreamVLNForCausalLM = Mock()

class VLNEvaluator:
    def __init__(self, sim_sensors_config, model=None, tokenizer=None, args=None):
        assert sim_sensors_config["camera_intrinsic"].shape == (4, 4) and args.num_frames and args.num_history

    def reset_memory(self):
        self.step_id, self.plans = 0, [[2, 2, 3, 1], [1, 1, 1, 1], [1, 0]]

    def step(self, idx, rgb, instruction_text="", run_model=False):
        assert run_model == (self.step_id % 4 == 0) and rgb.shape[2] == 3 and instruction_text == "walk ahead"
        return (self.plans.pop(0), 0.1, "") if run_model else (None, 0, None)
""",
}
"""With the signatures of StreamVLN's agent at e48f6ff."""


def test_streamvlns_adapter_is_given_the_instruction_and_each_of_its_actions_is_carried_out(tmp_path, capsys):
    (tmp_path / "checkout/streamvln").mkdir(parents=True)
    for name, text in STREAMVLN.items():
        (tmp_path / "checkout" / name).write_text(text)
    (tmp_path / "adapter.py").write_text(navmcp(capsys, "streamvln-adapter")[1])
    command = [sys.executable, tmp_path / "adapter.py", tmp_path / "checkout", "--model-path", "w", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as adapter:
        try:
            settings = {"mission__executor": "streamvln", "mission__strict": True}
            url = adapter.stdout.readline().strip()
            with household(tmp_path, lounge(), START, streamvln__url=url, **settings) as home:
                home.start("Is there a sofa?")
                home.call("look_around")
                assert home.call("navigate_by_instruction", instruction="walk ahead")["stop_reason"] == "arrived"
                pose = home.built.simulation.true_pose
        finally:
            adapter.kill()
    assert pose.distance_to(START[:2]) == pytest.approx(6 * 0.25, abs=0.3) and 0.1 < pose.yaw < 0.6
