"""What is kept of each tensor of a run: how bad each element is, and what a bad one came from."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tb_modelview.formats.dtypes import is_float
from tb_modelview.formats.values import Array
from tb_modelview.model.body import Node

# In the order of suspicion: -Inf is what masks are made of.
FINITE, BELOW, ABOVE, NAN = range(4)
_MOST_ALIKE = 16


@dataclass(frozen=True, eq=False, kw_only=True)
class Seen:
    """One output of one run of a node. A list has no shape, and is as bad as what went into it."""

    node: Node
    port: int = 0
    time: int = 0
    shape: tuple[int, ...] | None = None
    whole_numbers: Array | None = None  # such as an index or a condition
    worst: int = FINITE
    packed: bytes = b""  # how bad each element is
    inputs: Sequence[Seen | None] = ()  # kept only if it is bad
    iterations: dict[str, int] = field(default_factory=dict)

    @property
    def grades(self) -> Array:
        return np.frombuffer(zlib.decompress(self.packed), np.int8).reshape(self.shape or ())


class Element(NamedTuple):
    tensor: Seen
    place: int | None  # flat; None in a list of which no more is known
    grade: int
    item: int | None = None  # of a list


def element_at(tensor: Seen, place: int) -> Element:
    return Element(tensor, place, int(tensor.grades.flat[place]) if tensor.worst else FINITE)


def worst_in(tensor: Seen, region: Any = ...) -> list[Element]:
    """A few of the worst elements of a part of it, which is given as an index."""
    if tensor.shape is None:
        return [Element(tensor, None, tensor.worst)]
    grades = np.zeros(tensor.shape, np.int8)
    grades[region] = tensor.grades[region]
    worst = int(grades.max(initial=FINITE))
    places = np.flatnonzero(grades == worst) if worst else np.array([], int)
    step = -(-len(places) // _MOST_ALIKE) or 1
    return [Element(tensor, int(place), worst) for place in places[::step]]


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
        worst = max((each.worst for each in inputs if each), default=FINITE)
        return made(worst=worst, inputs=inputs if worst else ())
    if value.dtype.kind in "iub":
        return made(shape=value.shape, whole_numbers=value.copy())
    if not (is_float(value.dtype.name) or value.dtype.kind == "c") or np.isfinite(value).all():
        return made(shape=value.shape)
    infinite = np.where(value.real < 0, BELOW, ABOVE) * np.isinf(value)
    grades = np.where(np.isnan(value), NAN, infinite).astype(np.int8)
    packed = zlib.compress(grades.tobytes(), 1)
    return made(shape=value.shape, worst=int(grades.max()), packed=packed, inputs=inputs)
