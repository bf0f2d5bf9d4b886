"""The tensors at which two stages can be compared, each placed by the kernels just before it.

    conv -> norm -> relu -> add -> relu          CONV_2D -> ADD
    {conv}  {conv}  {conv}  {conv, skip} ...     {conv}     {conv, skip}

Tensors of one size that follow the same kernels are a *group*. What leaves a group is the same in
both stages, however the layers in it were fused, split or named.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tb_modelview.analysis.dataflow.flows import running_nodes
from tb_modelview.analysis.diff.stages.scaling import keeps_values
from tb_modelview.analysis.diff.stages.units import Stage, Unit
from tb_modelview.analysis.layers.nested import leaves
from tb_modelview.formats.dtypes import is_float
from tb_modelview.model.body import Node
from tb_modelview.model.programs.opened import as_stored
from tb_modelview.model.refs import Tensor, tensor_name
from tb_modelview.shapes.engine import fact_of

Labels = frozenset[str]


@dataclass(frozen=True, kw_only=True)
class Point:
    tensor: str
    layer: str
    follows: Sequence[str]  # the kernels, by their layers in the old stage, or the inputs
    before: Sequence[str]  # the nearest points that it is computed from
    outputs: Sequence[str]  # the keys in the old stage of the outputs that it is
    has_kernel: bool
    is_idle: bool  # its layer only hands values on


def kernel_labels(old: Stage, new: Stage, kernels: Mapping[Unit, Unit]) -> list[dict[str, str]]:
    """For each stage, by node. All that are one layer in the old stage have one label."""
    labels: list[dict[str, str]] = [{}, {}]
    for a, b in kernels.items():
        ours, theirs = (
            [_outside_loops(s, node) for node in u.nodes] for s, u in ((old, a), (new, b))
        )
        calls = [layer.path if (layer := old.tree.leaf_of.get(node)) else node for node in ours]
        if len(ours) != len(theirs):  # one has unrolled a loop
            calls = calls[:1] * max(len(ours), len(theirs))
        for side, nodes in zip(labels, (ours, theirs), strict=True):
            side.update(zip(nodes, calls, strict=False))
    return labels


def _outside_loops(stage: Stage, node: Node) -> str:
    name = node.name
    while branch := stage.flow.branch_of.get(name):
        name = branch.owner
    return name


def points(
    stage: Stage,
    labels: Mapping[str, str],
    keys: tuple[Mapping[str, str], Mapping[str, str]],
    of_every_op: bool,
) -> list[Point]:
    """In running order. `keys` leads from its inputs and its outputs to those of the old stage."""
    flow, chosen = stage.flow, _chosen(stage, of_every_op)
    follows: dict[str, Labels] = {
        name: frozenset([f"input {keys[0].get(key, key)}"])
        for key, (name, _) in flow.inputs.items()
    }
    nearest: dict[str, frozenset[Tensor]] = {}
    for node in flow.body.ordered:
        if node.name in follows or node.name in stage.tree.members.preparing:
            continue
        data = [t for t in node.inputs if fact_of(stage.facts, t).dtype != "bool"]  # not masks
        inherited = frozenset[str]().union(*(follows.get(name, ()) for name, _ in data))
        follows[node.name] = frozenset([labels[node.name]]) if node.name in labels else inherited
        nearest[node.name] = frozenset[Tensor]().union(
            *({t} if t in chosen else nearest.get(t[0], ()) for t in data)
        )
    outputs: dict[Tensor, list[str]] = {}
    for key, tensor in flow.outputs.items():
        sources = (t for t in (tensor, flow.tracer.source(tensor)) if t in chosen)
        if key in keys[1] and (source := next(sources, None)):
            outputs.setdefault(source, []).append(keys[1][key])
    return [
        Point(
            tensor=tensor_name(tensor),
            layer=layer,
            follows=sorted(follows[tensor[0]]),
            before=sorted(map(tensor_name, nearest[tensor[0]])),
            outputs=outputs.get(tensor, ()),
            has_kernel=any(node.name in labels for node in nodes),
            is_idle=all(keeps_values(stage.meta.graph, node) for node in nodes),
        )
        for tensor, (layer, nodes) in chosen.items()
        if tensor[0] in nearest and follows[tensor[0]]
    ]


def _chosen(stage: Stage, of_every_op: bool) -> dict[Tensor, tuple[str, list[Node]]]:
    """Each real-valued tensor that can be fetched, with the layer and the nodes that give it."""
    graph, tree, stored = stage.meta.graph, stage.tree, as_stored(stage.meta)
    running = set(running_nodes(stored, stored.signature(stage.key)))
    found: dict[Tensor, tuple[str, list[Node]]] = {}
    for layer in leaves(tree.root):
        working = [node for node in layer.nodes if node.name not in tree.members.preparing]
        if of_every_op:
            ports = ((n, port) for n in working for port in range(graph.output_count(n) or 0))
            found |= {(node.name, port): (layer.name, [node]) for node, port in ports}
        elif working and not layer.is_side:
            found |= dict.fromkeys(tree.results(layer), (layer.name, working))

    def is_wanted(tensor: Tensor) -> bool:
        node, dtype = stage.flow.body.nodes[tensor[0]], fact_of(stage.facts, tensor).dtype
        if tensor[0] not in running or (graph.translation and node.function):
            return False
        if node.op == "SPACE_TO_BATCH_ND":  # the same values as before it, but shuffled
            return False
        if graph.translation and graph.translation.kind == "keras":
            return dtype is None or is_float(dtype)
        return is_float(dtype) or bool(
            graph.translation and (node.origin, tensor[1]) in graph.translation.quantization
        )

    wanted = filter(is_wanted, found)
    return {
        t: found[t]
        for t in sorted(wanted, key=lambda t: (tree.members.positions.get(t[0], 0), t[1]))
    }


def grouped(found: Sequence[Point], sizes: Mapping[str, int | None]) -> dict[object, list[Point]]:
    groups: dict[object, list[Point]] = {}
    for point in found:
        if point.tensor in sizes:
            groups.setdefault((*point.follows, sizes[point.tensor]), []).append(point)
    return groups
