"""The texts that a tensor can hold on one occasion. Whatever is not followed is ANYTHING."""

from functools import partial
from typing import NamedTuple

from tb_modelview.analysis.audit.paths.calls import Calls
from tb_modelview.analysis.audit.paths.equations import Equation
from tb_modelview.analysis.audit.paths.following import (
    ALL,
    FIRST,
    UNKNOWN,
    Follower,
    Place,
    fixed_text,
    inputs_of,
)
from tb_modelview.analysis.audit.paths.occasions import Occasion
from tb_modelview.analysis.audit.paths.texts import ANYTHING, Mark, Text, joined, literal
from tb_modelview.analysis.audit.paths.writes import ANY_VARIABLE, Handles, is_named, variable_of
from tb_modelview.analysis.dataflow.constants import constant_strings, constant_tensor
from tb_modelview.formats.dtypes import dtype_name
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor

SHARD = "-?????-of-?????"


class _Contents(NamedTuple):
    variable: Text  # its shared name
    is_spare: bool


class Sources(Follower):
    def __init__(self, meta: MetaGraph, occasions: list[Occasion]) -> None:
        super().__init__(meta, Calls(meta.graph))
        self._handles = Handles(meta, self._calls, occasions)
        saver = meta.head.saver_def
        self._loader_nodes = {
            parse_tensor(name)[0]
            for name in (saver.filename_tensor_name, *(asset.tensor for asset in meta.assets))
        }

    def _equation(self, place: Place | _Contents) -> Equation:
        return self._contents(place) if isinstance(place, _Contents) else super()._equation(place)

    def _made_by(self, place: Place, node: Node) -> Equation:
        if node.op in groups.CONSTANTS:
            return self._constant(node)
        if node.op in groups.PLACEHOLDERS:
            return self._placeholder(place, node)
        if node.op in groups.REF_VARIABLES:
            return self._read(place, {variable_of(node)})
        if not node.inputs:
            return UNKNOWN
        if node.op in ("ReadVariableOp", "Assign"):
            return self._read(place, self._handles.at(place.occasion, node, node.inputs[0]))
        if node.op in ("ShardedFilename", "ShardedFilespec"):
            sharded = inputs_of(place, node, FIRST)
            return Equation((), sharded, lambda held: joined([*held, [literal(SHARD)]]))
        if node.op == "StringJoin" and (separator := fixed_text(node, "separator", "")) is not None:
            return Equation((), inputs_of(place, node, ALL), partial(_separated, separator))
        return UNKNOWN

    def _constant(self, node: Node) -> Equation:
        tensor = constant_tensor(node)
        if tensor is None or dtype_name(tensor.dtype) != "string":
            return UNKNOWN
        strings = constant_strings(self._meta, node)
        if not strings:  # without values, every element is the empty string
            return UNKNOWN if tensor.tensor_content else Equation([()])
        return Equation([literal(text) for text in dict.fromkeys(strings)])

    def _placeholder(self, place: Place, node: Node) -> Equation:
        default = inputs_of(place, node, FIRST)
        if node.function is None and node.name in self._loader_nodes:
            return Equation((), default)  # unfed and without a default, it stops the run
        if default and place.occasion.kind == "spare":
            return Equation([(Mark.CHOSEN,)], default)
        return Equation([ANYTHING], default)

    def _read(self, place: Place, variables: set[Text]) -> Equation:
        # A Hub module's loader, Python's TF2 one, and any without a saver fill variables by name.
        has_saver = self._meta.head.saver_def.restore_op_name and not self._meta.model.is_hub_module
        if place.occasion.kind == "python" or not has_saver or not all(map(is_named, variables)):
            return UNKNOWN
        return Equation((), [_Contents(name, place.occasion.kind == "spare") for name in variables])

    def _contents(self, contents: _Contents) -> Equation:
        """All that is ever written, whichever write comes last."""
        if not contents.is_spare:
            # An initializer that no loader runs does not spoil the variable for the others.
            return Equation((), [contents._replace(is_spare=True)], _without_unfed)
        writes = self._handles.writes.get(contents.variable, [])
        if ANY_VARIABLE in self._handles.writes or not all(
            node.op in groups.ASSIGNS and len(node.inputs) == 2 for node, _ in writes
        ):
            return UNKNOWN
        return Equation((), [Place(when, node.function, node.inputs[1]) for node, when in writes])


def _separated(separator: str, held: list[set[Text]]) -> set[Text]:
    between = {literal(separator)}
    return joined([choice for texts in held for choice in (between, texts)][1:])


def _without_unfed(held: list[set[Text]]) -> set[Text]:
    return held[0] - {(Mark.UNFED,)}
