"""The side panel: everything about one node or group."""

from dataclasses import dataclass, replace
from itertools import chain, repeat

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.dataflow.flows import Subject, flow_facts
from tb_modelview.analysis.graph_view.groups import Group, members
from tb_modelview.analysis.graph_view.locating import find_box
from tb_modelview.analysis.graph_view.outline import Outline
from tb_modelview.analysis.graph_view.picture import CONTROL, Box, Link
from tb_modelview.analysis.layers.tree import Layer
from tb_modelview.analysis.structure.op_list import op_parts
from tb_modelview.analysis.structure.ops import shown_attributes, tensor_notes
from tb_modelview.analysis.weights.rule import is_noteworthy
from tb_modelview.analysis.weights.settings import holds_values
from tb_modelview.analysis.weights.tensor_values import values_at
from tb_modelview.errors import Refused, Unreadable, unknown
from tb_modelview.formats.dtypes import Shape
from tb_modelview.formats.values import constant_values
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.payloads import CALL
from tb_modelview.model.programs.opened import unread_findings
from tb_modelview.model.refs import Tensor, tensor_name
from tb_modelview.shapes.engine import Facts, fact_of
from tb_modelview.shapes.facts import Fact
from tb_modelview.shapes.inputs import Overrides

_PREVIEW = 12
_MOST_LISTED = 200


@dataclass(frozen=True, kw_only=True)
class Port:
    role: str  # as the OpDef names it
    tensor: str
    box: str | None  # what to select to see it
    dtype: str | None
    shape: Shape
    stopped_by: str | None
    weight: str | None  # the variable or constant behind it, as the file names it
    preview: str | None
    quantization: str | None = None
    stored_name: str | None = None  # in a TFLite file
    is_listed: bool = False  # a constant that the list of weights is sure to have


@dataclass(frozen=True, kw_only=True)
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
    layer: str | None = None  # that it is, or is in
    layer_kind: str = ""
    conflict: str | None = None  # among the shapes of its inputs
    source: str | None = None  # the line of Python that made a StableHLO op
    note: str | None = None  # why a program is not opened
    folded: str | None = None  # the node that was asked for, if it has no box of its own


def _preview(meta: MetaGraph, node: Node | None) -> str | None:
    if (tensor := constant_tensor(node)) is None:
        return None
    try:
        values = constant_values(tensor, meta.model.source)
        shown = values_at(values, (), _PREVIEW)[1]
    except (Unreadable, Refused) as error:
        return str(error)
    text = ", ".join(map(repr, shown))
    return f"{text}, …" if values.size > _PREVIEW else text


def details(
    meta: MetaGraph,
    subject: Subject,
    outline: Outline,
    name: str,
    wanted: Overrides,
    with_weights: bool = True,
) -> NodeDetails:
    item = find_box(meta, outline, name)
    if item is None:
        raise unknown("node", name, "this view", outline.picture.boxes)
    facts, inference = flow_facts(meta, subject, wanted)
    panel, group = _Panel(meta, outline, facts, with_weights), outline.groups.get(item)
    found = panel.of_group(group) if group else panel.of_box(outline.picture.boxes[item])
    layer = _layer_of(outline, group or outline.picture.boxes[item])
    asked = outline.picture.flow.body.nodes.get(name)
    return replace(
        found,
        layer=layer.name if layer else None,
        layer_kind=layer.kind if layer and not layer.is_side else "",
        conflict=inference.conflicts_here.get(item),
        folded=f"{asked.name} ({asked.op})" if asked and asked.name != item else None,
    )


def _layer_of(outline: Outline, item: Group | Box) -> Layer | None:
    if own := outline.layers_of(item):
        return own[-1] if own[-1].name else None
    first = members(item)[0].id
    is_part = isinstance(item, Box) or item.role == "scope"
    return outline.layers.leaf_of.get(first) if outline.layers and is_part else None


class _Panel:
    def __init__(self, meta: MetaGraph, outline: Outline, facts: Facts, with_weights: bool) -> None:
        self._meta = meta
        self._outline = outline
        self._shown = outline.picture
        self._with_weights = with_weights
        self._facts = facts

    def of_group(self, group: Group) -> NodeDetails:
        inside = {box.id for box in group.boxes}
        links = [link for link, _ in group.incoming]
        attached = [node for box in group.boxes for node in box.attached]
        variables = [Link(node.name, 0) for node in attached if node.op in groups.VARIABLES]
        leaving = self._leaving(inside)
        return NodeDetails(
            id=group.id,
            op=None,
            origin=None,
            device="",
            attributes={},
            inputs=self._unnamed_ports(links + variables),
            outputs=self._unnamed_ports([link for _, link in leaving]),
            controls=(),
            consumers=_users(leaving),
            functions=(),
            op_def=None,
            op_counts=dict(group.op_counts.most_common()),
        )

    def of_box(self, box: Box) -> NodeDetails:
        graph, node = self._meta.graph, box.node
        input_roles = chain((role for role, _ in graph.input_names(node)), repeat(""))
        # An argument is drawn from its first value and from its result, and not from the loop.
        is_linked = box.role == "argument" and box.links
        sources = [link for link in box.links if link.port != CONTROL] if is_linked else node.inputs
        inputs = list(map(self._port, input_roles, sources[:_MOST_LISTED]))
        attributes = shown_attributes(node)
        if not self._with_weights:
            held = [name for name in attributes if holds_values(name, node.proto.attr[name])]
            attributes |= dict.fromkeys(held, "left out")
            if node.op in groups.TABLE_IMPORTS:
                inputs = [replace(port, preview=None) for port in inputs]
        output_roles = [role for role, _ in graph.output_names(node)]
        output_roles = output_roles or [""] * len(self._facts.get(box.id, ()))
        outputs = [
            replace(self._port(role, (box.id, index)), tensor=tensor_name((box.id, index)))
            for index, role in enumerate(output_roles[:_MOST_LISTED])
        ]
        definition = None if node.op in graph.programs.ops else graph.op_def(node.op)
        unread = unread_findings(self._meta, [node] if node.op == CALL and not box.status else [])
        is_stored = box.role in ("node", "input", "argument") and box.status != "removed"
        return NodeDetails(
            id=box.id,
            op=node.op,
            origin=node.origin if is_stored else None,
            device=node.proto.device,
            attributes=attributes,
            inputs=tuple(inputs),
            outputs=tuple(outputs),
            controls=tuple(link.source for link in box.links if link.port == CONTROL),
            consumers=_users(self._leaving({box.id})),
            functions=tuple(graph.called_by([node.proto])),
            op_def=op_parts(definition) if definition else None,
            op_counts={},
            changes=box.changes,
            source=graph.programs.source_line(node) if is_stored else None,
            note=" ".join(f"{f.message} {f.next_step or ''}".strip() for f in unread) or None,
        )

    def _leaving(self, inside: set[str]) -> list[tuple[str, Link]]:
        """Each link from these boxes to another, with that one."""
        uses = sorted(use for name in inside for use in self._outline.uses.get(name, ()))
        return [(user, link) for _, user, link in uses if user not in inside]

    def _unnamed_ports(self, links: list[Link]) -> tuple[Port, ...]:
        tensors = [link for link in dict.fromkeys(links) if link.port != CONTROL]
        return tuple(self._port("", tensor) for tensor in tensors[:_MOST_LISTED])

    def _port(self, role: str, tensor: Tensor) -> Port:
        shown, giver = self._shown, self._shown.boxes.get(tensor[0])
        is_result = giver and giver.role == "result"
        fact = fact_of(self._facts, giver.node.inputs[0] if giver and is_result else tensor)
        source = shown.flow.tracer.source_node(tensor)
        holder = source if source and source.op in groups.HOLDERS else None
        if holder and shown.flow.tracer.views:  # it may have been broadcast on its way
            fact = fact_of(self._facts, (holder.name, 0))
        held = fact.inner if holder and fact.dtype == "resource" and fact.inner else fact
        box = shown.folded.get(tensor, tensor)[0]
        quantization, stored_name = tensor_notes(
            self._meta.graph, shown.flow.body.nodes.get(tensor[0]), tensor[1]
        )
        is_data = holder is not None and (is_noteworthy(holder) or _is_a_list_of_words(held))
        is_secret = is_data and not self._with_weights
        return Port(
            quantization=str(quantization) if quantization else None,
            stored_name=stored_name,
            is_listed=holder is not None and holder.op == groups.STORED_WEIGHT,
            role=role,
            tensor=holder.name if holder else tensor_name(tensor),
            box=box if box in shown.boxes else None,
            dtype=held.dtype,
            shape=held.shape,
            stopped_by=fact.stopped_by,
            weight=holder.origin if holder else None,
            preview=None if is_secret else _preview(self._meta, holder),
        )


def _is_a_list_of_words(fact: Fact) -> bool:
    return fact.dtype == "string" and fact.shape != ()


def _users(leaving: list[tuple[str, Link]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(user for user, _ in leaving))[:_MOST_LISTED]
