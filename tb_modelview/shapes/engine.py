"""Running the shape rules over a body, and through its calls, branches and loops."""

import contextlib
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from tb_modelview import limits
from tb_modelview.formats.dtypes import Shape, most_specific
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.graph import Graph, require_few_outputs
from tb_modelview.model.refs import Tensor
from tb_modelview.shapes.facts import (
    UNKNOWN,
    Call,
    Conflict,
    Fact,
    Malformed,
    Rule,
    Undetermined,
    fact_key,
    join,
    require,
)
from tb_modelview.shapes.program_rules import program_rule
from tb_modelview.shapes.restoring import restored_shapes
from tb_modelview.shapes.rules import rule_for
from tb_modelview.shapes.stores import POPS, Write, writes_by_reader

Facts = dict[str, list[Fact]]
_SHARED_RULES = groups.PLACEHOLDERS.union(groups.BRANCHING)
_MOST_ROUNDS = 12
_MOST_STEPS = 4 * limits.NODES  # once past this, calls are no longer followed


def fact_of(facts: Facts, tensor: Tensor) -> Fact:
    outputs = facts.get(tensor[0], ())
    return outputs[tensor[1]] if tensor[1] < len(outputs) else UNKNOWN


def _with_items(handle: Fact, writes: list[Write], facts: Facts) -> Fact:
    """What is not written yet in this round will be in the next."""
    items = []
    for write in writes:
        if write.value[0] in facts:
            fact = fact_of(facts, write.value)
            items.append(Fact(shape=fact.shape and fact.shape[1:]) if write.is_many else fact)
    held = (handle.inner or UNKNOWN)._replace(inner=reduce(join, items or [UNKNOWN]))
    return handle._replace(inner=held)


def _rule_of(kind: str) -> Rule:
    if kind == "tflite":
        from tb_modelview.shapes.tflite_rules import tflite_rule

        return tflite_rule
    from tb_modelview.shapes.keras.rules import keras_rule

    return keras_rule


class Inference:
    """`functions` gathers, for each function, what holds at every call that was seen."""

    def __init__(self, graph: Graph, use_recorded: bool = True, is_strict: bool = False) -> None:
        """If it `is_strict`, a node that its op cannot take counts as a conflict."""
        self.graph = graph
        self.functions: dict[str, Facts] = {}
        self.conflicts: dict[str, str] = {}  # by origin
        self.conflicts_here: dict[str, str] = {}  # by name, in the bodies that `infer` was given
        self._is_strict = is_strict
        self._use_recorded = use_recorded
        self._calls: dict[Any, list[Fact]] = {}
        self._active: list[str] = []
        self._recursive: set[str] = set()
        self._steps = 0

    def infer(self, body: Body, given: Mapping[Tensor, Shape] | None = None) -> Facts:
        """`given` says more about some tensors than the graph does."""
        return self._infer(body, {}, given or {})

    def of_function(self, name: str) -> Facts:
        if name not in self.functions:
            with contextlib.suppress(Undetermined):  # the budget of steps is spent
                self._call(name, [UNKNOWN] * len(self.graph.body(name).arguments))
        return self.functions.get(name, {})

    def _infer(
        self, body: Body, arguments: dict[str, Fact], given: Mapping[Tensor, Shape]
    ) -> Facts:
        """A TF1 loop is gone over until what comes round its back edges changes nothing."""
        facts: Facts = {}
        has_loop = any(node.op in groups.BACK_EDGES for node in body.listed)
        writes = writes_by_reader(body) if has_loop else {}
        # Until the last round, a pop seems to give what the first pass of the loop pushed.
        doubted = body.downstream(name for name in writes if body.nodes[name].op in POPS)
        narrowed = {name for name, _ in given}
        for round_number in range(_MOST_ROUNDS + 1):
            for name in doubted if self.conflicts else ():
                self.conflicts.pop(body.nodes[name].origin, None)
                self.conflicts_here.pop(name, None)
            before = {name: [*map(fact_key, known)] for name, known in facts.items()}
            self._steps += len(body.nodes)
            further = 0  # inlining may have multiplied those of the file
            for node in body.ordered:
                if node.op in groups.MERGES:
                    outputs = self._merge(node, body, facts, round_number == _MOST_ROUNDS)
                elif node.op == "RestoreV2":
                    self._node(node, [fact_of(facts, tensor) for tensor in node.inputs])
                    stated = [Fact(shape=shape) for shape in restored_shapes(body, node)]
                    outputs = self._completed(node, [], stated, self._dtypes(node))
                else:
                    inputs = [fact_of(facts, tensor) for tensor in node.inputs]
                    if node.name in writes:
                        inputs[0] = _with_items(inputs[0], writes[node.name], facts)
                    outputs = self._node(
                        node, [arguments[node.name]] if node.name in arguments else inputs
                    )
                if node.name in narrowed:
                    for port, fact in enumerate(outputs):
                        if (node.name, port) in given:
                            shape = most_specific(given[node.name, port], fact.shape)
                            outputs[port] = Fact(fact.dtype, shape)
                facts[node.name] = outputs
                if len(outputs) > 1:
                    further += len(outputs) - 1
                    self._steps += len(outputs) - 1
                    require_few_outputs(further)
            if not has_loop or all([*map(fact_key, facts[n])] == before.get(n) for n in facts):
                break
        return facts

    def _merge(self, node: Node, body: Body, facts: Facts, give_up: bool) -> list[Fact]:
        arrived = [
            fact_of(facts, t) for t in node.inputs if t[0] in facts or t[0] not in body.nodes
        ]
        earlier = facts.get(node.name, [])[:1]
        merged = reduce(join, [*arrived, *earlier] or [UNKNOWN])
        outputs = [Fact(stopped_by=node.origin) if give_up else merged, Fact(shape=())]
        return self._completed(node, [], outputs, self.graph.output_dtypes(node) or [])

    def _dtypes(self, node: Node) -> Sequence[str | None]:
        dtypes = self.graph.output_dtypes(node)
        return [None] * max(1, len(self.graph.recorded_shapes(node))) if dtypes is None else dtypes

    def _node(self, node: Node, inputs: list[Fact]) -> list[Fact]:
        dtypes, earlier = self._dtypes(node), len(self.conflicts)
        try:
            result = self._apply(Call(self.graph, node, inputs, dtypes))
            if len(self.conflicts) > earlier and not self._active and self.graph.callee(node):
                inner, text = next(reversed(self.conflicts.items()))
                self.conflicts_here[node.name] = f"In {inner}, {text}"
        except Conflict as conflict:
            self._note_conflict(node, str(conflict))
            result = None
        except Malformed:
            if self._is_strict:
                self._note_conflict(node, "it cannot take its attributes or inputs")
            result = None
        except Undetermined:
            result = None
        results = result if isinstance(result, list) else [result]
        outputs = [item if isinstance(item, Fact) else Fact(None, item) for item in results]
        return self._completed(node, inputs, outputs, dtypes)

    def _note_conflict(self, node: Node, text: str) -> None:
        self.conflicts[node.origin] = f"{node.op}: {text}"
        if not self._active:
            self.conflicts_here[node.name] = self.conflicts[node.origin]

    def _completed(
        self, node: Node, inputs: list[Fact], outputs: list[Fact], dtypes: Sequence[str | None]
    ) -> list[Fact]:
        """Adds dtypes, the shapes that the file records, and the reason for what is unknown."""
        completed, inherited = [], None
        for fact in inputs:
            inherited = inherited or fact.stopped_by
        for port, dtype in enumerate(dtypes):
            own_dtype, shape, value, inner, stopped_by = (
                outputs[port] if port < len(outputs) else UNKNOWN
            )
            is_open = shape is None or -1 in shape
            if is_open and self._use_recorded:
                shape = most_specific(shape, self.graph.recorded_shape(node, port))
            if not is_open or (shape is not None and -1 not in shape):
                stopped_by = None
            elif stopped_by is None:
                stopped_by = inherited
                is_inherited = shape is not None and all(size >= 0 for size in shape[1:])
                if stopped_by is None and not is_inherited:
                    stopped_by = node.origin
            completed.append(Fact(dtype or own_dtype, shape, value, inner, stopped_by))
        return completed

    def _apply(self, call: Call) -> Any:
        node = call.node
        if callee := self.graph.functions and self.graph.callee(node):
            return self._call(callee, call.inputs)
        translation = self.graph.translation
        if translation and node.origin in translation.records and node.op not in _SHARED_RULES:
            return _rule_of(translation.kind)(call)
        if rule := rule_for(node.op):
            return rule(call)
        branches = [function for _, function in self.graph.branches(node)]
        if not branches and node.op in self.graph.programs.ops:
            return program_rule(call)
        if not branches or node.op == "BatchFunction":
            return None
        if node.op in groups.LOOPS:
            return self._loop(branches[0], branches[1], call.inputs)
        results = [self._call(function, call.inputs[1:]) for function in branches]
        require(len({len(facts) for facts in results}) == 1)
        return [reduce(join, facts) for facts in zip(*results, strict=True)]

    def _loop(self, condition: str, body: str, inputs: list[Fact]) -> list[Fact]:
        state = inputs
        for _ in range(_MOST_ROUNDS):
            results = self._call(body, state)
            require(len(results) == len(state))
            widened = [join(a, b) for a, b in zip(state, results, strict=True)]
            if [*map(fact_key, widened)] == [*map(fact_key, state)]:
                self._call(condition, widened)
                return widened
            state = widened
        self._call(body, [UNKNOWN] * len(inputs))
        raise Undetermined

    def _call(self, function: str, inputs: list[Fact]) -> list[Fact]:
        key = (function, *map(fact_key, inputs))
        if key not in self._calls:
            is_too_much = len(self._active) >= limits.NESTING or self._steps > _MOST_STEPS
            if function in self._active:  # recursion: what was seen so far holds of one call only
                self._recursive.add(function)
            if function in self._active or is_too_much:
                raise Undetermined
            body = self.graph.body(function)
            require(len(inputs) == len(body.arguments))
            arguments = dict(zip(body.arguments, inputs, strict=True))
            self._active.append(function)
            try:
                facts = self._infer(body, arguments, {})
                if function in self._recursive:
                    self._note(function, self._infer(body, dict.fromkeys(arguments, UNKNOWN), {}))
            finally:
                self._active.pop()
            self._note(function, facts)
            self._calls[key] = [fact_of(facts, tensor) for tensor in body.results]
        return self._calls[key]

    def _note(self, function: str, facts: Facts) -> None:
        if (earlier := self.functions.get(function)) is not None:
            facts = {name: [*map(join, earlier[name], known)] for name, known in facts.items()}
        self.functions[function] = facts
