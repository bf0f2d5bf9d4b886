"""The child's part in comparing two models layer by layer.

The new model's child writes its inner tensors down. The old model's reads them beside its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tb_modelview.analysis.diff.result import LayerError
from tb_modelview.analysis.diff.stages.errors import Sample, layer_errors
from tb_modelview.analysis.diff.stages.points import Point
from tb_modelview.runtime.batches import Batch, read_batches, write_batches
from tb_modelview.runtime.exchange import Job, report
from tb_modelview.runtime.feeding import Caller


def _first_rows(job: Job) -> Iterator[Batch]:
    """A batch is cut only where the signature leaves its size open."""
    feed, left = job.options["feed"], job.options["layers"]["rows"]
    for batch in read_batches(Path(feed["path"])):
        if batch.by_row and (batch.rows or 0) > left and job.options["layers"]["may_cut"]:
            batch = replace(batch, arrays=batch.taking(slice(left)), rows=left)
        yield batch
        left -= batch.rows or left
        if left <= 0:
            return


def tap(caller: Caller, job: Job) -> dict[str, Any]:
    plan = job.options["layers"]
    report("running it layer by layer")
    old, new = ([Point(**point) for point in plan[side]] for side in ("old", "new"))
    path = Path(plan["path"])
    if plan["side"] == "new":
        wanted = [point.tensor for point in new]
        write_batches(
            path,
            (Batch(arrays=caller.inner_values(b.arrays, wanted, {})) for b in _first_rows(job)),
        )
        return {}
    wanted, counts = [point.tensor for point in old], []

    def samples() -> Iterator[Sample]:
        for batch, theirs in zip(_first_rows(job), read_batches(path), strict=False):
            counts.append(batch.rows or 1)
            values = dict(theirs.arrays)
            for name in values.keys() & plan["postponed"].keys():
                scale, shift = np.array(plan["postponed"][name], np.float32)
                values[name] = values[name] * scale + shift
            yield Sample(partial(caller.inner_values, batch.arrays, wanted), values)

    rows: list[LayerError] = layer_errors(old, new, samples(), plan["has_same_names"])
    return {"layers": rows, "layer_rows": sum(counts)}
