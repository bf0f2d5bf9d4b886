"""Where a graph takes its data from an iterator or a queue."""

from collections.abc import Iterable

from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body
from tb_modelview.model.frames import framed_nodes
from tb_modelview.model.refs import Tensor


def drawn_tensors(body: Body, roots: Iterable[str]) -> list[Tensor]:
    """Those that the roots need, and that could be fed instead. In the graph's order."""
    draws = {node.name for node in body.with_op(groups.DRAWS)}
    if not draws:
        return []
    draws -= framed_nodes(body)  # a loop draws many times
    drawn = {tensor for node in body.listed for tensor in node.inputs if tensor[0] in draws}
    needed = body.upstream((name for name in roots if name not in draws), drawn)
    used = {tensor for name in needed for tensor in body.nodes[name].inputs if tensor in drawn}
    return sorted(used, key=lambda tensor: (body.positions[tensor[0]], tensor[1]))
