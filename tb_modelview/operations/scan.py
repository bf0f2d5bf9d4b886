"""One row of facts for each model under a root, on all cores or on a Dask cluster."""

import concurrent.futures as futures
import contextlib
import itertools
import multiprocessing
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tb_modelview.errors import ModelViewError, Refused
from tb_modelview.model.signatures import Signature
from tb_modelview.model.stored import StoredModel
from tb_modelview.operations.discover import ModelSummary, discover
from tb_modelview.operations.opening import open_model
from tb_modelview.storage.locate import PathLike, locate

_BATCH = 8
_FEW = 4  # fewer models than this are done before worker processes would have started


@dataclass(frozen=True)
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


def scan_row(summary: ModelSummary, open_it: Callable[[], StoredModel]) -> ScanRow:
    """Of the serving meta graph, except that `used_ops` covers them all."""
    from tb_modelview.analysis.weights import parameter_count

    if summary.error:
        return ScanRow(summary.path, summary.kind, summary.error)
    try:
        model = open_it()
        meta, used = model.select(), {op for m in model.meta_graphs for op in m.graph.used_ops}
        counts = (meta.graph.node_count, len(meta.graph.functions), parameter_count(meta))
    except ModelViewError as error:
        return ScanRow(summary.path, summary.kind, str(error))
    stored = (summary.size, summary.tensorflow_version, meta.tags, meta.signatures)
    return ScanRow(summary.path, summary.kind, None, *stored, *counts, tuple(sorted(used)))


def scan_batch(batch: list[tuple[ModelSummary, str]]) -> list[ScanRow]:
    """What a worker runs. Every worker must reach the models at the same path or URL."""
    return [scan_row(summary, lambda url=url: open_model(locate(url))) for summary, url in batch]  # type: ignore[misc]


@contextlib.contextmanager
def _executor(scheduler: str | None) -> Iterator[futures.Executor]:
    if scheduler is None:
        with futures.ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
            try:
                yield pool
            finally:
                pool.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client

        client: Any = Client(scheduler, timeout=10)  # type: ignore[no-untyped-call]
    except ImportError as error:
        raise Refused("--scheduler needs Dask. Install tb-modelview's [dask] extra.") from error
    except (OSError, ValueError) as error:
        raise Refused(f"Cannot reach the Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client.get_executor(pure=False)


def scan(
    root: PathLike, scheduler: str | None, on_found: Callable[[int], None]
) -> Iterator[ScanRow]:
    """Rows come as they are done. `on_found` is told the number of models seen so far."""
    location = locate(root if "://" in os.fspath(root) else os.path.abspath(root))
    location.require()
    work = ((entry.summary, str(entry.location)) for entry in discover(location))
    first = list(itertools.islice(work, _FEW))
    if len(first) < _FEW and scheduler is None:
        on_found(len(first))
        yield from scan_batch(first)
        return
    with _executor(scheduler) as executor:
        pending: dict[futures.Future[list[ScanRow]], list[tuple[ModelSummary, str]]] = {}
        work, found = itertools.chain(first, work), 0  # type: ignore[assignment]
        while batch := list(itertools.islice(work, 1 if found < 4 * _BATCH else _BATCH)):
            found += len(batch)
            on_found(found)
            pending[executor.submit(scan_batch, batch)] = batch
        for future in futures.as_completed(pending):
            try:
                yield from future.result()
            except Exception as error:  # a worker died, or could not run the batch
                cause = f"The worker failed: {type(error).__name__}: {error}"
                yield from (
                    ScanRow(summary.path, summary.kind, cause) for summary, _ in pending[future]
                )
