"""Usage: python -m benchmarks.accuracy.programs FIRST_SEED SIZES CHAINS"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

os.environ["KERAS_BACKEND"] = "jax"

import tb_modelview
from benchmarks.accuracy.programs import networks
from benchmarks.accuracy.programs.chains import chain
from benchmarks.accuracy.programs.trials import trial
from benchmarks.accuracy.programs.walk import walked_ops
from benchmarks.tables import header, row


def compare_networks(scratch: Path, seeds: range) -> None:
    header(
        "Network",
        "Way",
        "Models",
        "Ops equal",
        "Parameters equal",
        "FLOPs beside the count by hand",
    )
    for network, way in networks.combinations():
        ops, parameters, excess = 0, 0, []
        for seed in seeds:
            path = scratch / f"{network}_{way}_{seed}"
            truth = networks.write(path, network, way, networks.Sizes.drawn(seed), seed)
            model = tb_modelview.open(path)
            summary = model.summary()
            ops += model.ops().stablehlo_op_counts == walked_ops(path)
            counts = {summary.parameter_count, model.weights().parameter_count}
            parameters += counts == {truth.parameters}
            excess.append(summary.flops / truth.flops - 1 if summary.complete else float("nan"))
        row(network, way, len(seeds), ops, parameters, f"{min(excess):+.1%} to {max(excess):+.1%}")


def compare_chains(scratch: Path, seeds: range) -> None:
    asked, right = Counter(), Counter()
    for seed in seeds:
        found = trial(scratch / str(seed), seed)
        asked.update(found.keys())
        right.update(found)
        if wrong := [question for question, is_right in found.items() if not is_right]:
            print("WRONG", seed, chain(seed)[1], wrong)
    header("Question", "Right")
    for question, count in asked.items():
        row(question, f"{right[question]:d} of {count}")


if __name__ == "__main__":
    first, sizes, chains = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        if sizes:
            compare_networks(Path(folder), range(first, first + sizes))
        compare_chains(Path(folder), range(first, first + chains))
