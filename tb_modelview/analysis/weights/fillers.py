"""Single numbers that are NaN or Inf on purpose, and so no sign of a diverged model.

In a JAX export, every maximum starts at -Inf, and every index out of range selects NaN.
"""

import math
from collections.abc import Iterable

from tb_modelview.formats import schema
from tb_modelview.formats.values import constant_values
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.op_groups import ops, stablehlo
from tb_modelview.model.refs import parse_name

_ARITHMETIC = ops("Add AddV2 Sub Mul RealDiv Pow") | stablehlo("add subtract multiply divide power")


def is_filler(meta: MetaGraph, scalar: schema.TensorProto, used_by: Iterable[str]) -> bool:
    """A NaN that is computed with may be a learned scale."""
    value = float(constant_values(scalar).whole())
    return math.isinf(value) or (math.isnan(value) and not is_computed_with(meta, used_by))


def is_computed_with(meta: MetaGraph, used_by: Iterable[str]) -> bool:
    def is_arithmetic(origin: str) -> bool:
        reference, function = parse_name(origin)
        is_known = function is None or function in meta.graph.functions
        node = meta.graph.body(function).nodes.get(reference.node) if is_known else None
        return node is not None and node.op in _ARITHMETIC

    return any(map(is_arithmetic, used_by))
