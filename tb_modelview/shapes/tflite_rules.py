"""TFLite's shape rules. Most ops are one of TensorFlow's with other names, and borrow its rule."""

import functools
from collections.abc import Callable
from typing import Any

from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import element_count
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.tflite.ops import COUNTERPARTS
from tb_modelview.model.tflite.options import FLEX, is_flex
from tb_modelview.model.translation import set_attributes
from tb_modelview.shapes.facts import (
    Call,
    Conflict,
    Fact,
    Result,
    Rule,
    Undetermined,
    divided,
    known,
    product,
    require,
)
from tb_modelview.shapes.rules import rule_for

Adapted = tuple[list[Fact], dict[str, Any]]  # TensorFlow's inputs and attributes
_SHARED_OPTIONS = """
    keep_dims squeeze_dims axis batch_dims block_size adj_x adj_y begin_mask end_mask ellipsis_mask
    new_axis_mask shrink_axis_mask padding
""".split()
_AXES = "dhw"


@functools.cache
def _tensorflow() -> Graph:
    return Graph(schema.GraphDef())


def _along(c: Call, option: str, rank: int = 2) -> list[int]:
    return [1, *(c.attr(option.format(axis), 1) for axis in _AXES[-rank:]), 1]


def _windows(c: Call, rank: int = 2) -> dict[str, Any]:
    return {
        "strides": _along(c, "stride_{}", rank),
        "dilations": _along(c, "dilation_{}_factor", rank),
    }


def _filter(c: Call, order: tuple[int, ...]) -> Fact:
    dims = c.dims(1, len(order))
    return Fact(shape=tuple(dims[axis] for axis in order))


def _pool(c: Call) -> Adapted:
    window = [1, c.required("filter_height"), c.required("filter_width"), 1]
    return c.inputs, {"ksize": window, "strides": _along(c, "stride_{}")}


def _reshape(c: Call) -> Adapted:
    has_shape = len(c.inputs) > 1 and c.rank(1) == 1
    stated = known(c.attr("new_shape", []))._replace(dtype="int32")
    return [c.input(0), c.input(1) if has_shape else stated], {}


def _with_axis(c: Call) -> Adapted:
    return [*c.inputs, known(c.required("axis"))._replace(dtype="int32")], {}


def _strided_slice(c: Call) -> Adapted:
    if c.attr("offset"):
        raise Undetermined
    return c.inputs, {}


_ADAPTERS: dict[str, Callable[[Call], Adapted]] = {
    "CONV_2D": lambda c: ([c.input(0), _filter(c, (1, 2, 3, 0))], _windows(c)),
    "DEPTHWISE_CONV_2D": lambda c: ([c.input(0), _filter(c, (1, 2, 0, 3))], _windows(c)),
    "CONV_3D": lambda c: (c.inputs[:2], _windows(c, 3)),
    "TRANSPOSE_CONV": lambda c: ([c.input(0), _filter(c, (1, 2, 0, 3)), c.input(2)], {}),
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"), _pool),
    "RESHAPE": _reshape,
    "CONCATENATION": _with_axis,
    "GATHER": _with_axis,
    "EMBEDDING_LOOKUP": lambda c: ([c.input(1), c.input(0), known(0)], {}),
    "STRIDED_SLICE": _strided_slice,
    "LOCAL_RESPONSE_NORMALIZATION": lambda c: (c.inputs, {"depth_radius": c.attr("radius")}),
}


def as_tensorflow(c: Call) -> Call | None:
    """The call of the TensorFlow op that has the same shapes and cost."""
    op = c.node.op
    if c.graph.is_custom(op):
        if not is_flex(op):
            return None
        node = Node(c.node.name, op.removeprefix(FLEX), c.node.inputs, (), c.node.proto)
        return Call(_tensorflow(), node, c.inputs, c.dtypes)
    if op not in COUNTERPARTS:
        return None
    inputs, attributes = _ADAPTERS[op](c) if op in _ADAPTERS else (c.inputs, {})
    node = Node.new(c.node.name, COUNTERPARTS[op], [("", 0)] * len(inputs))
    set_attributes(node.proto, {name: c.attr(name) for name in _SHARED_OPTIONS} | attributes)
    return Call(_tensorflow(), node, inputs, c.dtypes)


def _fully_connected(c: Call) -> Result:
    units, depth = c.dims(1, 2)
    if c.attr("keep_num_dims"):
        return (*c.dims(0, least=1)[:-1], units)
    return (divided(product(c.dims(0)), depth), units)


def _recurrent(units: Callable[[Call], int]) -> Rule:
    return lambda c: (*c.dims(0, least=2)[:-1], units(c))


def _lstm_units(c: Call) -> int:
    roles = [role for role, _ in c.graph.input_names(c.node)]
    require("recurrent_to_output" in roles)
    return c.dims(roles.index("recurrent_to_output"), 2)[1]


def _svdf(c: Call) -> Result:
    return (c.dims(0, 2)[0], divided(c.dims(1, 2)[0], c.required("rank")))


_ROWS: list[tuple[str, Rule]] = [
    ("FULLY_CONNECTED", _fully_connected),
    (
        """QUANTIZE DEQUANTIZE DENSIFY FAKE_QUANT L2_NORMALIZATION HARD_SWISH GELU RELU_0_TO_1
        RELU_N1_TO_1 PRELU DYNAMIC_UPDATE_SLICE""",
        lambda c: c.shape(0),
    ),
    ("RNN UNIDIRECTIONAL_SEQUENCE_RNN", _recurrent(lambda c: c.dims(1, 2)[0])),
    ("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM", _recurrent(_lstm_units)),
    ("SVDF", _svdf),
    ("HASHTABLE_FIND", lambda c: c.shape(1)),
    ("RFFT2D", lambda c: (*c.dims(0, least=2)[:-2], c.ints(1)[0], c.ints(1)[-1] // 2 + 1)),
]
_RULES = {op: rule for names, rule in _ROWS for op in names.split()}


def tflite_rule(c: Call) -> Any:
    try:
        if not c.graph.is_custom(c.node.op) and (own := _RULES.get(c.node.op)):
            return own(c)
        borrowed = as_tensorflow(c)
        rule = borrowed and rule_for(borrowed.node.op)
        return rule(borrowed) if rule and borrowed else None
    except Conflict:
        # A kernel may take more than TensorFlow's does, and the converter has checked fixed shapes.
        if element_count(c.graph.recorded_shape(c.node, 0)) is None:
            raise
        return None
