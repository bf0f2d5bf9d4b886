"""The values of a stored tensor, read piece by piece whatever its size."""

import itertools
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tb_modelview import limits
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats import schema, wire
from tb_modelview.formats.dtypes import (
    dtype_name,
    dtype_number,
    element_count,
    item_size,
    numpy_dtype,
    shape_of,
    shape_proto,
)
from tb_modelview.formats.elision import is_elided
from tb_modelview.formats.skim import content_span, skipped_span
from tb_modelview.formats.source import Source

Array = np.ndarray[Any, Any]
PIECE = 2**18  # elements; small enough to stay in the processor's cache
_MOST_ELEMENTS = 2**62
_LONGEST_STRING = 200  # bytes that are shown

# The TensorProto field that lists a dtype's values, and the type whose bits it holds.
_LIST_FIELDS = {
    "float32": ("float_val", "float32"),
    "float64": ("double_val", "float64"),
    "float16": ("half_val", "uint16"),
    "bfloat16": ("half_val", "uint16"),
    "complex64": ("scomplex_val", "float32"),
    "complex128": ("dcomplex_val", "float64"),
    "int64": ("int64_val", "int64"),
    "uint32": ("uint32_val", "uint32"),
    "uint64": ("uint64_val", "uint64"),
    "bool": ("bool_val", "bool"),
}


class Values(ABC):
    """Elements in row-major order."""

    def __init__(self, dtype: str | None, shape: Sequence[int] | None) -> None:
        if dtype is None or (dtype != "string" and not item_size(dtype)):
            raise Refused(f"Values of type {dtype or 'unknown'} cannot be shown.")
        size = element_count(None if shape is None else tuple(shape))
        if (
            shape is None
            or size is None
            or len(shape) > 32
            or max(size, *shape, 0) > _MOST_ELEMENTS
        ):
            raise Unreadable("The tensor has no valid shape.")
        self.dtype, self.shape, self.size = dtype, tuple(shape), size

    @abstractmethod
    def read(self, start: int, count: int) -> Array:
        """`count` elements from flat index `start`; the range must lie within the tensor."""

    def pieces(self) -> Iterator[Array]:
        for start in range(0, self.size, PIECE):
            yield self.read(start, min(PIECE, self.size - start))

    def runs(self) -> Iterator[tuple[Array, int]]:
        """Every element in any order, as arrays with the number of times each occurs."""
        return ((piece, 1) for piece in self.pieces())

    @property
    def explicit(self) -> int:
        """How many leading elements are stored; all after them equal the last of those."""
        return self.size

    def aligned_runs(self, other: "Values") -> Iterator[tuple[Array, Array, int]]:
        """Like `runs`, of two tensors of one shape, side by side."""
        explicit = max(self.explicit, other.explicit)
        for start in range(0, explicit, PIECE):
            count = min(PIECE, explicit - start)
            yield self.read(start, count), other.read(start, count), 1
        if self.size > explicit:
            yield self.read(explicit, 1), other.read(explicit, 1), self.size - explicit

    def checksum(self) -> int:
        crc = 0
        for array, times in self.runs():
            data = b"\0".join(array) if array.dtype == object else array.tobytes()
            crc = zlib.crc32(data, zlib.crc32(b"%d" % times, crc))
        return crc

    def whole(self) -> Array:
        return self.read(0, self.size).reshape(self.shape)


class RawValues(Values):
    def __init__(self, dtype: str | None, shape: Any, source: wire.Source, span: range) -> None:
        super().__init__(dtype, shape)
        self._source, self._start = source, span.start
        self._type = numpy_dtype(self.dtype)
        if span.stop - span.start != self.size * self._type.itemsize:
            held = span.stop - span.start
            raise Unreadable(f"The tensor holds {held:,} bytes, which does not fit its shape.")

    def read(self, start: int, count: int) -> Array:
        width = self._type.itemsize
        data = self._source.read(self._start + start * width, count * width)
        if len(data) != count * width:
            raise Unreadable("The file ends before the tensor does.")
        return np.frombuffer(data, self._type)


class ListedValues(Values):
    """A list whose last value stands for all the rest: how 4 GiB fit in a few bytes."""

    def __init__(self, dtype: str | None, shape: Any, listed: Callable[[str], Array]) -> None:
        super().__init__(dtype, shape)
        self._listed = listed(self.dtype)[: self.size]
        if not len(self._listed):
            self._listed = np.full(1, b"" if dtype == "string" else 0, numpy_dtype(self.dtype))

    @property
    def explicit(self) -> int:
        return min(self.size, len(self._listed))

    def read(self, start: int, count: int) -> Array:
        head = self._listed[start : start + count]
        if len(head) == count:
            return head
        return np.concatenate([head, np.repeat(self._listed[-1:], count - len(head))])

    def runs(self) -> Iterator[tuple[Array, int]]:
        for start in range(0, self.explicit, PIECE):
            yield self._listed[start : start + PIECE], 1
        if self.size > len(self._listed):
            yield self._listed[-1:], self.size - len(self._listed)


class SlicedValues(Values):
    """A partitioned variable: each part with the index of its first element."""

    def __init__(
        self, dtype: str | None, shape: Any, parts: list[tuple[list[int], Values]]
    ) -> None:
        super().__init__(dtype, shape)
        self._parts = parts
        fits = all(len(part.shape) == len(self.shape) for _, part in parts)
        if not fits or sum(part.size for _, part in parts) != self.size:
            raise Unreadable("The slices of the tensor do not cover it.")

    def read(self, start: int, count: int) -> Array:
        if len(self._parts) == 1:
            return self._parts[0][1].read(start, count)
        out = np.zeros(count, numpy_dtype(self.dtype))
        index = np.stack(np.unravel_index(np.arange(start, start + count), self.shape), 1)
        for corner, part in self._parts:
            local = index - corner
            inside = ((local >= 0) & (local < part.shape)).all(1)
            if inside.any():
                flat = np.ravel_multi_index(tuple(local[inside].T), part.shape)
                first = int(flat[0])
                out[inside] = part.read(first, int(flat[-1]) - first + 1)[flat - first]
        return out

    def runs(self) -> Iterator[tuple[Array, int]]:
        for _, part in self._parts:
            yield from part.runs()


def array_values(array: Array, dtype: str) -> Values:
    return ListedValues(dtype, array.shape, lambda _: array.reshape(-1))


def strings_array(strings: Sequence[bytes]) -> Array:
    return np.array(list(strings), object)


def split_strings(data: bytes, count: int, gap: int = 0) -> Array:
    """`count` lengths, `gap` other bytes, then the strings."""
    try:
        lengths, position = [], 0
        for _ in range(count):
            length, position = wire.read_varint(data, position)
            lengths.append(length)
    except wire.WireError as error:
        raise Unreadable("The tensor's strings are corrupt.") from error
    position += gap
    if position + sum(lengths) != len(data):
        raise Unreadable("The tensor's strings are corrupt.")
    ends = itertools.pairwise(itertools.accumulate(lengths, initial=position))
    return strings_array([data[start:end] for start, end in ends])


def listed_values(tensor: schema.TensorProto, dtype: str) -> Array:
    if dtype == "string":
        return strings_array(tensor.string_val)
    target: np.dtype[Any] = numpy_dtype(dtype)
    if dtype.startswith(("float8", "float4")):
        return np.frombuffer(tensor.float8_val, target)
    if dtype not in _LIST_FIELDS:
        return np.array(tensor.int_val[:], np.int64).astype(target)
    field, bits = _LIST_FIELDS[dtype]
    listed = np.array(getattr(tensor, field)[:], "int64" if bits == "uint16" else bits).astype(bits)
    return listed[: len(listed) // 2 * 2 if "complex" in dtype else None].view(target)


def constant_values(tensor: schema.TensorProto, source: Source | None = None) -> Values:
    """`source` is needed only for a tensor that was skipped."""
    dtype, shape = dtype_name(tensor.dtype), shape_of(tensor.tensor_shape)
    if span := skipped_span(tensor):
        if source is None:
            raise Refused("The tensor is too large to be read here.")
        if isinstance(held := source.held_values(span[0]), Values):
            return held
        if dtype != "string" and (content := content_span(source.file, *span)):
            return RawValues(dtype, shape, source.file, range(*content))
        limits.require(span[1] - span[0], limits.STRING_TENSOR_BYTES, "Bytes in a listed tensor")
        tensor = source.unskipped(tensor)
    if is_elided(tensor):
        raise Refused("The values were left out by --elide-weights.")
    if not (data := tensor.tensor_content):
        return ListedValues(dtype, shape, lambda known: listed_values(tensor, known))
    if dtype == "string":
        return ListedValues(dtype, shape, lambda _: split_strings(data, element_count(shape) or 0))
    return RawValues(dtype, shape, wire.InMemory(data), range(len(data)))


def tensor_proto(array: Array, dtype: str) -> schema.TensorProto:
    tensor = schema.TensorProto(dtype=dtype_number(dtype), tensor_shape=shape_proto(array.shape))
    if dtype == "string":
        tensor.string_val.extend(s.encode() if isinstance(s, str) else s for s in array.flat)
    else:
        tensor.tensor_content = array.tobytes()
    return tensor


def repeated_tensor(element: bytes, dtype: str, shape: Sequence[int]) -> schema.TensorProto:
    """One element, which stands for all."""
    tensor = schema.TensorProto(dtype=dtype_number(dtype), tensor_shape=shape_proto(tuple(shape)))
    if dtype.startswith(("float8", "float4")):
        tensor.float8_val = element
    else:
        field, bits = _LIST_FIELDS.get(dtype) or ("int_val", numpy_dtype(dtype))
        getattr(tensor, field).extend(np.frombuffer(element, bits).tolist())
    return tensor


def _string_start(item: bytes) -> str:
    """A string that is cut ends in an ellipsis, so that it cannot pass for the whole."""
    start = item[:_LONGEST_STRING].decode("utf-8", "backslashreplace")
    return start + "…" if len(item) > _LONGEST_STRING else start


def plain(array: Array) -> list[Any]:
    """Elements as JSON can hold them, with the shortest digits that identify each."""
    if array.dtype == object:
        return [_string_start(item) for item in array.flat]
    if array.dtype.kind == "c":
        return [str(item) for item in array.flat]
    if "float" in array.dtype.name:
        return [float(str(item)) for item in array.flat]
    return [bool(item) if array.dtype == bool else int(item) for item in array.flat]
