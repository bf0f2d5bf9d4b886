"""Reading the weights of two models side by side, paired by the best means there is."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple, TypeVar

from tb_modelview.analysis.diff.exact.comparison import Comparison
from tb_modelview.analysis.diff.graphs import GraphChanges, graph_changes
from tb_modelview.analysis.diff.result import all_but_unchanged
from tb_modelview.analysis.diff.unread import lacks_its_checkpoint
from tb_modelview.analysis.diff.values import Side, WeightChange, read_all, weight_changes
from tb_modelview.analysis.diff.weight_pairs import (
    Pair,
    checksums,
    compared_weights,
    idle_seeds,
    pairs_by_place,
    scalar_weights,
    unique_pairs,
)
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.model.meta_graph import MetaGraph

T = TypeVar("T")


class Weighed(NamedTuple):
    old: Side
    new: Side
    weights: list[WeightChange]  # the unchanged too
    graphs: GraphChanges


def weigh(old: MetaGraph, new: MetaGraph, exact: Comparison) -> Weighed:
    if not exact.is_same:
        return _by_matching(old, new, exact)
    a, b = ({w.key: w for w in compared_weights(model_weights(meta))} for meta in (old, new))
    keys = [(x, y) for x, y in exact.weight_keys() if x in a and y in b]
    pairs: list[Pair] = [(a[x], b[y]) for x, y in keys]
    if old.model.is_foreign:  # an optimizer's state, say, is in no graph
        loose = ([w for w in side.values() if not w.nodes] for side in (a, b))
        pairs += pairs_by_place(next(loose), next(loose), {})
    found = _read(old, new, pairs, GraphChanges(holders=exact.tables()))
    # Two equal branches that changed places look like two sets of weights that changed.
    if not exact.is_copy and all_but_unchanged(found.weights):
        is_crossed = any(_cross(keys, a, b, attrgetter(name)) for name in ("key", "name"))
        if is_crossed or _cross(keys, checksums(old), checksums(new), lambda sums: sums):
            matched = _by_matching(old, new, exact)
            if matched.graphs.findings or (is_crossed and matched.graphs.nodes):
                return matched
    return found


def _cross(
    keys: list[tuple[str, str]],
    old: Mapping[str, T],
    new: Mapping[str, T],
    mark: Callable[[T], Hashable],
) -> bool:
    """Whether some weight's mark is that of another weight than the one in its place."""
    before, after = ({key: mark(item) for key, item in side.items()} for side in (old, new))
    partners = dict(keys)
    return any(partners.get(x, y) != y for x, y in unique_pairs(before, after))


def _by_matching(old: MetaGraph, new: MetaGraph, exact: Comparison) -> Weighed:
    graphs = graph_changes(old, new, exact)
    before, after = (compared_weights(model_weights(meta)) for meta in (old, new))
    pairs = pairs_by_place(before, after, graphs.holders)
    return _read(old, new, _without_leftovers(pairs, graphs) if graphs.frozen else pairs, graphs)


def _read(old: MetaGraph, new: MetaGraph, pairs: Iterable[Pair], graphs: GraphChanges) -> Weighed:
    before, after = Side(model_weights(old)), Side(model_weights(new))
    pairs, idle = list(pairs), (idle_seeds(old), idle_seeds(new))
    weights = [
        weight
        for (a, b), weight in zip(pairs, weight_changes(before, after, pairs), strict=True)
        if not (weight.status == "changed" and a and b and a.key in idle[0] and b.key in idle[1])
    ]
    read_all(after, scalar_weights(new))
    if lacks_its_checkpoint(before) or lacks_its_checkpoint(after):
        weights = [
            replace(w, status="unknown") if w.status in ("new", "removed") else w for w in weights
        ]
    return Weighed(before, after, weights, graphs)


def _without_leftovers(pairs: list[Pair], graphs: GraphChanges) -> Iterator[Pair]:
    """Freezing drops what is not served, and makes a single number a part of its node."""
    paired = {*graphs.holders, *graphs.holders.values()}
    for a, b in pairs:
        only = None if a and b else a or b
        if only is None or (only.used_by and paired.isdisjoint(only.nodes)):
            yield a, b
