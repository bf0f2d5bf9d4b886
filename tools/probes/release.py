"""Runs inside one TensorFlow release (Python 3.7 or later); dumps its registries as JSON."""

import base64
import json
import sys

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.framework import kernels

try:
    from tensorflow.python.client import pywrap_tf_session as c_api
except ImportError:
    from tensorflow.python import pywrap_tensorflow as c_api


def all_ops():
    return op_def_pb2.OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList()))


def encoded(message):
    return base64.b64encode(message.SerializeToString(deterministic=True)).decode()


def cpu_kernels():
    """For each op, its CPU kernels, each as the dtypes that it allows per attribute."""
    found = {}
    for kernel in kernels.get_all_registered_kernels().kernel:
        if kernel.device_type in ("CPU", "DEFAULT") and not kernel.label:
            allowed = {c.name: sorted(c.allowed_values.list.type) for c in kernel.constraint}
            found.setdefault(kernel.op, []).append({k: v for k, v in allowed.items() if v})
    return {op: sorted(rows, key=lambda row: sorted(row.items())) for op, rows in found.items()}


def xla_call_module_version():
    from tensorflow.compiler.tf2xla.python import xla

    newest = getattr(xla, "call_module_maximum_supported_version", None)
    return newest() if newest else None


def ignores_unknown_attributes():
    graph = tf.compat.v1.GraphDef()
    graph.node.add(name="n", op="NoOp").attr["from_the_future"].b = True
    try:
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            tf.import_graph_def(graph, name="")
            session.run("n")
    except (ValueError, tf.errors.OpError):
        return False
    return True


def main():
    xla_version = xla_call_module_version()
    ops = all_ops()
    for op in ops.op:
        op.summary = op.description = ""
        for part in [*op.input_arg, *op.output_arg, *op.attr]:
            part.description = ""
    dump = {
        "version": tf.version.VERSION,
        "graph_version": tf.version.GRAPH_DEF_VERSION,
        "min_producer": tf.version.GRAPH_DEF_VERSION_MIN_PRODUCER,
        "xla_call_module_version": xla_version,
        "ignores_unknown_attributes": ignores_unknown_attributes(),
        "ops": {op.name: encoded(op) for op in ops.op},
        "kernels": cpu_kernels(),
    }
    with open(sys.argv[1], "w") as out:
        json.dump(dump, out)


main()
