"""A graph in which each XlaCallModule that could be read calls its program as a function."""

from collections.abc import Mapping
from typing import Any

from tb_modelview.formats import schema
from tb_modelview.formats.stablehlo.program import Program
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph, Op
from tb_modelview.model.payloads import CALL, OUTPUT_TYPES
from tb_modelview.model.program_notes import ProgramNotes
from tb_modelview.model.programs.boundary import Boundary, boundary_of
from tb_modelview.model.programs.functions import Translation
from tb_modelview.model.programs.protos import is_one_op, set_functions
from tb_modelview.model.refs import qualified

_CALLEES = {
    "func.call": "callee",
    "stablehlo.composite": "decomposition",
    "stablehlo.custom_call": "function",
}


class OpenedGraph(Graph):
    def __init__(self, stored: Graph, programs: Mapping[Node, Program]) -> None:
        notes = ProgramNotes()
        self._mains: dict[str, str] = {}  # by the origin of the call
        proto, calls = schema.GraphDef(), {}
        translated: dict[tuple[Program, Boundary], list[str]] = {}
        for node, program in programs.items():
            key = (program, boundary_of(stored, node))
            if key not in translated:
                prefix = _prefix(stored, len(translated) + 1)
                translated[key] = Translation(*key, prefix, proto.library, notes).run()
            calls[node.origin] = _call(node.proto, program, translated[key])
            self._mains[node.origin] = translated[key][0]
        nodes = (node for function in proto.library.function for node in function.node_def)
        notes.ops = {node.op for node in nodes if "." in node.op}
        self._program_ops = {op: _definition(op) for op in notes.ops}
        _copy_with_calls(stored.proto, proto, calls)
        super().__init__(proto, stored.stored_ops.values())
        self.programs = notes

    def _op(self, name: str) -> Op | None:
        return self._program_ops.get(name) or super()._op(name)

    def _stated(self, node: Node, name: str) -> schema.AttrValue | None:
        """jaxlib has verified the attributes of its ops."""
        if node.op in self._program_ops:
            return node.proto.attr.get(name)
        return super()._stated(node, name)

    def callee(self, node: Node) -> str | None:
        if node.op == CALL:
            return self._mains.get(node.origin)
        if node.op not in _CALLEES:
            return super().callee(node)
        if is_one_op(self.attr(node, "name")):
            return None
        name = self.attr(node, _CALLEES[node.op])
        return name if isinstance(name, str) and name in self.functions else None


def _prefix(stored: Graph, number: int) -> str:
    prefix = f"xla{number}."
    while any(name.startswith(prefix) for name in stored.functions):
        prefix = f"_{prefix}"
    return prefix


def _definition(op: str) -> Op:
    """It gives what its node says, and any attribute may name a function."""
    definition = schema.OpDef(name=op)
    definition.output_arg.add(name="result", type_list_attr=OUTPUT_TYPES)
    definition.attr.add(name="callee", type="func")
    return Op(definition)


def _call(stored: schema.NodeDef, program: Program, functions: list[str]) -> schema.NodeDef:
    node = schema.NodeDef()
    _copy_except(stored, node, "attr")
    for name in stored.attr.keys() - {"module", "program", "other_functions"}:
        node.attr[name].CopyFrom(stored.attr[name])
    node.attr["module"].s = f"StableHLO {program.version}".encode()
    node.attr["module_attributes"].s = program.notes.encode()
    set_functions(node, "program", functions[:1])
    if functions[1:]:
        set_functions(node, "other_functions", functions[1:])
    return node


def _copy_with_calls(
    stored: schema.GraphDef, proto: schema.GraphDef, calls: Mapping[str, schema.NodeDef]
) -> None:
    """Part by part, since a payload may be most of the file."""

    def swapped(node: schema.NodeDef, function: str | None) -> schema.NodeDef:
        return calls.get(qualified(node.name, function), node) if node.op == CALL else node

    _copy_except(stored, proto, "node", "library")
    proto.node.extend(swapped(node, None) for node in stored.node)
    _copy_except(stored.library, proto.library, "function")
    for function in stored.library.function:
        copy, name = proto.library.function.add(), function.signature.name
        _copy_except(function, copy, "node_def")
        copy.node_def.extend(swapped(node, name) for node in function.node_def)


def _copy_except(source: Any, target: Any, *left_out: str) -> None:
    for field, value in source.ListFields():
        if field.name in left_out:
            continue
        if hasattr(value, "MergeFrom"):
            getattr(target, field.name).MergeFrom(value)
        else:
            setattr(target, field.name, value)
