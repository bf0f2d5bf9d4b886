"""A logdir of a thousand models, one of which has two hundred versions."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import address, column, settle
from tests.graphs import dense_graph
from tests.servers import serve

CHECKS = "**/check?*"
MODELS_IN_VIEW = """() => [...document.querySelectorAll("tbody tr")]
    .filter(row => row.getBoundingClientRect().bottom > 0)
    .filter(row => row.getBoundingClientRect().top < innerHeight)
    .map(row => row.cells[0].textContent)"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("many")
    for index in range(800):
        dense_graph(logdir / f"m{index:03}.pb")
    for version in range(1, 201):
        (folder := logdir / f"m080_daily/{version}").mkdir(parents=True)
        dense_graph(folder / "model.graphdef")
    with serve(logdir) as running:
        assert len(running.models()) == 1000
        yield running


def test_a_long_timeline_opens_in_view_and_reaches_every_version(server, page):
    page.goto(address(server))
    opener = page.get_by_role("link", name="200 versions")
    opener.click()
    versions, seen = column(page, "Versions"), []
    expect(versions.first).to_be_in_viewport()
    expect(page.get_by_role("heading", name="Versions of")).to_be_in_viewport()
    timeline = page.locator(".card").filter(has_text="Versions of")
    while len(seen) < 200:
        if seen:
            timeline.get_by_role("button", name="Next").click()
        expect(versions.first).to_have_text(str(200 - len(seen)))
        seen += versions.all_inner_texts()
        # The oldest on a page is compared with the newest on the next.
        diffs = timeline.get_by_role("link", name="Diff")
        assert diffs.count() == versions.count() - (seen[-1] == "1")
    assert seen == [str(version) for version in range(200, 0, -1)]
    timeline.get_by_role("button", name="Close").click()
    expect(opener).to_be_focused()
    expect(opener).to_be_in_viewport()


def test_only_the_targets_in_view_are_checked(server, page):
    asked = set()

    def answer(route):
        asked.update(parse_qs(urlsplit(route.request.url).query)["model"])
        route.fulfill(json={"verdict": "ok", "findings": []})

    page.route(CHECKS, answer)
    page.set_viewport_size({"width": 1300, "height": 400})
    page.goto(address(server, table="targets"))
    rows, in_view = page.locator("tbody tr"), set()
    for row in (rows.first, rows.last):
        row.scroll_into_view_if_needed()
        expect(row).not_to_contain_text("…")
        in_view.update(page.evaluate(MODELS_IN_VIEW))
    assert asked <= in_view
    assert len(in_view) < 30


def test_targets_are_checked_a_few_at_a_time_and_aborted_on_leaving(server, page):
    held, aborted = [], []
    page.route(CHECKS, lambda route: held.append(route.request.url))
    page.on("requestfailed", lambda request: aborted.append(request.url))
    with page.expect_request(CHECKS):
        page.goto(address(server, table="targets"))
    page.get_by_role("button", name="Details").click()
    page.get_by_role("link", name="m001.pb").click()
    expect(page.get_by_text("Likely inputs and outputs")).to_be_visible()
    settle(page)
    assert 1 <= len(held) <= 3
    assert set(held) <= set(aborted)
