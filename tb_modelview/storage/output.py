"""Writing a file or a folder so that it appears whole or not at all."""

import contextlib
import ctypes
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from tb_modelview.errors import Refused, StorageError
from tb_modelview.storage.locate import PathLike
from tb_modelview.storage.location import File

Content = Iterable[bytes]
_OPEN_FILES = 200
_CURRENT_FOLDER, _RENAME_EXCHANGE = -100, 2


def check_target(target: PathLike, force: bool, folder: bool = False) -> Path:
    """Refuses, before any work is done, a target that could not or should not be written."""
    if "://" in os.fspath(target):
        raise Refused(f"Cannot write to {target}: outputs are local. Upload it afterwards.")
    path = Path(os.path.realpath(os.path.expanduser(target)))
    if not os.path.lexists(path) or (folder and path.is_dir() and not any(path.iterdir())):
        return path
    if not (path.is_dir() if folder else path.is_file()):
        raise Refused(f"{target} exists and is not a {'folder' if folder else 'regular file'}.")
    if not force:
        raise Refused(f"{target} exists. Pass --force to replace it.")
    return path


def write_file(target: PathLike, content: Content, force: bool) -> None:
    path = check_target(target, force)
    with _Staging(path) as staging:
        staging.add(path.name, content)
        os.replace(staging.finish() / path.name, path)


def write_folder(target: PathLike, files: Iterable[tuple[str, Content]], force: bool) -> None:
    path = check_target(target, force, folder=True)
    with _Staging(path) as staging:
        for name, content in files:
            staging.add(name, content)
        staged = staging.finish()
        if path.exists():
            _exchange(staged, path)
        else:
            os.rename(staged, path)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tb-modelview-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def provide(file: File, target: Path) -> None:
    """Makes a file from any backend readable at a local path, without copying if it can."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if local := file.location.backend.local_path(file.location.path):
        target.symlink_to(local)
    else:
        write_file(target, file.pieces(), force=True)


def _exchange(staged: Path, path: Path) -> None:
    """Swaps two folders: in one step where the system can, and else by three renames."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    names = (_CURRENT_FOLDER, bytes(staged), _CURRENT_FOLDER, bytes(path))
    if swap is None or swap(*names, _RENAME_EXCHANGE) != 0:
        aside = staged.with_suffix(".old")
        os.rename(path, aside)
        os.rename(staged, path)
        os.rename(aside, staged)


class _Staging:
    """Files are written without a name where the system allows, so a kill leaves nothing."""

    def __init__(self, target: Path) -> None:
        self._target = target
        self._folder = target.parent / f".tb-modelview-{uuid.uuid4().hex[:12]}.partial"
        self._unnamed: list[tuple[str, BinaryIO]] = []

    def __enter__(self) -> "_Staging":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        for _, file in self._unnamed:
            with contextlib.suppress(OSError):
                file.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        if isinstance(error, OSError):
            raise StorageError(f"Cannot write {self._target}: {error.strerror}.") from error

    def _path(self, name: str) -> Path:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def add(self, name: str, content: Content) -> None:
        self._target.parent.mkdir(parents=True, exist_ok=True)
        try:
            descriptor = os.open(self._target.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
        except (AttributeError, OSError):
            with open(self._path(name), "wb") as named:
                _fill(named, content)
            return
        self._unnamed.append((name, os.fdopen(descriptor, "wb")))
        _fill(self._unnamed[-1][1], content)
        if len(self._unnamed) >= _OPEN_FILES:
            self.finish()

    def finish(self) -> Path:
        while self._unnamed:
            name, file = self._unnamed.pop()
            with file:
                # A dir_fd makes Python call linkat, which can follow the /proc link.
                source = f"/proc/self/fd/{file.fileno()}"
                os.link(source, self._path(name), src_dir_fd=file.fileno(), follow_symlinks=True)
        return self._folder


def _fill(file: BinaryIO, content: Content) -> None:
    file.writelines(content)
    file.flush()
    os.fsync(file.fileno())
