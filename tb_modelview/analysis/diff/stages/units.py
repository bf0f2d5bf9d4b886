"""A model's weights in a form that conversion does not change.

    Conv2D(kernel) -> BiasAdd(bias) -> FusedBatchNorm(gamma, beta, mean, variance)
    CONV_2D(filter, bias)

Each is one *unit*: a matrix of inputs by outputs, and a bias, with all scaling folded in. Scaling
that follows no kernel is a unit too, whose matrix has one row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from tb_modelview.analysis.dataflow.flows import Subject, flow_facts
from tb_modelview.analysis.diff.stages.kernels import Site, sites
from tb_modelview.analysis.diff.stages.operands import Operand, Operands, exact
from tb_modelview.analysis.diff.stages.scaling import (
    UNSCALED,
    Scaling,
    is_activated,
    scaling_of,
    times,
)
from tb_modelview.analysis.layers.tree import layer_tree
from tb_modelview.analysis.weights.listing import Weight
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.formats.values import Array
from tb_modelview.memo import once
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.meta_graph import MetaGraph

_SAMPLED = 512
_LONGEST_CHAIN = 16
Form = tuple[Operand, Operand]  # the matrix and the bias


@dataclass(eq=False, kw_only=True)
class Unit:
    nodes: list[Node]  # that apply it
    shape: tuple[int, ...]
    sample: Array
    kernel: tuple[Weight, ...]
    folded: tuple[Weight, ...]  # those of its bias and scaling
    # It is read again when it is compared, so that only one is in memory. A later form has what
    # comes before it folded in too, which converters do for single numbers.
    forms: Callable[[], list[Form]] = field(repr=False)


class Stage:
    """One signature of one of the two models."""

    def __init__(self, meta: MetaGraph, key: str) -> None:
        self.meta, self.key, self._graph = meta, key, meta.graph
        self.tree = layer_tree(meta, Subject(key))
        self.flow = self.tree.flow
        self.facts = flow_facts(meta, Subject(key))[0]
        self.store = model_weights(meta)
        self._operands = Operands(meta, self.store, self.flow, self.facts)
        self._chained: set[str] = set()

    def layer_of(self, node: Node) -> str:
        layer = self.tree.leaf_of.get(node.name)
        return layer.name if layer else node.name

    @once
    def kernels(self) -> list[Unit]:
        found: dict[object, Unit] = {}
        for node in self.tree.members.nodes:
            for site in sites(self._graph, node):
                if all(map(self._operands.is_stored, site.parts)) and (
                    unit := self._unit(node, site)
                ):
                    held = tuple(weight.key for weight in (*unit.kernel, *unit.folded))
                    first = found.setdefault((held, unit.sample.tobytes()), unit)
                    if first is not unit:
                        first.nodes.append(node)
        return list(found.values())

    @once
    def scalings(self) -> list[Unit]:
        _ = self.kernels
        found = []
        for node in self.tree.members.nodes:
            is_free = (
                node.name not in self._chained and node.name not in self.tree.members.preparing
            )
            own = scaling_of(self._graph, self._operands, node) if is_free else None
            if own is not None and own is not UNSCALED and own.size > 1:
                whole = (
                    own
                    if is_activated(self._graph, node)
                    else own.then(self._following(node, own.size))
                )
                form = _scaled(exact(np.ones((1, own.size))), exact(0), whole)
                found.append(_described(node, form, partial(list, [form])))
        return [unit for unit in found if unit.folded or self.meta.model.kind == "keras"]

    def _unit(self, node: Node, site: Site) -> Unit | None:
        kernel = site.read(self._operands)
        if kernel is None or not kernel.weights or not kernel.values.size:
            return None
        if not kernel.values.any() and kernel.weights[0].role == "constant":
            return None  # how a ConvLSTM makes its first state
        width = kernel.values.shape[1]
        bias = site.read_bias(self._operands)
        bias = bias if bias and bias.values.size == width else exact(0)
        is_open = site.is_last and not is_activated(self._graph, node)
        is_looped = node.name in self.flow.branch_of
        after = self._following(node, width) if is_open and not is_looped else UNSCALED
        before = self._preceding(node)

        def forms() -> list[Form]:
            matrix = site.read(self._operands) or exact(np.nan)
            found = [_scaled(matrix, bias, after)]
            if site.factor != 1:
                found.append(
                    _scaled(matrix, bias, after.then(Scaling(exact(site.factor), exact(0))))
                )
            if before is not UNSCALED:
                moved = bias.values + before.shift.values * matrix.values.sum(0)
                for each in (bias, bias._replace(values=moved)):
                    found.append(_scaled(times(matrix, before.scale), each, after))
            return found

        return _described(node, _scaled(kernel, bias, after), forms, kernel.weights)

    def _following(self, node: Node, width: int) -> Scaling:
        total, ends = UNSCALED, {name for name, _ in self.flow.outputs.values()}
        for _ in range(_LONGEST_CHAIN):
            users = [
                u
                for u in self.tree.members.users.get(node.name, ())
                if u.op not in groups.MEASURING
            ]
            step = scaling_of(self._graph, self._operands, users[0]) if len(users) == 1 else None
            if step is None or step.size not in (1, width) or node.name in ends:
                break
            node, total = users[0], total if step is UNSCALED else total.then(step)
            self._chained.add(node.name)
            if is_activated(self._graph, node):
                break
        return total

    def _preceding(self, node: Node) -> Scaling:
        total = UNSCALED
        for earlier in self._sources(node):
            step = scaling_of(self._graph, self._operands, earlier)
            if step is None or step.size > 1 or is_activated(self._graph, earlier):
                break
            total = total if step is UNSCALED else step.then(total)
        return total

    def _sources(self, node: Node) -> Iterator[Node]:
        for _ in range(_LONGEST_CHAIN):
            data = [t for t in node.inputs if not self._operands.is_stored(t)]
            if not data or data[0][0] not in self.flow.body.nodes:
                return
            yield (node := self.flow.body.nodes[data[0][0]])


def _scaled(matrix: Operand, bias: Operand, scaling: Scaling) -> Form:
    with np.errstate(all="ignore"):
        shifted = Scaling(exact(1), bias).then(scaling).shift
        width = np.zeros(matrix.values.shape[-1:], np.float32)
        scaled = matrix if scaling is UNSCALED else times(matrix, scaling.scale)
        return scaled, shifted._replace(values=shifted.values + width)


def _described(
    node: Node, form: Form, forms: Callable[[], list[Form]], kernel: tuple[Weight, ...] = ()
) -> Unit:
    matrix, bias = form
    places = np.linspace(0, matrix.values.size - 1, min(matrix.values.size, _SAMPLED)).astype(
        np.intp
    )
    others = {w.key: w for w in (*bias.weights, *matrix.weights) if w not in kernel}
    return Unit(
        nodes=[node],
        shape=matrix.values.shape,
        sample=matrix.values[np.unravel_index(places, matrix.values.shape)],
        kernel=kernel,
        folded=tuple(others.values()),
        forms=forms,
    )
