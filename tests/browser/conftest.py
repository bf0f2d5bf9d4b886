from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium
from tests.graphs import edit_saved_model

expect.set_options(timeout=40_000)
in_both_hosts = pytest.mark.parametrize("is_embedded", [False, True], ids=["alone", "embedded"])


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


def hash_of(**route):
    return "#modelview" + "".join(f"&p.modelview.{k}={quote(value)}" for k, value in route.items())


def address(server, **route):
    return f"{server.url}data/plugin_entry.html?name=modelview{hash_of(**route)}"


def open_tab(page, server, is_embedded, **route):
    """Alone, or inside TensorBoard's own page. Gives what to look for elements in."""
    link = address(server, **route)
    page.goto(f"{server.url}#{link.partition('#')[2]}" if is_embedded else link)
    return page.frame_locator("iframe") if is_embedded else page


def open_view(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name, exact=True).click()


def column(page, table, position=1):
    return page.get_by_role("group", name=table, exact=True).locator(f"td:nth-child({position})")


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


def add_signature(folder, key):
    """A copy of the default signature, with only its first output."""

    def add(meta):
        added = meta.signature_def[key]
        added.CopyFrom(meta.signature_def["serving_default"])
        for output in sorted(added.outputs)[1:]:
            del added.outputs[output]

    return edit_saved_model(folder, add)


def settle(page):
    expect(page.locator("main")).to_be_visible()
    page.wait_for_timeout(50)
    expect(page.locator(".busy, [aria-busy=true]")).to_have_count(0)
