"""The outputs that are inferred for a training graph."""

import pytest
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy import training_graphs

v1 = tf.compat.v1


def dense(x, name):
    return tf.add(x @ v1.get_variable(f"{name}_w", [4, 4]), v1.get_variable(f"{name}_b", [4]), name)


def with_an_unused_softmax(logits, labels):
    tf.nn.softmax(logits, name="wanted")
    return tf.nn.sparse_softmax_cross_entropy_with_logits(tf.argmax(labels, 1), logits)


def with_a_loss_written_out(logits, labels):
    probabilities = tf.nn.softmax(logits, name="wanted")
    tf.reduce_mean(tf.cast(tf.equal(tf.argmax(probabilities, 1), tf.argmax(labels, 1)), tf.float32))
    return -labels * tf.math.log(tf.clip_by_value(probabilities + 1e-9, 1e-7, 1))


def with_a_softmax_only_for_a_summary(logits, labels):
    v1.summary.histogram("seen", tf.nn.softmax(logits, name="wanted"))
    return tf.nn.softmax_cross_entropy_with_logits(labels, logits)


def with_nothing_but_the_loss(logits, labels):
    return tf.nn.sigmoid_cross_entropy_with_logits(labels, tf.identity(logits, "wanted"))


def with_a_scaled_regression_and_a_penalty(logits, labels):
    penalty = tf.add_n([tf.nn.l2_loss(weight) for weight in v1.trainable_variables()])
    return tf.square(tf.multiply(tf.sigmoid(logits), 10, "wanted") - labels) + penalty


def as_an_autoencoder(logits, labels):
    return tf.square(tf.tanh(logits, "wanted") - v1.get_default_graph().get_tensor_by_name("x:0"))


def as_an_autoencoder_with_a_cross_entropy(logits, labels):
    x = v1.get_default_graph().get_tensor_by_name("x:0")
    return tf.nn.sigmoid_cross_entropy_with_logits(x, tf.identity(logits, "wanted"))


def inferred(graph, folder):
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return tb_modelview.open(folder / "graph.pb").signatures().signatures[0].signature


@pytest.mark.parametrize("scope", ["gradients", "train/backward"])
@pytest.mark.parametrize(
    "losses",
    [
        with_an_unused_softmax,
        with_a_loss_written_out,
        with_a_softmax_only_for_a_summary,
        with_nothing_but_the_loss,
        with_a_scaled_regression_and_a_penalty,
        as_an_autoencoder,
        as_an_autoencoder_with_a_cross_entropy,
    ],
)
def test_the_output_is_the_prediction_and_needs_no_label(tmp_path, losses, scope):
    with tf.Graph().as_default() as graph:
        x, labels = (v1.placeholder(tf.float32, [None, 4], name) for name in ("x", "labels"))
        loss = tf.reduce_mean(losses(dense(tf.nn.relu(dense(x, "hidden")), "logits"), labels))
        v1.summary.scalar("loss", loss)
        weights = v1.trainable_variables()
        pairs = zip(tf.gradients(loss, weights, name=scope), weights, strict=True)
        v1.train.AdamOptimizer().apply_gradients(pairs, v1.train.create_global_step())
        v1.summary.merge_all(), v1.train.Saver()
    signature = inferred(graph, tmp_path)
    assert (list(signature.inputs), list(signature.outputs)) == (["x"], ["wanted"])


@pytest.mark.parametrize("seed", [*range(12), 49, 67])
def test_of_a_generated_graph_it_is_what_the_loss_is_made_from(tmp_path, seed):
    built = training_graphs.generated(seed, has_frames=seed % 2)
    prediction = built.loss.op.inputs[0].op.inputs[0]
    outputs = inferred(built.graph, tmp_path).outputs
    assert [spec.name for spec in outputs.values()] == [prediction.name]


def test_gradients_that_no_optimizer_applies_are_outputs(tmp_path):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 4], "x")
        tf.identity(tf.gradients(tf.reduce_sum(dense(x, "logits")), x)[0], "saliency")
    assert "saliency" in inferred(graph, tmp_path).outputs
