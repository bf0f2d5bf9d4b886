"""The main graph with some calls inlined in place, so that their tensors can be fed and fetched.

    x -> call(f) -> y     becomes     x -> (the nodes of f) -> call, now an IdentityN -> y

Every node of the main graph keeps its name and its value, so the saver and the init op still work.
"""

from __future__ import annotations

from collections.abc import Mapping

from tb_modelview.formats.traversal import copied
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.inline import inline


def exposed_body(graph: Graph, part: Body, stands_for: Mapping[Tensor, Tensor]) -> Body:
    """Inlines the calls of `part`, a cut of the main graph, under the names that they have there.

    `stands_for` leads from the placeholders of the cut back to the tensors that they replaced.
    """
    inlined = inline(graph, part, keep_calls=True).body
    calls = [name for name, node in part.nodes.items() if graph.callee(node)]
    nodes = dict(graph.main.nodes)
    for node in inlined.in_order(inlined.upstream(calls)):
        if node.name not in part.nodes or graph.callee(part.nodes[node.name]):
            inputs = [stands_for.get(tensor, tensor) for tensor in node.inputs]
            nodes[node.name] = with_shared_name(graph, node).rewired(inputs, node.controls)
    return graph.main.with_nodes(nodes.values())


def with_shared_name(graph: Graph, node: Node) -> Node:
    """State without a shared name goes by its node's name, which inlining changes."""
    if node.op not in groups.VARIABLES | groups.TABLES or graph.attr(node, "shared_name"):
        return node
    proto = copied(node.proto)
    proto.attr["shared_name"].s = node.proto.name.encode()
    return node.with_proto(proto)
