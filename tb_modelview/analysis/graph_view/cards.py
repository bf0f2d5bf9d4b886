"""What the explorer writes on the card of a box or a group."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from tb_modelview.analysis.graph_view.groups import Group, is_weighted, short_label
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.graph_view.picture import Box
from tb_modelview.analysis.layers.families import family_of, is_activation
from tb_modelview.analysis.layers.kinds import weight_shape
from tb_modelview.analysis.layers.nested import leaves
from tb_modelview.analysis.layers.scopes import function_name
from tb_modelview.analysis.layers.tree import Layer
from tb_modelview.analysis.structure.precision import precision_of
from tb_modelview.analysis.weights.rule import is_noteworthy
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import why_unread
from tb_modelview.phrases import counted

_MOST_WEIGHTS = 4
_MOST_LAYER_NODES = 150
_CLOSED = {
    "no jaxlib": "Install jaxlib to open it",
    "newer": "Needs a newer jaxlib to open",
    "damaged": "Damaged: it cannot be opened",
    "failed": "It could not be opened",
}
_GROUP_KINDS: dict[str, Literal["section", "repeat", "side"]] = {
    "section": "section",
    "repeat": "repeat",
    "side": "side",
}


@dataclass(frozen=True, kw_only=True)
class SceneItem:
    id: str
    parent: str
    kind: Literal[
        "node", "input", "output", "argument", "result", "missing",
        "group", "section", "repeat", "side",
    ]  # fmt: skip
    label: str
    caption: str  # such as the kind of layer that it is; empty if its ops say all that is known
    ops: tuple[str, ...]
    family: str
    device: str
    precision: str  # of a TFLite model: quantized, float or mixed
    weights: tuple[str, ...]
    node_count: int
    times: int  # of a repeat, how many blocks it has
    open: bool
    status: str  # in a diff


def box_card(meta: MetaGraph, outline: Outline, box: Box, parent: Group) -> SceneItem:
    layers = outline.layers_of(box) if box.role == "node" else []
    label, caption = box.key or _box_label(box, parent.scope), ""
    if layers and not layers[-1].is_container:
        label, caption = _title(layers), layers[-1].kind
    elif box.role == "node" and function_name(scope := box.id.split("/")[-2:][0]):
        if not parent.scope.endswith(f"{scope}/"):  # it is all that the function does
            label, caption = scope, _short_ops([box.node.op])
    elif box.role == "output" and not outline.picture.flow.outputs:
        caption = "likely output"
    if box.role == "node" and meta.graph.translation and (fused := _fused(meta, box.node)):
        caption = f"{caption or box.node.op}, {fused}"
    if not box.status and (unread := why_unread(meta, box.node)):
        caption = _CLOSED[unread.cause]
    return SceneItem(
        id=box.id,
        parent=parent.id,
        kind=box.role,
        label=label,
        caption=caption,
        ops=(box.node.op,),
        family=_family(label, caption, box.node.op),
        device=box.node.proto.device,
        precision=_precision(meta, [box]),
        weights=_weights(meta, outline, [box]),
        node_count=1,
        times=1,
        open=False,
        status=box.status,
    )


def _fused(meta: MetaGraph, node: Node) -> str | None:
    """The activation that is a part of a TFLite op or a Keras layer."""
    name = meta.graph.attr(node, "fused_activation_function") or meta.graph.attr(node, "activation")
    is_worth_telling = isinstance(name, str) and name not in ("NONE", "linear")
    return name.partition("(")[0] if is_worth_telling else None


def _precision(meta: MetaGraph, boxes: list[Box]) -> str:
    if meta.model.kind != "tflite":
        return ""
    found = {precision_of(meta.graph, box.node) for box in boxes if box.role == "node"} - {""}
    return "mixed" if len(found) > 1 else "".join(found)


def _box_label(box: Box, scope: str) -> str:
    if not scope:
        return short_label(box)
    if scope == f"{box.id}/":  # such as an If or While, in the group of its bodies
        return box.id.rpartition("/")[2]
    return box.id.removeprefix(scope)


def group_card(
    meta: MetaGraph, outline: Outline, group: Group, parent: Group, is_open: bool
) -> SceneItem:
    ops, count, layers = group.main_ops, group.op_counts.total(), outline.layers_of(group)
    boxes = group.boxes if count <= _MOST_LAYER_NODES else []
    weighted = [box for box in boxes if is_weighted(box)] or boxes
    devices = {box.node.proto.device for box in boxes or group.boxes[:1] if box.role != "result"}
    lookups = [
        box.node.op for box in weighted if is_weighted(box) and "gather" in box.node.op.lower()
    ]
    is_embedding = bool(lookups) and family_of(ops[0]) != "layer"
    ops = list(dict.fromkeys(lookups + ops)) if is_embedding else ops
    is_one_layer = group.role == "scope" and not (layers and layers[-1].is_container)
    label, caption = _title(layers) if layers else group.label, _caption(outline, group)
    if not caption and (function_name(label) or ops[0].startswith("stablehlo.")):
        caption = _short_ops(ops)
    return SceneItem(
        id=group.id,
        parent=parent.id,
        kind=_GROUP_KINDS.get(group.role, "group"),
        label=label,
        caption=caption,
        ops=tuple(ops[:3]),
        family="layer" if is_embedding else _family(label, caption, ops[0]),
        device="several" if len(devices) > 1 else "".join(devices),
        precision=_precision(meta, group.boxes),
        weights=_weights(meta, outline, weighted) if is_one_layer and not is_open else (),
        node_count=count,
        times=group.times,
        open=is_open,
        status=group.status if outline.picture.is_diff else "",
    )


def _short_ops(ops: list[str]) -> str:
    return ", ".join(op.removeprefix("stablehlo.") for op in ops[:3]) + "…" * (len(ops) > 3)


def _family(label: str, kind: str, op: str) -> str:
    """StableHLO has no op for most activations."""
    is_named_so = op.startswith("stablehlo.") and is_activation(function_name(label) or kind)
    return "activation" if is_named_so else family_of(op)


def _title(layers: list[Layer]) -> str:
    return "/".join(layer.label for layer in layers)


def _caption(outline: Outline, item: Group | Box) -> str:
    if isinstance(item, Group) and item.role == "repeat":
        first = item.children[0]
        while isinstance(first, Group) and first.role == "section":
            first = first.children[0]
        caption = _caption(outline, first)
        return f"{caption} each" if caption.endswith(" layers") else caption
    layers = outline.layers_of(item)
    if isinstance(item, Group) and item.layers:
        return _contents("", item.layers)
    if not layers:
        return ""
    layer = layers[-1]
    if layer.is_container:
        return _contents(layer.kind, [layer]) if outline.is_thorough else layer.kind
    ending = layer.nodes[-1].op
    is_activated = family_of(ending) == "activation" and len(layer.nodes) > 1
    has_weights = bool(outline.layers and outline.layers.members.weights_of(layer.nodes))
    return f"{layer.kind}, {ending}" if is_activated and has_weights else layer.kind


def _contents(kind: str, layers: Iterable[Layer]) -> str:
    size = counted(sum(1 for layer in layers for _ in leaves(layer)), "layer")
    return f"{kind}, {size}" if kind else size


def _weight_text(meta: MetaGraph, node: Node, label: str | None) -> str:
    shape = weight_shape(meta, node)
    parts = [
        part
        for part in node.name.split("/")
        if part not in ("ReadVariableOp", "resource", "part_0")
    ]
    sizes = "?" if shape is None else "×".join("?" if size < 0 else str(size) for size in shape)
    label = label or (parts or [node.name])[-1]
    if meta.model.kind == "tflite":  # without a scope, a weight goes by `CONV_2D.filter`
        label = label.rpartition(".")[2]
    return f"{label} {sizes or 'scalar'}"


def _weights(meta: MetaGraph, outline: Outline, boxes: Iterable[Box]) -> tuple[str, ...]:
    nodes = {node.name: node for box in boxes for node in box.attached}
    labels = outline.weight_labels
    texts = [_weight_text(meta, n, labels.get(n.name)) for n in nodes.values() if is_noteworthy(n)]
    more = len(texts) - _MOST_WEIGHTS + 1
    return tuple(texts if more < 2 else [*texts[: _MOST_WEIGHTS - 1], f"and {more} more"])
