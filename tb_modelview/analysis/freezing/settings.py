"""The placeholders that switch training on, and their values for inference.

What they do decides, since names mislead: `dropout` is often the share that is kept.
"""

import re
from collections.abc import Iterator

import numpy as np

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.structure.normalizations import training_normalizations
from tb_modelview.formats.values import constant_values, tensor_proto
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.endpoints import own_shape
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.extract import Flow
from tb_modelview.transforms.freeze import constant
from tb_modelview.transforms.simplify import without_decided_branches

_SAYS_TRAINING = re.compile(r"(is_?|keras_learning_)?(train(ing)?|phase)(_\w+)?", re.IGNORECASE)
_ADDING = groups.ops("Add AddV2")
_MOST_FLAGS = 8


def inference_settings(graph: Graph, flow: Flow) -> dict[str, int]:
    """By their keys if they are fed, and else by their nodes."""
    scalars = {
        node.name: node
        for node in flow.body.listed
        if node.op in groups.PLACEHOLDERS and own_shape(graph, node, 0) in ((), None)
    }
    if not scalars:
        return {}
    flags = [node for node in scalars.values() if graph.attr(node, "dtype") == "bool"]
    wanted: dict[str, set[int | None]] = {
        node.name: {_of_a_flag(graph, flow, node)} for node in flags[:_MOST_FLAGS]
    }
    for name, value in _of_dropouts(flow.inlined(graph, open_branches=True), scalars):
        wanted.setdefault(name, set()).add(value)
    keys = {name: key for key, (name, _) in flow.inputs.items()}
    agreed = {name: values.pop() for name, values in wanted.items() if len(values) == 1}
    return {keys.get(name, name): value for name, value in agreed.items() if value is not None}


def _of_a_flag(graph: Graph, flow: Flow, flag: Node) -> bool | None:
    """The value that leaves less of training. Only where neither does has the name a say."""
    when_off, when_on = (_signs_of_training(graph, flow, flag, value) for value in (False, True))
    if when_off != when_on:
        return when_on < when_off
    return False if _SAYS_TRAINING.fullmatch(flag.name.rpartition("/")[2]) else None


def _signs_of_training(graph: Graph, flow: Flow, flag: Node, value: bool) -> int:
    fixed = constant(flag.name, tensor_proto(np.array(value), "bool"))
    body = flow.body.with_nodes(fixed if node is flag else node for node in flow.body.listed)
    inputs = {key: tensor for key, tensor in flow.inputs.items() if tensor[0] != flag.name}
    decided = without_decided_branches(graph, Flow(body, inputs, flow.outputs).pruned())
    opened = decided.inlined(graph, open_branches=True)
    effects = sum(node.op in groups.RANDOM | groups.UPDATES for node in opened.body.listed)
    return effects + len(training_normalizations(graph, opened))


def _of_dropouts(flow: Flow, scalars: dict[str, Node]) -> Iterator[tuple[str, int]]:
    """A mask is `uniform >= rate` or `floor(keep + uniform)`."""
    random = flow.body.downstream(n.name for n in flow.body.listed if "RandomUniform" in n.op)
    for node in flow.body.in_order(random):
        is_floored = any(user.op == "Floor" for user in flow.body.consumers.get(node.name, ()))
        if node.op == "GreaterEqual":
            operands, idle = node.inputs[1:], 0
        elif node.op in _ADDING and is_floored:
            operands, idle = node.inputs, 1
        else:
            continue
        for operand in operands:
            if found := _placeholder_behind(flow, operand, idle, scalars):
                yield found


def _placeholder_behind(
    flow: Flow, tensor: Tensor, value: int, scalars: dict[str, Node]
) -> tuple[str, int] | None:
    """With what it must be for the tensor to have this value, through casts and `1 - x`."""
    seen = set()
    while (node := flow.tracer.source_node(tensor)) and node.name not in seen:
        seen.add(node.name)
        if node.name in scalars:
            return node.name, value
        if node.op == "Sub" and len(node.inputs) == 2 and _is_one(flow, node.inputs[0]):
            tensor, value = node.inputs[1], 1 - value
        elif node.op == "Cast" and node.inputs:
            tensor = node.inputs[0]
    return None


def _is_one(flow: Flow, tensor: Tensor) -> bool:
    stored = constant_tensor(flow.tracer.source_node(tensor))
    is_scalar = stored is not None and not stored.tensor_shape.dim
    return bool(stored and is_scalar and constant_values(stored).whole() == 1)
