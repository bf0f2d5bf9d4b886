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
    last_shift,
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
    # It is read again when it is compared, so that only one is in memory. The first form has all
    # that follows it folded in. Others have less, or also what comes before it.
    forms: Callable[[], Iterator[Form]] = field(repr=False)
    is_beside_unknown: bool = False  # a custom layer, of which a converter may have folded a part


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
                after = (
                    [] if is_activated(self._graph, node) else self._following(node, own.size)[0]
                )
                whole = own.then(after[-1]) if after else own
                form = _scaled(exact(np.ones((1, own.size))), exact(0), whole)
                found.append(_described(node, form, partial(iter, [form])))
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
        after, following = self._following(node, width) if is_open and not is_looped else ([], None)
        before, preceding = self._preceding(node, len(kernel.values))
        after = [*reversed(after), UNSCALED]
        if site.factor != 1:
            after.append(after[0].then(Scaling(exact(site.factor), exact(0))))

        def forms() -> Iterator[Form]:
            matrix = site.read(self._operands) or exact(np.nan)
            for folded in _with_each(before, matrix, bias):
                yield from (_scaled(*folded, scaling) for scaling in after)

        unit = _described(node, _scaled(kernel, bias, after[0]), forms, kernel.weights)
        is_keras = self.meta.model.kind == "keras"
        unit.is_beside_unknown = is_keras and any(
            each and (self._graph.is_custom(each.op) or each.op == "Lambda")
            for each in (preceding, following)
        )
        return unit

    def _following(self, node: Node, width: int) -> tuple[list[Scaling], Node | None]:
        """Its scaling up to each step, and the one node that comes after those."""
        totals: list[Scaling] = []
        ends = {name for name, _ in self.flow.outputs.values()}
        for _ in range(_LONGEST_CHAIN):
            users = self.tree.members.users.get(node.name, ())
            users = [user for user in users if user.op not in groups.MEASURING]
            if len(users) != 1 or node.name in ends:
                break
            node, step = users[0], scaling_of(self._graph, self._operands, users[0])
            if step is None or step.size not in (1, width):
                return totals, node
            if step is not UNSCALED:
                totals.append(totals[-1].then(step) if totals else step)
            self._chained.add(node.name)
            if is_activated(self._graph, node):
                break
        return totals, None

    def _preceding(self, node: Node, height: int) -> tuple[list[Scaling], Node | None]:
        """The scaling of its input from each step on, and the node that comes before those."""
        totals: list[Scaling] = []
        for earlier in self._sources(node):
            if is_activated(self._graph, earlier):
                break
            step = scaling_of(self._graph, self._operands, earlier)
            last = step or last_shift(self._graph, self._operands, earlier)
            if last and last is not UNSCALED and height % last.size == 0:
                last = Scaling(*(_repeated(part, height) for part in last))
                totals.append(last.then(totals[-1]) if totals else last)
            if step is None or height % step.size:
                return totals, earlier
        return totals, None

    def _sources(self, node: Node) -> Iterator[Node]:
        for _ in range(_LONGEST_CHAIN):
            data = [t for t in node.inputs if not self._operands.is_stored(t)]
            if not data or data[0][0] not in self.flow.body.nodes:
                return
            yield (node := self.flow.body.nodes[data[0][0]])


def _repeated(operand: Operand, height: int) -> Operand:
    """For each row of a kernel, in which the channels come round once for each place."""
    return operand.arranged(lambda values: np.resize(values, height))


def _with_each(before: list[Scaling], matrix: Operand, bias: Operand) -> Iterator[Form]:
    yield matrix, bias
    for scale, shift in before:
        with np.errstate(all="ignore"):
            moved = Operand(
                bias.values + shift.values @ matrix.values,
                bias.slack + shift.slack @ np.abs(matrix.values)
                if shift.slack.ndim
                else bias.slack,
                bias.weights + shift.weights,
            )
            scaled = times(matrix, scale.arranged(lambda values: values[:, None]))
        yield scaled, moved
        if shift.values.any() and not shift.weights:
            yield scaled, bias


def _scaled(matrix: Operand, bias: Operand, scaling: Scaling) -> Form:
    with np.errstate(all="ignore"):
        shifted = Scaling(exact(1), bias).then(scaling).shift
        width = np.zeros(matrix.values.shape[-1:], np.float32)
        scaled = matrix if scaling is UNSCALED else times(matrix, scaling.scale)
        return scaled, shifted._replace(values=shifted.values + width)


def folded_into(form: Form, kernel: tuple[Weight, ...]) -> tuple[Weight, ...]:
    matrix, bias = form
    return tuple({w.key: w for w in (*bias.weights, *matrix.weights) if w not in kernel}.values())


def _described(
    node: Node, form: Form, forms: Callable[[], Iterator[Form]], kernel: tuple[Weight, ...] = ()
) -> Unit:
    matrix = form[0]
    places = np.linspace(0, matrix.values.size - 1, min(matrix.values.size, _SAMPLED)).astype(
        np.intp
    )
    return Unit(
        nodes=[node],
        shape=matrix.values.shape,
        sample=matrix.values[np.unravel_index(places, matrix.values.shape)],
        kernel=kernel,
        folded=folded_into(form, kernel),
        forms=forms,
    )
