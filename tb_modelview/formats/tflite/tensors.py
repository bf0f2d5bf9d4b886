"""The values of a TFLite constant: plain, packed into parts of a byte, strings or sparse."""

import itertools
import math

import numpy as np

from tb_modelview import limits
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.dequantizing import Dequantized, dequantized
from tb_modelview.formats.dtypes import numpy_dtype
from tb_modelview.formats.tflite.contents import Subgraph, Tensor
from tb_modelview.formats.tflite.flatbuffer import Record
from tb_modelview.formats.values import Array, ListedValues, RawValues, Values, strings_array
from tb_modelview.storage.location import File

_BITS = {"int4": 4, "uint4": 4, "int2": 2}
_INDEX_TYPES = {1: "<i4", 2: "<u2", 3: "u1"}  # by the member of SparseIndexVector


class _PackedValues(Values):
    """The first element of a byte is in its lowest bits."""

    def __init__(self, tensor: Tensor, file: File) -> None:
        super().__init__(tensor.dtype, tensor.stored_shape)
        self._file, self._start, self._bits = file, tensor.data.start, _BITS[self.dtype]
        if len(tensor.data) != math.ceil(self.size * self._bits / 8):
            raise Unreadable(
                f"The tensor holds {len(tensor.data):,} bytes, which does not fit its shape."
            )

    def read(self, start: int, count: int) -> Array:
        each = 8 // self._bits
        data = self._file.read(
            self._start + start // each, (start % each + count + each - 1) // each
        )
        shifts = np.arange(8 - self._bits, -1, -self._bits, dtype=np.uint8)
        raised = (np.frombuffer(data, np.uint8)[:, None] << shifts).reshape(-1)
        lowered = (raised if self.dtype == "uint4" else raised.view(np.int8)) >> (8 - self._bits)
        return np.asarray(lowered[start % each :][:count]).astype(numpy_dtype(self.dtype))


def stored_values(tensor: Tensor, file: File) -> Values:
    """A sparse tensor is filled in."""
    if tensor.is_external:
        raise Refused("The values are in another file, which is not read.")
    dtype, shape = tensor.dtype, tensor.stored_shape
    if tensor.sparsity:
        return ListedValues(dtype, shape, lambda _: _filled_in(tensor, tensor.sparsity or {}, file))
    if dtype == "string":
        return ListedValues(dtype, shape, lambda _: _strings(tensor, file))
    if dtype in _BITS:
        return _PackedValues(tensor, file)
    return RawValues(dtype, shape, file, tensor.data)


def real_values(tensor: Tensor, subgraph: Subgraph, file: File) -> Dequantized:
    assert tensor.quantization is not None
    stored, blocks = stored_values(tensor, file), tensor.blocks or {}
    size, is_by_block = blocks.get("block_size", 0), "block_shape" in blocks
    if not is_by_block or blocks["block_shape"] or size < 1:
        return dequantized(stored, tensor.quantization)

    def of_blocks(index: int) -> Array:
        is_there = 0 <= index < len(subgraph.tensors)
        values = stored_values(subgraph.tensors[index], file) if is_there else None
        if values is None or values.size * size != stored.size or values.dtype == "string":
            raise Unreadable("The tensor does not have a scale for each of its blocks.")
        return values.whole().reshape(-1).astype(np.float64)

    scales, zeros = of_blocks(blocks["scales"]), blocks["zero_points"]
    return Dequantized(
        stored, scales, np.zeros_like(scales) if zeros < 0 else of_blocks(zeros), size
    )


def _strings(tensor: Tensor, file: File) -> Array:
    """A count, the offset of each string and of the end, and then the strings."""
    limits.require(len(tensor.data), limits.STRING_TENSOR_BYTES, "Bytes in a string tensor")
    data, count = file.read(tensor.data.start, len(tensor.data)), math.prod(tensor.stored_shape)
    if len(data) < 4 * (count + 2) or int.from_bytes(data[:4], "little") != count:
        raise Unreadable("The tensor's strings are corrupt.")
    offsets = np.frombuffer(data, "<i4", count + 1, 4)
    if offsets[0] < 0 or offsets[-1] > len(data) or (np.diff(offsets.astype(np.int64)) < 0).any():
        raise Unreadable("The tensor's strings are corrupt.")
    return strings_array([data[a:b] for a, b in itertools.pairwise(offsets)])


def _filled_in(tensor: Tensor, sparsity: Record, file: File) -> Array:
    """Levels are axes in the order of traversal. A block adds an axis after the tensor's own."""
    shape, kind = tensor.stored_shape, numpy_dtype(tensor.dtype or "")
    most = limits.expansion_limit(len(tensor.data), limits.PROTO_BYTES)
    limits.require(math.prod(shape) * 8, most, "Bytes of the sparse tensor, filled in")
    order, levels = sparsity["traversal_order"] or (), sparsity["dim_metadata"] or ()
    blocked = sparsity["block_map"] or ()
    is_valid = sorted(order) == list(range(len(shape) + len(blocked))) and len(order) == len(levels)
    if not is_valid or not all(0 <= axis < len(shape) for axis in blocked) or kind.hasobject:
        raise Unreadable("The tensor's sparse layout is corrupt.")
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    strides += [strides[axis] for axis in blocked]
    for place, axis in enumerate(blocked):
        strides[axis] *= levels[order.index(len(shape) + place)]["dense_size"]
    dense, flat = np.zeros(math.prod(shape), kind), np.zeros(1, np.int64)
    for axis, level in zip(order, levels, strict=True):
        if not 0 <= strides[axis] <= len(dense):
            raise Unreadable("The tensor's sparse layout is corrupt.")
        counts, indices = _level(level, len(flat), len(dense), file)
        flat = np.repeat(flat, counts) + indices * strides[axis]
    if len(flat) * kind.itemsize != len(tensor.data) or ((flat < 0) | (flat >= len(dense))).any():
        raise Unreadable("The tensor's sparse layout is corrupt.")
    if tensor.quantization and len(tensor.quantization.zero_point) == 1:
        dense[:] = np.array(tensor.quantization.zero_point).astype(kind)
    dense[flat] = np.frombuffer(file.read(tensor.data.start, len(tensor.data)), kind)
    return dense


def _level(level: Record, parents: int, most: int, file: File) -> tuple[Array, Array]:
    """How many entries each parent has, and the index of each."""
    if level["format"] == "DENSE":
        if not 0 <= level["dense_size"] * parents <= most:
            raise Unreadable("The tensor's sparse layout is corrupt.")
        return np.full(parents, level["dense_size"]), np.tile(
            np.arange(level["dense_size"]), parents
        )

    def numbers(name: str) -> Array:
        span = (level[name] or {}).get("values") or range(0)
        data = file.read(span.start, len(span))
        return np.frombuffer(data, _INDEX_TYPES.get(level[f"{name}_type"], "u1")).astype(np.int64)

    counts, indices = np.diff(numbers("array_segments")), numbers("array_indices")
    if len(counts) != parents or (counts < 0).any() or counts.sum() != len(indices):
        raise Unreadable("The tensor's sparse layout is corrupt.")
    return counts, indices
