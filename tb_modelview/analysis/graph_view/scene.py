"""What is open in the explorer: its items, and the edges between siblings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.graph_view.families import family_of
from tb_modelview.analysis.graph_view.locating import find_box
from tb_modelview.analysis.graph_view.outline import Group, Outline, is_weighted, short_label
from tb_modelview.analysis.graph_view.picture import CONTROL, Box
from tb_modelview.analysis.weights.rule import is_noteworthy
from tb_modelview.analysis.weights.variables import variable_type
from tb_modelview.formats.dtypes import shape_of
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph

_MOST_ITEMS = 3000
_MOST_WEIGHTS = 4
_MOST_LAYER_NODES = 150


@dataclass(frozen=True, kw_only=True)
class SceneItem:
    id: str
    parent: str
    kind: Literal["node", "input", "output", "missing", "group", "section"]
    label: str
    ops: tuple[str, ...]
    family: str
    device: str
    weights: tuple[str, ...]
    node_count: int
    open: bool
    status: str  # in a diff


@dataclass(frozen=True, kw_only=True)
class SceneEdge:
    source: str
    target: str
    control: bool
    tensors: tuple[tuple[str, int], ...]  # the first few that travel on it
    count: int


@dataclass(frozen=True, kw_only=True)
class Crumb:
    id: str
    label: str


@dataclass(frozen=True, kw_only=True)
class Scene:
    root: str
    breadcrumbs: tuple[Crumb, ...]
    items: tuple[SceneItem, ...]
    edges: tuple[SceneEdge, ...]
    start: str | None  # the item to look at first
    revealed: str | None
    toggled: tuple[str, ...]  # what gives this scene without `reveal`
    node_count: int
    truncated: bool  # some groups were left closed to keep the scene drawable


@dataclass(frozen=True, kw_only=True)
class Viewpoint:
    root: str = ""
    toggled: tuple[str, ...] = ()  # groups that are not as they are by default
    reveal: str | None = None  # a box, or a node as the file names it


def scene(meta: MetaGraph, outline: Outline, view: Viewpoint) -> Scene:
    root = outline.groups.get(view.root, outline.root)
    revealed = find_box(meta, outline, view.reveal) if view.reveal else None
    path = outline.ancestors(revealed) if revealed else []
    root = root if not path or root in path else outline.root
    default = outline.default_open(root)
    opened = (default ^ set(view.toggled)) | {group.id for group in path if group is not root}
    items: list[SceneItem] = []
    edges: list[SceneEdge] = []
    pending, count, truncated = [root], len(root.children), False
    for group in pending:
        edges += _sibling_edges(group)
        for child in group.children:
            if isinstance(child, Box):
                items.append(_box_item(meta, child, group))
                continue
            is_open = child.id in opened and (count < _MOST_ITEMS or child in path)
            truncated |= child.id in opened and not is_open
            items.append(
                _group_item(
                    meta, child, group, is_open, child.status if outline.picture.is_diff else ""
                )
            )
            if is_open:
                pending.append(child)
                count += len(child.children)
    first, visible = outline.first_layer(root), {item.id for item in items}
    trail = [*(group.id for group in outline.ancestors(first.id)), first.id] if first else []
    crumbs = [
        Crumb(id=group.id, label=group.label) for group in (*outline.ancestors(root.id), root)
    ]
    start = next((name for name in reversed(trail) if name in visible), None)
    boxes = len(outline.picture.boxes)
    return Scene(
        root=root.id,
        breadcrumbs=tuple(crumbs[1:]),
        items=tuple(items),
        edges=tuple(edges),
        start=start,
        revealed=revealed,
        toggled=tuple(sorted(opened ^ default)),
        node_count=boxes,
        truncated=truncated,
    )


def _sibling_edges(group: Group) -> Iterator[SceneEdge]:
    for (source, target), links in group.edges.items():
        data = [(name, port) for name, port in links if port != CONTROL]
        yield SceneEdge(
            source=source, target=target, control=not data, tensors=tuple(data[:3]), count=len(data)
        )


def _weight_text(meta: MetaGraph, node: Node) -> str:
    tensor = constant_tensor(node)
    shape = variable_type(meta, node)[1] if tensor is None else shape_of(tensor.tensor_shape)
    parts = [
        part
        for part in node.name.split("/")
        if part not in ("ReadVariableOp", "resource", "part_0")
    ]
    sizes = "?" if shape is None else "×".join("?" if size < 0 else str(size) for size in shape)
    return f"{(parts or [node.name])[-1]} {sizes or 'scalar'}"


def _weights(meta: MetaGraph, boxes: Iterable[Box]) -> tuple[str, ...]:
    nodes = {node.name: node for box in boxes for node in box.attached}
    texts = [_weight_text(meta, node) for node in nodes.values() if is_noteworthy(node)]
    more = len(texts) - _MOST_WEIGHTS + 1
    return tuple(texts if more < 2 else [*texts[: _MOST_WEIGHTS - 1], f"and {more} more"])


def _box_item(meta: MetaGraph, box: Box, parent: Group) -> SceneItem:
    scope = parent.id.partition("§")[0]
    if box.key:
        label = box.key
    elif not scope:
        label = short_label(box)
    elif scope == f"{box.id}/":  # an If or While, in the group of its bodies
        label = box.id.rpartition("/")[2]
    else:
        label = box.id.removeprefix(scope)
    op, kind = box.node.op, box.role
    weights = _weights(meta, [box])
    device = box.node.proto.device
    return SceneItem(
        id=box.id,
        parent=parent.id,
        kind=kind,
        label=label,
        ops=(op,),
        family=family_of(op),
        device=device,
        weights=weights,
        node_count=1,
        open=False,
        status=box.status,
    )


def _group_item(
    meta: MetaGraph, group: Group, parent: Group, is_open: bool, status: str
) -> SceneItem:
    ops, count = group.main_ops, group.op_counts.total()
    boxes = group.boxes if count <= _MOST_LAYER_NODES else []
    weighted = [box for box in boxes if is_weighted(box)] or boxes
    weights = () if is_open or group.is_section else _weights(meta, weighted)
    devices = {box.node.proto.device for box in boxes or group.boxes[:1]}
    device = devices.pop() if len(devices) == 1 else "several"
    lookups = [box.node.op for box in weighted if is_weighted(box) and "Gather" in box.node.op]
    is_embedding = bool(lookups) and family_of(ops[0]) != "layer"
    ops = list(dict.fromkeys(lookups + ops)) if is_embedding else ops
    family = "layer" if is_embedding else family_of(ops[0])
    kind: Literal["group", "section"] = "section" if group.is_section else "group"
    return SceneItem(
        id=group.id,
        parent=parent.id,
        kind=kind,
        label=group.label,
        ops=tuple(ops[:3]),
        family=family,
        device=device,
        weights=weights,
        node_count=count,
        open=is_open,
        status=status,
    )
