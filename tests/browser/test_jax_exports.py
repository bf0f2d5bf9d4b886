"""A JAX export in the tab."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import address, column, settle
from tests.browser.geometry import measured_with_groups_open
from tests.graphs import source, write_graph
from tests.programs import call, payload
from tests.servers import serve


@pytest.fixture(scope="module")
def server(jax_zoo, tmp_path_factory):
    logdir = tmp_path_factory.mktemp("jax")
    for name in ("cnn_variables", "rnn_variables", "first", "dilated"):
        shutil.copytree(jax_zoo / name, logdir / name)
    write_graph(logdir / "damaged.pb", source(), call(payload()[:40]))
    with serve(logdir) as running:
        yield running


def show(page, server, model, view, **route):
    page.goto(address(server, model=model, view=view, **route))
    settle(page)


def test_the_graph_has_flaxs_modules_and_a_found_op_has_its_source_line(server, page):
    show(page, server, "cnn_variables", "graph")
    expect(page.locator(".item").filter(has_text="Conv_1")).to_contain_text("3×3×64×64")
    page.get_by_placeholder("Find a name").fill("Conv_1/convolution")
    page.locator(".hits button").first.click()
    panel = page.locator(".panel")
    expect(panel).to_contain_text("stablehlo.convolution")
    expect(panel).to_contain_text("feature_group_count")
    expect(panel).to_contain_text("networks.py:")


def test_edges_touch_their_boxes_within_a_scan(server, page):
    found = measured_with_groups_open(page, server, "rnn_variables")
    assert found["faults"] == []
    expect(page.locator(".item").filter(has_text="LSTMCell_0").first).to_be_attached()


def test_stablehlo_ops_stand_beside_tensorflows(server, page):
    show(page, server, "cnn_variables", "ops")
    expect(column(page, "Op counts").filter(has_text="XlaCallModule")).to_have_count(1)
    page.get_by_role("link", name="stablehlo.convolution").click()
    expect(column(page, "Nodes", 2)).to_have_count(2)


def test_the_diff_names_the_changed_layer(server, page):
    show(page, server, "dilated", "diff", base="first")
    expect(page.locator("main")).to_contain_text("stem")


def test_a_damaged_program_is_a_closed_box_that_says_so(server, page):
    show(page, server, "damaged.pb", "graph")
    expect(page.locator('.item[data-id="y"]')).to_contain_text("Damaged")
