"""A meta graph with its programs opened, which is for looking at and never for running or writing.

One that has no program, or none that can be read, is its own opened form.
"""

from __future__ import annotations

from collections.abc import Iterable

from tb_modelview.findings import Finding
from tb_modelview.formats import schema
from tb_modelview.formats.stablehlo.program import Decoded, Program, Unread
from tb_modelview.memo import once
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.payloads import CALL
from tb_modelview.model.programs.boundary import fitted
from tb_modelview.model.refs import parse_name

INSTALL = "Install jaxlib, or tb-modelview's [jax] extra."
_STEPS = {
    "no jaxlib": INSTALL,
    "newer": "Install a newer jaxlib.",
    "damaged": "Copy or export the model again.",
}


class OpenedMetaGraph(MetaGraph):
    def __init__(self, stored: MetaGraph, programs: dict[Node, Program]) -> None:
        super().__init__(stored.model, stored.part, stored.index, stored.siblings)
        self.stored = stored
        self._programs = programs

    @once
    def graph(self) -> Graph:
        from tb_modelview.model.programs.graph import OpenedGraph

        return OpenedGraph(self.stored.graph, self._programs)


def as_stored(meta: MetaGraph) -> MetaGraph:
    return meta.stored if isinstance(meta, OpenedMetaGraph) else meta


def opened(meta: MetaGraph) -> MetaGraph:
    """But for saved gradients, which are larger than the model and which no call runs."""
    if isinstance(meta, OpenedMetaGraph) or CALL not in meta.graph.op_counts:
        return meta
    return meta.memo.only("opened", lambda: _opened(meta, forward_calls(meta)))


def wholly_opened(meta: MetaGraph) -> MetaGraph:
    """Its functions and nodes have the names that they have in `opened`."""
    meta = as_stored(meta)
    if CALL not in meta.graph.op_counts or not _calls(meta)[1]:
        return opened(meta)
    return meta.memo.only("wholly opened", lambda: _opened(meta, program_calls(meta)))


def opened_for(meta: MetaGraph, name: str) -> MetaGraph:
    """As far as it takes to find the node of this name."""
    function, found = parse_name(name)[1], opened(meta)
    return found if function is None or function in found.graph.functions else wholly_opened(meta)


def _opened(meta: MetaGraph, calls: list[Node]) -> MetaGraph:
    read = {n: found for n, found in decoded(meta, calls).items() if isinstance(found, Program)}
    return OpenedMetaGraph(meta, read) if read else meta


def program_calls(meta: MetaGraph) -> list[Node]:
    """The stored XlaCallModule nodes, those of gradients last."""
    forward, gradients = _calls(as_stored(meta))
    return forward + gradients


def forward_calls(meta: MetaGraph) -> list[Node]:
    return _calls(as_stored(meta))[0]


def _calls(meta: MetaGraph) -> tuple[list[Node], list[Node]]:
    def find() -> tuple[list[Node], list[Node]]:
        graph, library = meta.graph, meta.graph.proto.library
        calls = list(graph.nodes_with_op([CALL]))
        roots = [gradient.gradient_func for gradient in library.registered_gradients]
        roots += [gradient.gradient_func for gradient in library.gradient]
        backward = set(graph.reachable_functions(schema.NodeDef(op=name) for name in roots))
        backward.difference_update(graph.used_functions)
        forward = [node for node in calls if node.function not in backward]
        return forward, [node for node in calls if node.function in backward]

    return meta.memo.only("program calls", find) if CALL in meta.graph.op_counts else ([], [])


def decoded(meta: MetaGraph, calls: Iterable[Node]) -> dict[Node, Decoded]:
    """Of nodes that hold their payload: stored ones, or those of a flow that were not opened."""
    stored, calls = as_stored(meta).graph, list(calls)
    if not calls:
        return {}
    found = zip(calls, meta.model.payloads.decoded(calls), strict=True)
    return {node: fitted(stored, node, each) for node, each in found}


def why_unread(meta: MetaGraph, node: Node) -> Unread | None:
    if node.op != CALL or meta.graph.callee(node):
        return None
    found = decoded(meta, [node])[node]
    return found if isinstance(found, Unread) else None


def next_step(unread: Unread) -> str | None:
    return _STEPS.get(unread.cause)


def unread_findings(meta: MetaGraph, calls: Iterable[Node]) -> list[Finding]:
    origins: dict[Unread, list[str]] = {}
    closed = (node for node in calls if not meta.graph.callee(node))
    for node, found in decoded(meta, closed).items():
        if isinstance(found, Unread):
            origins.setdefault(found, []).append(node.origin)
    return [
        Finding(
            "payload-unread",
            "info" if unread.cause == "no jaxlib" else "warning",
            _message(unread),
            nodes=tuple(nodes),
            next_step=next_step(unread),
        )
        for unread, nodes in origins.items()
    ]


def _message(unread: Unread) -> str:
    state = "damaged" if unread.cause == "damaged" else "not opened"
    return f"The StableHLO program of an XlaCallModule is {state}: {unread.reason}."
