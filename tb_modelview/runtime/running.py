"""The child's `run` task."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from tb_modelview import limits
from tb_modelview.analysis.calling.comparison import compare_outputs
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding
from tb_modelview.formats.values import Array
from tb_modelview.model import op_groups as groups
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.phrases import counted, listed
from tb_modelview.runtime.batches import Batch, bytes_of, joined, read_batches, write_batches
from tb_modelview.runtime.bounds import require_small_constants
from tb_modelview.runtime.exchange import OUTPUTS, Job, paced, report
from tb_modelview.runtime.session import Loaded, as_array, explained, load
from tb_modelview.runtime.splitting import Call, NoBatch, Splitter
from tb_modelview.transforms.inline import has_effects

_RUNNING = "running the signature"


def run(meta: MetaGraph, job: Job) -> dict[str, Any]:
    require_small_constants(meta, job, job.options["fetch"].values())
    feed, caller = job.options["feed"], _Caller(meta, job)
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


class _Caller:
    """Calls through the Session loader, or through Python's if only that takes the first call."""

    def __init__(self, meta: MetaGraph, job: Job) -> None:
        self._meta, self._job = meta, job
        self._call: Call | None = None
        self._doing = _RUNNING
        self._loader = "session"
        self._findings: list[Finding] = []
        self._not_finite: set[str] = set()
        self._first_call: tuple[dict[str, Array], dict[str, Array]] | None = None

    def following(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Notes the rows at hand, for progress and for errors."""
        feed, done, tell = self._job.options["feed"], 0, paced(report)
        for batch in batches:
            rows, self._doing = batch.rows or 0, _RUNNING
            if rows < (feed["rows"] or 0):
                span = f"rows {done:,} to {done + rows - 1:,}" if rows > 1 else f"row {done:,}"
                self._doing = f"{_RUNNING} on {span}"
            if self._call:
                tell(f"{_RUNNING}: {done:,} of {counted(feed['rows'] or 0, 'row')} done")
            yield batch
            done += rows

    def start_over(self) -> None:
        """Calls whose results are dropped must leave no trace, in the model's state either."""
        self._not_finite.clear()
        self._first_call = None
        if _may_keep_state(self._meta, self._job):
            self._call = None

    def __call__(self, inputs: dict[str, Array]) -> dict[str, Array]:
        outputs = self._call(inputs) if self._call else self._load_and_call(inputs)
        if self._job.options["is_kept"] and self._first_call is None:
            self._first_call = inputs, outputs
        return outputs

    def _load_and_call(self, inputs: dict[str, Array]) -> dict[str, Array]:
        try:
            self._call = self._session_call()
            report(_RUNNING)
            return self._call(inputs)
        except Refused as failure:
            if not self._job.python_folder:
                raise
            try:
                self._call = _python_call(self._meta, self._job)
                outputs = self._call(inputs)
            except Refused:
                raise failure from None
            if not outputs:
                raise
            message = (
                "Python's loader runs the model, but the Session loader, "
                f"which TF Serving uses, does not. {failure}"
            )
            step = "Export it again; `tb-modelview check --target serving` says more."
            self._loader = "python"
            self._findings = [Finding("loaders-disagree", "error", message, next_step=step)]
            return outputs

    def _session_call(self) -> Call:
        signature, loaded = self._job.signature, load(self._meta, self._job)
        names = {key: spec.name or "" for key, spec in signature.outputs.items()}
        fetches = {key: parse_tensor(n) for key, n in (names | self._job.options["fetch"]).items()}
        fed = {key: parse_tensor(spec.name or "") for key, spec in signature.inputs.items()}
        checks = _finite_checks(self._meta, loaded, self._job.options["watched"])

        def call(inputs: dict[str, Array]) -> dict[str, Array]:
            with explained(self._doing, is_reported=False):
                found = loaded.run(fetches | checks, {fed[key]: inputs[key] for key in inputs})
            self._not_finite.update(name[1:] for name in checks if found[name])
            return {key: value for key, value in found.items() if key not in checks}

        return call

    def answer(self) -> dict[str, Any]:
        findings = self._findings
        if self._first_call and self._loader == "session" and self._job.python_folder:
            findings = _disagreement(self._meta, self._job, *self._first_call)
        watched = self._job.options["watched"]
        first_nan = next((name for name in watched if name in self._not_finite), None)
        return {"loader": self._loader, "findings": findings, "first_nan": first_nan}


def _finite_checks(meta: MetaGraph, loaded: Loaded, watched: list[str]) -> dict[str, Any]:
    """For each node in order, whether it yields NaN or Inf. A constant may mean its Inf."""
    checks: dict[str, Any] = {}
    nodes = meta.graph.main.nodes
    with loaded.graph.as_default():
        for node in (nodes[name] for name in watched if name in nodes):
            operation = loaded.graph.get_operation_by_name(node.name)
            outputs = [tensor for tensor in operation.outputs if tensor.dtype.is_floating]
            # The further outputs of batch normalization are scratch space.
            for tensor in outputs[:1] if "BatchNorm" in node.op else outputs:
                if node.op in groups.CONSTANTS:
                    bad = tf.math.is_nan(tensor)
                else:
                    bad = ~tf.math.is_finite(tensor)
                key = f"\0{node.name}"  # so that it is no output's key
                checks[key] = tf.reduce_any(bad) | checks.get(key, False)
    return checks


def _may_keep_state(meta: MetaGraph, job: Job) -> bool:
    reach = meta.signature_reach(job.signature)
    if any(node.op in groups.UPDATES or node.op in groups.RANDOM for node in reach[None]):
        return True
    return any(has_effects(meta.graph, function) for function in reach if function)


def _python_call(meta: MetaGraph, job: Job) -> Call:
    doing = "running it with Python's loader"
    with explained(doing):
        model = tf.saved_model.load(job.python_folder, tags=list(meta.tags))

    def call(inputs: dict[str, Array]) -> dict[str, Array]:
        with explained(doing, is_reported=False):
            results = model.signatures[job.key](
                **{key: tf.constant(value) for key, value in inputs.items()}
            )
        outputs = {}
        for key, value in results.items():
            components = meta.signatures[job.key].outputs[key].components
            names = [f"{key}/{role}" for role in components] if components else [key]
            parts = tf.nest.flatten(value, expand_composites=True)
            outputs.update(
                {name: as_array(part.numpy()) for name, part in zip(names, parts, strict=True)}
            )
        return outputs

    return call


def _disagreement(
    meta: MetaGraph, job: Job, inputs: dict[str, Array], outputs: dict[str, Array]
) -> list[Finding]:
    try:
        other = _python_call(meta, job)(inputs)
    except Refused as failure:
        message = f"The Session loader runs the model, but tf.saved_model.load does not. {failure}"
        return [Finding("loaders-disagree", "warning", message)]
    compared = compare_outputs({key: outputs[key] for key in other if key in outputs}, other)
    if keys := [difference.key for difference in compared if not difference.matches]:
        message = f"Python's loader gives other values for {listed(keys)}."
        return [
            Finding(
                "loaders-disagree",
                "warning",
                message,
                next_step="This is expected only of random ops.",
            )
        ]
    return []
