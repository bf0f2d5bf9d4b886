"""Byte strings on a pipe, each after its length."""

from typing import BinaryIO

_LENGTH = 8


def write_piece(stream: BinaryIO, piece: bytes | bytearray) -> None:
    stream.write(len(piece).to_bytes(_LENGTH, "little"))
    stream.write(piece)


def read_piece(stream: BinaryIO) -> bytes | None:
    """None at the end, and for a piece that was cut off."""
    header = stream.read(_LENGTH)
    length = int.from_bytes(header, "little")
    piece = stream.read(length)
    return piece if len(header) == _LENGTH and len(piece) == length else None
