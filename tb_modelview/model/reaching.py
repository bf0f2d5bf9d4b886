"""Which of some nodes each signature needs, without a walk of the shared graph for each."""

from collections.abc import Callable, Iterable, Iterator

from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.model.signatures import Signature, tensor_names

_Vertex = Node | str  # a node of the main graph, or a function


class Reaching:
    """Stretches of the graph that add no wanted node are walked once, and then skipped."""

    def __init__(self, meta: MetaGraph, is_wanted: Callable[[Node], bool]) -> None:
        self._graph = meta.graph
        self._is_wanted = is_wanted
        self._cuts: frozenset[Tensor] = frozenset()
        # For each vertex, the nearest that leads to the same wanted nodes; None if there are none.
        self._shortcut: dict[_Vertex, _Vertex | None] = {}
        self._kept: dict[_Vertex, tuple[list[Node], set[_Vertex]]] = {}

    def nodes(self, signature: Signature) -> list[Node]:
        """The wanted nodes of `MetaGraph.signature_reach`, those of the main graph first."""
        main = self._graph.main
        feeds = {parse_tensor(name) for name in tensor_names(signature.inputs)}
        if (cuts := main.cutting(feeds)) != self._cuts:
            self._cuts, self._shortcut, self._kept = cuts, {}, {}
        outputs = [parse_tensor(name) for name in tensor_names(signature.outputs)]
        roots = [main.nodes[t[0]] for t in outputs if t not in feeds and t[0] in main.nodes]
        fed = [main.nodes[name] for name, _ in feeds if name in main.nodes]
        found = {*self._wanted_from(roots), *filter(self._is_wanted, fed)}
        return sorted(found, key=self._place)

    def _place(self, node: Node) -> tuple[str, int]:
        return node.function or "", self._graph.body(node.function).positions[node.name]

    def _wanted_from(self, roots: Iterable[_Vertex]) -> Iterator[Node]:
        pending, seen = list(roots), set()
        for root in pending:
            self._explore(root)
        while pending:
            vertex = self._shortcut[pending.pop()]
            if vertex is not None and vertex not in seen:
                seen.add(vertex)
                wanted, further = self._kept[vertex]
                yield from wanted
                pending += further

    def _explore(self, root: _Vertex) -> None:
        """Each vertex is settled after those that it needs, unless a cycle leads back to it."""
        pending: list[tuple[_Vertex, list[_Vertex] | None]] = [(root, None)]
        while pending:
            vertex, needed = pending.pop()
            if needed is not None:
                self._settle(vertex, needed)
            elif vertex not in self._shortcut:
                self._shortcut[vertex], needed = vertex, self._needed(vertex)
                pending += [(vertex, needed), *((other, None) for other in needed)]

    def _needed(self, vertex: _Vertex) -> list[_Vertex]:
        graph, nodes = self._graph, self._graph.main.nodes
        if isinstance(vertex, str):
            return [*graph.called_by(graph.node_protos(vertex))]
        names = [*(t[0] for t in vertex.inputs if t not in self._cuts), *vertex.controls]
        called = graph.called_by([vertex.proto]) if graph.functions else []
        return [*(nodes[name] for name in names if name in nodes), *called]

    def _settle(self, vertex: _Vertex, needed: list[_Vertex]) -> None:
        own = self._graph.body(vertex).listed if isinstance(vertex, str) else [vertex]
        wanted = list(filter(self._is_wanted, own))
        further = {found for other in needed if (found := self._shortcut[other]) is not None}
        further.discard(vertex)
        covering = (other for other in further if self._covers(other, further))
        shortcut = vertex if wanted else next(covering, vertex if further else None)
        self._shortcut[vertex] = shortcut
        if shortcut is vertex:
            self._kept[vertex] = wanted, further

    def _covers(self, vertex: _Vertex, others: set[_Vertex]) -> bool:
        """Whether it leads straight to all the others. One that is not yet settled never does."""
        kept = self._kept.get(vertex)
        return kept is not None and all(other is vertex or other in kept[1] for other in others)
