"""Runs and freezes that the tab starts: who may start one, and their progress."""

import contextlib
import ipaddress
import logging
import threading
import uuid
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from werkzeug.wrappers import Request

from tb_modelview.errors import ModelViewError, NotFound, Refused
from tb_modelview.storage.scratch import scratch_folder

_LOG = logging.getLogger(__name__)
_MOST_RUNNING, _MOST_KEPT = 2, 8
Work = Callable[[Path, Callable[[str], None]], Any]


class Forbidden(ModelViewError):
    """A request to execute a model that the rules do not allow."""


class _Cancelled(Exception):
    pass


def is_loopback(host: str | None) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address((host or "").strip("[]")).is_loopback
    return host == "localhost"


@dataclass(frozen=True, kw_only=True)
class ExecutionPolicy:
    """TensorBoard has no login, so anybody who can reach it could otherwise run a model."""

    is_bound_to_loopback: bool
    is_allowed_by_flag: bool

    def obstacle(self, request: Request) -> str | None:
        if not self.is_allowed_by_flag and not self.is_bound_to_loopback:
            return "TensorBoard is open to the network. Start it with --modelview_allow_execution."
        # Another site's name that resolves to this machine has the same origin, but not this Host.
        if not is_loopback(urlsplit(f"//{request.host}").hostname):
            return "Models run only from a page opened at localhost."
        return None

    def require(self, request: Request) -> None:
        origin = request.headers.get("Origin")
        is_foreign = origin is not None and urlsplit(origin).netloc != request.host
        is_foreign |= request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin"
        if request.method != "POST" or is_foreign or request.mimetype != "application/json":
            raise Forbidden("A job needs a JSON POST from TensorBoard's own page.")
        if obstacle := self.obstacle(request):
            raise Forbidden(obstacle)


@dataclass(kw_only=True)
class JobStatus:
    id: str
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    step: str = "checking"
    result: Any = None
    error: str | None = None
    cancel: threading.Event = field(default_factory=threading.Event, repr=False)
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack, repr=False)
    about: Hashable = field(default=None, repr=False)  # what its result holds for
    output: Path = field(default=Path(), repr=False)


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, JobStatus] = {}
        self._lock = threading.Lock()

    def start(self, filename: str, work: Work, about: Hashable = None) -> JobStatus:
        """`work` is given a path, outside the logdir, for the file to download."""
        with self._lock:
            finished = [job for job in self._jobs.values() if job.state != "running"]
            if len(self._jobs) - len(finished) >= _MOST_RUNNING:
                raise Refused("Two jobs are running already. Wait for one, or cancel it.")
            for old in finished[:-_MOST_KEPT]:
                self._jobs.pop(old.id).cleanup.close()
            job = JobStatus(id=uuid.uuid4().hex, about=about)
            job.output = job.cleanup.enter_context(scratch_folder()) / filename
            self._jobs[job.id] = job
        threading.Thread(target=_perform, args=(job, work), daemon=True).start()
        return job

    def get(self, job_id: str) -> JobStatus:
        if (job := self._jobs.get(job_id)) is None:
            raise NotFound("No such job. It may have expired.")
        return job


def _perform(job: JobStatus, work: Work) -> None:
    def progress(step: str) -> None:
        job.step = step
        if job.cancel.is_set():
            raise _Cancelled

    try:
        job.result = work(job.output, progress)
        job.state = "done"
    except _Cancelled:
        job.state = "cancelled"
    except Exception as error:
        if not isinstance(error, ModelViewError):
            _LOG.exception("tb-modelview job failed")
        job.error, job.state = str(error), "failed"
