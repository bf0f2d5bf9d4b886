"""What may be called identical. Where two models behave differently, TensorFlow says so first."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy.differences.trials import trials
from tb_modelview.formats import schema
from tests.findings.recipes import RELU, export, signature, with_file
from tests.graphs import (
    FLOAT,
    call_in_session,
    call_signature,
    codes,
    constant,
    edit_saved_model,
    function,
    node,
    run_graph,
    source,
    write_graph,
)

SQUARE = np.float32([[1, -2], [3, 5]])
WORDS = np.array([b"class_1", b"b"], object)
SHARD = "variables/variables.data-00000-of-00001"


def save(folder, body, sample=SQUARE, **members):
    module = tf.Module()
    module.w, module.b = tf.Variable(SQUARE + 1, name="w"), tf.Variable(SQUARE * 3, name="b")
    for name, value in members.items():
        setattr(module, name, value)
    spec = tf.TensorSpec.from_tensor(tf.constant(sample), "x")
    module.serve = tf.function(lambda x: {"y": body(module, x)}, [spec], autograph=False)
    tf.saved_model.save(module, str(folder), signatures=module.serve)
    return folder


def loop(x, is_swapped):
    def step(i, a, b):
        return (i + 1, b, a) if is_swapped else (i + 1, a, b)

    return tf.subtract(*tf.while_loop(lambda i, a, b: i < 3, step, (0, x, tf.sin(x)))[1:])


def mapped(x, factor):
    rows = tf.data.Dataset.from_tensor_slices(x).map(lambda row: row * factor)
    return rows.batch(2).get_single_element()


def read_and_update(m, x, reads_first):
    if reads_first:
        return m.w.read_value(), m.w.assign_add(x, read_value=False)
    return m.w.assign_add(x, read_value=False), m.w.read_value()


def noise(x, is_shared):
    first = tf.random.uniform([2, 2])
    return first - (first if is_shared else tf.random.uniform([2, 2])) + 0 * x


EDITS = {
    "operands": (lambda m, x, new: x - 1 if new else 1 - x, "operands changed places"),
    "weight's side": (lambda m, x, new: m.w @ x if new else x @ m.w, "operands changed places"),
    "other weight": (
        lambda m, x, new: x @ m.w + x @ (m.b if new else m.w),
        "reads b in place of w",
    ),
    "format": (
        lambda m, x, new: tf.strings.format("{}", tf.constant(1 + new)),
        "[1] → int32[] [2]",
    ),
    "dataset": (lambda m, x, new: mapped(x, 2.0 + new), "[2.0] → float32[] [3.0]"),
    "loop results": (lambda m, x, new: loop(x, new), "argument"),
    "control edge": (lambda m, x, new: read_and_update(m, x, new)[not new], "waits for"),
    "shared noise": (lambda m, x, new: noise(x, new), ""),
    "word": (lambda m, x, new: x == f"class_{1 + new}", "class_2"),
    "long word": (lambda m, x, new: x + ("a" * 300 + "?!"[new]), "byte 301"),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_that_changes_the_output_is_found_and_told(tmp_path, name):
    body, told = EDITS[name]
    sample = WORDS if "word" in name else SQUARE
    old = save(tmp_path / "old", lambda m, x: body(m, x, False), sample)
    new = save(tmp_path / "new", lambda m, x: body(m, x, True), sample)
    assert not np.array_equal(*(call_signature(side, x=sample)["y"] for side in (old, new)))
    diff = tb_modelview.diff(old, new)
    assert (diff.identical, diff.complete, diff.weights) == (False, True, ())
    assert diff.nodes
    assert told in " ".join(detail for change in diff.nodes for detail in change.details)


@pytest.mark.parametrize("seed", [2, 5, 7, 9101])
def test_seeded_mutations_are_never_identical_and_harmless_changes_always(tmp_path, seed):
    try:
        found = trials(tmp_path, seed, 2)
    finally:
        tf.random.set_seed(None)
    assert {trial.is_harmless for trial in found} == {True, False}
    assert [trial for trial in found if trial.is_identical != trial.is_harmless] == []
    assert [t for t in found if not t.is_harmless and not t.is_blamed_rightly] == []


def test_a_saved_function_that_is_no_signature_counts_beside_a_retraining(tmp_path):
    def version(name, factor):
        encode = tf.function(lambda x: x * factor, [tf.TensorSpec([2])])
        scale = tf.Variable(factor)
        return save(tmp_path / name, lambda m, x: x * m.scale, encode=encode, scale=scale)

    (finding,) = tb_modelview.diff(version("old", 2.0), version("new", 3.0)).findings
    assert finding.message.startswith('The saved function "encode" changed')


def test_another_meta_graph_counts_unless_one_is_picked(tmp_path, cli):
    old, new = (export(tags=("serve", "eval"), name=name)(tmp_path) for name in ("old", "new"))
    data = (new / "saved_model.pb").read_bytes()
    before, _, after = data.rpartition(b"Relu")
    (new / "saved_model.pb").write_bytes(before + b"Tanh" + after)
    assert 'tags "eval"' in cli("diff", old, new, "--fail-on", "any", status=1).out
    assert cli("diff", old, new, "--meta-graph", 0, "--json").json["identical"]
    assert cli("diff", old, new, "--meta-graph", 1, "--json").json["ops_added"] == ["Tanh"]


def test_which_nodes_share_a_name_counts_and_the_name_does_not(tmp_path):
    def version(first, second):
        def handle(name, shared):
            shape = {"shape": {"dim": [{"size": -1}, {"size": 4}]}}
            return node(name, "VarHandleOp", dtype=FLOAT, shape=shape, shared_name={"s": shared})

        nodes = [
            handle("a", first),
            handle("b", second),
            node("minus", "Neg", "x"),
            node("set_a", "AssignVariableOp", "a", "x", dtype=FLOAT),
            node("set_b", "AssignVariableOp", "b", "minus", "^set_a", dtype=FLOAT),
            node("y", "ReadVariableOp", "a", "^set_b", dtype=FLOAT),
        ]
        return export(*nodes, name=(first + second).decode())(tmp_path)

    two, renamed, one = version(b"a", b"b"), version(b"q", b"p"), version(b"a", b"a")
    values = [call_in_session(side, x=np.ones((1, 4)))["y"][0, 0] for side in (two, renamed, one)]
    assert values == [1, 1, -1]
    assert tb_modelview.diff(two, renamed).identical
    assert "shares its shared_name" in tb_modelview.diff(two, one).summary[0]


def test_outputs_of_an_unknown_op_are_told_apart_by_name(tmp_path):
    def version(output):
        body = function("f", node("split", "Mystery", "x"), returns=f"split:{output}:0")
        return write_graph(
            tmp_path / f"{output}.pb", source(), node("y", "f", "x"), functions=[body]
        )

    assert not tb_modelview.diff(version("left"), version("right")).identical


def test_a_constant_is_the_same_packed_or_repeated_but_not_with_another_sign_of_zero(tmp_path):
    def version(name, weights):
        return write_graph(tmp_path / name, source(), weights, node("y", "RealDiv", "x", "k"))

    listed = constant("k", [0, 0, 0], "int32")
    listed.attr["value"].tensor.tensor_content = b""
    listed.attr["value"].tensor.int_val[:] = [1, 2]
    packed = version("packed.pb", constant("k", [1, 2, 2], "int32"))
    assert tb_modelview.diff(packed, version("listed.pb", listed)).identical
    zeros = version("plus.pb", constant("k", 0.0)), version("minus.pb", constant("k", -0.0))
    assert not tb_modelview.diff(*zeros).identical


def test_keys_of_the_checkpoint_that_changed_places_in_the_restore_op_count(tmp_path):
    old = save(tmp_path / "old", lambda m, x: x @ m.w + m.b)

    def swap(meta):
        (restore,) = (f for f in meta.graph_def.library.function if "restore" in f.signature.name)
        (keys,) = (n for n in restore.node_def if n.name.endswith("tensor_names"))
        names = keys.attr["value"].tensor.string_val
        names[0], names[1] = names[1], names[0]

    new = edit_saved_model(shutil.copytree(old, tmp_path / "new"), swap)
    assert not np.array_equal(*(call_in_session(side, x=SQUARE)["y"] for side in (old, new)))
    assert not tb_modelview.diff(old, new).identical


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda shard: shard.write_bytes(shard.read_bytes()[:8]), "truncated-shard"),
        (lambda shard: shard.write_bytes(bytes(shard.stat().st_size)), "checksum-failed"),
        (lambda shard: shard.write_bytes(shard.read_bytes()[:-1] + b"?"), "checksum-failed"),
        (lambda shard: shard.unlink(), "missing-shard"),
        (lambda shard: shutil.rmtree(shard.parent), "missing-variables"),
    ],
    ids=["truncated", "zeroed", "in its list of objects", "missing", "no variables"],
)
def test_what_cannot_be_read_is_never_equal(zoo, copy_of, cli, damage, code):
    good, damaged = zoo / "affine", copy_of("affine")
    damage(damaged / SHARD)
    for pair in ((good, damaged), (damaged, good), (damaged, damaged)):
        diff = tb_modelview.diff(*pair)
        assert (diff.identical, diff.complete, codes(diff)) == (False, False, {code})
        assert {weight.status for weight in diff.weights} <= {"unknown"}
        cli("diff", *pair, "--fail-on", "breaking", status=1)


def test_an_assertions_words_count_only_if_they_are_also_an_output(tmp_path):
    def version(words, output):
        nodes = [
            RELU,
            constant("true", True, "bool"),
            constant("words", words, "string"),
            node("check", "Assert", "true", "words", T={"list": {"type": [7]}}),
        ]
        served = {"serving_default": signature(outputs={"y": {"name": f"{output}:0"}})}
        return export(*nodes, signatures=served, name=words.decode()[0] + output)(tmp_path)

    assert tb_modelview.diff(version(b"a:0", "y"), version(b"b:0", "y")).identical
    assert not tb_modelview.diff(version(b"a:0", "words"), version(b"b:0", "words")).identical


@pytest.mark.parametrize(("name", "counts"), [("outputs", True), ("update_ops", False)])
def test_the_order_in_a_collection_counts_unless_it_is_tensorflows_own(tmp_path, name, counts):
    def version(*members):
        return export(collections={name: {"node_list": {"value": members}}}, name=members[0])(
            tmp_path
        )

    assert tb_modelview.diff(version("x", "y"), version("y", "x")).identical != counts


def test_a_recorded_shape_counts_only_if_it_is_false(tmp_path):
    def version(width):
        notes = {"list": {"shape": [{"dim": [{"size": -1}, {"size": width}]}]}}
        noted = node("y", "Relu", "x", T=FLOAT, _output_shapes=notes)
        return write_graph(tmp_path / f"{width}.pb", source(), noted)

    plain = write_graph(tmp_path / "plain.pb", source(), RELU)
    with pytest.raises(ValueError, match="_output_shapes"):
        run_graph(version(5).read_bytes(), "y:0", {})
    assert tb_modelview.diff(plain, version(4)).identical
    assert not tb_modelview.diff(plain, version(5)).identical


def test_keras_2s_notes_count_but_for_the_names_of_layers(tmp_path):
    def version(name, first, second, activation="relu", source=None):
        layers = [
            {"config": {"name": first, "activation": activation}},
            {"config": {"name": second}, "inbound_nodes": [[[source or first, 0, 0, {}]]]},
        ]
        notes = json.dumps({"config": {"layers": layers}}).encode()
        metadata = schema.KerasMetadata(nodes=[{"metadata": notes}]).SerializeToString()
        return with_file(export(name=name), "keras_metadata.pb", metadata)(tmp_path)

    old = version("old", "activation", "relu")
    assert tb_modelview.diff(old, version("renamed", "a", "b")).identical
    assert not tb_modelview.diff(old, version("edited", "activation", "tanh", "tanh")).identical
    assert not tb_modelview.diff(old, version("rewired", "a", "b", source="b")).identical
