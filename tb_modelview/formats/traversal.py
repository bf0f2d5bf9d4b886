"""Visiting every message inside a message."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from google.protobuf import unknown_fields
from google.protobuf.message import DecodeError

from tb_modelview.formats import schema
from tb_modelview.formats.schema import AnyMessage, Message

if TYPE_CHECKING:
    from google.protobuf import any_pb2

# No tensor is stored below these, and they are most of a graph's messages.
_TENSOR_FREE = frozenset({"TensorShapeProto", "OpDef", "OpList", "FullTypeDef", "GraphDebugInfo"})


def _children(message: Message) -> Iterator[tuple[str, Message]]:
    for field, value in message.ListFields():
        if field.message_type is None:
            continue
        if schema.is_map(field):
            if field.message_type.fields_by_name["value"].message_type:
                yield from ((field.name, value[key]) for key in value)
        elif schema.is_repeated(field):
            yield from ((field.name, item) for item in value)
        else:
            yield field.name, value


def copied(message: AnyMessage) -> AnyMessage:
    copy = type(message)()
    copy.CopyFrom(message)
    return copy


def meta_graphs_in(model: Message) -> list[schema.MetaGraphDef]:
    """Of a SavedModel or a MetaGraphDef. A GraphDef has none."""
    if isinstance(model, schema.SavedModel):
        return list(model.meta_graphs)
    return [model] if isinstance(model, schema.MetaGraphDef) else []


def graphs_in(model: Message) -> list[schema.GraphDef]:
    if isinstance(model, schema.GraphDef):
        return [model]
    return [meta.graph_def for meta in meta_graphs_in(model)]


def tensors_in(root: Message) -> Iterator[schema.TensorProto]:
    pending = [root]
    while pending:
        message = pending.pop()
        if isinstance(message, schema.TensorProto):
            yield message
        elif message.DESCRIPTOR.name not in _TENSOR_FREE:
            pending.extend(child for _, child in _children(message))


def unpack_any(packed: "any_pb2.Any") -> Message | None:
    """The payload of an Any, or None if its type is unknown or it does not parse."""
    payload_class = schema.message_class(packed.type_url.rpartition("/")[2])
    try:
        return payload_class.FromString(packed.value) if payload_class else None
    except DecodeError:
        return None


def unknown_field_names(root: Message) -> list[str]:
    """Such as `graph_def.node: field 99`, for each field that the schema does not know."""
    names: dict[str, None] = {}
    pending = [(root.DESCRIPTOR.name, root)]
    while pending:
        path, message = pending.pop()
        unknown: Any = unknown_fields.UnknownFieldSet(message)
        for field in unknown:
            names[f"{path}: field {field.field_number}"] = None
        if message.DESCRIPTOR.name == "Any":
            if (payload := unpack_any(cast("any_pb2.Any", message))) is not None:
                pending.append((path, payload))
        else:
            pending.extend((f"{path}.{name}", child) for name, child in _children(message))
    return sorted(names)
