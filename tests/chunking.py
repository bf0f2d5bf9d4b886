"""Writes a GraphDef as a chunked file, which the TensorFlow wheel cannot do."""

import struct

import cramjam

from tb_modelview.formats import schema, wire

SIGNATURE = bytes.fromhex("83af70d10d884a3f") + bytes(40) + b"s" + bytes(15)


def _append(file: bytearray, record: bytes, compress: bool) -> int:
    def buffer(data):
        return (
            wire.varint(len(data)) + bytes(cramjam.brotli.compress(data, 1)) if compress else data
        )

    sizes, start = buffer(wire.varint(len(record))), len(file)
    data = (b"b" if compress else b"\0") + wire.varint(len(sizes)) + sizes + buffer(record)
    for byte in struct.pack("<8xQ8xc7sQ", len(data), b"r", b"\1", len(record)) + data:
        file.extend(bytes(24) if len(file) % 2**16 == 0 else b"")
        file.append(byte)
    return start


def chunked(graph: schema.GraphDef, compress: bool = True) -> bytes:
    """Each constant's content becomes a chunk of its own."""
    rest, metadata, file = schema.GraphDef(), schema.ChunkMetadata(), bytearray(SIGNATURE)
    rest.CopyFrom(graph)
    for index, node in enumerate(rest.node):
        if node.op == "Const":
            tensor = node.attr["value"].tensor
            path = [
                {"field": 1},
                {"index": index},
                {"field": 5},
                {"map_key": {"s": "value"}},
                {"field": 8},
                {"field": 4},
            ]
            metadata.message.chunked_fields.add(
                field_tag=path, message={"chunk_index": len(metadata.chunks)}
            )
            metadata.chunks.add(offset=_append(file, tensor.tensor_content, compress))
            tensor.ClearField("tensor_content")
    metadata.message.chunk_index = len(metadata.chunks)
    metadata.chunks.add(offset=_append(file, rest.SerializeToString(), compress))
    _append(file, metadata.SerializeToString(), compress)
    return bytes(file)
