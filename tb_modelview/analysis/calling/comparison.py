"""How far apart two sets of outputs are."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tb_modelview.formats.values import Array

# Relative to the output's largest magnitude. Folding constants reorders the arithmetic.
_TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2, "float64": 1e-9, "complex128": 1e-9}
_TOLERANCE = 1e-4


@dataclass(frozen=True, kw_only=True)
class WorstRow:
    row: int  # from 0, over all the inputs
    difference: float  # the largest within the row


@dataclass(frozen=True, kw_only=True)
class OutputDifference:
    key: str
    largest: float  # Inf where the two cannot be subtracted: another shape, text or NaN
    matches: bool
    mean: float | None = None  # over the elements that can be subtracted
    rows: int | None = None  # None if the output has no entry for each row
    top_class_changed: float | None = None  # the share of rows whose argmax changed
    worst_rows: tuple[WorstRow, ...] = ()
    note: str | None = None  # a cause of the mismatch that is no number
    is_finite: bool = True  # the new output has no NaN or Inf


def default_tolerance(dtype: str) -> float:
    return _TOLERANCES.get(dtype, _TOLERANCE)


def compare_outputs(a: Mapping[str, Array], b: Mapping[str, Array]) -> list[OutputDifference]:
    return [_difference(key, a.get(key), b.get(key)) for key in {**a, **b}]


def largest_difference(x: Array, y: Array) -> float:
    """Inf where only one of them is NaN."""
    with np.errstate(all="ignore"):
        gaps = np.where((x == y) | (np.isnan(x) & np.isnan(y)), 0, np.abs(x - y))
    return float(np.nan_to_num(gaps, nan=math.inf, posinf=math.inf).max(initial=0))


def _difference(key: str, a: Array | None, b: Array | None) -> OutputDifference:
    if a is None or b is None or a.shape != b.shape or (a.dtype == object) != (b.dtype == object):
        return OutputDifference(key=key, largest=math.inf, matches=False)
    if a.dtype == object or a.dtype.names:
        equal = bool(np.array_equal(a, b))
        return OutputDifference(key=key, largest=0.0 if equal else math.inf, matches=equal)
    x, y = (
        array.astype(np.complex128 if array.dtype.kind == "c" else np.float64) for array in (a, b)
    )
    largest = largest_difference(x, y)
    if a.dtype.kind in "iub":
        return OutputDifference(key=key, largest=largest, matches=bool(np.array_equal(a, b)))
    scale = float(np.abs(x[np.isfinite(x)]).max(initial=0))
    return OutputDifference(
        key=key,
        largest=largest,
        matches=largest <= default_tolerance(a.dtype.name) * scale,
    )
