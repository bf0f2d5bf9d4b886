"""Whether `--first-nan` finds a NaN or Inf that was planted among harmless ones.

Usage: python -m benchmarks.accuracy.not_finite FIRST_SEED COUNT

Each graph nests loops and branches, of either kind. The same steps run eagerly to tell in which
iteration the planted node first goes bad, and what it gives each time.
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy.training_graphs import control_flow

ROUNDS = 3
_FAULTS = {
    "nan": lambda x, is_due: tf.sqrt(tf.abs(x) + 1 - 1e6 * is_due, name="culprit"),
    "overflow": lambda x, is_due: tf.exp(tf.tanh(x) + 1e3 * is_due, name="culprit"),
}
# Each has a NaN or Inf inside, which does not get out. What is bad in `x` stays bad.
_DECOYS = (
    lambda x: x + tf.nn.softmax(tf.where([True, True, False, False], tf.ones_like(x), -np.inf)),
    lambda x: tf.where(tf.ones_like(x) > 0, x, tf.math.log(-tf.ones_like(x))),
    lambda x: tf.concat([tf.sqrt(-tf.ones_like(x)), x], 1)[:, 4:],
    lambda x: tf.gather(tf.stack([tf.ones_like(x) / 0, x]), 1),
    lambda x: tf.transpose(tf.transpose(x) * 0.5) @ np.eye(4, dtype="float32"),
    lambda x: tf.split(tf.concat([x, tf.math.log(tf.zeros_like(x))], 0), 2)[0],
    lambda x: tf.map_fn(lambda row: row + 0.25, _after_bad_rows(x))[2:],
    lambda x: (_after_bad_rows(x) @ np.eye(4, dtype="float32"))[2:],
    lambda x: tf.transpose(tf.einsum("...i,ij->j...", _after_bad_rows(x), tf.eye(4))[:, 2:]),
    lambda x: tf.reduce_mean(tf.stack([_after_bad_rows(x)] * 2, 2), -1)[2:],
    lambda x: x + tf.nn.softmax(_after_bad_rows(x))[2:],
    lambda x: tf.nn.conv1d(_after_bad_rows(x)[:, None], tf.eye(4)[None], 1, "SAME")[2:, 0],
)


def _after_bad_rows(x):
    return tf.concat([tf.sqrt(-tf.ones_like(x)), x], 0)


def _plan(chance: random.Random, depth: int, has_fault: bool) -> list:
    steps = [("decoy", chance.choice(_DECOYS)) for _ in range(chance.randint(1, 2))]
    if depth:
        kind = chance.choice(["loop", "loop", "branch"])
        inner = kind, _plan(chance, depth - 1, has_fault), chance.randrange(ROUNDS)
    else:
        inner = ("fault", chance.choice(list(_FAULTS.values()))) if has_fault else steps[0]
    steps.insert(chance.randint(0, len(steps)), inner)
    return steps


def _applied(steps: list, x, is_due, note):
    """`is_due` is 1 in the planned iteration of each loop around, and 0 in the others."""
    for kind, part, *due in steps:
        if kind == "decoy":
            x = part(x)
        elif kind == "fault":
            note(x := part(x, is_due))
        elif kind == "branch":
            taken = lambda x=x, part=part: _applied(part, x, is_due, note)  # noqa: E731
            x = tf.cond(tf.size(x) + tf.cast(is_due, tf.int32) > 0, taken, lambda x=x: x / 0)
        else:

            def body(index, y, part=part, due=due):
                now = is_due * tf.cast(tf.equal(index, due[0]), tf.float32)
                return index + 1, tf.reshape(_applied(part, y, now, note), [2, 4])

            x = tf.while_loop(lambda index, _: index < ROUNDS, body, (tf.constant(0), x))[1]
    return x


def _iterations(steps: list) -> list[int]:
    for kind, part, *due in steps:
        if kind in ("loop", "branch"):
            return (due if kind == "loop" else []) + _iterations(part)
    return []


def outcome(seed: int, folder: Path) -> str:
    chance = random.Random(seed)
    has_fault, has_frames = chance.random() < 0.85, chance.random() < 0.5
    steps, values = _plan(chance, chance.randint(0, 3), has_fault), []
    inputs = np.random.default_rng(seed).uniform(-1, 1, (2, 4)).astype("float32")
    expected = _applied(steps, tf.constant(inputs), tf.constant(1.0), values.append).numpy()
    with control_flow(has_frames), tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [2, 4], "x")
        tf.identity(_applied(steps, x, tf.constant(1.0), lambda _: None), "y")
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    model = tb_modelview.open(folder / "graph.pb")
    run = model.run({"x": inputs}, first_nan=True)
    np.testing.assert_allclose(run.arrays["y"], expected, 1e-4, 1e-5)
    if np.isfinite(expected).all():
        return "clean" if run.first_nan is None else f"WRONG: {run.first_nan} is harmless"
    found = (run.first_nan or "").rpartition("/")[2][:7], list(run.first_nan_iterations.values())
    if found != ("culprit", _iterations(steps)):
        return f"WRONG: {run.first_nan} at {run.first_nan_iterations}, not {_iterations(steps)}"
    fetched = model.run({"x": inputs}, fetch=[run.first_nan]).arrays[run.first_nan]
    is_same = np.allclose(fetched.reshape(-1, 2, 4), values, 1e-4, 1e-5, equal_nan=True)
    return "found" if is_same else "WRONG: the fetched values differ"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    outcomes = Counter()
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as scratch:
            outcomes[(found := outcome(seed, Path(scratch))).partition(":")[0]] += 1
        if ":" in found:
            print(seed, found, flush=True)
    print(dict(outcomes))
