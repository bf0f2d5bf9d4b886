"""The files in a zip. One that is not compressed is read where it lies, and never unpacked."""

import struct
import zipfile

from tb_modelview.errors import Unreadable
from tb_modelview.storage.archive import open_archive
from tb_modelview.storage.archive_index import ArchiveIndex, Member
from tb_modelview.storage.location import File

_HEADER = struct.Struct("<4s22xHH")
_SMALL = 2**24  # a smaller member costs little to unpack, which checks its checksum


class _Window(File):
    def __init__(self, member: File, archive: File, start: int) -> None:
        super().__init__(member.location, member.stat)
        self._archive, self._start = archive, start

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        size = self.size - offset if size is None else min(size, self.size - offset)
        return self._archive.read(self._start + offset, size) if offset >= 0 else b""


def zip_members(archive: File) -> dict[str, File]:
    unpacked = dict(open_archive(archive).files())
    for member in ArchiveIndex(archive).members():
        if member.path in unpacked and (start := _start(archive, member)) is not None:
            unpacked[member.path] = _Window(unpacked[member.path], archive, start)
    return unpacked


def _start(archive: File, member: Member) -> int | None:
    info = member.info
    assert isinstance(info, zipfile.ZipInfo)
    is_plain = info.compress_type == zipfile.ZIP_STORED and not info.flag_bits & 1
    if not is_plain or member.kind != "file" or member.size < _SMALL:
        return None
    header = archive.read(info.header_offset, _HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(b"PK\x03\x04"):
        return None
    start = info.header_offset + _HEADER.size + int(sum(_HEADER.unpack(header)[1:]))
    return start if start + member.size <= archive.size else None


def failed_member(archive: File) -> str | None:
    """The first whose checksum fails."""
    index = ArchiveIndex(archive)
    for member in index.members():
        try:
            for _ in index.pieces(member):
                pass
        except Unreadable:
            return member.path
    return None
