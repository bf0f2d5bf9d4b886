"""What people run today in place of our commands. Usage: peer_scripts.py TASK MODEL OUT"""

import os
import sys
from pathlib import Path


def parsed_graph(path):
    from google.protobuf import text_format
    from tensorflow.core.framework.graph_pb2 import GraphDef
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    if path.is_dir():
        return (
            SavedModel.FromString((path / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
        )
    data = path.read_bytes()
    return (
        text_format.Parse(data, GraphDef())
        if path.suffix == ".pbtxt"
        else GraphDef.FromString(data)
    )


def convert(path, out):
    from google.protobuf import text_format

    graph = parsed_graph(path)
    out.write_bytes(
        text_format.MessageToBytes(graph) if out.suffix == ".pbtxt" else graph.SerializeToString()
    )


def events(path, out):
    import tensorflow as tf

    with tf.summary.create_file_writer(str(out)).as_default():
        tf.summary.graph(parsed_graph(path))


def freeze(path, out):
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    model = tf.saved_model.load(str(path))
    frozen = convert_variables_to_constants_v2(model.signatures["serving_default"])
    out.write_bytes(frozen.graph.as_graph_def().SerializeToString())


def load(path, out):
    import tensorflow as tf

    tf.saved_model.load(str(path))


def serve_bare(path, out):
    """The C++ loader alone, as a server has it."""
    from tb_modelview.runtime import c_api

    c_api.Session(c_api.Library(), str(path), ["serve"])


def serve(path, out):
    """The C++ loader from a script that imports TensorFlow, as one must to make inputs."""
    import tensorflow  # noqa: F401

    serve_bare(path, out)


def tflite(path, out):
    import tensorflow as tf

    out.write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(path)).convert())


def onnx(path, out):
    import runpy

    sys.argv[1:] = ["--saved-model", str(path), "--opset", "18", "--output", str(out)]
    runpy.run_module("tf2onnx.convert", run_name="__main__")


def statistics(path, out):
    import numpy as np
    import tensorflow as tf

    if path.is_dir():
        reader = tf.train.load_checkpoint(str(path / "variables" / "variables"))
        arrays = (reader.get_tensor(key) for key in reader.get_variable_to_shape_map())
    else:
        arrays = (
            tf.make_ndarray(n.attr["value"].tensor)
            for n in parsed_graph(path).node
            if n.op == "Const"
        )
    for array in (array for array in arrays if isinstance(array, np.ndarray) and array.size):
        print(
            array.min(),
            array.max(),
            array.mean(),
            array.std(),
            (array == 0).sum(),
            np.isnan(array).sum(),
            np.isinf(array).sum(),
        )


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (convert, events, freeze, statistics)}
    tasks |= {task.__name__: task for task in (load, serve, serve_bare, tflite, onnx)}
    tasks[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3] if sys.argv[3:] else os.devnull))
