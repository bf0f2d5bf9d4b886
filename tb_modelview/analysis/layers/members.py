"""The nodes of a flow that belong to layers, with the variables and constants that each uses."""

from __future__ import annotations

from tb_modelview.analysis.weights.rule import is_weight
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.transforms.extract import Flow

_HANDING_ON = groups.PASSING | groups.READS | {"_Arg"}
_NO_WORK = groups.PLACEHOLDERS | groups.TABLES | groups.ops("NoOp _Retval")


class Members:
    """Inputs, holders and what only reads a holder are left out."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.nodes: list[Node] = []  # in running order
        self.held: dict[str, list[Node | None]] = {}  # for each input of a user, its holder
        self._weights: dict[str, list[Node]] = {}
        nodes, owners = flow.body.nodes, {branch.owner for branch in flow.branches}
        fed = {name for name, _ in flow.inputs.values()}
        for node in flow.body.ordered:
            if node.op in groups.HOLDERS or node.op in _NO_WORK or node.name in fed:
                continue
            if flow.tracer.is_plumbing(node.name):
                continue
            if node.op in _HANDING_ON or node.name in owners:
                source = flow.tracer.source_node((node.name, 0))
                if node.name in owners or not source or source.op not in groups.HOLDERS:
                    self.nodes.append(node)
                continue
            self.nodes.append(node)
            for index, tensor in enumerate(node.inputs):
                source = nodes.get(tensor[0])
                is_handed_on = tensor[0] in owners or tensor[0] in flow.tracer.views
                if source and (is_handed_on or source.op in _HANDING_ON):
                    source = flow.tracer.source_node(tensor)
                if source and source.op in groups.HOLDERS:
                    self.held.setdefault(node.name, [None] * len(node.inputs))[index] = source

    def weights(self, node: Node) -> list[Node]:
        if node.name not in self.held:
            return []
        if node.name not in self._weights:
            holders = filter(None, self.held[node.name])
            self._weights[node.name] = [holder for holder in holders if is_weight(holder)]
        return self._weights[node.name]

    def weights_of(self, nodes: list[Node]) -> set[Node]:
        return {weight for node in nodes for weight in self.weights(node)}

    @once
    def positions(self) -> dict[str, int]:
        return {node.name: position for position, node in enumerate(self.nodes)}

    @once
    def users(self) -> dict[str, list[Node]]:
        """Of each node's values. Control edges do not count."""
        found: dict[str, list[Node]] = {}
        for node in self.flow.body.ordered:
            for name in {name for name, _ in node.inputs}:
                found.setdefault(name, []).append(node)
        return found

    @once
    def preparing(self) -> set[str]:
        """The nodes that work only on sizes, constants and weights, and never on the data."""
        found: set[str] = set()
        positions, nodes = self.positions, self.flow.body.nodes
        fed = {name for name, _ in self.flow.inputs.values()}

        def is_data(name: str) -> bool:
            if name in positions:
                return name not in found
            return name in fed or name not in nodes or nodes[name].op in groups.PLACEHOLDERS

        for node in self.nodes:
            has_data = node.op == "_Arg" or any(is_data(name) for name, _ in node.inputs)
            if node.op in groups.MEASURING or (node.inputs and not has_data):
                found.add(node.name)
        return found
