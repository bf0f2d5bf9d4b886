"""Calling a signature batch by batch, and testing that this gives what one call would.

A signature cannot say whether its first axis is a batch or, say, time. So the model is asked: a
row must give the same outputs whichever rows it is called with.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from tb_modelview.analysis.calling.comparison import compare_outputs
from tb_modelview.errors import Refused
from tb_modelview.formats.values import Array
from tb_modelview.runtime.batches import Batch, joined, unjoinable

Call = Callable[[dict[str, Array]], dict[str, Array]]


class NoBatch(Exception):
    """The outputs depend on where the rows are cut. It holds the reason."""


class Splitter:
    def __init__(self, call: Call, first_sizes: Mapping[str, int], is_fixed: bool) -> None:
        """`first_sizes` has the outputs that may be by row, and the size that each declares."""
        self._call, self._first_sizes, self._is_fixed = call, first_sizes, is_fixed

    def outputs(self, batch: Batch) -> Batch:
        arrays = self._call(batch.arrays)
        if batch.is_bare_row:
            arrays = {key: array[np.newaxis] for key, array in arrays.items()}
            return Batch(arrays=arrays, rows=1, by_row=tuple(arrays.keys() & self._first_sizes))
        by_row = tuple(key for key, array in arrays.items() if self._has_rows(key, array, batch))
        found = Batch(arrays=arrays, rows=batch.rows, by_row=by_row)
        if not batch.padding:
            return found
        # To trim an output that only happens to have the batch's size would hide a part of it.
        mixed = self._mixing_rows(batch, found) if batch.by_row else by_row
        found = replace(found, by_row=tuple(key for key in by_row if key not in mixed))
        return replace(found, arrays=found.taking(slice(batch.rows)))

    def _has_rows(self, key: str, array: Array, batch: Batch) -> bool:
        declared = self._first_sizes.get(key)
        if declared is None or not array.ndim or (declared >= 0 and not self._is_fixed):
            return False
        return batch.rows is None or len(array) == batch.rows + batch.padding

    def tested(self, batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
        """Raises NoBatch. The tests use both ends, since a file may begin with blank rows."""
        first, done = None, 0
        for index, batch in enumerate(batches):
            found = self.outputs(batch)
            first = first or (batch, found)
            done += batch.rows or 0
            if (key := unjoinable([first[1], found])) is not None:
                raise NoBatch(f'the output "{key}" has no entry of one shape for each row')
            if index < 2 or done == rows:
                mixed = [] if batch.padding else self._mixing_rows(batch, found)
                if index and not self._is_fixed:
                    together = joined([first[0], batch]).arrays
                    mixed += self._differing(together, joined([first[1], found]).arrays)
                if mixed:
                    raise NoBatch(f'a row of the output "{mixed[0]}" depends on more than its row')
            yield found

    def _mixing_rows(self, batch: Batch, found: Batch) -> list[str]:
        """The outputs that change for the first row when it is called among copies of itself."""
        copies = np.zeros((batch.rows or 0) + batch.padding, np.intp)
        if len(copies) < 2:
            return []
        return self._differing(batch.taking(copies), found.taking(copies))

    def _differing(self, inputs: dict[str, Array], expected: dict[str, Array]) -> list[str]:
        try:
            compared = compare_outputs(expected, self._call(inputs))
        except Refused:  # the rows are valid only as they were given
            return list(expected)
        return [difference.key for difference in compared if not difference.matches]
