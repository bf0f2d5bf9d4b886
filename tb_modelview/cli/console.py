"""Printing: results to stdout, messages and progress to stderr."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TextIO

from tb_modelview.findings import Finding
from tb_modelview.phrases import listed, visible
from tb_modelview.results import dumps

_WIDEST_PADDED = 72
_QUIET_SECONDS = 0.5


def _write(lines: Sequence[str], stream: TextIO) -> None:
    """Each text is one line, whatever names are in it."""
    stream.write("\n".join(map(visible, lines)) + "\n")


def say(*lines: str) -> None:
    _write(lines, sys.stdout)


def say_code(code: str) -> None:
    """For source text of several lines, in which every name is quoted and escaped already."""
    say(*code.rstrip("\n").split("\n"))


def note(*lines: str) -> None:
    _write(lines, sys.stderr)


def emit(as_json: bool, result: Any, render: Callable[[Any], None]) -> None:
    if as_json:
        print(dumps(result))
    else:
        render(result)


def cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.4g}"
    return "" if value is None else visible(str(value))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], indent: str = "") -> None:
    """A heading that ends in `>` is of a right-aligned column."""
    lines = [[title.rstrip(">") for title in header], *([*map(cell, row)] for row in rows)]
    widths = [min(max(map(len, column)), _WIDEST_PADDED) for column in zip(*lines, strict=True)]
    for line in lines if any(header) else lines[1:]:
        cells = zip(line, widths, header, strict=True)
        say(
            indent
            + "  ".join(c.rjust(w) if h.endswith(">") else c.ljust(w) for c, w, h in cells).rstrip()
        )


def findings(found: Iterable[Finding], write: Callable[[str], None] = say) -> None:
    for finding in found:
        write(f"{finding.severity} [{finding.code}] {finding.message}")
        if finding.nodes:
            write(f"    nodes: {listed(finding.nodes, 3)}")
        if finding.calls:
            write(f"    called through: {' > '.join(finding.calls)}")
        if finding.next_step:
            write(f"    next: {finding.next_step}")


def progress() -> Callable[[str], None]:
    """Names each step of a job, once the job has proved to be slow."""
    started, last = time.monotonic(), ""

    def report(step: str) -> None:
        nonlocal last
        if step != last and (elapsed := time.monotonic() - started) > _QUIET_SECONDS:
            last = step
            note(f"[{elapsed:5.1f} s] {step}")

    return report
