"""Protobuf's wire format, walked by offset so that large values are never read."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from tb_modelview import limits

VARINT, FIXED64, LENGTH, FIXED32 = 0, 1, 2, 5
Span = tuple[int, int]  # where some bytes start and end
_WINDOW = 2**16
_LONGEST_HEADER = 20


class Source(Protocol):
    def read(self, offset: int, size: int, /) -> bytes: ...


class InMemory:
    """`data` stands at offset `base` of something larger."""

    def __init__(self, data: bytes, base: int = 0) -> None:
        self._data = data
        self._base = base

    def read(self, offset: int, size: int) -> bytes:
        return self._data[offset - self._base : offset - self._base + size]


class WireError(ValueError):
    """Bytes that are not protobuf."""


class Truncated(WireError):
    """A field that runs past the end of its message."""


class Field(NamedTuple):
    number: int
    wire_type: int
    tag_start: int
    start: int
    end: int


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    """The value, and the position after it."""
    value = 0
    for shift in range(0, 70, 7):
        if position >= len(data):
            raise Truncated("it ends inside a number")
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise WireError("a number is too long")


def varint(value: int) -> bytes:
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


def length_header(number: int, size: int) -> bytes:
    return varint(number << 3 | LENGTH) + varint(size)


def length_field(number: int, value: bytes) -> bytes:
    return length_header(number, len(value)) + value


def fields(
    source: Source, start: int, end: int, at_least: int = 0, clamp: bool = False
) -> Iterator[Field]:
    """The fields of the message in [start, end) whose values have `at_least` bytes.

    With `clamp`, a last field that is cut off is given as far as it goes.
    """
    base, window, refill, position = start, b"", 0, start
    count = 0
    while position < end:
        count += 1
        at = position - base
        if at >= refill:
            # Before the native parser is handed millions of tiny nodes.
            limits.require(count, limits.NODES, "Nodes or fields in one message")
            base, window, at = position, source.read(position, min(_WINDOW, end - position)), 0
            refill = len(window) - (_LONGEST_HEADER if position + len(window) < end else 0)
        tag = window[at]
        at += 1
        if tag >= 0x80:
            tag, at = read_varint(window, at - 1)
        wire_type = tag & 7
        if wire_type == LENGTH:
            if at < len(window) and window[at] < 0x80:
                size = window[at]
                at += 1
            else:
                size, at = read_varint(window, at)
        elif wire_type == VARINT:
            size = read_varint(window, at)[1] - at
        elif wire_type in (FIXED32, FIXED64):
            size = 4 if wire_type == FIXED32 else 8
        else:
            raise WireError(f"byte {position:,} is no field header")
        if tag < 8:
            raise WireError(f"byte {position:,} is no field header")
        stop = base + at + size
        if stop > end:
            if not clamp:
                raise Truncated(f"a field at byte {position:,} lacks {stop - end:,} bytes")
            stop = end
        if size >= at_least:
            yield Field(tag >> 3, wire_type, position, base + at, stop)
        position = stop
