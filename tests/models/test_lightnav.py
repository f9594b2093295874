"""The lightnav client against real WebSocket servers that misbehave to a script."""

import base64
import io
import socket
import threading
from contextlib import closing

import numpy as np
import PIL.Image
import pytest

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.policy import PolicyLost, Proposal
from navmcp_edge.core.settings import load_settings
from navmcp_edge.core.settings.lightnav import LightNavSettings
from navmcp_edge.models import lightnav
from navmcp_edge.models.lightnav import LightNavPolicy
from tests.support.executors import dead_port, example_server, prediction, reply, scripted, sends

RED = np.full((36, 64, 3), (220, 20, 20), np.uint8)
USUAL = Proposal((Pose(0.5, 0.25, -0.1),))


def client(url, **settings):
    """It is patient, unless a test is about waiting."""
    return closing(LightNavPolicy(url, LightNavSettings(**{"connect_s": 30, "reply_s": 30} | settings)))


def test_it_logs_in_resets_and_sends_a_jpeg_with_the_instruction_and_counts_every_byte():
    with scripted(sends(prediction), sends(lambda seq: prediction(seq, [[0, 0, 0]], stop=True))) as server:
        with client(server.url) as policy:
            policy.reset()
            assert policy.propose(RED, 'go to the "café"') == USUAL
            policy.reset()
            assert policy.propose(RED, "go on").stop
        assert server.actions == ["login", "reset", "next", "reset", "next"]
    sent = server.requests[2]["data"]
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(sent["image"])))
    assert (picture.format, sent["instruction"]) == ("JPEG", 'go to the "café"')
    assert np.abs(np.asarray(picture, int) - RED).max() < 8
    assert policy.uplink_bytes == server.received_bytes


def test_a_reply_that_comes_late_is_never_taken_for_the_next_pictures():
    late = (lambda seq: prediction(seq - 1, [[0, 0, 0]], stop=True), lambda seq: reply("next", rc=500, seq=seq - 1))
    with scripted(sends(), sends(*late, prediction)) as server, client(server.url) as policy:
        patient, policy._settings = policy._settings, LightNavSettings(connect_s=30, reply_s=0.2)
        assert policy.propose(RED, "go") is None
        policy._settings = patient
        assert policy.propose(RED, "go") == USUAL
        assert len(server.links) == 1


BAD_REPLIES = {
    "error 500, 'out of memory": lambda seq: reply("next", rc=500, seq=seq, msg="out of memory\x1b[2J" + "!" * 5000),
    "error 400, 'bad json'": reply("error", rc=400, msg="bad json"),
    "Invalid JSON": "<html>",
    "should be an object": "[]",
    "recursion": "[" * 20_000,
    "data.stop: Field required": lambda seq: reply("next", seq=seq, msg="image received"),
    "valid boolean": lambda seq: prediction(seq, stop="false"),
    "0.0: Input should be a finite": lambda seq: prediction(seq, [[float("nan"), 0, 0]]),
    "0.2: Input should be a finite": lambda seq: prediction(seq, [[0, 0, float("inf")]]),
    "less than or equal": lambda seq: prediction(seq, [[500, 0, 0]]),
    "valid number": lambda seq: prediction(seq, [["1", 0, 0]]),
    "at least 3": lambda seq: prediction(seq, [[1, 0]]),
    "at most 64": lambda seq: prediction(seq, [[1, 0, 0]] * 65),
    "neither waypoints nor a stop": lambda seq: prediction(seq, []),
    "too big": " " * (lightnav.MAX_REPLY_BYTES + 1),
}


@pytest.mark.parametrize("cause", BAD_REPLIES)
def test_one_bad_reply_is_passed_over_and_a_run_of_them_loses_the_policy(cause):
    bad = sends(BAD_REPLIES[cause])
    with scripted(bad, sends(prediction), bad, bad) as server, client(server.url, max_misses=2) as policy:
        assert [policy.propose(RED, "go") for _ in range(3)] == [None, USUAL, None]
        with pytest.raises(PolicyLost, match=cause) as lost:
            policy.propose(RED, "go")
    assert str(lost.value).isprintable()
    assert len(str(lost.value)) < 400


def test_a_dropped_connection_costs_one_picture_and_is_made_again_with_login_and_reset():
    with scripted(lambda link, _: link.close()) as server, client(server.url) as policy:
        assert [policy.propose(RED, "go") for _ in range(2)] == [None, USUAL]
        server.links[-1].close()
        policy.reset()
        assert server.actions == ["login", "reset", "next"] * 2 + ["login", "reset"]


@pytest.mark.parametrize("listening", [False, True])
def test_a_server_that_refuses_or_says_nothing_is_lost(listening):
    with dead_port(listening=listening) as url, client(url, connect_s=0.1) as policy:
        with pytest.raises(PolicyLost, match=url):
            policy.reset()
        assert policy.uplink_bytes == 0


def test_a_lost_server_is_left_alone_for_a_while_and_then_tried_again(monkeypatch):
    monkeypatch.setattr(lightnav, "_RETRY_WAIT_S", 30)
    with scripted() as server, client(server.url, retry_s=3600) as resting, client(server.url, retry_s=0) as eager:
        working, server.login = server.login, reply("login", rc=500, msg="still loading")
        for policy in (resting, eager):
            with pytest.raises(PolicyLost, match="still loading"):
                policy.reset()
        server.login = working
        with pytest.raises(PolicyLost, match="still loading"):
            resting.propose(RED, "go")
        assert len(server.links) == 2
        assert eager.propose(RED, "go") == USUAL


def test_a_name_that_takes_for_ever_to_look_up_holds_no_call_and_the_attempt_serves_a_later_one(monkeypatch):
    looked_up, attempts, dial = threading.Event(), [], socket.create_connection

    def slowly(*arguments):
        attempts.append(looked_up.wait(60))
        return dial(*arguments)

    monkeypatch.setattr(socket, "create_connection", slowly)
    with scripted() as server, client(server.url, retry_s=0) as policy:
        policy._give_up("was lost before")
        for _ in range(2):
            with pytest.raises(PolicyLost):
                policy.reset()
        looked_up.set()
        policy._attempt.result(30)
        assert policy.propose(RED, "go") == USUAL
    assert attempts == [True]


def test_a_server_that_stops_reading_cannot_hold_a_send_for_ever():
    released, noise = threading.Event(), np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)

    def stop_reading(link, _):
        with link.protocol_mutex:
            released.wait(60)

    settings = {"reply_s": 0.1, "max_misses": 100, "jpeg_quality": 100}
    with scripted(stop_reading) as server, client(server.url, **settings) as policy:
        try:
            assert policy.propose(RED, "go") is None
            while policy._session is not None:  # Until the buffers are full, and the link is cut.
                assert policy.propose(noise, "go") is None
        finally:
            released.set()


def test_pictures_follow_neither_a_redirect_nor_a_proxy(monkeypatch):
    def redirect(link, _):
        response = link.respond(307, "")
        response.headers["Location"] = elsewhere.url
        return response

    with scripted() as elsewhere, scripted(process_request=redirect) as server, dead_port() as proxy:
        with client(server.url) as policy, pytest.raises(PolicyLost):
            policy.propose(RED, "go")
        assert not elsewhere.links
        monkeypatch.setenv("ws_proxy", proxy.replace("ws:", "http:"))
        monkeypatch.setenv("no_proxy", "")
        with client(elsewhere.url) as policy:
            assert policy.propose(RED, "go") == USUAL


def test_a_closed_policy_does_not_connect_again():
    with scripted() as server:
        with client(server.url, retry_s=0) as policy:
            policy.reset()
        with pytest.raises(PolicyLost, match="closed"):
            policy.propose(RED, "go")
        assert server.actions == ["login", "reset"]


def test_the_example_server_steers_to_the_colour_named_and_refuses_an_instruction_with_none():
    picture = np.full((90, 160, 3), 200, np.uint8)
    picture[30:50, 10:40], picture[30:50, 120:150], picture[60:, 70:90] = (220, 0, 0), (0, 200, 0), (0, 0, 220)
    with example_server() as (url, _), client(url, max_misses=1) as policy:
        assert policy.propose(picture, "find the red ball").poses[-1].y > 0.2
        assert policy.propose(picture, "find the green sofa").poses[-1].y < -0.2
        assert policy.propose(picture, "find the blue box").stop
        with pytest.raises(PolicyLost, match="error 400, 'name one of these colours"):
            policy.propose(picture, "find the sofa")


@pytest.mark.parametrize(
    "url",
    ["", "127.0.0.1:8050", "http://127.0.0.1", "ws://", "ws://a:b", "ws://a:0", "ws://u:secret@a", "ws://a?secret"],
)
def test_an_unusable_address_is_refused_without_being_repeated(url):
    with pytest.raises(BadInput, match=r"lightnav\.url") as refused:
        load_settings(None, {"lightnav.url": url})
    assert "secret" not in str(refused.value)


def test_a_new_instruction_resets_the_server_and_the_same_one_does_not():
    with scripted() as server, client(server.url) as policy:
        for instruction in ("go in", "go in", "come out"):
            policy.propose(RED, instruction)
    assert server.actions == ["login", "reset", "next", "next", "reset", "next"]
