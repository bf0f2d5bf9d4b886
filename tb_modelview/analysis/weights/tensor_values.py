"""One stored tensor, up close: statistics, histogram, values by index and `.npy`."""

import io
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tb_modelview import limits
from tb_modelview.analysis.weights.statistics import Histogram, Statistics, histogram, statistics
from tb_modelview.errors import Refused
from tb_modelview.formats.dtypes import item_size
from tb_modelview.formats.quantization import Quantization
from tb_modelview.formats.values import Array, Values, plain
from tb_modelview.phrases import shape_text
from tb_modelview.results import OPTIONAL

_MOST_SHOWN = 4096


@dataclass(frozen=True, kw_only=True)
class TensorValues:
    dtype: str
    shape: tuple[int, ...]
    index: tuple[int, ...]  # of the first value given; the rest follow in row-major order
    values: tuple[Any, ...]
    statistics: Statistics | None
    histogram: Histogram | None
    # Of a quantized tensor whose values are given as stored: what each stands for.
    quantization: Quantization | None = field(default=None, metadata=OPTIONAL)
    real_values: tuple[Any, ...] | None = field(default=None, metadata=OPTIONAL)


class StoredValues(Values):
    """A few stored values can stand for terabytes. Those can be summed up, but not written out."""

    def __init__(self, values: Values, stored_bytes: int) -> None:
        super().__init__(values.dtype, values.shape)
        self._values = values
        self._most_bytes = max(limits.EXPANSION_FLOOR, stored_bytes * limits.EXPANSION_RATIO)

    def read(self, start: int, count: int) -> Array:
        return self._values.read(start, count)

    def runs(self) -> Iterator[tuple[Array, int]]:
        return self._values.runs()

    @property
    def explicit(self) -> int:
        return self._values.explicit

    def pieces(self) -> Iterator[Array]:
        self._require_room(item_size(self.dtype) or _longest_string(self))
        return self._values.pieces()

    def whole(self) -> Array:
        self._require_room(item_size(self.dtype) or np.dtype(object).itemsize)
        return self._values.whole()

    def _require_room(self, width: int) -> None:
        what = "Bytes of the tensor, with its repeated values filled in"
        limits.require(self.size * width, self._most_bytes, what)


def _longest_string(values: Values) -> int:
    return max((len(item) for array, _ in values.runs() for item in array), default=0) or 1


def values_at(
    values: Values, index: Sequence[int], count: int
) -> tuple[tuple[int, ...], list[Any]]:
    full = (*index, *(0,) * (len(values.shape) - len(index)))
    fits = len(full) == len(values.shape) and all(
        0 <= i < n for i, n in zip(full, values.shape, strict=True)
    )
    if index and not fits:
        raise Refused(f"The index {list(index)} is outside the shape {shape_text(values.shape)}.")
    start = 0
    for position, size in zip(full, values.shape, strict=True):
        start = start * size + position
    return full, plain(values.read(start, max(0, min(count, _MOST_SHOWN, values.size - start))))


def tensor_values(
    values: Values, index: Sequence[int], count: int, stats: bool = True
) -> TensorValues:
    full, shown = values_at(values, index, count)
    measured = statistics(values) if stats else None
    return TensorValues(
        dtype=values.dtype,
        shape=values.shape,
        index=full,
        values=tuple(shown),
        statistics=measured,
        histogram=histogram(values, measured),
    )


def portable(array: Array) -> Array:
    """In a dtype that NumPy can save without pickling, and with the same values."""
    if array.dtype == object:
        return array.astype(bytes)
    if array.dtype.type.__module__ == "numpy":
        return array
    return array.astype(np.float32 if "float" in array.dtype.name else np.int8)


def npy_pieces(values: Values) -> Iterator[bytes]:
    """It refuses when it is called, so that no file or download is ever begun."""
    pieces = values.pieces()
    if values.dtype == "string":
        longest = _longest_string(values)
        limits.require(longest * values.size, 4 * limits.STRING_TENSOR_BYTES, "Bytes of strings")
        dtype: Any = np.dtype(f"S{longest}")
    else:
        dtype = portable(values.read(0, 0)).dtype
    header = io.BytesIO()
    described = {"descr": dtype.str, "fortran_order": False, "shape": values.shape}
    np.lib.format.write_array_header_1_0(header, described)
    data = (piece.astype(dtype, copy=False).tobytes() for piece in pieces)
    return itertools.chain([header.getvalue()], data)


def parse_index(text: str) -> list[int]:
    parts = text.replace(",", " ").strip(" []()").split()
    if not all(part.isdecimal() and len(part) < 19 for part in parts):
        raise Refused(f'Cannot read the index "{text}". Write it as 3,0.')
    return [int(part) for part in parts]
