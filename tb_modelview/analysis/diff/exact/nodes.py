"""A meta graph's nodes and functions as vertices, made as far as something leads to them."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from typing import NamedTuple

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.diff.contents import Contents
from tb_modelview.analysis.diff.exact.attributes import Attributes, Labelled
from tb_modelview.analysis.diff.exact.ignored import ASSERTED_OPERAND, without_tensor_names
from tb_modelview.analysis.diff.exact.vertex import Vertex
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number
from tb_modelview.formats.traversal import copied
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_ref, parse_tensor
from tb_modelview.model.signatures import tensor_names

_LONGEST_KEPT = 1024  # bytes
_STRING = dtype_number("string")
_FIRST_WITH_SCALAR_PLACEHOLDERS = 22  # before this graph version, an empty shape was unknown


class NodeLabel(NamedTuple):
    op: str  # empty for a call of a function by its name
    device: str
    ports: tuple[int, ...]
    attributes: Labelled
    other: tuple[Hashable, ...]


class _Own(NamedTuple):
    """What a node is, whatever its name and inputs."""

    op: str
    device: str
    attributes: Labelled
    facts: tuple[Hashable, ...]
    edges: list[Vertex]
    colocated: set[str]
    is_shared_by_its_name: bool


class Scope:
    """The vertices of one body."""

    def __init__(self, nodes: Nodes, body: Body) -> None:
        self._nodes = nodes
        self.body = body
        self._made: dict[str, Vertex] = {}
        self.arguments = self._add_arguments()

    def vertex(self, name: str) -> Vertex:
        if name not in self._made:
            vertex = self._made[name] = Vertex(("missing",), name=name)
            if node := self.body.nodes.get(name):
                vertex.node = node
                self._nodes.later(self._nodes.fill, vertex, node, self)
        return self._made[name]

    def _add_arguments(self) -> list[Vertex]:
        """A function has them by the thousand, and its own label tells all but their places."""
        added = []
        for index, name in enumerate(self.body.arguments):
            vertex = Vertex(NodeLabel("_Arg", "", (), (("index", index),), ()), name=name)
            vertex.node = self.body.listed[index]
            if self.body.nodes[name] is vertex.node:
                self._made[name] = vertex
            added.append(vertex)
        return added

    def tensor(self, tensor: Tensor) -> tuple[Vertex, int]:
        return self.vertex(tensor[0]), tensor[1]

    def loose_ends(self, accounted: Iterable[str]) -> list[Vertex]:
        """What leads to every node that the accounted ones do not need."""
        body, accounted = self.body, set(accounted)
        ends = [node.name for node in body.ends if node.name not in accounted]
        may_loop = body.function is None or any(n.op in groups.BACK_EDGES for n in body.listed)
        reached = body.upstream([*ends, *accounted]) if may_loop else body.nodes
        in_cycles = [name for name in body.nodes if name not in reached]
        return [self.vertex(name) for name in ends + in_cycles]


class Nodes:
    def __init__(self, meta: MetaGraph, weights: Container[str], contents: Contents) -> None:
        """The values of `weights` are left out, to be compared as weights."""
        self._meta = meta
        self._graph = meta.graph
        self._weights = weights
        self._version = self._graph.proto.versions.producer
        self._attributes = Attributes(self._graph, contents, self.function)
        self._gradients = {
            g.function_name: g.gradient_func for g in self._graph.proto.library.gradient
        }
        self._functions: dict[str, Vertex] = {}
        self._scopes: dict[str, Scope] = {}
        self._pending: list[tuple[Callable[..., None], tuple[object, ...]]] = []
        self._known: dict[bytes, _Own] = {}
        self.main = Scope(self, self._graph.main)
        served = {node.name for node in meta.served[None]} if meta.assets else set()
        self._asset_paths = {parse_tensor(asset.tensor)[0] for asset in meta.assets} - served

    def later(self, work: Callable[..., None], *arguments: object) -> None:
        self._pending.append((work, arguments))

    def finish(self) -> None:
        while self._pending:
            work, arguments = self._pending.pop()
            work(*arguments)

    def fill(self, vertex: Vertex, node: Node, scope: Scope) -> None:
        inputs = [scope.tensor(tensor) for tensor in node.inputs]
        own = self._own(node, self._other_value(vertex, node, scope.body))
        edges = [source for source, _ in inputs] + own.edges
        if own.colocated:
            edges.append(Vertex(("colocated",), group=[*map(scope.vertex, own.colocated)]))
        if own.is_shared_by_its_name:
            edges.append(self._attributes.shared("shared_name", node.proto.name.encode()))
        facts = own.facts
        if node.function is not None and self._attributes.has_unknown_ops:
            facts += self._unknown_outputs(node.proto.input, scope.body)
        ports = tuple([port for _, port in inputs])
        vertex.label = NodeLabel(own.op, own.device, ports, own.attributes, facts)
        vertex.edges, vertex.meta = edges, self._meta
        if node.controls:
            vertex.group = [scope.vertex(name) for name in dict.fromkeys(node.controls)]

    def _own(self, node: Node, value: schema.AttrValue | None) -> _Own:
        """Most nodes have the attributes of many others, so these are worked out once."""
        bare = schema.NodeDef()
        bare.CopyFrom(node.proto)
        bare.name = ""
        bare.ClearField("input")
        if value is not None:
            bare.attr["value"].CopyFrom(value)
        key = bare.SerializeToString(deterministic=True)
        if key in self._known:
            return self._known[key]
        is_call = node.op in self._graph.functions
        edges = [self.function(node.op)] if is_call else []
        colocated = bare.attr["_class"].list.s if "_class" in bare.attr else ()
        own = _Own(
            "" if is_call else node.op,
            bare.device,
            self._attributes.labelled(node.op, bare.attr, edges),
            self._other_facts(node),
            edges,
            {name.decode(errors="replace").removeprefix("loc:@") for name in colocated},
            self._is_shared_by_its_name(node),
        )
        if len(key) < _LONGEST_KEPT:
            self._known[key] = own
        return own

    def _other_value(self, vertex: Vertex, node: Node, body: Body) -> schema.AttrValue | None:
        """For a constant whose own value is not compared here, or not whole."""
        tensor = constant_tensor(node)
        if tensor is None:
            return None
        if node.origin in self._weights:
            vertex.weight = node.origin
        if vertex.weight or (node.function is None and node.name in self._asset_paths):
            return schema.AttrValue(shape=tensor.tensor_shape)
        if tensor.dtype == _STRING and len(tensor.string_val) == 1 and not tensor.tensor_shape.dim:
            (text,) = tensor.string_val
            if b":" in text and _is_a_message(node, text, body) and not self._is_given(node, body):
                return schema.AttrValue(s=without_tensor_names(text))
        return None

    @once
    def _fetched(self) -> set[str]:
        outputs = (signature.outputs for signature in self._meta.signatures.values())
        names = {parse_tensor(name)[0] for specs in outputs for name in tensor_names(specs)}
        return names | {saved.constant.operation for saved in self._meta.object_graph.nodes}

    def _is_given(self, node: Node, body: Body) -> bool:
        """To a caller."""
        return (node.name, 0) in body.results if body.function else node.name in self._fetched

    def _is_shared_by_its_name(self, node: Node) -> bool:
        attributes = node.proto.attr
        if node.op not in groups.VARIABLES and "use_node_name_sharing" not in attributes:
            return False
        is_asked = node.op in groups.VARIABLES or attributes["use_node_name_sharing"].b
        return is_asked and not self._graph.attr(node, "shared_name")

    def _other_facts(self, node: Node) -> tuple[Hashable, ...]:
        facts: tuple[Hashable, ...] = ()
        if node.proto.HasField("experimental_type"):
            facts += (node.proto.experimental_type.SerializeToString(),)
        if node.op == "Placeholder" and self._graph.attr(node, "shape") == ():
            facts += (self._version < _FIRST_WITH_SCALAR_PLACEHOLDERS,)
        if removed_in := self._attributes.removed_in(node.op):
            facts += (self._version >= removed_in,)
        return facts

    def _unknown_outputs(self, references: Iterable[str], body: Body) -> tuple[Hashable, ...]:
        """The outputs of an op without a definition have names, but no numbers."""
        names = []
        for reference in map(parse_ref, references):
            source = body.nodes.get(reference.node)
            if reference.output_name and source and self._graph.op_def(source.op) is None:
                names.append(reference.output_name)
        return tuple(names)

    def function(self, name: str) -> Vertex:
        if name not in self._functions:
            vertex = self._functions[name] = Vertex(("undefined function", name), name=name)
            if name in self._graph.functions:
                self.later(self._fill_function, vertex, name)
        return self._functions[name]

    def _scope(self, function: str) -> Scope:
        if function not in self._scopes:
            self._scopes[function] = Scope(self, self._graph.body(function))
        return self._scopes[function]

    def node_in(self, function: str, name: str) -> Vertex:
        if function not in self._graph.functions:
            return self.function(function)
        return self._scope(function).vertex(name)

    def _fill_function(self, vertex: Vertex, name: str) -> None:
        function, body = self._graph.functions[name], self._graph.body(name)
        scope = self._scope(name)
        edges = [*scope.arguments]
        results = [scope.tensor(tensor) for tensor in body.results]
        edges += [source for source, _ in results]
        edges.append(Vertex(("effects",), group=[*map(scope.vertex, body.effects)]))
        if name in self._gradients:
            edges.append(self.function(self._gradients[name]))
        arguments = sorted((i, held.attr) for i, held in function.arg_attr.items())
        returned = [function.ret.get(arg.name, "") for arg in function.signature.output_arg]
        vertex.label = (
            "function",
            _without_names(function.signature),
            tuple(port for _, port in results),
            self._unknown_outputs(returned, body) if self._attributes.has_unknown_ops else (),
            len(body.listed),
            self._attributes.labelled("", function.attr, edges),
            tuple(
                (index, labelled)
                for index, held in arguments
                if (labelled := self._attributes.labelled("", held, edges))
            ),
            tuple(sorted(function.resource_arg_unique_id.items())),
            _argument_shapes(body),
        )
        vertex.edges = edges
        used = [*(source for source, _ in body.results), *body.arguments, *body.effects]
        vertex.group = scope.loose_ends(used)


def _is_a_message(node: Node, text: bytes, body: Body) -> bool:
    """TensorFlow leaves unused copies of an assertion's words beside it."""
    users = {user.op for user in body.consumers.get(node.name, ())}
    return users == {"Assert"} or (not users and bool(ASSERTED_OPERAND.fullmatch(text)))


def _without_names(signature: schema.OpDef) -> bytes:
    nameless = copied(signature)
    for field in ("name", "control_output", "summary", "description"):
        nameless.ClearField(field)
    for argument in (*nameless.input_arg, *nameless.output_arg):
        argument.name = argument.description = ""
    return nameless.SerializeToString(deterministic=True)


def _argument_shapes(body: Body) -> Sequence[bytes]:
    """Unlike other notes of shapes, these are all that the optimizer knows, and it folds them."""
    notes = (body.nodes[name].proto.attr.get("_output_shapes") for name in body.arguments)
    return tuple(b"" if note is None else note.SerializeToString() for note in notes)
