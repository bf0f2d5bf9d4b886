"""A slice of `benchmarks.accuracy.stages`, which covers every layer."""

import keras
import pytest
import tf_keras

import tb_modelview
from benchmarks.accuracy.stages import keras_files
from benchmarks.accuracy.stages.layer_recipes import layer_model

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:You are saving")
LAYERS = [
    *("Conv2DTranspose", "DepthwiseConv2D", "SeparableConv1D", "BatchNormalization"),
    *("MultiHeadAttention", "Bidirectional", "TimeDistributed", "EinsumDense", "Normalization"),
]


@pytest.mark.parametrize("k", [keras, tf_keras], ids=["3", "2"])
@pytest.mark.parametrize("name", LAYERS)
def test_the_answers_are_kerass(k, name, tmp_path):
    model, paths = layer_model(k, name, 0)[0], [tmp_path / "a.keras", tmp_path / "a.h5"]
    for path in paths:
        assert keras_files.save(model, path)
        assert [q for q, is_right in keras_files.answers(model, path).items() if not is_right] == []
    assert tb_modelview.diff(*paths).identical
