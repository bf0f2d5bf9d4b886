"""Running a gate's steps, and judging their findings by its policy."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field

from tb_modelview.analysis.calling.comparison import OutputDifference
from tb_modelview.errors import Changed, ModelViewError, Refused
from tb_modelview.findings import Finding, worst_first
from tb_modelview.operations.compare import set_options
from tb_modelview.operations.gate.policy import Policy
from tb_modelview.operations.gate.steps import Check, Release, Steps
from tb_modelview.operations.writing import Progress
from tb_modelview.phrases import listed
from tb_modelview.results import OPTIONAL

_FAILING = frozenset({"blocker", "high", "breaking", "error"})
_WARNING = frozenset({"medium", "warning"})
_POLICY_STEP = "policy"


@dataclass(frozen=True, kw_only=True)
class GateFinding(Finding):
    steps: tuple[str, ...]  # that found it; if it fails the gate, those that it fails
    fails: bool  # the gate, or would without its waiver
    reason: str | None = field(default=None, metadata=OPTIONAL)  # of its waiver


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str
    passed: bool


@dataclass(frozen=True, kw_only=True)
class Gate:
    passed: bool
    model: str
    base: str | None
    steps: tuple[Step, ...]
    findings: tuple[GateFinding, ...]  # all but the waived
    waived: tuple[GateFinding, ...]
    changes: tuple[str, ...]  # since the base, in sentences
    outputs: tuple[OutputDifference, ...] | None  # if both were run


def gate(release: Release, policy: Policy, progress: Progress) -> Gate:
    if not policy.inputs and (idle := set_options(release.running)):
        raise Refused(f"The policy names no inputs, so this would have no effect: {listed(idle)}.")
    release.meta.signature(policy.signature)
    steps = Steps(release, policy, progress)
    found: dict[str, list[Finding]] = {}
    for name, check in steps.all():
        progress(name)
        found[name] = _findings_of(name, check)
    if remarks := list(_remarks(policy, release, {f.code for fs in found.values() for f in fs})):
        found[_POLICY_STEP] = remarks
    judged = list(_judged(found, policy))
    failed = {step for f in judged if f.fails and f.reason is None for step in f.steps}
    return Gate(
        passed=not failed,
        model=str(release.model),
        base=str(release.base.model) if release.base else None,
        steps=tuple(Step(name=name, passed=name not in failed) for name in found),
        findings=worst_first(finding for finding in judged if finding.reason is None),
        waived=worst_first(finding for finding in judged if finding.reason is not None),
        changes=steps.changes,
        outputs=steps.outputs,
    )


def _findings_of(name: str, check: Check) -> list[Finding]:
    found: list[Finding] = []
    try:
        for finding in check():
            found.append(finding)
    except Changed:
        raise
    except ModelViewError as error:
        found.append(Finding("step-failed", "error", f'The step "{name}" could not run. {error}'))
    return found


def _remarks(policy: Policy, release: Release, codes: set[str]) -> Iterator[Finding]:
    """What the policy says to no effect."""
    has_tolerance = policy.atol is not None or policy.rtol is not None
    if (policy.inputs or has_tolerance) and not (policy.inputs and release.base):
        lacking = "there is no base" if policy.inputs else "the policy names no inputs"
        yield Finding("drift-not-measured", "warning", f"Drift was not measured, since {lacking}.")
        codes = {*codes, "drift-not-measured"}
    for code in dict.fromkeys(waiver.code for waiver in policy.waive):
        if code not in codes:
            near = difflib.get_close_matches(code, codes, 1)
            step = f'Is it "{near[0]}"?' if near else "Take it out of the policy."
            message = f'The waiver of "{code}" matches no finding.'
            yield Finding("unused-waiver", "warning", message, next_step=step)


def _judged(found: dict[str, list[Finding]], policy: Policy) -> Iterator[GateFinding]:
    failing = _FAILING | _WARNING if policy.fail_on_warning else _FAILING
    reasons = {waiver.code: waiver.reason for waiver in reversed(policy.waive)}
    # A fault in the files turns up in several steps. It is told once, at its worst.
    alike: dict[tuple[str, str], list[tuple[str, Finding]]] = {}
    for step, findings in found.items():
        for finding in findings:
            alike.setdefault((finding.code, finding.message), []).append((step, finding))
    for sightings in alike.values():
        worst = worst_first(finding for _, finding in sightings)[0]
        fails = worst.severity in failing
        steps = {
            step: None for step, finding in sightings if (finding.severity in failing) == fails
        }
        yield GateFinding(
            **vars(worst), steps=tuple(steps), fails=fails, reason=reasons.get(worst.code)
        )
