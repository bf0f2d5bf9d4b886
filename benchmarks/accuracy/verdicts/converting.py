"""Really converts the SavedModels that are named on standard input, and prints what came of each.

Usage: python -m benchmarks.accuracy.verdicts.converting TARGET
"""

import json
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
            reasons = [line for line in str(error).splitlines() if "error" in line or "tf." in line]
            print("REASON", " ".join(line[-200:] for line in reasons[:2] + reasons[-2:]) or error)
    return "unsupported"


def onnx(path, tags, key):
    import onnx.defs
    from tf2onnx import tf_loader, tfonnx

    graph_def, inputs, outputs, tables = tf_loader.from_saved_model(
        path, None, None, ",".join(tags), [key], return_initialized_tables=True
    )
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
        converted = tfonnx.process_tf_graph(
            graph, input_names=inputs, output_names=outputs, opset=18, initialized_tables=tables
        )
    pending = [converted.make_model("model").graph]
    for each in pending:
        for node in each.node:
            pending += [attr.g for attr in node.attribute if attr.HasField("g")]
            if not node.domain and not onnx.defs.has(node.op_type, 18, ""):
                raise ValueError(f"{node.op_type} is left as it is")
    return "built_in"


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            outcome = {"tflite": tflite, "onnx": onnx}[sys.argv[1]](*json.loads(line))
        except Exception as error:
            print("REASON", type(error).__name__, " ".join(str(error).split())[:300])
            outcome = "unsupported"
        sys.stdout.flush()
        os.write(1, f"\nRESULT {outcome}\n".encode())
