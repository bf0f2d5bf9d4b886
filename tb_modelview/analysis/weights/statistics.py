"""Statistics of a tensor's values, in bounded memory."""

import math
from dataclasses import dataclass

import numpy as np

from tb_modelview.formats.values import Array, Values

_BINS = 40
_FLOAT32_SAFE = 1e15  # squares of larger values overflow single precision


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """`min`, `max`, `mean` and `std` are of the finite values; of a complex one, its magnitude.

    Of whole numbers, `min` and `max` are ints, since a float holds only 53 bits of them.
    """

    min: float | None
    max: float | None
    mean: float | None
    std: float | None
    zero_count: int
    nan_count: int
    inf_count: int


@dataclass(frozen=True, kw_only=True)
class Histogram:
    edges: tuple[float, ...]
    counts: tuple[int, ...]


def as_numbers(array: Array) -> Array:
    if array.dtype in (np.float32, np.float64):
        return array
    if array.dtype.kind == "c":
        return np.abs(array)
    return array.astype(np.float32 if "float" in array.dtype.name else np.float64)


def _extremes(array: Array) -> tuple[float, float]:
    return array.min().item(), array.max().item()


def statistics(values: Values) -> Statistics | None:
    if values.dtype == "string":
        return None
    count = zeros = nans = infs = 0
    low, high, mean, squares = math.inf, -math.inf, 0.0, 0.0
    with np.errstate(all="ignore"):
        for stored, times in values.runs():
            if not len(stored):
                continue
            array = as_numbers(stored)
            least, most = _extremes(stored if stored.dtype.kind in "iu" else array)
            if not (math.isfinite(least) and math.isfinite(most)):
                nans += int(np.count_nonzero(np.isnan(array))) * times
                infs += int(np.count_nonzero(np.isinf(array))) * times
                if not len(array := array[np.isfinite(array)]):
                    continue
                least, most = _extremes(array)
            low, high = min(low, least), max(high, most)
            if least <= 0 <= most:
                zeros += int(np.count_nonzero(array == 0)) * times
            if not 1 / _FLOAT32_SAFE < max(-least, most) < _FLOAT32_SAFE:
                array = array.astype(np.float64)
            # Sums about a centre keep their digits; runs combine by Chan's formula.
            centre = array.dtype.type(array[:256].mean())
            centred = array - centre
            offset = float(centred.sum()) / len(array)
            about_centre = float(np.square(centred, out=centred).sum())
            own_squares = about_centre - offset * offset * len(array)
            size, shift = len(array) * times, float(centre) + offset - mean
            squares += own_squares * times + shift * shift * count * size / (count + size)
            count += size
            mean += shift * size / count
    if not count:
        return Statistics(
            min=None,
            max=None,
            mean=None,
            std=None,
            zero_count=zeros,
            nan_count=nans,
            inf_count=infs,
        )
    return Statistics(
        min=low,
        max=high,
        mean=mean,
        std=math.sqrt(max(squares, 0) / count),
        zero_count=zeros,
        nan_count=nans,
        inf_count=infs,
    )


def histogram(values: Values, stats: Statistics | None) -> Histogram | None:
    if stats is None or stats.min is None or stats.max is None or math.isinf(stats.max - stats.min):
        return None
    edges = np.unique(np.linspace(float(stats.min), float(stats.max), _BINS + 1))
    edges = edges if len(edges) > 1 else np.repeat(edges, 2)
    counts = np.zeros(len(edges) - 1, np.int64)
    for stored, times in values.runs():
        array = as_numbers(stored)
        counts += np.histogram(array[np.isfinite(array)], edges)[0] * times
    return Histogram(edges=tuple(edges.tolist()), counts=tuple(counts.tolist()))
