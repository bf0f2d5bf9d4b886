"""One seeded chain, exported with an open batch and length, then changed in one step."""

import random
from pathlib import Path

import jax
import numpy as np
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy.programs.chains import CHANNELS, chain, product_flops
from benchmarks.accuracy.programs.exporting import export
from benchmarks.accuracy.programs.walk import walked_ops

_PRODUCTS = ("stablehlo.dot_general", "stablehlo.convolution", "stablehlo.dynamic_conv")


def trial(scratch: Path, seed: int) -> dict[str, bool]:
    """Whether each answer is right."""
    chance = random.Random(seed)
    shape = (chance.randint(1, 5), chance.randint(5, 19), CHANNELS)
    sample = np.random.default_rng(seed).normal(size=shape).astype("float32")
    function, names = chain(seed)
    is_open = seed % 3 > 0
    spec = tf.TensorSpec((None, None, CHANNELS) if is_open else shape)
    old, again, new = (scratch / name for name in ("old", "again", "new"))
    export(old, function, spec)
    model, shapes = tb_modelview.open(old), {"x": shape}
    cost, expected = model.cost(input_shapes=shapes), np.asarray(jax.jit(function)(sample))
    rows = {
        row.name.partition("/")[0]: row
        for row in model.summary(depth=1, input_shapes=shapes).layers
    }
    found = {
        "ops": model.ops().stablehlo_op_counts == walked_ops(old),
        "shape": names[-1] in rows and expected.shape in rows[names[-1]].output_shapes,
        "complete": cost.complete,
        "flops": sum(row.flops for row in cost.by_op if row.name in _PRODUCTS)
        == product_flops(jax.make_jaxpr(function)(sample).jaxpr),
    }

    def renamed(other_input):
        with jax.named_scope("wrapped"):
            return chain(seed)[0](other_input)

    export(again, renamed, spec)
    found["again"] = tb_modelview.diff(old, again).identical
    place = chance.randrange(len(names))
    changed = chain(seed, place)[0]
    if not np.array_equal(jax.jit(changed)(sample), expected):
        export(new, changed, spec)
        diff = tb_modelview.diff(old, new)
        blamed = [layer.name for layer in diff.changed_layers] + [w.layer for w in diff.weights]
        found["changed"] = not diff.identical
        found["named"] = any(name and name.split("/")[0] == names[place] for name in blamed)
    return found
