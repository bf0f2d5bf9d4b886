"""An open view, and a link to it, while the logdir changes."""

import os
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import add_signature, address, column, in_both_hosts, open_tab, settle
from tests.graphs import dense_graph, edit_saved_model
from tests.servers import serve, wait_for


@pytest.fixture
def page(unwatched_page):
    """A request that meets a change of files may fail, which the console reports."""
    return unwatched_page


def replace_variables(model, source):
    shutil.copytree(source / "variables", model / "variables", dirs_exist_ok=True)


@in_both_hosts
def test_a_link_to_the_only_model_still_opens_it_beside_a_second(page, tmp_path, is_embedded):
    dense_graph(tmp_path / "first.pb")
    with serve(tmp_path) as server:
        tab = open_tab(page, server, is_embedded)
        expect(tab.get_by_text("Likely inputs and outputs")).to_be_visible()
        link = page.url
        dense_graph(tmp_path / "another.pb")
        wait_for(lambda: len(server.models()) == 2)
        page.goto("about:blank")
        page.goto(link)
        expect(tab.get_by_role("heading", level=1)).to_have_text("first.pb")


def test_a_view_follows_when_only_the_variables_are_replaced(page, zoo, tmp_path):
    model = shutil.copytree(zoo / "network/2", tmp_path / "model")
    with serve(tmp_path) as server:
        page.goto(address(server, model="model", view="weights", stats="1"))
        settle(page)
        before = page.locator("tbody").inner_text()
        page.get_by_role("searchbox").focus()
        replace_variables(model, zoo / "network/3")
        expect(page.locator("tbody")).not_to_have_text(before, use_inner_text=True)
        expect(page.get_by_role("searchbox")).to_be_focused()


def test_a_diff_follows_the_model_that_it_compares_with(page, zoo, tmp_path):
    old = shutil.copytree(zoo / "network/2", tmp_path / "model/1")
    shutil.copytree(zoo / "network/2", tmp_path / "model/2")
    with serve(tmp_path) as server:
        page.goto(address(server, model="model/2", view="diff"))
        expect(page.get_by_text("No difference")).to_be_visible()
        replace_variables(old, zoo / "network/3")
        expect(column(page, "Changed weights")).to_have_text(["changed"])


def test_a_view_follows_a_server_that_restarts_on_changed_files(page, tmp_path):
    dense_graph(tmp_path / "model.pb", size=4)
    with serve(tmp_path) as first:
        page.goto(address(first, model="model.pb", view="weights"))
        expect(column(page, "Weights", 2)).to_have_text(["float32[4, 4]"])
    expect(page.get_by_text("TensorBoard does not answer")).to_be_visible()
    dense_graph(tmp_path / "model.pb", size=9)
    with serve(tmp_path) as second:
        second.models()
        # The new server has another port; the page sees it at the old one.
        page.route(
            f"{first.url}**",
            lambda route: route.continue_(url=route.request.url.replace(first.url, second.url)),
        )
        expect(page.get_by_text("TensorBoard does not answer")).to_have_count(0)
        expect(column(page, "Weights", 2)).to_have_text(["float32[4, 9]"])


@pytest.fixture(scope="module")
def server(zoo, tmp_path_factory):
    logdir = tmp_path_factory.mktemp("changing")
    add_signature(shutil.copytree(zoo / "affine", logdir / "model"), "extra")
    dense_graph(logdir / "dense.pb")
    with serve(logdir) as running:
        running.logdir = logdir
        yield running


def test_a_signature_that_is_gone_gives_way_to_the_default(server, page):
    page.goto(address(server, model="model", view="cost", signature="extra"))
    expect(page.get_by_label("Signature")).to_have_value("extra")
    settle(page)
    edit_saved_model(server.logdir / "model", lambda meta: meta.signature_def.pop("extra"))
    expect(page.locator(".notice")).to_contain_text('no signature "extra". The default is shown')
    settle(page)
    expect(page.locator(".problem")).to_have_count(0)
    expect(column(page, "Cost").first).to_be_visible()
    assert "extra" not in page.url


@pytest.mark.parametrize(
    ("route", "content"),
    [
        ({"view": "graph", "function": "gone"}, ".item"),
        ({"view": "ops", "table": "text", "function": "gone"}, ".source"),
        ({"view": "graph", "base": "gone"}, ".item"),
        ({"view": "weights", "tensor": "gone"}, "tbody"),
        ({"view": "ops", "meta_graph": "7"}, "tbody"),
    ],
    ids=["function", "function as text", "base", "tensor", "meta graph"],
)
def test_any_other_choice_that_is_gone_gives_way_too(server, page, route, content):
    page.goto(address(server, model="dense.pb", **route))
    expect(page.locator(".notice")).to_contain_text(list(route.values())[-1])
    expect(page.locator(content).first).to_be_visible()
    expect(page.locator(".problem")).to_have_count(0)


@pytest.mark.parametrize("status", [409, 503])
def test_a_passing_failure_is_tried_again(server, page, status):
    page.route("**/weights?*", lambda r: r.fulfill(status=status, json={"error": "No."}), times=1)
    page.goto(address(server, model="dense.pb", view="weights"))
    expect(column(page, "Weights")).to_have_text(["w"])


def test_a_view_that_got_no_answer_recovers_by_itself(server, page):
    page.route("**/weights?*", lambda route: route.abort(), times=1)
    page.goto(address(server, model="dense.pb", view="weights"))
    expect(column(page, "Weights")).to_have_text(["w"])


def test_a_link_through_a_symbolic_link_opens_what_that_leads_to(page, zoo, tmp_path):
    shutil.copytree(zoo / "network", tmp_path / "svc")
    (tmp_path / "prod").symlink_to("svc/2")
    (tmp_path / "all").symlink_to("svc")
    with serve(tmp_path) as server:
        page.goto(address(server, model="prod", view="diff", base="all/1"))
        expect(page.get_by_role("heading", level=1)).to_have_text("svc/2")
        expect(page.get_by_text("No difference")).to_be_visible()


def test_a_model_whose_name_is_not_utf8_opens_from_the_list(page, zoo, tmp_path):
    shutil.copytree(zoo / "affine", tmp_path / os.fsdecode(b"caf\xe9"))
    dense_graph(tmp_path / "other.pb")
    with serve(tmp_path) as server:
        page.goto(address(server))
        page.get_by_role("link", name="caf").click()
        expect(page.get_by_text("float32[?, 3]").first).to_be_visible()
