"""The one rule for what is a weight, and for which weights count as parameters.

A *weight* is a variable, or a floating-point or quantized constant of rank 1 or more. Variables
are *parameters* unless they are an optimizer's, a metric's or other state. Constants are
parameters only where no variable is one, since elsewhere they are mostly initial values. Of a
TFLite or Keras file, the reader says which tensors are weights.
"""

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.weights.roles import Described, Role, describe_entries, role_by_name
from tb_modelview.analysis.weights.variables import loading
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.dtypes import (
    Shape,
    dtype_name,
    element_count,
    is_float,
    is_quantized,
    shape_of,
)
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph

_SMALLEST_NOTED = 16  # integer and string constants below this are axes, shapes and names


def is_weight(node: Node) -> bool:
    if node.op in groups.STORED:
        return node.op == groups.STORED_WEIGHT
    tensor = constant_tensor(node)
    if tensor is None:
        return node.op in groups.VARIABLES
    return _is_weight_type(dtype_name(tensor.dtype), shape_of(tensor.tensor_shape))


def _is_weight_type(dtype: str | None, shape: Shape) -> bool:
    return bool(shape) and (is_float(dtype) or is_quantized(dtype))


def is_noteworthy(node: Node) -> bool:
    """A weight, or a constant that is large enough to be shown beside them."""
    tensor = constant_tensor(node)
    if tensor is None or node.op in (groups.STORED_WEIGHT, groups.STORED_STATE):
        return is_weight(node)
    return is_noteworthy_type(dtype_name(tensor.dtype), shape_of(tensor.tensor_shape))


def is_noteworthy_type(dtype: str | None, shape: Shape) -> bool:
    """Of a constant."""
    return _is_weight_type(dtype, shape) or (element_count(shape) or 0) >= _SMALLEST_NOTED


def has_variables(meta: MetaGraph) -> bool:
    return not groups.VARIABLES.isdisjoint(meta.graph.op_counts)


def has_variable_parameters(meta: MetaGraph) -> bool:
    """A frozen graph may still have a step counter."""

    def search() -> bool:
        nodes = meta.graph.nodes_with_op(groups.VARIABLES)
        return any(is_parameter(meta, node) for node in nodes)

    return has_variables(meta) and meta.memo.only("has variable parameters", search)


def is_parameter(meta: MetaGraph, node: Node) -> bool:
    if node.op not in groups.VARIABLES:
        return is_weight(node) and not has_variable_parameters(meta)
    role = meta.memo.only("variable roles", lambda: _saved_roles(meta)).get(node.origin)
    role = role or role_by_name(meta, node.proto.name, meta.graph.attr(node, "dtype"))
    return role in ("parameter", "duplicate")  # a graph may read either copy of a weight


def saved_entries(meta: MetaGraph) -> dict[str, Described]:
    """By key. Empty if there is no checkpoint that can be read."""

    def describe() -> dict[str, Described]:
        try:
            checkpoint = meta.model.checkpoint
        except (Unreadable, Refused):
            return {}
        return {} if checkpoint is None else describe_entries(checkpoint, meta)

    return meta.memo.only("saved entries", describe)


def _saved_roles(meta: MetaGraph) -> dict[str, Role]:
    """Of the variables that are restored from a checkpoint, as that describes them."""
    described = saved_entries(meta)
    keys = loading(meta).keys if described else {}
    return {variable: described[key].role for variable, key in keys.items() if key in described}
