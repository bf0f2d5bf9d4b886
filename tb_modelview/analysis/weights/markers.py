"""The NaN and Inf that JAX itself writes into a program, which are no sign of a diverged model.

A maximum starts at -Inf, and an index out of range selects NaN.
"""

import math

from tb_modelview.formats import schema
from tb_modelview.formats.values import constant_values
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Body, Node
from tb_modelview.model.meta_graph import MetaGraph

_HANDING_ON = groups.SPREADING | groups.stablehlo("convert")
_ARITHMETIC = groups.stablehlo("add subtract multiply divide power exponential")


def is_marker(meta: MetaGraph, node: Node, scalar: schema.TensorProto) -> bool:
    """Of a floating-point scalar. A NaN that is computed with may be a learned scale."""
    if node.op not in meta.graph.programs.ops:
        return False
    value = float(constant_values(scalar).whole())
    if math.isnan(value):
        return not _is_computed_with(meta.graph.body(node.function), node)
    return math.isinf(value)


def _is_computed_with(body: Body, constant: Node) -> bool:
    waiting, seen = [constant.name], set()
    while waiting:
        for user in body.consumers.get(waiting.pop(), ()):
            if user.op in _ARITHMETIC:
                return True
            if user.op in _HANDING_ON and user.name not in seen:
                seen.add(user.name)
                waiting.append(user.name)
    return False
