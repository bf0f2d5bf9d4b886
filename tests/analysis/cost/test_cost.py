"""FLOPs and memory, against TensorFlow's profiler, a traced run and counts by hand."""

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy import loops
from benchmarks.accuracy.layers import PACKAGES
from benchmarks.accuracy.training_graphs import control_flow
from tests.graphs import codes, constant, node, source, write_graph
from tests.zoo import export

SQUARE = tf.TensorSpec([4, 4], tf.float32)
PRODUCT = 2 * 4 * 4 * 4


def test_flops_equal_the_profilers():
    import keras

    from benchmarks.accuracy.flops import compare

    layers = keras.layers
    stack = [
        layers.Conv2D(4, 3),
        layers.BatchNormalization(),
        layers.DepthwiseConv2D(2),
        layers.MaxPool2D(),
    ]
    theirs, ours, _ = compare(
        keras.Sequential(
            [keras.Input((12, 12, 3)), *stack, layers.Flatten(), layers.Dense(5, "softmax")]
        )
    )
    assert ours == theirs


def test_cost_is_by_layer_and_unknown_until_sizes_are_known(zoo):
    model = tb_modelview.open(zoo / "network/1")
    assert model.cost().uncosted_share > 0
    cost = model.cost(input_shapes={"image": [2, 8, 8, 1]})
    assert cost.uncosted_share == 0
    assert [row.parameters for row in cost.layers] == [40, 148, 148, 0, 10]
    assert next(
        row.flops for row in cost.by_op if row.name == "Conv2D"
    ) == 2 * 2 * 8 * 8 * 4 * 9 * (1 + 4 + 4)


def test_what_follows_a_recurrent_layer_is_costed(zoo):
    assert tb_modelview.open(zoo / "recurrent").cost().uncosted_share == 0


@pytest.mark.parametrize("package", PACKAGES.values())
@pytest.mark.parametrize("kind", loops.GATES)
def test_a_recurrent_layer_costs_what_a_count_by_hand_gives(package, kind, tmp_path):
    cost = loops.recurrent_cost(package, kind, tmp_path / "model")
    assert cost.complete
    assert cost.flops == pytest.approx(loops.by_hand(kind), rel=0.05)
    assert products(cost) == loops.by_hand(kind)


@pytest.mark.parametrize("has_frames", [True, False])
@pytest.mark.parametrize("is_trained", [True, False])
def test_products_are_counted_as_often_as_they_run(has_frames, is_trained, tmp_path):
    options = {"has_frames": has_frames, "is_trained": is_trained}
    outcomes = [loops.compare_with_run(seed, tmp_path, **options) for seed in range(3)]
    assert outcomes == ["equal"] * 3


def products(cost):
    return sum(row.flops for row in cost.by_op if "MatMul" in row.name)


def cost_of(folder, function, input_shapes=None, **specs):
    export(folder, lambda **inputs: {"y": function(**inputs)}, **(specs or {"x": SQUARE}))
    return tb_modelview.open(folder).cost(input_shapes=input_shapes)


def test_a_loop_that_the_data_ends_is_a_floor(tmp_path, cli):
    cost = cost_of(
        tmp_path, lambda x: tf.while_loop(lambda y: y[0, 0] < 9, lambda y: [y @ y], [x])[0]
    )
    assert (cost.complete, products(cost)) == (False, PRODUCT)
    assert "FLOPs: at least" in cli("cost", tmp_path).out
    assert cli("summary", tmp_path, "--json").json["complete"] is False


def test_an_input_s_shape_gives_the_trips(tmp_path):
    def scanned(x):
        return tf.scan(lambda state, step: state @ step, x, tf.eye(4))

    spec = tf.TensorSpec([None, 4, 4], tf.float32)
    cost = cost_of(tmp_path, scanned, {"x": [7, 4, 4]}, x=spec)
    assert (cost.complete, products(cost)) == (True, 7 * PRODUCT)


def test_the_dearer_branch_is_counted_and_the_other_is_not(tmp_path):
    cost = cost_of(tmp_path, lambda x: tf.cond(x[0, 0] > 0, lambda: x @ x, lambda: x @ x @ x))
    assert (products(cost), codes(cost)) == (2 * PRODUCT, {"dearest-branch-counted"})


def test_an_op_without_a_rule_makes_the_total_a_floor(tmp_path):
    path = write_graph(tmp_path / "a.pb", source(), node("y", "Sharpen", "x"))
    assert tb_modelview.open(path).cost().complete is False


def test_a_training_step_is_costed_with_its_gradients(zoo):
    cost = tb_modelview.open(zoo / "training/graph.pbtxt").cost()
    flops = {row.name: row.flops for row in cost.by_op}
    assert cost.complete
    assert (flops["ReluGrad"], flops["MatMul"]) == (5 + 2, 3 * 2 * (3 * 5 + 5 * 2))


@pytest.mark.parametrize(("skips", "floats"), [(False, 8 + 8), (True, 8 + 8 + 8)])
def test_the_peak_holds_what_a_later_node_still_needs(tmp_path, skips, floats):
    path = write_graph(
        tmp_path / "a.pb",
        source(shape=(1, 4)),
        constant("w", np.ones((4, 8))),
        node("wide", "MatMul", "x", "w"),
        node("a", "Relu", "wide"),
        node("b", "Tanh", "a"),
        node("y", "AddV2", "b", "wide" if skips else "b"),
    )
    cost = tb_modelview.open(path).cost()
    assert (cost.activation_bytes, cost.peak_activation_bytes) == (4 * 8 * 4, floats * 4)


def test_a_training_graph_takes_a_shape_for_each_placeholder(zoo):
    model = tb_modelview.open(zoo / "training/graph.pbtxt")
    assert products(model.cost(input_shapes={"x": [6, 3]})) == 6 * products(model.cost())


MEGABYTE = tf.TensorSpec([500, 500], tf.float32)


def five_rounds(step, x):
    return tf.while_loop(lambda i, y: i < 5, lambda i, y: (i + 1, step(y)), (0, x))[1]


@pytest.mark.parametrize("has_frames", [True, False])
@pytest.mark.parametrize(
    ("step", "megabytes"),
    [
        (lambda y, outer: y @ y, 2),
        (lambda y, outer: tf.tanh(tf.sin(y @ y)), 2),
        (lambda y, outer: tf.tanh(tf.sin(y)) * y, 3),
        (lambda y, outer: tf.tanh(tf.sin(y * outer)), 3),
    ],
)
def test_a_loop_peaks_as_its_rounds_would_unrolled(tmp_path, has_frames, step, megabytes):
    def looped(x):
        outer = tf.cos(x)
        return tf.exp(five_rounds(lambda y: step(y, outer), tf.abs(outer)))

    if has_frames:
        with tf.Graph().as_default() as graph, control_flow(has_frames):
            looped(tf.compat.v1.placeholder(tf.float32, MEGABYTE.shape))
        cost = tb_modelview.open(tf.io.write_graph(graph, str(tmp_path), "a.pbtxt")).cost()
    else:
        cost = cost_of(tmp_path, looped, x=MEGABYTE)
    assert cost.peak_activation_bytes == pytest.approx(megabytes * 1e6, abs=100)


def test_the_peak_is_that_of_the_hungrier_branch(tmp_path):
    def choose(x):
        return tf.cond(x[0, 0] > 0, lambda: tf.tile(x, [1000, 1])[:4], lambda: x @ x)

    assert cost_of(tmp_path, choose).peak_activation_bytes == pytest.approx(64_000, abs=200)
