from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium

expect.set_options(timeout=40_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def unwatched_page(browser):
    """For where console errors are expected: TensorBoard's own page logs some."""
    with browser.new_page(viewport={"width": 1300, "height": 850}) as opened:
        yield opened


@pytest.fixture
def page(unwatched_page):
    """Any error on the console, and any dialog, fails the test."""
    opened, faults = unwatched_page, []
    opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
    opened.on("pageerror", lambda error: faults.append(str(error)))
    opened.on("dialog", lambda dialog: faults.append("a dialog opened"))
    yield opened
    assert faults == []


def address(server, **route):
    state = "".join(f"&p.modelview.{key}={quote(value)}" for key, value in route.items())
    return f"{server.url}data/plugin_entry.html?name=modelview#modelview{state}"


def settle(page):
    expect(page.locator("main")).to_be_visible()
    page.wait_for_timeout(50)
    expect(page.locator(".busy, [aria-busy=true]")).to_have_count(0)
