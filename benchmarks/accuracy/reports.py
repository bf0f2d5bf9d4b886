"""Write a report of each model, and open every view of it from `file://` with the network off.

Its explorer is set beside the tab's, as it starts and with random groups open.

Usage: python -m benchmarks.accuracy.reports ROOT...
"""

import base64
import contextlib
import gzip
import json
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from playwright.sync_api import Page

import tb_modelview
from benchmarks.browser import chromium
from tests.browser.conftest import address, hash_of, settle
from tests.servers import serve

_DRAWN = """() => [...document.querySelectorAll(".stage .item, .stage .edge, .stage text")].map(
    (each) => [each.dataset.id, each.dataset.from, each.dataset.to, each.textContent].join("|"))"""
_MOST_TOGGLED = 12


def contents_of(report: Path) -> dict:
    packed = re.search(r'id="contents">([^<]*)<', report.read_text())[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def watch(page: Page) -> list[str]:
    """Gives the list to which its errors and requests are added. The layout's worker is a blob."""
    faults = []
    page.context.set_offline(True)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append("a dialog opened"))
    page.on(
        "request",
        lambda r: r.is_navigation_request() or r.url.startswith("blob:") or faults.append(r.url),
    )
    return faults


def problems_by_view(page: Page, report: Path) -> dict[str, list[str]]:
    page.goto(report.as_uri())
    settle(page)
    found = {}
    for link in page.get_by_role("navigation", name="Views").get_by_role("link").all():
        link.click()
        settle(page)
        found[link.inner_text()] = page.locator(".problem").all_inner_texts()
    return found


def some_groups(atlas: dict, seed: int) -> str:
    """For `toggled`: a few groups, each with those around it open."""
    parents = {card["item"]["id"]: card["item"]["parent"] for card in atlas["cards"]}
    groups, choose = sorted(set(parents.values()) - {""}), random.Random(seed)
    opened = set()
    for group in choose.sample(groups, min(len(groups), choose.randint(1, _MOST_TOGGLED))):
        while group:
            opened.add(group)
            group = parents[group]
    return "\n".join(sorted(opened ^ set(atlas["opened"])))


def _asks_for_shapes(request) -> bool:
    return "/graph_shapes?" in request.url


def drawn(page: Page, url: str) -> list[str]:
    """With the edges' shapes, which come after the drawing."""
    page.goto("about:blank")
    is_live = url.startswith("http")
    with page.expect_request_finished(_asks_for_shapes) if is_live else contextlib.nullcontext():
        page.goto(url)
        settle(page)
    page.wait_for_timeout(200)
    return sorted(page.evaluate(_DRAWN))


def scenes_of_both(pages: tuple[Page, Page], report: Path, server, seeds, **route):
    """`route` names the model to the server, and any base."""
    contents = contents_of(report)
    kind = "changes" if "base" in route else "graph"
    atlas = contents["answers"].get(f"{kind} {next(iter(contents['signatures']), '')}")
    for toggled in ["", *(some_groups(atlas, seed) for seed in seeds)] if atlas else []:
        shown = {"view": "graph", "fold": "1", "toggled": toggled}
        own = shown | ({"base": contents["base"]["path"]} if "base" in route else {})
        yield (
            drawn(pages[0], report.as_uri() + hash_of(**own)),
            drawn(pages[1], address(server, **route, **shown)),
        )


def main(roots: list[Path], out: Path) -> None:
    counts = Counter()
    with chromium() as browser:
        offline, online = browser.new_page(), browser.new_page()
        faults = watch(offline)
        for root in roots:
            with serve(root) as server:
                for path in (row["path"] for row in server.models() if not row["error"]):
                    report = out / f"{counts['reports']}.html"
                    size = tb_modelview.open(root / path).report(report).size
                    problems = {v: p for v, p in problems_by_view(offline, report).items() if p}
                    pairs = list(
                        scenes_of_both((offline, online), report, server, [1, 2], model=path)
                    )
                    unequal = [set(ours) ^ set(theirs) for ours, theirs in pairs if ours != theirs]
                    counts.update(reports=1, scenes=len(pairs), unequal=len(unequal))
                    counts.update(faults=len(faults), with_a_problem_shown=bool(problems))
                    print(path, size, *filter(None, [faults, problems, unequal]), flush=True)
                    faults.clear()
                online.goto("about:blank")
    print(dict(counts))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main([Path(root).resolve() for root in sys.argv[1:]], Path(scratch))
