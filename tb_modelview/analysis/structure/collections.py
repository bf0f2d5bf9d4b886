"""A meta graph's collections, with the messages inside them decoded."""

import contextlib
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError

from tb_modelview.formats import schema
from tb_modelview.formats.text.codec import to_text
from tb_modelview.formats.traversal import unpack_any
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.questions import require_answer
from tb_modelview.phrases import byte_size

_VARIABLES = """
    variables local_variables metric_variables trainable_variables model_variables global_step
    moving_average_variables concatenated_variables trainable_resource_variables
"""
_MESSAGES = {
    **dict.fromkeys(_VARIABLES.split(), "tensorflow.VariableDef"),
    "savers": "tensorflow.SaverDef",
    "queue_runners": "tensorflow.QueueRunnerDef",
    "cond_context": "tensorflow.CondContextDef",
    "while_context": "tensorflow.WhileContextDef",
}
_LONGEST = 2000


@dataclass(frozen=True, kw_only=True)
class CollectionItem:
    text: str
    node: str | None = None  # the tensor or node that the item is about
    message_type: str | None = None


@dataclass(frozen=True, kw_only=True)
class Collection:
    name: str
    kind: str  # node, bytes, int64, float or any; `saver` for the meta graph's own saver
    items: tuple[CollectionItem, ...]


def collections(meta: MetaGraph) -> tuple[Collection, ...]:
    require_answer(meta.model, "collections")
    found = []
    for name in sorted(meta.head.collection_def):
        collection = meta.head.collection_def[name]
        field = collection.WhichOneof("kind") or "node_list"
        kind = field.removesuffix("_list")
        items = (_item(name, kind, value) for value in getattr(collection, field).value)
        found.append(Collection(name=name, kind=kind, items=tuple(items)))
    if meta.head.HasField("saver_def"):
        found.append(
            Collection(name="(saver_def)", kind="saver", items=(_decoded(meta.head.saver_def),))
        )
    return tuple(found)


def _decoded(message: schema.Message) -> CollectionItem:
    about = getattr(message, "tensor_info", message)
    node = next(
        filter(None, (getattr(about, n, "") for n in ("variable_name", "name", "restore_op_name"))),
        None,
    )
    return CollectionItem(
        text=to_text(message)[:_LONGEST].strip(), node=node, message_type=message.DESCRIPTOR.name
    )


def _item(collection: str, kind: str, value: Any) -> CollectionItem:
    if kind == "node":
        return CollectionItem(text=value, node=value)
    if kind == "any":
        if (payload := unpack_any(value)) is not None:
            return _decoded(payload)
        size = byte_size(len(value.value))
        return CollectionItem(
            text=f"{size} of a type that is not known",
            node=None,
            message_type=value.type_url.rpartition("/")[2],
        )
    if kind != "bytes":
        return CollectionItem(text=f"{value:.7g}" if kind == "float" else str(value))
    if message_class := schema.message_class(_MESSAGES.get(collection, "")):
        with contextlib.suppress(DecodeError):  # it is then shown as bytes
            return _decoded(message_class.FromString(value))
    return CollectionItem(text=value[:_LONGEST].decode("utf-8", "backslashreplace"))


def variable_defs(meta: MetaGraph, collection: str) -> list[schema.VariableDef]:
    try:
        return [
            schema.VariableDef.FromString(v) for v in meta.collection(collection).bytes_list.value
        ]
    except DecodeError:
        return []
