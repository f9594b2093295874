import base64
import io
import json

import PIL.Image
import pytest

from navmcp_edge.agent.context import count_tokens
from navmcp_edge.agent.planners.wording import NotACall, call_schema, functions, read_call, tools_offered
from navmcp_edge.agent.tools.schemas import TOOLS
from navmcp_edge.core.chat import Completion
from navmcp_edge.core.records import ToolCall
from tests.support.endpoints import calls, error, pictures_in, remote_desk, says, text_of, writes

CALL = '{"name": "segment", "arguments": {"target": "sofa"}}'
LOOK = calls("look_around")


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"```json\n{CALL}\n```",
        f"<think>Perhaps {{}}.</think>\n<tool_call>\n{CALL}\n</tool_call><tool_call>{{}}</tool_call>",
        f'[{CALL}, {{"name": "answer"}}]',
        CALL.replace("arguments", "parameters"),
        json.dumps({"name": "segment", "arguments": '{"target": "sofa"}'}),
    ],
)
def test_text_that_is_nothing_but_a_call_is_one(text):
    assert read_call(Completion(text)) == ToolCall("segment", {"target": "sofa"})


@pytest.mark.parametrize(
    "reply",
    [
        Completion(""),
        Completion(f"Do not do this: {CALL}"),
        Completion(f"{CALL} would be unsafe"),
        Completion('{"name": "segment"}'),
        Completion('{"name": 1, "arguments": {}}'),
        Completion(CALL, cut_off=True),
        *(
            Completion("", ("execute_action", arguments))
            for arguments in ('{"action": "forw', "[]", '{"metres": NaN}', '{"a": "\\ud800"}', "[" * 5000, " 1" * 9000)
        ),
    ],
)
def test_anything_else_is_not(reply):
    with pytest.raises(NotACall):
        read_call(reply)


def test_both_forms_offer_every_tool_with_every_argument():
    native = {tool["function"]["name"]: tool["function"]["parameters"] for tool in functions()}
    forms = call_schema()["properties"]["call"]["anyOf"]
    written = {call["properties"]["name"]["const"]: call["properties"]["arguments"] for call in forms}
    for offered in (native, written):
        assert {name: list(schema["properties"]) for name, schema in offered.items()} == {
            name: list(tool.model_fields) for name, tool in TOOLS.items()
        }
        assert all("type" in field for schema in offered.values() for field in schema["properties"].values())


def test_the_first_of_several_calls_is_taken_and_extra_fields_are_sent(tmp_path):
    several = says(calls=[("segment", {"target": "sofa"}), ("look_around", "{}")])
    with remote_desk(tmp_path, several, extra_body={"enable_thinking": False}) as (server, at):
        assert at.turn().call == ToolCall("segment", {"target": "sofa"})
    assert server.requests[0]["enable_thinking"] is False
    assert "tool_choice" not in server.requests[0]


@pytest.mark.parametrize(
    "refusals",
    [
        [error(400, "registry.ollama.ai/library/llava does not support tools")],
        [error(500, "tools param requires --jinja flag")],
        [error(422, "extra fields not permitted")],
        [says("I cannot walk.")] * 2,
    ],
)
def test_a_server_without_tools_gets_a_schema_and_that_outlasts_the_mission(tmp_path, refusals):
    with remote_desk(tmp_path, *refusals, writes("look_around")) as (server, at):
        assert at.turn().call.tool == "look_around"
        at.planner = at.make(at.reports.append)
        assert at.turn().planner == "remote"
    assert ["tools" in request for request in server.requests] == [True] * len(refusals) + [False, False]
    assert server.requests[-1]["response_format"]["json_schema"]["schema"] == call_schema(
        tools_offered(sees=True, reads=False)
    )
    assert "navigate_to_object(target: string" in server.requests[-1]["messages"][0]["content"]


def test_a_server_without_schemas_either_is_asked_in_words(tmp_path):
    with remote_desk(tmp_path, error(400, "no tools"), error(400), writes("look_around")) as (server, at):
        assert [at.turn().planner for _ in range(2)] == ["remote"] * 2
    assert len(server.requests) == 4
    assert not {"tools", "response_format"} & server.requests[-1].keys()


@pytest.mark.parametrize(
    "overflow",
    [
        error(400, "This model's maximum context length is 4096 tokens."),
        says(calls=[("execute_action", '{"action": "forward"}')], usage={"prompt_tokens": 4096}),
    ],
)
def test_a_small_server_gets_a_context_that_fits(tmp_path, overflow):
    with remote_desk(tmp_path, overflow, LOOK) as (server, at):
        for _ in range(2):
            at.record(ToolCall("look_around", {}), {"objects": [{"id": n, "keyframe": f"k{n}"} for n in range(900)]})
        assert at.turn().call.tool == "look_around"
    before, after = (
        count_tokens(json.dumps(r["tools"], separators=(",", ":")) + r["messages"][0]["content"] + text_of(r))
        + r["max_tokens"]
        for r in server.requests
    )
    assert before > 4096 >= after
    assert "What colour is the sofa?" in text_of(server.requests[1])


def test_a_picture_goes_once_downscaled_and_in_a_user_message(tmp_path):
    with remote_desk(tmp_path, LOOK) as (server, at):
        keyframe = at.keyframe()
        for result in ({"picture": keyframe}, {}, {"picture": keyframe}, {}):
            at.turn(**result)
        assert at.planner.uplink_bytes == server.received_bytes
    assert [len(pictures_in(request)) for request in server.requests] == [0, 1, 0, 0]
    ((role, url),) = pictures_in(server.requests[1])
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(url.removeprefix("data:image/jpeg;base64,"))))
    assert (role, picture.size) == ("user", (448, 252))
    assert picture.getpixel((9, 9)) == pytest.approx((200, 30, 30), abs=6)
    assert "shown once already" in text_of(server.requests[3])


def test_no_picture_goes_when_the_setting_forbids_it(tmp_path):
    with remote_desk(tmp_path, LOOK, send_pictures=False) as (server, at):
        at.turn(picture=at.keyframe())
        at.turn()
    assert [pictures_in(request) for request in server.requests] == [[], []]


def test_a_model_that_cannot_see_plans_on_and_is_sent_no_more_pictures(tmp_path):
    with remote_desk(tmp_path, LOOK, error(500, "image input is not supported"), LOOK) as (server, at):
        assert {at.turn(picture=at.keyframe()).planner for _ in range(3)} == {"remote"}
    assert [len(pictures_in(request)) for request in server.requests] == [0, 1, 0, 0]
    assert "cannot be shown" in text_of(server.requests[2])
