"""The weights of two stages, compared as far as the coarser of the two can hold them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from tb_modelview.analysis.diff.stages.operands import Operand, read_weight
from tb_modelview.analysis.diff.stages.unit_pairs import paired_units
from tb_modelview.analysis.diff.stages.units import Stage, Unit, folded_into
from tb_modelview.analysis.diff.values import Status, WeightChange
from tb_modelview.analysis.diff.weight_pairs import grouped_by
from tb_modelview.analysis.weights.listing import Weight
from tb_modelview.model import op_groups as groups
from tb_modelview.phrases import tensor_type

_FLOAT_SLACK = 2e-5  # of the largest value of an output: folding reorders the arithmetic
_STEP_SLACK = 1.02
_MOST_TRIED = 64
_ONLY_IN_TRAINING = ("/vector_u", "/copy_of_kernel")  # of spectral normalization
_RANK = {"unchanged": 0, "rounded": 1, "changed": 2}


class Gap(NamedTuple):
    status: Status
    largest: float
    relative: float | None


def gap(a: Operand, b: Operand) -> Gap:
    with np.errstate(all="ignore"):
        gaps = np.abs(a.values - b.values)
        scale = np.abs(a.values).max(0) if a.values.ndim == 2 else np.abs(a.values).max(initial=0)
        noise = _FLOAT_SLACK * scale + 1e-30
        status: Status = "changed"
        if (gaps <= noise).all():
            status = "unchanged"
        elif (gaps <= noise + _STEP_SLACK * (a.slack + b.slack)).all():
            status = "rounded"
        norm = float(np.linalg.norm(a.values))
        relative = float(np.linalg.norm(gaps)) / norm if norm else None
        return Gap(status, float(gaps.max(initial=0)), relative)


class Fit(NamedTuple):
    """Of two units, in one form of each."""

    gaps: tuple[Gap, Gap]  # of the matrices and of the biases
    folded: tuple[tuple[Weight, ...], tuple[Weight, ...]]  # on each side


def _closest(a: Unit, b: Unit) -> Fit:
    best: tuple[list[bool], Fit] | None = None
    for ours in a.forms():
        for theirs in b.forms():
            gaps = gap(ours[0], theirs[0]), gap(ours[1], theirs[1])
            fit = Fit(gaps, (folded_into(ours, a.kernel), folded_into(theirs, b.kernel)))
            if _is_close(gaps):
                return fit
            ranks = [each.status == "changed" for each in gaps]
            best = (ranks, fit) if best is None or ranks < best[0] else best
    assert best is not None
    return best[1]


class _Left:
    """The weights of a stage that are not compared yet."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        by_node = {node: w for w in stage.store.listing.tensors for node in w.nodes}
        uses = list(stage.flow.tracer.uses(groups.HOLDERS))
        self.layers = {
            by_node[holder.origin].key: stage.layer_of(user)
            for holder, user in reversed(uses)
            if holder.origin in by_node
        }
        used = (by_node[holder.origin] for holder, _ in uses if holder.origin in by_node)
        kept = (w for w in used if not w.name.endswith(_ONLY_IN_TRAINING))
        self.weights = {w.key: w for w in kept if w.role in ("parameter", "duplicate")}

    def take(self, weights: Iterable[Weight]) -> None:
        for weight in weights:
            self.weights.pop(weight.key, None)

    def has_any(self, weights: Iterable[Weight]) -> bool:
        return any(weight.key in self.weights for weight in weights)

    def is_open(self, scaling: Unit) -> bool:
        """Not found folded into a kernel. A Keras layer has its constants among its settings."""
        has_constant = not scaling.folded or any(w.role == "constant" for w in scaling.folded)
        return has_constant or self.has_any(scaling.folded)

    def loose_pieces(self) -> list[Operand]:
        kernels = {weight.key for unit in self.stage.kernels for weight in unit.kernel}
        return [p for p in self.pieces() if p.weights[0].key not in kernels and not _is_neutral(p)]

    def pieces(self) -> list[Operand]:
        """A GRU has its two biases in one tensor, which a converter takes apart."""
        found = []
        for weight in self.weights.values():
            if operand := read_weight(self.stage.store, weight):
                is_double = weight.name.endswith("bias") and operand.values.shape[:-1] == (2,)
                rows = [operand.arranged(itemgetter(row)) for row in range(2 * is_double)]
                found += rows or [operand]
        return found


class WeightComparison:
    def __init__(self, old: Stage, new: Stage, kernels: dict[Unit, Unit], moved: set[Unit]) -> None:
        self._old, self._new = _Left(old), _Left(new)
        self.changes: list[WeightChange] = []
        self.folded_count = 0  # of the kernels into which only one side has folded other weights
        fits = {pair: _closest(*pair) for pair in kernels.items()}
        # First those that fit, since one may have taken over the bias of another.
        for (a, b), fit in sorted(fits.items(), key=lambda item: not _is_close(item[1].gaps)):
            self._compare_kernels(a, b, fit, a in moved)
        ours, theirs = ([*filter(s.is_open, s.stage.scalings)] for s in (self._old, self._new))
        scalings = {pair: _closest(*pair).gaps for pair in paired_units(ours, theirs).items()}
        self._add_scalings({pair: gaps for pair, gaps in scalings.items() if _is_close(gaps)})
        self._compare_close_pieces()
        self._compare_gates()
        self._add_scalings({pair: gaps for pair, gaps in scalings.items() if not _is_close(gaps)})
        self._compare_changed_pieces()
        self.changes += self._unmatched()

    def _add(
        self, a: Weight | None, b: Weight | None, found: Gap, layer: str | None = None
    ) -> None:
        named = b or a
        assert named is not None
        self.changes.append(
            WeightChange(
                name=named.name,
                status=found.status,
                role="parameter",
                before=tensor_type(a.dtype, a.shape) if a else None,
                after=tensor_type(b.dtype, b.shape) if b else None,
                largest_difference=found.largest,
                relative_difference=found.relative,
                old_name=a.name if a and a.name != named.name else None,
                layer=layer or self._new.layers.get(named.key),
            )
        )

    def _compare_kernels(self, a: Unit, b: Unit, fit: Fit, is_moved: bool) -> None:
        (of_kernels, of_biases), (ours, theirs) = fit
        is_doubtful = a.is_beside_unknown != b.is_beside_unknown
        if is_doubtful and of_kernels.status == "changed":
            return
        if is_moved and of_kernels.status != "changed":
            of_kernels = of_kernels._replace(status="moved")
        layer = self._new.stage.layer_of(b.nodes[0])
        self._add(a.kernel[0], b.kernel[0], of_kernels, layer)
        self._old.take(a.kernel)
        self._new.take(b.kernel)
        # Such as a recurrent layer's, which the other side adds further on.
        has_both = self._old.has_any(ours) and self._new.has_any(theirs)
        if of_biases.status == "changed" and (is_doubtful or not has_both):
            return
        if ours or theirs:
            self._add(_first(ours), _first(theirs), of_biases, layer)
        self.folded_count += max(len(ours), 1) != max(len(theirs), 1)
        self._old.take(ours)
        self._new.take(theirs)

    def _add_scalings(self, pairs: dict[tuple[Unit, Unit], tuple[Gap, Gap]]) -> None:
        for (a, b), gaps in pairs.items():
            has_weights = self._old.has_any(a.folded) or self._new.has_any(b.folded)
            is_worth_telling = has_weights or ((a.folded or b.folded) and not _is_close(gaps))
            if is_worth_telling and self._old.is_open(a) and self._new.is_open(b):
                self._add(_first(a.folded), _first(b.folded), _worst(gaps))
                self._old.take(a.folded)
                self._new.take(b.folded)

    def _pair(self, ours: Operand, theirs: Operand, found: Gap) -> None:
        self._add(ours.weights[0], theirs.weights[0], found)
        self._old.take(ours.weights)
        self._new.take(theirs.weights)

    def _compare_close_pieces(self) -> None:
        waiting = grouped_by((piece, piece.values.size) for piece in self._new.pieces())
        for piece in self._old.pieces():
            others = waiting.get(piece.values.size, [])
            if close := _first_close(piece, others):
                self._pair(piece, others[close[0]], close[1])
                others.append(others.pop(close[0]))  # a converter keeps one of several equal ones

    def _compare_gates(self) -> None:
        """A converter may cut a recurrent layer's weights into one tensor for each gate."""
        waiting = grouped_by((piece, piece.values.size) for piece in self._new.pieces())
        for piece in self._old.pieces():
            for gates in _ways_to_cut(piece):
                others = waiting.get(gates[0].values.size, [])
                found = [_first_close(gate, others) for gate in gates]
                if all(
                    close or _is_neutral(gate) for gate, close in zip(gates, found, strict=True)
                ):
                    for place, close in filter(None, found):
                        self._pair(piece, others[place], close)
                    break

    def _compare_changed_pieces(self) -> None:
        """Only where each of a shape has a counterpart: else the pairs would be guesses."""
        ours, theirs = (
            grouped_by((p, p.values.squeeze().shape) for p in side.loose_pieces())
            for side in (self._old, self._new)
        )
        for shape, pieces in ours.items():
            if len(pieces) == len(theirs.get(shape, ())):
                for a, b in zip(pieces, theirs[shape], strict=True):
                    self._pair(a, b, gap(a.arranged(np.ravel), b.arranged(np.ravel)))

    def _unmatched(self) -> Iterator[WeightChange]:
        for side in (self._old, self._new):
            for weight in side.weights.values():
                values = read_weight(side.stage.store, weight)
                is_counter = weight.shape == () and "int" in (weight.dtype or "")
                if is_counter or (values and _is_neutral(values)):
                    continue
                spelled = tensor_type(weight.dtype, weight.shape)
                yield WeightChange(
                    name=weight.name,
                    status="unmatched",
                    role="parameter",
                    before=spelled if side is self._old else None,
                    after=spelled if side is self._new else None,
                    layer=side.layers.get(weight.key),
                )


def _first(weights: tuple[Weight, ...]) -> Weight | None:
    return next(iter(weights), None)


def _is_close(gaps: tuple[Gap, Gap]) -> bool:
    return all(each.status != "changed" for each in gaps)


def _worst(gaps: Iterable[Gap]) -> Gap:
    return max(gaps, key=lambda each: (_RANK[each.status], each.largest))


def _first_close(piece: Operand, others: list[Operand]) -> tuple[int, Gap] | None:
    flat = piece.arranged(np.ravel)
    gaps = (gap(flat, other.arranged(np.ravel)) for other in others[:_MOST_TRIED])
    return next((each for each in enumerate(gaps) if each[1].status != "changed"), None)


def _ways_to_cut(piece: Operand) -> Iterator[list[Operand]]:
    """Into the gates of an LSTM or a GRU, as they are or with their outputs first."""
    if piece.values.ndim and piece.values.size and not _is_neutral(piece):
        width = piece.values.shape[-1]
        for size in (width // count for count in (4, 3) if width % count == 0):
            cuts = (itemgetter((..., slice(at, at + size))) for at in range(0, width, size))
            gates = [piece.arranged(cut) for cut in cuts]
            yield gates
            yield [gate.arranged(lambda values: np.moveaxis(values, -1, 0)) for gate in gates]


def _is_neutral(operand: Operand) -> bool:
    """A converter adds and drops biases of zeros and scales of ones."""
    values = operand.values
    return not values.any() or (values.squeeze().ndim < 2 and bool((values == 1).all()))
