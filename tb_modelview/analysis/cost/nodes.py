"""What each node of a flow costs in one call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from tb_modelview.analysis.cost.peak import HOLDING, bytes_of, peak_bytes
from tb_modelview.analysis.cost.program_rules import program_cost_rule
from tb_modelview.analysis.cost.rules import COST_RULES, FREE, CostRule
from tb_modelview.analysis.cost.runs import Runs
from tb_modelview.analysis.cost.trips import Trips
from tb_modelview.analysis.dataflow.flows import Subject, input_shapes, shown_flow
from tb_modelview.analysis.weights.rule import is_parameter
from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import Shape, element_count
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.payloads import CALL
from tb_modelview.model.programs.opened import opened, unread_findings
from tb_modelview.model.refs import Tensor
from tb_modelview.phrases import counted, listed
from tb_modelview.shapes.engine import Facts, Inference, fact_of
from tb_modelview.shapes.facts import Call, Conflict, Undetermined
from tb_modelview.shapes.inputs import Overrides

_HANDLES = ("resource", "variant")
_MOST_CONFLICTS = 20


@dataclass(frozen=True, kw_only=True)
class CostRow:
    """A node, an op type or a layer. Totals leave out what could not be costed."""

    name: str
    ops: tuple[str, ...]
    output_dtype: str | None
    output_shape: Shape
    flops: int
    parameters: int
    activation_bytes: int
    uncosted_nodes: int
    complete: bool  # otherwise `flops` is a floor
    runs: int  # in one call; of several nodes, the most
    node: str  # the one that gives its output, as the file names it
    path: str  # as the explorer names it: one of two calls has its own


class NodeCosts:
    def __init__(self, meta: MetaGraph, subject: Subject, wanted: Overrides) -> None:
        self._meta = meta
        self.flow = flow = shown_flow(meta, subject)
        self._owners = {branch.owner for branch in flow.branches}
        self._stated = Inference(meta.graph).infer(
            flow.body.pruned(name for name, _ in flow.inputs.values()),
            input_shapes(meta, subject, wanted),
        )
        self.input_shapes = self._with_batch(1)
        self._inference = Inference(meta.graph)
        self.facts = self._infer(self._inference, self.input_shapes)
        self._flops = {
            node.name: self._flops_of(node)
            for node in flow.body.ordered
            if (node.op not in groups.WIRING or self._hides_work(node))
            and not flow.tracer.is_plumbing(node.name)
        }
        self.runs = Runs(Trips(flow, self.facts), self.facts, self._flops)

    def _with_batch(self, size: int) -> dict[str, Shape]:
        shapes = {key: fact_of(self._stated, t).shape for key, t in self.flow.inputs.items()}
        return {key: (size, *s[1:]) if s and s[0] < 0 else s for key, s in shapes.items()}

    def _infer(self, inference: Inference, shapes: dict[str, Shape]) -> Facts:
        inputs = self.flow.inputs
        return inference.infer(self.flow.body, {inputs[key]: s for key, s in shapes.items()})

    def facts_with_batch(self, size: int) -> Facts:
        return self._infer(Inference(self._meta.graph), self._with_batch(size))

    @property
    def flops(self) -> int:
        return sum((count or 0) * self.runs.times(name) for name, count in self._flops.items())

    @property
    def complete(self) -> bool:
        is_whole = all(self._is_complete(name) for name in self._flops)
        return is_whole and not self.runs.open_loops and not self._inference.conflicts

    def _is_complete(self, name: str) -> bool:
        flops = self._flops.get(name, 0)
        is_floor = flops is None or (flops > 0 and self.runs.is_floor(name))
        return not is_floor or not self.runs.may_run(name)

    def _hides_work(self, node: Node) -> bool:
        is_call = node.op in groups.CALLS or node.op in groups.BRANCHING
        return is_call and node.name not in self._owners

    def _flops_of(self, node: Node) -> int | None:
        """Of one run. None if they cannot be told."""
        rule = _cost_rule(self._meta.graph, node)
        if rule is None:
            is_free = node.op in FREE or groups.describes_a_dataset(node.op)
            return 0 if is_free and not self._hides_work(node) else None
        inputs = [fact_of(self.facts, tensor) for tensor in node.inputs]
        output = fact_of(self.facts, (node.name, 0)).shape
        try:
            return rule(Call(self._meta.graph, node, inputs, ()), output)
        except (Undetermined, Conflict):
            return None

    @once
    def parameters(self) -> dict[str, int]:
        """Each weight counts at the first node that computes with it."""
        counts: dict[str, int] = {}
        seen: set[Hashable] = set()
        for holder, user in self.flow.tracer.uses(groups.HOLDERS):
            identity = self._meta.graph.programs.weight_identity(holder)
            if identity in seen or user.op in groups.MEASURING:
                continue
            seen.add(identity)
            if is_parameter(self._meta, holder):
                fact = fact_of(self.facts, (holder.name, 0))
                elements = element_count((fact.inner or fact).shape) or 0
                counts[user.name] = counts.get(user.name, 0) + elements
        return counts

    @once
    def _sizes(self) -> dict[Tensor, int | None]:
        """Of each tensor that is computed, and is not a view, a handle or a variable."""
        sizes: dict[Tensor, int | None] = {}
        consumed = {tensor for node in self.flow.body.listed for tensor in node.inputs}
        for name in self._flops:
            node = self.flow.body.nodes[name]
            if not self.runs.may_run(name) or node.op in groups.WIRING or _updates_in_place(node):
                continue
            for port, fact in enumerate(self.facts[name]):
                if fact.dtype in _HANDLES or (node.op in HOLDING and not port):
                    continue
                if (size := bytes_of(fact)) is not None:
                    sizes[name, port] = size
                elif not port or (name, port) in consumed:  # the others are a kernel's scratch
                    sizes[name, port] = None
        return sizes

    @property
    def has_all_sizes(self) -> bool:
        is_hidden = any(self._hides_work(self.flow.body.nodes[name]) for name in self._flops)
        return None not in self._sizes.values() and not self.runs.open_loops and not is_hidden

    def peak_bytes(self) -> int:
        sizes = {tensor: size for tensor, size in self._sizes.items() if size}
        ways = [self.runs]
        if self.runs.open_choices:  # the branch with the most FLOPs may not need the most memory
            by_node = Counter[str]()
            for (name, _), size in sizes.items():
                by_node[name] += size
            ways.append(Runs(self.runs.trips, self.facts, by_node))
        return peak_bytes(self.flow, self.facts, ways, sizes)

    @once
    def rows(self) -> dict[str, CostRow]:
        """In running order."""
        shown = (
            n for n in self.flow.body.ordered if n.name in self._flops or n.name in self.parameters
        )
        return {node.name: self._row(node) for node in shown}

    def _row(self, node: Node) -> CostRow:
        name, times = node.name, self.runs.times(node.name)
        first, flops = fact_of(self.facts, (name, 0)), self._flops.get(name, 0)
        memory = sum(self._sizes.get((name, port)) or 0 for port in range(len(self.facts[name])))
        return CostRow(
            name=name,
            ops=(node.op,),
            output_dtype=first.dtype,
            output_shape=first.shape,
            flops=(flops or 0) * times,
            parameters=self.parameters.get(name, 0),
            activation_bytes=memory * times,
            uncosted_nodes=int(flops is None and self.runs.may_run(name)),
            complete=self._is_complete(name),
            runs=times,
            node=node.origin,
            path=name,
        )

    def findings(self) -> Iterator[Finding]:
        for node, conflict in list(self._inference.conflicts.items())[:_MOST_CONFLICTS]:
            step = "Set input shapes that the model can take."
            message = f"{node}: {conflict}."
            yield Finding("shape-conflict", "error", message, nodes=(node,), next_step=step)
        yield from unread_findings(self._meta, (n for n in self.flow.body.listed if n.op == CALL))
        if uncosted := [row for row in self.rows.values() if row.uncosted_nodes]:
            ops = listed(dict.fromkeys(row.ops[0] for row in uncosted), 8)
            count = counted(len(uncosted), "node")
            message = f"{count} could not be costed ({ops}): the total is a floor."
            step = "Set the input shapes. Some ops have no rule, or sizes that depend on the data."
            nodes = tuple(row.node for row in uncosted)
            yield Finding("uncosted-nodes", "info", message, nodes=nodes, next_step=step)
        if loops := _origins(self.runs.open_loops):
            message = (
                f"The trips of {counted(len(loops), 'loop')} are not known, and one is counted: "
                "the total is a floor."
            )
            step = "Set the input shapes. Some loops end when the data says so."
            yield Finding("control-flow-counted-once", "info", message, nodes=loops, next_step=step)
        if choices := _origins(self.runs.open_choices):
            message = "Where the data chooses a branch, the dearest is counted."
            yield Finding("dearest-branch-counted", "info", message, nodes=choices)


def _cost_rule(graph: Graph, node: Node) -> CostRule | None:
    if graph.translation is None or node.origin not in graph.translation.records:
        return program_cost_rule(graph, node) or COST_RULES.get(node.op)
    if graph.translation.kind == "tflite":
        from tb_modelview.analysis.cost.tflite_rules import tflite_cost

        return tflite_cost
    from tb_modelview.analysis.cost.keras_rules import keras_cost

    return keras_cost


def _updates_in_place(node: Node) -> bool:
    return node.op in groups.UPDATES or node.op.startswith(("Apply", "SparseApply"))


def _origins(nodes: list[Node]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(node.origin for node in nodes))


def node_costs(meta: MetaGraph, subject: Subject, wanted: Overrides = ()) -> NodeCosts:
    meta = opened(meta)
    return meta.memo.get(
        ("node costs", subject, wanted),
        lambda: NodeCosts(meta, subject, wanted),
        lambda found: len(found.facts),
    )
