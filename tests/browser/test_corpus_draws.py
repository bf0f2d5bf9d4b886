import json
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import address, settle
from tests.browser.geometry import measured_with_groups_open
from tests.corpus import CASES, CORPUS, needs_corpus
from tests.servers import serve


def is_misfit(model):
    """TensorFlow will not import it either: it parses a scalar as a batch."""
    return model["path"].endswith("parse_example_graph_def.pbtxt")


@needs_corpus
@pytest.mark.parametrize("root", [CORPUS, CASES], ids=["corpus", "cases"])
def test_every_model_draws(page, root):
    with serve(root) as server:
        for model in (model for model in server.models() if not model["error"]):
            page.goto(address(server, model=model["path"], view="graph"))
            expect(page.locator("h1 .name")).to_have_attribute("title", model["path"])
            settle(page)
            problems = page.locator(".problem:not(.conflicts)" if is_misfit(model) else ".problem")
            assert problems.count() == 0, model["path"]
            assert page.locator(".item").count() > 0, model["path"]
            if model["kind"] != "event_file":
                assert "node" in server.get(f"data/plugin/graphs/graph?run={quote(model['path'])}")
        assert json.loads(server.get("data/plugins_listing"))["modelview"]["enabled"]
        page.goto("about:blank")  # while the server can still answer what the page has asked


@needs_corpus
def test_with_groups_open_every_edge_touches_its_boxes(page):
    with serve(CORPUS) as server:
        models = [model["path"] for model in server.models() if not model["error"]]
        found = {model: measured_with_groups_open(page, server, model) for model in models}
        page.goto("about:blank")
    print(len(found), "models,", sum(each["edges"] for each in found.values()), "edges")
    assert {model: each["faults"] for model, each in found.items() if each["faults"]} == {}
    assert sum(each["open"] for each in found.values()) > len(found)
