"""What ops compute, in NumPy. Each takes a function that gives an attribute, and then the inputs.

A kernel raises `ValueError`, `IndexError` or `ArithmeticError` where TensorFlow would fail, or
where the two might disagree.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tb_modelview.formats.dtypes import numpy_dtype
from tb_modelview.formats.values import Array

Attr = Callable[[str], Any]
Kernel = Callable[..., Any]
DECLINED = (ValueError, IndexError, ArithmeticError)


def _require(is_sure: object) -> None:
    if not is_sure:
        raise ValueError("TensorFlow might give something else")


def _strided_slice(attr: Attr, x: Array, begin: Array, end: Array, strides: Array) -> Any:
    index: list[Any] = []
    for place, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        masks = ("ellipsis", "new_axis", "shrink_axis", "begin", "end")
        has = {name for name in masks if attr(f"{name}_mask") >> place & 1}
        if "ellipsis" in has:
            index.append(...)
        elif "new_axis" in has:
            index.append(None)
        elif "shrink_axis" in has:
            _require(step > 0)
            index.append(int(start))
        else:
            index.append(
                slice(None if "begin" in has else start, None if "end" in has else stop, step)
            )
    return x[tuple(index)]


def _slice(_: Attr, x: Array, begin: Array, size: Array) -> Any:
    stops = np.where(size == -1, x.shape, begin + size)
    _require(((begin >= 0) & (begin <= stops) & (stops <= x.shape)).all())
    return x[tuple(map(slice, begin, stops))]


def _gather(attr: Attr, x: Array, indices: Array, axis: Array | None = None) -> Any:
    _require(not attr("batch_dims") and (indices >= 0).all())
    return np.take(x, indices, 0 if axis is None else int(axis))


def _split_by_sizes(_: Attr, x: Array, sizes: Array, axis: Array) -> Any:
    length = x.shape[int(axis)]
    sizes = np.where(sizes == -1, length - sizes.sum() - 1, sizes)
    _require(sizes.sum() == length and (sizes >= 0).all())
    return np.split(x, np.cumsum(sizes)[:-1], int(axis))


def _select(_: Attr, condition: Array, a: Array, b: Array) -> Any:
    """The older op takes a vector to choose rows."""
    return np.where(condition.reshape(condition.shape + (1,) * (a.ndim - condition.ndim)), a, b)


def _tile(_: Attr, x: Array, times: Array) -> Any:
    _require(len(times) == x.ndim)
    return np.tile(x, times)


def _mirror_pad(attr: Attr, x: Array, paddings: Array) -> Any:
    _require((paddings.T + (attr("mode") == "REFLECT") <= x.shape).all())
    return np.pad(x, paddings, attr("mode").lower())


# These only move elements about. Whole-number inputs say how.
MOVING: dict[str, Kernel] = {
    "Reshape": lambda _, x, shape: x.reshape(shape.reshape(-1)),
    "ExpandDims": lambda _, x, axis: np.expand_dims(x, axis.item()),
    "Squeeze": lambda attr, x: np.squeeze(x, tuple(attr("squeeze_dims")) or None),
    "Transpose": lambda _, x, order: x.transpose(order),
    "ReverseV2": lambda _, x, axes: np.flip(x, tuple(axes)),
    "BroadcastTo": lambda _, x, shape: np.broadcast_to(x, shape),
    "Fill": lambda _, shape, x: np.full(shape, x),
    "Tile": _tile,
    "Pack": lambda attr, *parts: np.stack(parts, attr("axis")),
    "Unpack": lambda attr, x: list(np.moveaxis(x, attr("axis"), 0)),
    "ConcatV2": lambda _, *parts: np.concatenate(parts[:-1], parts[-1].item()),
    "Concat": lambda _, axis, *parts: np.concatenate(parts, axis.item()),
    "Split": lambda attr, axis, x: np.split(x, attr("num_split"), axis.item()),
    "SplitV": _split_by_sizes,
    "Slice": _slice,
    "StridedSlice": _strided_slice,
    "Gather": _gather,
    "GatherV2": _gather,
    "Pad": lambda _, x, paddings: np.pad(x, paddings),
    "PadV2": lambda _, x, paddings, value: np.pad(x, paddings, constant_values=value),
    "MirrorPad": _mirror_pad,
    "Select": _select,
    "SelectV2": lambda _, condition, a, b: np.where(condition, a, b),
}


def _plain(function: Callable[..., Any]) -> Kernel:
    return lambda _, *inputs: function(*inputs)


def _of_floats(function: Callable[..., Any]) -> Kernel:
    def kernel(_: Attr, *inputs: Array) -> Any:
        _require(inputs[0].dtype.kind == "f")
        return function(*inputs)

    return kernel


def _dividing(function: Callable[..., Any]) -> Kernel:
    def kernel(_: Attr, a: Array, b: Array) -> Any:
        _require(b.all())
        return function(a, b)

    return kernel


def _cast(attr: Attr, x: Array) -> Any:
    target = numpy_dtype(attr("DstT"))
    _require(not attr("Truncate"))
    if x.dtype.kind == "f" and target.kind in "iu":
        _require(((x >= np.iinfo(target).min) & (x < np.iinfo(target).max)).all())
    return x.astype(target)


def _reduction(function: Callable[..., Any]) -> Kernel:
    def kernel(attr: Attr, x: Array, axes: Array) -> Any:
        _require(x.size or function in (np.sum, np.prod))
        _require(x.dtype.kind == "f" or function is not np.mean)
        return function(x, tuple(axes.flat), keepdims=attr("keep_dims"))

    return kernel


def _product(attr: Attr, a: Array, b: Array) -> Any:
    a = a.swapaxes(-1, -2) if attr("transpose_a") or attr("adj_x") else a
    return a @ (b.swapaxes(-1, -2) if attr("transpose_b") or attr("adj_y") else b)


def _range(_: Attr, start: Array, limit: Array, step: Array) -> Any:
    _require(step and (limit - start) * step >= 0)
    return start + step * np.arange(math.ceil((limit - start) / step), dtype=start.dtype)


def _softmax(x: Array) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def _bias_add(attr: Attr, x: Array, bias: Array) -> Any:
    is_first = attr("data_format") == "NCHW"
    return x + (bias.reshape(-1, *(1,) * (x.ndim - 2)) if is_first else bias)


def _band(_: Attr, x: Array, lower: Array, upper: Array) -> Any:
    x = x if lower < 0 else np.triu(x, -int(lower))
    return x if upper < 0 else np.tril(x, int(upper))


def _one_hot(attr: Attr, indices: Array, depth: Array, on: Array, off: Array) -> Any:
    return np.moveaxis(
        np.where(indices[..., None] == np.arange(int(depth)), on, off), -1, attr("axis")
    )


_OF_ANY: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "AddV2": np.add,
    "AddN": lambda *parts: functools.reduce(np.add, parts),
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Abs": np.abs,
    "Sign": np.sign,
    "Square": np.square,
    "SquaredDifference": lambda a, b: np.square(a - b),
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "ClipByValue": lambda x, low, high: np.maximum(np.minimum(x, high), low),
    "Pow": np.power,
    "Relu": lambda x: np.maximum(x, 0),
    "Relu6": lambda x: np.clip(x, 0, 6),
    "Equal": np.equal,
    "NotEqual": np.not_equal,
    "Less": np.less,
    "LessEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
    "LogicalAnd": np.logical_and,
    "LogicalOr": np.logical_or,
    "LogicalNot": np.logical_not,
    "ZerosLike": np.zeros_like,
    "OnesLike": np.ones_like,
}
_OF_FLOATS: dict[str, Callable[..., Any]] = {
    "RealDiv": np.divide,
    "Div": np.divide,
    "DivNoNan": lambda a, b: np.where(b == 0, 0, a / b),
    "Reciprocal": np.reciprocal,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda x: 1 / np.sqrt(x),
    "Exp": np.exp,
    "Expm1": np.expm1,
    "Log": np.log,
    "Log1p": np.log1p,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tanh": np.tanh,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "Rint": np.rint,
}
# Each element comes from those at the same place in the inputs, once they are broadcast.
ELEMENTWISE: dict[str, Kernel] = {
    **{op: _plain(function) for op, function in _OF_ANY.items()},
    **{op: _of_floats(function) for op, function in _OF_FLOATS.items()},
    "FloorDiv": _dividing(lambda a, b: np.floor(a / b) if a.dtype.kind == "f" else a // b),
    "FloorMod": _dividing(np.mod),
    "Cast": _cast,
}
KERNELS: dict[str, Kernel] = {
    **MOVING,
    **ELEMENTWISE,
    "Sum": _reduction(np.sum),
    "Mean": _reduction(np.mean),
    "Prod": _reduction(np.prod),
    "Max": _reduction(np.max),
    "Min": _reduction(np.min),
    "All": _reduction(np.all),
    "Any": _reduction(np.any),
    **dict.fromkeys(("MatMul", "BatchMatMul", "BatchMatMulV2"), _product),
    "Softmax": _of_floats(_softmax),
    "BiasAdd": _bias_add,
    "Range": _range,
    "MatrixBandPart": _band,
    "OneHot": _one_hot,
    "InvertPermutation": _plain(np.argsort),
}
