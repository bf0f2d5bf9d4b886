"""Seeded small models that TensorFlow itself runs, each saved with inputs that it takes.

Usage: python -m benchmarks.accuracy.verdicts.models FOLDER FIRST_SEED COUNT
"""

import contextlib
import importlib
import json
import random
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf

from benchmarks.accuracy.verdicts.layer_recipes import ENTRANCES, LAYERS
from benchmarks.accuracy.verdicts.op_recipes import RECIPES

v1 = tf.compat.v1
NOTE = "note.json"
_DTYPES = {"float32": 58, "int32": 12, "int64": 6, "float16": 4, "float64": 4, "uint8": 4}
_DTYPES |= {"bool": 4, "string": 4, "int8": 2, "complex64": 2}
_RANKS = {1: 5, 2: 25, 3: 25, 4: 35, 5: 9, 6: 1}
_WORDS = tempfile.TemporaryDirectory()
_MOST_ELEMENTS = 200_000


def _weighted(chance: random.Random, weights: dict):
    return chance.choices(list(weights), list(weights.values()))[0]


def values(shape, dtype) -> np.ndarray:
    """Positive and small, so that nearly every op takes them."""
    numbers = np.arange(int(np.prod(shape))).reshape(shape) % 3 + 1
    dtype = tf.as_dtype(dtype)
    if dtype == tf.string:
        return np.asarray(np.char.encode(numbers.astype(str)), object)
    return np.asarray(numbers / 4 if dtype.is_floating else numbers).astype(dtype.as_numpy_dtype)


class Choices:
    """The same choices each time that a step is traced, and the same variables and tables."""

    def __init__(self, seed: float, state: dict, has_references: bool = False) -> None:
        self._chance = random.Random(seed)
        self._state = state
        self._has_references = has_references

    def pick(self, *options):
        return self._chance.choice(options)

    def axis(self, x) -> int:
        return self._chance.randrange(x.shape.rank)

    def permutation(self, x) -> list[int]:
        return self._chance.sample(range(x.shape.rank), x.shape.rank)

    def constant(self, shape, dtype):
        return tf.constant(values(shape, dtype), dtype)

    def _kept(self, make):
        key = f"state_{self._chance.getrandbits(32)}"
        if key not in self._state:
            self._state[key] = make()
        return self._state[key]

    def variable(self, shape, dtype):
        kind = {"use_resource": not self._has_references}
        return self._kept(lambda: v1.Variable(values(shape, dtype), dtype=dtype, **kind))

    def weight(self, shape, dtype):
        return tf.convert_to_tensor(self.pick(self.variable, self.constant)(shape, dtype))

    def table(self, keys, entries, default):
        initializer = tf.lookup.KeyValueTensorInitializer
        return self._kept(lambda: tf.lookup.StaticHashTable(initializer(keys, entries), default))

    def vocabulary(self):
        path = Path(_WORDS.name, "words.txt")
        path.write_text("1\n2\n")
        columns = (tf.string, tf.lookup.TextFileIndex.WHOLE_LINE, tf.int64, -1)
        initializer = partial(tf.lookup.TextFileInitializer, str(path), *columns)
        return self._kept(lambda: tf.lookup.StaticHashTable(initializer(), -1))

    def operand(self, x):
        shape = self.pick([], x.shape[-1:], None)
        return tf.reverse(x, [-1]) if shape is None else self.weight(shape, x.dtype)


def _input(chance: random.Random, dtype: str, rank: int) -> tuple[tf.TensorSpec, np.ndarray]:
    sizes = [chance.choice((4, 4, 6, 8)) if rank < 5 else 4 for _ in range(rank - 1)]
    batch = chance.choice((None, None, 1, 4)) if sizes else 8
    stated = [None] * len(sizes[:-1]) + sizes[-1:] if chance.random() < 0.15 else sizes
    return tf.TensorSpec([batch, *stated], dtype, "x"), values([batch or 2, *sizes], dtype)


def _steps(
    chance: random.Random, sample: np.ndarray, first: str, counts
) -> list[tuple[str, float]]:
    """Recipes, of which each takes what the one before it gives."""
    steps, x, count = [], tf.constant(sample), chance.choice(counts)
    name = first
    while len(steps) < count:
        seed = chance.random()
        try:
            y = tf.convert_to_tensor(RECIPES[name](x, Choices(seed, {})))
        except Exception:
            if not steps:
                raise
        else:
            steps.append((name, seed))
            if not y.shape.rank or not 0 < y.shape.num_elements() < _MOST_ELEMENTS:
                break
            x = y
        name = chance.choice(list(RECIPES))
    return steps


def _applied(steps, x, state, has_references=False):
    for index, (name, seed) in enumerate(steps):
        with tf.name_scope(f"step{index}"):
            x = tf.convert_to_tensor(RECIPES[name](x, Choices(seed, state, has_references)))
    return x


def _save_module(folder: Path, steps, spec, sample) -> None:
    module = tf.Module()
    module.state = state = {}
    _applied(steps, tf.constant(sample), state)
    module.state = state
    call = tf.function(lambda x: {"y": _applied(steps, x, state)}, [spec], autograph=False)
    call(sample)
    tf.saved_model.save(module, str(folder), signatures=call)


@contextlib.contextmanager
def _control_flow(is_tf1: bool):
    (v1.disable_control_flow_v2 if is_tf1 else v1.enable_control_flow_v2)()
    try:
        yield
    finally:
        v1.enable_control_flow_v2()


def _save_session(folder: Path, steps, spec, sample, is_tf1: bool) -> None:
    """In TF1's style, variables are references and control flow has frames."""
    with _control_flow(is_tf1), tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(spec.dtype, spec.shape, "x")
        y = tf.identity(_applied(steps, x, {}, has_references=is_tf1), "y")
        session.run([v1.global_variables_initializer(), tables := v1.tables_initializer()])
        session.run(y, {x: sample})
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": y})
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            v1.get_collection("asset_filepaths"),
            main_op=tables,
        )
        builder.save()


def _of_ops(folder: Path, chance: random.Random, first: str, style: str, counts):
    spec, sample = _input(chance, _weighted(chance, _DTYPES), _weighted(chance, _RANKS))
    steps = _steps(chance, sample, first, counts)
    if style == "module":
        _save_module(folder, steps, spec, sample)
    else:
        _save_session(folder, steps, spec, sample, is_tf1=chance.random() < 0.5)
    return [name for name, _ in steps], [f"step{i}" for i in range(len(steps))], spec, sample


def _of_layers(folder: Path, chance: random.Random, first: str, package: str, restarts_names: bool):
    k = importlib.import_module(package)
    if restarts_names:
        k.backend.clear_session()
    dtype = _weighted(chance, {"float32": 85, "int32": 6, "int64": 5, "string": 4})
    spec, sample = _input(
        chance, dtype, chance.choice((2, 3, 3, 4, 4, 5)) if dtype[0] == "f" else 2
    )
    x = source = k.Input(spec.shape[1:], batch_size=spec.shape[0], dtype=dtype, name="x")
    g, names = Choices(chance.random(), {}), [first]
    if dtype in ENTRANCES:
        x = g.pick(*ENTRANCES[dtype])(x, k.layers, g)
    x = LAYERS[first](x, k.layers, g)
    for name in chance.sample(list(LAYERS), chance.choice((0, 2, 4))):
        with contextlib.suppress(Exception):
            x = LAYERS[name](x, k.layers, g)
            names.append(name)
    model = k.Model(source, x)
    model(tf.constant(sample))
    if package == "keras":
        model.export(str(folder), verbose=False, input_signature=[spec])
    else:
        call = tf.function(lambda x: {"y": model(x)}, [spec])
        model.save(str(folder), signatures=call, save_traces=False)
    return names, [layer.name for layer in model.layers[1:]], spec, sample


def write_model(folder: Path, seed: int, step_counts=(1, 1, 2, 3), restarts_names=True) -> Path:
    """The first step is drawn once, so that one which takes few inputs is as common as any."""
    chance = random.Random(seed)
    style = _weighted(chance, {"module": 50, "session": 15, "keras": 23, "tf_keras": 12})
    make, recipes = partial(_of_ops, counts=step_counts), RECIPES
    if "keras" in style:
        make, recipes = partial(_of_layers, restarts_names=restarts_names), LAYERS
    attempt = 0
    while True:
        if attempt % 150 == 0:
            first = chance.choice(list(recipes))
        attempt += 1
        shutil.rmtree(folder, ignore_errors=True)
        with contextlib.suppress(Exception):  # whatever TensorFlow makes of an unfit input
            steps, blocks, spec, sample = make(folder, chance, first, style)
            break
    note = {"style": style, "steps": steps, "dtype": spec.dtype.name, "shape": list(spec.shape)}
    note["blocks"] = blocks  # the scope of each step, or the name of each layer
    note["input"] = tf.make_tensor_proto(sample).SerializeToString().hex()
    (folder / NOTE).write_text(json.dumps(note))
    return folder


if __name__ == "__main__":
    first_seed, count = map(int, sys.argv[2:])
    for seed in range(first_seed, first_seed + count):
        if not Path(sys.argv[1], str(seed), NOTE).exists():
            write_model(Path(sys.argv[1], str(seed)), seed)
