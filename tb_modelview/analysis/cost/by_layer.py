"""The cost of each layer, which Cost and the summary both show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tb_modelview.analysis.cost.nodes import CostRow, NodeCosts, node_costs
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.layers.entries import Entry, model_entry
from tb_modelview.analysis.layers.idle_weights import idle_parameters
from tb_modelview.analysis.layers.nested import leaves
from tb_modelview.analysis.layers.tree import LayerTree, layer_tree
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.shapes.engine import fact_of
from tb_modelview.shapes.inputs import Overrides


class LayerCosts:
    def __init__(self, tree: LayerTree, nodes: NodeCosts) -> None:
        self.tree = tree
        self.nodes = nodes
        self.model = model_entry(tree)
        layers = list(leaves(self.model))
        idle = idle_parameters(tree, layers)
        self.outputs = {entry: entry.outputs(nodes.facts) for entry in layers}
        self.rows = {entry: self._row(entry, idle.get(entry, 0)) for entry in layers}

    def _row(self, entry: Entry, idle: int) -> CostRow:
        rows = [self.nodes.rows[node.name] for node in entry.nodes if node.name in self.nodes.rows]
        total, output = summed(entry.name, rows), self.outputs[entry][0]
        fact = fact_of(self.nodes.facts, output)
        giver = self.tree.flow.body.nodes[output[0]]
        if giver.function is None and giver.name not in self.tree.meta.graph.main.nodes:
            giver = self.tree.flow.tracer.source_node(output) or giver  # inlining added it
        return replace(
            total,
            ops=total.ops or tuple(dict.fromkeys(node.op for node in entry.nodes)),
            output_dtype=fact.dtype,
            output_shape=fact.shape,
            parameters=total.parameters + idle,
            node=giver.origin,
            path=entry.path,
        )


def summed(name: str, rows: Sequence[CostRow]) -> CostRow:
    """With the output of the last."""
    dearest_first = sorted(rows, key=lambda row: -row.flops)
    return CostRow(
        name=name,
        ops=tuple(dict.fromkeys(row.ops[0] for row in dearest_first)),
        output_dtype=rows[-1].output_dtype if rows else None,
        output_shape=rows[-1].output_shape if rows else None,
        flops=sum(row.flops for row in rows),
        parameters=sum(row.parameters for row in rows),
        activation_bytes=sum(row.activation_bytes for row in rows),
        uncosted_nodes=sum(row.uncosted_nodes for row in rows),
        complete=all(row.complete for row in rows),
        runs=max((row.runs for row in rows), default=1),
        node=rows[-1].node if rows else "",
        path=rows[-1].path if rows else "",
    )


def layer_costs(meta: MetaGraph, subject: Subject, wanted: Overrides = ()) -> LayerCosts:
    return meta.memo.get(
        ("layer costs", subject, wanted),
        lambda: LayerCosts(layer_tree(meta, subject), node_costs(meta, subject, wanted)),
        lambda found: len(found.nodes.facts),
    )
