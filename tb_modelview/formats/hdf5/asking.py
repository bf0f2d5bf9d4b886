"""Putting a question about an HDF5 file to the child, which stays for the next one."""

import contextlib
import json
import os
import subprocess
import threading
from typing import Any

from tb_modelview import limits
from tb_modelview.children import python_running, read_piece, write_piece
from tb_modelview.formats.wire import Truncated, WireError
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


def ask(file: File, task: str, **more: Any) -> tuple[dict[str, Any], bytes]:
    """Raises WireError for a damaged file."""
    seconds = limits.HDF5_SECONDS + file.size / 1e6 * _SECONDS_FOR_A_MEGABYTE
    child, found = _child(), None
    try:
        with contextlib.suppress(BrokenPipeError):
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
    reply = json.dumps(request).encode()
    while True:
        write_piece(child.stdin, reply)
        child.stdin.flush()
        if (piece := read_piece(child.stdout)) is None:
            return None
        message = json.loads(piece)
        if "read" not in message:
            values = read_piece(child.stdout)
            return None if values is None else (message, values)
        reply = file.read(*message["read"])
