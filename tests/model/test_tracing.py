"""A weight is traced to its user through any nesting of calls, branches and loops."""

import itertools

import pytest
import tensorflow as tf

import tb_modelview

ROW = tf.TensorSpec([1, 3], tf.float32)
WRAPPERS = {
    "call": lambda inner: tf.function(inner, autograph=False),
    "cond": lambda inner: lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: inner(x), lambda: x),
    "loop": lambda inner: (
        lambda x: tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, inner(y)), (0, x))[1]
    ),
}


def saved(folder, module, function):
    traced = tf.function(lambda x: {"y": function(x)}, autograph=False).get_concrete_function(ROW)
    tf.saved_model.save(module, str(folder), traced)
    return tb_modelview.open(folder)


@pytest.mark.parametrize("nesting", list(itertools.product(WRAPPERS, repeat=3)), ids="-".join)
def test_a_weight_counts_at_the_op_that_uses_it(nesting, tmp_path):
    module = tf.Module()
    module.kernel = tf.Variable(tf.ones((3, 3)), name="kernel")

    def function(x):
        return tf.matmul(x, module.kernel, name="user")

    for kind in nesting:
        function = WRAPPERS[kind](function)
    model = saved(tmp_path, module, function)
    (weight,) = (tensor for tensor in model.weights().tensors if tensor.name == "kernel")
    assert [name.partition("@")[0].rpartition("/")[2] for name in weight.used_by] == ["user"]
    counted = [(row.ops, row.parameters) for row in model.cost().by_node if row.parameters]
    assert counted == [(("MatMul",), 9)]


def test_a_value_that_a_loop_changes_is_not_its_first_value(tmp_path):
    first = [[1.0, 2.0, 3.0]]

    def function(x):
        return tf.while_loop(
            lambda i, *_: i < 2,
            lambda i, a, b: (i + 1, tf.multiply(b, a, name="product"), a),
            (0, tf.constant(first), x),
        )[1]

    weights = saved(tmp_path, tf.Module(), function).weights().tensors
    assert [tensor.used_by for tensor in weights if tensor.shape == (1, 3)] == [()]
