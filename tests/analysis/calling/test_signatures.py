"""Signatures, and the code that calls them."""

import pytest
import tensorflow as tf

import tb_modelview


def only_signature(path, **options):
    return tb_modelview.open(path, **options).signatures().signatures[0]


def test_signatures_equal_tensorflows(zoo):
    theirs = tf.saved_model.load(str(zoo / "network/1")).signatures["serving_default"]
    ours = only_signature(zoo / "network/1").signature
    assert {key: list(spec.shape) for key, spec in ours.outputs.items()} == {
        key: [size or -1 for size in spec.shape] for key, spec in theirs.structured_outputs.items()
    }
    assert ours.inputs["image"].shape == (-1, -1, -1, 1)


def test_sparse_and_ragged_tensors_show_their_components(zoo):
    rows = only_signature(zoo / "ragged").signature.outputs["rows"]
    sparse = only_signature(zoo / "classic/export", tags="cpu,eval").signature.inputs["s"]
    assert (rows.composite, rows.dtype, list(rows.components)) == (
        "ragged",
        "float32",
        ["flat_values", "row_splits_0"],
    )
    assert (sparse.composite, sparse.components["values"].name) == ("sparse", "sparse/values:0")


def test_a_bare_graph_gets_inferred_ends_without_its_saver(zoo):
    signature = only_signature(zoo / "classic/train/model.ckpt-3.meta").signature
    assert signature.inferred
    assert {"x", "doubled"} <= set(signature.inputs)
    assert "y" in signature.outputs
    assert not any(key.startswith("save") for key in (*signature.inputs, *signature.outputs))


@pytest.mark.parametrize(
    "name", ["affine", "examples", "classic/export", "classic/train/model.ckpt-3.meta"]
)
def test_the_python_snippet_runs(zoo, capsys, name):
    usage = only_signature(zoo / name)
    exec(usage.snippets["python"], {})
    assert repr(next(iter(usage.signature.outputs))) in capsys.readouterr().out
