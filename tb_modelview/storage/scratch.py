"""Temporary folders that go away however the process ends."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path

from tb_modelview.errors import StorageError
from tb_modelview.storage.location import File

# It waits on a pipe that only this process holds. Unlike a signal handler, that needs no say in
# the host's signals, and works after SIGKILL too.
_JANITOR = 'trap "" HUP INT TERM; read -r line; rm -rf -- "$1"'


class Scratch:
    """A folder that lasts until `close`, until nothing refers to this, or until the exit."""

    def __init__(self) -> None:
        with temporary_space():
            self.path = Path(tempfile.mkdtemp(prefix="tb-modelview-"))
        self.close = weakref.finalize(self, _remove, self.path, _start_janitor(self.path))


def _start_janitor(folder: Path) -> subprocess.Popen[bytes] | None:
    try:
        return subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "tb-modelview", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError:
        return None  # there is no shell, so only an orderly exit cleans up


def _remove(folder: Path, janitor: subprocess.Popen[bytes] | None) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if janitor:
        janitor.communicate(b"\n")


@contextlib.contextmanager
def temporary_space() -> Iterator[None]:
    """Explains a failure to write temporary files."""
    try:
        yield
    except OSError as error:
        folder = tempfile.tempdir or "the temporary folder"
        step = "Set TMPDIR to a folder with room."
        raise StorageError(f"Cannot write in {folder}: {error.strerror}. {step}") from error


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    scratch = Scratch()
    try:
        with temporary_space():
            yield scratch.path
    finally:
        scratch.close()


class ScratchFile:
    """A temporary file that lasts as long as this object. All share one folder."""

    _lock = threading.Lock()
    _shared: "weakref.ref[Scratch] | None" = None

    def __init__(self, pieces: Iterator[bytes]) -> None:
        with self._lock:
            self._scratch = (ScratchFile._shared and ScratchFile._shared()) or Scratch()
            ScratchFile._shared = weakref.ref(self._scratch)
        with temporary_space():
            descriptor, self.path = tempfile.mkstemp(dir=self._scratch.path)
            weakref.finalize(self, Path(self.path).unlink, missing_ok=True)
            with os.fdopen(descriptor, "wb") as file:
                file.writelines(pieces)


def copy_to(file: File, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(target, "xb") as copy:
        copy.writelines(file.pieces())


def provide(file: File, target: Path) -> None:
    """Makes a file from any backend readable at a local path, without copying if it can."""
    if local := file.location.backend.local_path(file.location.path):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(local)
    else:
        copy_to(file, target)
