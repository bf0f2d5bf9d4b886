"""Which weights are unchanged, changed, reshaped, new or gone."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tb_modelview.analysis.diff.matching import stem
from tb_modelview.analysis.weights.statistics import as_numbers
from tb_modelview.analysis.weights.store import Weight, WeightStore
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats.values import Values
from tb_modelview.phrases import tensor_type

Status = Literal["unchanged", "changed", "reshaped", "new", "removed", "unknown"]


@dataclass(frozen=True, kw_only=True)
class WeightChange:
    name: str
    status: Status
    role: str
    before: str | None
    after: str | None
    largest_difference: float | None = None
    relative_difference: float | None = None  # the norm of the change over the norm of the old


def _pairs(
    old: list[Weight], new: list[Weight], by_node: Mapping[str, str]
) -> Iterator[tuple[Weight | None, Weight | None]]:
    """By place in the graph first, since names and keys shift when a layer is inserted."""
    holders = {node: weight.key for weight in new for node in weight.nodes}
    open_new = {weight.key: weight for weight in new}
    left = []
    for weight in old:
        keys = (holders.get(by_node.get(node, "")) for node in weight.nodes)
        if key := next((key for key in keys if key in open_new), None):
            yield weight, open_new.pop(key)
        else:
            left.append(weight)
    identities: tuple[Callable[[Weight], Hashable], ...] = (
        lambda w: (w.key, w.name),
        lambda w: (w.name, w.role),
        lambda w: (w.key, stem(w.name)),
        lambda w: (stem(w.key), stem(w.name), w.shape),
    )
    for identity in identities:
        candidates: dict[Hashable, list[str]] = {}
        for weight in reversed(open_new.values()):
            candidates.setdefault(identity(weight), []).append(weight.key)
        old, left = left, []
        for weight in old:
            if found := candidates.get(identity(weight)):
                yield weight, open_new.pop(found.pop())
            else:
                left.append(weight)
    yield from ((weight, None) for weight in left)
    yield from ((None, weight) for weight in open_new.values())


def weight_changes(
    old: WeightStore, new: WeightStore, by_node: Mapping[str, str]
) -> Iterator[WeightChange]:
    def compared(store: WeightStore) -> list[Weight]:
        """Without the copies of constants in functions that nothing calls."""
        is_frozen = store.checkpoint is None
        return [
            w
            for w in store.listing.tensors
            if w.role != "constant" or w.used_by or (is_frozen and "@" not in w.key)
        ]

    for a, b in _pairs(compared(old), compared(new), by_node):
        before, after = (tensor_type(w.dtype, w.shape) if w else None for w in (a, b))
        if a is not None and b is not None:
            status, largest, relative = (
                ("reshaped", None, None) if before != after else _compare(old, a, new, b)
            )
            yield WeightChange(
                name=b.name,
                status=status,
                role=b.role,
                before=before,
                after=after,
                largest_difference=largest,
                relative_difference=relative,
            )
        elif only := a or b:
            yield WeightChange(
                name=only.name,
                status="removed" if a else "new",
                role=only.role,
                before=before,
                after=after,
            )


def _checksums(store: WeightStore, weight: Weight) -> tuple[int, ...]:
    entry = store.checkpoint.entries.get(weight.key) if store.checkpoint else None
    return entry.checksums if entry else ()


def _compare(
    old: WeightStore, a: Weight, new: WeightStore, b: Weight
) -> tuple[Status, float | None, float | None]:
    sums = _checksums(old, a), _checksums(new, b)
    if sums[0] and sums[0] == sums[1]:
        return "unchanged", None, None
    try:
        return _distance(old.readers[a.key](), new.readers[b.key]())
    except (Unreadable, Refused):
        return "changed" if len(sums[0]) == len(sums[1]) == 1 else "unknown", None, None


def _distance(a: Values, b: Values) -> tuple[Status, float | None, float | None]:
    largest = change = norm = 0.0
    is_equal = True
    for x, y, times in a.aligned_runs(b):
        is_same = bool(np.array_equal(x, y)) if a.dtype == "string" else x.tobytes() == y.tobytes()
        is_equal &= is_same
        if a.dtype != "string":
            with np.errstate(all="ignore"):
                before = as_numbers(x)
                norm += float(np.square(before, dtype=np.float64).sum()) * times
                if not is_same:
                    gaps = np.abs(x - y if x.dtype.kind == "c" else as_numbers(y) - before)
                    largest = float(np.max([largest, gaps.max()]))
                    change += float(np.square(gaps, dtype=np.float64).sum()) * times
    if is_equal or a.dtype == "string":
        return "unchanged" if is_equal else "changed", None, None
    return "changed", largest, math.sqrt(change / norm) if norm else None
