"""The tab as a person uses it."""

import re
import shutil
from xml.etree import ElementTree

import psutil
import pytest
from playwright.sync_api import expect

import tb_modelview
from tests.browser.conftest import address, settle
from tests.conftest import ROOT
from tests.graphs import node, source, write_graph
from tests.servers import serve, wait_for

HOSTILE = '<img src=x onerror="alert(1)">'
VIEWS = "signatures graph summary ops op_list weights cost check diff export collections"


@pytest.fixture(scope="module")
def server(zoo, tmp_path_factory):
    logdir = shutil.copytree(zoo, tmp_path_factory.mktemp("tab") / "logdir")
    write_graph(logdir / "hostile.pb", source(HOSTILE), node("__proto__", "Neg", HOSTILE))
    with serve(logdir) as running:
        yield running


def item(page, name):
    return page.locator(f'.item[data-id$="{name}"]')


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_loads_without_a_serious_accessibility_finding(server, page, scheme):
    page.emulate_media(color_scheme=scheme)
    routes = [
        {"group": "network"},
        *({"model": "network/5", "view": view} for view in VIEWS.split()),
    ]
    routes += [{"model": "examples"}, {"model": "affine", "view": "ops", "table": "nodes"}]
    for route in [*routes, {"model": "affine", "view": "graph", "node": "mul"}]:
        page.goto(address(server, **route))
        settle(page)
        expect(page.locator(".problem")).to_have_count(0)
        if not page.evaluate("'axe' in window"):
            page.evaluate((ROOT / "frontend/node_modules/axe-core/axe.min.js").read_text())
        found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        serious = [
            (v["id"], v["nodes"][0]["html"])
            for v in found
            if v["impact"] in ("serious", "critical")
        ]
        assert serious == [], route


def test_the_repository_leads_to_a_version_its_diff_and_the_drawn_change(server, page):
    page.goto(address(server))
    page.get_by_label("Which use this op?").fill("LeakyRelu")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="network/4").click()
    page.get_by_role("link", name="Diff").click()
    page.get_by_role("link", name="Draw the changes").click()
    expect(page.locator(".item.tone-added")).to_contain_text("LeakyRelu")
    page.go_back()
    expect(page.get_by_text("Changes since")).to_be_visible()


def test_a_diff_draws_both_versions_by_layer_with_the_nodes_a_click_away(server, page):
    page.goto(address(server, model="network/1", view="diff", base="network/4"))
    removed = page.get_by_label("Layers of both versions").locator("[data-status=removed]")
    expect(removed).to_have_count(1)
    nodes = page.get_by_role("group", name="Changed nodes")
    expect(nodes).to_be_hidden()
    page.get_by_text("Nodes and ops").click()
    expect(nodes).to_contain_text("LeakyRelu")
    removed.get_by_role("link").click()
    expect(page.locator(".item.tone-removed")).to_contain_text("LeakyRelu")


def test_the_explorer_opens_searches_traces_and_restores_from_its_url(server, page):
    page.goto(address(server, model="recurrent", view="graph"))
    item(page, "dense/").locator(".toggle").click()
    expect(page.locator(".item.open")).to_contain_text(["dense"])
    page.get_by_placeholder("Find a name").fill("/^Sigmoid$/")
    page.locator(".hits button").first.click()
    expect(page.locator(".item.selected")).to_be_in_viewport()
    page.get_by_role("button", name="Downstream").click()
    expect(page.locator(".item.input")).to_have_class(re.compile("dimmed"))
    page.reload()
    expect(page.locator(".item.selected")).to_contain_text("Sigmoid")
    page.get_by_role("link", name="In the table").click()
    page.locator("tbody tr td:nth-child(2) a").first.click()
    expect(page.locator(".panel h2")).to_have_text("Sigmoid")


def test_a_layer_in_cost_and_a_signature_s_tensor_lead_to_their_boxes(server, page):
    page.goto(address(server, model="recurrent", view="cost"))
    page.get_by_role("link", name="dense", exact=True).click()
    expect(page.locator(".item.selected")).to_contain_text("kernel 3×2")
    page.get_by_placeholder("Find a name").fill("dense_1:0")
    page.locator(".hits button").first.click()
    expect(page.locator(".item.selected.output")).to_contain_text("dense_1")


def test_the_explorer_works_by_keyboard(server, page):
    page.goto(address(server, model="network/5", view="graph"))
    page.get_by_role("application").focus()
    for key, expected in (("ArrowDown", "conv2d"), ("ArrowUp", "image")):
        page.keyboard.press(key)
        expect(page.locator(".item.selected")).to_contain_text(expected)
    before = page.locator(".world").get_attribute("transform")
    page.keyboard.press("+")
    assert page.locator(".world").get_attribute("transform") != before


def test_hostile_names_stay_text_on_the_page_and_in_exports(server, page):
    page.goto(address(server, model="hostile.pb"))
    expect(page.locator("tbody").first).to_contain_text(HOSTILE)
    page.get_by_role("navigation").get_by_role("link", name="Graph").click()
    files = {}
    for form in ("SVG", "PNG"):
        with page.expect_download() as download:
            page.get_by_role("button", name=form).click()
        files[form] = download.value.path().read_bytes()
    assert HOSTILE in ElementTree.fromstring(files["SVG"]).itertext()
    assert files["PNG"].startswith(b"\x89PNG")
    assert page.locator("img").count() == 0


def test_a_signature_can_be_tried_and_frozen(server, page):
    page.goto(address(server, model="affine"))
    page.get_by_role("button", name="Try it").click()
    page.get_by_label("Inputs as JSON").fill('{"a": [[1, 1, 1]], "b": [[0, 0, 0]]}')
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("row").filter(has_text="12, 13, 14")).to_contain_text("y11")
    page.get_by_role("link", name="Convert").click()
    page.get_by_role("button", name="Freeze").click()
    with page.expect_download(timeout=60_000) as download:
        page.get_by_role("link", name="Download frozen.pb").click(timeout=60_000)
    assert tb_modelview.open(download.value.path()).weights().parameter_count == 3


def test_a_job_can_be_cancelled(server, page):
    def workers():
        """Not the shells that wait to remove the folders of results."""
        children = psutil.Process(server.process.pid).children()
        return [child for child in children if child.name() != "sh"]

    page.goto(address(server, model="endless"))
    page.get_by_role("button", name="Try it").click()
    page.get_by_role("button", name="Run").click()
    wait_for(workers)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    assert workers() == []


def test_a_distrusted_model_shows_the_command_instead(server, page):
    page.goto(address(server, model="file_writer"))
    page.get_by_role("button", name="Try it").click()
    expect(page.get_by_role("group", name="Command")).to_contain_text("tb-modelview run")
    expect(page.get_by_role("button", name="Run")).to_have_count(0)


def test_a_post_from_another_origin_is_refused(server, unwatched_page, tmp_path):
    page = unwatched_page
    with serve(tmp_path) as other:
        page.goto(address(other))
        expect(page.get_by_text("No models yet")).to_be_visible()
        target = f"{server.url}data/plugin/modelview/run?model=affine"
        # Not just the response: closing a page that is still navigating may never end.
        with page.expect_navigation(url=target) as response:
            page.evaluate(
                (
                    "action => document.body.appendChild("
                    "Object.assign(document.createElement('form'), "
                    "{action, method: 'post'})).submit()"
                ),
                target,
            )
    assert response.value.status == 403
