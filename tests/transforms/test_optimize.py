"""`freeze --optimize`, with TensorFlow to say what the graph computes."""

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy.deploying import optimizing
from tests.graphs import run_graph

v1 = tf.compat.v1
IMAGE = np.random.default_rng(0).uniform(-1, 1, (2, 4, 4, 4)).astype("float32")


def weights(*shape, low=-1.0):
    return tf.constant(np.random.default_rng(len(shape)).uniform(low, 2, shape), tf.float32)


def convolved(x):
    return tf.nn.conv2d(x, weights(3, 3, 4, 4), 1, "SAME")


def normalized(x, is_training=False):
    statistics = {} if is_training else {"mean": weights(4), "variance": weights(4, low=0.1)}
    return v1.nn.fused_batch_norm(x, weights(4), weights(4), is_training=is_training, **statistics)[
        0
    ]


def optimized(folder, body):
    """The result of `freeze`, and the ops that are left. The values are compared first."""
    with tf.Graph().as_default() as graph:
        tf.identity(body(v1.placeholder(tf.float32, [None, 4, 4, 4], "x")), "y")
    (folder / "a.pb").write_bytes(data := graph.as_graph_def().SerializeToString())
    model, out = tb_modelview.open(folder / "a.pb"), folder / "b.pb"
    frozen = model.freeze(out, outputs=["y"], optimize=True, verify=False)
    expected, found = (run_graph(d, "y:0", {"x:0": IMAGE}) for d in (data, out.read_bytes()))
    assert optimizing.agree(expected, found)
    ops = tb_modelview.open(out).ops().op_counts
    return frozen, " ".join(sorted(ops.keys() - {"Const", "Placeholder", "Identity"}))


@pytest.mark.parametrize(
    ("body", "left"),
    [
        (lambda x: normalized(tf.nn.bias_add(convolved(x), weights(4))), "BiasAdd Conv2D"),
        (lambda x: (1 - convolved(x)) / weights(1, 1, 1, 4, low=0.5), "BiasAdd Conv2D"),
        (lambda x: normalized(convolved(x), is_training=True), "Conv2D FusedBatchNormV3"),
        (lambda x: convolved(x) * weights(4, 1), "Conv2D Mul"),
        (lambda x: (y := convolved(x)) * weights(4) - y, "Conv2D Mul Sub"),
        (lambda x: tf.reshape(x, [tf.shape(x)[0], tf.reduce_prod(tf.shape(x)[1:])]), "Reshape"),
        (lambda x: tf.cond(tf.shape(x)[3] > 3, lambda: tf.tanh(x), lambda: -x), "Tanh"),
        (lambda x: tf.stop_gradient(tf.tanh(x) * 1 + 0), "Tanh"),
        (lambda x: x * tf.ones([1] * 5), "Mul"),
        (lambda x: tf.tanh(x) * tf.floor(1 + tf.random.uniform([2, 1, 1, 1, 1])), None),
        (lambda x: x * tf.math.ceil(tf.math.log(512.0) / tf.math.log(2.0)), "Ceil Log Mul RealDiv"),
        (lambda x: x + tf.reduce_sum(tf.fill([2**11, 2**11], 0.0)), "AddV2 Fill Sum"),
    ],
)
def test_what_can_go_goes_and_the_rest_stays(tmp_path, body, left):
    ops = optimized(tmp_path, body)[1]
    assert ops == left if left else "RandomUniform" in ops


def test_the_report_tells_each_pass_apart(tmp_path):
    frozen, _ = optimized(
        tmp_path, lambda x: normalized(convolved(x)) + tf.sqrt(weights(4, 1, low=0))
    )
    reports = {each.name: each for each in frozen.passes}
    assert reports["constants"].removed == {"Sqrt": 1}
    assert reports["batch norm"].removed == {"Const": 3, "FusedBatchNormV3": 1}
    assert (reports["batch norm"].added, reports["dropouts"].removed) == ({"BiasAdd": 1}, {})


def test_defaults_are_written_unless_an_older_tensorflow_would_refuse_them(zoo, tmp_path):
    model, out = tb_modelview.open(zoo / "recurrent"), tmp_path / "a.pb"
    model.freeze(out, optimize=True, verify=False)
    graph = v1.GraphDef.FromString(out.read_bytes())
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    stated = [set(node.attr) - {"_output_shapes"} for node in nodes if node.op == "MatMul"]
    assert stated and all(each == {"T", "transpose_a", "transpose_b"} for each in stated)


@pytest.mark.parametrize("seed", range(40))
def test_a_generated_graph_gives_what_it_gave(tmp_path, seed):
    outcome = optimizing.of_graph(seed, tmp_path)
    assert outcome.startswith(("same", "the original does not run"))
