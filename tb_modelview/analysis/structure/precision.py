"""Where an integer model computes in floats, which an integer-only target cannot."""

from collections.abc import Iterator

from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import is_float
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.graph import Graph
from tb_modelview.phrases import counted, listed

_CONVERTING = groups.ops("QUANTIZE DEQUANTIZE DENSIFY")
_MOST_TOLD = 20


def precision_of(graph: Graph, node: Node) -> str:
    """`quantized` or `float`. Empty for what converts between them, or works on sizes or text."""
    translation = graph.translation
    if not translation or node.origin not in translation.records or node.op in _CONVERTING:
        return ""
    if node.op in groups.BRANCHING:
        return ""
    if (node.origin, 0) in translation.quantization:
        return "quantized"
    return "float" if any(map(is_float, graph.output_dtypes(node) or ())) else ""


def float_islands(graph: Graph) -> list[list[Node]]:
    """Each is some float ops that touch. A model without quantized ops has none."""
    kinds = {node: precision_of(graph, node) for body in graph.bodies() for node in body.listed}
    if "quantized" not in kinds.values():
        return []
    return [island for body in graph.bodies() for island in _islands(body, kinds)]


def _islands(body: Body, kinds: dict[Node, str]) -> Iterator[list[Node]]:
    left = {node.name for node in body.listed if kinds[node] == "float"}
    for first in body.listed:
        island = [first] if first.name in left else []
        left.discard(first.name)
        for node in island:
            near = {
                *node.predecessors(),
                *(user.name for user in body.consumers.get(node.name, ())),
            }
            island += [body.nodes[name] for name in near & left]
            left -= near
        if island:
            yield body.in_order({node.name for node in island})


def island_findings(islands: list[list[Node]]) -> Iterator[Finding]:
    for island in islands[:_MOST_TOLD]:
        ops = listed(dict.fromkeys(node.op for node in island))
        yield Finding(
            "float-island",
            "info",
            f"In this integer model, {counted(len(island), 'op')} stayed in floats: {ops}.",
            nodes=tuple(node.origin for node in island),
            next_step="For an integer-only target, use ops that have integer kernels.",
        )
