"""Which layers the changes to nodes lie in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.structure import NodeChange
from tb_modelview.analysis.graph_view.picture import picture
from tb_modelview.analysis.layers.tree import Layer, layer_tree
from tb_modelview.model.meta_graph import MetaGraph

# Each signature's layers take a pass over its graph, and thousands of signatures may share one.
_MOST_SIGNATURES = 8


@dataclass(frozen=True, kw_only=True)
class LayerChange:
    signature: str
    status: Literal["added", "removed", "changed"]
    name: str  # in the old model if it was removed
    kind: str
    node: str  # the first that was added, removed or changed
    node_count: int  # of those


def with_layers(
    old: MetaGraph, new: MetaGraph, old_keys: Mapping[str, str], changes: Sequence[NodeChange]
) -> tuple[tuple[NodeChange, ...], tuple[LayerChange, ...]]:
    keys = list(dict.fromkeys(change.signature for change in changes))[:_MOST_SIGNATURES]
    placed: list[NodeChange] = []
    touched: dict[tuple[str, str], list[tuple[NodeChange, Layer]]] = {}
    for change in changes:
        layer = None
        if change.signature in keys:
            layer = layer_tree(*_side(old, new, old_keys, change)).leaf_of.get(change.node)
        if layer:
            touched.setdefault((change.signature, layer.name), []).append((change, layer))
        placed.append(replace(change, layer=layer.name) if layer else change)
    rolled_up = []
    for found in touched.values():
        change, layer = found[0]
        boxes = picture(*_side(old, new, old_keys, change)).boxes
        drawn = {node.name for node in layer.nodes if node.name in boxes}
        is_alike = all(other.status == change.status for other, _ in found)
        is_whole = is_alike and drawn <= {other.node for other, _ in found}
        rolled_up.append(
            LayerChange(
                signature=change.signature,
                status=change.status if is_whole else "changed",
                name=layer.name,
                kind=layer.kind,
                node=change.node,
                node_count=len(found),
            )
        )
    return tuple(placed), tuple(rolled_up)


def _side(
    old: MetaGraph, new: MetaGraph, old_keys: Mapping[str, str], change: NodeChange
) -> tuple[MetaGraph, Subject]:
    if change.status == "removed":
        return old, Subject(old_keys[change.signature])
    return new, Subject(change.signature)
