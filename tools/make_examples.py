"""Write the small example models that `make demo` shows, where they are missing.

Usage: python -m tools.make_examples
"""

import os
from pathlib import Path

import jax
import keras
import numpy as np
import tensorflow as tf
from flax import linen as nn
from jax.experimental import jax2tf
from keras import layers

import tb_modelview

OUT = Path(__file__).parents[1] / "examples"


def digits(side: int, with_block: bool) -> keras.Model:
    keras.backend.clear_session()
    keras.utils.set_random_seed(side)
    image = keras.Input((side, side, 1), name="image")
    x = layers.Conv2D(8, 3, padding="same", activation="relu", name="stem")(image)
    x = layers.MaxPooling2D(name="pool")(x)
    if with_block:
        branch = layers.Conv2D(8, 3, padding="same", name="block_conv")(x)
        x = layers.Add(name="block_add")([x, layers.BatchNormalization(name="block_norm")(branch)])
    x = layers.Conv2D(16, 3, strides=2, activation="relu", name="features")(x)
    x = layers.GlobalAveragePooling2D(name="average")(x)
    return keras.Model(image, {"digit": layers.Dense(10, "softmax", name="classify")(x)})


def export(model: keras.Model, folder: Path, function, spec: tf.TensorSpec, *resources) -> None:
    archive = keras.export.ExportArchive()
    for tracked in (model, *resources):
        archive.track(tracked)
    archive.add_endpoint("serving_default", function, [spec])
    archive.write_out(str(folder), verbose=False)


def sentiment(folder: Path) -> None:
    """Takes serialized tf.Example messages, and looks words up in an asset."""
    words = ["good", "great", "fine", "bad", "awful", "slow", "fast", "not", "very", "film"]
    Path("vocabulary.txt").write_text("\n".join(words) + "\n")
    source = tf.lookup.TextFileInitializer("vocabulary.txt", tf.string, -2, tf.int64, -1)
    table = tf.lookup.StaticHashTable(source, len(words))
    stack = [layers.Embedding(len(words) + 1, 8), layers.LSTM(8), layers.Dense(1, "sigmoid")]
    model = keras.Sequential([keras.Input((6,), dtype="int64"), *stack], name="sentiment")
    features = {
        "words": tf.io.FixedLenFeature([6], tf.string),
        "weight": tf.io.FixedLenFeature([1], tf.float32, [1.0]),
    }

    def serve(examples):
        parsed = tf.io.parse_example(examples, features)
        return {"positive": model(table.lookup(parsed["words"])) * parsed["weight"]}

    export(model, folder, serve, tf.TensorSpec([None], tf.string, "examples"), table)
    os.remove("vocabulary.txt")


def versions(folder: Path) -> None:
    for version, (side, with_block) in enumerate([(28, False), (28, True), (32, True)], 1):
        model, spec = digits(side, with_block), tf.TensorSpec([None, side, side, 1], name="image")
        export(model, folder / str(version), model.__call__, spec)


def badly_quantized(path: Path) -> None:
    """With a common mistake: it is calibrated on images that are scaled unlike the real ones."""
    images = np.random.default_rng(0).random((32, 1, 32, 32, 1), "float32") / 2
    converter = tf.lite.TFLiteConverter.from_saved_model("digits/3")
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([image] for image in images)
    path.write_bytes(converter.convert())


def from_jax(folder: Path) -> None:
    """A Flax network, whose export holds one StableHLO program."""

    class Digits(nn.Module):
        @nn.compact
        def __call__(self, image):
            x = nn.max_pool(nn.relu(nn.Conv(8, (3, 3), name="stem")(image)), (2, 2), (2, 2))
            x = nn.relu(nn.Conv(16, (3, 3), 2, name="features")(x))
            return nn.softmax(nn.Dense(10, name="classify")(x.mean((1, 2))))

    # Or the program would hold the paths of this machine's source files.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    network, module = Digits(), tf.Module()
    module.weights = jax.tree.map(
        tf.Variable, network.init(jax.random.key(0), np.ones((1, 32, 32, 1)))
    )
    apply = jax2tf.convert(network.apply, polymorphic_shapes=[None, "b, ..."], with_gradient=False)
    call = tf.function(lambda image: {"digit": apply(module.weights, image)}, autograph=False)
    signature = call.get_concrete_function(tf.TensorSpec([None, 32, 32, 1], name="image"))
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signature, options)


MAKERS = {
    "digits": versions,
    "sentiment": lambda folder: sentiment(folder / "1"),
    "digits_frozen.pb": lambda path: tb_modelview.open("digits/3").freeze(path),
    "digits.keras": lambda path: digits(32, with_block=True).save(path),
    "digits_int8.tflite": badly_quantized,
    "digits_jax": from_jax,
}


def main() -> None:
    OUT.mkdir(exist_ok=True)
    os.chdir(OUT)  # an asset's path is stored in its model, so it should be a relative one
    for name, make in MAKERS.items():
        if not Path(name).exists():
            make(Path(name))


if __name__ == "__main__":
    main()
