"""Chunked protos (`saved_model.cpb`): the last record says where each of the others belongs."""

from typing import Any

from google.protobuf.message import DecodeError

from tb_modelview import limits
from tb_modelview.errors import Unreadable
from tb_modelview.formats import schema, wire
from tb_modelview.formats.binary.signs import binary_kind
from tb_modelview.formats.chunked.riegeli import read_records
from tb_modelview.formats.schema import Message
from tb_modelview.formats.traversal import graphs_in
from tb_modelview.storage.location import File

_Plan = Any  # a part of the ChunkMetadata
_MISFIT = (DecodeError, LookupError, AttributeError, TypeError, ValueError)


def read_chunked(file: File) -> tuple[str, Message]:
    """The kind and the whole message. The file does not name its type, so each is tried."""
    records = read_records(file)
    if not records:
        raise wire.Truncated("it has no records")
    for kind, message_class in schema.MODEL_CLASSES.items():
        message = message_class()
        try:
            metadata = schema.ChunkMetadata.FromString(records[max(records)])
            _Merger([records[info.offset] for info in metadata.chunks]).fill(
                message, metadata.message
            )
        except _MISFIT:
            continue
        if _has_nodes(message):
            return kind, message
    raise Unreadable(f"{file} is a chunked proto, but no SavedModel, MetaGraphDef or GraphDef.")


def _has_nodes(message: Message) -> bool:
    for graph in graphs_in(message):
        nodes = [*graph.node[:3], *(n for f in graph.library.function[:3] for n in f.node_def[:3])]
        sample = schema.GraphDef(
            node=[schema.NodeDef(name=node.name, op=node.op) for node in nodes]
        )
        if binary_kind(wire.InMemory(sample.SerializeToString()), sample.ByteSize()):
            return True
    return False


def _step(tag: _Plan) -> Any:
    if tag.HasField("map_key"):
        return tag.map_key.ListFields()[0][1]
    return tag.field if tag.HasField("field") else tag.index


class _Merger:
    def __init__(self, chunks: list[bytes]) -> None:
        self._unused = dict(enumerate(chunks))  # each is used once, so none can be multiplied

    def fill(self, message: Message, plan: _Plan, depth: int = 0) -> None:
        limits.require(depth, limits.NESTING, "Nesting of chunks")
        if plan.HasField("chunk_index"):
            message.MergeFromString(self._unused.pop(plan.chunk_index))
        # Parents before their children, and list items in order.
        placed = [([_step(tag) for tag in f.field_tag], f.message) for f in plan.chunked_fields]
        for path, part in sorted(placed, key=lambda item: (item[0], item[1].chunk_index)):
            self._place(message, path, part, depth + 1)

    def _place(self, message: Message, path: list[Any], plan: _Plan, depth: int) -> None:
        steps = iter(path)
        for number in steps:
            field: Any = message.DESCRIPTOR.fields_by_number[number]
            holder = getattr(message, field.name)
            if not schema.is_repeated(field):
                if field.message_type is None:
                    setattr(message, field.name, self._scalar(field, plan))
                    return
                message = holder
                continue
            key = next(steps, None)
            is_map = schema.is_map(field)
            item_field = field.message_type.fields_by_name["value"] if is_map else field
            is_new = not is_map and key == len(holder)
            if item_field.message_type:
                message = holder.add() if is_new else holder[key]
            elif is_new:
                holder.append(self._scalar(item_field, plan))
                return
            else:
                holder[key] = self._scalar(item_field, plan)
                return
        self.fill(message, plan, depth)

    def _scalar(self, field: Any, plan: _Plan) -> Any:
        """Chunks hold numbers as decimal text."""
        chunk = self._unused.pop(plan.chunk_index)
        if field.type in (field.TYPE_BYTES, field.TYPE_STRING):
            return chunk
        if field.type == field.TYPE_BOOL:
            return chunk.lower() in (b"true", b"1")
        if field.enum_type:
            return field.enum_type.values_by_name[chunk.decode()].number
        return float(chunk) if field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE) else int(chunk)
