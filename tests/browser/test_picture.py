"""What the explorer draws, and where its camera is."""

import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import address, column, downloaded, open_view, settle
from tests.browser.geometry import measured_with_groups_open
from tests.graphs import constant, node, source, write_graph
from tests.servers import serve


@pytest.fixture(scope="module")
def server(zoo, tmp_path_factory):
    logdir = shutil.copytree(zoo, tmp_path_factory.mktemp("picture") / "logdir")
    chain = [node(f"n{i}", "Tanh", f"n{i - 1}") for i in range(1, 60)]
    misfit = [constant("w", np.ones((5, 2))), node("misfit", "MatMul", "n59", "w")]
    write_graph(logdir / "long.pb", source("n0"), *chain, *misfit)
    with serve(logdir) as running:
        yield running


def open_graph(page, server, model, **route):
    page.goto(address(server, model=model, view="graph", **route))
    settle(page)


@pytest.mark.parametrize(
    "model", ["transformer", "recurrent", "branching", "classic/export", "training/graph.pbtxt"]
)
def test_edges_touch_the_boxes_that_they_name_and_cross_no_other(server, page, model):
    found = measured_with_groups_open(page, server, model)
    assert found["faults"] == []
    assert min(found["edges"], found["open"]) > 2


def test_the_first_view_is_centred_on_the_input_at_full_size(server, page):
    open_graph(page, server, "long.pb")
    card, stage = (page.locator(part).bounding_box() for part in (".item.input", ".stage"))
    assert card["x"] + card["width"] / 2 == pytest.approx(stage["width"] / 2, abs=30)
    assert stage["y"] < card["y"] < stage["y"] + 100
    assert card["height"] >= 24


def test_a_result_is_brought_into_view_each_time_it_is_picked(server, page):
    open_graph(page, server, "long.pb")
    for _ in range(2):
        page.get_by_placeholder("Find a name").fill("w")
        page.locator(".hits button").first.click()
        expect(page.locator('.item.selected[data-id="misfit"]')).to_be_in_viewport(ratio=1)
        expect(page.locator(".panel")).to_contain_text("is folded into this box")
        page.get_by_role("application").focus()
        for _ in range(12):
            page.keyboard.press("Shift+ArrowUp")
        expect(page.locator(".item.selected")).not_to_be_in_viewport()


def test_a_shape_conflict_leads_to_its_node(server, page):
    open_graph(page, server, "long.pb")
    page.locator(".conflicts").get_by_role("button", name="misfit").click()
    expect(page.locator(".item.conflict.selected")).to_be_in_viewport(ratio=1)
    expect(page.locator(".panel .problem")).to_contain_text("5")


def test_equal_blocks_open_on_request_in_the_graph_and_in_the_summary(server, page):
    open_graph(page, server, "transformer")
    expect(page.locator(".item.repeat")).to_contain_text("x3")
    page.locator(".item.repeat .toggle").click()
    expect(page.locator(".item.group").filter(has_text="encoder_")).to_have_count(3)
    open_view(page, "Summary")
    attention = column(page, "Layers", 2).filter(has_text="MultiHeadAttention")
    expect(column(page, "Layers").filter(has_text="x3")).to_have_count(1)
    expect(attention).to_have_count(0)
    page.get_by_role("button", name="encoder_0 … encoder_2").click()
    page.reload()
    expect(attention).to_have_count(1)
    page.get_by_role("link", name=re.compile("^multi_head_attention")).click()
    expect(page.locator(".item.selected")).to_contain_text("MultiHeadAttention")
    expect(page.locator(".item.selected")).to_be_in_viewport(ratio=1)


def test_a_link_that_knows_nothing_of_folding_keeps_its_groups(server, page):
    open_graph(page, server, "training/graph.pbtxt", root="gradients/")
    expect(page.locator(".crumbs")).to_contain_text("gradients")
    expect(page.locator(".item.side")).to_have_count(0)


@pytest.mark.parametrize(("scheme", "text"), [("light", 33), ("dark", 241)])
def test_an_exported_picture_needs_no_style_sheet(server, page, scheme, text):
    page.emulate_media(color_scheme=scheme)
    open_graph(page, server, "transformer")
    svg = downloaded(page, page.get_by_role("button", name="SVG")).read_text()
    root = ElementTree.fromstring(svg)
    fills = [e.get("fill") for e in root.iter() if re.search("}(rect|path|text)$", e.tag)]
    assert [fill for fill in fills if not re.fullmatch(r"none|rgb\(.*\)", fill or "")] == []
    assert f"rgb({text}, {text}, {text})" in fills
    assert "rgb(0, 0, 0)" not in fills
    assert "var(" not in svg
