"""One verdict for one target."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from tb_modelview.analysis.targets.converters import support as converters
from tb_modelview.analysis.targets.devices import pinned_elsewhere
from tb_modelview.analysis.targets.faults.in_python import python_faults
from tb_modelview.analysis.targets.faults.loaders import Loader, faults, is_built
from tb_modelview.analysis.targets.kernels import kernel_findings
from tb_modelview.analysis.targets.op_list_file import op_list_findings
from tb_modelview.analysis.targets.opencv import verdict as opencv
from tb_modelview.analysis.targets.programs import program_findings
from tb_modelview.analysis.targets.reporting import told_once
from tb_modelview.analysis.targets.serving.server import serving_findings
from tb_modelview.analysis.targets.serving.stock import as_the_server_has
from tb_modelview.analysis.targets.tensorflow import (
    Oldest,
    oldest_release,
    usage_findings,
    usages,
    version_findings,
)
from tb_modelview.analysis.targets.xla import xla_findings
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding, worst_first
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.op_groups import PYTHON_CALLBACKS
from tb_modelview.model.questions import require_answer
from tb_modelview.model.releases import Release, release_named, releases
from tb_modelview.storage.locate import locate

TARGET_FORMS = "tf:X.Y, serving:X.Y, tflite, onnx, tfjs, opencv, oplist:FILE"
Verdict = Literal["ok", "warning", "blocked"]


@dataclass(frozen=True, kw_only=True)
class Trial:
    passed: bool
    runtime: str
    message: str
    conclusive: bool = True  # not if it failed on made-up inputs, for no cause that was foreseen


@dataclass(frozen=True, kw_only=True)
class Check:
    target: str
    verdict: Verdict
    prediction: bool  # not taken from the target's own tables alone, nor from a trial
    basis: str
    oldest_tensorflow: Oldest
    findings: tuple[Finding, ...]
    signatures: tuple[converters.SignatureSupport, ...]
    trial: Trial | None = None


def default_targets() -> list[str]:
    newest = releases()[-1].name
    return ["tf:1.15", "tf:2.8", "tf:2.15", f"tf:{newest}", f"serving:{newest}", *converters.NAMES]


def full_name(target: str) -> str:
    """With the number of its release, which `tf` and `tf:latest` leave out."""
    family, _, release = target.partition(":")
    is_released = family in ("tf", "serving")
    return f"{family}:{release_named(release or 'latest').name}" if is_released else target


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    if "blocker" in severities:
        return "blocked"
    return "warning" if severities - {"info"} else "ok"


def require_target(target: str) -> None:
    family, _, argument = target.partition(":")
    if family in ("tf", "serving"):
        release_named(argument or "latest")
    elif target not in (*converters.NAMES, "opencv") and not (family == "oplist" and argument):
        raise Refused(f'No target "{target}". The targets are: {TARGET_FORMS}.')


def check(
    meta: MetaGraph,
    target: str,
    device: str | None = None,
    checksums: bool = True,
    optimizer: opencv.Optimizer | None = None,
) -> Check:
    require_answer(meta.model, "check")
    require_target(target)
    family, _, argument = target.partition(":")
    if device not in (None, "cpu"):
        raise Refused(f'There is no kernel table for "{device}". The one device is cpu.')
    support: list[converters.SignatureSupport] = []
    if family in ("tf", "serving"):
        release = release_named(argument or "latest")
        target, basis = full_name(target), f"TensorFlow {release.version}"
        judge = _on_the_server if family == "serving" else _in_python
        findings = judge(meta, release, device == "cpu", checksums)
    elif target in converters.NAMES:
        basis = converters.table_version(target)
        findings = faults(meta, "python", checksums)
        findings += [f for f in _on_loading(meta, releases()[-1], "python") if f.severity != "info"]
        findings += program_findings(meta, on_cpu=True)
        support, found = converters.converter_support(meta, target)
        findings += found
    elif target == "opencv":
        basis, findings = opencv.BASIS, opencv.opencv_findings(meta, optimizer)
    else:
        basis = argument
        findings = op_list_findings(meta, locate(argument).open()) + faults(meta, "c++", checksums)
    return Check(
        target=target,
        verdict=verdict_of(findings),
        prediction=family not in ("tf", "oplist"),
        basis=basis,
        oldest_tensorflow=replace(oldest_release(meta), has_faults=_is_broken(meta, checksums)),
        findings=worst_first(told_once(meta, findings)),
        signatures=tuple(support),
    )


def _is_broken(meta: MetaGraph, checksums: bool) -> bool:
    loaders: tuple[Loader, ...] = ("c++", "python")
    return all(verdict_of(faults(meta, loader, checksums)) == "blocked" for loader in loaders)


def _on_loading(meta: MetaGraph, release: Release, loader: Loader) -> Iterator[Finding]:
    is_lenient = loader == "python" and meta.object_graph.nodes and not release.loads_by_session
    for finding in version_findings(meta, release):
        yield replace(finding, severity="warning") if is_lenient else finding
    yield from xla_findings(meta, release)
    if loader == "python":
        yield from python_faults(meta, release)
    for usage in usages(meta):
        for finding in usage_findings(meta, release, usage):
            if loader == "python":
                yield finding
                continue
            if finding.code == "missing-op":
                finding = as_the_server_has(usage.sample.op, release, finding)
            is_strict = not release.ignores_unknown_attributes
            if finding.code == "unknown-attribute-at-default" and is_strict:
                finding = replace(finding, severity="blocker")
            if finding.severity == "blocker" and not is_built(meta, loader, finding.nodes):
                finding = replace(finding, severity="warning")
            yield finding


def _on_the_server(meta: MetaGraph, release: Release, on_cpu: bool, sums: bool) -> list[Finding]:
    findings = faults(meta, "c++", sums)
    is_sound = not any(finding.severity == "blocker" and finding.nodes for finding in findings)
    findings += _on_loading(meta, release, "c++")
    findings += kernel_findings(meta, release, on_cpu=on_cpu, places_all=True)
    findings += program_findings(meta, on_cpu=on_cpu)
    return [*findings, *serving_findings(meta, on_cpu=on_cpu, is_sound=is_sound)]


def _in_python(meta: MetaGraph, release: Release, on_cpu: bool, sums: bool) -> list[Finding]:
    loader: Loader = "c++" if release.loads_by_session else "python"
    findings = [*_on_loading(meta, release, "python"), *faults(meta, loader, sums)]
    findings += kernel_findings(meta, release, on_cpu=on_cpu, places_all=False)
    findings += program_findings(meta, on_cpu=on_cpu)
    findings += pinned_elsewhere(meta)
    callbacks = tuple(node.origin for node in meta.graph.nodes_with_op(PYTHON_CALLBACKS))
    if callbacks and not on_cpu:
        served = {node.origin for nodes in meta.served.values() for node in nodes}
        findings.append(
            Finding(
                "python-callback",
                "warning" if served.isdisjoint(callbacks) else "blocker",
                "The graph calls Python code that is not in the export: it loads, but cannot run.",
                nodes=callbacks,
                next_step="Rewrite it with TensorFlow ops.",
            )
        )
    return findings
