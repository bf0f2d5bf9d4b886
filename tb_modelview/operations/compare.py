"""Comparing two things that have weights, and running both if asked."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tb_modelview import limits
from tb_modelview.analysis.diff.checkpoints import Weighted, diff_weights, weighted
from tb_modelview.analysis.diff.models import diff
from tb_modelview.analysis.diff.result import Diff
from tb_modelview.analysis.weights.store import checkpoint_weights
from tb_modelview.errors import Refused
from tb_modelview.findings import worst_first
from tb_modelview.formats.checkpoint.reader import BareCheckpoint
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.operations.opening import open_model
from tb_modelview.operations.writing import Progress
from tb_modelview.phrases import listed
from tb_modelview.shapes.inputs import Overrides
from tb_modelview.storage.location import Location

if TYPE_CHECKING:
    from tb_modelview.operations.drift import BothRun

Side = MetaGraph | Weighted  # the second, of a bare checkpoint


@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    is_picked: bool = False  # only these meta graphs, and not their siblings
    signature: str | None = None
    shapes: Overrides = ()
    run: bool = False
    layers: bool = False
    atol: float | None = None
    rtol: float | None = None
    running: dict[str, Any] = field(default_factory=dict)  # the other fields of RunOptions

    def __post_init__(self) -> None:
        tolerances = [name for name in ("atol", "rtol") if getattr(self, name) is not None]
        if not self.run and (
            idle := [*tolerances, *["layers"] * self.layers, *set_options(self.running)]
        ):
            raise Refused(f"Nothing is run, so this would have no effect: {listed(idle)}.")


def set_options(running: dict[str, Any]) -> list[str]:
    """Those that are not at their defaults."""
    defaults = {"seed": 0, "trust": False, "timeout": limits.JOB_SECONDS, "imports": ()}
    given = {name: value for name, value in running.items() if value is not None}
    if "imports" in given:
        given["imports"] = tuple(given["imports"])
    return [name for name in given if name not in defaults or given[name] != defaults[name]]


def opened_side(location: Location) -> Side:
    try:
        return open_model(location).select()
    except BareCheckpoint as bare:
        return Weighted(str(location), checkpoint_weights(bare.open()), is_model=False)


def compare(old: Side, new: Side, options: CompareOptions, progress: Progress) -> Diff:
    if not isinstance(old, MetaGraph) or not isinstance(new, MetaGraph):
        if options.run or options.signature or options.shapes:
            name = _weighted(old if isinstance(old, Weighted) else new).name
            raise Refused(f"{name} is a checkpoint: it has no signature, and cannot be run.")
        return diff_weights(_weighted(old), _weighted(new))
    found = diff(
        old, new, is_picked=options.is_picked, signature=options.signature, shapes=options.shapes
    )
    if not options.run:
        return found
    from tb_modelview.analysis.diff.stages.sentences import NOT_COMPARED

    ran = run_side_by_side(old, new, options, progress)
    return replace(
        found,
        summary=tuple(text for text in found.summary if text != NOT_COMPARED),
        outputs=ran.outputs,
        identical=found.identical and all(output.matches for output in ran.outputs),
        findings=worst_first([*found.findings, *ran.findings]),
        layers=ran.layers,
        layer_rows=ran.layer_rows,
        culprit=ran.culprit,
    )


def _weighted(side: Side) -> Weighted:
    return side if isinstance(side, Weighted) else weighted(side)


def run_side_by_side(
    old: MetaGraph, new: MetaGraph, options: CompareOptions, progress: Progress
) -> BothRun:
    from tb_modelview.analysis.calling.drift import Tolerance
    from tb_modelview.operations.drift import run_both
    from tb_modelview.operations.run import RunOptions

    running = RunOptions(signature=options.signature, shapes=options.shapes, **options.running)
    tolerance = Tolerance(atol=options.atol, rtol=options.rtol)
    return run_both(old, new, running, tolerance, progress, options.layers)
