"""The way back from a bad output, to the node that made it bad."""

import math
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from tb_modelview.analysis.calling.descent.lists import through_a_list
from tb_modelview.analysis.calling.descent.regions import is_pointwise, region
from tb_modelview.analysis.calling.descent.seen import (
    ABOVE,
    NAN,
    Element,
    Seen,
    element_at,
    worst_in,
)
from tb_modelview.model import op_groups as groups
from tb_modelview.model.graph import Graph
from tb_modelview.transforms.kernels import DECLINED, MOVING

_MOST_MASKS = 64  # that are met before one of them is blamed


class Blame(NamedTuple):
    culprit: Seen
    grade: int  # of the output
    is_meant: bool  # it only uses an Inf that a constant states, as a mask does

    @property
    def rank(self) -> tuple[bool, bool, int]:
        return self.grade == NAN, not self.is_meant, self.grade


def worse(earlier: Blame | None, later: Blame | None) -> Blame | None:
    return max(filter(None, (earlier, later)), key=lambda blame: blame.rank, default=None)


def blame(graph: Graph, outputs: Iterable[Seen | None]) -> Blame | None:
    """Of several that are as bad, the earliest."""
    found = [_origin(graph, output) for output in outputs if output and output.worst]
    return max(found, key=lambda each: (each.rank, -each.culprit.time), default=None)


def _origin(graph: Graph, output: Seen) -> Blame:
    """A way that ends at a mask counts only if the others do too."""
    pending, masks, met = worst_in(output)[::-1], list[Seen](), set[Element]()
    while pending and len(masks) < _MOST_MASKS:
        if (element := pending.pop()) in met:
            continue
        met.add(element)
        sources = _sources(graph, element)
        if not sources:
            return Blame(element.tensor, output.worst, is_meant=False)
        computed = [
            s for s in sources if s.grade == NAN or s.tensor.node.op not in groups.CONSTANTS
        ]
        if not computed:
            masks.append(element.tensor)
        pending += reversed(computed)
    return Blame(masks[0], output.worst, is_meant=True)


def _sources(graph: Graph, element: Element) -> list[Element]:
    """The worst of what went into it, the earliest first. None, if its node made it bad."""
    tensor, place, grade, item = element
    if found := through_a_list(element):
        return [found] if found.grade else []
    if place is not None and item is None and (found := _moved_from(graph, tensor, place)):
        return [found] if found.grade else []
    suspects = []
    for operand, given in enumerate(tensor.inputs):
        if given and given.worst:
            suspects += _within(graph, element, operand, given)
    # A NaN that went in cannot have become an Inf, unless the op has chosen between values.
    worst = NAN if grade == NAN or is_pointwise(tensor.node.op) else ABOVE
    worst = max((each.grade for each in suspects if each.grade <= worst), default=0)
    return sorted((s for s in suspects if s.grade == worst), key=lambda s: s.tensor.time)


def _within(graph: Graph, element: Element, operand: int, given: Seen) -> list[Element]:
    """For an op without a rule, the same row of a batch comes first."""
    result = element.tensor
    if element.place is None or result.shape is None or given.shape is None:
        return worst_in(given)
    place = tuple(map(int, np.unravel_index(element.place, result.shape))) if result.shape else ()
    if not graph.translation:
        part = region(partial(graph.attr, result.node), result, place, operand)
        if part is not None:
            return worst_in(given, part)
    if given.shape == result.shape and (same := worst_in(given, place)):
        return same
    has_rows = len(given.shape) > 1 and given.shape[:1] == result.shape[:1]
    return (has_rows and worst_in(given, place[0])) or worst_in(given)


def _moved_from(graph: Graph, tensor: Seen, index: int) -> Element | None:
    """Of an op that only moves elements: it is run on their numbers, which start at 1."""
    if tensor.node.op not in MOVING or graph.translation:
        return None
    operands, starts, count = [], [], 1
    for given in tensor.inputs:
        if given is None or given.shape is None:
            return None
        if given.whole_numbers is None:
            starts.append((count, given))
            size = math.prod(given.shape)
            operands.append(np.arange(count, count + size).reshape(given.shape))
            count += size
        else:
            operands.append(given.whole_numbers)
    try:
        found = MOVING[tensor.node.op](partial(graph.attr, tensor.node), *operands)
        number = int(
            np.asarray(found[tensor.port] if isinstance(found, list) else found).flat[index]
        )
    except DECLINED:
        return None
    found_in = (element_at(given, number - at) for at, given in reversed(starts) if at <= number)
    return next(found_in, None)
