"""What a model holds or returns is shown as it is: every digit, every character in its place."""

import json
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import address, column, open_view, settle
from tests.graphs import constant, edit_saved_model, node, source, write_graph
from tests.servers import serve

LARGE = 2**63 - 25
INT64 = {"type": 9}
FORGED = "safe\u202efdp.exe\x1b[31m\nFound none"
SPELLED = r"safe\u202efdp.exe\u001b[31m\nFound none"
HEBREW = ["\u05d0\u05d1", "\u05d2\u05d3"]

UNSEEN_CHARACTERS = r"""() => {
    const titles = [...document.querySelectorAll("[title]")].map(element => element.title);
    return [document.body.textContent, ...titles].join("").match(/[\u202e\x1b]/g);
}"""
LEFT_EDGES = """(element, words) => words.map(word => {
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (!texts.nextNode().data.includes(word));
    const [range, start] = [new Range(), texts.currentNode.data.indexOf(word)];
    range.setStart(texts.currentNode, start);
    range.setEnd(texts.currentNode, start + word.length);
    return range.getBoundingClientRect().left;
})"""


def id_table():
    types = {"key_dtype": INT64, "value_dtype": INT64}
    return [
        constant("ids", [LARGE, *range(15)], "int64"),
        constant("ranks", [30521] * 16, "int64"),
        node("table", "HashTableV2", **types),
        node("fill", "LookupTableImportV2", "table", "ids", "ranks", Tin=INT64, Tout=INT64),
    ]


def forge_names(meta):
    signature = meta.signature_def[FORGED]
    signature.CopyFrom(meta.signature_def["serving_default"])
    signature.method_name = FORGED
    meta.meta_info_def.tensorflow_version = FORGED
    meta.collection_def[FORGED].node_list.value.append(FORGED)


@pytest.fixture(scope="module")
def server(zoo, tmp_path_factory):
    logdir = tmp_path_factory.mktemp("values")
    write_graph(
        logdir / "outputs.pb",
        node("id", "Placeholder", dtype=INT64, shape={"shape": {"dim": [{"size": 2}]}}),
        node("same_id", "Identity", "id", T=INT64),
        source("scores", [24]),
        node("score", "Identity", "scores"),
    )
    write_graph(
        logdir / "stored.pb",
        *id_table(),
        constant("w", [0.12345678, 30521]),
        constant("words", HEBREW * 8, "string"),
    )
    write_graph(
        logdir / "forged\u202e.pb",
        source(FORGED),
        constant(f"w{FORGED}", [1, 2]),
        constant("other", [1, 2]),
        node("y", f"Op{FORGED}", FORGED, f"w{FORGED}", "other"),
    )
    edit_saved_model(shutil.copytree(zoo / "affine", logdir / "forged"), forge_names)
    shutil.copytree(zoo / "examples", logdir / "examples")
    with serve(logdir) as running:
        running.models()
        yield running


def test_try_it_shows_exact_values_and_counts_what_is_not_finite(server, page):
    page.goto(address(server, model="outputs.pb"))
    page.get_by_role("button", name="Try it").click()
    inputs = {"id": [30521, LARGE], "scores": [0.1, 30521.5, *[1] * 20, np.nan, np.inf]}
    page.get_by_label("Inputs as JSON").fill(json.dumps(inputs))
    page.get_by_role("button", name="Run").click()
    rows = page.get_by_role("group", name="Outputs").locator("tbody tr")
    expect(rows).to_have_count(2)
    ids, scores = (row.locator("td") for row in rows.all())
    expect(ids).to_have_text(["same_id", "int64[2]", "30521", str(LARGE), f"30521, {LARGE}"])
    first_values = f"0.1, 30521.5, {'1, ' * 10}…"
    expect(scores).to_have_text(
        ["score", re.compile("1 NaN.*1 Inf"), "0.1", "30521.5", first_values]
    )


def test_stored_values_and_table_entries_keep_their_digits(server, page):
    page.goto(address(server, model="stored.pb", view="weights", stats="1", tensor="ids"))
    panel = page.locator(".thirds")
    expect(panel).to_contain_text(f"0 to {LARGE}")
    expect(panel).to_contain_text(f"{LARGE}, 0, 1")
    expect(column(page, "Weights", 7).first).to_have_text(str(LARGE))
    expect(column(page, "Lookup tables", 5)).to_contain_text(f"{LARGE}: 30521")
    page.get_by_role("link", name="w", exact=True).click()
    expect(panel).to_contain_text("0.12345678, 30521")


def test_a_features_default_keeps_its_digits(server, page):
    def with_a_large_default(route):
        answer = route.fetch().json()
        answer["signatures"][0]["examples"][0]["features"][2]["default"] = [LARGE]
        route.fulfill(json=answer)

    page.route("**/signatures?*", with_a_large_default)
    page.goto(address(server, model="examples"))
    expect(column(page, "Features of records", 5)).to_have_text(["", '["Oslo"]', f"[{LARGE}]", ""])


@pytest.mark.parametrize("model", ["forged", "forged\u202e.pb"], ids=["signature", "graph"])
def test_control_and_direction_characters_are_spelled_out_in_every_view(server, page, model):
    page.goto(address(server))
    expect(page.locator("tbody tr").first).to_be_visible()
    assert page.evaluate(UNSEEN_CHARACTERS) is None
    page.goto(address(server, model=model))
    expect(page.locator(".name").filter(has_text=SPELLED).first).to_be_visible()
    for view in page.locator("nav.tabs a").all_inner_texts():
        open_view(page, view)
        settle(page)
        assert page.evaluate(UNSEEN_CHARACTERS) is None, view


def test_a_name_that_is_spelled_out_still_leads_to_its_node(server, page):
    page.goto(address(server, model="forged\u202e.pb", view="ops", table="sources"))
    page.get_by_role("link", name="safe").first.click()
    expect(page.locator(".item.selected")).to_contain_text(r"safe\u202e")


def test_right_to_left_words_stay_in_their_order(server, page):
    page.goto(address(server, model="stored.pb", view="weights", tensor="words"))
    values = page.locator(".thirds code").filter(has_text=HEBREW[0])
    first, second = values.evaluate(LEFT_EDGES, HEBREW)
    assert first < second
    assert values.text_content().startswith(f'"{HEBREW[0]}", "{HEBREW[1]}"')
