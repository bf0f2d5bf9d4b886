"""Runs inside one TensorFlow release (Python 3.7 or later); dumps its registries as JSON."""

import base64
import inspect
import json
import re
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


def kernels_on(*devices):
    """For each op, its kernels, each as the dtypes that it allows per attribute."""
    found = {}
    for kernel in kernels.get_all_registered_kernels().kernel:
        if kernel.device_type in devices and not kernel.label:
            allowed = {c.name: sorted(c.allowed_values.list.type) for c in kernel.constraint}
            found.setdefault(kernel.op, []).append({k: v for k, v in allowed.items() if v})
    return {op: sorted(rows, key=lambda row: sorted(row.items())) for op, rows in found.items()}


def xla_call_module_versions():
    """Those for which the op gets as far as its module, which is none."""
    from tensorflow.compiler.tf2xla.ops import gen_xla_ops

    if not hasattr(gen_xla_ops, "xla_call_module"):
        return []
    taken, tried = [], range(1, 16)
    for version in tried:
        try:
            call_xla_module(gen_xla_ops.xla_call_module, version)
        except TypeError:  # the op has no version yet
            return []
        except tf.errors.OpError as error:
            if not re.search(r"XlaCallModule[^.\n]* version .*(support|must be)", error.message):
                taken.append(version)
    # A release that refuses none has not heard of version 4, the first whose module is no text.
    return [1, 2, 3] if len(taken) == len(tried) else taken


def call_xla_module(op, version):
    more = {"dim_args_spec": []} if "dim_args_spec" in inspect.signature(op).parameters else {}
    if "platforms" in inspect.signature(op).parameters and version >= 3:
        more["platforms"] = ["CPU"]
    types = {"Sout": [[]], "Tout": [tf.float32]}
    call = lambda x: op([x], version=version, module="", **types, **more)  # noqa: E731
    tf.function(call, jit_compile=True, autograph=False)(tf.constant(1.0))


def stablehlo_version():
    try:
        from tensorflow.compiler.mlir.stablehlo import stablehlo
    except ImportError:
        return None
    return stablehlo.get_current_version()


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
    # Before XLA is first used, which adds kernels of its own.
    cpu, gpu = kernels_on("CPU", "DEFAULT"), kernels_on("GPU")
    xla_versions = xla_call_module_versions()
    ops = all_ops()
    for op in ops.op:
        op.summary = op.description = ""
        for part in [*op.input_arg, *op.output_arg, *op.attr]:
            part.description = ""
    dump = {
        "version": tf.version.VERSION,
        "graph_version": tf.version.GRAPH_DEF_VERSION,
        "min_producer": tf.version.GRAPH_DEF_VERSION_MIN_PRODUCER,
        "xla_call_module_versions": xla_versions,
        "stablehlo_version": stablehlo_version(),
        "ignores_unknown_attributes": ignores_unknown_attributes(),
        "ops": {op.name: encoded(op) for op in ops.op},
        "kernels": cpu,
        "gpu_kernels": gpu,
    }
    with open(sys.argv[1], "w") as out:
        json.dump(dump, out)


main()
