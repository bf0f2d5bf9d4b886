"""Boxes for the outputs of a graph that has no signature to name them."""

from dataclasses import replace

from tb_modelview.analysis.graph_view.picture import Box, Link, Picture
from tb_modelview.analysis.layers.tree import LayerTree
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.endpoints import NOT_RESULTS
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.names import OUTPUT_PREFIX
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.signatures import dense_parts

_MOST_LIKELY_OUTPUTS = 32


def with_likely_outputs(meta: MetaGraph, shown: Picture, layers: LayerTree | None) -> Picture:
    """Those of a graph without signatures. A training graph's are where its forward pass ends."""
    specs = dense_parts(meta.signature().outputs)
    ends = {key: parse_tensor(spec.name or "") for key, spec in specs.items()}
    if layers and layers.sides:
        ends = {node.name: (node.name, 0) for node in _forward_ends(layers)}
    if len(ends) > _MOST_LIKELY_OUTPUTS:
        return shown
    added = {}
    for key, tensor in ends.items():
        link = Link(*shown.folded.get(tensor, tensor))
        if link.source in shown.boxes:
            box = Box(OUTPUT_PREFIX + key, Node.new(key, "Output", [tensor]), [link], [])
            box.role, box.key = "output", key
            added[box.id] = box
    return replace(shown, boxes=shown.boxes | added) if added else shown


def _forward_ends(tree: LayerTree) -> list[Node]:
    """Of a training graph: what the forward pass makes of its weights and does not use."""
    members, nodes = tree.members, tree.flow.body.nodes
    in_bodies = tree.flow.branch_of
    learned: set[str] = set()
    found = []
    for node in members.nodes:
        is_weighted = members.weights(node) or node.op in groups.BRANCHING
        if is_weighted or any(name in learned for name, _ in node.inputs):
            learned.add(node.name)
        if node.name in tree.sides or node.name in in_bodies or node.name in members.preparing:
            continue
        # A loop gives out all its variables, wanted or not.
        giver = (
            nodes.get(node.inputs[0][0], node) if node.op == "Identity" and node.inputs else node
        )
        if node.op in NOT_RESULTS or giver.op in groups.EXITS or giver.op in groups.BRANCHING:
            continue
        is_used = any(user.name not in tree.sides for user in members.users.get(node.name, ()))
        if node.name in learned and tree.meta.graph.output_count(node) and not is_used:
            found.append(node)
    return found
