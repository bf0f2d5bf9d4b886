"""Check the audit against TensorFlow: a model that reaches a file outside itself must be high.

Usage: python -m benchmarks.accuracy.audit_paths [SEED [COUNT]]

It makes its own models, and the harmless file that they go for, in a temporary folder.
"""

import contextlib
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tb_modelview
from benchmarks.accuracy.path_variants import Trial, Variant, variants


class Outcome(NamedTuple):
    reaches_marker: bool
    is_high: bool


@contextlib.contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    before = Path.cwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


def outcome(variant: Variant) -> Outcome:
    # A saver's default path is relative, so the working directory is the temporary one too.
    with tempfile.TemporaryDirectory() as folder, _working_in(Path(folder)):
        trial = Trial(variant, Path(folder))
        findings = tb_modelview.open(trial.path).audit().findings
        is_high = any(finding.severity == "high" for finding in findings)
        return Outcome(trial.reaches_marker(), is_high)


def main(seed: int = 0, count: int = 1000) -> int:
    tally: Counter[tuple[str, bool]] = Counter()
    for variant in variants(seed, count):
        reaches, is_high = outcome(variant)
        kind = "Reaches the marker" if reaches else "Ordinary" if variant.is_ordinary else "Other"
        tally[kind, is_high] += 1
        if (reaches and not is_high) or (kind == "Ordinary" and is_high):
            print(f"{'Missed' if reaches else 'False alarm'}: {variant}", file=sys.stderr)
    print("| Models | High | Not high |\n|---|---:|---:|")
    for kind in ("Reaches the marker", "Ordinary", "Other"):
        print(f"| {kind} | {tally[kind, True]} | {tally[kind, False]} |")
    return int(bool(tally["Reaches the marker", False] or tally["Ordinary", True]))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
