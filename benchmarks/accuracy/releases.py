"""Compare `check --target tf:X.Y --device cpu` with really loading and running in that release.

Models that only `convert --for` can repair are repaired and tried too.
Usage: python -m benchmarks.accuracy.releases ROOT...
"""

import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import tb_modelview
from benchmarks.accuracy.corpus import saved_model_folders
from tb_modelview.analysis.calling.sample_inputs import sample_inputs
from tb_modelview.model.signatures import dense_parts
from tb_modelview.operations.opening import open_model
from tb_modelview.storage.locate import locate
from tools.environments import RELEASES, tensorflow_environment


def job(path: Path) -> str:
    meta = open_model(locate(path)).select()
    feeds, fetches = {}, []
    if meta.signatures:
        signature = meta.signature()
        specs, fetches = (
            dense_parts(signature.inputs),
            [s.name for s in dense_parts(signature.outputs).values()],
        )
        for key, array in sample_inputs(meta, signature).items():
            value = np.vectorize(bytes.hex, [object])(array) if array.dtype == object else array
            feeds[specs[key].name] = (key, specs[key].dtype, value.tolist())
    return json.dumps(
        [str(path), meta.tags, meta.signature().key if meta.signatures else None, feeds, fetches]
    )


def compare(release: str, scratch: Path) -> Counter:
    cases = list(saved_model_folders())
    for name, path in list(cases):
        check = tb_modelview.open(path).check(f"tf:{release}")
        codes = {finding.code for finding in check.findings if finding.severity == "blocker"}
        if codes and codes <= {"unknown-attribute-at-default", "missing-hint-op"}:
            repaired = scratch / release / name
            tb_modelview.open(path).convert(repaired, for_target=f"tf:{release}")
            cases.append((f"{name} (repaired)", repaired))
    command = [tensorflow_environment(release), Path(__file__).with_name("try_loading.py")]
    jobs = "\n".join(job(path) for _, path in cases)
    lines = subprocess.run(
        command, input=jobs, capture_output=True, text=True, cwd=scratch
    ).stdout.splitlines()
    errors = [json.loads(line) for line in lines if line.startswith(("null", '"'))]
    totals = Counter()
    for (name, path), error in zip(cases, errors, strict=True):
        check = tb_modelview.open(path).check(f"tf:{release}", device="cpu")
        outcome = (
            f"{'blocked' if check.verdict == 'blocked' else 'passed'}, "
            f"{'fails' if error else 'runs'}"
        )
        totals[outcome + " (repaired)" * name.endswith(")")] += 1
        if outcome in ("blocked, runs", "passed, fails"):
            print(
                f"  {release} {name}: {outcome}: "
                f"{[f.code for f in check.findings]} {(error or '')[:260]}"
            )
    return totals


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for release in ("1.15", "2.8", RELEASES[-1]):
            print(release, dict(compare(release, Path(folder))), flush=True)
