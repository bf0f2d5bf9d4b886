"""Compare the audit with modelscan. Nothing is loaded or run by either.

Usage: python -m benchmarks.accuracy.audit ROOT...
"""

import json
import subprocess

import tb_modelview
from benchmarks.accuracy.corpus import saved_model_folders
from tools.environments import environment

_SCAN = """
import json, sys
from modelscan.modelscan import ModelScan
for path in sys.argv[1:]:
    issues = ModelScan().scan(path)["issues"]
    print("FOUND", json.dumps(sorted({issue["operator"] for issue in issues})))
"""

if __name__ == "__main__":
    models = list(saved_model_folders())
    python = environment("modelscan", "3.11", "modelscan[tensorflow]")
    printed = subprocess.run(
        [python, "-c", _SCAN, *(path for _, path in models)], capture_output=True, text=True
    )
    theirs = [
        json.loads(line[6:]) for line in printed.stdout.splitlines() if line.startswith("FOUND")
    ]
    for (name, path), operators in zip(models, theirs, strict=True):
        ours = [f"{f.code} ({f.severity})" for f in tb_modelview.open(path).audit().findings]
        if operators or ours:
            print(
                f"| `{name}` | {', '.join(operators) or 'nothing'} "
                f"| {', '.join(ours) or 'nothing'} |"
            )
    print(f"{len(models)} models")
