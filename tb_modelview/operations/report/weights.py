"""What a report says of the weights, which is never their values."""

from dataclasses import replace

from tb_modelview.analysis.diff.result import Diff
from tb_modelview.analysis.diff.values import WeightChange
from tb_modelview.analysis.weights.listing import Weight, Weights
from tb_modelview.analysis.weights.statistics import Histogram, Statistics, histogram
from tb_modelview.analysis.weights.store import measured_weights, model_weights
from tb_modelview.model.meta_graph import MetaGraph

# The statistics of fewer elements than these would give their values away.
_FEWEST_FOR_MOMENTS = 5
_FEWEST_FOR_A_HISTOGRAM = 256


def statistics_of(meta: MetaGraph) -> Weights:
    def told(tensor: Weight) -> Weight:
        if tensor.elements >= _FEWEST_FOR_MOMENTS:
            return tensor
        return replace(tensor, min=None, max=None, mean=None, std=None)

    found = measured_weights(meta)
    tables = tuple(replace(table, entries=()) for table in found.lookup_tables)
    return replace(found, tensors=tuple(map(told, found.tensors)), lookup_tables=tables)


def worth_a_histogram(found: Weights) -> list[Weight]:
    """The largest first."""
    sized = (t for t in found.tensors if t.elements >= _FEWEST_FOR_A_HISTOGRAM)
    return sorted((t for t in sized if t.min is not None), key=lambda tensor: -tensor.elements)


def histograms(meta: MetaGraph, tensors: list[Weight]) -> dict[str, Histogram | None]:
    readers = model_weights(meta).readers

    def statistics(tensor: Weight) -> Statistics:
        return Statistics(**{name: getattr(tensor, name) for name in Statistics.__annotations__})

    return {t.key: histogram(readers[t.key](), statistics(t)) for t in tensors}


def small_moves(changes: Diff, meta: MetaGraph) -> list[WeightChange]:
    """How far one value moved, and by what share, would tell what it was."""
    tensors = model_weights(meta).listing.tensors
    small = {name for t in tensors if t.elements < _FEWEST_FOR_MOMENTS for name in (t.name, t.key)}
    return [row for row in changes.weights if row.name in small]


def without_moves(changes: Diff, small: list[WeightChange]) -> Diff:
    names = {row.name for row in small}
    rows = (
        replace(row, largest_difference=None, relative_difference=None)
        if row.name in names
        else row
        for row in changes.weights
    )
    return replace(changes, weights=tuple(rows))
