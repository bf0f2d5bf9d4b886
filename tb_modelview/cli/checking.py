"""Commands that judge one model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tb_modelview.cli import console
from tb_modelview.cli.arguments import EXECUTION, MODEL, Arguments, command, execution_of, model_of
from tb_modelview.cli.console import emit, say
from tb_modelview.errors import Refused
from tb_modelview.phrases import listed

if TYPE_CHECKING:
    from tb_modelview.analysis.audit.auditor import Audit
    from tb_modelview.analysis.targets.check import Check

_VERDICTS = {
    "ok": "no blocker found",
    "warning": "no blocker found, but see the warnings",
    "blocked": "blocked",
}


def register(commands: Any) -> None:
    parser = command(commands, "check", check, f"{MODEL} signature shapes {EXECUTION}")
    targets = (
        "tf:X.Y, serving:X.Y, tflite, onnx, tfjs, opencv or oplist:FILE (default: "
        "the newest tf); repeatable"
    )
    parser.add_argument("--target", action="append", metavar="T", help=targets)
    parser.add_argument("--device", choices=["cpu"], help="also require kernels for this device")
    confirming = "really load and call the model, or really convert it, in a child process"
    parser.add_argument("--confirm", action="store_true", help=confirming)
    parser.add_argument("--inputs", metavar="FILE", help="inputs for --confirm (default: made up)")
    command(commands, "audit", audit, MODEL)


def check(arguments: Arguments) -> int:
    """Tell whether a model will load on a target. Exits 1 on a blocker."""
    model = model_of(arguments)
    options = {**execution_of(arguments), "inputs": arguments.inputs}
    if not arguments.confirm and (
        arguments.inputs or options["signature"] or options["input_shapes"]
    ):
        raise Refused("--inputs, --signature and --input-shape are for a trial. Add --confirm.")
    options.update(device=arguments.device, confirm=arguments.confirm, progress=console.progress())
    results = [model.check(target, **options) for target in arguments.target or ["tf:latest"]]
    together = {
        "findings": [finding for result in results for finding in result.findings],
        "checks": results,
    }
    emit(
        arguments.json,
        results[0] if len(results) == 1 else together,
        lambda _: _show_checks(results),
    )
    return any(result.verdict == "blocked" for result in results)


def _show_checks(results: list[Check]) -> None:
    oldest = results[0].oldest_tensorflow
    line = f"Oldest TensorFlow that loads this: {oldest.release or 'none'}"
    if oldest.with_repairs not in (None, oldest.release):
        line += f" ({oldest.with_repairs} after `convert --for tf:{oldest.with_repairs}`)"
    say(line + (", once its faults are mended" if oldest.release and oldest.has_faults else ""))
    for finding in oldest.held_by[:5]:
        say(f"  {finding.message} {listed(finding.nodes, 1)}")
    for result in results:
        say("", f"{result.target}: {_VERDICTS[result.verdict]} ({_basis(result)})")
        if result.trial and result.trial.passed:
            say(f"  {result.trial.message}")
        for support in result.signatures:
            say(
                f"  {support.signature}: "
                + ", ".join(
                    f"{len(ops)} {kind.replace('_', ' ')}"
                    for kind, ops in support.ops.items()
                    if ops
                )
            )
        console.findings(result.findings)


def _basis(result: Check) -> str:
    if result.trial is None:
        return f"predicted from {result.basis}"
    if result.trial.conclusive:
        return f"confirmed by {result.basis}"
    return f"inconclusive: {result.basis} failed, perhaps only on the made-up inputs"


def audit(arguments: Arguments) -> int:
    """Look for ops that touch files, the network or Python. Exits 1 on a high finding."""
    result = model_of(arguments).audit()
    emit(arguments.json, result, _show_audit)
    return any(finding.severity == "high" for finding in result.findings)


def _show_audit(result: Audit) -> None:
    console.findings(result.findings)
    say(
        f"{'Looked for' if result.findings else 'Found none of these'}: "
        f"{'; '.join(result.looked_for)}."
    )
