"""The service and its console over a link that delays and drops requests, under load, and across a kill."""

import json
import resource
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.agent.tools.schemas import TOOLS
from navmcp_edge.core.result import Brief
from navmcp_edge.interfaces.console.live import DOING
from navmcp_edge.ledger.store import SqliteLedger
from navmcp_edge.runtime.mission_queue import MissionQueue
from tests.support.browser import PHONE, fits_the_width, open_page
from tests.support.command import navmcp
from tests.support.missions import NAVMCP, scene_options
from tests.support.proxy import link_to
from tests.support.service import serving, until

pytestmark = pytest.mark.slow

STOVE = {"question": "Is there a stove?"}
DOUBLE_TAP_MS = 400


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("links")
    ledger = SqliteLedger(folder / "state")
    for number in range(70):
        ledger.open_mission(Brief(understand(f"Is there a sofa in room {number}?"), 60, "replay", "stand-in"))
    ledger.close()
    with serving(folder) as service:
        yield service
    assert "Traceback" not in service.log.read_text()


@pytest.fixture
def service(running):
    running.send("POST", "/v1/stop")
    return running


def shows(page, selector, text=""):
    page.locator(selector, has_text=text).first.wait_for()


def is_in_view(page, selector):
    box = page.locator(selector).bounding_box()
    whole = page.eval_on_selector(selector, "node => node.scrollWidth <= node.clientWidth")
    return whole and box["y"] >= 0 and box["y"] + box["height"] <= PHONE[1] and box["x"] + box["width"] <= PHONE[0]


def test_an_arm_that_arrives_after_the_stop_is_refused(service):
    with link_to(service.port) as link, open_page(link.url, PHONE) as page:
        link.held = "POST /v1/arm"
        page.tap("#arm")
        until(lambda: link.count("POST /v1/arm"))
        with page.expect_response("**/v1/stop"):
            page.tap("#stop")
        link.release.set()
        shows(page, "#problem", "before the robot was last stopped")
        assert service.get()["locked"]
        page.tap("#arm")
        until(lambda: service.get()["armed"])


def test_so_is_the_commands_and_one_with_no_stamp_that_began_before_the_stop(service):
    with link_to(service.port) as link, socket.create_connection(("127.0.0.1", service.port)) as slow:
        link.held = "POST /v1/arm"
        slow.sendall(b"POST /v1/arm HTTP/1.1\r\nHost: localhost\r\n")
        with subprocess.Popen([*NAVMCP, "arm", "--server", link.url], stderr=subprocess.PIPE, text=True) as arming:
            until(lambda: link.count("POST /v1/arm"))
            service.send("POST", "/v1/stop")
            link.release.set()
            assert "before the robot was last stopped" in arming.stderr.read()
        slow.sendall(b"Content-Type: application/json\r\n\r\n")
        assert b" 409 " in slow.recv(100) and service.get()["locked"]


def test_a_question_is_not_sent_over_a_lost_link_and_a_late_one_is_refused(service):
    stamp = service.send("POST", "/v1/arm")[1]["stamp"]
    with link_to(service.port) as link, open_page(link.url, PHONE) as page:
        page.fill("#question", STOVE["question"])
        link.held = ("GET", "POST")
        shows(page, "#offline", "no word for 7 s")
        page.tap("#ask")
        shows(page, "#problem", "not sent")
        link.release.set()
        shows(page, "#standing", "armed")
        assert not link.count("POST")
    for given, code in ((stamp, 409), ("nan", 409), (stamp + 1e6, 409), ("soon", 400)):
        assert service.send("POST", "/v1/missions", STOVE, {"Navmcp-Stamp": str(given)})[0] == code
    assert service.get()["mission"] is None


def test_on_a_phone_notices_stay_in_view_a_double_tap_acts_once_and_a_report_follows_its_mission(service):
    with link_to(service.port) as link, open_page(link.url, PHONE) as page:
        shows(page, "#standing", "stopped")
        page.locator("#health").scroll_into_view_if_needed()
        assert is_in_view(page, "#arm") and is_in_view(page, "#standing") and fits_the_width(page)
        page.dblclick("#arm")
        shows(page, "#standing", "armed")
        page.fill("#question", STOVE["question"])
        page.dblclick("#ask")
        page.tap("#full-story")
        shows(page, "#story .badge", "running")
        assert link.count("POST") == 2 and is_in_view(page, "#standing")
        service.send("POST", "/v1/stop")
        shows(page, "#story .badge", "stopped")
    assert TOOLS.keys() <= DOING.keys()


def test_past_missions_load_after_a_failure_can_be_searched_and_keep_their_place(service):
    with link_to(service.port) as link, open_page(link.url, PHONE) as page:
        link.dropped = "GET /console/missions"
        page.tap("#to-missions")
        shows(page, "#listing", "Trying again")
        link.dropped = ()
        page.tap("#more")
        (row := page.locator("#past a", has_text="room 20?")).scroll_into_view_if_needed()
        before = row.bounding_box()
        row.tap()
        shows(page, "#story .question", "room 20?")
        page.go_back()
        assert row.bounding_box() == before
        page.fill("#search", "SOFA 33?")
        until(lambda: page.locator("#past a").count() == 1)
        page.fill("#until", "2001-01-01")
        shows(page, "#listing", "None match.")


def test_idle_and_half_sent_connections_never_crowd_out_a_stop_and_are_closed(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
        try:
            service = stack.enter_context(serving(tmp_path))
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        beginnings = (b"", b"GET /v1/sta", b"POST /v1/queue HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        idle = []
        for number in range(300):
            idle.append(stack.enter_context(socket.create_connection(("127.0.0.1", service.port), 30)))
            idle[-1].sendall(beginnings[number % 3])
            if number % 10 == 0:
                assert service.send("POST", "/v1/stop")[0] == 200
        assert [connection.recv(12) for connection in idle[-3:]] == [b"", b"", b"HTTP/1.1 408"]
    assert len(service.log.read_text()) < 2000


def test_after_a_kill_the_stop_holds_and_the_console_offers_to_resume(tmp_path, capsys):
    queue = MissionQueue(tmp_path / "state")
    queue.add("What colour is the bed?", time_limit_s=200)
    with serving(tmp_path) as service:
        code, _, complaint = navmcp(capsys, "serve", *scene_options(tmp_path), "--listen", "127.0.0.1:0")
        assert code == 2 and "already running" in complaint
        service.send("POST", "/v1/arm")
        mission = until(lambda: service.get()["mission"])["mission"]
        service.process.kill()
    with serving(tmp_path) as service:
        service.send("POST", "/v1/stop")
        service.process.kill()
    with serving(tmp_path) as service, open_page(service.url, PHONE) as page:
        assert service.send("POST", "/v1/missions", STOVE)[0] == 409 and service.get()["disarmed"] == "operator_stop"
        shows(page, "#interrupted", "What colour is the bed?")
        page.tap("#resume")
        shows(page, "#problem", "press Arm")
        queue.clear()
        page.wait_for_timeout(DOUBLE_TAP_MS)
        page.tap("#arm")
        page.wait_for_selector("#disarmed", state="hidden")
        page.wait_for_timeout(DOUBLE_TAP_MS)
        page.tap("#resume")
        shows(page, "#answer", "The bed is yellow.")
        assert page.is_hidden("#interrupted") and page.inner_text("#goals") == ""
        page.tap("#full-story")
        shows(page, "#story .timeline", "was cut off here")
        assert mission in page.url
    assert len(json.loads(navmcp(capsys, "missions", "--json", "--state-dir", tmp_path / "state")[1])["missions"]) == 1


def test_a_queued_question_that_a_person_resumes_is_not_run_again(tmp_path):
    queue = MissionQueue(tmp_path / "state")
    queue.add("What colour is the bed?")
    with serving(tmp_path) as service:
        service.send("POST", "/v1/arm")
        mission = until(lambda: service.get()["mission"])["mission"]
        service.process.kill()
    with serving(tmp_path) as service:
        assert service.send("POST", f"/v1/missions/{mission}/resume")[0] == 202
        outcome = until(lambda: queue.entries()[0].outcome)
    assert (outcome["mission"], outcome["status"]) == (mission, "answered")


def test_a_full_disk_is_unhealthy(tmp_path):
    isolated = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("This machine allows no mount namespace to put a small disk in.")
    (tmp_path / "state").mkdir()
    small_disk = [*isolated, "sh", "-c", 'mount -t tmpfs -o size=8m small "$0" && exec "$@"', tmp_path / "state"]
    with serving(tmp_path, within=small_disk) as service:
        until(lambda: service.send("GET", "/health")[0] == 200)
        state = Path(f"/proc/{service.process.pid}/root{tmp_path}/state")
        with pytest.raises(OSError, match="No space"):
            (state / "filler").write_bytes(bytes(10**7))
        until(lambda: service.send("GET", "/health") == (503, {"healthy": False, "faults": ["disk_full"]}))
        service.send("POST", "/v1/stop")
        assert (state / "locked-sim").exists()
