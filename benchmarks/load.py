"""Many clients on one server: does it answer them all, and keep within its memory budget?

Usage: python -m benchmarks.load [--models FOLDER] [--seconds N] [opening] [small] [large]

The goal is no status 500, and a peak of at most idle, plus the budget, plus the largest model.
The last is what a fresh server gains when one client asks that model each of the same questions.
"""

import argparse
import contextlib
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import OURS, fetch, peak_megabytes, server
from benchmarks.tables import header, row

EXAMPLES = Path(__file__).parents[1] / "examples"
OPENING = "inspect signatures graph graph_shapes".split()
BROWSING = [*OPENING, *"models ops nodes tensors op_list weights cost check audit".split()]
LARGE = ("resnet50", "efficientnet_b7", "vgg16_frozen/frozen.pb", "mobilenet_text/frozen.pbtxt")
HUGE = "nodes_200k/graph.pb"
SLOTS, CLIENTS = 40, 16
MEBIBYTE = 2**20 / 1e6


class Served:
    def __init__(self, url: str, process: subprocess.Popen) -> None:
        self.url, self.process = url, process
        self.statuses: Counter[int] = Counter()
        self.waits: dict[str, list[float]] = {"small": [], "large": [], "scalars": []}
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, path: str, kind: str) -> None:
        started = time.perf_counter()
        try:
            with self._opener.open(f"{self.url}data/plugin/{path}") as response:
                response.read()
                status = response.status
        except urllib.error.HTTPError as error:
            status = error.code
        self.waits[kind].append(time.perf_counter() - started)
        if kind != "scalars":
            self.statuses[status] += 1

    def ask(self, question: str, model: str) -> None:
        self.get(f"modelview/{question}?model={model}", "small" if "m/" in model else "large")


class Scenario(NamedTuple):
    budget: int
    models: tuple[str, ...]  # besides the examples
    questions: list[str]
    clients: Callable[[Served, Path, list[str], float], list[Callable[[], None]]]


def repeated(action: Callable[[], None], seconds: float) -> Callable[[], None]:
    def client() -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            action()

    return client


def opening(served: Served, logdir: Path, large: list[str], seconds: float):
    """One client for each of four huge models, at the same moment."""

    def client(model: str) -> Callable[[], None]:
        return lambda: [served.ask(question, model) for question in OPENING]

    return [client(model) for model in large[:4]]


def browsing(served: Served, logdir: Path, large: list[str], seconds: float):
    """Exports come and go five times a second. Four clients keep to the large models, if any."""

    def churn() -> None:
        folder = logdir / "m" / str(random.randrange(SLOTS))
        shutil.rmtree(folder, ignore_errors=True)
        if random.random() < 0.8:
            shutil.copytree(random.choice(list(EXAMPLES.glob("*/[0-9]"))), folder)
        time.sleep(0.2)

    def browse(models: list[str]) -> Callable[[], None]:
        def action() -> None:
            served.ask(random.choice(BROWSING), random.choice(models))
            time.sleep(random.random() / 2)

        return action

    def scalars() -> None:
        served.get("scalars/tags", "scalars")
        time.sleep(0.2)

    small = [f"m/{slot}" for slot in range(SLOTS)]
    browsers = [browse(large if large and index < 4 else small) for index in range(CLIENTS)]
    return [repeated(action, seconds) for action in (churn, scalars, *browsers)]


SCENARIOS = {
    "opening": Scenario(256, (*[HUGE] * 4, "resnet50"), OPENING, opening),
    "small": Scenario(32, (), BROWSING, browsing),
    "large": Scenario(256, (HUGE, HUGE, *LARGE), BROWSING, browsing),
}


@contextlib.contextmanager
def started(logdir: Path, scenario: Scenario) -> Iterator[tuple[Served, float]]:
    """With its idle size, taken once TensorBoard, the code and the tables are all loaded."""
    with server(OURS, "serve", logdir, f"--modelview_cache_mb={scenario.budget}") as (url, process):
        while b'"complete": true' not in fetch(url + "data/plugin/modelview/models"):
            pass
        served = Served(url, process)
        served.get("scalars/tags", "scalars")
        for question in scenario.questions:
            served.ask(question, "m/first")
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # the peak starts again here
        yield Served(url, process), peak_megabytes(process)


def fill(logdir: Path, models: list[Path]) -> list[str]:
    names = []
    for index, model in enumerate(models):
        names.append(f"large{index}{model.suffix}")
        (shutil.copytree if model.is_dir() else shutil.copy)(model, logdir / names[-1])
    return names


def gain_alone(model: Path, scenario: Scenario) -> float:
    with tempfile.TemporaryDirectory() as logdir:
        shutil.copytree(EXAMPLES / "digits/3", Path(logdir, "m/first"))
        with started(Path(logdir), scenario) as (served, idle):
            (name,) = fill(Path(logdir), [model])
            wait_until_listed(served, [name])
            for question in scenario.questions:
                served.ask(question, name)
            return peak_megabytes(served.process) - idle


def wait_until_listed(served: Served, names: list[str]) -> None:
    """And readable: a walk may have met a model while it was being copied."""
    for name in names:
        while not fetch(f"{served.url}data/plugin/modelview/collections?model={name}"):
            time.sleep(0.2)


def measure(name: str, folder: Path, seconds: float) -> bool:
    scenario = SCENARIOS[name]
    models = [folder / model for model in scenario.models]
    largest = max(gain_alone(model, scenario) for model in {*models, EXAMPLES / "sentiment/1"})
    with tempfile.TemporaryDirectory() as logdir:
        shutil.copytree(EXAMPLES / "digits/3", Path(logdir, "m/first"))
        with started(Path(logdir), scenario) as (served, idle):
            names = fill(Path(logdir), models)
            wait_until_listed(served, names)
            clients = scenario.clients(served, Path(logdir), names, seconds)
            with ThreadPoolExecutor(len(clients)) as threads:
                list(threads.map(lambda client: client(), clients))
            peak = peak_megabytes(served.process)
    bound = idle + scenario.budget * MEBIBYTE + largest
    statuses = ", ".join(f"{count:,} × {code}" for code, count in sorted(served.statuses.items()))
    sizes = (f"{size:,.0f} MB" for size in (idle, scenario.budget * MEBIBYTE, largest, bound, peak))
    waits = (
        f"{statistics.median(times):.2f} s, {max(times):.1f} s" if times else ""
        for times in served.waits.values()
    )
    row(f"`{name}`", statuses, *sizes, *waits)
    return peak <= bound and 500 not in served.statuses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--models", type=Path, default=Path(__file__).with_name("models"))
    parser.add_argument("--seconds", type=float, default=300)
    arguments = parser.parse_args()
    generate = [sys.executable, "-m", "benchmarks.generate", arguments.models, HUGE, *LARGE]
    subprocess.run(generate, check=True, capture_output=True)
    sizes = ("Idle", "Budget", "Largest", "Sum", "Peak")
    header("Scenario", "Answers", *sizes, "Small models", "Large models", "Scalars")
    passed = [measure(name, arguments.models, arguments.seconds) for name in arguments.scenarios]
    sys.exit(not all(passed))
