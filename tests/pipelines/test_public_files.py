"""Public Keras and TFLite files, with the answers of Keras and of LiteRT's schema."""

import json
import math
from collections import Counter

import pytest

import tb_modelview
from tests.corpus import FORMATS
from tests.graphs import codes

ANSWERS = FORMATS / "expected.json"
pytestmark = pytest.mark.skipif(not ANSWERS.exists(), reason="there are no public files")
EXPECTED = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}
TFLITE = [path for path, answers in EXPECTED.items() if answers["kind"] == "tflite"]


@pytest.mark.parametrize("path", TFLITE)
def test_a_tflite_files_answers_are_literts(path):
    model, expected = tb_modelview.open(FORMATS / path), EXPECTED[path]
    inspection = model.inspect()
    (graph,) = inspection.meta_graphs
    (signature,) = graph.signatures.values()
    assert (inspection.kind, graph.op_counts) == ("tflite", expected["op_counts"])
    for side in ("inputs", "outputs"):
        assert expected[side] == [
            {
                "key": None if "no-signature" in codes(inspection) else key,
                "dtype": spec.dtype,
                "shape": list(spec.shape),
            }
            for key, spec in getattr(signature, side).items()
        ]
    weights = model.weights(stats=True)
    kernels = Counter((each["dtype"], tuple(each["shape"])) for each in expected["kernels"])
    assert kernels <= Counter((w.dtype, w.shape) for w in weights.tensors if w.role == "parameter")
    stored = (t for t in model.tensors().tensors if t.op in ("stored.weight", "stored.constant"))
    assert sum(math.prod(t.shape) for t in stored if t.shape) == expected["constant_elements"]
    assert weights.parameter_count == model.summary().parameter_count
    assert weights.parameter_count <= expected["constant_elements"]


@pytest.mark.parametrize("path", [path for path in EXPECTED if path not in TFLITE])
def test_a_keras_models_answers_are_kerass(path):
    model, expected = tb_modelview.open(FORMATS / path), EXPECTED[path]
    summary, tensors = model.summary(), model.weights().tensors
    assert model.inspect().kind == expected["kind"]
    assert summary.parameter_count == model.weights().parameter_count == expected["parameter_count"]
    rows = [row for row in summary.layers if row.parameters]
    assert [row.name for row in rows] == [layer["name"] for layer in expected["layers"]]
    for row, layer in zip(rows, expected["layers"], strict=True):
        assert (list(row.output_shapes[0]), row.parameters) == (
            layer["output_shape"],
            layer["parameters"],
        )
        for weight in layer["weights"]:
            (ours,) = (w for w in tensors if w.name == f"{layer['name']}/{weight['name']}")
            assert list(ours.shape) == weight["shape"]
            assert model.weight(ours.key).sum(dtype="float64") == pytest.approx(weight["sum"])


@pytest.mark.parametrize(
    ("old", "new", "statuses"),
    [
        ("resnet/pretrainedResnet.h5", "resnet/pretrainedResnet.tflite", {"unchanged"}),
        ("resnet/pretrainedResnet.h5", "resnet/pretrainedResnet_quant.tflite", {"rounded"}),
        ("resnet/pretrainedResnet.tflite", "resnet/pretrainedResnet_quant.tflite", {"rounded"}),
        ("kws/kws_ref_model", "kws/kws_ref_model.tflite", {"changed"}),
    ],
)
def test_the_resnets_are_one_model_and_the_keyword_models_are_not(old, new, statuses):
    found = set(tb_modelview.diff(FORMATS / old, FORMATS / new).weight_counts)
    assert found | {"unchanged"} == statuses | {"unchanged"}
