"""What is known about a tensor, and what a rule is given to work with."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tb_modelview.formats.dtypes import Shape, compatible, most_general, most_specific
from tb_modelview.formats.values import Array
from tb_modelview.model.body import Node
from tb_modelview.model.graph import Graph
from tb_modelview.phrases import shape_text

MOST_FOLDED = 1024  # elements; larger constants are weights and not shapes
_MOST_FOLDED_RANK = 7
MOST_DIMENSIONS = 254
Dims = tuple[int, ...]


class Fact(NamedTuple):
    dtype: str | None = None
    shape: Shape = None
    value: Array | None = None  # Python numbers, with None for the elements that are unknown
    inner: "Fact | None" = None  # what a handle or list holds; within a list's, its items
    stopped_by: str | None = None  # the node at which knowledge of the shape ended


UNKNOWN = Fact()
NOTHING_YET = Fact("nothing")  # the items written to a list that is still empty
Result = Shape | Fact
Rule = Callable[["Call"], Result | list[Any]]


class Undetermined(Exception):
    """The rule needs something that is not known."""


class Malformed(Undetermined):
    """The node lacks an input or attribute, or has one that its op cannot take."""


class Conflict(Exception):
    """The inputs cannot have these shapes together."""


def require(is_well_formed: object) -> None:
    if not is_well_formed:
        raise Malformed


def axis_within(axis: int, rank: int) -> int:
    """Counted from the front."""
    require(-rank <= axis < rank)
    return axis % rank


def join(a: Fact, b: Fact) -> Fact:
    """What is true of a tensor that is one or the other."""
    if a is b or b is NOTHING_YET:
        return a
    if a is NOTHING_YET:
        return b
    inner = join(a.inner, b.inner) if a.inner and b.inner else None
    value = a.value if _value_key(a) == _value_key(b) else None
    dtype = a.dtype if a.dtype == b.dtype else None
    return Fact(dtype, most_general(a.shape, b.shape), value, inner, a.stopped_by or b.stopped_by)


def _value_key(fact: Fact) -> tuple[Any, ...] | None:
    return None if fact.value is None else (fact.value.shape, *fact.value.flat)


def fact_key(fact: Fact) -> tuple[Any, ...]:
    return fact.dtype, fact.shape, _value_key(fact), fact.inner and fact_key(fact.inner)


def known(value: Any) -> Fact:
    array = np.array(value, object)
    return Fact(shape=array.shape, value=array if array.size <= MOST_FOLDED else None)


def merge(a: Shape, b: Shape) -> Shape:
    if not compatible(a, b):
        raise Conflict(f"{shape_text(a)} does not match {shape_text(b)}")
    return most_specific(a, b)


def merge_size(a: int, b: int) -> int:
    if a != b and min(a, b) >= 0:
        raise Conflict(f"size {a} does not match size {b}")
    return max(a, b)


def product(sizes: Sequence[int]) -> int:
    """-1 if it is not known."""
    if 0 in sizes:
        return 0
    return -1 if min(sizes, default=0) < 0 else math.prod(sizes)


def is_small(shape: Shape, most: int = MOST_FOLDED) -> bool:
    """Whether it is fully known, and its elements are few enough to be worked out."""
    if shape is None or len(shape) > _MOST_FOLDED_RANK:
        return False
    return all(0 <= size <= most for size in shape) and math.prod(shape) <= most


def total(*sizes: int) -> int:
    return -1 if min(sizes) < 0 else sum(sizes)


def divided(size: int, parts: int) -> int:
    if size < 0 or parts <= 0:
        return -1
    if size % parts:
        raise Conflict(f"size {size} cannot be divided by {parts}")
    return size // parts


def unknown_dims(rank: int) -> Dims:
    if not 0 <= rank <= MOST_DIMENSIONS:
        raise Undetermined
    return (-1,) * rank


def replaced(dims: Dims, axis: int, *sizes: int) -> Dims:
    """`dims` with `sizes` in place of the one at `axis`."""
    axis = axis_within(axis, len(dims))
    return (*dims[:axis], *sizes, *dims[axis + 1 :])


def broadcast(a: Shape, b: Shape) -> Shape:
    if a is None or b is None:
        return None
    if a == b:
        return a
    rank = max(len(a), len(b))
    pairs = zip((1,) * (rank - len(a)) + a, (1,) * (rank - len(b)) + b, strict=True)
    return tuple(_broadcast_size(x, y) for x, y in pairs)


def _broadcast_size(a: int, b: int) -> int:
    if a == 1:
        return b
    return a if b == 1 else merge_size(a, b)


class Call:
    """One node with the facts about its inputs."""

    __slots__ = ("dtypes", "graph", "inputs", "node")

    def __init__(
        self, graph: Graph, node: Node, inputs: list[Fact], dtypes: Sequence[str | None]
    ) -> None:
        self.graph = graph
        self.node = node
        self.inputs = inputs
        self.dtypes = dtypes  # of the outputs

    def attr(self, name: str, fallback: Any = None) -> Any:
        return self.graph.attr(self.node, name, fallback)

    def required(self, name: str) -> Any:
        value = self.attr(name)
        require(value is not None)
        return value

    def input(self, index: int) -> Fact:
        if not -len(self.inputs) <= index < len(self.inputs):
            raise Malformed
        return self.inputs[index]

    def shape(self, index: int) -> Shape:
        return self.input(index).shape

    def rank(self, index: int) -> int:
        """-1 if it is not known."""
        shape = self.shape(index)
        return -1 if shape is None else len(shape)

    def dims(self, index: int, rank: int | None = None, *, least: int = 0) -> Dims:
        """The shape of an input whose rank must be known, or is fixed by the op."""
        shape = self.input(index).shape
        if shape is None:
            shape = unknown_dims(-1 if rank is None else rank)
        elif rank is not None and len(shape) != rank:
            raise Conflict(f"input {index} is {shape_text(shape)}, not of rank {rank}")
        require(len(shape) >= least)
        return shape

    def value(self, index: int) -> Array | None:
        """The elements of a small input, even if none of them is known."""
        fact = self.input(index)
        is_whole = fact.dtype in ("int32", "int64")
        if fact.value is None and is_whole and self.rank(index) < 3 and is_small(fact.shape, 16):
            return np.full(fact.shape or (), None, object)
        return fact.value

    def maybe_ints(self, index: int) -> list[int | None]:
        if (value := self.value(index)) is None:
            raise Undetermined
        items = list(value.flat)
        require(all(item is None or type(item) is int for item in items))
        return items

    def ints(self, index: int) -> list[int]:
        values = self.maybe_ints(index)
        if None in values:
            raise Undetermined
        return [int(value or 0) for value in values]

    def number(self, index: int) -> float | None:
        value = self.input(index).value
        return None if value is None or value.size != 1 else value.flat[0]

    def scalar(self, index: int) -> int | None:
        """A whole number."""
        number = self.number(index)
        if number is None or type(number) is int:
            return number
        raise Malformed

    def size(self, index: int) -> int:
        """A scalar input, read as the size of a dimension."""
        value = self.scalar(index)
        return -1 if value is None else max(value, -1)

    def sizes(self, index: int, count: int | None = None) -> Dims:
        """A vector input, read as a shape."""
        if count is not None and self.value(index) is None:
            return unknown_dims(count)
        sizes = self.maybe_ints(index)
        require(count in (None, len(sizes)))
        return tuple(-1 if size is None or size < 0 else size for size in sizes)
