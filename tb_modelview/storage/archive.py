"""A zip or tar file as a read-only folder. A member is unpacked, to a temporary file, when read."""

import posixpath
import threading
from dataclasses import dataclass

from tb_modelview import limits
from tb_modelview.errors import Changed, Refused
from tb_modelview.storage.archive_index import ArchiveIndex, Member
from tb_modelview.storage.local import LOCAL
from tb_modelview.storage.location import OUTSIDE, File, Location, Stat
from tb_modelview.storage.scratch import ScratchFile

_MOST_LINKS = 40  # in one path, as on Linux
_MOST_NESTED = 3
_HEAD = 2**16  # enough to tell that most members are no model


def open_archive(file: File) -> Location:
    return Location(backend=ArchiveBackend(file), path="")


@dataclass(kw_only=True)
class _Allowance:
    """Archives within an archive count against the limits of the outermost."""

    of: File
    size: int = 0
    count: int = 0

    def spend(self, member: Member) -> None:
        self.size += member.size
        self.count += 1
        allowed = limits.expansion_limit(self.of.size, limits.ARCHIVE_BYTES)
        limits.require(self.size, allowed, f"Unpacked bytes of {self.of}")
        limits.require(self.count, limits.ARCHIVE_MEMBERS, f"Members of {self.of}")


class ArchiveBackend:
    remote = False

    def __init__(self, file: File) -> None:
        self._file = file
        self._depth: int = 1
        self._allowance: _Allowance = _Allowance(of=file)
        if isinstance(outer := file.location.backend, ArchiveBackend):
            self._depth, self._allowance = outer._depth + 1, outer._allowance
        if self._depth > _MOST_NESTED:
            raise Refused(f"{file} lies within {_MOST_NESTED} archives, the limit. Unpack them.")
        self._lock = threading.Lock()
        self._index = ArchiveIndex(file)
        self._members: dict[str, Member] = {}
        self._folders: dict[str, set[str]] = {"": set()}
        self._unpacked: dict[Member, ScratchFile] = {}
        self._has_links = False
        for member in self._index.members():
            self._allowance.spend(member)
            self._add(member)

    def _add(self, member: Member) -> None:
        path = member.path
        if member.kind == "hard link":
            member = self._members.get(member.target, member)
        if not path or member.kind in ("folder", "hard link"):
            return
        self._members[path] = member
        self._has_links |= member.kind == "symbolic link"
        while path:
            path, name = posixpath.split(path)
            self._folders.setdefault(path, set()).add(name)

    def resolve(self, path: str) -> str:
        """Follows links as a file system would."""
        if not self._has_links and "." not in path.split("/") and ".." not in path:
            return path
        done: list[str] = []
        left, links = path.split("/")[::-1], 0
        while left:
            name = left.pop()
            if name == "..":
                if not done:
                    return OUTSIDE
                done.pop()
            elif name not in ("", "."):
                member = self._members.get("/".join([*done, name]))
                if member is None or member.kind != "symbolic link":
                    done.append(name)
                    continue
                links += 1
                if member.target.startswith("/") or links > _MOST_LINKS:
                    return OUTSIDE
                left += member.target.split("/")[::-1]
        return "/".join(done)

    def stat(self, path: str) -> Stat | None:
        real, outer = self.resolve(path), self._file.stat
        if real in self._folders:
            return Stat(True)
        member = self._members.get(real)
        return Stat(False, member.size, outer.modified, outer.version) if member else None

    def children(self, path: str) -> dict[str, Stat]:
        folder, found = self.resolve(path), {}
        for name in self._folders.get(folder, ()):
            child = posixpath.join(folder, name)
            real = self.resolve(child)
            if real == OUTSIDE:
                found[name] = Stat(False, leads_outside=True, is_link=True)
            elif stat := self.stat(real):
                found[name] = stat._replace(is_link=real != child)
        return found

    def _member(self, path: str) -> Member:
        if (member := self._members.get(self.resolve(path))) is None:
            raise Changed(self.describe(path))
        return member

    def local_path(self, path: str) -> str:
        member = self._member(path)
        with self._lock:
            if member not in self._unpacked:
                self._unpacked[member] = ScratchFile(self._index.pieces(member))
            return self._unpacked[member].path

    def read(self, path: str, offset: int, size: int, expected: Stat | None) -> bytes:
        member = self._member(path)
        if offset == 0 and size <= _HEAD and member not in self._unpacked:
            with self._lock:
                return self._index.head(member, size)
        return LOCAL.read(self.local_path(path), offset, size, None)

    def describe(self, path: str) -> str:
        return posixpath.join(str(self._file), path).rstrip("/")

    def url(self, path: str) -> None:
        return None  # another process would have to go through the whole archive again

    def holder(self, path: str) -> str | None:
        return self._file.location.backend.holder(self._file.location.path)
