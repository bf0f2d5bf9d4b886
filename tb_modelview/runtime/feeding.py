"""The child's `run` task, for any runtime: batches in, batches out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tb_modelview import limits
from tb_modelview.analysis.calling.descent.origin import Blame
from tb_modelview.errors import Refused
from tb_modelview.formats.values import Array
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.phrases import counted
from tb_modelview.runtime.batches import Batch, bytes_of, joined, read_batches, write_batches
from tb_modelview.runtime.exchange import OUTPUTS, Job, paced, report
from tb_modelview.runtime.splitting import NoBatch, Splitter

RUNNING = "running the signature"
Arrays = dict[str, Array]


class Caller(ABC):
    def __init__(self, meta: MetaGraph, job: Job) -> None:
        self._meta, self._job = meta, job
        self._doing = RUNNING
        self._blamed: Blame | None = None  # for the worst NaN or Inf in the outputs of all calls
        self._blamed_weight: str | None = None

    def _blame(self) -> dict[str, Any]:
        found = self._blamed and self._blamed.culprit
        return {
            "first_nan": found and found.node.name,
            "iterations": found and found.iterations,
            "weight": self._blamed_weight,
        }

    @abstractmethod
    def __call__(self, inputs: Arrays) -> Arrays:
        """The outputs by key, with the tensors that the job fetches."""

    @abstractmethod
    def inner_values(
        self, inputs: Arrays, wanted: Sequence[str], given: Mapping[str, Array]
    ) -> Arrays:
        """As real numbers. What uses a tensor that is `given` gets that value instead."""

    @abstractmethod
    def start_over(self) -> None:
        """Calls whose results are dropped must leave no trace, in the model's state either."""

    @abstractmethod
    def answer(self) -> dict[str, Any]:
        """The loader, the findings and the first NaN."""

    def following(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Notes the rows at hand, for progress and for errors."""
        feed, done, tell = self._job.options["feed"], 0, paced(report)
        for batch in batches:
            rows, self._doing = batch.rows or 0, RUNNING
            if rows < (feed["rows"] or 0):
                span = f"rows {done:,} to {done + rows - 1:,}" if rows > 1 else f"row {done:,}"
                self._doing = f"{RUNNING} on {span}"
            if done:
                tell(f"{RUNNING}: {done:,} of {counted(feed['rows'] or 0, 'row')} done")
            yield batch
            done += rows


def run(caller: Caller, job: Job) -> dict[str, Any]:
    feed = job.options["feed"]
    splitter = Splitter(caller, job.options["first_sizes"], feed["is_fixed"])
    batches = caller.following(read_batches(Path(feed["path"])))
    try:
        if feed["must_test"]:
            _write(splitter.tested(batches, feed["rows"]), job)
        else:
            _write(map(splitter.outputs, batches), job)
    except NoBatch as reason:
        if not feed["may_join"]:
            step = "Give as many rows as it takes" if feed["is_fixed"] else "Leave out --batch-size"
            message = f"The signature does not take the first axis as a batch: {reason}. {step}."
            raise Refused(message) from None
        caller.start_over()
        _write(map(splitter.outputs, caller.following([_all_inputs(Path(feed["path"]))])), job)
    return caller.answer()


def _write(outputs: Iterable[Batch], job: Job) -> None:
    def bounded() -> Iterator[Batch]:
        held = 0
        for batch in outputs:
            held = bytes_of(batch) + (held if job.options["is_kept"] else 0)
            limits.require(held, limits.RUN_BYTES, "Bytes of outputs")
            yield batch

    write_batches(Path(OUTPUTS), bounded())


def _all_inputs(path: Path) -> Batch:
    limits.require(path.stat().st_size, limits.RUN_BYTES, "Bytes of inputs that cannot be split")
    return joined(list(read_batches(path)))
