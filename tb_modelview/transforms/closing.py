"""An opened flow as a graph that runs: each body of an If or While is a function of its own again.

Its nodes keep the names that they have in the flow, so what a run tells of them needs no mapping.
"""

from tb_modelview.formats import schema
from tb_modelview.formats.traversal import copied
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.fresh import Names
from tb_modelview.model.graph import Graph
from tb_modelview.model.inlined import Branch
from tb_modelview.transforms.assemble import assemble_function, assemble_graph
from tb_modelview.transforms.exposing import with_shared_name
from tb_modelview.transforms.extract import Flow
from tb_modelview.transforms.simplify import has_effect

_IDLE = groups.ops("_Arg ReadVariableOp ResourceGather ResourceGatherNd LookupTableFindV2")


def closed(stored: Graph, flow: Flow) -> schema.GraphDef:
    """Beside the main graph, which loading needs. A node of the flow replaces one of its name."""
    graph = Graph(stored.proto, stored.stored_ops.values())
    nodes = {name: with_shared_name(graph, node) for name, node in flow.body.nodes.items()}
    names = Names(graph.functions)
    for branch in reversed(flow.branches):  # inner bodies were opened last
        owner = nodes[branch.owner]
        function = dict(stored.branches(flow.body.nodes[branch.owner]))[branch.role]
        name = names.fresh(f"{function}_closed")
        body = _body_of(graph, branch, nodes, function)
        graph.functions[name] = assemble_function(graph, body, name)
        graph.functions[name].signature.is_stateful |= bool(body.effects)
        nodes[owner.name] = _running(owner, branch.role, name)
    outer = {name: node for name, node in nodes.items() if name not in flow.branch_of}
    return assemble_graph(graph, stored.main.with_nodes((stored.main.nodes | outer).values()))


def _body_of(graph: Graph, branch: Branch, nodes: dict[str, Node], function: str) -> Body:
    """An argument's name may have no slash."""
    renamed = {name: f"argument_{index}" for index, name in enumerate(branch.arguments)}
    inner = []
    for node in (nodes[name] for name in branch.nodes if name in nodes):
        inputs = [(renamed.get(name, name), port) for name, port in node.inputs]
        controls = [renamed.get(name, name) for name in node.controls]
        is_argument = node.name in renamed
        inner.append(
            node.rewired(() if is_argument else inputs, controls, renamed.get(node.name, ""))
        )
    return Body(
        inner,
        function=function,
        arguments=list(renamed.values()),
        results=[(renamed.get(name, name), port) for name, port in branch.results],
        effects=[node.name for node in inner if node.op not in _IDLE and has_effect(graph, node)],
    )


def _running(owner: Node, role: str, function: str) -> Node:
    proto = copied(owner.proto)
    if role.startswith("case_"):
        proto.attr["branches"].list.func[int(role.removeprefix("case_"))].name = function
    else:
        proto.attr[f"{role}_branch" if owner.op in groups.IFS else role].func.name = function
    return owner.with_proto(proto)
