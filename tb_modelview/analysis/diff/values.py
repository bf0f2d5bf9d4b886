"""Which weights are unchanged, changed, reshaped, new or gone, by their real bytes.

Each tensor is read once. That pass also checks its checksum and, in the new model, looks for NaN.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

import numpy as np

from tb_modelview.analysis.diff.weight_pairs import Pair, is_saved
from tb_modelview.analysis.weights.listing import Weight, WeightStore
from tb_modelview.analysis.weights.statistics import as_numbers
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats import checksum
from tb_modelview.formats.dtypes import Shape
from tb_modelview.formats.values import Array, Values
from tb_modelview.phrases import tensor_type

Status = Literal[
    "unchanged", "changed", "reshaped", "new", "removed", "unknown", "rounded", "unmatched", "moved"
]
_SAFE_SQUARES = (1e-30, 1e30)  # beyond these, single precision loses them


@dataclass(frozen=True, kw_only=True)
class WeightChange:
    name: str
    status: Status
    role: str
    before: str | None
    after: str | None
    largest_difference: float | None = None
    relative_difference: float | None = None  # the norm of the change over the norm of the old
    old_name: str | None = None  # if it had another
    layer: str | None = None  # that reads it in the new model
    nodes: tuple[str, ...] = field(default=(), repr=False, compare=False)  # in the new model
    is_saved: bool = field(default=False, repr=False, compare=False)  # in a checkpoint
    shapes: tuple[Shape, Shape] = field(default=(None, None), repr=False, compare=False)


class Side:
    """One model's weights, and what reading them has shown."""

    def __init__(self, store: WeightStore) -> None:
        self.store = store
        self.corrupt: list[Weight] = []
        self.with_nan: list[Weight] = []
        self.with_inf: list[Weight] = []
        self.unread: dict[str, str] = {}  # by name, why


class _Tensor:
    def __init__(self, side: Side, weight: Weight) -> None:
        self.side, self.weight = side, weight
        self.checkpoint = checkpoint = side.store.checkpoint
        self.entry = entry = checkpoint.entries.get(weight.key) if checkpoint else None
        self._is_summed_as_read = bool(
            entry and len(entry.checksums) == 1 and entry.dtype != "string"
        )
        self._crc = 0
        self._has_nan = self._has_inf = False
        self.values: Values | None = None  # None if only its bytes can be compared
        self._parts: list[Values] = []
        self.is_readable, self.is_corrupt = True, False
        try:
            if checkpoint and entry and not self._is_summed_as_read:
                self.is_corrupt = checkpoint.checksum_fails(entry)
            if checkpoint and entry and not entry.is_whole:
                self._parts = checkpoint.slices(entry)
            else:
                self.values = side.store.readers[weight.key]()
                self._parts = [self.values]
        except (Unreadable, Refused) as error:
            # A variant has no values for us, but it has bytes.
            if not entry or isinstance(error, Unreadable):
                self.fail(error)

    def fail(self, error: Exception) -> None:
        self.is_readable = False
        self.side.unread[self.weight.name] = str(error)

    def content(self, piece: Array) -> object:
        """In a form that is equal only if every bit is. Pieces must come in order."""
        if piece.dtype == object:
            return piece.tolist()
        read: object = piece.base
        data = read if isinstance(read, bytes) and len(read) == piece.nbytes else piece.tobytes()
        if self._is_summed_as_read:
            self._crc = checksum.extend(self._crc, data)
        return data

    def squares(self, numbers: Array) -> float:
        total = _sum_of_squares(numbers)
        if not math.isfinite(total):
            self._has_nan |= bool(np.isnan(numbers).any())
            self._has_inf |= bool(np.isinf(numbers).any())
        return total

    def finish(self) -> None:
        side, weight, entry = self.side, self.weight, self.entry
        if entry and self._is_summed_as_read and (checksum.mask(self._crc),) != entry.checksums:
            self.is_corrupt = True
        side.corrupt += [weight] * self.is_corrupt
        side.with_nan += [weight] * self._has_nan
        side.with_inf += [weight] * self._has_inf

    def read_alone(self) -> None:
        for part in self._parts:
            for piece, _ in part.runs():
                self.content(piece)
                if piece.dtype != object:
                    self.squares(as_numbers(piece))
        if self._parts:
            self.finish()


def _sum_of_squares(numbers: Array) -> float:
    total = float(np.einsum("i,i->", numbers, numbers))
    if _SAFE_SQUARES[0] < total < _SAFE_SQUARES[1]:
        return total
    return float(np.square(numbers, dtype=np.float64).sum())


def weight_changes(old: Side, new: Side, pairs: Iterable[Pair]) -> list[WeightChange]:
    with np.errstate(all="ignore"):
        return [_change(old, a, new, b) for a, b in pairs]


def read_all(side: Side, weights: Iterable[Weight]) -> None:
    with np.errstate(all="ignore"):
        for weight in weights:
            _Tensor(side, weight).read_alone()


def _change(old: Side, a: Weight | None, new: Side, b: Weight | None) -> WeightChange:
    before, after = (tensor_type(w.dtype, w.shape) if w else None for w in (a, b))
    status: Status
    largest = relative = None
    if a and b and before == after:
        status, largest, relative = _compare(_Tensor(old, a), _Tensor(new, b))
    else:
        status = "reshaped" if a and b else "removed" if a else "new"
        if b:
            _Tensor(new, b).read_alone()
    named = b or a
    assert named is not None
    return WeightChange(
        name=named.name,
        status=status,
        role=named.role,
        before=before,
        after=after,
        largest_difference=largest,
        relative_difference=relative,
        old_name=a.name if a and a.name != named.name else None,
        is_saved=is_saved(new.store if b else old.store, named),
        nodes=b.nodes if b else (),
        shapes=(a.shape if a else None, b.shape if b else None),
    )


def _compare(a: _Tensor, b: _Tensor) -> tuple[Status, float | None, float | None]:
    if not (a.is_readable and b.is_readable):
        b.read_alone()
        return "unknown", None, None
    if a.values is None or b.values is None:
        return _compare_bytes(a, b), None, None
    largest = change = norm = 0.0
    is_equal = True
    for x, y, times in a.values.aligned_runs(b.values):
        is_same = a.content(x) == b.content(y)
        is_equal &= is_same
        if x.dtype == object:
            continue
        if is_same:
            norm += b.squares(as_numbers(y)) * times
            continue
        gaps = np.abs(x - y) if x.dtype.kind == "c" else as_numbers(y) - as_numbers(x)
        largest = float(np.max([largest, gaps.max(), -gaps.min()]))
        norm += _sum_of_squares(as_numbers(x)) * times
        change += _sum_of_squares(gaps) * times
        if not math.isfinite(change):
            b.squares(as_numbers(y))
    a.finish()
    b.finish()
    if a.is_corrupt or b.is_corrupt:
        return "unknown", None, None
    if is_equal or a.values.dtype == "string":
        return "unchanged" if is_equal else "changed", None, None
    return "changed", largest, math.sqrt(change / norm) if norm else None


def _compare_bytes(a: _Tensor, b: _Tensor) -> Status:
    if not (a.checkpoint and a.entry and b.checkpoint and b.entry):
        b.fail(Refused("Its values cannot be decoded."))
        return "unknown"
    a.read_alone()
    b.read_alone()
    if a.is_corrupt or b.is_corrupt:
        return "unknown"
    before, after = ([(p.corner, p.shape) for p in e.pieces] for e in (a.entry, b.entry))
    pieces = zip_longest(a.checkpoint.stored_bytes(a.entry), b.checkpoint.stored_bytes(b.entry))
    try:
        return "unchanged" if before == after and all(x == y for x, y in pieces) else "changed"
    except Unreadable as error:
        b.fail(error)
        return "unknown"
