"""What viewers may have of the service, and what they can never take from it."""

import asyncio
import socket
import threading

import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.interfaces.console.live import Live
from navmcp_edge.runtime.mission_manager import MissionManager
from tests.support.missions import household
from tests.support.service import serving, until

TOKEN = "made-up-for-this-test"
READS = ("state", "map", "camera.jpg", "missions", "missions/any", "missions/any/report")
WRITES = (("POST", "walk"), ("POST", "lines"), ("POST", "places"), ("DELETE", "marks/1"), ("DELETE", "lost"))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("viewers"), TOKEN, "service.requests_per_s = 10") as service:
        yield service
    assert "Traceback" not in service.log.read_text()


@pytest.mark.slow
def test_only_the_empty_page_is_served_without_the_token_and_nothing_to_another_origin(service):
    for _ in range(50):
        code, page = service.send("GET", "/", headers={"Authorization": None})
        assert code == 200 and b"STOP" in page
    assert service.send("GET", "/v1/status")[0] == 200
    for method, path in (*(("GET", path) for path in READS), *WRITES):
        assert service.send(method, f"/console/{path}", headers={"Authorization": None})[0] == 401
        assert service.send(method, f"/console/{path}", headers={"Origin": "http://elsewhere.invalid"})[0] == 403


def test_bad_requests_are_explained_and_change_nothing(service):
    here = {"epoch": service.get("/console/state")["epoch"], "at": [1, 0]}
    for path, body, wanted in (
        ("walk", "{", 400),
        ("walk", here | {"at": [1]}, 400),
        ("walk", here | {"at": [1e308, 1e308]}, 400),
        ("walk", here | {"epoch": "an earlier one"}, 409),
        ("lines", here | {"to": [1, 0]}, 400),
        ("places", here | {"name": "\ud83d"}, 400),
    ):
        code, reply = until(lambda: (got := service.send("POST", f"/console/{path}", body))[0] != 429 and got)  # noqa: B023
        assert code == wanted and reply["error"]
    state = service.get("/console/state")
    assert (state["mission"], state["lines"], state["places"]) == (None, [], [])


def test_viewers_who_ask_too_often_leave_room_for_a_command(service):
    until(lambda: any(service.send("GET", "/console/camera.jpg")[0] == 429 for _ in range(50)))
    assert service.send("POST", "/v1/arm")[1]["armed"]


@pytest.mark.slow
def test_a_viewer_who_never_reads_holds_up_no_mission_no_stop_and_no_other_viewer(service):
    page = f"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {TOKEN}\r\n\r\n"
    with socket.socket() as viewer:
        viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        viewer.connect(("127.0.0.1", service.port))
        viewer.sendall(
            (page.replace("/", "/console/camera.jpg", 1) * 3 + page * 200).encode()
        )  # More than buffers hold.
        asking = {"question": "Is there a bed?"}
        mission = until(lambda: service.send("POST", "/v1/missions", asking)[1].get("mission"))
        assert until(lambda: service.get(f"/v1/missions/{mission}?wait=30")["result"])["status"] == "answered"
        assert service.get("/console/camera.jpg").startswith(b"\xff\xd8")
        assert service.send("POST", "/v1/stop")[1]["locked"]


def test_no_frame_is_made_for_nobody_one_serves_all_and_control_never_waits_for_it(tmp_path):
    with household(tmp_path) as home:
        robot, taken, finish = home.built.parts.robot, [], threading.Event()

        class Hanging:
            def view(self):
                taken.append(robot.camera.view())
                finish.wait(60)
                return taken[-1]

        object.__setattr__(robot, "spectator", Hanging)
        manager = MissionManager(home.built, home.runtime)
        live = Live(manager)
        home.run(asyncio.sleep(2))
        assert taken == []
        viewers = [home.built.loop.create_task(live.frame()) for _ in range(20)]
        job = home.run(manager.begin(understand("Is there a bed?"), "test"))
        assert home.run(job.result)["status"] == "answered" and not any(viewer.done() for viewer in viewers)
        viewers.pop().cancel()
        finish.set()
        assert len(set(home.run(asyncio.gather(*viewers)))) == len(taken) == 1
