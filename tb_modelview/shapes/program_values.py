"""The values of the few integers with which a StableHLO program works out its sizes."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tb_modelview.formats.dtypes import Shape
from tb_modelview.formats.values import Array
from tb_modelview.shapes.facts import Call, Undetermined, is_small

_MOST = 64
_RANGES = {"int32": 2**31, "int64": 2**63, "bool": 2}
_COMPARISONS = {
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
    "EQ": operator.eq,
    "NE": operator.ne,
}


def _quotient(a: int, b: int) -> int | None:
    """Rounded towards zero."""
    return (abs(a) // abs(b)) * (1 if (a < 0) == (b < 0) else -1) if b else None


_OF_ELEMENTS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": _quotient,
    "remainder": lambda a, b: a - b * (_quotient(a, b) or 0) if b else None,
    "maximum": max,
    "minimum": min,
    "negate": operator.neg,
    "abs": abs,
    "sign": lambda a: (a > 0) - (a < 0),
    "clamp": lambda low, a, high: min(max(a, low), high),
    "select": lambda test, a, b: a if test else b,
    "and": operator.and_,
    "or": operator.or_,
    "not": lambda a: not a if isinstance(a, bool) else ~a,
    "convert": lambda a: a,
}


def value_of(c: Call, shape: Shape) -> Array:
    op, dtype = c.node.op.removeprefix("stablehlo."), c.dtypes[0]
    if shape is None or dtype not in _RANGES or not is_small(shape, _MOST):
        raise Undetermined
    if op == "get_dimension_size":
        size = c.dims(0)[c.required("dimension")]
        return np.array(size if size >= 0 else None, object)
    inputs = [_elements(c, index) for index in range(len(c.inputs))]
    if op == "reshape":
        return inputs[0].reshape(shape)
    if op == "concatenate":
        return np.concatenate(inputs, c.required("dimension"))
    if op == "broadcast_in_dim" and inputs[0].size == 1:
        return np.full(shape, inputs[0].flat[0], object)
    if op == "slice":
        bounds = map(c.required, ("start_indices", "limit_indices", "strides"))
        return np.array(inputs[0][tuple(map(slice, *bounds))], object)
    function = (
        _COMPARISONS[c.required("comparison_direction")]
        if op == "compare"
        else _OF_ELEMENTS.get(op)
    )
    if function is None:
        raise Undetermined
    operands = zip(*(np.broadcast_to(given, shape).flat for given in inputs), strict=True)
    results = [None if None in each else _typed(function(*each), dtype) for each in operands]
    return np.array(results, object).reshape(shape)


def _elements(c: Call, index: int) -> Array:
    fact = c.input(index)
    if fact.dtype not in _RANGES or not is_small(fact.shape, _MOST):
        raise Undetermined
    return np.full(fact.shape or (), None, object) if fact.value is None else fact.value


def _typed(number: int | None, dtype: str) -> int | None:
    """None where it would overflow."""
    if number is None or abs(number) >= _RANGES[dtype] > 2:
        return None
    return bool(number) if dtype == "bool" else int(number)
