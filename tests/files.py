"""Folders as data, and the command line as a real process."""

import hashlib
import os
import shutil
import subprocess
import sys

COMMAND = [sys.executable, "-m", "tb_modelview"]


def contents(folder):
    """Everything below a folder: the bytes of each file, and None for each folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def copy_into(source, target):
    """Overwrites files in place, as `cp -r source/* target` does."""
    shutil.copytree(source, target, dirs_exist_ok=True, copy_function=shutil.copyfile)


def command(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300, **options}
    return subprocess.run([*COMMAND, *map(str, arguments)], text=True, **options)


def hub_snapshot(model, cache, revision="abc"):
    """Lays a model out as `huggingface_hub` does, and gives the snapshot's folder."""

    repository = cache / "models--owner--name"
    snapshot = repository / "snapshots" / revision
    (repository / "blobs").mkdir(parents=True, exist_ok=True)
    for name, data in contents(model).items():
        if data is not None:
            blob = repository / "blobs" / hashlib.sha256(data).hexdigest()
            blob.write_bytes(data)
            (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
            (snapshot / name).symlink_to(os.path.relpath(blob, (snapshot / name).parent))
    return snapshot
