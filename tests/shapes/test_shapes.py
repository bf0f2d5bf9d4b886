"""Shape rules, against TensorFlow's own inference and against what it really computes."""

from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tb_modelview
from benchmarks.accuracy import generated_shapes
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import compatible
from tb_modelview.model.graph import Graph
from tb_modelview.shapes.engine import Inference
from tests.graphs import node, source, write_graph

small, axis = st.integers(1, 3), st.integers(-4, 3)
padding = st.sampled_from(["SAME", "VALID"])
bound = st.none() | st.integers(-7, 7)
index = st.builds(slice, bound, bound, st.sampled_from([None, 2, -1])) | st.sampled_from(
    [0, -1, None, ...]
)

OPS = {
    "conv": lambda x, d: tf.nn.conv2d(
        x, tf.ones([d(small), d(small), 2, d(small)], x.dtype), d(small), d(padding)
    ),
    "dilated": lambda x, d: tf.nn.atrous_conv2d(
        x, tf.ones([2, 2, 2, 3], x.dtype), d(small), d(padding)
    ),
    "depthwise": lambda x, d: tf.nn.depthwise_conv2d(
        x, tf.ones([d(small), 2, 2, d(small)], x.dtype), [1] * 4, d(padding)
    ),
    "pool": lambda x, d: tf.nn.max_pool2d(x, d(small), d(small), d(padding)),
    "slice": lambda x, d: x[tuple(d(st.lists(index, min_size=1, max_size=4)))],
    "reduce": lambda x, d: tf.reduce_sum(
        x, d(st.lists(st.integers(0, 3), unique=True)), d(st.booleans())
    ),
    "argmax": lambda x, d: tf.argmax(x, d(axis)),
    "flatten": lambda x, d: tf.reshape(x, tf.stack([tf.shape(x)[d(axis)], -1])),
    "transpose": lambda x, d: tf.transpose(x, d(st.permutations(range(4)))),
    "concat": lambda x, d: tf.concat([x, x], d(axis)),
    "stack": lambda x, d: tf.stack([x, x, x], d(axis)),
    "split": lambda x, d: tf.split(x, [1, -1], d(axis))[1],
    "gather": lambda x, d: tf.gather(x, [[0, 0, 0]], axis=d(axis)),
    "pad": lambda x, d: tf.pad(x, [[d(small), 0]] * 4),
    "tile": lambda x, d: tf.tile(x, [d(small), 1, d(small), 1]),
    "broadcast": lambda x, d: x + tf.ones(d(st.sampled_from([[2], [3, 1, 1, 1, 1], []]))),
    "matmul": lambda x, d: tf.matmul(
        x, x, adjoint_a=(flip := d(st.booleans())), adjoint_b=not flip
    ),
    "einsum": lambda x, d: tf.einsum("...ab,bc->...ca", x, tf.ones([2, d(small)])),
    "resize": lambda x, d: tf.image.resize(x, tf.shape(x)[1:3] * d(small)),
    "one_hot": lambda x, d: tf.one_hot(tf.cast(x, tf.int32), d(small), axis=d(st.integers(-1, 4))),
    "squeeze": lambda x, d: tf.squeeze(tf.expand_dims(x, at := d(axis)), at),
}
# Where a window leaves no output, oneDNN's kernels give back the input or fail. They take no
# float64, so in that type every machine runs TensorFlow's own.
WINDOWED = ("conv", "dilated", "depthwise", "pool")


@pytest.mark.parametrize("name", OPS)
@settings(max_examples=25)
@given(st.data())
def test_a_rule_knows_what_tensorflow_knows_and_is_never_wrong(name, data):
    real = [*data.draw(st.lists(st.integers(1, 9), min_size=3, max_size=3)), 2]
    declared = [None if data.draw(st.integers(0, 4)) == 0 else size for size in real[:3]] + [2]
    with tf.Graph().as_default() as built, tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.float64 if name in WINDOWED else tf.float32, declared)
        try:
            y = OPS[name](x, data.draw)
            actual = session.run(y, {x: np.ones(real)}).shape
        except (ValueError, tf.errors.OpError):
            assume(False)
    graph = Graph(schema.GraphDef.FromString(built.as_graph_def().SerializeToString()))
    fact = Inference(graph).infer(graph.main)[y.op.name][y.value_index]
    assert fact.dtype == y.dtype.name
    assert compatible(fact.shape, actual)
    if y.shape.is_fully_defined():
        assert fact.shape == tuple(y.shape)


def shapes_of(table):
    return {row.name: row.shape for row in table.tensors}


def test_input_shapes_flow_through_calls_loops_and_branches(zoo):
    model = tb_modelview.open(zoo / "branching")
    shapes = shapes_of(model.tensors("serving_default", input_shapes={"x": [7, 3]}))
    assert shapes["StatefulPartitionedCall:0"] == shapes["while/cond/Sin:0"] == (7, 3)


def test_shapes_flow_through_a_tf1_loop(zoo):
    assert shapes_of(tb_modelview.open(zoo / "classic/export").tensors(input_shapes={"x": [5, 3]}))[
        "y:0"
    ] == (5, 4)


def test_an_unknown_shape_names_the_op_that_stopped_it(tmp_path):
    path = write_graph(
        tmp_path / "a.pb", source(), node("odd", "Mystery", "x"), node("y", "Neg", "odd")
    )
    y = tb_modelview.open(path).tensors().tensors[-1]
    assert (y.dtype, y.shape, y.stopped_by) == ("float32", None, "odd")


def test_an_impossible_input_shape_is_refused(zoo):
    with pytest.raises(tb_modelview.ModelViewError, match=r"is \[\?, 3\]; it cannot be \[1, 4\]"):
        tb_modelview.open(zoo / "branching").cost(input_shapes={"x": [1, 4]})


@pytest.mark.parametrize("seed", range(6))
def test_a_generated_training_graph_has_tensorflow_s_shapes_and_those_of_a_run(seed):
    totals, missed = Counter(), Counter()
    generated_shapes.compare(seed, totals, missed)
    assert totals["computed"] > 50
    assert (totals["contradictions"], totals["false conflicts"], missed) == (0, 0, {})
