"""Signatures, and the code that calls them."""

import contextlib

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
    assert not any("runs only" in note for note in usage.notes)


@pytest.mark.parametrize("collection", ["variables", "local_variables"])
def test_the_snippet_runs_where_a_collection_lists_variables_as_tensors(
    tmp_path, capsys, collection
):
    v1 = tf.compat.v1
    with tf.Graph().as_default():
        total = v1.Variable(7.0, collections=[], name="total", use_resource=False)
        tf.add(total, 0 * v1.placeholder(tf.float32, [], "x"), "y")
        meta = v1.train.export_meta_graph()
    meta.collection_def[collection].node_list.value.append("total:0")
    (tmp_path / "old.meta").write_bytes(meta.SerializeToString())
    exec(only_signature(tmp_path / "old.meta").snippets["python"], {})
    assert "7.0" in capsys.readouterr().out


@pytest.mark.parametrize("kind", ["meta_graph", "graph_def"])
def test_a_note_says_when_the_snippet_has_no_values_for_the_variables(zoo, tmp_path, kind):
    tb_modelview.open(zoo / "affine").convert(tmp_path / "bare.pb", to=kind)
    usage = only_signature(tmp_path / "bare.pb")
    declared = only_signature(zoo / "affine").signature
    for side in ("inputs", "outputs"):  # a bare graph's are inferred, and none is the saver's
        ours, theirs = (getattr(each, side).values() for each in (usage.signature, declared))
        assert {spec.name for spec in ours} == {spec.name for spec in theirs}
    assert any("once the variables are restored" in note for note in usage.notes)
    with pytest.raises(tf.errors.FailedPreconditionError):
        exec(usage.snippets["python"], {})


@pytest.mark.parametrize("is_awaited", [False, True])
def test_a_queue_that_is_fed_still_runs_if_a_node_waits_for_it(tmp_path, is_awaited):
    with tf.Graph().as_default() as graph:
        drawn = tf.queue.FIFOQueue(2, tf.float32, shapes=[[2]]).dequeue()
        with tf.control_dependencies([drawn] if is_awaited else []):
            two = tf.constant(2.0)
        tf.multiply(drawn, two, "y")
    (tmp_path / "a.pb").write_bytes(graph.as_graph_def().SerializeToString())
    usage = only_signature(tmp_path / "a.pb")
    assert ["runs only" in note for note in usage.notes] == [is_awaited]
    with pytest.raises(tf.errors.DeadlineExceededError) if is_awaited else contextlib.nullcontext():
        exec(usage.snippets["python"].replace("10_000", "300"), {})
