import numpy as np
import pytest
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import tb_modelview
from tb_modelview.formats import schema, wire
from tests.files import contents
from tests.graphs import call_in_session, call_signature, dense_graph, edit_saved_model, run_graph

ROWS = np.array([[1, 2, 3]], "float32")


@pytest.mark.parametrize("name", ["vocabulary", "branching", "classic/export"])
def test_text_and_back_loses_nothing_and_tensorflow_reads_the_text(zoo, tmp_path, cli, name):
    cli("convert", zoo / name, tmp_path / "text", "--text")
    cli("convert", tmp_path / "text", tmp_path / "back")
    original = SavedModel.FromString((zoo / name / "saved_model.pb").read_bytes())
    assert (
        text_format.Parse((tmp_path / "text/saved_model.pbtxt").read_text(), SavedModel())
        == original
    )
    assert SavedModel.FromString((tmp_path / "back/saved_model.pb").read_bytes()) == original
    assert not (tmp_path / "back/fingerprint.pb").exists()
    for part in ("variables", "assets"):
        assert contents(tmp_path / "back" / part) == contents(zoo / name / part)


@pytest.mark.parametrize(
    ("name", "key", "inputs"),
    [
        ("vocabulary", "serving_default", {"word": ["blue", "pink"]}),
        ("branching", "serving_default", {"x": ROWS}),
        ("classic/export", "score", {"x": ROWS}),
    ],
)
def test_tensorflow_gets_the_same_outputs_from_text_and_back(zoo, tmp_path, cli, name, key, inputs):
    cli("convert", zoo / name, tmp_path / "text", "--text")
    cli("convert", tmp_path / "text", tmp_path / "back")
    expected = call_in_session(zoo / name, key, **inputs)
    for folder in ("text", "back"):
        np.testing.assert_equal(call_in_session(tmp_path / folder, key, **inputs), expected)


def test_large_tensors_print_exactly_as_protobuf_prints_them(tmp_path, cli):
    path = dense_graph(tmp_path / "a.pb", 5000)
    cli("convert", path, tmp_path / "a.pbtxt")
    assert (tmp_path / "a.pbtxt").read_bytes() == text_format.MessageToBytes(
        schema.GraphDef.FromString(path.read_bytes())
    )


def test_unknown_fields_are_named_and_dropped_only_on_request(tmp_path, cli):
    path = dense_graph(tmp_path / "a.pb")
    path.write_bytes(path.read_bytes() + wire.length_field(77, b"new"))
    assert "GraphDef: field 77" in cli("convert", path, tmp_path / "a.pbtxt", status=2).err
    cli("convert", path, tmp_path / "b.pb")
    assert (tmp_path / "b.pb").read_bytes().endswith(b"new")
    assert "dropped" in cli("convert", path, tmp_path / "a.pbtxt", "--drop-unknown-fields").out


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("size: 3", "size: 4", "checkpoint-shape-mismatch"),
        ('input: "scale"', 'input: "scael"', "dangling-input"),
        ('name: "serving_default_b:0"', 'name: "gone:0"', "signature-tensor-missing"),
    ],
)
def test_what_a_hand_edit_broke_is_reported(zoo, tmp_path, cli, old, new, code):
    cli("convert", zoo / "affine", tmp_path / "text", "--text")
    text = tmp_path / "text/saved_model.pbtxt"
    text.write_text(text.read_text().replace(old, new))
    assert code in cli("convert", tmp_path / "text", tmp_path / "back").err


def test_a_syntax_error_gives_line_column_and_the_line(tmp_path, cli):
    (tmp_path / "a.pbtxt").write_text('node {\n  name: "x"\n  op: "NoOp"\n  inptu: "y"\n}\n')
    error = cli("convert", tmp_path / "a.pbtxt", tmp_path / "a.pb", status=2).err
    assert "a.pbtxt:4:3:" in error
    assert '  inptu: "y"\n    ^' in error


def test_elided_text_can_be_viewed_but_not_converted_back(tmp_path, cli):
    cli("convert", dense_graph(tmp_path / "a.pb", 50_000), tmp_path / "a.pbtxt", "--elide-weights")
    assert (tmp_path / "a.pbtxt").stat().st_size < 2000
    assert tb_modelview.open(tmp_path / "a.pbtxt").weights().parameter_count == 200_000
    assert (
        "weights are gone" in cli("convert", tmp_path / "a.pbtxt", tmp_path / "b.pb", status=2).err
    )


def test_a_wrapped_graph_loads_in_tensorflow(tmp_path, cli):
    path, x = dense_graph(tmp_path / "a.pb"), np.ones((1, 4), "float32")
    cli("convert", path, tmp_path / "model", "--inputs", "rows=x", "--outputs", "scores=product")
    expected = run_graph(path.read_bytes(), "product:0", {"x:0": x})
    for call in (call_signature, call_in_session):
        np.testing.assert_array_equal(call(tmp_path / "model", rows=x)["scores"], expected)
    assert {op.status for op in tb_modelview.open(tmp_path / "model").op_list().ops} == {"same"}


def test_a_checkpoint_becomes_a_saved_model_with_its_variables(zoo, tmp_path, cli):
    cli(
        "convert",
        zoo / "classic/train/model.ckpt-3.meta",
        tmp_path / "model",
        "--outputs",
        "hidden",
    )
    assert call_in_session(tmp_path / "model", x=ROWS)["hidden"].tolist() == [[32, 38, 44, 50]]


def test_one_of_several_tag_sets_must_be_chosen(zoo, tmp_path, cli):
    arguments = ("convert", zoo / "classic/export", tmp_path / "a.pb", "--to", "meta_graph")
    assert '"serve", "cpu,eval"' in cli(*arguments, status=2).err
    cli(*arguments, "--tags", "eval,cpu")
    assert list(tb_modelview.open(tmp_path / "a.pb").inspect().meta_graphs[0].signatures) == [
        "total"
    ]


def test_devices_and_defaults_go_and_the_op_list_is_refreshed(zoo, copy_of, tmp_path, cli):
    folder = edit_saved_model(
        copy_of("branching"), lambda meta: setattr(meta.graph_def.node[0], "device", "/gpu:0")
    )
    cli(
        "convert",
        folder,
        tmp_path / "out",
        "--clear-devices",
        "--strip-default-attrs",
        "--refresh-op-list",
    )
    model = tb_modelview.open(tmp_path / "out")
    assert {op.status for op in model.op_list().ops} == {"same"}
    assert not any(row.device or "container" in row.attributes for row in model.nodes().nodes)
    np.testing.assert_array_equal(
        call_signature(tmp_path / "out", x=ROWS)["y"],
        call_in_session(zoo / "branching", x=ROWS)["y"],
    )


def test_extract_feeds_an_inner_tensor_even_inside_a_function(zoo, tmp_path, cli):
    cli(
        "extract", zoo / "logarithm", tmp_path / "a.pb", "--inputs", "culprit", "--outputs", "after"
    )
    assert run_graph(
        (tmp_path / "a.pb").read_bytes(), "after:0", {"culprit:0": ROWS}
    ) == pytest.approx(np.tanh(ROWS))


@pytest.mark.parametrize("call", [call_signature, call_in_session])
def test_renames_that_change_the_sort_order_hold_in_both_loaders(zoo, tmp_path, cli, call):
    renames = (
        "--rename-signature",
        "serving_default=predict",
        "--rename-input",
        "a=z",
        "--rename-output",
        "y0=zero",
    )
    cli("convert", zoo / "affine", tmp_path / "out", *renames)
    expected = call_signature(zoo / "affine", a=ROWS, b=ROWS * 5)
    expected["zero"] = expected.pop("y0")
    found = call(tmp_path / "out", "predict", z=ROWS, b=ROWS * 5)
    assert {key: value.tolist() for key, value in found.items()} == {
        key: value.tolist() for key, value in expected.items()
    }


def test_only_the_kept_signature_is_left(zoo, tmp_path, cli):
    import tensorflow as tf

    cli("convert", zoo / "network/1", tmp_path / "out", "--keep-signature", "serve")
    assert list(tf.saved_model.load(str(tmp_path / "out")).signatures) == ["serve"]
    assert (
        "the name is taken"
        in cli("convert", zoo / "affine", tmp_path / "x", "--rename-input", "a=b", status=2).err
    )
