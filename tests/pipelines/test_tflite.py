import math
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

import tb_modelview
from benchmarks.accuracy.stages import conversions
from tests.graphs import codes
from tests.pipelines import edits


@pytest.fixture
def int8(format_zoo):
    return format_zoo / "pipeline/int8.tflite"


def signature_of(path):
    return tb_modelview.open(path).signatures().signatures[0].signature


def kernel_of(path):
    model = tb_modelview.open(path)
    return model, max(model.weights().tensors, key=lambda weight: weight.elements)


def test_each_weight_is_the_interpreters_raw_and_dequantized(int8):
    model, interpreter = tb_modelview.open(int8), Interpreter(str(int8))
    details = {each["name"]: each for each in interpreter.get_tensor_details()}
    weights = [weight for weight in model.weights().tensors if weight.quantization]
    assert any(weight.quantization.axis == 3 for weight in weights)
    for weight in weights:
        detail = details[weight.stored_name]
        raw, noted = interpreter.get_tensor(detail["index"]), detail["quantization_parameters"]
        along = [-1 if axis == noted["quantized_dimension"] else 1 for axis in range(raw.ndim)]
        real = (raw - noted["zero_points"].reshape(along)) * noted["scales"].reshape(along)
        assert np.array_equal(model.weight(weight.key), raw)
        np.testing.assert_allclose(model.weight(weight.key, dequantize=True), real, rtol=1e-6)


def test_the_signature_has_the_interpreters_quantization(int8):
    scale, zero_point = Interpreter(str(int8)).get_input_details()[0]["quantization"]
    spec = signature_of(int8).inputs["x0"]
    assert (spec.dtype, spec.shape) == ("int8", (-1, 10, 10, 3))
    assert (spec.quantization.scale, spec.quantization.zero_point) == ((scale,), (zero_point,))


def test_the_cost_is_that_of_the_kernels(format_zoo):
    rows = tb_modelview.open(format_zoo / "pipeline/float.tflite").summary().layers
    flops = {row.name: row.flops for row in rows}
    assert flops["project"] == 10 * 10 * 8 * (2 * 8 + 1)
    assert flops["head"] == 5 * (2 * 200 + 1)


def test_signatures_share_their_weights_and_control_flow_opens(format_zoo):
    model = tb_modelview.open(format_zoo / "tflite/several.tflite")
    inspection = model.inspect()
    assert list(inspection.meta_graphs[0].signatures) == ["branching", "looping"]
    assert inspection.findings == ()
    assert model.weights().parameter_count == 16
    assert {"IF", "WHILE", "TANH", "SIN", "COS"} <= set(model.ops().op_counts)
    assert "IF" in [row.name for row in model.summary("branching").layers]
    assert model.cost("looping").flops >= 5 * 2 * 16


@pytest.mark.parametrize("name", ["sparse", "offsets"])
def test_sparse_weights_and_those_past_the_flatbuffer_are_read(format_zoo, name):
    model, kernel = kernel_of(format_zoo / f"tflite/{name}.tflite")
    assert np.array_equal(
        model.weight(kernel.key).T, np.load(format_zoo / "tflite/sparse_kernel.npy")
    )
    assert (kernel.stored_bytes < 4 * kernel.elements) == (name == "sparse")


def test_four_bit_weights_are_those_that_the_interpreter_computes_with(format_zoo, tmp_path):
    def narrow(model):
        graph = model.subgraphs[0]
        graph.operators = graph.operators[:3]  # QUANTIZE, FULLY_CONNECTED, DEQUANTIZE
        graph.outputs, model.signatureDefs = graph.operators[-1].outputs, None
        tensor = graph.tensors[graph.operators[1].inputs[1]]
        nibbles = (model.buffers[tensor.buffer].data.view(np.int8) // 32).view(np.uint8) & 15
        tensor.type = schema.TensorType.INT4
        model.buffers[tensor.buffer].data = nibbles[::2] | nibbles[1::2] << 4

    path = edits.tflite(format_zoo / "tflite/island.tflite", tmp_path / "a.tflite", narrow)
    (model, kernel), interpreter = kernel_of(path), Interpreter(str(path))
    x = np.random.default_rng(0).uniform(-2, 2, (1, 64)).astype("float32")
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    real = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    assert kernel.dtype == "int4" and np.abs(real).max() > 0.2
    np.testing.assert_allclose(x @ model.weight(kernel.key, dequantize=True).T, real, atol=0.05)


def test_a_float_island_is_found_but_float_ends_are_none(format_zoo):
    facts = tb_modelview.open(format_zoo / "tflite/island.tflite").inspect().tflite
    assert facts.float_islands == (("COS", "SIN"),)


def test_the_op_list_has_the_versions_and_a_resolver(int8):
    real, found = conversions.unpacked(int8.read_bytes()), tb_modelview.open(int8).op_list()
    used = {
        conversions.op_name(real, op): (real.operatorCodes[op.opcodeIndex].version,)
        for op in real.subgraphs[0].operators
    }
    assert {op.name: op.versions for op in found.ops} == used
    assert f"MicroMutableOpResolver<{len(used)}>" in found.resolvers["micro"]
    assert "resolver.AddDepthwiseConv2D();" in found.resolvers["micro"]


@pytest.mark.parametrize("field", ["builtinCode", "deprecatedBuiltinCode"])
def test_an_ops_code_is_the_larger_of_its_two_fields(int8, tmp_path, field):
    def clear(model):
        for code in model.operatorCodes:
            setattr(code, field, 0)

    path = edits.tflite(int8, tmp_path / "a.tflite", clear)
    assert tb_modelview.open(path).ops().op_counts == tb_modelview.open(int8).ops().op_counts


def test_a_file_without_names_or_signatures_is_the_same_network(int8, tmp_path):
    def strip(model):
        model.signatureDefs = None
        for tensor in model.subgraphs[0].tensors:
            tensor.name = None

    path = edits.tflite(int8, tmp_path / "a.tflite", strip)
    assert list(signature_of(path).inputs) == ["input_0"]
    assert tb_modelview.open(path).cost().flops == tb_modelview.open(int8).cost().flops


def test_an_axis_that_the_interpreter_rejects_opens_and_runs(format_zoo, int8, tmp_path):
    def as_old_converters_did(model):
        (operator,) = edits.operators(model, "DEPTHWISE_CONV_2D")
        model.subgraphs[0].tensors[operator.inputs[2]].quantization.quantizedDimension = 3

    path = edits.tflite(int8, tmp_path / "a.tflite", as_old_converters_did)
    with pytest.raises(ValueError, match="quantized_dimension"):
        Interpreter(str(path))
    ran = tb_modelview.open(path).run(format_zoo / "pipeline/rows.npz")
    assert codes(ran) == {"loaders-disagree"}
    scores = (ran.arrays["output_0"] + 128.0) / 256
    np.testing.assert_allclose(scores, np.load(format_zoo / "pipeline/outputs.npy"), atol=0.05)


def test_packed_files_and_the_minimum_version_are_shown(int8, tmp_path):
    (path := tmp_path / "a.tflite").write_bytes(int8.read_bytes())
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    real, facts = conversions.unpacked(int8.read_bytes()), tb_modelview.open(path).inspect().tflite
    (entry,) = (each for each in real.metadata if each.name == b"min_runtime_version")
    assert facts.min_runtime_version == bytes(real.buffers[entry.buffer].data).decode().strip("\0")
    assert [(each.name, each.size) for each in facts.packed_files] == [("labels.txt", 8)]
    assert not tb_modelview.diff(int8, path).identical


def test_a_changed_option_or_scale_is_a_difference(int8, tmp_path):
    def restride(model):
        edits.operators(model, "MAX_POOL_2D")[0].builtinOptions.filterWidth = 1

    def rescale(model):
        graph = model.subgraphs[0]
        noted = graph.tensors[graph.inputs[0]].quantization
        noted.scale = noted.scale * 2

    assert tb_modelview.diff(int8, edits.tflite(int8, tmp_path / "a", lambda _: None)).identical
    (node,) = tb_modelview.diff(int8, edits.tflite(int8, tmp_path / "b", restride)).nodes
    assert node.op == "MAX_POOL_2D"
    assert tb_modelview.diff(int8, edits.tflite(int8, tmp_path / "c", rescale)).breaking


def test_a_shape_that_the_bytes_do_not_fill_allocates_nothing(int8, tmp_path):
    def inflate(model):
        (operator,) = edits.operators(model, "FULLY_CONNECTED")
        model.subgraphs[0].tensors[operator.inputs[1]].shape = [2**30, 2**30]

    model, kernel = kernel_of(edits.tflite(int8, tmp_path / "a.tflite", inflate))
    assert math.prod(kernel.shape) == 2**60
    with pytest.raises(tb_modelview.ModelViewError, match="bytes"):
        model.weight(kernel.key)


def test_a_truncated_file_is_named(int8, tmp_path, cli):
    (path := tmp_path / "a.tflite").write_bytes(int8.read_bytes()[:-200])
    assert "truncated" in cli("inspect", path, status=2).err


@pytest.mark.parametrize("arguments", [("convert", "b.pb"), ("freeze", "b.pb"), ("check",)])
def test_what_only_suits_tensorflows_formats_is_refused(int8, tmp_path, cli, arguments):
    command, *out = arguments
    more = [tmp_path / out[0]] if out else ["--target", "tf:2.15"]
    assert "TFLite" in cli(command, int8, *more, status=2).err
    assert list(tmp_path.iterdir()) == []
