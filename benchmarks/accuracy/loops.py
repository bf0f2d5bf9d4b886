"""Compare the cost of loops with a count by hand, and with what a traced run executes.

Usage: python -m benchmarks.accuracy.loops SEED COUNT
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tensorflow as tf

import tb_modelview
from benchmarks.accuracy.generated_shapes import traced_step
from benchmarks.accuracy.layers import PACKAGES, save
from benchmarks.accuracy.training_graphs import generated
from benchmarks.tables import header, row

STEPS, FEATURES, UNITS = 40, 32, 64
GATES = {"SimpleRNN": 1, "GRU": 3, "LSTM": 4}
_PRODUCT = re.compile(r"= \w*MatMul\w*\(")


def by_hand(kind: str) -> int:
    """At each step, each gate multiplies the input and the state by its own matrices."""
    return STEPS * GATES[kind] * 2 * (FEATURES + UNITS) * UNITS


def recurrent_cost(package: str, kind: str, folder: Path):
    def make(k):
        return k.Sequential([k.Input((STEPS, FEATURES)), getattr(k.layers, kind)(UNITS)])

    save(package, make, folder)
    return tb_modelview.open(folder).cost()


def compare_with_run(seed: int, folder: Path, *, has_frames: bool, is_trained: bool) -> str:
    """By how often matrix products run. A floor must say that it is one."""
    built = generated(seed, has_frames, is_trained)
    fetch = built.step or built.loss.op
    graph = tf.compat.v1.graph_util.extract_sub_graph(built.graph.as_graph_def(), [fetch.name])
    (folder / "graph.pb").write_bytes(graph.SerializeToString())
    shapes = {tensor.op.name: value.shape for tensor, value in built.feeds.items()}
    cost = tb_modelview.open(folder / "graph.pb").cost(input_shapes=shapes)
    counted = sum(found.runs for found in cost.by_node if "MatMul" in found.ops[0])
    # A node in a branch that is not taken is traced too, but gives nothing.
    executed = sum(
        bool(_PRODUCT.search(stats.timeline_label) and stats.output) for stats in traced_step(built)
    )
    if counted == executed:
        return "equal"
    if counted < executed and not cost.complete:
        return "floor"
    print(f"Seed {seed}: {counted} products are counted, and {executed} run.")
    return "wrong"


def main(first: int, count: int, scratch: Path) -> None:
    header("Layer", "By hand", *PACKAGES)
    for kind in GATES:
        costs = [recurrent_cost(p, kind, scratch / p / kind) for p in PACKAGES.values()]
        cells = (f"{cost.flops:,} ({cost.flops / by_hand(kind) - 1:+.1%})" for cost in costs)
        row(kind, f"{by_hand(kind):,}", *cells)
    header("Graphs", "Equal", "A floor, and says so", "Wrong")
    for has_frames, flow in ((True, "Switch and Merge"), (False, "If and While")):
        for is_trained, job in ((False, "forward"), (True, "training")):
            options = {"has_frames": has_frames, "is_trained": is_trained}
            seeds = range(first, first + count)
            tally = Counter(compare_with_run(seed, scratch, **options) for seed in seeds)
            row(f"{flow}, {job}", tally["equal"], tally["floor"], tally["wrong"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]), int(sys.argv[2]), Path(temporary))
