"""The local disk, optionally confined to one folder."""

import os
import stat as modes

from tb_modelview.errors import StorageError
from tb_modelview.storage.location import Stat, changed


def _stat(found: os.stat_result) -> Stat | None:
    if modes.S_ISDIR(found.st_mode):
        return Stat(True)
    if not modes.S_ISREG(found.st_mode):
        return None  # reading a pipe or a device would hang
    return Stat(False, found.st_size, found.st_mtime, (found.st_mtime_ns, found.st_ino))


class LocalBackend:
    remote = False

    def __init__(self, confine_to: str | None = None) -> None:
        self._root = confine_to and os.path.join(os.path.realpath(confine_to), "")

    def _leads_outside(self, path: str) -> bool:
        return bool(self._root and not (self.resolve(path) + os.sep).startswith(self._root))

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
            return Stat(False, leads_outside=True)
        try:
            return Stat(True) if entry.is_dir() else _stat(entry.stat())
        except OSError:
            return None  # removed since the listing, or a broken link

    def read(self, path: str, offset: int, size: int, expected: Stat | None) -> bytes:
        if expected is None and self._leads_outside(path):
            raise changed(path)
        try:
            with open(path, "rb") as file:
                if expected and _stat(os.fstat(file.fileno())) != expected:
                    raise changed(path)
                file.seek(offset)
                return file.read(size)
        except OSError as error:
            raise StorageError(f"Cannot read {path}: {error.strerror}.") from error

    def resolve(self, path: str) -> str:
        return os.path.realpath(path)

    def local_path(self, path: str) -> str:
        return os.path.abspath(path)

    def describe(self, path: str) -> str:
        return path or "."


LOCAL = LocalBackend()
