"""Calling one of TensorFlow's own models."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from tb_modelview.analysis.calling.comparison import compare_outputs
from tb_modelview.analysis.calling.descent.origin import worse
from tb_modelview.errors import Refused
from tb_modelview.findings import Finding
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_number
from tb_modelview.formats.values import Array
from tb_modelview.model import op_groups as groups
from tb_modelview.model.frames import framed_nodes
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import Tensor, parse_tensor
from tb_modelview.phrases import listed
from tb_modelview.runtime.bounds import require_small_constants
from tb_modelview.runtime.exchange import Job, report
from tb_modelview.runtime.feeding import RUNNING, Arrays, Caller
from tb_modelview.runtime.session import Loaded, as_array, explained, load
from tb_modelview.runtime.splitting import Call
from tb_modelview.runtime.watching import Watched
from tb_modelview.transforms.attributes import reroute
from tb_modelview.transforms.inline import has_effects


class TensorFlowCaller(Caller):
    """Calls through the Session loader, or through Python's if only that takes the first call."""

    def __init__(self, meta: MetaGraph, job: Job) -> None:
        super().__init__(meta, job)
        require_small_constants(meta, job, job.options["fetch"].values())
        self._tapped: Loaded | None = None
        self._call: Call | None = None
        self._loader = "session"
        self._findings: list[Finding] = []
        self._first_call: tuple[dict[str, Array], dict[str, Array]] | None = None

    def start_over(self) -> None:
        self._blamed = self._blamed_weight = None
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
            self._call = self._session_call(list(inputs))
            report(RUNNING)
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

    def _session_call(self, fed_keys: list[str]) -> Call:
        meta, job = self._meta, self._job
        fetch = {label: parse_tensor(name) for label, name in job.options["fetch"].items()}
        framed = framed_nodes(meta.graph.main) if fetch else set()
        inner = {
            k: t for k, t in fetch.items() if t[0] in framed or t[0] not in meta.graph.main.nodes
        }
        outer = {key: parse_tensor(spec.name or "") for key, spec in job.signature.outputs.items()}
        outer |= {label: tensor for label, tensor in fetch.items() if label not in inner}
        if inner or job.options["first_nan"]:
            return self._watching(Watched(meta, job, fed_keys, outer, inner), list(inner))
        loaded = load(meta, job)
        fed = {key: parse_tensor(spec.name or "") for key, spec in job.signature.inputs.items()}

        def call(inputs: dict[str, Array]) -> dict[str, Array]:
            with explained(self._doing, is_reported=False):
                return loaded.run(outer, {fed[key]: inputs[key] for key in inputs})

        return call

    def _watching(self, watched: Watched, inner: list[str]) -> Call:
        calls = itertools.count()

        def call(inputs: dict[str, Array]) -> dict[str, Array]:
            is_again = next(calls) > 0
            if inner and is_again:
                raise Refused(
                    f'"{inner[0]}" is within a loop or branch, so it has no rows to join. '
                    "Give inputs that fit in one call."
                )
            with explained(self._doing, is_reported=False):
                found = watched(inputs)
            self._blamed = worse(self._blamed, watched.blame())
            self._blamed_weight = self._blamed and watched.weight_read_by(self._blamed.culprit)
            for label in inner:
                if reason := watched.why_no_value(label):
                    message = f'"{label}" has no value: {reason}.'
                    self._findings.append(Finding("fetch-did-not-run", "warning", message))
            return found

        return call

    def inner_values(
        self, inputs: Arrays, wanted: Sequence[str], given: Mapping[str, Array]
    ) -> Arrays:
        with explained("running it layer by layer", is_reported=False):
            if self._tapped is None:
                self._tapped = Loaded(_with_taps(self._meta, wanted))
                self._tapped.restore(self._meta, self._job)
            specs = self._job.signature.inputs
            feeds = {parse_tensor(specs[key].name or ""): value for key, value in inputs.items()}
            feeds |= {(_tap(parse_tensor(name)), 0): value for name, value in given.items()}
            return self._tapped.run({name: parse_tensor(name) for name in wanted}, feeds)

    def answer(self) -> dict[str, Any]:
        findings = self._findings
        # Python's loader would stop at a check for NaN, which was passed over here.
        is_compared = self._job.python_folder and not self._blamed
        if self._first_call and self._loader == "session" and is_compared:
            findings = [*findings, *_disagreement(self._meta, self._job, *self._first_call)]
        return {"loader": self._loader, "findings": findings, **self._blame()}


def _tap(tensor: Tensor) -> str:
    return f"{tensor[0]}/modelview_tap_{tensor[1]}"


def _with_taps(meta: MetaGraph, names: Sequence[str]) -> schema.GraphDef:
    """With a copy after each tensor, which can be fed while the tensor itself is still fetched."""
    graph, tensors = meta.part.whole().graph_def, set(map(parse_tensor, names))
    reroute(graph, {tensor: _tap(tensor) for tensor in tensors})
    for name, port in tensors:
        dtype = meta.graph.output_dtype(meta.graph.main.nodes[name], port)
        copy = graph.node.add(name=_tap((name, port)), op="Identity", input=[f"{name}:{port}"])
        copy.attr["T"].type = dtype_number(dtype)
    return graph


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
