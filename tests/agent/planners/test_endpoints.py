"""What real endpoints are reported to refuse, from scripted servers that refuse likewise."""

import json

import pytest

from navmcp_edge.core.records import ToolCall
from navmcp_edge.core.settings import load_settings
from navmcp_edge.interfaces.doctor.planner import try_planner
from tests.support.endpoints import calls, endpoint, error, pictures_in, raw, remote_desk, says

LOOK = calls("look_around")


def strict(is_wrong, refusal):
    return lambda handler: (refusal if is_wrong(handler.body) else LOOK)(handler)


def has_empty_properties(body):
    return any(tool["function"].get("parameters", {}).get("properties") == {} for tool in body["tools"])


@pytest.mark.parametrize(
    "step",
    [
        strict(
            lambda body: "max_tokens" in body or "max_completion_tokens" not in body,
            error(400, "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ),
        strict(
            lambda body: body.get("reasoning_effort") != "none",
            error(400, "Function tools with reasoning_effort are not supported for this model."),
        ),
        strict(
            lambda body: body.get("enable_thinking") is not False,
            error(400, "parameter.enable_thinking must be set to false for non-streaming calls"),
        ),
        strict(
            has_empty_properties,
            raw(400, [{"error": {"message": "parameters.properties: should be non-empty for OBJECT type"}}]),
        ),
    ],
)
def test_an_endpoint_gets_what_it_asks_for_at_once_and_in_later_missions(tmp_path, step):
    with remote_desk(tmp_path, step) as (server, desk):
        assert desk.turn().planner == "remote"
        desk.planner = desk.make(desk.reports.append)
        assert desk.turn().planner == "remote"
        assert len(server.requests) == 3 and all("tools" in request for request in server.requests)


def test_the_cap_is_raised_after_a_cut_off_and_stays_so(tmp_path):
    thinks = strict(lambda body: body["max_tokens"] < 3000, says(finish="length"))
    with remote_desk(tmp_path, thinks) as (server, desk):
        assert [desk.turn().planner, desk.turn().planner] == ["remote", "remote"]
        assert [request["max_tokens"] for request in server.requests] == [1024, 4096, 4096]


def test_a_delay_in_the_body_is_kept_to(tmp_path):
    busy = raw(429, [{"error": {"message": "Quota", "details": [{"retryDelay": "37s"}]}}])
    with remote_desk(tmp_path, busy, LOOK) as (server, desk):
        assert [desk.turn().planner for _ in range(4)] == ["rules"] * 4
        assert len(server.requests) == 1


def test_the_schema_has_an_object_at_its_root(tmp_path):
    reply = says(json.dumps({"call": {"name": "look_around", "arguments": {}}}))
    with remote_desk(tmp_path, error(400, "tools are not supported"), reply) as (server, desk):
        assert desk.turn().call == ToolCall("look_around", {})
        assert server.requests[-1]["response_format"]["json_schema"]["schema"]["type"] == "object"


@pytest.mark.parametrize("sees", [True, False])
def test_a_picture_counts_as_shown_only_if_the_model_took_it(tmp_path, sees):
    step = strict(lambda body: pictures_in(body) and not sees, error(400, "image input is not supported"))
    with remote_desk(tmp_path, step) as (server, desk):
        keyframe = desk.keyframe()
        desk.record(ToolCall("review_image", {"keyframe": keyframe, "show": True}), {"picture": keyframe})
        desk.turn()
        offered = [tool["function"]["name"] for tool in server.requests[-1]["tools"]]
        assert (keyframe in desk.evidence.shown, "mark_object" in offered) == (sees, sees)


@pytest.mark.parametrize(
    ("step", "status", "words"),
    [
        (LOOK, "ok", "was sent a picture, and called look_around"),
        (strict(pictures_in, error(400, "no images")), "warning", "takes no pictures"),
        (calls("fly"), "warning", "no tool 'fly'"),
        (error(401), "failed", "API key"),
    ],
)
def test_the_doctor_tries_the_planner(step, status, words):
    with endpoint(step) as server:
        given = {"planner.url": server.url, "planner.model": "scripted", "planner.key_env": ""}
        finding = try_planner(load_settings(None, given))
    assert finding.status == status and words in finding.detail
