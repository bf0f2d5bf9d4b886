"""Searching, sorting, paging and exporting, which work alike in every table."""

import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import address, column, downloaded, in_both_hosts, open_tab, settle
from tests.graphs import constant, node, source, write_graph
from tests.servers import serve

# Each letter is typed at the worst moment: just as the one before it comes back from the address.
TYPE_AS_THE_ADDRESS_ANSWERS = """async (box, letters) => {
    for (const letter of letters) {
        box.value += letter;
        box.dispatchEvent(new InputEvent("input", {bubbles: true}));
        await new Promise(next => top.addEventListener("hashchange", next, {once: true}));
    }
}"""


@pytest.fixture(scope="module")
def server(zoo, tmp_path_factory):
    logdir = tmp_path_factory.mktemp("tables")
    shutil.copytree(zoo / "affine", logdir / "affine")
    nodes = [source()]
    for i in range(150):
        nodes += [
            constant(f"w{i}", np.ones((4, i + 1))),
            node(f"layer{i}/product", "MatMul", "x", f"w{i}"),
            node(f"layer{i}/out", "Relu6" if i % 3 else "Relu", f"layer{i}/product"),
        ]
    write_graph(logdir / "wide.pb", *nodes)
    write_graph(logdir / "wide.pb.old.pb", source(), node("y", "Relu6", "x"))
    with serve(logdir) as running:
        running.models()
        yield running


@in_both_hosts
def test_letters_typed_with_pauses_all_stay(server, unwatched_page, is_embedded):
    tab = open_tab(unwatched_page, server, is_embedded, model="wide.pb", view="ops", table="nodes")
    tab.get_by_role("searchbox").focus()
    tab.get_by_role("searchbox").evaluate(TYPE_AS_THE_ADDRESS_ANSWERS, "layer149/o")
    assert tab.get_by_role("searchbox").input_value() == "layer149/o"
    expect(column(tab, "Nodes", 2)).to_have_text(["layer149/out"])


# The address, the box, where its hits show, and a name that is the start of another.
SEARCHES = {
    "models": ({}, "Filter by path", "tbody td:first-child", "wide.pb", 2),
    "models by op": ({}, "Which use this op?", "tbody td:first-child", "Relu", 2),
    "op counts": ({"view": "ops"}, "Search", "tbody tr", "Relu", 2),
    "nodes": ({"view": "ops", "table": "nodes"}, "Search", "tbody tr", "w14", 11),
    "weights": ({"view": "weights"}, "Search", "tbody tr", "w14", 11),
    "text": ({"view": "ops", "table": "text"}, "Search", "mark", 'name: "w14', 11),
    "graph": ({"view": "graph"}, "Find a name", ".hits button", "layer14", 22),
}


@pytest.mark.parametrize("table", SEARCHES)
def test_every_search_takes_a_regex_and_ignores_outer_spaces(server, unwatched_page, table):
    page, (route, label, hits, name, starting_so) = unwatched_page, SEARCHES[table]
    page.goto(address(server, **route, **({"model": "wide.pb"} if route else {})))
    box = page.get_by_placeholder(label)
    box.fill(f"{name.upper()} ")
    expect(page.locator(hits)).to_have_count(starting_so)
    box.fill(f' /^{name}(/out|")?$/ ')
    expect(page.locator(hits)).to_have_count(1)
    page.reload()
    expect(page.locator(hits)).to_have_count(1)
    box.fill("/(/")
    expect(page.get_by_text("is no valid regular expression")).to_be_visible()
    expect(box).to_be_focused()


def test_exported_op_counts_are_the_rows_on_the_screen(server, page):
    page.goto(address(server, model="wide.pb", view="ops"))
    page.get_by_role("searchbox").fill("relu")
    expect(column(page, "Op counts")).to_have_text(["Relu6", "Relu"])
    csv = downloaded(page, page.get_by_role("link", name="CSV")).read_text()
    assert csv.split() == ["op,count", "Relu6,100", "Relu,50"]
    page.get_by_role("button", name="Op", exact=True).click()
    expect(column(page, "Op counts")).to_have_text(["Relu", "Relu6"])
    exported = json.loads(downloaded(page, page.get_by_role("link", name="JSON")).read_text())
    assert list(exported["op_counts"].items()) == [("Relu", 50), ("Relu6", 100)]


@pytest.mark.parametrize(
    ("route", "table", "heading"),
    [
        ({"view": "weights"}, "Weights", "Size"),
        ({"view": "cost", "by": "node"}, "Cost", "Activations"),
        ({"view": "diff", "base": "wide.pb.old.pb"}, "Changed weights", "Name"),
    ],
    ids=["weights", "cost", "second table of a view"],
)
def test_sort_and_page_survive_a_reload(server, page, route, table, heading):
    page.goto(address(server, model="wide.pb", **route))
    grid = page.get_by_role("group", name=table, exact=True)
    pager = grid.locator("+ .pager")
    for _ in range(2):
        grid.get_by_role("button", name=heading).click()
    pager.get_by_role("button", name="Next").click()
    expect(pager).to_contain_text("101–")
    before = page.locator("main").inner_text()
    page.reload()
    settle(page)
    assert page.locator("main").inner_text() == before


def test_a_sorted_table_can_be_linked_inside_tensorboard(server, unwatched_page):
    page = unwatched_page
    tab = open_tab(page, server, is_embedded=True, model="wide.pb", view="diff", base="affine")
    grid = tab.get_by_role("group", name="Changed weights")
    grid.get_by_role("button", name="Name").click()
    page.reload()
    expect(grid.locator("[aria-sort=ascending]")).to_have_text("Name")


def test_a_link_to_a_page_past_the_end_shows_the_last(server, page):
    page.goto(address(server, model="wide.pb", view="ops", table="nodes", page="99"))
    expect(page.locator("tbody tr")).to_have_count(51)


def test_a_new_search_starts_on_the_first_page(server, page):
    page.goto(address(server, model="wide.pb", view="weights"))
    page.get_by_role("button", name="Next").click()
    page.get_by_role("searchbox").fill("w")
    expect(page.locator(".pager")).to_contain_text("1–100 of 150")
