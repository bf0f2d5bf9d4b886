"""The members of a zip or tar file, and their bytes."""

import contextlib
import lzma
import posixpath
import stat as modes
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Literal, NamedTuple

from tb_modelview.errors import Unreadable
from tb_modelview.storage.location import File

# RuntimeError is how zipfile reports a password, and an unknown compression method.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_UNSUPPORTED = (RuntimeError, ValueError)
_LONGEST_LINK = 4096
_PIECE = 2**20


class Member(NamedTuple):
    path: str
    kind: Literal["file", "folder", "symbolic link", "hard link"]
    size: int
    info: zipfile.ZipInfo | tarfile.TarInfo
    target: str = ""  # of a link


def _within(name: str) -> str:
    """No name leads out of the archive."""
    return posixpath.normpath(f"/{name}").lstrip("/")


class ArchiveIndex:
    """Not for several threads at once: they would share one position in the file."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._archive: zipfile.ZipFile | tarfile.TarFile
        with self._translated():
            if file.read(0, 4) == b"PK\x03\x04":
                self._archive = zipfile.ZipFile(file.stream())
            else:
                self._archive = tarfile.open(fileobj=file.stream())  # noqa: SIM115

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (*_DAMAGE, *_UNSUPPORTED) as error:
            cause = str(error).splitlines()[0].rstrip(":") if str(error) else "it ends early"
            raise Unreadable(f"Cannot unpack {self._file}: {cause}.", "archive") from error

    def members(self) -> Iterator[Member]:
        with self._translated():
            if isinstance(self._archive, zipfile.ZipFile):
                yield from map(self._zip_member, self._archive.infolist())
            else:
                yield from map(_tar_member, self._archive)

    def _zip_member(self, info: zipfile.ZipInfo) -> Member:
        name = info.filename.replace("\\", "/")
        if name.endswith("/"):
            return Member(_within(name), "folder", info.file_size, info)
        member = Member(_within(name), "file", info.file_size, info)
        if not modes.S_ISLNK(info.external_attr >> 16):
            return member
        target = self.head(member, _LONGEST_LINK).decode(errors="surrogateescape")
        return member._replace(kind="symbolic link", target=target)

    def _open(self, member: Member) -> IO[bytes]:
        if isinstance(self._archive, zipfile.ZipFile):
            assert isinstance(member.info, zipfile.ZipInfo)
            return self._archive.open(member.info)
        assert isinstance(member.info, tarfile.TarInfo)
        return tarfile.ExFileObject(self._archive, member.info)

    def head(self, member: Member, size: int) -> bytes:
        with self._translated(), self._open(member) as source:
            return source.read(size)

    def pieces(self, member: Member) -> Iterator[bytes]:
        with self._translated(), self._open(member) as source:
            while piece := source.read(_PIECE):
                yield piece


def _tar_member(info: tarfile.TarInfo) -> Member:
    path = _within(info.name)
    if info.issym():
        return Member(path, "symbolic link", 0, info, info.linkname)
    if info.islnk():
        return Member(path, "hard link", 0, info, _within(info.linkname))
    return Member(path, "file" if info.isreg() else "folder", info.size, info)
