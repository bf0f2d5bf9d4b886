"""What a gate checks. Each step gives findings, or raises if it cannot run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tb_modelview.analysis.audit.auditor import audit
from tb_modelview.analysis.calling.comparison import OutputDifference
from tb_modelview.analysis.cost.nodes import node_costs
from tb_modelview.analysis.dataflow.flows import Subject
from tb_modelview.analysis.diff import unread
from tb_modelview.analysis.diff.models import diff
from tb_modelview.analysis.diff.result import Diff
from tb_modelview.analysis.diff.values import Side, read_all
from tb_modelview.analysis.diff.weight_pairs import compared_weights, scalar_weights
from tb_modelview.analysis.overview.inspection import overview, sizes
from tb_modelview.analysis.targets.check import check
from tb_modelview.analysis.targets.faults.loaders import faults
from tb_modelview.analysis.weights.store import model_weights
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding
from tb_modelview.formats.dtypes import is_float
from tb_modelview.memo import Memo
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.compare import CompareOptions, run_side_by_side
from tb_modelview.operations.gate.policy import DEFAULT_TARGETS, Policy
from tb_modelview.operations.writing import Progress

Check = Callable[[], Iterable[Finding]]


@dataclass(frozen=True, kw_only=True)
class Release:
    model: StoredModel
    meta: MetaGraph
    metas: list[MetaGraph]  # all, unless one was picked
    base: MetaGraph | None
    is_picked: bool
    running: dict[str, Any]  # further fields of RunOptions
    _diffs: Memo = field(default_factory=lambda: Memo(most=1))

    def diff_from(self, base: MetaGraph) -> Diff:
        """Kept, since a report shows it too."""
        return self._diffs.get(base, lambda: diff(base, self.meta, is_picked=self.is_picked))


class Steps:
    def __init__(self, release: Release, policy: Policy, progress: Progress) -> None:
        self._release, self._policy, self._progress = release, policy, progress
        self._meta = release.meta
        # A TFLite or Keras file has no target but its own runtime. One that is named is refused.
        is_skipped = self._meta.model.is_foreign and policy.targets is DEFAULT_TARGETS
        self._targets = () if is_skipped else policy.targets
        self.changes: tuple[str, ...] = ()
        self.outputs: tuple[OutputDifference, ...] | None = None

    def all(self) -> Iterator[tuple[str, Check]]:
        release, policy = self._release, self._policy
        yield "files", self._files
        yield "audit", lambda: (found for meta in release.metas for found in audit(meta).findings)
        yield "weights", self._weights
        for target in self._targets:
            yield f"target {target}", partial(self._target, target)
        if policy.max_parameters is not None:
            yield "max_parameters", partial(self._parameters, policy.max_parameters)
        if policy.max_flops is not None:
            yield "max_flops", partial(self._flops, policy.max_flops)
        if policy.max_bytes is not None:
            yield "max_bytes", partial(self._bytes, policy.max_bytes)
        if release.base:
            yield "changes", partial(self._changes, release.base)
        if policy.inputs and release.base:
            yield "drift", partial(self._drift, release.base)
        elif policy.inputs:
            yield "outputs", self._outputs

    def _files(self) -> Iterator[Finding]:
        yield from overview(self._release.model, self._release.metas).findings
        # Each target looks for what stops any loader.
        if not self._targets and not self._meta.model.is_foreign:
            yield from faults(self._meta, "python", True)

    def _weights(self) -> Iterator[Finding]:
        side = Side(model_weights(self._meta))
        read_all(side, [*compared_weights(side.store), *scalar_weights(self._meta)])
        yield from unread.gaps(side, None)
        yield from unread.bad_numbers(side)
        # Its weights are baked into a program. Without jaxlib, nobody expects them to be read.
        for finding in side.store.listing.findings:
            if finding.code == "payload-unread":
                yield finding if finding.severity == "info" else replace(finding, severity="error")

    def _target(self, target: str) -> Iterable[Finding]:
        return check(self._meta, target).findings

    def _parameters(self, budget: float) -> Iterator[Finding]:
        listing = model_weights(self._meta).listing
        count = listing.parameter_count
        if count is None:
            raise Refused("The number of parameters is unknown, since the weights cannot be read.")
        yield from _over(count, budget, f"The model has {count:,} parameters")
        if count + listing.elements_by_role.get("constant", 0) > budget:
            doubts = (f for f in listing.findings if f.code == "uncounted-constants")
            yield from (replace(finding, severity="warning") for finding in doubts)

    def _flops(self, budget: float) -> Iterator[Finding]:
        key = self._meta.signature(self._policy.signature).key
        costs = node_costs(self._meta, Subject(key), self._policy.input_shapes)
        if not costs.complete and costs.flops <= budget:
            causes = " ".join(finding.message for finding in costs.findings())
            step = "If an input's size is open, give input_shapes in the policy."
            raise Refused(f"Only a floor of {costs.flops:,} FLOPs is known. {causes} {step}")
        amount = f"{'' if costs.complete else 'at least '}{costs.flops:,}"
        return _over(costs.flops, budget, f'A call of "{key}" takes {amount} FLOPs')

    def _bytes(self, budget: float) -> Iterator[Finding]:
        size = sizes(self._release.model).total
        return _over(size, budget, f"The model's files hold {size:,} bytes")

    def _changes(self, base: MetaGraph) -> Iterator[Finding]:
        found = self._release.diff_from(base)
        self.changes = ("No difference.",) if found.identical else found.summary
        # The other steps tell what is wrong with the new model by itself.
        yield from (finding for finding in found.findings if not unread.is_of_the_new(finding))
        if not found.complete:
            done = "matched" if "unmatched" in found.weight_counts else "read"
            raise Refused(
                f"Not all of the two models could be {done}, so they were not fully compared."
            )

    def _drift(self, base: MetaGraph) -> Iterator[Finding]:
        policy = self._policy
        options = CompareOptions(
            signature=policy.signature,
            run=True,
            atol=policy.atol,
            rtol=policy.rtol,
            running={**self._release.running, "inputs": policy.inputs},
        )
        self.outputs = run_side_by_side(base, self._meta, options, self._progress).outputs
        for output in self.outputs:
            if not output.is_finite:  # a waiver of drift must not cover this
                yield _not_finite(output.key)
            if not output.matches:
                remedy = "waive it" if output.note else "raise atol or rtol in the policy"
                step = f"If the change is meant, {remedy}."
                yield Finding("drift", "error", _drift_message(output), next_step=step)

    def _outputs(self) -> Iterator[Finding]:
        """With nothing to compare with, it must at least run and give numbers."""
        from tb_modelview.operations.run import RunOptions, run

        policy = self._policy
        options = RunOptions(
            signature=policy.signature, inputs=policy.inputs, **self._release.running
        )
        result = run(self._meta, options, self._progress)
        yield from result.findings
        for key, array in result.arrays.items():
            if is_float(array.dtype.name) and not np.isfinite(array).all():
                yield _not_finite(key)


def _not_finite(key: str) -> Finding:
    return Finding("nan-output", "error", f'The output "{key}" has NaN or Inf.')


def _over(amount: int, budget: float, sentence: str) -> Iterator[Finding]:
    if amount > budget:
        yield Finding("over-budget", "error", f"{sentence}, over the budget of {budget:,.0f}.")


def _drift_message(output: OutputDifference) -> str:
    if output.note:
        return f'The output "{output.key}" does not match. {output.note}'
    message = f'The output "{output.key}" moved by up to {output.largest:.3g}'
    if output.worst_rows:
        message += f", most in row {output.worst_rows[0].row:,}"
    if output.top_class_changed:
        message += f"; the top class changed in {output.top_class_changed * 100:.3g}% of the rows"
    return f"{message}."
