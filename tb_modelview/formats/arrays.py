"""NumPy's `.npy` and `.npz`, read a few rows at a time. Pickles are never loaded."""

import contextlib
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from tb_modelview import limits
from tb_modelview.errors import Unreadable
from tb_modelview.formats.values import Array

MAGICS = (b"PK", b"\x93NUMPY")
_FAULTS = (
    *(ValueError, OSError, EOFError, MemoryError, RuntimeError, SyntaxError, tokenize.TokenError),
    *(zipfile.BadZipFile, zlib.error),
)
_NPY: Any = np.lib.format


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise Unreadable(f"Cannot read {name}: {error}.") from error


class StoredArray:
    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name = stream, name
        is_first = _NPY.read_magic(stream) == (1, 0)
        header = _NPY.read_array_header_1_0 if is_first else _NPY.read_array_header_2_0
        shape, self.is_by_column, self._dtype = header(stream)
        self.shape: tuple[int, ...] = shape
        self.dtype_name: str = self._dtype.name
        self._start = stream.tell()
        if self._dtype.hasobject:
            step = "Save strings with dtype S or U, since pickles are never loaded."
            raise Unreadable(f"Cannot read {name}: it holds Python objects. {step}")
        if min(shape, default=0) < 0:
            raise ValueError("an array has no valid shape")

    def whole(self) -> Array:
        return self._read(0, self.shape)

    def __getitem__(self, rows: slice) -> Array:
        """Of an array that is stored by row. Cheap when each slice follows the one before."""
        start, stop, _ = rows.indices(self.shape[0])
        return self._read(start * math.prod(self.shape[1:]), (stop - start, *self.shape[1:]))

    def _read(self, first: int, shape: tuple[int, ...]) -> Array:
        size = math.prod(shape) * self._dtype.itemsize
        limits.require(size, limits.PROTO_BYTES, f"Bytes of {self._name} for one call")
        with _reading(self._name):
            self._stream.seek(self._start + first * self._dtype.itemsize)
            data = self._stream.read(size)
            if len(data) < size:
                raise EOFError("it ends before its array does")
            return np.ndarray(shape, self._dtype, data, order="F" if self.is_by_column else "C")


def stored_arrays(stream: IO[bytes], name: str) -> StoredArray | dict[str, StoredArray]:
    with _reading(name):
        is_archive = stream.read(2) == MAGICS[0]
        stream.seek(0)
        if not is_archive:
            return StoredArray(stream, name)
        archive = zipfile.ZipFile(stream)
        return {
            member.removesuffix(".npy"): StoredArray(archive.open(member), name)
            for member in archive.namelist()
        }
