"""A graph as a converter sees it: inlined, with variables frozen and constants folded."""

from collections.abc import Container
from typing import Any, Literal, NamedTuple

from tb_modelview.analysis.audit.risky_ops import risk_of
from tb_modelview.formats.dtypes import Shape
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.frames import framed_nodes
from tb_modelview.model.inlined import Branch
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.shapes.engine import Facts, fact_of
from tb_modelview.shapes.facts import UNKNOWN, Fact
from tb_modelview.transforms.extract import Flow

Support = Literal["built_in", "fallback", "unsupported", "unknown"]
_WRITERS = groups.ops("AssignVariableOp AssignAddVariableOp AssignSubVariableOp")
_STATING_A_RANK = (
    groups.MEASURING
    | groups.LOOPS
    | groups.ops("""
    Reshape EnsureShape MatMul BatchMatMulV2 Conv2D DepthwiseConv2dNative Conv2DBackpropInput
""")
)


class Judgement(NamedTuple):
    support: Support
    detail: str = ""  # what about the node decides, where its op alone does not


BUILT_IN = Judgement("built_in")


class Habits(NamedTuple):
    """Where converters differ in what they make of a graph before they look at its ops."""

    dropped: frozenset[str] = frozenset({"Assert"})  # with all that only they need
    never_folded: frozenset[str] = frozenset()
    prunes_branches: bool = False  # of the results that only a gradient needs


class Seen:
    def __init__(self, meta: MetaGraph, flow: Flow, facts: Facts, habits: Habits) -> None:
        self._habits = habits
        self.graph = meta.graph
        self.flow = flow
        self.facts = facts

    def attr(self, node: Node, name: str, fallback: Any = None) -> Any:
        return self.graph.attr(node, name, fallback)

    def input(self, node: Node, index: int) -> Fact:
        return fact_of(self.facts, node.inputs[index]) if index < len(node.inputs) else UNKNOWN

    def source(self, node: Node, index: int = 0) -> Node | None:
        """Of an input."""
        tensors = node.inputs[index : index + 1]
        return self.flow.tracer.source_node(tensors[0]) if tensors else None

    def users(self, node: Node) -> list[Node]:
        """Those that compute with its values, past any copies."""
        found: list[Node] = []
        pending = [node]
        for giver in pending:
            for user in self.flow.body.consumers.get(giver.name, ()):
                if all(name != giver.name for name, _ in user.inputs):
                    continue
                if user.op == "Identity" and user not in pending:
                    pending.append(user)
                else:
                    found.append(user)
        return found

    def is_result(self, node: Node) -> bool:
        return any(
            self.flow.tracer.source(end)[0] == node.name for end in self.flow.outputs.values()
        )

    def is_constant(self, node: Node, index: int) -> bool:
        """Of an input."""
        if index >= len(node.inputs):
            return False
        tensor = node.inputs[index]
        return (
            _is_known(self.input(node, index)) or self.flow.tracer.source(tensor)[0] in self.folded
        )

    def why_unranked(self, user: Node, index: int = 0) -> str | None:
        """Of an input. A converter knows no shape for what a table gives."""
        if self.input(user, index).shape is None:
            return "on a tensor of unknown rank"
        has_tables = "LookupTableFindV2" in self.graph.op_counts
        pending = [source] if has_tables and (source := self.source(user, index)) else []
        for node in pending:
            if node.op == "LookupTableFindV2":
                return "on a lookup's result, with no Reshape between"
            if node.op not in _STATING_A_RANK:
                sources = (self.source(node, place) for place in range(len(node.inputs)))
                pending += [found for found in sources if found and found not in pending]
        return None

    def needed(self, vanishing: Container[str]) -> list[Node]:
        """What is left to convert."""
        body, inside = self.flow.body, dict[str, list[Branch]]()
        for branch in self.flow.branches:
            inside.setdefault(branch.owner, []).append(branch)
        pending = [name for name, _ in self.flow.outputs.values()] or [n.name for n in body.ends]
        kept: set[str] = set()
        while pending:
            node = body.nodes.get(pending.pop())
            if node is None or node.name in kept or node.op in self._habits.dropped:
                continue
            kept.add(node.name)
            pending += node.controls
            if node.name not in self.folded:
                pending += [name for name, _ in node.inputs]
            for branch in self._taken(node, inside.get(node.name, [])):
                pending += self._wanted_results(node, branch)
                pending += [name for name in branch.nodes if self._has_effect(name)]
        left = (node for node in body.in_order(kept) if node.name not in self.folded)
        return [node for node in left if node.op not in vanishing]

    def _wanted_results(self, owner: Node, branch: Branch) -> list[str]:
        results = enumerate(name for name, _ in branch.results)
        is_whole = owner.op in groups.LOOPS or not self._habits.prunes_branches
        return [name for port, name in results if is_whole or (owner.name, port) in self._consumed]

    @once
    def _consumed(self) -> set[Tensor]:
        inputs = (tensor for node in self.flow.body.listed for tensor in node.inputs)
        results = (tensor for branch in self.flow.branches for tensor in branch.results)
        return {*inputs, *results, *self.flow.outputs.values()}

    def _taken(self, owner: Node, branches: list[Branch]) -> list[Branch]:
        condition = self.input(owner, 0)
        if owner.op in groups.IFS and _is_known(condition) and condition.value is not None:
            return [b for b in branches if b.choice == bool(condition.value.all())]
        return branches

    def _has_effect(self, name: str) -> bool:
        node = self.flow.body.nodes.get(name)
        return node is not None and self.graph.output_count(node) == 0 and node.op != "NoOp"

    @once
    def framed(self) -> set[str]:
        return framed_nodes(self.flow.body)

    @once
    def written(self) -> set[str]:
        """The variables that a call changes, which cannot be frozen."""
        writing = _WRITERS - self._habits.dropped
        writers = (node for node in self.flow.body.listed if node.op in writing)
        return {source.name for node in writers if (source := self.source(node))}

    @once
    def folded(self) -> set[str]:
        """Nodes that are computed once, since they depend on no input."""
        constant: set[str] = set()
        source = self.flow.tracer.source
        for node in self.flow.body.ordered:
            if node.op in groups.HOLDERS:
                is_folded = node.name not in self.written
            elif not self._can_fold(node):
                continue
            else:
                outputs = self.facts[node.name]
                is_folded = bool(outputs) and all(map(_is_known, outputs))
                is_folded |= bool(node.inputs) and all(
                    source(t)[0] in constant for t in node.inputs
                )
            if is_folded:
                constant.add(node.name)
        return constant

    def _can_fold(self, node: Node) -> bool:
        definition = self.graph.op_def(node.op)
        if definition is None or node.op in groups.PLACEHOLDERS or node.op.startswith("TensorList"):
            return False
        if (
            node.op in self._habits.never_folded
            or node.op == "_Arg"
            or node.op in groups.BRANCHING
            or node.op in groups.MERGES
        ):
            return False
        reads = node.op in ("ReadVariableOp", "ResourceGather", "ResourceGatherNd")
        return (reads or not definition.is_stateful) and risk_of(node.op) is None


def _is_known(fact: Fact) -> bool:
    return fact.value is not None and None not in list(fact.value.flat)


def is_static(shape: Shape) -> bool:
    return shape is not None and -1 not in shape
