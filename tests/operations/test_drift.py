import json

import numpy as np
import pytest

import tb_modelview
from tb_modelview.analysis.calling.drift import Tolerance
from tb_modelview.errors import Refused
from tb_modelview.operations.drift import run_both
from tb_modelview.operations.opening import open_model
from tb_modelview.operations.run import RunOptions
from tb_modelview.storage.locate import locate
from tests.graphs import call_signature, constant, node, save_function, source, write_graph

X = np.random.default_rng(0).normal(size=(300, 3)).astype("float32")


def compared(old, new, progress=lambda _: None, **options):
    metas = (open_model(locate(path)).select() for path in (old, new))
    return run_both(*metas, RunOptions(**options), Tolerance(), progress).outputs


def lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_a_frozen_graph_of_fixed_batch_size_pairs_with_a_model_of_examples(tmp_path):
    import tensorflow as tf

    def parsed(records):
        return tf.io.parse_example(records, {"x": tf.io.FixedLenFeature([3], tf.float32)})["x"]

    old = save_function(tmp_path / "old", parsed, tf.TensorSpec([None], tf.string))
    new = write_graph(
        tmp_path / "new.pb",
        source(shape=(8, 3)),
        constant("gain", [1, 1, 2]),
        node("scaled", "Mul", "x", "gain"),
    )
    steps, rows = [], lines(tmp_path / "rows", ({"x": row} for row in X.tolist()))
    (found,) = compared(old, new, steps.append, inputs=rows)
    gaps = np.abs(X[:, 2])
    assert (found.key, found.rows, found.matches, found.largest) == ("y", 300, False, gaps.max())
    assert found.mean == pytest.approx(gaps.mean() / 3)
    assert found.top_class_changed == np.mean(X.argmax(1) != (X * [1, 1, 2]).argmax(1))
    assert [row.row for row in found.worst_rows] == list(np.argsort(-gaps)[:5])
    assert "300 rows" in steps[-1]


def test_a_first_axis_that_is_no_batch_is_not_split(tmp_path):
    """The two agree on any 128 rows."""
    import tensorflow as tf

    spec = tf.TensorSpec([None, 3], name="x")
    old = save_function(tmp_path / "old", lambda x: x, spec)
    new = save_function(tmp_path / "new", lambda x: tf.concat([x[:200], -x[200:]], 0), spec)
    (found,) = compared(old, new, inputs={"x": X})
    assert (found.matches, found.largest) == (False, 2 * np.abs(X[200:]).max())


def test_run_in_batches_equals_one_direct_call(zoo, tmp_path, cli):
    rows = lines(tmp_path / "rows", ({"a": row, "b": row[::-1]} for row in X.tolist()))
    cli("run", zoo / "affine", "--inputs", rows, "--batch-size", 7, "--out", tmp_path / "out.npz")
    expected = call_signature(zoo / "affine", a=X, b=X[:, ::-1])
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["y3"], expected["y3"])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"inputs": {"a": X, "b": X}, "seed": 1}, "no effect"),
        ({"inputs": {"a": X, "b": X}, "shapes": (("a", (1, 3)),)}, "no effect"),
        ({"inputs": {"a": X, "b": X[:1]}, "batch_size": 2}, "cannot be split"),
        ({"inputs": {"a": X, "b": X}, "batch_size": 0}, "1 or more"),
        ({"inputs": {"a": X[:0], "b": X[:0]}}, "no rows"),
        ({"batch_size": 2}, "not split"),
    ],
)
def test_what_would_have_no_effect_is_refused(zoo, options, reason):
    with pytest.raises(Refused, match=reason):
        compared(zoo / "affine", zoo / "affine", **options)


def test_a_sample_for_freezing_that_needs_two_calls_is_refused(zoo, tmp_path):
    rows = lines(tmp_path / "rows", ({"x": [1, 2, 3], "training": f} for f in (False, True)))
    with pytest.raises(Refused, match="only one call"):
        tb_modelview.open(zoo / "flagged").freeze(tmp_path / "out.pb", sample=rows)
