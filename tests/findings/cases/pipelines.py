"""Keras and TFLite files."""

import h5py
import numpy as np

import tb_modelview
from tests.conftest import FORMAT_ZOO
from tests.findings.case import Case, audit, inspect
from tests.pipelines import edits

BIAS = "model_weights/head/head/bias"


def made(name):
    return lambda _: FORMAT_ZOO / name


def with_bias(replacement):
    def change(file):
        del file[BIAS]
        if replacement is not None:
            file[BIAS] = replacement

    return lambda folder: edits.hdf5(FORMAT_ZOO / "pipeline/model.h5", folder / "a.h5", change)


def with_activation_from(module):
    def change(stated):
        function = {"module": module, "class_name": "function", "config": "relu"}
        edits.layer(stated, "head")["config"]["activation"] = function

    return lambda folder: edits.config(FORMAT_ZOO / "pipeline/model.keras", folder / "a", change)


def inputs_of(size):
    def write(folder):
        np.save(folder / "x.npy", np.full((1, 10, 10, 3), size, "float32"))
        return folder / "x.npy"

    return write


KERAS, SOUND_BIAS = made("pipeline/model.keras"), with_bias(np.ones(5, "float32"))
CASES = [
    Case("float-island", inspect, made("tflite/island.tflite"), made("pipeline/int8.tflite")),
    Case("flex-op", inspect, made("tflite/flex.tflite"), made("tflite/sparse.tflite")),
    Case(
        "inputs-clipped",
        lambda path: tb_modelview.open(FORMAT_ZOO / "pipeline/int8.tflite").run(path),
        model=inputs_of(255),
        twin=inputs_of(1),
    ),
    Case("missing-weights", inspect, model=with_bias(None), twin=SOUND_BIAS),
    Case("graph-not-stored", inspect, model=made("custom/subclassed.keras"), twin=KERAS),
    Case("shared-layers-copied", inspect, made("keras3/model.h5"), made("keras3/model.keras")),
    Case("hdf5-link", audit, model=with_bias(h5py.ExternalLink("b.h5", "b")), twin=SOUND_BIAS),
    Case(
        "keras-import",
        audit,
        model=with_activation_from("elsewhere"),
        twin=with_activation_from("keras.activations"),
    ),
    Case("keras-custom-class", audit, model=made("custom/layers.keras"), twin=KERAS),
]
