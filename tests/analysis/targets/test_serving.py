"""What `serving:` says beyond loading."""

import pytest
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

import tb_modelview
from tests.findings.recipes import export
from tests.graphs import codes, node, save_function

ROWS = tf.TensorSpec([None, 4], name="x")


def on_the_server(path, release="2.22"):
    return tb_modelview.open(path).check(f"serving:{release}")


def normalized(axes):
    return lambda x: tf.nn.batch_normalization(x, *tf.nn.moments(x, axes, keepdims=True), 0, 1, 0.1)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (lambda x: tf.reshape(tf.reshape(x, [-1, 2]) * 2, [-1, 4]), {"batchable"}),
        (lambda x: tf.reshape(x, [-1, 2]), {"not-batchable"}),
        (lambda x: tf.cumsum(x, 0), {"not-batchable"}),
        (lambda x: tf.matmul(x, x, transpose_b=True), {"not-batchable"}),
        (lambda x: tf.boolean_mask(x, x[:, 0] > 0), {"batching-unknown"}),
        (normalized([0]), {"not-batchable", "training-mode"}),
        (normalized([1]), {"batchable"}),
        (lambda x: x - x[0], {"batching-unknown"}),
        (lambda x: x / tf.cast(tf.shape(x)[0], x.dtype), {"batching-unknown"}),
        (lambda x: x @ tf.einsum("ab,ac->bc", x, x), {"batching-unknown"}),
        (lambda x: tf.gather(x, tf.argsort(tf.argmax(x, 1))), {"batching-unknown"}),
        (lambda x: tf.transpose(tf.reshape(x, [4, -1])), {"batching-unknown"}),
        (lambda x: tf.scan(tf.add, x, tf.zeros([4])), {"batching-unknown"}),
        (lambda x: tf.map_fn(tf.sin, x), {"batchable"}),
    ],
)
def test_batching_is_proved_or_unknown(tmp_path, body, expected):
    assert codes(on_the_server(save_function(tmp_path / "1", body, ROWS))) == expected
    if expected != {"batching-unknown"}:
        rows = tf.random.stateless_uniform([3, 4], [1, 2])
        alone, together = body(rows[-1:]), body(rows)[-1:]
        is_same = alone.shape == together.shape and tf.experimental.numpy.allclose(alone, together)
        assert bool(is_same) == ("batchable" in expected)


def test_keras_2_layer_normalization_is_no_training_mode(tmp_path):
    import tf_keras

    model = tf_keras.Sequential([tf_keras.Input([3, 4]), tf_keras.layers.LayerNormalization()])
    model.save(str(tmp_path / "1"))
    assert "FusedBatchNormV3" in tb_modelview.open(tmp_path / "1").ops().op_counts
    assert codes(on_the_server(tmp_path / "1")) == {"batchable"}


def test_a_finding_of_two_signatures_is_told_once_with_its_calls(tmp_path, cli):
    module = tf.Module()
    module.noisy = tf.function(lambda x: x + tf.random.normal(tf.shape(x)), [ROWS])
    tf.saved_model.save(module, str(tmp_path / "1"), {"a": module.noisy, "b": module.noisy})
    (found,) = [f for f in on_the_server(tmp_path / "1").findings if f.code == "random-op"]
    assert found.signatures == ("a", "b") and found.message.endswith('signatures "a", "b".')
    assert [call.partition("@")[0] for call in found.calls] == ["StatefulPartitionedCall"] * 2
    assert "called through: " in cli("check", tmp_path / "1", "--target", "serving").out


@pytest.mark.parametrize(
    ("op", "release", "verdict"),
    [
        ("CaseFoldUTF8", "2.1", "blocked"),
        ("CaseFoldUTF8", "2.2", "ok"),
        ("SimpleMLInferenceOp", "2.10", "blocked"),
        ("SimpleMLInferenceOp", "2.11", "ok"),
        ("SimpleMLModelTrainer", "2.22", "blocked"),
        ("TFText>FastWordpieceDetokenize", "2.22", "warning"),
    ],
)
def test_the_server_has_the_ops_that_it_links_in(tmp_path, op, release, verdict):
    folder = export(node("y", op, "x", _a={}))(tmp_path)
    assert on_the_server(folder, release).verdict == verdict
    assert tb_modelview.open(folder).check(f"tf:{release}").verdict == "blocked"


def test_links_are_followed_as_the_server_follows_them(copy_of, tmp_path):
    folder, words = copy_of("vocabulary"), tmp_path / "words.txt"
    (tmp_path / "7").symlink_to(folder)
    (folder / "assets/vocabulary.txt").rename(words)
    (folder / "assets/vocabulary.txt").symlink_to(words)
    assert codes(on_the_server(tmp_path / "7")) == {"asset-outside-model", "batchable"}
    model = tb_modelview.open(tmp_path / "7")
    assert model.check("serving", confirm=True, trust=True).trial.passed
    words.unlink()
    assert on_the_server(tmp_path / "7").verdict == "blocked"


def predicting(key="serving_default", rows=(1, 4), **log):
    request = {
        "model_spec": {"signature_name": key},
        "inputs": {"x": tf.make_tensor_proto(1.0, shape=rows)},
    }
    return PredictionLog(predict_log={"request": request}, **log)


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        (predicting(log_metadata={"saved_model_tags": ["serve"]}), None),
        (predicting("gone", log_metadata={"saved_model_tags": ["serve"]}), 'no signature "gone"'),
        (predicting(rows=(1, 5)), "[1, 5]"),
        (PredictionLog(regress_log={"request": {}}), "of a regress signature"),
        (PredictionLog(multi_inference_log={"request": {}}), "no task"),
        (PredictionLog(session_run_log={}), "no Predict"),
    ],
)
def test_warmup_records_are_read_by_servings_own_schema(tmp_path, log, reason):
    folder = export()(tmp_path)
    (folder / "assets.extra").mkdir()
    with tf.io.TFRecordWriter(str(folder / "assets.extra/tf_serving_warmup_requests")) as writer:
        writer.write(log.SerializeToString())
    (found,) = [f for f in on_the_server(folder).findings if "warmup" in f.code]
    assert (found.code == "warmup-valid") if reason is None else (reason in found.message)


@pytest.mark.parametrize("target", ["tflite", "onnx", "tfjs", "tf", "serving"])
def test_a_corrupt_weight_blocks_every_target(copy_of, target):
    shard = copy_of("affine") / "variables/variables.data-00000-of-00001"
    shard.write_bytes(b"\x01" + shard.read_bytes()[1:])
    found = tb_modelview.open(shard.parents[1]).check(target)
    assert (found.verdict, found.findings[0].code) == ("blocked", "checksum-failed")
