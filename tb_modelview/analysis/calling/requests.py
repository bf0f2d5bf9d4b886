"""A valid TF Serving request for a signature: REST body, curl, gRPC client and warmup record."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

from tb_modelview.analysis.calling.drawn import Drawn
from tb_modelview.analysis.calling.features import example_specs
from tb_modelview.analysis.calling.rest import predict_obstacle, rest_obstacle
from tb_modelview.analysis.calling.sample_inputs import made_up
from tb_modelview.errors import Refused
from tb_modelview.formats import schema
from tb_modelview.formats.dtypes import is_quantized
from tb_modelview.formats.values import plain, tensor_proto
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.questions import require_answer
from tb_modelview.model.signatures import Signature, dense_parts
from tb_modelview.phrases import shell_line
from tb_modelview.results import OPTIONAL
from tb_modelview.shapes.inputs import Overrides

_LONGEST_INLINE = 4000


@dataclass(frozen=True, kw_only=True)
class Request:
    """Where REST cannot carry the call, reading `body` or `curl` is refused."""

    body: dict[str, Any]  # of a REST predict call
    curl: str
    grpc: str
    # Why the made-up inputs may not get through the graph.
    doubt: str | None = field(default=None, metadata=OPTIONAL)

    @property
    def has_body(self) -> bool:
        return not vars(self).get("_obstacle")

    def body_pieces(self) -> Iterator[str]:
        """The body as JSON text."""
        yield json.dumps(self.body)


class _LateRequest(Request):
    """Its body, which may have millions of values, is built only if it is asked for."""

    def __init__(self, body: "_Body | None", obstacle: str | None, **fields: str | None) -> None:
        vars(self).update(fields, _drawn=body, _obstacle=obstacle)  # the dataclass is frozen

    def __getattr__(self, name: str) -> Any:
        if name not in ("body", "curl"):
            raise AttributeError(name)
        return vars(self).setdefault("body", self._permitted().values())

    def __reduce__(self) -> tuple[Any, ...]:
        fields: dict[str, Any] = {"grpc": self.grpc, "doubt": self.doubt}
        if obstacle := vars(self)["_obstacle"]:
            return partial(_LateRequest, None, obstacle, **fields), ()
        return partial(Request, body=self.body, curl=self.curl, **fields), ()

    def __repr__(self) -> str:
        obstacle = vars(self)["_obstacle"]
        return f"Request(grpc={self.grpc!r}; {obstacle})" if obstacle else super().__repr__()

    def _permitted(self) -> "_Body":
        if obstacle := vars(self)["_obstacle"]:
            raise Refused(obstacle)
        return cast(_Body, vars(self)["_drawn"])

    def body_pieces(self) -> Iterator[str]:
        return self._permitted().pieces()


@dataclass(frozen=True, kw_only=True)
class _Body:
    signature: str
    inputs: dict[str, Drawn]
    binary: set[str]  # the inputs that hold serialized messages

    def values(self) -> dict[str, Any]:
        inputs = {key: value.json_values(key in self.binary) for key, value in self.inputs.items()}
        return {"signature_name": self.signature, "inputs": inputs}

    def pieces(self) -> Iterator[str]:
        yield f'{{"signature_name": {json.dumps(self.signature)}, "inputs": {{'
        for index, (key, value) in enumerate(self.inputs.items()):
            yield f"{', ' if index else ''}{json.dumps(key)}: "
            yield from value.json_pieces(key in self.binary)
        yield "}}"


def serving_name(meta: MetaGraph) -> str:
    """TF Serving names a model after the folder that holds its versions."""
    parts = meta.model.location.resolved().split("/")
    name = next((part for part in reversed(parts) if part and not part.isdecimal()), "model")
    return re.sub(r"[^\w.\-]", "_", name, flags=re.ASCII)


def curl_command(meta: MetaGraph, data: str) -> str:
    url = f"http://localhost:8501/v1/models/{serving_name(meta)}:predict"
    return f"curl {url} \\\n  -H 'Content-Type: application/json' \\\n  -d {shlex.quote(data)}"


def request_command(meta: MetaGraph, signature: Signature, command: str = "request") -> list[str]:
    path = str(meta.model)
    words = ["tb-modelview", command, f"./{path}" if path.startswith("-") else path]
    if len(meta.siblings) > 1 and meta.model.kind == "saved_model":
        words += ["--tags", ",".join(meta.tags)]
    if not signature.inferred:
        words.append(f"--signature={signature.key}")
    return words


def request(
    meta: MetaGraph, signature: Signature, seed: int = 0, shapes: Overrides = ()
) -> Request:
    require_answer(meta.model, "request")
    _require_predictable(signature)
    inputs, doubt = made_up(meta, signature, seed, 1, shapes)
    body = _Body(
        signature=signature.key,
        inputs=inputs,
        binary={spec.input for spec in example_specs(meta, signature)},
    )
    grpc = grpc_client(meta, signature, inputs)
    if obstacle := rest_obstacle(signature):
        return _LateRequest(body, obstacle, grpc=grpc, doubt=doubt)
    if sum(value.size for value in inputs.values()) > _LONGEST_INLINE:
        return _LateRequest(body, None, curl=curl_by_file(meta, signature), grpc=grpc, doubt=doubt)
    values = body.values()
    data = json.dumps(values)
    is_short = len(data) <= _LONGEST_INLINE
    return Request(
        body=values,
        curl=curl_command(meta, data) if is_short else curl_by_file(meta, signature),
        grpc=grpc,
        doubt=doubt,
    )


def _require_predictable(signature: Signature) -> None:
    if obstacle := predict_obstacle(signature):
        raise Refused(obstacle)


def curl_by_file(meta: MetaGraph, signature: Signature) -> str:
    write = shell_line(request_command(meta, signature))
    return f"{write} > request.json\n{curl_command(meta, '@request.json')}"


def array_source(value: Drawn, dtype: str | None) -> str:
    """A Python expression for an input: its values if they are few, else one that fits."""
    if dtype == "string" and value.size <= 16:
        return f"np.array({value.array().tolist()!r}, dtype=object)"
    if dtype == "string":
        return f"np.full({value.shape}, {value.first()!r}, dtype=object)"
    kind = f"tf.{dtype}.as_numpy_dtype" if is_quantized(dtype) else repr(dtype)
    if value.size <= 16:
        return f"np.array({value.json_values()!r}, dtype={kind})"
    return f"np.full({value.shape}, {plain(value.choices[-1:])[0]!r}, dtype={kind})"


def grpc_client(meta: MetaGraph, signature: Signature, inputs: dict[str, Drawn]) -> str:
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
    _require_predictable(signature)
    log, specs = schema.PredictionLog(), dense_parts(signature.inputs)
    call = log.predict_log.request
    call.model_spec.name, call.model_spec.signature_name = serving_name(meta), signature.key
    inputs, doubt = made_up(meta, signature, seed, 1, shapes, fits_batch=True)
    if doubt and not shapes:
        raise Refused(f"A warmup record that fails stops the server from loading. {doubt}")
    for key, value in inputs.items():
        call.inputs[key].CopyFrom(tensor_proto(value.array(), specs[key].dtype or ""))
    return bytes(log.SerializeToString(deterministic=True))
