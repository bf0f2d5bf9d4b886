"""The child's `run` task."""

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
from tb_modelview.phrases import listed
from tb_modelview.runtime.bounds import require_small_constants
from tb_modelview.runtime.exchange import Job, load_arrays, save_arrays
from tb_modelview.runtime.session import Loaded, as_array, explained, load


def run(meta: MetaGraph, job: Job) -> dict[str, Any]:
    require_small_constants(meta, job, job.options["fetch"].values())
    inputs = load_arrays(Path("inputs"))
    answer: dict[str, Any] = {"loader": "session", "findings": [], "first_nan": None}
    try:
        outputs = _session_run(meta, job, inputs, answer)
    except Refused as failure:
        try:
            outputs = _python_run(meta, job, inputs)
        except Refused:
            raise failure from None
        if not outputs:
            raise
        _require_small(outputs)
        message = (
            "Python's loader runs the model, but the Session loader, "
            f"which TF Serving uses, does not. {failure}"
        )
        step = "Export it again; `tb-modelview check --target serving` says more."
        answer.update(
            loader="python",
            findings=[Finding("loaders-disagree", "error", message, next_step=step)],
        )
    else:
        _require_small(outputs)  # before they are made a second time
        answer["findings"] = _disagreement(meta, job, inputs, outputs)
    save_arrays(Path("outputs"), outputs)
    return answer


def _require_small(outputs: dict[str, Array]) -> None:
    sizes = (sum(map(len, a.flat)) if a.dtype == object else a.nbytes for a in outputs.values())
    limits.require(sum(sizes), limits.RUN_BYTES, "Bytes of outputs")


def _session_run(
    meta: MetaGraph, job: Job, inputs: dict[str, Array], answer: dict[str, Any]
) -> dict[str, Array]:
    signature, loaded = job.signature, load(meta, job)
    names = {key: spec.name or "" for key, spec in signature.outputs.items()} | job.options["fetch"]
    fetches = {key: parse_tensor(name) for key, name in names.items()}
    feeds = {parse_tensor(signature.inputs[key].name or ""): inputs[key] for key in inputs}
    checks = _finite_checks(meta, loaded, job.options["watched"])
    with explained("running the signature"):
        found = loaded.run({**fetches, **checks}, feeds)
    answer["first_nan"] = next((name[1:] for name in checks if found[name]), None)
    return {key: value for key, value in found.items() if key not in checks}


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


def _python_run(meta: MetaGraph, job: Job, inputs: dict[str, Array]) -> dict[str, Array]:
    """Empty where Python's loader has nothing different to say."""
    if not job.python_folder:
        return {}
    with explained("running it with Python's loader"):
        model = tf.saved_model.load(job.python_folder, tags=list(meta.tags))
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


def _disagreement(
    meta: MetaGraph, job: Job, inputs: dict[str, Array], outputs: dict[str, Array]
) -> list[Finding]:
    try:
        other = _python_run(meta, job, inputs)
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
