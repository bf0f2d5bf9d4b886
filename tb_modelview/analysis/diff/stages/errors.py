"""How far two models are apart after each layer, and how much of that each layer adds.

An error that has arisen grows and shrinks on its way, so its rise from one layer to the next says
little. Instead the old model runs once more, and each of its layers is given the *new* model's
values. What then differs is what that layer adds.

That run also tests the pairs. If a layer comes closer when it is not given a tensor of the new
model's, then that tensor is not the one that it was taken for.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tb_modelview.analysis.diff.result import LayerError
from tb_modelview.analysis.diff.stages.points import Point, grouped
from tb_modelview.errors import Refused
from tb_modelview.formats.values import Array

Values = Mapping[str, Array]  # by tensor
Pair = tuple[str, str]  # an old tensor and a new one
_MOST_FALLBACKS = 4
_SAMPLED = 8192
_MOST_IN_A_GROUP = 200
_TOO_FAR = 0.7  # to take two tensors for one by their values alone
_NOISE = 1e-5
_MOST_DOUBTS = 24


class Sample(NamedTuple):
    """One batch."""

    run_old: Callable[[Values], Values]  # with these values in the place of its own
    new: Values


def culprit(rows: Sequence[LayerError]) -> str | None:
    most = max(rows, key=lambda row: row.added, default=None)
    return most.name if most and most.added > _NOISE else None


def layer_errors(
    old: Sequence[Point], new: Sequence[Point], samples: Iterable[Sample], has_same_names: bool
) -> list[LayerError]:
    pairs: dict[str, str] | None = None
    totals: dict[str, Array] = {}
    for sample in samples:
        own = sample.run_old({})
        if pairs is None:
            _require_repeatable(own, sample.run_old({}))
            pairs = _tested(
                old, _candidates(old, new, own, sample.new, has_same_names), own, sample
            )
        theirs = _in_our_shapes(pairs, own, sample.new)
        local = sample.run_old(theirs)
        for name, value in theirs.items():
            squares = [*_squares(own[name], value), *_squares(local[name], value)]
            totals[name] = totals.get(name, 0) + np.array(squares)
    return _rows(old, new, pairs or {}, totals)


def _require_repeatable(first: Values, second: Values) -> None:
    if any(a.shape != second[n].shape or _error(a, second[n]) > _NOISE for n, a in first.items()):
        reason = "It keeps state or draws random numbers"
        raise Refused(
            f"{reason}, so each call differs and no layer can be blamed. Compare its outputs alone."
        )


def _aligned(value: Array, like: Array) -> Array:
    """A converter moves channels last."""
    if value.shape != like.shape and value.ndim == like.ndim > 2:
        for moved in (np.moveaxis(value, -1, 1), np.moveaxis(value, 1, -1)):
            if moved.shape == like.shape:
                return moved
    return value.reshape(like.shape)


def _in_our_shapes(pairs: Mapping[str, str], own: Values, new: Values) -> dict[str, Array]:
    fitting = ((a, b) for a, b in pairs.items() if own[a].size == new[b].size)
    return {a: _aligned(new[b], own[a]) for a, b in fitting}


def _squares(a: Array, b: Array) -> tuple[float, float]:
    """Of the difference, and of the first. An Inf or NaN that both have is no difference."""
    a, b = a.astype(np.float64).ravel(), b.astype(np.float64).ravel()
    with np.errstate(all="ignore"):
        gaps = a - b
        gap, norm = float(gaps @ gaps), float(a @ a)
        if math.isfinite(gap):
            return gap, norm
        is_shared = (a == b) | (np.isnan(a) & np.isnan(b))
        gap = float(np.square(gaps[~is_shared]).sum())
        return gap if math.isfinite(gap) else math.inf, float(np.square(a[np.isfinite(a)]).sum())


def _ratio(gap: float, norm: float) -> float:
    if not norm or math.isinf(gap):
        return math.inf if gap else 0.0
    return math.sqrt(gap / norm)


def _error(a: Array, b: Array) -> float:
    return _ratio(*_squares(a, b))


class _Candidates(NamedTuple):
    likely: list[Pair]  # the most likely first
    fallbacks: dict[Pair, list[Pair]]  # for the exits of two groups, if those prove to differ

    def chosen(self, rejected: set[Pair]) -> dict[str, str]:
        pairs: dict[str, str] = {}
        taken: set[str] = set()

        def take(pair: Pair) -> bool:
            if pair in rejected or pair[0] in pairs or pair[1] in taken:
                return False
            pairs[pair[0]] = pair[1]
            taken.add(pair[1])
            return True

        for pair in self.likely:
            take(pair)
        for (a, b), others in self.fallbacks.items():
            if a not in pairs and b not in taken:
                any(map(take, others))
        return pairs


def _candidates(
    old: Sequence[Point], new: Sequence[Point], ours: Values, theirs: Values, has_same_names: bool
) -> _Candidates:
    before = grouped(old, {name: value.size for name, value in ours.items()})
    after = grouped(new, {name: value.size for name, value in theirs.items()})
    outputs = {key: point for point in new for key in point.outputs if point.tensor in theirs}
    found = [
        (a, outputs[key]) for a in old for key in a.outputs if key in outputs and a.tensor in ours
    ]
    our_exits, their_exits, fallbacks = _exits(before), _exits(after), {}
    for key in (key for key in before if key in after):
        if has_same_names:
            found += _namesakes(before[key], after[key])
        if len(our_exits[key]) == len(their_exits[key]) == 1:
            found.append((our_exits[key][0], their_exits[key][0]))
            a, b = our_exits[key][0].tensor, their_exits[key][0].tensor
            others = [(point.tensor, b) for point in before[key][-_MOST_FALLBACKS:]]
            others += [(a, point.tensor) for point in after[key][-_MOST_FALLBACKS:]]
            fallbacks[a, b] = sorted(others, key=partial(_distance, ours, theirs))
        found += _closest(before[key], after[key], ours, theirs)
        found.append((before[key][-1], after[key][-1]))
    likely = [
        (a.tensor, b.tensor) for a, b in found if ours[a.tensor].size == theirs[b.tensor].size
    ]
    return _Candidates(likely, fallbacks)


def _distance(ours: Values, theirs: Values, pair: Pair) -> float:
    a = ours[pair[0]]
    return _error(a.reshape(-1)[:_SAMPLED], _aligned(theirs[pair[1]], a).reshape(-1)[:_SAMPLED])


def _exits(groups: dict[object, list[Point]]) -> dict[object, list[Point]]:
    """Of each group, the points that are outputs or that another group uses."""
    homes = {point.tensor: key for key, group in groups.items() for point in group}
    leaving = {
        t for key, group in groups.items() for p in group for t in p.before if homes.get(t) != key
    }
    return {
        key: [point for point in group if point.outputs or point.tensor in leaving]
        for key, group in groups.items()
    }


def _namesakes(ours: list[Point], theirs: list[Point]) -> list[tuple[Point, Point]]:
    by_name: dict[str, list[Point]] = {}
    for point in theirs:
        by_name.setdefault(point.layer.rpartition("/")[2], []).append(point)
    same = ((point, by_name.get(point.layer.rpartition("/")[2])) for point in ours)
    return [(point, others.pop(0)) for point, others in same if others]


def _closest(
    ours: list[Point], theirs: list[Point], a: Values, b: Values
) -> list[tuple[Point, Point]]:
    """Those that are each other's nearest. Of equal ones, the first."""
    ours, theirs = ours[:_MOST_IN_A_GROUP], theirs[:_MOST_IN_A_GROUP]
    size = a[ours[0].tensor].size
    places = (
        np.random.default_rng(0).integers(0, size, _SAMPLED) if size > _SAMPLED else slice(None)
    )
    like = a[ours[0].tensor]
    xs = [a[point.tensor].reshape(-1)[places] for point in ours]
    ys = [_aligned(b[point.tensor], like).reshape(-1)[places] for point in theirs]
    errors = np.array([[_error(x, y) for y in ys] for x in xs])
    return [
        (ours[row], theirs[column])
        for row, column in enumerate(errors.argmin(1))
        if errors[:, column].argmin() == row and errors[row, column] < _TOO_FAR
    ]


def _spans(
    old: Sequence[Point], paired: Mapping[str, str]
) -> dict[str, tuple[list[Point], set[str]]]:
    """For each paired point: the points since the last paired ones, with itself, and those."""
    by_tensor, places = {p.tensor: p for p in old}, {p.tensor: place for place, p in enumerate(old)}
    spans = {}
    for name in paired:
        inside, seen, starts = [by_tensor[name]], {name}, set()
        for point in inside:
            for earlier in (t for t in point.before if t not in seen and t in by_tensor):
                seen.add(earlier)
                if earlier in paired:
                    starts.add(earlier)
                else:
                    inside.append(by_tensor[earlier])
        spans[name] = sorted(inside, key=lambda point: places[point.tensor]), starts
    return spans


def _tested(
    old: Sequence[Point], candidates: _Candidates, own: Values, sample: Sample
) -> dict[str, str]:
    """Without the pairs that prove false. A false one spoils the layers after it as well."""

    def added(kept: dict[str, str]) -> dict[str, float]:
        theirs = _in_our_shapes(kept, own, sample.new)
        local = sample.run_old(theirs)
        return {name: _error(local[name], value) for name, value in theirs.items()}

    rejected: set[Pair] = set()
    pairs, ends = candidates.chosen(rejected), {point.tensor for point in old if point.outputs}
    errors, cleared = added(pairs), {pair for pair in pairs.items() if pair[0] in ends}
    for _ in range(_MOST_DOUBTS):
        users: dict[str, list[str]] = {}
        for name, (_, starts) in _spans(old, pairs).items():
            for start in starts:
                users.setdefault(start, []).append(name)
        usual = max(3 * float(np.median([*errors.values(), 0])), _NOISE)
        after = {name: max(errors[user] for user in found) for name, found in users.items()}
        doubted = [
            n
            for n in after
            if (n, pairs[n]) not in cleared and min(errors[n], after[n]) > min(usual, 0.05)
        ]
        if not doubted:
            break
        worst = max(doubted, key=errors.__getitem__)
        without = {name: other for name, other in pairs.items() if name != worst}
        then = added(without)
        cleared.add((worst, pairs[worst]))
        if max(then[user] for user in users[worst]) < 0.75 * after[worst]:
            rejected.add((worst, pairs[worst]))
            pairs = candidates.chosen(rejected)
            errors = then if pairs == without else added(pairs)
    return pairs


def _rows(
    old: Sequence[Point], new: Sequence[Point], pairs: dict[str, str], totals: dict[str, Array]
) -> list[LayerError]:
    spans, others = _spans(old, pairs), {point.tensor: point for point in new}
    other_spans = _spans(new, {b: a for a, b in pairs.items()})
    rows: dict[str, LayerError] = {}
    for point in (point for point in old if point.tensor in totals):
        gap, norm, local_gap, local_norm = totals[point.tensor]
        inside, other = spans[point.tensor][0], others[pairs[point.tensor]]
        row = LayerError(
            name=_telling(inside).layer,
            other=_telling(other_spans[other.tensor][0]).layer,
            error=_ratio(gap, norm),
            added=_ratio(local_gap, max(norm, local_norm)),
            covers=tuple(dict.fromkeys(each.layer for each in inside)),
            tensor=point.tensor,
            other_tensor=other.tensor,
            other_nodes=tuple(
                each.tensor.rpartition(":")[0] for each in other_spans[other.tensor][0]
            ),
        )
        is_only_a_copy = (
            all(p.is_idle for p in inside) and not point.outputs and row.added <= _NOISE
        )
        if not is_only_a_copy and (row.name not in rows or row.added > rows[row.name].added):
            rows[row.name] = row
    return list(rows.values())


def _telling(span: list[Point]) -> Point:
    """The layer that a fused group goes by."""
    busy = [point for point in span if not point.is_idle] or span
    own = [point for point in busy if point.follows == busy[-1].follows]
    return next((point for point in own if point.has_kernel), own[0])
