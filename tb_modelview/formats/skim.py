"""Reading a graph without its weights.

Python walks only into fields that are large and leaves the rest to the native parser. A large
tensor keeps its dtype and shape, and its content becomes a note of where it lies in the file.

    node { name: "w"  attr { value { tensor { dtype  shape  <400 MB of content> } } } }
    node { name: "w"  attr { value { tensor { dtype  shape  <mark, start, end> } } } }

Only the headers of the five messages around the content are read and written anew, with their new
lengths. A node under 16 kB is never looked into: its bytes are copied with those of its neighbours.
"""

import os
import struct

from tb_modelview import limits
from tb_modelview.formats import schema, wire

LARGE = 2**14
_LARGE_FUNCTION = 2**21  # below this it is more likely thousands of nodes than a weight

# The way from a graph down to its tensors: message, field number, message within.
_DESCENT = {
    "graph": {1: "node", 2: "library"},
    "library": {1: "function"},
    "function": {3: "node"},
    "node": {5: "attr_entry"},
    "attr_entry": {2: "attr_value"},
    "attr_value": {8: "tensor"},
}
_DTYPE, _SHAPE, _CONTENT = 1, 2, 4

# Random, so that no file can hold a note of its own.
_NOTE_MARK = os.urandom(16)
_NOTE = struct.Struct("<16sQQ")


def skim_graph(source: wire.Source, start: int, end: int) -> bytes:
    return _skim(source, "graph", start, end)


def _skim(source: wire.Source, message: str, start: int, end: int) -> bytes:
    if message == "tensor":
        return _note(source, start, end)
    pieces, copied = [], start
    at_least = _LARGE_FUNCTION if message == "library" else LARGE
    for field in wire.fields(source, start, end, at_least):
        if inner := _DESCENT[message].get(field.number):
            pieces.append(source.read(copied, field.tag_start - copied))
            skimmed = _skim(source, inner, field.start, field.end)
            pieces.append(wire.length_field(field.number, skimmed))
            copied = field.end
    limits.require(end - copied, limits.PROTO_BYTES, "Bytes in one message")
    pieces.append(source.read(copied, end - copied))
    return b"".join(pieces)


def _note(source: wire.Source, start: int, end: int) -> bytes:
    kept = {}
    for field in wire.fields(source, start, end):
        if field.number in (_DTYPE, _SHAPE):
            kept[field.number] = source.read(field.tag_start, field.end - field.tag_start)
        if len(kept) == 2:
            break
    return b"".join(kept.values()) + wire.length_field(_CONTENT, skipped_note(start, end))


def skipped_note(start: int, end: int) -> bytes:
    return _NOTE.pack(_NOTE_MARK, start, end)


def skipped_span(tensor: schema.TensorProto) -> tuple[int, int] | None:
    """Where in the file the whole TensorProto lies, if this one was skipped."""
    content = tensor.tensor_content
    if len(content) != _NOTE.size or not content.startswith(_NOTE_MARK):
        return None
    _, start, end = _NOTE.unpack(content)
    return start, end


def content_span(source: wire.Source, start: int, end: int) -> tuple[int, int] | None:
    """Where the raw values of a skipped tensor lie; None if they are stored as a list."""
    for field in wire.fields(source, start, end):
        if field.number >= _CONTENT:
            return (field.start, field.end) if field.number == _CONTENT else None
    return None
