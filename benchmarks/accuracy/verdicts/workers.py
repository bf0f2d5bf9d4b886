"""Putting many models to a runtime that is slow to start, and may crash on any of them."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tools.environments import CACHE


class Answer(NamedTuple):
    outcome: str
    reason: str


def ask(module: str, argument: str, jobs: list[list], crashed: str) -> list[Answer]:
    """Each job starts with a model's folder. Answers are kept until its graph file is rewritten."""
    kept = CACHE / f"answers-{module}-{argument}.jsonl"
    kept.parent.mkdir(parents=True, exist_ok=True)
    answers = dict(map(json.loads, kept.read_text().splitlines())) if kept.exists() else {}
    keys = [json.dumps([*job, _written(Path(job[0]))]) for job in jobs]
    while waiting := {key: job for key, job in zip(keys, jobs, strict=True) if key not in answers}:
        fresh = dict(zip(waiting, _until_a_crash(module, argument, waiting, crashed), strict=False))
        answers |= fresh
        with kept.open("a") as file:
            file.writelines(json.dumps(item) + "\n" for item in fresh.items())
    return [Answer(*answers[key]) for key in keys]


def in_a_fork(answer: Callable[[], None]) -> None:
    """For a worker: one job then leaves nothing behind for the next."""
    if not os.fork():
        answer()
        os._exit(0)
    if os.wait()[1]:
        print("REASON it crashed or hung\nRESULT fails", flush=True)


def _written(folder: Path) -> int:
    return max((path.stat().st_mtime_ns for path in folder.glob("saved_model.*")), default=0)


def _until_a_crash(module: str, argument: str, jobs: dict, crashed: str) -> list[Answer]:
    command = [sys.executable, "-m", f"{__package__}.{module}", argument]
    lines = "".join(json.dumps(job) + "\n" for job in jobs.values())
    done = subprocess.run(command, input=lines, capture_output=True, text=True, errors="replace")
    answers, reasons = [], []
    for line in done.stdout.splitlines():
        if line.startswith("REASON "):
            reasons.append(line.removeprefix("REASON "))
        elif line.startswith("RESULT "):
            answers.append(Answer(line.removeprefix("RESULT "), " | ".join(reasons)))
            reasons = []
    if done.returncode == 1:
        raise RuntimeError(done.stderr[-2000:])
    return [*answers, Answer(crashed, f"it crashed: {done.stderr[-200:]}")]
