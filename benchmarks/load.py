"""Sixteen clients browse one TensorBoard while exports come and go.

Usage: python -m benchmarks.load [SECONDS]
"""

import random
import shutil
import statistics
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.processes import OURS, fetch, peak_megabytes, server

EXAMPLES = Path(__file__).parents[1] / "examples"
QUESTIONS = (
    "models inspect signatures ops nodes tensors op_list "
    "weights cost check audit graph graph_shapes"
)
CACHE_MB, SLOTS = 32, 40


def main(seconds: float) -> None:
    statuses, waits = Counter(), []
    with (
        tempfile.TemporaryDirectory() as logdir,
        server(OURS, "serve", logdir, f"--modelview_cache_mb={CACHE_MB}") as (url, process),
    ):
        while not fetch(url + "data/environment"):
            pass
        idle, deadline = peak_megabytes(process), time.monotonic() + seconds

        def churn() -> None:
            folder = Path(logdir, "m", str(random.randrange(SLOTS)))
            shutil.rmtree(folder, ignore_errors=True)
            if random.random() < 0.8:
                shutil.copytree(random.choice(list(EXAMPLES.glob("*/[0-9]"))), folder)
            time.sleep(0.2)

        def browse() -> None:
            route = f"{random.choice(QUESTIONS.split())}?model=m/{random.randrange(SLOTS)}"
            try:
                with urllib.request.urlopen(f"{url}data/plugin/modelview/{route}") as response:
                    response.read()
                    statuses[response.status] += 1
            except urllib.error.HTTPError as error:
                statuses[error.code] += 1
            time.sleep(random.random() / 2)

        def scalars() -> None:
            started = time.perf_counter()
            fetch(url + "data/plugin/scalars/tags")
            waits.append(time.perf_counter() - started)
            time.sleep(0.2)

        def repeat(action) -> None:
            while time.monotonic() < deadline:
                action()

        with ThreadPoolExecutor(18) as threads:
            list(threads.map(repeat, [churn, scalars, *[browse] * 16]))
        grown = peak_megabytes(process) - idle
    print(f"Statuses {dict(statuses)}; memory grew {grown:.0f} MB with a cache of {CACHE_MB} MB")
    print(
        f"Scalars answered in {statistics.median(waits):.3f} s (median), "
        f"{max(waits):.2f} s at worst"
    )
    sys.exit(500 in statuses)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 300)
