"""Sizes for the open dimensions of a signature's inputs, such that no node's shapes conflict.

    x[?, ?] -> MatMul(w[7, 2])        4 is tried: "size 4 does not match size 7". So 7 is.

A change is kept if it moves the first conflict further down the graph.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tb_modelview.analysis.calling.contents import IMAGE_SIDE
from tb_modelview.analysis.dataflow.flows import runnable_flow
from tb_modelview.errors import Refused
from tb_modelview.formats.dtypes import Shape, is_float
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature
from tb_modelview.shapes.engine import Facts, Inference, fact_of

Sizes = dict[str, tuple[int, ...]]
_LENGTH = 4
_CHANNELS = 3
_RANKS = (1, 2, 4, 3, 0)  # to try for an input that states none
_COMMON = (1, 2, 3, 8, 16, 28, 32, 64, 128, 224, 256, 299, 512, 1024, 4096, 16_000, 48_000)
_LARGEST = 100_000
_MOST_STEPS = 150_000  # nodes inferred, over all tries
_MOST_TRIES = 200


class Conflict(NamedTuple):
    place: int  # in running order
    origin: str
    text: str


def filled_shape(shape: Shape, batch: int) -> tuple[int, ...]:
    shape = (-1,) if shape is None else shape
    image = (batch, IMAGE_SIDE, IMAGE_SIDE, _CHANNELS)
    fillers = image if len(shape) == len(image) else (batch, *[_LENGTH] * len(shape))
    return tuple(size if size >= 0 else fillers[axis] for axis, size in enumerate(shape))


def first_conflict(
    meta: MetaGraph, signature: Signature, sizes: Sizes, is_fussy: bool = False
) -> Conflict | None:
    """Outside any branch, since a call may never take that. To be fussy is to count also what may
    be harmless: a conflict within a branch, or a signal that is too short for one frame."""

    def find() -> Conflict | None:
        flow, inference = runnable_flow(meta, signature), Inference(meta.graph, is_strict=True)
        given = {flow.inputs[key]: shape for key, shape in sizes.items()}
        facts = inference.infer(flow.body, given)
        for place, node in enumerate(flow.body.ordered):
            if text := inference.conflicts_here.get(node.name):
                return Conflict(place, node.origin, text)
            if is_fussy and _gives_nothing(node, facts):
                return Conflict(place, node.origin, f"{node.op}: its result is empty")
        inner = inference.conflicts.items() if is_fussy else ()
        return next((Conflict(len(flow.body.nodes), *conflict) for conflict in inner), None)

    key = ("conflict", is_fussy, repr(signature), *sizes.items())
    return meta.memo.get(key, find, lambda _: 1)


def _gives_nothing(node: Node, facts: Facts) -> bool:
    """Of floats that it was given."""
    result, *given = (fact_of(facts, tensor) for tensor in ((node.name, 0), *node.inputs[:1]))
    was_full = any(fact.shape and 0 not in fact.shape for fact in given)
    return was_full and is_float(result.dtype) and 0 in (result.shape or ())


def fitted_sizes(
    meta: MetaGraph, signature: Signature, shapes: Mapping[str, Shape], batch: int
) -> tuple[Sizes, Conflict | None]:
    """With the conflict that is left, if no sizes were found."""
    ranks = _RANKS if None in shapes.values() else _RANKS[:1]
    starts = [
        {
            key: filled_shape((-1,) * rank if shape is None else shape, batch)
            for key, shape in shapes.items()
        }
        for rank in ranks
    ]
    try:
        steps = len(runnable_flow(meta, signature).body.nodes) + 1
    except Refused:
        return starts[0], None  # it is too large to be inlined
    tries = min(_MOST_TRIES, _MOST_STEPS // steps // len(starts))
    starts.sort(key=lambda sizes: bool(first_conflict(meta, signature, sizes, is_fussy=True)))
    reached = []
    for start in starts:
        sizes, conflict = _improved(meta, signature, shapes, start, tries)
        if conflict is None:
            return sizes, None
        reached.append((conflict.place, sizes))
    _, best = max(reached, key=lambda pair: pair[0])
    return best, first_conflict(meta, signature, best)


def _improved(
    meta: MetaGraph, signature: Signature, shapes: Mapping[str, Shape], sizes: Sizes, tries: int
) -> tuple[Sizes, Conflict | None]:
    conflict = first_conflict(meta, signature, sizes, is_fussy=True)
    while conflict:
        for changed in _changes(shapes, sizes, conflict):
            if (tries := tries - 1) < 0:
                return sizes, conflict
            later = first_conflict(meta, signature, changed, is_fussy=True)
            if later is None or later.place > conflict.place:
                sizes, conflict = changed, later
                break
        else:
            break
    return sizes, conflict


def _changes(shapes: Mapping[str, Shape], sizes: Sizes, conflict: Conflict) -> Iterator[Sizes]:
    for key in (key for key, shape in shapes.items() if shape is None):
        batch = sizes[key][0] if sizes[key] else 1
        yield from ({**sizes, key: filled_shape((-1,) * rank, batch)} for rank in _RANKS)
    named = [int(digits) for digits in re.findall(r"\b\d{1,9}\b", conflict.text)]
    for is_guess in (False, True):
        for axes in _axis_groups(shapes, sizes):
            now = sizes[axes[0][0]][axes[0][1]]
            for size in _COMMON if is_guess else _scaled(now, named):
                if size != now and 0 < size <= _LARGEST:
                    yield _with_size(sizes, axes, size)


def _scaled(now: int, named: list[int]) -> list[int]:
    """The numbers in a conflict, and the sizes that would turn one of them into another."""
    pairs = [(has, wants) for has in named for wants in named if has and has != wants]
    linear = [now * wants // has for has, wants in pairs if now * wants % has == 0]
    square = [round(now * (wants / has) ** 0.5) for has, wants in pairs]
    return list(dict.fromkeys([*named, *linear, *square]))


def _axis_groups(shapes: Mapping[str, Shape], sizes: Sizes) -> list[list[tuple[str, int]]]:
    """The axes that may change together: each alone, an image's sides, and those of all inputs."""
    free = [
        (key, axis)
        for key, shape in shapes.items()
        for axis in reversed(range(len(sizes[key])))
        if shape is None or shape[axis] < 0
    ]
    inner = [(key, axis) for key, axis in free if axis]
    sides = [
        (key, axis) for key, axis in inner if len(sizes[key]) > 3 and axis < len(sizes[key]) - 1
    ]
    alike = [[pair for pair in free if pair[1] == axis] for axis in (1, 0)]
    firsts = [[pair] for pair in free if not pair[1]]
    found = [*([pair] for pair in inner if pair not in sides), sides, *([p] for p in sides)]
    return [axes for axes in (*found, *alike, *firsts) if axes]


def _with_size(sizes: Sizes, axes: list[tuple[str, int]], size: int) -> Sizes:
    return {
        key: tuple(size if (key, axis) in axes else old for axis, old in enumerate(shape))
        for key, shape in sizes.items()
    }
