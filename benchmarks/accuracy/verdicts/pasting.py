"""Really runs the snippets and warmup files that are named on standard input, in an empty folder.

Usage: python -m benchmarks.accuracy.verdicts.pasting KIND
"""

import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from benchmarks.accuracy.verdicts.stand_in import StandIn
from benchmarks.accuracy.verdicts.workers import in_a_fork


def python(text: str) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        exec(text, {})


def grpc(text: str) -> None:
    python(text.replace("localhost:8500", f"127.0.0.1:{server.grpc_port}"))


def curl(text: str) -> None:
    before = server.calls
    text = text.replace("localhost:8501", f"127.0.0.1:{server.rest_port}")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {**os.environ, "PATH": path, "no_proxy": "127.0.0.1"}
    done = subprocess.run(["sh", "-ec", text], capture_output=True, text=True, env=variables)
    if server.calls == before:
        raise ValueError(done.stdout or done.stderr)


def warmup(content: str) -> None:
    Path("warmup").write_bytes(bytes.fromhex(content))
    (record,) = tf.data.TFRecordDataset("warmup").as_numpy_iterator()
    server.Predict(prediction_log_pb2.PredictionLog.FromString(record).predict_log.request)


def attempt(folder: str, tags: list[str], text: str) -> None:
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        try:
            if server:
                server.load(folder, tags)
            paste(text)
            outcome = "runs"
        except Exception as error:
            reason = str(getattr(error, "message", error)).partition("Original stack")[0]
            print("REASON", " ".join(reason.split())[-400:])
            outcome = "fails"
    print(f"\nRESULT {outcome}", flush=True)


if __name__ == "__main__":
    paste = {"python": python, "grpc": grpc, "curl": curl, "warmup": warmup}[sys.argv[1]]
    server = None if paste is python else StandIn()
    for line in sys.stdin.readlines():
        job = partial(attempt, *json.loads(line))
        job() if server else in_a_fork(job)
