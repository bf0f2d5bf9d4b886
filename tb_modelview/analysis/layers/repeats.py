"""Runs of equal blocks among a container's layers, found by structure and never by name.

    embed  norm attend add  norm attend add  norm attend add  norm  head

has three blocks `norm attend add`. Blocks are equal if their ops, attributes, constants, the shapes
of their weights and their inner wiring are, and each must feed the next. The run could also begin
at `attend`; it begins where the fewest tensors pass from block to block.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from tb_modelview.analysis.dataflow.constants import constant_tensor
from tb_modelview.analysis.layers.families import family_of
from tb_modelview.analysis.layers.tree import Layer, LayerTree
from tb_modelview.analysis.weights.rule import is_parameter
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.payloads import OUTPUT_TYPES
from tb_modelview.model.refs import Tensor

_LONGEST_BLOCK = 200  # layers
_MOST_TRIED = 24  # lengths of a block, at one place
_FEWEST_PRODUCTS = 3  # in a run; two equal dense layers are a coincidence
_UNIMPORTANT = frozenset({"seed", "seed2", "shared_name", "config_proto", "debug_name", "token"})


@dataclass(frozen=True)
class Repeat:
    blocks: tuple[tuple[Layer, ...], ...]


def repeats_within(tree: LayerTree, container: Layer) -> list[Repeat]:
    if sum(family_of(node.op) == "layer" for node in container.nodes) < _FEWEST_PRODUCTS:
        return []
    layers = [layer for layer in container.children if layer.name != container.name]
    return list(_Search(tree, layers).runs())


class _Search:
    def __init__(self, tree: LayerTree, layers: list[Layer]) -> None:
        self._meta = tree.meta
        self._members = tree.members
        self._layers = layers
        self._numbers: dict[Hashable, int] = {}
        self._outlines = [self._number(tuple(n.op for n in layer.nodes)) for layer in layers]
        self._details: dict[int, int] = {}
        self._products = [sum(family_of(n.op) == "layer" for n in layer.nodes) for layer in layers]
        # Neighbouring starts ask the same again, which would make a long run quadratic.
        self._ends: dict[int, int] = {}
        self._joint = cache(self._find_joint)
        self._taken = cache(self._find_taken)
        self._starts = [0, *accumulate(len(layer.nodes) for layer in layers)]
        self._places = {node.name: i for i, node in enumerate(self._nodes(0, len(layers)))}

    def _number(self, description: Hashable) -> int:
        return self._numbers.setdefault(description, len(self._numbers))

    def _are_equal(self, a: int, b: int) -> bool:
        """Attributes are slow to read, so the ops are compared first."""
        return self._outlines[a] == self._outlines[b] and self._detail(a) == self._detail(b)

    def _detail(self, index: int) -> int:
        if index not in self._details:
            nodes = self._layers[index].nodes
            self._details[index] = self._number(tuple(map(self._node_number, nodes)))
        return self._details[index]

    def _node_number(self, node: Node) -> int:
        holders = self._members.held.get(node.name, ())
        return self._number((_attributes(node), *(h and _held(self._meta, h) for h in holders)))

    def runs(self) -> Iterator[Repeat]:
        start, count = 0, len(self._layers)
        while start < count - 1:
            later = range(start + 1, min(start + _LONGEST_BLOCK + 1, count))
            periods = [i - start for i in later if self._outlines[i] == self._outlines[start]]
            best, covered = None, 0
            for period in periods[:_MOST_TRIED]:
                if covered + period >= count - start or (best and period < covered):
                    continue
                if (found := self._run(start, period)) and found[1] * period > covered:
                    best, covered = (found[0], period), found[1] * period
            if best is None:
                start += 1
                continue
            first, period = best
            starts = range(first, first + covered, period)
            yield Repeat(tuple(tuple(self._layers[i : i + period]) for i in starts))
            start = first + covered

    def _run(self, start: int, period: int) -> tuple[int, int] | None:
        """Where the blocks begin, within a period of `start`, and how many there are."""
        end = start + period
        if end + period > len(self._layers):
            return None
        products = sum(self._products[start:end])
        if not products or self._outlines[start:end] != self._outlines[end : end + period]:
            return None
        end = max(end, self._ends.get(period, 0))
        while end < len(self._layers) and self._are_equal(end - period, end):
            end += 1
        self._ends[period] = end
        if end - start < 2 * period:
            return None
        options = []
        for first in range(start, min(start + period, end - 2 * period + 1)):
            if crossing := len(set(self._joint(first, period))):
                is_weighted = any(map(self._members.weights, self._layers[first].nodes))
                options.append((crossing, -((end - first) // period), not is_weighted, first))
        if not options:
            return None
        first = min(options)[-1]
        count = self._wired_alike(first, period, (end - first) // period)
        return (first, count) if count > 1 and count * products >= _FEWEST_PRODUCTS else None

    def _nodes(self, first: int, period: int) -> list[Node]:
        return [node for layer in self._layers[first : first + period] for node in layer.nodes]

    def _wired_alike(self, first: int, period: int, most: int) -> int:
        wiring, joint = self._wiring(first, period), self._joint(first, period)
        for count in range(1, most):
            start = first + count * period
            if (
                self._joint(start - period, period) != joint
                or self._wiring(start, period) != wiring
            ):
                return count
        return most

    def _find_joint(self, first: int, period: int) -> list[tuple[int, int]]:
        """Which of a block's tensors the next one takes, in the order of their uses."""
        start, end = self._starts[first], self._starts[first + period]
        later = range(first + period, min(first + 2 * period, len(self._layers)))
        joint = []
        for origins in (origins for index in later for origins in self._taken(index)):
            for place, port in origins:
                if start <= place < end:
                    joint.append((place - start, port))
                    break
        return joint

    def _find_taken(self, index: int) -> list[list[tuple[int, int]]]:
        """For each tensor that a layer takes from another, its place and that of its source."""
        own, taken = range(self._starts[index], self._starts[index + 1]), []
        for tensor in (t for node in self._layers[index].nodes for t in self._computed(node)):
            if self._places.get(tensor[0], -1) not in own:
                origins = (tensor, self._members.flow.tracer.source(tensor))
                taken.append([(self._places.get(name, -1), port) for name, port in origins])
        return taken

    def _wiring(self, first: int, period: int) -> list[tuple[int, int]]:
        """Each input as the place of its source in the block, or as the block's Nth argument."""
        nodes = self._nodes(first, period)
        places = {node.name: place for place, node in enumerate(nodes)}
        arguments: dict[Tensor, int] = {}
        wiring = []
        for tensor in (tensor for node in nodes for tensor in self._computed(node)):
            if tensor[0] in places:
                wiring.append((places[tensor[0]], tensor[1]))
            else:
                wiring.append((-1, arguments.setdefault(tensor, len(arguments))))
        return wiring

    def _computed(self, node: Node) -> Sequence[Tensor]:
        """Its inputs, but for variables and constants."""
        holders = self._members.held.get(node.name)
        if holders is None:
            return node.inputs
        return [tensor for tensor, holder in zip(node.inputs, holders, strict=True) if not holder]


def _attributes(node: Node) -> Hashable:
    """The names of functions differ from block to block, and their nodes are compared anyway."""
    if node.op in groups.BRANCHING:
        return None
    attr = node.proto.attr
    names = [name for name in attr if name[:1] != "_" and name not in _UNIMPORTANT]
    if OUTPUT_TYPES in attr:  # each `reduce` has a function of its own, and says what that applies
        names = [
            name for name in names if not (attr[name].HasField("func") or attr[name].list.func)
        ]
    return frozenset([(name, attr[name].SerializeToString()) for name in names])


def _held(meta: MetaGraph, holder: Node) -> Hashable:
    tensor = constant_tensor(holder)
    if tensor is None:
        return _attributes(holder)
    # A string is most often a message that names its layer.
    if is_parameter(meta, holder) or tensor.string_val:
        return tensor.dtype, tensor.tensor_shape.SerializeToString()
    return tensor.SerializeToString()
