"""How far one output of two models drifts apart, gathered batch by batch.

No figure depends on where the batches were cut, and a NaN or Inf is never a match.
"""

import math
from dataclasses import dataclass

import numpy as np

from tb_modelview.analysis.calling.comparison import OutputDifference, WorstRow, default_tolerance
from tb_modelview.errors import Refused
from tb_modelview.formats.dtypes import is_float
from tb_modelview.formats.values import Array
from tb_modelview.phrases import counted, shape_text

_WORST_ROWS = 5
_HUGE = 1e4  # such as a masked logit, which must not widen the tolerance of the other values
_NOT_FINITE = "The new output has NaN or Inf"
_QUANTIZED_SCORES = ("int8", "uint8")  # wider whole numbers are ids or counts


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """With either, an element matches if |new - old| <= atol + rtol * |old|.

    Whole numbers get `atol` alone, since id 1001 is no nearer to 1000 than 1 is to 0. Booleans and
    text must be equal. With neither, the dtype sets a share of the largest old magnitude.
    """

    atol: float | None = None
    rtol: float | None = None

    def __post_init__(self) -> None:
        for name, value in (("atol", self.atol), ("rtol", self.rtol)):
            if value is not None and not 0 <= value < math.inf:
                raise Refused(f"{name} must be a finite number of 0 or more, not {value}.")

    @property
    def is_default(self) -> bool:
        return self.atol is None and self.rtol is None


def incomparable(key: str, note: str) -> OutputDifference:
    return OutputDifference(key=key, largest=math.inf, matches=False, note=note)


class Drift:
    """Of one output. `add` each batch in the order of the rows, then ask for the `result`."""

    def __init__(self, key: str, tolerance: Tolerance) -> None:
        self._key = key
        self._tolerance = tolerance
        self._obstacle: str | None = None  # why the two cannot be subtracted
        self._dtypes = ("", "")
        self._largest = self._total = 0.0
        self._scale = self._ordinary = 0.0  # the largest old value that is not huge, and such gap
        self._summed = 0
        self._is_within = True
        self._has_rows = True
        self._rows = 0
        self._has_classes = True
        self._changed_classes = 0
        self._worst: list[WorstRow] = []
        self._faults: dict[str, tuple[int, int]] = {}  # in how many rows, and how many elements

    def add(self, old: Array, new: Array, by_row: bool = True) -> None:
        """`by_row` says that the first axis has an entry for each row of the batch."""
        self._dtypes = (_dtype(old), _dtype(new))
        if (old.dtype == object) != (new.dtype == object):
            self._obstacle = self._dtype_note()
        if old.shape != new.shape and not self._obstacle:
            shapes = f"{shape_text(old.shape)} and {shape_text(new.shape)}"
            self._obstacle = f"The shapes differ: {shapes}."
        if self._obstacle:
            return
        self._has_rows &= by_row and old.ndim > 0
        old, new = np.atleast_1d(old, new)
        gaps = self._gaps(old, new)
        self._largest = max(self._largest, float(gaps.max(initial=0)))
        if self._has_rows:
            self._rank_rows(gaps.max(axis=_within_row(gaps), initial=0))
            self._count_changed_classes(old, new)
            self._rows += len(old)

    def _gaps(self, old: Array, new: Array) -> Array:
        """Inf for each pair that cannot be subtracted."""
        if old.dtype == object:
            self._count_fault("The text differs", old != new)
            return np.where(old != new, math.inf, 0.0)
        are_whole = old.dtype.kind in "iub" and new.dtype.kind in "iub"
        gaps = self._whole_gaps(old, new) if are_whole else self._float_gaps(old, new)
        finite = gaps[np.isfinite(gaps)]
        with np.errstate(over="ignore"):
            self._total += float(finite.sum())
        self._summed += finite.size
        return gaps

    def _whole_gaps(self, old: Array, new: Array) -> Array:
        """Subtracted as whole numbers, since a float64 holds only 53 bits of each."""
        allowed = 0 if old.dtype == bool else math.floor(self._tolerance.atol or 0)
        if old.dtype == new.dtype:  # the casts may wrap around, and the difference wraps back
            gaps = np.maximum(old, new).astype(np.uint64) - np.minimum(old, new).astype(np.uint64)
        else:
            gaps = np.abs(old.astype(object) - new.astype(object))
        self._is_within &= int(gaps.max(initial=0)) <= allowed
        return np.asarray(gaps, np.float64)

    def _float_gaps(self, old: Array, new: Array) -> Array:
        x, y = (a.astype(np.complex128 if a.dtype.kind == "c" else np.float64) for a in (old, new))
        sound_x, sound_y = np.isfinite(x), np.isfinite(y)
        self._count_fault("The old output has NaN or Inf", ~sound_x)
        self._count_fault(_NOT_FINITE, ~sound_y)
        with np.errstate(all="ignore"):
            gaps, sizes = np.where(sound_x & sound_y, np.abs(y - x), math.inf), np.abs(x)
            if self._tolerance.is_default:  # judged at the end, when the scale is known
                is_huge = sound_x & (sizes >= _HUGE)
                share, is_ordinary = default_tolerance(self._dtypes[0]), sound_x & ~is_huge
                self._is_within &= bool((gaps[is_huge] <= share * sizes[is_huge]).all())
                self._scale = max(self._scale, float(sizes[is_ordinary].max(initial=0)))
                self._ordinary = max(self._ordinary, float(gaps[is_ordinary].max(initial=0)))
            else:
                allowed = (self._tolerance.atol or 0) + (self._tolerance.rtol or 0) * sizes
                self._is_within &= bool((gaps <= allowed).all())
        return gaps

    def _count_fault(self, fault: str, where: Array) -> None:
        if where.any():
            rows, elements = self._faults.get(fault, (0, 0))
            more = int(np.count_nonzero(where.any(axis=_within_row(where))))
            self._faults[fault] = (rows + more, elements + int(np.count_nonzero(where)))

    def _rank_rows(self, gaps: Array) -> None:
        """Among equals, the earlier row comes first."""
        found = [
            WorstRow(row=self._rows + int(row), difference=float(gaps[row]))
            for row in np.argsort(-gaps, kind="stable")[:_WORST_ROWS]
            if gaps[row] > 0
        ]
        self._worst = sorted(self._worst + found, key=lambda row: -row.difference)[:_WORST_ROWS]

    def _count_changed_classes(self, old: Array, new: Array) -> None:
        are_scores = all(is_float(name) or name in _QUANTIZED_SCORES for name in self._dtypes)
        self._has_classes &= are_scores and old.ndim > 1 and old.shape[-1] > 1
        if self._has_classes:
            changed = _top_class(old) != _top_class(new)
            self._changed_classes += int(np.count_nonzero(changed.any(axis=_within_row(changed))))

    def _dtype_note(self) -> str:
        return f"The dtypes differ: {' and '.join(self._dtypes)}."

    def _is_close(self) -> bool:
        if self._ordinary > default_tolerance(self._dtypes[0]) * self._scale:
            return False
        return self._is_within and math.isfinite(self._largest)

    def result(self) -> OutputDifference:
        if self._obstacle:
            return incomparable(self._key, self._obstacle)
        notes = [self._dtype_note()] if self._dtypes[0] != self._dtypes[1] else []
        for fault, (rows, elements) in sorted(self._faults.items(), reverse=True):
            extent = counted(rows, "row") if self._has_rows else counted(elements, "value")
            notes.append(f"{fault} in {extent}.")
        has_classes = self._has_rows and self._has_classes and self._rows
        return OutputDifference(
            key=self._key,
            largest=self._largest,
            matches=not notes and self._is_close(),
            mean=self._total / self._summed if self._summed else None,
            rows=self._rows if self._has_rows else None,
            top_class_changed=self._changed_classes / self._rows if has_classes else None,
            worst_rows=tuple(self._worst) if self._has_rows else (),
            note=" ".join(notes) or None,
            is_finite=_NOT_FINITE not in self._faults,
        )


def _dtype(array: Array) -> str:
    return "string" if array.dtype == object else array.dtype.name


def _within_row(array: Array) -> tuple[int, ...]:
    return tuple(range(1, array.ndim))


def _top_class(scores: Array) -> Array:
    """-1 where a NaN leaves no class on top."""
    scores = scores.astype(np.float64)
    return np.where(np.isnan(scores).any(axis=-1), -1, scores.argmax(axis=-1))
