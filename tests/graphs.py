"""Hand-built GraphDefs, and TensorFlow's own answers to compare with."""

import numpy as np

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import shape_proto
from tb_modelview.formats.values import tensor_proto

FLOAT = {"type": 1}


def node(name, op, *inputs, **attr):
    values = {key: schema.AttrValue(**fields) for key, fields in (attr or {"T": FLOAT}).items()}
    return schema.NodeDef(name=name, op=op, input=inputs, attr=values)


def source(name="x", shape=(-1, 4)):
    return node(name, "Placeholder", dtype=FLOAT, shape={"shape": shape_proto(shape)})


def constant(name, values, dtype="float32"):
    tensor = tensor_proto(np.asarray(values, object if dtype == "string" else dtype), dtype)
    return node(name, "Const", dtype={"type": tensor.dtype}, value={"tensor": tensor})


def function(name, *nodes, returns):
    signature = {
        "name": name,
        "input_arg": [{"name": "x", "type": 1}],
        "output_arg": [{"name": "y", "type": 1}],
    }
    return schema.FunctionDef(signature=signature, node_def=nodes, ret={"y": returns})


def write_graph(path, *nodes, functions=()):
    graph = schema.GraphDef(node=nodes, library={"function": functions}, versions={"producer": 27})
    path.write_bytes(graph.SerializeToString())
    return path


def dense_graph(path, size=4):
    weights = np.linspace(-1, 1, 4 * size).reshape(4, size)
    return write_graph(
        path,
        source(),
        constant("w", weights),
        node("product", "MatMul", "x", "w"),
        node("y", "Relu", "product"),
    )


def edit_saved_model(folder, change):
    saved = schema.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    change(saved.meta_graphs[0])
    (folder / "saved_model.pb").write_bytes(saved.SerializeToString())
    (folder / "fingerprint.pb").unlink(missing_ok=True)
    return folder


def function_node(meta, op):
    return next(n for f in meta.graph_def.library.function for n in f.node_def if n.op == op)


def codes(result):
    return {finding.code for finding in result.findings}


def call_signature(folder, key="serving_default", **inputs):
    import tensorflow as tf

    loaded = tf.saved_model.load(str(folder))
    outputs = loaded.signatures[key](**{name: tf.constant(value) for name, value in inputs.items()})
    return {name: value.numpy() for name, value in outputs.items()}


def call_in_session(folder, key="serving_default", **inputs):
    import tensorflow as tf

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], str(folder)).signature_def[
            key
        ]
        fetches = {name: info.name for name, info in signature.outputs.items()}
        return session.run(
            fetches, {signature.inputs[name].name: value for name, value in inputs.items()}
        )


def run_graph(data, fetch, feeds):
    import tensorflow as tf

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(data), name="")
        return session.run(fetch, feeds)


def save_function(folder, body, *specs):
    """A TF2 export whose one signature gives `body`'s result as `y`."""
    import tensorflow as tf

    module = tf.Module()
    module.call = tf.function(lambda *xs: {"y": body(*xs)}, specs, autograph=False)
    tf.saved_model.save(module, str(folder), signatures=module.call)
    return folder
