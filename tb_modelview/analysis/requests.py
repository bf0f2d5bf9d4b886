"""A valid TF Serving request for a signature: REST body, curl, gRPC client and warmup record."""

import base64
import json
import re
import shlex
from dataclasses import dataclass
from typing import Any

from tb_modelview.analysis.features import example_specs
from tb_modelview.analysis.sample_inputs import sample_inputs
from tb_modelview.analysis.shapes.inputs import Overrides
from tb_modelview.formats import schema
from tb_modelview.formats.values import Array, plain, tensor_proto
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.signatures import Signature, dense_parts

_LONGEST_INLINE = 4000


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]  # of a REST predict call
    curl: str
    grpc: str


def serving_name(meta: MetaGraph) -> str:
    """TF Serving names a model after the folder that holds its versions."""
    parts = meta.model.location.resolved().split("/")
    name = next((part for part in reversed(parts) if part and not part.isdecimal()), "model")
    return re.sub(r"[^\w.\-]", "_", name, flags=re.ASCII)


def json_values(array: Array, binary: bool) -> Any:
    """Nested lists. Bytes are `{"b64": ...}` where they are binary or not UTF-8."""

    def text(item: bytes) -> Any:
        decoded = item.decode("utf-8", "replace")
        is_text = not binary and decoded.encode() == item
        return decoded if is_text else {"b64": base64.b64encode(item).decode()}

    items: list[Any] = (
        [text(item) for item in array.flat] if array.dtype == object else plain(array)
    )
    if not array.size:
        return array.tolist()
    for size in reversed(array.shape):
        items = [items[start : start + size] for start in range(0, len(items), size)]
    return items[0]


def curl_command(meta: MetaGraph, data: str) -> str:
    url = f"http://localhost:8501/v1/models/{serving_name(meta)}:predict"
    return f"curl {url} \\\n  -H 'Content-Type: application/json' \\\n  -d {shlex.quote(data)}"


def request_command(meta: MetaGraph, signature: Signature, command: str = "request") -> list[str]:
    tags = ["--tags", ",".join(meta.tags)] * (
        len(meta.model.meta_graphs) > 1 and meta.model.kind == "saved_model"
    )
    key = [f"--signature={signature.key}"] * (not signature.inferred)
    path = str(meta.model)
    return ["tb-modelview", command, f"./{path}" if path.startswith("-") else path, *tags, *key]


def request(
    meta: MetaGraph, signature: Signature, seed: int = 0, shapes: Overrides = ()
) -> Request:
    inputs = sample_inputs(meta, signature, seed, 1, shapes)
    binary = {spec.input for spec in example_specs(meta, signature)}
    values = {key: json_values(array, key in binary) for key, array in inputs.items()}
    body = {"signature_name": signature.key, "inputs": values}
    data = json.dumps(body)
    if len(data) > _LONGEST_INLINE:
        write = shlex.join(request_command(meta, signature))
        curl = f"{write} > request.json\n{curl_command(meta, '@request.json')}"
    else:
        curl = curl_command(meta, data)
    return Request(body, curl, grpc_client(meta, signature, inputs))


def array_source(array: Array, dtype: str | None) -> str:
    """A Python expression for an input: its values if they are few, else ones."""
    if dtype == "string" and array.size <= 16:
        return f"np.array({array.tolist()!r}, dtype=object)"
    if dtype == "string":
        return f"np.full({array.shape}, {array.flat[0]!r}, dtype=object)"
    if array.size <= 16:
        return f"np.array({json_values(array, False)!r}, dtype={dtype!r})"
    return f"np.ones({array.shape}, dtype={dtype!r})"


def grpc_client(meta: MetaGraph, signature: Signature, inputs: dict[str, Array]) -> str:
    specs = dense_parts(signature.inputs)
    return "\n".join(
        [
            "import grpc",
            "import numpy as np",
            "import tensorflow as tf",
            "from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc",
            "",
            "request = predict_pb2.PredictRequest()",
            f"request.model_spec.name = {serving_name(meta)!r}",
            f"request.model_spec.signature_name = {signature.key!r}",
            *(
                f"request.inputs[{key!r}].CopyFrom("
                f"tf.make_tensor_proto({array_source(array, specs[key].dtype)}))"
                for key, array in inputs.items()
            ),
            'channel = grpc.insecure_channel("localhost:8500")',
            "print(prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request))",
        ]
    )


def warmup_record(meta: MetaGraph, signature: Signature, seed: int, shapes: Overrides) -> bytes:
    log, specs = schema.PredictionLog(), dense_parts(signature.inputs)
    call = log.predict_log.request
    call.model_spec.name, call.model_spec.signature_name = serving_name(meta), signature.key
    for key, array in sample_inputs(meta, signature, seed, 1, shapes).items():
        call.inputs.add(key=key, value=tensor_proto(array, specs[key].dtype or ""))
    return bytes(log.SerializeToString())
