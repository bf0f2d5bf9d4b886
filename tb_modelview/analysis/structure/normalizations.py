"""Batch normalization that takes its statistics from the request, fused or written out."""

from collections.abc import Callable

from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.shapes.engine import Facts, Inference, fact_of
from tb_modelview.transforms.extract import Flow

_SQUARES = groups.ops("Square SquaredDifference")
_ROOTS = groups.ops("Rsqrt Sqrt")
# Between a variance and its root: an epsilon, a change of shape or type, or E[x²] - E[x]².
_ON_THE_WAY = groups.PASSING | groups.ops("Add AddV2 Sub Maximum Squeeze Reshape ExpandDims Cast")
_MOST_STEPS = 8


def training_normalizations(graph: Graph, flow: Flow) -> list[Node]:
    normalizations = Normalizations(graph, flow, lambda: Inference(graph).infer(flow.body))
    return [node for node in flow.body.listed if normalizations.is_training(node)]


class Normalizations:
    def __init__(self, graph: Graph, flow: Flow, infer: Callable[[], Facts]) -> None:
        self._graph, self._flow, self._infer = graph, flow, infer

    @once
    def _facts(self) -> Facts:
        return self._infer()

    @once
    def _driven(self) -> set[str]:
        return self._flow.body.downstream(name for name, _ in self._flow.inputs.values())

    def is_training(self, node: Node) -> bool:
        if node.op.startswith("FusedBatchNorm") and "Grad" not in node.op and node.inputs:
            is_on = bool(self._graph.attr(node, "is_training"))
            return is_on and not self._is_layer_normalization(node)
        return node.op == "Mean" and self._is_variance_over_rows(node) and self._reaches_root(node)

    def _is_layer_normalization(self, node: Node) -> bool:
        """Keras 2 makes each row a channel of a single image, and so keeps the rows apart."""
        source = self._flow.tracer.source_node(node.inputs[0])
        is_one_image = (fact_of(self._facts, node.inputs[0]).shape or ())[:1] == (1,)
        is_channels_first = self._graph.attr(node, "data_format") == "NCHW"
        return is_channels_first and is_one_image and source is not None and source.op == "Reshape"

    def _is_variance_over_rows(self, mean: Node) -> bool:
        source = self._flow.tracer.source_node(mean.inputs[0]) if len(mean.inputs) == 2 else None
        if source is None or source.op not in _SQUARES or source.name not in self._driven:
            return False
        rank = len(fact_of(self._facts, mean.inputs[0]).shape or ())
        axes = fact_of(self._facts, mean.inputs[1]).value
        if axes is None or not 0 < axes.size < rank:
            return False
        return 0 in axes.flat or -rank in axes.flat

    def _reaches_root(self, variance: Node) -> bool:
        consumers, reached = self._flow.body.consumers, {variance}
        for _ in range(_MOST_STEPS):
            users = {user for node in reached for user in consumers.get(node.name, ())}
            if any(user.op in _ROOTS for user in users):
                return True
            reached = {user for user in users if user.op in _ON_THE_WAY}
        return False
