"""Take the README's screenshot, of a transformer in TensorBoard's own page.

Usage: python -m tools.make_screenshot
"""

import shutil
import tempfile
from pathlib import Path

import keras

from benchmarks.accuracy.keras_models import transformer
from benchmarks.browser import chromium
from tests.browser.conftest import open_tab
from tests.servers import tensorboard

ROOT = Path(__file__).parents[1]


def main(logdir: Path) -> None:
    transformer(keras, blocks=12).export(str(logdir / "transformer"), verbose=False)
    shutil.copytree(ROOT / "examples" / "digits", logdir / "digits")
    with tensorboard("--logdir", logdir) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        tab = open_tab(page, server, is_embedded=True, model="transformer", view="graph")
        tab.locator(".item", has_text="x12").click()
        tab.get_by_role("heading", name="Inputs").wait_for()
        tab.get_by_role("button", name="Fit").click()
        page.mouse.move(0, 0)
        page.wait_for_timeout(1000)
        page.screenshot(path=ROOT / "docs" / "screenshot.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
