"""Deciding how a caller's inputs are cut into calls, and writing the calls out for the child."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tb_modelview import limits
from tb_modelview.errors import Refused
from tb_modelview.formats.arrays import StoredArray
from tb_modelview.formats.dtypes import compatible
from tb_modelview.formats.values import Array
from tb_modelview.model.signatures import Signature, TensorSpec
from tb_modelview.operations.input_files import keyed_inputs, read_either
from tb_modelview.operations.input_formats import RowFile, Whole
from tb_modelview.operations.input_rows import RowReader
from tb_modelview.operations.input_values import fitted, require_shape
from tb_modelview.operations.intake import Intake
from tb_modelview.operations.writing import Progress
from tb_modelview.phrases import counted
from tb_modelview.runtime.batches import Batch, write_batches
from tb_modelview.runtime.exchange import paced


class ArrayReader:
    """Whole arrays, cut along the first axis of those that may be a batch."""

    def __init__(self, given: Whole, intake: Intake) -> None:
        self._specs, self._file = intake.specs, given.file
        keyed = keyed_inputs(given, intake).items()
        self._arrays = {key: self._at_hand(key, value) for key, value in keyed}
        shapes = {key: array.shape for key, array in self._arrays.items() if array.shape}
        firsts = {key: (self._specs[key].shape or (-1,))[0] for key in shapes}
        # Beside an open first axis, a fixed one is a setting that every call gets whole.
        cut = [key for key in shapes if firsts[key] < 0] or list(shapes)
        sizes = {(firsts[key], shapes[key][0]) for key in cut}
        is_batch = len(sizes) == 1 and not intake.composites
        declared, rows = sizes.pop() if is_batch else (-1, None)
        self.rows: int | None = rows
        self.is_empty = bool(cut) and not any(shapes[key][0] for key in cut)
        self.fixed = declared if declared > 0 else None
        self._cut = tuple(cut) if is_batch else ()
        for key, array in self._arrays.items():
            spec = self._specs[key]
            if not (rows and self.fixed and key in self._cut and _has_rows_of(array.shape, spec)):
                require_shape(key, array.shape, spec)

    def _at_hand(self, key: str, value: object) -> Array | StoredArray:
        if isinstance(value, StoredArray) and value.shape and not value.is_by_column:
            return value
        return self._fitted(key, value)

    def _fitted(self, key: str, value: object) -> Array:
        return fitted(key, value, replace(self._specs[key], shape=None))

    def batches(self, size: int | None) -> Iterator[Batch]:
        size = self.fixed or size or self.rows
        whole = {k: self._fitted(k, a) for k, a in self._arrays.items() if k not in self._cut}
        for start in range(0, self.rows or 1, size or 1):
            rows = None if self.rows is None else min(size or 0, self.rows - start)
            padding = self.fixed - rows if self.fixed and rows else 0
            part = {key: self._part(key, start, rows or 0, padding) for key in self._cut}
            yield Batch(arrays=whole | part, rows=rows, by_row=self._cut, padding=padding)

    def _part(self, key: str, start: int, rows: int, padding: int) -> Array:
        try:
            array = self._fitted(key, self._arrays[key][start : start + rows])
        except Refused as error:
            span = f"rows {start:,} to {start + rows - 1:,}"
            raise Refused(f"{self._file or 'The input'}, {span}: {error}") from error
        return np.concatenate([array, *[array[-1:]] * padding]) if padding else array


def _has_rows_of(shape: tuple[int, ...], spec: TensorSpec) -> bool:
    """For a fixed first axis. A vector of numbers is more likely one row than a batch of them."""
    is_vector = len(shape) == 1 and spec.dtype != "string" and spec.shape != (1,)
    return not is_vector and compatible((-1, *shape[1:]), spec.shape)


Reader = ArrayReader | RowReader


def reader_for(given: Whole | RowFile, intake: Intake) -> Reader:
    def of_whole(whole: Whole) -> Reader:
        return ArrayReader(whole, intake)

    return read_either(given, intake, of_whole, lambda rows: RowReader(rows, intake))


def require_batch_size(size: int | None, readers: list[Reader]) -> None:
    """That one that is asked for is valid and has an effect."""
    if size is None:
        return
    if size < 1:
        raise Refused(f"The batch size must be 1 or more, not {size}.")
    for reader in readers:
        if reader.fixed not in (None, size):
            fixed = counted(reader.fixed or 0, "row")
            raise Refused(f"The signature takes {fixed} in a call, so leave out --batch-size.")
        if isinstance(reader, ArrayReader) and reader.rows is None:
            raise Refused(
                "The inputs cannot be split, since they are not dense arrays with one first axis "
                "in common. Leave out --batch-size."
            )


def usual_batch_size(signature: Signature) -> int:
    """Fewer rows where each is large."""
    shapes = (spec.shape or () for spec in signature.inputs.values())
    elements = sum(math.prod(max(size, 1) for size in shape[1:]) for shape in shapes)
    return max(1, min(limits.BATCH_ROWS, limits.BATCH_ELEMENTS // max(elements, 1)))


@dataclass(frozen=True, kw_only=True)
class Feed:
    """What the child is told of its inputs."""

    path: str
    rows: int | None
    calls: int
    is_fixed: bool  # the signature sets the batch size
    must_test: bool  # arrays were cut or padded, which is right only if they are a batch
    may_join: bool  # if they are none, to make one call is better than to refuse


def write_feed(
    reader: Reader, size: int | None, path: Path, is_size_asked: bool, progress: Progress
) -> Feed:
    """Every row is read and checked here, before TensorFlow starts."""
    rows, calls, is_padded = 0, 0, False
    tell = paced(progress)

    def counting() -> Iterator[Batch]:
        nonlocal rows, calls, is_padded
        for batch in reader.batches(size):
            rows, calls = rows + (batch.rows or 0), calls + 1
            is_padded |= batch.padding > 0
            tell(f"reading the inputs: {counted(rows, 'row')} done")
            yield batch

    write_batches(path, counting())
    return Feed(
        path=str(path),
        rows=rows or None,
        calls=calls,
        is_fixed=reader.fixed is not None,
        must_test=isinstance(reader, ArrayReader) and (calls > 1 or is_padded),
        may_join=reader.fixed is None and not is_size_asked,
    )
