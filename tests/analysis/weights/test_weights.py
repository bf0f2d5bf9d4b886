import numpy as np
import pytest

import tb_modelview
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import shape_proto
from tests.graphs import FLOAT, codes, constant, function, node, source, write_graph


def test_the_parameter_count_is_keras_own_with_the_optimizer_apart(zoo):
    weights = tb_modelview.open(zoo / "recurrent").weights()
    assert weights.parameter_count == int((zoo / "recurrent/count.txt").read_text())
    assert weights.elements_by_role["optimizer"] > weights.parameter_count
    assert "unused-weights" in codes(weights)
    assert (
        tb_modelview.weights(zoo / "recurrent/variables/variables").parameter_count
        == weights.parameter_count
    )


def test_a_weight_has_a_readable_name_and_its_users(zoo):
    found = {t.name: t for t in tb_modelview.open(zoo / "recurrent").weights().tensors}
    kernel = next(t for name, t in found.items() if name.startswith("dense") and t.shape == (3, 2))
    assert kernel.key.startswith("layer_with_weights-3/kernel")
    assert (kernel.trainable, kernel.used_by[0].split("@")[0].split("/")[-1]) == (True, "MatMul")
    assert not found["batch_normalization/moving_mean"].trainable


def test_statistics_equal_numpys_and_ignore_nan_and_inf(tmp_path):
    values = np.random.default_rng(0).normal(1000, 0.5, 700_000).astype("float32")
    values[:4] = [np.nan, np.inf, -np.inf, 0]
    weights = tb_modelview.weights(
        write_graph(tmp_path / "a.pb", constant("w", values)), stats=True
    )
    found, finite = weights.tensors[0], values[3:].astype(float)
    assert (found.nan_count, found.inf_count, found.zero_count, found.min, found.max) == (
        1,
        2,
        1,
        0,
        finite.max(),
    )
    assert (found.mean, found.std) == pytest.approx((finite.mean(), finite.std()), rel=1e-5)
    assert codes(weights) == {"nan-weights", "inf-weights"}


def test_a_packed_constant_is_never_expanded(tmp_path, cli):
    tensor = schema.TensorProto(dtype=1, tensor_shape=shape_proto((2**20, 2**20)), float_val=[0, 2])
    path = write_graph(
        tmp_path / "a.pb", node("big", "Const", dtype=FLOAT, value={"tensor": tensor})
    )
    found = cli("weights", path, "--tensor", "big", "--index", "9,9", "--json").json
    assert (
        found["values"][0],
        found["statistics"]["zero_count"],
        found["histogram"]["counts"][-1],
    ) == (2, 1, 2**40 - 1)
    assert tb_modelview.diff(path, path).identical


def test_a_tensor_saves_as_npy(zoo, tmp_path, cli):
    cli("weights", zoo / "classic/export", "--tensor", "w", "--out", tmp_path / "w.npy")
    assert np.load(tmp_path / "w.npy").tolist() == np.arange(12.0).reshape(3, 4).tolist()


def test_a_lookup_table_shows_its_asset_and_first_entries(zoo):
    (table,) = tb_modelview.open(zoo / "vocabulary").weights().lookup_tables
    assert (table.asset, table.size, table.entries[1]) == ("vocabulary.txt", 3, ("green", 1))


def test_a_variable_that_is_never_restored_is_found(zoo):
    assert "variable-never-restored" in codes(tb_modelview.open(zoo / "untracked").weights())
    assert "variable-never-restored" not in codes(tb_modelview.open(zoo / "network/1").weights())


@pytest.mark.parametrize("has_checkpoint", [True, False])
def test_cost_leaves_an_optimizers_slots_out_of_the_parameters(tmp_path, has_checkpoint):
    import tensorflow as tf

    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [1, 3])
        loss = tf.reduce_sum(x @ v1.get_variable("w", [3, 4]) + v1.get_variable("b", [4]))
        step = v1.train.AdamOptimizer().minimize(loss, v1.train.get_or_create_global_step())
        with tf.control_dependencies([step]):
            tf.identity(loss, name="trained")
        trainable = sum(variable.shape.num_elements() for variable in v1.trainable_variables())
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(session, str(tmp_path / "model"))
    if not has_checkpoint:
        (tmp_path / "model.index").unlink()
    model = tb_modelview.open(tmp_path / "model.meta")
    assert "ResourceApplyAdam" in {row.name for row in model.cost().by_op}
    assert model.cost().parameters == trainable
    assert model.weights().parameter_count == (trainable if has_checkpoint else None)


def parameter_counts(path):
    model = tb_modelview.open(path)
    return {model.cost().parameters, model.weights().parameter_count}


def test_a_constant_in_a_function_that_is_called_twice_counts_once(tmp_path):
    kernel, product = constant("w", np.ones((4, 4))), node("product", "MatMul", "x", "w:output:0")
    dense = function("dense", kernel, product, returns="product:product:0")
    calls = [schema.NodeDef(name=name, op="dense", input=[x]) for name, x in ("ax", "ba")]
    path = write_graph(tmp_path / "g.pb", source(), *calls, functions=[dense])
    assert parameter_counts(path) == {16}


def test_a_step_counter_leaves_the_constants_of_a_frozen_graph_its_parameters(tmp_path):
    step = node("global_step", "VariableV2", dtype={"type": 9}, shape={"shape": shape_proto(())})
    nodes = [source(), constant("w", np.ones((4, 4))), node("y", "MatMul", "x", "w"), step]
    assert parameter_counts(write_graph(tmp_path / "g.pb", *nodes)) == {16}


def test_a_scope_named_training_does_not_make_its_variables_an_optimizers(tmp_path):
    def variable(name):
        return node(name, "VariableV2", dtype=FLOAT, shape={"shape": shape_proto((4, 4))})

    nodes = [source(), variable("training/w"), node("h", "MatMul", "x", "training/w")]
    nodes += [variable("training/Adam/m"), node("y", "MatMul", "h", "training/Adam/m")]
    assert tb_modelview.open(write_graph(tmp_path / "g.pb", *nodes)).cost().parameters == 16
