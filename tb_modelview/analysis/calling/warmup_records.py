"""The calls that TF Serving makes of a warmup file's records (`saved_model_warmup.cc`)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tb_modelview import limits
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import dtype_name
from tb_modelview.formats.events.records import read_records
from tb_modelview.formats.values import Array, constant_values, strings_array
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature
from tb_modelview.phrases import listed
from tb_modelview.storage.location import File

_MOST_RECORDS = 1000  # TF Serving's own limit
_CLASSIFY, _REGRESS = "tensorflow/serving/classify", "tensorflow/serving/regress"
_OUTPUTS = {_CLASSIFY: {"classes", "scores"}, _REGRESS: {"outputs"}}


class BadRecord(Exception):
    """The server refuses the record before it runs anything."""


class WarmupCall(NamedTuple):
    record: int
    signature: Signature
    inputs: dict[str, Array]


def warmup_calls(meta: MetaGraph, file: File) -> Iterator[WarmupCall]:
    for index, record in enumerate(read_records(file, _MOST_RECORDS + 1)):
        if index == _MOST_RECORDS:
            raise BadRecord(f"it has over {_MOST_RECORDS} records")
        try:
            for signature, inputs in _calls(meta, schema.PredictionLog.FromString(record)):
                yield WarmupCall(index, signature, inputs)
        except (BadRecord, Unreadable, Refused) as error:
            raise BadRecord(f"in record {index}, {str(error).rstrip('.')}") from error


def _calls(meta: MetaGraph, log: Any) -> Iterator[tuple[Signature, dict[str, Array]]]:
    kind = log.WhichOneof("log_type")
    if kind == "predict_log":
        yield _prediction(meta, log.predict_log.request)
    elif kind in ("classify_log", "regress_log"):
        request = getattr(log, kind).request
        method = _CLASSIFY if kind == "classify_log" else _REGRESS
        yield _on_examples(_signature(meta, request.model_spec), method, request.input)
    elif kind == "multi_inference_log":
        request = log.multi_inference_log.request
        signatures = [_signature(meta, task.model_spec) for task in request.tasks]
        if not signatures or len({signature.key for signature in signatures}) < len(signatures):
            raise BadRecord("there is no task, or two have one signature")
        for signature, task in zip(signatures, request.tasks, strict=True):
            yield _on_examples(signature, task.method_name, request.input)
    else:
        raise BadRecord("there is no Predict, Classify, Regress or MultiInference log")


def _signature(meta: MetaGraph, model_spec: Any) -> Signature:
    key = model_spec.signature_name or "serving_default"
    if key not in meta.signatures:
        raise BadRecord(f'there is no signature "{key}"')
    return meta.signatures[key]


def _prediction(meta: MetaGraph, request: Any) -> tuple[Signature, dict[str, Array]]:
    signature = _signature(meta, request.model_spec)
    given = {**meta.head.signature_def[signature.key].defaults, **request.inputs}
    if given.keys() != signature.inputs.keys():
        keys = listed(sorted(request.inputs)) or "none"
        raise BadRecord(f"the inputs are {keys}, in place of {listed(signature.inputs)}")
    if strange := [key for key in request.output_filter if key not in signature.outputs]:
        raise BadRecord(f'there is no output "{strange[0]}"')
    inputs = {}
    for key, tensor in given.items():
        spec, dtype = signature.inputs[key], dtype_name(tensor.dtype)
        if spec.composite or dtype != spec.dtype:
            raise BadRecord(f'"{key}" is {dtype}, not {spec.composite or spec.dtype}')
        values = constant_values(tensor)
        limits.require(values.size, limits.MADE_UP_ELEMENTS, f'elements of "{key}"')
        inputs[key] = values.whole()
    return signature, inputs


def _on_examples(
    signature: Signature, method: str, given: Any
) -> tuple[Signature, dict[str, Array]]:
    if method not in _OUTPUTS:
        raise BadRecord(f'"{method}" is no method of a task')
    inputs, outputs = signature.inputs, signature.outputs.keys()
    takes_examples = list(inputs) == ["inputs"] and inputs["inputs"].dtype == "string"
    if not takes_examples or not outputs or not outputs <= _OUTPUTS[method]:
        name = method.rpartition("/")[2]
        raise BadRecord(f'"{signature.key}" lacks the inputs and outputs of a {name} signature')
    with_context = given.example_list_with_context
    context = with_context.context.SerializeToString()
    examples = [*given.example_list.examples, *with_context.examples]
    if not examples:
        raise BadRecord("there is no example")
    return signature, {"inputs": strings_array([context + e.SerializeToString() for e in examples])}
