"""Write the benchmark models that are missing (3 GB in all). Weights are random.

Usage: python -m benchmarks.generate FOLDER [NAME ...]
"""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.python.framework import convert_to_constants

from benchmarks.accuracy.stages import conversions
from benchmarks.accuracy.stages.layer_recipes import randomize
from tb_modelview.formats.text.codec import text_pieces
from tests import graphs


def constant_graph(model: keras.Model):
    call = tf.function(model).get_concrete_function(tf.TensorSpec(model.input_shape, name="image"))
    return convert_to_constants.convert_variables_to_constants_v2(call).graph.as_graph_def()


def residual_stack(path: Path, node_count: int) -> None:
    """Blocks of three dense layers and a shortcut, a hundred blocks to a stage."""
    nodes = [graphs.source()]
    while len(nodes) < node_count:
        stage, block = divmod(len(nodes) // 10, 100)
        scope, shortcut = f"stage{stage}/block{block}/", nodes[-1].name
        for layer in "012":
            nodes += [
                weights := graphs.constant(f"{scope}w{layer}", np.ones((4, 4))),
                product := graphs.node(
                    f"{scope}matmul{layer}", "MatMul", nodes[-1].name, weights.name
                ),
                graphs.node(f"{scope}relu{layer}", "Relu", product.name),
            ]
        nodes.append(graphs.node(f"{scope}add", "AddV2", nodes[-1].name, shortcut))
    graphs.write_graph(path, *nodes)


def repository(folder: Path, count: int) -> None:
    example = Path(__file__).parents[1] / "examples" / "sentiment" / "1"
    for index in range(count):
        shutil.copytree(example, folder / f"model{index // 20}" / str(index % 20 + 1))


def on_jax(path: Path) -> None:
    """Keras picks its backend when it is imported."""
    code = f"import keras; keras.applications.ResNet50(weights=None).export({str(path)!r})"
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"KERAS_BACKEND": "jax"}, check=True
    )


def stages(folder: Path) -> None:
    model = keras.applications.ResNet50(weights=None)
    randomize(model, 0)  # or the converter keeps one tensor for all equal biases
    folder.mkdir()
    model.save(folder / "resnet50.keras")
    model.save(folder / "resnet50.h5")
    saved = conversions.export(model, folder / "resnet50")
    for name, way in (("resnet50.tflite", "float32"), ("resnet50_int8.tflite", "int8 ends")):
        (folder / name).write_bytes(conversions.convert(model, saved, way, batch=1))


def recurrent(path: Path) -> None:
    layers = [keras.Input((100,), dtype="int32"), keras.layers.Embedding(10_000, 128)]
    layers += [keras.layers.LSTM(256, return_sequences=True), keras.layers.LSTM(256)]
    keras.Sequential([*layers, keras.layers.Dense(10)]).export(str(path), verbose=False)


def renamed(original: str, path: Path) -> None:
    """A copy whose functions have other names, so that equal bytes tell `diff` nothing."""
    shutil.copytree(path.with_name(original), path)
    graph = path / "saved_model.pb"
    graph.write_bytes(graph.read_bytes().replace(b"__inference_", b"__traced_as_"))


class Classifier(tf.Module):
    def __init__(self) -> None:
        self.kernel = tf.Variable(tf.random.normal([16, 4]))

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def classify(self, records):
        found = tf.io.parse_example(records, {"x": tf.io.FixedLenFeature([16], tf.float32)})
        return {"scores": tf.nn.softmax(found["x"] @ self.kernel)}


def examples(folder: Path) -> None:
    """Two one-layer classifiers, and a million Examples for them."""
    folder.mkdir()
    for name in ("old", "new"):
        classifier = Classifier()
        tf.saved_model.save(classifier, str(folder / name), classifier.classify)
    with tf.io.TFRecordWriter(str(folder / "rows.tfrecord")) as writer:
        for values in np.random.default_rng(0).normal(size=(1_000_000, 16)):
            example = tf.train.Example()
            example.features.feature["x"].float_list.value.extend(values.tolist())
            writer.write(example.SerializeToString())


MAKERS = {
    "examples": examples,
    "lstm": recurrent,
    "stages": stages,
    "resnet50_jax": on_jax,
    "resnet50": lambda path: keras.applications.ResNet50(weights=None).export(
        str(path), verbose=False
    ),
    "efficientnet_b7": lambda path: tf_keras.applications.EfficientNetB7(weights=None).save(
        str(path)
    ),
    "vgg16_frozen/frozen.pb": lambda path: path.write_bytes(
        constant_graph(keras.applications.VGG16(weights=None)).SerializeToString()
    ),
    "mobilenet_text/frozen.pbtxt": lambda path: path.write_bytes(
        b"".join(text_pieces(constant_graph(keras.applications.MobileNetV2(weights=None))))
    ),
    "nodes_20k/graph.pb": lambda path: residual_stack(path, 20_000),
    "nodes_200k/graph.pb": lambda path: residual_stack(path, 200_000),
    "repository_1000": lambda path: repository(path, 1000),
    "repository_10000": lambda path: repository(path, 10_000),
}
MAKERS["efficientnet_b7_again"] = MAKERS["efficientnet_b7"]
MAKERS["efficientnet_b7_renamed"] = partial(renamed, "efficientnet_b7")
MAKERS["efficientnet_b7_again_renamed"] = partial(renamed, "efficientnet_b7_again")

if __name__ == "__main__":
    for name in sys.argv[2:] or MAKERS:
        if not (target := Path(sys.argv[1], name)).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            MAKERS[name](target)
