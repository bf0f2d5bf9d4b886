import gzip
import io
import zipfile

import pytest
from google.protobuf import text_format
from tensorflow.core.framework.graph_pb2 import GraphDef

import tb_modelview
from tb_modelview import ModelViewError
from tb_modelview.formats import schema, wire
from tests.graphs import codes, dense_graph


@pytest.fixture
def messages(zoo):
    saved = schema.SavedModel.FromString((zoo / "affine/saved_model.pb").read_bytes())
    return {
        "saved_model": saved,
        "meta_graph": saved.meta_graphs[0],
        "graph_def": saved.meta_graphs[0].graph_def,
    }


@pytest.mark.parametrize("kind", ["saved_model", "meta_graph", "graph_def"])
@pytest.mark.parametrize(
    ("encoding", "name"), [("binary", "a.pbtxt"), ("text", "a.pb"), ("binary", "notes")]
)
def test_the_kind_comes_from_the_content(messages, tmp_path, kind, encoding, name):
    message = messages[kind]
    (tmp_path / name).write_bytes(
        message.SerializeToString() if encoding == "binary" else text_format.MessageToBytes(message)
    )
    found = tb_modelview.open(tmp_path / name).inspect()
    assert (found.kind, found.encoding) == (kind, encoding)
    assert ("misleading-name" in codes(found)) == ("." in name)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: "# café\n\n".encode() + text.replace(b"{\n", b"{  # note\n"),
        lambda text: b" ".join(text.split(b"\n")),
        lambda text: b'# tensor_content: "' + b"a" * 300 + b'"\n' + text,
    ],
)
def test_text_as_people_save_it_gives_the_same_model(tmp_path, resave):
    original = GraphDef.FromString(dense_graph(tmp_path / "a.pb", 64).read_bytes())
    (tmp_path / "b.pbtxt").write_bytes(resave(text_format.MessageToBytes(original)))
    tb_modelview.open(tmp_path / "b.pbtxt").convert(tmp_path / "c.pb")
    assert GraphDef.FromString((tmp_path / "c.pb").read_bytes()) == original


def keras_archive():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(zipfile.ZipInfo("metadata.json"), '{"keras_version": "3.0"}')
    return data.getvalue()


ONNX = b"\x08\x07" + wire.length_field(7, wire.length_field(1, b"\x0a\x01x\x12\x01y\x22\x04Relu"))


@pytest.mark.parametrize(
    ("name", "content", "reason", "is_listed"),
    [
        ("saved_model.pb", b"", "is empty", True),
        ("a.pb", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull", True),
        ("a.pb", ONNX, "ONNX", True),
        ("a.bin", b"\x1c\0\0\0TFL3", "TFLite", True),
        ("a.h5", b"\x89HDF\r\n\x1a\n", "Keras model that is damaged", True),
        ("a.keras", keras_archive(), "has no config.json", True),
        ("a.pbtxt", "node {}".encode("utf-16"), "Save it as UTF-8", True),
        ("labels.pbtxt", b"item { id: 1 name: 'cat' }", 'starts with "item"', False),
        ("pipe.pbtxt", b'node { calculator: "X" }', "no SavedModel", False),
        ("fingerprint.pb", b"\x08\x01", "side file", False),
        ("data.gz", gzip.compress(b"rows", mtime=0), "Cannot unpack", False),
    ],
)
def test_other_files_are_refused_with_their_reason(tmp_path, name, content, reason, is_listed):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelViewError, match=reason):
        tb_modelview.open(tmp_path / name)
    assert [reason in model.error for model in tb_modelview.ls(tmp_path).models] == [
        True
    ] * is_listed


@pytest.mark.parametrize("kind", ["saved_model", "meta_graph", "graph_def"])
def test_a_truncated_file_is_listed_as_truncated(messages, tmp_path, kind):
    data = messages[kind].SerializeToString()
    (tmp_path / "a.pb").write_bytes(data[: len(data) // 2])
    (model,) = tb_modelview.ls(tmp_path).models
    assert (model.kind, "truncated" in model.error) == (kind, True)


def test_an_event_file_gives_its_graph_and_survives_a_cut_off_record(copy_of):
    events = next(copy_of("classic/train").glob("events.*"))
    events.write_bytes(events.read_bytes()[:-5])
    found = tb_modelview.open(events).inspect()
    assert [meta.label for meta in found.meta_graphs] == [
        "GraphDef at step 0",
        "MetaGraphDef at step 0",
    ]
    assert found.meta_graphs[0].op_counts["MatMul"] == 1
