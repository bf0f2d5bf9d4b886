"""What one call of a signature costs: FLOPs, parameters and activation bytes."""

from dataclasses import dataclass

from tb_modelview.analysis.cost.by_layer import layer_costs, summed
from tb_modelview.analysis.cost.nodes import CostRow
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import Shape
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import opened
from tb_modelview.shapes.inputs import Overrides


@dataclass(frozen=True, kw_only=True)
class Cost:
    signature: str
    input_shapes: dict[str, Shape]
    flops: int
    complete: bool  # otherwise `flops` is a floor
    parameters: int
    activation_bytes: int
    peak_activation_bytes: int
    activations_complete: bool  # otherwise both of those are floors
    uncosted_share: float  # of the nodes that compute something
    layers: tuple[CostRow, ...]
    by_op: tuple[CostRow, ...]
    by_node: tuple[CostRow, ...]
    findings: tuple[Finding, ...]


def cost(meta: MetaGraph, subject: Subject, wanted: Overrides = ()) -> Cost:
    meta = opened(meta)
    return meta.memo.get(
        ("cost", subject, wanted),
        lambda: _cost(meta, subject, wanted),
        lambda found: len(found.by_node),
    )


def _cost(meta: MetaGraph, subject: Subject, wanted: Overrides) -> Cost:
    layers = layer_costs(meta, subject, wanted)
    nodes, rows = layers.nodes, list(layers.nodes.rows.values())
    of_op: dict[str, list[CostRow]] = {}
    for row in rows:
        of_op.setdefault(row.ops[0], []).append(row)
    by_op = [summed(op, members) for op, members in of_op.items()]
    return Cost(
        signature=meta.signature(subject.signature).key,
        input_shapes=nodes.input_shapes,
        flops=nodes.flops,
        complete=nodes.complete,
        parameters=sum(row.parameters for row in layers.rows.values()),
        activation_bytes=sum(row.activation_bytes for row in rows),
        peak_activation_bytes=nodes.peak_bytes(),
        activations_complete=nodes.has_all_sizes,
        uncosted_share=sum(row.uncosted_nodes for row in rows) / max(len(rows), 1),
        layers=tuple(layers.rows.values()),
        by_op=tuple(sorted(by_op, key=lambda row: -row.flops)),
        by_node=tuple(rows),
        findings=tuple(nodes.findings()),
    )
