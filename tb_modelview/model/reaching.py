"""Which of some nodes each signature needs, without a walk of the shared graph for each."""

from collections.abc import Callable

from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.shortcuts import Shortcuts
from tb_modelview.model.signatures import Signature, tensor_names

_Vertex = Node | str  # a node of the main graph, or a function


class Reaching:
    def __init__(self, meta: MetaGraph, is_wanted: Callable[[Node], bool]) -> None:
        self._graph = meta.graph
        self._is_wanted = is_wanted
        self._cuts: frozenset[Tensor] = frozenset()
        self._shortcuts = Shortcuts(self._needed_by, self._wanted_at)

    def nodes(self, signature: Signature) -> list[Node]:
        """The wanted nodes of `MetaGraph.signature_reach`, those of the main graph first."""
        main = self._graph.main
        feeds = {parse_tensor(name) for name in tensor_names(signature.inputs)}
        if (cuts := main.cutting(feeds)) != self._cuts:
            self._cuts, self._shortcuts = cuts, Shortcuts(self._needed_by, self._wanted_at)
        outputs = [parse_tensor(name) for name in tensor_names(signature.outputs)]
        roots = [main.nodes[t[0]] for t in outputs if t not in feeds and t[0] in main.nodes]
        fed = [main.nodes[name] for name, _ in feeds if name in main.nodes]
        found = {*self._shortcuts.wanted_from(roots), *filter(self._is_wanted, fed)}
        return sorted(found, key=self._place)

    def _place(self, node: Node) -> tuple[str, int]:
        return node.function or "", self._graph.body(node.function).positions[node.name]

    def _needed_by(self, vertex: _Vertex) -> list[_Vertex]:
        graph, nodes = self._graph, self._graph.main.nodes
        if isinstance(vertex, str):
            return [*graph.called_by(graph.node_protos(vertex))]
        names = [*(t[0] for t in vertex.inputs if t not in self._cuts), *vertex.controls]
        called = graph.called_by([vertex.proto]) if graph.functions else []
        return [*(nodes[name] for name in names if name in nodes), *called]

    def _wanted_at(self, vertex: _Vertex) -> list[Node]:
        own = self._graph.body(vertex).listed if isinstance(vertex, str) else [vertex]
        return list(filter(self._is_wanted, own))
