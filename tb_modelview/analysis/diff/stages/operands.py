"""The values of what a graph computes from its weights alone, and how exactly they are stored."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.weights.listing import Weight, WeightStore
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.dtypes import is_float
from tb_modelview.formats.values import Array, constant_values
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.counterparts import counterpart
from tb_modelview.model.refs import Tensor
from tb_modelview.shapes.engine import Facts, fact_of
from tb_modelview.transforms.extract import Flow

_MOST_ELEMENTS = 2**28
_DEEPEST = 16
# The share of a value by which its type may have rounded it, and the least step that it has.
_ROUNDING = {"float16": (2**-11, 2**-25), "bfloat16": (2**-8, 0.0)}
RESHAPING = groups.ops("Reshape ExpandDims Squeeze EXPAND_DIMS")
RETYPING = groups.ops("""
    Cast QUANTIZE DEQUANTIZE DENSIFY FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel
    FakeQuantWithMinMaxArgs
""")
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("Add", "AddV2"), np.add),
    "Sub": np.subtract,
    "Mul": np.multiply,
    "RealDiv": np.divide,
    "Maximum": np.maximum,
    "Neg": np.negative,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda x: 1 / np.sqrt(x),
}


class Operand(NamedTuple):
    values: Array
    slack: Array  # by how much storing may have moved each value; it broadcasts to their shape
    weights: tuple[Weight, ...]

    def arranged(self, change: Callable[[Array], Array]) -> Operand:
        slack = (
            change(np.broadcast_to(self.slack, self.values.shape))
            if self.slack.ndim
            else self.slack
        )
        return Operand(change(self.values), slack, self.weights)


def exact(values: Any, weights: tuple[Weight, ...] = ()) -> Operand:
    return Operand(np.asarray(values, np.float32), np.zeros((), np.float32), weights)


def read_weight(store: WeightStore, weight: Weight) -> Operand | None:
    """As real numbers. None if it cannot be read, or holds none."""
    if weight.elements > _MOST_ELEMENTS or not (weight.quantization or is_float(weight.dtype)):
        return None
    try:
        if weight.quantization:
            real = store.real_readers[weight.key]()
            return Operand(real.whole(), np.abs(real.steps()).astype(np.float32) / 2, (weight,))
        values = store.values(weight.key).whole().astype(np.float32)
    except (Unreadable, Refused):
        return None
    if weight.dtype not in _ROUNDING:
        return exact(values, (weight,))
    share, least = _ROUNDING[weight.dtype]
    return Operand(values, np.asarray(np.abs(values) * share + least), (weight,))


class Operands:
    def __init__(self, meta: MetaGraph, store: WeightStore, flow: Flow, facts: Facts) -> None:
        self._meta, self._store, self._flow, self._facts = meta, store, flow, facts
        self._held = {node: w for w in store.listing.tensors for node in w.nodes}
        self._is_stored: dict[str, bool] = {}

    def is_stored(self, tensor: Tensor, depth: int = 0) -> bool:
        """Whether no input goes into it."""
        node = self._flow.tracer.source_node(tensor)
        if node is None or depth > _DEEPEST:
            return False
        if node.name not in self._is_stored:
            inputs = self._data_inputs(node)
            is_derived = bool(inputs) and all(self.is_stored(each, depth + 1) for each in inputs)
            self._is_stored[node.name] = is_derived or node.op in groups.HOLDERS - {
                groups.STORED_STATE
            }
        return self._is_stored[node.name]

    def _data_inputs(self, node: Node) -> list[Tensor]:
        if self._meta.model.kind == "keras":
            return []
        op = counterpart(node)
        if op in RESHAPING or op in RETYPING or op in ("Transpose", "TRANSPOSE"):
            return list(node.inputs[:1])
        return list(node.inputs) if op in _ARITHMETIC else []

    def value(self, tensor: Tensor) -> Operand | None:
        node = self._flow.tracer.source_node(tensor)
        if node is None or not self.is_stored(tensor):
            return None
        if node.op in groups.HOLDERS:
            return self._of_holder(node)
        parts = [part for each in self._data_inputs(node) if (part := self.value(each))]
        if len(parts) < len(self._data_inputs(node)):
            return None
        try:
            with np.errstate(all="ignore"):
                return self._applied(node, parts)
        except (ValueError, TypeError):  # the graph's shapes do not fit each other
            return None

    def _of_holder(self, node: Node) -> Operand | None:
        if weight := self._held.get(node.origin):
            return read_weight(self._store, weight)
        tensor = constant_tensor(node)
        try:
            values = tensor and constant_values(tensor, self._meta.model.source)
            is_usable = values and is_float(values.dtype) and values.size <= _MOST_ELEMENTS
            return exact(values.whole()) if values and is_usable else None
        except (Unreadable, Refused):
            return None

    def _applied(self, node: Node, parts: list[Operand]) -> Operand | None:
        op, first = counterpart(node), parts[0]
        if op in RETYPING:
            return first
        if op in RESHAPING:
            shape = fact_of(self._facts, (node.name, 0)).shape
            return None if shape is None else first.arranged(lambda array: array.reshape(shape))
        if op in _ARITHMETIC:
            if np.prod(np.broadcast_shapes(*(p.values.shape for p in parts))) > _MOST_ELEMENTS:
                return None
            weights = tuple(weight for part in parts for weight in part.weights)
            return exact(_ARITHMETIC[op](*(part.values for part in parts)), weights)
        order = fact_of(self._facts, node.inputs[-1]).value
        return None if order is None else first.arranged(lambda a: a.transpose(list(order)))
