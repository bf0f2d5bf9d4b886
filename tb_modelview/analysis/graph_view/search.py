"""Finding the boxes of an outline, and the nodes that are folded into them."""

from dataclasses import dataclass
from itertools import islice

from tb_modelview.analysis.graph_view.locating import box_of_tensor, find_box
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.structure.ops import node_text
from tb_modelview.analysis.structure.paging import matcher
from tb_modelview.model.meta_graph import MetaGraph

_MOST_HITS = 200


@dataclass(frozen=True, kw_only=True)
class SearchHit:
    id: str
    op: str


@dataclass(frozen=True, kw_only=True)
class SearchHits:
    total: int
    hits: tuple[SearchHit, ...]


def search(meta: MetaGraph, outline: Outline, text: str) -> SearchHits:
    """First what the text names; then matches in boxes, in folded nodes, and in attributes."""
    matches, boxes, nodes = matcher(text), outline.picture.boxes, outline.picture.flow.body.nodes
    ops = _named(meta, outline, text.strip())
    unmatched = []
    has_keys = bool(outline.picture.flow.outputs)
    for box in boxes.values():
        if box.role == "result" or (box.role == "output" and not has_keys):
            continue  # the file has no name for it
        if matches(f"{box.id}\n{box.node.op}\n{box.key}"):
            ops.setdefault(box.id, box.node.op)
        else:
            unmatched.append(box)
    for name, node in nodes.items():
        is_match = name not in boxes and matches(f"{name}\n{node.op}")
        if is_match and box_of_tensor(outline, (name, 0)):
            ops.setdefault(name, node.op)
    for box in unmatched:
        if len(ops) < _MOST_HITS and matches(node_text(box.node)):
            ops.setdefault(box.id, box.node.op)
    hits = [SearchHit(id=name, op=op) for name, op in islice(ops.items(), _MOST_HITS)]
    return SearchHits(total=len(ops), hits=tuple(hits))


def _named(meta: MetaGraph, outline: Outline, text: str) -> dict[str, str]:
    meant = find_box(meta, outline, text)
    if meant is None:
        return {}
    node = outline.picture.flow.body.nodes.get(text.removesuffix(":0"))
    if node and node.name not in outline.picture.boxes:
        return {node.name: node.op}
    group = outline.groups.get(meant)
    return {meant: group.main_ops[0] if group else outline.picture.boxes[meant].node.op}
