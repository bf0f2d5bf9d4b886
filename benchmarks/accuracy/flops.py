"""Compare FLOPs with TensorFlow's profiler, on the ops that it counts.

Usage: python -m benchmarks.accuracy.flops
"""

import tempfile

import keras
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import tb_modelview


def compare(model: keras.Model) -> tuple[int, int, int]:
    """The profiler's total, ours for the same ops, and ours for all ops."""
    spec = tf.TensorSpec([1, *model.input_shape[1:]])
    graph = convert_variables_to_constants_v2(tf.function(model).get_concrete_function(spec)).graph
    options = tf.compat.v1.profiler.ProfileOptionBuilder.float_operation()
    entry = tf.compat.v1.profiler.profile(graph, cmd="op", options={**options, "output": "none"})
    theirs = {}
    while entry.children:
        entry = entry.children[0]
        theirs[entry.name] = entry.float_ops
    with tempfile.TemporaryDirectory() as folder:
        model.export(folder, verbose=False)
        cost = tb_modelview.open(folder).cost()
    return (
        sum(theirs.values()),
        sum(row.flops for row in cost.by_op if row.name in theirs),
        cost.flops,
    )


if __name__ == "__main__":
    for name in ("ResNet50", "VGG16", "MobileNetV2"):
        theirs, same_ops, everything = compare(getattr(keras.applications, name)(weights=None))
        print(
            f"| {name} | {theirs:,} | {same_ops:,} | "
            f"{same_ops / theirs - 1:+.3%} | {everything:,} |"
        )
