"""For a StableHLO or TFLite node, the op of TensorFlow's that it is most like."""

from tb_modelview.model.attributes import attr_value
from tb_modelview.model.body import Node
from tb_modelview.model.tflite.ops import COUNTERPARTS

_PLAIN = {
    "add": "AddV2",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "RealDiv",
    "maximum": "Maximum",
    "minimum": "Minimum",
    "rsqrt": "Rsqrt",
    "negate": "Neg",
    "and": "LogicalAnd",
    "or": "LogicalOr",
    "not": "LogicalNot",
    "convert": "Cast",
    "reshape": "Reshape",
    "concatenate": "ConcatV2",
    "dot": "MatMul",
    "dot_general": "MatMul",
    "gather": "GatherV2",
    "dynamic_gather": "GatherV2",
}
_COMPARISONS = {
    "LT": "Less",
    "LE": "LessEqual",
    "GT": "Greater",
    "GE": "GreaterEqual",
    "EQ": "Equal",
    "NE": "NotEqual",
}

# Only those with which a loop counts its rounds.
_OF_TFLITE = {
    op: COUNTERPARTS[op]
    for op in """ADD SUB MUL CAST RESHAPE SQUEEZE LESS LESS_EQUAL GREATER GREATER_EQUAL EQUAL
    NOT_EQUAL LOGICAL_AND LOGICAL_OR LOGICAL_NOT""".split()
}


def counterpart(node: Node) -> str:
    """Its own op if there is none."""
    dialect, _, op = node.op.partition(".")
    if dialect != "stablehlo":
        return _OF_TFLITE.get(node.op, node.op)
    if op in _PLAIN:
        return _PLAIN[op]
    stated = {name: attr_value(value) for name, value in node.proto.attr.items()}
    if op == "compare":
        return _COMPARISONS.get(str(stated.get("comparison_direction")), node.op)
    if op == "reduce" and stated.get("applies") == "add":
        return "Mean"  # for telling normalizations apart, a sum is as good
    window = stated.get("window_dimensions")
    if op == "reduce_window" and isinstance(window, list) and len(window) == 4:
        return "MaxPool" if stated.get("applies") == "maximum" else node.op
    if op in ("convolution", "dynamic_conv"):
        if stated.get("lhs_dilation") not in (None, [], [1], [1, 1], [1, 1, 1]):
            return "Conv2DBackpropInput"
        return "Conv2D"
    return node.op
