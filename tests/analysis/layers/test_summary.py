"""Layers, against Keras's own table, and in graphs that have only scopes and weights."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy import keras_models, layers, training_graphs
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.graph_view.outline import outline, with_all_sides
from tb_modelview.operations.opening import open_model
from tb_modelview.storage.locate import locate
from tests.graphs import constant, node, source, write_graph
from tests.zoo import export

MAKERS = {make.__name__: make for make in keras_models.HANDMADE}
MAKERS |= {f"generated{seed}": partial(keras_models.generated, seed=seed) for seed in range(2)}


@pytest.mark.parametrize("package", layers.PACKAGES.values())
@pytest.mark.parametrize("name", MAKERS)
def test_the_summary_is_keras_s_table(package, name, tmp_path):
    layers.save(package, MAKERS[name], tmp_path)
    tally = Counter()
    assert list(layers.differences(tmp_path, tally)) == []
    assert tally["equal"] > 4


def test_depth_gives_subtotals_that_add_up(zoo, cli):
    whole = cli("summary", zoo / "transformer", "--json").json
    top = cli("summary", zoo / "transformer", "--depth", "1", "--json").json
    blocks = [row["name"] for row in top["layers"] if "encoder" in row["name"]]
    assert blocks == ["encoder_0", "encoder_1", "encoder_2"]
    assert [repeat["members"] for repeat in whole["repeats"]] == [blocks]
    assert "MultiHeadAttention" in {row["kind"] for row in whole["layers"]}
    for found in (whole, top):
        assert sum(row["parameters"] for row in found["layers"]) == whole["parameter_count"]
        assert sum(row["flops"] for row in found["layers"]) == whole["flops"]
    assert "1 or more" in cli("summary", zoo / "transformer", "--depth", "0", status=2).err


def test_the_text_folds_equal_blocks_unless_asked(zoo, cli):
    folded = cli("summary", zoo / "transformer").out
    expanded = cli("summary", zoo / "transformer", "--expand").out
    assert ("x3" in folded, folded.count("MultiHeadAttention")) == (True, 1)
    assert ("x3" in expanded, expanded.count("MultiHeadAttention")) == (False, 3)


def test_cost_and_the_summary_have_the_same_layers(zoo):
    model = tb_modelview.open(zoo / "recurrent")
    rows = [(row.name, row.parameters, row.flops) for row in model.summary().layers]
    assert rows == [(row.name, row.parameters, row.flops) for row in model.cost().layers]


def test_a_diff_names_the_layer_that_is_new(zoo):
    changes = tb_modelview.diff(zoo / "network/1", zoo / "network/4").changed_layers
    assert [(change.status, change.kind) for change in changes] == [("added", "LeakyReLU")]


def dense(scope, before, shape=(4, 4), activation="Relu", weights=None):
    return [
        *([] if weights else [constant(f"{scope}/w", np.full(shape, len(scope)))]),
        node(f"{scope}/MatMul", "MatMul", before, weights or f"{scope}/w"),
        node(f"{scope}/out", activation, f"{scope}/MatMul"),
    ]


def summary_of(folder, *nodes):
    return tb_modelview.open(write_graph(folder / "a.pb", source(), *nodes)).summary()


def test_scopes_are_layers_at_whatever_depth_the_weights_are(tmp_path):
    found = summary_of(
        tmp_path,
        *dense("net/net/stem", "x"),
        *dense("net/net/mixed/branch_0/a", "net/net/stem/out", (4, 2)),
        *dense("net/net/mixed/branch_1/a", "net/net/stem/out", (4, 2)),
        node("net/net/mixed/sum", "AddV2", *(f"net/net/mixed/branch_{i}/a/out" for i in (0, 1))),
    )
    assert [(row.name, row.kind, row.parameters) for row in found.layers] == [
        ("stem", "Dense", 16),
        ("mixed/branch_0/a", "Dense", 8),
        ("mixed/branch_1/a", "Dense", 8),
        ("mixed/sum", "AddV2", 0),
    ]


def test_a_shared_weight_counts_once(tmp_path):
    found = summary_of(tmp_path, *dense("a", "x"), *dense("b", "a/out", weights="a/w"))
    assert [row.parameters for row in found.layers] == [16, 0]


@pytest.mark.parametrize(
    ("odd_one", "members"),
    [
        ({}, ["one", "two", "three", "four"]),
        ({"activation": "Tanh"}, ["one", "two", "three"]),
        ({"shape": (4, 5)}, ["one", "two", "three"]),
    ],
)
def test_repeats_are_found_by_structure_and_not_by_name(tmp_path, odd_one, members):
    found = summary_of(
        tmp_path,
        *dense("one", "x"),
        *dense("two", "one/out"),
        *dense("three", "two/out"),
        *dense("four", "three/out", **odd_one),
    )
    assert [list(repeat.members) for repeat in found.repeats] == [members]


def test_equal_layers_side_by_side_are_no_repeat(tmp_path):
    heads = [part for name in "abcd" for part in dense(name, "x")]
    assert summary_of(tmp_path, *heads).repeats == ()


def test_a_training_graph_lists_its_forward_pass_first(zoo):
    found = tb_modelview.open(zoo / "training/graph.pbtxt").summary()
    assert [(row.name, row.parameters) for row in found.layers if row.parameters] == [
        ("hidden", 20),
        ("logits", 12),
    ]
    assert [row.name for row in found.layers][:4] == ["hidden", "logits", "loss", "(gradients)"]


def test_a_branch_is_one_layer_whatever_its_name(tmp_path):
    def gated(x):
        return {"y": tf.cond(x[0, 0] > 0, lambda: x @ x, lambda: -x, name="gate")}

    export(tmp_path, gated, x=tf.TensorSpec([2, 2]))
    names = [row.name for row in tb_modelview.open(tmp_path).summary().layers]
    assert names[-2:] == ["Greater", "gate"]


def test_a_model_that_is_one_loop_is_one_row(tmp_path):
    def mapped(x):
        return {"y": tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y @ y), (0, x))[1]}

    export(tmp_path, mapped, x=tf.TensorSpec([2, 2]))
    (row,) = tb_modelview.open(tmp_path).summary().layers
    assert (row.name, row.output_shapes) == ("while", ((2, 2),))


def test_blocks_with_other_constants_are_no_repeat(tmp_path):
    def repeats(folder, masks):
        module = tf.Module()
        module.kernels = [tf.Variable(tf.eye(2)) for _ in masks]

        @tf.function(input_signature=[tf.TensorSpec([2, 2])])
        def call(x):
            for kernel, mask in zip(module.kernels, masks, strict=True):
                with tf.name_scope("block"):
                    x = x @ kernel * tf.constant([1.0, mask])
            return x

        tf.saved_model.save(module, str(folder), call)
        return len(tb_modelview.open(folder).summary().repeats)

    assert (repeats(tmp_path / "a", [2, 2, 2]), repeats(tmp_path / "b", [2, 3, 4])) == (1, 0)


def test_blocks_that_are_joined_crosswise_are_no_repeat(tmp_path):
    def lanes(name, left, right):
        return [*dense(f"{name}/left", left), *dense(f"{name}/right", right, activation="Tanh")]

    found = summary_of(
        tmp_path,
        node("y", "Neg", "x"),
        *lanes("a", "x", "y"),
        *lanes("b", "a/left/out", "a/right/out"),
        *lanes("c", "b/right/out", "b/left/out"),
    )
    assert [repeat.members for repeat in found.repeats] == [("a", "b")]


@pytest.mark.parametrize("has_frames", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_no_weight_of_a_training_graph_is_on_a_side(tmp_path, seed, has_frames):
    graph = training_graphs.generated(seed, has_frames).graph
    found = tb_modelview.open(tf.io.write_graph(graph, str(tmp_path), "a.pb", False)).summary()
    forward = [row for row in found.layers if not row.name.startswith("(")]
    weights = graph.get_collection("trainable_variables")
    assert sum(row.parameters for row in forward) == sum(w.shape.num_elements() for w in weights)
    assert (forward[-1].name, found.layers[len(forward)].name) == ("loss", "(gradients)")


def test_an_optimizer_of_plain_ops_is_a_side(tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        w = v1.get_variable("w", [3, 1])
        loss = tf.reduce_sum(v1.placeholder(tf.float32, [2, 3]) @ w, name="loss")
        tf.group(w.assign_sub(0.1 * tf.gradients(loss, w)[0]))
        v1.train.Saver()
    path = tf.io.write_graph(graph, str(tmp_path), "a.pbtxt")
    found = tb_modelview.open(path).summary()
    assert [row.name for row in found.layers] == ["matmul", "loss", "(gradients)", "(optimizer)"]
    meta = open_model(locate(path)).select()
    shown = outline(meta, with_all_sides(meta, Subject()))
    assert "(savers)/" in shown.groups


def test_a_tf1_branch_at_the_end_gives_its_merged_value(tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph, training_graphs.control_flow(has_frames=True):
        x, w = v1.placeholder(tf.float32, [2, 3]), v1.get_variable("w", [3, 3])
        tf.cond(v1.placeholder(tf.bool, []), lambda: x @ w, lambda: x)
    model = tb_modelview.open(tf.io.write_graph(graph, str(tmp_path), "a.pbtxt"))
    assert model.summary().layers[-1].output_shapes == ((2, 3),)
    assert list(model.signatures().signatures[0].signature.outputs) == ["cond/Merge"]


def test_a_container_s_own_work_is_a_row_with_the_container_s_output(zoo):
    found = tb_modelview.open(zoo / "transformer").summary()
    own = next(row for row in found.layers if row.name == "encoder_0")
    total = next(group.total for group in found.groups if group.total.name == "encoder_0")
    assert (own.output_shapes, len(own.output_shapes)) == (total.output_shapes, 1)


def test_a_signature_that_only_reads_a_counter_has_no_layers(tmp_path):
    module = tf.Module()
    module.step = tf.Variable(7)
    call = tf.function(lambda: {"step": module.step.read_value()}, [], autograph=False)
    tf.saved_model.save(module, str(tmp_path), call)
    assert tb_modelview.open(tmp_path).summary().layers == ()
