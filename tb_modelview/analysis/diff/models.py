"""The whole difference between two models.

The canonical forms and the weights' bytes decide whether they are identical. Only where the forms
differ are the graphs matched, to explain how.
"""

from collections.abc import Iterator
from dataclasses import replace

from tb_modelview.analysis.diff import elsewhere, interface, unread
from tb_modelview.analysis.diff.by_layer import nodes_with_layers, weights_with_layers
from tb_modelview.analysis.diff.checkpoints import diff_weights, weighted
from tb_modelview.analysis.diff.exact.comparison import Comparison
from tb_modelview.analysis.diff.figures import figures
from tb_modelview.analysis.diff.graphs import GraphChanges, signature_pairs
from tb_modelview.analysis.diff.result import Diff, all_but_unchanged, breaks, counts
from tb_modelview.analysis.diff.sentences import summary
from tb_modelview.analysis.diff.tables import asset_and_table_changes
from tb_modelview.analysis.diff.weighing import Weighed, weigh
from tb_modelview.analysis.structure.op_list import definition_changes
from tb_modelview.analysis.weights.rule import has_variable_parameters
from tb_modelview.findings import Finding, worst_first
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.programs.opened import wholly_opened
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
    if "keras_weights" in (old.model.kind, new.model.kind):
        return diff_weights(weighted(old), weighted(new))
    if old.model.is_foreign or new.model.is_foreign:
        from tb_modelview.analysis.diff.stages.comparison import diff_stages
        from tb_modelview.analysis.diff.stages.matching import are_stages

        if are_stages(old, new):
            keys = (
                signature_pairs(old, new)[0]
                if signature is None
                else _keys_named(signature, old, new)
            )
            return diff_stages(old, new, keys, shapes)
    others, unpaired = ([], []) if is_picked else _other_meta_graphs(old, new)
    others = [(wholly_opened(a), wholly_opened(b)) for a, b in others]
    old, new = wholly_opened(old), wholly_opened(new)
    pairs = signature_pairs(old, new)
    costed = pairs[0] if signature is None else _keys_named(signature, old, new)
    exact = Comparison([(old, new), *others])
    weighed = weigh(old, new, exact)
    graphs, changed = weighed.graphs, all_but_unchanged(weighed.weights)

    old_failure, new_failure = exact.unread_constants()
    old_gaps = unread.of_the("old", unread.gaps(weighed.old, old, old_failure))
    new_gaps = unread.of_the("new", unread.gaps(weighed.new, new, new_failure))
    is_complete = not (old_gaps or new_gaps)
    changes = [*unpaired, *_changes(old, new, others, exact, weighed)]
    is_explained = changes or graphs.nodes or any(w.status != "changed" for w in changed)
    if not exact.is_same and is_complete and not is_explained:
        changes.append(elsewhere.any_change(exact))
    definitions = _definition_changes(old, new)
    has_changes = changes or graphs.nodes or changed or definitions
    findings = [*changes, *new_gaps, *unread.of_the("new", unread.bad_numbers(weighed.new))]

    findings += unread.closed_programs(old, new) if not exact.is_same else []
    old_keys = {key: old_key for old_key, key in pairs}
    changed = weights_with_layers(new, list(old_keys), changed)
    nodes, layers = nodes_with_layers(old, new, old_keys, graphs.nodes, changed)
    ops_added, ops_removed = _op_changes(old, new, graphs)
    return Diff(
        old=str(old.model),
        new=str(new.model),
        identical=exact.is_same and exact.is_whole and is_complete and not has_changes,
        complete=is_complete,
        breaking=breaks(findings),
        summary=summary(old, new, old_keys, layers, nodes, changed),
        findings=worst_first([*findings, *old_gaps]),
        figures=figures((old, new), costed, shapes, exact, changed),
        ops_added=ops_added,
        ops_removed=ops_removed,
        op_definitions=definitions,
        nodes=nodes,
        changed_layers=layers,
        weight_counts=counts(weighed.weights),
        weights=tuple(changed),
    )


def _keys_named(signature: str, old: MetaGraph, new: MetaGraph) -> tuple[str, str]:
    """A bare graph or a Keras file has only one, which stands for whichever the other has."""
    is_declared = signature in old.signatures or signature in new.signatures
    a, b = (
        meta.signature(None if is_declared and not meta.names_its_signatures else signature).key
        for meta in (old, new)
    )
    return a, b


def _changes(
    old: MetaGraph,
    new: MetaGraph,
    others: list[tuple[MetaGraph, MetaGraph]],
    exact: Comparison,
    weighed: Weighed,
) -> Iterator[Finding]:
    graphs = weighed.graphs
    tables = list(asset_and_table_changes(old, new, graphs.holders))
    yield from (*interface.tag_set_changes(old, new), *graphs.findings, *tables)
    if exact.is_same:
        return
    for a, b in others:
        for finding in interface.calling_changes(a, b):
            yield replace(finding, message=f'Under the tags "{b.label}", {finding.message}')
    if graphs.frozen:
        yield _freezing(old, weighed)
    else:
        yield from elsewhere.independent_changes(exact, has_table_change=bool(tables))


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


def _freezing(old: MetaGraph, weighed: Weighed) -> Finding:
    count = weighed.graphs.frozen
    was, now = (
        ("variable", "constant") if has_variable_parameters(old) else ("constant", "variable")
    )
    is_equal = not weighed.graphs.nodes and not all_but_unchanged(weighed.weights)
    made = f"a {now}" if count == 1 else f"{now}s"
    return Finding(
        "frozen", "info", f"{counted(count, was)} became {made}{' of equal value' * is_equal}."
    )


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
