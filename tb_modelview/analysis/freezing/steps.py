"""The steps of freezing that need no TensorFlow, so that refusals come before it starts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tb_modelview.analysis.dataflow.constants import asset_holders
from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number
from tb_modelview.formats.values import Array, tensor_proto
from tb_modelview.model import op_groups as groups
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature
from tb_modelview.model.tracing import Tracer
from tb_modelview.shapes.engine import Inference, fact_of
from tb_modelview.transforms.assemble import assemble_graph
from tb_modelview.transforms.attributes import clear_devices
from tb_modelview.transforms.extract import Flow, placeholder, require_complete, signature_flow
from tb_modelview.transforms.freeze import Freezer, constant, freeze_tables
from tb_modelview.transforms.naming import named_ends
from tb_modelview.transforms.simplify import clean, decide_branches, without_hints

TableContents = Mapping[str, tuple[schema.TensorProto, schema.TensorProto]]
_TABLE_READERS = groups.ops("LookupTableFindV2 LookupTableSizeV2 LookupTableExportV2")
_CONDITIONAL = groups.IFS | groups.CASES | groups.SWITCHES


def prepare(meta: MetaGraph, signature: Signature, bound: Mapping[str, Array]) -> Flow:
    """The signature inlined, with bound inputs as constants and the branches they decide gone."""
    graph = meta.graph
    flow = signature_flow(graph, signature)
    require_complete(flow.body)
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
    flow = Flow(flow.body.with_nodes(nodes.values()), inputs, flow.outputs).pruned()
    while conditions := _constant_conditions(graph, flow):
        flow = decide_branches(graph, flow, conditions)
    _refuse_what_cannot_freeze(meta, flow)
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


def _refuse_what_cannot_freeze(meta: MetaGraph, flow: Flow) -> None:
    graph, nodes = meta.graph, flow.body.nodes
    for key, (name, port) in flow.outputs.items():
        if name not in nodes:
            raise Refused(f'The output "{key}" is the node "{name}", which is not in the graph.')
        if graph.output_dtype(nodes[name], port) == "resource":
            raise Refused(
                f'The output "{key}" is the handle of a variable or table, not a value. '
                "Name a node that reads it."
            )
    assets = asset_holders(meta, Tracer(graph.main))
    fed = {name for name, _ in flow.inputs.values()}
    for name, node in nodes.items():
        if name in assets:
            raise Refused(
                f'The signature reads the asset "{assets[name]}", which a GraphDef cannot carry.'
            )
        if node.op in groups.PLACEHOLDERS and name not in fed:
            raise Refused(f'The outputs need the placeholder "{name}". Add it with --inputs.')
        if node.op in groups.TABLES and not node.op.endswith("V2"):
            raise Refused(
                f'The lookup table "{name}" is of the old kind {node.op}, which cannot be frozen.'
            )
    opened = flow.inlined(graph, open_branches=True)
    for node in opened.body.listed:
        if node.op in groups.TABLES | groups.VARIABLES and node.name not in nodes:
            raise Refused(
                f'"{node.name}" ({node.op}) is declared in the body of an If or While, '
                "where it cannot be frozen."
            )
        if node.op in groups.PYTHON_CALLBACKS:
            raise Refused(
                f'"{node.name}" ({node.op}) calls Python code, which is not in the export.'
            )
    for table, user in opened.tracer.uses(groups.TABLES):
        if user.op not in _TABLE_READERS:
            raise Refused(
                f'The signature changes the lookup table "{table.name}" ({user.op}), '
                "so it cannot be frozen."
            )
    for node in nodes.values():
        is_other_state = node.op not in groups.VARIABLES | groups.TABLES and not node.inputs
        if is_other_state and graph.output_dtypes(node) == ["resource"]:
            raise Refused(
                f'The signature uses "{node.name}" ({node.op}), '
                "whose state a GraphDef cannot carry."
            )
    blanks = {
        name: schema.TensorProto(dtype=dtype_number(graph.attr(node, "dtype")))
        for name, node in nodes.items()
        if node.op in groups.VARIABLES
    }
    Freezer(Graph(graph.proto, graph.stored_ops.values())).freeze(flow.body, blanks)


def finish(
    meta: MetaGraph,
    flow: Flow,
    signature: Signature,
    values: Mapping[str, schema.TensorProto],
    tables: TableContents,
    unnamed_inputs: Sequence[str],
) -> tuple[schema.GraphDef, Flow]:
    graph = Graph(meta.graph.proto, meta.graph.stored_ops.values())
    body = freeze_tables(Freezer(graph).freeze(flow.body, values), tables)
    flow = clean(graph, replace(flow, body=body))
    needed = flow.body.upstream(name for name, _ in flow.outputs.values())
    idle = [key for key in unnamed_inputs if flow.inputs.get(key, ("",))[0] not in needed]
    inputs = {key: tensor for key, tensor in flow.inputs.items() if key not in idle}
    flow = named_ends(graph, replace(flow, inputs=inputs).pruned(), signature)
    proto = assemble_graph(graph, without_hints(flow.body))
    meta.model.source.restore_tensors(proto)
    clear_devices(proto)
    return proto, flow
