"""Names by which a node can be told in a trace, whatever TensorFlow has put around them.

modelview12x     may become     AddOpsRewrite_modelview12x  or  modelview3x/body/_1/modelview12x
"""

import re
from dataclasses import replace

from tb_modelview.model.graph import Graph
from tb_modelview.model.refs import Tensor
from tb_modelview.transforms.exposing import with_shared_name
from tb_modelview.transforms.extract import Flow

_MARK = re.compile(
    r"modelview\d+x(?!_switch|_\d+_switch)"
)  # a loop's Switch is named after its input


def marked(graph: Graph, flow: Flow) -> tuple[Flow, dict[str, str]]:
    """With the old name for each new one. State goes by its name, so the main graph's keeps it."""
    names = {}
    for index, (name, node) in enumerate(flow.body.nodes.items()):
        definition = graph.op_def(node.op)
        is_state = not node.inputs and (definition is None or definition.is_stateful)
        names[name] = name if is_state and name in graph.main.nodes else f"modelview{index}x"

    def tensor(old: Tensor) -> Tensor:
        return names[old[0]], old[1]

    nodes = [
        with_shared_name(graph, node).rewired(
            [*map(tensor, node.inputs)], [names[name] for name in node.controls], names[node.name]
        )
        for node in flow.body.listed
    ]
    branches = [
        replace(
            branch,
            owner=names[branch.owner],
            arguments=[names[name] for name in branch.arguments],
            outer=[*map(tensor, branch.outer)],
            results=[*map(tensor, branch.results)],
            nodes=[names[name] for name in branch.nodes if name in names],
        )
        for branch in flow.branches
    ]
    inputs, outputs = (
        {key: tensor(t) for key, t in e.items()} for e in (flow.inputs, flow.outputs)
    )
    copy = Flow(flow.body.with_nodes(nodes), inputs, outputs, branches=branches)
    return copy, {new: old for old, new in names.items()}


def node_of(traced: str, names: dict[str, str]) -> str | None:
    """The innermost that the name of a traced kernel tells of."""
    marks = _MARK.findall(traced)
    return names.get(marks[-1] if marks else traced)
