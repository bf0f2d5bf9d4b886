"""Where a value comes from.

    kernel -> While(argument 2) -> Identity -> ReadVariableOp -> MatMul

The source of the MatMul's input is `kernel`, provided that the loop's body hands argument 2 back
unchanged. If it does not, the source is that argument: the value differs from round to round.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.inlined import Branch
from tb_modelview.model.refs import Tensor


def passed_input(node: Node, port: int) -> Tensor | None:
    """For a node that only hands a value on: the input that becomes this output."""
    index = port if node.op == "IdentityN" else 0
    return node.inputs[index] if index < len(node.inputs) else None


class Tracer:
    """Looks through copies, variable reads, opened bodies and any ops in `also`."""

    def __init__(
        self, body: Body, branches: Sequence[Branch] = (), also: Iterable[str] = ()
    ) -> None:
        self.body = body
        self._passing = groups.PASSING | {"ReadVariableOp", *also}
        self._equal: dict[Tensor, Tensor] = {}  # across the border of an opened body
        self._sources: dict[Tensor, Tensor] = {}
        self._owners: dict[str, list[Branch]] = {}
        # Of a StableHLO program: `programs/plumbing.py` finds them.
        self.sizes: set[str] = set()
        self.views: set[str] = set()
        for branch in branches:
            self._owners.setdefault(branch.owner, []).append(branch)
        # Inner bodies were opened last, and what they hand back decides about the outer ones.
        for owner, opened in reversed(self._owners.items()):
            if node := body.nodes.get(owner):
                self._link(node, opened)

    def source(self, tensor: Tensor) -> Tensor:
        return self._sources.get(tensor) or self._follow(tensor, self._sources)

    def source_node(self, tensor: Tensor) -> Node | None:
        return self.body.nodes.get(self.source(tensor)[0])

    def look_through(self, view: Node) -> None:
        """Before the source of anything behind it is asked for."""
        self.views.add(view.name)
        self._equal[view.name, 0] = view.inputs[0]

    def is_plumbing(self, name: str) -> bool:
        return name in self.sizes or name in self.views

    def outer(self, argument: str) -> Tensor | None:
        """The tensor outside that an argument of an opened body always equals."""
        return self._equal.get((argument, 0))

    def uses(self, ops: frozenset[str]) -> Iterator[tuple[Node, Node]]:
        """Each node of these ops, with each node that computes with its value, in running order."""
        for user in self.body.ordered:
            if user.op in self._passing or user.op == "_Arg" or user.name in self._owners:
                continue
            for tensor in () if user.name in self.views else user.inputs:
                source = self.source_node(tensor)
                if source and source.op in ops:
                    yield source, user

    def _step(self, tensor: Tensor) -> Tensor | None:
        node = self.body.nodes.get(tensor[0])
        if node and node.op in self._passing:
            return passed_input(node, tensor[1])
        return self._equal.get(tensor)

    def _follow(self, tensor: Tensor, known: dict[Tensor, Tensor]) -> Tensor:
        """Notes the answer in `known` for each tensor on the way, so a chain is walked once."""
        passed: set[Tensor] = set()
        while tensor not in known and tensor not in passed:
            before = self._step(tensor)
            if before is None:
                break
            passed.add(tensor)
            tensor = before
        source = known.get(tensor, tensor)
        for each in passed:
            known[each] = source
        return source

    def _link(self, owner: Node, opened: list[Branch]) -> None:
        handed_back = [self._handed_back(branch) for branch in opened]
        outer = opened[0].outer
        unchanged: Iterable[int] = range(len(outer))
        if owner.op in groups.LOOPS:
            has_body = opened[-1].role == "body"
            returned = handed_back[-1] if has_body else {}
            unchanged = [port for port, index in returned.items() if port == index]
            for index in unchanged:
                self._equal[owner.name, index] = outer[index]
        elif len(opened) == _alternatives(owner):
            for port, index in handed_back[0].items():
                if all(other.get(port) == index for other in handed_back):
                    self._equal[owner.name, port] = outer[index]
        for branch in opened:
            for index in unchanged:
                self._equal[branch.arguments[index], 0] = outer[index]

    def _handed_back(self, branch: Branch) -> dict[int, int]:
        """For each result that is one of the body's arguments, which one."""
        positions = {(name, 0): index for index, name in enumerate(branch.arguments)}
        known: dict[Tensor, Tensor] = {}
        sources = (self._follow(result, known) for result in branch.results)
        return {port: positions[t] for port, t in enumerate(sources) if t in positions}


def _alternatives(owner: Node) -> int | None:
    """How many bodies an If or Case chooses among."""
    if owner.op in groups.IFS:
        return 2
    branches = owner.proto.attr.get("branches")
    return len(branches.list.func) if branches and owner.op in groups.CASES else None
