"""The options of a custom op, mostly a FlexBuffer, and of a Flex op, which hold a node."""

import struct
from typing import Any

from flatbuffers import flexbuffers
from google.protobuf.message import DecodeError

from tb_modelview.formats import schema

_LARGEST = 2**20
_MOST_ITEMS = 256
# The bytes are the op's own, so they need be no FlexBuffer at all.
_MISFITS = (
    *(ValueError, TypeError, IndexError, KeyError, OverflowError, AssertionError),
    *(struct.error, DecodeError, ZeroDivisionError),
)


def is_worth_decoding(size: int) -> bool:
    return 2 < size <= _LARGEST


def flex_node(data: bytes) -> schema.NodeDef | None:
    """TensorFlow's node, which comes after the name of its op."""
    try:
        return schema.NodeDef.FromString(bytes(flexbuffers.GetRoot(data).AsVector[1].AsStringBytes))
    except _MISFITS:
        return None


def named_options(data: bytes) -> dict[str, Any]:
    """Empty if the bytes are no map. What is nested is left out, since it may loop."""
    try:
        root = flexbuffers.GetRoot(data)
        if not root.IsMap or len(root.AsMap) > _MOST_ITEMS:
            return {}
        pairs = zip(root.AsMap.Keys, root.AsMap.Values, strict=True)
        return {key.AsKey: value.Value for key, value in pairs if _is_plain(value)}
    except _MISFITS:
        return {}


def _is_plain(value: Any) -> bool:
    return bool(value.IsInt or value.IsFloat or value.IsBool or value.IsString)
