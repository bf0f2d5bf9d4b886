import json
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import address, settle
from tests.corpus import CASES, CORPUS, needs_corpus
from tests.servers import serve


@needs_corpus
@pytest.mark.parametrize("root", [CORPUS, CASES], ids=["corpus", "cases"])
def test_every_model_draws(page, root):
    with serve(root) as server:
        for model in (model for model in server.models() if not model["error"]):
            page.goto(address(server, model=model["path"], view="graph"))
            expect(page.locator("h1 .name")).to_have_attribute("title", model["path"])
            settle(page)
            assert page.locator(".problem").count() == 0, model["path"]
            assert page.locator(".item").count() > 0, model["path"]
            if model["kind"] != "event_file":
                assert "node" in server.get(f"data/plugin/graphs/graph?run={quote(model['path'])}")
        assert json.loads(server.get("data/plugins_listing"))["modelview"]["enabled"]
        page.goto("about:blank")  # while the server can still answer what the page has asked
