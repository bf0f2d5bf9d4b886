"""Writing files so that they appear whole or not at all."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from tb_modelview.errors import StorageError

Content = Iterable[bytes]
_OPEN_FILES = 200


def write_file(path: Path, content: Content, recheck: Callable[[], object]) -> None:
    """`recheck` is called when all is ready, and can raise to leave everything as it was."""
    with _Staging(path, _nearest_folder(path.parent)) as staging:
        staging.add(path.name, content)
        recheck()
        staged = staging.finish()
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(staged / path.name, path)


def write_folder(
    path: Path, files: Mapping[str, Content], replaced: Callable[[], Sequence[str]]
) -> None:
    """Adds `files` to a folder, in place of those that `replaced` names once all is ready.

    A folder that exists stays the same folder: it may hold other things, or be somebody's working
    directory. The old files leave in order and the new ones arrive in reverse, so a file that is
    first in both is absent while the others move, and no reader takes old and new for one model.
    """
    with _Staging(path, _nearest_folder(path)) as staging:
        for name, content in files.items():
            staging.add(name, content)
        old = replaced()
        staged = staging.finish()
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            os.rename(staged, path)
            return
        moves = [(path / name, staging.aside / name) for name in old]
        moves += [(staged / name, path / name) for name in reversed(list(files))]
        staging.move_all(moves)
    for name in old:
        for folder in Path(name).parents[:-1]:
            _remove_if_empty(path / folder)


def _nearest_folder(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if os.path.isdir(folder))


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


class _Staging:
    """Files are written without a name where the system allows, so a kill leaves nothing."""

    def __init__(self, target: Path, beside: Path) -> None:
        self._target = target
        self._beside = beside
        self._folder = beside / f".tb-modelview-{uuid.uuid4().hex[:12]}.partial"
        self._unnamed: list[tuple[str, BinaryIO]] = []
        self._holds_old_files = False
        self.aside = self._folder / "old"

    def __enter__(self) -> "_Staging":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        for _, file in self._unnamed:
            with contextlib.suppress(OSError):
                file.close()
        if not self._holds_old_files:
            shutil.rmtree(self._folder, ignore_errors=True)
        if isinstance(error, OSError):
            kept = f" Its old files are in {self.aside}." if self._holds_old_files else ""
            raise StorageError(f"Cannot write {self._target}: {error.strerror}.{kept}") from error

    def _path(self, name: str) -> Path:
        path = self._folder / "new" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def add(self, name: str, content: Content) -> None:
        try:
            descriptor = os.open(self._beside, os.O_TMPFILE | os.O_WRONLY, 0o666)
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
        return self._folder / "new"

    def move_all(self, moves: Sequence[tuple[Path, Path]]) -> None:
        """All of them or, after a failure or a signal, none."""
        self._holds_old_files = True
        with contextlib.ExitStack() as undo:
            undo.push(self._note_undone)
            for source, target in moves:
                for folder in reversed(target.parents):
                    if not os.path.lexists(folder):
                        undo.callback(_remove_if_empty, folder)
                        folder.mkdir()
                undo.callback(_move_back, source, target)
                os.rename(source, target)
            undo.pop_all()
        self._holds_old_files = False

    def _note_undone(self, *failure: object) -> None:
        self._holds_old_files = any(files for _, _, files in os.walk(self.aside))


def _move_back(source: Path, target: Path) -> None:
    if not os.path.lexists(source):
        os.rename(target, source)


def _fill(file: BinaryIO, content: Content) -> None:
    file.writelines(content)
    file.flush()
    os.fsync(file.fileno())
