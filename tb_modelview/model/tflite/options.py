"""An op's version and options as the attributes of its node."""

import hashlib
from typing import Any

from tb_modelview.formats import schema
from tb_modelview.formats.tflite import custom_options
from tb_modelview.formats.tflite.contents import Operator
from tb_modelview.model.tflite.ops import SUBGRAPH_OPTIONS
from tb_modelview.model.translation import set_attributes
from tb_modelview.storage.location import STREAM_BYTES, File

FLEX = "Flex"
_PLAIN_KINDS = ("s", "i", "f", "b", "type", "shape")


def is_flex(op: str) -> bool:
    return op.startswith(FLEX)


def set_options(node: schema.NodeDef, operator: Operator, file: File) -> None:
    options = {name: v for name, v in operator.options.items() if name not in SUBGRAPH_OPTIONS}
    if operator.custom_options:
        options["custom_options"] = operator.custom_options
    for name, value in list(options.items()):
        if isinstance(value, range):
            options = _within(node, value, file) | options | {name: _digest(value, file)}
    if node.op == "STABLEHLO_COMPOSITE":
        options["composite_version"] = options.pop("version", None)
    set_attributes(node, options | {"version": operator.code.version})


def _within(node: schema.NodeDef, span: range, file: File) -> dict[str, Any]:
    """What can be read of some bytes. They are compared by their digest."""
    if not custom_options.is_worth_decoding(len(span)):
        return {}
    data = file.read(span.start, len(span))
    if not is_flex(node.op):
        named = custom_options.named_options(data)
        return {name: value for name, value in named.items() if name != "quantization"}
    inner = custom_options.flex_node(data) or schema.NodeDef()
    for name, value in inner.attr.items():
        is_plain_list = value.HasField("list") and not (value.list.func or value.list.tensor)
        if not name.startswith("_") and (
            value.WhichOneof("value") in _PLAIN_KINDS or is_plain_list
        ):
            node.attr[name].CopyFrom(value)
    return {}


def _digest(span: range, file: File) -> str:
    digest = hashlib.sha256()
    for start in span[::STREAM_BYTES]:
        digest.update(file.read(start, min(STREAM_BYTES, span.stop - start)))
    return f"{len(span):,} bytes (digest {digest.hexdigest()[:16]})"
