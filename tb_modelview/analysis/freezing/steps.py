"""From a signature to a frozen graph. No step needs TensorFlow."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tb_modelview import limits
from tb_modelview.analysis.freezing.obstacles import require_freezable
from tb_modelview.analysis.freezing.settings import inference_settings
from tb_modelview.analysis.freezing.stored_state import State
from tb_modelview.analysis.structure.normalizations import training_normalizations
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding, finding_from
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import item_size
from tb_modelview.formats.held import Held
from tb_modelview.formats.values import Array, Values, tensor_proto
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import tensor_name
from tb_modelview.model.signatures import Signature
from tb_modelview.phrases import counted, listed
from tb_modelview.transforms.assemble import assemble_graph
from tb_modelview.transforms.attributes import clear_devices, forget_shapes
from tb_modelview.transforms.extract import Flow, placeholder, require_complete, signature_flow
from tb_modelview.transforms.freeze import Freezer, constant, freeze_tables
from tb_modelview.transforms.naming import named_ends
from tb_modelview.transforms.optimize.passes import PassReport, optimized, with_defaults
from tb_modelview.transforms.simplify import clean, without_decided_branches, without_hints
from tb_modelview.transforms.state import (
    STATE_IN,
    STATE_OUT,
    STATE_START,
    state_spec,
    with_state_passed,
)


@dataclass(frozen=True, kw_only=True)
class Finishing:
    unnamed_inputs: Sequence[str] = ()  # dropped if nothing needs them
    optimize: bool = False
    is_resized: bool = False


@dataclass(frozen=True, kw_only=True)
class PassedState:
    variable: str
    input: str
    output: str
    start: str | None  # the tensor that holds its stored value; None for zeros


@dataclass(frozen=True, kw_only=True)
class Made:
    """What there is to say of a frozen graph."""

    inputs: dict[str, str]
    outputs: dict[str, str]
    node_count: int
    state: tuple[PassedState, ...]
    passes: tuple[PassReport, ...]
    findings: tuple[Finding, ...]


def made_from(fields: dict[str, Any]) -> Made:
    """From its JSON."""
    return Made(
        inputs=fields["inputs"],
        outputs=fields["outputs"],
        node_count=fields["node_count"],
        state=tuple(PassedState(**each) for each in fields["state"]),
        passes=tuple(PassReport(**each) for each in fields["passes"]),
        findings=tuple(map(finding_from, fields["findings"])),
    )


def prepare(
    meta: MetaGraph, signature: Signature, bound: Mapping[str, Array], pass_state: bool = False
) -> Flow:
    """The signature inlined, with bound inputs as constants and the branches they decide gone."""
    graph = meta.graph
    flow = signature_flow(graph, signature)
    require_complete(flow.body)
    flow = without_decided_branches(graph, _with_inputs(graph, flow, signature, bound))
    if pass_state:
        flow = with_state_passed(graph, flow)
    require_freezable(meta, flow, partial(unbound_settings, graph, signature, bound))
    return flow


def unbound_settings(graph: Graph, signature: Signature, bound: Container[str]) -> dict[str, int]:
    found = inference_settings(graph, signature_flow(graph, signature))
    return {name: value for name, value in found.items() if name not in bound}


def _with_inputs(
    graph: Graph, flow: Flow, signature: Signature, bound: Mapping[str, Array]
) -> Flow:
    nodes = dict(flow.body.nodes)
    for key, (name, _) in flow.inputs.items():
        spec = signature.inputs[key]
        if name not in nodes:
            raise Refused(
                f'The input "{key}" is the tensor "{spec.name}", which is not in the graph.'
            )
        spec = replace(spec, dtype=spec.dtype or graph.attr(nodes[name], "dtype"))
        if key in bound:
            nodes[name] = constant(name, tensor_proto(bound[key], spec.dtype or ""))
        else:
            nodes[name] = placeholder(name, spec)
    inputs = {key: tensor for key, tensor in flow.inputs.items() if key not in bound}
    fed = {name for name, _ in inputs.values()}
    for name, node in nodes.items():
        if node.op == "PlaceholderWithDefault" and name not in fed:
            nodes[name] = node.new(
                name, "Identity", node.inputs, node.controls, T=node.proto.attr["dtype"]
            )
    return Flow(flow.body.with_nodes(nodes.values()), inputs, flow.outputs).pruned()


def finish(
    meta: MetaGraph, flow: Flow, signature: Signature, state: State, held: Held, how: Finishing
) -> tuple[schema.GraphDef, Made]:
    """The graph's large values are in `held`."""
    size = sum(each.size * (item_size(each.dtype) or 0) for each in state.variables.values())
    limits.require(size, limits.PROTO_BYTES, "Bytes of weights for one GraphDef")
    graph = Graph(meta.graph.proto, meta.graph.stored_ops.values())
    passed = [name for name, variable in flow.state.items() if name == variable.name]
    flow = clean(graph, _with_constants(graph, flow, state, held))
    passes: tuple[PassReport, ...] = ()
    if how.optimize:
        flow, passes = optimized(graph, flow, held)
    needed = flow.body.upstream(name for name, _ in flow.outputs.values())
    idle = [key for key in how.unnamed_inputs if flow.inputs.get(key, ("",))[0] not in needed]
    inputs = {key: tensor for key, tensor in flow.inputs.items() if key not in idle}
    flow = named_ends(graph, replace(flow, inputs=inputs).pruned(), signature)
    proto = assemble_graph(graph, without_hints(flow.body))
    clear_devices(proto)
    if how.is_resized:
        forget_shapes(proto)
    if how.optimize:
        passes += (with_defaults(graph, proto),)
    fed, given = ({k: tensor_name(t) for k, t in e.items()} for e in (flow.inputs, flow.outputs))
    state_ends = tuple(
        PassedState(
            variable=name,
            input=fed[STATE_IN + name],
            output=given[STATE_OUT + name],
            start=given.pop(STATE_START + name, None),
        )
        for name in passed
    )
    return proto, Made(
        inputs=fed,
        outputs=given,
        node_count=len(proto.node),
        state=state_ends,
        passes=passes,
        findings=(*_random_ops(proto), *_training_mode(graph, flow)),
    )


def _with_constants(graph: Graph, flow: Flow, state: State, held: Held) -> Flow:
    tensors = {name: held.tensor(values) for name, values in state.variables.items()}
    values = {name: tensor for name, tensor in tensors.items() if name not in flow.state}
    body = Freezer(graph).freeze(flow.body, values, flow.state)
    body = freeze_tables(body, {name: _entries(graph, flow, name, state) for name in state.tables})
    starts = [
        constant(STATE_START + name, tensors[name])
        for name in state.variables
        if name in flow.state and _needs_a_start(graph, flow.state[name], state.variables[name])
    ]
    outputs = flow.outputs | {node.name: (node.name, 0) for node in starts}
    return Flow(body.with_nodes([*body.listed, *starts]), flow.inputs, outputs)


def _needs_a_start(graph: Graph, variable: Node, values: Values) -> bool:
    """Zeros go without saying, unless their shape is open."""
    is_open = state_spec(graph, variable).shape != values.shape
    return is_open or any(piece.any() for piece in values.pieces())


def _entries(
    graph: Graph, flow: Flow, table: str, state: State
) -> tuple[schema.TensorProto, schema.TensorProto]:
    keys, values = state.tables[table]
    # A hash table's order varies from run to run; the output should not.
    order = keys.argsort(kind="stable") if keys.ndim == 1 else slice(None)
    node = flow.body.nodes[table]
    key_type, value_type = (graph.attr(node, name) for name in ("key_dtype", "value_dtype"))
    return tensor_proto(keys[order], key_type), tensor_proto(values[order], value_type)


def _random_ops(proto: schema.GraphDef) -> list[Finding]:
    nodes = Graph(proto).nodes_with_op(groups.RANDOM)
    if not (found := {node.origin: node.op for node in nodes}):
        return []
    message = (
        f"The frozen graph has {counted(len(found), 'random op')} "
        f"({listed(dict.fromkeys(found.values()))}), so its outputs may differ from call to call."
    )
    return [Finding("random-ops-remain", "warning", message, nodes=tuple(found))]


def _training_mode(graph: Graph, flow: Flow) -> Iterator[Finding]:
    if nodes := training_normalizations(graph, flow.inlined(graph, open_branches=True)):
        message = (
            "The frozen graph has batch normalization in training mode. That ignores the moving "
            "averages, so each row's result depends on the others in its batch."
        )
        yield Finding("training-mode", "warning", message, nodes=tuple(n.origin for n in nodes))
