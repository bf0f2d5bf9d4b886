"""A stand-in for TF Serving, which no package index has: the C++ loader behind gRPC and REST.

It reads a body by the rules of `json_tensor.cc` and a request by those of `predict_util.cc`.
"""

import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
import tensorflow as tf
from tensorflow.python.tools.saved_model_utils import get_meta_graph_def
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from tb_modelview.runtime import c_api

_JSON_TYPES = {
    **dict.fromkeys(("float32", "float64"), (int, float)),
    **dict.fromkeys(("int8", "int16", "int32", "int64", "uint8", "uint32", "uint64"), (int,)),
    "bool": (bool,),
    "string": (str, dict),
}


def _from_json(value, dtype: str):
    if isinstance(value, list):
        return [_from_json(item, dtype) for item in value]
    if type(value) not in _JSON_TYPES.get(dtype, ()):
        raise ValueError(f"JSON Value: {value} is not of expected type: {dtype}")
    return base64.b64decode(value["b64"], validate=True) if isinstance(value, dict) else value


class StandIn(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self) -> None:
        self._library = c_api.Library()
        self._loaded = None
        self.calls = 0
        self._grpc = grpc.server(
            ThreadPoolExecutor(1), options=[("grpc.max_receive_message_length", -1)]
        )
        prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(self, self._grpc)
        self.grpc_port = self._grpc.add_insecure_port("127.0.0.1:0")
        self._grpc.start()
        rest = HTTPServer(("127.0.0.1", 0), _Rest)
        rest.stand_in, self.rest_port = self, rest.server_port
        threading.Thread(target=rest.serve_forever, daemon=True).start()

    def load(self, folder: str, tags: list[str]) -> None:
        if self._loaded != (folder, tags):
            self._session = c_api.Session(self._library, folder, tags)
            self._signatures = get_meta_graph_def(folder, ",".join(tags)).signature_def
            self._loaded = (folder, tags)

    def Predict(self, request, context=None):  # noqa: N802
        signature = self._signatures[request.model_spec.signature_name]
        if set(request.inputs) != set(signature.inputs):
            raise ValueError("input size does not match signature")
        feeds = [
            (signature.inputs[key].name, tensor.SerializeToString())
            for key, tensor in request.inputs.items()
        ]
        self._session.run(feeds, [info.name for info in signature.outputs.values()])
        self.calls += 1
        return predict_pb2.PredictResponse()

    def predict_json(self, body: dict) -> None:
        request = predict_pb2.PredictRequest(model_spec={"signature_name": body["signature_name"]})
        signature = self._signatures[body["signature_name"]]
        dtypes = [tf.as_dtype(info.dtype).base_dtype.name for info in signature.outputs.values()]
        if not signature.inputs or not set(dtypes) <= set(_JSON_TYPES):
            raise ValueError("REST cannot carry this signature")
        for key, value in body["inputs"].items():
            dtype = tf.as_dtype(signature.inputs[key].dtype)
            request.inputs[key].CopyFrom(tf.make_tensor_proto(_from_json(value, dtype.name), dtype))
        self.Predict(request)


class _Rest(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            self.server.stand_in.predict_json(json.loads(body))
            status, answer = 200, "{}"
        except Exception as error:
            status, answer = 400, str(error)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *arguments) -> None:
        pass
