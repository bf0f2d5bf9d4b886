"""Whether each jaxlib gives the same answers, on chains that the oldest JAX exports.

Usage: python -m benchmarks.accuracy.programs.versions FIRST_SEED COUNT
"""

import os
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from benchmarks.tables import header, row
from tools.environments import environment

OLDER = ("0.6.2", "0.7.2", "0.8.2")
_EXPORT = """
import sys, pathlib, tensorflow as tf
from benchmarks.accuracy.programs import chains, exporting
for seed in map(int, sys.argv[2:]):
    spec = tf.TensorSpec((2, 8, chains.CHANNELS))
    exporting.export(pathlib.Path(sys.argv[1], str(seed)), chains.chain(seed)[0], spec)
"""
_ANSWER = """
import sys, tb_modelview
for model in map(tb_modelview.open, sys.argv[1:]):
    assert model.ops().stablehlo_op_counts, model
    print(tb_modelview.to_json([model.ops(), model.summary(), model.cost(), model.weights()]))
"""


def printed(python: Path | str, script: str, *arguments: object) -> list[str]:
    checkout = {"PYTHONPATH": str(Path(__file__).parents[3])}
    command = [python, "-c", script, *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | checkout, text=True).splitlines()


def with_jaxlib(version: str) -> Path:
    needs = [each for each in metadata.requires("tb-modelview") if "extra ==" not in each]
    needs = [each.partition(";")[0] for each in needs]
    return environment(f"jaxlib{version}", sys.executable, f"jaxlib=={version}", *needs)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    seeds = range(first, first + count)
    with tempfile.TemporaryDirectory() as folder:
        exporter = environment("oldest-jax", "3.11", f"jax=={OLDER[0]}", "tensorflow==2.22.*")
        printed(exporter, _EXPORT, folder, *seeds)
        models = [Path(folder, str(seed)) for seed in seeds]
        newest = printed(sys.executable, _ANSWER, *models)
        header("jaxlib", f"Exports with the answers of {metadata.version('jaxlib')}")
        for version in OLDER:
            pairs = zip(printed(with_jaxlib(version), _ANSWER, *models), newest, strict=True)
            row(version, f"{sum(ours == theirs for ours, theirs in pairs)} of {count}")
