"""The names by which people know a node or tensor. This is the one place that reads them.

With a signature whose output `probs` comes from the function `f`, all of these are one tensor:

    model/dense/Softmax      as inlining and the explorer name it; also with `:0`, or `^` before it
    dense/Softmax            without the scope that the whole model shares
    dense                    its layer
    Softmax:softmax:0@f      as the file has it, in `f`; also `Softmax:0@f` and `Softmax@f`
    probs                    the signature's key; also `probs:0` and `output:probs`

An exact name comes before a key, a key before a layer, and a layer before a shortened name.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.inlined import InlinedCall
from tb_modelview.model.refs import (
    Ref,
    Tensor,
    parse_name,
    parse_tensor,
    scope_of,
    shared_scope,
    within,
)
from tb_modelview.model.signatures import TensorSpec
from tb_modelview.model.tracing import Tracer

OUTPUT_PREFIX = "output:"  # no node can have a colon in its name
Side = Literal["input", "output"]
# The function that it comes from, and a way from an output's number to its tensor.
_Copy = tuple[str | None, Callable[[int], Tensor | None]]


@dataclass(frozen=True, kw_only=True)
class Meaning:
    """A name has several tensors if its function is called twice, or its layer has two results."""

    tensors: tuple[Tensor, ...]
    stored: tuple[Node, ...] = ()  # if it is the name of nodes in the file's functions
    output_key: str | None = None
    scope: str | None = None  # with its trailing slash


def input_key(specs: Mapping[str, TensorSpec], text: str) -> str | None:
    """The input that a key, `key:0` or the name of its tensor stands for."""
    if text in specs:
        return text
    reference, function = parse_name(text)
    if function is None and reference.output_name is None:
        for key, spec in specs.items():
            if spec.name and parse_tensor(spec.name) == reference[:2]:
                return key
    key = text.removesuffix(":0")
    return key if key in specs else None


class Namespace:
    """The names within one body, which may have had its calls inlined."""

    def __init__(
        self,
        graph: Graph,
        body: Body,
        inputs: Mapping[str, Tensor] | None = None,
        outputs: Mapping[str, Tensor] | None = None,
        layer_named: Callable[[str], Meaning | None] = lambda _: None,
    ) -> None:
        self._graph = graph
        self._body = body
        self._inputs = inputs or {}
        self._outputs = outputs or {}
        self._layer_named = layer_named

    def find(self, text: str) -> Meaning | None:
        if exact := self.exact(text):
            return exact
        reference, function = parse_name(text)
        if function is not None:
            return self._key(text)
        stored = self._graph.body(self._body.function).nodes.get(reference.node)
        if stored and self._graph.port_of(stored, reference) is not None:
            return None  # it is that node's name, though the node is not here
        if meaning := self._key(text) or self._layer_named(text):
            return meaning
        return self._shortened(reference) or self._stored(reference, _any)

    def exact(self, text: str) -> Meaning | None:
        reference, function = parse_name(text)
        if function is not None:
            return self._stored(reference, lambda holder: holder == function)
        if node := self._body.nodes.get(reference.node):
            return self._output_of(node, reference)
        if reference.output_name is None and (call := self._calls.get(reference.node)):
            return self._present(call.results[reference.port : reference.port + 1])
        return None

    @once
    def _calls(self) -> dict[str, InlinedCall]:
        return {call.name: call for call in reversed(self._body.inlined_calls)}

    def _output_of(self, node: Node, reference: Ref) -> Meaning | None:
        port = self._graph.port_of(node, reference)
        return None if port is None else Meaning(tensors=((node.name, port),))

    def _present(self, tensors: list[Tensor], stored: tuple[Node, ...] = ()) -> Meaning | None:
        """Those that pruning has left, if any."""
        present = tuple(t for t in dict.fromkeys(tensors) if t[0] in self._body.nodes)
        return Meaning(tensors=present, stored=stored) if present else None

    def _stored(self, reference: Ref, is_meant: Callable[[str], bool]) -> Meaning | None:
        """Each copy that inlining has made of a function's node, call or argument."""
        graph, name = self._graph, reference.node
        tensors: list[Tensor] = []
        stored: dict[Node, None] = {}
        for function, outputs in self._copies.get(name, ()):
            if function is None or not is_meant(function):
                continue
            node = graph.body(function).nodes[name]
            port = graph.port_of(node, reference)
            if port is not None and (tensor := outputs(port)):
                tensors.append(tensor)
                stored[node] = None
        return self._present(tensors, tuple(stored))

    @once
    def _copies(self) -> dict[str, list[_Copy]]:
        """By their names in the file."""
        found: dict[str, list[_Copy]] = defaultdict(list)
        for node in self._body.listed:
            if node.function:
                found[node.proto.name].append((node.function, _own_outputs(node.name)))
        for call in self._body.inlined_calls:
            found[call.stored_name].append((call.function, dict(enumerate(call.results)).get))
            arguments = self._graph.body(call.callee).arguments
            for name, tensor in zip(arguments, call.inputs, strict=False):
                found[name].append((call.callee, {0: tensor}.get))
        return found

    def _key(self, text: str) -> Meaning | None:
        for key in (text, text.removesuffix(":0")):
            if tensors := _keyed(self._inputs, key):
                return Meaning(tensors=tuple(tensors.values()))
        for key in (text, text.removesuffix(":0"), text.removeprefix(OUTPUT_PREFIX)):
            if tensors := _keyed(self._outputs, key):
                return Meaning(tensors=tuple(tensors.values()), output_key=next(iter(tensors)))
        return None

    @once
    def _computing(self) -> list[str]:
        return sorted(node.name for node in self._body.ordered if node.op not in groups.WIRING)

    @once
    def _all(self) -> list[str]:
        return sorted(self._body.nodes)

    @once
    def omitted_scopes(self) -> list[str]:
        """What a name may lack at its start: each part of the scope that all the work lies in."""
        root = shared_scope(self._computing[:1] + self._computing[-1:])
        return ["", *(root[: end + 1] for end, c in enumerate(root) if c == "/")]

    def _shortened(self, reference: Ref) -> Meaning | None:
        """A node or a layer, with as much of the shared scope put before it as it lacks."""
        if not reference.node:
            return None
        names = [scope + reference.node for scope in self.omitted_scopes]
        is_bare = reference.port == 0 and reference.output_name is None
        # `dense/` may hold only a layer's variables, while `model/dense/` does its work.
        for members in (self._computing, self._all):
            for name in names:
                if node := self._body.nodes.get(name):
                    return self._output_of(node, reference)
                scope = scope_of(f"{name.rstrip('/')}/")
                if is_bare and within(members, scope):
                    return Meaning(tensors=self._results(scope), scope=scope)
        return None

    def _results(self, scope: str) -> tuple[Tensor, ...]:
        """What a scope computes for the rest of the body; if nothing, its last node."""
        inside = {name: self._places[name] for name in within(self._all, scope)}
        users = {user for name in inside for user in self._body.consumers.get(name, ())}
        used = {t for user in users if user.name not in inside for t in user.inputs}
        used.update(self._outputs.values())

        def is_computed(tensor: Tensor) -> bool:
            source = self._tracer.source_node(tensor)
            return source is not None and source.op not in groups.HOLDERS

        leaving = [tensor for tensor in used if tensor[0] in inside and is_computed(tensor)]
        leaving.sort(key=lambda tensor: (inside[tensor[0]], tensor[1]))
        return tuple(leaving) or ((max(inside, key=inside.__getitem__), 0),)

    @once
    def _places(self) -> dict[str, int]:
        return {node.name: place for place, node in enumerate(self._body.ordered)}

    @once
    def _tracer(self) -> Tracer:
        return Tracer(self._body)


def _any(_function: str) -> bool:
    return True


def _own_outputs(name: str) -> Callable[[int], Tensor]:
    return lambda port: (name, port)


def _keyed(ends: Mapping[str, Tensor], key: str) -> dict[str, Tensor]:
    """The key of a sparse or ragged tensor stands for all its components."""
    if key in ends:
        return {key: ends[key]}
    return {name: tensor for name, tensor in ends.items() if name.rpartition("/")[0] == key != ""}
