"""TF1 control flow: which nodes lie within a branch or a loop."""

from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body


def framed_nodes(body: Body) -> set[str]:
    """Those between a Switch and its Merge, or between an Enter and its Exit."""
    depths: dict[str, int] = {}
    for node in body.ordered:
        sources = {body.nodes[name].op for name, _ in node.inputs if name in body.nodes}
        opens = node.op in groups.ENTERS or (
            node.op in groups.SWITCHES and "LoopCond" not in sources
        )
        closes = node.op in groups.EXITS or (
            node.op in groups.MERGES and sources.isdisjoint(groups.BACK_EDGES)
        )
        outer = max((depths.get(name, 0) for name in node.predecessors()), default=0)
        depths[node.name] = max(outer + opens - closes, 0)
    return {name for name, depth in depths.items() if depth}


def loop_frames(body: Body) -> dict[str, tuple[str, ...]]:
    """For each node in a TF1 loop, the frames around it from the outermost in."""
    frames: dict[str, tuple[str, ...]] = {}
    for node in body.ordered:
        around = max((frames.get(name, ()) for name in node.predecessors()), key=len, default=())
        if node.op in groups.ENTERS and (frame := node.proto.attr.get("frame_name")) is not None:
            around += (frame.s.decode(errors="replace"),)
        if around := around[:-1] if node.op in groups.EXITS else around:
            frames[node.name] = around
    return frames
