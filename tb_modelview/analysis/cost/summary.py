"""The table of layers that `model.summary()` gives, with FLOPs, for any model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tb_modelview.analysis.cost.by_layer import LayerCosts, layer_costs
from tb_modelview.analysis.dataflow.flows import Subject, flow_facts
from tb_modelview.analysis.layers.entries import Entry
from tb_modelview.analysis.layers.nested import leaves
from tb_modelview.analysis.layers.repeats import repeats_within
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import Shape, most_general, most_specific
from tb_modelview.memo import once
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import opened
from tb_modelview.model.refs import Tensor
from tb_modelview.shapes.engine import Facts, fact_of
from tb_modelview.shapes.inputs import Overrides

_OTHER_BATCH = 1009  # a prime, larger than what a model is likely to cut or pad a batch to


@dataclass(frozen=True, kw_only=True)
class SummaryRow:
    name: str
    kind: str
    output_shapes: tuple[Shape, ...]
    parameters: int
    flops: int
    complete: bool  # otherwise `flops` is a floor
    path: str  # as the explorer names it


@dataclass(frozen=True, kw_only=True)
class SummaryGroup:
    """A layer that holds others, with their subtotal."""

    total: SummaryRow
    first_row: int
    row_count: int


@dataclass(frozen=True, kw_only=True)
class SummaryRepeat:
    """Equal blocks, one after another. A block of several layers goes by its first."""

    members: tuple[str, ...]
    first_row: int
    rows_per_member: int
    depth: int  # how many groups are around it


@dataclass(frozen=True, kw_only=True)
class Summary:
    signature: str
    input_shapes: dict[str, Shape]  # that the FLOPs are for
    parameter_count: int
    flops: int
    complete: bool
    layers: tuple[SummaryRow, ...]
    groups: tuple[SummaryGroup, ...]  # each before those in it
    repeats: tuple[SummaryRepeat, ...]
    findings: tuple[Finding, ...]


def summary(
    meta: MetaGraph, subject: Subject, wanted: Overrides = (), depth: int | None = None
) -> Summary:
    if depth is not None and depth < 1:
        raise Refused("The depth must be 1 or more.")

    meta = opened(meta)

    def build() -> Summary:
        costs = layer_costs(meta, subject, wanted)
        table = _Table(costs, flow_facts(meta, subject, wanted)[0], depth)
        table.add_within(costs.model, 0)
        return Summary(
            signature=meta.signature(subject.signature).key,
            input_shapes=costs.nodes.input_shapes,
            parameter_count=sum(row.parameters for row in table.rows),
            flops=costs.nodes.flops,
            complete=costs.nodes.complete,
            layers=tuple(table.rows),
            groups=tuple(table.groups),
            repeats=tuple(sorted(table.repeats, key=lambda r: (r.first_row, r.depth))),
            findings=(*costs.nodes.findings(), *_parameter_findings(meta)),
        )

    return meta.memo.get(("summary", subject, wanted, depth), build, lambda s: len(s.layers))


def row_count(meta: MetaGraph, subject: Subject, depth: int | None) -> int:
    """How many layers that summary would have, without the work of making it."""

    def within(container: Entry, level: int) -> int:
        entries = container.children
        return sum(1 if _is_row(e, level, depth) else within(e, level + 1) for e in entries)

    return within(layer_costs(opened(meta), subject, ()).model, 0)


def _is_row(entry: Entry, level: int, most_depth: int | None) -> bool:
    return not entry.is_container or level + 1 == most_depth


def _parameter_findings(meta: MetaGraph) -> list[Finding]:
    found = model_weights(meta).listing.findings if meta.graph.programs else ()
    return [finding for finding in found if finding.code == "uncounted-constants"]


class _Table:
    def __init__(self, costs: LayerCosts, facts: Facts, most_depth: int | None) -> None:
        self._costs = costs
        self._facts = facts
        self._most_depth = most_depth
        self.rows: list[SummaryRow] = []
        self.groups: list[SummaryGroup] = []
        self.repeats: list[SummaryRepeat] = []

    def add_within(self, container: Entry, depth: int) -> None:
        starts: list[int] = []
        for entry in container.children:
            starts.append(len(self.rows))
            if _is_row(entry, depth, self._most_depth):
                self.rows.append(self._row(entry))
                continue
            place = len(self.groups)
            self.add_within(entry, depth + 1)
            if count := len(self.rows) - starts[-1]:
                group = SummaryGroup(total=self._row(entry), first_row=starts[-1], row_count=count)
                self.groups.insert(place, group)
        self.repeats += self._repeats(container, [*starts, len(self.rows)], depth)

    def _repeats(
        self, container: Entry, starts: Sequence[int], depth: int
    ) -> Iterator[SummaryRepeat]:
        children = container.children
        places = {call: place for place, entry in enumerate(children) for call in entry.calls}
        shared = {call for e in children if len(e.calls) > len(container.calls) for call in e.calls}
        for repeat in repeats_within(self._costs.tree, container.calls[0]):
            if any(layer in shared for block in repeat.blocks for layer in block):
                continue  # it has one row already
            firsts = [places[block[0]] for block in repeat.blocks]
            rows = [starts[place] for place in firsts]
            size, *others = {after - before for before, after in pairwise(rows)}
            if not others and size > 0 and rows[-1] + size <= starts[-1]:
                members = tuple(children[place].name for place in firsts)
                yield SummaryRepeat(
                    members=members, first_row=rows[0], rows_per_member=size, depth=depth
                )

    def _row(self, entry: Entry) -> SummaryRow:
        costs = self._costs
        parts = [costs.rows[leaf] for leaf in leaves(entry)]
        outputs = costs.outputs.get(entry) or entry.outputs(costs.nodes.facts)
        if entry.is_side:
            outputs = []  # hundreds of tensors leave a side, and none is its result
        return SummaryRow(
            name=entry.name,
            kind=entry.kind,
            output_shapes=tuple(map(self._shape, outputs)),
            parameters=sum(part.parameters for part in parts),
            flops=sum(part.flops for part in parts),
            complete=all(part.complete for part in parts),
            path=entry.path,
        )

    def _shape(self, tensor: Tensor) -> Shape:
        """An open batch stays open. A reshape may hide other sizes, which two batches then tell."""
        shape, of_one = fact_of(self._facts, tensor).shape, self._of_one(tensor)
        if of_one is None or (shape is not None and shape[1:] == of_one[1:]):
            return shape
        return most_specific(shape, most_general(of_one, fact_of(self._of_many, tensor).shape))

    def _of_one(self, tensor: Tensor) -> Shape:
        return fact_of(self._costs.nodes.facts, tensor).shape

    @once
    def _of_many(self) -> Facts:
        return self._costs.nodes.facts_with_batch(_OTHER_BATCH)
