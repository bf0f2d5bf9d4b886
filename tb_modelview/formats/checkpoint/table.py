"""LevelDB's sorted table, in which TensorFlow keeps the index of a checkpoint."""

import struct
from collections.abc import Iterator

from tb_modelview import limits
from tb_modelview.formats.checksum import masked_crc
from tb_modelview.formats.wire import WireError, read_varint
from tb_modelview.storage.location import File

_FOOTER, _TRAILER = 48, 5
MAGIC = bytes.fromhex("57fb808b247547db")
_SNAPPY = 1
_SNAPPY_GROWTH = 32  # the most that Snappy can expand by


def read_table(file: File) -> Iterator[tuple[bytes, bytes]]:
    footer = file.read(file.size - _FOOTER, _FOOTER)
    if not footer.endswith(MAGIC):
        raise WireError("it is truncated or no checkpoint")
    _, position = read_varint(footer, read_varint(footer, 0)[1])  # the meta index is not used
    read_up_to = 0
    for _, handle in _entries(_block(file, footer[position:])):
        if (offset := read_varint(handle, 0)[0]) < read_up_to:
            raise WireError("its blocks overlap")
        read_up_to = offset + 1
        yield from _entries(_block(file, handle))


def _block(file: File, handle: bytes) -> bytes:
    offset, position = read_varint(handle, 0)
    size, _ = read_varint(handle, position)
    raw = file.read(offset, size + _TRAILER)
    if len(raw) != size + _TRAILER or struct.pack("<I", masked_crc(raw[:-4])) != raw[-4:]:
        raise WireError("a block fails its checksum")
    if raw[size] != _SNAPPY:
        return raw[:size]
    from tb_modelview.formats.compression import decompress

    full_size = read_varint(raw, 0)[0]
    limits.require(full_size, size * _SNAPPY_GROWTH, f"Unpacked bytes in a block of {file}")
    return decompress("snappy", raw[:size], full_size)


def _entries(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each key is stored as the length it shares with the key before, and the rest."""
    end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    key, position = b"", 0
    while position < end:
        shared, position = read_varint(block, position)
        fresh, position = read_varint(block, position)
        size, position = read_varint(block, position)
        key = key[:shared] + block[position : position + fresh]
        position += fresh + size
        if position > end or len(key) > 2**16:
            raise WireError("an entry runs out of its block")
        yield key, block[position - size : position]
