"""Starting a child process, and talking to it in pieces: each is its length and its bytes."""

import os
import sys
from typing import IO

_LENGTH = 8


def python_running(module: str) -> list[str]:
    """It calls the module's `main`, in this very copy of the package, installed or not."""
    path = [os.path.abspath(folder) for folder in sys.path]
    return [
        sys.executable,
        "-c",
        f"import sys; sys.path[:] = {path!r}; from {module} import main; main()",
    ]


def write_piece(stream: IO[bytes], piece: bytes | bytearray) -> None:
    stream.write(len(piece).to_bytes(_LENGTH, "little"))
    stream.write(piece)


def read_piece(stream: IO[bytes]) -> bytes | None:
    """None at the end, and for a piece that was cut off."""
    header = stream.read(_LENGTH)
    length = int.from_bytes(header, "little")
    piece = stream.read(length)
    return piece if len(header) == _LENGTH and len(piece) == length else None
