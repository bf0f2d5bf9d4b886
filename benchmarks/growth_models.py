"""Models of a chosen size along one axis, laid out as TensorFlow lays them out.

They are put together from messages, since TensorFlow takes minutes to export the large ones.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import shape_proto
from tb_modelview.formats.events.records import event_records
from tests.graphs import FLOAT, constant, node, source

STRING, RESOURCE = 7, 20
ROW = {"dtype": 1, "tensor_shape": shape_proto((-1, 4))}


def _types(*numbers: int) -> dict:
    return {"list": {"type": numbers}}


def _call(name: str, function: str, inputs: Sequence[str], types: Sequence[int]) -> schema.NodeDef:
    attributes = {"Tin": _types(*types), "Tout": _types(1), "f": {"func": {"name": function}}}
    return node(name, "StatefulPartitionedCall", *inputs, **attributes)


def _function(name: str, arguments: dict[str, int], nodes: list, result: str) -> schema.FunctionDef:
    inputs = [{"name": argument, "type": number} for argument, number in arguments.items()]
    signature = {"name": name, "input_arg": inputs, "output_arg": [{"name": "y", "type": 1}]}
    return schema.FunctionDef(signature=signature, node_def=nodes, ret={"y": result})


def _layers(count: int, last: str, in_function: bool = False) -> tuple[list, str]:
    """About `count` nodes, as dense layers with a shortcut each, and the tensor that they give."""

    def output(name: str, role: str) -> str:
        return f"{name}:{role}:0" if in_function else name

    nodes = []
    for layer in range(count // 4):
        scope = f"stage{layer // 100}/block{layer % 100}/"
        nodes += [
            constant(f"{scope}w", np.ones((4, 4))),
            node(f"{scope}product", "MatMul", last, output(f"{scope}w", "output")),
            node(f"{scope}relu", "Relu", output(f"{scope}product", "product")),
            node(f"{scope}sum", "AddV2", output(f"{scope}relu", "activations"), last),
        ]
        last = output(f"{scope}sum", "z")
    return nodes, last


def _export(folder: Path, nodes: list, functions: list, ends: list[tuple[str, str]]) -> Path:
    graph = {"node": nodes, "library": {"function": functions}, "versions": {"producer": 1000}}
    meta = schema.MetaGraphDef(meta_info_def={"tags": ["serve"]}, graph_def=graph)
    for index, (fed, fetched) in enumerate(ends):
        signature = meta.signature_def[f"head{index}" if index else "serving_default"]
        signature.inputs["x"].CopyFrom(schema.TensorInfo(name=f"{fed}:0", **ROW))
        signature.outputs["y"].CopyFrom(schema.TensorInfo(name=f"{fetched}:0", **ROW))
    if any(proto.name == "restore" for proto in nodes):
        meta.saver_def.filename_tensor_name, meta.saver_def.restore_op_name = "prefix:0", "restore"
    folder.mkdir(parents=True, exist_ok=True)
    saved = schema.SavedModel(saved_model_schema_version=1, meta_graphs=[meta])
    (folder / "saved_model.pb").write_bytes(saved.SerializeToString())
    return folder


def _restore_function(handles: list[str]) -> schema.FunctionDef:
    count = len(handles)
    reading = node("read", "RestoreV2", "prefix", "keys:output:0", "slices:output:0")
    reading.ClearField("attr")
    reading.attr["dtypes"].list.type.extend([1] * count)
    reading.attr["_output_shapes"].list.shape.extend([shape_proto(None)] * count)
    nodes = [
        constant("keys", [name.encode() for name in handles], "string"),
        constant("slices", [b""] * count, "string"),
        reading,
        constant("done", 0),
    ]
    for index, handle in enumerate(handles):
        value = f"read:tensors:{index}"
        nodes.append(node(f"{handle}/assign", "AssignVariableOp", handle, value, dtype=FLOAT))
        nodes[3].input.append(f"^{handle}/assign")
    arguments = {"prefix": STRING, **dict.fromkeys(handles, RESOURCE)}
    return _function("restore_all", arguments, nodes, "done:output:0")


def variables(folder: Path, count: int) -> Path:
    """One signature that reads every variable and counts its calls in the first."""
    import tensorflow as tf

    handles = [f"v{index}" for index in range(count)]
    body, last = [], "x"
    for index, handle in enumerate(handles):
        scope = f"stage{index // 100}/layer{index % 100}/"
        body.append(node(f"{scope}read", "ReadVariableOp", handle, dtype=FLOAT))
        body.append(node(f"{scope}scaled", "Mul", last, f"{scope}read:value:0"))
        last = f"{scope}scaled:z:0"
    body.append(constant("one", np.ones(4)))
    body.append(node("count", "AssignAddVariableOp", "v0", "one:output:0", dtype=FLOAT))
    body.append(node("y", "Identity", last, "^count", *(f"^{n.name}" for n in body[:-2:2])))
    serve = _function("serve", {"x": 1, **dict.fromkeys(handles, RESOURCE)}, body, "y:output:0")
    stated = {"dtype": FLOAT, "shape": {"shape": shape_proto((4,))}}
    nodes = [
        source(),
        node("prefix", "Placeholder", dtype={"type": STRING}),
        *(node(h, "VarHandleOp", shared_name={"s": h.encode()}, **stated) for h in handles),
        _call("call", "serve", ["x", *handles], [1, *[RESOURCE] * count]),
        _call("restore", "restore_all", ["prefix", *handles], [STRING, *[RESOURCE] * count]),
    ]
    _export(folder, nodes, [serve, _restore_function(handles)], [("x", "call")])
    tf.raw_ops.SaveV2(
        prefix=str(folder / "variables" / "variables"),
        tensor_names=handles,
        shape_and_slices=[""] * count,
        tensors=[tf.ones([4])] * count,
    )
    return folder


def _heads(folder: Path, count: int, trunk_size: int) -> Path:
    """As in TF2: each signature has its own placeholder and function, which calls another."""
    layers, last = _layers(trunk_size, "x", in_function=True)
    functions, nodes = [_function("trunk", {"x": 1}, layers, last)], []
    for index in range(count):
        body = [
            _call("trunk", "trunk", ["x"], [1]),
            constant("bias", np.full(4, index)),
            node("sum", "AddV2", "trunk:output:0", "bias:output:0"),
        ]
        functions.append(_function(f"head_{index}", {"x": 1}, body, "sum:z:0"))
        nodes += [source(f"x{index}"), _call(f"y{index}", f"head_{index}", [f"x{index}"], [1])]
    return _export(folder, nodes, functions, [(f"x{i}", f"y{i}") for i in range(count)])


def signatures(folder: Path, count: int) -> Path:
    return _heads(folder, count, 4)


def shared_function(folder: Path, count: int) -> Path:
    """The function that all signatures call grows with their number."""
    return _heads(folder, count, 20 * count)


def shared_graph(folder: Path, count: int) -> Path:
    """As in TF1: the signatures share their input, and a main graph that grows with them."""
    nodes, last = _layers(20 * count, "x")
    for index in range(count):
        nodes.append(constant(f"bias{index}", np.full(4, index)))
        nodes.append(node(f"y{index}", "AddV2", last, f"bias{index}"))
    return _export(folder, [source(), *nodes], [], [("x", f"y{i}") for i in range(count)])


def nodes(folder: Path, count: int) -> Path:
    layers, last = _layers(count, "x")
    return _export(folder, [source(), *layers], [], [("x", last)])


def events(folder: Path, count: int) -> Path:
    """Scalars, with a small graph after each 2,000 of them."""
    graph = schema.GraphDef(node=[source(), *_layers(8, "x")[0]]).SerializeToString()
    scalars = [
        schema.Event(step=step, summary={"value": [{"tag": "loss", "simple_value": 1}]})
        for step in range(min(count, 2000))
    ]
    version, *stretch = _records([*scalars, schema.Event(graph_def=graph)])
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "events.out.tfevents.1.host"
    file.write_bytes(version + b"".join(stretch) * max(count // 2000, 1))
    return file


def _records(logged: list[schema.Event]) -> list[bytes]:
    pieces = list(event_records(logged))
    return [b"".join(pieces[start : start + 3]) for start in range(0, len(pieces), 3)]
