"""Freezing what training leaves behind. Each command that a refusal offers is really run."""

import re
import shlex

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from tb_modelview.runtime import launcher
from tests.graphs import call_signature, codes, run_graph

v1 = tf.compat.v1
pytestmark = pytest.mark.usefixtures("in_process")
ROWS = np.linspace(-1, 1, 8, dtype="float32").reshape(2, 4)


def dense(x, name="dense", **options):
    with v1.variable_scope(name):
        kernel = v1.get_variable("kernel", [4, 4], **options)
        return x @ kernel + v1.get_variable("bias", [4])


def image():
    return v1.placeholder(tf.float32, [None, 4], "x")


def trained(folder, build, steps=(7,), feeds=None, **saving):
    """Gives `y` at each step. Every step has weights of its own."""
    found = {}
    with tf.Graph().as_default(), v1.Session() as session:
        tf.identity(build(), "y")
        saver = v1.train.Saver(save_relative_paths=True, **saving)
        for step in steps:
            session.run([v1.global_variables_initializer(), v1.tables_initializer()])
            saver.save(session, str(folder / "model.ckpt"), global_step=step)
            found[step] = session.run("y:0", feeds or {"x:0": ROWS})
        tf.io.write_graph(session.graph, str(folder), "graph.pbtxt")
    return found


def result(out, **feeds):
    return run_graph(
        out.read_bytes(), "y:0", {f"{k}:0": v for k, v in (feeds or {"x": ROWS}).items()}
    )


def follow_the_advice(cli, *arguments):
    message = cli("freeze", *arguments, status=2).err
    command = re.search(r"`tb-modelview (freeze .*?)`", message)[1]
    return message, cli(*shlex.split(command), "--json").json


@pytest.fixture
def out(tmp_path):
    return tmp_path / "frozen.pb"


@pytest.mark.parametrize(
    ("model", "checkpoint", "step"),
    [
        ("", None, 10),
        ("graph.pbtxt", "model.ckpt-9", 9),
        ("graph.pbtxt", "", 10),
        ("graph.pbtxt", "checkpoint", 10),
        ("model.ckpt-10.meta", "model.ckpt-9.index", 9),
        ("", "model.ckpt-9.data-00000-of-00001", 9),
    ],
)
def test_the_values_are_those_of_the_chosen_checkpoint(tmp_path, out, model, checkpoint, step):
    expected = trained(tmp_path, lambda: dense(image()), steps=(9, 10))
    chosen = None if checkpoint is None else tmp_path / checkpoint
    frozen = tb_modelview.open(tmp_path / model).freeze(out, checkpoint=chosen)
    assert (frozen.verified, frozen.checkpoint) == (True, str(tmp_path / f"model.ckpt-{step}"))
    np.testing.assert_allclose(result(out), expected[step], 1e-5)


def test_a_copied_folder_with_only_a_graph_takes_the_highest_step(tmp_path, out):
    expected = trained(tmp_path, lambda: dense(image()), steps=(10, 9))
    for path in [tmp_path / "checkpoint", *tmp_path.glob("*.meta")]:
        path.unlink()
    tb_modelview.open(tmp_path).freeze(out, verify=False)
    np.testing.assert_allclose(result(out), expected[10], 1e-5)


@pytest.mark.parametrize(
    "state",
    [
        '# model_checkpoint_path: "model.ckpt-10"\nmodel_checkpoint_path: "model.ckpt-9"\n',
        "\ufeffmodel_checkpoint_path:'/gone/\\303\\251/model.ckpt-9'\r\n",
        'model_checkpoint_path: "C:\\\\train\\\\model.ckpt-9"\n',
        'model_checkpoint_path: "model.ckpt-9"\n' + 'all_model_checkpoint_paths: "a"\n' * 5000,
    ],
    ids=["comment", "typed", "windows", "long"],
)
def test_the_state_file_chooses_however_it_was_saved(tmp_path, out, state):
    trained(tmp_path, lambda: dense(image()), steps=(9, 10))
    (tmp_path / "checkpoint").write_bytes(state.encode())
    assert tb_modelview.open(tmp_path).freeze(out, verify=False).checkpoint.endswith("ckpt-9")


def test_a_broken_state_file_is_not_guessed_past(tmp_path, out, cli):
    trained(tmp_path, lambda: dense(image()), steps=(9, 10))
    (tmp_path / "checkpoint").write_text("model_checkpoint_path: model.ckpt-9\n")
    assert "checkpoint:1:" in cli("freeze", tmp_path, out, status=2).err


def test_a_graph_without_a_checkpoint_is_given_the_command_with_one(tmp_path, out, cli):
    trained(tmp_path, lambda: dense(image()))
    message, frozen = follow_the_advice(cli, tmp_path / "graph.pbtxt", out)
    assert ("--checkpoint" in message, frozen["verified"]) == (True, True)


def test_only_the_variables_that_the_outputs_need_must_be_in_the_checkpoint(tmp_path, out, cli):
    small, large = tmp_path / "small", tmp_path / "large"
    expected = trained(small, lambda: dense(image()))
    trained(large, lambda: dense(tf.identity(dense(image()), "hidden"), "more"))
    arguments = "freeze", large, out, "--checkpoint", small
    assert '"more/kernel", "more/bias"' in cli(*arguments, status=2).err
    assert cli(*arguments, "--outputs", "y=hidden", "--json").json["verified"]
    np.testing.assert_allclose(result(out), expected[7], 1e-5)


@pytest.mark.parametrize(("saved_parts", "parts"), [(1, 2), (2, 2), (4, 2), (2, 1)])
def test_a_checkpoint_may_be_partitioned_otherwise(tmp_path, out, saved_parts, parts):
    def build(count):
        partitioner = v1.fixed_size_partitioner(count) if count > 1 else None
        return lambda: dense(image(), partitioner=partitioner)

    expected = trained(tmp_path / "a", build(saved_parts))
    trained(tmp_path / "b", build(parts))
    assert tb_modelview.open(tmp_path / "b").freeze(out, checkpoint=tmp_path / "a").verified
    np.testing.assert_allclose(result(out), expected[7], 1e-5)


def test_a_damaged_checkpoint_is_not_frozen_even_unverified(tmp_path, out, cli):
    trained(tmp_path, lambda: dense(image()))
    data = next(tmp_path.glob("*.data-*"))
    data.write_bytes(bytes(len(data.read_bytes())))
    assert "checksum" in cli("freeze", tmp_path, out, "--no-verify", status=2).err
    assert not out.exists()


def from_an_iterator():
    rows = tf.data.Dataset.from_tensor_slices((np.zeros(2), ROWS)).batch(2)
    return dense(v1.data.make_one_shot_iterator(rows).get_next()[1])


@pytest.mark.parametrize(
    ("build", "tensor"),
    [
        (from_an_iterator, "IteratorGetNext:1"),
        (lambda: dense(v1.train.batch([tf.ones([4])], 2)), "batch:0"),
    ],
)
def test_a_pipeline_is_cut_where_it_gives_its_data(tmp_path, out, cli, build, tensor):
    expected = trained(tmp_path, build, feeds={tensor: ROWS})
    (inferred,) = tb_modelview.open(tmp_path).signatures().signatures
    assert [spec.name for spec in inferred.signature.inputs.values()] == [tensor]
    assert list(inferred.signature.outputs) == ["y"]
    message, frozen = follow_the_advice(cli, tmp_path, out, "--outputs", "y")
    assert (f"--inputs x={tensor}" in message, frozen["verified"]) == (True, True)
    np.testing.assert_allclose(result(out), expected[7], 1e-5)


def test_one_command_gets_past_a_training_flag_that_moves_averages(tmp_path, out, cli):
    def build():
        training = v1.placeholder_with_default(True, [], "is_training")
        hidden, mean = dense(from_an_iterator(), "hidden"), v1.get_variable("mean", [4])

        def while_training():
            with tf.control_dependencies([mean.assign(tf.reduce_mean(hidden, 0))]):
                return hidden - tf.reduce_mean(hidden, 0)

        return tf.cond(training, while_training, lambda: hidden - mean)

    expected = trained(tmp_path, build, feeds={"is_training:0": False})
    message, frozen = follow_the_advice(cli, tmp_path, out, "--outputs", "y")
    assert ("--bind is_training=false" in message, frozen["verified"]) == (True, True)
    np.testing.assert_allclose(result(out), expected[7], 1e-5)


def test_a_flag_that_the_signature_leaves_out_is_offered_a_value(tmp_path, out, cli):
    with tf.Graph().as_default(), v1.Session() as session:
        x, training = image(), v1.placeholder(tf.bool, [], "training")
        y = tf.cond(training, lambda: tf.nn.dropout(x, 0.5), lambda: x)
        v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, {"y": y})
    message, frozen = follow_the_advice(cli, tmp_path / "model", out)
    assert ("--bind training=false" in message, list(frozen["inputs"])) == (True, ["x"])


@pytest.mark.parametrize(
    ("name", "dtype", "dropped"),
    [
        ("dropout", tf.float32, lambda x, keep: v1.nn.dropout(x, keep_prob=keep)),
        ("keep", tf.float32, tf.nn.dropout),
        (None, tf.float32, lambda x, keep: x / keep * tf.floor(keep + tf.random.uniform([4]))),
        (
            "not_training",
            tf.bool,
            lambda x, is_off: tf.cond(is_off, lambda: x, lambda: tf.nn.dropout(x, 0.5)),
        ),
    ],
)
def test_the_value_for_inference_follows_from_the_graph(tmp_path, out, cli, name, dtype, dropped):
    with tf.Graph().as_default() as graph:
        tf.identity(dropped(image(), v1.placeholder(dtype, name=name)), "y")
    (tmp_path / "a.pb").write_bytes(graph.as_graph_def().SerializeToString())
    (finding,) = cli("freeze", tmp_path / "a.pb", out, "--no-verify", "--json").json["findings"]
    command = re.search(r"`tb-modelview (.*?)`", finding["next_step"])[1]
    assert cli(*shlex.split(command), "--json").json["findings"] == []
    np.testing.assert_allclose(result(out), ROWS)


@pytest.mark.parametrize("word", [b"\xff\x00a", np.array(b"\xff\x00a")])
def test_bytes_that_are_bound_are_kept_in_the_command_that_is_advised(tmp_path, out, cli, word):
    with tf.Graph().as_default() as graph:
        length = tf.cast(tf.strings.length(v1.placeholder(tf.string, [], "word")), tf.float32)
        tf.identity(tf.nn.dropout(image(), v1.placeholder(tf.float32, name="rate")) * length, "y")
    (tmp_path / "a.pb").write_bytes(graph.as_graph_def().SerializeToString())
    frozen = tb_modelview.open(tmp_path / "a.pb").freeze(out, bind={"word": word}, verify=False)
    command = re.search(r"`tb-modelview (.*?)`", frozen.findings[0].next_step)[1]
    cli(*shlex.split(command))
    np.testing.assert_allclose(result(out), 3 * ROWS)


def test_batch_norm_that_is_fixed_in_training_mode_is_reported(tmp_path, out):
    trained(
        tmp_path,
        lambda: tf.nn.batch_normalization(y := dense(image()), *tf.nn.moments(y, [0]), 0, 1, 1e-3),
    )
    (finding,) = tb_modelview.open(tmp_path).freeze(out, verify=False).findings
    assert (finding.code, "No input turns that off" in finding.next_step) == ("training-mode", True)


def test_the_newest_checkpoint_may_have_no_graph_of_its_own(tmp_path, out):
    expected = trained(tmp_path, lambda: dense(image()), steps=(9, 10))
    for name in ("graph.pbtxt", "model.ckpt-10.meta"):
        (tmp_path / name).unlink()
    tb_modelview.open(tmp_path).freeze(out, verify=False)
    np.testing.assert_allclose(result(out), expected[10], 1e-5)


def test_a_dropout_is_reported_until_it_is_optimized_away(tmp_path, out):
    def build():
        return tf.nn.dropout(dense(image()), 1 - v1.placeholder(tf.float32, name="keep_prob"))

    expected = trained(tmp_path, build, feeds={"x:0": ROWS, "keep_prob:0": 1})
    model, options = tb_modelview.open(tmp_path), {"force": True, "verify": False}
    for keep, optimize in ((1, False), (0.5, True)):
        frozen = model.freeze(out, bind={"keep_prob": keep}, optimize=optimize, **options)
        assert codes(frozen) == {"random-ops-remain"}
    assert not model.freeze(out, bind={"keep_prob": 1}, optimize=True, **options).findings
    np.testing.assert_allclose(result(out), expected[7], 1e-5)


class Accumulator(tf.Module):
    """Reads before and after each write, and within a loop."""

    def __init__(self):
        self.total = tf.Variable(np.zeros((2, 4), "float32"), name="total")
        self.gain = tf.Variable(3.0, name="gain")

    @tf.function(input_signature=[tf.TensorSpec([2, 4], name="x")], autograph=False)
    def call(self, x):
        before = self.total + self.gain
        self.total.assign_add(x)
        self.total.assign(tf.map_fn(lambda row: row * self.gain, self.total.read_value()))
        self.gain.assign_sub(0.5)
        return {"y": before + self.total * self.gain}


def test_state_that_is_passed_gives_what_the_original_gives_call_after_call(tmp_path, out, cli):
    module = Accumulator()
    tf.saved_model.save(module, str(tmp_path / "model"), module.call)
    message, frozen = follow_the_advice(cli, tmp_path / "model", out)
    assert ('"total"' in message, '"gain"' in message, frozen["verified"]) == (True, True, True)
    ends = {each["variable"]: each for each in frozen["state"]}
    assert ends["total"]["start"] is None
    feeds = {"x:0": ROWS, ends["total"]["input"]: np.zeros((2, 4))}
    feeds[ends["gain"]["input"]] = run_graph(out.read_bytes(), ends["gain"]["start"], {})
    for _ in range(3):
        fetches = ["y:0", {each["input"]: each["output"] for each in ends.values()}]
        y, state = run_graph(out.read_bytes(), fetches, feeds)
        np.testing.assert_allclose(y, module.call(ROWS)["y"], 1e-5)
        feeds |= state


@pytest.mark.parametrize(
    ("name", "inputs"),
    [("affine", {"a": ROWS[:, :3], "b": ROWS[:, 1:]}), ("recurrent", {"ids": [[1, 2, 3, 4, 6]]})],
)
def test_without_verifying_tensorflow_is_not_needed(zoo, out, cli, monkeypatch, name, inputs):
    monkeypatch.setattr(launcher, "has_tensorflow", lambda: False)
    frozen = cli("freeze", zoo / name, out, "--no-verify", "--json").json
    found = run_graph(out.read_bytes(), frozen["outputs"], {f"{k}:0": v for k, v in inputs.items()})
    assert frozen["verified"] is False
    for key, value in call_signature(zoo / name, **inputs).items():
        np.testing.assert_allclose(found[key], value, 1e-5, 1e-6)


def test_a_value_that_the_init_op_changes_is_not_taken_from_the_checkpoint(tmp_path, out):
    with tf.Graph().as_default(), v1.Session() as session:
        x, scale = image(), v1.Variable(2.0)
        session.run(scale.initializer)
        ends = {"x": x}, {"y": x * scale}
        v1.saved_model.simple_save(session, str(tmp_path / "model"), *ends, scale.assign_add(1).op)
    tb_modelview.open(tmp_path / "model").freeze(out, verify=False)
    np.testing.assert_allclose(result(out), ROWS * 3)


def test_a_table_of_constants_is_frozen_from_a_bare_graph(tmp_path, out):
    def build():
        entries = tf.lookup.KeyValueTensorInitializer(["b", "a"], [1.0, 2.0])
        word = v1.placeholder(tf.string, [None], "x")
        return tf.lookup.StaticHashTable(entries, -1.0).lookup(word) * v1.get_variable("w", [])

    expected = trained(tmp_path, build, feeds={"x:0": ["a", "b", "c"]})
    model = tb_modelview.open(tmp_path / "graph.pbtxt")
    assert model.freeze(out, checkpoint=tmp_path, sample={"x": ["a", "c"]}).verified
    np.testing.assert_allclose(result(out, x=["a", "b", "c"]), expected[7])
