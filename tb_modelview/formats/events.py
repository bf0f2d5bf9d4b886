"""TFRecord files, and the graphs in those that hold TensorBoard events."""

import struct
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tb_modelview.formats import schema, wire
from tb_modelview.formats.checksum import masked_crc
from tb_modelview.storage.location import File

_HEADER = struct.Struct("<QI")
_FOOTER = 4
_WINDOW = 2**20
_PEEK = 48  # a wall time, a step and one field header
_STEP, _KINDS = 2, {4: "graph_def", 9: "meta_graph"}


class GraphEvent(NamedTuple):
    kind: str
    step: int
    start: int
    end: int


class EventScan(NamedTuple):
    graphs: tuple[GraphEvent, ...] = ()
    scanned: int = 0  # a later scan of the grown file goes on from here


def has_record_header(data: bytes) -> bool:
    return len(data) >= _HEADER.size and _HEADER.unpack_from(data)[1] == masked_crc(data[:8])


def scan_events(file: File, earlier: EventScan | None = None) -> EventScan:
    """Stops at a half-written or damaged record, as TensorBoard does."""
    file.may_grow = True
    known, position = earlier or EventScan()
    graphs, base, window = list(known), position, b""
    while position + _HEADER.size <= file.size:
        if position + _HEADER.size + _PEEK > base + len(window):
            base, window = position, file.read(position, _WINDOW)
        record = window[position - base : position - base + _HEADER.size + _PEEK]
        start = position + _HEADER.size
        end = start + _HEADER.unpack_from(record)[0]
        if not has_record_header(record) or end + _FOOTER > file.size:
            break
        if graph := _graph_event(record[_HEADER.size :][: end - start], start, end):
            graphs.append(graph)
        position = end + _FOOTER
    return EventScan(tuple(graphs), position)


def _graph_event(peek: bytes, start: int, end: int) -> GraphEvent | None:
    step = 0
    try:
        for field in wire.fields(wire.InMemory(peek), 0, len(peek), clamp=True):
            if (field.number, field.wire_type) == (_STEP, wire.VARINT):
                step = wire.read_varint(peek, field.start)[0]
            elif field.wire_type == wire.LENGTH and field.number in _KINDS:
                size = wire.read_varint(peek, field.tag_start + 1)[0]
                first = start + field.start
                return GraphEvent(_KINDS[field.number], step, first, min(first + size, end))
            elif field.number > _STEP:
                break
    except wire.WireError:
        pass  # one bad record spoils no other
    return None


def read_records(file: File, most: int) -> Iterator[bytes]:
    """The first records of a TFRecord file, with their checksums checked."""
    position = 0
    for _ in range(most):
        if not (header := file.read(position, _HEADER.size)):
            return
        if not has_record_header(header):
            raise wire.WireError(f"byte {position:,} starts no TFRecord")
        size = _HEADER.unpack(header)[0]
        data = file.read(position + _HEADER.size, size + _FOOTER)
        if data[size:] != struct.pack("<I", masked_crc(data[:size])):
            raise wire.WireError(f"the record at byte {position:,} is cut off or corrupt")
        yield data[:size]
        position += _HEADER.size + size + _FOOTER


def framed(data: bytes) -> Iterator[bytes]:
    """One record of a TFRecord file."""
    yield _HEADER.pack(len(data), masked_crc(struct.pack("<Q", len(data))))
    yield data
    yield struct.pack("<I", masked_crc(data))


def event_records(events: Iterable[schema.Event]) -> Iterator[bytes]:
    """The bytes of an event file."""
    for event in (schema.Event(file_version="brain.Event:2"), *events):
        event.wall_time = time.time()
        yield from framed(event.SerializeToString())
