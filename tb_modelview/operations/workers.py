"""Running batches of work on all cores or on a Dask cluster."""

import concurrent.futures as futures
import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator
from multiprocessing.connection import Connection
from typing import Any, Protocol, TypeVar

from tb_modelview.errors import Refused
from tb_modelview.operations.writing import Progress

T = TypeVar("T")
_POLL_SECONDS = 1.0


class Workers(Protocol):
    def submit(self, work: Callable[[Any], T], batch: Any) -> futures.Future[T]: ...
    def finished(self, pending: Collection[futures.Future[T]]) -> Iterator[futures.Future[T]]: ...


def _end_with(lifeline: Connection) -> None:
    """Nothing is ever sent: the wait ends when the parent closes its end, or dies."""

    def wait() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def _block_interrupts() -> None:
    """Processes that this thread starts never see Ctrl+C, which a terminal sends to them all."""
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


class _Processes:
    def __init__(self, pool: futures.Executor, starter: futures.Executor) -> None:
        self._pool = pool
        self._starter = starter

    def submit(self, work: Callable[[Any], T], batch: Any) -> futures.Future[T]:
        # A signal raises in the main thread, where it could leave a worker half started.
        return self._starter.submit(self._pool.submit, work, batch).result()

    def finished(self, pending: Collection[futures.Future[T]]) -> Iterator[futures.Future[T]]:
        return futures.as_completed(pending)


@contextlib.contextmanager
def local_workers() -> Iterator[Workers]:
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = futures.ProcessPoolExecutor(None, context, _end_with, (lifeline,))
    try:
        with futures.ThreadPoolExecutor(1, initializer=_block_interrupts) as starter:
            yield _Processes(pool, starter)
        pool.shutdown()
    except futures.BrokenExecutor as error:
        raise Refused("A worker was killed, perhaps for lack of memory.") from error
    finally:
        held.close()
        pool.shutdown()
        lifeline.close()


class _Cluster:
    def __init__(self, client: Any, address: str, patience: float, progress: Progress) -> None:
        self._client = client
        self._executor: futures.Executor = client.get_executor(pure=False)
        self._address = address
        self._patience = patience
        self._progress = progress

    def submit(self, work: Callable[[Any], T], batch: Any) -> futures.Future[T]:
        return self._executor.submit(work, batch)

    def finished(self, pending: Collection[futures.Future[T]]) -> Iterator[futures.Future[T]]:
        """The work is handed in first, since a cluster may start its workers only then."""
        left, staffed_at = set(pending), time.monotonic()
        while left:
            done, left = futures.wait(left, _POLL_SECONDS)
            if any(future.cancelled() for future in done):
                raise self._lost()
            yield from done
            if done or self._has_workers():
                staffed_at = time.monotonic()
            elif time.monotonic() - staffed_at < self._patience:
                self._progress(f"waiting for the cluster at {self._address} to get a worker")
            else:
                raise Refused(
                    f"The Dask cluster at {self._address} has had no worker for "
                    f"{self._patience:g} s. Start one, or allow more time with --wait."
                )

    def _has_workers(self) -> bool:
        if self._client.status != "running":
            raise self._lost()
        try:
            return bool(self._client.nthreads())
        except OSError as error:
            raise self._lost() from error

    def _lost(self) -> Refused:
        return Refused(f"The connection to the Dask scheduler at {self._address} was lost.")


@contextlib.contextmanager
def cluster_workers(address: str, patience: float, progress: Progress) -> Iterator[Workers]:
    try:
        from distributed import Client

        client: Any = Client(address, timeout=10)  # type: ignore[no-untyped-call]
    except ImportError as error:
        raise Refused("--scheduler needs Dask. Install tb-modelview's [dask] extra.") from error
    except (OSError, ValueError) as error:
        raise Refused(f"Cannot reach the Dask scheduler at {address}: {error}") from error
    with client:
        yield _Cluster(client, address, patience, progress)
