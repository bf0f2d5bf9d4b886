"""Compare the `tflite` or `onnx` prediction with the real converter, on each default signature.

Usage: python -m benchmarks.accuracy.verdicts.converters TARGET ROOT...
"""

import sys
from collections import Counter
from pathlib import Path

import tb_modelview
from benchmarks.accuracy.corpus import saved_model_folders
from benchmarks.accuracy.verdicts.workers import ask
from tb_modelview.operations.opening import open_model
from tb_modelview.storage.locate import locate


def predicted(model: tb_modelview.Model, target: str, key: str) -> tuple[str, list[str]]:
    """One of the converter's outcomes, or unknown; and why."""
    findings = [f for f in model.check(target).findings if key in (f.signatures or [key])]
    codes = {finding.code for finding in findings}
    reasons = [finding.message for finding in findings]
    if any(finding.severity == "blocker" for finding in findings):
        return "unsupported", reasons
    if "support-unknown" in codes:
        return "unknown", reasons
    if "needs-fallback" in codes:  # the real tf2onnx is asked without its extensions
        return "fallback" if target == "tflite" else "unsupported", reasons
    return "built_in", reasons


def compare(target: str, folders: list[Path]) -> tuple[Counter, list[str]]:
    """How often each real outcome was predicted rightly or not, and a line for each miss."""
    jobs = []
    for folder in folders:
        meta = open_model(locate(folder)).select()
        if meta.signatures:
            jobs.append([str(folder), list(meta.tags), meta.signature().key])
    tally, misses = Counter(), []
    for (path, _, key), real in zip(
        jobs, ask("converting", target, jobs, "unsupported"), strict=True
    ):
        ours, reasons = predicted(tb_modelview.open(path), target, key)
        tally[real.outcome, ours == real.outcome] += 1
        if ours != real.outcome:
            misses.append(f"{path}: {ours} {reasons}, but {real.outcome}: {real.reason[:900]}")
    return tally, misses


if __name__ == "__main__":
    target = sys.argv.pop(1)
    tally, misses = compare(target, [path for _, path in saved_model_folders()])
    print(*misses, sep="\n")
    for outcome in ("built_in", "fallback", "unsupported"):
        print(
            f"{outcome}: {tally[outcome, True]} of {tally[outcome, True] + tally[outcome, False]}"
        )
    print(f"{target}: {1 - len(misses) / tally.total():.1%} of {tally.total()} agree")
