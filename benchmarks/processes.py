"""Wall time and peak memory of commands and servers."""

import contextlib
import re
import socket
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent
OURS = BIN / "tb-modelview"
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# A child starts with its parent's peak, so a small go-between starts the command and reports.
_GO_BETWEEN = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    finished: bool = True

    def __str__(self) -> str:
        return f"{'' if self.finished else 'over '}{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def median(measures: list[Measure]) -> Measure:
    return statistics.median_low(measures)


def in_turns(rounds: int, *tasks: Callable[[], Measure]) -> list[Measure]:
    """The median of each. They take turns, so that a slow spell of the machine hits all."""
    measured = [[task() for task in tasks] for _ in range(rounds)]
    return [median(list(runs)) for runs in zip(*measured, strict=True)]


def command(*words: object, repeat: int = 1) -> Measure:
    line = [sys.executable, "-S", "-c", _GO_BETWEEN, *map(str, words)]
    return median(
        [Measure(*map(float, subprocess.check_output(line).split())) for _ in range(repeat)]
    )


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def fetch(url: str) -> bytes:
    """Empty while the server is not there yet."""
    try:
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({}))
            .open(url, timeout=60)
            .read()
        )
    except OSError:
        time.sleep(0.02)
        return b""


def peak_megabytes(process: subprocess.Popen) -> float:
    return (
        int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1000
    )


@contextlib.contextmanager
def server(*words: object) -> Iterator[tuple[str, subprocess.Popen]]:
    port = free_port()
    process = subprocess.Popen(
        [*map(str, words), "--host", "127.0.0.1", "--port", str(port)], **_QUIET
    )
    try:
        yield f"http://127.0.0.1:{port}/", process
    finally:
        process.kill()
        process.wait()
