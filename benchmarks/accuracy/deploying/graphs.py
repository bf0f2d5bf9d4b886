"""Seeded graphs that give the optimizer something to do, and many near misses that must stay."""

import contextlib
import random
from functools import partial

import numpy as np
import tensorflow as tf

from benchmarks.accuracy.training_graphs import control_flow
from benchmarks.accuracy.verdicts.models import Choices
from benchmarks.accuracy.verdicts.op_recipes import RECIPES

v1 = tf.compat.v1
_UNREPEATABLE = ("noise", "sample", "shuffle", "dropout", "counter", "vocabulary", "lookup")
_STEPS = [step for name, step in RECIPES.items() if name not in _UNREPEATABLE]


class _Maker(Choices):
    def __init__(self, seed: int) -> None:
        super().__init__(seed, {})
        self.numbers = np.random.default_rng(seed)

    def variable(self, shape, dtype):
        return self.constant(shape, dtype)

    def random(self, shape, dtype, low=-1.0, high=1.0):
        return tf.constant(self.numbers.uniform(low, high, shape).astype(dtype.as_numpy_dtype))


def _linear(x, g):
    width, rank, kernel = x.shape[-1], x.shape.rank, partial(g.random, dtype=x.dtype)
    if rank == 2:
        turned = g.pick(True, False)
        return tf.matmul(x, kernel([4, width] if turned else [width, 4]), transpose_b=turned)
    if rank == 3:
        return g.pick(
            lambda: tf.nn.conv1d(x, kernel([2, width, 4]), 1, "SAME", dilations=g.pick(1, 2)),
            lambda: tf.tensordot(x, kernel([width, 4]), 1),
            lambda: x @ kernel([width, 4]),
        )()
    if rank == 5:
        return tf.nn.conv3d(x, kernel([1, 2, 2, width, 4]), [1] * 5, "SAME")
    spread = tf.stack([tf.shape(x)[0], x.shape[1] * 2, x.shape[2] * 2, 4])
    return g.pick(
        lambda: tf.nn.conv2d(x, kernel([3, 3, width, 4]), 1, "SAME"),
        lambda: tf.nn.atrous_conv2d(x, kernel([3, 3, width, 4]), 2, "SAME"),
        lambda: tf.nn.depthwise_conv2d(x, kernel([3, 3, width, g.pick(1, 2)]), [1] * 4, "SAME"),
        lambda: tf.nn.conv2d_transpose(x, kernel([3, 3, 4, width]), spread, 2),
    )()


def _arithmetic(x, g):
    """By channel, mostly. Other sizes equal the channels' often, as a trap."""
    width, ones = x.shape[-1], [1] * (x.shape.rank - 1)
    shape = g.pick([width], [width], [*ones, width], [], [1], [x.shape[-2], 1], [1, *ones, width])
    operand = g.pick(
        g.random(shape, x.dtype, 0.5, 2), tf.ones(shape, x.dtype), tf.zeros(shape, x.dtype)
    )
    op = g.pick(tf.add, tf.subtract, tf.multiply)
    return g.pick(op(x, operand), op(operand, x), x / (operand + 1), operand / (tf.abs(x) + 1))


def _batch_norm(x, g):
    width = x.shape[-1]
    gamma, beta, mean, variance = (g.random([width], x.dtype, 0.2, 2) for _ in range(4))
    if x.shape.rank != 4 or g.pick(True, False, False):
        return tf.nn.batch_normalization(x, mean, variance, beta, gamma, 1e-3)
    if g.pick(True, False, False, False):
        return v1.nn.fused_batch_norm(x, gamma, beta)[0]
    layout = g.pick("NHWC", "NHWC", "NCHW")
    return v1.nn.fused_batch_norm(x, gamma, beta, mean, variance, 0.1, layout, False)[0]


def _dropout(x, g):
    """The older forms are spelled out; each of them keeps everything."""
    one = v1.placeholder_with_default(tf.ones([], x.dtype), [])
    shape = g.pick(tf.shape(x), [tf.shape(x)[0], *[1] * (x.shape.rank - 1)])
    noise = tf.random.uniform(shape, dtype=x.dtype)
    return g.pick(
        lambda: tf.nn.dropout(x, 1 - one, shape),
        lambda: x / one * tf.floor(one + noise),
        lambda: x * (1 / one) * tf.cast(noise >= 1 - one, x.dtype),
    )()


def _measured(x, g):
    shape = tf.shape(x)
    return g.pick(
        lambda: tf.reshape(x, [shape[0], -1]),
        lambda: tf.reshape(x, [shape[0], tf.reduce_prod(shape[1:-1]), shape[-1]]),
        lambda: tf.reshape(x, [-1, shape[-1]]),
        lambda: tf.reshape(x, shape),
        lambda: tf.reshape(x, tf.reverse(shape, [0])),
        lambda: x / tf.cast(tf.size(x) // shape[0], x.dtype),
        lambda: x + tf.cast(tf.range(shape[-1]), x.dtype) * tf.ones_like(x),
        lambda: tf.cond(shape[-1] > 3, lambda: x * 2, lambda: -x),
        lambda: tf.image.resize(x, tf.cast(tf.cast(shape[1:3], tf.float32) * 1.5, tf.int32)),
    )()


def _with_a_constant(x, g, ends):
    """Any ops at all on a constant, whose result is an output of its own."""
    dtype = g.pick(tf.float32, tf.float32, tf.float32, tf.int32, tf.int64, tf.float16, tf.float64)
    value = g.random(g.pick([6], [4, 4], [2, 4, 6], [2, 4, 4, 2]), dtype, g.pick(-5, 1), 5)
    for _ in range(g.pick(1, 2, 3)):
        with contextlib.suppress(Exception):  # the step does not take such a tensor
            value = tf.convert_to_tensor(g.pick(*_STEPS)(value, g))
    ends.append(value)
    return x


def generated(seed: int) -> tuple[bytes, list[str], dict[str, np.ndarray]]:
    """The graph, the names of its outputs, and what to feed."""
    g, ends = _Maker(seed), []
    dtype = g.pick(tf.float32, tf.float32, tf.float32, tf.float64)
    sizes = [*(g.pick(4, 4, 6) for _ in range(g.pick(1, 2, 3, 3, 3, 4)))]
    steps = [_linear, _linear, _arithmetic, _arithmetic, _arithmetic, _batch_norm, _batch_norm]
    steps += [_dropout, _measured, _measured, partial(_with_a_constant, ends=ends)]
    steps += [
        lambda x, g: tf.nn.bias_add(x, g.random([x.shape[-1]], x.dtype)),
        lambda x, g: (ends.append(x), x)[1],
        lambda x, g: tf.tanh(x),
        lambda x, g: g.pick(*_STEPS)(x, g),
    ]
    with control_flow(g.pick(True, False)), tf.Graph().as_default() as graph:
        x = v1.placeholder(dtype, [g.pick(None, None, 4), *sizes], "x")
        x = _with_a_constant(_linear(x, g), g, ends)
        for step in random.Random(seed).choices(steps, k=10):
            with contextlib.suppress(Exception):
                y = tf.convert_to_tensor(step(x, g))
                x = y if y.dtype.is_floating and y.shape.rank > 1 and y.shape[-1] else x
        names = [tf.identity(end, f"y{index}").op.name for index, end in enumerate([x, *ends])]
    feed = g.numbers.uniform(-1, 1, [4, *sizes]).astype(dtype.as_numpy_dtype)
    return graph.as_graph_def().SerializeToString(), names, {"x:0": feed}
