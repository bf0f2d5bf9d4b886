"""The entry point of the child process. It runs in the job's scratch folder."""

import importlib
import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

from tb_modelview.errors import ModelViewError
from tb_modelview.formats.readers import identify
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.stored import StoredModel
from tb_modelview.results import dumps
from tb_modelview.runtime.exchange import ANSWER, JOB, NO_ROOM, Job
from tb_modelview.runtime.feeding import Caller, run
from tb_modelview.storage.locate import locate


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # the launcher never writes: this returns when it is gone
    os._exit(1)


def work(job: Job) -> Any:
    from tb_modelview.analysis.dataflow.flows import with_calls_inlined

    for module in job.imports:
        importlib.import_module(module)
    file = locate(job.model_file).open()
    meta = StoredModel(identify(file).read()).meta_graphs[job.index]
    if job.inlined is not None:
        meta = with_calls_inlined(meta, job.inlined)
    if job.task == "confirm":
        from tb_modelview.runtime.trials import confirm

        return confirm(meta, job)
    if job.task == "freeze":
        from tb_modelview.runtime.freezing import freeze

        return freeze(meta, job)
    if job.task == "profile":
        from tb_modelview.runtime.profiling import profile

        return profile(meta, job)
    caller = _caller(meta, job)
    answer = run(caller, job)
    if job.options.get("layers"):
        from tb_modelview.runtime.tapping import tap

        answer |= tap(caller, job)
    return answer


def _caller(meta: MetaGraph, job: Job) -> Caller:
    if meta.model.kind == "tflite":
        from tb_modelview.runtime.litert import TfliteCaller

        return TfliteCaller(meta, job)
    if meta.model.kind == "keras":
        from tb_modelview.runtime.keras_calling import KerasCaller

        return KerasCaller(meta, job)
    from tb_modelview.runtime.running import TensorFlowCaller

    return TensorFlowCaller(meta, job)


def main() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    job = Job(**json.loads(Path(JOB).read_text()))
    try:
        answer = work(job)
    except ModelViewError as error:
        answer = {"error": str(error)}
    except OSError as error:
        if error.errno in NO_ROOM:
            os._exit(error.errno)  # there may be no room for an answer either
        answer = {"error": f"The system refused: {error}."}
    except Exception as error:  # whatever a model makes its runtime raise
        answer = {"error": f"{job.runtime} failed: {type(error).__name__}: {str(error)[:600]}"}
    try:
        Path(ANSWER).write_text(dumps(answer))
    except OSError as error:
        os._exit(error.errno or 1)
    os._exit(0)  # a model's threads could hold up an ordinary exit
