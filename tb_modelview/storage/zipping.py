"""A zip file as a stream, so that no copy of it is ever whole in memory or on disk."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from tb_modelview.phrases import as_unicode


class _Collector(io.RawIOBase):
    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(self.pieces[-1])

    def drain(self) -> bytes:
        data, self.pieces = b"".join(self.pieces), []
        return data


def zip_pieces(files: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    out = _Collector()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in files:
            with archive.open(as_unicode(name), "w", force_zip64=True) as member:
                for piece in content:
                    member.write(piece)
                    yield out.drain()
    yield out.drain()
