"""Keras and TFLite files for the tests, made by the real libraries, with their answers.

Usage: python -m tests.format_zoo FOLDER
"""

import json
import sys
import warnings
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

from benchmarks.accuracy.stages import conversions
from benchmarks.accuracy.stages.layer_recipes import made_up, randomize


def pipeline(folder):
    """One network at each stage of its way."""
    layers = keras.layers
    image = keras.Input((10, 10, 3), name="x0")
    x = layers.Conv2D(8, 3, padding="same", name="stem")(image)
    x = layers.ReLU(name="stem_relu")(layers.BatchNormalization(name="stem_norm")(x))
    inner = layers.DepthwiseConv2D(3, padding="same", activation="swish", name="depthwise")(x)
    inner = layers.Conv2D(8, 1, use_bias=False, name="project")(inner)
    x = layers.Add(name="join")([x, layers.BatchNormalization(name="project_norm")(inner)])
    x = layers.Flatten(name="flat")(layers.MaxPooling2D(name="pool")(x))
    model = keras.Model(image, layers.Dense(5, "softmax", name="head")(x), name="net")
    randomize(model, 0)
    folder.mkdir()
    model.save(folder / "model.keras")
    model.save(folder / "model.h5")
    model.save_weights(folder / "model.weights.h5")
    conversions.export(model, folder / "saved")
    for name, way in (("float", "float32"), ("half", "float16"), ("int8", "int8 ends")):
        (folder / f"{name}.tflite").write_bytes(conversions.convert(model, folder / "saved", way))
    (inputs,) = made_up(model, 6, 99)
    np.savez(folder / "rows.npz", x0=inputs)
    np.save(folder / "outputs.npy", model(inputs))


def tangled(k):
    """A layer and a model called twice, ops between layers, and more than ten of a class."""
    layers = k.layers
    numbers, ids = k.Input((6, 4), name="numbers"), k.Input((6,), dtype="int32", name="ids")
    shared = layers.Dense(4, name="shared")
    inner = k.Sequential(
        [layers.Dense(4, name="first"), shared, layers.BatchNormalization()], name="inner"
    )
    row = k.Input((6, 4))
    twice = k.Model(row, layers.Dense(4, name="only")(row), name="twice")
    x = twice(inner(shared(numbers))) + twice(shared(layers.Embedding(10, 4)(ids))) * 2.0
    for width in range(2, 14):
        x = layers.Dense(width, name=f"step_{13 - width}")(x)
    x = layers.Bidirectional(layers.LSTM(3, return_sequences=True), name="both")(x)
    last, state = layers.GRU(2, return_state=True, name="gru")(x)
    model = k.Model([numbers, ids], {"last": last, "part": state[:, :1]})
    randomize(model, 1)
    model.compile("adam", "mse")
    model.optimizer.build(model.trainable_variables)
    return model


def tangled_files(folder, k):
    folder.mkdir()
    model = tangled(k)
    for form in ("keras", "h5"):
        model.save(str(folder / f"model.{form}"))
    model.save_weights(str(folder / "model.weights.h5"))
    if k is keras:
        model.save(folder / "unzipped", zipped=False)
        model.save_weights(folder / "shards.weights.json", max_shard_size=4e-6)
    inputs = made_up(model, 3)
    np.savez(folder / "rows.npz", numbers=inputs[0], ids=inputs[1])
    np.savez(folder / "outputs.npz", **{key: value.numpy() for key, value in model(inputs).items()})
    steps = [layer for layer in model.layers if layer.name.startswith("step")]
    facts = {
        "parameters": model.count_params(),
        "optimizer": sum(int(np.prod(each.shape)) for each in model.optimizer.variables),
        "kernels": {layer.name: layer.get_weights()[0].tolist() for layer in steps},
    }
    (folder / "facts.json").write_text(json.dumps(facts))


def refolded(folder):
    """What a converter folds into the kernel after it, and numbers that it folds into a bias."""
    layers = keras.layers
    x = first = keras.Input((12, 4), name="x0")
    x = layers.ReLU()(layers.Conv1D(6, 3, padding="same", name="plain")(x))
    x = layers.Conv1D(6, 3, padding="causal", dilation_rate=2, name="dilated")(x)
    x = layers.Dense(8, name="linear")(layers.GlobalAveragePooling1D()(x))
    x = layers.BatchNormalization()(layers.Dense(8, "relu", name="one")(x))
    x = layers.LayerNormalization()(layers.Dense(8, "relu", name="two")(x))
    model = keras.Model(first, layers.Dense(3, name="last")(x) * 0.5 + 3.0)
    randomize(model, 2)
    folder.mkdir()
    model.save(folder / "model.keras")
    saved = conversions.export(model, folder / "saved", 2)
    (folder / "model.tflite").write_bytes(conversions.convert(model, saved, "float32"))
    one, two = (model.get_layer(name) for name in ("one", "two"))
    weights = one.get_weights(), two.get_weights()
    one.set_weights(weights[1])
    two.set_weights(weights[0])
    model.save(folder / "swapped.keras")


def vocabularies(folder):
    folder.mkdir()
    for name, words in (("a", ["good", "bad"]), ("b", ["bad", "good"])):
        lookup = keras.layers.TextVectorization(name="lookup")
        lookup.set_vocabulary(words)
        text = keras.Input((1,), dtype="string")
        keras.Model(text, lookup(text)).save(folder / f"{name}.keras")


class Dense(keras.layers.Layer):
    """It has the name of one of Keras's own, and another shape."""

    def build(self, shape):
        self.factor = self.add_weight(shape=shape[-1:])

    def call(self, x):
        return keras.ops.concatenate([x, x * self.factor], -1)


class Subclassed(keras.Model):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.hidden, self.last = keras.layers.Dense(3), keras.layers.Dense(2)

    def call(self, x):
        return self.last(self.hidden(x))


def custom(folder):
    folder.mkdir()
    x = keras.Input((4,), name="x")
    middle = keras.layers.Dense(3, name="after")(Dense(name="recorded")(x))
    keras.Model(x, Dense(name="unrecorded")(middle)).save(folder / "layers.keras")
    doubling = keras.Model(x, keras.layers.Lambda(lambda t: t * 2, (4,), name="double")(x))
    for form in ("keras", "h5"):
        doubling.save(folder / f"lambda.{form}")
    model = Subclassed()
    model(np.ones((1, 4)))
    model.save(folder / "subclassed.keras")


class Several(tf.Module):
    def __init__(self):
        self.kernel = tf.Variable(np.arange(16, dtype="float32").reshape(4, 4) / 50)
        self.calls = tf.Variable(0.0)

    @tf.function(input_signature=[tf.TensorSpec((None, 4), name="x")])
    def looping(self, x):
        for _ in tf.range(5):
            x = tf.tanh(x @ self.kernel)
        return {"y": x}

    @tf.function(input_signature=[tf.TensorSpec((None, 4), name="x")])
    def branching(self, x):
        self.calls.assign_add(1.0)
        return {"y": tf.sin(x) if tf.reduce_sum(x) > 0 else tf.cos(x), "z": x @ self.kernel}


def converter_of(function, *shapes):
    traced = tf.function(function).get_concrete_function(
        *(tf.TensorSpec(s, name="x") for s in shapes)
    )
    return tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module())


def tflite_files(folder):
    folder.mkdir()
    module, made = Several(), {}
    signatures = {"looping": module.looping, "branching": module.branching}
    tf.saved_model.save(module, str(folder / "several"), signatures)
    made["several"] = tf.lite.TFLiteConverter.from_saved_model(str(folder / "several"))

    counting = tf.function(lambda x: {"y": x + module.calls.assign_add(1.0)})
    tf.saved_model.save(
        module,
        str(folder / "counting"),
        counting.get_concrete_function(tf.TensorSpec((1,), name="x")),
    )
    made["counting"] = tf.lite.TFLiteConverter.from_saved_model(str(folder / "counting"))

    made["flex"] = converter_of(lambda x: {"y": tf.math.erf(x)}, (2, 3))
    made["flex"].target_spec.supported_ops = [
        tf.lite.OpsSet.TFLITE_BUILTINS,
        tf.lite.OpsSet.SELECT_TF_OPS,
    ]

    draw = np.random.default_rng(0)
    kernel = draw.normal(size=(64, 32)).astype("float32")
    kernel *= np.repeat(draw.random((16, 32)) < 0.15, 4, 0)
    np.save(folder / "sparse_kernel.npy", kernel)
    made["sparse"] = converter_of(lambda x: {"y": x @ kernel}, (1, 64))
    made["sparse"].optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
    made["offsets"] = converter_of(lambda x: {"y": x @ kernel}, (1, 64))
    made["offsets"]._experimental_use_buffer_offset = True

    square = kernel[:32]
    made["island"] = converter_of(
        lambda x: {"y": tf.math.sin(tf.math.cos(x @ kernel)) @ square}, (1, 64)
    )
    made["island"].optimizations = [tf.lite.Optimize.DEFAULT]
    made["island"].representative_dataset = lambda: (
        [row] for row in draw.normal(size=(8, 1, 64)).astype("float32")
    )
    for name, converter in made.items():
        (folder / f"{name}.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    keras.utils.set_random_seed(0)
    root = Path(sys.argv[1])
    pipeline(root / "pipeline")
    tangled_files(root / "keras3", keras)
    tangled_files(root / "keras2", tf_keras)
    refolded(root / "refolded")
    vocabularies(root / "vocabularies")
    custom(root / "custom")
    tflite_files(root / "tflite")
