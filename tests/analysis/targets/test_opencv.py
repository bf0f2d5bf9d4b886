"""The target `opencv`, with OpenCV to decide."""

import importlib

import numpy as np
import pytest

import tb_modelview
from benchmarks.accuracy.deploying import networks, verdicts
from tests.graphs import codes, constant, node, source, write_graph


@pytest.mark.parametrize("seed", [2, 3, 7, 23, 28, 47, 56])
def test_the_verdict_on_a_generated_network_is_opencvs(tmp_path, seed):
    k = importlib.import_module(networks.PACKAGES[seed % 2])
    k.utils.set_random_seed(seed)
    networks.export(networks.generated(k, seed), tmp_path / "model", seed, is_frozen_too=True)
    judged = list(verdicts.of_network(tmp_path / "model", tmp_path / "a.pb"))
    assert [each.predicted for each in judged] == [each.truth for each in judged]
    assert judged[0].truth == "right"


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    import keras

    root, layers = tmp_path_factory.mktemp("opencv"), keras.layers
    lasts = {"plain": layers.LeakyReLU(), "tiled": layers.UpSampling2D()}
    for name, last in (lasts | {"transposed": layers.Conv2DTranspose(2, 2, 2)}).items():
        parts = [keras.Input((8, 8, 3)), layers.Conv2D(4, 3), layers.BatchNormalization(), last]
        networks.export(keras.Sequential(parts), root / name, 0)
        tb_modelview.open(root / name).freeze(root / f"{name}.pb", verify=False)
    return root


@pytest.mark.parametrize("suffix", ["", ".pb"])
@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("plain", "Freeze it with --optimize: OpenCV is predicted to take that graph."),
        ("transposed", "if --input-shape sets the batch to 1."),
        ("tiled", "Optimizing would not be enough"),
    ],
)
def test_optimize_is_advised_only_where_it_helps(exports, cli, name, suffix, advice):
    assert advice in cli("check", exports / f"{name}{suffix}", "--target", "opencv", status=1).out


def test_a_trial_runs_opencv_in_a_child_and_compares_the_values(exports, tmp_path, cli):
    cli("freeze", exports / "plain.pb", tmp_path / "a.pb", "--optimize", "--no-verify")
    good = cli("check", tmp_path / "a.pb", "--target", "opencv", "--confirm", "--json").json
    assert (good["verdict"], good["trial"]["runtime"][:8]) == ("ok", "OpenCV 4")
    assert "Its outputs are TensorFlow's." in good["trial"]["message"]
    bad = tb_modelview.open(exports / "tiled.pb").check("opencv", confirm=True)
    assert (bad.trial.passed, bad.trial.conclusive, bool(bad.findings[0].nodes)) == (
        False,
        True,
        True,
    )


def test_a_crash_of_opencv_is_a_failed_trial(tmp_path):
    squeeze = node("y", "Squeeze", "x", T={"type": 1}, squeeze_dims={"list": {}})
    model = tb_modelview.open(write_graph(tmp_path / "a.pb", source(shape=(1, 4)), squeeze))
    check = model.check("opencv", confirm=True)
    assert (check.trial.passed, codes(check)) == (False, {"trial-failed", "opencv-refuses"})


@pytest.mark.parametrize(
    ("body", "truth"),
    [
        (lambda tf, x: x[:, 1::2, ::3, :], "right"),
        (lambda tf, x: x[:, :, ::-1, :], "wrong"),
        (lambda tf, x: tf.argmax(tf.reduce_mean(x, [1, 2]), 1), "wrong"),
        (lambda tf, x: x * np.arange(6, dtype="float32").reshape(1, 6, 1, 1), "wrong"),
    ],
)
def test_what_follows_a_convolution(tmp_path, body, truth):
    import tensorflow as tf

    random = np.random.default_rng(0)
    image, kernel = random.random((1, 6, 6, 6), "float32"), random.random((1, 1, 6, 6), "float32")
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.float32, image.shape, "x")
        expected = session.run(body(tf, tf.nn.conv2d(x, kernel, 1, "SAME")), {x: image})
    (tmp_path / "a.pb").write_bytes(graph.as_graph_def().SerializeToString())
    judged = verdicts.judged("", tmp_path / "a.pb", image, expected + 0.0)
    assert judged.predicted == judged.truth == truth


def test_a_trial_compares_an_output_that_feeds_another_layer(tmp_path):
    nodes = source(shape=(1, 4)), node("a", "Tanh", "x"), node("inner", "Identity", "a")
    graph = write_graph(tmp_path / "a.pb", *nodes, node("y", "Exp", "a"))
    trial = tb_modelview.open(graph).check("opencv", confirm=True).trial
    assert "Its outputs are TensorFlow's." in trial.message


@pytest.mark.parametrize("batch", [1, 2])
def test_a_vector_is_added_only_at_a_batch_of_one(tmp_path, batch):
    nodes = source(shape=(batch, 4)), constant("b", [1, 2, 3, 4]), node("y", "AddV2", "x", "b")
    rows = np.ones((batch, 4), "float32")
    judged = verdicts.judged("", write_graph(tmp_path / "a.pb", *nodes), rows, rows + [1, 2, 3, 4])
    assert judged.predicted == judged.truth == ("right" if batch == 1 else "fails")
