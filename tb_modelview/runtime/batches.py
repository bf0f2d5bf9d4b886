"""The inputs or outputs of one call, and the files in which a run of them is handed over."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tb_modelview import limits
from tb_modelview.formats import schema
from tb_modelview.formats.events.records import framed, stream_records
from tb_modelview.formats.values import Array, constant_values, tensor_proto
from tb_modelview.runtime.exchange import dtype_of


@dataclass(frozen=True, kw_only=True)
class Batch:
    arrays: dict[str, Array]
    rows: int | None = None  # None if the inputs do not say
    by_row: tuple[str, ...] = ()  # the arrays whose first axis is the rows
    padding: int = 0  # copies of the last row, beyond `rows`, that fill a fixed batch size
    is_bare_row: bool = False  # one row, for a signature that has no axis for rows

    def taking(self, rows: Array | slice) -> dict[str, Array]:
        return self.arrays | {key: self.arrays[key][rows] for key in self.by_row}


def unjoinable(batches: Sequence[Batch]) -> str | None:
    """An array that the batches do not hold as rows of one shape, if there is one."""
    first = batches[0].arrays
    for batch in batches:
        for key, array in batch.arrays.items():
            if key not in batch.by_row or array.shape[1:] != first[key].shape[1:]:
                return key
    return None


def joined(batches: Sequence[Batch]) -> Batch:
    """What is not by row is taken from the first."""
    first = batches[0]
    if len(batches) == 1:
        return first
    arrays = {key: np.concatenate([b.arrays[key] for b in batches]) for key in first.by_row}
    return replace(first, arrays=first.arrays | arrays, rows=sum(b.rows or 0 for b in batches))


def bytes_of(batch: Batch) -> int:
    arrays = batch.arrays.values()
    return sum(sum(map(len, a.flat)) if a.dtype == object else a.nbytes for a in arrays)


def write_batches(path: Path, batches: Iterable[Batch]) -> None:
    """Each is a record of JSON, and then a TensorProto for each array."""
    with open(path, "wb") as file:
        for batch in batches:
            head = {**vars(batch), "arrays": list(batch.arrays)}
            file.writelines(framed(json.dumps(head).encode()))
            for array in batch.arrays.values():
                file.writelines(framed(tensor_proto(array, dtype_of(array)).SerializeToString()))


def read_batches(path: Path) -> Iterator[Batch]:
    with open(path, "rb") as file:
        records = stream_records(file, limits.PROTO_BYTES)
        for head in map(json.loads, records):
            arrays = {
                key: constant_values(schema.TensorProto.FromString(next(records))).whole()
                for key in head["arrays"]
            }
            yield Batch(**{**head, "arrays": arrays, "by_row": tuple(head["by_row"])})
