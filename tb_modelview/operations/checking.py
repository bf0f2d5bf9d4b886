"""Checking a target, with the advice that takes another job to find."""

from functools import partial

from tb_modelview.analysis.targets.check import Check, check
from tb_modelview.analysis.targets.opencv.verdict import Optimized
from tb_modelview.errors import Changed, ModelViewError
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import dense_parts


def advised_check(
    meta: MetaGraph, target: str, device: str | None = None, checksums: bool = True
) -> Check:
    """Without `checksums` no weight is read, and so nothing is frozen either."""
    optimizer = partial(_optimized, meta) if checksums else None
    checking = partial(check, meta, target, device, checksums, optimizer)
    if target.startswith("oplist"):  # a file of its own, which may have changed
        return checking()
    return meta.memo.get(("check", target, device, checksums), checking, lambda c: len(c.findings))


def _optimized(meta: MetaGraph, is_batch_fixed: bool) -> Optimized | str:
    from tb_modelview.analysis.freezing.steps import unbound_settings
    from tb_modelview.operations.freeze import graph_in_memory
    from tb_modelview.operations.freeze_plan import FreezeOptions, freeze_command

    try:
        specs = dense_parts(meta.signature().inputs) if is_batch_fixed else {}
        shapes = tuple(
            (key, (1, *spec.shape[1:]))
            for key, spec in specs.items()
            if spec.shape and spec.shape[0] < 0
        )
        settings = unbound_settings(meta.graph, meta.signature(), ())
        options = FreezeOptions(optimize=True, shapes=shapes, bind=settings)
        command = freeze_command(meta, "frozen.pb", options) if settings else None
        return Optimized(graph_in_memory(meta, options), command)
    except Changed:
        raise
    except ModelViewError as error:
        return str(error)
