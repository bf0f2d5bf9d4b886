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
    axis_within,
    divided,
    is_small,
    known,
    merge,
    merge_size,
    product,
    replaced,
    require,
    total,
    unknown_dims,
)

_SLICE_MASKS = ("begin", "end", "ellipsis", "new_axis", "shrink_axis")


def _folded(shape: Shape, compute: Callable[..., Any], *values: Any) -> Result:
    if is_small(shape) and all(value is not None for value in values):
        return known(compute(*values))
    return shape


def _reshaped(c: Call, shape: Dims) -> Result:
    value = c.input(0).value
    if value is None or value.size != product(shape):
        return shape
    return _folded(shape, lambda value: value.reshape(shape), value)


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
    axis = axis_within(axis, len(dims) + 1)
    return _reshaped(c, (*dims[:axis], 1, *dims[axis:]))


def squeeze(c: Call) -> Result:
    dims = c.dims(0)
    axes = {axis_within(axis, len(dims)) for axis in c.attr("squeeze_dims", [])}
    if not axes and -1 in dims:
        raise Undetermined
    axes = axes or {axis for axis, size in enumerate(dims) if size == 1}
    return _reshaped(c, tuple(size for axis, size in enumerate(dims) if axis not in axes))


def transpose(c: Call) -> Result:
    order = c.maybe_ints(1)
    dims = c.dims(0, len(order))
    axes = [None if axis is None else axis_within(axis, len(dims)) for axis in order]
    shape = tuple(-1 if axis is None else dims[axis] for axis in axes)
    if None in axes:
        return shape
    require(len(set(axes)) == len(axes))
    return _folded(shape, lambda value: value.transpose(axes), c.input(0).value)


def concat(c: Call) -> Result:
    count = len(c.inputs) - 1
    require(count > 0)
    if c.node.op == "ConcatV2":
        parts, axis = range(count), c.scalar(count)
    else:
        parts, axis = range(1, count + 1), c.scalar(0)
    rank = max(c.rank(i) for i in parts)
    shape: Shape = unknown_dims(rank)
    if axis is None:
        return shape
    axis = axis_within(axis, rank)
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
    axis = axis_within(c.attr("axis", 0), len(dims) + 1)
    shape = (*dims[:axis], len(c.inputs), *dims[axis:])
    return _folded(
        shape, lambda *values: np.stack(values, axis), *map(c.value, range(len(c.inputs)))
    )


def unpack(c: Call) -> list[Result]:
    dims, value, count = c.dims(0), c.input(0).value, len(c.dtypes)
    axis = axis_within(c.attr("axis", 0), len(dims))
    if value is None:
        merge_size(dims[axis], count)
        return [replaced(dims, axis)] * count
    require(dims[axis] == count)
    return [known(value.take(index, axis)) for index in range(count)]


def split(c: Call) -> list[Result]:
    dims, axis, count = c.dims(1), c.scalar(0), len(c.dtypes)
    require(count)
    if axis is None:
        return [unknown_dims(len(dims))] * count
    axis = axis_within(axis, len(dims))
    shape = replaced(dims, axis, divided(dims[axis], count))
    if (value := c.input(1).value) is None:
        return [shape] * count
    return [known(part) for part in np.split(value, count, axis)]


def split_v(c: Call) -> list[Result]:
    dims, axis = c.dims(0), c.scalar(2)
    if axis is None:
        return [unknown_dims(len(dims))] * len(c.dtypes)
    axis = axis_within(axis, len(dims))
    sizes = c.sizes(1, len(c.dtypes))
    if sizes.count(-1) == 1 and dims[axis] >= 0:
        rest = dims[axis] - sum(size for size in sizes if size >= 0)
        require(rest >= 0)
        sizes = replaced(sizes, sizes.index(-1), rest)
    value = c.input(0).value
    if value is None or not sizes or min(sizes) < 0 or sum(sizes) != dims[axis]:
        return [replaced(dims, axis, size) for size in sizes]
    return [known(part) for part in np.split(value, np.cumsum(sizes[:-1], dtype=int), axis)]


def slice_(c: Call) -> Result:
    lengths = c.maybe_ints(2) if c.value(2) is not None else [None] * len(c.dims(0))
    dims, starts = c.dims(0, len(lengths)), c.sizes(1, len(lengths))
    shape = tuple(map(_sliced_size, dims, starts, lengths))
    if -1 in starts:
        return shape
    index = tuple(slice(start, start + size) for start, size in zip(starts, shape, strict=True))
    return _folded(shape, lambda value: value[index], c.input(0).value)


def _sliced_size(size: int, start: int, length: int | None) -> int:
    """A negative length means all that is left."""
    if length is None:
        return -1
    if length >= 0:
        if min(size, start) >= 0 and start + length > size:
            raise Conflict(f"a size of {size} is less than {start + length}")
        return length
    if min(size, start) < 0:
        return -1
    require(start <= size)
    return size - start


def strided_slice(c: Call) -> Result:
    dims, begins, ends, strides = c.dims(0), c.maybe_ints(1), c.maybe_ints(2), c.maybe_ints(3)
    require(len(begins) == len(ends) == len(strides))
    for place in (1, 2, 3):
        c.dims(place, 1)
    masks = {kind: c.attr(f"{kind}_mask", 0) for kind in _SLICE_MASKS}
    entries = [{kind for kind in masks if masks[kind] >> i & 1} for i in range(len(begins))]
    consuming = sum(on.isdisjoint(("ellipsis", "new_axis")) for on in entries)
    require(consuming <= len(dims) and masks["ellipsis"] & (masks["ellipsis"] - 1) == 0)
    shape: list[int] = []
    index: list[Any] = []
    rest, is_exact = list(dims), True
    for on, begin, end, stride in zip(entries, begins, ends, strides, strict=True):
        if "ellipsis" in on:
            shape += [rest.pop(0) for _ in range(len(dims) - consuming)]
            index.append(...)
        elif "new_axis" in on:
            shape.append(1)
            index.append(None)
        elif "shrink_axis" in on:
            size = rest.pop(0)
            if begin is not None and "begin" not in on and size >= 0 and not -size <= begin < size:
                raise Conflict(f"index {begin} is outside a size of {size}")
            index.append(begin)
            is_exact &= begin is not None and -size <= begin < size
        else:
            require(stride != 0)
            size = rest.pop(0)
            part = slice(None if "begin" in on else begin, None if "end" in on else end, stride)
            exact = None not in ("begin" in on or begin, "end" in on or end, stride)
            shape.append(_length(range(size)[part]) if exact and size >= 0 else -1)
            index.append(part)
            is_exact &= exact
    value = c.input(0).value if is_exact else None
    return _folded((*shape, *rest), lambda value: value[tuple(index)], value)


def _length(steps: range) -> int:
    """`len` fails on a range of more than 63 bits."""
    return max(-((steps.start - steps.stop) // steps.step), 0)


def _gathered_from(c: Call) -> Fact:
    if c.node.op.startswith("Resource"):
        return c.input(0).inner or Fact()
    return c.input(0)


def gather(c: Call) -> Result:
    source = _gathered_from(c)
    if source.shape is None:
        raise Undetermined
    dims, indices, batch = source.shape, c.dims(1), c.attr("batch_dims", 0)
    if batch < 0:
        batch += len(indices)
    require(0 <= batch <= len(indices))
    axis = c.scalar(2) if c.node.op == "GatherV2" else batch
    if axis is None:
        return unknown_dims(len(dims) + len(indices) - 1 - batch)
    shape, chosen = replaced(dims, axis, *indices[batch:]), c.input(1).value
    if batch or chosen is None or source.value is None:
        return shape
    if not all(index is not None and 0 <= index < dims[axis] for index in c.maybe_ints(1)):
        return shape
    return _folded(shape, lambda v: v.take(chosen.astype(int), axis), source.value)


def gather_nd(c: Call) -> Result:
    source = _gathered_from(c)
    *outer, depth = c.dims(1, least=1)
    return None if source.shape is None or depth < 0 else (*outer, *source.shape[depth:])


def tile(c: Call) -> Result:
    times = c.sizes(1, None if c.shape(0) is None else len(c.dims(0)))
    shape = tuple(product(pair) for pair in zip(c.dims(0, len(times)), times, strict=True))
    return _folded(shape, lambda v: np.tile(v, times), c.input(0).value)


def pad(c: Call) -> Result:
    amounts = c.sizes(1, None if c.shape(0) is None else 2 * len(c.dims(0)))
    require(len(amounts) % 2 == 0)
    dims = c.dims(0, len(amounts) // 2)
    return tuple(total(size, *amounts[2 * i : 2 * i + 2]) for i, size in enumerate(dims))


def fill(c: Call) -> Result:
    shape = c.sizes(0)
    return _folded(shape, lambda item: np.full(shape, item, object), c.number(1))


def filled_like(c: Call) -> Result:
    if c.dtypes[0] not in ("int32", "int64") or not is_small(c.shape(0)):
        return c.shape(0)
    return known(np.full(c.dims(0), int(c.node.op == "OnesLike"), object))


def range_(c: Call) -> Result:
    if None in map(c.number, range(3)):
        return (-1,)
    if c.dtypes[0] in ("int32", "int64"):
        start, limit, step = (c.scalar(i) or 0 for i in range(3))
        require(step)
        steps = range(start, limit, step)
        return known(list(steps)) if _length(steps) <= MOST_FOLDED else (_length(steps),)
    number = np.float32 if c.dtypes[0] == "float32" else np.float64
    with np.errstate(all="ignore"):
        first, last, stride = (number(c.number(i) or 0) for i in range(3))
        count = np.ceil(abs((last - first) / stride))
    require(np.isfinite(count))
    return (int(count),)


def one_hot(c: Call) -> Result:
    dims = c.dims(0)
    axis = axis_within(c.attr("axis", -1), len(dims) + 1)
    return (*dims[:axis], c.size(1), *dims[axis:])


def space_to_batch(c: Call) -> Result:
    block = c.ints(1)
    dims = c.dims(0, least=len(block) + 1)
    pads = c.sizes(2, 2 * len(block))
    space = [divided(total(dims[1 + i], *pads[2 * i : 2 * i + 2]), b) for i, b in enumerate(block)]
    return (product([dims[0], *block]), *space, *dims[1 + len(block) :])


def batch_to_space(c: Call) -> Result:
    block = c.ints(1)
    dims = c.dims(0, least=len(block) + 1)
    crops = c.sizes(2, 2 * len(block))
    cut = [total(*crops[2 * i : 2 * i + 2]) for i in range(len(block))]
    require(min(block, default=1) > 0)
    space = [_sliced_size(product([dims[1 + i], b]), cut[i], -1) for i, b in enumerate(block)]
    return (divided(dims[0], product(block)), *space, *dims[1 + len(block) :])


def dynamic_stitch(c: Call) -> Result:
    count = len(c.inputs) // 2
    require(count)
    inner = c.dims(count)[len(c.dims(0)) :]
    try:
        indices = [index for i in range(count) for index in c.ints(i)]
    except Undetermined:
        return (-1, *inner)
    require(min(indices, default=0) >= 0)
    length, values = max(indices, default=-1) + 1, [c.value(count + i) for i in range(count)]
    if inner or length > MOST_FOLDED or any(value is None for value in values):
        return (length, *inner)
    items = [item for value in values if value is not None for item in value.flat]
    require(len(items) == len(indices))
    placed = dict(zip(indices, items, strict=True))
    return known([placed.get(i) for i in range(length)])


def bitcast(c: Call) -> Result:
    before, after = item_size(c.attr("T")), item_size(c.attr("type"))
    if not before or not after:
        raise Undetermined
    dims = c.dims(0)
    if before > after:
        return (*dims, before // after)
    return dims if before == after else dims[:-1]


def quantize_and_dequantize(c: Call) -> Result:
    """Along an axis, each slice has a range of its own."""
    rank = 0 if c.attr("axis", -1) == -1 else 1
    c.dims(1, rank)
    c.dims(2, rank)
    return c.shape(0)
