"""What is drawn over a scene once it is there: shapes, their conflicts, and values such as cost."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tb_modelview.analysis.dataflow.flows import Subject, flow_facts
from tb_modelview.analysis.graph_view.edges import Edges, SceneEdge
from tb_modelview.analysis.graph_view.groups import members
from tb_modelview.analysis.graph_view.locating import box_of_tensor
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.graph_view.scene import Scene
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.phrases import tensor_type
from tb_modelview.shapes.inputs import Overrides

if TYPE_CHECKING:
    from tb_modelview.shapes.engine import Facts, Inference

_MOST_CONFLICTS = 50


@dataclass(frozen=True, kw_only=True)
class SceneConflict:
    node: str
    item: str | None  # the card that has it; None if the scene leaves it out
    message: str


@dataclass(frozen=True, kw_only=True)
class SceneShapes:
    edges: tuple[str, ...]  # in the order of the scene's edges
    conflicts: tuple[SceneConflict, ...]


@dataclass(frozen=True)
class SceneValues:
    values: dict[str, float]  # by item


def scene_shapes(
    meta: MetaGraph, subject: Subject, outline: Outline, shown: Scene, wanted: Overrides
) -> SceneShapes:
    facts, inference = flow_facts(meta, subject, wanted)
    # Only where a card is one op, and more than its first output is used.
    numbered = {name for edge in shown.edges for name, port in edge.tensors if port}

    def label(edge: SceneEdge) -> str:
        if edge.count != 1:
            return f"{edge.count} tensors" if edge.count else ""
        name, port = edge.tensors[0]
        text = type_label(outline, facts, (name, port))
        return f":{port} {text}" if name in numbered and name == edge.source else text

    edges = Edges(outline, {item.id for item in shown.items if not item.open})
    conflicts = conflicts_in(outline, edges, inference)
    return SceneShapes(edges=tuple(map(label, shown.edges)), conflicts=conflicts)


def type_label(outline: Outline, facts: Facts, tensor: Tensor) -> str:
    from tb_modelview.shapes.engine import fact_of

    source = outline.picture.boxes[tensor[0]]
    dtype, shape = fact_of(facts, source.node.inputs[0] if source.role == "result" else tensor)[:2]
    return (dtype or "") if shape is None else tensor_type(dtype, shape)


def conflicts_in(outline: Outline, edges: Edges, inference: Inference) -> tuple[SceneConflict, ...]:
    conflicts = []
    for name, message in list(inference.conflicts_here.items())[:_MOST_CONFLICTS]:
        box = box_of_tensor(outline, (name, 0)) or name
        conflicts.append(SceneConflict(node=name, item=edges.holder(box), message=message))
    return tuple(conflicts)


def summed(
    outline: Outline,
    shown: Scene,
    by_box: dict[str, float],
    combine: Callable[[Iterable[float]], float] = sum,
) -> SceneValues:
    boxes = outline.picture.boxes
    totals = {
        item.id: combine(
            by_box.get(box.id, 0) for box in members(outline.groups.get(item.id) or boxes[item.id])
        )
        for item in shown.items
    }
    return SceneValues({name: total for name, total in totals.items() if total})
