"""An HDF5 file's groups and datasets. Plain values are read by offset, without h5py."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tb_modelview import limits
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.dtypes import dtype_number, item_size, numpy_dtype
from tb_modelview.formats.hdf5.asking import ask
from tb_modelview.formats.wire import WireError
from tb_modelview.storage.location import File

if TYPE_CHECKING:
    from tb_modelview.formats.values import Array, Values


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    file: File
    path: str
    dtype: str | None
    shape: tuple[int, ...]
    offset: int | None  # None unless its values lie in one piece, as they are in memory
    size: int  # as stored
    is_elsewhere: bool

    def values(self) -> Values:
        from tb_modelview.formats.values import ListedValues, RawValues

        if self.is_elsewhere:
            raise Refused("The values are in another file, which is not read.")
        if self.offset is None:
            return ListedValues(self.dtype, self.shape, self._decoded)
        return RawValues(
            self.dtype, self.shape, self.file, range(self.offset, self.offset + self.size)
        )

    def _decoded(self, dtype: str) -> Array:
        import numpy as np

        from tb_modelview.formats.values import strings_array

        most = limits.expansion_limit(self.size, limits.HDF5_MEMORY_BYTES // 4)
        size = math.prod(self.shape) * (item_size(dtype) or 64)
        limits.require(size, most, "Bytes of a compressed or chunked dataset")
        try:
            answer, data = ask(self.file, "values", path=self.path)
        except WireError as error:
            raise Unreadable(f"The values cannot be read: {error}.") from error
        if dtype != "string":
            return np.frombuffer(data, numpy_dtype(dtype))
        ends = itertools.pairwise(itertools.accumulate(answer["lengths"], initial=0))
        return strings_array([data[start:end] for start, end in ends])


class Index:
    """Of one file, or of several shards as if they were one."""

    def __init__(self, files: list[File]) -> None:
        self.groups: dict[str, dict[str, Any]] = {}  # by path, with their attributes
        self.datasets: dict[str, Dataset] = {}
        self.links: list[str] = []  # which are never followed
        for file in files:
            found = ask(file, "index")[0]
            for path, attributes in found["groups"].items():
                self.groups.setdefault(path, {}).update(attributes)
            for path, about in found["datasets"].items():
                dtype = about["dtype"] if dtype_number(about["dtype"]) else None
                about |= {"dtype": dtype, "shape": tuple(about["shape"])}
                if math.prod(filter(None, about["shape"])) >= 2**62:
                    raise WireError("a dataset has no valid shape")
                self.datasets[path] = Dataset(file=file, path=path, **about)
            self.links += found["links"]

    def names(self, group: str, attribute: str) -> list[str]:
        """A list that Keras may have split over several attributes."""
        attributes = self.groups.get(group, {})
        numbered = (f"{attribute}{number}" for number in itertools.count())
        keys = [attribute, *itertools.takewhile(attributes.__contains__, numbered)]
        parts = (attributes.get(key) for key in keys)
        return [name for part in parts if isinstance(part, list) for name in part]
