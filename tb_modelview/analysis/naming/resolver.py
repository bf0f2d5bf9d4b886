"""Looking a name up in a whole meta graph. `model/names.py` says how names are spelled.

The main graph comes first, then the chosen signature with its calls inlined, then the others, then
the names of weights and of nodes in functions that no signature calls.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tb_modelview.analysis.dataflow.flows import Subject, shown_flow, with_calls_inlined
from tb_modelview.analysis.naming.layer_names import flow_names
from tb_modelview.errors import NotFound, Refused, unknown
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.names import Meaning, Namespace
from tb_modelview.model.programs.opened import opened
from tb_modelview.model.refs import Tensor, parse_name, parse_tensor, scope_of, tensor_name
from tb_modelview.model.signatures import dense_parts
from tb_modelview.phrases import listed
from tb_modelview.transforms.extract import Flow

# Thousands of signatures may share one large graph, and a misspelled name is in none of them.
_MOST_SEARCHED_NODES = 200_000


@dataclass(frozen=True, kw_only=True)
class Found:
    meaning: Meaning
    signature: str | None  # in whose flow; None for the main graph, or a function as it is stored


class Resolver:
    def __init__(self, meta: MetaGraph, signature: str | None = None) -> None:
        self._meta = meta
        self._graph = meta.graph
        self.key = meta.signature(signature).key

    def flows(self) -> Iterator[tuple[str, Flow]]:
        """Of each signature, the chosen one first, for as long as that is quick."""
        searched = 0
        for key in dict.fromkeys([self.key, *self._meta.signatures]):
            if searched > _MOST_SEARCHED_NODES:
                return
            flow = shown_flow(self._meta, Subject(key))
            searched += len(flow.body.nodes)
            yield key, flow

    def find(self, text: str) -> Found:
        found = self._node(text)
        if found is None or self._is_scope_of_variables(found):
            found = self._weight(text) or found or self._in_functions(text)
        if found is None:
            self._refuse_if_in_a_program(text)
            raise self._unknown(text)
        return found

    def stored_nodes(self, text: str) -> tuple[Node, ...]:
        """As the file has them. A layer stands for the node that gives its last result."""
        if parse_name(text)[1] is not None and (found := self._in_functions(text)):
            return found.meaning.stored
        found = self.find(text)
        if found.meaning.stored:
            return found.meaning.stored
        name, _ = self._outside(found, found.meaning.tensors[-1])
        if name in self._graph.main.nodes:
            return (self._graph.main.nodes[name],)
        flow = shown_flow(self._meta, Subject(found.signature))
        node = flow.body.nodes.get(name)
        if node and node.function is None:  # added by inlining, to hand a result on
            node = flow.tracer.source_node((name, 0))
        stored = node and self._graph.body(node.function).nodes.get(node.proto.name)
        if stored is None:
            raise Refused(f'"{text}" stands for no node that the file has.')
        return (stored,)

    def stored_node(self, text: str) -> Node:
        nodes = self.stored_nodes(text)
        if len(nodes) > 1:
            choices = listed(node.origin for node in nodes)
            raise Refused(f'Several functions have a node "{text}". Name one of: {choices}.')
        return nodes[0]

    def tensor(self, text: str, in_bodies: bool = False) -> Tensor:
        """One that can be fed or fetched: in the main graph, or in that of `holding`. With
        `in_bodies`, also one in the body of an If or While, as the signature's flow names it."""
        found = self.find(text)
        tensors = [self._outside(found, tensor) for tensor in found.meaning.tensors]
        if not tensors:
            function = found.meaning.stored[0].function
            raise Refused(f'"{text}" is in the function "{function}", but no signature runs it.')
        is_inner = any(name not in self._graph.main.nodes for name, _ in tensors)
        is_keyed = found.meaning.output_key is not None
        if (is_inner or is_keyed) and found.signature != self.key:
            raise InOtherSignature(text, found.signature or "", self.key)
        reachable = self.holding(tensors).graph.main.nodes
        usable = [t for t in tensors if t[0] in reachable or (in_bodies and self.is_in_a_body(t))]
        if not usable:
            raise Refused(
                f'"{text}" is in the body of an If or While, or no output needs it. '
                "Name the outputs of that If or While instead."
            )
        if len(tensors) > 1:
            choices = listed(map(tensor_name, usable), 8)
            raise Refused(f'"{text}" stands for several tensors. Name one of: {choices}.')
        return tensors[0]

    def is_in_a_body(self, tensor: Tensor) -> bool:
        if tensor[0] in self._graph.main.nodes:
            return False
        return tensor[0] in shown_flow(self._meta, Subject(self.key)).branch_of

    def giver(self, tensor: Tensor) -> tuple[Graph, Node]:
        """Of what `tensor` gave."""
        if self.is_in_a_body(tensor):
            return self._graph, shown_flow(self._meta, Subject(self.key)).body.nodes[tensor[0]]
        graph = self.holding([tensor]).graph
        return graph, graph.main.nodes[tensor[0]]

    def holding(self, tensors: list[Tensor]) -> MetaGraph:
        """A meta graph that has these tensors in its main graph: if possible, the stored one."""
        if all(name in self._graph.main.nodes for name, _ in tensors):
            return self._meta
        return with_calls_inlined(self._meta, self.key)

    def _outside(self, found: Found, tensor: Tensor) -> Tensor:
        """An end of a flow, as the main graph names it."""
        if found.signature is None:
            return tensor
        signature = self._meta.signature(found.signature)
        flow = shown_flow(self._meta, Subject(found.signature))
        specs = dense_parts(signature.inputs)
        declared = {flow.inputs[key]: specs[key] for key in flow.inputs}
        if found.meaning.output_key is not None:
            specs = dense_parts(signature.outputs)
            others = {end: specs[key] for key, end in flow.outputs.items()}
            key = found.meaning.output_key
            declared |= others | {flow.outputs[key]: specs[key]}
        return parse_tensor(declared[tensor].name or "") if tensor in declared else tensor

    def _node(self, text: str) -> Found | None:
        graph = self._graph
        main = Namespace(graph, graph.main)
        if parse_name(text)[1] is None and (meaning := main.exact(text)):
            return Found(meaning=meaning, signature=None)
        for key, _ in self.flows():
            if meaning := flow_names(self._meta, Subject(key)).find(text):
                return Found(meaning=meaning, signature=key)
        meaning = main.find(text)
        return Found(meaning=meaning, signature=None) if meaning else None

    def _is_scope_of_variables(self, found: Found) -> bool:
        """The parts of a partitioned weight are in a scope of its name."""
        scope, nodes = found.meaning.scope, self._graph.main.listed
        return scope is not None and any(
            node.op in groups.VARIABLES and scope_of(node.name) == scope for node in nodes
        )

    def _weight(self, text: str) -> Found | None:
        """By its key in the checkpoint, or by the name that its author gave it."""
        from tb_modelview.analysis.weights import variables
        from tb_modelview.analysis.weights.store import model_weights

        if parse_name(text)[1] is not None:
            return None
        for weight in model_weights(self._meta).listed_as(text):
            if variables.loading(self._meta).sliced.intersection(weight.nodes):
                parts = tuple((name, 0) for name in weight.nodes)
                return Found(meaning=Meaning(tensors=parts), signature=None)
            if weight.nodes:
                return self._node(weight.nodes[0]) or self._in_functions(weight.nodes[0])
            raise Refused(f'"{text}" is in the checkpoint, but no node of the graph holds it.')
        return None

    def _in_functions(self, text: str) -> Found | None:
        graph, (reference, function) = self._graph, parse_name(text)
        bodies = map(graph.body, graph.functions if function is None else [function])
        nodes = (body.nodes.get(reference.node) for body in bodies)
        stored = tuple(n for n in nodes if n and graph.port_of(n, reference) is not None)
        return Found(meaning=Meaning(tensors=(), stored=stored), signature=None) if stored else None

    def _refuse_if_in_a_program(self, text: str) -> None:
        whole = opened(self._meta)
        if whole is not self._meta and flow_names(whole, Subject(self.key)).find(text):
            raise Refused(
                f'"{text}" is inside a StableHLO program, which TensorFlow runs as one node. '
                "Name a tensor before or after the XlaCallModule."
            )

    def _unknown(self, text: str) -> NotFound:
        reference, function = parse_name(text)
        nodes = dict(self._graph.body(function).nodes)
        if function is None:
            nodes |= shown_flow(self._meta, Subject(self.key)).body.nodes
        where = function or str(self._meta)
        if node := nodes.get(reference.node):
            count = self._graph.output_count(node)
            return NotFound(f'No tensor "{text}" in {where}: {node.op} has {count} output(s).')
        return unknown("node", reference.node, where, nodes)


class InOtherSignature(Refused):
    def __init__(self, text: str, key: str, chosen: str) -> None:
        super().__init__(
            f'"{text}" is in the signature "{key}", not in "{chosen}". Pass --signature for that.'
        )
        self.key = key
