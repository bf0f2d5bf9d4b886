"""Operations per TFLite op, counted as TensorFlow's are, whether on floats or whole numbers."""

from tb_modelview.analysis.cost.rules import COST_RULES, FREE, CostRule, elements, per_output
from tb_modelview.formats.dtypes import Shape
from tb_modelview.model import op_groups as groups
from tb_modelview.shapes.facts import Call, Undetermined
from tb_modelview.shapes.tflite_rules import as_tensorflow

_FOR_A_UNIT = 14  # of an LSTM's gates, as in TensorFlow's fused cell


def _by_role(c: Call) -> dict[str, Shape]:
    roles = (role for role, _ in c.graph.input_names(c.node))
    return {role: fact.shape for role, fact in zip(roles, c.inputs, strict=False)}


def _recurrent(per_unit: int) -> CostRule:
    def rule(c: Call, out: Shape) -> int:
        shapes = (shape for role, shape in _by_role(c).items() if "state" not in role)
        kernels = [shape for shape in list(shapes)[1:] if len(shape or ()) == 2]
        rows = elements(c.dims(0)[:-1])
        return 2 * rows * sum(map(elements, kernels)) + per_unit * elements(out)

    return rule


def _requantizing(c: Call, out: Shape) -> int:
    """A constant is converted once, when the model is loaded."""
    source = c.graph.body(c.node.function).nodes.get(c.node.proto.input[0]) if c.inputs else None
    is_stored = source is not None and (source.op in groups.STORED or source.op == "DENSIFY")
    return 0 if is_stored else 2 * elements(out)


_ROWS: list[tuple[str, CostRule]] = [
    ("FULLY_CONNECTED", lambda c, out: 2 * elements(out) * elements(c.dims(1, 2)[1:])),
    ("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM", _recurrent(_FOR_A_UNIT)),
    ("RNN UNIDIRECTIONAL_SEQUENCE_RNN SVDF", _recurrent(0)),
    ("QUANTIZE DEQUANTIZE", _requantizing),
    ("RELU_0_TO_1 RELU_N1_TO_1", per_output(1)),
    ("PRELU", per_output(2)),
    ("L2_NORMALIZATION", per_output(3)),
    ("HARD_SWISH", per_output(4)),
    ("GELU", per_output(5)),
    ("FAKE_QUANT", per_output(6)),
    (
        """DENSIFY VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE CALL_ONCE HASHTABLE HASHTABLE_FIND
        HASHTABLE_IMPORT HASHTABLE_SIZE DYNAMIC_UPDATE_SLICE BITCAST""",
        lambda c, out: 0,
    ),
]
_RULES = {op: rule for names, rule in _ROWS for op in names.split()}


def tflite_cost(c: Call, out: Shape) -> int:
    """With its bias and the activation that is fused into it."""
    has_bias = "bias" in _by_role(c)
    is_activated = c.attr("fused_activation_function", "NONE") != "NONE" and "LSTM" not in c.node.op
    fused = has_bias + is_activated
    return _own_cost(c, out) + (fused and fused * elements(out))


def _own_cost(c: Call, out: Shape) -> int:
    if not c.graph.is_custom(c.node.op) and c.node.op in _RULES:
        return _RULES[c.node.op](c, out)
    borrowed = as_tensorflow(c)
    if borrowed and borrowed.node.op in COST_RULES:
        return COST_RULES[borrowed.node.op](borrowed, out)
    if borrowed and borrowed.node.op in FREE:
        return 0
    raise Undetermined
