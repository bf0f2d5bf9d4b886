"""All the ways by which a value may reach a tensor, as equations for the solver.

`model/tracing.py` gives the one source of a value in an inlined flow. A proof needs every possible
source, for every caller and whatever is fed, so it works on the functions as they are stored.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

from tb_modelview.analysis.audit.paths.calls import Calls, first_passed, has_plain_inputs
from tb_modelview.analysis.audit.paths.equations import Equation, Solver
from tb_modelview.analysis.audit.paths.occasions import Occasion
from tb_modelview.analysis.audit.paths.texts import ANYTHING, Mark, Text
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor
from tb_modelview.model.tracing import passed_input

UNKNOWN = Equation([ANYTHING])
FIRST, ALL = slice(0, 1), slice(None)
# Ops whose outputs hold only elements of these inputs.
_REARRANGING = {
    **dict.fromkeys(groups.ops("Reshape ExpandDims Squeeze"), FIRST),
    **dict.fromkeys(groups.MERGES | {"Pack"}, ALL),
    **dict.fromkeys(("Select", "SelectV2"), slice(1, 3)),
}


class Place(NamedTuple):
    occasion: Occasion
    function: str | None
    tensor: Tensor


class Follower(ABC):
    def __init__(self, meta: MetaGraph, calls: Calls) -> None:
        self._meta = meta
        self._graph = meta.graph
        self._calls = calls
        self._solver: Solver[Place] = Solver(self._equation)
        self._running_callers: dict[tuple[Occasion, str], list[Node]] = {}

    def at(self, occasion: Occasion, node: Node, tensor: Tensor) -> set[Text]:
        """For one input of a node."""
        if not has_plain_inputs(node):
            return {ANYTHING}
        return self._solver.texts(Place(occasion, node.function, tensor))

    def _equation(self, place: Place) -> Equation:
        occasion, function, tensor = place
        if function is not None:
            return self._computed(place)
        fed = [(mark,) for mark in occasion.fed.get(tensor, ())]
        maybe = [(mark,) for mark in occasion.sometimes_fed.get(tensor, ())]
        own = Equation() if fed else self._computed(place)
        return own._replace(known=[*fed, *maybe, *own.known])

    def _computed(self, place: Place) -> Equation:
        occasion, function, (name, port) = place
        node = self._graph.body(function).nodes.get(name)
        if node is None:
            return UNKNOWN
        if callees := self._calls.plain_callees(node):
            return self._results(place, node, callees)
        if function is not None and node.op == "_Arg":
            return self._argument(occasion, function, node)
        if not has_plain_inputs(node):
            return UNKNOWN
        if node.op in groups.PASSING:
            passed = passed_input(node, port)
            return Equation((), [place._replace(tensor=passed)]) if passed else UNKNOWN
        if node.op in _REARRANGING:
            sources = inputs_of(place, node, _REARRANGING[node.op])
            return Equation((), sources) if sources else UNKNOWN
        return self._made_by(place, node)

    @abstractmethod
    def _made_by(self, place: Place, node: Node) -> Equation:
        """For a node that does more than pass a tensor on."""

    def _results(self, place: Place, node: Node, callees: list[str]) -> Equation:
        port, sources = place.tensor[1], []
        if node.op in groups.LOOPS:  # the body may never run
            callees, sources = callees[1:], inputs_of(place, node, slice(port, port + 1))
        for callee in callees:
            results = self._graph.body(callee).results
            if port >= len(results):
                return UNKNOWN
            sources.append(Place(place.occasion, callee, results[port]))
        return Equation((), sources)

    def _argument(self, occasion: Occasion, function: str, node: Node) -> Equation:
        arguments, index = self._graph.body(function).arguments, node.proto.attr["index"].i
        if not 0 <= index < len(arguments) or arguments[index] != node.name:
            return UNKNOWN
        known: list[Text] = []
        sources: list[Place] = []
        if function in occasion.entered:
            captures = occasion.entered[function]
            position = index - (len(arguments) - len(captures))
            is_captured = position >= 0 and len(captures) <= len(arguments)
            unknown = Mark.CHOSEN if occasion.kind == "spare" else Mark.ANYTHING
            known.append(((captures[position] if is_captured else None) or unknown,))
        for caller in self._callers(occasion, function):
            if not self._calls.plain_callees(caller):
                known.append(ANYTHING)
            elif caller.op in groups.LOOPS:
                sources.append(Place(occasion, caller.function, caller.inputs[index]))
                body = self._calls.plain_callees(caller)[1]
                results = self._graph.body(body).results[index : index + 1]
                sources += [Place(occasion, body, tensor) for tensor in results]
            else:
                given = caller.inputs[first_passed(caller) + index]
                sources.append(Place(occasion, caller.function, given))
        return Equation(known, sources)

    def _callers(self, occasion: Occasion, function: str) -> list[Node]:
        if (occasion, function) not in self._running_callers:
            callers = self._calls.callers.get(function, ())
            self._running_callers[occasion, function] = list(filter(occasion.runs, callers))
        return self._running_callers[occasion, function]


def fixed_text(node: Node, attribute: str, default: str) -> str | None:
    """None unless the node itself states it: a function may leave an attribute to its caller."""
    value = node.proto.attr.get(attribute)
    if value is None:
        return default
    return value.s.decode("utf-8", "backslashreplace") if value.HasField("s") else None


def inputs_of(place: Place, node: Node, which: slice) -> list[Place]:
    return [place._replace(tensor=tensor) for tensor in node.inputs[which]]
