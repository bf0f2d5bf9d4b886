import numpy as np
import pytest

import tb_modelview
from tb_modelview.formats.values import tensor_proto
from tb_modelview.runtime import launcher
from tests.graphs import call_signature, node, run_graph, save_function, source, write_graph

ROWS = np.array([[0.1, 0.2, 0.3]], "float32")
pytestmark = pytest.mark.usefixtures("in_process")


def ops_of(path):
    return tb_modelview.open(path).ops().op_counts


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("affine", {"a": ROWS, "b": ROWS}),
        ("recurrent", {"ids": [[1, 2, 3, 4, 6]]}),
        ("vocabulary", {"word": ["blue", "pink"]}),
    ],
)
def test_the_frozen_graph_alone_gives_what_the_signature_gives(zoo, tmp_path, cli, name, inputs):
    found = cli("freeze", zoo / name, tmp_path / "a.pb", "--json").json
    expected = call_signature(zoo / name, **inputs)
    assert (found["verified"], found["outputs"]) == (True, {key: f"{key}:0" for key in expected})
    values = run_graph(
        (tmp_path / "a.pb").read_bytes(),
        found["outputs"],
        {f"{key}:0": v for key, v in inputs.items()},
    )
    for key, value in expected.items():
        np.testing.assert_allclose(values[key], value, rtol=1e-5, atol=1e-6)
    ops = ops_of(tmp_path / "a.pb")
    assert (ops["Placeholder"], "VarHandleOp" in ops, "ReadVariableOp" in ops) == (
        len(inputs),
        False,
        False,
    )


def test_binding_a_flag_prunes_the_dead_branch_and_leaves_a_clean_graph(zoo, tmp_path, cli):
    cli(
        "freeze",
        zoo / "flagged",
        tmp_path / "a.pb",
        "--bind",
        "training=False",
        "--input-shape",
        "x=1,3",
    )
    assert ops_of(tmp_path / "a.pb") == {"Const": 1, "Identity": 1, "Mul": 1, "Placeholder": 1}
    assert tb_modelview.open(tmp_path / "a.pb").tensors().tensors[-1].shape == (1, 3)


def test_a_checkpoint_freezes_with_its_loop_and_without_its_decided_branch(zoo, tmp_path):
    model = tb_modelview.open(zoo / "classic/train/model.ckpt-3.meta")
    assert model.freeze(tmp_path / "a.pb", outputs=["y"], bind={"doubled": True}).verified
    assert run_graph((tmp_path / "a.pb").read_bytes(), "y:0", {"x:0": [[1, 0, 0]]}).tolist() == [
        [0, 0.5, 1, 1.5]
    ]
    assert not tb_modelview.open(tmp_path / "a.pb").nodes(search="/^cond.*Switch/").nodes


def test_a_random_model_is_not_called_verified(zoo, tmp_path):
    frozen = tb_modelview.open(zoo / "flagged").freeze(
        tmp_path / "a.pb", sample={"x": np.ones((50, 3)), "training": True}
    )
    assert (frozen.verified, "each run" in frozen.reason) == (False, True)


def test_a_mismatch_fails_and_writes_nothing(zoo, tmp_path, cli, monkeypatch):
    def doubled(values):
        return tensor_proto(values.whole() * 2, values.dtype)

    monkeypatch.setattr("tb_modelview.formats.held._small_tensor", doubled)
    assert "differs from" in cli("freeze", zoo / "affine", tmp_path / "a.pb", status=1).err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "flags", "reason"),
    [
        ("counter", (), 'writes the variable "seen"'),
        ("untracked", (), "never restores"),
        ("file_writer", (), "pass --trust"),
        ("affine", ("--signature", "serve"), "It has: serving_default."),
        ("affine", ("--input-shape", "c=1,3"), "It has: a, b."),
        ("affine", ("--input-shape", "a=1"), "it cannot be [1]"),
        ("affine", ("--outputs", "scael"), "scale"),
        ("classic/export", ("--tags", "train"), '"serve", "cpu,eval"'),
        ("affine", (), "pip install tensorflow"),
    ],
)
def test_refusals_come_before_tensorflow_starts(
    zoo, tmp_path, cli, monkeypatch, name, flags, reason
):
    monkeypatch.setattr(launcher, "has_tensorflow", lambda: False)
    assert reason in cli("freeze", zoo / name, tmp_path / "a.pb", *flags, status=2).err


def test_an_input_may_be_bound_to_bytes(tmp_path):
    import tensorflow as tf

    model = save_function(tmp_path / "model", tf.strings.length, tf.TensorSpec([], tf.string, "x"))
    tb_modelview.open(model).freeze(tmp_path / "a.pb", bind={"x": b"abc"}, verify=False)
    assert run_graph((tmp_path / "a.pb").read_bytes(), "y:0", {}) == 3


def with_a_batch_of_32(folder, body):
    import tensorflow as tf

    return save_function(folder / "model", lambda x: body(tf, x), tf.TensorSpec([32, 3], name="x"))


@pytest.mark.parametrize(("asked", "shape"), [("?,3", (-1, 3)), ("1,3", (1, 3)), ("?,?", (-1, -1))])
def test_an_input_gets_the_shape_that_is_asked_for(tmp_path, cli, asked, shape):
    def body(tf, x):
        return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y * x), (0, x))[1]

    out = tmp_path / "a.pb"
    model = with_a_batch_of_32(tmp_path, body)
    frozen = cli("freeze", model, out, "--input-shape", f"x={asked}", "--json").json
    assert (frozen["verified"], frozen["verified_shapes"]["x"][0] != 32) == (True, True)
    assert tb_modelview.open(out).signatures().signatures[0].signature.inputs["x"].shape == shape
    np.testing.assert_allclose(run_graph(out.read_bytes(), "y:0", {"x:0": ROWS}), ROWS**3, 1e-6)


@pytest.mark.parametrize(
    ("asked", "body"),
    [
        ("?,3", lambda tf, x: tf.reshape(x, [32, 3, 1], "fixed")),
        ("?,3", lambda tf, x: tf.reshape(x, [32, -1], "fixed")),
        ("1,3", lambda tf, x: tf.add(x, tf.ones([32, 3]), "fixed")),
    ],
)
def test_a_batch_that_is_built_in_is_refused_by_its_node(tmp_path, cli, asked, body):
    model = with_a_batch_of_32(tmp_path, body)
    refusal = cli("freeze", model, tmp_path / "a.pb", "--input-shape", f"x={asked}", status=2)
    assert 'built into "fixed"' in refusal.err


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
@pytest.mark.parametrize(
    ("layer", "old", "new"),
    [
        (lambda layers: layers.GRU(3), (4, 3), (7, 3)),
        (lambda layers: layers.UpSampling2D(interpolation="bilinear"), (4, 4, 3), (6, 6, 3)),
        (lambda layers: layers.UpSampling2D(), (4, 4, 3), (6, 6, 3)),
        (lambda layers: layers.Conv2DTranspose(2, 3, 2), (4, 4, 3), (6, 6, 3)),
        (lambda layers: layers.Conv2D(2, 3, dilation_rate=2), (8, 8, 3), (11, 11, 3)),
        (lambda layers: layers.Flatten(), (4, 4, 3), (8, 8, 3)),
        (lambda layers: layers.Dense(2), (4, 3), (8, 3)),
    ],
)
def test_other_sizes_are_refused_or_give_what_the_layer_gives(tmp_path, package, layer, old, new):
    k = pytest.importorskip(package)
    made, rows = layer(k.layers), np.random.default_rng(0).random((2, *new), "float32")
    k.Sequential([k.Input(old, name="x"), made]).export(str(tmp_path / "a"))
    asked = {"x": [None] * len(new) + [3]}
    try:
        frozen = tb_modelview.open(tmp_path / "a").freeze(
            tmp_path / "a.pb", input_shapes=asked, verify=False
        )
    except tb_modelview.ModelViewError as refusal:
        assert "is built into" in str(refusal) and made.name in str(refusal)
        return
    (found,) = run_graph(
        (tmp_path / "a.pb").read_bytes(), [*frozen.outputs.values()], {"x:0": rows}
    )
    np.testing.assert_allclose(found, made(rows), 1e-4, 1e-5)
    assert [finding.code for finding in frozen.findings] == ["sizes-changed"]


def test_large_weights_pass_through_in_pieces_and_whole(tmp_path):
    import tensorflow as tf

    module, weights = tf.Module(), np.random.default_rng(0).random((3, 100_000), "float32")
    module.w = tf.Variable(weights)
    call = tf.function(lambda x: {"y": x @ module.w + weights[:1]}, autograph=False)
    signature = call.get_concrete_function(tf.TensorSpec([1, 3], name="x"))
    tf.saved_model.save(module, str(tmp_path / "model"), signature)
    for name in ("a.pb", "a.pbtxt"):
        tb_modelview.open(tmp_path / "model").freeze(tmp_path / name, verify=False)
    found = run_graph((tmp_path / "a.pb").read_bytes(), "y:0", {"x:0": ROWS})
    np.testing.assert_allclose(found, ROWS @ weights + weights[:1], 1e-5)
    assert tb_modelview.diff(tmp_path / "a.pb", tmp_path / "a.pbtxt").identical


@pytest.mark.parametrize("flags", [(), ("--optimize",)])
@pytest.mark.parametrize("through", ["a", "b"])
def test_a_graph_with_a_cycle_is_refused(tmp_path, cli, flags, through):
    copies = node("a", "Identity", through), node("b", "Identity", "a")
    write_graph(tmp_path / "a.pb", source(), *copies, node("y", "AddV2", "x", "b"))
    done = cli("freeze", tmp_path / "a.pb", tmp_path / "b.pb", "--no-verify", *flags, status=2)
    assert "depends on itself" in done.err
    cli("check", tmp_path / "a.pb", "--target", "opencv", status=1)
