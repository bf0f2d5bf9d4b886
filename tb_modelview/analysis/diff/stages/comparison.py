"""The whole difference between two stages. They are never identical: only running them can tell."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tb_modelview.analysis.cost.nodes import node_costs
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff import unread
from tb_modelview.analysis.diff.interface import interface_changes, spelled_type
from tb_modelview.analysis.diff.result import (
    Diff,
    Figure,
    LayerMatch,
    all_but_unchanged,
    breaks,
    counts,
)
from tb_modelview.analysis.diff.stages.matching import Matching, paired_by_format
from tb_modelview.analysis.diff.stages.places import moved_kernels
from tb_modelview.analysis.diff.stages.points import Point, grouped
from tb_modelview.analysis.diff.stages.sentences import layer_sentences, weight_sentences
from tb_modelview.analysis.diff.stages.units import Stage
from tb_modelview.analysis.diff.stages.weights import WeightComparison
from tb_modelview.analysis.diff.values import Side, read_all
from tb_modelview.analysis.diff.weight_pairs import compared_weights
from tb_modelview.analysis.overview.inspection import sizes
from tb_modelview.findings import Finding, worst_first
from tb_modelview.formats.dtypes import compatible, element_count, is_float
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.signatures import Signature, TensorSpec
from tb_modelview.shapes.engine import fact_of
from tb_modelview.shapes.inputs import Overrides


def diff_stages(old: MetaGraph, new: MetaGraph, keys: tuple[str, str], shapes: Overrides) -> Diff:
    matching = Matching(old, new, keys)
    stages = (matching.old, matching.new)
    before, after = old.signature(keys[0]), new.signature(keys[1])
    inputs, outputs = paired_by_format((old, new), before, after)
    weights = WeightComparison(
        *stages, matching.kernels, moved_kernels(*stages, matching.kernels, inputs)
    )
    layers = _layer_matches(stages, matching.points(inputs, outputs))
    sides = [Side(stage.store) for stage in stages]
    for side in sides:
        read_all(side, compared_weights(side.store))
    old_gaps = unread.of_the("old", unread.gaps(sides[0], old))
    new_gaps = unread.of_the("new", unread.gaps(sides[1], new))
    if old.model.kind == new.model.kind:
        findings = list(interface_changes(old, new))
    else:
        findings = list(_end_changes("input", before.inputs, after.inputs, inputs))
        findings += _end_changes("output", before.outputs, after.outputs, outputs)
    findings += [*new_gaps, *unread.of_the("new", unread.bad_numbers(sides[1]))]
    others = [
        key
        for meta, own in zip((old, new), keys, strict=True)
        for key in meta.signatures
        if not _is_alias(meta.signatures[key], meta.signature(own))
    ]
    is_matched = all(change.status != "unmatched" for change in weights.changes)
    return Diff(
        old=str(old.model),
        new=str(new.model),
        compared="stages",
        identical=False,
        complete=is_matched and not (old_gaps or new_gaps),
        breaking=breaks(findings),
        summary=(*weight_sentences(weights), *layer_sentences(layers, others)),
        findings=worst_first([*findings, *old_gaps]),
        figures=_figures(stages, shapes, inputs),
        ops_added=(),
        ops_removed=(),
        op_definitions=(),
        nodes=(),
        changed_layers=(),
        weight_counts=counts(weights.changes),
        weights=tuple(all_but_unchanged(weights.changes)),
        matched_layers=layers,
    )


def _is_alias(a: Signature, b: Signature) -> bool:
    """Keras 3 exports each model under two keys."""
    return a.key == b.key or {a.key, b.key} == {"serve", "serving_default"}


def _figures(
    stages: Sequence[Stage], shapes: Overrides, inputs: dict[str, str]
) -> tuple[Figure, ...]:
    back = {b: a for a, b in inputs.items()}
    wanted = [
        tuple((names.get(key, key), shape) for key, shape in shapes) for names in (back, inputs)
    ]
    values: dict[str, list[Any]] = {
        "size": [sizes(stage.meta.model).total for stage in stages],
        "parameters": [stage.store.listing.parameter_count for stage in stages],
        "flops": [
            node_costs(s.meta, Subject(s.key), w).flops for s, w in zip(stages, wanted, strict=True)
        ],
    }
    return tuple(Figure(name=name, before=a, after=b) for name, (a, b) in values.items())


def _end_changes(
    side: str, old: dict[str, TensorSpec], new: dict[str, TensorSpec], pairs: dict[str, str]
) -> Iterator[Finding]:
    """Callers of another format are other callers, so only what loses data is breaking."""
    for key in (key for key in old if key not in pairs):
        message = f'The {side} "{key}" has no counterpart in the new model.'
        yield Finding(f"{side}-removed", "breaking", message)
    for key in (key for key in new if key not in pairs.values()):
        message = f'The {side} "{key}" has no counterpart in the old model.'
        yield Finding(f"{side}-added", "breaking" if side == "input" else "info", message)
    for key, other in pairs.items():
        a, b = old[key], new[other]
        is_known = None not in (a.dtype, b.dtype, a.shape, b.shape)
        if is_known and (a.dtype, a.shape, a.quantization) != (b.dtype, b.shape, b.quantization):
            is_real = all(is_float(spec.dtype) or spec.quantization for spec in (a, b))
            fits = compatible(a.shape, b.shape) and (is_real or a.dtype == b.dtype)
            message = f'The {side} "{key}" was {spelled_type(a)} and is {spelled_type(b)}.'
            yield Finding(f"{side}-changed", "info" if fits else "breaking", message)


def _layer_matches(stages: Sequence[Stage], found: Sequence[list[Point]]) -> tuple[LayerMatch, ...]:
    sides = []
    for stage, own in zip(stages, found, strict=True):
        facts = node_costs(stage.meta, Subject(stage.key)).facts
        shapes = {point.tensor: fact_of(facts, parse_tensor(point.tensor)).shape for point in own}
        sizes_of_rows = {
            name: element_count(shape and tuple(map(abs, shape))) for name, shape in shapes.items()
        }
        sides.append(grouped(own, sizes_of_rows))
    old, new = sides
    matches = [
        LayerMatch(old=_layers(group), new=_layers(new[key]))
        for key, group in old.items()
        if key in new
    ]
    matches += [LayerMatch(old=(name,), new=()) for name in _lone_layers(old, new)]
    matches += [LayerMatch(old=(), new=(name,)) for name in _lone_layers(new, old)]
    return tuple(dict.fromkeys(matches))


def _lone_layers(own: dict[object, list[Point]], others: dict[object, list[Point]]) -> list[str]:
    matched = {name for key, group in own.items() if key in others for name in _layers(group)}
    left = (point for key, group in own.items() if key not in others for point in group)
    return [name for name in _layers([p for p in left if not p.is_idle]) if name not in matched]


def _layers(group: Sequence[Point]) -> tuple[str, ...]:
    busy = [point for point in group if not point.is_idle] or group
    return tuple(dict.fromkeys(point.layer for point in busy))
