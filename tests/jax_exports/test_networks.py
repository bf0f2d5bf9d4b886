"""Ops, layers, parameters, shapes and FLOPs, beside what the source models say."""

import numpy as np
import pytest

import tb_modelview
from benchmarks.accuracy.programs.walk import walked_ops
from tests.graphs import codes

NETWORKS = """
    cnn_variables cnn_baked cnn_fixed cnn_keras rnn_variables rnn_keras transformer_variables
    transformer_baked transformer_scanned transformer_nnx transformer_keras
""".split()
PRODUCTS = ("stablehlo.dot_general", "stablehlo.convolution", "stablehlo.dynamic_conv")


def product_flops(cost):
    return sum(row.flops for row in cost.by_op if row.name in PRODUCTS)


@pytest.mark.parametrize("name", [*NETWORKS, "every_step", "sharded", "two_batches"])
def test_op_counts_equal_a_walk_of_the_module(exported, jax_zoo, name):
    assert exported(name).ops().stablehlo_op_counts == walked_ops(jax_zoo / name)


@pytest.mark.parametrize("name", NETWORKS)
def test_parameters_equal_the_source_models(exported, truth, name):
    expected, summary = truth["networks"][name]["parameters"], exported(name).summary(depth=1)
    assert summary.parameter_count == exported(name).weights().parameter_count == expected
    assert sum(row.parameters for row in summary.layers) == expected


@pytest.mark.parametrize("name", NETWORKS)
def test_flops_are_those_counted_by_hand(exported, truth, name):
    expected, cost = truth["networks"][name]["flops"], exported(name).cost()
    assert cost.complete
    assert product_flops(cost) == expected
    assert cost.flops == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("name", ["cnn_variables", "cnn_baked", "cnn_fixed"])
def test_layers_have_the_names_of_flaxs_modules(exported, name):
    rows = {row.name: row for row in exported(name).summary().layers if row.parameters}
    assert list(rows) == ["Conv_0", "BatchNorm_0", "Conv_1", "BatchNorm_1", "Dense_0", "head"]
    assert rows["Conv_1"].parameters == 3 * 3 * 64 * 64 + 64
    assert rows["Conv_1"].output_shapes[0][1:] == (8, 8, 64)


def test_each_of_jaxs_functions_has_the_shape_and_flops_of_its_trace(exported, truth):
    model, shapes = exported("every_step"), {"x": (2, 9, 8)}
    rows = model.summary(depth=1, input_shapes=shapes).layers
    found = {row.name.partition("/")[0]: row.output_shapes for row in rows}
    expected = truth["every_step"]
    assert list(found) == list(expected["shapes"])
    assert [n for n, shape in expected["shapes"].items() if tuple(shape) not in found[n]] == []
    cost = model.cost(input_shapes=shapes)
    assert cost.complete
    assert product_flops(cost) == expected["flops"]


def test_a_shape_that_the_export_asserts_against_is_a_conflict(exported):
    model = exported("pairs")
    assert "shape-conflict" in codes(model.cost(input_shapes={"x": (3, 4)}))
    assert model.cost(input_shapes={"x": (6, 4)}).flops == 2 * 3 * 8 * 4


def test_a_weight_that_is_baked_into_two_programs_counts_once(exported):
    model = exported("two_batches")
    assert model.weights().parameter_count == 16
    assert model.cost("batch_8").flops == 8 * model.cost("batch_1").flops


def test_the_coefficients_of_jaxs_polynomials_are_no_parameters(exported):
    model = exported("polynomials")
    assert model.weights().parameter_count == model.summary().parameter_count == 16


def test_a_summary_tells_of_baked_values_that_it_does_not_count(exported):
    summary = exported("adapted").summary()
    assert summary.parameter_count == 4
    assert [finding.message[:9] for finding in summary.findings] == ["16 values"]
    assert exported("transformer_variables").summary().findings == ()


def test_the_gate_warns_of_baked_values_that_would_exceed_the_budget(jax_zoo, tmp_path):
    (tmp_path / "gate.toml").write_text("max_parameters = 10")
    verdict = tb_modelview.gate(jax_zoo / "adapted", policy=tmp_path / "gate.toml")
    assert [(f.code, f.severity) for f in verdict.findings] == [("uncounted-constants", "warning")]


def test_baked_values_are_read_in_each_dtype(exported, truth):
    model = exported("dtypes")
    found = {t.dtype: model.weight(t.key).astype("float32") for t in model.weights().tensors}
    assert found.keys() == truth["dtypes"].keys()
    for dtype, values in truth["dtypes"].items():
        np.testing.assert_array_equal(found[dtype], values, dtype)


@pytest.mark.parametrize("name", ["looks_up", "polynomials", "transformer_baked"])
def test_the_nan_and_inf_that_jax_writes_itself_are_no_findings(exported, name):
    model = exported(name)
    assert codes(model.weights(stats=True)) == set()
    assert codes(tb_modelview.diff(exported("sharded"), model)).isdisjoint(
        {"nan-weights", "inf-weights"}
    )


@pytest.mark.parametrize("name", ["nan_matrix", "nan_scale"])
def test_a_baked_nan_fails_the_gate(jax_zoo, name):
    verdict = tb_modelview.gate(jax_zoo / name)
    assert not verdict.passed
    assert "nan-weights" in codes(verdict)


def test_search_finds_stablehlo_ops(exported):
    found = exported("cnn_variables").nodes(search="stablehlo.convolution").nodes
    assert [row.name for row in found] == ["CNN/Conv_0/convolution", "CNN/Conv_1/convolution"]


def test_a_node_within_a_program_cannot_be_fetched(exported):
    with pytest.raises(tb_modelview.ModelViewError, match="inside a StableHLO program"):
        exported("cnn_variables").run(fetch=["CNN/Conv_1/add"])


def test_what_is_written_holds_the_program_as_it_was(exported, tmp_path):
    model = exported("cnn_baked")
    model.summary()
    model.convert(tmp_path / "copy")
    assert walked_ops(tmp_path / "copy") == model.ops().stablehlo_op_counts
