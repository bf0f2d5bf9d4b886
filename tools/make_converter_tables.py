"""Write what TFLite, tf2onnx and TensorFlow.js support, from those projects' own packages.

Usage: python -m tools.make_converter_tables. Probing TFLite takes some minutes.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from tools.environments import CACHE
from tools.make_release_tables import write_table

PROBES = Path(__file__).parent / "probes"
_MOST_CRASHES = 100


def tflite() -> Any:
    """For each op that is built in, its answer in each case; and the ops that never are."""
    log = CACHE / "tflite-cases.jsonl"
    command = [sys.executable, "-m", "tools.probes.tflite", log]
    if all(subprocess.run(command, capture_output=True).returncode for _ in range(_MOST_CRASHES)):
        sys.exit(f"The TFLite probe keeps failing: {command}")
    header, *rows = map(json.loads, log.read_text().splitlines())
    cases: dict[str, dict[str, bool]] = {}
    for row in rows:
        answers = cases.setdefault(row["op"], {})
        if row["built_in"] is not None:
            answers[row["case"]] = row["built_in"]
    return {
        "version": header["version"],
        "fallback": header["flex"],
        "built_in": {op: answers for op, answers in cases.items() if any(answers.values())},
        "untried": sorted(op for op, answers in cases.items() if not answers),
    }


def onnx() -> Any:
    return json.loads(subprocess.check_output([sys.executable, PROBES / "onnx_ops.py"]))


def tfjs() -> Any:
    folder = CACHE / "tensorflowjs"
    install = ["pip", "install", "--quiet", "--no-deps", "--target", str(folder), "tensorflowjs"]
    subprocess.run([sys.executable, "-m", "uv", *install], check=True)
    lists = folder.glob("tensorflowjs/op_list/*.json")
    ops = {op["tfOpName"] for path in lists for op in json.loads(path.read_text())}
    version = next(folder.glob("tensorflowjs-*.dist-info")).stem.partition("-")[2]
    return {"version": version, "built_in": sorted(ops), "fallback": []}


if __name__ == "__main__":
    write_table("converters", {"onnx": onnx(), "tfjs": tfjs(), "tflite": tflite()})
