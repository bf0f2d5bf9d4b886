"""The whole difference between two meta graphs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from tb_modelview.analysis.calling.comparison import OutputDifference
from tb_modelview.analysis.calling.features import example_specs
from tb_modelview.analysis.cost.nodes import node_costs
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff.by_layer import LayerChange, with_layers
from tb_modelview.analysis.diff.interface import feature_changes, signature_changes
from tb_modelview.analysis.diff.screening import signature_structures
from tb_modelview.analysis.diff.structure import NodeChange, Structure, compare_structure
from tb_modelview.analysis.diff.values import WeightChange, weight_changes
from tb_modelview.analysis.overview.inspection import sizes
from tb_modelview.analysis.structure.op_list import definition_changes
from tb_modelview.analysis.targets.tensorflow import oldest_release
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.findings import Finding, worst_first
from tb_modelview.model.meta_graph import MetaGraph


@dataclass(frozen=True, kw_only=True)
class Figure:
    name: str
    before: Any
    after: Any


@dataclass(frozen=True, kw_only=True)
class Diff:
    old: str
    new: str
    identical: bool
    breaking: bool
    findings: tuple[Finding, ...]  # signatures, features, tag sets, assets and tables
    figures: tuple[Figure, ...]  # size, parameters, flops, oldest_tensorflow
    ops_added: tuple[str, ...]
    ops_removed: tuple[str, ...]
    op_definitions: tuple[str, ...]
    nodes: tuple[NodeChange, ...]
    changed_layers: tuple[LayerChange, ...]  # that those nodes lie in
    weight_counts: dict[str, int]
    weights: tuple[WeightChange, ...]  # all but the unchanged
    outputs: tuple[OutputDifference, ...] | None = None  # if both were run


def signature_pairs(old: MetaGraph, new: MetaGraph) -> list[tuple[str, str]]:
    """The signatures that both have; failing any, the default of each."""
    shared = [key for key in old.signatures if key in new.signatures]
    default = new.signature().key
    shared.sort(key=lambda key: key != default)
    return [(key, key) for key in shared] or [(old.signature().key, default)]


def structure(old: MetaGraph, new: MetaGraph, old_key: str, key: str) -> Structure:
    memo_key = ("structure", old.model.file.location, old.model.file.stat, old.index, old_key, key)
    return new.memo.get(
        memo_key,
        lambda: compare_structure(old, new, old_key, key),
        lambda found: len(found.pairs) + len(found.changes),
    )


def interface_changes(old: MetaGraph, new: MetaGraph) -> Iterator[Finding]:
    if old.model.kind == new.model.kind == "saved_model":
        yield from _tag_set_changes(old, new)
    before, after = ({s.key: s for s in meta.all_signatures() if s.outputs} for meta in (old, new))
    yield from signature_changes(before, after)
    for key in sorted(before.keys() & after.keys()):
        yield from feature_changes(
            key, example_specs(old, before[key]), example_specs(new, after[key])
        )


def _tag_set_changes(old: MetaGraph, new: MetaGraph) -> Iterator[Finding]:
    before, after = ({meta.tags for meta in side.siblings} for side in (old, new))
    for tags in sorted(before ^ after):
        named = f'The tag set "{",".join(tags)}"'
        if tags in before:
            yield Finding("tag-set-removed", "breaking", f"{named} is gone.")
        else:
            yield Finding("tag-set-added", "info", f"{named} is new.")


def _asset_changes(old: MetaGraph, new: MetaGraph) -> Iterator[Finding]:
    a, b = (
        {n: f for n, f in meta.model.files.items() if n.startswith("assets")} for meta in (old, new)
    )
    for name in sorted(a.keys() | b.keys()):
        if name not in a:
            yield Finding("asset-added", "info", f"{name} was added.")
        elif name not in b:
            yield Finding("asset-removed", "info", f"{name} was removed.")
        elif not a[name].has_bytes_of(b[name]):
            yield Finding("asset-changed", "info", f"{name} was changed.")
    tables = [
        Counter(
            (t.size, t.entries, t.checksum)
            for t in model_weights(meta).listing.lookup_tables
            if t.source != "asset"
        )
        for meta in (old, new)
    ]
    if tables[0] != tables[1]:
        yield Finding("table-changed", "info", "The entries of a lookup table changed.")


def _node_changes(
    old: MetaGraph, new: MetaGraph, pairs: list[tuple[str, str]]
) -> tuple[tuple[NodeChange, ...], dict[str, str]]:
    """With the new variable or constant for each old one."""
    old_keys = {key: old_key for old_key, key in pairs}
    distinct: dict[NodeChange, NodeChange] = {}
    by_node: dict[str, str] = {}
    for found in signature_structures(
        old, new, list(old_keys), lambda key: structure(old, new, old_keys[key], key)
    ):
        # Signatures often share their layers; a change is told once, under the first that has it.
        for change in found.changes:
            distinct.setdefault(replace(change, signature=""), change)
        for was, now in found.weights.items():
            by_node.setdefault(was, now)
    return tuple(distinct.values()), by_node


def diff(old: MetaGraph, new: MetaGraph) -> Diff:
    pairs = signature_pairs(old, new)
    nodes, by_node = _node_changes(old, new, pairs)
    nodes, layers = with_layers(old, new, {key: old_key for old_key, key in pairs}, nodes)
    weights = list(weight_changes(model_weights(old), model_weights(new), by_node))
    changed = sorted(
        (w for w in weights if w.status != "unchanged"), key=lambda w: (w.status, w.name)
    )
    findings = worst_first([*interface_changes(old, new), *_asset_changes(old, new)])
    used = [set(meta.graph.used_ops) for meta in (old, new)]
    stored = [meta.graph.stored_ops for meta in (old, new)]
    definitions = tuple(
        f"{op}, {change}"
        for op in sorted(stored[0].keys() & stored[1].keys())
        for change in definition_changes(stored[0][op], stored[1][op], "old", "new")
    )
    facts = [
        {
            "size": sizes(meta.model).total,
            "parameters": model_weights(meta).listing.parameter_count,
            "flops": node_costs(meta, Subject(key)).flops,
            "oldest_tensorflow": oldest_release(meta).release,
        }
        for meta, key in zip((old, new), pairs[0], strict=True)
    ]
    return Diff(
        old=str(old.model),
        new=str(new.model),
        identical=not (findings or nodes or changed or definitions or used[0] != used[1]),
        breaking=any(finding.severity == "breaking" for finding in findings),
        findings=findings,
        figures=tuple(
            Figure(name=name, before=value, after=facts[1][name])
            for name, value in facts[0].items()
        ),
        ops_added=tuple(sorted(used[1] - used[0])),
        ops_removed=tuple(sorted(used[0] - used[1])),
        op_definitions=definitions,
        nodes=nodes,
        changed_layers=layers,
        weight_counts=dict(Counter(weight.status for weight in weights)),
        weights=tuple(changed),
    )
