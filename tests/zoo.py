"""Small real models for the tests, written by TensorFlow. Usage: python -m tests.zoo OUT"""

import random
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from google.protobuf.any_pb2 import Any
from tensorflow.core.protobuf.meta_graph_pb2 import AssetFileDef

from benchmarks.accuracy import keras_models

v1 = tf.compat.v1
ROW = tf.TensorSpec([None, 3], tf.float32)


def export(folder, function, state=None, **specs):
    module = tf.Module()
    module.state = state or {}
    module.serve = tf.function(function, autograph=False).get_concrete_function(
        **(specs or {"x": ROW})
    )
    tf.saved_model.save(module, str(folder), module.serve)


def affine(folder):
    """Two inputs and twelve outputs, whose keys sort differently as text and as numbers."""
    scale = tf.Variable([1.0, 2.0, 3.0], name="scale")
    export(
        folder,
        lambda a, b: {f"y{i}": a * scale - b + float(i) for i in range(12)},
        [scale],
        a=ROW,
        b=ROW,
    )


def branching(folder):
    gain = tf.Variable(0.5, name="gain")

    def step(i, y):
        return i + 1, tf.cond(i % 2 == 0, lambda: tf.sin(y) * gain, lambda: tf.math.expm1(y))

    export(folder, lambda x: {"y": tf.while_loop(lambda i, _: i < 3, step, (0, x))[1]}, [gain])


def flagged(folder):
    gain = tf.Variable(2.0, name="gain")

    def call(x, training):
        return {"y": tf.cond(training, lambda: tf.nn.dropout(x, 0.5), lambda: x * gain)}

    export(folder, call, [gain], x=ROW, training=tf.TensorSpec([], tf.bool))


def counter(folder):
    seen = tf.Variable(0.0, name="seen")
    export(folder, lambda x: {"y": x + seen.assign_add(1.0)}, [seen])


def vocabulary(folder):
    path = folder.with_suffix(".txt")
    path.write_text("red\ngreen\nblue\n")
    table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1), -1
    )
    export(
        folder,
        lambda word: {"id": table.lookup(word)},
        [table],
        word=tf.TensorSpec([None], tf.string),
    )
    path.unlink()


def examples(folder):
    features = {
        "age": tf.io.FixedLenFeature([2], tf.float32),
        "city": tf.io.FixedLenFeature([], tf.string, "Oslo"),
        "clicks": tf.io.VarLenFeature(tf.int64),
        "path": tf.io.RaggedFeature(tf.int64),
    }

    def call(records):
        parsed = tf.io.parse_example(records, features)
        sizes = {"clicks": tf.size(parsed["clicks"].values), "steps": parsed["path"].row_lengths()}
        return {"age": parsed["age"], "city": parsed["city"], **sizes}

    export(folder, call, records=tf.TensorSpec([None], tf.string))


def ragged(folder):
    export(folder, lambda x: {"rows": tf.RaggedTensor.from_tensor(x)})


def logarithm(folder):
    export(folder, lambda x: {"y": tf.tanh(tf.math.log(x - 5.0, name="culprit"), name="after")})


def endless(folder):
    export(
        folder, lambda x: {"y": tf.while_loop(lambda y: y[0, 0] < 9, lambda y: (y * 1.0,), (x,))[0]}
    )


def file_writer(folder):
    """Only ever inspected. The write hides in a branch within a nested function."""
    inner = tf.function(
        lambda x: tf.cond(x[0, 0] > 0, lambda: _written(x), lambda: x), autograph=False
    )
    export(folder, lambda x: {"y": inner(x)})


def _written(x):
    tf.io.write_file("audit-example.txt", "harmless")
    return x


def file_reader(folder):
    export(folder, lambda x: {"y": tf.io.read_file("audit-example.txt")})


def lambda_layer(folder):
    tf_keras.Sequential(
        [tf_keras.Input((3,)), tf_keras.layers.Lambda(lambda x: x + 1, name="shift")]
    ).save(str(folder))


def untracked(folder):
    """A Keras 3 layer in a plain Module, which the saver's graph does not restore."""
    module = tf.Module()
    module.net = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
    tf.saved_model.save(
        module, str(folder), tf.function(lambda x: {"y": module.net(x)}, input_signature=[ROW])
    )


def recurrent(folder):
    """Trained for a step, so it has optimizer slots. Keras's own count lies beside it."""
    layers = tf_keras.layers
    model = tf_keras.Sequential(
        [
            tf_keras.Input((5,), dtype="int32", name="ids"),
            layers.Embedding(7, 2),
            layers.GRU(3),
            layers.Dropout(0.2),
            layers.BatchNormalization(),
            layers.Dense(2),
            layers.Dense(1, use_bias=False, trainable=False),
        ]
    )
    model.compile("adam", "mse")
    model.train_on_batch(np.ones((2, 5)), np.ones((2, 1)))
    model.save(str(folder))
    (folder / "count.txt").write_text(str(model.count_params()))


def network(folder):
    """Versions: 1, the same again, retrained, one layer more, and a narrower input."""
    weights = None
    for version in range(1, 6):
        x = image = keras.Input((8, 8, 1) if version == 5 else (None, None, 1), name="image")
        for block in range(3):
            x = keras.layers.Conv2D(4, 3, padding="same", activation="relu")(x)
            x = keras.layers.LeakyReLU()(x) if (version, block) == (4, 1) else x
        model = keras.Model(image, keras.layers.Dense(2)(keras.layers.GlobalAveragePooling2D()(x)))
        weights = weights or model.get_weights()
        model.set_weights([w + 0.25 * (version == 3 and i == 0) for i, w in enumerate(weights)])
        model.export(str(folder / str(version)), verbose=False)


def classic(folder):
    """TF1: a partitioned variable, a loop, a branch, a sparse input and two tag sets."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3], name="x")
        doubled = v1.placeholder_with_default(False, [], name="doubled")
        values = np.arange(12, dtype="float32").reshape(3, 4)

        def columns(shape, dtype, partition_info):
            return values[:, partition_info.var_offset[1] :][:, : shape[1]]

        w = v1.get_variable(
            "w",
            [3, 4],
            initializer=columns,
            use_resource=False,
            partitioner=v1.fixed_size_partitioner(2, 1),
        )
        hidden = tf.matmul(x, w, name="hidden")
        looped = tf.while_loop(lambda i, _: i < 2, lambda i, h: (i + 1, h * 0.5), (0, hidden))[1]
        y = tf.identity(tf.cond(doubled, lambda: looped * 2, lambda: looped + 1), name="y")
        sparse = v1.sparse_placeholder(tf.float32, [None, 5], name="sparse")
        packed = Any()
        packed.Pack(AssetFileDef(filename="words.txt"))
        for name, value in {
            "numbers": 7,
            "fractions": 0.5,
            "notes": b"hello",
            "packed": packed,
        }.items():
            v1.add_to_collection(name, value)
        session.run(v1.global_variables_initializer())
        make = v1.saved_model.predict_signature_def
        builder = v1.saved_model.Builder(str(folder / "export"))
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"score": make({"x": x}, {"y": y})}
        )
        builder.add_meta_graph(
            ["eval", "cpu"], {"total": make({"s": sparse}, {"sum": tf.sparse.reduce_sum(sparse)})}
        )
        builder.save()
        v1.train.Saver().save(session, str(folder / "train" / "model.ckpt"), global_step=3)
        with v1.summary.FileWriter(str(folder / "train"), session.graph) as writer:
            writer.add_summary(v1.Summary(value=[{"tag": "loss", "simple_value": 1.0}]), 1)
    v1.enable_control_flow_v2()


def transformer(folder):
    keras_models.transformer(keras, blocks=3).export(str(folder), verbose=False)


def training(folder):
    """TF1: two layers with their gradients, an optimizer, a summary and a saver."""
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 3], name="x")
        for name, shape in (("hidden", [3, 5]), ("logits", [5, 2])):
            with v1.variable_scope(name):
                x = tf.nn.relu(x @ v1.get_variable("w", shape) + v1.get_variable("b", shape[1:]))
        loss = tf.reduce_mean(x, name="loss")
        v1.summary.scalar("loss_summary", loss)
        v1.train.AdamOptimizer().minimize(loss, v1.train.create_global_step())
        v1.train.ExponentialMovingAverage(0.9).apply(v1.trainable_variables())
        v1.global_variables_initializer()
        v1.train.Saver()
    tf.io.write_graph(graph, str(folder), "graph.pbtxt")


MAKERS = [
    affine,
    branching,
    flagged,
    counter,
    vocabulary,
    examples,
    ragged,
    logarithm,
    endless,
    file_writer,
    file_reader,
    lambda_layer,
    untracked,
    recurrent,
    network,
    classic,
    transformer,
    training,
]

if __name__ == "__main__":
    random.seed(0)  # Keras draws its weights' seeds here; TensorFlow's own would fix dropout too
    for make in MAKERS:
        make(Path(sys.argv[1], make.__name__))
