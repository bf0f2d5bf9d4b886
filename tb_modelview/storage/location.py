"""A path on any backend (local disk, object store, archive) and a file opened there."""

from __future__ import annotations

import io
import posixpath
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from tb_modelview.errors import NotFound, StorageError

STREAM_BYTES = 8 * 2**20


class Stat(NamedTuple):
    is_dir: bool
    size: int = 0
    modified: float | None = None
    version: Hashable = None  # changes whenever the content does
    leads_outside: bool = False  # a link out of a confined root; it is never followed


class Backend(Protocol):
    remote: bool

    def stat(self, path: str) -> Stat | None: ...
    def children(self, path: str) -> dict[str, Stat]: ...
    def read(self, path: str, offset: int, size: int, expected: Stat | None) -> bytes: ...
    def resolve(self, path: str) -> str: ...
    def local_path(self, path: str) -> str | None: ...
    def describe(self, path: str) -> str: ...


@dataclass(frozen=True)
class Location:
    backend: Backend
    path: str

    def __str__(self) -> str:
        return self.backend.describe(self.path)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> Location:
        return Location(self.backend, posixpath.dirname(self.path))

    def __truediv__(self, name: str) -> Location:
        return Location(self.backend, posixpath.join(self.path, name))

    def with_suffix(self, suffix: str) -> Location:
        """Adds to the name, as `model.ckpt` gives `model.ckpt.index`."""
        return Location(self.backend, self.path + suffix)

    def inside(self, relative: str) -> Location | None:
        """The child at an untrusted relative path, or None if a name or link leads outside."""
        if relative.startswith("/") or "\0" in relative or ".." in relative.split("/"):
            return None
        child = self / relative
        return child if self.contains(child) else None

    def contains(self, other: Location) -> bool:
        root = posixpath.join(self.resolved(), "")
        return self.backend is other.backend and (other.resolved() + "/").startswith(root)

    def resolved(self) -> str:
        return self.backend.resolve(self.path)

    def stat(self) -> Stat | None:
        return self.backend.stat(self.path)

    def require(self) -> None:
        if self.stat() is None:
            raise NotFound(f"{self} does not exist.")

    def children(self) -> dict[str, Stat]:
        """Sorted by name; empty if this is no folder."""
        return dict(sorted(self.backend.children(self.path).items()))

    def files(self) -> Iterator[tuple[str, File]]:
        """Every file below this folder, with its relative path."""
        pending, seen = [("", self)], set()
        while pending:
            prefix, folder = pending.pop()
            if folder.resolved() in seen:
                continue
            seen.add(folder.resolved())
            for name, stat in folder.children().items():
                if stat.is_dir:
                    pending.append((f"{prefix}{name}/", folder / name))
                elif not stat.leads_outside:
                    yield prefix + name, File(folder / name, stat)

    def open(self) -> File:
        stat = self.stat()
        if stat is None or stat.is_dir:
            raise NotFound(f"No file at {self}.")
        return File(self, stat)


class File:
    """Reads by offset and holds no handle, so a replaced file gives an error and not a crash."""

    def __init__(self, location: Location, stat: Stat) -> None:
        self.location = location
        self.stat = stat
        self.size = stat.size
        self.may_grow = False  # true of event files, which are only ever appended to

    def __str__(self) -> str:
        return str(self.location)

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        """Up to `size` bytes; fewer only at the end of the file."""
        size = self.size - offset if size is None else min(size, self.size - offset)
        if size <= 0 or offset < 0:
            return b""
        expected = None if self.may_grow else self.stat
        data = self.location.backend.read(self.location.path, offset, size, expected)
        if len(data) != size:
            raise changed(str(self))
        return data

    def pieces(self) -> Iterator[bytes]:
        for offset in range(0, self.size, STREAM_BYTES):
            yield self.read(offset, STREAM_BYTES)

    def stream(self) -> io.BufferedReader[Any]:
        return io.BufferedReader(_Stream(self), 2**16)


def changed(name: str) -> StorageError:
    return StorageError(f"{name} changed while it was being read. Open it again.")


class _Stream(io.RawIOBase):
    def __init__(self, file: File) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(0, offset + (0, self._position, self._file.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
