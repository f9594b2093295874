"""Standing orders, on a clock that the test sets, and their notices."""

import asyncio
import json
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.patrol import ChangesSince, LastSeen, Patrol
from navmcp_edge.core.settings import load_settings
from navmcp_edge.runtime.mission_manager import MissionManager
from navmcp_edge.runtime.orders.book import OrderBook
from navmcp_edge.runtime.orders.notices import Notices
from navmcp_edge.runtime.orders.runner import OrderRunner, as_expected
from navmcp_edge.runtime.orders.schedule import as_cron
from tests.support.command import navmcp
from tests.support.missions import START, household

FRIDAY_NOON = datetime(2027, 1, 8, 12)
SEVEN = FRIDAY_NOON.replace(hour=19)


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("Where did you last see the guitar?", LastSeen("guitar")),
        ("When was the couch in the lounge last seen?", LastSeen("sofa", "living room")),
        ("What's changed since yesterday?", ChangesSince(days_back=1)),
        ("Has anything changed in the kitchen in the last three hours?", ChangesSince(hours_back=3, room="kitchen")),
        ("What is different since Monday?", ChangesSince(weekday=0)),
        ("Please patrol the building.", Patrol()),
        ("Where did you last see the red guitar?", None),
        ("What has changed since I left?", None),
        ("Where is the guitar?", None),
    ],
)
def test_only_a_question_that_is_wholly_about_the_past_goes_to_memory(text, task):
    assert understand(text).task == task


@pytest.mark.parametrize(
    ("when", "cron"),
    [
        ("weekdays at 19:00", "0 19 * * 1-5"),
        ("Every  Monday and Thursday at 7.30 PM", "30 19 * * 1,4"),
        ("daily at 8am and 12 pm", "0 8,12 * * *"),
        ("on weekends at noon", "0 12 * * 6,0"),
        ("every 2 hours", "0 */2 * * *"),
        ("15 6 1 * *", "15 6 1 * *"),
    ],
)
def test_a_schedule_in_words(when, cron):
    assert as_cron(when) == cron


@pytest.mark.parametrize("when", ["weekdays at 25:00", "sometimes", "every 7 hours", "0 0 31 2 *", "* * * * * *"])
def test_a_schedule_that_could_not_be_kept_is_refused(when):
    with pytest.raises(BadInput):
        as_cron(when)


def test_orders_are_added_listed_and_removed(tmp_path, capsys):
    def orders(*words):
        return navmcp(capsys, "orders", *words, "--state-dir", tmp_path)

    assert "next: 20" in orders("weekdays at 19:00: is the window open?", "--expect", "no")[1]
    assert "not understood" in orders("daily at 9: what did the cat think?")[2] and orders("at 9:00")[0] == 2
    assert json.loads(orders("--remove", "1", "--json")[1]) == {"orders": [], "runs": []}


@pytest.fixture
def home(tmp_path):
    with household(tmp_path) as home:
        home.runtime.stop("boot")
        home.manager, home.book, home.unexpected = MissionManager(home.built, home.runtime), OrderBook(tmp_path), []

        def at(now):
            runner = OrderRunner(home.manager, home.book, lambda *told: home.unexpected.append(told), lambda: now)
            home.run(runner.step())
            return [(run.outcome, run.reason) for run in home.book.read().runs]

        home.at = at
        yield home


def test_an_order_runs_once_when_due_returns_to_its_start_and_tells_of_an_unexpected_answer(home):
    home.book.add("weekdays at 19:00: is there a guitar?", "no", FRIDAY_NOON)
    home.run(home.manager.arm())
    assert home.at(SEVEN - timedelta(seconds=1)) == []
    assert home.at(SEVEN) == home.at(SEVEN + timedelta(minutes=1)) == [("answered", "evidence_found")]
    assert home.built.simulation.true_pose.distance_to(START[:2]) < 0.4 and len(home.unexpected) == 1
    assert home.book.read().orders[0].due == SEVEN + timedelta(days=3)


def test_runs_that_do_not_happen_are_recorded_with_their_reason(home):
    home.book.add("daily at 19:00: patrol", None, FRIDAY_NOON)
    ((outcome, reason),) = home.at(SEVEN)
    assert outcome == "skipped" and "no person had armed" in reason
    home.run(home.manager.arm())
    assert [outcome for outcome, _ in home.at(SEVEN + timedelta(days=2, hours=1))] == ["skipped", "missed", "missed"]
    home.runtime.events = frozenset({"battery_low"})
    home.runtime._supervising.cancel()
    assert home.at(SEVEN + timedelta(days=3))[-1] == ("skipped", "battery low") and home.runtime.mission is None


def test_a_clock_that_starts_in_1970_fires_nothing(home):
    home.book.add("every minute: is there a bed?", None, datetime(1970, 1, 1))
    home.run(home.manager.arm())
    assert home.at(datetime(1970, 1, 1, 0, 5)) == home.at(SEVEN) == [] and home.runtime.mission is None
    assert home.book.read().orders[0].due == SEVEN + timedelta(minutes=1)


@pytest.mark.parametrize(
    ("status", "answer", "expected", "alike"),
    [
        ("answered", "No, the TV is off.", "No", True),
        ("answered", "Yes, there is no doubt.", "no", False),
        ("answered", "There are 3 chairs.", "3", True),
        ("answered", "The door is not open.", "open", False),
        ("unknown", "I don't know: no.", "no", False),
    ],
)
def test_what_counts_as_the_expected_answer(status, answer, expected, alike):
    assert as_expected({"status": status, "answer": answer}, expected) is alike


@pytest.mark.parametrize("pictures", [False, True])
def test_a_notice_waits_on_disk_until_the_webhook_takes_it_and_has_a_picture_only_if_allowed(tmp_path, pictures):
    codes, heard = [503, 204], []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(codes.pop(0))
            self.end_headers()

    (picture := tmp_path / "k1.jpg").write_bytes(b"jpeg")
    result = {"mission": "m", "status": "answered", "answer": "Yes.", "citations": [{"image": str(picture)}]}
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        given = {"service.webhook_url": f"http://127.0.0.1:{server.server_port}/", "service.webhook_pictures": pictures}
        settings = load_settings(None, given | {"storage.state_dir": tmp_path})
        (notices := Notices(settings)).of_unexpected(result, "no")
        asyncio.run(notices.run(lambda: True))
        assert not asyncio.run(notices.deliver()) and len(notices.waiting()) == 1
        restarted = Notices(settings)
        assert asyncio.run(restarted.deliver()) and not restarted.waiting()
        server.shutdown()
    assert heard[1]["expected"] == "no" and heard[1]["citations"] == [{"jpeg_base64": "anBlZw=="} if pictures else {}]
