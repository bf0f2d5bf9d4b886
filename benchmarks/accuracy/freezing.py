"""Freeze each model as it is and with --optimize, and print each outcome and their counts.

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
from benchmarks.tables import header, row


def outcome(path: Path, signature: str | None, optimize: bool) -> str:
    try:
        with tempfile.TemporaryDirectory() as folder:
            model = tb_modelview.open(path)
            frozen = model.freeze(f"{folder}/frozen.pb", signature=signature, optimize=optimize)
        told = f"verified, largest difference {frozen.largest_difference or 0:.1g}"
        if not frozen.verified:
            told = f"{'not verified' if frozen.path else 'MISMATCH'}: {frozen.reason}"
    except tb_modelview.ModelViewError as error:
        told = f"refused: {error}"
    told = re.sub(r"/\S*tb-modelview-\w+/model/", "", told.replace(str(path), "the model"))
    return textwrap.shorten(told, 190, placeholder=" …")


def outcomes(found: tuple[str, Path]) -> list[str]:
    name, path = found
    signatures = (each.signature for each in tb_modelview.open(path).signatures().signatures)
    key = next((signature.key for signature in signatures if not signature.inferred), None)
    return [f"`{name}`", key or "inferred", outcome(path, key, False), outcome(path, key, True)]


if __name__ == "__main__":
    header("Model", "Signature", "As it is", "Optimized")
    counts = Counter()
    with ThreadPoolExecutor(2) as threads:
        for cells in threads.map(outcomes, models("saved_model", "meta_graph", "graph_def")):
            row(*cells)
            counts[tuple(re.match(r"[a-zA-Z ]+", cell)[0] for cell in cells[2:])] += 1
    print(f"\n{dict(counts)}")
