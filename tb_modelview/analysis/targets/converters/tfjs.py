"""Whether TensorFlow.js has a node's op, by the lists in its converter."""

from tb_modelview.analysis.targets.converters.seen import BUILT_IN, Judgement, Seen
from tb_modelview.model.body import Node
from tb_modelview.model.op_groups import ops
from tb_modelview.model.registry import generated_table

_REWRITTEN = ops("Rsqrt FusedBatchNormV3 ResourceGather ResourceGatherNd")


def judge(seen: Seen, node: Node) -> Judgement:
    has = node.op in generated_table("converters")["tfjs"]["built_in"] or node.op in _REWRITTEN
    return BUILT_IN if has else Judgement("unsupported")
