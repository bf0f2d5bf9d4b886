"""A path on any backend (local disk, object store, archive) and a file opened there."""

from __future__ import annotations

import io
import posixpath
from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from tb_modelview.errors import Changed, NotFound
from tb_modelview.storage.hub_cache import blobs_of

STREAM_BYTES = 8 * 2**20
OUTSIDE = ".."  # what a link resolves to where it leads out of an archive
_BEGINNING = 256  # of an event file, this covers the time at which it was started


class Stat(NamedTuple):
    is_dir: bool
    size: int = 0
    modified: float | None = None
    version: Hashable = None  # changes whenever the content does
    leads_outside: bool = False  # a link out of a confined root; it is never followed
    is_link: bool = False  # the other fields are of what it leads to


class Backend(Protocol):
    """`read` raises Changed unless the file is as `expected` both before and after.

    `local_path` is where the bytes can be read on this disk, `holder` the local file that they come
    from (for a member, its archive), and `url` how another process reaches the path.
    """

    remote: bool

    def stat(self, path: str) -> Stat | None: ...
    def children(self, path: str) -> dict[str, Stat]: ...
    def read(self, path: str, offset: int, size: int, expected: Stat | None) -> bytes: ...
    def resolve(self, path: str) -> str: ...
    def local_path(self, path: str) -> str | None: ...
    def describe(self, path: str) -> str: ...
    def url(self, path: str) -> str | None: ...
    def holder(self, path: str) -> str | None: ...


@dataclass(frozen=True, kw_only=True)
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
        return Location(backend=self.backend, path=posixpath.dirname(self.path))

    def __truediv__(self, name: str) -> Location:
        return Location(backend=self.backend, path=posixpath.join(self.path, name))

    def with_suffix(self, suffix: str) -> Location:
        """Adds to the name, as `model.ckpt` gives `model.ckpt.index`."""
        return Location(backend=self.backend, path=self.path + suffix)

    def inside(self, relative: str) -> Location | None:
        """The child at an untrusted relative path, or None if a name or link leads outside."""
        if relative.startswith("/") or "\0" in relative or ".." in relative.split("/"):
            return None
        child = self / relative
        if self.contains(child):
            return child
        blobs = blobs_of(self.resolved())
        return child if blobs and child.resolved().startswith(blobs) else None

    def contains(self, other: Location) -> bool:
        if self.backend is not other.backend or (real := other.resolved()) == OUTSIDE:
            return False
        return f"{real}/".startswith(posixpath.join(self.resolved(), ""))

    def resolved(self) -> str:
        return self.backend.resolve(self.path)

    def stat(self) -> Stat | None:
        return self.backend.stat(self.path)

    def require(self) -> None:
        if self.stat() is None:
            raise NotFound(f"{self} does not exist.")
        self.resolved()  # a working directory that was deleted still has a stat

    def children(self) -> dict[str, Stat]:
        """Sorted by name; empty if this is no folder."""
        return dict(sorted(self.backend.children(self.path).items()))

    def files(self, skip: Container[str] = ()) -> Iterator[tuple[str, File]]:
        """Every file below this folder, with its relative path, less the folders at `skip`."""
        pending, followed = [("", self)], set()
        while pending:
            prefix, folder = pending.pop()
            for name, stat in folder.children().items():
                child = folder / name
                if stat.leads_outside or (stat.is_dir and prefix + name in skip):
                    continue
                if not stat.is_dir:
                    yield prefix + name, File(child, stat)
                    continue
                if stat.is_link:
                    if child.resolved() in followed or child.contains(folder):
                        continue
                    followed.add(child.resolved())
                pending.append((f"{prefix}{name}/", child))

    def file(self) -> File | None:
        stat = self.stat()
        return None if stat is None or stat.is_dir else File(self, stat)

    def open(self) -> File:
        if (file := self.file()) is None:
            raise NotFound(f"No file at {self}.")
        return file


class File:
    """Reads by offset and holds no handle, so a replaced file gives an error and not a crash."""

    def __init__(self, location: Location, stat: Stat) -> None:
        self.location = location
        self.stat = stat
        self.size = stat.size
        self.may_grow = False  # true of event files, which are only ever appended to
        self._beginning = b""

    def __str__(self) -> str:
        return str(self.location)

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        """Up to `size` bytes; fewer only at the end of the file."""
        size = self.size - offset if size is None else min(size, self.size - offset)
        if size <= 0 or offset < 0:
            return b""
        backend, path = self.location.backend, self.location.path
        try:
            data = backend.read(path, offset, size, self.stat)
        except Changed:
            if not self.may_grow:
                raise
            data = backend.read(path, offset, size, None)
            self.require_unchanged()
        if len(data) != size:
            raise Changed(self)
        if offset == 0 and len(self._beginning) < min(size, _BEGINNING):
            self._beginning = data[:_BEGINNING]
        return data

    def is_unchanged(self) -> bool:
        """A file that may grow is unchanged while it is no shorter and begins as it did."""
        now = self.location.stat()
        if now is None or now.is_dir:
            return False
        if (now.size, now.version) == (self.size, self.stat.version):
            return True
        return self.may_grow and self.is_continued_by(File(self.location, now))

    def is_continued_by(self, later: File) -> bool:
        if not self._beginning or later.size < self.size:
            return False
        backend, path = later.location.backend, later.location.path
        return backend.read(path, 0, len(self._beginning), None) == self._beginning

    def require_unchanged(self) -> None:
        if not self.is_unchanged():
            raise Changed(self)

    def pieces(self) -> Iterator[bytes]:
        for offset in range(0, self.size, STREAM_BYTES):
            yield self.read(offset, STREAM_BYTES)

    def has_bytes_of(self, other: File) -> bool:
        pairs = zip(self.pieces(), other.pieces(), strict=True)
        return self.size == other.size and all(a == b for a, b in pairs)

    def stream(self) -> io.BufferedReader[Any]:
        return io.BufferedReader(_Stream(self), 2**16)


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
