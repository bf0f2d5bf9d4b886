import codecs
import json
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pytest

import tb_modelview
from tb_modelview import limits
from tests.files import command
from tests.graphs import codes
from tests.pipelines import edits

MODELS = [
    *("keras3/model.keras", "keras3/unzipped", "keras3/model.h5"),
    *("keras2/model.keras", "keras2/model.h5"),
]
WEIGHTS = ["keras3/model.weights.h5", "keras3/shards.weights.json", "keras2/model.weights.h5"]


def facts_of(path):
    return json.loads((path.parent / "facts.json").read_text())


@pytest.fixture
def plain(format_zoo):
    return format_zoo / "pipeline/model.keras"


@pytest.mark.parametrize("name", MODELS + WEIGHTS)
def test_shared_layers_count_once_and_the_optimizer_counts_apart(format_zoo, name):
    weights, facts = tb_modelview.weights(format_zoo / name), facts_of(format_zoo / name)
    assert weights.parameter_count == facts["parameters"]
    assert sum(w.elements for w in weights.tensors if w.role == "optimizer") == facts["optimizer"]


@pytest.mark.parametrize("name", MODELS)
def test_each_layer_has_its_own_weights_and_shape(format_zoo, name):
    model, facts = tb_modelview.open(format_zoo / name), facts_of(format_zoo / name)
    for layer, kernel in facts["kernels"].items():
        assert model.weight(f"{layer}/kernel").tolist() == kernel
    real = np.load(format_zoo / name.partition("/")[0] / "outputs.npz")
    outputs = model.signatures().signatures[0].signature.outputs
    assert {k: s.shape for k, s in outputs.items()} == {k: (-1, *real[k].shape[1:]) for k in real}
    summary = model.summary()
    assert summary.parameter_count == facts["parameters"]
    assert {"inner/first", "twice/only"} <= {row.name for row in summary.layers}


@pytest.mark.parametrize("name", MODELS + WEIGHTS)
def test_every_form_of_one_model_is_identical(format_zoo, name):
    path = format_zoo / name
    assert tb_modelview.diff(path.parent / "model.keras", path).identical


def test_the_shards_and_the_folder_are_each_listed_once(format_zoo):
    assert {model.path: model.kind for model in tb_modelview.ls(format_zoo / "keras3").models} == {
        "model.h5": "keras",
        "model.keras": "keras",
        "model.weights.h5": "keras_weights",
        "shards.weights.json": "keras_weights",
        "unzipped": "keras",
    }


def test_a_changed_setting_or_weight_is_put_on_its_layer(format_zoo, plain, tmp_path):
    def activate(stated):
        edits.layer(stated, "project")["config"]["activation"] = "tanh"

    def retrain(file):
        file["model_weights/head/head/bias"][0] += 1

    found = tb_modelview.diff(plain, edits.config(plain, tmp_path / "a.keras", activate))
    assert [layer.name for layer in found.changed_layers] == ["project"]
    other = edits.hdf5(format_zoo / "pipeline/model.h5", tmp_path / "a.h5", retrain)
    assert [weight.name for weight in tb_modelview.diff(plain, other).weights] == ["head/bias"]


def test_a_reordered_vocabulary_is_a_warning_and_a_renumbered_input_breaks_nothing(format_zoo):
    found = tb_modelview.diff(*(format_zoo / f"vocabularies/{name}.keras" for name in "ab"))
    assert {(each.code, each.severity) for each in found.findings} >= {("asset-changed", "warning")}
    assert not (found.identical or found.breaking)


def test_inputs_in_another_order_break_callers(format_zoo, tmp_path):
    source = format_zoo / "keras3/model.keras"
    path = edits.config(
        source, tmp_path / "a.keras", lambda c: c["config"]["input_layers"].reverse()
    )
    found = tb_modelview.diff(source, path)
    assert found.breaking and not found.identical


def test_a_custom_layers_shape_is_unknown_unless_it_is_recorded(format_zoo):
    model = tb_modelview.open(format_zoo / "custom/layers.keras")
    shapes = {row.name: row.output_shapes for row in model.summary().layers}
    assert shapes == {"recorded": ((-1, 8),), "after": ((-1, 3),), "unrecorded": (None,)}
    (finding,) = model.audit().findings
    assert sorted(finding.nodes) == ["recorded/Dense", "unrecorded/Dense"]


def test_a_zip_made_again_by_hand_is_the_same_model(plain, tmp_path):
    def as_an_editor_saves(files):
        text = json.dumps(json.loads(files["config.json"]), indent=2).replace("\n", "\r\n")
        files["config.json"] = codecs.BOM_UTF8 + text.encode()

    path = edits.members(plain, tmp_path / "a.zip", as_an_editor_saves, zipfile.ZIP_DEFLATED)
    assert tb_modelview.diff(plain, path).identical


def test_compressed_datasets_have_the_same_values(format_zoo, tmp_path):
    def compress(file):
        values = file.pop("model_weights/stem/stem/kernel")[()]
        file.create_dataset("model_weights/stem/stem/kernel", data=values, compression="gzip")

    source = format_zoo / "pipeline/model.h5"
    assert tb_modelview.diff(source, edits.hdf5(source, tmp_path / "a.h5", compress)).identical


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_nothing_is_read_from_another_file(format_zoo, tmp_path, way):
    name, secret = "model_weights/head/head/bias", np.full(5, 1234.5, "float32")
    secret.tofile(tmp_path / "raw")
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["secret"] = secret

    def lead_outside(file):
        del file[name]
        if way == "link":
            file[name] = h5py.ExternalLink(str(tmp_path / "other.h5"), "secret")
        elif way == "storage":
            file.create_dataset(name, (5,), "float32", external=[(str(tmp_path / "raw"), 0, 20)])
        else:
            layout = h5py.VirtualLayout((5,), "float32")
            layout[:] = h5py.VirtualSource(str(tmp_path / "other.h5"), "secret", (5,))
            file.create_virtual_dataset(name, layout)

    path = edits.hdf5(format_zoo / "pipeline/model.h5", tmp_path / "a.h5", lead_outside)
    model = tb_modelview.open(path)
    assert "hdf5-link" in codes(model.audit())
    assert "1234.5" not in json.dumps(tb_modelview.to_json(model.weights(stats=True)))
    with pytest.raises(tb_modelview.ModelViewError):
        model.weight("head/bias")
    with pytest.raises(tb_modelview.ModelViewError, match="--trust"):
        model.run()


def test_a_dataset_that_only_claims_to_be_huge_allocates_nothing(format_zoo, tmp_path):
    def inflate(file):
        del file["model_weights/head/head/bias"]
        file.create_dataset("model_weights/head/head/bias", (2**40,), "float32", chunks=(16,))

    path = edits.hdf5(format_zoo / "pipeline/model.h5", tmp_path / "a.h5", inflate)
    with pytest.raises(tb_modelview.ModelViewError, match=r"limit|bytes"):
        tb_modelview.open(path).weight("head/bias")


@pytest.mark.parametrize("name", ["model.keras", "model.h5", "model.weights.h5"])
def test_a_truncated_file_is_named(format_zoo, tmp_path, cli, name):
    (tmp_path / name).write_bytes((format_zoo / "pipeline" / name).read_bytes()[:-3000])
    assert "truncated" in cli("inspect", tmp_path / name, status=2).err


@pytest.mark.parametrize("limit", ["KERAS_CONFIG_BYTES", "KERAS_CALLS"])
def test_past_a_limit_it_is_refused(plain, cli, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    assert "limit" in cli("summary", plain, status=2).err


def test_viewing_imports_nothing_that_a_file_names_and_no_framework(format_zoo, plain, tmp_path):
    def name_a_module(stated):
        edits.layer(stated, "head")["module"] = "named_by_the_file"

    (tmp_path / "named_by_the_file.py").write_text("")
    paths = [
        edits.config(plain, tmp_path / "a.keras", name_a_module),
        plain.with_name("int8.tflite"),
    ]
    script = """
import sys, tb_modelview
for model in map(tb_modelview.open, sys.argv[1:]):
    model.inspect(), model.summary(), model.audit(), model.weights(stats=True)
print(*sys.modules)
"""
    words = [sys.executable, "-c", script, *paths, format_zoo / "custom/lambda.h5"]
    loaded = set(subprocess.check_output(words, cwd=tmp_path, text=True).split())
    assert "flatbuffers" in loaded
    assert not loaded & {"named_by_the_file", "keras", "tensorflow", "ai_edge_litert", "h5py"}


def test_a_broken_h5py_is_not_blamed_on_the_file(format_zoo, tmp_path):
    (tmp_path / "h5py.py").write_text("raise ImportError")
    done = command("inspect", format_zoo / "pipeline/model.h5", cwd=tmp_path)
    assert (done.returncode, "h5py does not start" in done.stderr) == (2, True)
