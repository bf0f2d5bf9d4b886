"""Edits to a whole meta graph that change nothing that it does."""

import random
import re

import tensorflow as tf
from tensorflow.core.framework.variable_pb2 import VariableDef
from tensorflow.core.protobuf.meta_graph_pb2 import AssetFileDef
from tensorflow.python.framework import meta_graph

_VARIABLE_NAMES = ("variable_name", "initial_value_name", "initializer_name", "snapshot_name")


def _all_nodes(meta) -> list:
    graph = meta.graph_def
    return [*graph.node, *(node for f in graph.library.function for node in f.node_def)]


def _renamer(nodes, chance: random.Random, kept=()):
    """Renames the nodes, and gives a function that renames a reference to one."""
    numbers = chance.sample(range(10 * len(nodes) + 1), len(nodes))
    names = {n.name: f"n{i}" for n, i in zip(nodes, numbers, strict=True) if n.name not in kept}

    def renamed(text: str) -> str:
        return re.sub(r"[^^:]+", lambda name: names.get(name[0], name[0]), text, count=1)

    for node in nodes:
        node.name = renamed(node.name)
        node.input[:] = map(renamed, node.input)
        if "_class" in node.attr:
            items = node.attr["_class"].list.s
            items[:] = [b"loc:@" + renamed(item[5:].decode()).encode() for item in items]
    return renamed


def rename_nodes(meta, chance: random.Random) -> None:
    for function in meta.graph_def.library.function:
        renamed = _renamer(function.node_def, chance)
        for references in (function.ret, function.control_ret):
            for key in references:
                references[key] = renamed(references[key])
        for captured in (saved.captured_tensor for saved in meta.object_graph_def.nodes):
            if captured.concrete_function == function.signature.name:
                captured.name = renamed(captured.name)
    # A table that shares by its node's name must keep that name.
    tables = [node.name for node in meta.graph_def.node if "use_node_name_sharing" in node.attr]
    renamed = _renamer(meta.graph_def.node, chance, tables)
    for signature in meta.signature_def.values():
        for info in (*signature.inputs.values(), *signature.outputs.values()):
            _rename_tensors(info, renamed)
    if meta.HasField("saver_def"):
        for field in ("filename_tensor_name", "save_tensor_name", "restore_op_name"):
            setattr(meta.saver_def, field, renamed(getattr(meta.saver_def, field)))
    for asset in meta.asset_file_def:
        asset.tensor_info.name = renamed(asset.tensor_info.name)
    for saved in meta.object_graph_def.nodes:
        if saved.HasField("constant"):
            saved.constant.operation = renamed(saved.constant.operation)
    for name in list(meta.collection_def):
        if name.endswith("_context"):  # Python's notes for gradients, which name nodes
            del meta.collection_def[name]
        else:
            _rename_in_collection(name, meta.collection_def[name], renamed)


def _rename_tensors(info, renamed) -> None:
    if info.HasField("name"):
        info.name = renamed(info.name)
    for field, name in info.coo_sparse.ListFields():
        setattr(info.coo_sparse, field.name, renamed(name))
    for component in info.composite_tensor.components:
        _rename_tensors(component, renamed)


def _rename_in_collection(name: str, collection, renamed) -> None:
    if collection.HasField("node_list"):
        collection.node_list.value[:] = map(renamed, collection.node_list.value)
    elif name.endswith(("variables", "global_step")):
        variables = [*map(VariableDef.FromString, collection.bytes_list.value)]
        for variable in variables:
            for field in _VARIABLE_NAMES:
                setattr(variable, field, renamed(getattr(variable, field)))
        collection.bytes_list.value[:] = [variable.SerializeToString() for variable in variables]
    elif name == "saved_model_assets":
        for packed in collection.any_list.value:
            asset = AssetFileDef.FromString(packed.value)
            asset.tensor_info.name = renamed(asset.tensor_info.name)
            packed.Pack(asset)


def reorder(meta, chance: random.Random) -> None:
    graph = meta.graph_def
    for node in _all_nodes(meta):
        controls = [name for name in node.input if name.startswith("^")]
        node.input[len(node.input) - len(controls) :] = chance.sample(controls, len(controls))
    bodies = [function.node_def for function in graph.library.function]
    for items in (graph.node, *bodies, graph.library.function):
        items.sort(key=lambda _: chance.random())


def respell(meta, chance: random.Random) -> None:
    """Defaults left out, notes of shapes gone, and packed constants listed."""
    meta_graph.strip_graph_default_valued_attrs(meta)
    for node in _all_nodes(meta):
        node.attr.pop("_output_shapes", None)
        tensor = node.attr["value"].tensor if node.op == "Const" else None
        if tensor and tensor.tensor_content and tensor.dtype in (tf.float32, tf.int32):
            values = tf.make_ndarray(tensor).reshape(-1).tolist()
            tensor.tensor_content = b""
            (tensor.float_val if tensor.dtype == tf.float32 else tensor.int_val).extend(values)


EDITS = (rename_nodes, reorder, respell)
