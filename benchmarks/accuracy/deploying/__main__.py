"""Print the figures of docs/freezing.md.

Usage: python -m benchmarks.accuracy.deploying PART [--seed N] [--count N] [--models FOLDER]

The parts are applications, opencv, opencv_ops, graphs and exports. Models are made where missing.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import tb_modelview
from benchmarks.accuracy.deploying import verdicts
from benchmarks.accuracy.deploying.in_opencv import error_of, forward
from benchmarks.accuracy.deploying.networks import ANSWERS
from benchmarks.tables import header, row
from tools.environments import CACHE


def _make(module: str, folder: Path, *arguments: object) -> Path:
    command = [sys.executable, "-m", f"benchmarks.accuracy.{module}", folder, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return folder


def applications(models: Path, seeds: range, scratch: Path) -> None:
    """The last column shows that the comparison can fail: it is against another image's outputs."""
    header("Model", "Nodes", "Optimized", "Verdict", "OpenCV's error", "For another image")
    for folder in sorted(
        _make("deploying.networks", models / "applications", "applications").iterdir()
    ):
        model, answers, out = tb_modelview.open(folder), np.load(folder / ANSWERS), scratch / "a.pb"
        counts = [model.freeze(out, verify=False, optimize=on, force=True) for on in (False, True)]
        found = forward(out, answers["images"][:1])
        errors = [f"{error_of(found, expected[None]):.0e}" for expected in answers["outputs"]]
        verdict = tb_modelview.open(out).check("opencv").verdict
        row(folder.name, *(frozen.node_count for frozen in counts), verdict, *errors)


def _tally(results: list[tuple[int, verdicts.Judged]]) -> None:
    for seed, each in results:
        if each.truth != each.predicted:
            print(f"{seed}, {each.way}: {each.truth}, not {each.predicted}.", each.detail[-400:])
    header("Frozen", "Graphs", "OpenCV runs", "Verdict agrees", "Wrong values", "Of those, warned")
    for way in dict.fromkeys(each.way for _, each in results):
        own = [each for _, each in results if each.way == way]
        agreeing = sum((each.truth == "fails") == (each.predicted == "fails") for each in own)
        wrong = [each for each in own if each.truth == "wrong"]
        runs, warned = (
            sum(e.truth != "fails" for e in own),
            sum(e.predicted != "right" for e in wrong),
        )
        row(way, len(own), runs, agreeing, len(wrong), warned)


def opencv(models: Path, seeds: range, scratch: Path) -> None:
    root = _make("deploying.networks", models / "networks", seeds.start, len(seeds))
    made = [seed for seed in seeds if (root / str(seed) / ANSWERS).exists()]
    _tally([(s, j) for s in made for j in verdicts.of_network(root / str(s), scratch / "a.pb")])


def opencv_ops(models: Path, seeds: range, scratch: Path) -> None:
    """Models of any ops and layers, of which few are meant for OpenCV. Its inputs are floats."""
    from benchmarks.accuracy.deploying import optimizing

    root, results = _make("verdicts.models", models / "exports", seeds.start, len(seeds)), []
    for seed in seeds:
        folder, out = root / str(seed), scratch / "a.pb"
        if json.loads((folder / optimizing.NOTE).read_text())["dtype"] != "float32":
            continue
        model, sample = tb_modelview.open(folder), optimizing.sample_of(folder)
        (key,) = model.signatures().signatures[0].signature.inputs
        try:
            frozen = model.freeze(
                out, verify=False, optimize=True, force=True, input_shapes={key: sample.shape}
            )
            fed = {frozen.inputs[key]: sample}
            (expected,) = optimizing.run(out.read_bytes(), list(frozen.outputs.values()), fed)
            expected = np.asarray(expected, np.float32)
        except Exception:  # it has state, or gives text
            continue
        results.append((seed, verdicts.judged("optimized, any ops", out, sample, expected)))
    _tally(results)


def _count(outcomes) -> None:
    counts = Counter()
    for seed, outcome in outcomes:
        counts[outcome.partition(":")[0]] += 1
        if ":" in outcome:
            print(seed, outcome[:300], flush=True)
    print(dict(counts))


def graphs(models: Path, seeds: range, scratch: Path) -> None:
    from benchmarks.accuracy.deploying import optimizing

    _count((seed, optimizing.of_graph(seed, scratch)) for seed in seeds)


def exports(models: Path, seeds: range, scratch: Path) -> None:
    from benchmarks.accuracy.deploying import optimizing

    root = _make("verdicts.models", models / "exports", seeds.start, len(seeds))
    _count((s, optimizing.of_export(root / str(s), scratch, is_fixed=s % 2)) for s in seeds)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (applications, opencv, opencv_ops, graphs, exports)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--models", type=Path, default=CACHE / "deploying")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        seeds = range(arguments.seed, arguments.seed + arguments.count)
        parts[arguments.part](arguments.models, seeds, Path(scratch))
