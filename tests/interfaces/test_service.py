import asyncio
import io
import json
import signal
import socket
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from PIL import Image

from navmcp_edge.core.perception import Reply
from navmcp_edge.core.settings import Settings
from navmcp_edge.interfaces import startup
from navmcp_edge.interfaces.selftest import check_classifier, check_detector, check_summarizer
from navmcp_edge.runtime.mission_queue import MissionQueue
from tests.support.command import navmcp
from tests.support.mcp_client import Planner, cancel
from tests.support.missions import scene_options
from tests.support.service import notify_socket, serving, until
from tests.support.standins import PaintSummarizer, standin_models

TOKEN = "made-up-for-this-test"
STOVE = {"question": "Is there a stove?"}
MCP = {"Accept": "application/json, text/event-stream"}


class TestWithAToken:
    @pytest.fixture(scope="class")
    @staticmethod
    def running(tmp_path_factory):
        with serving(tmp_path_factory.mktemp("service"), TOKEN, "service.requests_per_s = 100") as service:
            yield service
        assert service.process.returncode == 0
        assert TOKEN not in service.log.read_text() and "Traceback" not in service.log.read_text()

    @pytest.fixture
    def service(self, running, monkeypatch):
        monkeypatch.setenv("NAVMCP_TOKEN", TOKEN)
        running.send("POST", "/v1/stop")
        assert running.send("POST", "/v1/arm")[1]["armed"]
        return running

    @pytest.mark.slow
    def test_a_question_is_answered_with_pictures_and_counted(self, service, capsys):
        asked = ("ask", "What colour is the bed?", "--choice", "yellow", "--choice", "blue", "--json")
        code, printed, progress = navmcp(capsys, *asked, "--server", service.url)
        result = json.loads(printed)
        assert (code, result["choice"]) == (0, "yellow") and "navigate_to_object bed" in progress
        assert result["sim"]["trace"][0][0] <= 0.1 and result["sim"]["trace"][-1][0] < result["duration_s"] + 1
        path = result["citations"][0]["image"].removeprefix(service.url)
        assert Image.open(io.BytesIO(service.get(path))).format == "JPEG"
        assert service.send("GET", path.replace(result["mission"], ".."))[0] == 404
        assert b'navmcp_missions_total{status="answered"} 1.0' in service.get("/metrics")
        assert navmcp(capsys, "ask", "Is there a stove?", "--time-limit", 1, "--server", service.url)[0] == 3

    def test_after_a_stop_only_arming_lets_a_question_in(self, service, capsys):
        mission = service.send("POST", "/v1/missions", STOVE)[1]["mission"]
        assert service.send("POST", "/v1/missions", STOVE)[0] == 409
        assert "Is there a stove?" in navmcp(capsys, "status", "--server", service.url)[1]
        assert navmcp(capsys, "stop", "--server", service.url)[0] == 0
        result = service.get(f"/v1/missions/{mission}?wait=30")["result"]
        assert (result["status"], result["reason"]) == ("stopped", "operator_stop")
        code, _, complaint = navmcp(capsys, "ask", "Is there a bed?", "--server", service.url)
        assert code == 1 and "navmcp arm" in complaint
        assert json.loads(navmcp(capsys, "arm", "--json", "--server", service.url)[1])["armed"]

    def test_ctrl_c_stops_the_robot_without_locking_it(self, service):
        command = [sys.executable, "-c", "from navmcp_edge.interfaces.cli.main import main; main()", "ask", "A stove?"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, "--json", "--server", service.url], **pipes) as asker:
            assert "navigate" in asker.stderr.readline()
            asker.send_signal(signal.SIGINT)
            printed, _ = asker.communicate(timeout=30)
        assert (asker.returncode, json.loads(printed)["reason"]) == (4, "cancelled")
        assert (service.get()["armed"], service.get()["locked"]) == (False, False)

    def test_nothing_is_served_without_the_token(self, service, capsys, monkeypatch):
        for offered in (None, "Bearer wrong", f"Basic {TOKEN}", "Bearer \xe9"):
            for method, path in (("POST", "/v1/stop"), ("POST", "/mcp"), ("GET", "/metrics")):
                assert service.send(method, path, headers={"Authorization": offered})[0] == 401
        monkeypatch.delenv("NAVMCP_TOKEN")
        code, _, complaint = navmcp(capsys, "stop", "--server", service.url)
        assert code == 1 and "NOT stopped" in complaint and service.get()["armed"]

    def test_bad_requests_are_explained_and_begin_nothing(self, service):
        for body in ("{", "[]", {"question": " "}, {"question": 7}, STOVE | {"time_limit_s": -1}, STOVE | {"x": 1}):
            code, reply = service.send("POST", "/v1/missions", body)
            assert code == 400 and reply["error"]
        assert service.send("POST", "/v1/missions", {"question": "a" * 70_000})[0] == 413
        assert service.send("POST", "/v1/missions/earlier/cancel")[0] == 404
        assert service.get()["mission"] is None and service.get()["armed"]

    @asynccontextmanager
    async def planner(self, service, mode):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{service.url}/mcp", http_client=http), mode=mode) as client,
        ):
            yield Planner(client)

    @pytest.mark.parametrize("mode", ["auto", "legacy"])
    def test_an_mcp_client_can_cancel_and_go_on_but_not_undo_an_operators_stop(self, service, mode):
        async def plan():
            async with self.planner(service, mode) as robot:
                await robot.call("start_mission", **STOVE)
                await cancel(await robot.set_off())
                assert (await robot.call("write_notebook", notes=["Still going."]))["added"] == 1
                service.send("POST", "/v1/stop")
                assert "operator stop" in await robot.refused("look_around")
                await robot.call("stop")
                assert "navmcp arm" in await robot.refused("start_mission", **STOVE)

        asyncio.run(plan())

    def test_a_dropped_connection_halts_a_sessions_walk_and_leaving_ends_its_mission(self, service):
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
        with httpx2.Client(headers=MCP | {"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=60) as http:
            url = f"{service.url}/mcp"

            def call(number, tool, **arguments):
                params = {"name": tool, "arguments": arguments, "_meta": {"progressToken": number}}
                return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}

            opened = http.post(url, json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
            http.headers["mcp-session-id"] = opened.headers["mcp-session-id"]
            http.post(url, json={"jsonrpc": "2.0", "method": "notifications/initialized"})
            http.post(url, json=call(2, "start_mission", **STOVE))
            with http.stream("POST", url, json=call(3, "navigate_to_object", target="stove", max_steps=600)) as walk:
                next(line for line in walk.iter_lines() if "progress" in line)
            until(lambda: "added" in http.post(url, json=call(4, "write_notebook", notes=["Back."])).text)
            assert "stop_reason" not in http.post(url, json=call(5, "search_ledger", query="stove")).text
            http.delete(url)
        assert service.get()["disarmed"] == "disconnected"


def test_on_loopback_pages_are_refused_a_stop_is_never_limited_and_the_queue_waits_for_arming(tmp_path, capsys):
    state = ("--state-dir", tmp_path / "state")
    assert navmcp(capsys, "queue", "Is there a stove?", "--time-limit", 1, *state)[0] == 0
    with serving(tmp_path, settings="service.requests_per_s = 10") as service:
        assert service.told.index("STATUS=Testing the models") < service.told.index("READY=1")
        assert service.get()["disarmed"] == "not_armed_yet" and until(lambda: service.send("GET", "/health")[0] == 200)
        rebound = f"robot.test:{service.port}"
        for headers, code in (
            ({"Origin": "http://page.test"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": rebound, "Origin": f"http://{rebound}"}, 403),
            ({"Content-Type": "text/plain"}, 415),
            ({"Content-Type": None}, 415),
        ):
            for path in ("/v1/arm", "/mcp"):
                assert service.send("POST", path, {}, headers)[0] == code
        assert service.send("GET", "/v1/status", headers={"Origin": service.url})[0] == 200

        stop = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "stop"}}
        for _ in range(5):
            assert any(service.send("GET", "/health")[0] == 429 for _ in range(1000))
            assert service.send("POST", "/mcp", stop, MCP)[0] != 429
            assert service.send("POST", "/v1/stop", "x" * 70_000, {"Content-Type": "text/plain"})[0] == 200

        until(lambda: navmcp(capsys, "queue", "Is there a stove here?", "--server", service.url)[0] == 0)
        assert [entry["attempts"] for entry in service.get("/v1/queue")["queue"]] == [0, 0]
        until(lambda: service.send("POST", "/v1/arm")[0] == 200)
        until(lambda: (service.get()["mission"] or {}).get("question") == "Is there a stove here?")
        service.process.terminate()
        assert service.process.wait(30) == 0
        assert "stopped (shutdown)" in service.log.read_text()
        assert until(lambda: "STOPPING=1" in service.told) and "WATCHDOG=1" in service.told
    first, second = MissionQueue(tmp_path / "state").entries()
    assert (first.outcome["status"], second.outcome, second.attempts) == ("unknown", None, 1)
    assert "begun" not in navmcp(capsys, "queue", "--clear", *state)[1]


def test_what_cannot_work_is_refused_before_anything_starts(tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("NAVMCP_TOKEN", raising=False)
    scene = scene_options(tmp_path)
    (tmp_path / "token").write_text("hunter2\n")
    (tmp_path / "short.toml").write_text('service.token_file = "token"')
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        for arguments, code, words in (
            (["serve"], 2, "No robot"),
            (["serve", *scene, "--listen", "0.0.0.0:0"], 2, "needs a token"),
            (["serve", *scene, "--listen", "8470"], 2, "HOST:PORT"),
            (["serve", *scene, "--config", tmp_path / "short.toml"], 2, "16 or more"),
            (["serve", *scene, "--listen", address], 1, "Cannot listen"),
            (["status", "--server", f"http://{address}"], 1, "Cannot reach"),
            (["status", "--server", address], 2, "URL"),
            (["ask", "A bed?", *scene, "--server", f"http://{address}"], 2, "sim.scene"),
            (["stop", "--direct"], 2, "robot"),
        ):
            got, printed, complaint = navmcp(capsys, *arguments)
            assert (got, printed) == (code, "") and words in complaint and "hunter2" not in complaint


def test_a_service_whose_model_is_blind_never_reports_ready(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(startup, "fetch_and_load_models", standin_models)
    monkeypatch.setattr(PaintSummarizer, "read", lambda *_: [Reply("red", (0.9, 0.1))])
    with notify_socket() as (address, told):
        monkeypatch.setenv("NOTIFY_SOCKET", address)
        code, _, complaint = navmcp(capsys, "serve", *scene_options(tmp_path), "--listen", "127.0.0.1:0")
    assert code == 1 and "self-test" in complaint
    assert "STATUS=Testing the models" in told and "READY=1" not in told


@pytest.mark.slow
@pytest.mark.models
def test_the_real_models_pass_the_self_test():
    models = startup.fetch_and_load_models(Settings())
    check_detector(models.detector)
    check_classifier(models.classifier)
    check_summarizer(models.summarizer)
