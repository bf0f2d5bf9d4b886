"""One verdict for one target."""

from dataclasses import dataclass, replace
from typing import Literal

from tb_modelview.analysis.structure.packaging import variable_findings
from tb_modelview.analysis.structure.soundness import graph_findings
from tb_modelview.analysis.targets import converters
from tb_modelview.analysis.targets.cpu import cpu_findings
from tb_modelview.analysis.targets.op_list_file import op_list_findings
from tb_modelview.analysis.targets.serving import serving_findings
from tb_modelview.analysis.targets.tensorflow import Oldest, load_findings, oldest_release
from tb_modelview.analysis.weights.variables import restore_findings, uninitialized_tables
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding, worst_first
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.op_groups import PYTHON_CALLBACKS
from tb_modelview.model.releases import Release, release_named, releases
from tb_modelview.storage.locate import locate

TARGET_FORMS = "tf:X.Y, serving:X.Y, tflite, onnx, tfjs, oplist:FILE"
# Python's loader gets past these; the C++ loader that TF Serving uses does not.
_ONLY_BLOCK_SERVING = (
    "variable-never-restored",
    "signature-tensor-missing",
    "tables-not-initialized",
)


@dataclass(frozen=True, kw_only=True)
class Check:
    target: str
    verdict: Literal["ok", "warning", "blocked"]
    prediction: bool  # not taken from the target's own tables alone
    basis: str
    oldest_tensorflow: Oldest
    findings: tuple[Finding, ...]
    signatures: tuple[converters.SignatureSupport, ...]


def default_targets() -> list[str]:
    newest = releases()[-1].name
    return ["tf:1.15", "tf:2.8", "tf:2.15", f"tf:{newest}", f"serving:{newest}", *converters.NAMES]


def check(meta: MetaGraph, target: str, device: str | None = None) -> Check:
    family, _, argument = target.partition(":")
    if device not in (None, "cpu"):
        raise Refused(f'There is no kernel table for "{device}". The one device is cpu.')
    support: list[converters.SignatureSupport] = []
    if family in ("tf", "serving"):
        release = release_named(argument or "latest")
        target, basis = f"{family}:{release.name}", f"TensorFlow {release.version}"
        findings = _tensorflow(meta, release, family == "serving")
        findings += cpu_findings(meta, release) if device else []
    elif target in converters.NAMES:
        basis, findings = converters.table_version(target), []
        if meta.model.kind == "saved_model" and not meta.signatures:
            findings.append(
                Finding(
                    "no-signature",
                    "blocker",
                    "There is no signature to convert.",
                    next_step="Export with `signatures=`.",
                )
            )
        else:
            for signature, found in converters.converter_support(meta, target):
                support.append(signature)
                findings += found
    elif family == "oplist" and argument:
        basis, findings = argument, op_list_findings(meta, locate(argument).open())
    else:
        raise Refused(f'No target "{target}". The targets are: {TARGET_FORMS}.')
    severities = {finding.severity for finding in findings}
    verdict: Literal["ok", "warning", "blocked"] = "warning" if severities - {"info"} else "ok"
    verdict = "blocked" if "blocker" in severities else verdict
    is_prediction = family not in ("tf", "oplist")
    return Check(
        target=target,
        verdict=verdict,
        prediction=is_prediction,
        basis=basis,
        oldest_tensorflow=oldest_release(meta),
        findings=worst_first(findings),
        signatures=tuple(support),
    )


def _tensorflow(meta: MetaGraph, release: Release, is_serving: bool) -> list[Finding]:
    findings = load_findings(meta, release)
    for finding in (
        *graph_findings(meta),
        *variable_findings(meta),
        *restore_findings(meta),
        *uninitialized_tables(meta),
    ):
        is_skipped = finding.code == "missing-checkpoint-key" and bool(meta.object_graph.nodes)
        blocks = is_serving or not (is_skipped or finding.code in _ONLY_BLOCK_SERVING)
        findings.append(replace(finding, severity="blocker" if blocks else "warning"))
    if is_serving:
        if not release.ignores_unknown_attributes:
            for index, finding in enumerate(findings):
                if finding.code == "unknown-attribute-at-default":
                    findings[index] = replace(finding, severity="blocker")
        return [*findings, *serving_findings(meta)]
    if callbacks := tuple(node.origin for node in meta.graph.nodes_with_op(PYTHON_CALLBACKS)):
        message = "The graph calls Python code that is not in the export: it loads, but cannot run."
        findings.append(
            Finding(
                "python-callback",
                "warning",
                message,
                nodes=callbacks,
                next_step="Rewrite it with TensorFlow ops.",
            )
        )
    return findings
