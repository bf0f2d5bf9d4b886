import base64
import json
import subprocess

import numpy as np
import psutil
import pytest

import tb_modelview
from tb_modelview.analysis.calling.features import example_specs
from tb_modelview.model.signatures import TensorSpec
from tb_modelview.operations.input_files import fitted, read_inputs
from tb_modelview.operations.opening import open_model
from tb_modelview.storage.locate import locate
from tests.graphs import call_signature, codes, dense_graph

ROWS = np.array([[1, 2, 3]], "float32")


def test_run_equals_a_direct_call(zoo, tmp_path, cli):
    np.savez(tmp_path / "in.npz", a=ROWS, b=ROWS * 2)
    found = cli(
        "run",
        zoo / "affine",
        "--inputs",
        tmp_path / "in.npz",
        "--out",
        tmp_path / "out.npz",
        "--json",
    ).json
    assert (found["outputs"]["y3"]["shape"], found["findings"]) == ([1, 3], [])
    saved = np.load(tmp_path / "out.npz")
    for key, value in call_signature(zoo / "affine", a=ROWS, b=ROWS * 2).items():
        np.testing.assert_array_equal(saved[key], value)


def test_inner_tensors_are_fetched_and_the_first_nan_is_named(zoo):
    run = tb_modelview.open(zoo / "logarithm").run(
        '{"x": [[6, 5, 1]]}', fetch=["sub"], first_nan=True
    )
    assert (run.first_nan, run.arrays["sub"].tolist(), run.outputs["y"].statistics.nan_count) == (
        "culprit",
        [[1, 0, -4]],
        1,
    )


def test_a_frozen_graph_runs(tmp_path):
    np.save(tmp_path / "x.npy", np.eye(4)[3:])
    run = tb_modelview.open(dense_graph(tmp_path / "a.pb")).run(tmp_path / "x.npy")
    assert run.arrays["y"][0] == pytest.approx(np.linspace(-1, 1, 16)[12:])


def test_the_loaders_are_seen_to_disagree(zoo):
    run = tb_modelview.open(zoo / "untracked").run()
    assert (run.loader, codes(run)) == ("python", {"loaders-disagree"})


def test_a_hang_costs_only_that_job(zoo, cli):
    assert "time limit" in cli("run", zoo / "endless", "--timeout", "1", status=2).err
    assert not [
        child
        for child in psutil.Process().children()
        if "runtime.child" in " ".join(child.cmdline())
    ]


def test_a_crash_costs_only_that_job(zoo, tmp_path, cli, monkeypatch):
    (tmp_path / "falls_over.py").write_text("import os\nos._exit(9)\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert (
        "crashed (status 9)" in cli("run", zoo / "affine", "--import", "falls_over", status=2).err
    )


@pytest.mark.parametrize(
    ("inputs", "reason"),
    [
        ('{"a": [[1, 2, 3]]}', "No value is given for the input b"),
        ('{"a": [1], "b": [1]}', "must be [?, 3], but is [1]"),
        ('{"a": "np.ones(3)", "b": 1}', "cannot be read as float32"),
        ("{a: 1}", "line 1 column 2"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(zoo, cli, inputs, reason):
    assert reason in cli("run", zoo / "affine", "--inputs", inputs, status=2).err


def test_the_feature_spec_is_the_one_that_was_exported(zoo):
    (spec,) = tb_modelview.open(zoo / "examples").signatures().signatures[0].examples
    assert [(f.key, f.kind, f.dtype, f.shape, f.required, f.default) for f in spec.features] == [
        ("age", "dense", "float32", (2,), True, None),
        ("city", "dense", "string", (), False, ("Oslo",)),
        ("clicks", "sparse", "int64", (-1,), False, None),
        ("path", "ragged", "int64", (-1,), False, None),
    ]


def test_the_request_fills_every_feature_and_runs(zoo, cli):
    body = cli("request", zoo / "examples").json
    found = call_signature(
        zoo / "examples",
        records=[base64.b64decode(item["b64"]) for item in body["inputs"]["records"]],
    )
    assert (found["clicks"], found["steps"].tolist(), found["city"][0] != b"Oslo") == (1, [1], True)


def test_a_hostile_key_stays_text_in_the_curl_snippet(zoo, tmp_path):
    key = "a'; echo $(echo injected) '\n"
    tb_modelview.open(zoo / "affine").convert(
        tmp_path / "m", rename_signatures={"serving_default": key}
    )
    script = 'curl() { printf %s "$5"; }\n' + tb_modelview.open(tmp_path / "m").request().curl
    assert json.loads(subprocess.check_output(["bash", "-c", script]))["signature_name"] == key


def test_the_warmup_file_parses_with_tf_servings_own_messages(zoo, tmp_path, cli):
    import tensorflow as tf
    from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

    cli("request", zoo / "examples", "--warmup", tmp_path / "warmup")
    (record,) = tf.data.TFRecordDataset(str(tmp_path / "warmup"))
    request = PredictionLog.FromString(record.numpy()).predict_log.request
    assert request.model_spec.signature_name == "serving_default"
    assert call_signature(zoo / "examples", records=tf.make_ndarray(request.inputs["records"]))[
        "age"
    ].shape == (1, 2)


@pytest.mark.parametrize(
    "inputs",
    [
        {"age": [3, 4.5], "clicks": [2**62 + 1, 7]},
        {"records": {"age": [3, 4.5], "clicks": [2**62 + 1, 7]}},
        [{"age": [3, 4.5], "clicks": [2**62 + 1, 7], "city": None}],
        {"instances": [{"age": [3, 4.5], "clicks": [2**62 + 1, 7]}]},
        {"inputs": {"records": [{"age": [[3], [4.5]], "clicks": [2**62 + 1, 7.0]}]}},
    ],
)
def test_typed_features_become_the_example_that_tensorflow_would_make(zoo, inputs):
    import tensorflow as tf

    meta = open_model(locate(zoo / "examples")).select()
    signature = meta.signature()
    found = read_inputs(json.dumps(inputs), signature, example_specs(meta, signature))
    expected = tf.train.Example()
    expected.features.feature["age"].float_list.value.extend([3, 4.5])
    expected.features.feature["clicks"].int64_list.value.extend([2**62 + 1, 7])
    assert [tf.train.Example.FromString(row) for row in found["records"]] == [expected]


def test_typed_features_run(zoo, cli):
    rows = '[{"age": [3, 4]}, {"age": [5, 6], "city": "Lima"}]'
    outputs = cli("run", zoo / "examples", "--inputs", rows, "--json").json["outputs"]
    assert outputs["age"]["values"] == [3, 4, 5, 6]
    assert outputs["city"]["values"] == ["Oslo", "Lima"]


@pytest.mark.parametrize(
    ("inputs", "reason"),
    [
        ('{"age": 3}', '"age" takes 2 values, not 1'),
        ('{"agee": [1, 2]}', "It has: age, city, clicks, path"),
        ('{"city": "Lima"}', "required feature age"),
        ('{"age": [1, 2], "clicks": 1.5}', "1.5 is no whole number"),
        ('{"age": ["a", "b"]}', "'a' is no number"),
        ('{"records": [{"b64": "%"}]}', "base64 is not valid"),
    ],
)
def test_features_that_do_not_fit_are_refused(zoo, cli, inputs, reason):
    assert reason in cli("run", zoo / "examples", "--inputs", inputs, status=2).err


@pytest.mark.parametrize(
    ("dtype", "typed", "expected"),
    [
        ("uint64", [2**64 - 3, 1], [2**64 - 3, 1]),
        ("int64", [2**62 + 1, 2.0], [2**62 + 1, 2]),
        ("float32", [1, "-Infinity"], [1, -np.inf]),
    ],
)
def test_typed_numbers_keep_their_exact_values(dtype, typed, expected):
    assert fitted("x", typed, TensorSpec(name="x:0", dtype=dtype, shape=None)).tolist() == expected
