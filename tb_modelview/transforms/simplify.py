"""Removing what a graph does not need: decided branches, identities and control edges."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.frames import framed_nodes
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor
from tb_modelview.model.shortcuts import Shortcuts
from tb_modelview.shapes.engine import Inference, fact_of
from tb_modelview.transforms.extract import Flow

_ONLY_READING = groups.VARIABLES | groups.ops("ReadVariableOp ResourceGather ResourceGatherNd")
_CONDITIONAL = groups.IFS | groups.CASES | groups.SWITCHES
_FRAME_ENDS = groups.MERGES | groups.EXITS
_NEVER = ("", 0)  # the output of a Switch that is not taken


def without_decided_branches(graph: Graph, flow: Flow) -> Flow:
    while conditions := _constant_conditions(graph, flow):
        flow = _decide_branches(graph, flow, conditions)
    return flow


def _constant_conditions(graph: Graph, flow: Flow) -> dict[str, int]:
    candidates = [
        n
        for n in flow.body.listed
        if n.op in _CONDITIONAL and (n.op in groups.SWITCHES or graph.branches(n))
    ]
    facts = Inference(graph, use_recorded=False).infer(flow.body) if candidates else {}
    conditions = {}
    for node in candidates:
        tensor = node.inputs[-1 if node.op in groups.SWITCHES else 0]
        value = fact_of(facts, tensor).value
        is_loop = flow.body.nodes[tensor[0]].op == "LoopCond"
        if value is not None and not value.shape and value.item() is not None and not is_loop:
            conditions[node.name] = int(value.item())
    return conditions


def _decide_branches(graph: Graph, flow: Flow, conditions: Mapping[str, int]) -> Flow:
    """`conditions` gives the constant condition of some If, Case and Switch nodes."""
    nodes: list[Node] = []
    dead: set[str] = set()
    moved: dict[Tensor, Tensor] = {}

    def is_dead(tensor: Tensor) -> bool:
        return tensor[0] in dead or tensor == _NEVER

    for node in flow.body.ordered:
        node = node.rewired([moved.get(tensor, tensor) for tensor in node.inputs], node.controls)
        live = [tensor for tensor in node.inputs if not is_dead(tensor)]
        if node.op in groups.MERGES:
            is_loop = any(flow.body.nodes[name].op in groups.BACK_EDGES for name, _ in live)
            if len(live) <= is_loop:
                dead.add(node.name)
            elif len(live) == 1:
                nodes.append(Node.new(node.name, "Identity", live, T=node.proto.attr["T"]))
            else:
                nodes.append(
                    Node.new(node.name, node.op, live, T=node.proto.attr["T"], N={"i": len(live)})
                )
        elif len(live) < len(node.inputs) or dead.intersection(node.controls):
            dead.add(node.name)
        elif node.name not in conditions:
            nodes.append(node)
        elif node.op in groups.SWITCHES:
            taken = int(bool(conditions[node.name]))
            moved[node.name, taken], moved[node.name, 1 - taken] = (node.name, 0), _NEVER
            nodes.append(
                Node.new(
                    node.name, "Identity", node.inputs[:1], node.controls, T=node.proto.attr["T"]
                )
            )
        else:
            nodes.append(_taken_branch(graph, node, conditions[node.name]))
    outputs = {key: moved.get(tensor, tensor) for key, tensor in flow.outputs.items()}
    if lost := [key for key, tensor in outputs.items() if is_dead(tensor)]:
        raise Refused(f'The output "{lost[0]}" lies in a branch that is never taken.')
    return Flow(flow.body.with_nodes(nodes), flow.inputs, outputs).inlined(graph).pruned()


def _taken_branch(graph: Graph, node: Node, condition: int) -> Node:
    functions = [function for _, function in graph.branches(node)]
    index = int(not condition) if node.op in groups.IFS else condition
    chosen = functions[index if 0 <= index < len(functions) else -1]
    types: dict[str, Any] = {
        name: node.proto.attr.get(name) or {"list": {}} for name in ("Tin", "Tout")
    }
    call = {"func": {"name": chosen}}
    return Node.new(
        node.name, "StatefulPartitionedCall", node.inputs[1:], node.controls, f=call, **types
    )


def has_effect(graph: Graph, node: Node) -> bool:
    ops = {node.op}
    for function in graph.reachable_functions([node.proto]):
        ops = ops - groups.BRANCHING.keys() | {proto.op for proto in graph.node_protos(function)}
    ops -= groups.CALLS | groups.BRANCHING.keys() | groups.RANDOM  # an unused draw changes nothing
    definitions = map(graph.op_def, ops)
    return any(definition is None or definition.is_stateful for definition in definitions)


def _awaited(body: Body, effects: set[str]) -> Callable[[Sequence[str]], list[str]]:
    """Gives what to wait for in place of some nodes: the nearest effects that they depend on."""

    def is_effect(name: str) -> bool:
        return name in effects or name not in body.nodes or body.nodes[name].op in _FRAME_ENDS

    def needed_by(name: str) -> list[str]:
        if is_effect(name):
            return []
        node = body.nodes[name]
        return [*(source for source, _ in node.inputs if source in body.nodes), *node.controls]

    shortcuts = Shortcuts(needed_by, lambda name: [name] if is_effect(name) else [])
    return lambda names: sorted(shortcuts.wanted_from(names))


def clean(graph: Graph, flow: Flow) -> Flow:
    """A control edge stays if it leads to an effect, or ties a node to a TF1 branch or loop."""
    body = flow.body
    framed = framed_nodes(body)
    effects = {node.name for node in body.listed if has_effect(graph, node)}
    if all(body.nodes[name].op in _ONLY_READING for name in effects):
        effects = set()  # the order of reads matters only beside a write
    awaited = _awaited(body, effects | framed)
    moved: dict[Tensor, Tensor] = {}
    carried: dict[str, list[str]] = {}
    kept, ends = [], {name for name, _ in flow.outputs.values()}
    for node in body.ordered:
        inputs = [moved.get(tensor, tensor) for tensor in node.inputs]
        controls = awaited(node.controls) if node.controls else []
        controls += [name for source, _ in node.inputs for name in carried.get(source, ())]
        sources = {source for source, _ in inputs}
        controls = [name for name in dict.fromkeys(controls) if name not in sources]
        is_pinned = node.name in framed
        if (
            node.op in ("Identity", "IdentityN")
            and not is_pinned
            and not (node.name in ends and controls)
        ):
            moved.update({(node.name, port): tensor for port, tensor in enumerate(inputs)})
            carried[node.name] = controls
        else:
            kept.append(node.rewired(inputs, controls))
    outputs = {key: moved.get(tensor, tensor) for key, tensor in flow.outputs.items()}
    return Flow(body.with_nodes(kept), flow.inputs, outputs).pruned()


def without_hints(body: Body) -> Body:
    """Drops devices and the exporter's own annotations, which importers may reject."""
    nodes = []
    for node in body.nodes.values():
        hints = [name for name in node.proto.attr if name.startswith("_")]
        if hints or node.proto.device:
            proto = schema.NodeDef(
                name=node.name, attr={n: v for n, v in node.proto.attr.items() if n not in hints}
            )
            node = node.with_proto(proto)
        nodes.append(node)
    return body.with_nodes(nodes)
