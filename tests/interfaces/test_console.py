"""The console in Chromium, against a real `navmcp serve`. The robot begins facing the bed."""

import pytest

from tests.support.browser import DESKTOP, MARKUP, PHONE, fits_the_width, open_page, stayed_text
from tests.support.missions import household
from tests.support.service import serving, until

pytestmark = pytest.mark.slow

TOKEN = "made-up-for-this-test"
STOVE = "Is there a stove?"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("console")) as service:
        yield service
    assert "Traceback" not in service.log.read_text()


@pytest.fixture
def service(running):
    running.send("POST", "/v1/stop")
    assert running.send("POST", "/v1/arm")[1]["armed"]
    return running


def shows(page, selector, text=""):
    page.locator(selector, has_text=text).first.wait_for()


def ask(page, question):
    page.fill("#question", question)
    page.click("#ask")
    shows(page, "#asked", question)


def tap(page, x, y):
    """At a point of the odometry frame."""
    page.locator("#map").scroll_into_view_if_needed()
    on_screen = (
        "([x, y]) => new DOMPoint(x, -y).matrixTransform(document.querySelector('#map').getScreenCTM()).toJSON()"
    )
    spot = page.evaluate(on_screen, [x, y])
    (page.touchscreen.tap if page.viewport_size["width"] == PHONE[0] else page.mouse.click)(spot["x"], spot["y"])


def stop_is_on_top(page):
    return page.evaluate("""() => {
        const stop = document.querySelector('#stop'), box = stop.getBoundingClientRect();
        return document.elementFromPoint(box.left + 5, box.top + 5) === stop && box.right <= innerWidth;
    }""")


def frames_over_some_polls(page):
    """Counted against the page's own polling, not a clock. The first polls let a frame on its way arrive."""
    for polls in (3, 5):
        page.fetched.clear()
        for _ in range(polls):
            page.wait_for_event("request", lambda request: request.url.endswith("/state"))
    return sum(address.endswith("camera.jpg") for address in page.fetched)


def test_a_question_is_followed_to_its_boxed_picture_and_found_again_among_past_missions(service):
    with open_page(service.url) as page:
        page.click("#asking summary")
        page.fill("#choices", f"yellow\n{MARKUP}\n")
        ask(page, f"I typed {MARKUP}. What colour is the bed?")
        shows(page, "#answer", "The bed is yellow.")
        assert "navigate to object bed" in page.inner_text("#calls") and stayed_text(page, "#asked")
        assert all(word in page.inner_text("#vitals") for word in ("Battery", "Hz", "stand-in", "rules"))
        shows(page, "#known .object", "bed")
        assert page.locator("#known .searched").bounding_box()["width"] > 20

        page.click("#citations figure")
        until(lambda: page.evaluate("document.querySelector('#viewer img').naturalWidth"))
        result = service.get(f"/v1/missions/{service.get('/console/state')['progress']['mission']}")["result"]
        picture, box = (page.locator(f"#viewer {part}").bounding_box() for part in ("img", ".box"))
        left, top, *_ = result["citations"][0]["box"]
        drawn = box["x"] - picture["x"], box["y"] - picture["y"]
        assert drawn == pytest.approx((left * picture["width"], top * picture["height"]), abs=8)
        assert stop_is_on_top(page)

        page.click("#to-missions")
        shows(page, "#past a", "The bed is yellow.")
        assert stayed_text(page, "#past")
        page.click("#past a")
        shows(page, "#story h1", "The bed is yellow.")
        until(lambda: page.evaluate("document.querySelector('#evidence-1 img').naturalWidth"))
        assert stayed_text(page, "#story .question") and stayed_text(page, "#story .choices")
        with page.expect_download() as saving:
            page.click("#save")
        assert "data:image/jpeg" in saving.value.path().read_text()
        assert all(address.startswith(service.url) for address in page.fetched)


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_stop_button_is_always_in_view_and_locks_the_robot(service, size):
    with open_page(service.url, size) as page:
        ask(page, STOVE)
        shows(page, "#goals", "stove")
        mission = service.get()["mission"]["mission"]
        page.locator("#health").scroll_into_view_if_needed()
        assert stop_is_on_top(page) and fits_the_width(page)
        (page.tap if size == PHONE else page.click)("#stop")
        assert service.get(f"/v1/missions/{mission}?wait=30")["result"]["reason"] == "operator_stop"
        shows(page, "#disarmed", "Stopped and locked")
        page.fill("#question", STOVE)
        page.click("#ask")
        shows(page, "#problem", "press Arm")
        assert page.input_value("#question") == STOVE and stop_is_on_top(page)
        page.click("#arm")
        until(lambda: service.get()["armed"])
        page.press("#stop", "Enter")
        until(lambda: service.get()["locked"])


def test_a_silent_link_is_shown_and_a_stop_is_tried_until_it_arrives(service):
    with open_page(service.url, PHONE) as page:
        shows(page, "#standing", "armed")
        page.route("**/*", lambda route: route.continue_() if route.request.url.startswith("blob:") else None)
        shows(page, "#offline", "Connection lost")
        page.tap("#stop")
        shows(page, "#stopping", "has NOT reached the robot")
        assert page.inner_text("#standing") == "offline" and stop_is_on_top(page) and service.get()["armed"]
        page.unroute_all()
        shows(page, "#standing", "stopped")
        page.wait_for_selector("#stopping", state="hidden")
        assert page.is_hidden("#offline") and service.get()["disarmed"] == "operator_stop"


def test_frames_are_fetched_only_while_the_picture_is_watched(service):
    with open_page(service.url, PHONE) as page:
        until(lambda: page.evaluate("document.querySelector('#camera').naturalWidth"))
        assert frames_over_some_polls(page) > 0
        page.click("#pause")
        assert frames_over_some_polls(page) == 0
        page.click("#pause")
        assert frames_over_some_polls(page) > 0
        page.click("#to-missions")
        assert frames_over_some_polls(page) == 0
        page.click("#to-live")
        page.set_viewport_size({"width": PHONE[0], "height": 400})
        page.locator("#vitals").scroll_into_view_if_needed()
        assert frames_over_some_polls(page) == 0


def test_a_page_of_another_origin_can_neither_arm_the_robot_nor_see_nor_frame_it(service, tmp_path):
    service.send("POST", "/v1/stop")
    (tmp_path / "other.html").write_text(
        f'<iframe src="{service.url}"></iframe><img src="{service.url}/console/camera.jpg">'
    )
    with open_page(service.url) as console:
        shows(console, "#standing", "stopped")
        page = console.context.browser.new_page()
        page.goto((tmp_path / "other.html").as_uri())
        page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => {})", f"{service.url}/v1/arm")
        assert page.evaluate("document.images[0].naturalWidth") == 0 and not page.frames[1].locator("#stop").count()
    assert service.get()["locked"] and b'refusals_total{code="403"}' in service.get("/metrics")


def test_marks_are_made_by_touch_and_their_loss_in_a_restart_is_told(tmp_path):
    with serving(tmp_path) as service, open_page(service.url, PHONE) as page:
        page.click("#arm")
        page.wait_for_selector("#known .floor[d^=M]")
        page.click("[data-tool=line]")
        tap(page, -1.0, -1.5)
        tap(page, 1.0, -1.5)
        shows(page, "#marks .line", "Line 1: 2.0 m, margin 0.15 m")
        page.wait_for_selector("#known .keep-out", state="attached")
        page.click("[data-tool=name]")
        tap(page, 0.5, 0.0)
        page.fill("#place-name", MARKUP)
        page.click("#confirm")
        shows(page, "#known .place")
        shows(page, "#marks .place")
        assert stayed_text(page, "#marks") and stayed_text(page, "#known .place title") and fits_the_width(page)
        page.click("#marks .place >> text=Go")
        shows(page, "#answer", "I am at the")
        assert stayed_text(page, "#answer") and stayed_text(page, "#calls")
        page.click("[data-tool=walk]")
        tap(page, 0.0, 0.6)
        page.click("#confirm")
        shows(page, "#answer", "I am at the chosen point")
        assert service.get("/console/state")["pose"][:2] == pytest.approx((0.0, 0.6), abs=0.5)
        page.dblclick("#marks .line button")
        assert page.inner_text("#marks .line button") == "Really remove" and service.get("/console/state")["lines"]

    with serving(tmp_path, TOKEN) as service, open_page(service.url) as page:
        page.fill("#token", "not-the-token-at-all")
        page.press("#token", "Enter")
        shows(page, "#wrong-token")
        page.fill("#token", f" {TOKEN} ")
        page.press("#token", "Enter")
        shows(page, "#lost", "1 keep-out line")
        assert stayed_text(page, "#lost") and page.get_attribute("#old-names option", "value") == MARKUP
        assert service.get()["disarmed"] == "keep_out_lines_lost"
        until(lambda: page.evaluate("document.querySelector('#camera').naturalWidth"))
        page.click("#lost button")
        page.wait_for_selector("#lost", state="hidden")
        assert not any(TOKEN in address for address in page.fetched)


def test_an_operator_shows_the_robot_where_it_is_on_a_saved_site(tmp_path):
    with household(tmp_path, site__name="flat") as home:
        home.ask("Is there a stove in the bedroom?")
    with serving(tmp_path, more=["--site", "flat", "--start=2.6,1.6,2.0"]) as service, open_page(service.url) as page:
        shows(page, "#unplaced", "has not recognised")
        page.click("#unplaced button")
        shows(page, "#map.saved .room", "bedroom")
        tap(page, 0.4, -0.2)
        page.click("#confirm")
        page.locator("#unplaced").wait_for(state="hidden")
        state = service.get("/console/state")
        assert state["site"]["localized"] and state["pose"] == pytest.approx([0.6, -0.4, 2.0], abs=0.1)
