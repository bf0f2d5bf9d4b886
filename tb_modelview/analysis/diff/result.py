"""What a comparison gives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tb_modelview.analysis.calling.comparison import OutputDifference
from tb_modelview.analysis.diff.by_layer import LayerChange
from tb_modelview.analysis.diff.structure import NodeChange
from tb_modelview.analysis.diff.values import WeightChange
from tb_modelview.findings import Finding
from tb_modelview.results import OPTIONAL


@dataclass(frozen=True, kw_only=True)
class Figure:
    name: str
    before: Any
    after: Any


@dataclass(frozen=True, kw_only=True)
class LayerMatch:
    """Layers of two formats that do the same work. One side is empty if none was found."""

    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class LayerError:
    name: str  # in the old model
    other: str
    error: float  # the RMS of the difference over the RMS of the old value
    added: float  # the same, where the old layer is given the new model's inputs to it
    covers: tuple[str, ...]  # the old layers since the last row
    tensor: str
    other_tensor: str
    other_nodes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Diff:
    old: str
    new: str
    # Weights, if one has no graph. Stages, if they are in two formats or one is quantized.
    compared: Literal["models", "weights", "stages"] = "models"
    identical: bool
    complete: bool = True  # everything was read
    breaking: bool  # for callers, or because the new model is damaged
    summary: tuple[str, ...] = ()
    findings: tuple[Finding, ...]
    figures: tuple[Figure, ...]  # size, parameters, flops, oldest_tensorflow
    ops_added: tuple[str, ...]
    ops_removed: tuple[str, ...]
    op_definitions: tuple[str, ...]
    nodes: tuple[NodeChange, ...]
    changed_layers: tuple[LayerChange, ...]  # that those nodes lie in
    weight_counts: dict[str, int]
    weights: tuple[WeightChange, ...]  # all but the unchanged
    outputs: tuple[OutputDifference, ...] | None = None  # if both were run
    matched_layers: tuple[LayerMatch, ...] | None = field(default=None, metadata=OPTIONAL)
    # If both were run layer by layer, on the first `layer_rows` rows.
    layers: tuple[LayerError, ...] | None = field(default=None, metadata=OPTIONAL)
    layer_rows: int | None = field(default=None, metadata=OPTIONAL)
    culprit: str | None = None
    verdict: str = field(init=False)  # all of this in a few words

    def __post_init__(self) -> None:
        object.__setattr__(self, "verdict", _verdict(self))


def _verdict(diff: Diff) -> str:
    if not diff.complete:
        return "Not fully compared"
    if any(finding.severity == "breaking" for finding in diff.findings):
        return "Breaking changes"
    if diff.breaking:
        return "No difference, but NaN in the weights" if diff.identical else "NaN in the weights"
    if diff.compared == "weights":
        return "Same weights" if diff.identical else "Different weights"
    if diff.identical:
        return "No difference"
    if not all(output.matches for output in diff.outputs or ()):
        return "Outputs differ"
    if diff.compared == "stages":
        is_different = "changed" in diff.weight_counts or "moved" in diff.weight_counts
        return "Different weights" if is_different else "Same weights, converted"
    has_warnings = any(finding.severity == "warning" for finding in diff.findings)
    return "Compatible changes, with warnings" if has_warnings else "Compatible changes"


def breaks(findings: Sequence[Finding]) -> bool:
    return any(finding.severity in ("breaking", "error") for finding in findings)


def counts(weights: Sequence[WeightChange]) -> dict[str, int]:
    return dict(sorted(Counter(weight.status for weight in weights).items()))


def all_but_unchanged(weights: Sequence[WeightChange]) -> list[WeightChange]:
    return sorted((w for w in weights if w.status != "unchanged"), key=lambda w: (w.status, w.name))
