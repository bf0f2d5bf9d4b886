"""What a report says of the weights, which is never their values."""

import re
from dataclasses import replace
from typing import Any

from tb_modelview.analysis.weights.listing import Weight, Weights
from tb_modelview.analysis.weights.statistics import Histogram, Statistics, histogram
from tb_modelview.analysis.weights.store import measured_weights, model_weights
from tb_modelview.model.meta_graph import MetaGraph

# The statistics of fewer elements than these would give their values away.
_FEWEST_FOR_MOMENTS = 5
_FEWEST_FOR_A_HISTOGRAM = 256
# As `analysis/diff/wording.py` spells the values of a constant, if it is of a weight's type.
_OF_A_WEIGHT = r"\b(?:b?float\w+|complex\d+|qu?int\d+|u?int[48])\[[^\]]+\]"
_ALL_VALUES = re.compile(rf"({_OF_A_WEIGHT}) \[[^\]]*\]")
_ONE_VALUE = re.compile(rf"({_OF_A_WEIGHT}, first changed at element [\d,]+): [^ ]+ → [^ ;]*\w")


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


def without_values(result: Any) -> Any:
    """Of a diff as JSON, whose sentences may spell out a constant that changed."""
    if isinstance(result, dict):
        return {key: without_values(item) for key, item in result.items()}
    if isinstance(result, list):
        return list(map(without_values, result))
    if isinstance(result, str) and "]" in result:
        return _ONE_VALUE.sub(r"\1", _ALL_VALUES.sub(r"\1 […]", result))
    return result
