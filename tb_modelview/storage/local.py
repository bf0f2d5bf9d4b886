"""The local disk, optionally confined to one folder."""

import os
import stat as modes

from tb_modelview.errors import Changed, StorageError
from tb_modelview.storage.hub_cache import blobs_of
from tb_modelview.storage.location import Stat


def _version(found: os.stat_result) -> tuple[int, int, int]:
    # A copy can keep the size and the modification time, but not the time of the last change.
    return found.st_mtime_ns, found.st_ctime_ns, found.st_ino


def _stat(found: os.stat_result, is_link: bool = False) -> Stat | None:
    if modes.S_ISDIR(found.st_mode):
        return Stat(True, is_link=is_link)
    if not modes.S_ISREG(found.st_mode):
        return None  # reading a pipe or a device would hang
    return Stat(False, found.st_size, found.st_mtime, _version(found), is_link=is_link)


class LocalBackend:
    remote = False

    def __init__(self, confine_to: str | None = None) -> None:
        self._roots: tuple[str, ...] = ()
        if confine_to is not None:
            root = self.resolve(confine_to)
            self._roots = tuple(filter(None, [os.path.join(root, ""), blobs_of(root)]))

    def _leads_outside(self, path: str) -> bool:
        return bool(self._roots) and not (self.resolve(path) + os.sep).startswith(self._roots)

    def stat(self, path: str) -> Stat | None:
        try:
            return None if self._leads_outside(path) else _stat(os.stat(path or "."))
        except PermissionError as error:
            raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
        except (OSError, ValueError):
            return None

    def children(self, path: str) -> dict[str, Stat]:
        if self._leads_outside(path):
            return {}
        try:
            with os.scandir(path or ".") as entries:
                return {entry.name: stat for entry in entries if (stat := self._entry(entry))}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise StorageError(f"Cannot list {path}: {error.strerror}.") from error

    def _entry(self, entry: os.DirEntry[str]) -> Stat | None:
        if entry.is_symlink() and self._leads_outside(entry.path):
            return Stat(False, leads_outside=True, is_link=True)
        try:
            if entry.is_dir():
                return Stat(True, is_link=entry.is_symlink())
            return _stat(entry.stat(), entry.is_symlink())
        except OSError:
            return None  # removed since the listing, or a broken link

    def read(self, path: str, offset: int, size: int, expected: Stat | None) -> bytes:
        if expected is None and self._leads_outside(path):
            raise Changed(path)
        try:
            with open(path, "rb") as file:
                file.seek(offset)
                data = file.read(size)
                found = os.fstat(file.fileno())  # afterwards, to notice a write during the read
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError) as error:
            raise Changed(path) from error
        except OSError as error:
            raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
        if expected and (found.st_size, _version(found)) != (expected.size, expected.version):
            raise Changed(path)
        return data

    def resolve(self, path: str) -> str:
        try:
            return os.path.realpath(path)
        except FileNotFoundError as error:
            raise StorageError("The working directory has been deleted. Enter another.") from error

    def local_path(self, path: str) -> str:
        # Not resolved to the end: a link's own name says what the file is.
        folder, name = os.path.split(path)
        if name in ("", ".", ".."):
            return self.resolve(path)
        return os.path.join(self.resolve(folder), name)

    def url(self, path: str) -> str:
        return self.local_path(path)

    def holder(self, path: str) -> str:
        return path

    def describe(self, path: str) -> str:
        return path or "."


LOCAL = LocalBackend()
