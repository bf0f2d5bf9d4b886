"""The whole difference between two models.

The canonical forms and the weights' bytes decide whether they are identical. Only where the forms
differ are the graphs matched, to explain how.
"""

from collections.abc import Iterator
from dataclasses import replace

from tb_modelview.analysis.cost.nodes import node_costs
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff import elsewhere, interface, unread
from tb_modelview.analysis.diff.by_layer import nodes_with_layers, weights_with_layers
from tb_modelview.analysis.diff.exact.comparison import Comparison
from tb_modelview.analysis.diff.graphs import GraphChanges, graph_changes, signature_pairs
from tb_modelview.analysis.diff.result import Diff, Figure, all_but_unchanged, breaks, counts
from tb_modelview.analysis.diff.sentences import summary
from tb_modelview.analysis.diff.tables import asset_and_table_changes
from tb_modelview.analysis.diff.values import Side, WeightChange, weight_changes
from tb_modelview.analysis.diff.weight_pairs import (
    Pair,
    compared_weights,
    pairs_by_place,
)
from tb_modelview.analysis.overview.inspection import sizes
from tb_modelview.analysis.structure.op_list import definition_changes
from tb_modelview.analysis.targets.tensorflow import oldest_release
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.findings import Finding, worst_first
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import counted, listed
from tb_modelview.shapes.inputs import Overrides


def diff(
    old: MetaGraph,
    new: MetaGraph,
    *,
    is_picked: bool = False,
    signature: str | None = None,
    shapes: Overrides = (),
) -> Diff:
    """With `is_picked`, other meta graphs are left out. The rest says whose FLOPs are counted."""
    others, unpaired = ([], []) if is_picked else _other_meta_graphs(old, new)
    exact = Comparison([(old, new), *others])
    figures = _figures(old, new, signature, shapes, exact.is_copy)
    before, after, graphs, weights = _graphs_and_weights(old, new, exact)
    changed = all_but_unchanged(weights)

    findings = [*interface.tag_set_changes(old, new), *unpaired, *graphs.findings]
    tables = list(asset_and_table_changes(old, new, graphs.holders))
    findings += tables
    if not exact.is_same:
        for a, b in others:
            prefix = f'Under the tags "{b.label}", '
            findings += (
                replace(f, message=prefix + f.message) for f in interface.calling_changes(a, b)
            )
        if not graphs.frozen:
            findings += elsewhere.independent_changes(exact, has_table_change=bool(tables))
    findings += _freezing(old, graphs, weights)
    old_failure, new_failure = exact.unread_constants()
    old_gaps = unread.of_the("old", unread.gaps(before, old, old_failure))
    new_gaps = unread.of_the("new", unread.gaps(after, new, new_failure))
    is_complete = not (old_gaps or new_gaps)
    is_explained = findings or graphs.nodes or any(w.status != "changed" for w in changed)
    if not exact.is_same and is_complete and not is_explained:
        findings.append(elsewhere.any_change(exact))
    definitions = _definition_changes(old, new)
    has_changes = findings or graphs.nodes or changed or definitions
    is_identical = exact.is_same and exact.is_whole and is_complete and not has_changes
    findings += [*new_gaps, *unread.of_the("new", unread.bad_numbers(after))]

    old_keys = {key: old_key for old_key, key in signature_pairs(old, new)}
    changed = weights_with_layers(new, list(old_keys), changed)
    nodes, layers = nodes_with_layers(old, new, old_keys, graphs.nodes, changed)
    ops_added, ops_removed = _op_changes(old, new, graphs)
    return Diff(
        old=str(old.model),
        new=str(new.model),
        identical=is_identical,
        complete=is_complete,
        breaking=breaks(findings),
        summary=summary(old, new, old_keys, layers, nodes, changed),
        findings=worst_first([*findings, *old_gaps]),
        figures=figures,
        ops_added=ops_added,
        ops_removed=ops_removed,
        op_definitions=definitions,
        nodes=nodes,
        changed_layers=layers,
        weight_counts=counts(weights),
        weights=tuple(changed),
    )


def _other_meta_graphs(
    old: MetaGraph, new: MetaGraph
) -> tuple[list[tuple[MetaGraph, MetaGraph]], list[Finding]]:
    """The pairs of one label, and a finding for any that are left and have none of their own."""
    waiting = [meta for meta in new.siblings if meta is not new]
    pairs, left = [], []
    for meta in old.siblings:
        if meta is not old:
            if partner := next((other for other in waiting if other.label == meta.label), None):
                waiting.remove(partner)
                pairs.append((meta, partner))
            else:
                left.append(meta)
    if not (left or waiting) or any(interface.tag_set_changes(old, new)):
        return pairs, []
    labels = listed(f'"{meta.label}"' for meta in (*left, *waiting))
    return pairs, [Finding("graph-changed", "info", f"Only one side has these graphs: {labels}.")]


def _graphs_and_weights(
    old: MetaGraph, new: MetaGraph, exact: Comparison
) -> tuple[Side, Side, GraphChanges, list[WeightChange]]:
    stores = model_weights(old), model_weights(new)
    a, b = ({weight.key: weight for weight in compared_weights(store)} for store in stores)
    if exact.is_same:
        keys = [(x, y) for x, y in exact.weight_keys() if x in a and y in b]
        before, after = map(Side, stores)
        weights = weight_changes(before, after, [(a[x], b[y]) for x, y in keys])
        # Two equal branches that changed places look like two sets of weights that changed.
        is_crossed = any(x != y and x in b for x, y in keys)
        if not (is_crossed and all_but_unchanged(weights)):
            return before, after, GraphChanges(holders=exact.tables()), weights
        crossed = weights
    graphs = graph_changes(old, new, exact)
    before, after = map(Side, stores)
    pairs = pairs_by_place([*a.values()], [*b.values()], graphs.holders)
    weights = weight_changes(before, after, _without_leftovers(pairs, graphs))
    if exact.is_same and not (graphs.nodes or all_but_unchanged(weights)):
        weights = crossed  # the exact comparison has the last word
    if unread.lacks_its_checkpoint(before) or unread.lacks_its_checkpoint(after):
        weights = [
            replace(w, status="unknown") if w.status in ("new", "removed") else w for w in weights
        ]
    return before, after, graphs, weights


def _without_leftovers(pairs: list[Pair], graphs: GraphChanges) -> Iterator[Pair]:
    """Freezing drops what is not served, and makes a single number a part of its node."""
    paired = {*graphs.holders, *graphs.holders.values()}
    for a, b in pairs:
        only = None if a and b else a or b
        if not (graphs.frozen and only and (not only.used_by or paired.intersection(only.nodes))):
            yield a, b


def _freezing(
    old: MetaGraph, graphs: GraphChanges, weights: list[WeightChange]
) -> Iterator[Finding]:
    if graphs.frozen:
        is_source = not groups.VARIABLES.isdisjoint(old.graph.op_counts)
        was, now = ("variable", "constant") if is_source else ("constant", "variable")
        is_equal = not graphs.nodes and all(w.status == "unchanged" for w in weights)
        made = f"a {now}" if graphs.frozen == 1 else f"{now}s"
        message = f"{counted(graphs.frozen, was)} became {made}{' of equal value' * is_equal}."
        yield Finding("frozen", "info", message)


def _definition_changes(old: MetaGraph, new: MetaGraph) -> tuple[str, ...]:
    before, after = old.graph.stored_ops, new.graph.stored_ops
    return tuple(
        f"{op}, {change}"
        for op in sorted(before.keys() & after.keys())
        for change in definition_changes(before[op], after[op], "old", "new")
    )


def _op_changes(
    old: MetaGraph, new: MetaGraph, graphs: GraphChanges
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    before, after = set(old.graph.used_ops), set(new.graph.used_ops)
    told = {node.op for node in graphs.nodes} if graphs.frozen else before | after
    return tuple(sorted((after - before) & told)), tuple(sorted((before - after) & told))


def _figures(
    old: MetaGraph, new: MetaGraph, signature: str | None, shapes: Overrides, is_copy: bool
) -> tuple[Figure, ...]:
    old_key, key = signature_pairs(old, new)[0]
    if signature is not None:
        old_key, key = old.signature(signature).key, new.signature(signature).key

    def facts(meta: MetaGraph, graph_of: MetaGraph, signature_key: str) -> dict[str, object]:
        return {
            "size": sizes(meta.model).total,
            "parameters": model_weights(meta).listing.parameter_count,
            "flops": node_costs(graph_of, Subject(signature_key), shapes).flops,
            "oldest_tensorflow": oldest_release(graph_of).release,
        }

    before, after = facts(old, new if is_copy else old, old_key), facts(new, new, key)
    return tuple(Figure(name=name, before=before[name], after=after[name]) for name in before)
