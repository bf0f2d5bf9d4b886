"""Runs beside a converter: prints whether one signature converts. Usage: TARGET PATH TAGS KEY."""

import os
import sys

import tensorflow as tf


def tflite(path, tags, key):
    for outcome, extra in (("built_in", []), ("fallback", [tf.lite.OpsSet.SELECT_TF_OPS])):
        try:
            converter = tf.lite.TFLiteConverter.from_saved_model(path, [key], tags)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, *extra]
            converter.convert()
            return outcome
        except Exception as error:
            failure = error
    raise failure


def onnx(path, tags, key):
    from tf2onnx import tf_loader, tfonnx

    loaded = tf_loader.from_saved_model(
        path, None, None, ",".join(tags), [key], return_initialized_tables=True
    )
    graph_def, inputs, outputs, tables = loaded
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
        converted = tfonnx.process_tf_graph(
            graph, input_names=inputs, output_names=outputs, opset=18, initialized_tables=tables
        )
    import onnx.defs

    unknown = {
        node.type
        for node in converted.get_nodes()
        if not onnx.defs.has(node.type, node.domain or "")
    }
    if unknown - {"Const", "Placeholder", "PlaceholderWithDefault"}:
        raise ValueError(f"unsupported ops: {sorted(unknown)}")
    return "built_in"


for line in sys.stdin:
    target, path, tags, key = line.rstrip("\n").split("\t")
    try:
        result = {"tflite": tflite, "onnx": onnx}[target](
            path, tags.split(",") if tags else [], key
        )
    except Exception as error:
        result = "unsupported " + " ".join(str(error).split())[:200]
    os.write(1, f"\nRESULT {result}\n".encode())
