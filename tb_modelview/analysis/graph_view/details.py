"""The side panel: everything about one node or group."""

from dataclasses import dataclass

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.dataflow.flows import Subject, flow_facts
from tb_modelview.analysis.graph_view.locating import find_box
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.graph_view.picture import CONTROL
from tb_modelview.analysis.structure.op_list import op_parts
from tb_modelview.analysis.weights.tensor_values import values_at
from tb_modelview.errors import Refused, Unreadable, unknown
from tb_modelview.formats.dtypes import Shape
from tb_modelview.formats.values import constant_values
from tb_modelview.model import op_groups as groups
from tb_modelview.model.attributes import attr_texts
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, tensor_name
from tb_modelview.shapes.engine import Facts, fact_of
from tb_modelview.shapes.inputs import Overrides

_PREVIEW = 12
_MOST_LISTED = 200


@dataclass(frozen=True)
class Port:
    role: str  # as the OpDef names it
    tensor: str
    box: str | None  # what to select to see it
    dtype: str | None
    shape: Shape
    stopped_by: str | None
    weight: str | None  # the variable or constant behind it, as the file names it
    preview: str | None


@dataclass(frozen=True)
class NodeDetails:
    id: str
    op: str | None  # None for a group
    origin: str | None
    device: str
    attributes: dict[str, str]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    controls: tuple[str, ...]
    consumers: tuple[str, ...]
    functions: tuple[str, ...]
    op_def: dict[str, str] | None
    op_counts: dict[str, int]
    changes: tuple[str, ...] = ()  # in a diff


def _preview(meta: MetaGraph, node: Node | None) -> str | None:
    if (tensor := constant_tensor(node)) is None:
        return None
    try:
        values = constant_values(tensor, meta.model.source)
        shown = values_at(values, (), _PREVIEW)[1]
    except (Unreadable, Refused) as error:
        return str(error)
    return ", ".join(map(repr, shown)) + ", …" * (values.size > _PREVIEW)


def details(
    meta: MetaGraph, subject: Subject, outline: Outline, name: str, wanted: Overrides
) -> NodeDetails:
    shown, graph = outline.picture, meta.graph
    item = find_box(meta, outline, name)
    if item is None:
        raise unknown("node", name, "this view", shown.boxes)
    facts: Facts = flow_facts(meta, subject, wanted)[0]

    def port(role: str, tensor: Tensor) -> Port:
        source = shown.flow.tracer.source_node(tensor)
        is_stored = source is not None and source.op in groups.HOLDERS
        box, fact = shown.folded.get(tensor, tensor)[0], fact_of(facts, tensor)
        held = fact.inner if fact.dtype == "resource" and is_stored and fact.inner else fact
        label = source.name if source and is_stored else tensor_name(tensor)
        weight = source.origin if source and is_stored else None
        known = (held.dtype, held.shape, fact.stopped_by, weight, _preview(meta, source))
        return Port(role, label, box if box in shown.boxes else None, *known)

    group = outline.groups.get(item)
    boxes = group.boxes if group else [shown.boxes[item]]
    inside = {box.id for box in boxes}
    leaving = [
        (b.id, link)
        for b in shown.boxes.values()
        if b.id not in inside
        for link in b.links
        if link.source in inside
    ]
    consumers = tuple(dict.fromkeys(user for user, _ in leaving))[:_MOST_LISTED]
    if group:
        arriving = [
            (n, p) for box in boxes for n, p in box.links if n not in inside and p != CONTROL
        ]
        arriving += [(n.name, 0) for box in boxes for n in box.attached if n.op in groups.VARIABLES]
        results = [(n, p) for _, (n, p) in leaving if p != CONTROL]
        inputs, outputs = (
            [port("", t) for t in list(dict.fromkeys(side))[:_MOST_LISTED]]
            for side in (arriving, results)
        )
        counts = dict(group.op_counts.most_common())
        return NodeDetails(
            item, None, None, "", {}, tuple(inputs), tuple(outputs), (), consumers, (), None, counts
        )
    box, node = boxes[0], boxes[0].node
    roles = [role for role, _ in graph.input_names(node)] + [""] * len(node.inputs)
    results = graph.output_names(node) or [("", 0)] * len(facts.get(box.id, ()))
    definition = graph.op_def(node.op)
    is_stored = box.role in ("node", "input") and box.status != "removed"
    return NodeDetails(
        item,
        node.op,
        node.origin if is_stored else None,
        node.proto.device,
        attr_texts(node.proto),
        tuple(
            port(role, tensor)
            for role, tensor in zip(roles, node.inputs[:_MOST_LISTED], strict=False)
        ),
        tuple(
            port(role, (box.id, index)) for index, (role, _) in enumerate(results[:_MOST_LISTED])
        ),
        tuple(link.source for link in box.links if link.port == CONTROL),
        consumers,
        tuple(graph.called_by([node.proto])),
        op_parts(definition) if definition else None,
        {},
        box.changes,
    )
