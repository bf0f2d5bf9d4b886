"""The records of a Riegeli file, the container of TensorFlow's chunked protos.

Chunks follow one another, and a 24-byte block header interrupts them at every 64 KiB.
"""

import struct

from tb_modelview import limits
from tb_modelview.formats.compression import decompress
from tb_modelview.formats.wire import Truncated, WireError, read_varint
from tb_modelview.storage.location import File

_BLOCK, _BLOCK_HEADER = 2**16, 24
_CHUNK_HEADER = struct.Struct("<8xQ8xc7sQ")
_RECORDS, _TRANSPOSED = b"r", b"t"
_CODECS = {ord("b"): "brotli", ord("z"): "zstd", ord("s"): "snappy"}


def read_records(file: File) -> dict[int, bytes]:
    """Each record by its numeric position: the start of its chunk plus its index there."""
    records: dict[int, bytes] = {}
    allowed = limits.expansion_limit(file.size, limits.CHUNKED_BYTES)
    position = total = 0
    while position < file.size:
        header, data_start = _read(file, position, _CHUNK_HEADER.size)
        data_size, chunk_type, count_bytes, decoded_size = _CHUNK_HEADER.unpack(header)
        count = int.from_bytes(count_bytes, "little")
        data, end = _read(file, data_start, data_size)
        if chunk_type == _TRANSPOSED:
            raise WireError("it has transposed Riegeli chunks, which TensorFlow does not write")
        if chunk_type == _RECORDS:
            total += decoded_size + count
            limits.require(total, allowed, f"Unpacked bytes of {file}")
            records.update(enumerate(_split(data, count, decoded_size), position))
        padded = position + count
        if 0 < padded % _BLOCK <= _BLOCK_HEADER:
            padded += _BLOCK_HEADER + 1 - padded % _BLOCK
        position = max(end, padded)
    return records


def _read(file: File, position: int, size: int) -> tuple[bytes, int]:
    """`size` bytes without the block headers among them, and the position after them."""
    if position + size > file.size:
        raise Truncated("its last chunk is cut off")
    raw = file.read(position, size + (size // (_BLOCK - _BLOCK_HEADER) + 2) * _BLOCK_HEADER)
    pieces, at = [], 0
    while size:
        if (position + at) % _BLOCK == 0:
            at += _BLOCK_HEADER
        piece = raw[at : at + min(size, _BLOCK - (position + at) % _BLOCK)]
        if not piece:
            raise Truncated("its last chunk is cut off")
        pieces.append(piece)
        at += len(piece)
        size -= len(piece)
    return b"".join(pieces), position + at


def _split(data: bytes, count: int, decoded_size: int) -> list[bytes]:
    sizes_size, start = read_varint(data, 1)
    sizes = _buffer(data[0], data[start : start + sizes_size], count * 10)
    values = _buffer(data[0], data[start + sizes_size :], decoded_size)
    records, position, offset = [], 0, 0
    for _ in range(count):
        size, position = read_varint(sizes, position)
        records.append(values[offset : offset + size])
        offset += size
    if offset != len(values):
        raise WireError("its record sizes do not add up")
    return records


def _buffer(compression: int, data: bytes, most: int) -> bytes:
    if not compression:
        return data
    size, start = read_varint(data, 0)
    if compression not in _CODECS or size > most:
        raise WireError("a chunk has a corrupt header")
    return decompress(_CODECS[compression], data[start:], size)
