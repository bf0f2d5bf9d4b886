"""A zip or tar file as a read-only folder. A member is unpacked, to a temporary file, when read."""

import contextlib
import lzma
import os
import posixpath
import shutil
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from tb_modelview import limits
from tb_modelview.errors import Unreadable
from tb_modelview.storage.local import LOCAL
from tb_modelview.storage.location import File, Location, Stat

# RuntimeError is how zipfile reports a password, and an unknown compression method.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_UNSUPPORTED = (RuntimeError, ValueError)


def open_archive(file: File) -> Location:
    return Location(ArchiveBackend(file), "")


class ArchiveBackend:
    remote = False

    def __init__(self, file: File) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._members: dict[str, Any] = {}
        self._folders: dict[str, dict[str, Stat]] = {"": {}}
        self._unpacked: dict[str, str] = {}
        self._scratch: str | None = None
        allowed = limits.expansion_limit(file.size, limits.ARCHIVE_BYTES)
        total = 0
        with self._translated():
            for count, (name, size, member) in enumerate(self._index(), 1):
                total += size
                limits.require(total, allowed, f"Unpacked bytes of {file}")
                limits.require(count, limits.ARCHIVE_MEMBERS, f"Members of {file}")
                if member is not None:
                    self._add(posixpath.normpath(f"/{name}").lstrip("/"), size, member)

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (*_DAMAGE, *_UNSUPPORTED) as error:
            cause = str(error).splitlines()[0].rstrip(":") if str(error) else "it ends early"
            raise Unreadable(f"Cannot unpack {self._file}: {cause}.", "archive") from error

    def _index(self) -> Iterator[tuple[str, int, Any]]:
        """Name, size and member; the member is None for a folder or a link."""
        self._archive: zipfile.ZipFile | tarfile.TarFile
        if self._file.read(0, 2) == b"PK":
            self._archive = zipfile.ZipFile(self._file.stream())
            for info in self._archive.infolist():
                name = info.filename.replace("\\", "/")
                yield name, info.file_size, None if name.endswith("/") else info
        else:
            self._archive = tarfile.open(fileobj=self._file.stream())  # noqa: SIM115
            for member in self._archive:
                yield member.name, member.size, member if member.isreg() else None

    def _add(self, path: str, size: int, member: Any) -> None:
        self._members[path] = member
        stat = Stat(False, size, self._file.stat.modified, self._file.stat.version)
        while path:
            path, name = posixpath.split(path)
            self._folders.setdefault(path, {})[name] = stat
            stat = Stat(True)

    def stat(self, path: str) -> Stat | None:
        folder, name = posixpath.split(path)
        return self._folders.get(folder, {}).get(name) if path else Stat(True)

    def children(self, path: str) -> dict[str, Stat]:
        return self._folders.get(path, {})

    def _open_member(self, member: Any) -> IO[bytes]:
        if isinstance(self._archive, zipfile.ZipFile):
            return self._archive.open(member)
        return tarfile.ExFileObject(self._archive, member)

    def local_path(self, path: str) -> str:
        with self._lock, self._translated():
            if path not in self._unpacked:
                if self._scratch is None:
                    self._scratch = tempfile.mkdtemp(prefix="tb-modelview-")
                    weakref.finalize(self, shutil.rmtree, self._scratch, ignore_errors=True)
                # Numbered, so that no name from the archive reaches the disk.
                target = os.path.join(self._scratch, str(len(self._unpacked)))
                with self._open_member(self._members[path]) as source, open(target, "wb") as out:
                    shutil.copyfileobj(source, out)
                self._unpacked[path] = target
            return self._unpacked[path]

    def read(self, path: str, offset: int, size: int, expected: Stat | None) -> bytes:
        if offset == 0 and size <= 2**16 and path not in self._unpacked:
            with self._lock, self._translated(), self._open_member(self._members[path]) as source:
                return source.read(size)  # enough to tell that most members are no model
        return LOCAL.read(self.local_path(path), offset, size, None)

    def resolve(self, path: str) -> str:
        return path

    def describe(self, path: str) -> str:
        return posixpath.join(str(self._file), path).rstrip("/")
