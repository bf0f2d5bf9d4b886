"""Which layers the changes to nodes and weights lie in."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.layer_wording import layer_details
from tb_modelview.analysis.diff.structure import NodeChange, structure
from tb_modelview.analysis.diff.values import WeightChange
from tb_modelview.analysis.layers.tree import Layer, layer_tree
from tb_modelview.model.meta_graph import MetaGraph

# Each signature's layers take a pass over its graph, and thousands of signatures may share one.
MOST_SIGNATURES = 8
Status = Literal["added", "removed", "changed"]


@dataclass(frozen=True, kw_only=True)
class LayerChange:
    signature: str
    status: Status
    name: str  # in the old model if it was removed
    kind: str
    node: str  # the first that was added, removed or changed
    node_count: int  # of those
    details: tuple[str, ...] = ()  # each ends a sentence that begins with the name


def layer_pairs(old: MetaGraph, new: MetaGraph, old_key: str, key: str) -> dict[Layer, Layer]:
    """Old to new: the two that share most of their nodes, or else have one name."""
    before, after = layer_tree(old, Subject(old_key)).leaf_of, layer_tree(new, Subject(key)).leaf_of
    nodes = structure(old, new, old_key, key).pairs.items()
    votes = Counter((before[a], after[b]) for a, b in nodes if a in before and b in after)
    named = {layer.name: layer for layer in after.values()}
    namesakes = [(a, named[a.name]) for a in dict.fromkeys(before.values()) if a.name in named]
    pairs: dict[Layer, Layer] = {}
    taken = set()
    for a, b in [*(pair for pair, _ in votes.most_common()), *namesakes]:
        if a not in pairs and b not in taken:
            pairs[a] = b
            taken.add(b)
    return pairs


def weights_with_layers(
    meta: MetaGraph, keys: Sequence[str], weights: Sequence[WeightChange]
) -> list[WeightChange]:
    waiting = {node for weight in weights if weight.role != "optimizer" for node in weight.nodes}
    readers: dict[str, str] = {}
    for key in keys[:MOST_SIGNATURES]:
        if waiting <= readers.keys():
            break
        tree = layer_tree(meta, Subject(key))
        for user, holders in tree.members.held.items():
            if (layer := tree.leaf_of.get(user)) and not layer.is_side:
                for holder in filter(None, holders):
                    readers.setdefault(holder.origin, layer.name)
    placed = []
    for weight in weights:
        layer_name = next((readers[node] for node in weight.nodes if node in readers), None)
        placed.append(replace(weight, layer=layer_name))
    return placed


def nodes_with_layers(
    old: MetaGraph,
    new: MetaGraph,
    old_keys: Mapping[str, str],
    changes: Sequence[NodeChange],
    weights: Sequence[WeightChange],
) -> tuple[tuple[NodeChange, ...], tuple[LayerChange, ...]]:
    by_signature: dict[str, list[NodeChange]] = {}
    for change in changes:
        by_signature.setdefault(change.signature, []).append(change)
    reshaped: dict[str | None, list[WeightChange]] = {}
    for weight in weights:
        if weight.status == "reshaped":
            reshaped.setdefault(weight.layer, []).append(weight)
    names: dict[NodeChange, str] = {}
    layers: list[LayerChange] = []
    for key, own in list(by_signature.items())[:MOST_SIGNATURES]:
        for (layer, status), found in _by_layer(old, new, old_keys[key], key, own).items():
            names.update(dict.fromkeys(found, layer.name))
            resized = reshaped.get(layer.name, [])
            layers.append(
                LayerChange(
                    signature=key,
                    status=status,
                    name=layer.name,
                    kind=layer.kind,
                    node=found[0].node,
                    node_count=len(found),
                    details=layer_details(layer.kind, found, resized)
                    if status == "changed"
                    else (),
                )
            )
    return tuple(replace(change, layer=names.get(change)) for change in changes), tuple(layers)


def _by_layer(
    old: MetaGraph, new: MetaGraph, old_key: str, key: str, changes: Sequence[NodeChange]
) -> dict[tuple[Layer, Status], list[NodeChange]]:
    before, after = layer_tree(old, Subject(old_key)).leaf_of, layer_tree(new, Subject(key)).leaf_of
    pairs = layer_pairs(old, new, old_key, key)
    kept_nodes = structure(old, new, old_key, key).pairs.values()
    kept = {*pairs.values(), *(after[name] for name in kept_nodes if name in after)}
    found: dict[tuple[Layer, Status], list[NodeChange]] = {}
    for change in changes:
        layer = (before if change.status == "removed" else after).get(change.node)
        if layer is None:
            continue
        status: Status
        if change.status == "removed":
            layer, status = (pairs[layer], "changed") if layer in pairs else (layer, "removed")
        else:
            status = "changed" if layer in kept else "added"
        found.setdefault((layer, status), []).append(change)
    return found
