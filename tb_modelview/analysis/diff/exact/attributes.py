"""Attributes as a label, with an edge for each function or shared name that they refer to."""

from collections.abc import Callable, Hashable, Mapping

from tb_modelview.analysis.diff.contents import Contents
from tb_modelview.analysis.diff.exact import ignored
from tb_modelview.analysis.diff.exact.vertex import Vertex
from tb_modelview.formats import schema
from tb_modelview.formats.stablehlo.digest import module_digest
from tb_modelview.model.graph import Graph

Labelled = tuple[tuple[str, Hashable], ...]
_ANONYMOUS = b"cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # a shared name that is shared with none
_FUNCTION_NAMES = ("forward_function_name", "backward_function_name")


class Attributes:
    def __init__(self, graph: Graph, contents: Contents, function: Callable[[str], Vertex]) -> None:
        self._graph = graph
        self._contents = contents
        self._function = function
        self._defaults: dict[str, dict[str, bytes]] = {}
        self._shared: dict[tuple[str, bytes], Vertex] = {}
        self._gradients = {
            gradient.registered_op_type.encode(): gradient.gradient_func
            for gradient in graph.proto.library.registered_gradients
        }
        self._implementations: dict[bytes, list[str]] = {}
        for name, definition in graph.functions.items():
            if interface := definition.attr.get("api_implements"):
                self._implementations.setdefault(interface.s, []).append(name)
        definitions = {op: graph.op_def(op) for op in graph.op_counts}
        self.has_unknown_ops = None in definitions.values()
        self.removed_in = {op: d.deprecation.version for op, d in definitions.items() if d}.get

    def labelled(
        self, op: str, attributes: Mapping[str, schema.AttrValue], edges: list[Vertex]
    ) -> Labelled:
        """Adds to `edges`."""
        defaults, found = self._defaults_of(op), []
        for name in sorted(attributes):
            if name == "_class" or ignored.is_ignored(op, name):  # colocation is an edge
                continue
            value = attributes[name]
            kind = value.WhichOneof("value")
            label: Hashable
            if kind == "s":
                label = self._text(op, name, value.s, edges)
            elif kind == "tensor":
                label = self._contents.label(value.tensor)
            elif kind == "func":
                label = self._call(value.func, edges)
            elif kind == "list" and (value.list.func or value.list.tensor):
                calls = [self._call(function, edges) for function in value.list.func]
                label = (*calls, None, *map(self._contents.label, value.list.tensor))
            else:
                label = value.SerializeToString()
            if label != defaults.get(name):
                found.append((name, label))
        return tuple(found)

    def _defaults_of(self, op: str) -> dict[str, bytes]:
        if op not in self._defaults:
            definition = self._graph.op_def(op)
            stated = (
                [a for a in definition.attr if a.HasField("default_value")] if definition else []
            )
            self._defaults[op] = {a.name: a.default_value.SerializeToString() for a in stated}
        return self._defaults[op]

    def _call(self, function: schema.NameAttrList, edges: list[Vertex]) -> Hashable:
        """Recursion is safe: protobuf parses no deeper than 100 messages."""
        edges.append(self._function(function.name))
        return "calls", self.labelled("", function.attr, edges)

    def _text(self, op: str, name: str, text: bytes, edges: list[Vertex]) -> Hashable:
        if name in ignored.SHARED_NAMES and text not in (b"", _ANONYMOUS):
            edges.append(self.shared(name, text))
            return "shared", ignored.without_id(text) if name == "api_implements" else None
        if name in _FUNCTION_NAMES:
            function = text.decode(errors="replace")
            if function not in self._graph.functions:
                return "not saved"
            edges.append(self._function(function))
            return "function"
        if name == "_gradient_op_type":
            if text in self._gradients:
                edges.append(self._function(self._gradients[text]))
            return text in self._gradients, ignored.without_id(text)
        if name == "config_proto":
            text = ignored.without_device_counts(text)
        elif name == "module" and op == "XlaCallModule":
            text = module_digest(text)
        return schema.AttrValue(s=text).SerializeToString()

    def shared(self, attribute: str, text: bytes) -> Vertex:
        if (attribute, text) not in self._shared:
            # The optimizer may run any function that implements an interface in place of another.
            others = self._implementations.get(text, ()) if attribute == "api_implements" else ()
            group = [*map(self._function, others)]
            self._shared[attribute, text] = Vertex(("name", attribute), group=group, name=attribute)
        return self._shared[attribute, text]
