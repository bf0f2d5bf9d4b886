"""Nodes that only scale and shift each channel, which a converter folds into a kernel."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tb_modelview.analysis.diff.stages.kernels import keras_weights
from tb_modelview.analysis.diff.stages.operands import RESHAPING, RETYPING, Operand, Operands, exact
from tb_modelview.formats.values import Array
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.model.keras.classes import IDLE
from tb_modelview.model.keras.config import Ref
from tb_modelview.model.programs.counterparts import counterpart

_KEEPING = groups.PASSING.union(RESHAPING, RETYPING, groups.ops("BatchToSpaceND BATCH_TO_SPACE_ND"))
# Of Keras 3's operations, and of the functions in Keras 2's TFOpLambda.
_ARITHMETIC = {"add": "Add", "subtract": "Sub", "multiply": "Mul"} | dict.fromkeys(
    ("divide", "truedivide", "truediv"), "RealDiv"
)
_LEAST_DEVIATION = 1e-7  # of Keras's Normalization


class Scaling(NamedTuple):
    scale: Operand
    shift: Operand

    def then(self, other: Scaling) -> Scaling:
        return Scaling(
            times(self.scale, other.scale), _plus(times(self.shift, other.scale), other.shift)
        )

    @property
    def size(self) -> int:
        return max(self.scale.values.size, self.shift.values.size)


UNSCALED = Scaling(exact(1), exact(0))


def times(a: Operand, b: Operand) -> Operand:
    slack = a.slack * np.abs(b.values) if a.slack.any() else a.slack
    if b.slack.any():
        slack = slack + b.slack * np.abs(a.values)
    return Operand(a.values * b.values, np.asarray(slack), a.weights + b.weights)


def _plus(a: Operand, b: Operand) -> Operand:
    return Operand(a.values + b.values, np.asarray(a.slack + b.slack), a.weights + b.weights)


def is_activated(graph: Graph, node: Node) -> bool:
    names = ("fused_activation_function", "activation", "layer.activation")
    return any(graph.attr(node, name, "NONE") not in ("NONE", "linear") for name in names)


def keeps_values(graph: Graph, node: Node) -> bool:
    """It only hands them on, perhaps in another shape or type."""
    if graph.translation and graph.translation.kind == "keras":
        is_linear = node.op == "Activation" and not is_activated(graph, node)
        return is_linear or node.op in IDLE or node.op in RESHAPING or node.op == "Flatten"
    return counterpart(node) in _KEEPING


def scaling_of(graph: Graph, operands: Operands, node: Node) -> Scaling | None:
    """With flat values. An activation that is fused into the node is not looked at."""
    if keeps_values(graph, node):
        return UNSCALED
    is_keras = graph.translation is not None and graph.translation.kind == "keras"
    try:
        with np.errstate(all="ignore"):
            found = _of_layer(graph, operands, node) if is_keras else _of_op(graph, operands, node)
    except (KeyError, ValueError, TypeError, OverflowError):  # a weight or setting is amiss
        return None
    if found is None or len({1, found.scale.values.size, found.shift.values.size}) > 2:
        return None
    return Scaling(*(part.arranged(np.ravel) for part in found))


def last_shift(graph: Graph, operands: Operands, node: Node) -> Scaling | None:
    """Of a node that does more. A converter may move that into the bias of the next kernel."""
    if graph.translation and graph.translation.kind == "keras":
        named = keras_weights(graph, node)
        tensor = named.get("bias") or named.get("beta")
    else:
        tensor = next(iter(graph.named_inputs(node).get("bias", ())), None)
    shift = tensor and operands.value(tensor)
    return Scaling(exact(1), shift.arranged(np.ravel)) if shift and shift.values.size else None


def _normalizing(named: dict[str, Operand], deviation: Array) -> Scaling:
    gamma, beta = named.get("gamma", exact(1)).values, named.get("beta", exact(0)).values
    weights = tuple(weight for operand in named.values() for weight in operand.weights)
    scale = gamma / deviation
    return Scaling(exact(scale, weights), exact(beta - named["mean"].values * scale))


def _setting(value: Any) -> Operand:
    """A number or a list, which Keras may have wrapped as an array."""
    return exact(value["config"]["value"] if isinstance(value, dict) else value)


def _of_layer(graph: Graph, operands: Operands, node: Node) -> Scaling | None:
    assert graph.translation is not None
    call = graph.translation.records[node.origin]
    config = call.layer.config
    name = str(config.get("function") or node.op).rpartition(".")[2].lower().replace("_", "")
    if name in _ARITHMETIC and not graph.is_custom(node.op):
        first, second = [*call.arguments.args, *call.arguments.kwargs.values()][:2]
        is_first = isinstance(second, Ref)
        number = first if is_first else second
        is_number = type(number) in (int, float)
        return _arithmetic(_ARITHMETIC[name], exact(number), is_first) if is_number else None
    if node.op == "Rescaling":
        return Scaling(_setting(config["scale"]), _setting(config.get("offset", 0)))
    if node.op not in ("BatchNormalization", "Normalization") or graph.attr(node, "invert"):
        return None
    found = {name: operands.value(t) for name, t in keras_weights(graph, node).items()}
    named = {name.removeprefix("moving_"): value for name, value in found.items() if value}
    named = named or {name: _setting(config[name]) for name in ("mean", "variance")}
    variance = named["variance"].values
    if node.op == "Normalization":
        return _normalizing(named, np.maximum(np.sqrt(variance), _LEAST_DEVIATION))
    return _normalizing(named, np.sqrt(variance + graph.attr(node, "epsilon")))


def _of_op(graph: Graph, operands: Operands, node: Node) -> Scaling | None:
    op = "RealDiv" if node.op == "DIV" else counterpart(node)
    if op.startswith("FusedBatchNorm") and not graph.attr(node, "is_training"):
        found = zip(
            ("gamma", "beta", "mean", "variance"), map(operands.value, node.inputs[1:]), strict=True
        )
        named = {name: value for name, value in found if value}
        return _normalizing(named, np.sqrt(named["variance"].values + graph.attr(node, "epsilon")))
    if op not in ("Add", "AddV2", "BiasAdd", "Sub", "Mul", "RealDiv") or len(node.inputs) != 2:
        return None
    is_first = operands.is_stored(node.inputs[0])
    other = operands.value(node.inputs[0 if is_first else 1])
    if other is None or (is_first and operands.is_stored(node.inputs[1])):
        return None
    return _arithmetic(op, other, is_first)


def _arithmetic(op: str, other: Operand, is_first: bool) -> Scaling | None:
    if op == "Mul":
        return Scaling(other, exact(0))
    if op == "RealDiv":
        inverse = Operand(
            1 / other.values, np.asarray(other.slack / other.values**2), other.weights
        )
        return None if is_first else Scaling(inverse, exact(0))
    if op == "Sub":
        return Scaling(exact(-1), other) if is_first else Scaling(exact(1), times(other, exact(-1)))
    return Scaling(exact(1), other)
