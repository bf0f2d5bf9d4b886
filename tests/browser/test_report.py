"""A report, opened from its file with the network off."""

import shutil

import pytest
from playwright.sync_api import expect

import tb_modelview
from benchmarks.accuracy import reports
from tb_modelview import limits
from tests.browser.conftest import address, column, downloaded, hash_of, open_view, settle
from tests.graphs import node, source, write_graph
from tests.servers import serve

CLOSED_GROUP = ".item[data-id$='/']:not(.open)"
MARKUP = '</script><img src=x onerror="alert(1)"><!--<script>'


@pytest.fixture
def offline(browser):
    """Any error on the console, any dialog and any request fails the test."""
    with browser.new_page(viewport={"width": 1300, "height": 850}) as page:
        faults = reports.watch(page)
        yield page
        assert faults == []


@pytest.fixture(scope="module")
def server(zoo):
    with serve(zoo) as running:
        yield running


@pytest.fixture
def out(tmp_path):
    return tmp_path / "report.html"


def visit(page, report, **route):
    page.goto(report.as_uri() + hash_of(**route))
    settle(page)


def test_every_view_opens(offline, zoo, out):
    tb_modelview.open(zoo / "network/2").report(out, base=zoo / "network/1")
    views = "Signatures", "Graph", "Summary", "Weights", "Check", "Diff", "Op list"
    assert reports.problems_by_view(offline, out) == {view: [] for view in views}


@pytest.mark.parametrize("suffix", [".keras", ".tflite", ".weights.h5"])
def test_other_formats_have_the_views_that_suit_them(offline, format_zoo, out, suffix):
    tb_modelview.open(min((format_zoo / "pipeline").glob(f"*{suffix}"))).report(out)
    found = reports.problems_by_view(offline, out)
    assert not any(found.values())
    assert ("Weights" in found, "Audit" in found) == (True, suffix != ".weights.h5")


@pytest.mark.parametrize(
    "route",
    [
        {"model": "transformer"},
        {"model": "recurrent"},
        {"model": "training/graph.pbtxt"},
        {"model": "network/5", "base": "network/1"},
    ],
    ids=lambda route: route["model"],
)
def test_the_explorer_draws_what_the_tab_draws(offline, page, server, zoo, out, route):
    base = zoo / route["base"] if "base" in route else None
    tb_modelview.open(zoo / route["model"]).report(out, base=base)
    pairs = list(reports.scenes_of_both((offline, page), out, server, range(3), **route))
    assert len({tuple(ours) for ours, _ in pairs}) > 1
    for ours, theirs in pairs:
        assert ours == theirs


def test_links_and_searches_lead_into_the_graph(offline, zoo, out):
    model = tb_modelview.open(zoo / "network/1")
    model.report(out)
    visit(offline, out)
    panel = offline.get_by_role("complementary", name="Selection")
    tensors = column(offline, "Tensors of serving_default", 4)
    expect(tensors.get_by_role("link")).to_have_count(tensors.count())
    tensors.get_by_role("link").last.click()
    expect(panel).to_contain_text("Output")
    open_view(offline, "Summary")
    layer = next(row for row in model.summary().layers if row.parameters)
    offline.get_by_role("link", name=layer.name, exact=True).click()
    expect(panel).to_contain_text(layer.path)
    offline.get_by_role("searchbox").fill("/^conv2d$/")
    offline.locator(".hits button").first.click()
    expect(panel.get_by_role("heading", level=2)).to_have_text("Conv2D")
    offline.go_back()
    expect(column(offline, "Layers").first).to_be_visible()


@pytest.mark.parametrize("text", ["kernel", "ReadVariableOp", "output_0:0", "padding="])
def test_a_search_finds_what_it_finds_in_the_tab(offline, page, server, zoo, out, text):
    tb_modelview.open(zoo / "network/1").report(out)
    visit(offline, out, view="graph", search=text)
    page.goto(address(server, model="network/1", view="graph", search=text))
    expect(page.locator(".hits button").first).to_be_attached()
    expect(offline.locator(".hits button")).to_have_text(
        page.locator(".hits button").all_text_contents()
    )


def test_each_spelling_of_a_name_leads_where_it_does_in_the_tab(offline, page, server, zoo, out):
    model = tb_modelview.open(zoo / "network/1")
    model.report(out)
    answers = reports.contents_of(out)["answers"]
    cards = answers["graph serving_default"]["cards"]
    panel = next(card["details"] for card in cards if card["details"]["op"] == "Conv2D")
    (output,) = answers["signatures"]["signatures"][0]["signature"]["outputs"].values()
    origin, short = panel["origin"], panel["id"].partition("/")[2]
    for text in (output["name"], origin, f"{origin}:output:0", f"{short}:0", panel["layer"]):
        found = []
        for shown, url in ((page, address(server, model="network/1")), (offline, out.as_uri())):
            shown.goto("about:blank")
            shown.goto(
                url.partition("#")[0] + hash_of(model="network/1", view="graph", search=text)
            )
            found.append(shown.locator(".hits button").first.text_content())
        assert found[0] == found[1], text


def test_text_from_the_model_stays_text(offline, tmp_path, out):
    folder = tmp_path / MARKUP.replace("/", "")
    folder.mkdir()
    graph = write_graph(folder / "a.pb", source(MARKUP), node("__proto__", MARKUP, MARKUP))
    tb_modelview.open(graph).report(out)
    reports.problems_by_view(offline, out)
    assert offline.title() == str(graph)
    expect(column(offline, "Stripped op list").filter(has_text=MARKUP)).to_have_count(1)
    expect(offline.locator("img")).to_have_count(0)


def test_the_verdict_of_a_gate_is_on_top(offline, zoo, tmp_path, out, cli):
    (policy := tmp_path / "gate.toml").write_text('targets = ["tf:2.1"]\nmax_parameters = 1')
    gate = cli("gate", zoo / "network/1", "--policy", policy, "--report", out, "--json", status=1)
    visit(offline, out)
    expect(offline.locator(".findings li > .name")).to_have_text(
        [finding["code"] for finding in gate.json["findings"]]
    )
    open_view(offline, "Check")
    expect(offline.locator(".gate")).to_contain_text("Gate failed")
    expect(offline.get_by_role("combobox", name="Target")).to_have_value("tf:2.1")


def test_what_is_left_out_of_a_large_graph_is_said(offline, zoo, out, monkeypatch):
    monkeypatch.setattr(limits, "REPORT_CARDS", 1)
    said, *_ = tb_modelview.open(zoo / "transformer").report(out).left_out
    visit(offline, out, view="graph")
    expect(offline.locator(".notice")).to_contain_text(said)
    offline.locator(CLOSED_GROUP).first.dblclick()
    expect(offline.locator(".crumbs")).to_contain_text("the report lacks their contents")


def test_a_notebook_shows_it_in_a_frame(offline, zoo):
    offline.set_content(tb_modelview.open(zoo / "network/1")._repr_html_())
    frame = offline.frame_locator("iframe")
    frame.get_by_role("navigation", name="Views").get_by_role("link", name="Graph").click()
    frame.locator(CLOSED_GROUP).first.dblclick()
    expect(frame.locator(".item.open")).not_to_have_count(0)


def test_the_tab_downloads_it_with_the_changes_on_show(page, offline, server, out):
    page.goto(address(server, model="network/5", view="diff"))
    shutil.copy(downloaded(page, page.get_by_role("link", name="Report")), out)
    expect(page.locator(".sentences li").first).to_be_visible()
    sentences = page.locator(".sentences li").all_inner_texts()
    visit(offline, out, view="diff")
    assert offline.locator(".sentences li").all_inner_texts() == sentences != []
