"""Keras and TFLite files in the tab."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import address, column, settle
from tests.browser.geometry import measured_with_groups_open
from tests.pipelines import edits
from tests.servers import serve


def damage(model):
    (operator,) = edits.operators(model, "DEPTHWISE_CONV_2D")
    kernel = model.subgraphs[0].tensors[operator.inputs[1]]
    model.buffers[kernel.buffer].data.view(np.int8)[::3] //= 3


@pytest.fixture(scope="module")
def server(format_zoo, tmp_path_factory):
    logdir = tmp_path_factory.mktemp("pipelines")
    for name in ("pipeline/float.tflite", "pipeline/int8.tflite", "keras3/model.keras"):
        shutil.copy(format_zoo / name, logdir)
    edits.tflite(logdir / "int8.tflite", logdir / "damaged.tflite", damage)
    with serve(logdir) as running:
        yield running


def show(page, server, model, view, **route):
    page.goto(address(server, model=model, view=view, **route))
    settle(page)


@pytest.mark.parametrize("model", ["int8.tflite", "model.keras"])
def test_every_view_that_is_offered_opens(server, page, model):
    show(page, server, model, "signatures")
    views = page.get_by_role("navigation", name="Views").get_by_role("link")
    assert {"Graph", "Audit"} <= set(views.all_inner_texts()) - {"Convert", "Collections"}
    for view in views.all():
        view.click()
        settle(page)
        expect(page.get_by_role("alert")).to_have_count(0)


def test_nested_models_open_in_place(server, page):
    assert measured_with_groups_open(page, server, "model.keras")["faults"] == []
    expect(page.locator(".item").filter(has_text="batch_normalization")).to_be_attached()


def test_weights_have_their_scales(server, page):
    show(page, server, "int8.tflite", "weights")
    expect(page.locator("main")).to_contain_text("8 scales")


def test_running_both_names_the_culprit_and_colours_the_graph(server, page):
    show(page, server, "damaged.tflite", "diff", base="float.tflite")
    page.get_by_role("button", name="Run both").click()
    expect(page.get_by_text("adds the most error")).to_contain_text("depthwise")
    expect(column(page, "Error by layer").first).to_contain_text("stem")
    share = page.get_by_text("adds the most error").locator("b").inner_text()
    page.get_by_role("link", name="Colour the graph by error").click()
    expect(page.locator(".item").filter(has_text="depthwise").first).to_contain_text(share)
