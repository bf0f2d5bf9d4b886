"""TFRecord files, and the graphs in those that hold TensorBoard events."""

import contextlib
import itertools
import struct
import time
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from tb_modelview.formats import schema, wire
from tb_modelview.formats.checksum import masked_crc
from tb_modelview.formats.events import traces
from tb_modelview.storage.location import File

_HEADER = struct.Struct("<QI")
_FOOTER = 4
_WINDOW = 2**20
_STEP, _SUMMARY, _KINDS = 2, 5, {4: "graph_def", 9: "meta_graph"}
# An event starts with its wall time and its step, and then has one other field. As tag bytes:
_WALL_TIME_TAG, _STEP_TAG = 0x09, 0x10
_PLAIN_TAGS = frozenset(number << 3 | wire.LENGTH for number in (3, _SUMMARY, 6, 7, 8))
_MOST_HEADERS = 2**16


class GraphEvent(NamedTuple):
    kind: str
    step: int
    spans: tuple[wire.Span, ...]  # only a trace has more than one graph
    tag: str | None = None  # of a trace

    @property
    def start(self) -> int:
        return self.spans[0][0]

    @property
    def end(self) -> int:
        return self.spans[-1][1]


class EventScan(NamedTuple):
    graphs: tuple[GraphEvent, ...] = ()
    scanned: int = 0  # a later scan of the grown file goes on from here


def has_record_header(data: bytes) -> bool:
    return len(data) >= _HEADER.size and _HEADER.unpack_from(data)[1] == masked_crc(data[:8])


def scan_events(file: File, earlier: EventScan | None = None) -> EventScan:
    """Stops at a half-written or damaged record, as TensorBoard does."""
    file.may_grow = True
    known, position = earlier or EventScan()
    graphs = list(known)
    lengths: dict[bytes, int] = {}  # of the whole record, for each header that was found sound
    while position < file.size:
        window = file.read(position, min(_WINDOW, file.size - position))
        used = _scan_window(file, position, window, lengths, graphs)
        if not used:
            break
        position += used
    return EventScan(tuple(graphs), position)


def _scan_window(
    file: File, base: int, window: bytes, lengths: dict[bytes, int], graphs: list[GraphEvent]
) -> int:
    """Adds the graphs of the records that lie in the window, and gives the bytes that they take.

    The first record counts even if it is longer than the window.
    """
    at, next_trace = 0, -1
    while at < len(window):
        if next_trace < at:
            found = window.find(traces.PLUGIN_PREFIX, at)
            next_trace = len(window) if found < 0 else found
        at = _past_plain_records(window, at, next_trace, lengths)
        header = window[at : at + _HEADER.size]
        if not has_record_header(header):
            break
        length = _HEADER.size + _HEADER.unpack(header)[0] + _FOOTER
        fits = at + length <= len(window)
        if base + at + length > file.size or (at and not fits):
            break
        if len(lengths) < _MOST_HEADERS:
            lengths[header] = length
        source: wire.Source = wire.InMemory(window, base) if fits else file
        event = base + at + _HEADER.size, base + at + length - _FOOTER
        with contextlib.suppress(wire.WireError):  # one bad record spoils no other
            graphs += _graph_events(source, event, may_be_trace=next_trace < at + length)
        at += length
    return at


def _past_plain_records(window: bytes, at: int, stop: int, lengths: dict[bytes, int]) -> int:
    """Where the next record starts that needs a closer look. A log has millions that do not, so
    this loop makes no call."""
    size = _HEADER.size
    try:
        while (end := at + lengths[window[at : at + size]]) <= stop:
            field = at + size + 9
            if window[field] == _STEP_TAG:
                field += 1
                while window[field] >= 0x80:
                    field += 1
                field += 1
            if window[at + size] != _WALL_TIME_TAG or window[field] not in _PLAIN_TAGS:
                break
            at = end
    except LookupError:  # a new header, or the end of the window
        pass
    return at


def _graph_events(source: wire.Source, event: wire.Span, may_be_trace: bool) -> list[GraphEvent]:
    step = 0
    for field in wire.fields(source, *event, clamp=True):
        span, is_message = (field.start, field.end), field.wire_type == wire.LENGTH
        if (field.number, field.wire_type) == (_STEP, wire.VARINT):
            step = wire.read_varint(source.read(field.start, field.end - field.start), 0)[0]
        elif is_message and field.number in _KINDS:
            return [GraphEvent(_KINDS[field.number], step, (span,))]
        elif is_message and field.number == _SUMMARY and may_be_trace:
            found = traces.traced_graphs(source, span)
            return [GraphEvent("graph_def", step, tuple(spans), tag) for tag, spans in found]
        elif field.number > _STEP:
            break
    return []


def read_records(file: File, most: int) -> Iterator[bytes]:
    """The first records of a TFRecord file."""
    return itertools.islice(stream_records(file.stream(), file.size), most)


def stream_records(stream: IO[bytes], most_bytes: int) -> Iterator[bytes]:
    """With their checksums checked. No record may be longer than `most_bytes`."""
    position = 0
    while header := stream.read(_HEADER.size):
        if not has_record_header(header):
            raise wire.WireError(f"byte {position:,} starts no TFRecord")
        size = _HEADER.unpack(header)[0]
        data = stream.read(size) if size <= most_bytes else b""
        if len(data) < size or stream.read(_FOOTER) != struct.pack("<I", masked_crc(data)):
            raise wire.WireError(f"the record at byte {position:,} is cut off or corrupt")
        yield data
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
