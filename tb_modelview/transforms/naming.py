"""Naming a flow's nodes for people and for other tools."""

import re

from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.fresh import Names
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import scope_of, shared_scope
from tb_modelview.model.signatures import Signature, dense_parts
from tb_modelview.transforms.extract import Flow
from tb_modelview.transforms.inline import identity


def node_name_for(key: str) -> str:
    """Changed as little as TensorFlow's rules for node names allow."""
    name = re.sub(r"[^A-Za-z0-9_.\-/]", "_", key)
    return name if re.match(r"[A-Za-z0-9.]", name) else f"x{name}"


def _shared_root(flow: Flow) -> str:
    passive = groups.READS | groups.VARIABLES | groups.CONSTANTS | groups.PLACEHOLDERS | {"NoOp"}
    working = [node.name for node in flow.body.listed if node.op not in passive]
    is_one_layer = len(set(map(scope_of, working))) < 2
    return "" if is_one_layer else shared_scope(working)


def named_ends(graph: Graph, flow: Flow, signature: Signature, drop_root: bool = False) -> Flow:
    """Inputs are named after their keys, and so is an Identity on each output."""
    names, body = Names(()), flow.body
    renamed: dict[str, str] = {}
    for key, (name, _) in flow.inputs.items():
        if name not in renamed:
            renamed[name] = names.fresh(node_name_for(key))
    ends = {}
    for key, (name, port) in flow.outputs.items():
        ends[key] = renamed[name] if renamed.get(name) == key else names.fresh(node_name_for(key))
        if name == ends[key] and not port and name not in renamed:
            renamed[name] = name
    root = _shared_root(flow) if drop_root else ""
    for name in body.nodes:
        if name not in renamed:
            renamed[name] = names.fresh(node_name_for(name.removeprefix(root)) if root else name)
    nodes = [
        node.rewired(
            [(renamed.get(source, source), port) for source, port in node.inputs],
            [renamed.get(control, control) for control in node.controls],
            renamed[name],
        )
        for name, node in body.nodes.items()
    ]
    specs = dense_parts(signature.outputs)
    for key, (name, port) in flow.outputs.items():
        node = body.nodes.get(name)
        if renamed.get(name) != ends[key]:
            source = renamed.get(name, name)
            if node and graph.output_count(node) == 0:  # an op that the signature only runs
                nodes.append(Node.new(ends[key], "NoOp", after=[source]))
            else:
                dtype = (graph.output_dtype(node, port) if node else None) or specs[key].dtype
                nodes.append(identity(ends[key], (source, port), dtype))
    inputs = {key: (renamed[name], port) for key, (name, port) in flow.inputs.items()}
    return Flow(body.with_nodes(nodes), inputs, {key: (name, 0) for key, name in ends.items()})
