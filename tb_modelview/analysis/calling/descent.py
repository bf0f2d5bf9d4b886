"""Where a NaN or Inf in an output comes from: one bad element, followed back node by node.

One that no output has, as with a mask that a softmax absorbs, is never met on that way.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from tb_modelview.formats.dtypes import is_float
from tb_modelview.formats.values import Array
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.transforms.kernels import DECLINED, ELEMENTWISE, MOVING

# In the order of suspicion: -Inf is what masks are made of.
_FINITE, _BELOW, _ABOVE, _NAN = range(4)
_POINTWISE = frozenset(ELEMENTWISE) | groups.ops("""
    Acos Acosh Asin Atanh Tan Sinh Cosh Erf Erfinv Lgamma Digamma Elu Selu LeakyRelu Softsign Inv
    Xlogy Xlog1py Xdivy MulNoNan Atan2 Mod TruncateMod
""")


@dataclass(frozen=True, eq=False, kw_only=True)
class Seen:
    """One output of one run of a node. A list has no shape, and is as bad as what went into it."""

    node: Node
    port: int = 0
    time: int = 0
    shape: tuple[int, ...] | None = None
    whole_numbers: Array | None = None  # such as an index or a condition
    worst: int = _FINITE
    packed: bytes = b""  # how bad each element is
    inputs: Sequence[Seen | None] = ()  # kept only if it is bad
    iterations: dict[str, int] = field(default_factory=dict)

    @property
    def grades(self) -> Array:
        return np.frombuffer(zlib.decompress(self.packed), np.int8).reshape(self.shape or ())


_Element = tuple[Seen, int | None]  # with a flat index, unless it is a list


def seen(
    node: Node,
    port: int,
    value: Array | None,
    inputs: Sequence[Seen | None],
    time: int = 0,
    iterations: dict[str, int] | None = None,
) -> Seen:
    """`value` is None for what only holds other tensors."""
    made = partial(Seen, node=node, port=port, time=time, iterations=iterations or {})
    if value is None:
        worst = max((each.worst for each in inputs if each), default=_FINITE)
        return made(worst=worst, inputs=inputs if worst else ())
    if value.dtype.kind in "iub":
        return made(shape=value.shape, whole_numbers=value.copy())
    if not (is_float(value.dtype.name) or value.dtype.kind == "c") or np.isfinite(value).all():
        return made(shape=value.shape)
    infinite = np.where(value.real < 0, _BELOW, _ABOVE) * np.isinf(value)
    grades = np.where(np.isnan(value), _NAN, infinite).astype(np.int8)
    packed = zlib.compress(grades.tobytes(), 1)
    return made(shape=value.shape, worst=int(grades.max()), packed=packed, inputs=inputs)


def culprit(graph: Graph, outputs: Iterable[Seen | None]) -> Seen | None:
    """Of a NaN before an Inf, and then the earliest."""
    bad = [output for output in outputs if output and output.worst]
    found = [(output.worst != _NAN, _origin(graph, output)) for output in bad]
    return min(found, key=lambda pair: (pair[0], pair[1].time))[1] if found else None


def _origin(graph: Graph, output: Seen) -> Seen:
    element = _worst_of(output)
    while (before := _source(graph, *element)) is not None:
        if before[0].node.op in groups.CONSTANTS and _grade(before) != _NAN:
            break  # a constant means its Inf, so its user is to blame
        element = before
    return element[0]


def _worst_of(tensor: Seen) -> _Element:
    return tensor, None if tensor.shape is None else int(tensor.grades.argmax())


def _grade(element: _Element) -> int:
    tensor, index = element
    return tensor.worst if index is None or not tensor.worst else int(tensor.grades.flat[index])


def _source(graph: Graph, tensor: Seen, index: int | None) -> _Element | None:
    """None if the node made the element bad by itself."""
    limit = _NAN if _grade((tensor, index)) == _NAN else _ABOVE
    bad = [each for each in tensor.inputs if each and each.worst]
    if index is not None and bad:
        if moved := _moved_from(graph, tensor, index):
            return moved if _grade(moved) else None
        beside = [found for each in bad if (found := _at_the_same_place(each, tensor, index))]
        suspects = [element for element in beside if _grade(element)]
        if tensor.node.op in _POINTWISE and len(beside) == len(bad):
            return max(suspects, key=_suspicion, default=None)
    elements = [_worst_of(each) for each in bad]
    return max((e for e in elements if _grade(e) <= limit), key=_suspicion, default=None)


def _suspicion(element: _Element) -> tuple[int, int]:
    return _grade(element), -element[0].time


def _at_the_same_place(given: Seen, result: Seen, index: int) -> _Element | None:
    sizes, whole = given.shape, result.shape or ()
    if sizes is None or len(sizes) > len(whole):
        return None
    place = np.unravel_index(index, whole)[len(whole) - len(sizes) :]
    if any(size not in (1, full) for size, full in zip(sizes[::-1], whole[::-1], strict=False)):
        return None
    own = tuple(at % size for at, size in zip(place, sizes, strict=True))
    return given, int(np.ravel_multi_index(own, sizes)) if sizes else 0


def _moved_from(graph: Graph, tensor: Seen, index: int) -> _Element | None:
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
    return next(((given, number - at) for at, given in reversed(starts) if at <= number), None)
