"""Writing a JAX function as a SavedModel, as jax2tf's guide does."""

from pathlib import Path

import jax
import numpy as np
import tensorflow as tf
from jax.experimental import jax2tf


def export(path: Path, function, spec: tf.TensorSpec, weights=None, *, gradient=False, **options):
    """With `weights`, they become variables, and `function` takes them first."""
    sizes = (f"n{axis}" if size is None else "_" for axis, size in enumerate(spec.shape))
    shapes = [options.pop("sizes", ", ".join(sizes))]
    leaves, tree = jax.tree.flatten(weights)
    module = tf.Module()
    module.weights = [tf.Variable(np.asarray(leaf)) for leaf in leaves]
    converted = jax2tf.convert(
        function,
        polymorphic_shapes=shapes if weights is None else [None, *shapes],
        with_gradient=gradient,
        **options,
    )

    def serve(x):
        held = [] if weights is None else [jax.tree.unflatten(tree, list(module.weights))]
        return {"y": converted(*held, x)}

    named = tf.TensorSpec(spec.shape, spec.dtype, "x")
    module.serve = tf.function(serve, input_signature=[named], autograph=False)
    saving = tf.saved_model.SaveOptions(experimental_custom_gradients=gradient)
    tf.saved_model.save(module, str(path), signatures=module.serve, options=saving)


def parameter_count(weights) -> int:
    return sum(leaf.size for leaf in jax.tree.leaves(weights))
