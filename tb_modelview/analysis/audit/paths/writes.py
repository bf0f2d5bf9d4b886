"""Every op that may put text into a variable, by whichever handle it comes to it."""

from collections.abc import Iterator
from typing import NamedTuple

from tb_modelview.analysis.audit.paths.calls import Calls
from tb_modelview.analysis.audit.paths.equations import Equation
from tb_modelview.analysis.audit.paths.following import (
    FIRST,
    UNKNOWN,
    Follower,
    Place,
    fixed_text,
    inputs_of,
)
from tb_modelview.analysis.audit.paths.occasions import Occasion
from tb_modelview.analysis.audit.paths.texts import ANYTHING, Mark, Text
from tb_modelview.formats.dtypes import dtype_name
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.registry import registered_ops

ANY_VARIABLE: Text = ANYTHING
_WRITING_WORDS = ("Assign", "Scatter", "Apply")


class Write(NamedTuple):
    node: Node
    occasion: Occasion


class Handles(Follower):
    """Which variables a tensor may be a handle to, by shared name. A handle can be forged, by
    parsing or feeding one, so anything but a name stands for every variable."""

    def __init__(self, meta: MetaGraph, calls: Calls, occasions: list[Occasion]) -> None:
        super().__init__(meta, calls)
        self._occasions = occasions

    def _made_by(self, place: Place, node: Node) -> Equation:
        if node.op in groups.VARIABLES or node.op == "_XlaAotOnlyVarHandleOp":
            return Equation([variable_of(node)])
        if _writes(node.op) and node.inputs:  # it gives back the reference that it took
            return Equation((), inputs_of(place, node, FIRST))
        return UNKNOWN

    @once
    def writes(self) -> dict[Text, list[Write]]:
        found: dict[Text, list[Write]] = {}
        for write, variables in self._written():
            for name in variables:
                if name != (Mark.CHOSEN,):  # the argument of a function that nothing calls
                    found.setdefault(name if is_named(name) else ANY_VARIABLE, []).append(write)
        return found

    def _written(self) -> Iterator[tuple[Write, set[Text]]]:
        graph = self._graph
        ops = [op for op in graph.op_counts if op not in registered_ops() or _writes(op)]
        for node in graph.nodes_with_op(ops):
            if node.op in registered_ops() and not _may_be_text(node):
                continue
            for occasion in self._occasions:
                # Python's TF2 loader has variables of its own, and none of them is trusted.
                if occasion.kind == "python" or not occasion.runs(node) or not node.inputs:
                    continue
                if node.op in registered_ops():
                    yield Write(node, occasion), self.at(occasion, node, node.inputs[0])
                else:  # a custom op may write to any variable that it is handed
                    given = (name for t in node.inputs for name in self.at(occasion, node, t))
                    yield Write(node, occasion), set(filter(is_named, given))


def variable_of(node: Node) -> Text:
    """Variables of one shared name are taken for one, whatever their container."""
    name = fixed_text(node, "shared_name", "")
    # Unnamed, a reference takes its node's name, which inlining changes, and handles are all one.
    if name == "" and node.op in groups.REF_VARIABLES and node.function is None:
        name = node.name
    return (name,) if name else ANY_VARIABLE


def is_named(variable: Text) -> bool:
    return isinstance(variable[0], str)


def _writes(op: str) -> bool:
    definition = registered_ops().get(op)
    if definition is None or not definition.input_arg:
        return False
    first = definition.input_arg[0]
    takes_variable = first.is_ref or dtype_name(first.type) == "resource"
    return takes_variable and any(word in op for word in _WRITING_WORDS)


def _may_be_text(node: Node) -> bool:
    """Whether a write may be of strings."""
    stated = node.proto.attr.get("dtype" if "dtype" in _attribute_names(node.op) else "T")
    return stated is None or not stated.HasField("type") or dtype_name(stated.type) == "string"


def _attribute_names(op: str) -> list[str]:
    return [attribute.name for attribute in registered_ops()[op].attr]
