"""Compare the `tflite` and `onnx` predictions with the real converters, on each default signature.

Models that the converter's own TensorFlow cannot load for want of files are left out.
Usage: python -m benchmarks.accuracy.converters ROOT...
"""

import subprocess
from pathlib import Path

import tb_modelview
from benchmarks.accuracy.corpus import saved_model_folders
from tools.environments import RELEASES, converter_environment, tensorflow_environment

_INCOMPLETE = {"missing-variables", "missing-shard", "no-signature", "missing-checkpoint-key"}


def really(target: str, lines: list[str]) -> list[str]:
    python = converter_environment() if target == "onnx" else tensorflow_environment(RELEASES[-1])
    results: list[str] = []
    while len(results) < len(lines):
        rest = "".join(lines[len(results) :])
        command = [python, Path(__file__).with_name("try_converting.py")]
        out = subprocess.run(command, input=rest, capture_output=True, text=True, errors="replace")
        results += [line[7:] for line in out.stdout.splitlines() if line.startswith("RESULT ")]
        if len(results) < len(lines):
            results.append("unsupported (it crashed)")
    return results


def compare(target: str) -> None:
    cases, lines = [], []
    for name, path in saved_model_folders():
        model = tb_modelview.open(path)
        if _INCOMPLETE.isdisjoint(finding.code for finding in model.inspect().findings):
            key, tags = (
                model.signatures().signatures[0].signature.key,
                model.inspect().meta_graphs[0].tags,
            )
            ops = next(s.ops for s in model.check(target).signatures if s.signature == key)
            needs_more = "fallback" if target == "tflite" else "unsupported"
            predicted = (
                "unsupported"
                if ops["unsupported"]
                else needs_more
                if ops["fallback"]
                else "built_in"
            )
            cases.append(
                (name, "unknown" if ops["unknown"] and predicted == "built_in" else predicted, ops)
            )
            lines.append(f"{target}\t{path}\t{','.join(tags)}\t{key}\n")
    agreed = 0
    for (name, predicted, ops), result in zip(cases, really(target, lines), strict=True):
        agreed += result.startswith(predicted)
        if not result.startswith(predicted):
            print(f"  {name}: predicted {predicted} {ops.get(predicted, ())[:5]}, but {result}")
    print(f"{target}: {agreed} of {len(cases)} agree ({agreed / len(cases):.0%})", flush=True)


if __name__ == "__main__":
    compare("tflite")
    compare("onnx")
