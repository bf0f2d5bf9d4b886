"""Seconds from the start of a viewer's command to its first drawn graph."""

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import Error

from benchmarks.browser import chromium
from benchmarks.processes import BIN, OURS, Measure, command, fetch, peak_megabytes, server
from tools.environments import environment

CAP_SECONDS = 45
_SETTLING_SECONDS = 2  # a new browser keeps a core busy for a while
_READING_SECONDS = 1  # that a person spends on a view
PEER_SCRIPTS = Path(__file__).with_name("peer_scripts.py")
OUR_PAGE = "data/plugin_entry.html?name=modelview#modelview&p.modelview.view="
_SOFTWARE_GL = ("--use-angle=swiftshader", "--enable-unsafe-swiftshader")
# Model Explorer has no flag that stops its check for updates.
_OFFLINE_EXPLORER = (
    "import collections, model_explorer.cmdline as c, model_explorer.server as s;"
    "s._check_new_version = lambda *_, **__: collections.defaultdict(str); c.main()"
)
# Each viewer's page reports on the console, which works even while its main thread is busy.
_WATCH = """
const drawn = () => requestAnimationFrame(() => requestAnimationFrame(() => console.info("DRAWN")));
const timer = setInterval(() => { if (%s) { clearInterval(timer); drawn(); } }, 10);
"""
_GL_HOOK = """
const gl = WebGL2RenderingContext.prototype, draw = gl.drawElementsInstanced;
gl.drawElementsInstanced = function (...rest) {
  window.hasDrawn ||= rest[4] > 0 && !!this.canvas.closest?.("webgl-renderer");
  draw.call(this, ...rest);
};
"""
_IS_DRAWN = {
    "tb-modelview": 'document.querySelector(".item")',
    "Netron": 'document.querySelector("body.default .graph-node")',
    "Model Explorer": "window.hasDrawn",
    "Graphs tab": """["tf-graph-dashboard", "tf-graph-board", "tf-graph", "tf-graph-scene"]
        .reduce((root, tag) => root?.querySelector(tag)?.shadowRoot, document)
        ?.querySelector("g.node")""",
}
VIEWERS = tuple(_IS_DRAWN)
# What no viewer in Python can beat: the standard library's server, and a page without a script.
FLOOR = "floor"
_IS_DRAWN[FLOOR] = _IS_DRAWN["tb-modelview"]
_FILE_SERVER = (
    "import http.server as s, os, sys; os.chdir(sys.argv[1]);"
    "address = sys.argv[3], int(sys.argv[5]);"
    "s.ThreadingHTTPServer(address, s.SimpleHTTPRequestHandler).serve_forever()"
)


def _launch(viewer: str, model: Path, scratch: str) -> tuple[list[object], str, str]:
    """The server's command, the page to open, and a route that answers once it is ready."""
    file = model / "saved_model.pb" if model.is_dir() else model
    if viewer == "tb-modelview":
        return [OURS, "serve", model, "--no-browser"], OUR_PAGE + "graph", OUR_PAGE
    if viewer == FLOOR:
        Path(scratch, "index.html").write_text('<p class="item">A box')
        return [sys.executable, "-c", _FILE_SERVER, scratch], "", ""
    if viewer == "Graphs tab":
        flags = ["--load_fast=false", "--modelview_graphs_tab=false"]
        return (
            [BIN / "tensorboard", "--logdir", scratch, *flags],
            "#graphs",
            "data/plugin/graphs/info",
        )
    python = environment("peers", "3.11", "netron==9.3.8", "ai-edge-model-explorer==0.1.34")
    if viewer == "Netron":
        return [python.with_name("netron"), file], "", ""
    source = {
        "url": str(file),
        "adapterId": "builtin_tf_mlir" if model.is_dir() else "builtin_graphdef",
    }
    page = "?data=" + quote(json.dumps({"models": [source]}))
    return [python, "-c", _OFFLINE_EXPLORER, file, "--no_open_in_browser"], page, ""


def first_drawing(viewer: str, model: Path, is_idle: bool = False) -> Measure:
    """The browser is opened before the clock starts: just before, unless `is_idle`."""
    flags = _SOFTWARE_GL if viewer == "Model Explorer" else ()
    with chromium(*flags) as browser, tempfile.TemporaryDirectory() as scratch:
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.add_init_script((_GL_HOOK if flags else "") + _WATCH % _IS_DRAWN[viewer])
        time.sleep(_SETTLING_SECONDS if is_idle else 0)
        words, path, ready = _launch(viewer, model, scratch)
        started, converter, finished = time.perf_counter(), Measure(0, 0), False

        def left() -> float:
            return max(CAP_SECONDS - (time.perf_counter() - started), 0.001)

        if viewer == "Graphs tab":
            converter = command(sys.executable, PEER_SCRIPTS, "events", model, scratch)
        with server(*words) as (url, process):
            page.context.add_cookies([{"name": "consent", "value": "1", "url": url}])
            while fetch(url + ready) in (b"", b"{}") and left() > 0.001:
                pass
            with contextlib.suppress(Error):
                with page.expect_console_message(
                    lambda m: m.text == "DRAWN", timeout=left() * 1000
                ):
                    page.goto(url + path, wait_until="commit")
                finished = True
            seconds = time.perf_counter() - started
            return Measure(seconds, max(peak_megabytes(process), converter.megabytes), finished)


def clicks(model: Path) -> dict[str, float]:
    """With the server up and its first view read: seconds until each view has all its answers."""
    wait = """async (link) => {
      const started = performance.now();
      link.click();
      do await new Promise(requestAnimationFrame);
      while (document.querySelector(".busy, [aria-busy=true], .verdict > .muted"));
      return (performance.now() - started) / 1000;
    }"""
    with chromium() as browser, server(OURS, "serve", model, "--no-browser") as (url, _):
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        while not fetch(url + OUR_PAGE):
            pass
        page.goto(url + OUR_PAGE + "signatures")
        page.get_by_text("Op types").wait_for(timeout=60_000)
        found = {}
        for link in page.locator(".tabs a").all()[1:]:
            time.sleep(_READING_SECONDS)
            found[link.inner_text()] = link.evaluate(wait)
        return found


def click_and_pan(model: Path) -> tuple[float, float]:
    """With the server up: seconds from a click to the drawing, and frames a second panning."""
    with chromium() as browser, server(OURS, "serve", model, "--no-browser") as (url, _):
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.add_init_script(_WATCH % _IS_DRAWN["tb-modelview"])
        while not fetch(url + OUR_PAGE):
            pass
        page.goto(url + OUR_PAGE + "signatures")
        page.get_by_text("Op types").wait_for(timeout=60_000)
        with page.expect_console_message(lambda message: message.text == "DRAWN"):
            started = time.perf_counter()
            page.evaluate("document.querySelector('.tabs a:nth-child(2)').click()")
        seconds = time.perf_counter() - started
        page.locator(".edge text").first.wait_for(timeout=60_000)
        pan = """async () => {
          const started = performance.now(), key = { key: "ArrowDown", shiftKey: true };
          for (let frame = 0; frame < 60; frame++) {
            document.querySelector(".drawing").dispatchEvent(new KeyboardEvent("keydown", key));
            await new Promise(requestAnimationFrame);
          }
          return 60000 / (performance.now() - started);
        }"""
        return seconds, page.evaluate(pan)
