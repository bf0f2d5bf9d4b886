"""One row of facts for each model under a root, on all cores or on a Dask cluster."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, field

from tb_modelview.errors import ModelViewError
from tb_modelview.model.signatures import Signature
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.discover import discover
from tb_modelview.operations.entries import Entry
from tb_modelview.operations.listing import ModelSummary
from tb_modelview.operations.opening import open_model
from tb_modelview.operations.writing import Progress
from tb_modelview.storage.locate import PathLike, locate

_BATCH = 8
_FEW = 4  # fewer models than this are done before worker processes would have started


@dataclass(frozen=True, kw_only=True)
class ScanRow:
    path: str
    kind: str
    error: str | None = None
    size: int | None = None
    tensorflow_version: str | None = None
    tags: tuple[str, ...] = ()
    signatures: dict[str, Signature] = field(default_factory=dict)
    node_count: int | None = None
    function_count: int | None = None
    parameter_count: int | None = None
    used_ops: tuple[str, ...] = ()


def model_row(summary: ModelSummary, model: StoredModel) -> ScanRow:
    """Of the serving meta graph, except that `used_ops` covers them all."""
    from tb_modelview.analysis.weights.store import parameter_count

    meta = model.select()
    return ScanRow(
        path=summary.path,
        kind=model.kind,
        size=sum(file.size for file in model.parts.values()),
        tensorflow_version=model.meta_graphs[-1].head.meta_info_def.tensorflow_version or None,
        tags=meta.tags,
        signatures=meta.signatures,
        node_count=meta.graph.node_count,
        function_count=len(meta.graph.functions),
        parameter_count=parameter_count(meta),
        used_ops=tuple(sorted({op for each in model.meta_graphs for op in each.graph.used_ops})),
    )


def scan_row(summary: ModelSummary, open_it: Callable[[], StoredModel]) -> ScanRow:
    if summary.error:
        return ScanRow(path=summary.path, kind=summary.kind, error=summary.error)
    try:
        return model_row(summary, open_it())
    except ModelViewError as error:
        return ScanRow(path=summary.path, kind=summary.kind, error=str(error))


def scan_batch(batch: list[tuple[ModelSummary, str]]) -> list[ScanRow]:
    """What a worker runs. Every worker must reach the models at the same path or URL."""
    return [scan_row(summary, lambda url=url: open_model(locate(url))) for summary, url in batch]  # type: ignore[misc]


def scan(
    root: PathLike,
    scheduler: str | None,
    on_found: Callable[[int], None],
    wait: float,
    progress: Progress,
) -> Iterator[ScanRow]:
    """Rows come as they are done. `on_found` is told the number of models seen so far."""
    from tb_modelview.operations.workers import cluster_workers, local_workers

    location = locate(root)
    location.require()
    entries = _counted(discover(location), on_found)
    first = list(itertools.islice(entries, _FEW))
    if len(first) < _FEW and scheduler is None:
        yield from (scan_row(entry.summary, entry.open) for entry in first)
        return
    pool = local_workers() if scheduler is None else cluster_workers(scheduler, wait, progress)
    with pool as workers:
        entries = itertools.chain(first, entries)
        pending: dict[Future[list[ScanRow]], list[tuple[ModelSummary, str]]] = {}
        while taken := list(itertools.islice(entries, 1 if len(pending) < 4 * _BATCH else _BATCH)):
            batch = []
            for entry in taken:
                if url := entry.location.backend.url(entry.location.path):
                    batch.append((entry.summary, url))
                else:  # only this process has it open
                    yield scan_row(entry.summary, entry.open)
            if batch:
                pending[workers.submit(scan_batch, batch)] = batch
        for future in workers.finished(pending):
            yield from _rows(future, [summary for summary, _ in pending[future]])


def _counted(entries: Iterator[Entry], on_found: Callable[[int], None]) -> Iterator[Entry]:
    on_found(0)
    for count, entry in enumerate(entries, 1):
        on_found(count)
        yield entry


def _rows(future: Future[list[ScanRow]], summaries: list[ModelSummary]) -> list[ScanRow]:
    try:
        return future.result()
    except BrokenExecutor:
        raise
    except Exception as error:  # a worker of the cluster died, or could not run the batch
        cause = f"The worker failed: {type(error).__name__}: {error}"
        return [ScanRow(path=summary.path, kind=summary.kind, error=cause) for summary in summaries]
