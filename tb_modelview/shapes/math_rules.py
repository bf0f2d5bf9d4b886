"""Element-wise ops, reductions and matrix products."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tb_modelview.shapes.facts import (
    Call,
    Result,
    Undetermined,
    axis_within,
    broadcast,
    is_small,
    known,
    merge_size,
    replaced,
    require,
    unknown_dims,
)

_FOLDS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("Add", "AddV2"), operator.add),
    "Sub": operator.sub,
    "Mul": operator.mul,
    "RealDiv": operator.truediv,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Maximum": max,
    "Minimum": min,
    "Equal": operator.eq,
    "NotEqual": operator.ne,
    "Less": operator.lt,
    "LessEqual": operator.le,
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
    "LogicalAnd": operator.and_,
    "LogicalOr": operator.or_,
    "LogicalNot": operator.not_,
    "Neg": operator.neg,
    "Floor": math.floor,
    "Ceil": math.ceil,
    "Cast": lambda x: x,
    "SelectV2": lambda condition, a, b: a if condition else b,
}
_REDUCTIONS: dict[str, Callable[..., Any]] = {"Prod": math.prod, "Sum": sum, "Max": max, "Min": min}
_REDUCTIONS |= {"All": all, "Any": any}
FOLDED_TYPES: dict[str | None, Callable[[Any], Any]] = {
    "bool": bool,
    "int32": lambda x: _within(int(x), 2**31),
    "int64": lambda x: _within(int(x), 2**63),
    "float32": lambda x: float(np.float32(x)) if abs(x) < 1e38 else None,
    "float64": float,
}


def _within(number: int, bound: int) -> int | None:
    return number if -bound <= number < bound else None


def elementwise(c: Call) -> Result:
    shape = c.input(0).shape
    for fact in c.inputs[1:]:
        shape = broadcast(shape, fact.shape)
    if c.node.op not in _FOLDS or any(fact.value is None for fact in c.inputs):
        return shape
    fold, typed = _FOLDS[c.node.op], FOLDED_TYPES.get(c.dtypes[0])
    if typed is None or not is_small(shape) or 0 in (shape or ()):
        return shape
    definition = c.graph.op_def(c.node.op)
    require(definition and len(definition.input_arg) == len(c.inputs))
    if c.node.op.startswith("Logical"):
        require(all(fact.dtype == "bool" for fact in c.inputs))

    def one(*items: Any) -> Any:
        if None in items:
            return None
        try:
            return typed(fold(*items))
        except (ZeroDivisionError, OverflowError, ValueError):  # the last two: Inf or NaN to int
            return None

    values: list[Any] = [fact.value for fact in c.inputs]
    with np.errstate(all="ignore"):
        return known(np.frompyfunc(one, len(values), 1)(*values))


def compare(c: Call) -> Result:
    # Told not to fail on a mismatch, these may give one False in place of a tensor.
    return elementwise(c) if c.attr("incompatible_shape_error", True) else _if_equal(c)


def _if_equal(c: Call) -> Result:
    a, b = c.dims(0), c.dims(1)
    if a and b and (a != b or -1 in a):
        raise Undetermined
    return elementwise(c)


def reduce(c: Call) -> Result:
    dims, keep = c.dims(0), c.attr("keep_dims", False)
    if keep and None in c.maybe_ints(1):
        return unknown_dims(len(dims))
    axes = {axis_within(axis, len(dims)) for axis in c.ints(1)}
    shape = tuple(1 if i in axes else size for i, size in enumerate(dims) if keep or i not in axes)
    value, fold = c.input(0).value, _REDUCTIONS.get(c.node.op)
    typed = FOLDED_TYPES.get(c.dtypes[0])
    if fold is None or typed is None or value is None or len(axes) != len(dims):
        return shape
    items = list(value.flat)
    if None in items or not all(abs(item) < 2**63 for item in items):
        return shape
    if not items and c.node.op in ("Max", "Min"):
        return shape
    try:
        return known(np.full(shape, typed(fold(items)), object))
    except OverflowError:
        return shape


def arg_reduce(c: Call) -> Result:
    dims, axis = c.dims(0), c.scalar(1)
    return unknown_dims(len(dims) - 1) if axis is None else replaced(dims, axis)


def mat_mul(c: Call) -> Result:
    is_batched = "Batch" in c.node.op
    a, b = (c.dims(i, None if is_batched else 2, least=2) for i in (0, 1))
    flips = ("adj_x", "adj_y") if is_batched else ("transpose_a", "transpose_b")
    rows, inner = a[:-3:-1] if c.attr(flips[0]) else a[-2:]
    depth, columns = b[:-3:-1] if c.attr(flips[1]) else b[-2:]
    merge_size(inner, depth)
    return (*(broadcast(a[:-2], b[:-2]) or ()), rows, columns)


def einsum_sizes(c: Call) -> tuple[dict[str, int], tuple[int, ...], str]:
    """The size of each letter, the sizes behind the ellipsis, and the output's letters."""
    equation = c.required("equation").replace(" ", "").replace("...", ".")
    terms, arrow, output = equation.partition("->")
    require(arrow and set(output) <= {*terms, "."} - {","})
    sizes: dict[str, int] = {}
    batch: tuple[int, ...] = ()
    for index, term in enumerate(terms.split(",")):
        before, ellipsis, after = term.partition(".")
        letters = len(before + after)
        dims = c.dims(index, None if ellipsis else letters, least=letters)
        end = len(dims) - len(after)
        batch = broadcast(batch, dims[len(before) : end]) or ()
        for letter, size in zip(before + after, dims[: len(before)] + dims[end:], strict=True):
            sizes[letter] = merge_size(sizes.get(letter, -1), size)
    return sizes, batch, output


def einsum(c: Call) -> Result:
    sizes, batch, output = einsum_sizes(c)
    shape: list[int] = []
    for letter in output:
        shape += batch if letter == "." else [sizes[letter]]
    return tuple(shape)


def top_k(c: Call) -> list[Result]:
    count = max(c.required("k"), -1) if c.node.op == "TopK" else c.size(1)
    return [replaced(c.dims(0), -1, count)] * 2


def unsorted_segments(c: Call) -> Result:
    return (c.size(2), *c.dims(0)[len(c.dims(1)) :])


def bincount(c: Call) -> Result:
    return (*c.dims(0)[:-1], c.size(1)) if c.node.op == "DenseBincount" else (c.size(1),)
