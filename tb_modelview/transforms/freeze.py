"""Variables and lookup tables as constants.

A variable's handle becomes its value, and each op that read through the handle becomes its
counterpart on plain tensors. A function that is given such a handle is copied with the
argument's type changed. Anything else that touches the handle is refused by name.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from tb_modelview import limits
from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name, dtype_number
from tb_modelview.formats.traversal import copied
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.fresh import Names
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.assemble import assemble_function
from tb_modelview.transforms.inline import identity, inline


class _Variable(NamedTuple):
    name: str
    dtype: schema.DataType.ValueType


class Written(Refused):
    def __init__(self, variable: str, place: str) -> None:
        super().__init__(f'The signature writes the variable "{variable}" ({place}).')
        self.variable = variable
        self.place = place


Held = dict[Tensor, _Variable]  # for each former handle
_PASSING = groups.ops("Identity Enter Switch Merge Exit NextIteration")
_RESOURCE = dtype_number("resource")


def constant(name: str, tensor: schema.TensorProto) -> Node:
    return Node.new(name, "Const", dtype={"type": tensor.dtype}, value={"tensor": tensor})


def _changed(node: Node, op: str, **attr: Any) -> Node:
    proto = copied(node.proto)
    for name, value in attr.items():
        proto.attr[name].CopyFrom(schema.AttrValue(**value))
    for name in ("_output_shapes", "_handle_data", "_read_only_resource_inputs"):
        proto.attr.pop(name, None)
    proto.ClearField("experimental_type")
    return Node(node.name, op, node.inputs, node.controls, proto, node.function)


def freeze_tables(
    body: Body, tables: Mapping[str, tuple[schema.TensorProto, schema.TensorProto]]
) -> Body:
    """Each table fills itself from constants before it is used, so no init op is needed."""
    names, nodes = Names(body.nodes), []
    for name, node in body.nodes.items():
        if name not in tables:
            nodes.append(node)
            continue
        keys, values = (
            constant(names.fresh(f"{name}/{part}"), t)
            for part, t in zip(("keys", "values"), tables[name], strict=True)
        )
        table = node.rewired(node.inputs, (), names.fresh(f"{name}/table"))
        types = {"Tin": {"type": tables[name][0].dtype}, "Tout": {"type": tables[name][1].dtype}}
        inputs = [(part.name, 0) for part in (table, keys, values)]
        fill = Node.new(names.fresh(f"{name}/fill"), "LookupTableImportV2", inputs, (), **types)
        nodes += [
            table,
            keys,
            values,
            fill,
            identity(name, (table.name, 0), "resource", [fill.name]),
        ]
    return body.with_nodes(nodes)


class Freezer:
    """New functions are added to `graph`, which must be the freezer's own."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._names = Names(graph.functions)

    def freeze(
        self, body: Body, values: Mapping[str, schema.TensorProto], state: Mapping[str, Node]
    ) -> Body:
        """`state` is as in `Flow`."""
        held: Held = {(name, 0): _Variable(name, tensor.dtype) for name, tensor in values.items()}
        for name in state.keys() & body.nodes.keys():
            dtype = dtype_number(self._graph.attr(state[name], "dtype"))
            held[name, 0] = _Variable(state[name].name, dtype)
        nodes = (
            constant(name, values[name]) if name in values else node
            for name, node in body.nodes.items()
        )
        return self._rewrite(body.with_nodes(nodes), held, 0)

    def _rewrite(self, body: Body, held: Held, depth: int) -> Body:
        limits.require(depth, limits.NESTING, "Nesting of functions")
        names, nodes = Names(body.nodes), []
        for node in body.ordered:
            given = {
                index: held[tensor] for index, tensor in enumerate(node.inputs) if tensor in held
            }
            nodes += self._rewrite_node(node, given, held, names, depth) if given else [node]
        return body.with_nodes(nodes)

    def _rewrite_node(
        self, node: Node, given: dict[int, _Variable], held: Held, names: Names, depth: int
    ) -> list[Node]:
        graph, (variable, dtype) = self._graph, next(iter(given.values()))
        op, typed = node.op, {"type": dtype}
        is_handle = graph.attr(node, "T") == "resource"
        if op.removeprefix("Ref") in _PASSING and (is_handle or op.startswith("Ref")):
            held[node.name, 0] = _Variable(variable, dtype)
            if op in groups.SWITCHES:
                held[node.name, 1] = held[node.name, 0]
            return [_changed(node, op.removeprefix("Ref"), T=typed)]
        if op == "ReadVariableOp":
            return [identity(node.name, node.inputs[0], dtype_name(dtype), node.controls)]
        if op in ("ResourceGather", "ResourceGatherNd"):
            return self._gather(node, typed, names)
        if op == "VariableShape":
            return [_changed(node, "Shape", T=typed)]
        if op in ("VarIsInitializedOp", "IsVariableInitialized"):
            return [
                constant(node.name, schema.TensorProto(dtype=dtype_number("bool"), bool_val=[True]))
            ]
        if op == "DisableCopyOnRead":
            return [Node.new(node.name, "NoOp")]
        if graph.branches(node) and op != "BatchFunction":
            return [self._branching(node, given, held, depth)]
        definition, roles = graph.op_def(op), graph.input_names(node)
        args = {arg.name: arg for arg in definition.input_arg} if definition else {}
        used = [args[roles[index][0]] for index in given if index < len(roles)]
        if used and not any(arg.is_ref or _takes_handle(graph, node, arg) for arg in used):
            return [node]  # a TF1 variable, read as a plain tensor
        place = f'{op} at "{node.name}"'
        if any(word in op for word in ("Assign", "Apply", "Scatter", "Rng", "Count")):
            raise Written(variable, place)
        raise Refused(
            f'The signature needs the variable "{variable}" itself ({place}), '
            "so it cannot become a constant. Serve the SavedModel."
        )

    def _gather(self, node: Node, typed: Mapping[str, int], names: Names) -> list[Node]:
        types = {"Tparams": typed, "Tindices": node.proto.attr["Tindices"]}
        if node.op == "ResourceGatherNd":
            return [Node.new(node.name, "GatherNd", node.inputs, node.controls, **types)]
        batch, int32 = self._graph.attr(node, "batch_dims", 0), dtype_number("int32")
        axis = constant(
            names.fresh(f"{node.name}/axis"), schema.TensorProto(dtype=int32, int_val=[batch])
        )
        axis.controls = [node.inputs[1][0]]  # keeps it within a TF1 loop
        types |= {"Taxis": {"type": int32}, "batch_dims": {"i": batch}}
        return [
            axis,
            Node.new(node.name, "GatherV2", [*node.inputs, (axis.name, 0)], node.controls, **types),
        ]

    def _branching(self, node: Node, given: dict[int, _Variable], held: Held, depth: int) -> Node:
        attributes, skipped = groups.BRANCHING[node.op]
        passed = {index - skipped: variable for index, variable in given.items()}
        changed = _changed(node, node.op)
        attr = changed.proto.attr
        returned: dict[int, _Variable] = {}
        for name in attributes:
            for function in attr[name].list.func or [attr[name].func]:
                function.name, results = self._specialized(function.name, passed, depth)
                returned.update(results)
        is_loop = node.op in groups.LOOPS
        for index, (_, dtype) in passed.items():
            attr["T" if is_loop else "Tin"].list.type[index] = dtype
        for port, variable in returned.items():
            attr["T" if is_loop else "Tout"].list.type[port] = variable.dtype
            held[node.name, port] = variable
            if port < len(shapes := attr["output_shapes"].list.shape):
                shapes[port].CopyFrom(schema.TensorShapeProto(unknown_rank=True))
        return changed

    def _specialized(
        self, name: str, passed: dict[int, _Variable], depth: int
    ) -> tuple[str, dict[int, _Variable]]:
        graph = self._graph
        body = inline(graph, graph.body(name)).body
        body = body.pruned([*(source for source, _ in body.results), *body.effects])
        held: Held = {(body.arguments[index], 0): variable for index, variable in passed.items()}
        nodes = dict(body.nodes)
        for (argument, _), variable in held.items():
            nodes[argument] = _changed(nodes[argument], "_Arg", T={"type": variable.dtype})
        body = self._rewrite(body.with_nodes(nodes.values()), held, depth + 1)
        new_name = self._names.fresh(f"{name}_frozen")
        graph.functions[new_name] = assemble_function(graph, body, new_name)
        return new_name, {
            port: held[tensor] for port, tensor in enumerate(body.results) if tensor in held
        }


def _takes_handle(graph: Graph, node: Node, arg: schema.OpDef.ArgDef) -> bool:
    if arg.type_list_attr:
        return "resource" in graph.attr(node, arg.type_list_attr, [])
    return arg.type == _RESOURCE or graph.attr(node, arg.type_attr) == "resource"
