import asyncio
import base64
import io
import json
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from PIL import Image

from navmcp_edge.agent.tools.schemas import TOOLS
from tests.support.checkout import ROOT
from tests.support.mcp_client import cancel, over_stdio
from tests.support.missions import NAVMCP, scene_options


def endings(folder):
    with closing(sqlite3.connect(folder / "state" / "ledger.db")) as db:
        return db.execute("SELECT status, reason FROM missions ORDER BY rowid").fetchall()


@pytest.mark.slow
def test_a_client_plans_two_missions_in_a_place_that_is_remembered(tmp_path):
    async def plan():
        async with over_stdio(tmp_path) as robot:
            listed = {tool.name: tool for tool in (await robot.client.list_tools()).tools}
            assert set(listed) == {*TOOLS, "start_mission", "patrol", "read_site", "wait", "stop"}
            assert listed["segment"].input_schema["required"] == ["target"]
            assert "start_mission" in await robot.refused("look_around")
            assert "empty" in await robot.refused("start_mission", question=" ")

            await robot.call("start_mission", question="What colour is the bed?", choices=["yellow", "blue"])
            assert "Invalid arguments" in await robot.refused("execute_action", action="forward", metres=50)
            assert "k999" in await robot.refused("answer", text="Yellow.", choice="yellow", citations=["k999"])
            robot.progress.clear()
            first = await robot.call("navigate_to_object", target="bed")
            numbers = [number for number, _ in robot.progress]
            assert first["met"] and len(numbers) > 1 and numbers == sorted(set(numbers))

            shown = (await robot.reply("review_image", keyframe=first["objects"][0]["keyframe"])).content[1]
            assert Image.open(io.BytesIO(base64.b64decode(shown.data))).format == "JPEG"
            await robot.call("execute_action", action="turn_left", degrees=150)  # Or the next mission sees the bed.
            result = await robot.call("answer", **(await robot.call("analyze_status"))["supported_answer"])
            assert (result["status"], result["choice"], result["planner"]) == ("answered", "yellow", "mcp")
            assert result["uplink_bytes"] > len(shown.data) and result["sim"] == {"collisions": 0}
            assert "start_mission" in await robot.refused("look_around")

            await robot.call("start_mission", question="Is there a bed?")
            await robot.call("execute_action", action="stop")
            known = await robot.call("search_ledger", query="object")
            assert any("remembered" in line for line in known["matches"])

    asyncio.run(plan())
    assert endings(tmp_path) == [("answered", "evidence_found"), ("stopped", "disconnected")]


def test_a_cancel_halts_and_a_stop_ends_and_time_waits_for_the_client(tmp_path):
    (tmp_path / "private.toml").write_text("planner.send_pictures = false")

    async def plan():
        async with over_stdio(tmp_path, "--config", str(tmp_path / "private.toml"), mode="legacy") as robot:
            await robot.call("start_mission", question="Is there a stove?")
            walk = await robot.set_off()
            assert "still running" in await robot.refused("look_around")
            await cancel(walk)
            here = await robot.call("execute_action", action="stop")
            await asyncio.sleep(0.5)  # Many seconds, on a virtual clock that was running.
            later = await robot.call("execute_action", action="stop")
            assert (later["pose"], later["path_m"]) == (here["pose"], 0)
            assert here["time_left_s"] - later["time_left_s"] <= 2

            assert len((await robot.reply("review_image", keyframe=here["view"])).content) == 1
            assert "may not leave" in await robot.refused("review_image", keyframe=here["view"], show=True)

            await robot.call("start_mission", question="Is there a stove here?")
            walk = await robot.set_off()
            assert (await robot.call("stop"))["result"]["status"] == "stopped"
            assert (await walk).is_error
            await robot.call("start_mission", question="Is there a stove now?")
            assert (await robot.call("answer", text="I gave up.", unknown=True))["status"] == "unknown"

    asyncio.run(plan())
    assert [reason for _, reason in endings(tmp_path)] == ["replaced", "client_stop", "insufficient_evidence"]


@pytest.mark.parametrize("reason", ["disconnected", "interrupted"])
def test_the_end_of_input_or_a_signal_stops_a_walk_and_output_is_only_protocol(tmp_path, reason):
    command = [*NAVMCP, "mcp", *scene_options(tmp_path)]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)

        try:
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
            send(id=1, method="initialize", params=hello)
            assert "start_mission" in json.loads(server.stdout.readline())["result"]["instructions"]
            send(method="notifications/initialized")
            send(id=2, method="tools/call", params={"name": "start_mission", "arguments": {"question": "A stove?"}})
            while json.loads(server.stdout.readline()).get("id") != 2:
                pass
            walk = {"name": "navigate_to_object", "arguments": {"target": "stove"}, "_meta": {"progressToken": 1}}
            send(id=3, method="tools/call", params=walk)
            assert json.loads(server.stdout.readline())["method"] == "notifications/progress"
            server.stdin.close() if reason == "disconnected" else server.send_signal(signal.SIGTERM)
            assert server.wait(30) == 0
            assert all(json.loads(line)["jsonrpc"] == "2.0" for line in server.stdout)
        finally:
            server.kill()
    assert endings(tmp_path) == [("stopped", reason)]


@pytest.mark.slow
def test_a_long_call_replies_in_time_and_is_continued_or_replaced(tmp_path):
    (tmp_path / "quick.toml").write_text("[planner]\nmcp_call_s = 0.3\n")

    async def finish(robot, tool, **arguments):
        reply = await robot.reply(tool, **arguments)
        while "still loading" in reply.content[0].text:
            reply = await robot.reply(tool, **arguments)
        while (result := json.loads(reply.content[0].text)).get("status") == "running":
            reply = await robot.reply("wait")
        return result

    async def plan():
        async with over_stdio(tmp_path, "--config", str(tmp_path / "quick.toml")) as robot:
            await finish(robot, "start_mission", question="Is there a sofa?", choices='["yes", "no"]')
            assert "No call is waiting" in await robot.refused("wait")
            search = {"target": "stove", "max_steps": 600}
            assert (await robot.call("navigate_to_object", **search))["status"] == "running"
            assert (await robot.call("navigate_to_object", **search))["status"] == "running"
            found = await finish(robot, "navigate_to_object", target="sofa", rooms='["living room"]')
            assert (found["stop_reason"], found["turns_left"]) == ("found", 48)
        with closing(sqlite3.connect(tmp_path / "state" / "ledger.db")) as db:
            assert ["cut short" in result for (result,) in db.execute("SELECT result FROM calls")] == [True, False]

    asyncio.run(plan())
