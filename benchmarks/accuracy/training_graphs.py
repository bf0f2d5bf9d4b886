"""Small random TF1 graphs with loops, branches, gradients, an optimizer and a saver."""

import contextlib
import random
from typing import NamedTuple

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
BATCH = 3


class Built(NamedTuple):
    graph: tf.Graph
    feeds: dict
    loss: tf.Tensor
    step: tf.Operation | None


@contextlib.contextmanager
def control_flow(has_frames):
    (v1.disable_control_flow_v2 if has_frames else v1.enable_control_flow_v2)()
    try:
        yield
    finally:
        v1.enable_control_flow_v2()


class _Blocks:
    """Each takes a tensor of `[batch, steps, width]` and gives another."""

    def __init__(self, choose, is_resource):
        self.choose = choose
        self.is_resource = is_resource

    def weight(self, *shape):
        parts = (
            v1.fixed_size_partitioner(2) if shape[0] > 1 and self.choose.random() < 0.2 else None
        )
        name = f"w{len(v1.global_variables())}"
        made = v1.get_variable(name, shape, use_resource=self.is_resource, partitioner=parts)
        return tf.convert_to_tensor(made)

    def dense(self, x):
        width = self.choose.randint(2, 5)
        return tf.nn.relu(tf.tensordot(x, self.weight(x.shape[-1], width), 1) + self.weight(width))

    def convolved(self, x):
        y = tf.nn.conv1d(x, self.weight(2, x.shape[-1], 4), 1, "SAME")
        pool = self.choose.choice([tf.nn.max_pool1d, tf.nn.avg_pool1d])
        return pool(tf.nn.bias_add(y, self.weight(4)), 2, 1, "SAME")

    def normalized(self, x):
        mean, variance = tf.nn.moments(x, self.choose.choice([[2], [0, 1]]), keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-3) * self.weight(x.shape[-1])

    def fused_norm(self, x):
        scale, offset = self.weight(x.shape[-1]), self.weight(x.shape[-1])
        return v1.nn.fused_batch_norm(x[:, None], scale, offset)[0][:, 0]

    def joined(self, x):
        return tf.concat([tf.sigmoid(x), tf.nn.softmax(x[..., :2])], -1)

    def recurrent(self, x):
        width = self.choose.randint(2, 5)
        kernel, steps = self.weight(x.shape[-1] + width, width), x.shape[1]
        inputs = tf.TensorArray(tf.float32, steps).unstack(tf.transpose(x, [1, 0, 2]))

        def step(time, state, outputs):
            state = tf.tanh(tf.concat([inputs.read(time), state], 1) @ kernel)
            return time + 1, state, outputs.write(time, state)

        start = (0, tf.zeros_like(x[:, 0, :1]) + tf.zeros(width), tf.TensorArray(tf.float32, steps))
        outputs = tf.while_loop(lambda time, *_: time < steps, step, start)[2].stack()
        return tf.ensure_shape(tf.transpose(outputs, [1, 0, 2]), [x.shape[0], steps, width])

    def mapped(self, x):
        kernel = self.weight(x.shape[-1], x.shape[-1])
        return tf.map_fn(lambda row: row @ kernel, x)

    def repeated(self, x, depth=0):
        """Counts up or down in strides, and may hold another such loop."""
        choose = self.choose
        kernel = self.kernel if depth else self.weight(x.shape[-1], x.shape[-1])
        self.kernel = kernel
        first, stride = choose.randint(-2, 3), choose.choice([1, 1, 2, 3, -1, -2])
        last = first + stride * choose.randint(0, 4) + choose.choice([0, 1])
        test = choose.choice(
            [tf.less, tf.less_equal] if stride > 0 else [tf.greater, tf.greater_equal]
        )
        is_nested = not depth and choose.random() < 0.3

        def step(i, y):
            y = self.repeated(y, 1) if is_nested else y
            return i + stride, tf.tanh(y @ kernel)

        most = choose.choice([None, None, 2])
        return tf.while_loop(lambda i, _: test(i, last), step, (first, x), maximum_iterations=most)[
            1
        ]

    def branched(self, x):
        """The dearer branch is the one that is taken, so that a run can be compared."""
        kernel = self.weight(x.shape[-1], x.shape[-1])
        dear, cheap = (lambda: x @ kernel @ kernel), (lambda: x @ kernel)
        size = tf.reduce_sum(tf.abs(x))
        if self.choose.random() < 0.5:
            return tf.cond(size >= 0, dear, cheap)
        return tf.cond(size < 0, cheap, dear)


_KINDS = "dense convolved normalized fused_norm joined recurrent mapped repeated branched".split()
_OPTIMIZERS = (
    v1.train.GradientDescentOptimizer,
    v1.train.AdamOptimizer,
    v1.train.RMSPropOptimizer,
    v1.train.AdagradOptimizer,
)


def generated(seed, has_frames=True, is_trained=True) -> Built:
    choose = random.Random(seed)
    blocks = _Blocks(choose, is_resource=not has_frames or choose.random() < 0.5)
    with control_flow(has_frames), tf.Graph().as_default() as graph:
        shape = [choose.choice([None, BATCH]), choose.randint(2, 6), choose.randint(2, 4)]
        x = v1.placeholder(tf.float32, shape, name="x")
        y = blocks.dense(x)
        for kind in choose.choices(_KINDS, k=choose.randint(2, 4)):
            with v1.variable_scope(None, kind):
                y = getattr(blocks, kind)(y)
        loss = tf.reduce_mean(tf.square(y), name="loss")
        step = choose.choice(_OPTIMIZERS)(0.01).minimize(loss) if is_trained else None
        v1.global_variables_initializer()
        v1.train.Saver()
    return Built(graph, {x: np.ones([BATCH, *shape[1:]])}, loss, step)
