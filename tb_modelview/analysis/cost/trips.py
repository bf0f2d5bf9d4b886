"""How often a loop's body runs, where constants and shapes tell.

    i = 0; while i < shape(x)[1] and i < 100: i += 1

A *counter* is a loop variable that begins at a known number and moves by a known step, so in
round `k` it is `start + step * k`. The condition compares such lines and can only change where two
of them cross, so it is tried there. A gradient's loop counts back from where another one ended.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from tb_modelview import limits
from tb_modelview.analysis.cost.loop_variables import LoopVariable, loop_variables
from tb_modelview.analysis.cost.regions import Regions
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.inlined import Branch
from tb_modelview.model.programs.counterparts import counterpart
from tb_modelview.model.refs import Tensor
from tb_modelview.model.tracing import passed_input
from tb_modelview.shapes.engine import Facts, fact_of
from tb_modelview.shapes.facts import Undetermined
from tb_modelview.shapes.stores import POPS, writes_by_reader
from tb_modelview.transforms.extract import Flow

_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "Less": operator.lt,
    "LessEqual": operator.le,
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
    "Equal": operator.eq,
    "NotEqual": operator.ne,
}
_SAME_NUMBER = groups.PASSING | groups.ops("Squeeze Reshape EnsureShape LoopCond")
_WHOLE = ("int32", "int64")
_MOST_STEPS = 2000  # for one loop; a condition has a handful of nodes


class _Line(NamedTuple):
    start: int
    step: int = 0

    def at(self, round_number: int) -> int:
        return self.start + self.step * round_number


class _Test(NamedTuple):
    holds: Callable[[int], bool | None]  # in a round; None if that depends on the data
    turns: tuple[int, ...] = ()  # the rounds in which that may change


class Trips:
    def __init__(self, flow: Flow, facts: Facts) -> None:
        self.regions = Regions(flow)
        self._nodes = flow.body.nodes
        self._facts = facts
        self._bodies: dict[str, dict[str, Branch]] = {}
        self._arguments: dict[str, tuple[Branch, int]] = {}
        for branch in flow.branches:
            self._bodies.setdefault(branch.owner, {})[branch.role] = branch
            self._arguments.update((n, (branch, i)) for i, n in enumerate(branch.arguments))
        has_regions = len(self.regions.all) > 1
        self.variables = loop_variables(flow, self.regions) if has_regions else []
        self._current = {t: v for v in self.variables for t in (v.current, *v.tested)}
        self._ended = {tensor: variable for variable in self.variables for tensor in variable.last}
        self._writes = writes_by_reader(flow.body) if has_regions else {}
        self._counts: dict[str, int | None] = {}
        self._steps = 0

    def count(self, loop: Node) -> int | None:
        """Of a While or a LoopCond. None if it depends on the data, or never ends."""
        self._steps = 0
        return self._count(loop, 0)

    def _count(self, loop: Node, depth: int) -> int | None:
        if loop.name not in self._counts:
            self._counts[loop.name] = None
            condition = self._bodies.get(loop.name, {}).get("cond")
            results = condition.results if condition else loop.inputs
            if results and (condition or loop.op == "LoopCond"):
                self._counts[loop.name] = _first_failure(self._test(results[0], loop, depth))
        return self._counts[loop.name]

    def _test(self, tensor: Tensor, loop: Node, depth: int) -> _Test:
        try:
            node = self._enter(tensor, depth)
            op = counterpart(node)
            if (known := self._number(tensor)) is not None:
                return _Test(lambda _: bool(known))
            if op in _COMPARISONS and len(node.inputs) == 2:
                a, b = (self._line(operand, loop, depth + 1) for operand in node.inputs)
                return _compared(_COMPARISONS[op], a, b)
            if op in ("LogicalAnd", "LogicalOr", "LogicalNot"):
                parts = [self._test(operand, loop, depth + 1) for operand in node.inputs]
                return _combined(op, parts)
            return self._test(self._copied(node, tensor), loop, depth + 1)
        except Undetermined:
            return _Test(lambda _: None)

    def _line(self, tensor: Tensor, loop: Node | None, depth: int) -> _Line:
        """The tensor in each round of `loop`."""
        node = self._enter(tensor, depth)
        op = counterpart(node)
        if fact_of(self._facts, tensor).dtype not in _WHOLE:
            raise Undetermined
        if (known := self._number(tensor)) is not None:
            return _Line(known)
        if ended := self._ended.get(tensor):
            rounds = self._count(ended.loop, depth + 1)
            if rounds is None:
                raise Undetermined
            return _Line(self._counter(ended, depth + 1).at(rounds))
        if node.op in groups.EXITS:
            raise Undetermined
        if variable := self._current.get(tensor):
            line = self._counter(variable, depth + 1)
            if line.step and variable.loop is not loop:
                raise Undetermined
            return line
        if op in ("Add", "AddV2", "Sub", "Mul") and len(node.inputs) == 2:
            a, b = (self._line(operand, loop, depth + 1) for operand in node.inputs)
            return _arithmetic(op, a, b)
        if op == "Cast" and node.inputs:
            return self._line(node.inputs[0], loop, depth + 1)
        return self._line(self._copied(node, tensor), loop, depth + 1)

    def _counter(self, variable: LoopVariable, depth: int) -> _Line:
        start = self._line(variable.first, None, depth).start
        return _Line(start, self._step(variable.following, variable, depth))

    def _step(self, tensor: Tensor, variable: LoopVariable, depth: int) -> int:
        """By how much the tensor exceeds the variable."""
        if tensor == variable.current:
            return 0
        node = self._enter(tensor, depth)
        op = counterpart(node)
        if op not in ("Add", "AddV2", "Sub") or len(node.inputs) != 2:
            return self._step(self._copied(node, tensor), variable, depth + 1)
        own, other = node.inputs
        if op != "Sub" and self._number(own) is not None:
            own, other = other, own
        amount = self._line(other, None, depth + 1).start
        return self._step(own, variable, depth + 1) + (-amount if op == "Sub" else amount)

    def _enter(self, tensor: Tensor, depth: int) -> Node:
        self._steps += 1
        if tensor[0] not in self._nodes or depth > limits.NESTING or self._steps > _MOST_STEPS:
            raise Undetermined
        return self._nodes[tensor[0]]

    def _number(self, tensor: Tensor) -> int | None:
        value = fact_of(self._facts, tensor).value
        number = value.flat[0] if value is not None and value.size == 1 else None
        return number if isinstance(number, int) else None

    def _copied(self, node: Node, tensor: Tensor) -> Tensor:
        """The tensor that it only hands on."""
        if node.name in self._arguments:
            branch, index = self._arguments[node.name]
            if self._nodes[branch.owner].op not in groups.LOOPS:
                return branch.outer[index]
        elif node.op in POPS and len(self._writes.get(node.name, ())) == 1:
            return self._writes[node.name][0].value
        elif counterpart(node) in _SAME_NUMBER and (before := passed_input(node, tensor[1])):
            return before
        raise Undetermined


def _arithmetic(op: str, a: _Line, b: _Line) -> _Line:
    if op != "Mul":
        sign = -1 if op == "Sub" else 1
        return _Line(a.start + sign * b.start, a.step + sign * b.step)
    if a.step and b.step:
        raise Undetermined
    return _Line(a.start * b.start, a.start * b.step + a.step * b.start)


def _compared(compare: Callable[[int, int], bool], a: _Line, b: _Line) -> _Test:
    crossing = 0 if a.step == b.step else (b.start - a.start) // (a.step - b.step)
    return _Test(lambda k: compare(a.at(k), b.at(k)), (crossing, crossing + 1))


def _combined(op: str, parts: list[_Test]) -> _Test:
    def holds(round_number: int) -> bool | None:
        answers = {part.holds(round_number) for part in parts}
        if op == "LogicalOr" and True in answers:
            return True
        if op == "LogicalAnd" and False in answers:
            return False
        if None in answers:
            return None
        return False in answers if op == "LogicalNot" else op == "LogicalAnd"

    return _Test(holds, tuple(turn for part in parts for turn in part.turns))


def _first_failure(test: _Test) -> int | None:
    for round_number in sorted({0, *(turn for turn in test.turns if turn > 0)}):
        holds = test.holds(round_number)
        if not holds:
            return None if holds is None else round_number
    return None
