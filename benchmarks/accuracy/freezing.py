"""Freeze the default signature of every SavedModel, and print each outcome and their counts.

Usage: python -m benchmarks.accuracy.freezing ROOT...
"""

import re
import tempfile
import textwrap
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tb_modelview
from benchmarks.accuracy.corpus import models


def row(name: str, path: Path) -> str | None:
    model = tb_modelview.open(path)
    signatures = [s.signature for s in model.signatures().signatures if not s.signature.inferred]
    if not signatures:
        return None
    try:
        with tempfile.TemporaryDirectory() as folder:
            frozen = model.freeze(f"{folder}/frozen.pb", signature=signatures[0].key)
        outcome = f"verified, largest difference {frozen.largest_difference or 0:.1g}"
        if not frozen.verified:
            outcome = f"{'not verified' if frozen.path else 'MISMATCH'}: {frozen.reason}"
    except tb_modelview.ModelViewError as error:
        outcome = f"refused: {error}"
    outcome = re.sub(r"/\S*tb-modelview-\w+/model/", "", outcome.replace(str(path), "the model"))
    return (
        f"| `{name}` | `{signatures[0].key}` | {textwrap.shorten(outcome, 190, placeholder=' …')} |"
    )


if __name__ == "__main__":
    print("| Model | Signature | Outcome |\n|---|---|---|")
    outcomes = Counter()
    with ThreadPoolExecutor(2) as threads:
        for line in filter(None, threads.map(lambda found: row(*found), models("saved_model"))):
            print(line, flush=True)
            outcomes[re.match(r"[a-zA-Z ]+", line.split(" | ")[2])[0]] += 1
    print(f"\n{dict(outcomes)}")
