"""What is drawn over a scene once it is there: shapes, cost, a trace, search results."""

from dataclasses import dataclass
from itertools import islice

from tb_modelview.analysis.dataflow.flows import Subject, flow_facts
from tb_modelview.analysis.graph_view.locating import find_box
from tb_modelview.analysis.graph_view.outline import Outline, members
from tb_modelview.analysis.graph_view.scene import Scene
from tb_modelview.analysis.structure.ops import node_text
from tb_modelview.analysis.structure.paging import matcher
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import tensor_type
from tb_modelview.shapes.inputs import Overrides

_MOST_HITS = 200


@dataclass(frozen=True)
class SceneShapes:
    edges: tuple[str, ...]  # in the order of the scene's edges


@dataclass(frozen=True)
class SceneValues:
    values: dict[str, float]  # by item


@dataclass(frozen=True, kw_only=True)
class SearchHit:
    id: str
    op: str


@dataclass(frozen=True, kw_only=True)
class SearchHits:
    total: int
    hits: tuple[SearchHit, ...]


def edge_shapes(meta: MetaGraph, subject: Subject, shown: Scene, wanted: Overrides) -> SceneShapes:
    from tb_modelview.shapes.engine import fact_of

    facts, _ = flow_facts(meta, subject, wanted)

    def label(tensor: tuple[str, int]) -> str:
        dtype, shape = fact_of(facts, tensor)[:2]
        return (dtype or "") if shape is None else tensor_type(dtype, shape)

    return SceneShapes(
        tuple(
            f"{edge.count} tensors" if edge.count > 1 else "".join(map(label, edge.tensors))
            for edge in shown.edges
        )
    )


def summed(outline: Outline, shown: Scene, by_box: dict[str, float]) -> SceneValues:
    boxes = outline.picture.boxes
    totals = {
        item.id: sum(
            by_box.get(box.id, 0) for box in members(outline.groups.get(item.id) or boxes[item.id])
        )
        for item in shown.items
    }
    return SceneValues({name: total for name, total in totals.items() if total})


def traced(outline: Outline, start: str, downstream: bool) -> dict[str, float]:
    boxes = outline.picture.boxes
    neighbours = {name: [link.source for link in box.links] for name, box in boxes.items()}
    if downstream:
        upstream, neighbours = neighbours, {}
        for name, sources in upstream.items():
            for source in sources:
                neighbours.setdefault(source, []).append(name)
    item = outline.groups.get(start) or boxes.get(start)
    found = [box.id for box in members(item)] if item else []
    seen = dict.fromkeys(found, 1.0)
    for name in found:
        fresh = [other for other in neighbours.get(name, ()) if other not in seen]
        seen.update(dict.fromkeys(fresh, 1.0))
        found += fresh
    return seen


def search(meta: MetaGraph, outline: Outline, text: str) -> SearchHits:
    """What the text names comes first; then matches in names and ops; then those in attributes."""
    matches = matcher(text)
    named, others = [], []
    for box in outline.picture.boxes.values():
        if matches(f"{box.id}\n{box.node.op}\n{box.key}"):
            named.append(box)
        elif len(named) < _MOST_HITS and matches(
            "\n".join([node_text(box.node), *(n.name for n in box.attached)])
        ):
            others.append(box)
    ops = {box.id: box.node.op for box in named + others}
    if meant := find_box(meta, outline, text.strip()):
        group = outline.groups.get(meant)
        op = group.main_ops[0] if group else outline.picture.boxes[meant].node.op
        ops = {meant: op} | ops
    hits = [SearchHit(id=name, op=op) for name, op in islice(ops.items(), _MOST_HITS)]
    return SearchHits(total=len(ops), hits=tuple(hits))
