"""Checkpoints: an index of tensors, and shards that hold their bytes (the "tensor bundle").

The older form, whose tables hold the values themselves, is read as well.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from google.protobuf.message import DecodeError

from tb_modelview import limits
from tb_modelview.errors import Refused, Unreadable
from tb_modelview.formats import checksum, schema, wire
from tb_modelview.formats.checkpoint.files import CheckpointFiles, data_shard_name
from tb_modelview.formats.checkpoint.table import read_table
from tb_modelview.formats.dtypes import dtype_name, element_count, item_size, shape_of
from tb_modelview.formats.kinds import LFS_POINTER
from tb_modelview.memo import once
from tb_modelview.storage.location import STREAM_BYTES, File, Location

if TYPE_CHECKING:
    from tb_modelview.formats.values import Values

OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
_BIG_ENDIAN = 1


@dataclass(frozen=True, kw_only=True)
class Piece:
    """A tensor's bytes, or those of one slice of it."""

    corner: tuple[int, ...]
    shape: tuple[int, ...]
    entry: schema.BundleEntryProto  # empty in the older form
    tensor: schema.TensorProto | None = None  # only in the older form


@dataclass(frozen=True, kw_only=True)
class Entry:
    key: str
    dtype: str | None
    shape: tuple[int, ...]
    pieces: tuple[Piece, ...]
    size: int
    checksums: tuple[int, ...]  # empty if the file stores none

    @property
    def is_whole(self) -> bool:
        """TF1 saves an optimizer's slot for a partition as one slice, under a key of its own."""
        return sum(element_count(p.shape) or 0 for p in self.pieces) == element_count(self.shape)


class Checkpoint:
    def __init__(self, files: CheckpointFiles) -> None:
        self.files = files
        self.index = files.tables[0]
        self.shard_count = 0
        self.entries: dict[str, Entry] = {}
        self._shards = files.by_name()
        for table in files.tables:
            self._read_table(table)

    def _read_table(self, table: File) -> None:
        limits.require(table.size, limits.CHECKPOINT_INDEX_BYTES, f"Bytes in {table}")
        try:
            rows = dict(read_table(table))
            # The older form starts with a message where the bundle has a shard count.
            if rows.get(b"", b"").startswith(b"\x0a"):
                self._read_older_form(rows)
            elif len(self.files.tables) == 1:
                self._read_bundle(rows)
            else:
                raise wire.WireError("it is an index among the shards of another checkpoint")
        except (wire.WireError, DecodeError) as error:
            is_pointer = table.read(0, len(LFS_POINTER)) == LFS_POINTER
            cause = "it is a Git LFS pointer; run `git lfs pull`" if is_pointer else error
            raise Unreadable(f"The checkpoint {table} cannot be read: {cause}.") from error

    def _read_bundle(self, rows: dict[bytes, bytes]) -> None:
        header = schema.BundleHeaderProto.FromString(rows.pop(b"", b""))
        if header.endianness == _BIG_ENDIAN:
            raise Refused(f"{self.index} was written on a big-endian machine.")
        limits.require(header.num_shards, 99_999, f"Shards of {self.index}")
        self.shard_count = header.num_shards
        for key, row in rows.items():
            if key.startswith(b"\0"):
                continue  # a slice; its tensor's entry leads to it
            entry = schema.BundleEntryProto.FromString(row)
            shape = shape_of(entry.shape) or ()
            pieces = []
            for part in entry.slices:
                if (stored := rows.get(_slice_key(key, part))) is None:
                    raise wire.WireError(f"a slice of {key!r} is missing")
                pieces.append(_piece(part, shape, schema.BundleEntryProto.FromString(stored)))
            pieces = pieces or [Piece(corner=(0,) * len(shape), shape=shape, entry=entry)]
            name = key.decode(errors="backslashreplace")
            size = sum(piece.entry.size for piece in pieces)
            checksums = tuple(piece.entry.crc32c for piece in pieces)
            self.entries[name] = Entry(
                key=name,
                dtype=dtype_name(entry.dtype),
                shape=shape,
                pieces=tuple(pieces),
                size=size,
                checksums=checksums,
            )

    def _read_older_form(self, rows: dict[bytes, bytes]) -> None:
        listing = schema.SavedTensorSlices.FromString(rows.pop(b"")).meta.tensor
        slices: dict[str, list[schema.SavedSlice]] = {}
        for row in rows.values():
            saved = schema.SavedTensorSlices.FromString(row).data
            slices.setdefault(saved.name, []).append(saved)
        for meta in listing:
            dtype, shape = dtype_name(meta.type), shape_of(meta.shape) or ()
            pieces = tuple(
                replace(_piece(saved.slice, shape, schema.BundleEntryProto()), tensor=saved.data)
                for saved in slices.get(meta.name, ())
            )
            if earlier := self.entries.get(meta.name):  # its other slices are in another shard
                pieces = earlier.pieces + pieces
            size = (element_count(shape) or 0) * (item_size(dtype) or 0)
            self.entries[meta.name] = Entry(
                key=meta.name, dtype=dtype, shape=shape, pieces=pieces, size=size, checksums=()
            )

    def shard_location(self, shard: int) -> Location:
        prefix = self.files.prefix
        return prefix.parent / data_shard_name(prefix.name, shard, self.shard_count)

    def shard(self, shard: int) -> File | None:
        return self._shards.get(self.shard_location(shard).name)

    def shard_sizes(self) -> dict[int, int]:
        """How many bytes each shard must have."""
        if not self.shard_count:
            return {}
        needed: dict[int, int] = {}
        for entry in self.entries.values():
            for stored in (piece.entry for piece in entry.pieces):
                end = stored.offset + stored.size
                needed[stored.shard_id] = max(end, needed.get(stored.shard_id, 0))
        return needed

    def _shard_of(self, piece: Piece) -> File:
        stored = piece.entry
        file = self.shard(stored.shard_id)
        if file is None:
            raise Unreadable(f"The shard {self.shard_location(stored.shard_id)} is missing.")
        if min(stored.offset, stored.size) < 0 or stored.offset + stored.size > file.size:
            raise Unreadable(f"The shard {file} is truncated.")
        return file

    def values(self, entry: Entry) -> Values:
        from tb_modelview.formats.values import SlicedValues

        corners = (list(piece.corner) for piece in entry.pieces)
        return SlicedValues(
            entry.dtype, entry.shape, [*zip(corners, self.slices(entry), strict=True)]
        )

    def slices(self, entry: Entry) -> list[Values]:
        return [self._piece_values(entry.dtype, piece) for piece in entry.pieces]

    def _piece_values(self, dtype: str | None, piece: Piece) -> Values:
        from tb_modelview.formats import values

        if piece.tensor is not None:
            listed = partial(values.listed_values, piece.tensor)
            return values.ListedValues(dtype, piece.shape, listed)
        stored = piece.entry
        file = self._shard_of(piece)
        if dtype != "string":
            span = range(stored.offset, stored.offset + stored.size)
            return values.RawValues(dtype, piece.shape, file, span)
        limits.require(stored.size, limits.STRING_TENSOR_BYTES, "Bytes in a string tensor")
        data, count = file.read(stored.offset, stored.size), element_count(piece.shape) or 0
        return values.ListedValues(
            dtype, piece.shape, lambda _: values.split_strings(data, count, 4)
        )

    def checksum_fails(self, entry: Entry) -> bool:
        if not entry.checksums or entry.dtype == "variant":
            return False
        for piece in entry.pieces:
            crc = 0
            for data in self._checksummed_bytes(entry.dtype, piece):
                crc = checksum.extend(crc, data)
            if checksum.mask(crc) != piece.entry.crc32c:
                return True
        return False

    def stored_bytes(self, entry: Entry) -> Iterator[bytes]:
        """For a tensor whose values cannot be decoded, such as a variant."""
        for piece in entry.pieces:
            if piece.tensor is not None:
                yield piece.tensor.SerializeToString(deterministic=True)
            else:
                yield from self._checksummed_bytes(None, piece)

    def _checksummed_bytes(self, dtype: str | None, piece: Piece) -> Iterator[bytes]:
        file, stored = self._shard_of(piece), piece.entry
        start, end = stored.offset, stored.offset + stored.size
        if dtype == "string":
            # Lengths are stored as varints, but summed as 32-bit numbers.
            lengths = [len(item) for item in self._piece_values(dtype, piece).whole().flat]
            yield b"".join(length.to_bytes(4, "little") for length in lengths)
            start = end - sum(lengths) - 4
        for offset in range(start, end, STREAM_BYTES // 8):
            yield file.read(offset, min(STREAM_BYTES // 8, end - offset))

    @once
    def object_graph(self) -> schema.TrackableObjectGraph:
        """Empty for a TF1 checkpoint, and if its shard is missing or damaged."""
        with contextlib.suppress(KeyError, IndexError, Unreadable, DecodeError, wire.WireError):
            piece = self.entries[OBJECT_GRAPH_KEY].pieces[0]
            if self.shard_count:
                data = self._shard_of(piece).read(piece.entry.offset, piece.entry.size)
                return schema.TrackableObjectGraph.FromString(
                    data[wire.read_varint(data, 0)[1] + 4 :]
                )
        return schema.TrackableObjectGraph()


def _piece(
    part: schema.TensorSliceProto, full_shape: tuple[int, ...], entry: schema.BundleEntryProto
) -> Piece:
    if len(part.extent) != len(full_shape):
        raise wire.WireError("a slice has the wrong rank")
    sizes = zip(part.extent, full_shape, strict=True)
    shape = tuple(extent.length if extent.HasField("length") else full for extent, full in sizes)
    return Piece(corner=tuple(extent.start for extent in part.extent), shape=shape, entry=entry)


def _slice_key(name: bytes, part: schema.TensorSliceProto) -> bytes:
    """The table key of a slice, in TensorFlow's order-preserving code."""
    escapes = {0x00: b"\x00\xff", 0xFF: b"\xff\x00"}
    key = b"\0" + b"".join(escapes.get(byte, bytes([byte])) for byte in name) + b"\x00\x01"
    rank = len(part.extent)
    key += bytes([1, rank & 0xFF]) if rank else b"\0"
    for extent in part.extent:
        key += _ordered(extent.start) + _ordered(extent.length if extent.HasField("length") else -1)
    return key


def _ordered(number: int) -> bytes:
    """Big-endian, led by as many one bits as it has bytes; inverted if negative."""
    if number < 0:
        return bytes(byte ^ 0xFF for byte in _ordered(~number))
    size = number.bit_length() // 7 + 1
    return (number | ((1 << size) - 1) << (7 * size)).to_bytes(size, "big")
