"""Ops that rearrange tensors. They also fold small constants, which is how shapes travel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tb_modelview.formats.dtypes import Shape, item_size
from tb_modelview.phrases import shape_text
from tb_modelview.shapes.facts import (
    MOST_FOLDED,
    Call,
    Conflict,
    Dims,
    Fact,
    Result,
    Undetermined,
    divided,
    known,
    merge,
    product,
    replaced,
    total,
    unknown_dims,
)


def _folded(shape: Shape, compute: Callable[..., Any], *values: Any) -> Result:
    is_small = shape is not None and len(shape) < 8 and 0 <= product(shape) <= MOST_FOLDED
    if is_small and all(value is not None for value in values):
        return known(compute(*values))
    return shape


def _reshaped(c: Call, shape: Dims) -> Result:
    return _folded(shape, lambda value: value.reshape(shape), c.inputs[0].value)


def shape_vector(shape: Shape) -> Result:
    return (-1,) if shape is None else known([None if size < 0 else size for size in shape])


def size(c: Call) -> Result:
    count = -1 if c.shape(0) is None else product(c.dims(0))
    return () if count < 0 else known(count)


def reshape(c: Call) -> Result:
    wanted, source = c.maybe_ints(1), c.shape(0)
    dims = c.sizes(1)
    count = -1 if source is None else product(source)
    if count >= 0 and dims.count(-1) == 1 and (rest := product([d for d in dims if d >= 0])):
        dims = replaced(dims, dims.index(-1), divided(count, rest))
    elif count >= 0 and None not in wanted and product(dims) not in (count, -1, 0):
        raise Conflict(f"{shape_text(source)} cannot be reshaped to {shape_text(dims)}")
    return _reshaped(c, dims)


def expand_dims(c: Call) -> Result:
    dims, axis = c.dims(0), c.scalar(1)
    if axis is None:
        return unknown_dims(len(dims) + 1)
    axis = range(len(dims) + 1)[axis]
    return _reshaped(c, (*dims[:axis], 1, *dims[axis:]))


def squeeze(c: Call) -> Result:
    dims = c.dims(0)
    axes = {range(len(dims))[axis] for axis in c.attr("squeeze_dims", [])}
    if not axes and -1 in dims:
        raise Undetermined
    axes = axes or {axis for axis, size in enumerate(dims) if size == 1}
    return _reshaped(c, tuple(size for axis, size in enumerate(dims) if axis not in axes))


def transpose(c: Call) -> Result:
    order = c.maybe_ints(1)
    dims = c.dims(0, len(order))
    shape = tuple(-1 if axis is None else dims[axis] for axis in order)
    return (
        shape if None in order else _folded(shape, lambda v: v.transpose(order), c.inputs[0].value)
    )


def concat(c: Call) -> Result:
    count = len(c.inputs) - 1
    parts = range(count) if c.node.op == "ConcatV2" else range(1, count + 1)
    axis = c.scalar(count if c.node.op == "ConcatV2" else 0)
    rank = max(-1 if c.shape(i) is None else len(c.dims(i)) for i in parts)
    shape: Shape = unknown_dims(rank)
    if axis is None:
        return shape
    length = total(*(c.dims(i, rank)[axis] for i in parts))
    for i in parts:
        shape = merge(shape, replaced(c.dims(i, rank), axis, -1))
    shape = replaced(shape or (), axis, length)
    return _folded(shape, lambda *values: np.concatenate(values, axis), *map(c.value, parts))


def same_shape(c: Call) -> Shape:
    shape = None
    for fact in c.inputs:
        shape = merge(shape, fact.shape)
    return shape


def pack(c: Call) -> Result:
    if (dims := same_shape(c)) is None:
        raise Undetermined
    axis = range(len(dims) + 1)[c.attr("axis", 0)]
    shape = (*dims[:axis], len(c.inputs), *dims[axis:])
    return _folded(
        shape, lambda *values: np.stack(values, axis), *map(c.value, range(len(c.inputs)))
    )


def unpack(c: Call) -> list[Result]:
    axis = c.attr("axis", 0)
    shape, value = replaced(c.dims(0), axis), c.inputs[0].value
    return [shape if value is None else known(value.take(i, axis)) for i in range(len(c.dtypes))]


def split(c: Call) -> list[Result]:
    dims, axis, count = c.dims(1), c.scalar(0), len(c.dtypes)
    if axis is None:
        return [unknown_dims(len(dims))] * count
    if (value := c.inputs[1].value) is not None:
        return [known(part) for part in np.split(value, count, axis)]
    return [replaced(dims, axis, divided(dims[axis], count))] * count


def split_v(c: Call) -> list[Result]:
    dims, axis = c.dims(0), c.scalar(2)
    if axis is None:
        return [unknown_dims(len(dims))] * len(c.dtypes)
    sizes = c.sizes(1, len(c.dtypes))
    if sizes.count(-1) == 1 and dims[axis] >= 0:
        sizes = replaced(sizes, sizes.index(-1), dims[axis] - sum(sizes) - 1)
    return [replaced(dims, axis, size) for size in sizes]


def slice_(c: Call) -> Result:
    lengths = c.maybe_ints(2) if c.value(2) is not None else [None] * len(c.dims(0))
    dims, starts = c.dims(0, len(lengths)), c.sizes(1, len(lengths))
    shape = tuple(
        -1 if length is None else length if length >= 0 else -1 if min(d, s) < 0 else d - s
        for d, s, length in zip(dims, starts, lengths, strict=True)
    )
    index = tuple(slice(s, s + length) for s, length in zip(starts, shape, strict=True))
    return shape if -1 in starts else _folded(shape, lambda v: v[index], c.inputs[0].value)


def strided_slice(c: Call) -> Result:
    dims, begins, ends, strides = c.dims(0), c.maybe_ints(1), c.maybe_ints(2), c.maybe_ints(3)
    kinds = ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    masks = {kind: c.attr(f"{kind}_mask", 0) for kind in kinds}
    consuming = sum(
        not (masks["ellipsis"] | masks["new_axis"]) >> i & 1 for i in range(len(begins))
    )
    shape: list[int] = []
    index: list[Any] = []
    rest, is_exact = list(dims), True
    for i, (begin, end, stride) in enumerate(zip(begins, ends, strides, strict=True)):
        on = {kind for kind in kinds if masks[kind] >> i & 1}
        if "ellipsis" in on:
            shape += [rest.pop(0) for _ in range(len(dims) - consuming)]
            index.append(...)
        elif "new_axis" in on:
            shape.append(1)
            index.append(None)
        elif "shrink_axis" in on:
            rest.pop(0)
            index.append(begin)
            is_exact &= begin is not None
        else:
            size = rest.pop(0)
            part = slice(None if "begin" in on else begin, None if "end" in on else end, stride)
            exact = None not in ("begin" in on or begin, "end" in on or end, stride)
            shape.append(len(range(size)[part]) if exact and size >= 0 else -1)
            index.append(part)
            is_exact &= exact
    value = c.inputs[0].value if is_exact else None
    return _folded((*shape, *rest), lambda v: v[tuple(index)], value)


def gather(c: Call) -> Result:
    source = c.inputs[0].inner or Fact() if c.node.op == "ResourceGather" else c.inputs[0]
    if source.shape is None:
        raise Undetermined
    dims, indices, batch = source.shape, c.dims(1), c.attr("batch_dims", 0)
    batch += len(indices) * (batch < 0)
    axis = c.scalar(2) if c.node.op == "GatherV2" else batch
    if axis is None:
        return unknown_dims(len(dims) + len(indices) - 1 - batch)
    shape, chosen = replaced(dims, axis, *indices[batch:]), c.inputs[1].value
    if batch or chosen is None or None in list(chosen.flat):
        return shape
    return _folded(shape, lambda v: v.take(chosen.astype(int), axis), source.value)


def gather_nd(c: Call) -> Result:
    source = c.inputs[0].inner or Fact() if c.node.op == "ResourceGatherNd" else c.inputs[0]
    *outer, depth = c.dims(1)
    return None if source.shape is None or depth < 0 else (*outer, *source.shape[depth:])


def tile(c: Call) -> Result:
    times = c.sizes(1, None if c.shape(0) is None else len(c.dims(0)))
    shape = tuple(product(pair) for pair in zip(c.dims(0, len(times)), times, strict=True))
    return _folded(shape, lambda v: np.tile(v, times), c.inputs[0].value)


def pad(c: Call) -> Result:
    amounts = c.sizes(1, None if c.shape(0) is None else 2 * len(c.dims(0)))
    dims = c.dims(0, len(amounts) // 2)
    return tuple(total(size, *amounts[2 * i : 2 * i + 2]) for i, size in enumerate(dims))


def fill(c: Call) -> Result:
    shape = c.sizes(0)
    return _folded(shape, lambda v: np.full(shape, v.item(), object), c.inputs[1].value)


def range_(c: Call) -> Result:
    bounds = [c.scalar(i) for i in range(3)]
    if None in bounds:
        return (-1,)
    start, limit, step = (bound or 0 for bound in bounds)
    if c.dtypes[0] not in ("int32", "int64"):
        number = np.float32 if c.dtypes[0] == "float32" else np.float64
        return (int(np.ceil(abs((number(limit) - number(start)) / number(step)))),)
    steps = range(start, limit, step)
    return known(list(steps)) if len(steps) <= MOST_FOLDED else (len(steps),)


def one_hot(c: Call) -> Result:
    dims = c.dims(0)
    axis = range(len(dims) + 1)[c.attr("axis", -1)]
    return (*dims[:axis], c.size(1), *dims[axis:])


def space_to_batch(c: Call) -> Result:
    dims, block = c.dims(0), c.ints(1)
    pads = c.sizes(2, 2 * len(block))
    space = [divided(total(dims[1 + i], *pads[2 * i : 2 * i + 2]), b) for i, b in enumerate(block)]
    return (product([dims[0], *block]), *space, *dims[1 + len(block) :])


def batch_to_space(c: Call) -> Result:
    dims, block = c.dims(0), c.ints(1)
    crops = c.sizes(2, 2 * len(block))
    cut = [total(*crops[2 * i : 2 * i + 2]) for i in range(len(block))]
    space = [
        -1 if min(dims[1 + i], cut[i]) < 0 else dims[1 + i] * b - cut[i]
        for i, b in enumerate(block)
    ]
    return (divided(dims[0], product(block)), *space, *dims[1 + len(block) :])


def dynamic_stitch(c: Call) -> Result:
    count = len(c.inputs) // 2
    inner = c.dims(count)[len(c.dims(0)) :]
    try:
        indices = [index for i in range(count) for index in c.ints(i)]
    except Undetermined:
        return (-1, *inner)
    length, values = max(indices, default=-1) + 1, [c.value(count + i) for i in range(count)]
    if inner or length > MOST_FOLDED or any(value is None for value in values):
        return (length, *inner)
    items = (item for value in values if value is not None for item in value.flat)
    placed = dict(zip(indices, items, strict=True))
    return known([placed.get(i) for i in range(length)])


def bitcast(c: Call) -> Result:
    before, after = item_size(c.attr("T")) or 0, item_size(c.attr("type")) or 0
    dims = c.dims(0)
    return dims if before == after else (*dims, before // after) if before > after else dims[:-1]
