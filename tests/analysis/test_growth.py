"""Cost follows the job. Work is counted here; `benchmarks/growth.py` times it."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

import tb_modelview
from benchmarks import growth_models
from benchmarks.growth import FACTOR, MOST, perform
from tb_modelview import limits, to_json
from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number, numpy_dtype, shape_proto
from tests.graphs import FLOAT, edit_saved_model, function, node, source, write_graph
from tests.work import lines_run, peak_bytes

SIZES = {"variables": 40, "signatures": 12, "shared_function": 5, "shared_graph": 5}


@pytest.fixture(scope="module")
def sized(tmp_path_factory):
    """For an axis, a model of some size and one of ten times that."""
    root = tmp_path_factory.mktemp("sized")
    return {
        axis: [getattr(growth_models, axis)(root / f"{axis}{n}", n) for n in (size, size * FACTOR)]
        for axis, size in SIZES.items()
    }


def growth(work, small, large):
    work(small)  # which loads the tables
    return lines_run(lambda: work(large)) / lines_run(lambda: work(small))


@pytest.mark.parametrize(
    ("axis", "command"),
    [
        *(("variables", c) for c in ("inspect", "ops --tensors", "check tf", "report")),
        *(("signatures", c) for c in ("check tflite", "diff")),
        *(("shared_function", c) for c in ("weights", "check tflite", "diff")),
        *(("shared_graph", c) for c in ("weights", "check onnx", "check tf", "diff")),
    ],
)
def test_ten_times_the_size_is_at_most_twelve_times_the_work(sized, axis, command):
    assert growth(lambda model: perform(command, model), *sized[axis]) <= MOST


def test_a_change_in_what_all_signatures_share_is_found_at_the_cost_of_one(sized, tmp_path):
    def change(meta):
        next(n for n in meta.graph_def.node if n.op == "Relu").op = "Elu"

    def changed(old):
        size = len(tb_modelview.open(old).inspect().meta_graphs[0].signatures)
        return old, edit_saved_model(growth_models.shared_graph(tmp_path / old.name, size), change)

    small, large = map(changed, sized["shared_graph"])
    assert {change.op for change in tb_modelview.diff(*large).nodes} == {"Relu", "Elu"}
    assert growth(lambda pair: tb_modelview.diff(*pair), small, large) <= MOST


def test_the_audit_grows_with_the_graph_and_not_with_its_signatures(tmp_path):
    def write(size):
        def change(meta):
            meta.graph_def.node[1].op = "EagerPyFunc"

        return edit_saved_model(growth_models.shared_graph(tmp_path / str(size), size), change)

    small, large = write(5), write(50)
    assert "and 45 more" in tb_modelview.open(large).audit().findings[0].message
    assert growth(lambda path: tb_modelview.open(path).audit(), small, large) <= MOST


def with_inputs(path, **types):
    inputs = [
        node(key, "Placeholder", dtype={"type": dtype_number(t)}, shape={"shape": shape_proto(s)})
        for key, (t, s) in types.items()
    ]
    return write_graph(path, *inputs, node("y", "Acme>Use", *types))


@pytest.mark.parametrize(
    "words", [["request", "--format", "grpc"], ["request", "--format", "curl"], ["signatures"]]
)
def test_a_large_input_costs_nothing_where_it_is_not_printed(tmp_path, cli, words):
    small, large = (with_inputs(tmp_path / f"{n}.pb", x=("float32", (n, 500))) for n in (1, 2000))
    cli(*words, small)
    assert peak_bytes(lambda: cli(*words, large)) < 1_000_000


def test_a_large_request_is_printed_in_pieces(tmp_path):
    small, large = (with_inputs(tmp_path / f"{n}.pb", x=("float32", (n, 500))) for n in (1, 2000))
    perform("request", small)
    assert peak_bytes(lambda: perform("request", large)) < 8_000_000


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8", "int64", "bool"])
def test_a_request_drawn_in_pieces_has_the_values_of_one_draw(tmp_path, cli, dtype):
    shapes = {"a": (3,), "b": (7, 1, 10_001), "c": (5,)}
    types = {"a": ("int32", shapes["a"]), "b": (dtype, shapes["b"]), "c": ("int32", shapes["c"])}
    path, random = with_inputs(tmp_path / "graph.pb", **types), np.random.default_rng(4)
    expected = {
        key: random.uniform(0.05, 1, shape).round(3).astype(numpy_dtype(kind))
        if "float" in kind
        else random.integers(0, 256 if kind == "uint8" else 2, shape).astype(kind)
        for key, (kind, shape) in types.items()
    }
    request = tb_modelview.open(path).request(seed=4)
    for key, array in expected.items():
        np.testing.assert_array_equal(np.array(request.body["inputs"][key], array.dtype), array)
    assert str(expected["c"].tolist()) in request.grpc
    assert cli("request", path, "--seed", 4).out == json.dumps(request.body) + "\n"
    assert list(tb_modelview.to_json(request)) == ["body", "curl", "grpc"]
    assert pickle.loads(pickle.dumps(request)).body == request.body


def test_the_limit_on_made_up_elements_is_for_all_inputs_together(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MADE_UP_ELEMENTS", 100)
    path = with_inputs(tmp_path / "graph.pb", a=("int32", (60,)), b=("int32", (60,)))
    with pytest.raises(Refused, match="120 is over the limit"):
        tb_modelview.open(path).request()


def repeated(name, size, **values):
    dtype = 7 if "string_val" in values else 1
    tensor = schema.TensorProto(dtype=dtype, tensor_shape=shape_proto((size,)), **values)
    return node(name, "Const", dtype={"type": dtype}, value={"tensor": tensor})


@pytest.mark.parametrize("values", [{"float_val": [2]}, {"string_val": [b"four"]}])
def test_a_repeated_value_is_not_written_out_past_the_limit(tmp_path, cli, monkeypatch, values):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR", 100_000)
    nodes = repeated("huge", 25_001, **values), repeated("fine", 12_500, **values)
    path, out = write_graph(tmp_path / "graph.pb", *nodes), tmp_path / "out.npy"
    refusal = cli("weights", path, "--tensor", "huge", "--out", out, status=2).err
    assert ("over the limit of 100,000" in refusal, out.exists()) == (True, False)
    with pytest.raises(Refused, match="repeated values"):
        tb_modelview.open(path).weight("huge")
    assert cli("weights", path, "--tensor", "huge", "--json").json["shape"] == [25_001]
    cli("weights", path, "--tensor", "fine", "--out", out)
    assert np.load(out).tolist() == tb_modelview.open(path).weight("fine").tolist()


def test_a_download_is_refused_before_its_first_byte(tmp_path):
    from tb_modelview.analysis.weights.tensor_values import npy_pieces
    from tb_modelview.api import weight_store

    path = write_graph(tmp_path / "graph.pb", repeated("w", 10**12, float_val=[1]))
    with pytest.raises(Refused, match="4,000,000,000,000 is over"):
        npy_pieces(weight_store(path).values("w"))


def test_run_refuses_to_fill_in_a_huge_constant(tmp_path, cli):
    nodes = repeated("w", 2**58, float_val=[1]), node("y", "Relu", "w")
    refusal = cli("run", write_graph(tmp_path / "graph.pb", *nodes), status=2).err
    assert "with repeated values filled in" in refusal


def test_run_refuses_outputs_past_the_limit(tmp_path, monkeypatch):
    from tb_modelview.operations import run
    from tb_modelview.runtime import feeding, running

    def in_this_process(meta, job, scratch, *_):
        monkeypatch.chdir(scratch)
        job = replace(job, options=to_json(job.options))
        return feeding.run(running.TensorFlowCaller(meta, job), job)

    nodes = repeated("w", 20, float_val=[1]), node("y", "Pack", "w", "w", T=FLOAT, N={"i": 2})
    model = tb_modelview.open(write_graph(tmp_path / "graph.pb", *nodes))
    monkeypatch.setattr(run, "execute", in_this_process)
    monkeypatch.setattr(limits, "RUN_BYTES", 100, raising=False)
    with pytest.raises(Refused, match="Bytes of outputs: 160"):
        model.run(out=tmp_path / "outputs")
    assert not (tmp_path / "outputs").exists()


def unpack(name):
    return node(name, "Unpack", "x", T=FLOAT, num={"i": limits.OUTPUTS_PER_NODE})


@pytest.mark.parametrize("words", [["inspect"], ["ops", "--nodes"]])
def test_there_is_a_limit_on_the_outputs_of_all_nodes(tmp_path, cli, words):
    path = write_graph(tmp_path / "graph.pb", source(), *(unpack(f"u{i}") for i in range(11)))
    assert "1,099,989 is over the limit of 1,000,000" in cli(*words, path, status=2).err


def test_the_limit_on_outputs_holds_once_calls_are_inlined(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUTS_PER_NODE", 100)
    monkeypatch.setattr(limits, "FURTHER_OUTPUTS", 250, raising=False)
    calls = [node(f"y{i}", "wide", f"y{i - 1}" if i else "x") for i in range(3)]
    wide = function("wide", unpack("u"), returns="u:output:0")
    path = write_graph(tmp_path / "graph.pb", source(), *calls, functions=[wide])
    assert "297 is over the limit of 250" in cli("cost", path, status=2).err
