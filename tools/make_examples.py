"""Write the small example models that `make demo` shows. Needs TensorFlow.

Usage: python -m tools.make_examples
"""

import os
import shutil
from pathlib import Path

import keras
import tensorflow as tf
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


def main() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    os.chdir(OUT)  # an asset's path is stored in its model, so it should be a relative one
    for version, (side, with_block) in enumerate([(28, False), (28, True), (32, True)], 1):
        model, spec = digits(side, with_block), tf.TensorSpec([None, side, side, 1], name="image")
        export(model, Path("digits", str(version)), model.__call__, spec)
    sentiment(Path("sentiment", "1"))
    tb_modelview.open("digits/3").freeze("digits_frozen.pb")


if __name__ == "__main__":
    main()
