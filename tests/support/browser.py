"""Pages in the system's Chromium, headless. Tests that open one skip without it."""

import itertools
import shutil
from contextlib import contextmanager

import pytest

DESKTOP, PHONE = (1440, 900), (390, 780)
MARKUP = '"></title><b id=made>&amp;{{7*7}}</b>'
"""Text that makes an element, or reads differently, wherever it is not kept as text."""


@contextmanager
def open_page(address, size=DESKTOP, **options):
    """Its `fetched` lists the addresses asked for. A script's error, or a breach of the page's policy, fails."""
    sync_api = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs chromium")
    arguments = ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        sync_api.sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, args=arguments) as browser,
    ):
        viewport, errors = {"width": size[0], "height": size[1]}, []
        page = browser.new_page(viewport=viewport, has_touch=size == PHONE, is_mobile=size == PHONE, **options)
        page.set_default_timeout(60_000)
        page.fetched = []
        page.on("request", lambda request: request.url.startswith("blob:") or page.fetched.append(request.url))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda message: "Security Policy" in message.text and errors.append(message.text))
        page.goto(address)
        yield page
        assert errors == []


def stayed_text(page, selector):
    return MARKUP in " ".join(page.locator(selector).all_text_contents()) and not page.locator("#made").count()


def fits_the_width(page):
    widest = "Math.max(...[...document.querySelectorAll('html, #pages')].map(box => box.scrollWidth))"
    return page.evaluate(widest) <= page.viewport_size["width"]


def overlapping(page, selector):
    """The pairs of shown elements whose boxes share more than a pixel each way."""
    boxes = [box for each in page.locator(selector).all() if (box := each.bounding_box()) and box["width"]]

    def shared(one, other, start, size):
        return min(one[start] + one[size], other[start] + other[size]) - max(one[start], other[start])

    pairs = itertools.combinations(boxes, 2)
    return [pair for pair in pairs if min(shared(*pair, "x", "width"), shared(*pair, "y", "height")) > 1]
