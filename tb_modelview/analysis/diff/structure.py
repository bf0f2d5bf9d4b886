"""Which nodes of a signature were added, removed or changed."""

import zlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.matching import Vertex, match, stem
from tb_modelview.analysis.graph_view.picture import CONTROL, Box, Picture, picture
from tb_modelview.analysis.weights.rule import is_weight
from tb_modelview.analysis.weights.variables import variable_type
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.dtypes import dtype_name, shape_of
from tb_modelview.formats.values import constant_values, plain
from tb_modelview.model import op_groups as groups
from tb_modelview.model.attributes import attr_text
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import tensor_type

# These differ between two exports of one model.
_GENERATED = frozenset({"shared_name", "debug_name", "container", "token", "config_proto", "index"})
# Their constants are messages, which quote generated names.
_MESSAGE_OPS = ("Assert", "PrintV2", "StringFormat")
_LONGEST_SPELLED = 32
Description = dict[str, str]


@dataclass(frozen=True, kw_only=True)
class NodeChange:
    signature: str
    status: Literal["added", "removed", "changed"]
    node: str  # as the explorer names it; in the old model if it was removed
    op: str
    details: tuple[str, ...]
    layer: str | None = None  # that the node is in


@dataclass(kw_only=True)
class Structure:
    changes: list[NodeChange] = field(default_factory=list)
    pairs: dict[str, str] = field(default_factory=dict)  # old box to new box
    weights: dict[str, str] = field(default_factory=dict)  # old variable or constant to new


def _leaf_text(meta: MetaGraph, node: Node) -> str:
    tensor = constant_tensor(node)
    if tensor is None:
        return f"variable {tensor_type(*variable_type(meta, node))}"
    typed = tensor_type(dtype_name(tensor.dtype), shape_of(tensor.tensor_shape))
    if is_weight(node):  # its values belong to the weights' diff
        return typed
    try:
        values = constant_values(tensor, meta.model.source)
        if values.size <= 16:
            items = plain(values.whole())
            return f"{typed} {[stem(v) if isinstance(v, str) else v for v in items]}"
        return f"{typed} with checksum {values.checksum():08x}"
    except (Unreadable, Refused):
        return typed


def _function_text(meta: MetaGraph, node: Node) -> str:
    """A function that is not laid out (a dataset's, say) is compared by the ops in it."""
    graph = meta.graph
    return str(graph.count_ops(map(graph.node_protos, graph.reachable_functions([node.proto]))))


def describe(meta: MetaGraph, box: Box, is_opened: bool) -> Description:
    node, definition = box.node, meta.graph.op_def(box.node.op)
    parts = {"op": "call" if node.op in meta.graph.functions else node.op}
    if box.key:
        return {**parts, box.role: box.key, **_leaves(meta, box)}
    if node.op in groups.HOLDERS:
        return {**parts, "value": _leaf_text(meta, node)}
    defaults = {a.name: a.default_value for a in definition.attr} if definition else {}
    for name, value in node.proto.attr.items():
        if name[:1] == "_" or name in _GENERATED or defaults.get(name) == value:
            continue
        if value.HasField("func") or value.list.func:
            parts["calls"] = "" if is_opened else _function_text(meta, node)
        elif value.HasField("tensor") or value.ByteSize() > _LONGEST_SPELLED:
            parts[name] = f"checksum {zlib.crc32(value.SerializeToString()):08x}"
        else:
            parts[name] = attr_text(value)
    if node.proto.device:
        parts["device"] = node.proto.device
    if any(link.port > 0 for link in box.links):
        parts["ports"] = str([link.port for link in box.links if link.port != CONTROL])
    return parts if node.op in _MESSAGE_OPS else {**parts, **_leaves(meta, box)}


def _leaves(meta: MetaGraph, box: Box) -> Description:
    return {
        f"operand {index + 1}": _leaf_text(meta, node) for index, node in enumerate(box.attached)
    }


def _vertices(meta: MetaGraph, shown: Picture) -> tuple[dict[str, Vertex], dict[str, Description]]:
    owners = {branch.owner for branch in shown.flow.branches}
    described = {name: describe(meta, box, name in owners) for name, box in shown.boxes.items()}
    vertices = {}
    for name, box in shown.boxes.items():
        label: Hashable = frozenset(described[name].items())
        sources = tuple(link.source for link in box.links if link.port != CONTROL)
        vertices[name] = Vertex(op=described[name]["op"] + box.key, label=label, sources=sources)
    return vertices, described


def compare_structure(old: MetaGraph, new: MetaGraph, old_key: str, key: str) -> Structure:
    before, after = picture(old, Subject(old_key)), picture(new, Subject(key))
    return compare_pictures(old, new, before, after, key)


def compare_pictures(
    old: MetaGraph, new: MetaGraph, before: Picture, after: Picture, key: str
) -> Structure:
    (a, a_parts), (b, b_parts) = _vertices(old, before), _vertices(new, after)
    result = Structure(pairs=match(a, b))
    kept = set(result.pairs.values())
    for name, partner in result.pairs.items():
        was, now = a_parts[name], b_parts[partner]
        details = [
            f"{part}: {was.get(part, 'default')} → {now.get(part, 'default')}"
            for part in {**was, **now}
            if was.get(part) != now.get(part)
        ]
        sources = [result.pairs.get(source) for source in a[name].sources]
        # A new or removed input is reported itself; only a move among kept nodes is a rewiring.
        if (
            None not in sources
            and kept.issuperset(b[partner].sources)
            and tuple(sources) != b[partner].sources
        ):
            details.append("its inputs are wired differently")
        if details:
            result.changes.append(
                NodeChange(
                    signature=key,
                    status="changed",
                    node=partner,
                    op=now["op"],
                    details=tuple(details),
                )
            )
        leaves = [
            [n for n in (box.node, *box.attached) if is_weight(n)]
            for box in (before.boxes[name], after.boxes[partner])
        ]
        for x, y in zip(*leaves, strict=False):
            result.weights.setdefault(x.origin, y.origin)
    result.changes += [
        NodeChange(signature=key, status="added", node=n, op=b_parts[n]["op"], details=())
        for n in b
        if n not in kept
    ]
    result.changes += [
        NodeChange(signature=key, status="removed", node=n, op=a_parts[n]["op"], details=())
        for n in a
        if n not in result.pairs
    ]
    return result
