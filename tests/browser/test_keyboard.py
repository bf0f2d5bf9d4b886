"""The focus stays in a sensible place when what held it goes away."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import address, in_both_hosts, open_tab
from tests.graphs import node, source, write_graph
from tests.servers import serve


@pytest.fixture(scope="module")
def server(zoo, tmp_path_factory):
    logdir = tmp_path_factory.mktemp("keyboard")
    shutil.copytree(zoo / "network", logdir / "network")
    write_graph(logdir / "long.pb", source(), *(node(f"n{i}", "Neg", "x") for i in range(150)))
    with serve(logdir) as running:
        running.models()
        yield running


def current_view(tab, name):
    return tab.locator("nav.tabs [aria-current]").filter(has_text=name)


@in_both_hosts
def test_the_focus_follows_each_change_of_view(server, unwatched_page, is_embedded):
    page = unwatched_page
    tab = open_tab(page, server, is_embedded)

    tab.get_by_role("link", name="network/5").press("Enter")
    expect(current_view(tab, "Signatures")).to_be_focused()
    for _ in ("Graph", "Summary", "Weights", "Cost", "Check", "Diff", "Convert", "Ops"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(current_view(tab, "Ops")).to_be_focused()

    tab.get_by_label("Version").press("ArrowUp")
    expect(tab.get_by_role("heading", level=1)).to_have_text("network/4")
    expect(tab.get_by_label("Version")).to_be_focused()

    tab.get_by_role("link", name="Conv2D", exact=True).press("Enter")
    expect(tab.get_by_role("button", name="Nodes", pressed=True)).to_be_focused()
    tab.locator("tbody td:nth-child(2) a").first.press("Enter")
    expect(current_view(tab, "Graph")).to_be_focused()

    expect(tab.get_by_role("application")).to_be_visible()
    tab.get_by_role("button", name="Close the panel").press("Enter")
    expect(tab.get_by_role("application")).to_be_focused()

    tab.get_by_role("link", name="All models").press("Enter")
    expect(tab.get_by_role("heading", name="6 models")).to_be_focused()


def test_the_focus_stays_in_the_pager_on_the_last_page(server, page):
    page.goto(address(server, model="long.pb", view="ops", table="nodes"))
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.get_by_role("button", name="Previous")).to_be_focused()


def test_a_tensors_panel_takes_the_focus_and_gives_it_back(server, page):
    page.goto(address(server, model="network/5", view="weights"))
    opener = page.locator("tbody td:first-child a").last
    opener.press("Enter")
    expect(page.get_by_role("link", name="Download .npy")).to_be_visible()
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Download .npy")).to_be_focused()
    page.get_by_role("button", name="Close").press("Enter")
    expect(opener).to_be_focused()
