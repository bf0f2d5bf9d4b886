"""Starting the child, watching its progress, and ending it when its time is up."""

import contextlib
import importlib.util
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tb_modelview.children import python_running
from tb_modelview.errors import Refused
from tb_modelview.results import dumps
from tb_modelview.runtime.exchange import ANSWER, JOB, NO_ROOM, PROGRESS, Job, step_now

_POLL_SECONDS = 0.05


class Crashed(Refused):
    def __init__(self, message: str, step: str) -> None:
        super().__init__(message)
        self.step = step


def has_tensorflow() -> bool:
    return importlib.util.find_spec("tensorflow") is not None


def require_tensorflow(task: str, note: str = "") -> None:
    if not has_tensorflow():
        step = "Install it with `pip install tensorflow`, or tb-modelview's [tensorflow] extra."
        raise Refused(f"{task} needs TensorFlow. {step} {note}".strip())


def launch(job: Job, scratch: Path, timeout: float, progress: Callable[[str], None]) -> Any:
    """`progress` is called many times a second, and can raise to cancel the job."""
    (scratch / JOB).write_text(dumps(job))
    (scratch / PROGRESS).write_text(f"starting {job.runtime}")
    command = python_running("tb_modelview.runtime.child")
    environment = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": "-1"}
    environment["KERAS_BACKEND"] = "tensorflow"
    deadline = time.monotonic() + timeout
    with open(scratch / "log", "wb") as log:
        child = subprocess.Popen(
            command,
            cwd=scratch,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        while child.poll() is None:
            step = step_now(scratch)
            progress(step)
            if time.monotonic() > deadline:
                raise Refused(
                    f"The time limit of {timeout:g} s passed while {step}. Raise it with --timeout."
                )
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
    finally:
        _end(child)
    if child.returncode in NO_ROOM:
        raise OSError(child.returncode, os.strerror(child.returncode))
    if child.returncode or not (scratch / ANSWER).exists():
        last = (scratch / "log").read_text(errors="replace").strip().splitlines()[-1:]
        message = f"{job.runtime} crashed (status {child.returncode}). {''.join(last)[:300]}"
        raise Crashed(message.strip(), step_now(scratch))
    answer = json.loads((scratch / ANSWER).read_text())
    if "error" in answer:
        raise Refused(answer["error"])
    return answer


def _end(child: subprocess.Popen[bytes]) -> None:
    if child.poll() is None:
        if hasattr(os, "killpg"):
            os.killpg(child.pid, signal.SIGKILL)
        child.kill()
    child.communicate()
