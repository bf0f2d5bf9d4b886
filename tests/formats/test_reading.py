"""Skimming, chunked files and checkpoints."""

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from tb_modelview.api import weight_store
from tb_modelview.formats import schema
from tb_modelview.storage.local import LocalBackend
from tests.chunking import chunked
from tests.graphs import codes, dense_graph, node, write_graph


def test_inspecting_reads_past_the_weights(tmp_path, monkeypatch):
    path, sizes, read = dense_graph(tmp_path / "a.pb", 1_000_000), [], LocalBackend.read
    monkeypatch.setattr(LocalBackend, "read", lambda *args: sizes.append(args[3]) or read(*args))
    model = tb_modelview.open(path)
    assert model.inspect().meta_graphs[0].op_counts["MatMul"] == 1
    assert sum(sizes) < path.stat().st_size / 10
    assert model.weight("w")[3, -1] == 1


def test_a_file_replaced_while_open_is_an_error_and_not_a_crash(tmp_path):
    model = tb_modelview.open(dense_graph(tmp_path / "a.pb", 100_000))
    model.inspect()
    (tmp_path / "a.pb").write_bytes(b"short")
    with pytest.raises(tb_modelview.ModelViewError, match="changed while"):
        model.weight("w")


@pytest.mark.parametrize("compress", [True, False])
def test_a_chunked_graph_converts_to_its_plain_twin(tmp_path, compress):
    graph = schema.GraphDef.FromString(dense_graph(tmp_path / "a.pb", 20_000).read_bytes())
    (tmp_path / "a.cpb").write_bytes(chunked(graph, compress))
    tb_modelview.open(tmp_path / "a.cpb").convert(tmp_path / "b.pb")
    assert schema.GraphDef.FromString((tmp_path / "b.pb").read_bytes()) == graph


VALUES = np.array([[0, 1, 2], [3, 1, 0]])
DTYPES = (
    "float16 bfloat16 float32 float64 int8 int16 int32 int64 "
    "uint8 uint16 uint32 uint64 bool complex64"
)


@pytest.mark.parametrize("dtype", [*DTYPES.split(), "string", "qint8", "qint32", "float8_e4m3fn"])
def test_checkpoint_values_equal_what_tensorflow_saved(tmp_path, dtype):
    if dtype == "string":
        expected = np.array([[b"a\0", b""], [b"\xff", b"b" * 300]], object)
    else:
        expected = VALUES.astype(getattr(ml_dtypes, dtype, dtype.removeprefix("q")))
    tensor = tf.bitcast(expected, dtype) if dtype[0] == "q" else tf.constant(expected)
    tf.raw_ops.SaveV2(
        prefix=str(tmp_path / "c"), tensor_names=["t"], shape_and_slices=[""], tensors=[tensor]
    )
    assert weight_store(tmp_path / "c").values("t").whole().tolist() == expected.tolist()
    found = tb_modelview.weights(tmp_path / "c.index", stats=True)
    assert (found.tensors[0].dtype, found.findings) == (dtype, ())


@pytest.mark.parametrize("dtype", DTYPES.split())
def test_a_constant_whose_last_value_repeats_is_read_as_tensorflow_reads_it(tmp_path, dtype):
    tensor = tf.make_tensor_proto(
        np.array([0, 1], tf.as_dtype(dtype).as_numpy_dtype).tolist()[1:], dtype, [4, 5]
    )
    ours = schema.TensorProto.FromString(tensor.SerializeToString())
    path = write_graph(
        tmp_path / "a.pb", node("c", "Const", dtype={"type": ours.dtype}, value={"tensor": ours})
    )
    assert tb_modelview.open(path).weight("c").tolist() == tf.make_ndarray(tensor).tolist()


def test_slices_of_a_variable_are_put_together(zoo):
    assert (
        tb_modelview.open(zoo / "classic/export").weight("w").tolist()
        == np.arange(12.0).reshape(3, 4).tolist()
    )


def test_the_one_file_checkpoint_form_is_read(tmp_path):
    tf.raw_ops.Save(
        filename=str(tmp_path / "old"), tensor_names=["t"], data=[tf.constant([1.5, 2.5])]
    )
    assert weight_store(tmp_path / "old").values("t").whole().tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda shard: shard.write_bytes(b"\x55" + shard.read_bytes()[1:]), "checksum-failed"),
        (lambda shard: shard.write_bytes(shard.read_bytes()[:4]), "truncated-shard"),
        (lambda shard: shard.unlink(), "missing-shard"),
    ],
)
def test_a_damaged_shard_is_a_finding(copy_of, damage, code):
    folder = copy_of("affine")
    damage(next(folder.glob("variables/*.data-*")))
    assert code in codes(tb_modelview.open(folder).weights(stats=True))


def test_too_many_nodes_are_refused_before_they_are_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr("tb_modelview.limits.NODES", 1000)
    path = dense_graph(tmp_path / "a.pb")
    path.write_bytes(path.read_bytes() + b"\x0a\x00" * 100_000)
    with pytest.raises(tb_modelview.ModelViewError, match="Nodes or fields in one message"):
        tb_modelview.open(path).inspect()
