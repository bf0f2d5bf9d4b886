"""A GraphDef with its function library: what each node is, gives and calls."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from tb_modelview import limits
from tb_modelview.errors import Refused, unknown
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import Shape, dtype_name, shape_of
from tb_modelview.memo import once
from tb_modelview.model.attributes import attr_value, functions_in, is_of_type
from tb_modelview.model.body import Body, Node
from tb_modelview.model.op_groups import BRANCHING, CALLS, CONSTANTS
from tb_modelview.model.program_notes import ProgramNotes
from tb_modelview.model.refs import Ref, Tensor, parse_ref
from tb_modelview.model.registry import INTERNAL_OPS, registered_ops

if TYPE_CHECKING:
    from tb_modelview.model.translation import Translation


class Op:
    """The parts of an OpDef that are asked for at every node, as Python values."""

    def __init__(self, definition: schema.OpDef) -> None:
        self.definition = definition
        self.defaults = {
            a.name: a.default_value for a in definition.attr if a.HasField("default_value")
        }
        self.attr_types = {attr.name: attr.type for attr in definition.attr}
        self.takes_functions = any("func" in attr.type for attr in definition.attr)
        self.inputs = [_Slot(arg) for arg in definition.input_arg]
        self.outputs = [_Slot(arg) for arg in definition.output_arg]
        self.output_lists = [slot for slot in self.outputs if slot.is_list]
        self.output_places = {slot.name: place for place, slot in enumerate(self.outputs)}


class _Slot:
    """An input or output of an op: one tensor, or a list whose length an attribute gives."""

    def __init__(self, arg: schema.OpDef.ArgDef) -> None:
        self.name: str = arg.name
        self.dtype = dtype_name(arg.type)
        self.type_attr: str = arg.type_attr
        self.number_attr: str = arg.number_attr
        self.type_list_attr: str = arg.type_list_attr
        self.is_reference: bool = arg.is_ref
        self.is_list = bool(arg.number_attr or arg.type_list_attr)


class Graph:
    translation: Translation | None = None  # of a TFLite or Keras file: see `foreign.py`

    def __init__(self, proto: schema.GraphDef, stored_ops: Iterable[schema.OpDef] = ()) -> None:
        self.proto = proto
        self.programs = ProgramNotes()  # empty unless they are opened: see `programs/graph.py`
        self.functions = {f.signature.name: f for f in proto.library.function}
        if any(name.startswith("stablehlo.") for name in self.functions):
            # A call of it would pass for that op, in the audit too.
            raise Refused("The graph has a function with the name of a StableHLO op.")
        self.stored_ops = {op.name: op for op in stored_ops}
        self.node_count = len(proto.node) + sum(len(f.node_def) for f in proto.library.function)
        limits.require(self.node_count, limits.NODES, "Nodes in the graph")
        self._counted_bodies: set[str | None] = set()
        self._further_outputs = 0
        self._ops: dict[str, Op | None] = {}
        self._bodies: dict[str, Body] = {}
        self._callees: dict[str | None, list[str]] = {}

    def _op(self, name: str) -> Op | None:
        if name not in self._ops:
            function = self.functions.get(name)
            found = function.signature if function else registered_ops().get(name)
            found = found or self.stored_ops.get(name)
            self._ops[name] = Op(found) if found else None
        return self._ops[name]

    def op_def(self, name: str) -> schema.OpDef | None:
        """From the function library, the bundled registry or the model's own list."""
        op = self._op(name)
        return op.definition if op else None

    def is_custom(self, op: str) -> bool:
        return op not in registered_ops()

    def attr(self, node: Node, name: str, fallback: Any = None) -> Any:
        """As a Python value, or its default. An attribute of the wrong type counts as absent."""
        attr = self._stated(node, name)
        return fallback if attr is None else attr_value(attr)

    def _stated(self, node: Node, name: str) -> schema.AttrValue | None:
        attr, op = node.proto.attr.get(name), self._op(node.op)
        if op and (attr is None or not is_of_type(attr, op.attr_types.get(name))):
            return op.defaults.get(name)
        return attr

    def _length(self, node: Node, slot: _Slot) -> int:
        """How many tensors a slot has, found without listing them."""
        if not slot.is_list:
            return 1
        if slot.type_list_attr:
            return len(self._type_list(node, slot))
        count = self.attr(node, slot.number_attr)
        count = max(count, 0) if isinstance(count, int) else 0
        limits.require(count, limits.OUTPUTS_PER_NODE, "Tensors in one list of a node")
        return count

    def _type_list(self, node: Node, slot: _Slot) -> Sequence[int]:
        attr = self._stated(node, slot.type_list_attr)
        return () if attr is None else attr.list.type

    def _dtype(self, node: Node, slot: _Slot, index: int = 0) -> str | None:
        if slot.type_list_attr:
            return dtype_name(self._type_list(node, slot)[index])
        dtype = self.attr(node, slot.type_attr) if slot.type_attr else slot.dtype
        return dtype if isinstance(dtype, str) else None

    def _dtypes(self, node: Node, slot: _Slot) -> list[str | None]:
        if slot.type_list_attr:
            return [dtype_name(number) for number in self._type_list(node, slot)]
        return [self._dtype(node, slot)] * self._length(node, slot)

    def output_dtypes(self, node: Node) -> list[str | None] | None:
        """None if the op is not known."""
        op = self._op(node.op)
        if op is None:
            return None
        self._limit_outputs(node, op)
        return [dtype for slot in op.outputs for dtype in self._dtypes(node, slot)]

    def output_count(self, node: Node) -> int | None:
        """None if the op is not known."""
        op = self._op(node.op)
        if op is None:
            return None
        self._limit_outputs(node, op)
        return self._output_count(node, op)

    def _output_count(self, node: Node, op: Op) -> int:
        return len(op.outputs) + sum(self._length(node, slot) - 1 for slot in op.output_lists)

    def output_dtype(self, node: Node, port: int) -> str | None:
        op = self._op(node.op)
        if op is None:
            return None
        if not op.output_lists:
            return self._dtype(node, op.outputs[port]) if port < len(op.outputs) else None
        for slot in op.outputs:
            if port < (length := self._length(node, slot)):
                return self._dtype(node, slot, port)
            port -= length
        return None

    def gives_reference(self, node: Node, port: int) -> bool:
        """Whether the output is a TF1 variable itself, and not its value."""
        op = self._op(node.op)
        for slot in op.outputs if op else ():
            if port < (length := self._length(node, slot)):
                return slot.is_reference
            port -= length
        return False

    def input_count(self, node: Node) -> int:
        """As its op's definition has it."""
        op = self._op(node.op)
        return sum(self._length(node, slot) for slot in op.inputs) if op else len(node.inputs)

    def input_types(self, node: Node) -> list[tuple[str | None, bool]]:
        """The dtype that each input must have, and whether it must be a reference."""
        op = self._op(node.op)
        slots = op.inputs if op else []
        return [(dtype, slot.is_reference) for slot in slots for dtype in self._dtypes(node, slot)]

    def _limit_outputs(self, node: Node, op: Op) -> None:
        """A body's are counted when its first node is met that may have several."""
        if not op.output_lists and len(op.outputs) < 2:
            return
        if node.function not in self._counted_bodies:
            count = self._further_outputs_in(node.function)
            self._counted_bodies.add(node.function)
            self._further_outputs += count
        require_few_outputs(self._further_outputs)

    def _further_outputs_in(self, function: str | None) -> int:
        total = 0
        for proto in self.node_protos(function):
            op = self._op(proto.op)
            if op and (op.output_lists or len(op.outputs) > 1):
                total += max(self._output_count(Node.unwired(proto, function), op) - 1, 0)
        return total

    def _slot_names(self, node: Node, slots: list[_Slot]) -> Iterator[tuple[str, int]]:
        return ((slot.name, i) for slot in slots for i in range(self._length(node, slot)))

    def input_names(self, node: Node) -> list[tuple[str, int]]:
        """For each input, the name that the OpDef gives it and its index under that name."""
        op = self._op(node.op)
        return list(islice(self._slot_names(node, op.inputs), len(node.inputs))) if op else []

    def output_names(self, node: Node) -> list[tuple[str, int]]:
        op = self._op(node.op)
        return list(self._slot_names(node, op.outputs)) if op else []

    def named_inputs(self, node: Node) -> dict[str, list[Tensor]]:
        found: dict[str, list[Tensor]] = {}
        for (name, _), tensor in zip(self.input_names(node), node.inputs, strict=False):
            found.setdefault(name, []).append(tensor)
        return found

    def recorded_shape(self, node: Node, port: int) -> Shape:
        attr = node.proto.attr.get("_output_shapes")
        if attr is None or port >= len(attr.list.shape):
            return None
        return shape_of(attr.list.shape[port])

    def recorded_shapes(self, node: Node) -> list[Shape]:
        """The output shapes that the exporter wrote down, if any."""
        attr = node.proto.attr.get("_output_shapes")
        return attr_value(attr) if attr is not None and attr.list.shape else []

    def node_protos(self, function: str | None) -> Sequence[schema.NodeDef]:
        return self.proto.node if function is None else self.functions[function].node_def

    @once
    def main(self) -> Body:
        return _main_body(self.proto.node)

    def body(self, function: str | None) -> Body:
        if function is None:
            return self.main
        if function not in self._bodies:
            if function not in self.functions:
                raise unknown("function", function, "the graph", self.functions)
            self._bodies[function] = self._function_body(function)
        return self._bodies[function]

    def bodies(self) -> Iterator[Body]:
        return map(self.body, [None, *self.functions])

    def _function_body(self, name: str) -> Body:
        function = self.functions[name]
        named: list[tuple[Node, int, str]] = []
        nodes = _arguments(function)
        arguments = [node.name for node in nodes]
        nodes += [_node(proto, name, named) for proto in function.node_def]
        returned = [function.ret.get(arg.name, "") for arg in function.signature.output_arg]
        results = _node(schema.NodeDef(input=returned), name, named)
        effects = sorted(function.control_ret.values())
        body = Body(
            nodes, function=name, arguments=arguments, results=results.inputs, effects=effects
        )
        for node, position, output_name in named:
            source, index = node.inputs[position]
            if offset := self._output_offset(body.nodes.get(source), output_name):
                node.inputs[position] = (source, offset + index)  # type: ignore[index]
        return body

    def _output_offset(self, node: Node | None, output_name: str) -> int:
        op = self._op(node.op) if node else None
        if node is None or op is None or not op.outputs or op.outputs[0].name == output_name:
            return 0
        place = op.output_places.get(output_name, len(op.outputs))
        earlier_lists = (slot for slot in op.output_lists if op.output_places[slot.name] < place)
        return place + sum(self._length(node, slot) - 1 for slot in earlier_lists)

    def port_of(self, node: Node, reference: Ref) -> int | None:
        """The output that `a:1` or `a:out:0` means, or None if the node has no such output."""
        op, port = self._op(node.op), reference.port
        if reference.output_name is not None:
            if op is None or reference.output_name not in op.output_places:
                return None
            port += self._output_offset(node, reference.output_name)
        count = self.output_count(node)
        return port if count is None or port < max(count, 1) else None

    def callee(self, node: Node) -> str | None:
        """The function that a plain call runs."""
        name = self.attr(node, "f") if node.op in CALLS else node.op
        return name if isinstance(name, str) and name in self.functions else None

    def branches(self, node: Node) -> list[tuple[str, str]]:
        """Role and function for each body of an If, Case, While or BatchFunction."""
        if node.op not in BRANCHING:
            return []
        found = []
        for attr_name in BRANCHING[node.op][0]:
            value = self.attr(node, attr_name)
            if isinstance(value, list):
                found += [(f"case_{index}", function) for index, function in enumerate(value)]
            else:
                found.append((attr_name.removesuffix("_branch"), value))
        usable = all(isinstance(name, str) and name in self.functions for _, name in found)
        return found if usable else []

    def named_functions(self, proto: schema.NodeDef) -> list[str]:
        """What a node calls, as its op or through attributes. Some names may be undefined."""
        name = proto.op
        op, is_call = self._op(name), name in self.functions
        if op and not op.takes_functions and not is_call:
            return []
        passed = [function.name for function in functions_in(proto.attr) if function.name]
        return [name, *passed] if is_call else passed

    def called_by(self, protos: Iterable[schema.NodeDef]) -> list[str]:
        names = (name for proto in protos for name in self.named_functions(proto))
        return [name for name in dict.fromkeys(names) if name in self.functions]

    def reachable_functions(self, protos: Iterable[schema.NodeDef]) -> list[str]:
        """Every function that these nodes can lead to. This is the one walk over calls."""
        found = self.called_by(protos)
        seen = set(found)
        for name in found:
            if name not in self._callees:
                self._callees[name] = self.called_by(self.node_protos(name))
            fresh = [callee for callee in self._callees[name] if callee not in seen]
            seen.update(fresh)
            found.extend(fresh)
        return found

    def count_ops(self, node_lists: Iterable[Iterable[schema.NodeDef]]) -> dict[str, int]:
        counts = Counter([node.op for nodes in node_lists for node in nodes])
        return {op: counts[op] for op in sorted(counts) if op and op not in self.functions}

    @once
    def op_counts(self) -> dict[str, int]:
        return self.count_ops([self.proto.node, *(f.node_def for f in self.proto.library.function)])

    @once
    def used_functions(self) -> list[str]:
        return self.reachable_functions(self.proto.node) if self.functions else []

    @once
    def used_ops(self) -> list[str]:
        if len(self.used_functions) == len(self.proto.library.function):
            counts = self.op_counts
        else:
            counts = self.count_ops(map(self.node_protos, [None, *self.used_functions]))
        return [op for op in counts if op not in INTERNAL_OPS]

    def constants(self) -> Iterator[Node]:
        """Without their edges, so that no function has to be indexed."""
        for function in (None, *self.functions):
            for proto in self.node_protos(function):
                if proto.op in CONSTANTS:
                    yield Node.unwired(proto, function)

    def nodes_with_op(self, ops: Iterable[str]) -> Iterator[Node]:
        if wanted := set(ops) & self.op_counts.keys():
            for function in [None, *self.functions]:
                if any(proto.op in wanted for proto in self.node_protos(function)):
                    yield from (node for node in self.body(function).listed if node.op in wanted)

    def origins_by_op(self, ops: Sequence[str]) -> dict[str, tuple[str, ...]]:
        """The nodes of each of these ops, found in one pass."""
        found: dict[str, list[str]] = {op: [] for op in ops}
        for node in self.nodes_with_op(ops):
            found[node.op].append(node.origin)
        return {op: tuple(names) for op, names in found.items()}


def require_few_outputs(further: int) -> None:
    limits.require(
        further, limits.FURTHER_OUTPUTS, "Outputs of all nodes, beyond the first of each"
    )


def _main_body(protos: Iterable[schema.NodeDef]) -> Body:
    """Most inputs are the first output of an earlier node. Those are neither parsed nor copied."""
    nodes, is_in_order = [], True
    earlier: dict[str, Tensor] = {}
    for proto in protos:
        name = proto.name
        try:
            inputs = [earlier[text] for text in proto.input[:]]
            nodes.append(Node(name, sys.intern(proto.op), inputs, (), proto))
        except KeyError:
            nodes.append(_node(proto, None, None))
            is_in_order = is_in_order and all(n in earlier for n in nodes[-1].predecessors())
        if ":" not in name and "^" not in name:
            earlier[name] = (name, 0)
    return Body(nodes, is_in_order=is_in_order)


def _node(proto: schema.NodeDef, function: str | None, named: list[Any] | None) -> Node:
    """Inputs that give an output by name are noted in `named`, to be numbered later."""
    inputs: list[Tensor] = []
    node = Node(proto.name, sys.intern(proto.op), inputs, (), proto, function)
    for text in proto.input[:]:
        if ":" not in text and "^" not in text:
            inputs.append((text, 0))
            continue
        source, port, output_name, is_control = parse_ref(text)
        if is_control:
            node.controls = node.controls or []
            node.controls.append(source)  # type: ignore[attr-defined]
        else:
            if output_name and named is not None:
                named.append((node, len(inputs), output_name))
            inputs.append((source, port))
    return node


def _arguments(function: schema.FunctionDef) -> list[Node]:
    declared = function.attr.get("_input_shapes")
    shapes = () if declared is None else declared.list.shape
    return [_argument(function, i, shapes) for i in range(len(function.signature.input_arg))]


def _argument(
    function: schema.FunctionDef, index: int, declared: Sequence[schema.TensorShapeProto]
) -> Node:
    arg = function.signature.input_arg[index]
    # Not through Node.new, which copies each attribute: a model has thousands of arguments.
    node = Node.unwired(schema.NodeDef(name=arg.name, op="_Arg"), function.signature.name)
    attr = node.proto.attr
    attr["T"].type, attr["index"].i = arg.type, index
    extra = function.arg_attr.get(index)
    if extra is not None and "_output_shapes" in extra.attr:
        attr["_output_shapes"].CopyFrom(extra.attr["_output_shapes"])
    elif index < len(declared):
        attr["_output_shapes"].list.shape.append(declared[index])
    return node
