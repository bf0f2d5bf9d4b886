"""The ops between a model's layers: `keras.ops` in Keras 3, and TensorFlow's in Keras 2."""

from functools import reduce
from typing import Any

from tb_modelview.formats.dtypes import Shape
from tb_modelview.model.keras.config import as_dtype, field_of
from tb_modelview.model.op_groups import ops
from tb_modelview.shapes.facts import (
    Dims,
    Fact,
    Undetermined,
    axis_within,
    broadcast,
    divided,
    merge_size,
    product,
    require,
    total,
)
from tb_modelview.shapes.keras.calls import Rule, Use, dims_of, signed


def named(names: str) -> frozenset[str]:
    return ops(" ".join(f"{name}()" for name in names.split()))


UNARY = named("""
    abs absolute negative sign square sqrt rsqrt exp log log1p sin cos tanh erf floor ceil round
    relu relu6 leakyrelu elu selu gelu silu swish sigmoid hardsigmoid hardsilu hardswish softplus
    softsign softmax logsoftmax clip clipbyvalue l2normalize normalize identity stopgradient
""")
BINARY = named("add subtract multiply divide truedivide truediv power pow maximum minimum biasadd")
COMPARING = named("equal notequal eq ne less lessequal greater greaterequal logicaland logicalor")
REDUCING = named("sum mean max min prod amax amin std var any all")
MOVING = named("""
    cast reshape transpose concatenate concat stack expanddims squeeze getitem identity
    stopgradient logicalnot logicaland logicalor any all
""")


def _shape_of(value: Any) -> Shape:
    """Of a tensor, or of a constant that the file spells out."""
    if isinstance(value, Fact):
        return value.shape
    if isinstance(value, dict):
        return (
            _shape_of(field_of(value, "config", dict).get("value"))
            if "config" in value and isinstance(value["config"], dict)
            else None
        )
    if isinstance(value, list):
        inner = _shape_of(value[0]) if value else ()
        return None if inner is None else (len(value), *inner)
    return () if isinstance(value, int | float) else None


def _binary(use: Use) -> Fact:
    operands = [use.argument(0, "x", "x1"), use.argument(1, "y", "x2", "bias", "other")]
    dtypes = {operand.dtype for operand in operands if isinstance(operand, Fact)}
    dtype = dtypes.pop() if len(dtypes) == 1 else None
    is_kept = use.kind in COMPARING or "float" in (dtype or "")
    shape = reduce(broadcast, map(_shape_of, operands))
    return Fact("bool" if use.kind in COMPARING else dtype if is_kept else None, shape)


def _axes(stated: Any, rank: int) -> set[int]:
    if stated is None:
        return set(range(rank))
    return {
        axis_within(signed(a), rank) for a in (stated if isinstance(stated, list) else [stated])
    }


def _reduction(use: Use) -> Dims:
    dims = use.dims()
    axes, keeps = _axes(use.argument(1, "axis"), len(dims)), use.argument(2, "keepdims")
    return tuple(1 if a in axes else size for a, size in enumerate(dims) if keeps or a not in axes)


def reshaped(count: int, target: Any) -> Dims:
    """`count` elements in the shape `target`, of which one size may be -1."""
    if not isinstance(target, list) or not all(
        size is None or type(size) is int for size in target
    ):
        raise Undetermined
    sizes = [-1 if size is None else signed(size) for size in target]
    if sizes.count(-1) == 1:
        sizes[sizes.index(-1)] = divided(count, product([size for size in sizes if size != -1]))
    require(min(sizes, default=0) >= -1)
    return tuple(sizes)


def concatenated(tensors: list[Fact], stated_axis: Any) -> Dims:
    require(tensors)
    rank = len(dims_of(tensors[0]))
    axis, columns = (
        axis_within(signed(stated_axis), rank),
        zip(*(dims_of(t, rank=rank) for t in tensors), strict=True),
    )
    return tuple(
        total(*sizes) if a == axis else reduce(merge_size, sizes) for a, sizes in enumerate(columns)
    )


def _all_tensors(use: Use) -> list[Fact]:
    if not use.args or not isinstance(use.args[0], list) or len(use.tensors) != len(use.args[0]):
        raise Undetermined
    return use.tensors


def _inserted(use: Use, size: int) -> Dims:
    dims = use.dims()
    axis = axis_within(signed(use.argument(1, "axis") or 0), len(dims) + 1)
    return (*dims[:axis], size, *dims[axis:])


def _squeeze(use: Use) -> Dims:
    dims, stated = use.dims(), use.argument(1, "axis")
    if stated is None:
        raise Undetermined  # an open batch may be 1
    return tuple(size for axis, size in enumerate(dims) if axis not in _axes(stated, len(dims)))


def _transpose(use: Use) -> Dims:
    dims, order = use.dims(), use.argument(1, "axes", "perm")
    if order is None:
        return dims[::-1]
    require(isinstance(order, list) and len(order) == len(dims))
    return tuple(dims[axis_within(signed(axis), len(dims))] for axis in order)


def _get_item(use: Use) -> Dims:
    left, keys = list(use.dims()), use.argument(1, "slice_spec", "key")
    keys, sizes = keys if isinstance(keys, list) else [keys], list[int]()
    for place, key in enumerate(keys):
        kind = field_of(key, "class_name", str)
        if key is None:
            sizes.append(1)
        elif kind == "__ellipsis__":
            count = len(left) - sum(later is not None for later in keys[place + 1 :])
            sizes, left = sizes + left[: max(count, 0)], left[max(count, 0) :]
        elif type(key) is int and left and (len(keys) > 1 or keys is not use.argument(1)):
            del left[0]
        elif isinstance(key, dict) and kind in (None, "__slice__") and left:
            sizes.append(_sliced(left.pop(0), field_of(key, "config", dict) or key))
        else:
            raise Undetermined
    if all(type(key) is int for key in keys) and keys is use.argument(1):
        raise Undetermined  # a list of indices is written as a tuple of them is
    return (*sizes, *left)


def _sliced(size: int, bounds: dict[str, Any]) -> int:
    ends = [bounds.get(name) for name in ("start", "stop", "step")]
    if size < 0 or ends[2] == 0 or not all(end is None or type(end) is int for end in ends):
        return -1
    return len(range(size)[slice(*ends)])


def _mat_mul(use: Use) -> Dims:
    a, b = dims_of(use.argument(0, "a"), 2), dims_of(use.argument(1, "b"), 2)
    rows = a[-1] if use.kwargs.get("transpose_a") or use.kwargs.get("adjoint_a") else a[-2]
    columns = b[-2] if use.kwargs.get("transpose_b") or use.kwargs.get("adjoint_b") else b[-1]
    return (*(broadcast(a[:-2], b[:-2]) or ()), rows, columns)


def _concatenate(use: Use) -> Dims:
    return concatenated(_all_tensors(use), use.argument(1, "axis") or 0)


ROWS: list[tuple[frozenset[str], Rule]] = [
    (UNARY | named("logicalnot"), lambda use: use.dims()),
    (BINARY | COMPARING, _binary),
    (REDUCING, _reduction),
    (named("cast"), lambda use: Fact(as_dtype(use.argument(1, "dtype")), use.dims())),
    (
        named("reshape"),
        lambda use: reshaped(product(use.dims()), use.argument(1, "newshape", "shape")),
    ),
    (named("transpose"), _transpose),
    (named("concatenate concat"), _concatenate),
    (named("stack"), lambda use: _inserted(use, len(_all_tensors(use)))),
    (named("expanddims"), lambda use: _inserted(use, 1)),
    (named("squeeze"), _squeeze),
    (named("getitem"), _get_item),
    (named("matmul"), _mat_mul),
]
