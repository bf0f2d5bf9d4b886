"""Tables of a graph's ops, nodes and tensors, as the file has them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tb_modelview.analysis.dataflow.flows import stored_facts
from tb_modelview.analysis.structure.paging import Query, select
from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import Shape, element_count
from tb_modelview.formats.quantization import Quantization
from tb_modelview.formats.stablehlo.program import Program
from tb_modelview.model.attributes import attr_texts
from tb_modelview.model.body import Node
from tb_modelview.model.endpoints import own_shape
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.payloads import CALL, OUTPUT_TYPES
from tb_modelview.model.programs.opened import (
    decoded,
    opened,
    program_calls,
    unread_findings,
    wholly_opened,
)
from tb_modelview.model.questions import require_answer
from tb_modelview.model.refs import tensor_name
from tb_modelview.phrases import natural_order, tensor_type
from tb_modelview.results import OPTIONAL
from tb_modelview.shapes.inputs import Overrides

if TYPE_CHECKING:
    from tb_modelview.shapes.facts import Fact


@dataclass(frozen=True, kw_only=True)
class OpCounts:
    op_counts: dict[str, int]
    custom_ops: tuple[str, ...]
    functions: tuple[str, ...]
    stablehlo_op_counts: dict[str, int] | None  # None if a program could not be read
    stablehlo_functions: tuple[str, ...]
    findings: tuple[Finding, ...]

    @property
    def together(self) -> dict[str, int]:
        return self.op_counts | (self.stablehlo_op_counts or {})


@dataclass(frozen=True, kw_only=True)
class NodeRow:
    name: str
    op: str
    function: str | None
    device: str
    inputs: tuple[str, ...]
    consumers: tuple[str, ...]
    output_count: int | None
    attributes: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class NodeTable:
    total: int
    nodes: tuple[NodeRow, ...]


@dataclass(frozen=True, kw_only=True)
class TensorRow:
    name: str
    function: str | None
    op: str
    dtype: str | None
    shape: Shape
    recorded_shape: Shape
    stopped_by: str | None
    # Of a TFLite file.
    quantization: Quantization | None = field(default=None, metadata=OPTIONAL)
    stored_name: str | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True, kw_only=True)
class TensorTable:
    total: int
    tensors: tuple[TensorRow, ...]


def _nodes(meta: MetaGraph, signature: str | None) -> list[Node]:
    require_answer(meta.model, "graph")
    if signature is None:
        return [node for body in meta.graph.bodies() for node in body.listed]
    return [n for nodes in meta.signature_reach(meta.signature(signature)).values() for n in nodes]


def _is_argument(node: Node) -> bool:
    return node.op == "_Arg" and node.function is not None


def op_counts(meta: MetaGraph, signature: str | None = None) -> OpCounts:
    require_answer(meta.model, "graph")
    counts, functions = meta.graph.op_counts, set(meta.graph.functions)
    if signature is not None:
        nodes = _nodes(meta, signature)
        counts = meta.graph.count_ops([(node.proto for node in nodes if not _is_argument(node))])
        functions &= {node.function for node in nodes}
    custom = tuple(op for op in counts if meta.graph.is_custom(op))
    calls = program_calls(meta) if signature is None else [n for n in nodes if n.op == CALL]
    unread = unread_findings(meta, calls)
    return OpCounts(
        op_counts=counts,
        custom_ops=custom,
        functions=tuple(sorted(functions)),
        stablehlo_op_counts=None if unread else _program_op_counts(meta, calls),
        stablehlo_functions=_program_functions(meta, signature),
        findings=tuple(unread),
    )


def _program_op_counts(meta: MetaGraph, calls: list[Node]) -> dict[str, int]:
    counts = Counter[str]()
    for program in decoded(meta, calls).values():
        counts.update(program.op_counts if isinstance(program, Program) else {})
    return dict(sorted(counts.items()))


def _program_functions(meta: MetaGraph, signature: str | None) -> tuple[str, ...]:
    whole = _opened(meta, signature)
    names = whole.graph.functions.keys() - meta.graph.functions.keys()
    if names and signature is not None:
        names.intersection_update(whole.signature_reach(meta.signature(signature)))
    return tuple(sorted(names, key=natural_order))


def _opened(meta: MetaGraph, signature: str | None) -> MetaGraph:
    return wholly_opened(meta) if signature is None else opened(meta)


def shown_attributes(node: Node) -> dict[str, str]:
    """An op of another format has no attribute that begins with `_`: those are our own notes."""
    texts = attr_texts(node.proto)
    if OUTPUT_TYPES not in texts:
        return texts
    return {name: text for name, text in texts.items() if not name.startswith("_")}


def node_text(node: Node) -> str:
    """What a search looks through, a line for each part."""
    attributes = (f"{name}={text}" for name, text in shown_attributes(node).items())
    return "\n".join([node.name, node.op, node.function or "", node.proto.device, *attributes])


def node_row(graph: Graph, node: Node) -> NodeRow:
    return NodeRow(
        name=node.name,
        op=node.op,
        function=node.function,
        device=node.proto.device,
        inputs=(*map(tensor_name, node.inputs), *(f"^{name}" for name in node.controls)),
        consumers=tuple(
            user.name for user in graph.body(node.function).consumers.get(node.name, ())
        ),
        output_count=graph.output_count(node),
        attributes=shown_attributes(node),
    )


def node_table(
    meta: MetaGraph, query: Query, signature: str | None, op: str | None, sources: bool
) -> NodeTable:
    meta = _opened(meta, signature)
    graph = meta.graph
    nodes = [
        node
        for node in _nodes(meta, signature)
        if op in (None, node.op)
        and not _is_argument(node)
        and not (sources and node.predecessors())
    ]
    total, page = select(
        nodes,
        query,
        node_text,
        {
            "name": lambda node: node.name,
            "op": lambda node: node.op,
            "function": lambda node: node.function or "",
            "device": lambda node: node.proto.device,
            "inputs": lambda node: len(node.predecessors()),
            "consumers": lambda node: len(graph.body(node.function).consumers.get(node.name, ())),
            "output_count": lambda node: graph.output_count(node) or 0,
        },
    )
    return NodeTable(total=total, nodes=tuple(node_row(graph, node) for node in page))


def tensor_notes(
    graph: Graph, node: Node | None, port: int
) -> tuple[Quantization | None, str | None]:
    """Its quantization and its name, as a TFLite file has them."""
    if graph.translation is None or node is None:
        return None, None
    tensor = (node.origin, port)
    return graph.translation.quantization.get(tensor), graph.translation.stored_names.get(tensor)


def tensor_row(graph: Graph, node: Node, port: int, fact: Fact) -> TensorRow:
    recorded = own_shape(graph, node, port)
    name = tensor_name((node.name, port))
    quantization, stored_name = tensor_notes(graph, node, port)
    return TensorRow(
        quantization=quantization,
        stored_name=stored_name,
        name=name,
        function=node.function,
        op=node.op,
        dtype=fact.dtype,
        shape=fact.shape,
        recorded_shape=recorded,
        stopped_by=fact.stopped_by,
    )


def tensor_table(
    meta: MetaGraph, query: Query, signature: str | None, shapes: Overrides
) -> TensorTable:
    meta = _opened(meta, signature)
    facts = {name: stored_facts(meta, name, shapes) for name in (None, *meta.graph.functions)}
    tensors = [
        (node, port, fact)
        for node in _nodes(meta, signature)
        for port, fact in enumerate(facts[node.function].get(node.name, ()))
    ]
    total, page = select(
        tensors,
        query,
        lambda t: f"{t[0].name}:{t[1]}\n{t[0].op}\n{t[0].function or ''}\n{tensor_type(*t[2][:2])}",
        {
            "name": lambda t: (t[0].name, t[1]),
            "op": lambda t: t[0].op,
            "function": lambda t: t[0].function or "",
            "dtype": lambda t: t[2].dtype or "",
            "shape": lambda t: element_count(t[2].shape and tuple(map(abs, t[2].shape))) or 0,
        },
    )
    return TensorTable(
        total=total, tensors=tuple(tensor_row(meta.graph, *tensor) for tensor in page)
    )
