"""What a report holds, and where it may be written. `tests/browser` opens it."""

import json

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy.reports import contents_of
from tb_modelview import limits
from tb_modelview.built import built_file

SECRET = "0.4321"


def with_weights(folder, hold, size, middle):
    """The value in the middle is neither the least nor the greatest."""
    module, values = tf.Module(), np.linspace(-1, 1, size, dtype="float32")
    values[size // 2] = middle
    module.w = hold(values)

    def in_a_dataset(x):
        rows = tf.data.Dataset.from_tensors(x).map(lambda row: row * values)
        return rows.get_single_element()

    call = tf.function(lambda x: {"y": in_a_dataset(x) + module.w}, autograph=False)
    tf.saved_model.save(module, str(folder), call.get_concrete_function(tf.TensorSpec([size])))
    return folder


@pytest.mark.parametrize("hold", [tf.Variable, tf.constant])
@pytest.mark.parametrize("size", [1, 3, 9, 300])
def test_it_holds_no_value_of_a_weight(tmp_path, hold, size):
    old = with_weights(tmp_path / "old", hold, size, float(f"{SECRET}1"))
    new = with_weights(tmp_path / "new", hold, size, float(f"{SECRET}9"))
    tb_modelview.gate(new, base=old, report=tmp_path / "a.html")
    contents = contents_of(tmp_path / "a.html")
    assert (contents["errors"], contents["answers"]["diff"]["identical"]) == ({}, False)
    assert SECRET not in json.dumps(contents)


def test_the_move_of_a_single_value_is_not_told(tmp_path):
    old, new = (with_weights(tmp_path / str(v), tf.Variable, 1, v) for v in (1, 2))
    tb_modelview.open(new).report(tmp_path / "a.html", base=old)
    (row,) = contents_of(tmp_path / "a.html")["answers"]["diff"]["weights"]
    assert (row["status"], row["largest_difference"]) == ("changed", None)
    verdict = tb_modelview.gate(new, base=old, report=tmp_path / "b.html")
    assert "(100% of its norm)" in verdict.changes[-1]
    assert "of its norm" not in json.dumps(contents_of(tmp_path / "b.html"))


def with_a_table(path, word):
    with tf.Graph().as_default() as graph:
        entries = tf.lookup.KeyValueTensorInitializer(
            [f"{SECRET}", f"]){word}"], [int(word[-1]), 2], tf.string, tf.int64
        )
        x = tf.compat.v1.placeholder(tf.string, [None], "x")
        tf.identity(tf.lookup.StaticHashTable(entries, -1).lookup(x), "y")
    path.write_bytes(graph.as_graph_def().SerializeToString())


def with_adapted_layers(path, word):
    import keras

    words, numbers = keras.Input((1,), dtype="string"), keras.Input((2,))
    ids = keras.layers.StringLookup(vocabulary=["a", word], name="words")(words)
    scaled = keras.layers.Normalization(mean=[0, float(word)], variance=[1, 1], name="scale")(
        numbers
    )
    keras.Model([words, numbers], [ids, scaled]).save(path)


def with_one_layer(make, dtype="float32"):
    def write(path, word):
        import keras

        given = keras.Input((3, 2), dtype=dtype)
        keras.Model(given, make(keras, word)(given)).save(path)

    return write


def punctuation(keras, word):
    return keras.layers.StringLookup(vocabulary=['" → "', ";", word])


def adapted_words(keras, word):
    layer = keras.layers.StringLookup()
    layer.adapt(["z); 1 ", word, word])
    return layer


def initialized(keras, word):
    start = keras.initializers.Constant(np.array([[1, float(word)], [0, 2]]))
    return keras.layers.Dense(2, kernel_initializer=start, trainable=False)


def wrapped(keras, word):
    start = keras.initializers.Constant([1, float(word)])
    return keras.layers.TimeDistributed(keras.layers.Dense(2, bias_initializer=start))


def in_a_call(keras, word):
    return lambda x: keras.ops.matmul(x, np.array([[1], [float(word)]]))


def in_bins(keras, word):
    return keras.layers.Discretization([0, float(word)])


def with_buckets(path, word):
    with tf.Graph().as_default() as graph:
        tf.raw_ops.Bucketize(input=tf.compat.v1.placeholder("float32"), boundaries=[float(word)])
    path.write_bytes(graph.as_graph_def().SerializeToString())


LEARNED = {
    "table.pb": with_a_table,
    "buckets.pb": with_buckets,
    "settings.keras": with_adapted_layers,
    "punctuation.keras": with_one_layer(punctuation, "string"),
    "adapted.keras": with_one_layer(adapted_words, "string"),
    "initialized.keras": with_one_layer(initialized),
    "wrapped.keras": with_one_layer(wrapped),
    "wrapped.h5": with_one_layer(wrapped),
    "call.keras": with_one_layer(in_a_call),
    "bins.keras": with_one_layer(in_bins),
}


@pytest.mark.parametrize("suffix", LEARNED)
def test_it_holds_nothing_that_was_learned_from_data(tmp_path, suffix):
    write = LEARNED[suffix]
    old, new = tmp_path / f"old.{suffix}", tmp_path / f"new.{suffix}"
    write(old, f"{SECRET}1"), write(new, f"{SECRET}9")
    tb_modelview.gate(new, base=old, report=tmp_path / "a.html")
    contents = contents_of(tmp_path / "a.html")
    for usage in contents["answers"]["signatures"]["signatures"]:
        del usage["snippets"]  # their made-up inputs may be keys
    assert SECRET not in json.dumps(contents)


def test_other_changes_of_a_layer_are_told_beside_its_vocabulary(tmp_path):
    for count in (1, 2):

        def lookup(keras, word, count=count):
            return keras.layers.StringLookup(vocabulary=[word], num_oov_indices=count, name="ids")

        with_one_layer(lookup, "string")(tmp_path / f"{count}.keras", f"{SECRET};{count}")
    tb_modelview.open(tmp_path / "2.keras").report(tmp_path / "a.html", base=tmp_path / "1.keras")
    assert contents_of(tmp_path / "a.html")["answers"]["diff"]["summary"] == [
        "ids changed (StringLookup, num_oov_indices: 1 → 2; "
        "StringLookup, vocabulary: other values; and 1 more)."
    ]


def test_it_holds_the_statistics_but_no_entry_of_a_table(zoo, tmp_path):
    for name in ("network/1", "vocabulary"):
        model = tb_modelview.open(zoo / name)
        model.report(tmp_path / "a.html", force=True)
        held, found = (
            contents_of(tmp_path / "a.html")["answers"]["weights"],
            model.weights(stats=True),
        )
        means = [(row["key"], row["mean"]) for row in held["tensors"] if row["elements"] > 4]
        assert means == [(row.key, row.mean) for row in found.tensors if row.elements > 4]
    assert found.lookup_tables[0].entries and not held["lookup_tables"][0]["entries"]


def test_a_question_without_an_answer_has_its_reason(copy_of, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "REPORT_LAYERS", 2)
    written = tb_modelview.open(copy_of("affine")).report(tmp_path / "a.html")
    assert written.left_out == ('It has no summary of "serving_default".',)
    assert "too many" in contents_of(tmp_path / "a.html")["errors"]["summary serving_default"]


def test_nothing_is_replaced_unasked_and_no_input_at_all(copy_of, tmp_path, cli):
    model, out, policy = copy_of("affine"), tmp_path / "a.html", tmp_path / "gate.toml"
    policy.write_text("")
    assert cli("report", model, out, "--json").json["path"] == str(out)
    assert "--force" in cli("report", model, out, status=2).err
    assert "--force" in cli("gate", model, "--report", out, status=2).err
    cli("gate", model, "--report", out, "--force")
    for taken in (model / "saved_model.pb", policy):
        flags = "--policy", policy, "--report", taken, "--force"
        assert "would be lost" in cli("gate", model, *flags, status=2).err


@pytest.mark.parametrize("name", ["report.js", "layout.js"])
def test_no_script_can_end_its_own_element(name):
    script = built_file(name).lower()
    assert (b"</script" in script, b"<!--" in script) == (False, False)
