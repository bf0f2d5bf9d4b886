"""Try it, Freeze and Convert: what is typed, what comes back, and how long it stays."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

import tb_modelview
from tests.browser.conftest import add_signature, address, column, downloaded, open_view
from tests.graphs import node, source, write_graph
from tests.servers import serve


@pytest.fixture(scope="module")
def logdir(zoo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    for name in ("affine", "examples", "endless"):
        shutil.copytree(zoo / name, folder / name)
    add_signature(folder / "affine", "first")
    write_graph(folder / "recent.pb", source(), node("y", "Xlog1py", "x", "x"))
    return folder


@pytest.fixture(scope="module")
def server(logdir):
    with serve(logdir) as running:
        yield running


def try_it(page):
    page.get_by_role("button", name="Try it").first.click()
    return page.get_by_label("Inputs as JSON")


def test_the_features_of_an_example_can_be_typed(server, page):
    page.goto(address(server, model="examples"))
    box = try_it(page)
    expect(box).to_be_enabled()
    offered = box.input_value()
    box.fill('{"age": 3}')
    page.get_by_role("button", name="Run").click()
    expect(page.locator(".problem")).to_have_text('The feature "age" takes 2 values, not 1.')
    assert list(json.loads(offered)) == ["age", "city", "clicks", "path"]
    box.fill('{"age": [3, 4]}')
    page.get_by_role("button", name="Run").click()
    expect(column(page, "Outputs", 5)).to_contain_text(["3, 4", '"Oslo"'])
    box.fill('{"age": [3, 5]}')
    expect(column(page, "Outputs")).to_have_count(0)


def test_typed_inputs_are_kept_while_another_view_is_open(server, page):
    page.goto(address(server, model="affine"))
    try_it(page).fill('{"a": [[1, 2, 3]]')
    page.get_by_label("Also fetch").fill("mul")
    page.get_by_label("Find the first NaN").check()
    open_view(page, "Graph")
    expect(page.get_by_role("application")).to_be_visible()
    open_view(page, "Signatures")
    expect(page.get_by_label("Inputs as JSON")).to_have_value('{"a": [[1, 2, 3]]')
    expect(page.get_by_label("Also fetch")).to_have_value("mul")
    expect(page.get_by_label("Find the first NaN")).to_be_checked()


def test_a_failed_example_leaves_the_typed_inputs_alone(server, unwatched_page):
    page = unwatched_page
    page.goto(address(server, model="affine", shapes="a=1"))
    try_it(page).fill("{}")
    page.get_by_role("button", name="Fill in an example").click()
    expect(page.locator(".problem")).to_contain_text("it cannot be [1]")
    expect(page.get_by_label("Inputs as JSON")).to_have_value("{}")


def test_a_running_job_can_be_cancelled_after_a_look_elsewhere(server, page):
    page.goto(address(server, model="endless"))
    try_it(page)
    page.get_by_role("button", name="Run").press("Enter")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.get_by_role("button", name="Run")).to_be_focused()
    open_view(page, "Ops")
    open_view(page, "Signatures")
    page.get_by_role("button", name="Cancel").press("Enter")
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    expect(page.get_by_role("button", name="Run")).to_be_focused()


def test_a_frozen_graph_is_shown_only_beside_the_settings_that_made_it(server, page):
    page.goto(address(server, model="affine", view="export"))
    page.get_by_role("button", name="Freeze").click()
    outcome = page.locator(".badge.good, a[href*=job_file]")
    expect(outcome).to_contain_text(["verified", "Download frozen.pb"], timeout=60_000)
    page.get_by_label("Signature").select_option("first")
    expect(outcome).to_have_count(0)
    page.get_by_label("Signature").select_option("")
    expect(outcome).to_have_count(2)
    page.get_by_label("Input shapes").fill("a=1,3")
    page.keyboard.press("Enter")
    expect(outcome).to_have_count(0)


def test_an_optimized_graph_comes_with_what_each_pass_did(server, page, logdir, tmp_path):
    model = tb_modelview.open(logdir / "affine")
    frozen = model.freeze(tmp_path / "a.pb", optimize=True, verify=False)
    page.goto(address(server, model="affine", view="export"))
    page.get_by_label("Optimize").check()
    page.get_by_role("button", name="Freeze").click()
    expect(column(page, "Passes")).to_have_text([each.name for each in frozen.passes])
    file = downloaded(page, page.get_by_role("link", name="Download frozen.pb"))
    assert tb_modelview.diff(tmp_path / "a.pb", file).identical


def test_measured_times_are_listed_by_layer_and_colour_the_graph(server, unwatched_page, logdir):
    page = unwatched_page
    layers = {row.name for row in tb_modelview.open(logdir / "affine").summary().layers}
    page.goto(address(server, model="affine", view="cost"))
    page.get_by_role("button", name="Measure").click()
    expect(column(page, "Time by layer")).to_have_count(12)
    assert set(column(page, "Time by layer").all_inner_texts()) < layers
    page.get_by_role("link", name="Colour the graph by time").click()
    expect(page.get_by_label("Colour")).to_have_value("seconds")
    expect(page.locator(".item").filter(has_text=re.compile(r"\d [µm]s")).first).to_be_visible()
    page.get_by_label("Show").select_option("signature first")
    expect(page.locator(".problem")).to_contain_text("Another signature")


def test_a_conversion_shows_the_findings_of_the_command_line(server, page, logdir, tmp_path):
    model = tb_modelview.open(logdir / "recent.pb")
    findings = model.convert(tmp_path / "out.pbtxt", for_target="tf:1.15").findings
    assert "blocker" in {finding.severity for finding in findings}
    page.goto(address(server, model="recent.pb", view="export"))
    page.get_by_label("Repair for").select_option("tf:1.15")
    file = downloaded(page, page.get_by_role("button", name="Download"))
    assert file.read_bytes() == (tmp_path / "out.pbtxt").read_bytes()
    expect(page.locator(".findings li")).to_contain_text([found.message for found in findings])
    page.get_by_label("Repair for").select_option("")
    expect(page.locator(".findings li")).to_have_count(0)


def test_confirm_turns_a_prediction_into_a_trial(server, page):
    page.goto(address(server, model="affine", view="check", target="serving:2.22"))
    title = page.get_by_role("heading", name="serving:2.22")
    expect(title).to_contain_text("predicted")
    page.get_by_role("button", name="Confirm").click()
    expect(title).to_contain_text("confirmed", timeout=60_000)
    expect(page.get_by_text("It loads, and runs 2 signatures.")).to_be_visible()
    page.get_by_role("combobox", name="Target").select_option("serving:2.15")
    expect(page.get_by_role("heading", name="serving:2.15")).to_contain_text("predicted")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator(".problem")).to_contain_text("tensorflow==2.15", timeout=60_000)
