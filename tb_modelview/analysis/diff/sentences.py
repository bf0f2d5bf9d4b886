"""A whole diff in a few sentences, by layer."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.by_layer import LayerChange
from tb_modelview.analysis.diff.structure import NodeChange
from tb_modelview.analysis.diff.values import WeightChange
from tb_modelview.analysis.diff.wording import share_text
from tb_modelview.analysis.layers.tree import layer_tree
from tb_modelview.analysis.weights.rule import has_variable_parameters
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import counted, listed

_MOST_LAYERS = 8


def summary(
    old: MetaGraph,
    new: MetaGraph,
    old_keys: Mapping[str, str],
    layers: Sequence[LayerChange],
    nodes: Sequence[NodeChange],
    weights: Sequence[WeightChange],
) -> tuple[str, ...]:
    sentences: list[str] = []
    told: set[tuple[object, ...]] = set()
    for key in dict.fromkeys(change.signature for change in layers):
        own = [
            c for c in layers if c.signature == key and (c.status, c.name, c.details) not in told
        ]
        told.update((change.status, change.name, change.details) for change in own)
        names = _layer_names(old, old_keys[key]), _layer_names(new, key)
        prefix = "" if key == new.signature().key else f'In "{key}", '
        sentences += (prefix + sentence for sentence in _layer_sentences(own, *names))
    sentences += _loose_node_sentences(nodes)
    sentences += weight_sentences(weights, has_layers=bool(layers))
    if all(has_variable_parameters(m) and _is_a_bare_graph(m) for m in (old, new)):
        sentences.append("Neither holds values for its variables, so only the graphs are compared.")
    return tuple(sentences)


def _is_a_bare_graph(meta: MetaGraph) -> bool:
    return meta.model.kind != "saved_model" and not meta.model.checkpoint_files


def _layer_names(meta: MetaGraph, key: str) -> set[str]:
    return {layer.name for layer in layer_tree(meta, Subject(key)).leaf_of.values()}


def _layer_sentences(
    changes: Sequence[LayerChange], old_names: set[str], new_names: set[str]
) -> Iterator[str]:
    distinct = list({(change.status, change.name): change for change in changes}.values())
    for status, names, state in (("added", new_names, "new"), ("removed", old_names, "gone")):
        if blocks := _blocks([c for c in distinct if c.status == status], names):
            yield f"{listed(blocks, _MOST_LAYERS)} {'is' if len(blocks) == 1 else 'are'} {state}."
    changed = [change for change in distinct if change.status == "changed"]
    for change in changed[:_MOST_LAYERS]:
        yield f"{change.name} {', and '.join(change.details) or 'changed'}."
    if others := [change.name for change in changed[_MOST_LAYERS:]]:
        yield f"{counted(len(others), 'more layer')} changed: {listed(others)}."


def _prefixes(name: str) -> list[str]:
    """`block3/conv` and `block3_conv` both lie in `block3`, but `dense_3` in no `dense`."""
    return [name[: mark.start()] for mark in re.finditer(r"/|_(?!\d+(/|_|$))", name)]


def _blocks(changes: Sequence[LayerChange], all_names: set[str]) -> list[str]:
    """Layers that are all that a block has are told as that block."""
    told = {change.name for change in changes}
    others = [name for name in all_names if name not in told]
    shared = {prefix for name in others for prefix in (*_prefixes(name), name)}
    blocks: dict[str, list[LayerChange]] = {}
    for change in changes:
        block = next((p for p in _prefixes(change.name) if p and p not in shared), change.name)
        blocks.setdefault(block, []).append(change)
    return [
        f"{block} ({len(members):,} layers)" if len(members) > 1 else _with_kind(members[0])
        for block, members in blocks.items()
    ]


def _with_kind(change: LayerChange) -> str:
    return f"{change.name} ({change.kind})" if change.kind not in ("", change.name) else change.name


def _loose_node_sentences(nodes: Sequence[NodeChange]) -> Iterator[str]:
    """Inputs and outputs have findings of their own."""
    loose = [n for n in nodes if n.layer is None and n.op not in ("Output", "Placeholder")]
    if loose:
        names = listed(dict.fromkeys(node.node for node in loose), 3)
        yield f"{counted(len(loose), 'node')} outside the layers changed: {names}."


def weight_sentences(weights: Sequence[WeightChange], *, has_layers: bool) -> Iterator[str]:
    changed = [weight for weight in weights if weight.status == "changed"]
    in_layers = [weight for weight in changed if weight.layer and weight.role == "parameter"]
    if in_layers:
        layers = counted(len({weight.layer for weight in in_layers}), "layer")
        yield f"{layers} retrained, {_largest_move(in_layers)}."
    told = {id(weight) for weight in in_layers}
    if others := [weight for weight in changed if id(weight) not in told]:
        tensors = counted(len(others), "other tensor" if in_layers else "tensor")
        yield f"{tensors} changed, {_largest_move(others)}."
    states = {"new": "new", "removed": "gone", "reshaped": "of another shape or type"}
    for status, state in ({} if has_layers else states).items():
        if names := [weight.name for weight in weights if weight.status == status]:
            verb = "is" if len(names) == 1 else "are"
            yield f"{counted(len(names), 'tensor')} {verb} {state}: {listed(names, 3)}."


def _largest_move(weights: Sequence[WeightChange]) -> str:
    """Relative to the old values."""

    def size(weight: WeightChange) -> tuple[float, float]:
        figures = weight.relative_difference or 0, weight.largest_difference or 0
        relative, largest = (math.inf if math.isnan(figure) else figure for figure in figures)
        return relative, largest

    weight = max(weights, key=size)
    name = weight.name
    if weight.layer and weight.layer.rpartition("/")[2] not in name:
        name = f"{name} of {weight.layer}"
    share = share_text(weight)
    return f"the largest move in {name}{share}" if len(weights) > 1 else f"in {name}{share}"
