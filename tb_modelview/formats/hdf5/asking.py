"""Putting a question about an HDF5 file to the child, which stays for the next one."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import threading
from typing import TYPE_CHECKING, Any

from tb_modelview import limits
from tb_modelview.children import python_running, read_piece, write_piece
from tb_modelview.errors import StorageError
from tb_modelview.formats.wire import Truncated, WireError

if TYPE_CHECKING:
    from tb_modelview.storage.location import File

_SECONDS_FOR_A_MEGABYTE = 0.1
# No thread's stack counts against its memory, and no filter of a file's choosing is loaded.
_SETTINGS = {"OPENBLAS_NUM_THREADS": "1", "HDF5_PLUGIN_PRELOAD": "::"}
_guard = threading.Lock()
_idle: list[subprocess.Popen[bytes]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def _child() -> subprocess.Popen[bytes]:
    with _guard:
        if _idle and (child := _idle.pop()).poll() is None:
            return child
    return subprocess.Popen(
        python_running("tb_modelview.formats.hdf5.child"),
        env=os.environ | _SETTINGS,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _end(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    child.communicate()


def _keep(child: subprocess.Popen[bytes]) -> None:
    with _guard:
        if not _idle:
            _idle.append(child)
            return
    _end(child)


def start_early() -> None:
    """So that its imports run beside ours."""
    _keep(_child())


def ask(file: File, task: str, **more: Any) -> tuple[dict[str, Any], bytes]:
    """Raises WireError for a damaged file."""
    seconds = limits.HDF5_SECONDS + file.size / 1e6 * _SECONDS_FOR_A_MEGABYTE
    child, found = _child(), None
    try:
        request = {"task": task, "size": file.size, "seconds": seconds, **more}
        found = _converse(child, file, request)
    finally:
        # After a complaint, the library's own state may be damaged too.
        (_keep if found and "error" not in found[0] else _end)(child)
    if found is None:
        raise WireError("the HDF5 library crashed on it, or did not finish")
    if complaint := found[0].get("error"):
        if "truncated file" in complaint:
            raise Truncated(f"it has {file.size:,} bytes, fewer than its header says")
        raise WireError(complaint)
    return found


def _converse(
    child: subprocess.Popen[bytes], file: File, request: dict[str, Any]
) -> tuple[dict[str, Any], bytes] | None:
    assert child.stdin and child.stdout
    piece = _exchange(child, json.dumps(request).encode())
    if piece is None:  # before it has seen a byte of the file
        raise StorageError(
            f"Cannot read {file}: h5py does not start. Try `python -c 'import h5py'`."
        )
    while piece is not None and "read" in (message := json.loads(piece)):
        piece = _exchange(child, file.read(*message["read"]))
    values = None if piece is None else read_piece(child.stdout)
    return None if values is None else (message, values)


def _exchange(child: subprocess.Popen[bytes], piece: bytes) -> bytes | None:
    assert child.stdin and child.stdout
    with contextlib.suppress(BrokenPipeError):
        write_piece(child.stdin, piece)
        child.stdin.flush()
    return read_piece(child.stdout)
