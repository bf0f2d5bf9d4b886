"""What TF Serving asks of a model beyond loading it. These are predictions."""

import posixpath
from collections.abc import Iterator

from google.protobuf.message import DecodeError

from tb_modelview.analysis.structure.packaging import asset_findings
from tb_modelview.findings import Finding
from tb_modelview.formats import schema, wire
from tb_modelview.formats.dtypes import compatible, dtype_name, shape_of
from tb_modelview.formats.events.records import read_records
from tb_modelview.formats.kinds import KIND_NAMES
from tb_modelview.model import op_groups as groups
from tb_modelview.model.body import Node
from tb_modelview.model.layout import WARMUP_FILE
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.reaching import Reaching
from tb_modelview.model.refs import qualified
from tb_modelview.model.signatures import Signature, dense_parts
from tb_modelview.phrases import listed, shape_text, tensor_type

_MOST_WARMUP_RECORDS = 1000  # TF Serving's own limit
_NOTABLE = groups.PYTHON_CALLBACKS | groups.RANDOM


def serving_findings(meta: MetaGraph) -> Iterator[Finding]:
    yield from _layout(meta)
    for finding in asset_findings(meta):
        yield Finding(finding.code, "blocker", finding.message, next_step=finding.next_step)
    graph = meta.graph
    pinned = [
        qualified(node.name, function)
        for function in (None, *graph.used_functions)
        for node in graph.node_protos(function)
        if node.device and any(word in node.device.lower() for word in ("gpu", "tpu", "job:"))
    ]
    if pinned:
        message = f"Nodes are pinned to a device that the server may lack: {listed(pinned)}."
        yield Finding(
            "pinned-device",
            "warning",
            message,
            nodes=tuple(pinned),
            next_step="Convert with --clear-devices.",
        )
    reaching = Reaching(meta, lambda node: node.op in _NOTABLE or _is_training(meta, node))
    for signature in meta.signatures.values():
        yield from _signature_findings(meta, signature, reaching.nodes(signature))
    yield from _warmup_findings(meta)


def _layout(meta: MetaGraph) -> Iterator[Finding]:
    model = meta.model
    if model.kind != "saved_model" or not model.folder:
        message = f"TF Serving loads a SavedModel folder; this is a lone {KIND_NAMES[model.kind]}."
        yield Finding(
            "not-a-saved-model",
            "blocker",
            message,
            next_step="Run `tb-modelview convert IN OUT/1`.",
        )
        return
    if not any(other.tags == ("serve",) for other in meta.siblings):
        message = (
            f'TF Serving loads the tag set "serve" by default; this is "{",".join(meta.tags)}".'
        )
        yield Finding(
            "no-serve-tag",
            "blocker",
            message,
            next_step="Export with it, or pass --saved_model_tags.",
        )
    if not meta.signatures:
        yield Finding(
            "no-signature",
            "blocker",
            "There is no signature to call.",
            next_step="Export with `signatures=`.",
        )
    elif "serving_default" not in meta.signatures:
        message = (
            "There is no serving_default, so each request must name one of: "
            f"{listed(meta.signatures)}."
        )
        yield Finding(
            "no-default-signature", "info", message, next_step="Convert with --rename-signature."
        )
    if not posixpath.basename(model.folder.resolved()).isdecimal():
        message = (
            "The folder's name is not a version number, so TF Serving will not find the model."
        )
        yield Finding("no-version-folder", "warning", message, next_step="Deploy it as NAME/1/.")


def _is_training(meta: MetaGraph, node: Node) -> bool:
    return "BatchNorm" in node.op and bool(meta.graph.attr(node, "is_training"))


def _signature_findings(
    meta: MetaGraph, signature: Signature, nodes: list[Node]
) -> Iterator[Finding]:
    named = f'The signature "{signature.key}"'
    if callbacks := tuple(node.origin for node in nodes if node.op in groups.PYTHON_CALLBACKS):
        message = f"{named} calls Python code, which is not in the export."
        yield Finding(
            "python-callback",
            "blocker",
            message,
            nodes=callbacks,
            next_step="Rewrite it with TensorFlow ops.",
        )
    if random := [node for node in nodes if node.op in groups.RANDOM]:
        message = (
            f"{named} reaches random ops ({listed({node.op for node in random})}): "
            "equal requests may differ."
        )
        origins = tuple(node.origin for node in random)
        yield Finding(
            "random-op",
            "warning",
            message,
            nodes=origins,
            next_step="If it is dropout, export with training=False.",
        )
    if training := tuple(node.origin for node in nodes if _is_training(meta, node)):
        message = f"{named} runs batch normalization in training mode: results depend on the batch."
        yield Finding(
            "training-mode",
            "warning",
            message,
            nodes=training,
            next_step="Export with training=False.",
        )
    specs = [*signature.inputs.items(), *signature.outputs.items()]
    if composite := [key for key, spec in specs if spec.components is not None]:
        message = (
            f"{named} has sparse or ragged tensors ({listed(composite)}), "
            "which Predict cannot carry."
        )
        yield Finding(
            "composite-tensor",
            "warning",
            message,
            next_step="Take and return their components instead.",
        )
    reasons = [
        f'"{key}" is {spec.composite or shape_text(spec.shape)}'
        for key, spec in specs
        if spec.composite or (spec.shape is not None and spec.shape[:1] != (-1,))
    ]
    if not signature.inputs:
        reasons.append("it has no input")
    if reasons:
        message = f"{named} cannot be batched: {listed(reasons)}."
        yield Finding(
            "not-batchable",
            "info",
            message,
            next_step="Batching needs an open first dimension on every tensor.",
        )
    elif unknown := [key for key, spec in specs if spec.shape is None]:
        yield Finding(
            "batching-unknown",
            "info",
            f"{named} may not be batchable: {listed(unknown)} has no rank.",
        )
    else:
        is_ragged = any(-1 in (spec.shape or ())[1:] for spec in signature.inputs.values())
        condition = ", if requests are padded" if is_ragged else ""
        yield Finding("batchable", "info", f"{named} can be batched{condition}.")


def _warmup_findings(meta: MetaGraph) -> Iterator[Finding]:
    if (file := meta.model.side_file(WARMUP_FILE)) is None:
        return
    try:
        logs = [
            schema.PredictionLog.FromString(r) for r in read_records(file, _MOST_WARMUP_RECORDS + 1)
        ]
        faults = [
            f"record {i}: {fault}"
            for i, log in enumerate(logs)
            if (fault := _warmup_fault(meta, log))
        ]
        if len(logs) > _MOST_WARMUP_RECORDS:
            faults.append(f"it has over {_MOST_WARMUP_RECORDS} records")
    except (wire.WireError, DecodeError) as error:
        logs, faults = [], [str(error)]
    if faults:
        message = f"The warmup file would stop the model from loading: {listed(faults, 3)}."
        yield Finding(
            "bad-warmup",
            "blocker",
            message,
            next_step="Write a new one with `tb-modelview request --warmup`.",
        )
    else:
        yield Finding("warmup-valid", "info", f"The warmup file is valid ({len(logs)} in all).")


def _warmup_fault(meta: MetaGraph, log: schema.PredictionLog) -> str | None:
    kinds = [field.name for field, _ in log.ListFields()]
    if not kinds or "session_run_log" in kinds:
        return "it is no Predict, Classify, Regress or MultiInference log"
    if kinds[0] == "multi_inference_log":
        return None
    call = getattr(log, kinds[0]).request
    key = call.model_spec.signature_name or "serving_default"
    if key not in meta.signatures:
        return f'there is no signature "{key}"'
    if kinds[0] != "predict_log":
        return None
    specs = dense_parts(meta.signatures[key].inputs)
    given = {item.key: item.value for item in call.inputs}
    if given.keys() | set(meta.head.signature_def[key].defaults) != specs.keys():
        return f"it gives the inputs {listed(given)} in place of {listed(specs)}"
    for name, tensor in given.items():
        dtype, shape = dtype_name(tensor.dtype), shape_of(tensor.tensor_shape)
        if dtype != specs[name].dtype or not compatible(shape, specs[name].shape):
            return (
                f'"{name}" is {tensor_type(dtype, shape)}, '
                f"not {tensor_type(specs[name].dtype, specs[name].shape)}"
            )
    return None
