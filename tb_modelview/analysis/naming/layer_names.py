"""The names of a flow, with those of its layers as the summary prints them."""

from __future__ import annotations

from tb_modelview.analysis.dataflow.flows import Subject, shown_flow
from tb_modelview.analysis.layers.tree import layer_tree
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.names import Meaning, Namespace


def flow_names(meta: MetaGraph, subject: Subject) -> Namespace:
    flow = shown_flow(meta, subject)

    def layer_named(text: str) -> Meaning | None:
        from tb_modelview.analysis.layers.entries import entry_named, model_entry

        tree = layer_tree(meta, subject)
        model = meta.memo.get(
            ("entries", tree), lambda: model_entry(tree), lambda _: len(tree.members.nodes)
        )
        entry = entry_named(model, text)
        if entry is None:
            return None
        calls = (entry.feeder or entry).calls
        if not entry.path.endswith("/") and entry.path.endswith(f"/{calls[0].label}"):
            return Meaning(tensors=((entry.path, 0),))  # it is named after a node, and means that
        tensors = tuple(tensor for call in calls for tensor in tree.results(call))
        return Meaning(tensors=tensors, scope=entry.path if entry.path.endswith("/") else None)

    return Namespace(meta.graph, flow.body, flow.inputs, flow.outputs, layer_named)
