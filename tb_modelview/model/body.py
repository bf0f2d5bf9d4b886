"""The nodes of the main graph or of one function, indexed by name."""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import Any

from tb_modelview.formats import schema
from tb_modelview.memo import once
from tb_modelview.model.inlined import InlinedCall
from tb_modelview.model.op_groups import BACK_EDGES, MEASURING, MERGES
from tb_modelview.model.refs import Tensor, qualified

_BLIND = MEASURING | {"ZerosLike", "OnesLike"}


class Node:
    """`name`, `op` and the edges rule; `proto` gives the attributes, device and stored name."""

    __slots__ = ("controls", "function", "inputs", "name", "op", "proto")

    def __init__(
        self,
        name: str,
        op: str,
        inputs: Sequence[Tensor],
        controls: Sequence[str],
        proto: schema.NodeDef,
        function: str | None = None,
    ) -> None:
        self.name = name
        self.op = op
        self.inputs = inputs
        self.controls = controls
        self.proto = proto
        self.function = function

    @classmethod
    def new(
        cls,
        name: str,
        op: str,
        inputs: Sequence[Tensor] = (),
        after: Sequence[str] = (),
        **attr: Any,
    ) -> "Node":
        """Each attribute is an AttrValue, or a dict of its fields."""
        values = {k: schema.AttrValue(**v) if isinstance(v, dict) else v for k, v in attr.items()}
        return cls(name, op, inputs, after, schema.NodeDef(name=name, op=op, attr=values))

    @classmethod
    def unwired(cls, proto: schema.NodeDef, function: str | None) -> "Node":
        """A stored node without its edges, for which its body need not be indexed."""
        return cls(proto.name, proto.op, (), (), proto, function)

    def rewired(self, inputs: Sequence[Tensor], controls: Sequence[str], name: str = "") -> "Node":
        return Node(name or self.name, self.op, inputs, controls, self.proto, self.function)

    def with_proto(self, proto: schema.NodeDef) -> "Node":
        return Node(self.name, self.op, self.inputs, self.controls, proto, self.function)

    @property
    def origin(self) -> str:
        """Where the file has this node, whatever inlining has named it."""
        return qualified(self.proto.name, self.function)

    def predecessors(self) -> list[str]:
        return [*[name for name, _ in self.inputs], *self.controls]


class Body:
    """A function's arguments are nodes too, with the op `_Arg`."""

    def __init__(
        self,
        nodes: Iterable[Node],
        *,
        function: str | None = None,
        arguments: Sequence[str] = (),
        results: Sequence[Tensor] = (),
        effects: Sequence[str] = (),
        inlined_calls: Sequence[InlinedCall] = (),
        is_in_order: bool = False,
    ) -> None:
        self.listed = list(nodes)  # with any nodes whose name is taken
        self.nodes = {node.name: node for node in self.listed}
        self.function = function
        self.arguments = arguments
        self.results = results
        self.effects = effects  # nodes that run even though no result needs them
        self.inlined_calls = inlined_calls
        self._is_in_order = is_in_order and len(self.nodes) == len(self.listed)

    def with_nodes(self, nodes: Iterable[Node]) -> "Body":
        return Body(
            nodes,
            function=self.function,
            arguments=self.arguments,
            results=self.results,
            effects=self.effects,
            inlined_calls=self.inlined_calls,
        )

    @once
    def consumers(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for node in self.listed:
            for name in dict.fromkeys(node.predecessors()):
                found.setdefault(name, []).append(node)
        return found

    @once
    def ops(self) -> set[str]:
        return {node.op for node in self.listed}

    def with_op(self, ops: Collection[str]) -> list[Node]:
        """Asking for ops that the body lacks costs no pass over it."""
        return [] if self.ops.isdisjoint(ops) else [n for n in self.listed if n.op in ops]

    @once
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.nodes)}

    def in_order(self, names: set[str]) -> list[Node]:
        """These nodes as they are stored. A few of them cost no pass over all the others."""
        if len(names) * 4 > len(self.listed) or len(self.nodes) != len(self.listed):
            return [node for node in self.listed if node.name in names]
        present = [name for name in names if name in self.nodes]
        return [self.nodes[name] for name in sorted(present, key=self.positions.__getitem__)]

    def cutting(self, fed: Iterable[Tensor]) -> frozenset[Tensor]:
        """Those of the fed tensors that have anything behind them."""
        nodes = ((tensor, self.nodes.get(tensor[0])) for tensor in fed)
        return frozenset(t for t, n in nodes if n and (n.op != "Placeholder" or n.predecessors()))

    @once
    def consumed(self) -> set[str]:
        return {name for node in self.listed for name, _ in node.inputs}

    @once
    def awaited(self) -> set[str]:
        return {name for node in self.listed if node.controls for name in node.controls}

    @once
    def ends(self) -> list[Node]:
        """The nodes that no other depends on."""
        consumed, awaited = self.consumed, self.awaited
        return [n for name, n in self.nodes.items() if name not in consumed and name not in awaited]

    @once
    def ordered(self) -> list[Node]:
        """Inputs before their consumers, and otherwise as stored. Cycles are cut."""
        if self._is_in_order:
            return self.listed
        order: list[Node] = []
        waiting = dict(self.nodes)
        for first in self.nodes.values():
            if waiting.pop(first.name, None) is None:
                continue
            for name, _ in first.inputs:
                if name in waiting:
                    break
            else:
                if not first.controls:  # most files are in order already
                    order.append(first)
                    continue
            stack = [(first, iter(first.predecessors()))]
            while stack:
                node, rest = stack[-1]
                for name in rest:
                    if name in waiting and waiting[name].op not in BACK_EDGES:
                        before = waiting.pop(name)
                        stack.append((before, iter(before.predecessors())))
                        break
                else:
                    order.append(node)
                    stack.pop()
        return order

    def cycles(self) -> Iterator[tuple[Node, str]]:
        """Each node that closes one, and through which input. A NextIteration may feed a Merge."""
        places = {node.name: place for place, node in enumerate(self.ordered)}
        for place, node in enumerate(self.ordered):
            for name in node.predecessors():
                if places.get(name, -1) < place:
                    continue
                if self.nodes[name].op not in BACK_EDGES or node.op not in MERGES:
                    yield node, name

    def upstream(self, roots: Iterable[str], fed: Container[Tensor] = ()) -> set[str]:
        """The roots and all they depend on, not looking behind `fed` tensors."""
        seen = {name for name in roots if name in self.nodes}
        pending = list(seen)
        while pending:
            node = self.nodes[pending.pop()]
            for name in [*[t[0] for t in node.inputs if t not in fed], *node.controls]:
                if name not in seen and name in self.nodes:
                    seen.add(name)
                    pending.append(name)
        return seen

    def downstream(self, roots: Iterable[str]) -> set[str]:
        seen = set(roots)
        pending = list(seen)
        while pending:
            fresh = [n.name for n in self.consumers.get(pending.pop(), ()) if n.name not in seen]
            seen.update(fresh)
            pending.extend(fresh)
        return seen

    def computed_from(self, roots: Iterable[str]) -> set[str]:
        """The roots, and the nodes whose values depend on theirs and not just on their shapes."""
        found = set(roots)
        pending = list(found)
        for name in pending:
            for user in self.consumers.get(name, ()):
                if user.name in found or user.op in _BLIND:
                    continue
                if any(source == name for source, _ in user.inputs):
                    found.add(user.name)
                    pending.append(user.name)
        return found

    def pruned(self, roots: Iterable[str]) -> "Body":
        kept = self.upstream([*roots, *self.arguments])
        if len(kept) == len(self.nodes):
            return self
        return self.with_nodes({node.name: node for node in self.in_order(kept)}.values())
