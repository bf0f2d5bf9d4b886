"""Signatures that are looked at together get the answers that each gets alone."""

import random
import shutil

import pytest
import tensorflow as tf

import tb_modelview
from benchmarks import growth_models
from tb_modelview.analysis.dataflow.flows import joints
from tb_modelview.analysis.diff import screening
from tb_modelview.model.reaching import Reaching
from tb_modelview.model.signatures import Signature, TensorSpec
from tests.graphs import edit_saved_model, node, write_graph


@pytest.fixture(scope="module")
def heads(tmp_path_factory):
    """Signatures that share a trunk with a loop, each with other ops of its own."""
    root = tf.Module()
    root.gain, root.bias = tf.Variable(0.5, name="gain"), tf.Variable(1.0, name="bias")

    @tf.function(autograph=False)
    def trunk(x):
        step = lambda i, y: (i + 1, tf.math.digamma(y) * root.gain)  # noqa: E731
        return tf.while_loop(lambda i, _: i < 3, step, (0, x))[1]

    def parsed(records):
        return tf.io.parse_example(records, {"age": tf.io.FixedLenFeature([3], tf.float32)})["age"]

    rows, texts = tf.TensorSpec([None, 3], name="x"), tf.TensorSpec([None], tf.string, "x")
    calls = {
        "plain": (lambda x: trunk(x) + root.bias, rows),
        "branch": (lambda x: tf.cond(x[0, 0] > 0, lambda: tf.math.erfc(x), lambda: trunk(x)), rows),
        "random": (lambda x: tf.nn.dropout(trunk(x), 0.5), rows),
        "apart": (lambda x: tf.math.lgamma(x), rows),
        "fixed": (lambda x: tf.cast(tf.shape(trunk(x))[0], tf.float32), tf.TensorSpec([2, 3])),
        "parsing": (lambda x: trunk(parsed(x)), texts),
        "text": (lambda x: tf.strings.length(x), texts),
    }
    signatures = {
        key: tf.function(call, autograph=False).get_concrete_function(spec)
        for key, (call, spec) in calls.items()
    }
    folder = tmp_path_factory.mktemp("heads")
    tf.saved_model.save(root, str(folder), signatures)
    return folder


def test_each_signature_is_judged_as_it_is_alone(heads, tmp_path):
    model, users = tb_modelview.open(heads), set()
    (shared,) = joints(model._meta)
    assert sum(node.op == "While" for node in shared.flow.body.listed) < 5  # as many call it
    for usage in model.signatures().signatures:
        key = usage.signature.key
        model.convert(tmp_path / key, keep_signatures=[key])
        alone = tb_modelview.open(tmp_path / key)
        assert usage.examples == alone.signatures().signatures[0].examples
        for target in ("tflite", "onnx", "serving:2.15"):
            together, single = model.check(target), alone.check(target)
            assert set(map(repr, single.signatures)) <= set(map(repr, together.signatures))
            own = [
                {(f.code, f.nodes) for f in check.findings if key in (f.signatures or ())}
                for check in (together, single)
            ]
            assert own[0] == own[1]
        users |= {(t.key, user) for t in alone.weights().tensors for user in t.used_by}
    assert users == {(t.key, user) for t in model.weights().tensors for user in t.used_by}


def mutation(chance):
    def change(meta):
        graph = meta.graph_def
        nodes = [*graph.node, *(n for f in graph.library.function for n in f.node_def)]
        for proto in chance.sample([n for n in nodes if n.op in ("AddV2", "Const")], 2):
            if proto.op == "Const":
                proto.attr["value"].tensor.tensor_content = bytes(
                    len(proto.attr["value"].tensor.tensor_content)
                )
            elif chance.random() < 0.5:
                proto.op = "Sub"
            else:
                proto.input.reverse()
        first, second = chance.sample(sorted(meta.signature_def), 2)
        if chance.random() < 0.5:
            outputs = [meta.signature_def[key].outputs["y"] for key in (first, second)]
            outputs[0].name = outputs[1].name

    return change


@pytest.mark.parametrize("make", [growth_models.shared_graph, growth_models.signatures])
def test_screening_loses_no_change(tmp_path, monkeypatch, make):
    old = make(tmp_path / "old", 6)
    for seed in range(12):
        new = shutil.copytree(old, tmp_path / str(seed))
        edit_saved_model(new, mutation(random.Random(seed)))
        screened = tb_modelview.diff(old, new)
        with monkeypatch.context() as patch:
            patch.setattr(screening, "_FEWEST_SCREENED", 100)
            assert screened == tb_modelview.diff(old, new)


def test_shortcuts_reach_what_a_whole_walk_reaches(tmp_path):
    for seed in range(30):
        chance, names = random.Random(seed), [f"n{i}" for i in range(30)]
        nodes = [
            node(name, chance.choice(["Relu"] * 4 + ["Elu"]), *chance.sample(names[: i + 2], i % 3))
            for i, name in enumerate(names)
        ]
        meta = tb_modelview.open(write_graph(tmp_path / "graph.pb", *nodes))._meta
        reaching = Reaching(meta, lambda found: found.op == "Elu")
        for name in names:
            fed = {"x": TensorSpec(name="n7", dtype=None, shape=None)} if name > "n5" else {}
            signature = Signature(
                key="",
                method_name=None,
                inputs=fed,
                outputs={"y": TensorSpec(name=name, dtype=None, shape=None)},
            )
            walked = [n for n in meta.signature_reach(signature)[None] if n.op == "Elu"]
            assert reaching.nodes(signature) == walked
