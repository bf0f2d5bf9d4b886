"""A slice of `benchmarks.accuracy.verdicts`: predictions beside the real loader and converters."""

import numpy as np
import pytest
import tensorflow as tf

import tb_modelview
from benchmarks.accuracy.verdicts import converters, loader, requests, workers
from benchmarks.accuracy.verdicts.models import write_model
from tests.findings.cases.files import within
from tests.findings.cases.releases import assigning, returning, written_by
from tests.findings.recipes import RELU, export, serving, tensor
from tests.graphs import FLOAT, call_in_session, codes, edit_saved_model, node, save_function


@pytest.fixture(autouse=True)
def no_kept_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CACHE", tmp_path)


def convolve(x, **options):
    return tf.nn.conv2d(x, tf.ones([2, 2, 4, 4]), 1, "SAME", **options)


def awkward_models(folder):
    """Each is decided by more than its ops and their dtypes."""
    words = tf.lookup.KeyValueTensorInitializer(["a"], np.int64([1]))
    module = tf.Module()
    module.table = tf.lookup.StaticHashTable(words, 0)
    embed = lambda x: tf.gather(tf.ones([4, 4]), module.table.lookup(x))  # noqa: E731
    call = tf.function(lambda x: convolve(embed(x)), [tf.TensorSpec([1, 2, 8], tf.string)])
    tf.saved_model.save(module, str(folder / "text"), call)
    yield folder / "text"
    widen = lambda x: tf.nn.conv2d_transpose(  # noqa: E731
        x, tf.ones([2, 2, 4, 4]), [1, 8, 8, 4], 1, "SAME", dilations=2
    )
    for name, (body, shape, dtype) in {
        "unranked": (convolve, None, tf.float32),
        "open_channels": (convolve, [1, 8, 8, None], tf.float32),
        "open_sides": (convolve, [1, None, None, 4], tf.float32),
        "dilated": (widen, [1, 8, 8, 4], tf.float32),
        "fft": (lambda x: tf.abs(tf.signal.fft(tf.cast(x, tf.complex64))), [3, 4], tf.float32),
        "sum": (lambda x: tf.einsum("ab->a", x), [3, 4], tf.int32),
        "scan": (lambda x: tf.scan(tf.add, x), [3, 4], tf.float32),
        "one_hot": (lambda x: tf.one_hot(x, 3, dtype=tf.int32), [3, 4], tf.int32),
        "open_mask": (lambda x: x[:, None, :], [None, None], tf.float32),
        "new_axis": (lambda x: x[..., None], [2] * 6, tf.float32),
    }.items():
        yield save_function(folder / name, body, tf.TensorSpec(shape, dtype, "x"))


def test_converters_are_judged_by_shapes_attributes_and_neighbours(tmp_path):
    models = list(awkward_models(tmp_path))
    for target in ("tflite", "onnx"):
        tally, misses = converters.compare(target, models)
        assert misses == []
        assert 0 < tally["built_in", True] < len(models)


@pytest.mark.parametrize(
    ("recipe", "code", "error"),
    [
        (written_by("0.12.head"), "bad-version-text", "Invalid version"),
        (returning("tfp.Normal"), "missing-type", "has not been registered"),
        (export(RELU, node("_z", "Relu", "x")), "bad-name", "invalid characters"),
        (serving(inputs={"in": tensor("x:0")}), "bad-signature", "not a valid parameter name"),
        (assigning(), "reference-output", "reference type"),
        (within("model[v2]"), "pattern-in-path", "Failed to find any matching files"),
    ],
)
def test_what_pythons_loader_refuses_is_found(tmp_path, recipe, code, error):
    folder = recipe(tmp_path)
    assert code in codes(tb_modelview.open(folder).check("tf"))
    with pytest.raises(Exception, match=error):
        tf.saved_model.load(str(folder))


@pytest.mark.parametrize(
    ("odd", "error"),
    [
        (node("y", "FakeQuantWithMinMaxArgs", "x", num_bits={"i": 1}), "between 2 and 16"),
        (node("y", "Unpack", "x", T=FLOAT, num={"i": 3}, axis={"i": 1}), "must be 3 but is 4"),
    ],
)
def test_an_attribute_that_only_the_kernel_or_the_shapes_refuse_blocks(tmp_path, odd, error):
    folder = export(odd)(tmp_path)
    assert tb_modelview.open(folder).check("serving").verdict == "blocked"
    with pytest.raises(Exception, match=error):
        call_in_session(folder, x=np.ones([2, 4], "float32"))


def test_a_signature_that_was_renamed_by_hand_is_not_in_python(copy_of):
    def rename(meta):
        meta.signature_def["other"].CopyFrom(meta.signature_def["serving_default"])

    model = tb_modelview.open(folder := edit_saved_model(copy_of("affine"), rename))
    assert "other" not in tf.saved_model.load(str(folder)).signatures
    assert (model.check("tf").verdict, model.check("serving").verdict) == ("blocked", "warning")
    exec(model.signatures("other").signatures[0].snippets["python"], {})


def test_each_snippet_request_and_warmup_file_runs(zoo):
    tally, failures = requests.compare([zoo / "vocabulary", zoo / "affine"])
    assert failures == []
    assert all(tally[kind, "runs"] >= 2 for kind in requests.KINDS)


def test_verdicts_on_generated_models_are_the_runtimes_own(tmp_path):
    models = [write_model(tmp_path / str(seed), seed) for seed in range(14)]
    tally, misses = loader.compare("serving", models + loader.mutants(models, tmp_path, range(70)))
    assert misses == []
    assert tally["fails", "blocked"] > 30 and tally["runs", "passed"] > 20
    for target in ("tflite", "onnx"):
        tally, misses = converters.compare(target, models)
        assert misses == []
        assert 0 < tally["built_in", True] < len(models)
