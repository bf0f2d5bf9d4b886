"""Runs beside tf2onnx; prints the ops that its `@tf_op` decorators register."""

import json

import tf2onnx
from tf2onnx import custom_opsets, handler, onnx_opset  # noqa: F401 - importing registers them

opsets = handler.tf_op.get_opsets()
handled = {op for domain in ("", "ai.onnx.ml") for ops in opsets.get(domain, ()) for op in ops}
extended = {op for ops in opsets.get("ai.onnx.contrib", ()) for op in ops}
found = {"built_in": sorted(handled), "fallback": sorted(extended - handled)}
print(json.dumps({"version": tf2onnx.__version__, **found}))
